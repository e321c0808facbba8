//! Failures, replicas and cascades, against plain simulations through the library.

use std::collections::BTreeSet;

use shardlab::{Cluster, HashFunction, Node, Scheme, Trial};

use crate::sandbox::{Sandbox, number, one, select};

const NODES: &str = "name,zone\na,x\nb,x\nc,y\nd,y\ne,z\nf,z\n";
const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
const KEYS: usize = 600;

fn keys() -> Vec<String> {
    (0..KEYS).map(|number| format!("user:{number}")).collect()
}

fn run(settings: &str, schemes: &str) -> Vec<crate::sandbox::Row> {
    let workload = format!("workload = [{{ kind = 'uniform', keys = {KEYS} }}]");
    Sandbox::with("n.csv", NODES)
        .summary(&format!("trials = 1\nnodes = 'n.csv'\n{settings}\nscheme = [{schemes}]\n{workload}"))
}

/// The owner of each key on a cluster of just these nodes.
fn owners<'a>(scheme: &str, names: &[&'a str]) -> Vec<&'a str> {
    let cluster = Cluster::new(names.iter().copied().map(Node::new).collect()).unwrap();
    let placement = scheme.parse::<Scheme>().unwrap().place(&cluster).unwrap();
    keys().iter().map(|key| names[placement.locate(key).unwrap()]).collect()
}

/// A key's next copy is where it would go without the nodes, or zones, that hold one already.
fn copies(scheme: &str, names: &[&'static str], count: usize, by_zone: bool) -> Vec<BTreeSet<&'static str>> {
    let domain =
        |name: &str| NAMES.iter().position(|&known| known == name).unwrap() / if by_zone { 2 } else { 1 };
    let mut known = std::collections::HashMap::new();
    let of_key = |key: usize| {
        let (mut left, mut holders) = (names.to_vec(), BTreeSet::new());
        for _ in 0..count {
            let holder = known.entry(left.clone()).or_insert_with(|| owners(scheme, &left))[key];
            left.retain(|name| domain(name) != domain(holder));
            holders.insert(holder);
        }
        holders
    };
    (0..KEYS).map(of_key).collect()
}

fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance + 1e-5 * expected, "{found} is not {expected}");
}

#[test]
fn replicas_are_the_next_distinct_nodes_or_zones() {
    for (by, count) in [("node", 3), ("zone", 2)] {
        let settings = format!(
            "replicas = {count}\nreplicas_by = '{by}'\nfailures = [1, {count}, 4]\nchanges = 'remove:c'"
        );
        let summary = run(&settings, "{ kind = 'ring', vnodes = 2 }, { kind = ['rendezvous', 'modulo'] }");
        for scheme in ["ring:vnodes=2", "rendezvous"] {
            let found = |change: &str, metric| {
                number(
                    one(&summary, &format!("scheme={scheme} measure=keys change={change} metric={metric}")),
                    "mean",
                )
            };
            let sets = copies(scheme, &NAMES, count, by == "zone");
            let most =
                NAMES.iter().map(|name| sets.iter().filter(|set| set.contains(name)).count()).max().unwrap();
            assert_near(
                found(&format!("replicas:{count}"), "copies_max_mean"),
                (most * 6) as f64 / (KEYS * count) as f64,
                0.0,
            );

            let after = copies(scheme, &["a", "b", "d", "e", "f"], count, by == "zone");
            let made: usize = after.iter().zip(&sets).map(|(new, old)| new.difference(old).count()).sum();
            assert_near(found("remove:c", "copies_moved"), made as f64 / (KEYS * count) as f64, 0.0);

            for failures in [1, count, 4] {
                let is_down = |down: u32, name: &&str| {
                    down >> NAMES.iter().position(|known| known == name).unwrap() & 1 == 1
                };
                let lost = |down| {
                    sets.iter().filter(|set| set.iter().all(|name| is_down(down, name))).count() as f64
                        / KEYS as f64
                };
                let every_case: Vec<f64> =
                    (0..64_u32).filter(|down| down.count_ones() as usize == failures).map(lost).collect();
                let mean = |value: fn(f64) -> f64| {
                    every_case.iter().copied().map(value).sum::<f64>() / every_case.len() as f64
                };
                let (change, sampling) =
                    (format!("fail-any:{failures}"), if failures > count { 0.05 } else { 0.0 });
                assert_near(found(&change, "lost"), mean(|lost| lost), sampling / 2.0);
                assert_near(found(&change, "loss_chance"), mean(f64::ceil), sampling);
            }
        }
        assert!(
            one(&summary, &format!("scheme=modulo change=replicas:{count}"))["note"]
                .starts_with("unsupported")
        );
    }
}

