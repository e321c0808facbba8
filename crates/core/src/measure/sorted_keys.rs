//! Sorted hashes with running totals, so that any arc's load is the difference of two totals.

use std::borrow::Cow;

use rayon::prelude::*;

use super::per_measure::{Amount, Amounts, PerMeasure};
use super::space::arcs_between;
use crate::workload::Weights;

/// A search among so few keys reads one or two lines of the cache.
const KEYS_PER_PREFIX: usize = 8;

/// Sorted keys count a ring in time that follows its points, not the keys.
pub(super) struct SortedKeys {
    hashes: Vec<u64>,
    /// For each value of a hash's top bits, how many hashes have a smaller one.
    starts: Vec<u32>,
    shift: u32,
    /// For each weighting, the weight of the first 0, 1, 2, ... keys.
    running_totals: Vec<Vec<u64>>,
}

impl SortedKeys {
    pub fn new(hashes: Cow<[u64]>, weightings: &[Weights]) -> Self {
        if weightings.is_empty() {
            let mut hashes = hashes.into_owned();
            // The standard sort is a third quicker than the parallel one on a single thread.
            if rayon::current_num_threads() == 1 {
                hashes.sort_unstable();
            } else {
                hashes.par_sort_unstable();
            }
            return Self::with_index(hashes, Vec::new());
        }
        let mut order: Vec<(u64, u32)> = hashes.iter().copied().zip(0..).collect();
        order.par_sort_unstable_by_key(|&(hash, _)| hash);
        let running_totals_of = |weights: &Weights| {
            let mut totals = vec![0; order.len() + 1];
            let mut total = 0;
            for (entry, &(_, key)) in totals[1..].iter_mut().zip(&order) {
                total += weights.amounts[key as usize];
                *entry = total;
            }
            totals
        };
        let running_totals = weightings.par_iter().map(running_totals_of).collect();
        Self::with_index(order.iter().map(|&(hash, _)| hash).collect(), running_totals)
    }

    fn with_index(hashes: Vec<u64>, running_totals: Vec<Vec<u64>>) -> Self {
        let prefixes = (hashes.len() / KEYS_PER_PREFIX).next_power_of_two().max(2);
        let used_bits = u64::BITS - hashes.last().map_or(0, |last| last.leading_zeros());
        let shift = used_bits.saturating_sub(prefixes.ilog2());
        let mut starts = vec![0; prefixes + 1];
        for hash in &hashes {
            starts[(hash >> shift) as usize + 1] += 1;
        }
        for prefix in 1..starts.len() {
            starts[prefix] += starts[prefix - 1];
        }
        Self { hashes, starts, shift, running_totals }
    }

    /// Returns the keys, and their weights, in the arc that ends at each point.
    pub fn sum_into_arcs(&self, points: &[u64]) -> Amounts {
        let ranks = self.ranks(points);
        let count = self.hashes.len();
        let keys = arcs_between(ranks.iter().map(|&rank| rank as Amount), count as Amount);
        let mut weighted = Vec::new();
        for totals in &self.running_totals {
            weighted.push(arcs_between(ranks.iter().map(|&rank| totals[rank].into()), totals[count].into()));
        }
        PerMeasure { space: None, keys, weighted }
    }

    /// Returns how many hashes are at or below each point.
    fn ranks(&self, points: &[u64]) -> Vec<usize> {
        let rank_of = |&point: &u64| {
            let prefix = (point >> self.shift).min(self.starts.len() as u64 - 2) as usize;
            let start = self.starts[prefix] as usize;
            let end = self.starts[prefix + 1] as usize;
            start + self.hashes[start..end].partition_point(|&hash| hash <= point)
        };
        points.iter().map(rank_of).collect()
    }
}
