//! Why `diff` moves more than it must, and `--match`. Each fix is checked by making it by hand.

use serde_json::Value;

use crate::sandbox::Sandbox;

const KEYS: &str = "--workload uniform:keys=10000,key=item:{uuid}";

fn diff(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.json(&format!("diff {flags} {KEYS}"))
}

fn moved(answer: &Value) -> f64 {
    answer["moved"]["keys"].as_f64().unwrap()
}

#[track_caller]
fn assert_explained(answer: &Value, kinds: &[&str], words: &str, then_moved: f64) {
    let found: Vec<_> = answer["reasons"].as_array().unwrap().iter().map(|reason| &reason["kind"]).collect();
    assert_eq!(found, kinds, "{}", answer["reasons"]);
    let fix = &answer["fixes"][0];
    assert!(fix["action"].as_str().unwrap().contains(words), "{fix}");
    assert_eq!(fix["moved"], then_moved);
}

fn pool(hash: &str, servers: impl Iterator<Item = String>) -> String {
    let lines = String::from_iter(servers.map(|server| format!("   - {server}\n")));
    format!("pool:\n  listen: 127.0.0.1:22121\n  hash: {hash}\n  servers:\n{lines}")
}

#[test]
fn haproxy_numbers_its_servers_by_position() {
    let backend = |pods: &[u32], has_ids: bool| {
        let id = |pod| if has_ids { format!(" id {pod}") } else { String::new() };
        let lines = String::from_iter(
            pods.iter().map(|pod| format!(" server pod{pod} 10.0.0.{pod}:80{}\n", id(pod))),
        );
        format!("backend cache\n balance uri\n hash-type consistent\n{lines}")
    };
    let sandbox = Sandbox::with("before.cfg", backend(&[1, 2, 3, 4, 5, 6], false));
    sandbox.write("fixed.cfg", backend(&[1, 3, 4, 5, 6], true));
    let fixed = diff(&sandbox, "--config before.cfg --to-config fixed.cfg");
    assert_eq!(fixed["reasons"], Value::Array(Vec::new()));
    let answer = diff(&sandbox, "--config before.cfg --change remove:pod2");
    assert!((moved(&answer) - 0.799).abs() < 0.015);
    assert_explained(&answer, &["ids"], "`id`", moved(&fixed));
}

#[test]
fn a_copied_pool_is_matched_by_position_or_alias() {
    let ports = || 6380..6384;
    let sandbox = Sandbox::with("a.yml", pool("fnv1a_64", ports().map(|port| format!("10.0.0.9:{port}:1"))));
    sandbox.write("b.yml", pool("fnv1a_64", ports().map(|port| format!("10.0.1.9:{port}:1"))));
    let aliased = ports().rev().map(|port| format!("10.0.1.9:{port}:1 10.0.0.9:{port}"));
    sandbox.write("aliased.yml", pool("fnv1a_64", aliased));
    for (file, flag) in [("b.yml", "--match position"), ("aliased.yml", "--match alias")] {
        assert!(sandbox.warnings(&format!("diff --config a.yml --to-config {file}")).contains(flag));
    }
    let answer = diff(&sandbox, "--config a.yml --to-config b.yml --match position");
    assert!((moved(&answer) - 0.74).abs() < 0.01 && answer["ideal"] == 0.0);
    assert_explained(&answer, &["names"], "10.0.0.9:6380", 0.0);
    assert_eq!(moved(&diff(&sandbox, "--config a.yml --to-config aliased.yml --match alias")), 0.0);

    // On memcached's own port a server is hashed by its host, so an alias with the port is a new name.
    let hosts = || (1..=4).map(|host| format!("10.0.0.{host}:11211"));
    sandbox.write("plain.yml", pool("md5", hosts().map(|host| format!("{host}:1"))));
    sandbox.write("named.yml", pool("md5", hosts().map(|host| format!("{host}:1 {host}"))));
    assert_explained(
        &diff(&sandbox, "--config plain.yml --to-config named.yml"),
        &["names"],
        "`10.0.0.1`",
        0.0,
    );

    // Either difference alone moves as much as both, so each hides the other.
    sandbox.write("c.yml", sandbox.read("b.yml").replace("fnv1a_64", "md5"));
    let answer = diff(&sandbox, "--config a.yml --to-config c.yml --match position");
    assert_explained(&answer, &["options", "names"], "`hash: fnv1a_64`", 0.0);
    sandbox.refuse("diff --config a.yml --change add:1 --match position", &["--to-nodes"]);
}