#[test]
fn a_cascade_runs_until_no_survivor_is_overloaded() {
    let headrooms = [0.0, 0.22, 0.35, 0.6, 1.0, 1.5, 5.0];
    let summary = run(
        &format!("headroom = {headrooms:?}\ntrigger = 'b'"),
        "{ kind = 'ring', vnodes = [1, 5, 80] }, { kind = ['modulo', 'slots'] }",
    );
    let mut outcomes = BTreeSet::new();
    for scheme in ["ring:vnodes=1", "ring:vnodes=5", "ring:vnodes=80", "modulo"] {
        for headroom in headrooms {
            let mut alive = vec!["a", "c", "d", "e", "f"];
            while !alive.is_empty() {
                let owners = owners(scheme, &alive);
                let load = |name: &str| owners.iter().filter(|&&owner| owner == name).count();
                let worst = (0..alive.len()).rev().max_by_key(|&node| load(alive[node])).unwrap();
                if load(alive[worst]) as f64 <= KEYS as f64 / 6.0 * (1.0 + headroom) + 1e-9 {
                    break;
                }
                alive.remove(worst);
            }
            let found = |metric| {
                number(
                    one(&summary, &format!("scheme={scheme} change=cascade:{headroom} metric={metric}")),
                    "mean",
                )
            };
            assert_eq!(
                (found("nodes_lost"), found("collapse")),
                ((6 - alive.len()) as f64, alive.is_empty().into()),
                "{scheme} {headroom}"
            );
            outcomes.insert(alive.len());
        }
    }
    assert!(outcomes.contains(&0) && outcomes.contains(&5));
    assert_eq!(
        one(&summary, "scheme=slots change=cascade:0.22 metric=nodes_lost")["mean"],
        "1",
        "slots reroute nothing"
    );
}

#[test]
fn a_single_copy_moves_as_its_key_does_and_is_lost_with_every_node() {
    for kind in ["ring", "rendezvous"] {
        let summary =
            run("replicas = 1\nfailures = [6, 7]\nchanges = 'remove:c'", &format!("{{ kind = '{kind}' }}"));
        let mean = |change, metric| {
            number(one(&summary, &format!("change={change} measure=keys metric={metric}")), "mean")
        };
        assert_eq!(mean("remove:c", "copies_moved"), mean("remove:c", "moved"));
        assert_eq!(mean("fail-any:6", "lost"), 1.0);
        assert!(one(&summary, "change=fail-any:7")["note"].starts_with("unsupported"));
    }
}

#[test]
fn copies_need_as_many_zones() {
    let summary = run("replicas = 3\nreplicas_by = 'zone'\nchanges = 'fail-zone:x'", "{ kind = 'ring' }");
    assert!(!select(&summary, "change=replicas:3 metric=copies_cv").is_empty());
    assert!(
        one(&summary, "change=fail-zone:x trials=0")["note"].contains("3 copies need as many live zones")
    );
}

#[test]
fn a_cascade_worked_by_hand_spares_a_node_that_is_exactly_full() {
    // The `java` hash of `user:i` takes each value modulo 5 equally often, so the nodes hold 1, 0, 2 and 2 fifths.
    let sandbox = Sandbox::with("n.csv", "name,slots\na,0\nb,\nc,1-2\nd,3-4\n");
    let summary = sandbox.summary(
        "trials = 1\nnodes = 'n.csv'\nheadroom = [0.1, 0.59, 0.6]\ntrigger = 'a'
         scheme = [{ kind = 'slots', slots = 5, hash = 'java' }, { kind = 'nginx', consistent = true }]
         workload = [{ kind = 'uniform', keys = 100 }]",
    );
    let lost = |kind, headroom| {
        number(one(&summary, &format!("kind={kind} change=cascade:{headroom} metric=nodes_lost")), "mean")
    };
    assert_eq!([0.1, 0.59, 0.6].map(|headroom| lost("slots", headroom)), [3.0, 3.0, 1.0]);
    assert_eq!(lost("nginx", 0.1), 4.0);
}

