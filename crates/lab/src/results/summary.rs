//! `summary.csv`: each metric over the trials.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use shardlab_core::error::{Result, bail};

use super::reader::{check_figures, read_rows};
use super::{Cell, Line, Unit};

pub(crate) const SUMMARY: &str = "summary.csv";

/// A summary row gives one metric of one cell, over all the trials.
#[derive(Clone, Debug, PartialEq)]
pub struct SummaryRow {
    pub cell: Arc<Cell>,
    /// This is the label of a change or a study. It is empty for the cluster as it starts.
    pub change: Arc<str>,
    pub measure: Cow<'static, str>,
    pub metric: Arc<str>,
    pub trials: u64,
    /// A row that marks a cell unsupported has no statistics.
    pub statistics: Option<Statistics>,
    /// This is the mean that a sound hash gives.
    pub theory: Option<f64>,
    /// No scheme can go below this bound.
    pub floor: Option<f64>,
    pub note: Cow<'static, str>,
}

/// These statistics describe how a metric varies over the trials.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Statistics {
    pub mean: f64,
    /// This is the 95% interval for the mean. One trial gives none.
    pub interval: Option<(f64, f64)>,
    pub p05: f64,
    pub p50: f64,
    pub p95: f64,
}

impl SummaryRow {
    /// The file keeps this many significant digits.
    pub const DIGITS: i32 = 6;

    pub(super) const FROM_MEASURE_ON: &str =
        "measure,metric,trials,mean,ci_low,ci_high,p05,p50,p95,theory,floor,note";

    pub fn header() -> Vec<u8> {
        Line::header(["change"].into_iter().chain(Self::FROM_MEASURE_ON.split(',')))
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        self.write_from_measure_on(Line::start(out, &self.cell).text(&self.change));
    }

    pub(super) fn write_from_measure_on(&self, line: Line) {
        let statistics = match self.statistics {
            Some(Statistics { mean, interval, p05, p50, p95 }) => {
                let (low, high) = interval.unzip();
                [Some(mean), low, high, Some(p05), Some(p50), Some(p95)]
            }
            None => [None; 6],
        };
        let line = line.text(&self.measure).text(&self.metric);
        line.integer(self.trials)
            .numbers(statistics)
            .numbers([self.theory, self.floor])
            .text(&self.note)
            .end();
    }
}

#[derive(Deserialize)]
pub(super) struct StoredRow {
    change: String,
    measure: String,
    metric: String,
    trials: u64,
    mean: Option<f64>,
    ci_low: Option<f64>,
    ci_high: Option<f64>,
    p05: Option<f64>,
    p50: Option<f64>,
    p95: Option<f64>,
    theory: Option<f64>,
    #[serde(default)]
    floor: Option<f64>,
    #[serde(default)]
    note: String,
}

pub(crate) fn read_summary(path: &Path) -> Result<Vec<SummaryRow>> {
    let mut seen = HashSet::new();
    read_rows(path, |cell, row: StoredRow| {
        let is_new =
            seen.insert((Arc::as_ptr(&cell), row.change.clone(), row.measure.clone(), row.metric.clone()));
        // Each study that cannot make a change marks it, in a row with no metric.
        if !is_new && !row.metric.is_empty() {
            bail!("this row repeats an earlier one");
        }
        row.checked(cell)
    })
}

impl StoredRow {
    pub(super) fn checked(self, cell: Arc<Cell>) -> Result<SummaryRow> {
        check_figures([self.mean, self.p05, self.p50, self.p95].into_iter().flatten())?;
        self.checked_with_any_sign(cell)
    }

    /// A change in a replay can save misses.
    pub(super) fn checked_with_any_sign(self, cell: Arc<Cell>) -> Result<SummaryRow> {
        let figures = [self.mean, self.ci_low, self.ci_high, self.p05, self.p50, self.p95];
        check_figures(figures.into_iter().flatten().map(f64::abs).chain(self.theory).chain(self.floor))?;
        let statistics = match (self.mean, self.p05, self.p50, self.p95) {
            (Some(mean), Some(p05), Some(p50), Some(p95)) => {
                Some(Statistics { mean, interval: self.ci_low.zip(self.ci_high), p05, p50, p95 })
            }
            _ if self.trials == 0 => None,
            _ => bail!("the mean or a percentile is missing"),
        };
        Ok(SummaryRow {
            cell,
            change: self.change.into(),
            measure: self.measure.into(),
            metric: self.metric.into(),
            trials: self.trials,
            statistics,
            theory: self.theory,
            floor: self.floor,
            note: self.note.into(),
        })
    }
}

impl Statistics {
    /// Returns the interval to show. Student's can reach below 0, where no share lies.
    pub(crate) fn possible_interval(&self, unit: Unit) -> Option<(f64, f64)> {
        self.interval.map(|(low, high)| (if unit == Unit::Share { low.max(0.0) } else { low }, high))
    }
}
