//! How often `check` raises a false alarm on a healthy cluster, and names the fault that was planted in another.
//!
//! Each cluster is judged from its keys, and again from its loads, which are counted here by looking up every key.

use std::fmt::Write;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use shardlab::ask::{Check, CheckLoads, Keys, Locate, Subject};
use shardlab::{Alert, AlertKind, Cause, Cluster, Node, Trial, Workload};

const HEALTHY_CLUSTERS: u64 = 500;
const FAULTY_CLUSTERS: u64 = 100;
const KEYS_ON_A_NODE: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    FewPoints,
    WeakHash,
    HotKey,
    BigFamily,
    DownNode,
}

struct SetUp {
    subject: Subject,
    /// Each key, with its requests and its bytes.
    keys: Vec<(String, u64, u64)>,
}

impl SetUp {
    fn draw(fault: Fault, copies: u8, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let count = *[6, 8, 12].choose(&mut rng).unwrap();
        let mut nodes = Cluster::generated(count, Trial::new(seed, 0)).unwrap().nodes().to_vec();
        nodes[1].up = fault != Fault::DownNode;
        let scheme = match fault {
            Fault::FewPoints => "ring:vnodes=2",
            Fault::WeakHash => {
                nodes =
                    (1..=count).map(|node| Node::new(format!("10.0.{}.{node}:11211", seed % 250))).collect();
                "ring:hash=fnv1a_64,bits=64"
            }
            _ => ["ring:vnodes=1000", "ring:vnodes=1000,hash=murmur3_32"].choose(&mut rng).unwrap(),
        };
        let per_node = if fault == Fault::FewPoints { 10 * KEYS_ON_A_NODE } else { KEYS_ON_A_NODE };
        let mut keys: Vec<_> =
            (0..count * per_node).map(|_| (format!("k:{:x}", rng.random::<u64>()), 10, 100)).collect();
        match fault {
            Fault::HotKey => keys[0].1 *= 3 * KEYS_ON_A_NODE as u64,
            Fault::BigFamily => {
                keys.extend((0..count).map(|_| (format!("cart:{}", rng.random::<u32>()), 10, 100_000)))
            }
            _ => {}
        }
        let cluster = Some(Cluster::new(nodes).unwrap());
        Self {
            subject: Subject {
                scheme: Some(scheme.into()),
                cluster,
                replicas: Some(copies),
                ..Default::default()
            },
            keys,
        }
    }

    fn keys(&self) -> Keys {
        Keys::Workload(
            Workload::from_counts(self.keys.iter().map(|(key, requests, bytes)| (key, *requests, *bytes)))
                .unwrap(),
        )
    }

    fn judged_from_keys(&self) -> (Option<Cause>, Vec<Alert>) {
        let request = Check { subject: self.subject.clone(), keys: self.keys(), ..Default::default() };
        let diagnosis = request.answer().unwrap().body.diagnosis;
        (diagnosis.cause, diagnosis.alerts)
    }

    fn judged_from_loads(&self, fault: Fault) -> (Option<Cause>, Vec<Alert>) {
        let listed = self.keys.iter().map(|key| key.0.clone().into_bytes()).collect();
        let request = Locate { subject: self.subject.clone(), listed, all: true, ..Default::default() };
        let nodes = self.subject.cluster.as_ref().unwrap().nodes();
        let mut loads = vec![0; nodes.len()];
        let mut keys = self.keys.iter();
        let count = |location: shardlab::ask::Location| {
            let (_, requests, bytes) = keys.next().unwrap();
            for name in &location.replicas.as_ref().unwrap().nodes {
                let node = nodes.iter().position(|node| node.name == **name).unwrap();
                loads[node] += match fault {
                    Fault::HotKey => *requests,
                    Fault::BigFamily => *bytes,
                    _ => 1,
                };
            }
            Ok(())
        };
        request.answer().unwrap().body.for_each(count).unwrap();
        let heading = match fault {
            Fault::HotKey => "requests",
            Fault::BigFamily => "bytes",
            _ => "keys",
        };
        let mut table = format!("node,{heading}\n");
        nodes.iter().zip(loads).for_each(|(node, load)| writeln!(table, "{},{load}", node.name).unwrap());
        let request = CheckLoads { texts: vec![table], subject: self.subject.clone(), ..Default::default() };
        let found = request.answer().unwrap().body;
        (found.cause(), found.alerts().to_vec())
    }
}

/// For a healthy cluster, the right answer is no alert and no cause that blames anything but luck.
fn is_right(fault: Fault, is_from_keys: bool, (cause, alerts): (Option<Cause>, Vec<Alert>)) -> bool {
    match fault {
        Fault::None => alerts.is_empty() && matches!(cause, None | Some(Cause::Chance | Cause::Points)),
        Fault::FewPoints => cause == Some(Cause::Points),
        Fault::WeakHash => cause == Some(Cause::Defect),
        // Loads alone cannot show a key, so there the layout and chance must be ruled out.
        Fault::HotKey | Fault::BigFamily => {
            cause == Some(if is_from_keys { Cause::Workload } else { Cause::Unexplained })
        }
        Fault::DownNode => alerts.iter().map(|alert| alert.kind).eq([AlertKind::Down]),
    }
}

#[test]
fn healthy_clusters_raise_no_alarm_and_planted_faults_are_named() {
    let mut misses = Vec::new();
    for fault in
        [Fault::None, Fault::FewPoints, Fault::WeakHash, Fault::HotKey, Fault::BigFamily, Fault::DownNode]
    {
        let (clusters, least_in_100) =
            if fault == Fault::None { (HEALTHY_CLUSTERS, 99) } else { (FAULTY_CLUSTERS, 95) };
        for copies in [1, 3] {
            let judge = |seed| {
                let set_up = SetUp::draw(fault, copies, seed);
                [
                    is_right(fault, true, set_up.judged_from_keys()),
                    is_right(fault, false, set_up.judged_from_loads(fault)),
                ]
            };
            let outcomes: Vec<[bool; 2]> = (0..clusters).into_par_iter().map(judge).collect();
            let right = [0, 1].map(|source| outcomes.iter().filter(|outcome| outcome[source]).count() as u64);
            println!(
                "{fault:?}, {copies} copies: {} from keys and {} from loads, of {clusters}",
                right[0], right[1]
            );
            misses.extend(
                right.iter().any(|right| 100 * right < least_in_100 * clusters).then_some((fault, copies)),
            );
        }
    }
    assert_eq!(misses, []);
}
