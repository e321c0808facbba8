//! Which nodes hold each partition, in a system that keeps a list of that and does not compute it from keys.
//!
//! A listing gives the real assignment. Without one, and after a change, copies are dealt evenly over
//! nodes and racks. That stands in for the system's own choice, which depends on chance and on other data.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::cluster::{Cluster, Racks, Step, Transition};
use crate::hash::KeyHash;
use crate::placement::{NO_OWNER, Placement};

pub(super) const DEALT_IN_TURN: &str = "Copies that no listing placed were dealt evenly here. A real cluster makes its own choice, which its listing shows.";

/// An assignment is the holders and the leader of each partition.
#[derive(Default)]
pub(super) struct Assignment {
    holders: Vec<Vec<u32>>,
    /// A partition that is offline has `NO_OWNER`.
    leaders: Vec<u32>,
    /// The copies that cannot take over, each as its partition and its node.
    out_of_sync: BTreeSet<(u32, u32)>,
}

/// Returns how many partitions the cluster's listing has, if it came from one.
pub(super) fn listed_count(cluster: &Cluster) -> Option<usize> {
    cluster
        .nodes()
        .iter()
        .find_map(|node| node.holdings().copies.first())
        .map(|copy| copy.partition_count as usize)
}

/// Returns how many partitions a fresh placement has: `asked`, or as many as are listed, or one for each node.
pub(super) fn partition_count(cluster: &Cluster, asked: Option<u64>) -> usize {
    asked.map(|count| count as usize).or(listed_count(cluster)).unwrap_or_else(|| nodes_with_weight(cluster))
}

pub(super) fn nodes_with_weight(cluster: &Cluster) -> usize {
    cluster.nodes().iter().filter(|node| node.weight > 0.0).count()
}

impl Assignment {
    /// Returns what the cluster's listing says. Without a listing there are no partitions yet.
    pub fn listed(cluster: &Cluster) -> Self {
        let count = listed_count(cluster).unwrap_or(0);
        let mut ranked = vec![Vec::new(); count];
        let mut leaders = vec![NO_OWNER; count];
        let mut out_of_sync = BTreeSet::new();
        for (index, node) in cluster.numbered() {
            for copy in node.holdings().copies.iter().filter(|copy| (copy.partition as usize) < count) {
                ranked[copy.partition as usize].push((copy.rank, index));
                if !copy.is_in_sync {
                    out_of_sync.insert((copy.partition, index));
                }
                if copy.is_leader {
                    leaders[copy.partition as usize] = index;
                }
            }
        }
        let mut holders = Vec::new();
        for mut copies in ranked {
            copies.sort_unstable();
            holders.push(copies.into_iter().map(|(_, node)| node).collect());
        }
        Self { holders, leaders, out_of_sync }
    }

    /// Carries the assignment of `before` over. What a leaving node held goes to the nodes that hold least.
    pub fn after(before: &Placement, transition: &Transition, copies: usize) -> Self {
        let cluster = &transition.after;
        let stays =
            |node: u32| transition.taker_of(node).filter(|&taker| !is_drained(transition, node, taker));
        let mut assignment = Self::default();
        for (partition, (holders, leader)) in before.all_holders().zip(before.leaders()).enumerate() {
            // A node that is replaced hands over to one that makes its copies anew.
            let lagging = holders.iter().filter(|&&node| !before.is_in_sync(partition, node));
            let lagging = lagging.filter_map(|&node| stays(node).and(transition.successors[node as usize]));
            assignment.out_of_sync.extend(lagging.map(|node| (partition as u32, node)));
            assignment.holders.push(holders.iter().filter_map(|&node| stays(node)).collect());
            assignment.leaders.push(stays(leader).unwrap_or(NO_OWNER));
        }

        let sets_copies = matches!(&transition.step, Step::Set { option, .. } if option == "rf");
        let racks = Racks::of(cluster);
        let mut held = assignment.copies_on(cluster);
        for (partition, old_leader) in before.leaders().into_iter().enumerate() {
            let wanted = if sets_copies { copies } else { before.holders_of(partition).len() };
            let holders = &mut assignment.holders[partition];
            let leader = &mut assignment.leaders[partition];
            holders.truncate(wanted);
            while holders.len() < wanted
                && let Some(node) = best_for_a_copy(cluster, &racks, &held, holders)
            {
                held[node as usize] += 1;
                holders.push(node);
            }
            if old_leader != NO_OWNER && !holders.contains(leader) {
                *leader = holders.first().copied().unwrap_or(NO_OWNER);
            }
        }
        assignment
    }

    pub fn len(&self) -> usize {
        self.holders.len()
    }

