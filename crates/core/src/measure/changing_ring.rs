//! A ring whose points come and go, so that a change costs work in its own points alone.

use super::hashed_keys::HashedKeys;
use super::loads::Loads;
use super::movement::{MovedAmounts, Routes};
use super::per_measure::PerMeasure;
use super::sorted_points::{Point, SortedPoints};
use crate::cluster::{Cluster, NO_OWNER, Node, Transition};
use crate::placement::PointIndex;
use crate::scheme::{LabelledPoints, points_for};

/// A changing ring is the points of a cluster's live nodes.
#[derive(Clone)]
pub(super) struct ChangingRing {
    source: LabelledPoints,
    vnodes: u64,
    points: SortedPoints,
    /// The index in the cluster of each member, or `NO_OWNER` once it has left.
    node_of_member: Vec<u32>,
}

/// What one change does to the ring.
struct PointChanges {
    leaving: Vec<Point>,
    arriving: Vec<Point>,
    node_of_member: Vec<u32>,
}

impl ChangingRing {
    pub fn new(source: &LabelledPoints, vnodes: u64, cluster: &Cluster) -> Self {
        let node_of_member = (0..cluster.len() as u32).collect();
        let mut ring =
            Self { source: source.clone(), vnodes, points: SortedPoints::new(Vec::new()), node_of_member };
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

    /// Follows a transition, and returns what it moves. `loads` are those before it.
    pub fn follow(
        &mut self,
        hashed: &HashedKeys,
        loads: &PerMeasure<Loads>,
        transition: &Transition,
    ) -> PerMeasure<MovedAmounts> {
        let changes = self.changes_in(transition);
        let mut ends: Vec<_> =
            changes.leaving.iter().chain(&changes.arriving).map(|point| point.position).collect();
        ends.sort_unstable();
        ends.dedup();
        // Only an arc that ends at a point which comes or goes can change its owner.
        let amounts = self.sum_into_arcs_ending_at(&ends, hashed);
        let mut old_owners = self.owners_at(&ends, &transition.before);
        self.points.change(&changes.leaving, &changes.arriving);
        self.node_of_member = changes.node_of_member;
        let mut new_owners = self.owners_at(&ends, &transition.after);

        // Whatever else a node holds stays with it, and counts as one more piece.
        old_owners.extend(0..transition.before.len() as u32);
        new_owners.extend(transition.successors.iter().map(|successor| successor.unwrap_or(NO_OWNER)));
        let routes = Routes::new(transition);
        amounts.zip(loads, |in_arcs, loads| {
            let mut pieces = [in_arcs, loads.of_nodes()].concat();
            for (&owner, amount) in old_owners.iter().zip(in_arcs) {
                pieces[in_arcs.len() + owner as usize] -= amount;
            }
            routes.sum(&old_owners, &new_owners, &pieces)
        })
    }

    fn points_of<'a>(&'a self, member: u32, node: &'a Node) -> impl Iterator<Item = Point> + 'a {
        let positions = self.source.of(&node.name, points_for(node, self.vnodes));
        positions.into_iter().zip(0..).map(move |(position, number)| Point { position, member, number })
    }

    fn changes_in(&self, transition: &Transition) -> PointChanges {
        let (mut leaving, mut arriving) = (Vec::new(), Vec::new());
        let mut node_of_member = self.node_of_member.clone();
        let mut is_member = vec![false; transition.after.len()];
        for (member, index) in (0..).zip(&mut node_of_member).filter(|(_, index)| **index != NO_OWNER) {
            let old = &transition.before.nodes()[*index as usize];
            *index = transition.successors[*index as usize].unwrap_or(NO_OWNER);
            let Some(new) = transition.after.nodes().get(*index as usize) else {
                leaving.extend(self.points_of(member, old));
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
            arriving.extend(self.points_of(node_of_member.len() as u32, newcomer));
            node_of_member.push(index);
        }
        PointChanges { leaving, arriving, node_of_member }
    }

    /// Each arc starts after the nearest earlier point of the ring, or the nearest earlier of `ends`.
    fn sum_into_arcs_ending_at(&self, ends: &[u64], hashed: &HashedKeys) -> PerMeasure<Vec<u128>> {
        let mut cuts = ends.to_vec();
        cuts.extend(self.points.last().map(|last| last.position));
        for &end in ends {
            cuts.extend(self.points.last_before(end).map(|point| point.position));
        }
        cuts.sort_unstable();
        cuts.dedup();
        let places: Vec<_> = ends.iter().map(|end| cuts.partition_point(|cut| cut < end)).collect();
        hashed
            .sum_into_arcs(&PointIndex::new(cuts))
            .map(|arcs| places.iter().map(|&place| arcs[place]).collect())
    }

    fn owners_at(&self, positions: &[u64], cluster: &Cluster) -> Vec<u32> {
        positions.iter().map(|&position| self.owner_at(position, cluster)).collect()
    }

    /// Of equal points, the one whose node has the smaller name wins.
    fn owner_at(&self, position: u64, cluster: &Cluster) -> u32 {
        let mut clockwise = self.points.clockwise(position);
        let Some(nearest) = clockwise.next() else { return NO_OWNER };
        let name_of = |node: u32| &cluster.nodes()[node as usize].name;
        let mut owner = self.node_of_member[nearest.member as usize];
        for tied in clockwise.take_while(|point| point.position == nearest.position) {
            let rival = self.node_of_member[tied.member as usize];
            if name_of(rival) < name_of(owner) {
                owner = rival;
            }
        }
        owner
    }
}
