//! Placements captured from the real programs. `tests/fixtures/README.md` describes the cases.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use shardlab::{Cluster, Config, Deployment, Node, Placement, Scheme, Trial};

/// `SHARDLAB_CASES` may name a larger collection with the same layout.
fn root() -> PathBuf {
    let fixtures = || Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/systems");
    std::env::var_os("SHARDLAB_CASES").map_or_else(fixtures, PathBuf::from)
}

/// The folders that hold a file of this name.
fn cases(with_file: &str) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(root()).into_iter().map(Result::unwrap);
    files
        .filter(|file| file.file_name() == with_file)
        .map(|file| file.path().parent().unwrap().to_owned())
        .collect()
}

fn setting(case: &Path, name: &str) -> String {
    let text = fs::read_to_string(case.join("case.txt")).unwrap();
    text.lines().find_map(|line| line.strip_prefix(&format!("{name} ="))).unwrap().trim().to_owned()
}

fn rows(path: &Path) -> Vec<HashMap<String, String>> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

fn assert_placements(case: &Path, scheme: &Scheme, cluster: &Cluster) {
    let placement = scheme.place(cluster).unwrap();
    let captured = rows(&case.join("placements.csv"));
    assert!(captured.len() >= 50);
    for row in &captured {
        let owner = placement.locate(&row["key"]).map(|index| &cluster.nodes()[index].name);
        assert_eq!(owner, Some(&row["node"]), "{}: {}", case.display(), row["key"]);
    }
    let keys: Vec<&String> = captured.iter().map(|row| &row["key"]).collect();
    assert!(placement.locate_all(&keys).into_iter().eq(keys.iter().map(|key| placement.locate(key))));
}

#[test]
fn every_case_matches_from_its_spec_and_nodes() {
    let cases = cases("placements.csv");
    assert!(cases.len() >= 69);
    for case in cases {
        let cluster = Cluster::from_file(case.join("nodes.csv"), Trial::default()).unwrap();
        assert_placements(&case, &setting(&case, "scheme").parse().unwrap(), &cluster);
    }
}

#[test]
fn every_case_matches_from_the_programs_own_config() {
    for file in ["nutcracker.yml", "nginx.conf", "haproxy.cfg"] {
        // An ejected server does not show in the config.
        let cases: Vec<_> =
            cases(file).into_iter().filter(|case| !case.ends_with("ketama-ejected")).collect();
        assert!(cases.len() >= 4);
        for case in cases {
            let config = Config::from_file(case.join(file), None).unwrap();
            assert_placements(&case, &config.scheme, &config.cluster);
        }
    }
}

/// These cases have only a config, since a nodes file cannot list an address twice, or say how a proxy routes.
#[test]
fn configs_with_repeated_addresses_and_key_settings_match() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/configs");
    let cases: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|case| case.unwrap().path()).collect();
    assert!(cases.len() >= 14);
    for case in cases {
        let config = Config::from_file(case.join("config"), None).unwrap();
        assert_placements(&case, &config.scheme, &config.cluster);
    }
}

fn slot_map(cluster: &Cluster, placement: &Placement) -> Vec<String> {
    (0..16384).map(|slot| cluster.nodes()[placement.locate_hash(slot).unwrap()].name.clone()).collect()
}

#[test]
fn redis_splits_the_slots_as_cluster_create_does() {
    let scheme: Scheme = "redis-cluster".parse().unwrap();
    let rows = rows(&root().join("redis-cluster/create.csv"));
    assert!(rows.len() > 100);
    for rows in rows.chunk_by(|a, b| a["masters"] == b["masters"]) {
        let placement = scheme.place(&Cluster::generated(rows.len(), Trial::default()).unwrap()).unwrap();
        for row in rows {
            let mut slots = row["first_slot"].parse().unwrap()..=row["last_slot"].parse().unwrap();
            assert!(slots.all(|slot| placement.locate_hash(slot) == row["index"].parse().ok()), "{row:?}");
        }
    }
}

