//! Charts of `times.csv`. In each, all the schemes share one axis of time.

use std::sync::Arc;

use super::steps::{Along, MOST_CURVES, shown_clusters};
use crate::report::chart::{Axis, Figure, Marks, Panel, Point, Scaling, Series, Style, Unit};
use crate::report::data::{CellIndex, Data};
use crate::report::scenarios::Scenarios;
use crate::report::sweep::evenly_spaced;
use crate::results::{TimeRow, Timed};

const MOST_ROWS: usize = 60;

/// The rows of `times.csv`, each with the indices of its cell.
struct Times<'a> {
    data: &'a Data<'a>,
    rows: Vec<(CellIndex, &'a TimeRow)>,
}

pub(super) fn figures<'a>(data: &'a Data<'a>, scenarios: &Scenarios<'a>) -> Vec<Figure> {
    let mut times = Times { data, rows: Vec::new() };
    for rows in data.report.times.chunk_by(|a, b| Arc::ptr_eq(&a.cell, &b.cell)) {
        let Some(cell) = data.indices_of(&rows[0].cell) else { continue };
        times.rows.extend(rows.iter().map(|row| (cell, row)));
    }
    if times.rows.is_empty() {
        return Vec::new();
    }
    let mut figures = vec![
        times.by_scheme(&[Timed::Lookup, Timed::LookupBatch]),
        times.by_scheme(&[Timed::Update, Timed::Build]),
    ];
    figures.extend(Timed::ALL.into_iter().filter_map(|operation| times.against_nodes(operation)));
    for scenario in &scenarios.names {
        let along = Along::of(data, scenarios, scenario, &shown_clusters(data));
        figures.extend(
            [Timed::Lookup, Timed::Update]
                .into_iter()
                .filter_map(|operation| times.through_steps(scenario, along, operation)),
        );
    }
    figures
}

fn task(operation: Timed) -> &'static str {
    match operation {
        Timed::Lookup => "look up a key",
        Timed::LookupBatch => "look up a key in a batch",
        Timed::Build => "build a placement",
        Timed::Update => "add or remove a node",
    }
}

fn axis_of(nanoseconds: impl Iterator<Item = f64>) -> Axis {
    Axis::fit("nanoseconds", Unit::Plain, Scaling::Amount, &Vec::from_iter(nanoseconds), &[])
}

impl Times<'_> {
    /// Returns the rows at the start and then, unless `scenario` is empty, those of its steps.
    fn rows(&self, scheme: usize, cluster: usize, scenario: &str, operation: Timed) -> Vec<&TimeRow> {
        let is_wanted = |(cell, row): &&(CellIndex, &TimeRow)| {
            let is_of_scenario = row.label.step == 0 || *row.label.scenario == *scenario;
            (cell.scheme, cell.cluster, row.operation) == (scheme, cluster, operation) && is_of_scenario
        };
        self.rows.iter().filter(is_wanted).map(|(_, row)| *row).collect()
    }

    fn subtitle(&self, operation: Timed, more: &str) -> String {
        let processor = self.data.report.manifest.processor.as_deref().unwrap_or("an unknown processor");
        let is_lookup = matches!(operation, Timed::Lookup | Timed::LookupBatch);
        let hashing = if is_lookup { " A lookup includes hashing the key." } else { "" };
        format!("Medians on one thread of {processor}{more}.{hashing} Lower is better.")
    }

    /// Returns a chart with a row for each scheme, on the clusters as they start.
    fn by_scheme(&self, operations: &[Timed]) -> Figure {
        let schemes = evenly_spaced(&self.data.schemes.representatives, MOST_ROWS);
        let (mut panels, mut nanoseconds) = (Vec::new(), Vec::new());
        for cluster in shown_clusters(self.data) {
            let mut series = Vec::new();
            for (number, &operation) in operations.iter().enumerate() {
                let mut dots = Vec::new();
                for (place, &scheme) in schemes.iter().enumerate() {
                    let Some(time) = self.rows(scheme, cluster, "", operation).first().map(|row| row.time)
                    else {
                        continue;
                    };
                    let y = place as f64 + 0.36 * (number as f64 - 0.5);
                    dots.push(Point { x: time.median, y, spread: Some((time.low, time.high)) });
                    nanoseconds.extend([time.low, time.high]);
                }
                series.push(Series::new(task(operation), Style::numbered(1 - number % 2), Marks::Dots(dots)));
            }
            panels.push(Panel::new(self.data.clusters[cluster].name(), series));
        }
        Figure {
            name: format!("time {} by scheme", operations[0].name()),
            title: format!("Time to {}, by scheme", task(operations[0])),
            subtitle: self.subtitle(operations[0], "; a whisker is the 95% interval"),
            x: axis_of(nanoseconds.into_iter()),
            y: Axis::rows("", self.data.schemes.labels_of(&schemes)),
            panels,
        }
    }

    fn against_nodes(&self, operation: Timed) -> Option<Figure> {
        let clusters = self.data.node_sweep()?;
        let panel = self.panel(String::new(), |scheme| {
            let at_start =
                |cluster: usize| Some(self.rows(scheme, cluster, "", operation).first()?.time.median);
            clusters
                .iter()
                .filter_map(|cluster| Some(Point::new(cluster.value, at_start(cluster.index)?)))
                .collect()
        })?;
        let title = format!("Time to {}, against the nodes", task(operation));
        Some(self.curves(operation, "by nodes", title, Along::LiveNodes, vec![panel]))
    }

    fn through_steps(&self, scenario: &str, along: Along, operation: Timed) -> Option<Figure> {
        let mut panels = Vec::new();
        for cluster in shown_clusters(self.data) {
            panels.extend(self.panel(format!("From {}", self.data.clusters[cluster].name()), |scheme| {
                let rows = self.rows(scheme, cluster, scenario, operation);
                let x_of =
                    |row: &TimeRow| along.x(row.label.step, row.live_nodes as f64, rows[0].live_nodes as f64);
                rows.iter().map(|row| Point::new(x_of(row), row.time.median)).collect()
            }));
        }
        let title = format!("Time to {}, in the scenario {scenario}", task(operation));
        (!panels.is_empty()).then(|| self.curves(operation, scenario, title, along, panels))
    }

    fn panel(&self, title: String, points_of: impl Fn(usize) -> Vec<Point>) -> Option<Panel> {
        let mut series = Vec::new();
        for (number, scheme) in
            evenly_spaced(&self.data.schemes.representatives, MOST_CURVES).into_iter().enumerate()
        {
            series.extend(Series::curve(
                &self.data.schemes.labels[scheme],
                Style::numbered(number),
                points_of(scheme),
            ));
        }
        (!series.is_empty()).then(|| Panel::new(title, series))
    }

    fn curves(
        &self,
        operation: Timed,
        suffix: &str,
        title: String,
        along: Along,
        panels: Vec<Panel>,
    ) -> Figure {
        let y = axis_of(panels.iter().flat_map(Panel::points_of_curves).map(|point| point.y));
        Figure {
            name: format!("time {} {suffix}", operation.name()),
            title,
            subtitle: self.subtitle(operation, ""),
            x: along.axis(&panels),
            y,
            panels,
        }
    }
}
