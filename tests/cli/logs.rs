//! Access logs and JSON lines as keys, and `check --window`.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, number, parse_csv};

const NOON: u64 = 1_767_268_800;
const CLUSTER: &str = "--scheme modulo --nodes 4";

fn line(second: u64, uri: &str) -> String {
    let time = format!("01/Jan/2026:12:{:02}:{:02} +0000", second / 60, second % 60);
    format!("10.0.0.9 - - [{time}] \"GET {uri} HTTP/1.1\" 200 5 \"-\" \"agent\"\n")
}

/// Three minutes of 1,200 requests. In minute m, 100 (m + 1) of them are for `/hot/m`.
fn requests() -> Vec<(u64, String)> {
    let request = |count: u64| {
        let (minute, place) = (count / 1200, count % 1200);
        (count / 20, if place % 12 <= minute { format!("/hot/{minute}") } else { format!("/cold/{count}") })
    };
    (0..3600).map(request).collect()
}

fn keys_read(sandbox: &Sandbox, flags: &str) -> Value {
    let rows = sandbox.json(&format!("locate {flags}"));
    rows.as_array().unwrap().iter().map(|row| row["key"].clone()).collect()
}

#[test]
fn the_field_is_chosen_or_follows_what_the_proxy_hashes() {
    let uri = "/a//b/../c%20d?q=\\x22";
    let sandbox =
        Sandbox::with("log", line(0, uri) + "10.0.0.8 - - [01/Jan/2026:12:00:00 +0000] \"-\" 400 0\n");
    let fields = [
        ("uri", "$request_uri", "/a//b/../c%20d?q=\""),
        ("decoded-path", "$uri", "/a/c d"),
        ("ip", "$remote_addr", "10.0.0.9"),
    ];
    for (field, variable, key) in fields {
        assert_eq!(
            keys_read(&sandbox, &format!("{CLUSTER} --keys log --keys-format access-log:field={field}")),
            json!([key])
        );
        sandbox.write(
            "nginx.conf",
            format!("upstream u {{ hash {variable}; server 10.0.0.1:80; server 10.0.0.2:80; }}"),
        );
        assert_eq!(keys_read(&sandbox, "--config nginx.conf --keys log"), json!([key]));
    }
    sandbox.write("haproxy.cfg", "backend b\n balance uri\n server a 10.0.0.1:80\n server b 10.0.0.2:80\n");
    // The scheme cuts the query off by itself.
    assert_eq!(keys_read(&sandbox, "--config haproxy.cfg --keys log"), json!([fields[0].2]));
    sandbox.write("nginx.conf", "upstream u { hash $cookie_id; server 10.0.0.1:80; server 10.0.0.2:80; }");
    sandbox.refuse("check --config nginx.conf --keys log", &["$cookie_id", "jsonl:field=NAME"]);
}

#[test]
fn json_lines_give_the_named_field_as_it_is_written() {
    let sandbox = Sandbox::with(
        "log",
        "{\"uri\":\"/\\u00e9\",\"user\":{\"id\":1.50}}\n{\"uri\":\"/b\",\"user\":{\"id\":\"x\"}}\n",
    );
    assert_eq!(keys_read(&sandbox, &format!("{CLUSTER} --keys log")), json!(["/é", "/b"]));
    assert_eq!(
        keys_read(&sandbox, &format!("{CLUSTER} --keys log --keys-format jsonl:field=user.id")),
        json!(["1.50", "x"])
    );
    sandbox
        .refuse(&format!("check {CLUSTER} --keys log --keys-format jsonl:field=id"), &["`id`", "uri, user"]);
    sandbox.write("log", line(0, "/a").repeat(30) + "10.0.0.9 - - [01/Jan\n");
    sandbox.refuse(&format!("check {CLUSTER} --keys log"), &["line 31"]);
}

