//! A trial's hashed keys, and how much of each measure falls in any arcs, buckets or other cells.
//!
//! Passes over the keys are parallel, and a thread that waits on one takes up other work. So
//! nothing here may block on a cache that is being filled: it could be waiting for itself.

use std::borrow::{Borrow, Cow};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::*;

use super::per_measure::{Amount, Amounts, PerMeasure};
use super::sorted_keys::SortedKeys;
use super::space;
use crate::hash::KeyHash;
use crate::lock::locked;
use crate::placement::{PointIndex, Table};
use crate::workload::TrialKeys;
use crate::workload::file::KeySet;

/// The hashes of more keys than this are made again for each pass, if their order allows.
pub const MOST_KEPT: u64 = 1 << 24;
/// More keys than this are never sorted.
pub const MOST_SORTED: u64 = 1 << 27;
/// A sort costs about this many counting passes. Once that much has been spent on
/// passes, more rings are likely to follow, and the keys are sorted.
pub const PASSES_BEFORE_SORTING: usize = if cfg!(test) { 4 } else { 12 };
/// Keys are counted in blocks whose cell numbers stay in the first-level cache.
pub(super) const BLOCK: usize = 1024;
/// The most buckets, over all sizes of table, whose amounts are remembered.
const MOST_BUCKETS: usize = 1 << 21;

/// The sums of one thread. Keys and their weights fit 64 bits, which is quicker to add.
type Sums = PerMeasure<Vec<u64>>;

/// Writes the cell of each hash.
type FindCells<'a> = dyn Fn(&[u64], &mut [u32]) + Sync + 'a;

/// Hashed keys are one trial's keys under one way of hashing. They can be summed into any cells,
/// and all the schemes that hash alike share them.
pub struct HashedKeys<'a> {
    pub keys: &'a TrialKeys,
    pub key_hash: KeyHash,
    /// The hashes in the order of the weights, unless they are made again for each pass.
    hashes: Option<Vec<u64>>,
    /// The keys' text, which is made only for a placement that takes all keys at once.
    listing: OnceLock<Arc<KeySet>>,
    /// How many rings have been counted so far.
    ring_passes: AtomicUsize,
    sorted: OnceLock<SortedKeys>,
    /// The amounts in the buckets of each size of table that has been counted.
    by_table_size: Mutex<HashMap<usize, Arc<Amounts>>>,
}

/// A block is some keys that follow each other in the order of the weights.
pub(super) struct Block<'a> {
    /// The index of the first key.
    pub start: usize,
    pub hashes: &'a [u64],
    /// The keys' text, which is empty unless [`HashedKeys::has_text_in_blocks`].
    pub keys: &'a [&'a [u8]],
}

impl<'a> HashedKeys<'a> {
    /// Hashes the keys once and keeps the hashes, unless there are very many.
    pub fn new(keys: &'a TrialKeys, key_hash: KeyHash) -> Self {
        let mut hashed = Self::unstored(keys, key_hash);
        if keys.len() as u64 <= MOST_KEPT || keys.is_shuffled() {
            hashed.hashes = Some(hashed.hashes().into_owned());
        }
        hashed
    }

    /// Hashes the keys again in each pass. For a single pass that is faster, and it takes no memory.
    pub fn unstored(keys: &'a TrialKeys, key_hash: KeyHash) -> Self {
        Self {
            keys,
            key_hash,
            hashes: None,
            listing: OnceLock::new(),
            ring_passes: 0.into(),
            sorted: OnceLock::new(),
            by_table_size: Mutex::default(),
        }
    }

    /// Whether the blocks of a pass come with the text of their keys.
    pub(super) fn has_text_in_blocks(&self) -> bool {
        self.hashes.is_none() && !self.keys.is_shuffled()
    }

