//! The results in a few sentences. Every figure in them is read from the summary.

use super::choose::metric;
use super::data::{Data, LoadKind, Query};
use super::events::{Cascade, RandomFailures};
use super::scenarios::Scenarios;
use super::sweep::Family;
use crate::results::Statistics;
use crate::study::balance::{MAX_MEAN, UNSERVED};
use crate::study::cascade::NODES_LOST;
use crate::study::movement::{IDEAL, MOVED, NEEDLESS};
use crate::study::replicas::LOSS_CHANCE;
use crate::text::{grouped, percent, ratio};

/// The sentences point out where a sweep's max/mean falls to this.
const EVEN: f64 = 1.1;

pub(super) fn sentences(data: &Data) -> Vec<String> {
    let events = &data.events;
    let mut sentences = Vec::new();
    sentences.extend(key_balance(data));
    for sweep in data.schemes.sweeps.iter().take(2) {
        for family in sweep.families.iter().take(2) {
            sentences.extend(option_sweep(data, &sweep.option, family));
        }
    }
    sentences.extend(node_sweep(data));
    for load in data.weighted_loads() {
        sentences.extend(weighted_balance(data, load));
    }
    for change in events.changes.iter().take(4) {
        sentences.extend(movement(data, change.label));
    }
    for change in events.failures().take(2) {
        sentences.extend(unserved(data, change.label));
    }
    if let Some(failures) = events.random_failures.first() {
        sentences.extend(loss(data, failures));
    }
    if let Some(middle) = events.cascades.get(events.cascades.len() / 2) {
        sentences.extend(cascade(data, middle));
    }
    sentences.extend(Scenarios::new(data).sentences(data));
    sentences.extend(super::off_theory::sentences(data));
    sentences
}

/// One scheme's result on the main cluster.
struct SchemeResult<'a> {
    scheme: usize,
    name: &'a str,
    statistics: Statistics,
}

/// Returns the results of the representative schemes, from the lowest mean to the highest.
fn ranked<'a>(data: &'a Data, query: Query) -> Vec<SchemeResult<'a>> {
    let mut results = Vec::new();
    for &scheme in &data.schemes.representatives {
        if let Some(statistics) = data.statistics(scheme, data.main_cluster(), query) {
            results.push(SchemeResult { scheme, name: &data.schemes.labels[scheme], statistics });
        }
    }
    results.sort_by(|a, b| a.statistics.mean.total_cmp(&b.statistics.mean));
    results
}

fn key_balance(data: &Data) -> Option<String> {
    let results = ranked(data, data.keys().at_start(MAX_MEAN));
    let (best, worst) = (results.first()?, results.last()?);
    let mut text = format!(
        "On {}, the busiest node holds {} times its fair share of the keys under {}",
        data.clusters[data.main_cluster()].name(),
        ratio(best.statistics.mean),
        best.name
    );
    if results.len() > 1 {
        text += &format!(", and {} times under {}", ratio(worst.statistics.mean), worst.name);
    }
    Some(format!("{text}.{}", ties(best, &results[1..])))
}

/// Returns a sentence on the schemes that cannot be told from the best, or nothing if there are none.
fn ties(best: &SchemeResult, others: &[SchemeResult]) -> String {
    let Some((_, best_high)) = best.statistics.interval else { return String::new() };
    let mut tied = Vec::new();
    for other in others {
        if other.statistics.interval.is_some_and(|(low, _)| low <= best_high) {
            tied.push(other.name);
        }
    }
    if tied.is_empty() {
        return String::new();
    }
    format!(" The 95% interval of {} overlaps that of {}.", best.name, listed(&tied))
}

fn option_sweep(data: &Data, option: &str, family: &Family) -> Option<String> {
    struct Step {
        value: f64,
        max_mean: f64,
    }
    let query = data.keys().at_start(MAX_MEAN);
    let mut steps = Vec::new();
    for member in &family.members {
        if let Some(max_mean) = data.mean(member.index, data.main_cluster(), query) {
            steps.push(Step { value: member.value, max_mean });
        }
    }
    let [first, .., last] = &steps[..] else { return None };
    let mut text = format!(
        "For {}, that max/mean goes from {} at {option}={} to {} at {option}={}.",
        family.common,
        ratio(first.max_mean),
        first.value,
        ratio(last.max_mean),
        last.value
    );
    if let Some(even_from) = steps.iter().rev().take_while(|step| step.max_mean <= EVEN).last() {
        text += &format!(" It stays at or under {EVEN} from {option}={} on.", even_from.value);
    }
    Some(text)
}