#[test]
fn redis_moves_the_very_slots_that_cluster_rebalance_does() {
    let cases = cases("before.txt");
    assert!(cases.len() >= 6);
    for case in cases {
        let flags = setting(&case, "flags");
        let words: Vec<&str> = flags.split(' ').collect();
        let threshold =
            words.windows(2).find(|pair| pair[0] == "--cluster-threshold").map_or("2", |pair| pair[1]);
        let empty = words.contains(&"--cluster-use-empty-masters");
        let scheme: Scheme = format!("redis-cluster:empty={empty},threshold={threshold}").parse().unwrap();

        let listing = fs::read_to_string(case.join("before.txt")).unwrap();
        let before = Config::from_file(case.join("before.txt"), None).unwrap().cluster;
        let weighed = |node: &Node| {
            let id = &listing.lines().find(|line| line.contains(&format!(" {}@", node.name))).unwrap()[..40];
            let weight = words.iter().find_map(|word| word.strip_prefix(id)?.strip_prefix('='));
            node.clone().with_weight(weight.map_or(1.0, |weight| weight.parse().unwrap()))
        };
        let weighed = Cluster::new(before.nodes().iter().map(weighed).collect()).unwrap();
        let start = Deployment::new(scheme.clone(), before.clone()).unwrap();
        let ours = if weighed.nodes().iter().all(|node| node.weight == 1.0) {
            // Any reweighting runs the tool, even one that changes nothing.
            start.after(&"reweight:first=1".parse().unwrap(), Trial::default()).unwrap()
        } else {
            start.turned_into(scheme, &weighed.without_holdings()).unwrap()
        };

        let after = Config::from_file(case.join("after.txt"), None).unwrap();
        let expected = slot_map(&after.cluster, &after.scheme.place(&after.cluster).unwrap());
        assert!(slot_map(ours.cluster(), ours.placement()) == expected, "{}", case.display());
    }
}

fn envoy(spec: &str, ports: &[(u32, f64)]) -> (Placement, impl Fn(&Placement, u64) -> u32 + use<>) {
    let nodes =
        ports.iter().map(|(port, weight)| Node::new(format!("127.0.0.1:{port}")).with_weight(*weight));
    let placement = spec.parse::<Scheme>().unwrap().place(&Cluster::new(nodes.collect()).unwrap()).unwrap();
    let first = ports[0].0;
    (placement, move |placement: &Placement, hash| first + placement.locate_hash(hash).unwrap() as u32)
}

/// The expected values are those of Envoy's own unit tests.
#[test]
fn envoy_builds_the_rings_and_tables_of_its_own_tests() {
    let six = |first: u32| (first..first + 6).map(|port| (port, 1.0)).collect::<Vec<_>>();
    let rings = [
        ("xx_hash", 90, 833437586790550860, [94, 92, 90, 95, 93, 91, 91, 93, 95, 92, 94, 90]),
        ("murmur_hash_2", 80, 1358027074129602068, [85, 83, 84, 81, 82, 84, 81, 82, 83, 80, 85, 80]),
    ];
    for (hash, first_port, first_point, owners) in rings {
        let (ring, port) =
            envoy(&format!("envoy-ring:hash_function={hash},minimum_ring_size=12"), &six(first_port));
        assert_eq!([first_point, first_point + 1].map(|hash| port(&ring, hash)), owners[..2]);
        let mut around: Vec<u32> = (0..1 << 16).map(|step| port(&ring, step << 48)).collect();
        let mut expected = [&owners[..], &owners[..1]].concat();
        around.dedup();
        expected.dedup();
        assert_eq!(around, expected);
    }
    let (table, port) = envoy("envoy-maglev:table_size=7", &six(90));
    assert_eq!((0..7).map(|hash| port(&table, hash)).collect::<Vec<_>>(), [92, 94, 90, 91, 95, 90, 93]);
    let (table, port) = envoy("envoy-maglev:table_size=17", &[(90, 1.0), (91, 2.0)]);
    assert_eq!(
        String::from_iter((0..17).map(|hash| (port(&table, hash) % 10).to_string())),
        "10010110111110101"
    );
}
