//! `comparison.csv`: how each scheme differs from the baseline, trial for trial.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use shardlab_core::error::{Result, bail};

use super::reader::{check_figures, original_text, read_rows_in_two_parts};
use super::replay::StoredRun;
use super::{Cell, Line, RunLabel, StepLabel};

pub(crate) const COMPARISON: &str = "comparison.csv";

/// A comparison row gives one metric of one cell, less that of the baseline on the same cluster and workload.
pub struct ComparisonRow {
    pub cell: Arc<Cell>,
    /// It is set for a step of a scenario.
    pub step: Option<StepLabel>,
    /// It is set for a run of a replay. The `baseline` is then a scheme or a route.
    pub run: Option<RunLabel>,
    pub change: Arc<str>,
    pub measure: Arc<str>,
    pub metric: Arc<str>,
    pub baseline: Arc<str>,
    pub difference: f64,
    pub interval: Option<(f64, f64)>,
    pub p_value: Option<f64>,
    /// It allows for the other schemes that are set against the baseline in the same figure.
    pub p_adjusted: Option<f64>,
}

#[derive(Deserialize)]
struct StoredComparison {
    scenario: String,
    step: Option<u64>,
    change: String,
    measure: String,
    metric: String,
    baseline: String,
    difference: f64,
    ci_low: Option<f64>,
    ci_high: Option<f64>,
    p_value: Option<f64>,
    p_adjusted: Option<f64>,
}

impl ComparisonRow {
    /// Only the comparisons of an experiment with a replay have the columns of runs.
    pub fn header(has_runs: bool) -> Vec<u8> {
        let own = "scenario,step,change,measure,metric,baseline,difference,ci_low,ci_high,p_value,p_adjusted";
        Line::header(own.split(',').chain(RunLabel::COLUMNS.into_iter().filter(|_| has_runs)))
    }

    pub fn write(&self, out: &mut Vec<u8>, has_runs: bool) {
        let line = Line::start(out, &self.cell);
        let line = match &self.step {
            Some(label) => line.text(&label.scenario).integer(label.step),
            None => line.text("").text(""),
        };
        let (low, high) = self.interval.unzip();
        let line = line.text(&self.change).text(&self.measure).text(&self.metric).text(&self.baseline);
        let line = line.numbers([Some(self.difference), low, high, self.p_value, self.p_adjusted]);
        match &self.run {
            Some(run) => run.write(line).end(),
            None if has_runs => line.text("").text("").text("").end(),
            None => line.end(),
        }
    }

    pub(super) fn read_all(path: &Path) -> Result<Vec<Self>> {
        read_rows_in_two_parts(path, |cell, row: StoredComparison, run: StoredRun| {
            check_figures(
                [Some(row.difference), row.ci_low, row.ci_high].into_iter().flatten().map(f64::abs),
            )?;
            if row.p_value.into_iter().chain(row.p_adjusted).any(|p| !(0.0..=1.0).contains(&p)) {
                bail!("a p-value is not between 0 and 1");
            }
            Ok(Self {
                cell,
                step: row.step.map(|step| StepLabel { scenario: original_text(&row.scenario).into(), step }),
                run: Some(run.label()).filter(|run| !run.route.is_empty()),
                change: row.change.into(),
                measure: row.measure.into(),
                metric: row.metric.into(),
                baseline: original_text(&row.baseline).into(),
                difference: row.difference,
                interval: row.ci_low.zip(row.ci_high),
                p_value: row.p_value,
                p_adjusted: row.p_adjusted,
            })
        })
    }
}
