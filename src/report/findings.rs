//! The results in a few sentences. Every figure in them is read from the summary.

use super::data::{Data, Quantity};
use crate::results::Statistics;
use crate::text::{grouped, percent, ratio};

/// The max/mean that the sentences call even.
const EVEN: f64 = 1.1;

pub(super) fn sentences(data: &Data) -> Vec<String> {
    let mut all = Vec::from_iter(balance(data));
    all.extend(sweeps(data));
    all.extend(growth(data));
    all.extend(requests(data));
    all.extend(data.changes.iter().take(4).filter_map(|change| movement(data, change)));
    all.extend(
        data.changes
            .iter()
            .filter(|change| change.starts_with("fail"))
            .take(2)
            .filter_map(|change| failure(data, change)),
    );
    all.extend(data.study("fail-any").first().and_then(|&(label, failures)| loss(data, label, failures)));
    let cascades = data.study("cascade");
    all.extend(
        cascades.get(cascades.len() / 2).and_then(|&(label, headroom)| collapse(data, label, headroom)),
    );
    all
}

/// The schemes that stand for the rest, from the lowest mean to the highest.
fn ranked<'a>(data: &'a Data, quantity: Quantity) -> Vec<(&'a str, usize, Statistics)> {
    let entry = |&scheme: &usize| {
        Some((&*data.schemes.labels[scheme], scheme, data.statistics(scheme, data.focus(), quantity)?))
    };
    let mut entries: Vec<_> = data.schemes.landmarks.iter().filter_map(entry).collect();
    entries.sort_by(|a, b| a.2.mean.total_cmp(&b.2.mean));
    entries
}

fn listed(names: &[&str]) -> String {
    match names {
        [] => String::new(),
        [only] => (*only).to_owned(),
        [first @ .., last] if first.len() < 4 => format!("{} and {last}", first.join(", ")),
        _ => format!("{} and {} others", names[..3].join(", "), names.len() - 3),
    }
}

fn balance(data: &Data) -> Option<String> {
    let entries = ranked(data, data.keys().balance("max_mean"));
    let ((best_name, _, best), (worst_name, _, worst)) = (entries.first()?, entries.last()?);
    let cluster = data.cluster_name(data.focus());
    let mut text = format!(
        "On {cluster}, the busiest node holds {} times its fair share of the keys under {best_name}",
        ratio(best.mean)
    );
    if entries.len() > 1 {
        text += &format!(", and {} times under {worst_name}", ratio(worst.mean));
    }
    Some(format!("{text}.{}", ties(&entries)))
}

/// A sentence on those that cannot be told from the first, if there are any.
fn ties(entries: &[(&str, usize, Statistics)]) -> String {
    let (name, _, best) = entries[0];
    let overlaps =
        |other: &Statistics| best.interval.zip(other.interval).is_some_and(|(best, other)| other.0 <= best.1);
    match &Vec::from_iter(entries[1..].iter().filter(|entry| overlaps(&entry.2)).map(|entry| entry.0))[..] {
        [] => String::new(),
        level => format!(" The 95% interval of {name} overlaps that of {}.", listed(level)),
    }
}

fn sweeps(data: &Data) -> Vec<String> {
    let mut all = Vec::new();
    for sweep in data.schemes.sweeps.iter().take(2) {
        for family in sweep.families.iter().take(2) {
            let mean = |&(x, scheme): &(f64, usize)| {
                Some((x, data.mean(scheme, data.focus(), data.keys().balance("max_mean"))?))
            };
            let curve: Vec<(f64, f64)> = family.members.iter().filter_map(mean).collect();
            let [first, .., last] = curve[..] else { continue };
            let (name, option) = (&family.common, &sweep.option);
            let even_from = curve.iter().rev().take_while(|point| point.1 <= EVEN).last();
            let verdict =
                even_from.map(|point| format!(" It stays at or under {EVEN} from {option}={} on.", point.0));
            let [from, to] = [first, last].map(|(x, mean)| format!("{} at {option}={x}", ratio(mean)));
            all.push(format!(
                "For {name}, that max/mean goes from {from} to {to}.{}",
                verdict.unwrap_or_default()
            ));
        }
    }
    all
}

