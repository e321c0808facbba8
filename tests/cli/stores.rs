//! Cassandra, Kafka's brokers, OpenSearch and Flink, against what the real programs gave.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::sandbox::{Row, Sandbox, number, one, parse_csv, repository};

/// Broker 1 holds all 8 partitions, and the others 4 each.
pub const DESCRIBE: &str = "Topic: t\tPartitionCount: 8\tReplicationFactor: 2\tConfigs:
\tTopic: t\tPartition: 0\tLeader: 1\tReplicas: 1,3\tIsr: 1,3
\tTopic: t\tPartition: 1\tLeader: 2\tReplicas: 2,1\tIsr: 2,1
\tTopic: t\tPartition: 2\tLeader: 3\tReplicas: 3,1\tIsr: 3,1
\tTopic: t\tPartition: 3\tLeader: 1\tReplicas: 1,2\tIsr: 1,2
\tTopic: t\tPartition: 4\tLeader: 2\tReplicas: 2,1\tIsr: 2,1
\tTopic: t\tPartition: 5\tLeader: 3\tReplicas: 3,1\tIsr: 3,1
\tTopic: t\tPartition: 6\tLeader: 1\tReplicas: 1,3\tIsr: 1,3
\tTopic: t\tPartition: 7\tLeader: 2\tReplicas: 2,1\tIsr: 2,1
";

/// A captured case, copied into a sandbox.
pub struct Case {
    pub sandbox: Sandbox,
    pub scheme: String,
    pub name: String,
}

pub fn cases(system: &str) -> Vec<Case> {
    let folders = fs::read_dir(repository("tests/fixtures/systems").join(system)).unwrap();
    let folders: Vec<_> = folders.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(folders.len() >= 4);
    folders.into_iter().map(copied).collect()
}

pub fn case(path: &str) -> Case {
    copied(repository("tests/fixtures/systems").join(path))
}