#[test]
fn a_failure_reports_its_heirs_and_what_goes_unserved() {
    let summary = run(
        "changes = ['fail:c', 'fail-zone:y']",
        "{ kind = 'ring', vnodes = 3 }, { kind = 'slots', slots = 6, hash = 'xxh3' }",
    );
    let found = |kind, change, metric| {
        number(one(&summary, &format!("kind={kind} change={change} measure=keys metric={metric}")), "mean")
    };
    let (before, after) = (owners("ring:vnodes=3", &NAMES), owners("ring:vnodes=3", &["a", "b", "e", "f"]));
    let inherited =
        NAMES.map(|name| before.iter().zip(&after).filter(|&(old, new)| old != new && *new == name).count());
    assert_eq!(
        found("ring", "fail-zone:y", "heirs"),
        inherited.iter().filter(|&&keys| keys > 0).count() as f64
    );
    assert_near(
        found("ring", "fail-zone:y", "top_heir"),
        *inherited.iter().max().unwrap() as f64 / KEYS as f64,
        0.0,
    );
    assert_eq!((found("ring", "fail:c", "unserved"), found("slots", "fail:c", "moved")), (0.0, 0.0));

    let xxh3 = HashFunction::named("xxh3").unwrap();
    let in_third_slot = keys().iter().filter(|key| xxh3.hash(key.as_bytes()) % 6 == 2).count();
    assert_near(found("slots", "fail:c", "unserved"), in_third_slot as f64 / KEYS as f64, 0.0);
}

#[test]
fn jump_says_how_it_loses_an_inner_node_and_that_it_has_no_weights() {
    let summary = Sandbox::new().summary(
        "trials = 4\nnodes = 10\nchanges = ['remove:first', 'remove:last', 'reweight:first=2']
         scheme = [{ kind = 'jump', gap = ['swap', 'close'] }]\nworkload = [{ kind = 'uniform', keys = 20000 }]",
    );
    // Swapping moves two nodes' keys, less those that land on the swapped node again.
    for (scheme, moved) in [("jump", 0.2 - 0.1 / 9.0), ("jump:gap=close", 1.0 - 0.1 / 9.0)] {
        let row = |change| one(&summary, &format!("scheme={scheme} change={change} metric=moved"));
        assert_near(number(row("remove:first"), "mean"), moved, 0.005);
        assert!(
            row("remove:first")["note"].contains("only the last bucket")
                && row("remove:last")["note"].is_empty()
        );
    }
    assert!(
        select(&summary, "change=reweight:first=2")
            .iter()
            .all(|row| row["note"].contains("unsupported: this scheme has no weights"))
    );
}

#[test]
fn a_snapshot_holds_the_first_trial_and_is_drawn_again_by_plot() {
    let sandbox = Sandbox::with(
        "e.toml",
        format!(
            "trials = 3\nnodes = 6\nchanges = 'fail:first'\nreplicas = 2\nheadroom = [0.5, 1]\nsnapshot = 'ring:vnodes=2'
             scheme = [{{ kind = 'ring', vnodes = [1, 2, 9] }}]\nworkload = [{{ kind = 'uniform', keys = {KEYS} }}]"
        ),
    );
    sandbox.run("run e.toml");
    let drawn = sandbox.files("results/e");
    for chart in
        ["ring", "load-per-node-fail-first", "cascade-keys-6", "replica-trade-6", "costs-6-by-scheme"]
    {
        assert!(drawn.contains_key(&format!("charts/{chart}.svg")), "{chart}");
    }
    let cluster = Cluster::generated(6, Trial::default()).unwrap();
    let names: Vec<&str> = cluster.nodes().iter().map(|node| &*node.name).collect();
    let owners = owners("ring:vnodes=2", &names);
    let loads = sandbox.rows("results/e/loads.csv");
    for name in names {
        let held = owners.iter().filter(|&&owner| owner == name).count();
        assert_eq!(one(&loads, &format!("change= node={name}"))["keys"], held.to_string());
    }
    assert_eq!(sandbox.rows("results/e/arcs.csv").len(), 12);
    sandbox.run("plot results/e");
    assert!(sandbox.files("results/e") == drawn);
}
