//! What `check`, `diff`, `advise` and experiments say of partitions and copies.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::sandbox::{Sandbox, number, one};
use crate::stores::{DESCRIBE, by_node, case};

fn assert_near(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() < 1e-6, "{found} is not {expected}");
}

/// Returns each key's replicas, as `locate` names them.
fn replicas(sandbox: &Sandbox, flags: &str) -> Vec<Vec<String>> {
    let rows = sandbox.json(&format!("locate --all {flags}"));
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| serde_json::from_value(row["replicas"].clone()).unwrap())
        .collect()
}

#[test]
fn check_names_the_level_that_an_imbalance_comes_from() {
    let sandbox = Sandbox::with("describe.txt", DESCRIBE);
    sandbox.write("racks.csv", "name,zone\n1,a\n2,a\n3,a\n4,b\n5,b\n6,b\n7,c\n");
    sandbox.write("map.csv", "name,slots\na,0-9999\nb,10000-16383\n");
    let hot = "--workload zipf:exponent=1.5,keys=9000 --by requests";
    for (flags, level, cause, phrase) in [
        ("--config describe.txt", "dealing", "assignment", "8 of the 16 copies"),
        ("--scheme slots --nodes map.csv", "dealing", "assignment", "10,000 of the 16,384 slots"),
        ("--scheme flink:max_parallelism=256 --nodes 170", "too_few_partitions", "assignment", "such as 340"),
        (
            "--scheme slots:slots=256,hash=murmur3_32 --nodes 170",
            "too_few_partitions",
            "assignment",
            "Use 340 slots",
        ),
        ("--scheme opensearch:shards=5 --nodes 4", "too_few_partitions", "assignment", "such as 8"),
        (
            "--scheme kafka-cluster:partitions=70,rf=3 --nodes racks.csv",
            "racks",
            "assignment",
            "its rack, c, has 1 node",
        ),
        ("--scheme cassandra:vnodes=256 --nodes racks.csv", "racks", "assignment", "Add 2 nodes"),
        (
            "--scheme ring --replicas 3 --replicas-by zone --nodes racks.csv",
            "racks",
            "assignment",
            "its rack, c, has 1 node",
        ),
        ("--scheme cassandra --nodes 12", "tokens", "points", "allocate_tokens_for"),
        (
            &format!("--scheme kafka-cluster:partitions=12,rf=2 --nodes 6 {hot}"),
            "keys",
            "workload",
            "alone is",
        ),
        (&format!("--scheme redis-cluster --nodes 6 {hot}"), "keys", "workload", "unevenly on the slots"),
        (
            "--scheme opensearch:shards=12 --nodes 6 --workload uniform:keys=90 --by keys",
            "keys",
            "chance",
            "90 keys",
        ),
    ] {
        let found = sandbox.json(&format!("check {flags}"));
        let levels: Vec<_> = found["levels"].as_object().unwrap().values().collect();
        assert_eq!((levels, &found["cause"]), (vec![&level.into()], &cause.into()), "{flags}");
        assert!(found["findings"].to_string().contains(phrase), "{flags}: {}", found["findings"]);
    }
}

#[test]
fn copies_are_judged_and_gated_and_nodes_are_compared_within_their_data_centre() {
    let sandbox = case("cassandra/two-datacenters").sandbox;
    // The busiest is 10.0.1.4, with 0.476581 of the ring where three copies on eight nodes give 0.375.
    let found = sandbox.json("check --config ring.txt");
    assert_near(&found["copies"]["balance"]["space"]["max_mean"], 0.476581066 / 0.375);
    assert_eq!(found["busiest"]["space"], "10.0.1.4");
    sandbox.run("check --config ring.txt --max-mean 1.28");
    sandbox.finish("check --config ring.txt --max-mean 1.27", 1);
    // The first copies are uneven here, but all copies together are not.
    let allocated = sandbox.json("check --scheme cassandra:allocator=replication --nodes 12");
    assert!(allocated["even"] == true && allocated["balance"]["space"]["max_mean"].as_f64().unwrap() > 1.02);
}

#[test]
fn copies_that_share_a_rack_get_a_warning() {
    let sandbox = Sandbox::with("describe.txt", DESCRIBE);
    sandbox.write("racks.csv", "name,rack\n1,a\n2,a\n3,b\n");
    let said = sandbox.warnings("check --config describe.txt --nodes racks.csv");
    assert!(
        said.contains("share a rack, for 4 partitions") && said.contains("and 50.0% every copy"),
        "{said}"
    );
    sandbox.write("apart.csv", "name,rack\n1,a\n2,b\n3,b\n");
    assert_eq!(sandbox.warnings("check --config describe.txt --nodes apart.csv"), "");
    sandbox.write("some.csv", "name,rack\n1,a\n2,b\n");
    sandbox
        .refuse("check --config describe.txt --nodes some.csv", &["`3` is in the listing, but has no zone"]);
}

