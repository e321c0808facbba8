//! Workloads of real keys, from memory and from a `file:` spec.

use super::*;

fn from_file(text: &str) -> Result<Workload> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("keys"), text).unwrap();
    Workload::from_spec_in(&"file:path=keys".parse()?, &Files::in_folder(folder.path()))
}

/// Lists the keys, and then the amounts of each measure.
fn contents(workload: Result<Workload>) -> String {
    let workload = workload.unwrap();
    let mut parts = Vec::new();
    workload.keys().for_each(crate::Trial::default(), |key| parts.push(crate::text::key_text(key)));
    for weighting in workload.weightings() {
        if let Weighting::Counted(measure, amounts) = weighting {
            parts.push(format!("{measure}={amounts:?}"));
        }
    }
    parts.join(" ")
}

#[test]
fn keys_in_memory_give_what_a_file_of_them_gives() {
    for (keys, expected) in [(vec!["b", "a", "", "b"], "b a requests=[2, 1]"), (vec!["a", "b"], "a b")] {
        assert_eq!(contents(Workload::from_keys(&keys)), expected);
        assert_eq!(contents(from_file(&keys.join("\n"))), expected);
    }
    let expected = "a b requests=[7, 3] bytes=[30, 20]";
    assert_eq!(contents(Workload::from_counts([("a", 2, 30), ("b", 3, 20), ("a", 5, 10)])), expected);
    assert_eq!(contents(from_file("key,requests,bytes\na,2,30\nb,3,20\na,5,10\n")), expected);
}

#[test]
fn keys_in_memory_have_the_limits_of_a_file() {
    let many = Workload::from_keys((0..1_200_000).map(|number| number.to_string())).unwrap();
    assert_eq!(many.keys().count(), 1_200_000);
    assert!(Workload::from_keys([""]).unwrap_err().to_string().contains("no keys"));
    assert!(Workload::from_keys([vec![b'x'; 2 << 20]]).unwrap_err().to_string().contains("1 MiB"));
    assert!(Workload::from_counts([("a", u64::MAX, 0)]).unwrap_err().to_string().contains("10^15"));
}

#[test]
fn messages_about_a_file_name_its_options_and_no_flag() {
    for (text, advice) in [
        ("a,1\nb,2\n", "`format=key-count`"),
        ("key,count\na,x\n", "`skip_bad_rows=true`"),
        ("key,share\na,1\n", "use that workload"),
        ("a b\nc d\ne f\n", "format=columns,column=N"),
    ] {
        let message = match from_file(text) {
            Ok(workload) => workload.warnings().concat(),
            Err(error) => error.to_string(),
        };
        assert!(message.contains(advice) && !message.contains("--"), "{message}");
    }
}
