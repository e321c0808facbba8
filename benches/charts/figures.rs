//! Charts of the lookup benchmark, with a row for each scheme and a marker for each count of nodes.

use std::collections::BTreeSet;

use crate::timings::{Implementation, Operation, Timing};
use shardlab_core::group;
use shardlab_core::text::counted;
use shardlab_render::chart::{Axis, Figure, Marks, Panel, Point, Scaling, Series, Shape, Style, Unit};

/// The markers are grey, since colours stand for schemes. The more nodes, the darker.
const MARKER_COLOUR: u32 = 0x202020;
const PALEST: f64 = -0.65;

/// A topic is what one chart times.
struct Topic {
    /// This starts the chart's file name.
    name: &'static str,
    /// This follows "Time to" in the title.
    task: &'static str,
    /// Each of shardlab's operations has a panel with this title. A peer has only the first.
    panels: &'static [(Operation, &'static str)],
}

const TOPICS: [Topic; 2] = [
    Topic {
        name: "lookup",
        task: "look up a key",
        panels: &[
            (Operation::Key, "locate"),
            (Operation::Compiled, "compiled"),
            (Operation::Batch, "locate_all"),
        ],
    },
    Topic { name: "build", task: "build a placement", panels: &[(Operation::Build, "")] },
];

/// A row is one scheme, alone or against a peer.
struct Row<'a> {
    scheme: &'a str,
    peer: Option<&'a str>,
}

pub fn all(timings: &[Timing]) -> Vec<Figure> {
    let mut figures = Vec::new();
    for topic in &TOPICS {
        figures.extend(against_peers(topic, timings));
        figures.extend(of_all_schemes(topic, timings));
    }
    figures
}

fn against_peers(topic: &Topic, timings: &[Timing]) -> Option<Figure> {
    let of_peers = timings.iter().filter_map(|timing| match &timing.implementation {
        Implementation::Peer(peer) if timing.operation == topic.panels[0].0 => {
            Some((&*timing.scheme, &**peer))
        }
        _ => None,
    });
    let rows: Vec<_> = group::distinct(of_peers)
        .into_iter()
        .map(|(scheme, peer)| Row { scheme, peer: Some(peer) })
        .collect();
    let (mut panels, values) = panels(topic, timings, &rows)?;
    for panel in &mut panels {
        panel.series.push(Series::new("", Style::BOUND, Marks::Rule(1.0)));
    }
    Some(Figure {
        name: format!("{}-peers", topic.name),
        title: format!("Time to {}: other crates over shardlab", topic.task),
        subtitle: "Medians on one thread; keys have 15 bytes. Right of the line, shardlab is the faster."
            .to_owned(),
        x: Axis::fit("the peer's time / shardlab's", Unit::Plain, Scaling::AroundOne, &values, &[]),
        y: row_axis(&rows),
        panels,
    })
}

fn of_all_schemes(topic: &Topic, timings: &[Timing]) -> Option<Figure> {
    let of_topic = timings.iter().filter(|timing| timing.operation == topic.panels[0].0);
    let schemes = group::distinct(of_topic.map(|timing| &*timing.scheme));
    let rows: Vec<_> = schemes.into_iter().map(|scheme| Row { scheme, peer: None }).collect();
    let (panels, values) = panels(topic, timings, &rows)?;
    Some(Figure {
        name: format!("{}-all", topic.name),
        title: format!("Time to {}, by scheme", topic.task),
        subtitle: "Medians on one thread; keys have 15 bytes. Lower is better.".to_owned(),
        x: Axis::fit("nanoseconds", Unit::Plain, Scaling::Amount, &values, &[]),
        y: row_axis(&rows),
        panels,
    })
}

fn row_axis(rows: &[Row]) -> Axis {
    let name =
        |row: &Row| row.peer.map_or(row.scheme.to_owned(), |peer| format!("{}, against {peer}", row.scheme));
    Axis::rows("", rows.iter().map(name).collect())
}

/// Returns the panels and all the values in them, unless there are none.
fn panels(topic: &Topic, timings: &[Timing], rows: &[Row]) -> Option<(Vec<Panel>, Vec<f64>)> {
    let counts = BTreeSet::from_iter(timings.iter().map(|timing| timing.nodes));
    let (mut panels, mut values) = (Vec::new(), Vec::new());
    for &(operation, title) in topic.panels {
        let mut series = Vec::new();
        for (number, &nodes) in counts.iter().enumerate() {
            let place = (number as f64 + 0.5) / counts.len() as f64;
            let mut dots = Vec::new();
            for (y, row) in rows.iter().enumerate() {
                let Some(x) = value(topic, timings, row, operation, nodes) else { continue };
                dots.push(Point::new(x, y as f64 + 0.75 * (place - 0.5)));
                values.push(x);
            }
            let style = Style::measured(MARKER_COLOUR, Shape::ALL[number % Shape::ALL.len()])
                .shaded(PALEST * (1.0 - place));
            series.push(Series::new(&counted(nodes.into(), "node"), style, Marks::Dots(dots)));
        }
        panels.push(Panel::new(title, series));
    }
    (!values.is_empty()).then_some((panels, values))
}

/// Returns shardlab's time, or in a row with a peer that peer's time over it.
fn value(topic: &Topic, timings: &[Timing], row: &Row, operation: Operation, nodes: u32) -> Option<f64> {
    let time_of = |implementation: Implementation, operation: Operation| {
        let is_it = |timing: &&Timing| {
            (&*timing.scheme, timing.nodes, timing.operation) == (row.scheme, nodes, operation)
                && timing.implementation == implementation
        };
        Some(timings.iter().find(is_it)?.nanoseconds)
    };
    let own = time_of(Implementation::Shardlab, operation)?;
    match row.peer {
        Some(peer) => Some(time_of(Implementation::Peer(peer.to_owned()), topic.panels[0].0)? / own),
        None => Some(own),
    }
}