fn copied(folder: PathBuf) -> Case {
    let sandbox = Sandbox::new();
    for file in fs::read_dir(&folder).unwrap().map(Result::unwrap) {
        sandbox.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    let mut keys = csv::Writer::from_writer(Vec::new());
    keys.write_record(["key", "requests"]).unwrap();
    for row in sandbox.rows("replicas.csv") {
        keys.write_record([&row["key"], "1"]).unwrap();
    }
    sandbox.write("keys.csv", keys.into_inner().unwrap());
    let scheme =
        sandbox.read("case.txt").lines().next().unwrap().strip_prefix("scheme = ").unwrap().to_owned();
    Case { sandbox, scheme, name: folder.display().to_string() }
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect()
}

/// Returns a field of each node, by the node's name.
pub fn by_node(nodes: &Value, field: &str) -> BTreeMap<String, f64> {
    let entry = |node: &Value| (node["name"].as_str().unwrap().to_owned(), node[field].as_f64().unwrap());
    nodes.as_array().unwrap().iter().map(entry).collect()
}

fn assert_replicas(case: &Case, cluster: &str, followers_have_an_order: bool) {
    let found =
        case.sandbox.json(&format!("locate {cluster} --scheme {} --keys keys.csv --all", case.scheme));
    let real = case.sandbox.rows("replicas.csv");
    assert_eq!((found.as_array().unwrap().len(), real.len()), (300, 300), "{}", case.name);
    for (found, real) in found.as_array().unwrap().iter().zip(&real) {
        let (mut ours, mut theirs) =
            (names(&found["replicas"]), real["replicas"].split(' ').collect::<Vec<_>>());
        if !followers_have_an_order {
            ours[1..].sort_unstable();
            theirs[1..].sort_unstable();
        }
        assert_eq!((&ours, &found["node"]), (&theirs, &theirs[0].into()), "{}: {}", case.name, real["key"]);
        assert_eq!(
            found["partition"].as_u64(),
            real["partition"].parse().ok(),
            "{}: {}",
            case.name,
            real["key"]
        );
    }
}

#[test]
fn every_key_has_the_partition_and_the_replicas_that_the_real_program_gave() {
    cases("cassandra").iter().for_each(|case| assert_replicas(case, "--config ring.txt", true));
    cases("opensearch").iter().for_each(|case| assert_replicas(case, "--config shards.txt", false));
    cases("flink").iter().for_each(|case| assert_replicas(case, "--nodes nodes.csv", true));
}

#[test]
fn effective_ownership_is_cassandras() {
    for Case { sandbox, scheme, name } in cases("cassandra") {
        let found = by_node(
            &sandbox.json(&format!("check --config ring.txt --scheme {scheme}"))["copies"]["nodes"],
            "space",
        );
        let real = sandbox.rows("ownership.csv");
        assert_eq!(found.len(), real.len());
        for row in &real {
            assert!((found[&row["node"]] - number(row, "share")).abs() < 1e-6, "{name}: {row:?}");
        }
    }
}

fn captured(file: &str) -> Vec<Row> {
    parse_csv(&fs::read(repository("tests/fixtures/systems").join(file)).unwrap())
}

/// Writes unnamed nodes that join the racks in turn.
fn write_racks(sandbox: &Sandbox, row: &Row) {
    let racks = number(row, "racks") as usize;
    let rows: String =
        (0..number(row, "nodes") as usize).map(|node| format!(",r{}\n", node % racks)).collect();
    sandbox.write("racks.csv", format!("name,zone\n{rows}"));
}

#[test]
fn allocated_and_random_tokens_are_as_even_as_cassandras() {
    let sandbox = Sandbox::new();
    for row in captured("cassandra/balance.csv") {
        write_racks(&sandbox, &row);
        let scheme = format!("cassandra:allocator={},vnodes={}", row["allocator"], row["vnodes"]);
        if row["allocator"] == "replication" {
            let balance = &sandbox.json(&format!("check --scheme {scheme} --nodes racks.csv"))["copies"]["balance"]
                ["space"];
            for figure in ["max_mean", "min_mean"] {
                assert!(
                    (balance[figure].as_f64().unwrap() - number(&row, figure)).abs() < 6e-5,
                    "{row:?}: {balance}"
                );
            }
        } else if row["nodes"] == "12" {
            let summary = sandbox.summary(&format!(
                "trials = 100\nnodes = 'racks.csv'\nscheme = [{{ kind = '{scheme}' }}]\nworkload = [{{ kind = 'uniform', keys = 1 }}]"
            ));
            let ours = number(one(&summary, "measure=space metric=copies_max_mean"), "mean");
            assert!(
                (ours - number(&row, "max_mean")).abs() < 0.4 * number(&row, "max_mean_sd"),
                "{row:?}: {ours}"
            );
        }
    }
}

#[test]
fn a_node_that_is_added_gets_the_tokens_that_it_would_in_a_fresh_cluster() {
    let sandbox = Sandbox::new();
    let row = captured("cassandra/balance.csv")
        .into_iter()
        .find(|row| row["racks"] == "4" && row["nodes"] == "12")
        .unwrap();
    write_racks(&sandbox, &Row::from([("racks".into(), "4".into()), ("nodes".into(), "8".into())]));
    let grown = sandbox
        .json("check --scheme cassandra:allocator=replication,vnodes=4 --nodes racks.csv --change add:4");
    assert!(
        (grown["copies"]["balance"]["space"]["max_mean"].as_f64().unwrap() - number(&row, "max_mean")).abs()
            < 6e-5
    );
    sandbox.write("two.csv", "name,zone\na,1\nb,2\nc,1\n");
    sandbox.refuse("check --scheme cassandra:allocator=replication --nodes two.csv", &["2 racks at rf 3"]);
}

#[test]
fn the_default_counts_of_partitions_are_the_real_ones() {
    let sandbox = Sandbox::new();
    for row in captured("flink/default-max-parallelism.csv") {
        let found = sandbox.json(&format!("check --scheme flink --nodes {}", row["parallelism"]));
        assert_eq!(found["partitions"]["count"].to_string(), row["max_parallelism"]);
    }
    for row in captured("opensearch/default-routing-shards.csv") {
        let locate = |options: &str| {
            sandbox.run(&format!(
                "locate --scheme opensearch:shards={}{options} --nodes 3 --workload uniform:keys=200 --all",
                row["shards"]
            ))
        };
        assert_eq!(locate(""), locate(&format!(",routing_shards={}", row["routing_shards"])));
    }
}

#[test]
fn a_flink_job_keeps_its_key_groups_when_it_is_rescaled() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.json("check --scheme flink --nodes 80 --change add:20")["partitions"]["count"], 128);
    sandbox.refuse("diff --scheme flink --nodes 80 --to-nodes 129", &["maximum parallelism is 128"]);
}

