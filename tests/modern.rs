//! The modern schemes that have no standard vectors, against plain restatements of their rules.

use shardlab::{Cluster, Deployment, HashFunction, Measure, Node, Probe, Scheme, Trial};

fn mix(mut z: u64) -> u64 {
    z = (z ^ (z >> 30)).wrapping_mul(0xBF58476D1CE4E5B9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94D049BB133111EB);
    z ^ (z >> 31)
}

fn draw(seed: u64, index: u64) -> u64 {
    mix(seed.wrapping_add((index + 1).wrapping_mul(0x9E3779B97F4A7C15)))
}

fn hash(text: &str) -> u64 {
    HashFunction::named("xxh3").unwrap().hash(text.as_bytes())
}

/// Listed against the order of their names.
fn cluster(weights: [f64; 5]) -> Cluster {
    Cluster::new(
        ["e", "d", "c", "b", "a"]
            .into_iter()
            .zip(weights)
            .map(|(name, weight)| Node::new(name).with_weight(weight))
            .collect(),
    )
    .unwrap()
}

const WEIGHTS: [[f64; 5]; 2] = [[1.0; 5], [1.0, 2.0, 0.5, 4.0, 1.0]];

fn keys() -> Vec<String> {
    (0..1000).map(|number| format!("key:{number}")).collect()
}

fn assert_owners(spec: &str, cluster: &Cluster, expected: impl Fn(&str) -> usize) {
    let placement = spec.parse::<Scheme>().unwrap().place(cluster).unwrap();
    assert_eq!(
        placement.locate_all(&keys()),
        keys().iter().map(|key| Some(expected(key))).collect::<Vec<_>>(),
        "{spec}"
    );
}

#[test]
fn rendezvous_picks_the_highest_score() {
    for cluster in WEIGHTS.map(cluster) {
        assert_owners("rendezvous", &cluster, |key| {
            let score = |node: &Node| {
                -node.weight
                    / (((mix(hash(key) ^ mix(hash(&node.name))) >> 12) as f64 + 0.5) / 2f64.powi(52)).ln()
            };
            (0..5).max_by(|&a, &b| score(&cluster.nodes()[a]).total_cmp(&score(&cluster.nodes()[b]))).unwrap()
        });
    }
}

#[test]
fn maglev_fills_its_table_in_turns() {
    for cluster in WEIGHTS.map(cluster) {
        let (mut table, mut held) = ([None; 101], [0.0; 5]);
        for _ in 0..101 {
            let due = |node: usize| (held[node] + 1.0) / cluster.nodes()[node].weight;
            let node = (0..5).rev().min_by(|&a, &b| due(a).total_cmp(&due(b))).unwrap();
            let id = hash(&cluster.nodes()[node].name);
            let mut preferences =
                (0..).map(|j| ((draw(id, 0) % 101 + j * (draw(id, 1) % 100 + 1)) % 101) as usize);
            table[preferences.find(|&entry| table[entry].is_none()).unwrap()] = Some(node);
            held[node] += 1.0;
        }
        assert_owners("maglev:size=101", &cluster, |key| table[(hash(key) % 101) as usize].unwrap());
    }
}

#[test]
fn multiprobe_picks_the_nearest_point_of_any_probe() {
    let cluster = cluster([1.0; 5]);
    assert_owners("multiprobe:probes=4", &cluster, |key| {
        let distance = |node: usize| {
            (0..4)
                .map(|probe| mix(hash(&cluster.nodes()[node].name)).wrapping_sub(draw(hash(key), probe)))
                .min()
        };
        (0..5).min_by_key(|&node| distance(node)).unwrap()
    });
}

#[test]
fn multiprobes_exact_shares_are_what_many_keys_find() {
    let workload = "uniform:keys=400000".parse().unwrap();
    let probe = Probe::new(&workload, Trial::default());
    for (spec, nodes) in
        [("multiprobe:probes=1", 4), ("multiprobe:probes=3", 8), ("multiprobe", 12), ("multiprobe", 1)]
    {
        let deployment =
            Deployment::new(spec.parse().unwrap(), Cluster::generated(nodes, Trial::default()).unwrap())
                .unwrap();
        let balance = probe.loads(&deployment).unwrap().balance;
        let [space, keys] = [Measure::Space, Measure::Keys].map(|measure| balance[measure]);
        // Sampling gives each node's r a deviation of about 0.005.
        for (exact, counted) in
            [(space.cv, keys.cv), (space.max_mean, keys.max_mean), (space.min_mean, keys.min_mean)]
        {
            assert!((exact - counted).abs() < 0.015, "{spec}: {space:?} {keys:?}");
        }
    }
}

