//! Logs under a proxy's config. Each expected server is the one that the real proxy picked for that key.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, parse_csv, repository};

const UPSTREAM: &str = "upstream pages {\nhash $request_uri consistent;\nserver 127.0.0.1:21101;\n\
    server 127.0.0.1:21102;\nserver 127.0.0.1:21103;\nserver 127.0.0.1:21104;\n}\n";
const CHECK: &str = "check --config config --keys log";

/// Returns each key of a captured case, with its server.
fn captured(case: &str) -> Vec<(String, String)> {
    let file = fs::read(repository(&format!("tests/fixtures/configs/{case}/placements.csv"))).unwrap();
    parse_csv(&file).iter().map(|row| (row["key"].clone(), row["node"].clone())).collect()
}

/// These 80 URIs start with `/p/`, and nginx placed them under [`UPSTREAM`].
fn pages() -> Vec<(String, String)> {
    captured("nginx-under-prompts")
}

fn line(uri: &str, status: u16) -> String {
    format!("10.0.0.9 - - [01/Jan/2026:12:00:00 +0000] \"GET {uri} HTTP/1.1\" {status} 5 \"-\" \"-\"\n")
}

fn site(rules: &str, log: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::with("config", format!("{UPSTREAM}server {{\n{rules}\n}}\n"));
    sandbox.write("log", log);
    sandbox
}

#[track_caller]
fn assert_requests(answer: &Value, sent: &[(String, String)]) {
    let mut real: BTreeMap<&str, u64> = BTreeMap::new();
    for (_, server) in sent {
        *real.entry(server).or_default() += 1;
    }
    let count_of = |node: &'_ Value| (node["name"].as_str().unwrap().to_owned(), node["requests"].clone());
    assert_eq!(Value::from_iter(answer["nodes"].as_array().unwrap().iter().map(count_of)), json!(real));
}