    /// Returns every key's hash, in the order of the weights.
    pub(super) fn hashes(&self) -> Cow<'_, [u64]> {
        match &self.hashes {
            Some(hashes) => hashes.into(),
            None => self.keys.map(|keys, hashes| self.key_hash.of_all(keys, hashes)).into(),
        }
    }

    /// Returns every key's text, in the order of the weights.
    pub fn listing(&self) -> &KeySet {
        self.listing.get_or_init(|| self.keys.listing())
    }

    /// Has the keys sorted for the very next ring, if enough will follow it to repay that.
    pub(super) fn expect_rings(&self, rings: usize) {
        if rings > PASSES_BEFORE_SORTING {
            self.ring_passes.fetch_max(PASSES_BEFORE_SORTING, Ordering::Relaxed);
        }
    }

    /// Returns what falls in the arc that ends at each point.
    pub(super) fn sum_into_arcs(&self, index: &PointIndex) -> Amounts {
        self.sum_into_arcs_by(index.points(), || index)
    }

    /// Does the same for points in ascending order, which get an index only if the keys are not sorted.
    pub(super) fn sum_up_to_points(&self, points: &[u64]) -> Amounts {
        self.sum_into_arcs_by(points, || PointIndex::new(points.to_vec()))
    }

    fn sum_into_arcs_by<Index: Borrow<PointIndex>>(
        &self,
        points: &[u64],
        index: impl FnOnce() -> Index,
    ) -> Amounts {
        let is_time_to_sort = self.ring_passes.fetch_add(1, Ordering::Relaxed) == PASSES_BEFORE_SORTING;
        if is_time_to_sort && self.keys.len() as u64 <= MOST_SORTED {
            let sorted = SortedKeys::new(self.hashes(), &self.keys.weightings);
            self.sorted.get_or_init(|| sorted);
        }
        let counted = match self.sorted.get() {
            Some(sorted) => sorted.sum_into_arcs(points),
            None => {
                let index = index();
                let index: &PointIndex = index.borrow();
                self.sum_by_hash(points.len(), &|hashes, cells| index.arcs(hashes, cells))
            }
        };
        PerMeasure { space: Some(space::of_arcs(points, self.key_hash.space())), ..counted }
    }

    /// Returns what falls in each bucket. Tables of one size share a single pass.
    pub(super) fn sum_into_buckets(&self, table: &Table) -> Arc<Amounts> {
        let size = table.owners().len();
        if let Some(amounts) = locked(&self.by_table_size).get(&size) {
            return amounts.clone();
        }
        let space = Some(space::of_buckets(size, self.key_hash.space()).collect());
        let amounts = Arc::new(PerMeasure {
            space,
            ..self.sum_by_hash(size, &|hashes, cells| table.buckets(hashes, cells))
        });
        let mut known = locked(&self.by_table_size);
        if known.keys().sum::<usize>() + size <= MOST_BUCKETS {
            known.insert(size, amounts.clone());
        }
        amounts
    }

    fn sum_by_hash(&self, cells: usize, find_cells: &FindCells) -> Amounts {
        if self.hashes.is_some() || !self.keys.is_shuffled() {
            return self.sum_by_block(cells, |block, found| find_cells(block.hashes, found));
        }
        // A shuffle waits for memory, so it is given the keys' cells, in as few bits as hold them.
        if cells <= usize::from(u16::MAX) {
            self.sum_shuffled(cells, find_cells, |cell| cell as u16)
        } else {
            self.sum_shuffled(cells, find_cells, |cell| cell)
        }
    }

    fn sum_shuffled<Cell>(
        &self,
        cells: usize,
        find_cells: &FindCells,
        narrowed: impl Fn(u32) -> Cell + Sync,
    ) -> Amounts
    where
        Cell: Copy + Default + Send + Sync + Into<u32>,
    {
        let cell_of_key = self.keys.map(|keys, cells| {
            let (hashes, found) = (&mut [0; BLOCK][..keys.len()], &mut [0; BLOCK][..keys.len()]);
            self.key_hash.of_all(keys, hashes);
            find_cells(hashes, found);
            for (cell, &mut found) in cells.iter_mut().zip(found) {
                *cell = narrowed(found);
            }
        });
        self.sum_by_key(cells, &cell_of_key)
    }

    /// Sums each measure into `cells`, given the cell of every key. It needs no hashes.
    pub(super) fn sum_by_key(&self, cells: usize, cell_of_key: &[impl Copy + Into<u32> + Sync]) -> Amounts {
        self.sum_in_parallel(cells, &|indices, sums| self.add_up(indices.start, &cell_of_key[indices], sums))
    }

    /// Makes one pass, and sums each measure into the cell that `classify` gives each key of a block.
    pub(super) fn sum_by_block(&self, cells: usize, classify: impl Fn(&Block, &mut [u32]) + Sync) -> Amounts {
        let all_hashes = (!self.has_text_in_blocks()).then(|| self.hashes());
        self.sum_in_parallel(cells, &|indices, sums| {
            let mut found = [0; BLOCK];
            self.for_each_block(indices, all_hashes.as_deref(), |block| {
                let found = &mut found[..block.hashes.len()];
                classify(block, found);
                self.add_up(block.start, found, sums);
            });
        })
    }

    /// Visits the keys at `indices`. Without `all_hashes` they are made and hashed as they come.
    fn for_each_block(
        &self,
        indices: Range<usize>,
        all_hashes: Option<&[u64]>,
        mut visit: impl FnMut(&Block),
    ) {
        let mut start = indices.start;
        if let Some(all_hashes) = all_hashes {
            for hashes in all_hashes[indices].chunks(BLOCK) {
                visit(&Block { start, hashes, keys: &[] });
                start += hashes.len();
            }
            return;
        }
        let mut buffer = [0; BLOCK];
        self.keys.for_each_block(indices, |keys| {
            let hashes = &mut buffer[..keys.len()];
            self.key_hash.of_all(keys, hashes);
            visit(&Block { start, hashes, keys });
            start += keys.len();
        });
    }

    /// Shares the keys among the threads, each of which fills sums of its own, and adds those up.
    fn sum_in_parallel(&self, cells: usize, fill: &(dyn Fn(Range<usize>, &mut Sums) + Sync)) -> Amounts {
        let keys = self.keys.len();
        let task_len = self.keys.task_len(4 * cells);
        let sum_from = |start: usize| {
            let weighted = vec![vec![0; cells]; self.keys.weightings.len()];
            let mut sums = PerMeasure { space: None, keys: vec![0; cells], weighted };
            fill(start..keys.min(start + task_len), &mut sums);
            sums
        };
        let add_cells = |a: &Vec<u64>, b: &Vec<u64>| a.iter().zip(b).map(|(a, b)| a + b).collect();
        let tasks = (0..keys).into_par_iter().step_by(task_len).with_max_len(1);
        let total = tasks.map(sum_from).reduce_with(|a, b| a.zip(&b, add_cells));
        total.unwrap_or_else(|| sum_from(0)).map(|sums| sums.iter().copied().map(Amount::from).collect())
    }

    /// Adds the keys from index `start` on, each to its cell.
    fn add_up(&self, start: usize, cells: &[impl Copy + Into<u32>], sums: &mut Sums) {
        add_to_cells(&mut sums.keys, cells, std::iter::repeat(1));
        for (sums, weights) in sums.weighted.iter_mut().zip(&self.keys.weightings) {
            add_to_cells(sums, cells, weights.amounts[start..].iter().copied());
        }
    }
}

#[inline]
fn add_to_cells(sums: &mut [u64], cells: &[impl Copy + Into<u32>], amounts: impl Iterator<Item = u64>) {
    for (&cell, amount) in cells.iter().zip(amounts) {
        sums[cell.into() as usize] += amount;
    }
}