#[test]
fn bounded_walks_clockwise_past_full_nodes() {
    for cluster in WEIGHTS.map(cluster) {
        let mut points = Vec::new();
        for (index, node) in cluster.nodes().iter().enumerate() {
            points.extend(
                (1..=(2.0 * node.weight) as u32).map(|i| (hash(&format!("{}#{i}", node.name)), index)),
            );
        }
        points.sort_unstable();
        // In whole numbers: ceil(1.1 x 1000 x weight / total).
        let halves: Vec<u64> = cluster.nodes().iter().map(|node| (2.0 * node.weight) as u64).collect();
        let mut room: Vec<u64> =
            halves.iter().map(|own| (1100 * own).div_ceil(halves.iter().sum())).collect();
        let mut order = keys();
        order.sort_by_key(|key| draw(hash(key), 0));
        let mut owners = std::collections::HashMap::new();
        for key in order {
            let onward = points.iter().filter(|point| point.0 >= hash(&key)).chain(&points);
            let node = onward.map(|point| point.1).find(|&node| room[node] > 0).unwrap();
            room[node] -= 1;
            owners.insert(key, node);
        }
        assert!(room.contains(&0));
        let spec = "bounded:bits=64,factor=1.1,vnodes=2";
        assert_owners(spec, &cluster, |key| owners[key]);

        let repeated: Vec<String> = keys().into_iter().rev().chain(keys()).collect();
        let placement = spec.parse::<Scheme>().unwrap().place(&cluster).unwrap();
        assert!(
            placement
                .locate_all(&repeated)
                .iter()
                .zip(&repeated)
                .all(|(owner, key)| *owner == Some(owners[key]))
        );
    }
}

#[test]
fn a_newcomer_takes_the_keys_of_the_node_most_recently_removed() {
    let start = Cluster::generated(8, Trial::default()).unwrap();
    for spec in ["anchor", "memento", "dx"] {
        let apply = |before: &Deployment, change: &str| {
            before.after(&change.parse().unwrap(), Trial::new(9, 0)).unwrap()
        };
        let names = |of: &Deployment| -> Vec<String> {
            keys()
                .iter()
                .map(|key| of.cluster().nodes()[of.placement().locate(key).unwrap()].name.clone())
                .collect()
        };
        let one_gone =
            apply(&Deployment::new(spec.parse().unwrap(), start.clone()).unwrap(), "remove:middle");
        let rejoined = apply(&apply(&one_gone, "remove:first"), "add:1");
        let leaver = &start.nodes()[0].name;
        let newcomer = &rejoined.cluster().nodes()[6].name;
        let expected: Vec<String> = names(&one_gone)
            .iter()
            .map(|name| if name == leaver { newcomer } else { name }.clone())
            .collect();
        assert_eq!(names(&rejoined), expected, "{spec}");
    }
}

/// Returns the points of a 64-bit ring with two for each node, in order.
fn two_points_each(cluster: &Cluster) -> Vec<(u64, usize)> {
    let mut points = Vec::new();
    for (index, node) in cluster.nodes().iter().enumerate() {
        points.extend([1, 2].map(|i| (hash(&format!("{}#{i}", node.name)), index)));
    }
    points.sort_unstable();
    points
}

fn clockwise(points: &[(u64, usize)], position: u64) -> impl Iterator<Item = usize> {
    points.iter().filter(move |point| point.0 >= position).chain(points).map(|point| point.1)
}

#[test]
fn local_rendezvous_scores_the_next_nodes_and_passes_over_those_that_are_down() {
    let mut nodes = cluster([1.0; 5]).nodes().to_vec();
    for down in [0, 3] {
        nodes.iter_mut().take(down).for_each(|node| node.up = false);
        let cluster = Cluster::new(nodes.clone()).unwrap();
        let points = two_points_each(&cluster);
        assert_owners("local-rendezvous:bits=64,candidates=2,vnodes=2", &cluster, |key| {
            let mut distinct = Vec::new();
            for node in clockwise(&points, hash(key)) {
                if !distinct.contains(&node) {
                    distinct.push(node);
                }
            }
            let score = |node: &usize| mix(hash(key) ^ mix(hash(&nodes[*node].name)));
            distinct
                .chunks(2)
                .find_map(|pair| pair.iter().copied().filter(|&node| nodes[node].up).max_by_key(score))
                .unwrap()
        });
    }
}

#[test]
fn local_rendezvous_lies_between_the_ring_and_rendezvous() {
    let cluster = Cluster::generated(12, Trial::default()).unwrap();
    let owners = |spec: &str| spec.parse::<Scheme>().unwrap().place(&cluster).unwrap().locate_all(&keys());
    assert_eq!(owners("local-rendezvous:candidates=1"), owners("ring"));
    assert_eq!(owners("local-rendezvous:candidates=13"), owners("rendezvous"));
}

#[test]
fn bounded_with_random_overflow_jumps_from_a_full_node() {
    let cluster = cluster([1.0; 5]);
    let (points, mut room, mut order) = (two_points_each(&cluster), [202; 5], keys());
    order.sort_by_key(|key| draw(hash(key), 0));
    let mut owners = std::collections::HashMap::new();
    for key in order {
        let jumps = [hash(&key)].into_iter().chain((1..=64).map(|jump| draw(hash(&key), jump)));
        let landings = jumps.flat_map(|position| clockwise(&points, position).take(1));
        let node =
            landings.chain(clockwise(&points, draw(hash(&key), 64))).find(|&node| room[node] > 0).unwrap();
        room[node] -= 1;
        owners.insert(key, node);
    }
    assert_owners("bounded:bits=64,factor=1.01,overflow=random,vnodes=2", &cluster, |key| owners[key]);
}
