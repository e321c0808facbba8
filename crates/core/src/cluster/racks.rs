//! The racks and data centres of a cluster, by number.

use std::collections::HashMap;
use std::hash::Hash;

use super::{Cluster, Node};

/// Racks say which nodes fail together. A rack is a `zone` within a data centre, and the nodes that have
/// no zone are one rack.
#[derive(Clone, Debug)]
pub struct Racks {
    /// Each node's rack. Racks are numbered in the order of their first nodes.
    pub rack_of: Vec<u32>,
    /// Each node's data centre, numbered in the same way.
    pub datacenter_of: Vec<u32>,
}

impl Racks {
    pub fn of(cluster: &Cluster) -> Self {
        Self {
            rack_of: numbered_by(cluster, |node| (node.datacenter.as_deref(), node.zone.as_deref())),
            datacenter_of: numbered_by(cluster, |node| node.datacenter.as_deref()),
        }
    }

    /// Returns one rack of this many nodes, for a rule that takes no notice of racks.
    pub fn single(nodes: usize) -> Self {
        Self { rack_of: vec![0; nodes], datacenter_of: vec![0; nodes] }
    }

    pub fn rack_count(&self) -> usize {
        self.rack_of.iter().max().map_or(0, |&last| last as usize + 1)
    }

    pub fn datacenter_count(&self) -> usize {
        self.datacenter_of.iter().max().map_or(0, |&last| last as usize + 1)
    }

    /// Returns how many racks the `nodes` are in.
    pub fn spread_of(&self, nodes: &[u32]) -> usize {
        let is_first_of_rack =
            |&place: &usize| nodes[..place].iter().all(|&other| !self.share_a_rack(other, nodes[place]));
        (0..nodes.len()).filter(is_first_of_rack).count()
    }

    /// Returns the nodes that have weight, taking one from each rack in turn.
    pub fn alternating(&self, cluster: &Cluster) -> Vec<u32> {
        let mut taken_from = vec![0; self.rack_count()];
        let mut turns = Vec::new();
        for (index, _) in cluster.numbered().filter(|(_, node)| node.weight > 0.0) {
            let rack = self.rack_of[index as usize];
            taken_from[rack as usize] += 1;
            turns.push((taken_from[rack as usize], rack, index));
        }
        turns.sort_unstable();
        turns.into_iter().map(|(_, _, node)| node).collect()
    }

    pub fn share_a_rack(&self, node: u32, other: u32) -> bool {
        self.rack_of[node as usize] == self.rack_of[other as usize]
    }
}

fn numbered_by<'a, Key: Eq + Hash>(cluster: &'a Cluster, key_of: impl Fn(&'a Node) -> Key) -> Vec<u32> {
    let mut numbers = HashMap::new();
    let mut number_of_node = Vec::with_capacity(cluster.len());
    for node in cluster.nodes() {
        let next = numbers.len() as u32;
        number_of_node.push(*numbers.entry(key_of(node)).or_insert(next));
    }
    number_of_node
}
