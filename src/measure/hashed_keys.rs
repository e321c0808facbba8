//! A trial's hashed keys, and how much of each measure falls in any arcs, buckets or other cells.
//!
//! Passes over the keys are parallel, and a thread that waits on one takes up other work. So
//! nothing here may block on a cache that is being filled: it could be waiting for itself.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rayon::prelude::*;

use super::sorted_keys::SortedKeys;
use super::{Amount, Column, PerMeasure, space};
use crate::hash::KeyHash;
use crate::placement::{PointIndex, Table};
use crate::workload::TrialKeys;
use crate::workload::file::KeySet;

/// The hashes of more keys than this are made again for each pass, if their order allows.
pub(crate) const MOST_KEPT: u64 = 1 << 24;
/// More keys than this are never sorted.
pub(crate) const MOST_SORTED: u64 = 1 << 27;
/// A sort costs about this many counting passes. Once that much has been spent on
/// passes, more rings are likely to follow, and the keys are sorted.
pub(crate) const PASSES_BEFORE_SORTING: usize = if cfg!(test) { 4 } else { 12 };
/// Keys are counted in blocks whose cell numbers stay in the first-level cache.
const BLOCK: usize = 1024;
/// The most buckets, over all sizes of table, whose amounts are remembered.
const MOST_BUCKETS: usize = 1 << 21;

/// An amount for each cell.
pub(crate) type Amounts = PerMeasure<Vec<Amount>>;
type Sums = PerMeasure<Vec<u64>>;

pub(crate) struct HashedKeys<'a> {
    pub trial_keys: &'a TrialKeys<'a>,
    pub key_hash: KeyHash,
    /// In the order of the trial_keys's weights.
    hashes: Option<Vec<u64>>,
    /// Kept only for a placement that takes all keys at once.
    keys: OnceLock<Arc<KeySet>>,
    passes: AtomicUsize,
    sorted: OnceLock<SortedKeys>,
    buckets: Mutex<HashMap<usize, Arc<Amounts>>>,
}

/// Some keys that follow each other in the order of the weights.
pub(super) struct Block<'a> {
    /// The place of the first.
    pub start: usize,
    pub hashes: &'a [u64],
    /// Empty unless [`HashedKeys::has_keys_in_blocks`].
    pub keys: &'a [&'a [u8]],
}

impl<'a> HashedKeys<'a> {
    pub fn new(trial_keys: &'a TrialKeys<'a>, key_hash: KeyHash) -> Self {
        Self::keeping(trial_keys.len() as u64 <= MOST_KEPT || trial_keys.is_shuffled(), trial_keys, key_hash)
    }

    /// For a single pass, which is faster if the hashes are never stored.
    pub fn for_one_pass(trial_keys: &'a TrialKeys<'a>, key_hash: KeyHash) -> Self {
        Self::keeping(false, trial_keys, key_hash)
    }

    fn keeping(keeps: bool, trial_keys: &'a TrialKeys<'a>, key_hash: KeyHash) -> Self {
        Self {
            trial_keys,
            key_hash,
            hashes: keeps.then(|| trial_keys.map(|keys, hashes| key_hash.of_all(keys, hashes))),
            keys: OnceLock::new(),
            passes: 0.into(),
            sorted: OnceLock::new(),
            buckets: Mutex::default(),
        }
    }

    /// Whether the blocks of a pass come with their keys.
    pub(super) fn has_keys_in_blocks(&self) -> bool {
        self.hashes.is_none() && !self.trial_keys.is_shuffled()
    }