fn growth(data: &Data) -> Option<String> {
    let members = data.node_sweep()?;
    let (small, large) = (members.first()?, members.last()?);
    let clause = |&scheme: &usize| {
        let [from, to] =
            [small, large].map(|member| data.mean(scheme, member.1, data.keys().balance("max_mean")));
        Some(format!("from {} to {} under {}", ratio(from?), ratio(to?), data.schemes.labels[scheme]))
    };
    let clauses: Vec<String> = data.schemes.landmarks.iter().filter_map(clause).take(4).collect();
    let (small, large) = (grouped(small.0 as u64), grouped(large.0 as u64));
    clauses
        .first()
        .map(|_| format!("Between {small} and {large} nodes, max/mean goes {}.", clauses.join("; ")))
}

fn requests(data: &Data) -> Vec<String> {
    let sentence = |view: super::data::View| {
        let quantity = view.balance("max_mean");
        let entries = ranked(data, quantity);
        let &(name, scheme, best) = entries.first()?;
        let floor = data.row(scheme, data.focus(), quantity)?.floor.filter(|&floor| floor > 1.0);
        let floor = floor.map(|floor| {
            format!(" The hottest key alone puts a floor of {} under any scheme.", ratio(floor))
        });
        let (over, mean) = (data.view_name(view), ratio(best.mean));
        Some(format!(
            "For {over}, the lowest max/mean is {mean}, under {name}.{}{}",
            ties(&entries),
            floor.unwrap_or_default()
        ))
    };
    data.weighted_views().into_iter().filter_map(sentence).collect()
}

fn movement(data: &Data, change: &str) -> Option<String> {
    let mean = |scheme, metric| data.mean(scheme, data.focus(), data.keys().after(change, metric));
    let entries = ranked(data, data.keys().after(change, "moved"));
    let &(name, scheme, most) = entries.last()?;
    let ideal = percent(mean(scheme, "ideal")?);
    let mut text = format!(
        "For {change} the ideal is to move {ideal} of the keys; the most moved is {}, by {name}.",
        percent(most.mean)
    );
    let tidy: Vec<&str> =
        entries.iter().filter(|entry| mean(entry.1, "needless") == Some(0.0)).map(|entry| entry.0).collect();
    if tidy.len() == entries.len() {
        text += " No scheme moves a key needlessly.";
    } else if !tidy.is_empty() {
        text += &format!(" No key moves needlessly under {}.", listed(&tidy));
    }
    Some(text)
}

/// `from A under X to B under Y`.
fn range(data: &Data, quantity: Quantity, format: fn(f64) -> String) -> Option<String> {
    let entries = ranked(data, quantity);
    let [(best, low), (worst, high)] =
        [entries.first()?, entries.last()?].map(|(name, _, found)| (name, format(found.mean)));
    Some(match entries.len() {
        1 => format!("is {low} under {best}"),
        _ if low == high => format!("is {low} under each scheme"),
        _ => format!("runs from {low} under {best} to {high} under {worst}"),
    })
}

fn failure(data: &Data, change: &str) -> Option<String> {
    let unserved = ranked(data, data.keys().after(change, "unserved"));
    let (name, _, most) = unserved.last().filter(|entry| entry.2.mean > 0.0)?;
    Some(format!(
        "After {change}, {name} leaves {} of the keys unserved, and that load reaches no survivor.",
        percent(most.mean)
    ))
}

fn loss(data: &Data, label: &str, failures: f64) -> Option<String> {
    let range = range(data, data.keys().after(label, "loss_chance"), percent)?;
    Some(format!("If {failures} nodes fail together, the chance that some key loses every copy {range}."))
}

fn collapse(data: &Data, label: &str, headroom: f64) -> Option<String> {
    let range = range(data, data.keys().after(label, "nodes_lost"), crate::text::figure)?;
    Some(format!(
        "With {} headroom, the mean number of nodes lost after one failure {range}.",
        percent(headroom)
    ))
}
