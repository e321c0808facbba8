//! What `check` shows, as tables and as a page.

use maud::{Markup, html};

use super::chart::{Axis, Figure, Marks, Panel, Point, Scaling, Series, Style, Unit};
use super::load_tables::{self, LoadView};
use super::{TextTable, page};
use crate::diagnose::{Cause, Diagnosis, Fix, Hotspot, Quantity, Spot, Timeline, and_list};
use crate::error::Result;
use crate::group;
use crate::text::{excerpt, percent, printable, ratio, shortened};
use crate::workload::Measure;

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

fn bars(view: &LoadView, measure: Measure) -> Figure {
    let (mut ratios, mut names) = (Vec::new(), Vec::new());
    for index in view.shown_nodes() {
        let node = &view.loads.nodes[index];
        ratios.push(view.loads.load_over_fair(index, measure));
        names.push(format!("{}{}", shortened(&node.name, 40), if node.up { "" } else { " (down)" }));
    }
    let title = format!("{} on each node, by {measure}", view.subject);
    Figure { title, ..over_fair_bars(measure.name(), names, &ratios, &[]) }
}

/// Returns an untitled chart with a bar for each named node, and on it a tick for each of `ticks`.
pub(super) fn over_fair_bars(
    label: &str,
    names: Vec<String>,
    ratios: &[Option<f64>],
    ticks: &[(&str, Vec<Option<f64>>)],
) -> Figure {
    let points = |ratios: &[Option<f64>]| {
        Vec::from_iter((0..).zip(ratios).filter_map(|(row, x)| Some(Point::new((*x)?, f64::from(row)))))
    };
    let mut series = vec![
        Series::new(label, Style::numbered(1), Marks::Bars(points(ratios), 0.6)),
        Series::new("fair load", Style::BOUND, Marks::Rule(1.0)),
    ];
    let mut values = Vec::from_iter(ratios.iter().flatten().copied());
    for ((label, ratios), style) in ticks.iter().zip([Style::THEORY, Style::numbered(2)]) {
        series.push(Series::new(label, style.as_tick(), Marks::Dots(points(ratios))));
        values.extend(ratios.iter().flatten());
    }
    Figure {
        name: label.into(),
        title: String::new(),
        subtitle: "A node at 2 carries twice its share.".into(),
        x: Axis::fit("load over fair load", Unit::Plain, Scaling::Linear, &values, &[1.0]),
        y: Axis::rows("", names),
        panels: vec![Panel::new("", series)],
    }
}

/// Returns the page, which opens on the verdict and the chart behind it. `inputs` says what was read.
pub(crate) fn page(
    title: &str,
    inputs: &[String],
    diagnosis: &Diagnosis,
    timeline: Option<&Timeline>,
) -> Result<String> {
    let windows = timeline.map(super::timeline::section).transpose()?;
    let mut measures = diagnosis.loads.distinct_measures().to_vec();
    measures.sort_by_key(|&measure| Some(measure) != diagnosis.worst);
    let (views, mut charts) = (load_tables::views(diagnosis), Vec::new());
    for measure in measures {
        for view in &views {
            let chart = bars(view, measure);
            charts.push(page::figure(&chart, &chart.svg()?, ""));
        }
    }
    let title = printable(title);
    let body = html! {
        h1 { (title) }
        @for verdict in &diagnosis.verdicts { p { (printable(verdict)) } }
        @if diagnosis.cause != Some(Cause::Input) {
            @for warning in &diagnosis.warnings { p { strong { "Warning: " } (printable(warning)) } }
        }
        @if let Some(windows) = windows { (windows) }
        @for (chart, view) in charts.iter().zip(&views) { (chart) (view.table().markup()) }
        @for table in load_tables::partitions(diagnosis).into_iter().chain(heavy_keys(diagnosis)) { (table.markup()) }
        (list("What would help", &fix_sentences(diagnosis, &diagnosis.fixes)))
        (list("In another scheme", &fix_sentences(diagnosis, &diagnosis.migrations)))
        (list("Worth knowing", &diagnosis.notes))
        @if charts.len() > views.len() { h2 { "The other measures" } }
        @for chart in charts.iter().skip(views.len()) { (chart) }
        (list("What was read", inputs))
    };
    Ok(page::document(&title, body))
}

pub(super) fn list(heading: &str, items: &[String]) -> Markup {
    html! { @if !items.is_empty() { h2 { (heading) } ul { @for item in items { li { (printable(item)) } } } } }
}

/// Whether `start` is the beginning of a page that this program wrote.
pub(crate) fn is_own_page(start: &str) -> bool {
    start.starts_with("<!DOCTYPE html>") && start.contains(&format!("{}</title>", page::SIGNATURE))
}
