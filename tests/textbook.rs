//! Modulo, the ring and slots, against plain restatements of their rules and real Redis.

use shardlab::{Cluster, HashFunction, Node, Placement, Scheme, Trial};

fn place(spec: &str, cluster: &Cluster) -> Placement {
    spec.parse::<Scheme>().unwrap().place(cluster).unwrap()
}

fn weighted(nodes: &[(&str, f64)]) -> Cluster {
    Cluster::new(nodes.iter().map(|&(name, weight)| Node::new(name).with_weight(weight)).collect()).unwrap()
}

fn keys() -> impl Iterator<Item = String> {
    (0..400).map(|number| format!("key:{number}"))
}

#[test]
fn slots_are_those_of_redis() {
    // With one node a slot, the owner is the slot.
    let placement = place("slots", &Cluster::generated(16384, Trial::default()).unwrap());
    for line in include_str!("fixtures/keyslot.csv").lines().skip(1) {
        let (key, slot) = line.split_once(',').unwrap();
        assert_eq!(placement.locate(hex::decode(key).unwrap()), slot.parse().ok(), "{line}");
    }
}

#[test]
fn slot_ranges_are_contiguous_and_follow_the_weights() {
    let placement = place("slots:slots=8", &weighted(&[("a", 1.0), ("b", 0.0), ("c", 2.5), ("d", 0.5)]));
    let owners: Vec<_> = (0..8).filter_map(|slot| placement.locate_hash(slot)).collect();
    assert_eq!(owners, [0, 0, 2, 2, 2, 2, 2, 3]);
}

#[test]
fn modulo_takes_the_whole_hash_and_lists_nodes_by_weight() {
    for hash in HashFunction::all() {
        let spec = format!("modulo:hash={}", hash.name());
        let equal = place(&spec, &weighted(&[("c", 2.0), ("a", 2.0), ("b", 2.0)]));
        let unequal = place(&spec, &weighted(&[("a", 1.5), ("b", 1.0)]));
        for key in keys() {
            let value = hash.hash(key.as_bytes());
            assert_eq!(equal.locate(&key), Some((value % 3) as usize));
            assert_eq!(unequal.locate(&key), Some([0, 0, 0, 1, 1][(value % 5) as usize]));
        }
    }
}

#[test]
fn the_ring_picks_the_first_point_at_or_after_the_key() {
    let cluster = weighted(&[("b", 1.0), ("a", 2.5), ("c", 0.01)]);
    for (hash, bits) in HashFunction::all().iter().flat_map(|hash| [(hash, 32), (hash, 64)]) {
        let position = |text: &str| hash.hash(text.as_bytes()) & (u64::MAX >> (64 - bits));
        let mut points = Vec::new();
        for (name, count) in [("b", 5), ("a", 13), ("c", 1)] {
            points.extend((7..7 + count).map(|i| (position(&format!("{i}/{name}")), name)));
        }
        points.sort_unstable();
        let spec = format!("ring:bits={bits},first=7,hash={},label={{i}}/{{node}},vnodes=5", hash.name());
        let placement = place(&spec, &cluster);
        for key in keys().chain(["7/a".to_owned(), "7/c".to_owned()]) {
            let expected = points.iter().find(|point| point.0 >= position(&key)).unwrap_or(&points[0]).1;
            assert_eq!(cluster.nodes()[placement.locate(&key).unwrap()].name, expected, "{spec} {key}");
        }
    }
}

#[test]
fn colliding_points_resolve_the_same_way_in_any_order() {
    // `Aa` and `BB` collide under Java's hash, with any suffix.
    for names in [["Aa", "BB"], ["BB", "Aa"]] {
        let placement = place("ring:hash=java", &weighted(&names.map(|name| (name, 1.0))));
        assert!(keys().all(|key| names[placement.locate(key).unwrap()] == "Aa"));
    }
}
