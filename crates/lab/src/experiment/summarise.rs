//! From each trial's values to the rows of the summary.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;
use shardlab_core::text::rounded;
use shardlab_core::theory::statistics::{mean, mean_interval, quantile, wilson_interval};

use super::compare::compare;
use super::is_one_draw;
use super::samples::{Samples, Series};
use super::trial_rows::{Expectations, Outline, RowKey};
use crate::results::{Recipe, ReplayEvent, ReplayRow, Results, Statistics, StepRow, SummaryRow, Unit};
use crate::study;

/// Returns the rows of both summaries and of the comparisons, and no others.
pub(super) fn summarise(
    samples: Samples,
    outline: &Outline,
    expectations: &Expectations,
    recipe: &Recipe,
) -> Results {
    let comparisons = compare(&samples, outline, recipe.baseline.as_deref());
    let units = study::metrics().into_iter().map(|metric| (metric.name, metric.unit)).collect();
    let summariser = Summariser { outline, expectations, units };
    let (of_steps, others): (Vec<_>, Vec<_>) =
        samples.series.into_iter().partition(|(key, _)| !outline.studies[key.study].steps.is_empty());
    let is_replay: Vec<bool> = outline.studies.iter().map(|study| study.is_replay()).collect();
    let (of_replays, others): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|(key, _)| is_replay[key.study]);
    let (windows, replays) = of_replays
        .into_par_iter()
        .flat_map_iter(|(key, series)| summariser.replay_rows(key, series))
        .partition(|row| row.start.is_some());
    Results {
        replays,
        windows,
        summary: others.into_par_iter().flat_map_iter(|(key, series)| summariser.rows(key, series)).collect(),
        steps: of_steps
            .into_par_iter()
            .flat_map_iter(|(key, series)| summariser.step_rows(key, series))
            .collect(),
        comparisons,
        ..Results::default()
    }
}

struct Summariser<'a> {
    outline: &'a Outline,
    expectations: &'a Expectations,
    units: HashMap<&'static str, Unit>,
}

impl Summariser<'_> {
    /// The first column of a step is its count of live nodes, which labels the rows of the others.
    fn step_rows(&self, key: RowKey, mut series: Series) -> Vec<StepRow> {
        let Some(label) = self.outline.studies[key.study].steps.get(key.event) else { return Vec::new() };
        let live_nodes = series
            .by_column
            .first_mut()
            .map(|counts| as_printed(mean(&std::mem::take(counts).into_values())));
        let rows = self.rows(key, series).into_iter();
        rows.map(|summary| StepRow { label: label.clone(), live_nodes, summary }).collect()
    }

    fn replay_rows(&self, key: RowKey, series: Series) -> Vec<ReplayRow> {
        let Some(ReplayEvent { run, start, .. }) = self.outline.studies[key.study].replay_event(key.event)
        else {
            return Vec::new();
        };
        self.rows(key, series)
            .into_iter()
            .map(|summary| ReplayRow { run: run.clone(), start, summary })
            .collect()
    }

    /// Returns a row for each metric that has values, or the one row that marks something unsupported.
    fn rows(&self, key: RowKey, series: Series) -> Vec<SummaryRow> {
        let study = &self.outline.studies[key.study];
        let change = study.change_of(key.event);
        let is_one_draw = is_one_draw(series.note.as_deref());
        let without_figures = |metric: Arc<str>| SummaryRow {
            cell: self.outline.cells[key.cell].clone(),
            change: change.clone(),
            measure: key.measure.map_or("", |measure| measure.name()).into(),
            metric,
            trials: 0,
            statistics: None,
            theory: None,
            floor: None,
            note: series.note.clone().unwrap_or_default(),
        };
        if key.measure.is_none() {
            return vec![without_figures("".into())];
        }
        let expected = self.expectations.get(&key).map_or(&[][..], Vec::as_slice);
        let mut rows = Vec::with_capacity(study.columns.len());
        for (column, (metric, values)) in study.columns.iter().zip(series.by_column).enumerate() {
            let mut values = values.into_values();
            if values.is_empty() {
                continue;
            }
            let expected = expected.get(column).copied().unwrap_or_default();
            let mut statistics = statistics(&mut values, self.units.get(&**metric).copied());
            statistics.interval = statistics.interval.filter(|_| !is_one_draw);
            rows.push(SummaryRow {
                trials: values.len() as u64,
                statistics: Some(statistics),
                theory: expected.theory.map(as_printed),
                floor: expected.floor.map(as_printed),
                ..without_figures(metric.clone())
            });
        }
        rows
    }
}

pub(super) fn as_printed(value: f64) -> f64 {
    rounded(value, SummaryRow::DIGITS)
}

fn statistics(values: &mut [f64], unit: Option<Unit>) -> Statistics {
    let mean = as_printed(mean(values));
    let interval =
        if unit == Some(Unit::YesOrNo) { Some(wilson_interval(values)) } else { mean_interval(values) };
    let interval = interval.map(|(low, high)| (as_printed(low), as_printed(high)));
    values.sort_unstable_by(f64::total_cmp);
    // Every percentile of equal values is their mean, which spares most rows of one trial three roundings.
    let are_equal = values[0] == values[values.len() - 1];
    let [p05, p50, p95] =
        [0.05, 0.5, 0.95].map(|level| if are_equal { mean } else { as_printed(quantile(values, level)) });
    Statistics { mean, interval, p05, p50, p95 }
}
