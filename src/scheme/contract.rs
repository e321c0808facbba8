//! What every registered scheme must do, and what each claims of itself.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Changed, Deployment, Kind, Scheme, Size, kinds};
use crate::cluster::{Change, Cluster, Node, Step};
use crate::error::Result;
use crate::placement::{Placement, Shape};
use crate::trial::Trial;

/// Options that take a scheme down another path than its defaults do.
const VARIANTS: &[&str] = &[
    "modulo:hash=crc16",
    "ring:bits=64,first=0,hash=md5,label={i}-{node}",
    "slots:hash=xxh3,slots=1009,tags=false",
    "jump:gap=close",
    "maglev:size=331",
    "bounded:factor=1.02,vnodes=200",
    "bounded:factor=1.02,overflow=random",
    "anchor:capacity=3n",
    "local-rendezvous:candidates=2,vnodes=20",
    "redis-cluster:empty=true,threshold=0.5",
    "jedis:format=legacy,hash=md5,tags=true",
    "twemproxy:auto_eject_hosts=false,distribution=modula,hash=crc32,hash_tag=:0",
    "libmemcached:distribution=ketama",
    "libmemcached:distribution=ketama_weighted,remove_failed_servers=false",
    "spymemcached:format=libmemcached,weighted=true",
    "nginx:consistent=true",
    "haproxy:hash-type=consistent",
    "haproxy:hash-type=consistent,hash=sdbm",
    "envoy-ring:hash_function=murmur_hash_2,maximum_ring_size=1024",
    "kafka:partitioner=fnv1a",
];

/// A scheme that is only a file's content has no behaviour of its own to test here.
fn self_contained_kinds() -> impl Iterator<Item = Kind> {
    kinds().into_iter().filter(|kind| kind.options.iter().all(|option| option.name != "path"))
}

/// Each registered scheme at its defaults, and the variants.
pub(crate) fn every_scheme() -> Vec<Scheme> {
    self_contained_kinds()
        .map(|kind| kind.name)
        .chain(VARIANTS.iter().copied())
        .map(|spec| spec.parse().unwrap())
        .collect()
}

fn cluster(weights: &[f64]) -> Cluster {
    let nodes = Cluster::generated(weights.len(), Trial::default()).unwrap().nodes().to_vec();
    Cluster::new(nodes.into_iter().zip(weights).map(|(node, &weight)| node.with_weight(weight)).collect())
        .unwrap()
}

/// Random keys, since some real systems clump sequential ones.
fn keys() -> Vec<String> {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    (0..5000).map(|_| format!("{:x}", rng.random::<u128>())).collect()
}

fn owners<'a>(placement: &Placement, cluster: &'a Cluster) -> Vec<&'a Node> {
    placement
        .locate_all(&keys())
        .into_iter()
        .map(|owner| &cluster.nodes()[owner.expect("every key has an owner")])
        .collect()
}

/// A scheme may decline a request, but only by calling it unsupported.
pub(crate) fn if_supported<T>(outcome: Result<T>) -> Option<T> {
    outcome.inspect_err(|error| assert!(error.is_unsupported(), "{error}")).ok()
}

#[test]
fn canonical_specs_read_back_and_drop_defaults() {
    for scheme in every_scheme() {
        assert_eq!(scheme.to_string().parse::<Scheme>().unwrap().spec(), scheme.spec());
    }
    for kind in self_contained_kinds() {
        let plain: Scheme = kind.name.parse().unwrap();
        for option in kind.options.iter().filter(|option| !option.default.is_empty()) {
            let spelt_out = Scheme::from_spec(&plain.spec().with(option.name, option.default)).unwrap();
            assert_eq!(spelt_out.spec(), plain.spec());
        }
    }
}

#[test]
fn every_option_is_checked() {
    for kind in self_contained_kinds() {
        for option in kind.options.iter().map(|option| option.name).chain(["no-such-option"]) {
            let error = format!("{}:{option}=-1.5x", kind.name).parse::<Scheme>().unwrap_err();
            assert_eq!(error.option(), Some(option), "{}: {error}", kind.name);
        }
    }
}

