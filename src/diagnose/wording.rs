//! A diagnosis in plain words.

use super::cause::Cause;
use super::{Diagnosis, Spot};
use crate::text::{counted, excerpt, grouped, percent, ratio};
use crate::theory::balance::hottest_key_floor;
use crate::workload::Measure;

pub(super) fn noun(measure: Measure) -> &'static str {
    if measure == Measure::Space { "hash space" } else { measure.name() }
}

pub(super) fn explanation(diagnosis: &Diagnosis) -> String {
    let (layout, verdict) = (diagnosis.layout, &diagnosis.verdict);
    let Some(tally) = diagnosis.tally(diagnosis.measure) else {
        return "This scheme has no shares of the hash space to judge. Give --keys or --workload to measure it.".into();
    };
    let unserved = tally.loads.unserved(&layout.cluster);
    if unserved > 0.0 && verdict.cause == Cause::Assignment {
        return format!(
            "No live node serves {} of the {}. Fair loads include that part, so max/mean understates the trouble.",
            percent(unserved),
            noun(tally.measure)
        );
    }
    let worst = tally.worst(&layout.cluster);
    let (name, max_mean) =
        (excerpt(&layout.cluster.nodes()[worst].name), tally.balance(&layout.cluster).max_mean);
    let (share, of) = (percent(tally.shares()[worst]), noun(tally.measure));
    let usual = |tries: &str| match verdict.usualness {
        Some(chance) if chance < 0.5 => {
            format!(" A sound hash does this badly in up to {} of {tries}.", percent(chance))
        }
        Some(_) => " A sound hash often does this badly.".to_owned(),
        None => String::new(),
    };
    let why = match (verdict.cause, verdict.bad_ring) {
        (Cause::Defect, Some(chance)) if verdict.terms[0] >= verdict.terms[1] => bad_ring(chance),
        (Cause::Defect, _) => bad_keys(verdict.bad_keys.unwrap_or(0.0)),
        (Cause::Points, _) => {
            let points =
                verdict.points.get(worst).map(|&points| format!(" It has {}.", counted(points, "point")));
            format!(
                "The layout is random, and too coarse to come out even.{}{}",
                points.unwrap_or_default(),
                usual("such rings")
            )
        }
        (Cause::Assignment, _) if verdict.terms[0] < 1e-4 => {
            "The nodes' shares of the hash space are all but even.".into()
        }
        (Cause::Assignment, _) => "The nodes' shares of the hash space do not match their weights.".into(),
        (Cause::Workload, _) => workload(diagnosis),
        (Cause::Chance, _) if verdict.parts().is_none() => "The load is exactly even.".into(),
        (Cause::Chance, _) => {
            let units = counted(verdict.units, "independent key");
            format!(
                "Nothing is broken: that is the noise of {units}, and another hash would only roll the dice again.{}",
                usual("tries")
            )
        }
    };
    format!("{name} has {share} of the {of}, {} times its fair share. {why}", ratio(max_mean))
}

fn rarity(chance: f64) -> String {
    match -chance.log10().ceil() {
        zeros if zeros < 9.0 => format!("less than once in {}", grouped(10u64.pow(zeros as u32))),
        _ => "less than once in a billion".to_owned(),
    }
}

fn bad_ring(chance: f64) -> String {
    format!(
        "The ring's points are worse than random for these names: a sound hash does this {}.",
        rarity(chance)
    )
}

fn bad_keys(chance: f64) -> String {
    format!("The hash spreads these keys worse than at random: a sound hash does this {}.", rarity(chance))
}

fn workload(diagnosis: &Diagnosis) -> String {
    let Some(top) = diagnosis.culprits().first().copied() else { return String::new() };
    let (label, share, of) = (top.spot.label(), percent(top.share), noun(top.measure));
    let mut text = match top.spot {
        Spot::Tag(_) => {
            format!("The load is skewed: the keys tagged {label} stay together, and are {share} of the {of}.")
        }
        _ => format!("The load is skewed: the key {label} alone is {share} of the {of}."),
    };
    let floor =
        hottest_key_floor(top.share, diagnosis.layout.cluster.fair_shares().into_iter().fold(0.0, f64::max));
    if floor > 1.0 {
        text += &format!(" While that is on one node, max/mean cannot go below {}.", ratio(floor));
    }
    text
}

pub(super) fn notes(diagnosis: &Diagnosis) -> Vec<String> {
    let (layout, verdict) = (diagnosis.layout, &diagnosis.verdict);
    let mut notes = Vec::new();
    if let Some(tally) = diagnosis.tally(diagnosis.measure) {
        let (of, unowned) = (noun(tally.measure), tally.shares()[layout.cluster.len()]);
        let slots =
            layout.placement.bucket_owners().iter().filter(|&&owner| layout.name_of(owner).is_none()).count();
        if slots > 0 {
            notes.push(format!(
                "{} unassigned, with {} of the {of}; assign every slot.",
                counted(slots as u64, "slot"),
                percent(unowned)
            ));
        } else if unowned > 0.0 {
            notes.push(format!("{} of the {of} have no fixed owner.", percent(unowned)));
        }
        let down: f64 = layout
            .cluster
            .nodes()
            .iter()
            .zip(tally.shares())
            .filter(|(node, _)| !node.up)
            .map(|(_, share)| share)
            .sum();
        notes.extend(
            (down > 0.0)
                .then(|| format!("Nodes that are down leave {} of the {of} unserved.", percent(down))),
        );
    }
    if let Some(space) = diagnosis.tally(Measure::Space) {
        let idle: Vec<_> =
            layout.cluster.live().filter(|(node, _)| space.loads.0[*node as usize] == 0).collect();
        notes.extend(idle.first().map(|(_, node)| {
            let others = if idle.len() > 1 {
                format!(" or to {}", counted(idle.len() as u64 - 1, "other live node"))
            } else {
                String::new()
            };
            format!("No part of the hash space goes to {}{others}.", excerpt(&node.name))
        }));
    }
    let others = [verdict.bad_ring.map(bad_ring), verdict.bad_keys.map(bad_keys)].into_iter().flatten();
    notes.extend(others.filter(|text| !diagnosis.explanation.contains(text)));
    notes.extend(layout.scheme.algorithm().traps(&layout.cluster).into_iter().map(str::to_owned));
    notes
}

/// A warning, if the keys seem to have been collected from only some of the nodes.
pub(super) fn missing_keys(diagnosis: &Diagnosis) -> Option<String> {
    /// A node due this many keys is empty by chance once in 500 million times.
    const SURE: f64 = 20.0;
    let (layout, keys) = (diagnosis.layout, diagnosis.tally(Measure::Keys)?);
    let shares =
        diagnosis.tally(Measure::Space).map_or_else(|| layout.cluster.fair_shares(), |space| space.shares());
    let due = || layout.cluster.live().map(|(node, _)| node as usize).filter(|&node| shares[node] > 0.0);
    let collect =
        "--scan and MONITOR each cover one master, so collect from all, and give --keys once for each";
    let only = due().find(|&node| keys.loads.0[node] == keys.loads.total());
    if let Some(node) = only.filter(|_| due().count() > 1 && keys.loads.total() > 1) {
        return Some(format!(
            "every key falls on one node, {}; {collect}",
            excerpt(&layout.cluster.nodes()[node].name)
        ));
    }
    let empty = due()
        .find(|&node| keys.loads.0[node] == 0 && shares[node] * diagnosis.verdict.units as f64 > SURE)?;
    let name = excerpt(&layout.cluster.nodes()[empty].name);
    layout.scheme.algorithm().has_movable_slots().then(|| format!("no key falls on {name}; {collect}"))
}
