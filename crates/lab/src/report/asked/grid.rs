//! Arranges the selected records in panels and curves. No two records are ever averaged.

use std::cmp::Ordering;

use shardlab_core::error::Result;
use shardlab_core::group;
use shardlab_core::text::{counted, listed};

use super::Request;
use super::columns::Column;
use super::curves::{Curve, Entry, Sorter};
use super::records::{self, Record};
use super::selection::Selection;
use super::trade_off;
use crate::report::choose::{metric, times};
use crate::report::data::Data;
use crate::results::{Metric, Part};

/// A grid holds the numbers of one figure, from which both its chart and its table are made.
pub(super) struct Grid<'a> {
    pub metric: Metric,
    pub title: String,
    /// What the figures are called, as on an axis.
    pub label: String,
    pub x: Column<'a>,
    pub x_label: String,
    /// It is set where x is another metric.
    pub x_metric: Option<Metric>,
    pub sorter: Sorter<'a>,
    /// Whether every value of x is a number.
    pub is_numeric: bool,
    /// What all the panels have in common, and what the figures are.
    pub description: String,
    pub notes: Vec<String>,
    pub panels: Vec<GridPanel<'a>>,
}

/// A panel holds the records that differ only in their scheme and in x.
pub(super) struct GridPanel<'a> {
    /// What sets it apart from the others.
    pub title: String,
    pub setting: Vec<Fact>,
    pub curves: Vec<Curve<'a>>,
}

/// A fact is one column's value for a whole panel.
#[derive(Clone, PartialEq)]
pub(super) struct Fact {
    pub column: Column<'static>,
    pub value: String,
    phrase: String,
}

impl<'a> Grid<'a> {
    pub fn new(data: &'a Data<'a>, request: &Request) -> Result<Self> {
        let (metric, mut records) = records::of(data, &request.metric, request)?;
        // An option wins over a metric of its name, such as `requests`.
        let is_column = Column::named(data, &records, &request.x, "", |_| true).is_ok();
        let x_name = records::metric_names(data).into_iter().find(|&name| name == request.x && !is_column);
        let (mut x_metric, mut x_label) = (None, None);
        if let Some(name) = x_name {
            let (own, xs) = records::of(data, name, request)?;
            records = trade_off::join(records, &xs)?;
            (x_metric, x_label) = (Some(own), xs[0].operation.map(|_| names(name, own, &xs).1));
        }
        let Selection { x, records, mut notes } = Selection::new(data, request, x_name, records)?;
        let x_label = x_label.unwrap_or_else(|| match (x, x_metric) {
            (_, Some(own)) if own.name == request.x => metric::axis_label(records[0].load().at_start(own)),
            (Column::RunOption(Part::Cache, unit), _) => format!("{unit} in each cache"),
            (Column::RunOption(Part::Front, unit), _) => format!("{unit} in the front cache"),
            _ => metric::option_name(x.name()).to_owned(),
        });
        notes.extend(caveats(data, &records));
        let is_numeric = x_metric.is_some()
            || !matches!(x, Column::Scheme | Column::Cluster | Column::Workload | Column::Change)
                && records.iter().filter_map(|record| x.of(data, record)).all(|text| number(&text).is_some());
        let (title, label) = names(&request.metric, metric, &records);
        let method = match records[0].operation {
            Some(_) => format!(
                "Medians on one thread of {}, with keys of the first workload",
                times::processor(data)
            ),
            None => format!("Means of {}", counted(data.trials(), "trial")),
        };

        let sorter = Sorter::new(data, x, &records);
        let mut panels = Vec::new();
        for (setting, records) in group::by_key(records, |record| setting(data, x, record)) {
            let panel =
                GridPanel { title: String::new(), setting, curves: sorter.curves(is_numeric, records)? };
            if !panels.iter().any(|earlier| panel.repeats(earlier)) {
                panels.push(panel);
            }
        }
        let mut common = panels[0].setting.clone();
        common.retain(|fact| panels.iter().all(|panel| panel.setting.contains(fact)));
        for panel in &mut panels {
            panel.title = phrases(panel.setting.iter().filter(|fact| !common.contains(fact)));
        }
        let setting = sorter
            .held_still
            .iter()
            .cloned()
            .chain(Some(phrases(common.iter())).filter(|text| !text.is_empty()))
            .collect::<Vec<_>>()
            .join(", ");
        let description = if setting.is_empty() { method } else { format!("{method}: {setting}") };
        let mut grid = Self {
            metric,
            title,
            label,
            x,
            x_label,
            x_metric,
            sorter,
            is_numeric,
            description,
            notes,
            panels,
        };
        grid.notes.extend(grid.note_on_gaps());
        Ok(grid)
    }

