//! How each metric is named and scaled on a chart.

use crate::report::chart::{Axis, Marks, Panel, Scaling, Unit};
use crate::report::data::Quantity;

pub(super) struct Look {
    /// Starts a title.
    pub subject: String,
    label: String,
    unit: Unit,
    scaling: Scaling,
}

pub(super) fn look(quantity: Quantity) -> Look {
    let (measure, change) = (quantity.view.measure, quantity.change);
    let of = if measure == "space" { "hash space" } else { measure };
    let (subject, label, unit, scaling) = match quantity.metric {
        "cv" => ("Spread of load".into(), format!("cv of {of} (sd / mean)"), Unit::Plain, Scaling::Amount),
        "variance" => {
            let unit = if measure == "keys" { " (keys²)" } else { "" };
            ("Variance of load".into(), format!("variance of {of}{unit}"), Unit::Plain, Scaling::Amount)
        }
        "max_mean" => {
            let when = if change.is_empty() { String::new() } else { format!(" after {change}") };
            (
                format!("Load on the busiest node{when}"),
                format!("max / mean of {of}"),
                Unit::Plain,
                Scaling::Ratio,
            )
        }
        "moved" => {
            (format!("What {change} moves"), format!("share of {of} moved"), Unit::Percent, Scaling::Amount)
        }
        "heirs" => (
            format!("Nodes that inherit load in {change}"),
            "heirs (nodes)".into(),
            Unit::Plain,
            Scaling::Amount,
        ),
        "memory_bytes" => ("Memory".into(), "bytes held".into(), Unit::Plain, Scaling::Amount),
        other => (other.to_owned(), other.to_owned(), Unit::Plain, Scaling::Amount),
    };
    Look { subject, label, unit, scaling }
}

impl Look {
    /// The axis that shows every value in `panels`.
    pub fn axis(&self, panels: &[Panel]) -> Axis {
        let (mut values, mut extras) = (Vec::new(), Vec::new());
        for series in panels.iter().flat_map(|panel| &panel.series) {
            match &series.marks {
                Marks::Curve(points) | Marks::Dots(points) => {
                    let is_dots = matches!(series.marks, Marks::Dots(_));
                    values.extend(points.iter().map(|point| if is_dots { point.x } else { point.y }));
                    extras.extend(points.iter().filter_map(|point| point.spread).flat_map(<[f64; 2]>::from));
                }
                Marks::Level(value) | Marks::Rule(value) => extras.push(*value),
                Marks::Bars(..) | Marks::Notes(_) | Marks::Cells(_) | Marks::Arcs(_) => {}
            }
        }
        Axis::fit(&self.label, self.unit, self.scaling, &values, &extras)
    }
}

/// What an option is called on an axis.
pub(super) fn option_name(option: &str) -> &str {
    match option {
        "vnodes" => "virtual nodes",
        "exponent" => "Zipf exponent",
        other => other,
    }
}
