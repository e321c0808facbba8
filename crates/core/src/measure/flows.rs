//! How much passes between each pair of nodes in a change.
//!
//! Under modulo nearly every pair of nodes has a flow, so flows are made for one giving node at a
//! time and are never all held.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::per_measure::{Amount, Amounts, MeasureId};
use super::residues::TablePair;
use crate::cluster::{NO_OWNER, Transition};

/// Flows are everything that moves in a change, by its old owner and its new.
pub struct Flows {
    of_space: SpaceFlows,
    of_keys: PairSums,
    /// For each node before, the index of the node of that name after.
    successors: Vec<Option<u32>>,
}

pub(super) enum SpaceFlows {
    Listed(PairSums),
    Residues(TablePair),
    Unknown,
}

/// A flow is what passes from one node to another. [`Flows::amount`] gives each of its measures.
#[derive(Clone, Copy, Debug)]
pub struct Flow {
    /// The old owner's index before the change, or `NO_OWNER`.
    pub from: u32,
    /// The new owner's index after the change, or `NO_OWNER`.
    pub to: u32,
    space: Amount,
    /// Where the flow's keys are summed, if it has any.
    pair_of_keys: Option<usize>,
}

impl Flows {
    pub(super) fn new(of_space: SpaceFlows, of_keys: PairSums, transition: &Transition) -> Self {
        Self { of_space, of_keys, successors: transition.successors.clone() }
    }

    /// Whether each flow's part of the hash space is known.
    pub fn has_space(&self) -> bool {
        !matches!(self.of_space, SpaceFlows::Unknown)
    }

    /// Returns every flow, in order of its old owner and then of its new.
    pub fn iter(&self) -> impl Iterator<Item = Flow> {
        (0..self.successors.len() as u32).chain([NO_OWNER]).flat_map(|from| self.leaving(from))
    }

    pub fn amount(&self, flow: &Flow, id: MeasureId) -> Amount {
        match (id, flow.pair_of_keys) {
            (MeasureId::Space, _) => flow.space,
            (_, Some(pair)) => self.of_keys.amount(pair, id),
            (_, None) => 0,
        }
    }

    /// Whether something with these owners before and after has moved.
    pub fn is_move(&self, from: u32, to: u32) -> bool {
        is_move(&self.successors, from, to)
    }

    fn leaving(&self, from: u32) -> Vec<Flow> {
        let mut flows = Vec::new();
        let mut add_space = |to: u32, space: Amount| {
            if space > 0 && self.is_move(from, to) {
                flows.push(Flow { from, to, space, pair_of_keys: None });
            }
        };
        match &self.of_space {
            SpaceFlows::Listed(sums) => {
                for pair in sums.leaving(from) {
                    add_space(sums.pairs[pair].to, sums.amount(pair, MeasureId::Space));
                }
            }
            SpaceFlows::Residues(tables) => tables.for_each_piece_of(from, add_space),
            SpaceFlows::Unknown => {}
        }
        for pair in self.of_keys.leaving(from) {
            if self.of_keys.amount(pair, MeasureId::Keys) > 0 {
                flows.push(Flow {
                    from,
                    to: self.of_keys.pairs[pair].to,
                    space: 0,
                    pair_of_keys: Some(pair),
                });
            }
        }
        flows.sort_by_key(|flow| flow.to);
        flows.dedup_by(|part, kept| {
            let is_same_flow = part.to == kept.to;
            if is_same_flow {
                kept.space += part.space;
                kept.pair_of_keys = kept.pair_of_keys.or(part.pair_of_keys);
            }
            is_same_flow
        });
        flows
    }
}

fn is_move(successors: &[Option<u32>], from: u32, to: u32) -> bool {
    match successors.get(from as usize) {
        Some(&successor) => successor != Some(to),
        None => to != NO_OWNER,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Pair {
    from: u32,
    to: u32,
}

/// Pair sums are the amounts of the pieces that move, summed by their old and new owners.
pub(super) struct PairSums {
    /// The pairs, in order.
    pairs: Vec<Pair>,
    amounts: Amounts,
}

impl PairSums {
    /// `sum_by_class` sums the pieces into some count of classes, given the class of each.
    pub fn new(
        old_owners: &[u32],
        new_owners: &[u32],
        transition: &Transition,
        sum_by_class: impl FnOnce(usize, &[u32]) -> Amounts,
    ) -> Self {
        let pieces = || old_owners.iter().zip(new_owners).map(|(&from, &to)| Pair { from, to });
        let moves = |pair: &Pair| is_move(&transition.successors, pair.from, pair.to);
        let mut classes = FxHashMap::default();
        for pair in pieces().filter(moves) {
            classes.insert(pair, 0);
        }
        let mut pairs: Vec<Pair> = classes.keys().copied().collect();
        pairs.sort_unstable();
        classes.extend(pairs.iter().copied().zip(0..));

        // One more class takes all that stays.
        let staying = pairs.len() as u32;
        let class_of: Vec<u32> =
            pieces().map(|pair| if moves(&pair) { classes[&pair] } else { staying }).collect();
        drop(classes);
        Self { amounts: sum_by_class(pairs.len() + 1, &class_of), pairs }
    }

    /// Returns the indices of the pairs whose old owner is `from`.
    fn leaving(&self, from: u32) -> Range<usize> {
        self.pairs.partition_point(|pair| pair.from < from)
            ..self.pairs.partition_point(|pair| pair.from <= from)
    }

    fn amount(&self, pair: usize, id: MeasureId) -> Amount {
        self.amounts.get(id).map_or(0, |amounts| amounts[pair])
    }
}