#[test]
fn check_and_diff_count_what_locate_names_key_by_key() {
    let zones: String = (0..9).map(|node| format!("{node},z{}\n", node % 4)).collect();
    let sandbox = Sandbox::with("n.csv", format!("name,zone\n{zones}"));
    for scheme in [
        "cassandra",
        "cassandra:allocator=replication,strategy=simple,rf=2",
        "kafka-cluster:partitions=20,rf=3",
        "opensearch:shards=7,rf=3",
        "ring --replicas 3",
        "rendezvous --replicas 3 --replicas-by zone",
    ] {
        let flags = format!("--scheme {scheme} --nodes n.csv --workload uniform:keys=500");
        let before = replicas(&sandbox, &flags);
        let held = by_node(&sandbox.json(&format!("check {flags}"))["copies"]["nodes"], "keys");
        for (node, keys) in held {
            assert_eq!(before.iter().filter(|nodes| nodes.contains(&node)).count() as f64, keys, "{scheme}");
        }
        for change in ["add:2", "remove:3", "replace:first"] {
            let after = replicas(&sandbox, &format!("{flags} --change {change}"));
            let made = before
                .iter()
                .zip(&after)
                .flat_map(|(old, new)| new.iter().filter(|node| !old.contains(node)));
            let new_leaders = before.iter().zip(&after).filter(|(old, new)| old[0] != new[0]).count();
            let found = sandbox.json(&format!("diff {flags} --change {change}"));
            assert_eq!(found["copies"]["amount"]["keys"], made.count(), "{scheme} {change}");
            assert_near(&found["moved"]["keys"], new_leaders as f64 / 500.0);
        }
        let found = &sandbox
            .json(&format!("diff {flags} --change fail-zone:z0 --change fail:1 --change fail:2"))["copies"];
        let up = |nodes: &Vec<String>| {
            nodes.iter().filter(|node| !["0", "4", "8", "1", "2"].contains(&node.as_str())).count()
        };
        let share = |test: &dyn Fn(&Vec<String>) -> bool| {
            before.iter().filter(|nodes| test(nodes)).count() as f64 / 500.0
        };
        assert_near(&found["without_quorum"]["keys"], share(&|nodes| 2 * up(nodes) <= nodes.len()));
        assert_near(&found["lost"]["keys"], share(&|nodes| up(nodes) == 0));
    }
}

#[test]
fn a_failure_changes_leaders_and_leaves_unserved_only_what_has_no_copy() {
    let sandbox = Sandbox::with("describe.txt", DESCRIBE);
    let found = sandbox.json("diff --config describe.txt --change fail:1");
    assert_eq!(
        (&found["partitions"]["leaders_changed"], &found["partitions"]["copies_made"]),
        (&3.into(), &0.into())
    );
    assert_near(
        &sandbox.json("diff --config describe.txt --change fail:1 --change fail:2")["unserved"]["space"],
        0.5,
    );

    let sandbox = case("cassandra/three-racks").sandbox;
    let lost = &sandbox.json("diff --config ring.txt --change fail-zone:rack1 --change fail-zone:rack2")["copies"]
        ["lost"];
    assert_near(&lost["space"], 0.0);
    let found = sandbox.json("diff --config ring.txt --change fail-zone:rack1 --change fail:10.0.1.2");
    assert_near(
        &found["copies"]["without_quorum"]["space"],
        number(one(&sandbox.rows("ownership.csv"), "node=10.0.1.2"), "share"),
    );

    let sandbox = case("cassandra/two-datacenters").sandbox;
    let found = &sandbox.json("diff --config ring.txt --change fail-zone:us-west")["copies"];
    for (figure, expected) in [("without_quorum", 1.0), ("without_local_quorum", 1.0), ("lost", 0.0)] {
        assert_near(&found[figure]["space"], expected);
    }
}

#[test]
fn a_copy_that_is_out_of_sync_cannot_take_over() {
    let sandbox = Sandbox::with("describe.txt", DESCRIBE.replace("Isr: 1,3", "Isr: 1"));
    sandbox.write("shards.txt", "i 0 p STARTED 9 1kb 10.0.0.1 a\ni 0 r INITIALIZING 10.0.0.2 b\n");
    for (flags, lost) in [("describe.txt --change fail:1", 0.25), ("shards.txt --change fail:a", 1.0)] {
        let found = sandbox.json(&format!("diff --config {flags}"));
        assert_near(&found["copies"]["lost"]["space"], lost);
        assert_near(&found["unserved"]["space"], lost);
        sandbox.finish(&format!("diff --config {flags} --max-unserved 0"), 1);
    }
}

#[test]
fn more_partitions_copy_nothing_in_kafka_and_everything_in_opensearch() {
    let sandbox = Sandbox::with("describe.txt", DESCRIBE);
    for (flags, moved) in [
        ("--config describe.txt --change set:partitions=9", 0.0),
        ("--config describe.txt --change set:partitions=9 --change remove:3", 0.25),
        ("--scheme opensearch:shards=3 --nodes 3 --change set:shards=5", 1.0),
    ] {
        assert_near(&sandbox.json(&format!("diff {flags}"))["copies"]["moved"]["space"], moved);
    }
}