#[test]
fn every_node_gets_keys_and_the_answer_is_the_same_each_time() {
    for scheme in every_scheme() {
        for count in [1, 2, 7] {
            let cluster = cluster(&vec![1.0; count]);
            let placement = scheme.place(&cluster).unwrap();
            assert_eq!(placement.key_hash(), scheme.key_hash(), "{scheme}");
            let first = owners(&placement, &cluster);
            assert!(cluster.nodes().iter().all(|node| first.contains(&node)), "{scheme} on {count}");
            assert_eq!(first, owners(&scheme.place(&cluster).unwrap(), &cluster), "{scheme}");
        }
    }
}

#[test]
fn a_node_of_weight_0_owns_nothing() {
    let cluster = cluster(&[0.0, 1.0, 0.0, 1.0, 0.0]);
    for scheme in every_scheme() {
        if let Some(placement) = if_supported(scheme.place(&cluster)) {
            assert!(owners(&placement, &cluster).iter().all(|node| node.weight > 0.0), "{scheme}");
        }
    }
}

#[test]
fn shares_follow_weights_exactly_where_that_is_claimed() {
    let cluster = cluster(&[4.0, 12.0, 4.0]);
    for scheme in every_scheme() {
        let follows = if_supported(scheme.place(&cluster)).is_some_and(|placement| {
            let heavy = owners(&placement, &cluster).iter().filter(|node| node.weight == 12.0).count();
            (heavy as f64 / 5000.0 - 0.6).abs() < 0.1
        });
        assert_eq!(follows, scheme.properties().claims.weighted, "{scheme}");
    }
}

#[test]
fn order_is_irrelevant_exactly_where_that_is_claimed() {
    // Envoy's rounding gives one of 75 hosts an extra point, by its place in the list.
    let forward = cluster(&[1.0; 75]);
    let backward = Cluster::new(forward.nodes().iter().rev().cloned().collect()).unwrap();
    for scheme in every_scheme() {
        let [a, b] = [&forward, &backward].map(|cluster| owners(&scheme.place(cluster).unwrap(), cluster));
        assert_eq!(a == b, scheme.properties().claims.order_free, "{scheme}");
    }
}

#[test]
fn nothing_moves_needlessly_exactly_where_that_is_claimed() {
    for scheme in every_scheme() {
        let mut needless = 0;
        // Float rounding in the ketama family shows at 25 nodes, and redis-cli's in the hundreds.
        for count in [3, 24, 300] {
            let cluster = cluster(&vec![1.0; count]);
            let before = Deployment::new(scheme.clone(), cluster.clone()).unwrap();
            let add = |count| Step::Add { count, weight: 1.0 };
            for step in [
                add(1),
                add(3),
                Step::Remove([0].into()),
                Step::Remove([count - 1].into()),
                Step::Replace([1].into()),
                Step::Fail([1].into()),
            ] {
                let Some(Changed { after, transition, .. }) =
                    if_supported(before.take_step(step, Trial::default()))
                else {
                    continue;
                };
                let is_untouched =
                    |node| cluster.nodes().contains(node) && transition.after.nodes().contains(node);
                let moves = owners(before.placement(), &cluster)
                    .into_iter()
                    .zip(owners(after.placement(), after.cluster()));
                needless +=
                    moves.filter(|&(from, to)| from != to && is_untouched(from) && is_untouched(to)).count();
            }
        }
        assert_eq!(needless == 0, scheme.properties().claims.minimal, "{scheme}: {needless} needless moves");
    }
}

#[test]
fn a_batch_gives_the_owners_that_single_lookups_do() {
    let mut nodes = cluster(&[1.0; 7]).nodes().to_vec();
    let mut keys = keys();
    keys.extend(["", "{tag}:1", "user:{1}:profile", &"long".repeat(40)].map(str::to_owned));
    for is_up in [true, false] {
        nodes[2].up = is_up;
        let cluster = Cluster::new(nodes.clone()).unwrap();
        for scheme in every_scheme() {
            let placement =
                if_supported(scheme.place(&cluster)).filter(|placement| !placement.needs_all_keys());
            if let Some(placement) = placement {
                let singly = Vec::from_iter(keys.iter().map(|key| placement.locate(key)));
                assert!(placement.locate_all(&keys) == singly, "{scheme}");
            }
        }
    }
}

