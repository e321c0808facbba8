//! One trial's keys, with their weights.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::file::KeySet;
use super::popularity::{Popularity, shuffle_into_ranks};
use super::{KeySource, Measure, Skew};
use crate::trial::Trial;

/// How one measure falls on the keys.
#[derive(Clone, Debug)]
pub(crate) enum Weighting {
    Drawn(Arc<Popularity>),
    /// As a file gave it, key by key.
    Counted(Measure, Arc<Vec<u64>>),
}

/// A weight for each key.
#[derive(Clone, Debug)]
pub(crate) struct Weights {
    pub measure: Measure,
    pub amounts: Arc<Vec<u64>>,
    /// Whether the amounts are probabilities, to be reported as shares of 1, rather than counts.
    pub are_shares: bool,
}

impl Weighting {
    pub fn measure(&self) -> Measure {
        match self {
            Self::Drawn(_) => Measure::Requests,
            Self::Counted(measure, _) => *measure,
        }
    }

    fn weights(&self, trial: Trial) -> Weights {
        match self {
            Self::Drawn(popularity) => popularity.weights(trial),
            Self::Counted(measure, amounts) => {
                Weights { measure: *measure, amounts: amounts.clone(), are_shares: false }
            }
        }
    }

    /// The bytes that it holds for each key: in all trials together, and in each.
    pub fn bytes_per_key(&self) -> (u64, u64) {
        match self {
            Self::Drawn(popularity) => (8, if popularity.is_sampled() { 8 } else { 0 }),
            Self::Counted(..) => (0, 0),
        }
    }

    /// Does the work that all trials share.
    pub fn prepare(&self) {
        if let Self::Drawn(popularity) = self {
            popularity.odds();
        }
    }

    pub fn skew(&self) -> Skew {
        match self {
            Self::Drawn(popularity) => popularity.skew(),
            Self::Counted(_, amounts) => {
                let total = amounts.iter().sum::<u64>() as f64;
                let shares = || amounts.iter().map(|&amount| amount as f64 / total);
                Skew {
                    collision: shares().map(|share| share * share).sum(),
                    hottest: shares().fold(0.0, f64::max),
                    total,
                }
            }
        }
    }
}

/// One trial's keys, with the weights of each workload that shares them.
pub(crate) struct TrialKeys<'a> {
    keys: &'a KeySource,
    trial: Trial,
    pub weightings: Vec<Weights>,
}

impl<'a> TrialKeys<'a> {
    pub fn new(
        keys: &'a KeySource,
        weightings: impl IntoIterator<Item = &'a Weighting>,
        trial: Trial,
    ) -> Self {
        Self { keys, trial, weightings: weightings.into_iter().map(|each| each.weights(trial)).collect() }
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
    pub fn piece_len(&self, least: usize) -> usize {
        match rayon::current_num_threads() {
            1 => self.len(),
            threads => self.len().div_ceil(8 * threads).max(least).max(8192),
        }
    }

    /// Visits the keys at `places` in blocks, as they are made.
    pub fn for_each_block(&self, places: Range<usize>, visit: impl FnMut(&[&[u8]])) {
        self.keys.for_each_block(self.trial, places, visit);
    }

    /// A value for each key, in the order of the weights. `fill` finds those of one block.
    pub fn map<T: Clone + Default + Send>(&self, fill: impl Fn(&[&[u8]], &mut [T]) + Sync) -> Vec<T> {
        let (mut values, piece_len) = (vec![T::default(); self.len()], self.piece_len(0));
        values.par_chunks_mut(piece_len).enumerate().for_each(|(piece, values)| {
            let (start, mut done) = (piece * piece_len, 0);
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
        match self.keys {
            KeySource::Stored(keys) => keys.clone(),
            KeySource::Generated { .. } => {
                let mut generated = KeySet::new();
                self.keys.for_each(self.trial, |key| _ = generated.push(key));
                if !self.is_shuffled() {
                    return Arc::new(generated);
                }
                let mut order = Vec::from_iter(0..self.len() as u32);
                shuffle_into_ranks(&mut order, self.trial);
                let mut ranked = KeySet::new();
                order.into_iter().for_each(|index| _ = ranked.push(generated.key(index as usize)));
                Arc::new(ranked)
            }
        }
    }

    /// No template makes the empty key, but a file may hold it.
    pub fn has_empty_key(&self) -> bool {
        matches!(self.keys, KeySource::Stored(keys) if keys.has_empty_key())
    }
}
