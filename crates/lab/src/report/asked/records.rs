//! The rows of one metric, from the summary, the steps, the replays or the times, in one form.

use std::sync::Arc;

use shardlab_core::error::{Result, bail, unknown};
use shardlab_core::group;
use shardlab_core::workload::Measure;

use super::{Condition, Request};
use crate::report::choose::HOTTEST_KEY_FLOOR;
use crate::report::data::{CellIndex, Data, LoadKind, parse_measure};
use crate::report::sampling_floor::SAMPLING_FLOOR;
use crate::report::scenarios::Scenarios;
use crate::results::{Cell, Metric, ReplayRow, RunLabel, StepRow, SummaryRow, Timed, Unit};
use crate::study;
use crate::study::balance::UNSERVED;
use crate::study::movement::{IDEAL, MOVED};
use crate::study::replay::metric_of_later_change;
use crate::study::scenario::{IDEAL_TOTAL, MOVED_TOTAL};

/// This is the column of `times.csv`. It names the times of all operations.
const NANOSECONDS: &str = "ns";
const TIME: Metric = Metric::new(NANOSECONDS, Unit::Plain, "").charted("Time", "nanoseconds");
/// Percentiles are the only metrics that are not in the table of metrics.
const PERCENTILE: Metric = Metric::new("percentile", Unit::Ratio, "");

/// A record is one figure of one cell.
#[derive(Clone)]
pub(super) struct Record<'a> {
    pub cell: &'a Cell,
    pub index: CellIndex,
    pub step: Option<Step<'a>>,
    pub run: Option<&'a RunLabel>,
    /// For a window of a replay, this is how many requests come before it.
    pub start: Option<u64>,
    /// Where x is a metric, this is its value and its interval.
    pub other: Option<(f64, Option<(f64, f64)>)>,
    /// A step's own change is not kept, since its number says more.
    pub change: &'a str,
    pub measure: Option<Measure>,
    pub operation: Option<Timed>,
    pub value: f64,
    pub interval: Option<(f64, f64)>,
    pub bound: Option<Bound>,
    pub note: &'a str,
    pub has_unserved: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub scenario: &'a str,
    pub number: u64,
    pub live_nodes: f64,
}

/// A bound is a figure to read all the schemes against, such as the ideal.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub label: &'static str,
    pub value: f64,
}

impl Record<'_> {
    pub fn load(&self) -> LoadKind {
        LoadKind { measure: self.measure.unwrap_or(Measure::Keys), workload: self.index.workload }
    }
}

/// Returns the metric of this `name`, and all its records that suit the request.
pub(super) fn of<'a>(data: &Data<'a>, name: &str, request: &Request) -> Result<(Metric, Vec<Record<'a>>)> {
    let report = data.report;
    let names = metric_names(data);
    if !names.contains(&name) {
        return Err(unknown("metric of these results", name, names));
    }
    let columns = || request.conditions.iter().map(|condition| &condition.column).chain([&request.x]);
    let names_a_step = columns().any(|column| ["scenario", "step", "live_nodes"].contains(&column.as_str()));
    if names_a_step && report.steps.is_empty() {
        bail!(
            "these results have no steps; add a [[scenario]] to the experiment, or use `nodes` or an option"
        );
    }
    if name == NANOSECONDS || Timed::ALL.iter().any(|operation| operation.name() == name) {
        return Ok((TIME, of_times(data, name, names_a_step)));
    }
    let metric = study::metrics().into_iter().find(|metric| metric.name == name);
    let metric = metric.or(metric_of_later_change(name)).unwrap_or(PERCENTILE);
    // Balance is both counted and replayed. The replay is meant, unless the request names what only a count has.
    let is_counted =
        |condition: &Condition| condition.column == "measure" && condition.value != Measure::Requests.name();
    let names_a_count = names_a_step
        || columns().any(|column| column == "change")
        || request.conditions.iter().any(is_counted);
    let replays = if columns().any(|column| column == "start") { &report.windows } else { &report.replays };
    let is_only_replayed = !report.rows.iter().any(|row| *row.metric == *name) && !names_a_step;
    if replays.iter().any(|row| *row.summary.metric == *name) && (!names_a_count || is_only_replayed) {
        return Ok((metric, of_replays(data, replays, name, metric)));
    }
    if is_only_replayed && report.replays.iter().any(|row| *row.summary.metric == *name) {
        bail!(
            "the windows of a replay have only `miss_ratio` and `max_mean`; use one of those, or leave `start` out"
        );
    }
    if !names_a_step && report.rows.iter().any(|row| *row.metric == *name) {
        return Ok((metric, of_summary(data, name, metric)));
    }
    let records = of_steps(data, name, metric);
    if records.is_empty() {
        return Err(unknown(
            "metric of the steps",
            name,
            distinct_metrics(report.steps.iter().map(|row| &row.summary)),
        ));
    }
    Ok((metric, records))
}

fn distinct_metrics<'a>(rows: impl Iterator<Item = &'a SummaryRow>) -> Vec<&'a str> {
    group::distinct(rows.filter(|row| row.statistics.is_some()).map(|row| &*row.metric))
}

pub(super) fn metric_names<'a>(data: &Data<'a>) -> Vec<&'a str> {
    let report = data.report;
    let others =
        report.steps.iter().map(|row| &row.summary).chain(report.replays.iter().map(|row| &row.summary));
    let mut names = distinct_metrics(report.rows.iter().chain(others));
    names.extend(group::distinct(report.times.iter().map(|row| row.operation.name())));
    names.extend((!report.times.is_empty()).then_some(NANOSECONDS));
    names
}

