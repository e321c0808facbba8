//! How each metric is titled, labelled, scaled and formatted.

use crate::report::chart::{Axis, Marks, Panel, Scaling, Unit};
use crate::report::data::Query;
use crate::text::{figure, percent, ratio};
use crate::workload::Measure;

/// Returns what a chart's title calls the metric.
pub(super) fn title(query: Query) -> String {
    let change = query.event;
    match query.metric {
        "cv" => "Spread of load".to_owned(),
        "variance" => "Variance of load".to_owned(),
        "max_mean" if change.is_empty() => "Load on the busiest node".to_owned(),
        "max_mean" => format!("Load on the busiest node after {change}"),
        "moved" => format!("What {change} moves"),
        "heirs" => format!("Nodes that inherit load in {change}"),
        "memory_bytes" => "Memory".to_owned(),
        "collapse" => "Chance of total collapse".to_owned(),
        "nodes_lost" => "Nodes lost, with the first".to_owned(),
        other => other.to_owned(),
    }
}

fn axis_label(query: Query) -> String {
    let measure = query.load.measure;
    let counted = if measure == Measure::Space { "hash space" } else { measure.name() };
    match query.metric {
        "cv" => format!("cv of {counted} (sd / mean)"),
        "variance" if measure == Measure::Keys => format!("variance of {counted} (keys²)"),
        "variance" => format!("variance of {counted}"),
        "max_mean" => format!("max / mean of {counted}"),
        "copies_max_mean" => "max / mean of copies".to_owned(),
        "moved" => format!("share of {counted} moved"),
        "heirs" => "heirs (nodes)".to_owned(),
        "memory_bytes" => "bytes held".to_owned(),
        other => other.to_owned(),
    }
}

/// Returns what a legend calls the metric, where a chart shows several.
pub(super) fn legend_label(metric: &str) -> &str {
    match metric {
        "needless" => "moved needlessly",
        other => other,
    }
}

/// Returns the heading of the metric's column in a table.
pub(in crate::report) fn heading(metric: &str) -> String {
    metric.replace('_', "/")
}

fn unit(metric: &str) -> Unit {
    if metric == "moved" { Unit::Percent } else { Unit::Plain }
}

fn scaling(metric: &str) -> Scaling {
    match metric {
        "max_mean" | "copies_max_mean" => Scaling::Ratio,
        _ => Scaling::Amount,
    }
}

/// More heirs share a failed node's load more thinly, so that metric is the exception.
pub(super) fn is_lower_better(metric: &str) -> bool {
    metric != "heirs"
}

/// Formats a value for a table or a sentence.
pub(in crate::report) fn format(metric: &str, value: f64) -> String {
    match metric {
        "cv" | "nodes_lost" => figure(value),
        "max_mean" => ratio(value),
        _ => percent(value),
    }
}

/// Formats a value for a square of a heat map, which has room for about four characters.
pub(super) fn format_briefly(metric: &str, value: f64) -> String {
    match metric {
        "collapse" => whole_percent(value),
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
    let (mut values, mut extras) = (Vec::new(), Vec::new());
    for series in panels.iter().flat_map(|panel| &panel.series) {
        match &series.marks {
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
    Axis::fit(&axis_label(query), unit(query.metric), scaling(query.metric), &values, &extras)
}

/// Returns what an axis calls an option of a scheme or a workload.
pub(super) fn option_name(option: &str) -> &str {
    match option {
        "vnodes" => "virtual nodes",
        "exponent" => "Zipf exponent",
        other => other,
    }
}
