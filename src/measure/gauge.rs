//! A trial's keys, hashed once, and how much of each measure falls in any arcs or buckets.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::sorted_keys::SortedKeys;
use super::{Amount, Column, Columns, space};
use crate::hash::KeyHash;
use crate::scheme::{Placement, PointIndex, Shape, Table};
use crate::workload::Population;

/// A sort costs about this many counting passes. Once that much has been spent on
/// passes, more rings are likely to follow, and the keys are sorted.
const PASSES_BEFORE_SORTING: usize = 4;
/// Keys are counted in blocks whose cell numbers stay in the first-level cache.
const BLOCK: usize = 2048;

/// An amount for each arc or bucket.
pub(crate) type Amounts = Columns<Vec<Amount>>;

pub(crate) struct Gauge<'a> {
    pub population: &'a Population<'a>,
    pub key_hash: KeyHash,
    /// In the order of the population's weights.
    hashes: Vec<u64>,
    /// Kept only for a placement that takes all keys at once.
    keys: OnceLock<Vec<Box<[u8]>>>,
    passes: AtomicUsize,
    sorted: OnceLock<SortedKeys>,
    buckets: Mutex<HashMap<usize, Arc<OnceLock<Arc<Amounts>>>>>,
}

impl<'a> Gauge<'a> {
    pub fn new(population: &'a Population<'a>, key_hash: KeyHash) -> Self {
        let hashes = population.map(|key| key_hash.of(key));
        Self {
            population,
            key_hash,
            hashes,
            keys: OnceLock::new(),
            passes: 0.into(),
            sorted: OnceLock::new(),
            buckets: Mutex::default(),
        }
    }

    pub fn hashes(&self) -> &[u64] {
        &self.hashes
    }

    pub fn space(&self) -> Amount {
        self.key_hash.space()
    }

    /// Whether a column is reported as shares of 1 rather than as counts.
    pub fn is_shares(&self, column: Column) -> bool {
        match column {
            Column::Space => true,
            Column::Keys => false,
            Column::Weighted(index) => self.population.weightings[index].are_shares,
        }
    }

    /// What falls in the arc that ends at each point.
    pub fn weigh_arcs(&self, index: &PointIndex) -> Amounts {
        let points = index.points();
        let counted = if self.passes.fetch_add(1, Ordering::Relaxed) < PASSES_BEFORE_SORTING {
            self.count(points.len(), |hash| index.arc(hash))
        } else {
            let sorted =
                self.sorted.get_or_init(|| SortedKeys::new(&self.hashes, &self.population.weightings));
            sorted.weigh_arcs(points)
        };
        Columns { space: Some(space::of_arcs(points, self.space())), ..counted }
    }

    /// What falls in each bucket. Tables of one size share a single pass.
    pub fn weigh_buckets(&self, table: &Table) -> Arc<Amounts> {
        let size = table.owners().len();
        let entry =
            self.buckets.lock().unwrap_or_else(PoisonError::into_inner).entry(size).or_default().clone();
        let weigh = || {
            let space = space::of_buckets(size, self.space()).collect();
            Arc::new(Columns { space: Some(space), ..self.count(size, |hash| table.bucket(hash)) })
        };
        entry.get_or_init(weigh).clone()
    }

    /// The owner of each key, in the order of the weights.
    pub fn owners(&self, placement: &Placement) -> Vec<u32> {
        match placement.shape() {
            Shape::OpaqueOnKeys(lookup) => self.population.map(|key| lookup.owner(key)),
            Shape::Assigned(assign) => {
                let keys = self.keys.get_or_init(|| self.population.map(|key| key.into()));
                assign.owners(&Vec::from_iter(keys.iter().map(|key| &**key)), &self.hashes)
            }
            _ => self.hashes.iter().map(|&hash| placement.owner_of_hash(hash)).collect(),
        }
    }

    /// Gives `sum` the amount of each key, once for each measure that counts keys.
    pub fn by_key<T>(&self, sum: impl Fn(KeyAmounts) -> T) -> Columns<T> {
        let weightings = &self.population.weightings;
        Columns {
            space: None,
            keys: sum(KeyAmounts(None)),
            weighted: weightings
                .iter()
                .map(|weights| sum(KeyAmounts(Some(weights.amounts.iter()))))
                .collect(),
        }
    }

    fn count(&self, cells: usize, cell_of: impl Fn(u64) -> usize) -> Amounts {
        let weightings = &self.population.weightings;
        let mut sums = Columns {
            space: None,
            keys: vec![0u64; cells],
            weighted: vec![vec![0; cells]; weightings.len()],
        };
        let mut found = [0u32; BLOCK];
        for (block, hashes) in self.hashes.chunks(BLOCK).enumerate() {
            let found = &mut found[..hashes.len()];
            found.iter_mut().zip(hashes).for_each(|(cell, &hash)| *cell = cell_of(hash) as u32);
            found.iter().for_each(|&cell| sums.keys[cell as usize] += 1);
            for (sums, weights) in sums.weighted.iter_mut().zip(weightings) {
                let weights = &weights.amounts[block * BLOCK..];
                found.iter().zip(weights).for_each(|(&cell, weight)| sums[cell as usize] += weight);
            }
        }
        sums.map(|sums| sums.iter().map(|&sum| sum.into()).collect())
    }
}

/// Each key's weight, or an endless run of ones.
pub(crate) struct KeyAmounts<'a>(Option<std::slice::Iter<'a, u64>>);

impl Iterator for KeyAmounts<'_> {
    type Item = Amount;

    #[inline]
    fn next(&mut self) -> Option<Amount> {
        self.0.as_mut().map_or(Some(1), |weights| weights.next().map(|&weight| weight.into()))
    }
}
