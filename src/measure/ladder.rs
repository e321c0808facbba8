//! Every count of virtual nodes in one sweep.
//!
//! The keys are counted once, into the arcs of the finest ring: all the points that any rung,
//! before or after any change, can have. Each ring is that one with points unlinked, and an
//! unlinked point hands its arc to the next. A whole sweep thus costs constant work per point.

use std::collections::BTreeMap;

use super::gauge::Amounts;
use super::{Amount, Columns, Flows, Gauge, Loads};
use crate::cluster::{Cluster, Node, Step, Transition};
use crate::scheme::{LabelledPoints, PointIndex, points_for};

pub(super) struct FinestRing<'a> {
    /// By name, the place on the ring of each of a node's points, in the order of their labels.
    places: BTreeMap<&'a str, Vec<u32>>,
    amounts: Amounts,
}

impl<'a> FinestRing<'a> {
    /// Gives each name the points of its heaviest appearance among `nodes`.
    pub fn new(
        gauge: &Gauge,
        source: &LabelledPoints,
        nodes: impl Iterator<Item = &'a Node>,
        vnodes: u64,
    ) -> Self {
        let mut places: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
        for node in nodes {
            let own = places.entry(&node.name).or_default();
            own.resize(own.len().max(points_for(node, vnodes) as usize), 0);
        }
        // Numbered in order of name, so that equal points sort as they do on a plain ring.
        let positions = places.iter().flat_map(|(name, own)| source.of(name, own.len() as u64));
        let mut points: Vec<(u64, u32)> = positions.zip(0..).collect();
        points.sort_unstable();
        let mut by_number: Vec<&mut u32> = places.values_mut().flatten().collect();
        for (place, &(_, number)) in (0..).zip(&points) {
            *by_number[number as usize] = place;
        }
        let amounts = gauge.weigh_arcs(&PointIndex::new(points.into_iter().map(|point| point.0).collect()));
        Self { places, amounts }
    }

    /// The loads of `nodes` at each of `rungs`, which are counts of virtual nodes in descending order.
    pub fn descend<'r>(
        &'r self,
        nodes: &'r [Node],
        rungs: impl Iterator<Item = u64> + 'r,
    ) -> impl Iterator<Item = Columns<Loads>> + 'r {
        let mut ring = LinkedRing::new(self, nodes);
        rungs.map(move |vnodes| {
            for (index, node) in nodes.iter().enumerate() {
                ring.trim(index, points_for(node, vnodes) as usize);
            }
            ring.loads()
        })
    }

    /// The flows of a transition at each of `rungs`, given the loads before it there.
    ///
    /// Keys move only to or from the points that come or go, so none moves needlessly.
    pub fn flows(&self, transition: &Transition, rungs: &[(u64, &Columns<Loads>)]) -> Vec<Columns<Flows>> {
        let counts = || rungs.iter().map(|rung| rung.0);
        let (old_nodes, new_nodes) = (transition.before.nodes(), transition.after.nodes());
        let afters = self.descend(new_nodes, counts());
        let Step::Replace(index) = transition.step else {
            let one_way = |(after, &(_, before)): (Columns<Loads>, &(u64, &Columns<Loads>))| {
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
        let two_way = |(after, both): (Columns<Loads>, Columns<Loads>)| {
            after.zip(&both, |after, both| {
                flows_from(
                    after,
                    both.0[index] + both.0[old_nodes.len()],
                    &carried_over(both, transition),
                    transition,
                )
            })
        };
        afters.zip(self.descend(&both, counts())).map(two_way).collect()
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

/// One cluster's ring, as a circular list from which points are unlinked.
struct LinkedRing<'a> {
    /// The places of the points that each node still has.
    places: Vec<&'a [u32]>,
    links: Vec<Link>,
    /// What each arc holds, and what each node does.
    sums: Columns<(Vec<Amount>, Loads)>,
}

#[derive(Clone, Copy)]
struct Link {
    previous: u32,
    next: u32,
    owner: u32,
}

impl<'a> LinkedRing<'a> {
    fn new(finest: &'a FinestRing, nodes: &[Node]) -> Self {
        let count = finest.amounts.keys.len() as u32;
        let stranger = nodes.len() as u32;
        let link = |place| Link {
            previous: (place + count - 1) % count,
            next: (place + 1) % count,
            owner: stranger,
        };
        let mut links: Vec<Link> = (0..count).map(link).collect();
        let places: Vec<&[u32]> = nodes.iter().map(|node| &finest.places[node.name.as_str()][..]).collect();
        for (owner, own) in (0..).zip(&places) {
            own.iter().for_each(|&place| links[place as usize].owner = owner);
        }
        let owners: Vec<u32> = links.iter().map(|link| link.owner).collect();
        let sums = finest
            .amounts
            .map(|arcs| (arcs.clone(), Loads::tally(nodes.len(), &owners, arcs.iter().copied())));
        let mut ring = Self { places, links, sums };
        (0..count).filter(|&place| owners[place as usize] == stranger).for_each(|place| ring.unlink(place));
        ring
    }

    fn trim(&mut self, node: usize, points: usize) {
        let (kept, dropped) = self.places[node].split_at(points);
        dropped.iter().for_each(|&place| self.unlink(place));
        self.places[node] = kept;
    }

    fn unlink(&mut self, place: u32) {
        let Link { previous, next, owner } = self.links[place as usize];
        self.links[previous as usize].next = next;
        self.links[next as usize].previous = previous;
        let heir = self.links[next as usize].owner;
        for (arcs, loads) in self.sums.iter_mut() {
            let amount = arcs[place as usize];
            arcs[next as usize] += amount;
            loads.0[owner as usize] -= amount;
            loads.0[heir as usize] += amount;
        }
    }

    fn loads(&self) -> Columns<Loads> {
        self.sums.map(|(_, loads)| loads.clone())
    }
}

/// The points of a cluster's ring.
pub(super) fn ring_size(cluster: &Cluster, vnodes: u64) -> usize {
    cluster.nodes().iter().map(|node| points_for(node, vnodes) as usize).sum()
}
