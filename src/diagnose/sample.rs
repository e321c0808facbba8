//! The keys under study, and what they put on each node.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Layout, Quantity};
use crate::cluster::Cluster;
use crate::error::Result;
use crate::hash::Tag;
use crate::measure::{Amount, Balance, Loads};
use crate::memory;
use crate::placement::{NO_OWNER, Placement, Shape};
use crate::trial::Trial;
use crate::workload::file::KeySet;
use crate::workload::{Measure, Weights, Workload};

/// Keys looked up together.
const BLOCK: usize = 4096;

pub(crate) struct Sample {
    pub keys: Arc<KeySet>,
    weightings: Vec<Weights>,
}

/// One measure on each node.
#[derive(Clone)]
pub(crate) struct Tally {
    pub measure: Measure,
    pub loads: Loads,
    /// Whether it is reported as shares of 1, rather than as counts.
    pub are_shares: bool,
}

impl Tally {
    pub fn balance(&self, cluster: &Cluster) -> Balance {
        Balance::new(&self.loads, &cluster.fair_shares(), self.are_shares)
    }

    /// An amount of this measure as it is reported.
    pub fn quantity(&self, amount: Amount) -> Quantity {
        Quantity::new(self.measure, amount, self.are_shares.then(|| self.loads.total()))
    }

    /// Each node's share, and last that of nobody.
    pub fn shares(&self) -> Vec<f64> {
        let total = self.loads.total() as f64;
        self.loads.0.iter().map(|&load| load as f64 / total).collect()
    }

    /// The live node that is furthest over its fair load.
    pub fn worst(&self, cluster: &Cluster) -> usize {
        let ratio = |(index, node): (u32, &crate::Node)| {
            (index as usize, self.loads.0[index as usize] as f64 / node.weight)
        };
        cluster.live().map(ratio).min_by(|a, b| b.1.total_cmp(&a.1)).map_or(0, |worst| worst.0)
    }
}

/// Keys that always fall together: those of one hash tag, or one alone.
pub(super) struct Unit {
    /// The index of one of them.
    pub key: usize,
    /// Of each of the sample's measures.
    pub amounts: [u64; 3],
}

impl Sample {
    pub fn new(workload: &Workload, trial: Trial) -> Result<Self> {
        let keys = workload.keys();
        if !keys.is_stored() {
            let needed = keys.count().saturating_mul(2 * keys.key_bytes() + 48);
            memory::check(needed, memory::available(), "use fewer keys")?;
        }
        let trial_keys = workload.trial_keys(trial);
        Ok(Self { keys: trial_keys.listing(), weightings: trial_keys.weightings })
    }

    /// `keys` first, then those that weigh them; each with whether it is reported as shares.
    pub fn measures(&self) -> Vec<(Measure, bool)> {
        [(Measure::Keys, false)]
            .into_iter()
            .chain(self.weightings.iter().map(|each| (each.measure, each.are_shares)))
            .collect()
    }

    /// What one key adds to each of [`Sample::measures`].
    #[inline]
    pub fn amounts(&self, key: usize) -> [u64; 3] {
        let weight = |column: usize| self.weightings.get(column).map_or(0, |weights| weights.amounts[key]);
        [1, weight(0), weight(1)]
    }

    /// The weights of each key in turn, as they are reported.
    pub fn weights(&self) -> impl Iterator<Item = Vec<Quantity>> {
        let whole =
            |weights: &Weights| weights.are_shares.then(|| weights.amounts.iter().sum::<u64>().into());
        let columns: Vec<_> = self.weightings.iter().map(|weights| (weights, whole(weights))).collect();
        (0..self.keys.len()).map(move |key| {
            columns
                .iter()
                .map(|&(weights, whole)| Quantity::new(weights.measure, weights.amounts[key].into(), whole))
                .collect()
        })
    }

    pub fn owners(&self, placement: &Placement) -> Vec<u32> {
        let size = if placement.needs_all_keys() { self.keys.len() } else { BLOCK };
        let mut owners = vec![NO_OWNER; self.keys.len()];
        owners.par_chunks_mut(size).enumerate().for_each(|(block, owners)| {
            let keys: Vec<&[u8]> =
                (0..owners.len()).map(|offset| self.keys.key(block * size + offset)).collect();
            placement.owners_of_keys(&keys, owners);
        });
        owners
    }

    pub fn tallies(&self, layout: &Layout) -> Vec<Tally> {
        self.tallies_of(&self.owners(&layout.placement), layout.cluster.len())
    }

    pub(super) fn tallies_of(&self, owners: &[u32], nodes: usize) -> Vec<Tally> {
        let tally = |(column, (measure, are_shares)): (usize, (Measure, bool))| {
            let amounts = (0..owners.len()).map(|key| Amount::from(self.amounts(key)[column]));
            Tally { measure, loads: Loads::tally(nodes, owners, amounts), are_shares }
        };
        self.measures().into_iter().enumerate().map(tally).collect()
    }

    /// Each measure in each bucket of a table, as if the buckets were nodes.
    pub(super) fn tallies_by_slot(&self, placement: &Placement) -> Vec<Tally> {
        let Shape::Table(table) = placement.shape() else { return Vec::new() };
        let slot = |key| table.bucket(placement.hash_key(self.keys.key(key))) as u32;
        self.tallies_of(
            &(0..self.keys.len()).into_par_iter().map(slot).collect::<Vec<_>>(),
            table.owners().len(),
        )
    }

    pub(super) fn units(&self, tag: Tag) -> Units<'_> {
        let part = |key: usize| tag.hashed_part(self.keys.key(key));
        let all = || (0..self.keys.len()).into_par_iter();
        let mut by_tag = Vec::new();
        if tag != Tag::None && all().any(|key| part(key).len() < self.keys.key(key).len()) {
            by_tag = all().map(|key| (xxhash_rust::xxh3::xxh3_64(part(key)), key as u32)).collect();
            by_tag.par_sort_unstable();
        }
        Units { sample: self, by_tag }
    }
}

pub(super) struct Units<'a> {
    pub sample: &'a Sample,
    /// Each key's index, in order of a 64-bit hash of its tag. Empty if no key has one.
    by_tag: Vec<(u64, u32)>,
}

impl Units<'_> {
    pub fn for_each(&self, mut visit: impl FnMut(Unit)) {
        if self.by_tag.is_empty() {
            return (0..self.sample.keys.len())
                .for_each(|key| visit(Unit { key, amounts: self.sample.amounts(key) }));
        }
        for members in self.by_tag.chunk_by(|a, b| a.0 == b.0) {
            let add = |sum: [u64; 3], member: &(u64, u32)| {
                let amounts = self.sample.amounts(member.1 as usize);
                std::array::from_fn(|column| sum[column] + amounts[column])
            };
            visit(Unit { key: members[0].1 as usize, amounts: members.iter().fold([0; 3], add) });
        }
    }
}
