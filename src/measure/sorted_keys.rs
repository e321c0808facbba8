//! Sorted hashes with running totals, so that any arc's load is the difference of two totals.

use std::borrow::Cow;

use rayon::prelude::*;

use super::per_measure::{Amount, Amounts, PerMeasure};
use super::space::arcs_between;
use crate::workload::Weights;

/// Sorted keys count a ring in time that follows its points, not the keys.
pub(super) struct SortedKeys {
    hashes: Vec<u64>,
    /// For each weighting, the weight of the first 0, 1, 2, ... keys.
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
        order.par_sort_unstable_by_key(|&(hash, _)| hash);
        let running_totals_of = |weights: &Weights| {
            let (mut totals, mut total) = (vec![0; order.len() + 1], 0);
            for (entry, &(_, key)) in totals[1..].iter_mut().zip(&order) {
                total += weights.amounts[key as usize];
                *entry = total;
            }
            totals
        };
        let running_totals = weightings.par_iter().map(running_totals_of).collect();
        Self { hashes: order.iter().map(|&(hash, _)| hash).collect(), running_totals }
    }

    /// Returns the keys, and their weights, in the arc that ends at each point.
    pub fn sum_into_arcs(&self, points: &[u64]) -> Amounts {
        let (ranks, count) = (self.ranks(points), self.hashes.len());
        let keys = arcs_between(ranks.iter().map(|&rank| rank as Amount), count as Amount);
        let mut weighted = Vec::new();
        for totals in &self.running_totals {
            weighted.push(arcs_between(ranks.iter().map(|&rank| totals[rank].into()), totals[count].into()));
        }
        PerMeasure { space: None, keys, weighted }
    }

    /// Returns how many hashes are at or below each point. Each search gallops on from the last.
    fn ranks(&self, points: &[u64]) -> Vec<usize> {
        let usual_gap = self.hashes.len() / points.len() + 1;
        let (mut ranks, mut rank) = (Vec::with_capacity(points.len()), 0);
        for &point in points {
            let mut stride = usual_gap;
            while self.hashes.get(rank + stride).is_some_and(|&hash| hash <= point) {
                rank += stride;
                stride *= 2;
            }
            let window = &self.hashes[rank..(rank + stride).min(self.hashes.len())];
            rank += window.partition_point(|&hash| hash <= point);
            ranks.push(rank);
        }
        ranks
    }
}
