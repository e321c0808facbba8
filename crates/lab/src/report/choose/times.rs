//! Charts of `times.csv`. In each, all the schemes share one axis of time.

use std::sync::Arc;

use shardlab_render::chart::{Axis, Figure, Panel, Point, Scaling, Unit};

use super::curve::{Curve, panel_of_schemes};
use super::scheme_rows::{self, RowMarkers};
use super::steps::{Along, shown_clusters};
use crate::report::data::{CellIndex, Data};
use crate::report::scenarios::Scenarios;
use crate::report::scheme_styles::MOST_CURVES;
use crate::report::sweep::evenly_spaced;
use crate::results::{TimeRow, Timed};

const MOST_ROWS: usize = 60;

/// The rows of `times.csv`, each with the indices of its cell.
struct Times<'a> {
    data: &'a Data<'a>,
    rows: Vec<(CellIndex, &'a TimeRow)>,
}

pub(super) fn at_start<'a>(data: &'a Data<'a>) -> Vec<Figure> {
    let Some(times) = Times::new(data) else { return Vec::new() };
    let mut figures: Vec<_> =
        Timed::ALL.into_iter().filter_map(|operation| times.against_nodes(operation)).collect();
    figures.push(times.by_scheme(&[Timed::Lookup, Timed::LookupBatch]));
    figures.push(times.by_scheme(&[Timed::Update, Timed::Build]));
    figures
}

pub(super) fn through_scenarios<'a>(data: &'a Data<'a>, scenarios: &Scenarios<'a>) -> Vec<Figure> {
    let Some(times) = Times::new(data) else { return Vec::new() };
    let mut figures = Vec::new();
    for scenario in &scenarios.names {
        let along = Along::of(data, scenarios, scenario, &shown_clusters(data));
        for operation in [Timed::Lookup, Timed::Update] {
            figures.extend(times.through_steps(scenario, along, operation));
        }
    }
    figures
}

pub(in crate::report) fn processor<'a>(data: &Data<'a>) -> &'a str {
    data.report.manifest.processor.as_deref().unwrap_or("an unknown processor")
}

pub(in crate::report) fn task(operation: Timed) -> &'static str {
    match operation {
        Timed::Lookup => "look up a key",
        Timed::LookupBatch => "look up a key in a batch",
        Timed::Build => "build a placement",
        Timed::Update => "add or remove a node",
    }
}

fn axis_of(nanoseconds: impl Iterator<Item = f64>) -> Axis {
    Axis::fit("nanoseconds", Unit::Plain, Scaling::Amount, &nanoseconds.collect::<Vec<_>>(), &[])
}

impl<'a> Times<'a> {
    fn new(data: &'a Data<'a>) -> Option<Self> {
        let mut rows = Vec::new();
        for of_cell in data.report.times.chunk_by(|a, b| Arc::ptr_eq(&a.cell, &b.cell)) {
            let Some(cell) = data.indices_of(&of_cell[0].cell) else { continue };
            rows.extend(of_cell.iter().map(|row| (cell, row)));
        }
        (!rows.is_empty()).then_some(Self { data, rows })
    }

    /// Returns the rows at the start and then, unless `scenario` is empty, those of its steps.
    fn rows(&self, scheme: usize, cluster: usize, scenario: &str, operation: Timed) -> Vec<&TimeRow> {
        let is_wanted = |(cell, row): &&(CellIndex, &TimeRow)| {
            let is_of_scenario = row.label.step == 0 || *row.label.scenario == *scenario;
            (cell.scheme, cell.cluster, row.operation) == (scheme, cluster, operation) && is_of_scenario
        };
        self.rows.iter().filter(is_wanted).map(|(_, row)| *row).collect()
    }

    fn subtitle(&self, operation: Timed, more: &str) -> String {
        let processor = processor(self.data);
        let is_lookup = matches!(operation, Timed::Lookup | Timed::LookupBatch);
        let hashing = if is_lookup { " A lookup includes hashing the key." } else { "" };
        format!("Medians on one thread of {processor}{more}.{hashing} Lower is better.")
    }

    /// Returns a chart with a row for each scheme, on the clusters as they start.
    fn by_scheme(&self, operations: &[Timed]) -> Figure {
        let schemes = evenly_spaced(&self.data.schemes.representatives, MOST_ROWS);
        let (mut panels, mut nanoseconds) = (Vec::new(), Vec::new());
        for cluster in shown_clusters(self.data) {
            let mut markers = Vec::new();
            for &operation in operations {
                let dot_of = |&scheme: &usize| {
                    let time = self.rows(scheme, cluster, "", operation).first()?.time;
                    Some(Point { x: time.median, y: 0.0, spread: Some((time.low, time.high)) })
                };
                let dots: Vec<_> = schemes.iter().map(dot_of).collect();
                nanoseconds.extend(
                    dots.iter().flatten().flat_map(|dot| dot.spread).flat_map(|(low, high)| [low, high]),
                );
                markers.push(RowMarkers { label: task(operation), dots, theory: Vec::new() });
            }
            let series = scheme_rows::series(self.data, &schemes, &markers);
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
        let schemes = evenly_spaced(&self.data.schemes.representatives, MOST_CURVES);
        panel_of_schemes(self.data, title, &schemes, |scheme| Curve {
            measured: points_of(scheme),
            ..Curve::default()
        })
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
