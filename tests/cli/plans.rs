//! `rebalance` in several measures and on Kafka, and `check --plan`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::sandbox::{Sandbox, parse_csv};
use crate::stores::{DESCRIBE, by_node};

const CLUSTER: &str = "--scheme redis-cluster --nodes 4 --keys keys.csv";

/// The big keys share some tags, and the hot keys others, so the two measures peak on different masters.
fn with_two_measures() -> Sandbox {
    let mut rows = String::from("key,requests,bytes\n");
    for number in 0..4000 {
        rows += &format!("user:{number},{},{}\n", 1000 * (1 + number % 7), 100 + number % 50);
    }
    for number in 0..12 {
        rows += &format!(
            "{{big{}}}:{number},1,{}\n{{hot{}}}:{number},500000,10\n",
            number % 3,
            20_000 + number,
            number % 4
        );
    }
    Sandbox::with("keys.csv", rows)
}

fn length(plan: &Value) -> usize {
    plan["moves"].as_array().unwrap().len()
}

#[test]
fn a_plan_meets_both_measures_and_check_finds_what_it_promised() {
    let sandbox = with_two_measures();
    let command = format!("rebalance {CLUSTER} --by bytes,requests --max-mean 1.05");
    let plan = sandbox.json(&command);
    assert_eq!((&plan["by"], &plan["reached"]), (&"bytes,requests".into(), &true.into()));
    sandbox.finish(&format!("check {CLUSTER} --by bytes,requests --max-mean 1.05"), 1);
    let csv = sandbox.run(&format!("{command} --format csv"));
    for text in [plan.to_string(), csv.replace(',', ";").replace('\n', "\r\n"), csv] {
        sandbox.write("plan", text);
        let found = sandbox.json(&format!("check {CLUSTER} --plan plan --by bytes,requests --max-mean 1.05"));
        for measure in ["keys", "requests", "bytes"] {
            assert_eq!(found["balance"][measure]["max_mean"], plan["after"]["measures"][measure]);
        }
    }
    sandbox.write(
        "stale.csv",
        sandbox.read("plan").replace("slot,from,to", "slot,to,from").replacen('\n', "\n99999,a,b\n", 1),
    );
    sandbox.refuse(&format!("check {CLUSTER} --plan stale.csv"), &["stale.csv: line 2", "no node `b`"]);
}

#[test]
fn a_plan_says_what_it_copies_and_keeps_to_its_limits() {
    let sandbox = with_two_measures();
    let keys = sandbox.rows("keys.csv");
    let located = parse_csv(sandbox.run(&format!("locate {CLUSTER} --all --format csv")).as_bytes());
    for limit in ["", " --max-key-bytes 10kB", " --max-slots 3"] {
        let plan = sandbox.json(&format!("rebalance {CLUSTER} --by bytes{limit}"));
        let slots = BTreeSet::from_iter(
            plan["moves"].as_array().unwrap().iter().map(|each| each["slot"].to_string()),
        );
        let moving = keys.iter().zip(&located).filter(|(_, place)| slots.contains(&place["partition"]));
        let sizes: Vec<_> = moving.map(|(key, _)| key["bytes"].parse::<u64>().unwrap()).collect();
        assert_eq!(plan["amount_moved"]["bytes"], sizes.iter().sum::<u64>());
        assert_eq!(plan["biggest_key"]["bytes"].as_u64(), sizes.iter().max().copied());
        assert!(!limit.contains("bytes") || sizes.iter().all(|&size| size <= 10_000));
        assert!(!limit.contains("slots") || (1..=3).contains(&length(&plan)));
        assert!(plan["after"]["max_mean"].as_f64().unwrap() < plan["before"]["max_mean"].as_f64().unwrap());
    }
    assert!(
        sandbox
            .warnings(&format!("rebalance {CLUSTER} --by keys,bytes --max-slots 1"))
            .contains("--max-slots allows only 1")
    );
    sandbox.refuse(
        "rebalance --scheme slots --nodes 3 --workload uniform:keys=9 --max-key-bytes 5",
        &["needs their sizes"],
    );
    sandbox.refuse(
        "rebalance --scheme slots --nodes 4 --weight first=0 --max-slots 9",
        &["draining alone takes 4,096 moves"],
    );
}

#[test]
fn two_copies_even_out_the_brokers_and_the_reassignment_makes_just_those() {
    let sandbox = Sandbox::with("describe.txt", DESCRIBE);
    let plan = sandbox.json("rebalance --config describe.txt");
    assert_eq!((length(&plan), &plan["moves"][0]["topic"]), (2, &"t".into()));
    sandbox.refuse("rebalance --config describe.txt --format reassignment", &["no racks", "--nodes"]);
    sandbox.write("brokers.txt", "1\n2\n3\n");
    for format in ["reassignment", "csv", "json"] {
        let command = format!("rebalance --config describe.txt --nodes brokers.txt --format {format}");
        sandbox.write("plan", sandbox.run(&command));
        let nodes = &sandbox.json("check --config describe.txt --plan plan")["partitions"]["nodes"];
        assert!(by_node(nodes, "copies").into_values().eq([6.0, 5.0, 5.0]), "{format}");
        assert!(by_node(nodes, "leaders").into_values().eq([3.0, 3.0, 2.0]), "{format}");
    }
    sandbox.refuse("rebalance --scheme slots --nodes 3 --format reassignment", &["for a Kafka topic"]);
}

