//! One trial's keys, with their weights.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::file::KeySet;
use super::keys::KeySource;
use super::measure::Measure;
use super::popularity::{Popularity, Skew, Weights, shuffle_into_ranks};
use super::sizes::Sizes;
use crate::error::Result;
use crate::memory;
use crate::placement::AllKeys;
use crate::trial::Trial;

/// A weighting says how one measure falls on the keys, in every trial.
#[derive(Clone, Debug)]
pub enum Weighting {
    /// Requests follow a law, such as Zipf's.
    Drawn(Arc<Popularity>),
    /// Sizes follow a law.
    Sized(Sizes),
    /// A file gave the amount of each key.
    Counted(Measure, Arc<Vec<u64>>),
}

impl Weighting {
    pub fn measure(&self) -> Measure {
        match self {
            Self::Drawn(_) => Measure::Requests,
            Self::Sized(_) => Measure::Bytes,
            Self::Counted(measure, _) => *measure,
        }
    }

    fn weights(&self, trial: Trial) -> Weights {
        match self {
            Self::Drawn(popularity) => popularity.weights(trial),
            Self::Sized(sizes) => sizes.weights(trial),
            Self::Counted(measure, amounts) => {
                Weights { measure: *measure, amounts: amounts.clone(), are_shares: false }
            }
        }
    }

    /// Returns the bytes for each key that all trials share.
    pub fn shared_bytes_per_key(&self) -> u64 {
        if matches!(self, Self::Drawn(_)) { 8 } else { 0 }
    }

    /// Returns the bytes for each key that every trial in flight holds for itself.
    pub fn trial_bytes_per_key(&self) -> u64 {
        match self {
            Self::Drawn(popularity) if popularity.sampled_requests().is_some() => 8,
            Self::Sized(_) => 8,
            _ => 0,
        }
    }

    /// Does the work that all trials share.
    pub fn prepare(&self) {
        if let Self::Drawn(popularity) = self {
            popularity.odds();
        }
    }

    /// Returns `None` where theory has nothing to say.
    pub fn skew(&self) -> Option<Skew> {
        match self {
            Self::Drawn(popularity) => Some(popularity.skew()),
            Self::Sized(sizes) => sizes.skew(),
            Self::Counted(_, amounts) => {
                let total = amounts.iter().sum::<u64>() as f64;
                let shares = || amounts.iter().map(|&amount| amount as f64 / total);
                Some(Skew {
                    collision: shares().map(|share| share * share).sum(),
                    hottest: shares().fold(0.0, f64::max),
                    total,
                })
            }
        }
    }
}

/// Trial keys are the keys of one trial, with the weights of each workload that shares them.
#[derive(Clone)]
pub struct TrialKeys {
    keys: KeySource,
    trial: Trial,
    pub weightings: Vec<Weights>,
    /// Whether a user collected the keys, so that some may be missing. Otherwise a template made them.
    pub are_collected: bool,
}

