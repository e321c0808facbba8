//! The status and the alerts that `check` starts with.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// Writes `CLUSTER NODES` for nodes given as their flags, the number of their master or 0, and their slots.
pub fn cluster_nodes(nodes: &[(&str, usize, &str)]) -> String {
    let mut text = String::new();
    for (number, (flags, master, slots)) in (1..).zip(nodes) {
        let master = if *master == 0 { "-".to_owned() } else { format!("{master:040x}") };
        text += &format!(
            "{number:040x} 10.0.0.{number}:6379@16379 {flags} {master} 0 0 {number} connected {slots}\n"
        );
    }
    text
}

pub fn three_masters(second: &str) -> String {
    cluster_nodes(&[("myself,master", 0, "0-5460"), (second, 0, "5461-10922"), ("master", 0, "10923-16383")])
}

pub const LAGGING_BROKER: &str = "Topic: t\tPartitionCount: 3\tReplicationFactor: 3
\tTopic: t\tPartition: 0\tLeader: 1\tReplicas: 1,2,3\tIsr: 1,2
\tTopic: t\tPartition: 1\tLeader: 2\tReplicas: 2,3,1\tIsr: 2,1
\tTopic: t\tPartition: 2\tLeader: 1\tReplicas: 3,1,2\tIsr: 1,2\n";

pub fn checked(flag: &str, text: &str) -> Value {
    Sandbox::with("input", text).json(&format!("check {flag} input"))
}

