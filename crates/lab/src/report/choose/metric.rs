//! Titles, axes and figures, as the table of metrics says they should look.

use shardlab_core::text::{figure, percent, ratio};
use shardlab_core::workload::Measure;
use shardlab_render::chart::{Axis, Marks, Panel, Scaling, Unit};

use crate::report::data::Query;
use crate::results::{Metric, Unit as MetricUnit};
use crate::study::movement::NEEDLESS;

/// Returns what a chart's title calls the metric.
pub(super) fn title(query: Query) -> String {
    let after = if query.event.is_empty() { String::new() } else { format!(" after {}", query.event) };
    match query.metric.title.split_once("{change}") {
        Some((start, end)) => format!("{start}{}{end}", query.event),
        None => query.metric.title.replace("{after}", &after),
    }
}

pub(in crate::report) fn axis_label(query: Query) -> String {
    let measure = query.load.measure;
    let counted = if measure == Measure::Space { "hash space" } else { measure.name() };
    let is_squared_keys = query.metric.unit == MetricUnit::Squared && measure == Measure::Keys;
    query.metric.axis.replace("{measure}", counted) + if is_squared_keys { " (keys²)" } else { "" }
}

/// Returns what a legend calls the metric, where a chart shows several.
pub(super) fn legend_label(metric: Metric) -> &'static str {
    if metric == NEEDLESS { metric.title } else { metric.name }
}

/// Returns the two lines that head a column of a table.
pub(in crate::report) fn heading(query: Query) -> [String; 2] {
    let scope = if query.event.is_empty() { query.load.measure.name() } else { query.event };
    [query.metric.name.replace("_mean", "/mean").replace('_', " "), scope.to_owned()]
}

pub(in crate::report) fn is_share(metric: Metric) -> bool {
    matches!(metric.unit, MetricUnit::Share | MetricUnit::YesOrNo)
}

fn unit(metric: Metric) -> Unit {
    if is_share(metric) { Unit::Percent } else { Unit::Plain }
}

fn scaling(metric: Metric) -> Scaling {
    if metric.unit == MetricUnit::Ratio { Scaling::Ratio } else { Scaling::Amount }
}

/// Formats a value for a table or a sentence.
pub(in crate::report) fn format(metric: Metric, value: f64) -> String {
    match metric.unit {
        MetricUnit::Plain | MetricUnit::Squared => figure(value),
        MetricUnit::Ratio => ratio(value),
        MetricUnit::Share | MetricUnit::YesOrNo => percent(value),
    }
}

/// Formats a value for a square of a heat map, which has room for about four characters.
pub(super) fn format_briefly(metric: Metric, value: f64) -> String {
    match metric.unit {
        MetricUnit::YesOrNo => whole_percent(value),
        _ if value < 99.95 => format!("{value:.1}"),
        _ => format!("{value:.0}"),
    }
}

/// Only what never happens reads as 0%, and only what always happens as 100%.
fn whole_percent(chance: f64) -> String {
    match (chance * 100.0).round() {
        0.0 if chance > 0.0 => "<1%".to_owned(),
        100.0 if chance < 1.0 => ">99%".to_owned(),
        whole => format!("{whole}%"),
    }
}

/// Returns an axis for the metric that shows every value in `panels`.
pub(super) fn axis(query: Query, panels: &[Panel]) -> Axis {
    labelled_axis(&axis_label(query), query.metric, panels, false)
}

pub(in crate::report) fn labelled_axis(label: &str, metric: Metric, panels: &[Panel], is_log: bool) -> Axis {
    let (mut values, mut extras) = (Vec::new(), Vec::new());
    let all_series = || panels.iter().flat_map(|panel| &panel.series);
    let has_curves = all_series().any(|series| matches!(series.marks, Marks::Curve(_)));
    for series in all_series() {
        match &series.marks {
            // Among curves, a vertical line marks a moment, and no value of the metric.
            Marks::Rule(_) if has_curves => {}
            Marks::Curve(points) | Marks::Dots(points) => {
                // A curve has the metric on its y axis, and a row of dots has it on x.
                let is_along_x = matches!(series.marks, Marks::Dots(_));
                for point in points {
                    values.push(if is_along_x { point.x } else { point.y });
                    if let Some((low, high)) = point.spread {
                        extras.extend([low, high]);
                    }
                }
            }
            Marks::Level(value) | Marks::Rule(value) => extras.push(*value),
            Marks::Bars(..) | Marks::Notes(_) | Marks::HeatMap(_) | Marks::Arcs(_) => {}
        }
    }
    axis_of(label, metric, &values, &extras, is_log)
}

pub(in crate::report) fn axis_of(
    label: &str,
    metric: Metric,
    values: &[f64],
    extras: &[f64],
    is_log: bool,
) -> Axis {
    Axis::fit(label, unit(metric), if is_log { Scaling::Log } else { scaling(metric) }, values, extras)
}

/// Returns what an axis calls an option of a scheme or a workload.
pub(in crate::report) fn option_name(option: &str) -> &str {
    match option {
        "vnodes" => "virtual nodes",
        "exponent" => "Zipf exponent",
        "live_nodes" => "live nodes",
        "start" => "requests so far",
        other => other,
    }
}
