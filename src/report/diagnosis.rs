//! What `check` shows, as tables and as a page.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::chart::{Axis, Figure, Marks, Panel, Point, Scaling, Series, Style, Unit};
use super::{TextTable, page};
use crate::diagnose::{Cause, Diagnosis, Fix, Hotspot, Quantity, Spot, and_list};
use crate::error::Result;
use crate::group;
use crate::text::{excerpt, figure, percent, printable, ratio, shortened};
use crate::workload::Measure;

/// Of a larger cluster, only the busiest and the idlest are shown.
const MOST_NODES: usize = 40;
const IDLEST: usize = 10;

/// Returns the indices of the nodes to show, in the natural order of their names: `n2` before `n10`.
pub(crate) fn shown_nodes(diagnosis: &Diagnosis) -> Vec<usize> {
    let loads = &diagnosis.loads;
    let mut nodes: Vec<usize> = (0..loads.nodes.len()).collect();
    if let Some(measure) = diagnosis.worst.filter(|_| nodes.len() > MOST_NODES) {
        let ratio = |node: usize| loads.load_over_fair(node, measure).unwrap_or(0.0);
        nodes.sort_by(|&a, &b| ratio(b).total_cmp(&ratio(a)));
        // A node that a verdict names is shown, whichever measure it is busiest in.
        let named: BTreeSet<&String> = diagnosis.busiest.iter().map(|(_, name)| name).collect();
        let middle = Vec::from_iter(nodes.drain(MOST_NODES - IDLEST..nodes.len() - IDLEST));
        nodes.extend(middle.into_iter().filter(|&node| named.contains(&loads.nodes[node].name)));
    }
    nodes.sort_by(|&a, &b| alphanumeric_sort::compare_str(&loads.nodes[a].name, &loads.nodes[b].name));
    nodes
}

/// Returns one table of nodes by measures: a row for each of [`shown_nodes`], and then the balance.
pub(crate) fn loads(diagnosis: &Diagnosis) -> TextTable {
    let (loads, measures) = (&diagnosis.loads, diagnosis.loads.distinct_measures());
    let has_weights = loads.nodes.iter().any(|node| node.weight != 1.0);
    let mut headings = vec!["node"];
    headings.extend(has_weights.then_some("weight"));
    for measure in measures {
        headings.extend([measure.name(), "× fair"]);
    }
    let mut rows = Vec::new();
    for index in shown_nodes(diagnosis) {
        let node = &loads.nodes[index];
        let mut row = vec![excerpt(&node.name)];
        row.extend(has_weights.then(|| node.weight.to_string()));
        for &measure in measures {
            let over_fair = loads
                .load_over_fair(index, measure)
                .map_or(if node.up { "-" } else { "down" }.to_owned(), ratio);
            row.extend([node.load[measure].to_string(), over_fair]);
        }
        rows.push(row);
    }
    let figures = [
        ("max/mean", loads.balance.map(|balance| ratio(balance.max_mean))),
        ("min/mean", loads.balance.map(|balance| ratio(balance.min_mean))),
        ("cv", loads.balance.map(|balance| figure(balance.cv))),
    ];
    for (name, by_measure) in figures {
        let mut row = vec![name.to_owned()];
        row.extend(has_weights.then(String::new));
        row.extend(measures.iter().flat_map(|&measure| [String::new(), by_measure[measure].clone()]));
        rows.push(row);
    }
    let mut caption = "Load on each node".to_owned();
    if loads.nodes.len() > MOST_NODES {
        caption = format!(
            "Load on the busiest and the idlest of {} nodes; --format csv lists all",
            loads.nodes.len()
        );
    }
    TextTable::new(caption, &headings, 1, rows)
}

