//! `report.html`: one page that needs no other file.

use std::collections::BTreeMap;

use shardlab_core::group;
use shardlab_core::text::counted;
use shardlab_render::chart::Figure;
use shardlab_render::{Block, Document};

use super::choose::Place;
use super::data::Data;
use super::replays::Replays;
use super::scenarios::Scenarios;
use super::{findings, headline, published};

const MOST_RUNS: usize = 200;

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

const ON_TABLES: &str = "± is the reach of the 95% interval for the mean. Of a long list, charts and tables show a \
    selection; summary.csv has every row.";
const ON_TRIALS: &str = "Each trial draws fresh node names and keys, the same for every scheme, and counts every key exactly. \
    A band or whisker runs from the 5th to the 95th percentile of the trials: it shows how much one \
    cluster differs from the next, not the error of the mean. Lines that lie on each other are drawn in stripes.";

pub(super) fn document(data: &Data, figures: &[Figure], places: &[Place], svgs: &[String]) -> Document {
    let manifest = &data.report.manifest;
    let recipe = &manifest.experiment;
    let mut page = Document::new(&recipe.name);
    page.push(Block::Paragraph(recipe.description.clone()));
    page.push(Block::Contents);
    page.push(Block::Heading("Findings"));
    page.push(Block::List("", findings::sentences(data)));
    let notes = notes(data);
    if !notes.is_empty() {
        page.push(Block::Paragraph("Tables mark these with * or n/a:".to_owned()));
        page.push(Block::List("", notes));
    }
    page.push(Block::Section("Charts"));
    page.blocks.extend(charts(figures, places, svgs));

    page.push(Block::Section("Tables"));
    page.push_each(Block::Table, published::table(data));
    page.push(Block::List("", published::notes(data)));
    let scenarios = Scenarios::new(data);
    for cluster in data.shown_clusters() {
        page.push_each(Block::Table, Replays::new(data).map(|replays| replays.table(cluster, MOST_RUNS)));
        page.push(Block::Table(headline::full(data, cluster)));
        page.push_each(Block::Table, headline::full_differences(data, cluster));
        page.push_each(Block::Table, scenarios.tables(data, cluster));
        page.push_each(Block::Table, headline::times(data, cluster));
    }
    page.push(Block::Aside(ON_TABLES));

    page.push(Block::Section("Method"));
    let trials = counted(recipe.trials, "trial");
    page.push(Block::Paragraph(format!(
        "shardlab {} ran {trials} from seed {}. {ON_TRIALS}",
        manifest.version, recipe.seed
    )));
    page.push(Block::Glossary(TERMS));
    page.push(Block::Paragraph(
        "To repeat the run, save this as an experiment file, beside any files that it names:".to_owned(),
    ));
    page.push(Block::Code(toml::to_string(recipe).unwrap_or_default()));
    page
}

/// Shows the leading charts, and folds the others away by topic.
fn charts(figures: &[Figure], places: &[Place], svgs: &[String]) -> Vec<Block> {
    let chart = |index: usize| Block::Picture {
        title: figures[index].title.clone(),
        svg: svgs[index].clone(),
        caption: format!("charts/{}.svg", figures[index].name),
    };
    let mut blocks: Vec<Block> =
        (0..figures.len()).filter(|&index| places[index] == Place::Leading).map(chart).collect();
    for (place, indices) in group::by_key(0..figures.len(), |&index| places[index]) {
        if let Place::Folded(heading) = place {
            let summary = format!("{heading}: {}", counted(indices.len() as u64, "more chart"));
            blocks.push(Block::Folded(summary, indices.into_iter().map(chart).collect()));
        }
    }
    blocks
}

/// Lists what was unsupported or modelled in a special way, with the schemes and changes that it concerns.
pub(super) fn notes(data: &Data) -> Vec<String> {
    let mut notes: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    let of_steps = data
        .report
        .steps
        .iter()
        .map(|row| &row.summary)
        .chain(data.report.replays.iter().map(|row| &row.summary));
    for row in data.report.rows.iter().chain(of_steps).filter(|row| !row.note.is_empty()) {
        let subject = format!("{} {}", row.cell.scheme, row.change).trim_end().to_owned();
        let subjects = notes.entry(&row.note).or_default();
        if subjects.len() < 12 && !subjects.contains(&subject) {
            subjects.push(subject);
        }
    }
    notes.iter().map(|(note, subjects)| format!("{} — {note}.", subjects.join("; "))).collect()
}
