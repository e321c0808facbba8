//! What `check` shows, as tables and as a page.

use maud::html;

use super::chart::{Axis, Figure, Marks, Panel, Point, Scaling, Series, Style, Unit};
use super::{TextTable, page};
use crate::cluster::Node;
use crate::diagnose::{Diagnosis, Tally, Verdict};
use crate::error::Result;
use crate::text::{excerpt, figure, percent, printable, ratio, shortened};

/// Of a larger cluster, only the busiest and the idlest are shown.
const MOST_NODES: usize = 40;
const IDLEST: usize = 10;

/// The nodes to show, each with its index and, if it is live, its load over its fair load.
pub(crate) fn shown_nodes<'a>(
    diagnosis: &Diagnosis<'a>,
    tally: &Tally,
) -> Vec<(usize, &'a Node, Option<f64>)> {
    let cluster = &diagnosis.layout.cluster;
    let ratios = tally
        .shares()
        .into_iter()
        .zip(cluster.fair_shares())
        .map(|(share, fair)| (fair > 0.0).then(|| share / fair));
    let mut nodes: Vec<_> = cluster
        .nodes()
        .iter()
        .enumerate()
        .zip(ratios)
        .map(|((index, node), ratio)| (index, node, ratio))
        .collect();
    if nodes.len() > MOST_NODES {
        nodes.sort_by(|a, b| b.2.unwrap_or(0.0).total_cmp(&a.2.unwrap_or(0.0)));
        nodes.drain(MOST_NODES - IDLEST..nodes.len() - IDLEST);
    }
    nodes
}

/// One row for each of [`shown_nodes`].
pub(crate) fn loads(diagnosis: &Diagnosis, tally: &Tally) -> TextTable {
    let cluster = &diagnosis.layout.cluster;
    let (balance, measure) = (tally.balance(cluster), tally.measure.name());
    let (max, min, cv) = (ratio(balance.max_mean), ratio(balance.min_mean), figure(balance.cv));
    let mut caption = format!("{measure}: max/mean {max}, min/mean {min}, cv {cv}");
    if cluster.len() > MOST_NODES {
        caption += &format!(
            " (the {} busiest and {IDLEST} idlest nodes; --format csv lists all)",
            MOST_NODES - IDLEST
        );
    }
    let row = |(index, node, load): (usize, &Node, Option<f64>)| {
        let load = load.map_or(if node.up { "-" } else { "down" }.to_owned(), ratio);
        vec![
            excerpt(&node.name),
            node.weight.to_string(),
            tally.quantity(tally.loads.0[index]).to_string(),
            load,
        ]
    };
    TextTable::new(
        caption,
        &["node", "weight", measure, "load/fair"],
        1,
        shown_nodes(diagnosis, tally).into_iter().map(row).collect(),
    )
}

/// How much of the imbalance comes from each source.
pub(crate) fn sources(diagnosis: &Diagnosis) -> Option<String> {
    let parts = Verdict::TERMS.iter().zip(diagnosis.verdict.parts()?);
    let parts: Vec<String> = parts.map(|(term, part)| format!("{term} {:.1}%", part * 100.0)).collect();
    Some(format!("Sources of the imbalance: {}.", parts.join(", ")))
}

pub(crate) fn hotspots(diagnosis: &Diagnosis) -> Vec<TextTable> {
    let table = |tally: &Tally| {
        let own = diagnosis.hotspots.iter().filter(|hot| hot.measure == tally.measure);
        let rows = own.map(|hot| {
            let owner = excerpt(diagnosis.layout.name_of(hot.owner).unwrap_or("(none)"));
            vec![
                hot.spot.kind().into(),
                hot.spot.label(),
                owner,
                tally.quantity(hot.amount).to_string(),
                percent(hot.share),
            ]
        });
        let measure = tally.measure.name();
        TextTable::new(
            format!("Heaviest by {measure}"),
            &["kind", "name", "node", measure, "share"],
            3,
            rows.collect(),
        )
    };
    diagnosis.tallies.iter().map(table).filter(|table| !table.rows.is_empty()).collect()
}

fn bars(diagnosis: &Diagnosis, tally: &Tally) -> Figure {
    let nodes = shown_nodes(diagnosis, tally);
    let bar =
        |(row, node): (usize, &(_, _, Option<f64>))| Some(Point { x: node.2?, y: row as f64, spread: None });
    let bars: Vec<Point> = nodes.iter().enumerate().filter_map(bar).collect();
    let x = Axis::fit(
        "load over fair load",
        Unit::Plain,
        Scaling::Linear,
        &Vec::from_iter(bars.iter().map(|bar| bar.x)),
        &[1.0],
    );
    let series = vec![
        Series { label: tally.measure.to_string(), style: Style::numbered(1), marks: Marks::Bars(bars, 0.6) },
        Series { label: "fair load".into(), style: Style::BOUND, marks: Marks::Rule(1.0) },
    ];
    let name = |node: &Node| format!("{}{}", shortened(&node.name, 40), if node.up { "" } else { " (down)" });
    Figure {
        name: tally.measure.to_string(),
        title: format!("Load on each node, by {}", tally.measure),
        subtitle: "A node at 2 carries twice its share.".into(),
        x,
        y: Axis::rows("", nodes.iter().map(|node| name(node.1)).collect()),
        panels: vec![Panel::new("", series)],
    }
}

/// `inputs` says what was read.
pub(crate) fn page(diagnosis: &Diagnosis, inputs: &[String]) -> Result<String> {
    let draw = |tally| {
        let chart = bars(diagnosis, tally);
        Ok(html! { (page::figure(&chart, &chart.svg()?, "")) (loads(diagnosis, tally).markup()) })
    };
    let (charts, hotspots) =
        (diagnosis.tallies.iter().map(draw).collect::<Result<Vec<_>>>()?, hotspots(diagnosis));
    let title = printable(&diagnosis.layout.to_string());
    let body = html! {
        h1 { (title) }
        p .aside { @for line in inputs { (printable(line)) br; } }
        @for warning in &diagnosis.warnings { p { strong { "Warning: " } (printable(warning)) "." } }
        h2 { "Cause: " (diagnosis.verdict.cause.name()) }
        p { (printable(&diagnosis.explanation)) }
        p { (sources(diagnosis).unwrap_or_default()) }
        ul { @for note in &diagnosis.notes { li { (printable(note)) } } }
        @if !diagnosis.fixes.is_empty() {
            h2 { "What would help" }
            ul { @for fix in &diagnosis.fixes { li { (printable(&fix.sentence())) } } }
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
