//! A ring whose points come and go, so that a change costs work in its own points alone.

use super::hashed_keys::HashedKeys;
use super::loads::Loads;
use super::per_measure::{Amount, PerMeasure};
use super::sorted_points::{Point, SortedPoints};
use crate::cluster::{Cluster, NO_OWNER, Node, Transition};
use crate::scheme::{LabelledPoints, points_for};
use crate::sort;

/// A changing ring is the points of a cluster's live nodes.
#[derive(Clone)]
pub(super) struct ChangingRing {
    source: LabelledPoints,
    vnodes: u64,
    points: SortedPoints,
    members: Members,
}

/// Each node is a member of the ring, and keeps that number while its index in the cluster shifts.
#[derive(Clone)]
struct Members {
    /// The index in the cluster of each member, or `NO_OWNER` for a number that is free.
    nodes: Vec<u32>,
    /// The numbers of those that have left, which newcomers take, so that the list grows no longer than the cluster.
    free: Vec<u32>,
}

/// What one change does to the ring.
struct PointChanges {
    leaving: Vec<Point>,
    arriving: Vec<Point>,
    members: Members,
}

impl ChangingRing {
    pub fn new(source: &LabelledPoints, vnodes: u64, cluster: &Cluster) -> Self {
        let members = Members { nodes: (0..cluster.len() as u32).collect(), free: Vec::new() };
        let mut ring =
            Self { source: source.clone(), vnodes, points: SortedPoints::new(Vec::new()), members };
        let mut points = Vec::new();
        for (member, node) in cluster.numbered() {
            points.extend(ring.points_of(member, node));
        }
        ring.points = SortedPoints::new(points);
        ring
    }

    pub fn len(&self) -> usize {
        self.points.len()
    }

    /// Follows a transition, brings `loads` up to date, and returns how much of each measure moved.
    /// On such a ring keys move only to or from the nodes that a change touches.
    pub fn follow(
        &mut self,
        hashed: &HashedKeys,
        loads: &mut PerMeasure<Loads>,
        transition: &Transition,
    ) -> PerMeasure<Amount> {
        let changes = self.changes_in(transition);
        let mut ends: Vec<_> =
            changes.leaving.iter().chain(&changes.arriving).map(|point| point.position).collect();
        sort::by_position(&mut ends, |&end| end);
        ends.dedup();
        self.points.fetch_near(&ends);
        // Only an arc that ends at a point which comes or goes can change its owner.
        let amounts = self.sum_into_arcs_ending_at(&ends, hashed);
        let old_owners = self.owners_at(&ends, &transition.before);
        self.points.change(&changes.leaving, &changes.arriving);
        self.members = changes.members;
        let new_owners = self.owners_at(&ends, &transition.after);

        for (loads, amounts) in loads.values_mut().zip(amounts.iter().map(|(_, amounts)| amounts)) {
            for (&owner, &amount) in old_owners.iter().zip(amounts) {
                loads.subtract(owner, amount);
            }
            *loads = loads.carried_over(transition);
            for (&owner, &amount) in new_owners.iter().zip(amounts) {
                loads.add(owner, amount);
            }
        }
        let has_moved =
            |&arc: &usize| transition.successors[old_owners[arc] as usize] != Some(new_owners[arc]);
        amounts.map(|amounts| (0..amounts.len()).filter(has_moved).map(|arc| amounts[arc]).sum())
    }

    fn points_of<'a>(&'a self, member: u32, node: &'a Node) -> impl Iterator<Item = Point> + 'a {
        let positions = self.source.of(&node.name, points_for(node, self.vnodes));
        positions.into_iter().zip(0..).map(move |(position, number)| Point { position, member, number })
    }

    fn changes_in(&self, transition: &Transition) -> PointChanges {
        let (mut leaving, mut arriving) = (Vec::new(), Vec::new());
        let (old_nodes, new_nodes) = (transition.before.nodes(), transition.after.nodes());
        let mut members = self.members.clone();
        let mut is_member = vec![false; new_nodes.len()];
        for (member, index) in (0..).zip(&mut members.nodes).filter(|(_, index)| **index != NO_OWNER) {
            let old = &old_nodes[*index as usize];
            *index = transition.successors[*index as usize].unwrap_or(NO_OWNER);
            let Some(new) = new_nodes.get(*index as usize) else {
                leaving.extend(self.points_of(member, old));
                members.free.push(member);
                continue;
            };
            is_member[*index as usize] = true;
            if !transition.untouched[*index as usize] {
                let kept = points_for(old, self.vnodes).min(points_for(new, self.vnodes)) as usize;
                leaving.extend(self.points_of(member, old).skip(kept));
                arriving.extend(self.points_of(member, new).skip(kept));
            }
        }
        for (index, newcomer) in transition.after.numbered().filter(|&(index, _)| !is_member[index as usize])
        {
            let member = members.free.pop().unwrap_or(members.nodes.len() as u32);
            members.nodes.resize(members.nodes.len().max(member as usize + 1), NO_OWNER);
            members.nodes[member as usize] = index;
            arriving.extend(self.points_of(member, newcomer));
        }
        PointChanges { leaving, arriving, members }
    }

    /// Each arc starts after the nearest earlier point of the ring, or the nearest earlier of `ends`.
    fn sum_into_arcs_ending_at(&self, ends: &[u64], hashed: &HashedKeys) -> PerMeasure<Vec<u128>> {
        let mut cuts = Vec::with_capacity(2 * ends.len() + 1);
        let cut_at = |cuts: &mut Vec<u64>, point: Option<&Point>| {
            let position = point.map(|point| point.position);
            if position > cuts.last().copied() {
                cuts.extend(position);
            }
        };
        let mut places = Vec::with_capacity(ends.len());
        for &end in ends {
            cut_at(&mut cuts, self.points.last_before(end));
            places.push(cuts.len());
            cuts.push(end);
        }
        cut_at(&mut cuts, self.points.last());
        hashed.sum_up_to_points(&cuts).map(|arcs| places.iter().map(|&place| arcs[place]).collect())
    }

    fn owners_at(&self, positions: &[u64], cluster: &Cluster) -> Vec<u32> {
        positions.iter().map(|&position| self.owner_at(position, cluster)).collect()
    }

    /// Of equal points, the one whose node has the smaller name wins.
    fn owner_at(&self, position: u64, cluster: &Cluster) -> u32 {
        let nodes =
            self.points.nearest(position).iter().map(|point| self.members.nodes[point.member as usize]);
        let name_of = |node: u32| &cluster.nodes()[node as usize].name;
        nodes
            .reduce(|owner, rival| if name_of(rival) < name_of(owner) { rival } else { owner })
            .unwrap_or(NO_OWNER)
    }
}
