//! Tries every count of virtual nodes at once.
//!
//! A ring with more virtual nodes keeps all the points of one with fewer. So a walk from a key along the finest
//! ring meets the key's owner under each count in turn, from the highest count down.

use std::collections::HashMap;

use shardlab_core::cluster::{Cluster, Node};
use shardlab_core::hash::KeyHash;
use shardlab_core::scheme::{LabelledPoints, Pick, RingRule};
use shardlab_core::sort;

use super::KnownOwners;

pub(crate) const MOST_VNODES: u64 = 1000;
/// Under large weights, the counts stop where the average node would have more points than this.
const MOST_POINTS_PER_NODE: u64 = 4000;

#[derive(Clone, Copy)]
struct Point {
    position: u64,
    node: u32,
    /// The least count of virtual nodes at which the ring has this point.
    least_vnodes: u32,
}

/// Growth says when each node gains each of its points, as the count of virtual nodes rises.
pub(super) struct Growth {
    /// For each node, the least count at which it has its first point, its second, and so on.
    least_vnodes: Vec<Vec<u32>>,
    most_vnodes: u64,
}

impl Growth {
    pub fn new(rule: &RingRule, cluster: &Cluster) -> Self {
        let mut growth = Self { least_vnodes: vec![Vec::new(); cluster.len()], most_vnodes: 0 };
        for vnodes in 1..=MOST_VNODES {
            let counts = rule.counts(cluster, vnodes);
            let points: f64 = counts.iter().map(|&count| count as f64).sum();
            if points > (MOST_POINTS_PER_NODE * cluster.len() as u64) as f64 {
                break;
            }
            for (of_node, count) in growth.least_vnodes.iter_mut().zip(counts) {
                of_node.resize(of_node.len().max(count as usize), vnodes as u32);
            }
            growth.most_vnodes = vnodes;
        }
        growth
    }
}

/// A scan holds the finest ring of one sequence of points.
pub(super) struct Scan<'a> {
    known: &'a KnownOwners<'a>,
    points: Vec<Point>,
    /// Under a lower count than this the ring has no point at all.
    least_vnodes: usize,
    most_vnodes: u64,
    /// The agreement at each count, by the keys' hashes and whether the walk goes backwards. Many schemes share those.
    agreements: HashMap<(Vec<u64>, bool), Vec<usize>>,
}

/// The best counts all agree on this many keys.
pub(super) struct BestCounts {
    pub counts: Vec<u64>,
    pub agreed: usize,
}

impl<'a> Scan<'a> {
    /// The ring has only the points of `nodes`, each of which comes with its index.
    pub fn new(
        source: &LabelledPoints,
        growth: &Growth,
        nodes: &[(u32, &Node)],
        known: &'a KnownOwners,
    ) -> Self {
        let mut points = Vec::new();
        for &(node, member) in nodes {
            let least_vnodes = &growth.least_vnodes[node as usize];
            let positions = source.of(&member.name, least_vnodes.len() as u64).into_iter();
            let point = |(position, &least_vnodes)| Point { position, node, least_vnodes };
            points.extend(positions.zip(least_vnodes).map(point));
        }
        sort::by_position(&mut points, |point| point.position);
        let firsts = nodes.iter().filter_map(|&(node, _)| growth.least_vnodes[node as usize].first());
        let least_vnodes = firsts.min().map_or(0, |&least| least as usize);
        Self { known, points, least_vnodes, most_vnodes: growth.most_vnodes, agreements: HashMap::new() }
    }

    /// Returns how many keys are on their known node, indexed by the count of virtual nodes.
    pub fn agreements(&mut self, key_hash: KeyHash, pick: Pick) -> &[usize] {
        let mut hashes = vec![0; self.known.keys.len()];
        key_hash.of_all(&self.known.keys, &mut hashes);
        let walk = (hashes, pick == Pick::AtOrBefore);
        if !self.agreements.contains_key(&walk) {
            self.agreements.insert(walk.clone(), self.agreement_at_each_count(&walk.0, walk.1));
        }
        &self.agreements[&walk]
    }

