//! How a ring is made of labelled points: how many each node has, and which of them takes a key.

use super::general_options::Down;
use super::{LabelledPoints, points_for};
use crate::cluster::{Cluster, Node};
use crate::placement::{Arcs, NO_OWNER};
use crate::sort;

/// A ring rule is all that defines a ring, apart from its count of virtual nodes and the hash of its keys.
#[derive(Clone, Debug, PartialEq)]
pub struct RingRule {
    pub points: LabelledPoints,
    pub weights: Weights,
    pub pick: Pick,
    pub(super) ties: Ties,
    pub(super) down: Down,
}

/// This is how a node's count of labels follows from its weight w. L is that count at weight 1, and the
/// n nodes have the total weight W.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Weights {
    /// L × w, rounded, and at least 1.
    Scale,
    /// L.
    None,
    /// L × max(w, 1), rounded down.
    Floor,
    /// L × n × w / W, rounded down.
    Share,
    /// The same as w / W × L × n in floating point, which can fall just short of a whole number.
    ShareF64,
}

/// This is which point takes a key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pick {
    AtOrAfter,
    After,
    AtOrBefore,
    /// As `AtOrAfter`, but a hash above every point takes the last.
    NoWrap,
}

/// This is which node wins, of those that have an equal point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ties {
    SmallerName,
    FirstListed,
    LastListed,
}

impl RingRule {
    /// Returns the rule of the textbook.
    pub(super) fn plain(points: LabelledPoints) -> Self {
        Self {
            points,
            weights: Weights::Scale,
            pick: Pick::AtOrAfter,
            ties: Ties::SmallerName,
            down: Down::Rebuild,
        }
    }

    /// Rules for which this is equal give each node the same count of points.
    pub fn counting(&self) -> (Weights, u64, bool) {
        let counts_down_nodes = self.down.includes(&Node { up: false, ..Node::new("") });
        (self.weights, self.points.points_per_label(), counts_down_nodes)
    }

    /// Returns each node's count of points.
    pub fn counts(&self, cluster: &Cluster, vnodes: u64) -> Vec<u64> {
        let points_per_label = self.points.points_per_label();
        let labels = vnodes / points_per_label;
        let (mut members, mut total_weight) = (0.0, 0.0);
        if matches!(self.weights, Weights::Share | Weights::ShareF64) {
            for node in cluster.nodes().iter().filter(|node| self.down.includes(node)) {
                members += 1.0;
                total_weight += node.weight;
            }
        }
        let labels_of = |node: &Node| match self.weights {
            _ if !self.down.includes(node) => 0,
            Weights::Scale if node.up => points_for(node, labels),
            Weights::Scale => points_for(&Node::new("").with_weight(node.weight), labels),
            Weights::None => labels,
            Weights::Floor => (labels as f64 * node.weight.max(1.0)) as u64,
            // Whole weights make the product exact, and so the quotient is never rounded down past a whole number.
            Weights::Share => (labels as f64 * members * node.weight / total_weight) as u64,
            Weights::ShareF64 => (node.weight / total_weight * labels as f64 * members) as u64,
        };
        let points_of = |node: &Node| labels_of(node).saturating_mul(points_per_label);
        if cluster.has_equal_weights() && cluster.live_count() == cluster.len() {
            return vec![points_of(&cluster.nodes()[0]); cluster.len()];
        }
        cluster.nodes().iter().map(points_of).collect()
    }

    /// Builds the ring, given each node's count of points and the greatest hash that a key can have.
    pub(super) fn arcs(&self, cluster: &Cluster, counts: &[u64], greatest_hash: u64) -> Arcs {
        let nodes = cluster.nodes();
        let mut winners_first: Vec<_> =
            (0..nodes.len() as u32).filter(|&node| counts[node as usize] > 0).collect();
        match self.ties {
            Ties::SmallerName => winners_first = cluster.sorted_by_name(winners_first),
            Ties::FirstListed => {}
            Ties::LastListed => winners_first.reverse(),
        }
        let members =
            winners_first.into_iter().map(|node| (node, &*nodes[node as usize].name, counts[node as usize]));
        let passes_keys_on = self.down == Down::Next && !cluster.is_whole();
        if self.pick == Pick::AtOrAfter && !passes_keys_on {
            return self.points.ring(members);
        }
        let mut points = self.points.of_members(members);
        sort::by_position(&mut points, |&(position, _)| position);
        if passes_keys_on {
            give_to_next_live(&mut points, nodes);
        }
        let top = points.last().map_or(greatest_hash, |&(last, _)| last.max(greatest_hash));
        Arcs::new(self.pick.arc_ends(points, top))
    }
}

/// Gives each point of a node that is down to the next live node on the ring.
fn give_to_next_live(points: &mut [(u64, u32)], nodes: &[Node]) {
    let is_up = |node: u32| nodes[node as usize].up;
    let mut next_live = points.iter().map(|&(_, node)| node).find(|&node| is_up(node)).unwrap_or(NO_OWNER);
    for (_, node) in points.iter_mut().rev() {
        if is_up(*node) {
            next_live = *node;
        }
        *node = next_live;
    }
}

impl Pick {
    /// Moves each of the sorted points to the last hash that it takes, so that any pick is a plain ring
    /// and is looked up as fast. No hash or point is above `top`.
    fn arc_ends(self, mut points: Vec<(u64, u32)>, top: u64) -> Vec<(u64, u32)> {
        let just_before = |position: u64| position.checked_sub(1).unwrap_or(top);
        match self {
            Self::AtOrAfter => {}
            Self::After => {
                for (position, _) in &mut points {
                    *position = just_before(*position);
                }
            }
            Self::AtOrBefore => {
                points.dedup_by_key(|&mut (position, _)| position);
                let mut next = points[0].0;
                for (position, _) in points.iter_mut().rev() {
                    next = std::mem::replace(position, just_before(next));
                }
            }
            Self::NoWrap => {
                let last = points[points.len() - 1].0;
                for (position, _) in points.iter_mut().rev().take_while(|(position, _)| *position == last) {
                    *position = top;
                }
            }
        }
        points
    }
}

#[test]
fn each_pick_agrees_with_a_scan_of_the_points() {
    use rand::{RngExt, SeedableRng};
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    for _ in 0..500 {
        // So few positions give ties, and points at both ends.
        let mut points: Vec<_> =
            (0..rng.random_range(1..8)).map(|node| (rng.random_range(0..=7), node)).collect();
        points.sort_unstable();
        let positions = || points.iter().map(|&(position, _)| position);
        let first = points[0].0;
        let last = points[points.len() - 1].0;
        for hash in 0..=7 {
            for (pick, position) in [
                (Pick::AtOrAfter, positions().find(|&at| at >= hash).unwrap_or(first)),
                (Pick::After, positions().find(|&at| at > hash).unwrap_or(first)),
                (Pick::AtOrBefore, positions().rfind(|&at| at <= hash).unwrap_or(last)),
                (Pick::NoWrap, positions().find(|&at| at >= hash).unwrap_or(last)),
            ] {
                let winner = points.iter().find(|point| point.0 == position).unwrap().1;
                assert_eq!(Arcs::new(pick.arc_ends(points.clone(), 7)).owner(hash), winner, "{pick:?}");
            }
        }
    }
}