#[test]
fn only_the_locations_that_reach_the_upstream_count() {
    let rules = r"location /p/ { proxy_pass http://pages; }
        location = /p/health { return 200; }
        location ~* \.ico$ { return 204; }
        location /p/api/ { proxy_pass http://10.0.0.7; }
        location / { root html; }";
    let others = [("/p/health", 200), ("/p/a.ICO", 204), ("/p//api/1", 200), ("/p/../x", 200), ("/p", 301)];
    let log = String::from_iter(
        pages().iter().map(|(uri, _)| line(uri, 200)).chain(others.map(|(uri, status)| line(uri, status))),
    );
    let answer = site(rules, log).json(&format!("{CHECK} --max-mean 9"));
    assert_requests(&answer, &pages());
    assert_eq!(answer["input"]["files"][0]["not_hashed"], 5);
}

#[test]
fn the_host_of_an_absolute_uri_is_not_hashed() {
    let uris: Vec<_> = pages().iter().map(|(uri, _)| format!("http://shop.test{uri}")).collect();
    for log in [String::from_iter(uris.iter().map(|uri| line(uri, 200))), uris.join("\n")] {
        assert_requests(&site("location / { proxy_pass http://pages; }", log).json(CHECK), &pages());
    }
}

#[test]
fn a_key_is_put_together_from_its_parts_or_the_log_is_refused() {
    let entry =
        |(uri, _): &(String, String)| format!("{}\n", json!({"cookie_a": &uri[..2], "http_b": &uri[3..]}));
    let sandbox = Sandbox::with("log", String::from_iter(pages().iter().map(entry)));
    sandbox.write("config", UPSTREAM.replace("$request_uri", "${cookie_a}/$http_b"));
    assert_requests(&sandbox.json(CHECK), &pages());
    sandbox.write("log", line("/p/1", 200));
    sandbox.refuse(CHECK, &["${cookie_a}/$http_b", "does not hold"]);
}

#[test]
fn a_stray_byte_in_json_is_kept_as_it_is() {
    let entry = |uri: &[u8]| [b"{\"agent\":\"caf\xe9\",\"request_uri\":\"", uri, b"\"}\n"].concat();
    let sandbox = Sandbox::with("config", UPSTREAM);
    sandbox.write("log", pages().iter().flat_map(|(uri, _)| entry(uri.as_bytes())).collect::<Vec<_>>());
    assert_requests(&sandbox.json(CHECK), &pages());
    sandbox.write("log", entry(b"/\xe9"));
    assert_eq!(sandbox.json("locate --config config --keys log")[0]["key_hex"], "2fe9");
}

#[test]
fn lines_in_doubt_are_named_first_and_no_gate_passes_on_them() {
    let log = String::from_iter(pages().iter().map(|(uri, _)| line(uri, 200)));
    for (rule, word) in [
        ("proxy_cache zone; proxy_pass http://pages;", "proxy_cache"),
        ("try_files $uri @rest;", "try_files"),
        ("rewrite ^/p/(.*) /q/$1 last; proxy_pass http://pages;", "rewrite"),
        ("proxy_pass http://$pool;", "variable"),
    ] {
        let sandbox =
            site(&format!("location / {{ {rule} }} location @rest {{ proxy_pass http://pages; }}"), &log);
        let answer = sandbox.run(CHECK);
        let before_verdict = answer.split("\n\n").nth(1).unwrap();
        assert!(
            before_verdict.contains("80 lines, starting with 1, 2 and 3") && before_verdict.contains(word),
            "{answer}"
        );
        sandbox.refuse(&format!("{CHECK} --max-mean 9"), &["in doubt"]);
        sandbox.refuse("diff --config config --keys log --change add:1 --max-moved 1", &["in doubt"]);
    }
}

#[test]
fn a_log_s_own_servers_settle_a_doubt_and_are_compared() {
    let entry =
        |uri: &str, server: &str| format!("{}\n", json!({"request_uri": uri, "upstream_addr": server}));
    let cached = "location / { proxy_cache zone; proxy_pass http://pages; }";
    let log = String::from_iter(pages().iter().map(|(uri, server)| entry(uri, server) + &entry(uri, "")));
    let answer = site(cached, log).json(&format!("{CHECK} --max-mean 9"));
    assert_requests(&answer, &pages());
    assert_eq!(answer["input"]["files"][0]["compared"], 80);

    let first = "127.0.0.1:21101";
    let sandbox = site(cached, String::from_iter(pages().iter().map(|(uri, _)| entry(uri, first))));
    let elsewhere = pages().iter().filter(|(_, server)| server != first).count();
    let answer = sandbox.run(CHECK);
    assert!(
        answer.split("\n\n").nth(1).unwrap().contains(&format!("server of {elsewhere} of 80 requests")),
        "{answer}"
    );
    sandbox.refuse(&format!("{CHECK} --max-mean 9"), &["disagrees"]);
}

#[test]
fn haproxy_s_log_gives_the_requests_of_the_backend_as_it_hashed_them() {
    let sent = captured("haproxy-http2");
    let entry = |route: &str, uri: &str| {
        format!(
            "Jan  1 12:00:00 lb haproxy[9]: 10.0.0.9:4000 [01/Jan/2026:12:00:00.463] www~ {route} 0/0/0/0/0 200 145 \
             - - ---- 1/1/0/0/0 0/0 \"GET {uri} HTTP/2.0\"\n"
        )
    };
    let hashed =
        sent.iter().map(|(uri, server)| entry(&format!("cache/c{}", &server[server.len() - 1..]), uri));
    let others = [entry("www/<NOSRV>", "/admin"), entry("api/c1", "/api")];
    let sandbox = Sandbox::with("log", String::from_iter(hashed.chain(others)));
    sandbox.write("config", fs::read(repository("tests/fixtures/configs/haproxy-http2/config")).unwrap());
    let answer = sandbox.json(&format!("{CHECK} --max-mean 9"));
    assert_requests(&answer, &sent);
    let read = &answer["input"]["files"][0];
    assert_eq!([&read["not_hashed"], &read["compared"], &read["disagreeing"]], [2, 80, 0]);
    assert!(sandbox.warnings("locate --config config /a").contains("offers HTTP/2"));
}

#[test]
fn the_order_in_which_logs_are_named_changes_nothing() {
    let entries = |seconds: std::ops::Range<u64>| {
        let uri = |second| if second % 150 < 40 { "/hot".to_owned() } else { format!("/{second}") };
        let entry =
            |second| format!("{}\n", json!({"time": 1_767_268_830 + second, "uri": uri(second)})).repeat(3);
        String::from_iter(seconds.map(entry))
    };
    let sandbox = Sandbox::with("older", entries(0..100));
    sandbox.write("newer", entries(100..240));
    sandbox.write("whole", entries(0..240));
    let windows = |files| {
        sandbox.json(&format!("check --scheme modulo --nodes 2 --window 60s --keys {files}"))["windows"]
            .clone()
    };
    assert_eq!(windows("whole").as_array().unwrap().len(), 4);
    assert_eq!([windows("newer older"), windows("older newer")], [windows("whole"), windows("whole")]);
}
