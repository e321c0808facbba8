//! `locate` and `list`.

use std::io::Read;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, parse_csv};

#[test]
fn slots_assigned_by_hand_decide_the_owner() {
    // Redis puts `foo` in slot 12182 and `bar` in 5061.
    let sandbox =
        Sandbox::with("n.csv", "name,slots\nrest,0-5060 5062-12181 12183-16383\none,12182\ntwo,5061\n");
    let output = sandbox.run("locate --scheme slots --nodes n.csv --format csv foo bar x{foo}y baz");
    assert_eq!(output, "key,node\nfoo,one\nbar,two\nx{foo}y,one\nbaz,rest\n");
}

#[test]
fn files_saved_on_windows_read_like_clean_ones() {
    let utf16 = |text: &str| -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let sandbox = Sandbox::with("clean.csv", "name,weight\ncafé,1\nb,2\n");
    sandbox.write("clean.txt", "k1\nclé\nk3\n");
    sandbox.write("bom.csv", "\u{feff}Name;Weight\r\ncafé;1\r\nb;2");
    sandbox.write("bom.txt", "\u{feff}k1\r\nclé\r\n\r\nk3");
    sandbox.write("wide.csv", utf16("name\tweight\r\ncafé\t1\r\nb\t2\r\n"));
    sandbox.write("wide.txt", utf16("k1\r\nclé\r\nk3\r\n"));
    let locate = |stem| {
        sandbox.run(&format!("locate --scheme ring --nodes {stem}.csv --keys {stem}.txt --format csv"))
    };
    assert_eq!(parse_csv(locate("clean").as_bytes()).len(), 3);
    assert_eq!([locate("bom"), locate("wide")], [locate("clean"), locate("clean")]);
}

#[test]
fn users_text_stays_text() {
    let sandbox = Sandbox::with("n.txt", "@node\n");
    sandbox.write("k.txt", b"=1+1\n\x1b[31m\n\xff\n");
    let locate =
        |format| sandbox.run(&format!("locate --scheme modulo --nodes n.txt --keys k.txt --format {format}"));
    assert!(locate("csv").starts_with("key,node\n'=1+1,'@node\n"));
    assert_eq!(
        locate("table"),
        "key         node\n=1+1        @node\n\\u{1b}[31m  @node\n\\xff        @node\n"
    );
    let expected = json!([
        { "key": "=1+1", "node": "@node" },
        { "key": "\u{1b}[31m", "node": "@node" },
        { "key_hex": "ff", "node": "@node" },
    ]);
    assert_eq!(serde_json::from_str::<Value>(&locate("json")).unwrap(), expected);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("locate --scheme ring --nodes 3 --workload uniform --format csv");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn list_shows_every_scheme_and_every_experiment_file() {
    let listed: Value = serde_json::from_str(&Sandbox::new().run("list --format json")).unwrap();
    let names = |section: &str| -> Vec<&str> {
        listed[section].as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap()).collect()
    };
    assert_eq!(names("schemes"), crate::sandbox::built_in_schemes());
    for file in std::fs::read_dir(crate::sandbox::repository("experiments")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        assert!(name.strip_suffix(".toml").is_none_or(|stem| names("experiments").contains(&stem)), "{name}");
    }
}
