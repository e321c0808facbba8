//! Files under the wrong flag, and configs as they are pasted.

use std::fs;

use serde_json::json;

use crate::sandbox::{Sandbox, repository};

fn fixture(path: &str) -> String {
    fs::read_to_string(repository("tests/fixtures").join(path)).unwrap()
}

fn configs() -> [String; 6] {
    [
        fixture("configs/envoy-ring/config"),
        fixture("configs/thanos-hashrings/config"),
        fixture("configs/haproxy-server-template/config"),
        fixture("configs/nginx-ip-hash/config"),
        fixture("systems/twemproxy/ketama-hash-tag/nutcracker.yml"),
        format!("{} 10.0.0.1:6379@16379 myself,master - 0 0 1 connected 0-16383\n", "a".repeat(40)),
    ]
}

#[test]
fn a_file_under_the_wrong_flag_gets_the_right_one_named() {
    let log = "10.0.0.9 - - [01/Jan/2026:12:00:00 +0000] \"GET /a HTTP/1.1\" 200 5\n".repeat(3);
    let mut files: Vec<_> = configs().map(|text| ("--config", text)).into_iter().collect();
    files.extend([
        ("--loads", fixture("loads/status.txt")),
        ("--loads", fixture("loads/show-stat.csv")),
        ("--loads", fixture("loads/consumer-group.txt")),
        ("--loads", "node,keys\na,100\nb,300\n".to_owned()),
        ("--keys", log),
        ("--keys", "key,requests\na,100\nb,300\n".to_owned()),
        ("--keys", "1.5 [0 127.0.0.1:1] \"GET\" \"a\"\n1.6 [0 127.0.0.1:1] \"GET\" \"b\"\n".to_owned()),
        ("--nodes", "name,weight,zone\na,1,x\nb,2,y\n".to_owned()),
    ]);
    let commands = ["--config", "--loads", "--scheme ring --nodes 3 --keys", "--scheme ring --nodes"];
    for (right, text) in files {
        let sandbox = Sandbox::with("f", text);
        for wrong in commands.iter().filter(|flags| !flags.ends_with(right)) {
            sandbox.refuse(&format!("check {wrong} f"), &[right]);
        }
    }
}

#[test]
fn prompts_round_a_config_change_nothing() {
    for config in configs() {
        let sandbox = Sandbox::with("clean", &config);
        let owners = |file| sandbox.run(&format!("locate --config {file} a b c 10.0.0.1 10.0.1.1"));
        for prompt in ["root@lb1:/etc# ", "$ ", "[me@lb1 ~]$ ", "\x1b[32mme@lb1\x1b[0m:~$ "] {
            sandbox.write("pasted", format!("{prompt}cat config\n{config}\n{prompt}"));
            assert_eq!(owners("pasted"), owners("clean"));
        }
    }
}

#[test]
fn the_only_pool_that_hashes_needs_no_name() {
    let nginx = fixture("configs/nginx-ip-hash/config") + "upstream other { server 10.0.0.9; }\n";
    let haproxy = fixture("configs/haproxy-http2/config")
        + "backend other\n balance leastconn\n server a 10.0.0.9:80\n";
    for config in [nginx, haproxy] {
        assert!(Sandbox::with("f", config).run("locate --config f 10.0.0.1").contains("127.0.0.1:211"));
    }
}

#[test]
fn a_hashring_is_picked_by_name_and_hashes_its_tenant() {
    let rings = json!([
        {"hashring": "one", "tenants": ["team"], "algorithm": "ketama", "endpoints": ["a:1", {"address": "b:1"}, "c:1"]},
        {"hashring": "rest", "endpoints": ["d:1"]},
    ]);
    let sandbox = Sandbox::with("f", rings.to_string());
    sandbox.write("nodes", "a:1\nb:1\nc:1\n");
    sandbox.refuse("locate --config f up", &["one, rest", "--pool"]);
    let owners = |flags| sandbox.run(&format!("locate {flags} --workload uniform:keys=50"));
    assert_eq!(
        owners("--config f --pool one"),
        owners("--scheme thanos:algorithm=ketama,tenant=team --nodes nodes")
    );
}

#[test]
fn envoy_s_settings_that_are_not_modelled_are_refused_by_name() {
    let config = fixture("configs/envoy-ring/config");
    for (old, new, named) in [
        ("- lb_endpoints:", "- priority: 1\n        lb_endpoints:", "priority"),
        ("address: 127.0.0.1, port_value: 21101", "address: cache.test, port_value: 21101", "cache.test"),
        ("hash_policy", "rate_limits", "hash_policy"),
        ("RING_HASH", "ROUND_ROBIN", "RING_HASH"),
    ] {
        Sandbox::with("f", config.replace(old, new)).refuse("locate --config f a", &[named]);
    }
}

#[test]
fn owns_gives_a_ring_s_count_of_copies() {
    // With two copies, each node holds its own quarter, half or quarter of the ring, and that of the node before it.
    let rows = [(1, 50, i64::MIN / 2), (2, 75, i64::MAX / 2), (3, 75, i64::MAX)];
    let rows = rows
        .map(|(node, owns, token)| format!("10.0.0.{node}  r1  Up  Normal  1 GiB  {owns}.00%  {token}\n"));
    let ring =
        format!("Datacenter: dc1\n===\nAddress  Rack  Status State  Load  Owns  Token\n{}", rows.concat());
    let answer = Sandbox::with("f", ring).json("check --config f");
    assert_eq!(answer["scheme"], "cassandra:rf=2");
    assert!((answer["copies"]["balance"]["space"]["max_mean"].as_f64().unwrap() - 1.125).abs() < 1e-9);
}

#[test]
fn a_search_replica_is_a_copy() {
    let listing = "index shard prirep state node\ni 0 p STARTED a\ni 0 s STARTED b\n";
    assert_eq!(
        Sandbox::with("f", listing).json("locate --config f --all k")[0]["replicas"],
        json!(["a", "b"])
    );
}

#[test]
fn identity_gives_the_remainder_of_an_id_and_takes_nothing_else() {
    let sandbox = Sandbox::with("shards", "0\n1\n2\n3\n4\n5\n");
    let locate = "locate --scheme modulo:hash=identity --nodes shards";
    for id in [0, 1001, (1 << 32) + 5, u64::MAX] {
        assert_eq!(sandbox.json(&format!("{locate} {id}"))[0]["node"], (id % 6).to_string());
    }
    sandbox.refuse(&format!("{locate} user:1"), &["user:1", "whole number"]);
}

#[test]
fn thanos_needs_one_write_of_two() {
    let sandbox = Sandbox::with("nodes", "a\nb\nc\nd\n");
    let without_quorum = |scheme| {
        let answer =
            sandbox.json(&format!("diff --scheme {scheme} --nodes nodes --replicas 2 --change fail:a"));
        answer["copies"]["without_quorum"]["space"].as_f64().unwrap()
    };
    assert_eq!(without_quorum("thanos:algorithm=ketama"), 0.0);
}
