//! Picks the charts from what an experiment varies.

mod comparisons;
mod curves;
mod failures;
mod metric;
mod snapshots;

use std::collections::HashSet;

use super::chart::{Figure, PALETTE_SIZE, Style};
use super::data::Data;

pub(super) fn figures(data: &Data) -> Vec<Figure> {
    let choosers = [
        super::published::figures,
        curves::against_scheme_options,
        curves::against_nodes,
        curves::against_workload_options,
        comparisons::of_schemes,
        comparisons::of_costs,
        failures::replica_trades,
        failures::cascades,
        snapshots::rings,
        snapshots::loads,
    ];
    let mut figures: Vec<Figure> = choosers.into_iter().flat_map(|choose| choose(data)).collect();
    let mut taken = HashSet::new();
    for figure in &mut figures {
        let stem = slug(&figure.name);
        let numbered = (2..).map(|number| format!("{stem}-{number}"));
        figure.name = [stem.clone()]
            .into_iter()
            .chain(numbered)
            .find(|name| taken.insert(name.clone()))
            .unwrap_or(stem);
    }
    figures
}

/// A sentence for the end of a subtitle, where a low figure may only mean that keys were lost.
fn unserved_caveat(data: &Data, changes: &[&str]) -> &'static str {
    let applies = changes.iter().any(|change| data.leaves_unserved(change));
    if applies { " Keys left unserved neither move nor load a survivor." } else { "" }
}

/// A safe file name: lower-case ASCII words joined by hyphens.
fn slug(text: &str) -> String {
    let words: Vec<&str> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-").to_lowercase().chars().take(100).collect()
}

/// A distinct style for each of up to a palette's worth of schemes. A kind keeps its
/// colour from chart to chart; its other variants take what is left.
fn styles(data: &Data, schemes: &[usize]) -> Vec<Style> {
    let kind = |scheme: usize| &data.schemes.specs[scheme].kind;
    let kinds = crate::group::by_key(0..data.schemes.specs.len(), |&scheme| kind(scheme));
    let mut numbers = vec![None; schemes.len()];
    for (place, &scheme) in schemes.iter().enumerate().rev() {
        let own = kinds.iter().position(|group| group.0 == kind(scheme)).map(|number| number % PALETTE_SIZE);
        numbers[place] = own.filter(|_| !numbers.contains(&own));
    }
    let mut free = (0..).filter(|&number| !numbers.contains(&Some(number)));
    numbers.iter().map(|number| Style::numbered(number.or_else(|| free.next()).unwrap_or(0))).collect()
}
