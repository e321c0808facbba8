//! Charts of the lookup benchmark: one panel for each scheme.

use super::chart::{Axis, Figure, Panel, Point, Scaling, Series, Style, Unit};
use super::{chart_files, svgs};
use crate::error::Result;
use crate::group;
use crate::results::{Implementation, Operation, Timing};

/// A topic is what one chart times.
struct Topic {
    /// This starts the chart's file name.
    name: &'static str,
    /// This follows "Time to" in the title.
    task: &'static str,
    /// These are shardlab's curves. A peer is compared with the first.
    curves: &'static [Curve],
}

struct Curve {
    operation: Operation,
    label: &'static str,
}

const TOPICS: [Topic; 2] = [
    Topic {
        name: "lookup",
        task: "look up a key",
        curves: &[
            Curve { operation: Operation::Key, label: "shardlab, key by key" },
            Curve { operation: Operation::Batch, label: "shardlab, in batches" },
        ],
    },
    Topic {
        name: "build",
        task: "build a placement",
        curves: &[Curve { operation: Operation::Build, label: "shardlab" }],
    },
];

struct TimedScheme<'a> {
    name: &'a str,
    timings: Vec<&'a Timing>,
}

/// Returns the name and contents of each chart.
pub(crate) fn draw(timings: &[Timing], png: bool) -> Result<Vec<(String, Vec<u8>)>> {
    let (mut with_peers, mut others) = (Vec::new(), Vec::new());
    for (name, timings) in group::by_key(timings, |timing| &timing.scheme) {
        if timings.iter().any(|timing| matches!(timing.implementation, Implementation::Peer(_))) {
            with_peers.push(TimedScheme { name, timings });
        } else {
            others.push(TimedScheme { name, timings });
        }
    }
    let mut figures = Vec::new();
    for topic in &TOPICS {
        figures.extend(figure(topic, "peers", "beside other crates", &with_peers));
        figures.extend(figure(topic, "others", "the other schemes", &others));
    }
    chart_files(&figures, svgs(&figures)?, png)
}

fn figure(topic: &Topic, name_suffix: &str, scope: &str, schemes: &[TimedScheme]) -> Option<Figure> {
    let (mut nodes, mut nanoseconds) = (Vec::new(), Vec::new());
    for timing in schemes.iter().flat_map(|scheme| &scheme.timings) {
        if topic.curves.iter().any(|curve| curve.operation == timing.operation) {
            nodes.push(f64::from(timing.nodes));
            nanoseconds.push(timing.nanoseconds);
        }
    }
    if nodes.is_empty() {
        return None;
    }
    Some(Figure {
        name: format!("{}-{name_suffix}", topic.name),
        title: format!("Time to {}: {scope}", topic.task),
        subtitle: "Medians on one thread; keys have 15 bytes. Lower is better.".to_owned(),
        x: Axis::fit("nodes", Unit::Plain, Scaling::Sweep, &nodes, &[]),
        y: Axis::fit("nanoseconds", Unit::Plain, Scaling::Amount, &nanoseconds, &[]),
        panels: schemes.iter().map(|scheme| panel(topic, scheme)).collect(),
    })
}

fn panel(topic: &Topic, scheme: &TimedScheme) -> Panel {
    let mut series = Vec::new();
    for (index, curve) in topic.curves.iter().enumerate() {
        let points = points(scheme, curve.operation, &Implementation::Shardlab);
        // Style 0 is kept for the peer.
        series.extend(Series::curve(curve.label, Style::numbered(index + 1), points));
    }
    let compared = topic.curves[0].operation;
    for timing in &scheme.timings {
        if let Implementation::Peer(peer) = &timing.implementation
            && timing.operation == compared
        {
            let points = points(scheme, compared, &timing.implementation);
            series.extend(Series::curve("the peer", Style::numbered(0), points));
            return Panel::new(format!("{}, against {peer}", scheme.name), series);
        }
    }
    Panel::new(scheme.name, series)
}

fn points(scheme: &TimedScheme, operation: Operation, implementation: &Implementation) -> Vec<Point> {
    let mut points = Vec::new();
    for timing in &scheme.timings {
        if timing.operation == operation && timing.implementation == *implementation {
            points.push(Point::new(timing.nodes.into(), timing.nanoseconds));
        }
    }
    points
}
