//! What `check` shows, as tables and as a page.

use maud::html;

use super::chart::{Axis, Figure, Marks, Panel, Point, Scaling, Series, Style, Unit};
use super::{TextTable, page};
use crate::diagnose::{Diagnosis, NodeLoads, Terms};
use crate::error::Result;
use crate::text::{excerpt, figure, percent, printable, ratio, shortened};
use crate::workload::Measure;

/// Of a larger cluster, only the busiest and the idlest are shown.
const MOST_NODES: usize = 40;
const IDLEST: usize = 10;

/// Returns the indices of the nodes to show.
pub(crate) fn shown_nodes(loads: &NodeLoads, measure: Measure) -> Vec<usize> {
    let mut nodes: Vec<usize> = (0..loads.nodes.len()).collect();
    if nodes.len() > MOST_NODES {
        let ratio = |node: usize| loads.load_over_fair(node, measure).unwrap_or(0.0);
        nodes.sort_by(|&a, &b| ratio(b).total_cmp(&ratio(a)));
        nodes.drain(MOST_NODES - IDLEST..nodes.len() - IDLEST);
    }
    nodes
}

/// Returns a table with one row for each of [`shown_nodes`].
pub(crate) fn loads(loads: &NodeLoads, measure: Measure) -> TextTable {
    let balance = loads.balance[measure];
    let (max, min, cv) = (ratio(balance.max_mean), ratio(balance.min_mean), figure(balance.cv));
    let mut caption = format!("{measure}: max/mean {max}, min/mean {min}, cv {cv}");
    if loads.nodes.len() > MOST_NODES {
        caption += &format!(
            " (the {} busiest and {IDLEST} idlest nodes; --format csv lists all)",
            MOST_NODES - IDLEST
        );
    }
    let mut rows = Vec::new();
    for index in shown_nodes(loads, measure) {
        let node = &loads.nodes[index];
        let over_fair =
            loads.load_over_fair(index, measure).map_or(if node.up { "-" } else { "down" }.to_owned(), ratio);
        rows.push(vec![
            excerpt(&node.name),
            node.weight.to_string(),
            node.load[measure].to_string(),
            over_fair,
        ]);
    }
    TextTable::new(caption, &["node", "weight", measure.name(), "load/fair"], 1, rows)
}

/// Says how much of the imbalance comes from each source.
pub(crate) fn sources(diagnosis: &Diagnosis) -> Option<String> {
    let (Terms { layout, sampling, popularity }, sum) = (diagnosis.terms, diagnosis.terms.sum());
    let [layout, sampling, popularity] = [layout, sampling, popularity].map(|term| term / sum * 100.0);
    (sum > 0.0).then(|| format!("Sources of the imbalance: layout {layout:.1}%, sampling {sampling:.1}%, popularity {popularity:.1}%."))
}

pub(crate) fn hotspots(diagnosis: &Diagnosis) -> Vec<TextTable> {
    let mut tables = Vec::new();
    for hotspots in diagnosis.hottest.chunk_by(|a, b| a.measure == b.measure) {
        let mut rows = Vec::new();
        for hot in hotspots {
            let node = excerpt(hot.node.as_deref().unwrap_or("(none)"));
            rows.push(vec![
                hot.spot.kind().into(),
                hot.spot.label(),
                node,
                hot.amount.to_string(),
                percent(hot.share),
            ]);
        }
        let measure = hotspots[0].measure.name();
        tables.push(TextTable::new(
            format!("Heaviest by {measure}"),
            &["kind", "name", "node", measure, "share"],
            3,
            rows,
        ));
    }
    tables
}

fn bars(loads: &NodeLoads, measure: Measure) -> Figure {
    let (mut bars, mut names) = (Vec::new(), Vec::new());
    for (row, index) in shown_nodes(loads, measure).into_iter().enumerate() {
        let node = &loads.nodes[index];
        bars.extend(loads.load_over_fair(index, measure).map(|x| Point { x, y: row as f64, spread: None }));
        names.push(format!("{}{}", shortened(&node.name, 40), if node.up { "" } else { " (down)" }));
    }
    let x = Axis::fit(
        "load over fair load",
        Unit::Plain,
        Scaling::Linear,
        &Vec::from_iter(bars.iter().map(|bar| bar.x)),
        &[1.0],
    );
    let series = vec![
        Series { label: measure.to_string(), style: Style::numbered(1), marks: Marks::Bars(bars, 0.6) },
        Series { label: "fair load".into(), style: Style::BOUND, marks: Marks::Rule(1.0) },
    ];
    Figure {
        name: measure.to_string(),
        title: format!("Load on each node, by {}", measure),
        subtitle: "A node at 2 carries twice its share.".into(),
        x,
        y: Axis::rows("", names),
        panels: vec![Panel::new("", series)],
    }
}

/// `inputs` says what was read.
pub(crate) fn page(title: &str, inputs: &[String], diagnosis: &Diagnosis) -> Result<String> {
    let mut charts = Vec::new();
    for &measure in diagnosis.loads.distinct_measures() {
        let chart = bars(&diagnosis.loads, measure);
        charts.push(
            html! { (page::figure(&chart, &chart.svg()?, "")) (loads(&diagnosis.loads, measure).markup()) },
        );
    }
    let (title, hotspots) = (printable(title), hotspots(diagnosis));
    let body = html! {
        h1 { (title) }
        p .aside { @for line in inputs { (printable(line)) br; } }
        @for warning in &diagnosis.warnings { p { strong { "Warning: " } (printable(warning)) "." } }
        h2 { "Cause: " (diagnosis.cause) }
        p { (printable(&diagnosis.explanation)) }
        p { (sources(diagnosis).unwrap_or_default()) }
        ul { @for note in &diagnosis.notes { li { (printable(note)) } } }
        @if !diagnosis.fixes.is_empty() {
            h2 { "What would help" }
            ul { @for fix in &diagnosis.fixes { li { (printable(&fix.to_string())) } } }
        }
        @if !charts.is_empty() { h2 { "Load" } }
        @for chart in charts { (chart) }
        @if !hotspots.is_empty() { h2 { "Hot spots" } }
        @for table in &hotspots { (table.markup()) }
    };
    Ok(page::document(&title, body))
}

/// Whether `start` is the beginning of a page that this program wrote.
pub(crate) fn is_own_page(start: &str) -> bool {
    start.starts_with("<!DOCTYPE html>") && start.contains(&format!("{}</title>", page::SIGNATURE))
}