/// `siblings` are the rows of one cell, change and measure.
fn record_of<'a>(data: &Data, siblings: &[&'a SummaryRow], name: &str, metric: Metric) -> Option<Record<'a>> {
    let find = |name: &str| siblings.iter().copied().find(|row| *row.metric == *name);
    let mean_of = |metric: Metric| Some(find(metric.name)?.statistics?.mean);
    let row = find(name)?;
    let statistics = row.statistics?;
    let ideal = [(MOVED, IDEAL), (MOVED_TOTAL, IDEAL_TOTAL)].into_iter().find(|(moved, _)| *moved == metric);
    let bound = match ideal {
        Some((_, ideal)) => mean_of(ideal).map(|value| Bound { label: IDEAL.name, value }),
        None => row.floor.map(|value| Bound { label: HOTTEST_KEY_FLOOR, value }),
    };
    Some(Record {
        cell: &row.cell,
        index: data.indices_of(&row.cell)?,
        step: None,
        run: None,
        start: None,
        other: None,
        change: &row.change,
        measure: parse_measure(&row.measure),
        operation: None,
        value: statistics.mean,
        interval: statistics.possible_interval(metric.unit),
        bound,
        note: &row.note,
        has_unserved: metric != UNSERVED && mean_of(UNSERVED).is_some_and(|share| share > 0.0),
    })
}

fn are_siblings(a: &SummaryRow, b: &SummaryRow) -> bool {
    Arc::ptr_eq(&a.cell, &b.cell) && a.change == b.change && a.measure == b.measure
}

fn sampling_bound(floor: Option<f64>) -> Option<Bound> {
    floor.map(|value| Bound { label: SAMPLING_FLOOR, value })
}

fn of_summary<'a>(data: &Data<'a>, name: &str, metric: Metric) -> Vec<Record<'a>> {
    let mut records = Vec::new();
    for siblings in data.report.rows.chunk_by(are_siblings) {
        let Some(record) = record_of(data, &siblings.iter().collect::<Vec<_>>(), name, metric) else {
            continue;
        };
        let floor = data.sampling_floor(record.index.cluster, record.load().after(record.change, metric));
        records.push(Record { bound: record.bound.or(sampling_bound(floor)), ..record });
    }
    records
}

fn of_replays<'a>(data: &Data<'a>, rows: &'a [ReplayRow], name: &str, metric: Metric) -> Vec<Record<'a>> {
    let is_same = |a: &ReplayRow, b: &ReplayRow| {
        (&a.run, a.start) == (&b.run, b.start) && are_siblings(&a.summary, &b.summary)
    };
    let record_of_run = |rows: &'a [ReplayRow]| {
        let record = record_of(data, &rows.iter().map(|row| &row.summary).collect::<Vec<_>>(), name, metric)?;
        Some(Record { run: Some(&rows[0].run), start: rows[0].start, ..record })
    };
    rows.chunk_by(is_same).filter_map(record_of_run).collect()
}

fn of_steps<'a>(data: &Data<'a>, name: &str, metric: Metric) -> Vec<Record<'a>> {
    let scenarios = Scenarios::new(data);
    let mut records = Vec::new();
    let is_same = |a: &StepRow, b: &StepRow| a.label == b.label && are_siblings(&a.summary, &b.summary);
    for rows in data.report.steps.chunk_by(is_same) {
        let siblings: Vec<_> = rows.iter().map(|row| &row.summary).collect();
        let (Some(record), Some(live_nodes)) = (record_of(data, &siblings, name, metric), rows[0].live_nodes)
        else {
            continue;
        };
        let step = Step { scenario: &rows[0].label.scenario, number: rows[0].label.step, live_nodes };
        let floor = scenarios.sampling_floor(data, &rows[0], record.index.cluster, record.load(), metric);
        records.push(Record {
            step: Some(step),
            change: "",
            bound: record.bound.or(sampling_bound(floor)),
            ..record
        });
    }
    records
}

/// Returns the times at the start, or else those through each scenario from its start.
fn of_times<'a>(data: &Data<'a>, name: &str, through_steps: bool) -> Vec<Record<'a>> {
    let scenarios = group::distinct(data.report.steps.iter().map(|row| &*row.label.scenario));
    let mut records = Vec::new();
    for row in data.report.times.iter().filter(|row| [NANOSECONDS, row.operation.name()].contains(&name)) {
        let Some(index) = data.indices_of(&row.cell) else { continue };
        let record = Record {
            cell: &row.cell,
            index,
            step: None,
            run: None,
            start: None,
            other: None,
            change: "",
            measure: None,
            operation: Some(row.operation),
            value: row.time.median,
            interval: Some((row.time.low, row.time.high)),
            bound: None,
            note: "",
            has_unserved: false,
        };
        if !through_steps {
            records.extend((row.label.step == 0).then_some(record));
            continue;
        }
        for &scenario in
            scenarios.iter().filter(|&&scenario| row.label.step == 0 || *scenario == *row.label.scenario)
        {
            let step = Step { scenario, number: row.label.step, live_nodes: row.live_nodes as f64 };
            records.push(Record { step: Some(step), ..record.clone() });
        }
    }
    records
}