#[test]
fn a_ring_under_random_partitioner_gives_ownership_and_refuses_keys() {
    let quarter = 1u128 << 125;
    let rows: String = ["a", "a", "b", "b"]
        .iter()
        .zip(0..)
        .map(|(rack, node)| format!("n{node},{rack},{}\n", node * quarter))
        .collect();
    let sandbox = Sandbox::with("tokens.csv", format!("name,zone,token\n{rows}"));
    let cluster = "--scheme cassandra:rf=2 --nodes tokens.csv";
    let found = sandbox.json(&format!("check {cluster}"));
    assert!(by_node(&found["copies"]["nodes"], "space").into_values().eq([0.75, 0.25, 0.75, 0.25]));
    assert!(found["fixes"][0]["action"].as_str().unwrap().starts_with("Alternate the racks"));
    assert!((found["fixes"][0]["max_mean"].as_f64().unwrap() - 1.0).abs() < 1e-9);
    for command in ["check", "locate", "diff --change add:1", "advise"] {
        sandbox.refuse(&format!("{command} {cluster} --workload uniform:keys=9"), &["RandomPartitioner"]);
    }
    assert!(
        sandbox.warnings("check --scheme ring --nodes tokens.csv").contains("ignores the `token` column")
    );
    sandbox.write("grouped.csv", "name,token\na,0\nb,\"4,611,686,018,427,387,904\"\n");
    sandbox.refuse("check --scheme cassandra --nodes grouped.csv", &["line 3", "plain digits"]);
}

#[test]
fn a_scheme_beside_a_listing_adds_to_it_and_the_rest_is_said_to_be_assumed() {
    let sandbox = case("cassandra/three-racks").sandbox;
    assert!(sandbox.run("check --config ring.txt").contains("answer, strategy=network was assumed"));
    assert!(
        sandbox
            .warnings("locate --config ring.txt --scheme cassandra:rf=3 k")
            .starts_with("note: strategy=network was assumed")
    );
    assert_eq!(sandbox.warnings("locate --config ring.txt --scheme cassandra:rf=3,strategy=network k"), "");
    sandbox.write("describe.txt", DESCRIBE);
    let scheme =
        &sandbox.json("check --config describe.txt --scheme kafka-cluster:partitioner=crc32")["scheme"];
    assert_eq!(scheme, "kafka-cluster:partitioner=crc32,partitions=8,rf=2");
    sandbox.refuse(
        "check --config describe.txt --scheme kafka-cluster:partitions=9",
        &["which shows 8", "set:partitions=9"],
    );
    sandbox.refuse("check --config describe.txt --replicas 3", &["disagrees", "`rf` is 2"]);
    sandbox.refuse("check --config ring.txt --replicas 3 --replicas-by node", &["over zones"]);
}

