//! The library gives what the command line does, from keys and a config held in memory.

use shardlab::{Cause, Config, Deployment, Measure, Probe, Quantity, Trial, Workload};

const CLUSTER_NODES: &str = "\
1111111111111111111111111111111111111111 a:1@2 master - 0 0 1 connected 0-5460
2222222222222222222222222222222222222222 b:1@2 master - 0 0 2 connected 5461-10922
3333333333333333333333333333333333333333 c:1@2 master - 0 0 3 connected 10923-16383
";

/// Redis puts `bar` in slot 5061, `c` in 7365 and `foo` in 12182: one on each master.
fn three_masters() -> (Deployment, Workload) {
    let config = Config::from_text(CLUSTER_NODES, None).unwrap();
    let keys = Workload::from_counts([("bar", 1, 10), ("c", 2, 10), ("foo", 9, 10)]).unwrap();
    (Deployment::new(config.scheme, config.cluster).unwrap(), keys)
}

#[test]
fn loads_and_a_diagnosis_come_from_memory() {
    let (deployment, keys) = three_masters();
    let probe = Probe::new(&keys, Trial::default());
    let loads = probe.loads(&deployment).unwrap();
    assert_eq!(
        loads.nodes.iter().map(|node| node.load[Measure::Requests]).collect::<Vec<_>>(),
        [1, 2, 9].map(Quantity::Count)
    );
    assert_eq!(loads.balance[Measure::Requests].max_mean, 2.25);
    let diagnosis = probe.check(&deployment).unwrap();
    assert_eq!((diagnosis.cause, &*diagnosis.busiest[Measure::Requests]), (Some(Cause::Workload), "c:1"));
}

#[test]
fn a_difference_names_its_flows_and_its_keys() {
    let (before, keys) = three_masters();
    let probe = Probe::new(&keys, Trial::default());
    // Every master has one key, so the first is the busiest.
    let after = probe.after(&before, &"replace:busiest".parse().unwrap()).unwrap();
    let difference = probe.diff(&before, &after).unwrap();
    assert_eq!(
        (difference.moved[Measure::Space], difference.moved[Measure::Requests]),
        (5461.0 / 16384.0, 1.0 / 12.0)
    );
    assert_eq!(difference.flows.iter().map(|flow| flow.from).collect::<Vec<_>>(), [Some("a:1")]);
    assert_eq!(difference.moved_keys().map(|moved| moved.key).collect::<Vec<_>>(), [b"bar"]);
    assert!(before.after(&"fail:busiest".parse().unwrap(), Trial::default()).is_err());
}

#[test]
fn the_public_types_can_cross_threads() {
    fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Deployment, Probe, shardlab::Diagnosis, shardlab::Difference, shardlab::Placement)>();
}
