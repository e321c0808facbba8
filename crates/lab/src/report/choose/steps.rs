//! Charts of scenarios: each scheme as a curve through the steps.

use shardlab_core::text::counted;
use shardlab_render::chart::{Axis, Figure, Panel, Point, Scaling, Series, Style, Unit};

use super::curve::{Curve, have_bands, mean_at, panel_of_schemes};
use super::curves::note_selection;
use super::metric;
use crate::report::data::Data;
use crate::report::scenarios::{Scenarios, StepQuery};
use crate::report::scheme_styles::MOST_CURVES;
use crate::report::sweep::evenly_spaced;
use crate::results::StepRow;
use crate::study::balance::{MAX_MEAN, MEMORY_BYTES, UNSERVED};
use crate::study::movement::{IDEAL, MOVED};
use crate::study::scenario::{IDEAL_TOTAL, MOVED_TOTAL};

const MOST_CLUSTERS: usize = 4;

/// What a chart of a scenario has on its x axis.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Along {
    /// Every step adds nodes.
    LiveNodes,
    /// Every step takes nodes away.
    ShareRemoved,
    Steps,
}

impl Along {
    /// Returns the axis that suits a scenario on all of `clusters`.
    pub fn of<'a>(data: &Data, scenarios: &Scenarios<'a>, scenario: &'a str, clusters: &[usize]) -> Self {
        let (mut always_grows, mut always_shrinks) = (true, true);
        for &cluster in clusters {
            for pair in scenarios.longest(data, scenario, cluster).windows(2) {
                always_grows &= pair[1].live_nodes > pair[0].live_nodes;
                always_shrinks &= pair[1].live_nodes < pair[0].live_nodes;
            }
        }
        match (always_grows, always_shrinks) {
            (true, false) => Self::LiveNodes,
            (false, true) => Self::ShareRemoved,
            _ => Self::Steps,
        }
    }

    pub fn x(self, step: u64, live_nodes: f64, live_at_start: f64) -> f64 {
        match self {
            Self::LiveNodes => live_nodes,
            Self::ShareRemoved => 1.0 - live_nodes / live_at_start,
            Self::Steps => step as f64,
        }
    }

    pub fn axis(self, panels: &[Panel]) -> Axis {
        let values: Vec<_> = panels.iter().flat_map(Panel::points_of_curves).map(|point| point.x).collect();
        match self {
            Self::LiveNodes => Axis::fit("live nodes", Unit::Plain, Scaling::Sweep, &values, &[]),
            Self::ShareRemoved => {
                Axis::fit("share of the nodes that are gone", Unit::Percent, Scaling::Linear, &values, &[])
            }
            Self::Steps => Axis::fit("step", Unit::Plain, Scaling::Linear, &values, &[]),
        }
    }
}

/// Returns the clusters that get a panel each, which are the smallest, the largest and some between.
pub(super) fn shown_clusters(data: &Data) -> Vec<usize> {
    let mut clusters: Vec<_> = (0..data.clusters.len()).collect();
    clusters.sort_by_key(|&cluster| data.clusters[cluster].nodes);
    evenly_spaced(&clusters, MOST_CLUSTERS)
}

pub(super) fn of_balance<'a>(data: &Data<'a>, scenarios: &Scenarios<'a>) -> Vec<Figure> {
    let mut figures = Vec::new();
    for &scenario in &scenarios.names {
        for load in data.loads() {
            figures.extend(figure(data, scenarios, StepQuery { scenario, load, metric: MAX_MEAN }));
        }
    }
    figures
}

pub(super) fn of_movement<'a>(data: &Data<'a>, scenarios: &Scenarios<'a>) -> Vec<Figure> {
    let mut figures = Vec::new();
    for &scenario in &scenarios.names {
        let unserved = scenarios.has_unserved(scenario).then_some(UNSERVED);
        for metric in [MOVED_TOTAL, MOVED, MEMORY_BYTES].into_iter().chain(unserved) {
            figures.extend(figure(data, scenarios, StepQuery { scenario, load: data.keys(), metric }));
        }
    }
    figures
}

fn figure<'a>(data: &Data, scenarios: &Scenarios<'a>, query: StepQuery<'a>) -> Option<Figure> {
    let clusters = shown_clusters(data);
    let along = Along::of(data, scenarios, query.scenario, &clusters);
    let panels: Vec<_> =
        clusters.iter().filter_map(|&cluster| panel(data, scenarios, query, cluster, along)).collect();
    if panels.is_empty() {
        return None;
    }
    let of_metric = query.load.after(if query.metric == MOVED { "each step" } else { "" }, query.metric);
    let reading = if query.metric == MAX_MEAN && scenarios.has_unserved(query.scenario) {
        "Unserved keys make it lower."
    } else {
        "Lower is better."
    };
    let count = data.schemes.representatives.len();
    let mut figure = Figure {
        name: format!("{} {} {}", query.scenario, query.metric.name, data.load_slug(query.load)),
        title: format!("{}, in the scenario {}", metric::title(of_metric), query.scenario),
        subtitle: format!(
            "Over {}. Lines are means of {}{}. {reading}",
            data.load_name(query.load),
            counted(data.trials(), "trial"),
            if have_bands(data, count) { "; a band holds the middle 90% of them" } else { "" }
        ),
        x: along.axis(&panels),
        y: metric::axis(of_metric, &panels),
        panels,
    };
    note_selection(&mut figure, MOST_CURVES, count, "schemes");
    Some(figure)
}

fn panel<'a>(
    data: &Data,
    scenarios: &Scenarios<'a>,
    query: StepQuery<'a>,
    cluster: usize,
    along: Along,
) -> Option<Panel> {
    let live_at_start = scenarios.longest(data, query.scenario, cluster).first()?.live_nodes?;
    let has_bands = have_bands(data, data.schemes.representatives.len());
    let measured = |x, row: &StepRow| Some(mean_at(x, row.summary.statistics?, has_bands));
    let schemes = evenly_spaced(&data.schemes.representatives, MOST_CURVES);
    panel_of_schemes(data, format!("From {}", data.clusters[cluster].name()), &schemes, |scheme| {
        let points = |metric, point_at: &dyn Fn(f64, &StepRow) -> Option<Point>| -> Vec<Point> {
            let mut rows = scenarios.rows(scheme, cluster, StepQuery { metric, ..query });
            // Nothing has moved at the start, and that zero would cost a logarithmic axis its range.
            rows.retain(|row| row.label.step > 0 || ![MOVED_TOTAL, IDEAL_TOTAL].contains(&metric));
            rows.into_iter()
                .filter_map(|row| point_at(along.x(row.label.step, row.live_nodes?, live_at_start), row))
                .collect()
        };
        let mut curve = Curve { measured: points(query.metric, &measured), ..Curve::default() };
        if query.metric == MAX_MEAN {
            let floor = |row: &StepRow| scenarios.sampling_floor(data, row, cluster, query.load, MAX_MEAN);
            curve.theory = Series::curve(
                "theory",
                Style::THEORY,
                points(MAX_MEAN, &|x, row| Some(Point::new(x, row.summary.theory?))),
            );
            curve.sampling_floor = points(MAX_MEAN, &|x, row| Some(Point::new(x, floor(row)?)));
        } else if [MOVED, MOVED_TOTAL].contains(&query.metric) {
            curve.ideal = points(if query.metric == MOVED { IDEAL } else { IDEAL_TOTAL }, &measured);
        }
        curve
    })
}
