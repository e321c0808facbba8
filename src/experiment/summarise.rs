//! From each trial's values to the rows of the summary.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::expected::Expectations;
use super::observation::{Observation, Outline, PROPORTIONS, Subject};
use crate::results::{Statistics, SummaryRow, rounded};
use crate::theory::statistics::{mean, mean_interval, quantile, wilson_interval};

/// The values of every metric so far, in trial order.
pub(super) struct Samples {
    series: BTreeMap<Subject, Series>,
    trials: usize,
}

#[derive(Default)]
struct Series {
    by_metric: Vec<Vec<f64>>,
    note: Option<Cow<'static, str>>,
}

impl Samples {
    pub fn new(trials: u64) -> Self {
        Self { series: BTreeMap::new(), trials: trials as usize }
    }

    pub fn add(&mut self, observations: Vec<Observation>) {
        for observation in observations {
            let series = self.series.entry(observation.subject).or_default();
            series.by_metric.resize(observation.values.len(), Vec::new());
            for (values, value) in series.by_metric.iter_mut().zip(observation.values) {
                // Growing by doubling could take twice the room.
                if value.is_some() && values.is_empty() {
                    values.reserve_exact(self.trials);
                }
                values.extend(value);
            }
            series.note = series.note.take().or(observation.note);
        }
    }

    pub fn subjects(&self) -> Vec<Subject> {
        self.series.keys().copied().collect()
    }

    pub fn summarise(self, outline: &Outline, expectations: &Expectations) -> Vec<SummaryRow> {
        let none = Arc::<str>::from("");
        let summarise = |(subject, mut series): (Subject, Series)| {
            let expected = expectations.get(&subject).map_or(&[][..], Vec::as_slice);
            let row = |index: usize, metric: &Arc<str>, values: &mut [f64]| {
                let (theory, floor) = expected.get(index).copied().unwrap_or_default();
                SummaryRow {
                    cell: outline.cells[subject.cell].clone(),
                    change: outline.labels[&subject.event].clone(),
                    measure: subject.measure.map_or("", |measure| measure.name()).into(),
                    metric: metric.clone(),
                    trials: values.len() as u64,
                    statistics: statistics(values, PROPORTIONS.contains(&&**metric)),
                    theory: theory.map(as_printed),
                    floor: floor.map(as_printed),
                    note: series.note.clone().unwrap_or_default(),
                }
            };
            if subject.measure.is_none() {
                return vec![row(0, &none, &mut [])];
            }
            let measured = outline.metrics[&subject.sheet].iter().zip(&mut series.by_metric).enumerate();
            let measured = measured.filter(|(_, (_, values))| !values.is_empty());
            measured.map(|(index, (metric, values))| row(index, metric, values)).collect()
        };
        self.series.into_par_iter().flat_map_iter(summarise).collect()
    }
}

fn as_printed(value: f64) -> f64 {
    rounded(value, SummaryRow::DIGITS)
}

fn statistics(values: &mut [f64], is_proportion: bool) -> Option<Statistics> {
    if values.is_empty() {
        return None;
    }
    let mean = as_printed(mean(values));
    let interval = if is_proportion { Some(wilson_interval(values)) } else { mean_interval(values) };
    let interval = interval.map(|(low, high)| (as_printed(low), as_printed(high)));
    values.sort_unstable_by(f64::total_cmp);
    let [p05, p50, p95] = [0.05, 0.5, 0.95].map(|level| as_printed(quantile(values, level)));
    Some(Statistics { mean, interval, p05, p50, p95 })
}
