//! Sorted hashes with running totals, so that any arc's load is the difference of two totals.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::per_measure::{Amount, Amounts, PerMeasure};
use super::space::arcs_between;
use crate::memory::{FETCHED, fetch};
use crate::sort::Prefixes;
use crate::vector::Vectors;
use crate::workload::Weights;

/// A prefix has at most this many keys on average.
const KEYS_PER_PREFIX: usize = 8;
/// Up to this many keys are compared with a point all at once, so they need no order among themselves.
const WINDOW: usize = 2 * KEYS_PER_PREFIX;

/// Sorted keys count a ring in time that follows its points, not the keys.
pub(super) struct SortedKeys {
    hashes: Hashes,
    /// For each prefix, how many hashes have a smaller one.
    starts: Vec<u32>,
    prefixes: Prefixes,
    /// For each weighting, the weight of the first 0, 1, 2, ... keys.
    running_totals: Vec<Vec<u64>>,
}

/// The hashes are in the order of their prefixes. Those of one prefix are sorted if there are weights, or
/// more of them than a window holds.
enum Hashes {
    /// Most rings have 32 bits. A search waits for memory, so half the room is nearly half the time.
    Narrow(Vec<u32>),
    Wide(Vec<u64>),
}

impl SortedKeys {
    pub fn new(hashes: Cow<[u64]>, weightings: &[Weights]) -> Self {
        let greatest = hashes.iter().copied().max().unwrap_or(0);
        let prefixes = Prefixes::new(hashes.len() / KEYS_PER_PREFIX, greatest);
        let starts = prefixes.starts(hashes.iter().copied());
        if weightings.is_empty() {
            let hashes = match hashes {
                // Hashes that nobody else keeps may be too many to hold twice.
                Cow::Owned(mut hashes) => {
                    hashes.par_sort_unstable();
                    Hashes::Wide(hashes)
                }
                _ if greatest <= u32::MAX.into() => {
                    Hashes::Narrow(by_prefix(hashes.iter().map(|&hash| hash as u32), prefixes, &starts))
                }
                _ => Hashes::Wide(by_prefix(hashes.iter().copied(), prefixes, &starts)),
            };
            return Self { hashes, starts, prefixes, running_totals: Vec::new() };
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
        let hashes = Hashes::Wide(order.iter().map(|&(hash, _)| hash).collect());
        Self { hashes, starts, prefixes, running_totals }
    }

    /// Returns the keys, and their weights, in the arc that ends at each point.
    pub fn sum_into_arcs(&self, points: &[u64]) -> Amounts {
        let ranks = self.ranks(points);
        let count = self.starts[self.starts.len() - 1] as usize;
        let keys = arcs_between(ranks.iter().map(|&rank| rank as Amount), count as Amount);
        let mut weighted = Vec::new();
        for totals in &self.running_totals {
            weighted.push(arcs_between(ranks.iter().map(|&rank| totals[rank].into()), totals[count].into()));
        }
        PerMeasure { space: None, keys, weighted }
    }

    /// Returns how many hashes are at or below each point.
    fn ranks(&self, points: &[u64]) -> Vec<usize> {
        match &self.hashes {
            Hashes::Narrow(hashes) => self.ranks_among(hashes, points),
            Hashes::Wide(hashes) => self.ranks_among(hashes, points),
        }
    }

    fn ranks_among<Hash: Copy + Into<u64>>(&self, hashes: &[Hash], points: &[u64]) -> Vec<usize> {
        let bounds_of = |&point: &u64| {
            let prefix = self.prefixes.of(point).min(self.starts.len() as u64 - 2) as usize;
            self.starts[prefix] as usize..self.starts[prefix + 1] as usize
        };
        let mut ranks = Vec::with_capacity(points.len());
        for points in points.chunks(FETCHED) {
            let bounds: Vec<_> = points.iter().map(bounds_of).collect();
            let hash_at = |place: usize| hashes.get(place).map_or(0, |&hash| hash.into());
            fetch(bounds.iter().map(|bounds| hash_at(bounds.start) ^ hash_at(bounds.start + WINDOW - 1)));
            Vectors::best().run(
                #[inline(always)]
                || {
                    for (&point, bounds) in points.iter().zip(bounds) {
                        ranks.push(rank(point, hashes, bounds));
                    }
                },
            );
        }
        ranks
    }
}

/// `bounds` are the places of the hashes that have the point's prefix.
#[inline(always)]
fn rank<Hash: Copy + Into<u64>>(point: u64, hashes: &[Hash], bounds: Range<usize>) -> usize {
    let is_up_to_point = |hash: &Hash| (*hash).into() <= point;
    let start = bounds.start;
    let within_prefix = match hashes[start..].first_chunk::<WINDOW>() {
        _ if bounds.len() > WINDOW => hashes[bounds].partition_point(is_up_to_point),
        // Hashes of later prefixes are above the point, so they add nothing.
        Some(window) => window.iter().filter(|hash| is_up_to_point(hash)).count(),
        None => hashes[bounds].iter().filter(|hash| is_up_to_point(hash)).count(),
    };
    start + within_prefix
}

fn by_prefix<Hash: Copy + Ord + Into<u64>>(
    hashes: impl ExactSizeIterator<Item = Hash> + Clone,
    prefixes: Prefixes,
    starts: &[u32],
) -> Vec<Hash> {
    let mut dealt = prefixes.deal(hashes, starts.to_vec(), |&hash| hash.into());
    for bounds in starts.windows(2).filter(|bounds| (bounds[1] - bounds[0]) as usize > WINDOW) {
        dealt[bounds[0] as usize..bounds[1] as usize].sort_unstable();
    }
    dealt
}

#[test]
fn ranks_are_those_of_a_plain_count() {
    use crate::hash::splitmix::draw;
    for (count, bits) in [(1, 64), (5, 2), (300, 3), (3000, 8), (3000, 32), (4000, 64)] {
        let hashes: Vec<u64> = (0..count).map(|index| draw(bits, index) >> (64 - bits)).collect();
        let near = hashes.iter().step_by(7).flat_map(|&hash| [hash.wrapping_sub(1), hash]);
        let points: Vec<u64> = near.chain([0, u64::MAX]).collect();
        let plain: Vec<_> =
            points.iter().map(|point| hashes.iter().filter(|&hash| hash <= point).count()).collect();
        assert_eq!(SortedKeys::new((&hashes).into(), &[]).ranks(&points), plain);
        assert_eq!(SortedKeys::new(hashes.into(), &[]).ranks(&points), plain);
    }
}