/// Returns each alert as `KIND NODE`.
fn alerts(found: &Value) -> Vec<String> {
    let describe = |alert: &Value| {
        format!("{} {}", alert["kind"].as_str().unwrap(), alert["node"].as_str().unwrap_or("-"))
    };
    found["alerts"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn every_input_that_shows_a_danger_gives_its_alert() {
    let allocation = "shards disk.indices disk.used disk.avail disk.total disk.percent host ip node
40 310gb 420gb 80gb 500gb 84 10.0.2.1 10.0.2.1 os-1\n40 311gb 463gb 37gb 500gb 92 10.0.2.2 10.0.2.2 os-2\n";
    let osds = "ID CLASS WEIGHT REWEIGHT SIZE RAW USE DATA OMAP META AVAIL %USE VAR PGS STATUS
0 hdd 1.0 1.0 100 GiB 78 GiB 78 GiB 1 MiB 1 GiB 22 GiB 78.00 0.9 94 up
1 hdd 1.0 1.0 100 GiB 89 GiB 89 GiB 1 MiB 1 GiB 11 GiB 88.90 1.1 107 up
2 hdd 1.0 1.0 100 GiB 70 GiB 70 GiB 1 MiB 1 GiB 30 GiB 70.00 0.9 90 down\n";
    let memory =
        "node,memory,maxmemory,policy\na,900,1000,noeviction\nb,900,1000,allkeys-lru\nc,900,0,noeviction\n";
    let shards = "i 0 p STARTED 5 1kb 10.0.2.1 a\ni 0 r UNASSIGNED\ni 1 p STARTED 5 1kb 10.0.2.2 b\ni 1 r STARTED 5 1kb 10.0.2.1 a\n";
    let with_replica = |flags| cluster_nodes(&[("myself,master", 0, "0-16383"), (flags, 1, "")]);
    let new_master = cluster_nodes(&[("myself,master", 0, "0-16383"), ("master", 0, "")]);
    for (flag, text, expected) in [
        ("--loads", allocation, &["full os-2"][..]),
        ("--loads", osds, &["down osd.2", "full osd.1"]),
        ("--loads", memory, &["full a"]),
        ("--loads", "node,keys,disk use\na,1000,40%\nb,1000,91%\n", &["full b"]),
        ("--loads", "node,keys,disk free\na,1000,90%\nb,1000,91%\n", &[]),
        ("--loads", "node,bytes\na,10 GB\nb,10.1 GB\nc,0\n", &["empty c"]),
        ("--loads", "node,keys\na,2\nb,3\nc,0\n", &[]),
        ("--loads", LAGGING_BROKER, &["out-of-sync 3"]),
        ("--config", LAGGING_BROKER, &["out-of-sync 3"]),
        ("--loads", shards, &["out-of-sync -"]),
        ("--config", shards, &["out-of-sync -"]),
        ("--config", &three_masters("master,fail"), &["down 10.0.0.2:6379"]),
        ("--config", &three_masters("master"), &[]),
        ("--config", &with_replica("slave,fail"), &["down 10.0.0.2:6379"]),
        ("--config", &with_replica("slave"), &[]),
        ("--config", &new_master, &["empty 10.0.0.2:6379"]),
        ("--config", &cluster_nodes(&[("myself,master", 0, "0-16000")]), &["down -"]),
    ] {
        let found = checked(flag, text);
        assert_eq!(alerts(&found), expected, "{text}");
        assert_eq!(found["status"] == "at-risk", !expected.is_empty(), "{text}");
    }
}

#[test]
fn nothing_is_even_with_an_empty_node_or_unserved_load() {
    let rows: String =
        (1..=80).map(|node| format!("n{node},{}\n", if node == 37 { 0 } else { 500_000 })).collect();
    let found = checked("--loads", &format!("node,keys\n{rows}"));
    assert_eq!((alerts(&found), &found["even"]), (vec!["empty n37".to_owned()], &json!(false)));
    assert_eq!(checked("--config", &three_masters("master,fail"))["even"], false);
}

#[test]
fn the_status_is_the_first_line_in_every_format() {
    let sandbox = Sandbox::with("nodes.txt", three_masters("master,fail"));
    for (flags, status) in [
        ("--scheme slots --nodes 4", "ok"),
        ("--scheme ring:vnodes=1 --nodes 4", "uneven"),
        ("--config nodes.txt", "at-risk"),
        ("--scheme jump --nodes 4", "unknown"),
    ] {
        assert_eq!(sandbox.json(&format!("check {flags}"))["status"], status);
        assert!(sandbox.run(&format!("check {flags} --html page.html")).starts_with(&format!("{status}: ")));
        assert!(
            sandbox.run(&format!("check {flags} --format markdown")).starts_with(&format!("**{status}**: "))
        );
        let page = sandbox.read("page.html");
        let heading = page.split_once("<body><h1").unwrap().1.split_once("</h1>").unwrap().0;
        assert!(heading.contains(&format!(">{status}</strong>")), "{heading}");
    }
    let coloured = sandbox.command("check --config nodes.txt").env("CLICOLOR_FORCE", "1").output().unwrap();
    assert!(coloured.stdout.starts_with(b"\x1b[1;31mat-risk\x1b[0m: "));
}

#[test]
fn primaries_and_ownership_are_judged() {
    let shard =
        |number| format!("i {number} p STARTED 99 1kb 10.0.2.1 a\ni {number} r STARTED 99 1kb 10.0.2.2 b\n");
    let shards: String = (0..4).map(shard).collect();
    let found = checked("--loads", &shards);
    assert_eq!((&found["even"], &found["causes"]["primaries"]), (&json!(false), &json!("assignment")));
    assert_eq!(checked("--config", &shards)["status"], "uneven");
    // One primary cannot be dealt more evenly.
    assert_eq!(checked("--loads", &shard(0))["status"], "ok");

    let found =
        checked("--loads", "node,tokens,owns,bytes\na,8,52.7%,91 kB\nb,8,88.1%,90 kB\nc,8,59.2%,91 kB\n");
    assert_eq!((&found["status"], &found["cause"]), (&json!("uneven"), &json!("points")));
    assert!((found["balance"]["owns"]["max_mean"].as_f64().unwrap() - 0.881 * 1.5).abs() < 1e-9);
    assert!(!found["findings"].to_string().contains("chance"), "{}", found["findings"]);
}

#[test]
fn a_replica_takes_over_only_where_redis_would_promote_it() {
    for (flags, changes, unserved_slots) in [
        ("slave", "fail:10.0.0.2:6379", 0),
        ("slave,nofailover", "fail:10.0.0.2:6379", 5462),
        ("slave,fail", "fail:10.0.0.2:6379", 5462),
        ("slave", "fail:10.0.0.3:6379", 5461),
        ("slave", "fail:2@first", 5461 + 5462),
        ("slave", "fail:10.0.0.2:6379 --change fail:10.0.0.4:6379", 5462),
    ] {
        let replica = cluster_nodes(&[("", 0, ""), ("", 0, ""), ("", 0, ""), (flags, 2, "")]);
        let listing = three_masters("master") + replica.lines().last().unwrap();
        let found =
            Sandbox::with("nodes.txt", listing).json(&format!("diff --config nodes.txt --change {changes}"));
        assert_eq!(found["unserved"]["space"], f64::from(unserved_slots) / 16384.0, "{flags}, {changes}");
    }
}
