//! `report.html`: one page that needs no other file.

use std::collections::BTreeMap;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart::Figure;
use super::choose::Place;
use super::data::Data;
use super::scenarios::Scenarios;
use super::{findings, headline, published};
use crate::group;
use crate::text::{counted, printable};

/// The method section defines these terms.
const TERMS: &[(&str, &str)] = &[
    (
        "space, keys, requests",
        "What is counted: a node's exact share of the hash space, its distinct keys, or the requests for them.",
    ),
    (
        "fair load",
        "The total, times the node's share of the weight of the live nodes. r is a node's load over its fair load.",
    ),
    ("max/mean", "The largest r. 1 is perfect; at 2, one node carries twice its share."),
    (
        "cv",
        "The root of the mean of (r − 1)². With equal weights, the standard deviation of load over its mean.",
    ),
    ("variance", "The mean of (load − fair load)². Space, and requests that are not sampled, total 1."),
    (
        "moved, ideal, needless",
        "The share that changes owner; what a perfectly even scheme must move; and the share that moves between two nodes which the change did not touch.",
    ),
    (
        "heirs, unserved",
        "After a failure: how many nodes take over its load, and the share left with no live owner.",
    ),
    (
        "cascade",
        "Each node has capacity for its fair load plus a headroom. One fails; then the most overloaded survivor fails, until none is overloaded or none is left.",
    ),
    (
        "floor set by sampling",
        "What a perfectly even scheme gives on as many keys, because they fall at random. Near it, a chart shows the keys and not the scheme: use more keys, or the space.",
    ),
    (
        "theory",
        "The mean that a sound hash gives, from a closed form. Where only the root mean square of the cv is known, the legend says so; it lies above the mean.",
    ),
];

pub(super) fn render(data: &Data, figures: &[Figure], places: &[Place], svgs: &[String]) -> String {
    let manifest = &data.report.manifest;
    let recipe = &manifest.experiment;
    let name = printable(&recipe.name);
    let scenarios = Scenarios::new(data);
    let body = html! {
        h1 { (name) }
        p { (printable(&recipe.description)) }
        nav { a href="#charts" { "Charts" } a href="#tables" { "Tables" } a href="#method" { "Method" } }
        h2 { "Findings" }
        ul { @for sentence in findings::sentences(data) { li { (printable(&sentence)) } } }
        (notes(data))
        h2 #charts { "Charts" }
        (charts(figures, places, svgs))

        h2 #tables { "Tables" }
        @if let Some(published) = published::table(data) { (published.markup()) }
        @for cluster in data.shown_clusters() {
            (headline::full(data, cluster).markup())
            @if let Some(table) = headline::full_differences(data, cluster) { (table.markup()) }
            @for table in scenarios.tables(data, cluster).into_iter().chain(headline::times(data, cluster)) { (table.markup()) }
        }
        p .aside {
            "± is the reach of the 95% interval for the mean. Of a long list, charts and tables show a "
            "selection; summary.csv has every row."
        }
        h2 #method { "Method" }
        p {
            "shardlab " (printable(&manifest.version)) " ran " (counted(recipe.trials, "trial")) " from seed " (recipe.seed)
            ". Each trial draws fresh node names and keys, the same for every scheme, and counts every key exactly. "
            "A band or whisker runs from the 5th to the 95th percentile of the trials: it shows how much one "
            "cluster differs from the next, not the error of the mean. Lines that lie on each other are drawn in stripes."
        }
        dl { @for (term, meaning) in TERMS { dt { (term) } dd { (meaning) } } }
        p { "To repeat the run, save this as an experiment file, beside any files that it names:" }
        pre { (toml::to_string(recipe).unwrap_or_default()) }
    };
    document(&name, body)
}

/// Shows the leading charts, and folds the others away by topic.
fn charts(figures: &[Figure], places: &[Place], svgs: &[String]) -> Markup {
    let chart =
        |index: usize| figure(&figures[index], &svgs[index], &format!("charts/{}.svg", figures[index].name));
    let by_place = group::by_key(0..figures.len(), |&index| places[index]);
    html! {
        @for index in (0..figures.len()).filter(|&index| places[index] == Place::Leading) { (chart(index)) }
        @for (place, indices) in by_place {
            @if let Place::Folded(heading) = place {
                details {
                    summary { (heading) ": " (counted(indices.len() as u64, "more chart")) }
                    @for index in indices { (chart(index)) }
                }
            }
        }
    }
}

/// Every page's title ends in this, by which the program knows a page as its own to overwrite.
pub(super) const SIGNATURE: &str = " · shardlab";

pub(super) fn document(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) (SIGNATURE) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

pub(super) fn figure(figure: &Figure, svg: &str, caption: &str) -> Markup {
    // plotters has escaped the text in the SVG.
    html! { figure {
        div .wide role="img" aria-label=(printable(&figure.title)) { (PreEscaped(svg)) }
        figcaption { (caption) }
    } }
}

/// Lists what was unsupported or modelled in a special way, with the schemes and changes that it concerns.
fn notes(data: &Data) -> Markup {
    let mut notes: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    let of_steps = data.report.steps.iter().map(|row| &row.summary);
    for row in data.report.rows.iter().chain(of_steps).filter(|row| !row.note.is_empty()) {
        let subject = format!("{} {}", row.cell.scheme, row.change).trim_end().to_owned();
        let subjects = notes.entry(&row.note).or_default();
        if subjects.len() < 12 && !subjects.contains(&subject) {
            subjects.push(subject);
        }
    }
    html! {
        @if !notes.is_empty() {
            p { "Tables mark these with * or n/a:" }
            ul { @for (note, subjects) in &notes { li { (printable(&subjects.join("; "))) " — " (printable(note)) "." } } }
        }
    }
}
