//! Every count of virtual nodes in one sweep.
//!
//! The keys are counted once, into the arcs of the finest ring: all the points that any rung,
//! before or after any change, can have. Each ring is that one without some points, and a point
//! that is left out hands its arc to the next.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::hashed_keys::Amounts;
use super::linked_ring::LinkedRing;
use super::{Amount, Flows, HashedKeys, Loads, PerMeasure};
use crate::cluster::{Cluster, Node, Step, Transition};
use crate::placement::PointIndex;
use crate::scheme::{LabelledPoints, points_for};

/// Up to this many rungs, walking the whole ring for each beats unlinking, which jumps about memory.
const MOST_WALKS: usize = if cfg!(test) { 3 } else { 12 };

pub(super) struct FinestRing<'a> {
    /// In order, so that equal points sort as they do on a plain ring.
    names: Vec<&'a str>,
    /// For each point round the ring, the place of its name, and its place among that name's points.
    labels: Vec<(u32, u32)>,
    amounts: Amounts,
}

impl<'a> FinestRing<'a> {
    /// Gives each name the points of its heaviest appearance among `nodes`.
    pub fn new(
        gauge: &HashedKeys,
        source: &LabelledPoints,
        nodes: impl Iterator<Item = &'a Node>,
        vnodes: u64,
    ) -> Self {
        let mut counts: BTreeMap<&str, u64> = BTreeMap::new();
        for node in nodes {
            let count = counts.entry(&node.name).or_default();
            *count = points_for(node, vnodes).max(*count);
        }
        let mut points = vec![(0, (0, 0)); counts.values().sum::<u64>() as usize];
        let mut rest = &mut points[..];
        let parts =
            counts.iter().filter_map(|(name, &count)| Some((name, rest.split_off_mut(..count as usize)?)));
        Vec::from_iter(parts.zip(0..)).into_par_iter().for_each(|((name, part), owner)| {
            for ((position, number), point) in source.of(name, part.len() as u64).zip(0..).zip(part) {
                *point = (position, (owner, number));
            }
        });
        points.par_sort_unstable();
        let labels = points.par_iter().map(|point| point.1).collect();
        let positions = points.into_par_iter().map(|point| point.0).collect();
        Self {
            names: counts.into_keys().collect(),
            labels,
            amounts: gauge.weigh_arcs(&PointIndex::new(positions)),
        }
    }

    /// The loads of `nodes` at each of `rungs`, which are counts of virtual nodes in descending order.
    pub fn descend(&self, nodes: &[Node], rungs: &[u64]) -> Vec<PerMeasure<Loads>> {
        let mut owners = vec![nodes.len() as u32; self.names.len()];
        for (index, node) in (0..).zip(nodes) {
            owners[self.names.partition_point(|&name| name < node.name.as_str())] = index;
        }
        let counts = |vnodes| nodes.iter().map(move |node| points_for(node, vnodes) as u32);
        if rungs.len() <= MOST_WALKS {
            let walk = |&vnodes: &u64| self.walk(&owners, &Vec::from_iter(counts(vnodes).chain([0])));
            return rungs.par_iter().map(walk).collect();
        }
        let labels = self.labels.iter().map(|&(name, number)| (owners[name as usize], number));
        let mut ring = LinkedRing::new(labels, nodes.len(), &self.amounts);
        rungs.iter().map(|&vnodes| ring.trim(counts(vnodes))).collect()
    }

    /// The loads if each name's owner has its count of points. The last owner stands for those absent.
    fn walk(&self, owners: &[u32], counts: &[u32]) -> PerMeasure<Loads> {
        let owner_if_kept = |&(name, number): &(u32, u32)| {
            Some(owners[name as usize] as usize).filter(|&owner| number < counts[owner])
        };
        let first = self.labels.iter().find_map(owner_if_kept).unwrap_or(0);
        self.amounts.map(|arcs| {
            let (mut loads, mut heir) = (vec![0; counts.len()], first);
            for (label, amount) in self.labels.iter().zip(arcs).rev() {
                heir = owner_if_kept(label).unwrap_or(heir);
                loads[heir] += amount;
            }
            Loads(loads)
        })
    }

    /// The flows of a transition at each of `rungs`, given the loads before it there.
    ///
    /// Keys move only to or from the points that come or go, so none moves needlessly.
    pub fn flows(
        &self,
        transition: &Transition,
        rungs: &[(u64, &PerMeasure<Loads>)],
    ) -> Vec<PerMeasure<Flows>> {
        let counts = Vec::from_iter(rungs.iter().map(|rung| rung.0));
        let (old_nodes, new_nodes) = (transition.before.nodes(), transition.after.nodes());
        let afters = self.descend(new_nodes, &counts).into_iter();
        let Step::Replace(index) = transition.step else {
            let one_way = |(after, &(_, before)): (PerMeasure<Loads>, &(u64, &PerMeasure<Loads>))| {
                after.zip(before, |after, before| {
                    let carried = carried_over(before, transition);
                    let gains = after.0.iter().zip(&carried.0).map(|(new, old)| new.saturating_sub(*old));
                    flows_from(after, gains.sum(), &carried, transition)
                })
            };
            return afters.zip(rungs).map(one_way).collect();
        };
        // With both present, the leaver and the newcomer hold exactly what moves.
        let both = [old_nodes, &new_nodes[index..=index]].concat();
        let two_way = |(after, both): (PerMeasure<Loads>, PerMeasure<Loads>)| {
            after.zip(&both, |after, both| {
                flows_from(
                    after,
                    both.0[index] + both.0[old_nodes.len()],
                    &carried_over(both, transition),
                    transition,
                )
            })
        };
        afters.zip(self.descend(&both, &counts)).map(two_way).collect()
    }
}

/// Loads by the index that each node has after the transition.
fn carried_over(before: &Loads, transition: &Transition) -> Loads {
    let mut carried = Loads::empty(transition.after.len());
    for (successor, &load) in transition.successors.iter().zip(&before.0) {
        successor.iter().for_each(|&node| carried.add(node, load));
    }
    carried
}

/// An untouched node inherited whatever it has beyond what it `kept`.
fn flows_from(after: &Loads, moved: Amount, kept: &Loads, transition: &Transition) -> Flows {
    let mut inherited = Loads::empty(transition.after.len());
    for node in (0..transition.after.len()).filter(|&node| transition.untouched[node]) {
        inherited.0[node] = after.0[node].saturating_sub(kept.0[node]);
    }
    Flows { after: after.clone(), moved, needless: 0, inherited }
}

/// The points of a cluster's ring.
pub(super) fn ring_size(cluster: &Cluster, vnodes: u64) -> usize {
    cluster.nodes().iter().map(|node| points_for(node, vnodes) as usize).sum()
}
