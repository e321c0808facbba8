//! The results in a few sentences. They state the summary's figures, and leave any verdict to the paired tests.

use shardlab_core::text::{counted, grouped, listed, percent, ratio};

use super::choose::metric;
use super::data::{Data, LoadKind, Query};
use super::events::{Cascade, RandomFailures};
use super::scenarios::{Scenarios, StepQuery};
use super::sweep::Family;
use super::verdicts::Verdicts;
use crate::results::Metric;
use crate::study::balance::{MAX_MEAN, UNSERVED};
use crate::study::cascade::NODES_LOST;
use crate::study::movement::{IDEAL, MOVED, NEEDLESS};
use crate::study::replicas::LOSS_CHANCE;
use crate::study::scenario::MOVED_TOTAL;

/// The sentences point out where a sweep's max/mean falls to this.
const EVEN: f64 = 1.1;
/// A sentence gives the figure of each of up to this many schemes, and otherwise only their range.
const MOST_NAMED: usize = 5;

pub(super) fn sentences(data: &Data) -> Vec<String> {
    let events = &data.events;
    let verdicts = &Verdicts::new(data);
    let mut sentences = super::replays::Replays::new(data).map_or(Vec::new(), |replays| replays.sentences());
    if data.has_stores() {
        sentences.extend(
            data.figures_of_stores(4).into_iter().filter_map(|query| of_copies(data, verdicts, query)),
        );
        sentences.push("The sentences that follow, and the charts that say so, count only the leader or first copy of each key.".into());
    }
    sentences.extend(key_balance(data, verdicts));
    for sweep in data.schemes.sweeps.iter().take(2) {
        for family in sweep.families.iter().take(2) {
            sentences.extend(option_sweep(data, &sweep.option, family));
        }
    }
    sentences.extend(node_sweep(data));
    for load in data.weighted_loads() {
        sentences.extend(weighted_balance(data, verdicts, load));
    }
    for change in events.changes.iter().take(4) {
        sentences.extend(movement(data, verdicts, change.label));
    }
    for change in events.failures().take(2) {
        sentences.extend(unserved(data, change.label));
    }
    // A store's first count of failures is the one that takes a quorum, and too few to take every copy.
    if let Some(failures) = events.random_failures.first().filter(|_| !data.has_stores()) {
        sentences.extend(loss(data, verdicts, failures));
    }
    if let Some(middle) = events.cascades.get(events.cascades.len() / 2) {
        sentences.extend(cascade(data, verdicts, middle));
    }
    let scenarios = Scenarios::new(data);
    for name in &scenarios.names {
        sentences.extend(scenario(data, verdicts, &scenarios, name));
    }
    sentences.extend(verdicts.explanation());
    sentences.extend(super::off_theory::sentences(data));
    sentences
}

/// One scheme's mean on the main cluster.
struct Mean<'a> {
    scheme: usize,
    name: &'a str,
    value: f64,
}

/// Returns the means of the representative schemes, in the order of the experiment.
fn means_by<'a>(data: &'a Data, mean_of: impl Fn(usize) -> Option<f64>) -> Vec<Mean<'a>> {
    let of_scheme =
        |&scheme: &usize| Some(Mean { scheme, name: &data.schemes.labels[scheme], value: mean_of(scheme)? });
    data.schemes.representatives.iter().filter_map(of_scheme).collect()
}

fn means<'a>(data: &'a Data, query: Query) -> Vec<Mean<'a>> {
    means_by(data, |scheme| data.mean(scheme, data.main_cluster(), query))
}

/// Returns the end of a sentence, such as `is 1% under ring and 9% under modulo`. A range does not name
/// the schemes at its ends, since chance may have put them there.
fn stated(metric: Metric, means: &[Mean]) -> Option<String> {
    let values = || means.iter().map(|mean| mean.value);
    let low = metric::format(metric, values().reduce(f64::min)?);
    let high = metric::format(metric, values().reduce(f64::max)?);
    Some(if means.len() <= MOST_NAMED {
        let each =
            means.iter().map(|mean| format!("{} under {}", metric::format(metric, mean.value), mean.name));
        format!("is {}", listed(&each.collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>()))
    } else if low == high {
        format!("is {low} under each of {} schemes", means.len())
    } else {
        format!("runs from {low} to {high} over {} schemes", means.len())
    })
}

/// Returns the end of a sentence that states one figure for every scheme, and then what the tests say of it.
fn stated_and_tested(data: &Data, verdicts: &Verdicts, query: Query) -> Option<String> {
    Some(format!("{}.{}", stated(query.metric, &means(data, query))?, verdicts.sentence(query, None)))
}

fn of_copies(data: &Data, verdicts: &Verdicts, query: Query) -> Option<String> {
    let cluster = data.clusters[data.main_cluster()].name();
    let event = query.event;
    Some(format!(
        "On {cluster}, for {event}, {} {}",
        query.metric.meaning,
        stated_and_tested(data, verdicts, query)?
    ))
}