#[test]
fn each_window_has_the_loads_of_its_own_requests_in_every_kind_of_log() {
    let requests = requests();
    let log = |line: &dyn Fn(u64, &str) -> String| {
        String::from_iter(requests.iter().map(|(second, uri)| line(*second, uri)))
    };
    let sandbox = Sandbox::with("access", log(&line));
    sandbox.write(
        "json",
        log(&|second, uri| format!("{{\"time\":{},\"uri\":\"{uri}\"}}\n", (NOON + second) * 1000)),
    );
    sandbox.write(
        "monitor",
        log(&|second, uri| format!("{}.000000 [0 10.0.0.9:1] \"GET\" \"{uri}\"\n", NOON + second)),
    );
    sandbox.write("twitter", log(&|second, uri| format!("{second},{uri},9,10,1,get,0\n")));
    sandbox.write("list", log(&|_, uri| format!("{uri}\n")));

    let owners = sandbox.json(&format!("locate {CLUSTER} --keys list"));
    let busiest_of = |minute: usize| {
        let owners = &owners.as_array().unwrap()[minute * 1200..][..1200];
        let load = |node: &Value| owners.iter().filter(|row| row["node"] == *node).count();
        owners.iter().map(|row| (load(&row["node"]), row["node"].clone())).max_by_key(|pair| pair.0).unwrap()
    };
    let busiest = [0, 1, 2].map(busiest_of);
    let runs = [
        ("access", "60s", NOON, 60),
        ("json", "1m", NOON, 60),
        ("monitor", "60s", NOON, 60),
        ("twitter", "60s", 0, 60),
        ("list", "1200", 0, 1200),
    ];
    for (file, size, first, step) in runs {
        let answer = sandbox.json(&format!("check {CLUSTER} --keys {file} --window {size}"));
        assert_eq!(answer["windows"].as_array().unwrap().len(), 3, "{file}");
        for (minute, (load, node)) in busiest.iter().enumerate() {
            let window = &answer["windows"][minute];
            assert_eq!(window["start"].as_f64(), Some((first + step * minute as u64) as f64));
            assert!((window["max_mean"].as_f64().unwrap() - *load as f64 / 300.0).abs() < 1e-12);
            assert_eq!((&window["node"], &window["key"]), (node, &json!(format!("/hot/{minute}"))));
            assert_eq!(window["key_requests"], 100 * (minute + 1));
        }
        assert!(
            answer["findings"][0].as_str().unwrap().contains("The key behind it is `/hot/2`, with 25.0%")
        );
    }
    let said = sandbox.run(&format!("check {CLUSTER} --keys access --window 60s --html page.html"));
    assert!(said.contains("The worst starts at 2026-01-01 12:02:00 UTC"), "{said}");
    assert!(sandbox.read("page.html").contains("Requests over time"));
}

#[test]
fn lines_out_of_order_count_in_their_own_windows() {
    let mut lines: Vec<_> = requests().iter().map(|(second, uri)| line(*second, uri)).collect();
    let sandbox = Sandbox::with("sorted", lines.concat());
    lines[1..].sort_by_key(|line| line.bytes().map(usize::from).sum::<usize>() % 7);
    sandbox.write("mixed", lines.concat());
    let max_means = |file: &str| {
        let rows = parse_csv(
            sandbox.run(&format!("check {CLUSTER} --keys {file} --window 30s --format csv")).as_bytes(),
        );
        rows.iter().map(|row| number(row, "max_mean")).collect::<Vec<_>>()
    };
    assert_eq!(max_means("sorted").len(), 6);
    assert_eq!(max_means("mixed"), max_means("sorted"));
    assert!(sandbox.warnings(&format!("check {CLUSTER} --keys mixed --window 30s")).contains("out of order"));
}

#[test]
fn the_limit_holds_for_the_worst_window_and_small_ones_are_not_judged() {
    let sandbox =
        Sandbox::with("log", String::from_iter(requests().iter().map(|(second, uri)| line(*second, uri))));
    let check = |flags: &str| format!("check {CLUSTER} --keys log {flags}");
    // A quarter of the last minute is one key, so its node has about 1.75 times its share; no node has 1.6 overall.
    sandbox.finish(&check("--max-mean 1.6"), 0);
    sandbox.finish(&check("--max-mean 1.6 --window 60s"), 1);
    assert!(sandbox.run(&check("--window 1s")).contains("too small to mean anything"));
    sandbox.refuse(&check("--window 1s --max-mean 1.6"), &["too small"]);
    sandbox.refuse(&check("--window soon"), &["60s"]);
    sandbox.refuse(&check("--window 60s --change fail:busiest"), &["name the node"]);
    sandbox.write("list", "a\nb\n");
    sandbox.refuse(&format!("check {CLUSTER} --keys list --window 60s"), &["no times"]);
    sandbox.write("table", "key,requests\na,5\nb,7\n");
    sandbox.refuse(&format!("check {CLUSTER} --keys table --window 10"), &["a row for each request"]);
}

#[test]
fn a_short_sample_of_requests_is_called_so() {
    // These keys are in the first and in the last third of Redis's slots.
    let check = |scale: u64| {
        let sandbox =
            Sandbox::with("keys.csv", format!("key,requests\nbar,{}\nfoo,{}\n", 53 * scale, 47 * scale));
        sandbox.run("check --scheme redis-cluster --nodes 2 --keys keys.csv")
    };
    assert!(check(1).contains("With only 100 requests, a node's share of them is typically 10.0% off"));
    assert!(!check(1000).contains("collect for longer"));
}
