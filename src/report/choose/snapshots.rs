//! Pictures of one trial: the ring itself, and the load on each node.

use crate::group;
use crate::report::chart::{Axis, Figure, Marks, Panel, Point, Scaling, Series, Style, Unit};
use crate::report::data::Data;
use crate::results::{Cell, LoadRow};

fn title(data: &Data, cell: &Cell) -> String {
    let scheme = data.schemes.specs.iter().position(|&spec| *spec == cell.scheme);
    scheme.map_or_else(|| cell.scheme.to_string(), |scheme| data.schemes.labels[scheme].clone())
}

/// The nodes before any change, in their configured order.
fn node_names<'a>(data: &Data<'a>) -> Vec<&'a String> {
    let rows = data.report.snapshot.loads.iter().filter(|row| row.change.is_empty());
    group::by_key(rows, |row| &row.node).into_iter().map(|(name, _)| name).collect()
}

pub(super) fn rings(data: &Data) -> Vec<Figure> {
    let names = node_names(data);
    let mut panels = Vec::new();
    for arcs in data.report.snapshot.arcs.chunk_by(|a, b| a.cell == b.cell) {
        let starts = [arcs[arcs.len() - 1].end - 1.0].into_iter().chain(arcs.iter().map(|arc| arc.end));
        let spans: Vec<_> = starts.zip(arcs).collect();
        let series = |(number, &name): (usize, &&String)| {
            let own = spans.iter().filter(|(start, arc)| arc.node == *name && arc.end > *start);
            Series {
                label: name.clone(),
                style: Style::filled(number),
                marks: Marks::Arcs(own.map(|(start, arc)| (*start, arc.end)).collect()),
            }
        };
        panels.push(Panel::new(title(data, &arcs[0].cell), names.iter().enumerate().map(series).collect()));
    }
    if panels.is_empty() {
        return Vec::new();
    }
    vec![Figure {
        name: "ring".into(),
        title: "Who owns each arc of the ring".into(),
        subtitle: "The first trial. The hash space runs clockwise from the top.".into(),
        x: Axis::absent(),
        y: Axis::absent(),
        panels,
    }]
}

/// One figure for each change, with each node's keys before and after it.
pub(super) fn loads(data: &Data) -> Vec<Figure> {
    let rows = &data.report.snapshot.loads;
    let changes: Vec<&str> =
        if data.changes.is_empty() { vec![""] } else { data.changes.iter().copied().take(4).collect() };
    let figure = |change: &str| {
        let shown = || rows.iter().filter(|row| row.change.is_empty() || row.change == change);
        let names: Vec<&String> =
            group::by_key(shown(), |row| &row.node).into_iter().map(|(name, _)| name).collect();
        let panel = |(cell, rows): (&Cell, Vec<&LoadRow>)| {
            let stages = [("", "before".to_owned(), -0.2), (change, format!("after {change}"), 0.2)];
            let bars = |(number, (stage, label, offset)): (usize, (&str, String, f64))| {
                let bar = |row: &&LoadRow| {
                    let y =
                        names.iter().position(|&name| *name == row.node).filter(|_| row.change == stage)?;
                    Some(Point { x: row.keys as f64, y: y as f64 + offset, spread: None })
                };
                Series {
                    label,
                    style: Style::numbered(1 - number),
                    marks: Marks::Bars(rows.iter().filter_map(bar).collect(), 0.38),
                }
            };
            let stages = stages.into_iter().take(if change.is_empty() { 1 } else { 2 });
            Panel::new(title(data, cell), stages.enumerate().map(bars).collect())
        };
        Figure {
            name: format!("load per node {change}"),
            title: "Keys on each node".into(),
            subtitle: format!(
                "The first trial, over {}. A node that is down but still holds keys does not serve them.",
                data.view_name(data.keys())
            ),
            x: Axis::fit(
                "keys",
                Unit::Plain,
                Scaling::Linear,
                &Vec::from_iter(shown().map(|row| row.keys as f64)),
                &[],
            ),
            y: Axis::rows("", names.iter().map(|&name| name.clone()).collect()),
            panels: group::by_key(shown(), |row| &*row.cell).into_iter().map(panel).collect(),
        }
    };
    changes.into_iter().filter(|_| !rows.is_empty()).map(figure).collect()
}
