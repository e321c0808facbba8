//! From each trial's values to each scheme's paired difference from the baseline.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;
use shardlab_core::theory::paired::{PairedTest, holm};

use super::is_one_draw;
use super::samples::Samples;
use super::summarise::as_printed;
use super::trial_rows::{Outline, RowKey};
use crate::results::{Cell, ComparisonRow, ReplayEvent};

/// A comparison sets one metric of one row against the same of the baseline.
struct Comparison {
    key: RowKey,
    baseline_key: RowKey,
    column: usize,
    test: PairedTest,
    p_adjusted: Option<f64>,
}

/// Returns the rows in the order of the cells. Where the baseline has no figure, there is no row.
///
/// A row is set against the same under the `baseline` scheme, and a run against its baseline route in the same cell.
pub(super) fn compare(samples: &Samples, outline: &Outline, baseline: Option<&str>) -> Vec<ComparisonRow> {
    let baseline_cells = baseline_cells(&outline.cells, baseline.unwrap_or_default());
    let events: Vec<Vec<ReplayEvent>> =
        outline.studies.iter().map(|study| study.replay_events().collect()).collect();
    let of_row = |key: RowKey| {
        let replay = events[key.study].get(key.event);
        let under_scheme = baseline_cells[key.cell].map(|cell| RowKey { cell, ..key });
        let under_route = replay.and_then(|event| event.baseline).map(|event| RowKey { event, ..key });
        let is_window = replay.is_some_and(|event| event.start.is_some());
        let baselines =
            under_scheme.into_iter().chain(under_route).filter(move |&other| other != key && !is_window);
        baselines.flat_map(move |other| compare_row(samples, outline, key, other))
    };
    let mut comparisons: Vec<Comparison> = samples.keys().into_par_iter().flat_map_iter(of_row).collect();
    adjust(&mut comparisons);

    let baseline: Arc<str> = baseline.unwrap_or_default().into();
    let mut rows = Vec::with_capacity(comparisons.len());
    for Comparison { key, baseline_key, column, test, p_adjusted } in comparisons {
        let study = &outline.studies[key.study];
        let run_of = |key: RowKey| events[key.study].get(key.event).map(|event| event.run.clone());
        let baseline_route =
            run_of(baseline_key).filter(|_| baseline_key.cell == key.cell).map(|run| run.route);
        rows.push(ComparisonRow {
            cell: outline.cells[key.cell].clone(),
            step: study.steps.get(key.event).cloned(),
            run: run_of(key),
            change: if events[key.study].is_empty() { study.events[key.event].clone() } else { "".into() },
            measure: key.measure.map_or("", |measure| measure.name()).into(),
            metric: study.columns[column].clone(),
            baseline: baseline_route.unwrap_or(baseline.clone()),
            difference: as_printed(test.difference),
            interval: test.interval.map(|(low, high)| (as_printed(low), as_printed(high))),
            p_value: test.p_value.map(as_printed),
            p_adjusted: p_adjusted.map(as_printed),
        });
    }
    rows
}

/// Returns, for each cell, the baseline's cell on the same cluster and under the same workload.
fn baseline_cells(cells: &[Arc<Cell>], baseline: &str) -> Vec<Option<usize>> {
    let mut by_setting = HashMap::new();
    for (index, cell) in cells.iter().enumerate() {
        if cell.scheme.to_string() == baseline {
            by_setting.insert((&cell.cluster, &cell.workload), index);
        }
    }
    cells.iter().map(|cell| by_setting.get(&(&cell.cluster, &cell.workload)).copied()).collect()
}

fn compare_row(samples: &Samples, outline: &Outline, key: RowKey, baseline_key: RowKey) -> Vec<Comparison> {
    let Some(of_baseline) = samples.series.get(&baseline_key) else { return Vec::new() };
    // The first column of a step is its count of live nodes, which is no result.
    let first_metric = usize::from(!outline.studies[key.study].steps.is_empty());
    let has_one_draw =
        [&samples.series[&key], of_baseline].iter().any(|series| is_one_draw(series.note.as_deref()));
    let pairs = samples.series[&key].by_column.iter().zip(&of_baseline.by_column);
    let mut comparisons = Vec::new();
    for (column, (own, other)) in pairs.enumerate().skip(first_metric) {
        let differences = own.differences_from(other);
        if !differences.is_empty() {
            let mut test = PairedTest::of(&differences);
            if has_one_draw {
                (test.interval, test.p_value) = (None, None);
            }
            comparisons.push(Comparison { key, baseline_key, column, test, p_adjusted: None });
        }
    }
    comparisons
}

/// A family is all the schemes, or all the routes, that are set against one figure of the baseline.
fn adjust(comparisons: &mut [Comparison]) {
    let family_of = |comparison: &Comparison| {
        (comparison.baseline_key, comparison.column, comparison.key.cell == comparison.baseline_key.cell)
    };
    let mut tested: Vec<_> = comparisons.iter_mut().filter(|each| each.test.p_value.is_some()).collect();
    tested.sort_by_key(|comparison| family_of(comparison));
    for family in tested.chunk_by_mut(|a, b| family_of(a) == family_of(b)) {
        let p_values: Vec<_> = family.iter().filter_map(|comparison| comparison.test.p_value).collect();
        for (comparison, adjusted) in family.iter_mut().zip(holm(&p_values)) {
            comparison.p_adjusted = Some(adjusted);
        }
    }
}