    /// Deals further partitions until there are `count`. Leaders go round the nodes, rack after rack in turn,
    /// and the followers' distance from their leader changes with each round.
    pub fn add_partitions(&mut self, cluster: &Cluster, count: usize, copies: usize) {
        let racks = Racks::of(cluster);
        let order = racks.alternating(cluster);
        let rack_count = BTreeSet::from_iter(order.iter().map(|&node| racks.rack_of[node as usize])).len();
        for partition in self.len()..count {
            let first = partition % order.len();
            let round = partition / order.len();
            let mut holders = vec![order[first]];
            let mut distance = round * rack_count;
            while holders.len() < copies.min(order.len()) {
                let node = order[(first + 1 + distance % (order.len() - 1)) % order.len()];
                let has_new_rack = holders.iter().all(|&other| !racks.share_a_rack(node, other));
                if has_new_rack || holders.len() >= rack_count && !holders.contains(&node) {
                    holders.push(node);
                }
                distance += 1;
            }
            self.leaders.push(holders[0]);
            self.holders.push(holders);
        }
    }

    fn copies_on(&self, cluster: &Cluster) -> Vec<usize> {
        let mut held = vec![0; cluster.len()];
        for &node in self.holders.iter().flatten() {
            held[node as usize] += 1;
        }
        held
    }

    /// Moves copies from the live nodes that hold most to those that hold least, as far as the racks allow.
    pub fn even_out(&mut self, cluster: &Cluster) {
        let racks = Racks::of(cluster);
        let mut held: Vec<Vec<usize>> = vec![Vec::new(); cluster.len()];
        for (partition, holders) in self.holders.iter().enumerate() {
            for &node in holders {
                held[node as usize].push(partition);
            }
        }
        let mut fullest_first: Vec<_> = cluster.live().map(|(node, _)| node).collect();
        loop {
            fullest_first.sort_by_key(|&node| Reverse(held[node as usize].len()));
            let Some((partition, from, to)) = self.next_move(&racks, &held, &fullest_first) else { return };
            held[from as usize].retain(|&other| other != partition);
            held[to as usize].push(partition);
            self.holders[partition] = with_copy_moved(&self.holders[partition], from, to);
            self.out_of_sync.remove(&(partition as u32, from));
            if self.leaders[partition] == from {
                self.leaders[partition] = to;
            }
        }
    }

    fn next_move(
        &self,
        racks: &Racks,
        held: &[Vec<usize>],
        fullest_first: &[u32],
    ) -> Option<(usize, u32, u32)> {
        for &from in fullest_first {
            let has_less = |to: &&u32| held[**to as usize].len() + 1 < held[from as usize].len();
            for &to in fullest_first.iter().rev().take_while(has_less) {
                let can_move = |partition: &&usize| {
                    let holders = &self.holders[**partition];
                    !holders.contains(&to)
                        && racks.spread_of(&with_copy_moved(holders, from, to)) >= racks.spread_of(holders)
                };
                if let Some(&partition) = held[from as usize].iter().find(can_move) {
                    return Some((partition, from, to));
                }
            }
        }
        None
    }

    /// Hands each partition whose first replica is one of `nodes` back to it.
    pub fn restore_preferred_leaders(&mut self, nodes: &[usize]) {
        for (holders, leader) in self.holders.iter().zip(&mut self.leaders) {
            if let Some(&first) = holders.first().filter(|&&first| nodes.contains(&(first as usize))) {
                *leader = first;
            }
        }
    }

    /// Makes the placement. Where a leader is down, the first holder that is up and in sync takes over.
    pub fn into_placement(
        mut self,
        cluster: &Cluster,
        key_hash: KeyHash,
        of_bucket: Option<Vec<u32>>,
    ) -> Placement {
        let is_up = |node: u32| cluster.nodes()[node as usize].up;
        for (partition, (holders, leader)) in (0..).zip(self.holders.iter().zip(&mut self.leaders)) {
            if *leader != NO_OWNER && !is_up(*leader) {
                let is_in_sync = |&node: &u32| !self.out_of_sync.contains(&(partition, node));
                let mut in_sync = holders.iter().copied().filter(is_in_sync);
                // If all are down, the first stands for them, whichever of them failed last.
                *leader = in_sync.clone().find(|&node| is_up(node)).or(in_sync.next()).unwrap_or(*leader);
            }
        }
        Placement::of_partitions(key_hash, of_bucket, self.leaders, self.holders.iter().collect())
            .with_copies_out_of_sync(self.out_of_sync)
    }
}

fn is_drained(transition: &Transition, node: u32, taker: u32) -> bool {
    transition.before.nodes()[node as usize].weight > 0.0
        && transition.after.nodes()[taker as usize].weight == 0.0
}

fn with_copy_moved(holders: &[u32], from: u32, to: u32) -> Vec<u32> {
    holders.iter().map(|&node| if node == from { to } else { node }).collect()
}

/// Returns the live node that holds least, in a rack that has no copy yet if there is one.
fn best_for_a_copy(cluster: &Cluster, racks: &Racks, held: &[usize], holders: &[u32]) -> Option<u32> {
    let candidates = cluster.live().map(|(node, _)| node).filter(|node| !holders.contains(node));
    candidates.min_by_key(|&node| {
        (holders.iter().any(|&other| racks.share_a_rack(node, other)), held[node as usize])
    })
}
