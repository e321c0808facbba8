//! Sorted hashes with running totals: any arc's load is a difference of two of them.

use std::borrow::Cow;

use rayon::prelude::*;

use super::hashed_keys::Amounts;
use super::{Amount, PerMeasure};
use crate::workload::Weights;

pub(super) struct SortedKeys {
    hashes: Vec<u64>,
    /// For each weighting, the weight of the first 0, 1, ... keys.
    running_totals: Vec<Vec<u64>>,
}

impl SortedKeys {
    pub fn new(hashes: Cow<[u64]>, weightings: &[Weights]) -> Self {
        if weightings.is_empty() {
            let mut hashes = hashes.into_owned();
            hashes.par_sort_unstable();
            return Self { hashes, running_totals: Vec::new() };
        }
        let mut order: Vec<(u64, u32)> = hashes.iter().copied().zip(0..).collect();
        order.par_sort_unstable_by_key(|entry| entry.0);
        let running = |weights: &Weights| {
            let totals = order.iter().scan(0, |total, &(_, key)| {
                *total += weights.amounts[key as usize];
                Some(*total)
            });
            std::iter::once(0).chain(totals).collect()
        };
        let running_totals = weightings.par_iter().map(running).collect();
        Self { hashes: order.iter().map(|entry| entry.0).collect(), running_totals }
    }

    pub fn weigh_arcs(&self, points: &[u64]) -> Amounts {
        let ranks = self.ranks(points);
        let count = self.hashes.len();
        let weigh = |totals: &Vec<u64>| {
            arcs_between(ranks.iter().map(|&rank| totals[rank].into()), totals[count].into())
        };
        PerMeasure {
            space: None,
            keys: arcs_between(ranks.iter().map(|&rank| rank as Amount), count as Amount),
            weighted: self.running_totals.iter().map(weigh).collect(),
        }
    }

    /// How many hashes are at or below each point. Each search gallops on from the last.
    fn ranks(&self, points: &[u64]) -> Vec<usize> {
        let usual_gap = self.hashes.len() / points.len() + 1;
        let mut rank = 0;
        let next = |&point: &u64| {
            let mut stride = usual_gap;
            while self.hashes.get(rank + stride).is_some_and(|&hash| hash <= point) {
                rank += stride;
                stride *= 2;
            }
            rank += self.hashes[rank..(rank + stride).min(self.hashes.len())]
                .partition_point(|&hash| hash <= point);
            rank
        };
        points.iter().map(next).collect()
    }
}

/// Turns the amount up to each point into the amount of each arc. The first arc wraps.
pub(super) fn arcs_between(up_to: impl Iterator<Item = Amount>, total: Amount) -> Vec<Amount> {
    let mut previous = 0;
    let mut arcs: Vec<Amount> =
        up_to.map(|amount| amount - std::mem::replace(&mut previous, amount)).collect();
    arcs[0] += total - previous;
    arcs
}
