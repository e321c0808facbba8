//! One trial's keys, with their weights.

use std::sync::Arc;

use super::file::KeySet;
use super::popularity::{Popularity, shuffle_into_ranks};
use super::{KeySource, Measure, Skew};
use crate::Trial;

/// How one measure falls on the keys.
#[derive(Clone, Debug)]
pub(crate) enum Weighting {
    Drawn(Arc<Popularity>),
    /// As a file gave it, key by key.
    Counted(Measure, Arc<[u64]>),
}

/// A weight for each key.
#[derive(Clone, Debug)]
pub(crate) struct Weights {
    pub measure: Measure,
    pub amounts: Arc<[u64]>,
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
pub(crate) struct Population<'a> {
    keys: &'a KeySource,
    trial: Trial,
    pub weightings: Vec<Weights>,
}

impl<'a> Population<'a> {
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

    /// A value for each key, in the order of the weights.
    ///
    /// Drawn weights go by rank and are shared between trials; it is the keys that are shuffled.
    pub fn map<T>(&self, mut value: impl FnMut(&[u8]) -> T) -> Vec<T> {
        let mut values = Vec::with_capacity(self.len());
        self.keys.for_each(self.trial, |key| values.push(value(key)));
        if !self.weightings.is_empty() && !self.keys.is_stored() {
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
                let order = self.map(|key| generated.push(key) as u32);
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