    /// Returns the scheme's own count if that is as good as any. Otherwise it returns the roundest of the
    /// best, and the lowest and the highest of them.
    pub fn best_counts(&mut self, key_hash: KeyHash, pick: Pick, own_vnodes: u64) -> BestCounts {
        let agreements = self.agreements(key_hash, pick).to_vec();
        let agreed_at = |&vnodes: &u64| agreements[vnodes as usize];
        let is_usual =
            |vnodes: &u64| *vnodes == own_vnodes || vnodes.is_multiple_of(5) || vnodes.is_power_of_two();
        let counts = || 1..=self.most_vnodes;
        let best = counts().map(|vnodes| agreed_at(&vnodes)).max().unwrap_or(0);
        // Among so many counts, one often gains a wrong row by luck. So one key more does not make an odd count the best.
        let has_usual_runner_up = counts().filter(is_usual).any(|vnodes| agreed_at(&vnodes) + 1 == best);
        let has_usual_best = counts().filter(is_usual).any(|vnodes| agreed_at(&vnodes) == best);
        let is_own_as_good = own_vnodes <= self.most_vnodes && agreed_at(&own_vnodes) + 1 == best;
        let is_lucky =
            best < self.known.keys.len() && (is_own_as_good || has_usual_runner_up && !has_usual_best);
        let agreed = best - usize::from(is_lucky);

        let tied: Vec<_> = counts().filter(|vnodes| agreed_at(vnodes) == agreed).collect();
        if tied.contains(&own_vnodes) {
            return BestCounts { counts: vec![own_vnodes], agreed };
        }
        let roundest = tied.iter().min_by_key(|&&vnodes| oddness(vnodes));
        BestCounts {
            counts: [roundest, tied.first(), tied.last()].into_iter().flatten().copied().collect(),
            agreed,
        }
    }

    fn agreement_at_each_count(&self, hashes: &[u64], goes_backwards: bool) -> Vec<usize> {
        let mut agreements = vec![0; self.most_vnodes as usize + 1];
        for (&hash, &known_owner) in hashes.iter().zip(&self.known.owners) {
            let mut settled_from = agreements.len();
            let visit = |point: &Point| {
                let least = point.least_vnodes as usize;
                if least < settled_from {
                    if point.node == known_owner {
                        agreements[least..settled_from].iter_mut().for_each(|agreed| *agreed += 1);
                    }
                    settled_from = least;
                }
                settled_from > self.least_vnodes
            };
            if goes_backwards {
                let (below, above) =
                    self.points.split_at(self.points.partition_point(|point| point.position <= hash));
                above.iter().chain(below).rev().all(visit);
            } else {
                let (below, above) =
                    self.points.split_at(self.points.partition_point(|point| point.position < hash));
                above.iter().chain(below).all(visit);
            }
        }
        agreements
    }
}

/// Says how unlikely a person is to choose this count: 0 for hundreds, and most for no round number at all.
pub(crate) fn oddness(count: u64) -> usize {
    let kinds = [100, 50, 40, 32, 10, 25, 5, 4].map(|unit| count.is_multiple_of(unit));
    if count == 1 { 0 } else { kinds.iter().take_while(|&&is_of_kind| !is_of_kind).count() }
}

#[test]
fn the_scan_agrees_with_each_ring_built_by_itself() {
    let nodes =
        [("a", 1.0), ("b", 2.5), ("c", 0.4)].map(|(name, weight)| Node::new(name).with_weight(weight));
    let cluster = Cluster::new(nodes.to_vec()).unwrap();
    let keys: Vec<_> = (0..60).map(|key| format!("key{key}")).collect();
    let known =
        KnownOwners { keys: keys.iter().map(String::as_bytes).collect(), owners: [0, 1, 1, 2].repeat(15) };
    for spec in ["ring", "ring:pick=at_or_before,weights=share", "ring:hash=md5,points=md5x4"] {
        let scheme: shardlab_core::Scheme = spec.parse().unwrap();
        let rule = super::settable_ring(&scheme).unwrap();
        let nodes: Vec<_> = cluster.live().collect();
        let growth = Growth::new(rule, &cluster);
        let mut scan = Scan::new(&rule.points, &growth, &nodes, &known);
        let scanned = scan.agreements(scheme.key_hash(), rule.pick);
        for vnodes in (4..40).chain([999, 1000]) {
            let ring = scheme.with_option("vnodes", &vnodes.to_string()).unwrap();
            let owners = super::owners_under(&ring, &cluster, &known.keys).unwrap();
            assert_eq!(scanned[vnodes], known.agreement_with(&owners), "{ring}");
        }
    }
}
