//! `summary.csv`: each metric over the trials.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Cell, Line};
use crate::error::{Context, Error, Result, bail, error};
use crate::input::decoded;
use crate::text::{key_text, unguarded};

pub(crate) const SUMMARY: &str = "summary.csv";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SummaryRow {
    pub cell: Arc<Cell>,
    /// Empty for balance.
    pub change: Arc<str>,
    pub measure: Cow<'static, str>,
    pub metric: Arc<str>,
    pub trials: u64,
    /// `None` in the row that marks a cell unsupported.
    pub statistics: Option<Statistics>,
    /// The mean that a sound hash gives.
    pub theory: Option<f64>,
    /// A bound that no scheme can beat.
    pub floor: Option<f64>,
    pub note: Cow<'static, str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Statistics {
    pub mean: f64,
    /// The 95% interval for the mean; there is none from one trial.
    pub interval: Option<(f64, f64)>,
    pub p05: f64,
    pub p50: f64,
    pub p95: f64,
}

impl SummaryRow {
    pub const DIGITS: i32 = 6;

    pub fn header() -> Vec<u8> {
        let columns = "change,measure,metric,trials,mean,ci_low,ci_high,p05,p50,p95,theory,floor,note";
        Line::header(columns.split(','))
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        let statistics = self.statistics.map_or([None; 6], |each| {
            let (low, high) = each.interval.unzip();
            [Some(each.mean), low, high, Some(each.p05), Some(each.p50), Some(each.p95)]
        });
        let line = Line::start(out, &self.cell).text(&self.change).text(&self.measure).text(&self.metric);
        line.integer(self.trials)
            .numbers(statistics)
            .numbers([self.theory, self.floor])
            .text(&self.note)
            .end();
    }
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
struct StoredCell {
    scheme: String,
    vnodes: Option<u64>,
    cluster: String,
    nodes: u64,
    workload: String,
}

#[derive(Deserialize)]
struct StoredRow {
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
        if !seen.insert((Arc::as_ptr(&cell), row.change.clone(), row.measure.clone(), row.metric.clone())) {
            bail!("this row repeats an earlier one");
        }
        check_figures([row.mean, row.p05, row.p50, row.p95, row.theory, row.floor].into_iter().flatten())?;
        check_figures([row.ci_low, row.ci_high].into_iter().flatten().map(f64::abs))?;
        let statistics = match (row.mean, row.p05, row.p50, row.p95) {
            (Some(mean), Some(p05), Some(p50), Some(p95)) => {
                Some(Statistics { mean, interval: row.ci_low.zip(row.ci_high), p05, p50, p95 })
            }
            _ if row.trials == 0 => None,
            _ => bail!("the mean or a percentile is missing"),
        };
        Ok(SummaryRow {
            cell,
            change: row.change.into(),
            measure: row.measure.into(),
            metric: row.metric.into(),
            trials: row.trials,
            statistics,
            theory: row.theory,
            floor: row.floor,
            note: row.note.into(),
        })
    })
}

/// No run writes a figure outside this range, and a chart could not scale to one.
pub(super) fn check_figures(figures: impl IntoIterator<Item = f64>) -> Result<()> {
    match figures.into_iter().find(|&figure| figure != 0.0 && !(1e-150..1e150).contains(&figure)) {
        Some(figure) => Err(error!("{figure:e} is not a possible result")),
        None => Ok(()),
    }
}

/// Reads a CSV whose rows start with a cell. Rows of one cell share it.
pub(super) fn read_rows<Stored: DeserializeOwned, Row>(
    path: &Path,
    mut convert: impl FnMut(Arc<Cell>, Stored) -> Result<Row>,
) -> Result<Vec<Row>> {
    let damaged = |cause: Error| error!("{cause}; restore the file, or run the experiment again");
    let mut reader = csv::Reader::from_reader(decoded(File::open(path).in_file(path)?));
    let headers = reader.headers().map_err(|error| damaged(describe(&error, None))).in_file(path)?.clone();
    let mut cells: HashMap<StoredCell, Arc<Cell>> = HashMap::new();
    let mut read = |record: &csv::StringRecord| {
        let describe = |error| describe(&error, Some(&headers));
        let stored: StoredCell = record.deserialize(Some(&headers)).map_err(describe)?;
        let cell = match cells.get(&stored) {
            Some(cell) => cell.clone(),
            None => {
                let (scheme, workload) = (stored.scheme.parse()?, stored.workload.parse()?);
                let cell = Cell::new(
                    scheme,
                    stored.vnodes,
                    key_text(unguarded(stored.cluster.as_bytes())),
                    stored.nodes,
                    workload,
                );
                cells.entry(stored).or_insert(cell).clone()
            }
        };
        convert(cell, record.deserialize(Some(&headers)).map_err(describe)?)
    };
    let mut rows = Vec::new();
    for record in reader.records() {
        let position = record.as_ref().map_or_else(csv::Error::position, csv::StringRecord::position);
        let line = position.map_or(1, csv::Position::line);
        let row = record.map_err(|error| describe(&error, None)).and_then(|record| read(&record));
        rows.push(row.map_err(damaged).at_line(line).in_file(path)?);
    }
    if rows.is_empty() {
        return Err(damaged(error!("there are no rows"))).in_file(path);
    }
    Ok(rows)
}

fn describe(error: &csv::Error, headers: Option<&csv::StringRecord>) -> Error {
    match error.kind() {
        csv::ErrorKind::Deserialize { err, .. } => {
            match err.field().and_then(|field| headers?.get(field as usize)) {
                Some(column) => error!("column `{column}`: {}", err.kind()),
                None => error!("{} in the comma-separated header", err.kind()),
            }
        }
        csv::ErrorKind::UnequalLengths { expected_len, len, .. } => {
            error!("the row has {len} comma-separated fields and the header {expected_len}")
        }
        _ => error!("{error}"),
    }
}