#[test]
fn by_position_a_node_past_the_old_list_is_new_whatever_its_name() {
    let sandbox = Sandbox::with("old.txt", "a\nb\n");
    sandbox.write("new.txt", "x\ny\na\n");
    let answer = sandbox.json("diff --scheme modulo --nodes old.txt --to-nodes new.txt --match position");
    assert!((answer["moved"]["space"].as_f64().unwrap() - 2.0 / 3.0).abs() < 1e-9);
    assert!((answer["ideal"].as_f64().unwrap() - 1.0 / 3.0).abs() < 1e-9);
}

#[test]
fn the_options_that_make_two_clients_agree_are_found_on_either_side() {
    let servers = || (1..=6).map(|host| format!("10.0.0.{host}:11211"));
    let sandbox = Sandbox::with("nodes.txt", servers().collect::<Vec<_>>().join("\n"));
    sandbox.write("pool.yml", pool("crc32\n  distribution: modula", servers().map(|server| server + ":1")));
    let answer = diff(&sandbox, "--scheme modulo:hash=crc32 --nodes nodes.txt --to-config pool.yml");
    assert_explained(&answer, &["options"], "`hash: crc32a`", 0.0);
    let clients = ["spymemcached", "libmemcached:distribution=ketama_weighted"];
    for [first, second] in [clients, [clients[1], clients[0]]] {
        let answer = diff(&sandbox, &format!("--nodes nodes.txt --scheme {first} --to-scheme {second}"));
        assert_explained(&answer, &["options"], "format=libmemcached", 0.0);
    }
    let answer = diff(&sandbox, "--nodes nodes.txt --scheme pymemcache --to-scheme dalli");
    assert_explained(&answer, &["scheme"], "both sides", 0.0);
}

#[test]
fn envoy_s_points_change_with_the_count_of_hosts() {
    let sandbox = Sandbox::with("hosts.txt", "10.0.0.1:80\n10.0.0.2:80\n10.0.0.3:80\n");
    let change = "--scheme envoy-ring --nodes hosts.txt --change remove:last";
    // Three hosts have 342 points each.
    let fixed = diff(&sandbox, &format!("{change} --change set:minimum_ring_size=684"));
    assert_eq!(fixed["needless"]["keys"], 0.0);
    assert_explained(&diff(&sandbox, change), &["point-counts"], "minimum_ring_size: 684", moved(&fixed));
}

#[test]
fn made_up_names_ignored_weights_and_an_outage_are_pointed_out() {
    let sandbox = Sandbox::with("nodes.txt", "a\nb\nc\nd\n");
    let command =
        |scheme: &str, change: &str| format!("diff --scheme {scheme} --nodes nodes.txt --change {change}");
    assert!(sandbox.warnings(&command("dalli", "add:1")).contains("made up"));
    assert_eq!(sandbox.warnings(&command("gomemcache", "add:1")), "");
    assert!(sandbox.warnings(&command("dubbo", "reweight:a=2")).contains("ignores weights"));
    assert!(
        sandbox.run(&command("gomemcache", "fail:a")).contains("25.0% of the hash space has no live owner")
    );
}

#[test]
fn order_and_the_scheme_itself_are_reasons_but_a_ring_s_luck_is_none() {
    let sandbox = Sandbox::with("old.txt", "a\nb\nc\nd\n");
    sandbox.write("new.txt", "b\na\nc\nd\n");
    assert_explained(
        &diff(&sandbox, "--scheme gomemcache --nodes old.txt --to-nodes new.txt"),
        &["order"],
        "old place",
        0.0,
    );
    let on_ring = diff(&sandbox, "--scheme nginx:consistent=true --nodes old.txt --change add:1");
    assert_eq!(on_ring["reasons"], Value::Array(Vec::new()));
    let plain = diff(&sandbox, "--scheme nginx --nodes old.txt --change add:1");
    assert_explained(&plain, &["scheme"], "`consistent`", moved(&on_ring));
}
