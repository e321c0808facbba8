//! The ring that holds every point of a sweep of virtual nodes.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::hashed_keys::HashedKeys;
use super::linked_ring::{LinkedRing, PointLabel};
use super::loads::Loads;
use super::per_measure::{Amounts, PerMeasure};
use crate::cluster::Node;
use crate::placement::PointIndex;
use crate::scheme::{LabelledPoints, points_for};
use crate::sort;

/// Up to this many rings, walking round once for each beats unlinking points, which jumps about memory.
const MOST_WALKS: usize = if cfg!(test) { 3 } else { 12 };

/// The finest ring has all the points that any ring of a sweep can have, before or after any change.
/// The keys are counted once, into its arcs. Every other ring is this one without some points, and a
/// point that is left out hands its arc to the next.
pub(super) struct FinestRing<'a> {
    /// The nodes' names in order, so that equal points sort as they do on a plain ring.
    names: Vec<&'a str>,
    /// The label of each point round the ring. Its owner is an index into `names`.
    labels: Vec<PointLabel>,
    /// What the arc before each point holds.
    amounts: Amounts,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Point {
    position: u64,
    label: PointLabel,
}

impl<'a> FinestRing<'a> {
    /// A name may come more than once in `nodes`, and gets the points of its greatest weight.
    pub fn new(hashed: &HashedKeys, source: &LabelledPoints, nodes: &'a [Node], vnodes: u64) -> Self {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for node in nodes {
            let count = counts.entry(&node.name).or_default();
            *count = (points_for(node, vnodes) as usize).max(*count);
        }
        let names: Vec<&str> = counts.keys().copied().collect();

        // Each name fills its own part of the points, in parallel.
        let mut points = vec![Point::default(); counts.values().sum()];
        let mut rest = &mut points[..];
        let parts: Vec<&mut [Point]> =
            counts.values().filter_map(|&count| rest.split_off_mut(..count)).collect();
        parts.into_par_iter().enumerate().for_each(|(owner, part)| {
            let positions = source.of(names[owner], part.len() as u64);
            for ((point, position), number) in part.iter_mut().zip(positions).zip(0..) {
                *point = Point { position, label: PointLabel { owner: owner as u32, number } };
            }
        });
        if rayon::current_num_threads() == 1 {
            // The points were made in the order of their labels.
            sort::by_position(&mut points, |point| point.position);
        } else {
            points.par_sort_unstable();
        }

        let labels = points.par_iter().map(|point| point.label).collect();
        let positions = points.into_par_iter().map(|point| point.position).collect();
        Self { names, labels, amounts: hashed.sum_into_arcs(&PointIndex::new(positions)) }
    }

    /// Returns the loads on `nodes` at each count of virtual nodes. The counts must descend.
    pub fn loads_at(&self, nodes: &[Node], vnode_counts: &[u64]) -> Vec<PerMeasure<Loads>> {
        // A name that is not among the nodes gets an index one past them, and keeps no points.
        let mut node_of_name = vec![nodes.len() as u32; self.names.len()];
        for (index, node) in (0..).zip(nodes) {
            node_of_name[self.names.partition_point(|&name| name < node.name.as_str())] = index;
        }
        let points_kept = |vnodes: u64| -> Vec<u32> {
            nodes.iter().map(|node| points_for(node, vnodes) as u32).chain([0]).collect()
        };
        if vnode_counts.len() <= MOST_WALKS {
            return vnode_counts
                .par_iter()
                .map(|&vnodes| self.walk(&node_of_name, &points_kept(vnodes)))
                .collect();
        }
        let labels = self
            .labels
            .iter()
            .map(|&label| PointLabel { owner: node_of_name[label.owner as usize], ..label });
        let mut ring = LinkedRing::new(labels, nodes.len(), &self.amounts);
        vnode_counts.iter().map(|&vnodes| ring.trim(&points_kept(vnodes))).collect()
    }

    /// Returns the loads if each node keeps only its first points, by walking backwards round the ring.
    fn walk(&self, node_of_name: &[u32], points_kept: &[u32]) -> PerMeasure<Loads> {
        let node_if_kept = |label: &PointLabel| {
            let node = node_of_name[label.owner as usize] as usize;
            (label.number < points_kept[node]).then_some(node)
        };
        let first_owner = self.labels.iter().find_map(node_if_kept).unwrap_or(0);
        self.amounts.map(|arcs| {
            let mut by_owner = vec![0; points_kept.len()];
            let mut next_owner = first_owner;
            for (label, amount) in self.labels.iter().zip(arcs).rev() {
                next_owner = node_if_kept(label).unwrap_or(next_owner);
                by_owner[next_owner] += amount;
            }
            Loads { by_owner }
        })
    }
}
