//! New holders for each partition. The copies are evened out first, and then the leaders among those copies,
//! so nothing is copied for the sake of a leader.

use super::packing::{CannotDrain, Problem, Rule};
use crate::cluster::Racks;

/// A reassignment is the question of where the copies of some partitions should go. A slot has one copy.
pub(super) struct Reassignment<'a> {
    /// The holders of each partition, the preferred leader first.
    pub holders: &'a [Vec<u32>],
    /// For each measure that is to be evened out, the load of each partition.
    pub loads: &'a [Vec<u64>],
    pub fair: &'a [f64],
    pub racks: &'a Racks,
    /// Whether each partition's copies must stay where they are.
    pub is_fixed: &'a [bool],
    pub most_copies: usize,
}

/// An outcome is the planned holders, and what bounds each measure.
pub(super) struct Outcome {
    /// Each copy that moves keeps its place in the list.
    pub holders: Vec<Vec<u32>>,
    pub leaders: Vec<u32>,
    pub floors: Vec<Floors>,
}

/// Floors are the max/means of one measure that no plan goes below.
#[derive(Clone, Copy)]
pub(super) struct Floors {
    pub of_heaviest: f64,
    pub of_fixed: f64,
}

impl Reassignment<'_> {
    /// In an error, the item is a partition.
    pub fn solve(&self, target: f64) -> Result<Outcome, CannotDrain> {
        let mut outcome = self.even_copies(target)?;
        if self.holders.iter().any(|nodes| nodes.len() > 1) {
            self.even_leaders(&mut outcome, target)?;
        }
        Ok(outcome)
    }

    fn even_copies(&self, target: f64) -> Result<Outcome, CannotDrain> {
        // Of equal items the first moves, so followers come before leaders.
        let mut copies = Vec::new();
        for (partition, nodes) in self.holders.iter().enumerate() {
            copies.extend((0..nodes.len()).map(|place| (partition, place)));
        }
        copies.sort_by_key(|&(_, place)| place == 0);
        let mut items_of = Vec::from_iter(self.holders.iter().map(|nodes| vec![0; nodes.len()]));
        for (item, &(partition, place)) in copies.iter().enumerate() {
            items_of[partition][place] = item;
        }

        let keeps_spread = |item: usize, node: u32, owners: &[u32]| {
            let (partition, place) = copies[item];
            let mut nodes = Vec::from_iter(items_of[partition].iter().map(|&other| owners[other]));
            let is_holder = nodes.contains(&node);
            nodes[place] = node;
            !is_holder && self.racks.spread_of(&nodes) >= self.racks.spread_of(&self.holders[partition])
        };
        let of_copies =
            |loads: &Vec<u64>| Vec::from_iter(copies.iter().map(|&(partition, _)| loads[partition]));
        let problem = Problem {
            loads: &Vec::from_iter(self.loads.iter().map(of_copies)),
            owners: &Vec::from_iter(copies.iter().map(|&(partition, place)| self.holders[partition][place])),
            fair: self.fair,
            is_fixed: &Vec::from_iter(copies.iter().map(|&(partition, _)| self.is_fixed[partition])),
            rule: if copies.len() > self.holders.len() { Rule::Allowed(&keeps_spread) } else { Rule::Any },
            most_moves: self.most_copies,
        };
        let owners = problem.solve(target).map_err(|cause| match cause {
            CannotDrain::Item(item) => CannotDrain::Item(copies[item].0),
            too_many => too_many,
        })?;

        let mut holders = Vec::new();
        for (old, items) in self.holders.iter().zip(&items_of) {
            holders.push(in_old_places(old, Vec::from_iter(items.iter().map(|&item| owners[item]))));
        }
        let floors_of = |measure| Floors {
            of_heaviest: problem.floor_of_heaviest(measure),
            of_fixed: problem.floor_of_fixed(measure),
        };
        let leaders = holders.iter().map(|nodes| nodes[0]).collect();
        Ok(Outcome { holders, leaders, floors: (0..self.loads.len()).map(floors_of).collect() })
    }

    fn even_leaders(&self, outcome: &mut Outcome, target: f64) -> Result<(), CannotDrain> {
        let problem = Problem {
            loads: self.loads,
            owners: &outcome.leaders,
            fair: self.fair,
            is_fixed: self.is_fixed,
            rule: Rule::Listed(&outcome.holders),
            most_moves: usize::MAX,
        };
        for (measure, floors) in outcome.floors.iter_mut().enumerate() {
            floors.of_heaviest = floors.of_heaviest.max(problem.floor_of_heaviest(measure));
        }
        outcome.leaders = problem.solve(target)?;
        Ok(())
    }
}

/// Returns the `new` holders with each old one in its old place. One copy may have gone where another left.
fn in_old_places(old: &[u32], mut new: Vec<u32>) -> Vec<u32> {
    for (place, node) in old.iter().enumerate() {
        if let Some(found) = new.iter().position(|other| other == node) {
            new.swap(place, found);
        }
    }
    new
}