fn node_sweep(data: &Data) -> Option<String> {
    let clusters = data.node_sweep()?;
    let (smallest, largest) = (clusters.first()?, clusters.last()?);
    let query = data.keys().at_start(MAX_MEAN);
    let mut clauses = Vec::new();
    for &scheme in &data.schemes.representatives {
        let Some(from) = data.mean(scheme, smallest.index, query) else { continue };
        let Some(to) = data.mean(scheme, largest.index, query) else { continue };
        clauses.push(format!("from {} to {} under {}", ratio(from), ratio(to), data.schemes.labels[scheme]));
    }
    if clauses.is_empty() {
        return None;
    }
    clauses.truncate(4);
    Some(format!(
        "Between {} and {} nodes, max/mean goes {}.",
        grouped(smallest.value as u64),
        grouped(largest.value as u64),
        clauses.join("; ")
    ))
}

fn weighted_balance(data: &Data, load: LoadKind) -> Option<String> {
    let query = load.at_start(MAX_MEAN);
    let results = ranked(data, query);
    let (best, others) = results.split_first()?;
    let mut text = format!(
        "For {}, the lowest max/mean is {}, under {}.",
        data.load_name(load),
        ratio(best.statistics.mean),
        best.name
    );
    text += &ties(best, others);
    if let Some(floor) = data.row(best.scheme, data.main_cluster(), query)?.floor
        && floor > 1.0
    {
        text += &format!(" The hottest key alone puts a floor of {} under any scheme.", ratio(floor));
    }
    Some(text)
}

fn movement(data: &Data, change: &str) -> Option<String> {
    let (keys, cluster) = (data.keys(), data.main_cluster());
    let results = ranked(data, keys.after(change, MOVED));
    let worst = results.last()?;
    let ideal = data.mean(worst.scheme, cluster, keys.after(change, IDEAL))?;
    let mut text = format!(
        "For {change} the ideal is to move {} of the keys; the most moved is {}, by {}.",
        percent(ideal),
        percent(worst.statistics.mean),
        worst.name
    );
    let mut minimal = Vec::new();
    for result in &results {
        if data.mean(result.scheme, cluster, keys.after(change, NEEDLESS)) == Some(0.0) {
            minimal.push(result.name);
        }
    }
    if minimal.len() == results.len() {
        text += " No scheme moves a key needlessly.";
    } else if !minimal.is_empty() {
        text += &format!(" No key moves needlessly under {}.", listed(&minimal));
    }
    Some(text)
}

fn unserved(data: &Data, change: &str) -> Option<String> {
    let results = ranked(data, data.keys().after(change, UNSERVED));
    let worst = results.last().filter(|worst| worst.statistics.mean > 0.0)?;
    Some(format!(
        "After {change}, {} leaves {} of the keys unserved, and that load reaches no survivor.",
        worst.name,
        percent(worst.statistics.mean)
    ))
}

fn loss(data: &Data, failures: &RandomFailures) -> Option<String> {
    let range = range(data, data.keys().after(failures.label, LOSS_CHANCE))?;
    Some(format!(
        "If {} nodes fail together, the chance that some key loses every copy {range}.",
        failures.nodes
    ))
}

fn cascade(data: &Data, cascade: &Cascade) -> Option<String> {
    let range = range(data, data.keys().after(cascade.label, NODES_LOST))?;
    Some(format!(
        "With {} headroom, the mean number of nodes lost after one failure {range}.",
        percent(cascade.headroom)
    ))
}

/// Returns the end of a sentence, such as `runs from 1% under ring to 9% under modulo`.
fn range(data: &Data, query: Query) -> Option<String> {
    let results = ranked(data, query);
    let (best, worst) = (results.first()?, results.last()?);
    let low = metric::format(query.metric, best.statistics.mean);
    let high = metric::format(query.metric, worst.statistics.mean);
    Some(if results.len() == 1 {
        format!("is {low} under {}", best.name)
    } else if low == high {
        format!("is {low} under each scheme")
    } else {
        format!("runs from {low} under {} to {high} under {}", best.name, worst.name)
    })
}

/// Joins names as prose does, and counts the rest of a long list.
fn listed(names: &[&str]) -> String {
    match names {
        [] => String::new(),
        [only] => (*only).to_owned(),
        [first @ .., last] if first.len() < 4 => format!("{} and {last}", first.join(", ")),
        _ => format!("{} and {} others", names[..3].join(", "), names.len() - 3),
    }
}