#[test]
fn a_topic_places_keys_as_the_producer_does_and_more_partitions_move_most_of_them() {
    let sandbox = Sandbox::with("describe.txt", DESCRIBE);
    let keys = "--workload uniform:keys=200 --format csv";
    let of_producer = parse_csv(sandbox.run(&format!("locate --scheme kafka --nodes 8 {keys}")).as_bytes());
    let of_topic = parse_csv(sandbox.run(&format!("locate --config describe.txt --all {keys}")).as_bytes());
    let replicas = ["1 3", "2 1", "3 1", "1 2", "2 1", "3 1", "1 3", "2 1"];
    for (producer, topic) in of_producer.iter().zip(&of_topic) {
        assert_eq!(
            (&topic["partition"], &*topic["replicas"]),
            (&producer["node"], replicas[number(producer, "node") as usize])
        );
    }
    for change in ["--change set:partitions=12", "--to-scheme kafka-cluster:partitions=12"] {
        // Only the hashes that agree modulo 8 and 12 stay: 8 of every 24.
        let found = sandbox.json(&format!("diff --config describe.txt {change}"));
        assert!((found["partitions"]["moved"]["space"].as_f64().unwrap() - 2.0 / 3.0).abs() < 1e-6);
        assert_eq!(found["partitions"]["copies_made"], 0);
    }
    sandbox.refuse("diff --config describe.txt --change set:partitions=4", &["cannot take partitions away"]);
}

#[test]
fn listings_are_read_as_the_tools_print_them() {
    let old_topics = "Topic:a\tPartitionCount:2\tReplicationFactor:2\tConfigs:x=1
        Topic: a Partition: 0 Leader: 10 Replicas: 2,10 Isr: 10
        Topic: a Partition: 1 Leader: -1 Replicas: 2,3 Isr: 2
Topic: b\tTopicId: x\tPartitionCount: 1\tReplicationFactor: 1\tConfigs:
\tTopic: b\tPartition: 0\tLeader: 4\tReplicas: 4\tIsr: 4\tElr: \tLastKnownElr: \n";
    let sandbox = Sandbox::with(
        "topics.txt",
        format!("\u{feff}$ kafka-topics.sh --describe\r\n{}", old_topics.replace('\n', "\r\n")),
    );
    let found = sandbox.json("check --config topics.txt --pool a");
    assert!(by_node(&found["partitions"]["nodes"], "copies").into_values().eq([1.0, 2.0, 1.0, 0.0]));
    assert_eq!(
        (&found["unserved"]["space"], by_node(&found["partitions"]["nodes"], "leaders")["10"]),
        (&0.5.into(), 1.0)
    );
    sandbox.refuse("check --config topics.txt", &["more than one topic", "a, b", "--pool"]);

    sandbox.write(
        "shards.txt",
        "i 0 p RELOCATING 9 1kb 1kb 10.0.0.1 Big Node -> 10.0.0.2 id b\ni 0 r UNASSIGNED\n\
         i 1 r INITIALIZING 10.0.0.1 Big Node\ni 1 p STARTED 9 1kb 1kb 10.0.0.2 b\n",
    );
    let rows = sandbox.run("locate --config shards.txt --all --workload uniform:keys=20 --format csv");
    assert!(rows.contains(",Big Node,0,Big\\ Node\n") && rows.contains(",b,1,b Big\\ Node\n"), "{rows}");
}

#[test]
fn a_listing_that_was_cut_or_doubled_is_refused() {
    let sandbox = case("cassandra/two-racks").sandbox;
    let (ring, shards) = (sandbox.read("ring.txt"), case("opensearch/default-5").sandbox.read("shards.txt"));
    let first_lines = |text: &str, count: usize| text.lines().take(count).collect::<Vec<_>>().join("\n");
    for (text, phrase) in [
        (first_lines(&ring, 40), "line 5: the ring should end with token"),
        (ring.replacen("181.97 GiB", "\n", 1), "line 6: this row of the ring is not whole"),
        (ring.repeat(2), "belongs to `10.0.1.4` already"),
        (first_lines(DESCRIBE, 8), "partition 7 is not listed"),
        (DESCRIBE.repeat(2), "line 11: partition 0 is on line 2 too"),
        (DESCRIBE.replace("\tReplicas: 1,2\tIsr: 1,2", ""), "line 5: this line of a partition is not whole"),
        (first_lines(&shards, 10), "shard 4 has 1 row where others have 2"),
        (shards.repeat(2), "has a primary above already"),
        ("Datacenter: a\nStatus=Up/Down\nUN 10.0.0.1 1 GiB 16 ? id rack1".into(), "`nodetool ring`"),
    ] {
        sandbox.write("broken.txt", text);
        sandbox.refuse("check --config broken.txt", &[phrase]);
    }
}
