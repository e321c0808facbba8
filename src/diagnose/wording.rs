//! A diagnosis in plain words.

use super::cause::{Cause, Verdict};
use super::evidence::Evidence;
use super::hotspots::{Hotspot, Spot, heaviest_keys_and_tags};
use crate::text::{counted, excerpt, grouped, percent, ratio};
use crate::theory::balance::hottest_key_floor;
use crate::workload::Measure;

pub(super) fn noun(measure: Measure) -> &'static str {
    if measure == Measure::Space { "hash space" } else { measure.name() }
}

pub(super) fn explanation(evidence: &Evidence, verdict: &Verdict, hotspots: &[Hotspot]) -> String {
    let Some(measured) = evidence.most_uneven() else {
        return "This scheme has no shares of the hash space to judge. Give it keys to measure it.".into();
    };
    let (cluster, of) = (evidence.cluster, noun(measured.measure));
    let unserved = measured.loads.unserved(cluster);
    if unserved > 0.0 && verdict.cause == Cause::Assignment {
        return format!(
            "No live node serves {} of the {of}. Fair loads include that part, so max/mean understates the trouble.",
            percent(unserved),
        );
    }
    let worst = measured.loads.most_overloaded(cluster);
    let why = match (verdict.cause, verdict.bad_ring) {
        (Cause::Defect, Some(chance)) if verdict.terms.layout >= verdict.terms.sampling => bad_ring(chance),
        (Cause::Defect, _) => bad_keys(verdict.bad_keys.unwrap_or(0.0)),
        (Cause::Points, _) => {
            let points =
                verdict.points.get(worst).map(|&points| format!(" It has {}.", counted(points, "point")));
            let how_often = how_often(verdict, "such rings");
            format!(
                "The layout is random, and too coarse to come out even.{}{how_often}",
                points.unwrap_or_default()
            )
        }
        (Cause::Assignment, _) if verdict.terms.layout < 1e-4 => {
            "The nodes' shares of the hash space are all but even.".into()
        }
        (Cause::Assignment, _) => "The nodes' shares of the hash space do not match their weights.".into(),
        (Cause::Workload, _) => workload(evidence, &heaviest_keys_and_tags(hotspots, measured.measure)),
        (Cause::Chance, _) if verdict.terms.sum() == 0.0 => "The load is exactly even.".into(),
        (Cause::Chance, _) => format!(
            "Nothing is broken: that is the noise of {}, and another hash would only roll the dice again.{}",
            counted(evidence.groups.len() as u64, "independent key"),
            how_often(verdict, "tries")
        ),
    };
    let (name, share) = (excerpt(&cluster.nodes()[worst].name), percent(measured.loads.shares()[worst]));
    format!(
        "{name} has {share} of the {of}, {} times its fair share. {why}",
        ratio(measured.loads.max_mean(cluster))
    )
}

fn how_often(verdict: &Verdict, tries: &str) -> String {
    match verdict.how_often {
        Some(chance) if chance < 0.5 => {
            format!(" A sound hash does this badly in up to {} of {tries}.", percent(chance))
        }
        Some(_) => " A sound hash often does this badly.".to_owned(),
        None => String::new(),
    }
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

fn workload(evidence: &Evidence, heaviest: &[&Hotspot]) -> String {
    let Some(top) = heaviest.first() else { return String::new() };
    let (label, share, of) = (top.spot.label(), percent(top.share), noun(top.measure));
    let mut text = match top.spot {
        Spot::Tag(_) => {
            format!("The load is skewed: the keys tagged {label} stay together, and are {share} of the {of}.")
        }
        _ => format!("The load is skewed: the key {label} alone is {share} of the {of}."),
    };
    let floor = hottest_key_floor(top.share, evidence.cluster.fair_shares().into_iter().fold(0.0, f64::max));
    if floor > 1.0 {
        text += &format!(" While that is on one node, max/mean cannot go below {}.", ratio(floor));
    }
    text
}

pub(super) fn notes(evidence: &Evidence, verdict: &Verdict, explanation: &str) -> Vec<String> {
    let Evidence { deployment, cluster, .. } = evidence;
    let mut notes = Vec::new();
    if let Some(measured) = evidence.most_uneven() {
        let (of, shares) = (noun(measured.measure), measured.loads.shares());
        let unowned = shares[cluster.len()];
        let owners = deployment.placement().bucket_owners();
        let slots = owners.iter().filter(|&&owner| deployment.name_of(owner).is_none()).count();
        if slots > 0 {
            let slots = counted(slots as u64, "slot");
            notes.push(format!(
                "{slots} unassigned, with {} of the {of}; assign every slot.",
                percent(unowned)
            ));
        } else if unowned > 0.0 {
            notes.push(format!("{} of the {of} have no fixed owner.", percent(unowned)));
        }
        let down: f64 =
            cluster.nodes().iter().zip(shares).filter(|(node, _)| !node.up).map(|(_, share)| share).sum();
        if down > 0.0 {
            notes.push(format!("Nodes that are down leave {} of the {of} unserved.", percent(down)));
        }
    }
    notes.extend(nodes_without_space(evidence));
    let failed_tests = [verdict.bad_ring.map(bad_ring), verdict.bad_keys.map(bad_keys)];
    notes.extend(failed_tests.into_iter().flatten().filter(|text| !explanation.contains(text)));
    if let Ok(facts) = deployment.scheme().facts(cluster) {
        notes.extend(facts.pitfalls.into_iter().map(str::to_owned));
    }
    notes
}

fn nodes_without_space(evidence: &Evidence) -> Option<String> {
    let space = evidence.of(Measure::Space)?;
    let mut idle = evidence.cluster.live().filter(|(node, _)| space.loads.by_owner[*node as usize] == 0);
    let (_, first) = idle.next()?;
    let others = match idle.count() {
        0 => String::new(),
        count => format!(" or to {}", counted(count as u64, "other live node")),
    };
    Some(format!("No part of the hash space goes to {}{others}.", excerpt(&first.name)))
}

/// Returns a warning, if the keys seem to have been collected from only some of the nodes.
pub(super) fn missing_keys(evidence: &Evidence) -> Option<String> {
    /// A node due this many keys is empty by chance once in 500 million times.
    const SURE: f64 = 20.0;
    const COLLECT: &str =
        "--scan and MONITOR each cover one master, so collect from all, and give --keys once for each";
    let (cluster, keys) = (evidence.cluster, &evidence.of(Measure::Keys)?.loads);
    let shares =
        evidence.of(Measure::Space).map_or_else(|| cluster.fair_shares(), |space| space.loads.shares());
    let due: Vec<usize> =
        cluster.live().map(|(node, _)| node as usize).filter(|&node| shares[node] > 0.0).collect();
    let name = |node: usize| excerpt(&cluster.nodes()[node].name);
    if let Some(&node) = due.iter().find(|&&node| keys.by_owner[node] == keys.total())
        && due.len() > 1
        && keys.total() > 1
    {
        return Some(format!("every key falls on one node, {}; {COLLECT}", name(node)));
    }
    let groups = evidence.groups.len() as f64;
    let &empty = due.iter().find(|&&node| keys.by_owner[node] == 0 && shares[node] * groups > SURE)?;
    evidence
        .deployment
        .scheme()
        .has_movable_slots()
        .then(|| format!("no key falls on {}; {COLLECT}", name(empty)))
}