    /// Explains the curves that lack a figure where others have one.
    fn note_on_gaps(&self) -> Option<String> {
        // A scheme has only the values of its own options that the experiment gave it.
        if self.x.is_of_curve() || self.x_metric.is_some() {
            return None;
        }
        let mut labels = Vec::new();
        for panel in &self.panels {
            let places = self.places(panel).len();
            let with_gaps = panel.curves.iter().filter(|curve| curve.entries.len() < places);
            labels.extend(with_gaps.map(|curve| curve.label.as_str()));
        }
        let labels = listed(&group::distinct(labels));
        (!labels.is_empty()).then(|| format!("The results lack some of these figures for {labels}."))
    }

    /// Whether each row has one curve, and so needs no legend.
    pub fn rows_are_curves(&self) -> bool {
        self.x == Column::Scheme
            && self.panels.iter().all(|panel| panel.curves.len() == self.places(panel).len())
    }

    pub fn curves(&self) -> impl Iterator<Item = &Curve<'a>> {
        self.panels.iter().flat_map(|panel| &panel.curves)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.curves().flat_map(|curve| &curve.entries)
    }

    /// Returns an entry's place along x. Several steps may have the same live nodes, so there the step tells them apart.
    pub fn place_of<'e>(&self, entry: &'e Entry) -> (Option<u64>, Option<&'e str>) {
        let step = entry.record.step.filter(|_| self.x == Column::LiveNodes);
        (step.map(|step| step.number), entry.x.as_deref())
    }

    /// Returns one entry for each place along x that the panel has, in order, and with a bound if any has one.
    pub fn places<'p>(&self, panel: &'p GridPanel<'a>) -> Vec<&'p Entry<'a>> {
        let entries = panel.curves.iter().flat_map(|curve| &curve.entries).filter(|entry| entry.x.is_some());
        let mut places = Vec::new();
        for (_, same) in group::by_key(entries, |entry| self.place_of(entry)) {
            places.push(same.iter().copied().find(|entry| entry.record.bound.is_some()).unwrap_or(same[0]));
        }
        if self.is_numeric {
            let order = |entry: &Entry| (self.place_of(entry).0, entry.x.as_deref().and_then(number));
            places.sort_by(|a, b| order(a).partial_cmp(&order(b)).unwrap_or(Ordering::Equal));
        }
        places
    }

    /// Returns what a row or a tick calls an entry's x.
    pub fn x_text(&self, data: &Data, entry: &Entry) -> Option<String> {
        match self.x {
            Column::Scheme => Some(data.schemes.labels[entry.record.index.scheme].clone()),
            Column::Change if entry.record.change.is_empty() => Some("none".to_owned()),
            Column::Run(_) if entry.x.as_deref() == Some("") => Some("none".to_owned()),
            _ => entry.x.clone(),
        }
    }

    /// Returns the description and the notes as one text. `intervals` says how those are shown.
    pub fn caption(&self, intervals: &str) -> String {
        let has_intervals = !intervals.is_empty()
            && self.entries().any(|entry| entry.record.interval.is_some_and(|(low, high)| low < high));
        let mut sentences = vec![format!("{}.", self.description)];
        sentences.extend(has_intervals.then(|| format!("{intervals} the 95% interval.")));
        sentences.extend(self.notes.iter().cloned());
        sentences.join(" ")
    }
}

