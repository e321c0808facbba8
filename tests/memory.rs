//! The memory that a placement states, against what the allocator counts.

use shardlab::{Cluster, Deployment, Placement, Scheme, Trial};

/// The cluster must outlive the placement, so that dropping that frees only what it holds itself.
fn assert_states_what_it_holds(placement: Placement, label: &str) {
    let stated = placement.bytes() as f64;
    let held = -allocation_counter::measure(|| drop(placement)).bytes_current as f64;
    // The fixed part of a structure is not counted.
    assert!(
        (stated - held).abs() < (0.1 * held).max(128.0),
        "{label}: it states {stated} bytes and holds {held}"
    );
}

fn every_spec() -> impl Iterator<Item = &'static str> {
    let variants = [
        "ring:vnodes=1",
        "dynamo:strategy=1",
        "nginx:consistent=true",
        "haproxy:hash-type=consistent",
        "libmemcached:distribution=ketama",
    ];
    // Dynamo's default strategy also keeps its deal for the next change, which no lookup needs.
    Scheme::names().into_iter().filter(|name| !["table", "dynamo"].contains(name)).chain(variants)
}

#[test]
fn every_scheme_states_what_it_holds() {
    for (count, down) in [(600, 0), (1000, 0), (1000, 200)] {
        let mut nodes = Cluster::generated(count, Trial::default()).unwrap().nodes().to_vec();
        nodes.iter_mut().step_by(3).take(down).for_each(|node| node.up = false);
        let cluster = Cluster::new(nodes).unwrap();
        for spec in every_spec() {
            let scheme: Scheme = spec.parse().unwrap();
            assert_states_what_it_holds(
                scheme.place(&cluster).unwrap(),
                &format!("{spec} on {count}, {down} down"),
            );
        }
    }
}

#[test]
fn a_scheme_with_history_states_what_it_holds_after_each_change() {
    for spec in ["jump", "memento", "anchor:capacity=10n", "dx:capacity=10n", "slots"] {
        let trial = Trial::default();
        let mut deployment =
            Deployment::new(spec.parse().unwrap(), Cluster::generated(3000, trial).unwrap()).unwrap();
        for change in
            ["remove:100@last", "remove:5%@random", "fail:40%@random", "recover:30%@random", "add:100%"]
        {
            let after = || deployment.after(&change.parse().unwrap(), trial).unwrap();
            let measured = after();
            let _its_cluster = measured.cluster().clone();
            assert_states_what_it_holds(
                measured.into_placement().unwrap(),
                &format!("{spec} after {change}"),
            );
            deployment = after();
        }
    }
}
