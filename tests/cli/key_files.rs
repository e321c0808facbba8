//! Each key file gives what it holds, and no more.

use serde_json::json;

use crate::sandbox::Sandbox;

const CHECK: &str = "check --scheme modulo --nodes 2 --keys";

fn files() -> Sandbox {
    let sandbox = Sandbox::with("traffic.csv", "key,count\na,7\nz,1\n");
    sandbox.write("sizes.csv", "key,bytes\na,10\nb,20\nc,0\n");
    sandbox.write("scan.txt", "a\nb\nc\nd\n");
    sandbox.write("log.txt", "a\na\na\nb\nb\n");
    sandbox
        .write("monitor.log", "OK\n1.5 [0 127.0.0.1:1] \"get\" \"a\"\n1.6 [0 127.0.0.1:1] \"get\" \"a\"\n");
    sandbox
}

#[test]
fn requests_come_only_from_the_files_that_have_them_in_any_order() {
    let sandbox = files();
    for (names, keys, requests) in [
        ("sizes.csv traffic.csv", 4, Some(8)),
        ("scan.txt monitor.log", 4, Some(2)),
        ("scan.txt traffic.csv sizes.csv monitor.log log.txt", 5, Some(10)),
        ("sizes.csv log.txt", 3, Some(5)),
        ("sizes.csv scan.txt", 4, None),
        ("scan.txt log.txt", 4, Some(9)),
        ("log.txt", 2, Some(5)),
    ] {
        let reversed = names.rsplit(' ').collect::<Vec<_>>().join(" ");
        let [forwards, backwards] = [names, &reversed].map(|names| sandbox.json(&format!("{CHECK} {names}")));
        assert_eq!(forwards["nodes"], backwards["nodes"], "{names}");
        for found in [forwards, backwards] {
            assert_eq!(
                (&found["input"]["keys"], &found["input"]["requests"]),
                (&json!(keys), &json!(requests))
            );
        }
    }
}

#[test]
fn stored_keys_do_not_hide_a_hot_node_from_the_gate() {
    let sandbox = Sandbox::with("traffic.csv", "key,count\nuser:1,100\n");
    sandbox.write("scan.txt", String::from_iter((0..10_000).map(|key| format!("user:{key}\n"))));
    let said = sandbox.finish(&format!("{CHECK} scan.txt traffic.csv --max-mean 1.2"), 1);
    assert!(String::from_utf8_lossy(&said.stderr).contains("2.000"));
}

#[test]
fn the_output_says_what_each_file_gave() {
    let sandbox = files();
    let command = format!("{CHECK} traffic.csv sizes.csv log.txt");
    let input = &sandbox.json(&command)["input"];
    let column =
        |field| input["files"].as_array().unwrap().iter().map(|file| &file[field]).collect::<Vec<_>>();
    assert_eq!(json!(column("keys")), json!([2, 3, 2]));
    assert_eq!(json!(column("requests")), json!([8, null, null]));
    assert_eq!(json!(column("assumed")), json!([null, "inventory", "inventory"]));
    assert_eq!(json!(column("sample")), json!([["a", "z"], ["a", "b", "c"], ["a", "b"]]));
    // The size of `c` is known to be 0.
    assert_eq!(input["keys_without_size"], 1);
    let warnings = sandbox.warnings(&command);
    assert!(
        warnings.contains("log.txt: it has 3 repeated rows") && warnings.contains("1 of the 4 keys has no")
    );
    assert!(sandbox.run(&format!("{CHECK} log.txt")).contains("assumed to be a log"));
}

#[cfg(target_os = "linux")]
#[test]
fn endless_keys_under_a_memory_cap_are_refused() {
    for (header, row) in [("", "{%.0f}"), ("key,bytes", "session:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa:%.0f,5")] {
        let said = Sandbox::new().shell(&format!(
            "(echo {header}; seq -f '{row}' 100000000) | (ulimit -v 200000; shardlab {CHECK} - 2>&1; echo $?)"
        ));
        assert!(said.contains("use a sample") && said.ends_with("\n2\n"), "{said}");
    }
}
