//! Picks the charts from what an experiment varies.

mod cascades;
mod comparisons;
mod curves;
pub(super) mod metric;
mod query;
mod replicas;
mod scheme_rows;
mod snapshots;
mod steps;
pub(super) mod times;

use std::collections::HashSet;

pub(super) use query::HOTTEST_KEY_FLOOR;

use shardlab_render::chart::Figure;

use super::data::Data;
use super::legends;
use super::replays::Replays;
use super::scenarios::Scenarios;

/// The page leads with at most this many charts.
const MOST_LEADING: usize = 4;

/// A place says where on the page a chart goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Leading,
    /// The chart is folded away, under this heading.
    Folded(&'static str),
}

/// A topic is the charts of one thing. Its first is the most telling, and may lead the page.
struct Topic {
    heading: &'static str,
    figures: Vec<Figure>,
}

/// Returns every chart that suits the experiment, and its place on the page.
pub(super) fn figures<'a>(data: &'a Data<'a>) -> (Vec<Figure>, Vec<Place>) {
    let scenarios = Scenarios::new(data);
    let topic = |heading, figures| Topic { heading, figures };
    // What an experiment goes out of its way to vary or to measure is its question.
    let mut asked = vec![
        topic("Published figures", super::published::figure(data).into_iter().collect::<Vec<_>>()),
        topic("Time in the scenarios", times::through_scenarios(data, &scenarios)),
        topic("Time", times::at_start(data)),
        topic("Movement and memory in the scenarios", steps::of_movement(data, &scenarios)),
        topic("Balance in the scenarios", steps::of_balance(data, &scenarios)),
        topic("Against the workloads' options", curves::against_workload_options(data)),
        topic("Copies", if data.has_stores() { Vec::new() } else { replicas::balance_against_loss(data) }),
        topic("Against the nodes", curves::against_nodes(data)),
        topic("Against the schemes' options", curves::against_scheme_options(data)),
        topic("Cascades", cascades::heat_maps(data)),
    ];
    let of_replays = Replays::new(data).map_or(Vec::new(), |replays| replays.figures());
    asked.splice(1..1, of_replays.into_iter().map(|(heading, figures)| topic(heading, figures)));
    let general = [
        topic("Balance, movement and memory", comparisons::of_costs(data)),
        topic("Changes", comparisons::of_changes(data)),
        topic("Balance", comparisons::of_balance(data)),
        topic("The first trial", snapshots::rings(data).into_iter().chain(snapshots::loads(data)).collect()),
    ];
    if data.has_stores() {
        return of_stores(data, asked.into_iter().chain(general));
    }
    // The general charts lead only where the others are too few.
    let asked_count = asked.iter().filter(|topic| !topic.figures.is_empty()).count();
    let mut room = asked_count.clamp(2, MOST_LEADING);
    let (mut figures, mut places) = (Vec::new(), Vec::new());
    for topic in asked.into_iter().chain(general) {
        for (index, figure) in topic.figures.into_iter().enumerate() {
            let leads = index == 0 && room > 0;
            room -= usize::from(leads);
            places.push(if leads { Place::Leading } else { Place::Folded(topic.heading) });
            figures.push(figure);
        }
    }
    finish(data, &mut figures);
    (figures, places)
}

/// For systems that keep copies, the charts of all copies lead. The `others` count first copies, and must say so.
fn of_stores(data: &Data, others: impl Iterator<Item = Topic>) -> (Vec<Figure>, Vec<Place>) {
    let mut figures = comparisons::of_stores(data);
    let mut places = vec![Place::Leading; figures.len()];
    for topic in others {
        for mut figure in topic.figures {
            figure.subtitle += " Only the leader or first copy of each key is counted.";
            figures.push(figure);
            places.push(Place::Folded(topic.heading));
        }
    }
    finish(data, &mut figures);
    (figures, places)
}

/// Shortens each figure's legend, and turns its name into a safe file name that no other has.
fn finish(data: &Data, figures: &mut [Figure]) {
    let mut taken = HashSet::new();
    for figure in figures {
        legends::shorten(data, figure);
        let stem = slug(&figure.name);
        figure.name = stem.clone();
        let mut number = 1;
        while !taken.insert(figure.name.clone()) {
            number += 1;
            figure.name = format!("{stem}-{number}");
        }
    }
}

/// Returns the words of `text` in lower-case ASCII, joined by hyphens.
fn slug(text: &str) -> String {
    let words: Vec<&str> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-").to_lowercase().chars().take(100).collect()
}

/// Returns the sentence that starts the subtitle of a chart about the keys on one cluster.
fn cluster_and_keys(data: &Data, cluster: usize) -> String {
    format!("On {}, over {}. ", data.clusters[cluster].name(), data.load_name(data.keys()))
}

/// Returns a sentence for the end of a subtitle, where a low figure may only mean that keys were lost.
fn unserved_caveat(data: &Data, changes: &[&str]) -> &'static str {
    let applies = changes.iter().any(|change| data.leaves_unserved(change));
    if applies { " Keys left unserved neither move nor load a survivor." } else { "" }
}