    /// In the order of the weights.
    pub(super) fn hashes(&self) -> Cow<'_, [u64]> {
        match &self.hashes {
            Some(hashes) => hashes.into(),
            None => self.trial_keys.map(|keys, hashes| self.key_hash.of_all(keys, hashes)).into(),
        }
    }

    /// In the order of the weights.
    pub(super) fn keys(&self) -> &KeySet {
        self.keys.get_or_init(|| self.trial_keys.listing())
    }

    pub fn space(&self) -> Amount {
        self.key_hash.space()
    }

    /// Whether a column is reported as shares of 1 rather than as counts.
    pub fn is_shares(&self, column: Column) -> bool {
        match column {
            Column::Space => true,
            Column::Keys => false,
            Column::Weighted(index) => self.trial_keys.weightings[index].are_shares,
        }
    }

    /// What falls in the arc that ends at each point.
    pub fn weigh_arcs(&self, index: &PointIndex) -> Amounts {
        let is_time_to_sort = self.passes.fetch_add(1, Ordering::Relaxed) == PASSES_BEFORE_SORTING;
        if is_time_to_sort && self.trial_keys.len() as u64 <= MOST_SORTED {
            let sorted = SortedKeys::new(self.hashes(), &self.trial_keys.weightings);
            self.sorted.get_or_init(|| sorted);
        }
        let points = index.points();
        let counted = match self.sorted.get() {
            Some(sorted) => sorted.weigh_arcs(points),
            None => self.count_by_hash(
                points.len(),
                #[inline(always)]
                |hash| index.arc(hash),
            ),
        };
        PerMeasure { space: Some(space::of_arcs(points, self.space())), ..counted }
    }

    /// What falls in each bucket. Tables of one size share a single pass.
    pub fn weigh_buckets(&self, table: &Table) -> Arc<Amounts> {
        let size = table.owners().len();
        let known = || self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(amounts) = known().get(&size) {
            return amounts.clone();
        }
        let space = Some(space::of_buckets(size, self.space()).collect());
        let amounts = Arc::new(PerMeasure { space, ..self.count_by_hash(size, |hash| table.bucket(hash)) });
        let mut known = known();
        if known.keys().sum::<usize>() + size <= MOST_BUCKETS {
            known.insert(size, amounts.clone());
        }
        amounts
    }

    fn count_by_hash(&self, cells: usize, cell_of: impl Fn(u64) -> usize + Sync) -> Amounts {
        if self.hashes.is_none() && self.trial_keys.is_shuffled() && cells <= 1 << u16::BITS {
            return self.count_by_shuffling_cells(cells, cell_of);
        }
        self.count(cells, |block, found| {
            found.iter_mut().zip(block.hashes).for_each(|(cell, &hash)| *cell = cell_of(hash) as u32);
        })
    }

    /// Cell numbers take a quarter of the room of hashes, and so are quicker to shuffle.
    fn count_by_shuffling_cells(&self, cells: usize, cell_of: impl Fn(u64) -> usize + Sync) -> Amounts {
        let ranked = self.trial_keys.map(|keys, found: &mut [u16]| {
            let hashes = &mut [0; BLOCK][..keys.len()];
            self.key_hash.of_all(keys, hashes);
            found.iter_mut().zip(hashes).for_each(|(cell, hash)| *cell = cell_of(*hash) as u16);
        });
        self.sum_pieces(cells, |places, sums| self.add_up(places.start, &ranked[places], sums))
    }

    /// One pass: sums each measure by the cell that `classify` gives each key of a block.
    pub(super) fn count(&self, cells: usize, classify: impl Fn(&Block, &mut [u32]) + Sync) -> Amounts {
        let listed = (!self.has_keys_in_blocks()).then(|| self.hashes());
        self.sum_pieces(cells, |places, sums| {
            let (mut start, mut found) = (places.start, [0u32; BLOCK]);
            let mut next = |hashes: &[u64], keys: &[&[u8]]| {
                let found = &mut found[..hashes.len()];
                classify(&Block { start, hashes, keys }, found);
                self.add_up(start, found, sums);
                start += hashes.len();
            };
            if let Some(hashes) = &listed {
                return hashes[places].chunks(BLOCK).for_each(|hashes| next(hashes, &[]));
            }
            let mut hashes = [0; BLOCK];
            self.trial_keys.for_each_block(places, |keys| {
                self.key_hash.of_all(keys, &mut hashes[..keys.len()]);
                next(&hashes[..keys.len()], keys);
            });
        })
    }

    /// Shares the keys among the threads, each of which fills sums of its own.
    fn sum_pieces(&self, cells: usize, fill: impl Fn(Range<usize>, &mut Sums) + Sync) -> Amounts {
        let (keys, piece_len) = (self.trial_keys.len(), self.trial_keys.piece_len(4 * cells));
        let sum_piece = |start: usize| {
            let weighted = vec![vec![0; cells]; self.trial_keys.weightings.len()];
            let mut sums = PerMeasure { space: None, keys: vec![0; cells], weighted };
            fill(start..keys.min(start + piece_len), &mut sums);
            sums
        };
        let join = |a: Sums, b: Sums| a.zip(&b, |a, b| a.iter().zip(b).map(|(a, b)| a + b).collect());
        let sums =
            (0..keys).into_par_iter().step_by(piece_len).with_max_len(1).map(sum_piece).reduce_with(join);
        sums.unwrap_or_else(|| sum_piece(0)).map(|sums| sums.iter().map(|&sum| sum.into()).collect())
    }

    /// Adds the keys from `start` on, each to its cell.
    fn add_up(&self, start: usize, cells: &[impl Into<u32> + Copy], sums: &mut Sums) {
        add(&mut sums.keys, cells, std::iter::repeat(1));
        for (sums, weights) in sums.weighted.iter_mut().zip(&self.trial_keys.weightings) {
            add(sums, cells, weights.amounts[start..].iter().copied());
        }
    }
}

#[inline]
fn add(sums: &mut [u64], cells: &[impl Into<u32> + Copy], amounts: impl Iterator<Item = u64>) {
    cells.iter().zip(amounts).for_each(|(&cell, amount)| sums[cell.into() as usize] += amount);
}
