//! Charts of `times.csv`. In each, all the schemes share one axis of time.

use shardlab_render::chart::{Axis, Figure, Panel, Point, Scaling, Unit};

use super::query::{Along, FigureQuery, Subject};
use super::scheme_rows::{self, RowMarkers};
use crate::report::data::Data;
use crate::report::scenarios::Scenarios;
use crate::report::scheme_styles::MOST_CURVES;
use crate::report::sweep::evenly_spaced;
use crate::results::Timed;

const MOST_ROWS: usize = 60;

pub(super) fn at_start(data: &Data) -> Vec<Figure> {
    if !data.has_times() {
        return Vec::new();
    }
    let mut figures = Vec::new();
    if let Some(clusters) = data.node_sweep() {
        for operation in Timed::ALL {
            let subject = Subject::TimeByNodes(operation, &clusters);
            figures.extend(curves(
                data,
                subject,
                operation,
                Along::LiveNodes,
                ["by nodes", "against the nodes"],
            ));
        }
    }
    figures.push(by_scheme(data, &[Timed::Lookup, Timed::LookupBatch]));
    figures.push(by_scheme(data, &[Timed::Update, Timed::Build]));
    figures
}

pub(super) fn through_scenarios<'a>(data: &Data<'a>, scenarios: &Scenarios<'a>) -> Vec<Figure> {
    let mut figures = Vec::new();
    for scenario in &scenarios.names {
        let along = Along::of(data, scenarios, scenario);
        for operation in [Timed::Lookup, Timed::Update] {
            let subject = Subject::TimeByStep(operation, scenario, along);
            figures.extend(curves(
                data,
                subject,
                operation,
                along,
                [scenario, &format!("in the scenario {scenario}")],
            ));
        }
    }
    figures
}

fn curves(
    data: &Data,
    subject: Subject,
    operation: Timed,
    along: Along,
    [end_of_name, end_of_title]: [&str; 2],
) -> Option<Figure> {
    let schemes = &evenly_spaced(&data.schemes.representatives, MOST_CURVES);
    let panels = FigureQuery { subject, schemes }.panels(data);
    (!panels.is_empty()).then(|| Figure {
        name: format!("time {} {end_of_name}", operation.name()),
        title: format!("Time to {}, {end_of_title}", task(operation)),
        subtitle: subtitle(data, operation, ""),
        x: along.axis(&panels),
        y: axis_of(panels.iter().flat_map(Panel::points_of_curves).map(|point| point.y)),
        panels,
    })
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

fn subtitle(data: &Data, operation: Timed, more: &str) -> String {
    let processor = processor(data);
    let is_lookup = matches!(operation, Timed::Lookup | Timed::LookupBatch);
    let hashing = if is_lookup { " A lookup includes hashing the key." } else { "" };
    format!("Medians on one thread of {processor}{more}.{hashing} Lower is better.")
}

/// Returns a chart with a row for each scheme, on the clusters as they start.
fn by_scheme(data: &Data, operations: &[Timed]) -> Figure {
    let schemes = evenly_spaced(&data.schemes.representatives, MOST_ROWS);
    let (mut panels, mut nanoseconds) = (Vec::new(), Vec::new());
    for cluster in data.clusters_by_size() {
        let mut markers = Vec::new();
        for &operation in operations {
            let dot_of = |&scheme: &usize| {
                let time = data.time_rows(scheme, cluster, "", operation).first()?.time;
                Some(Point { x: time.median, y: 0.0, spread: Some((time.low, time.high)) })
            };
            let dots: Vec<_> = schemes.iter().map(dot_of).collect();
            nanoseconds
                .extend(dots.iter().flatten().flat_map(|dot| dot.spread).flat_map(|(low, high)| [low, high]));
            markers.push(RowMarkers { label: task(operation), dots, theory: Vec::new() });
        }
        let series = scheme_rows::series(data, &schemes, &markers);
        panels.push(Panel::new(data.clusters[cluster].name(), series));
    }
    Figure {
        name: format!("time {} by scheme", operations[0].name()),
        title: format!("Time to {}, by scheme", task(operations[0])),
        subtitle: subtitle(data, operations[0], "; a whisker is the 95% interval"),
        x: axis_of(nanoseconds.into_iter()),
        y: Axis::rows("", data.schemes.labels_of(&schemes)),
        panels,
    }
}
