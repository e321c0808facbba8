//! Picks the charts from what an experiment varies.

mod cascades;
mod comparisons;
mod curve_panel;
mod curves;
pub(super) mod metric;
mod replicas;
mod snapshots;
mod steps;
mod times;

use std::collections::HashSet;

use super::chart::{Figure, PALETTE_SIZE, Style};
use super::data::Data;
use super::scenarios::Scenarios;

/// Returns every chart that suits the experiment, in the order of the page.
pub(super) fn figures<'a>(data: &'a Data<'a>) -> Vec<Figure> {
    let mut figures = super::published::figures(data);
    let scenarios = Scenarios::new(data);
    figures.extend(steps::figures(data, &scenarios));
    figures.extend(times::figures(data, &scenarios));
    figures.extend(curves::against_scheme_options(data));
    figures.extend(curves::against_nodes(data));
    figures.extend(curves::against_workload_options(data));
    figures.extend(comparisons::of_balance(data));
    figures.extend(comparisons::of_changes(data));
    figures.extend(comparisons::of_costs(data));
    figures.extend(replicas::balance_against_loss(data));
    figures.extend(cascades::heat_maps(data));
    figures.extend(snapshots::rings(data));
    figures.extend(snapshots::loads(data));
    give_file_names(&mut figures);
    figures
}

/// Turns each figure's name into a safe file name that no other has.
fn give_file_names(figures: &mut [Figure]) {
    let mut taken = HashSet::new();
    for figure in figures {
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

/// Returns a distinct style for each of up to a palette's worth of schemes. The last scheme of each
/// kind has the kind's colour, which is the same in every chart. The others take what is left.
fn scheme_styles(data: &Data, schemes: &[usize]) -> Vec<Style> {
    let mut kinds = Vec::new();
    for spec in &data.schemes.specs {
        if !kinds.contains(&&spec.kind) {
            kinds.push(&spec.kind);
        }
    }
    let mut reserved = vec![None; schemes.len()];
    for (index, &scheme) in schemes.iter().enumerate().rev() {
        let kind = &data.schemes.specs[scheme].kind;
        let colour = kinds.iter().position(|&other| other == kind).map(|number| number % PALETTE_SIZE);
        if !reserved.contains(&colour) {
            reserved[index] = colour;
        }
    }
    let mut styles = Vec::new();
    let mut next_free = 0;
    for &colour in &reserved {
        if let Some(colour) = colour {
            styles.push(Style::numbered(colour));
        } else {
            while reserved.contains(&Some(next_free)) {
                next_free += 1;
            }
            styles.push(Style::numbered(next_free));
            next_free += 1;
        }
    }
    styles
}
