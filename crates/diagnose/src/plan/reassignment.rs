//! New holders for each partition. The copies are evened out first, and then the leaders among those copies,
//! so nothing is copied for the sake of a leader.

use shardlab_core::cluster::Racks;

use shardlab_core::packing::{CannotDrain, Floors, Leeway, Problem, Rule};

/// A reassignment is the question of where the copies of some partitions should go. A slot has one copy.
pub(super) struct Reassignment<'a> {
    /// The holders of each partition, the preferred leader first.
    pub holders: &'a [Vec<u32>],
    /// For each measure that is to be evened out, the load of each partition.
    pub loads: &'a [Vec<u64>],
    pub leeways: &'a [Leeway],
    pub fair: &'a [f64],
    /// Whether each node must be given no copy and no lead.
    pub is_barred: &'a [bool],
    pub racks: &'a Racks,
    /// Whether each partition's copies must stay where they are.
    pub is_fixed: &'a [bool],
    pub most_copies: usize,
    pub fills_empty_nodes: bool,
}

/// An outcome is the planned holders.
pub(super) struct Outcome {
    /// Each copy that moves keeps its place in the list.
    pub holders: Vec<Vec<u32>>,
    pub leaders: Vec<u32>,
}

/// Returns the floors of partitions with these `loads`, over all their copies and over their leaders.
pub(super) fn floors(loads: &[u64], holders: &[Vec<u32>], is_fixed: &[bool], fair: &[f64]) -> Floors {
    let partitions: Vec<usize> =
        (0..holders.len()).flat_map(|partition| vec![partition; holders[partition].len()]).collect();
    let loads_of_copies: Vec<u64> = partitions.iter().map(|&partition| loads[partition]).collect();
    let are_copies_fixed: Vec<bool> = partitions.iter().map(|&partition| is_fixed[partition]).collect();
    let of_copies = Floors::new(&loads_of_copies, &holders.concat(), &are_copies_fixed, fair);
    let of_leaders = Floors::new(loads, &[], &[], fair);
    Floors { of_heaviest: of_copies.of_heaviest.max(of_leaders.of_heaviest), ..of_copies }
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
        let mut items_of: Vec<_> = self.holders.iter().map(|nodes| vec![0; nodes.len()]).collect();
        for (item, &(partition, place)) in copies.iter().enumerate() {
            items_of[partition][place] = item;
        }

        let keeps_spread = |item: usize, node: u32, owners: &[u32]| {
            let (partition, place) = copies[item];
            let mut nodes: Vec<_> = items_of[partition].iter().map(|&other| owners[other]).collect();
            let is_holder = nodes.contains(&node);
            nodes[place] = node;
            !is_holder
                && !self.is_barred[node as usize]
                && self.racks.spread_of(&nodes) >= self.racks.spread_of(&self.holders[partition])
        };
        let of_copies =
            |loads: &Vec<u64>| copies.iter().map(|&(partition, _)| loads[partition]).collect::<Vec<_>>();
        let problem = Problem {
            loads: &self.loads.iter().map(of_copies).collect::<Vec<_>>(),
            owners: &copies
                .iter()
                .map(|&(partition, place)| self.holders[partition][place])
                .collect::<Vec<_>>(),
            fair: self.fair,
            is_fixed: &copies.iter().map(|&(partition, _)| self.is_fixed[partition]).collect::<Vec<_>>(),
            leeways: self.leeways,
            fills_empty_nodes: self.fills_empty_nodes,
            rule: if copies.len() > self.holders.len() || self.is_barred.contains(&true) {
                Rule::Allowed(&keeps_spread)
            } else {
                Rule::Any
            },
            most_moves: self.most_copies,
        };
        let owners = problem.solve(target).map_err(|cause| match cause {
            CannotDrain::Item(item) => CannotDrain::Item(copies[item].0),
            too_many => too_many,
        })?;

        let mut holders = Vec::new();
        for (old, items) in self.holders.iter().zip(&items_of) {
            holders.push(in_old_places(old, items.iter().map(|&item| owners[item]).collect::<Vec<_>>()));
        }
        let leaders = holders.iter().map(|nodes| nodes[0]).collect();
        Ok(Outcome { holders, leaders })
    }

    fn even_leaders(&self, outcome: &mut Outcome, target: f64) -> Result<(), CannotDrain> {
        let mut candidates = outcome.holders.clone();
        for nodes in &mut candidates {
            nodes.retain(|&node| !self.is_barred[node as usize]);
        }
        let problem = Problem {
            loads: self.loads,
            leeways: self.leeways,
            owners: &outcome.leaders,
            fair: self.fair,
            is_fixed: self.is_fixed,
            rule: Rule::Listed(&candidates),
            most_moves: usize::MAX,
            fills_empty_nodes: false,
        };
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
