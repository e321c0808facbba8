//! Pictures of one trial: the ring itself, and the load on each node.

use shardlab_core::group;
use shardlab_render::chart::{Axis, Figure, Marks, Panel, Point, RingArc, Scaling, Series, Style, Unit};

use crate::report::data::Data;
use crate::results::{ArcRow, Cell, LoadRow};

const MOST_CHANGES: usize = 4;
/// A node's bars for before and after a change lie this far from the middle of its row.
const BAR_OFFSET: f64 = 0.2;
const BAR_THICKNESS: f64 = 0.38;

/// Returns a chart with a ring for each scheme whose arcs were kept.
pub(super) fn rings(data: &Data) -> Option<Figure> {
    let nodes = node_names(&load_rows(data, ""));
    let mut panels = Vec::new();
    for ring in data.report.snapshot.arcs.chunk_by(|a, b| a.cell == b.cell) {
        let mut series = Vec::new();
        for (number, node) in nodes.iter().enumerate() {
            series.push(Series::new(node, Style::filled(number), Marks::Arcs(arcs_of(node, ring))));
        }
        panels.push(Panel::new(scheme_label(data, &ring[0].cell), series));
    }
    if panels.is_empty() {
        return None;
    }
    Some(Figure {
        name: "ring".into(),
        title: "Who owns each arc of the ring".into(),
        subtitle: "The first trial. The hash space runs clockwise from the top.".into(),
        x: Axis::absent(),
        y: Axis::absent(),
        panels,
    })
}

fn arcs_of(node: &str, ring: &[ArcRow]) -> Vec<RingArc> {
    let mut arcs = Vec::new();
    // The first arc starts where the last one ends, a full turn earlier.
    let mut start = ring[ring.len() - 1].end - 1.0;
    for row in ring {
        if row.node == node && row.end > start {
            arcs.push(RingArc { start, end: row.end });
        }
        start = row.end;
    }
    arcs
}

/// Returns one chart for each change, with each node's keys before and after it.
pub(super) fn loads(data: &Data) -> Vec<Figure> {
    if data.report.snapshot.loads.is_empty() {
        return Vec::new();
    }
    if data.events.changes.is_empty() {
        return vec![load_figure(data, "")];
    }
    data.events.changes.iter().take(MOST_CHANGES).map(|change| load_figure(data, change.label)).collect()
}

/// If `change` is empty, the chart shows only the cluster as it starts.
fn load_figure(data: &Data, change: &str) -> Figure {
    let rows = load_rows(data, change);
    let nodes = node_names(&rows);
    let keys: Vec<f64> = rows.iter().map(|row| row.keys as f64).collect();
    let mut panels = Vec::new();
    for (cell, rows) in group::by_key(rows, |row| &*row.cell) {
        let mut series =
            vec![Series::new("before", Style::numbered(1), bars(&rows, &nodes, "", -BAR_OFFSET))];
        if !change.is_empty() {
            let after = bars(&rows, &nodes, change, BAR_OFFSET);
            series.push(Series::new(&format!("after {change}"), Style::numbered(0), after));
        }
        panels.push(Panel::new(scheme_label(data, cell), series));
    }
    Figure {
        name: format!("load per node {change}"),
        title: "Keys on each node".into(),
        subtitle: format!(
            "The first trial, over {}. A node that is down but still holds keys does not serve them.",
            data.load_name(data.key_loads()[0])
        ),
        x: Axis::fit("keys", Unit::Plain, Scaling::Linear, &keys, &[]),
        y: Axis::rows("", nodes),
        panels,
    }
}

fn bars(rows: &[&LoadRow], nodes: &[String], change: &str, offset: f64) -> Marks {
    let mut ends = Vec::new();
    for row in rows.iter().filter(|row| row.change == change) {
        if let Some(index) = nodes.iter().position(|node| *node == row.node) {
            ends.push(Point::new(row.keys as f64, index as f64 + offset));
        }
    }
    Marks::Bars(ends, BAR_THICKNESS)
}

/// Returns the loads at the start and those after `change`.
fn load_rows<'a>(data: &Data<'a>, change: &str) -> Vec<&'a LoadRow> {
    data.report.snapshot.loads.iter().filter(|row| row.change.is_empty() || row.change == change).collect()
}

/// Returns each node's name once, in the configured order.
fn node_names(rows: &[&LoadRow]) -> Vec<String> {
    group::by_key(rows, |row| &row.node).into_iter().map(|(name, _)| name.clone()).collect()
}

fn scheme_label(data: &Data, cell: &Cell) -> String {
    match data.schemes.specs.iter().position(|&spec| *spec == cell.scheme) {
        Some(scheme) => data.schemes.labels[scheme].clone(),
        None => cell.scheme.to_string(),
    }
}