#[test]
fn a_new_broker_is_filled_and_an_old_one_drained_within_the_racks() {
    let sandbox = Sandbox::with("describe.txt", DESCRIBE);
    sandbox.write("racks.csv", "name,zone\n1,a\n2,b\n3,b\n4,a\n");
    let cluster = "--config describe.txt --nodes racks.csv";
    for (weights, copies) in [("", [4.0, 4.0, 4.0, 4.0]), (" --weight 1=0", [0.0, 4.0, 4.0, 8.0])] {
        sandbox
            .write("plan.json", sandbox.run(&format!("rebalance {cluster}{weights} --format reassignment")));
        let command = format!("check {cluster} --plan plan.json");
        assert!(by_node(&sandbox.json(&command)["partitions"]["nodes"], "copies").into_values().eq(copies));
        assert!(!sandbox.warnings(&command).contains("share a rack"));
    }
    sandbox.refuse(&format!("rebalance {cluster} --weight 1=0 --weight 4=0"), &["cannot leave", "racks"]);
}

#[test]
fn a_broker_in_no_isr_gets_no_replica_and_no_lead() {
    let stalled = DESCRIBE
        .replace("Leader: 3", "Leader: 1")
        .replace("Isr: 1,3", "Isr: 1")
        .replace("Isr: 3,1", "Isr: 1");
    let other_topic =
        "Topic: u\tPartitionCount: 1\n\tTopic: u\tPartition: 0\tLeader: 3\tReplicas: 3\tIsr: 3\n";
    for (listing, gets_any) in [(stalled.clone(), false), (stalled + other_topic, true)] {
        let plan = Sandbox::with("describe.txt", listing).json("rebalance --config describe.txt --pool t");
        assert!(length(&plan) > 0);
        assert_eq!(plan["moves"].as_array().unwrap().iter().any(|each| each["to"] == "3"), gets_any);
    }
}

#[test]
fn by_default_a_plan_evens_out_all_that_the_keys_have() {
    let sandbox = with_two_measures();
    let plan = sandbox.json(&format!("rebalance {CLUSTER} --max-mean 1.09"));
    assert_eq!(plan["by"], "keys,requests,bytes");
    for measure in ["keys", "requests", "bytes"] {
        assert!(plan["after"]["measures"][measure].as_f64().unwrap() <= 1.09, "{measure}");
    }
    assert_eq!(sandbox.json("rebalance --scheme redis-cluster --nodes 4")["by"], "space");
}

#[test]
fn a_plan_for_made_up_keys_cannot_be_carried_out() {
    let sandbox = with_two_measures();
    let command = "rebalance --scheme redis-cluster --nodes 4 --workload zipf:keys=1000";
    assert!(sandbox.run(command).contains("only an illustration"));
    sandbox.refuse(&format!("{command} --format csv"), &["illustration", "--keys"]);
    let mut plan = sandbox.json(command);
    assert_eq!(plan["made_up_keys"], true);
    sandbox.write("plan.json", plan.to_string());
    sandbox.refuse("redis apply plan.json --yes", &["plan.json", "made-up keys"]);
    // Release 0.2 wrote no such field.
    plan.as_object_mut().unwrap().remove("made_up_keys");
    sandbox.write("plan.json", plan.to_string());
    sandbox.refuse("redis apply plan.json --yes", &["made-up keys"]);
    let from_file = sandbox.json("rebalance --scheme redis-cluster --nodes 4 --workload file:path=keys.csv");
    assert_eq!(from_file["made_up_keys"], false);
}

#[test]
fn a_plan_that_could_not_be_carried_out_is_refused_before_any_connection() {
    for (rows, phrase) in [
        ("5,127.0.0.1:1,127.0.0.1:1", "line 2: slot 5 would move from 127.0.0.1:1 to the same node"),
        ("5,127.0.0.1:1,127.0.0.1:2\n5,127.0.0.1:2,127.0.0.1:1", "line 3: slot 5 is moved twice"),
        ("16384,127.0.0.1:1,127.0.0.1:2", "no slot 16384"),
        ("5,first,second", "`first` is not a node's address"),
    ] {
        Sandbox::with("plan.csv", format!("slot,from,to\n{rows}\n"))
            .refuse("redis apply plan.csv --yes", &[phrase]);
    }
    let sandbox = Sandbox::with("plan.csv", "");
    sandbox.refuse("redis apply plan.csv", &["the plan is empty"]);
    for command in ["redis collect redis://me:secret@127.0.0.1:1", "redis collect 127.0.0.1:1 -a secret"] {
        let said = String::from_utf8(sandbox.finish(command, 2).stderr).unwrap();
        assert!(said.contains("REDISCLI_AUTH") && !said.contains("secret"), "{said}");
    }
}