#[test]
fn random_tokens_are_advised_by_their_median_and_only_if_there_are_more() {
    let sandbox = Sandbox::new();
    let with_256 = |flags: &str| {
        let fixes = sandbox.json(&format!("check --nodes 12 --scheme {flags}"))["fixes"].clone();
        let fix =
            fixes.as_array().unwrap().iter().find(|fix| fix["action"].as_str().unwrap().contains("256"));
        fix.map(|fix| fix["max_mean"].as_f64().unwrap())
    };
    // Cassandra's own rings have a mean of 1.061, with a standard deviation of 0.018.
    assert!((1.045..1.075).contains(&with_256("cassandra").unwrap()));
    assert_eq!(with_256("cassandra:vnodes=200"), None);
    assert!(sandbox.run("advise --scheme flink --nodes 100").contains("maximum parallelism to 300"));
}

#[test]
fn three_copies_need_about_a_third_of_the_tokens() {
    let sandbox = Sandbox::new();
    // Cassandra's own rings of 256 tokens stay under 1.095 in 95% of trials, and those of 16 under 1.387.
    let needed =
        |flags: &str| sandbox.json(&format!("advise --nodes 12 {flags}"))["vnodes"].as_u64().unwrap();
    assert!((215..=250).contains(&needed("--replicas 3")));
    assert!((15..=17).contains(&needed("--scheme cassandra --max-mean 1.387")));
    assert!(sandbox.run("advise --nodes 12").contains("one copy of each key"));
    sandbox.write("n.csv", "name,zone\na,1\nb,1\nc,2\nd,2\ne,3\n");
    assert!(
        sandbox
            .run("advise --nodes n.csv --replicas 3 --replicas-by zone")
            .contains("unequal size give 1.667")
    );
    sandbox
        .refuse("advise --scheme modulo --nodes 5 --replicas 3", &["does not say where further copies go"]);
}

#[test]
fn an_experiment_uses_the_systems_own_rule() {
    let sandbox = Sandbox::with("describe.txt", DESCRIBE);
    let summary = sandbox.summary(
        "trials = 1\nconfig = 'describe.txt'\nchanges = ['remove:3']\nworkload = [{ kind = 'uniform', keys = 500 }]
         scenario = [{ name = 's', steps = ['add:1', 'remove:1'] }]",
    );
    let of_space = |rows, filter: &str| number(one(rows, &format!("measure=space {filter}")), "mean");
    assert_eq!(of_space(&summary, "metric=copies_max_mean"), 1.5);
    assert_eq!(of_space(&summary, "metric=copies_moved"), 0.25);
    // Of the three pairs of brokers, two hold partitions together, half of them each.
    assert!((of_space(&summary, "change=fail-any:2 metric=loss_chance") - 2.0 / 3.0).abs() < 1e-5);
    assert!((of_space(&summary, "change=fail-any:1 metric=quorum_lost") - 2.0 / 3.0).abs() < 1e-5);
    assert_eq!(of_space(&sandbox.rows("results/e/steps-summary.csv"), "step=2 metric=copies_moved"), 0.5);
}

#[test]
fn the_chance_of_losing_a_quorum_is_that_of_trying_every_failure() {
    let sandbox = Sandbox::new();
    let summary = sandbox.summary(
        "trials = 1\nnodes = 10\nfailures = [2, 3]\nchanges = ['fail:first']\nscheme = [{ kind = 'cassandra', vnodes = 1 }]
         workload = [{ kind = 'uniform', keys = 3000 }]",
    );
    let keys = replicas(&sandbox, "--scheme cassandra:vnodes=1 --nodes 10 --workload uniform:keys=3000");
    let nodes: Vec<_> = BTreeSet::from_iter(keys.iter().flatten()).into_iter().collect();
    for (failures, allowed) in [(2, 1e-5), (3, 0.05)] {
        let mut shares = Vec::new();
        for failed in (0..1u32 << 10).filter(|failed| failed.count_ones() == failures) {
            let is_down = |node: &&String| failed >> nodes.binary_search(node).unwrap() & 1 == 1;
            shares.push(
                keys.iter().filter(|held| held.iter().filter(is_down).count() >= 2).count() as f64 / 3000.0,
            );
        }
        let found = |metric: &str| {
            number(one(&summary, &format!("measure=keys change=fail-any:{failures} metric={metric}")), "mean")
        };
        let chance = shares.iter().filter(|&&share| share > 0.0).count() as f64 / shares.len() as f64;
        assert!((found("quorum_loss_chance") - chance).abs() < allowed, "{failures}");
        assert!(
            (found("quorum_lost") - shares.iter().sum::<f64>() / shares.len() as f64).abs() < allowed / 2.0,
            "{failures}"
        );
    }
    assert_eq!(number(one(&summary, "measure=keys change=fail:first metric=unserved"), "mean"), 0.0);
}