impl GridPanel<'_> {
    /// Workloads that share their keys give the same figures over the keys and the space.
    fn repeats(&self, earlier: &Self) -> bool {
        let apart_from_workload = |panel: &Self| {
            let facts = panel.setting.iter().filter(|fact| fact.column != Column::Workload).cloned();
            let entries = panel.curves.iter().flat_map(|curve| &curve.entries);
            (
                facts.collect::<Vec<_>>(),
                entries.map(|entry| (entry.x.clone(), entry.record.value)).collect::<Vec<_>>(),
            )
        };
        apart_from_workload(self) == apart_from_workload(earlier)
    }
}

/// Parses a value of x, if it is a number that an axis can show.
pub(super) fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value| (0.0..1e19).contains(value))
}

fn phrases<'f>(facts: impl Iterator<Item = &'f Fact>) -> String {
    facts.map(|fact| fact.phrase.as_str()).filter(|phrase| !phrase.is_empty()).collect::<Vec<_>>().join(", ")
}

/// Returns the title, and the label of the axis.
fn names(asked: &str, metric: Metric, records: &[Record]) -> (String, String) {
    let first = &records[0];
    let is_mixed =
        records.iter().any(|record| (record.measure, record.operation) != (first.measure, first.operation));
    let query = first.load().at_start(metric);
    match first.operation {
        Some(operation) if !is_mixed => {
            (format!("Time to {}", times::task(operation)), metric.axis.to_owned())
        }
        Some(_) => (metric.title.to_owned(), metric.axis.to_owned()),
        None if is_mixed || metric.name != asked => (asked.to_owned(), asked.to_owned()),
        None => {
            (metric.title.replace("{change}", "the change").replace("{after}", ""), metric::axis_label(query))
        }
    }
}

/// Returns all that tells a record from others, apart from its scheme and its x.
fn setting(data: &Data, x: Column, record: &Record) -> Vec<Fact> {
    let mut facts = Vec::new();
    let mut add = |column: Column<'static>, phrase: String| {
        let value = column.of(data, record).filter(|value| x != column && !value.is_empty());
        facts.extend(value.map(|value| Fact { column, value, phrase }));
    };
    if x != Column::Nodes {
        add(Column::Cluster, data.clusters[record.index.cluster].name());
    }
    add(Column::Change, format!("after {}", record.change));
    if !matches!(x, Column::RunOption(Part::Cache, _)) {
        add(Column::Run(Part::Cache), format!("with {}", record.run.map_or("", |run| &run.cache)));
    }
    add(Column::Start, format!("from request {}", record.start.unwrap_or(0)));
    if let Some(step) = record.step {
        add(Column::Scenario, format!("scenario {}", step.scenario));
        if x != Column::LiveNodes {
            add(Column::Step, format!("step {}", step.number));
        }
    }
    if let Some(operation) = record.operation.filter(|_| record.other.is_none()) {
        add(Column::Operation, format!("operation {}", operation.name()));
        return facts;
    }
    // The name of a load says what is counted, but also gives options that may be along x.
    let varies_workload = matches!(x, Column::Workload | Column::WorkloadOption(_));
    add(
        Column::Measure,
        if varies_workload { format!("by {}", record.load().measure) } else { String::new() },
    );
    if let Column::WorkloadOption(option) = x {
        let value = record.cell.workload.without(option).to_string();
        facts.push(Fact { column: Column::Workload, phrase: format!("workload {value}"), value });
    } else {
        add(Column::Workload, format!("counted over {}", data.load_name(record.load())));
    }
    facts
}

/// Returns what the rows' own notes say, with the schemes that each concerns.
fn caveats(data: &Data, records: &[Record]) -> Vec<String> {
    let names = |records: Vec<&Record>| {
        listed(&group::distinct(
            records.iter().map(|record| data.schemes.labels[record.index.scheme].as_str()),
        ))
    };
    let mut sentences = Vec::new();
    for (note, own) in
        group::by_key(records.iter().filter(|record| !record.note.is_empty()), |record| record.note)
    {
        sentences.push(format!("Under {}, {note}.", names(own)));
    }
    let with_unserved: Vec<_> = records.iter().filter(|record| record.has_unserved).collect();
    if !with_unserved.is_empty() {
        sentences.push(format!(
            "Under {}, some keys are left unserved, and neither move nor load a node.",
            names(with_unserved)
        ));
    }
    sentences
}
