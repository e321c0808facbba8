//! The value of every metric in every trial, as the summaries and the comparisons need them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::trial_rows::{RowKey, TrialResults};

/// Samples are the values of every row so far.
pub(super) struct Samples {
    pub series: BTreeMap<RowKey, Series>,
    /// A shard need not start at trial 0.
    first_trial: Option<u64>,
    trials: usize,
}

/// A series is one row's values through the trials.
#[derive(Default)]
pub(super) struct Series {
    pub by_column: Vec<Column>,
    /// The first note that any trial gave.
    pub note: Option<Cow<'static, str>>,
}

/// A column holds one metric, trial by trial. A trial that gave no value has NaN, which takes less room than `None`.
#[derive(Clone, Default)]
pub(super) struct Column(Vec<f64>);

impl Column {
    pub fn into_values(mut self) -> Vec<f64> {
        self.0.retain(|value| !value.is_nan());
        self.0
    }

    /// Returns this less `other`, for each trial in which both have a value.
    pub fn differences_from(&self, other: &Self) -> Vec<f64> {
        let differences = self.0.iter().zip(&other.0).map(|(own, other)| own - other);
        differences.filter(|difference| !difference.is_nan()).collect()
    }
}

impl Samples {
    pub fn new(trials: u64) -> Self {
        Self { series: BTreeMap::new(), first_trial: None, trials: trials as usize }
    }

    /// Trials must come in order. One that is split between two shards comes twice.
    pub fn add(&mut self, results: TrialResults) {
        let place = results.trial.saturating_sub(*self.first_trial.get_or_insert(results.trial)) as usize;
        for row in results.rows {
            let series = self.series.entry(row.key).or_default();
            series.by_column.resize(row.values.len(), Column::default());
            for (Column(values), value) in series.by_column.iter_mut().zip(row.values) {
                let Some(value) = value else { continue };
                // Growing by doubling could take twice the room.
                if values.is_empty() {
                    values.reserve_exact(self.trials);
                }
                values.resize(place, f64::NAN);
                values.push(value);
            }
            series.note = series.note.take().or(row.note);
        }
    }

    pub fn keys(&self) -> Vec<RowKey> {
        self.series.keys().copied().collect()
    }
}