impl TrialKeys {
    pub fn new<'a>(
        keys: &KeySource,
        weightings: impl IntoIterator<Item = &'a Weighting>,
        trial: Trial,
    ) -> Self {
        let weightings = weightings.into_iter().map(|weighting| weighting.weights(trial)).collect();
        Self {
            keys: keys.named_for(trial),
            trial,
            weightings,
            are_collected: keys.is_stored() && keys.count() > 0,
        }
    }

    /// With no keys, only the hash space can be measured.
    pub fn none(trial: Trial) -> Self {
        Self::new(&KeySource::Stored(Arc::new(KeySet::new())), [], trial)
    }

    /// Returns the same keys held in memory, so that any of them can be named.
    pub fn in_memory(&self) -> Result<Self> {
        self.keys.check_fits_in_memory()?;
        Ok(Self { keys: KeySource::Stored(self.listing()), ..self.clone() })
    }

    /// Returns the reasons to think that a file did not hold keys at all, as sentences.
    pub fn doubts(&self) -> &[String] {
        match &self.keys {
            KeySource::Stored(keys) => &keys.doubts,
            _ => &[],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether a file gave requests, but one for each key, so that they have no weighting of their own.
    pub fn has_one_request_each(&self) -> bool {
        let has_weighting = self.weightings.iter().any(|weights| weights.measure == Measure::Requests);
        !has_weighting && matches!(&self.keys, KeySource::Stored(keys) if keys.requests.is_some())
    }

    /// Returns the keys as a scheme that goes by load sees them.
    pub fn with_hashes<'a>(&'a self, hashes: &'a [u64]) -> AllKeys<'a> {
        let [requests, bytes] = [Measure::Requests, Measure::Bytes]
            .map(|measure| self.weightings.iter().find(|weights| weights.measure == measure));
        let are_shares = requests.is_some_and(|weights| weights.are_shares);
        AllKeys {
            hashes,
            requests: requests.map(|weights| &weights.amounts),
            are_shares,
            bytes: bytes.map(|weights| &weights.amounts),
        }
    }

    pub fn trial(&self) -> Trial {
        self.trial
    }

    pub fn len(&self) -> usize {
        self.keys.count() as usize
    }

    /// Whether the weights come in another order than the keys are made in. Drawn weights go by
    /// rank and are shared between trials; it is the keys that are shuffled.
    pub fn is_shuffled(&self) -> bool {
        !self.weightings.is_empty() && !self.keys.is_stored()
    }

    /// How many keys to give a thread at a time: at least `least`, and few enough to keep all busy.
    pub fn task_len(&self, least: usize) -> usize {
        match rayon::current_num_threads() {
            1 => self.len().max(1),
            threads => self.len().div_ceil(8 * threads).max(least).max(8192),
        }
    }

    /// Visits the keys at `places` in blocks, as they are made.
    pub fn for_each_block(&self, places: Range<usize>, visit: impl FnMut(&[&[u8]])) {
        self.keys.for_each_block(self.trial, places, visit);
    }

    pub fn try_for_each(&self, visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.keys.try_for_each(self.trial, visit)
    }

    /// A value for each key, in the order of the weights. `fill` finds those of one block.
    pub fn map<T: Clone + Default + Send>(&self, fill: impl Fn(&[&[u8]], &mut [T]) + Sync) -> Vec<T> {
        let mut values = vec![T::default(); self.len()];
        let task_len = self.task_len(0);
        values.par_chunks_mut(task_len).enumerate().for_each(|(task, values)| {
            let start = task * task_len;
            let mut done = 0;
            self.for_each_block(start..start + values.len(), |keys| {
                fill(keys, &mut values[done..done + keys.len()]);
                done += keys.len();
            });
        });
        if self.is_shuffled() {
            shuffle_into_ranks(&mut values, self.trial);
        }
        values
    }

    /// The keys themselves, in the order of the weights.
    pub fn listing(&self) -> Arc<KeySet> {
        match &self.keys {
            KeySource::Stored(keys) => keys.clone(),
            KeySource::Generated { .. } => {
                let mut generated = KeySet::new();
                self.keys.for_each(self.trial, |key| {
                    generated.push(key);
                });
                if !self.is_shuffled() {
                    return Arc::new(generated);
                }
                let mut order: Vec<_> = (0..self.len() as u32).collect();
                shuffle_into_ranks(&mut order, self.trial);
                let mut ranked = KeySet::new();
                for index in order {
                    ranked.push(generated.key(index as usize));
                }
                Arc::new(ranked)
            }
        }
    }

    /// No template makes the empty key, but a file may hold it.
    pub fn has_empty_key(&self) -> bool {
        matches!(&self.keys, KeySource::Stored(keys) if keys.has_empty_key())
    }
}

impl KeySource {
    /// Refuses generated keys that are too many to hold with their text and weights.
    pub fn check_fits_in_memory(&self) -> Result<()> {
        if self.is_stored() {
            return Ok(());
        }
        // Shuffled keys are held twice while they are put in order of rank.
        let needed = self.count().saturating_mul(2 * self.key_bytes() + 48);
        memory::check(needed, memory::available(), "use fewer keys")
    }
}