fn key_balance(data: &Data, verdicts: &Verdicts) -> Option<String> {
    let query = data.keys().at_start(MAX_MEAN);
    let mut text = format!(
        "On {} and over {}, max/mean (the busiest node's load over its fair share) {}",
        data.clusters[data.main_cluster()].name(),
        data.load_name(query.load),
        stated_and_tested(data, verdicts, query)?
    );
    if let Some(floor) = data.sampling_floor(data.main_cluster(), query) {
        text += &format!(" Sampling alone would give {}.", ratio(floor));
    }
    Some(text)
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
    let smallest = clusters.first()?;
    let largest = clusters.last()?;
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
    let left_out = clauses.len().saturating_sub(MOST_NAMED);
    clauses.truncate(MOST_NAMED);
    let mut text = format!(
        "Between {} and {} nodes, max/mean goes {}.",
        grouped(smallest.value as u64),
        grouped(largest.value as u64),
        clauses.join("; ")
    );
    if left_out > 0 {
        text += &format!(" The charts have {}.", counted(left_out as u64, "more scheme"));
    }
    let floors = data.sampling_floor(smallest.index, query).zip(data.sampling_floor(largest.index, query));
    if let Some((from, to)) = floors {
        text += &format!(" Sampling alone would take it from {} to {}.", ratio(from), ratio(to));
    }
    Some(text)
}

fn weighted_balance(data: &Data, verdicts: &Verdicts, load: LoadKind) -> Option<String> {
    let query = load.at_start(MAX_MEAN);
    let mut text =
        format!("For {}, max/mean {}", data.load_name(load), stated_and_tested(data, verdicts, query)?);
    let floor_under = |mean: &Mean| data.row(mean.scheme, data.main_cluster(), query)?.floor;
    if let Some(floor) = means(data, query).iter().find_map(floor_under).filter(|&floor| floor > 1.0) {
        text += &format!(" The hottest key alone puts a floor of {} under any scheme.", ratio(floor));
    }
    Some(text)
}

fn movement(data: &Data, verdicts: &Verdicts, change: &str) -> Option<String> {
    let keys = data.keys();
    let mut text = format!(
        "For {change} the ideal is to move {} of the keys. What moves {}",
        percent(means(data, keys.after(change, IDEAL)).first()?.value),
        stated_and_tested(data, verdicts, keys.after(change, MOVED))?
    );
    let needless = means(data, keys.after(change, NEEDLESS));
    let minimal: Vec<_> = needless.iter().filter(|mean| mean.value == 0.0).map(|mean| mean.name).collect();
    if minimal.len() == needless.len() {
        text += " No scheme moves a key needlessly.";
    } else if !minimal.is_empty() {
        text += &format!(" No key moves needlessly under {}.", listed(&minimal));
    }
    Some(text)
}

fn unserved(data: &Data, change: &str) -> Option<String> {
    let mut shares = means(data, data.keys().after(change, UNSERVED));
    shares.retain(|mean| mean.value > 0.0);
    Some(format!(
        "After {change}, the share of the keys left unserved {}. That load neither moves nor reaches a survivor.",
        stated(UNSERVED, &shares)?
    ))
}

fn loss(data: &Data, verdicts: &Verdicts, failures: &RandomFailures) -> Option<String> {
    let figures = stated_and_tested(data, verdicts, data.keys().after(failures.label, LOSS_CHANCE))?;
    Some(format!(
        "If {} nodes fail together, the chance that some key loses every copy {figures}",
        failures.nodes
    ))
}

fn cascade(data: &Data, verdicts: &Verdicts, cascade: &Cascade) -> Option<String> {
    let figures = stated_and_tested(data, verdicts, data.keys().after(cascade.label, NODES_LOST))?;
    Some(format!(
        "With {} headroom, the mean number of nodes lost after one failure {figures}",
        percent(cascade.headroom)
    ))
}

fn scenario<'a>(
    data: &Data,
    verdicts: &Verdicts,
    scenarios: &Scenarios<'a>,
    name: &'a str,
) -> Option<String> {
    let keys = data.keys();
    let cluster = data.main_cluster();
    let (outline, ideal) = scenarios.outline(data, name, cluster)?;
    let last_step = &scenarios.longest(data, name, cluster).last()?.label;
    let at_end = |metric| {
        let query = StepQuery { scenario: name, load: keys, metric };
        let figures = stated(metric, &means_by(data, |scheme| scenarios.final_mean(scheme, cluster, query)))?;
        Some(format!("{figures}.{}", verdicts.sentence(keys.at_start(metric), Some(last_step))))
    };
    let mut text = format!(
        "The scenario {name} has {outline}, and the ideal is to move {} of the keys in all. What moves {} At the end, max/mean {}",
        percent(ideal),
        at_end(MOVED_TOTAL)?,
        at_end(MAX_MEAN)?
    );
    let total = StepQuery { scenario: name, load: keys, metric: MOVED_TOTAL };
    let mut stopped = Vec::new();
    for &scheme in &data.schemes.representatives {
        if scenarios.final_mean(scheme, cluster, total).is_none() {
            stopped.push(data.schemes.labels[scheme].as_str());
        }
    }
    if !stopped.is_empty() {
        text += &format!(" That leaves out {}, which cannot make every step.", listed(&stopped));
    }
    if scenarios.has_unserved(name) {
        text += " Some steps leave keys with no live owner, and there max/mean understates the trouble.";
    }
    Some(text)
}