/// Makes a seeded chain of changes, and gives `check` the deployments before and after each.
fn chain_changes(scheme: &Scheme, seed: u64, mut check: impl FnMut(&Deployment, &Change, &Deployment)) {
    const CHANGES: [&str; 8] = [
        "add:1",
        "add:2",
        "remove:first",
        "remove:middle",
        "remove:last",
        "replace:first",
        "replace:last",
        "fail:middle",
    ];
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut deployment = Deployment::new(scheme.clone(), cluster(&[1.0; 9])).unwrap();
    let mut made = 0;
    for _ in 0..8 {
        let change: Change = CHANGES.choose(&mut rng).unwrap().parse().unwrap();
        if let Some(after) = if_supported(deployment.after(&change, Trial::default())) {
            check(&deployment, &change, &after);
            deployment = after;
            made += 1;
        }
    }
    assert!(made > 0, "{scheme}");
}

#[test]
fn through_a_chain_of_changes_no_name_returns_and_the_claims_still_hold() {
    let keys = &keys()[..1000];
    for scheme in every_scheme() {
        for seed in 0..4 {
            let mut departed: Vec<String> = Vec::new();
            chain_changes(&scheme, seed, |before, change, after| {
                let (old_nodes, new_nodes) = (before.cluster().nodes(), after.cluster().nodes());
                assert!(new_nodes.iter().all(|node| !departed.contains(&node.name)), "{scheme} {change}");
                let has_left = |node: &&Node| new_nodes.iter().all(|other| other.name != node.name);
                departed.extend(old_nodes.iter().filter(has_left).map(|node| node.name.clone()));

                let is_untouched = |node: &Node| old_nodes.contains(node) && new_nodes.contains(node);
                let is_whole = before.cluster().is_whole() && after.cluster().is_whole();
                for (from, to) in
                    before.placement().locate_all(keys).into_iter().zip(after.placement().locate_all(keys))
                {
                    assert!(to.is_some() || !is_whole, "{scheme} {change}");
                    let Some((from, to)) = from.zip(to) else { continue };
                    let (from, to) = (&old_nodes[from], &new_nodes[to]);
                    let is_needless = from != to && is_untouched(from) && is_untouched(to);
                    assert!(
                        !(is_needless && is_whole && scheme.properties().claims.minimal),
                        "{scheme} {change}"
                    );
                }
            });
        }
    }
}

#[test]
fn apply_takes_its_own_placement_with_other_weights_and_refuses_any_other() {
    let (equal, change) = (cluster(&[1.0; 4]), "add:1".parse().unwrap());
    let apply =
        |scheme: &Scheme, cluster, placement| scheme.apply(&change, cluster, placement, Trial::default());
    let (heavier, larger) = (cluster(&[2.0; 4]), cluster(&[1.0; 6]));
    let schemes = every_scheme();
    let placements = Vec::from_iter(schemes.iter().map(|scheme| scheme.place(&equal).unwrap()));
    for (scheme, own) in schemes.iter().zip(&placements) {
        apply(scheme, &equal, own).unwrap();
        if_supported(apply(scheme, &heavier, own));
        assert!(apply(scheme, &larger, own).unwrap_err().to_string().contains("another list of nodes"));
        for (other, foreign) in schemes.iter().zip(&placements) {
            if other.spec().kind != scheme.spec().kind {
                let error = apply(scheme, &equal, foreign).unwrap_err();
                assert!(error.to_string().contains("made by another scheme"), "{scheme}, {other}: {error}");
            }
        }
    }
    let few_slots = "slots:slots=100".parse::<Scheme>().unwrap().place(&equal).unwrap();
    assert!(apply(&"slots".parse().unwrap(), &equal, &few_slots).is_err());
}

#[test]
fn the_stated_size_is_that_of_the_placement_whether_or_not_a_node_is_down() {
    let mut nodes = cluster(&[1.0; 7]).nodes().to_vec();
    for is_up in [true, false] {
        nodes[2].up = is_up;
        let cluster = Cluster::new(nodes.clone()).unwrap();
        for scheme in every_scheme() {
            let (size, placement) = (scheme.facts(&cluster).unwrap().size, scheme.place(&cluster).unwrap());
            let (stated, held) = match (size, placement.shape()) {
                (Size::Points(points), Shape::Arcs(arcs)) => (points, arcs.points().len()),
                (Size::Entries(entries), Shape::Table(table)) => (entries, table.owners().len()),
                (_, Shape::Arcs(_) | Shape::Table(_)) => panic!("{scheme} states {size:?}"),
                _ => continue,
            };
            // Some schemes count the down node's part, to be safe.
            assert!((1.0..1.2).contains(&(stated as f64 / held as f64)), "{scheme}: {stated} for {held}");
        }
    }
}
