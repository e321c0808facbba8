//! Causes that are true, and advice that can be followed as things stand.

use serde_json::{Value, json};

use crate::alerts::{LAGGING_BROKER, checked, cluster_nodes};
use crate::sandbox::Sandbox;

/// Returns each action once, in order.
pub fn actions(found: &Value) -> Vec<&str> {
    let mut actions: Vec<_> =
        found["fixes"].as_array().unwrap().iter().map(|fix| fix["action"].as_str().unwrap()).collect();
    actions.dedup();
    actions
}

#[test]
fn a_broker_that_is_away_is_brought_back_before_any_plan() {
    for flag in ["--config", "--loads"] {
        let found = checked(flag, LAGGING_BROKER);
        let [action] = actions(&found)[..] else { panic!("{}", found["fixes"]) };
        assert!(action.starts_with("Bring") && action.contains("preferred election"), "{action}");
    }
    let in_sync = LAGGING_BROKER.replace("Isr: 1,2", "Isr: 1,2,3").replace("Isr: 2,1", "Isr: 2,1,3");
    let found = checked("--config", &in_sync);
    assert!(actions(&found)[0].starts_with("Hold a preferred election"));
    // Three partitions do not divide the hash space exactly.
    assert!((found["fixes"][0]["max_mean"].as_f64().unwrap() - 1.0).abs() < 1e-6);
    assert_eq!(actions(&found).len(), 1);
}

#[test]
fn a_split_only_doubles_the_shards() {
    let row = |copy: usize| {
        format!("i {} {} STARTED 9 1kb 10.0.2.{2} n{2}\n", copy / 2, ["p", "r"][copy % 2], copy % 3)
    };
    let found = checked("--config", &(0..10).map(row).collect::<String>());
    let [reindex, split] = actions(&found)[..] else { panic!("{}", found["fixes"]) };
    assert!(reindex.starts_with("Reindex every document into a new index of 6 shards"), "{reindex}");
    assert!(split.starts_with("Split the index into 10 shards"), "{split}");
}

#[test]
fn too_few_slots_call_for_more_and_not_for_a_plan() {
    let said = Sandbox::new().run("advise --scheme slots:slots=16 --nodes 5 --max-mean 1.05");
    assert!(said.contains("less than 1.250. Use 20 slots") && !said.contains("rebalance"), "{said}");
}

#[test]
fn what_a_plan_makes_uneven_is_put_down_to_the_plan() {
    let nodes = cluster_nodes(&[
        ("myself,master", 0, "0-2730"),
        ("master", 0, "2731-8191"),
        ("master", 0, "8192-16383"),
    ]);
    let sandbox = Sandbox::with("nodes.txt", nodes);
    let rows: String = (0..600).map(|key| format!("item:{key},20000\n")).collect();
    sandbox.write("sizes.csv", format!("key,bytes\nexport:2,7200000\n{rows}"));
    let input = "--config nodes.txt --keys sizes.csv";
    sandbox.write("plan.csv", sandbox.run(&format!("rebalance {input} --by bytes --format csv")));
    assert_eq!(sandbox.json(&format!("check {input} --plan plan.csv"))["causes"]["keys"], "assignment");
}

#[test]
fn observed_loads_blame_only_what_makes_the_excess() {
    let found = checked(
        "--loads",
        "node,slots,used_memory\na,5461,4310000000\nb,5462,3920000000\nc,5461,3770000000\n",
    );
    assert_eq!((&found["even"], &found["cause"]), (&json!(false), &Value::Null));

    // These are 4,000 documents, each placed once. Taken as 12,000 draws they would be far beyond chance.
    let row = |copy: usize| {
        let role = if copy.is_multiple_of(3) { "p" } else { "r" };
        format!("i {} {role} STARTED {} 1mb 10.0.2.{copy} n{copy}\n", copy / 3, [2091, 1909][copy / 3])
    };
    assert_eq!(checked("--loads", &(0..6).map(row).collect::<String>())["causes"]["docs"], "chance");
}

#[test]
fn a_weak_hash_is_found_from_observed_loads() {
    let names: String = (1..=5).map(|node| format!("10.0.0.{node}:11211\n")).collect();
    let sandbox = Sandbox::with("servers.txt", &names);
    let counts = [196_990, 230_400, 317_430, 122_150, 133_030];
    let rows: String = names.lines().zip(counts).map(|(name, count)| format!("{name},{count}\n")).collect();
    sandbox.write("keys.csv", format!("node,keys\n{rows}"));
    for nodes in ["", " --nodes servers.txt"] {
        let found = sandbox.json(&format!("check --loads keys.csv --scheme ring:hash=fnv1a_64{nodes}"));
        assert_eq!(found["cause"], "defect");
        assert!(actions(&found)[0].starts_with("Change the hash"));
    }
}