/// Returns each key, tag or slot that is a twentieth of a node's load in some measure, once.
pub(crate) fn heavy_keys(diagnosis: &Diagnosis) -> Option<TextTable> {
    let loads = &diagnosis.loads;
    let least_share = 0.05 / loads.nodes.len() as f64;
    let mut heavy: Vec<&Hotspot> = diagnosis.hottest.iter().filter(|hot| hot.share >= least_share).collect();
    heavy.sort_by(|a, b| b.share.total_cmp(&a.share));
    let measures: Vec<Measure> =
        loads.distinct_measures().iter().copied().filter(|&measure| measure != Measure::Space).collect();
    let mut rows = Vec::new();
    for (_, mentions) in group::by_key(heavy, |hot| &hot.spot) {
        // A slot that one key fills is no news in another measure either.
        let hot = mentions[0];
        if hot.is_repeat || hot.amounts[Measure::Keys].value() == 1.0 && matches!(hot.spot, Spot::Slot(_)) {
            continue;
        }
        let mut row =
            vec![hot.spot.kind().into(), hot.spot.label(), excerpt(hot.node.as_deref().unwrap_or("(none)"))];
        for &measure in &measures {
            let amount = hot.amounts[measure];
            row.push(match amount {
                Quantity::Share(_) => amount.to_string(),
                _ if measure == Measure::Keys && amount.value() == 1.0 => amount.to_string(),
                _ => format!("{amount} ({})", percent(amount.value() / loads.total[measure].value())),
            });
        }
        rows.push(row);
    }
    let headings = Vec::from_iter(
        ["kind", "name", "node"].into_iter().chain(measures.iter().map(|measure| measure.name())),
    );
    (!rows.is_empty()).then(|| TextTable::new("Heavy keys", &headings, 3, rows))
}

/// Returns a sentence for each action, with what it does in every measure that it helps.
pub(crate) fn fix_sentences(diagnosis: &Diagnosis, fixes: &[Fix]) -> Vec<String> {
    let mut sentences = Vec::new();
    for (action, mut fixes) in group::by_key(fixes, |fix| &fix.action) {
        // Where the keys are uneven, what a fix does for the space adds nothing.
        fixes.retain(|fix| fix.measure != Measure::Space || diagnosis.worst == Some(Measure::Space));
        if fixes.is_empty() {
            continue;
        }
        if let [only] = fixes[..] {
            sentences.push(only.to_string());
            continue;
        }
        fixes.sort_by_key(|fix| fix.measure);
        let results =
            Vec::from_iter(fixes.iter().map(|fix| format!("{} by {}", ratio(fix.max_mean), fix.measure)));
        let moved = fixes[0]
            .moved
            .map(|moved| format!(", and {} of the {} would move", percent(moved), fixes[0].measure));
        sentences.push(format!(
            "{action}: max/mean would be {}{}.",
            and_list(&results),
            moved.unwrap_or_default()
        ));
    }
    sentences
}

fn bars(diagnosis: &Diagnosis, measure: Measure) -> Figure {
    let loads = &diagnosis.loads;
    let (mut bars, mut names) = (Vec::new(), Vec::new());
    for (row, index) in shown_nodes(diagnosis).into_iter().enumerate() {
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

/// Returns the page, which opens on the verdict and the chart behind it. `inputs` says what was read.
pub(crate) fn page(title: &str, inputs: &[String], diagnosis: &Diagnosis) -> Result<String> {
    let mut measures = diagnosis.loads.distinct_measures().to_vec();
    measures.sort_by_key(|&measure| Some(measure) != diagnosis.worst);
    let mut charts = Vec::new();
    for measure in measures {
        let chart = bars(diagnosis, measure);
        charts.push(page::figure(&chart, &chart.svg()?, ""));
    }
    let title = printable(title);
    let body = html! {
        h1 { (title) }
        @for verdict in &diagnosis.verdicts { p { (printable(verdict)) } }
        @if diagnosis.cause != Some(Cause::Input) {
            @for warning in &diagnosis.warnings { p { strong { "Warning: " } (printable(warning)) } }
        }
        @if let Some(first) = charts.first() { (first) (loads(diagnosis).markup()) }
        @if let Some(table) = heavy_keys(diagnosis) { (table.markup()) }
        (list("What would help", &fix_sentences(diagnosis, &diagnosis.fixes)))
        (list("In another scheme", &fix_sentences(diagnosis, &diagnosis.migrations)))
        (list("Worth knowing", &diagnosis.notes))
        @if charts.len() > 1 { h2 { "The other measures" } }
        @for chart in charts.iter().skip(1) { (chart) }
        (list("What was read", inputs))
    };
    Ok(page::document(&title, body))
}

fn list(heading: &str, items: &[String]) -> Markup {
    html! { @if !items.is_empty() { h2 { (heading) } ul { @for item in items { li { (printable(item)) } } } } }
}

/// Whether `start` is the beginning of a page that this program wrote.
pub(crate) fn is_own_page(start: &str) -> bool {
    start.starts_with("<!DOCTYPE html>") && start.contains(&format!("{}</title>", page::SIGNATURE))
}
