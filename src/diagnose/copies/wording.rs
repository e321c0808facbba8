//! The verdicts on copies in plain words.

use super::layout::points_over_due;
use super::racks::RackSizes;
use super::single_tokens::{Faults, has_single_tokens};
use super::verdict::{CopyVerdict, Role};
use super::{CopyLoads, usual_measure};
use crate::cluster::NO_OWNER;
use crate::diagnose::cause::{Cause, Verdict};
use crate::diagnose::evidence::Evidence;
use crate::diagnose::hash_fault::HashFault;
use crate::diagnose::notes::some_names;
use crate::diagnose::partitions::{EnoughPartitions, Level};
use crate::diagnose::wording::{NO_VERDICT, and_list, fault_of_points, how_often, measure_list, noun};
use crate::measure::MeasureId;
use crate::placement::Shape;
use crate::text::{counted, excerpt, figure, grouped, key_text, percent, ratio};
use crate::workload::Measure;

/// Returns the answer, a paragraph at a time. `verdicts` must have the worst first.
pub(super) fn paragraphs(evidence: &Evidence, hash: &HashFault, verdicts: &[CopyVerdict]) -> Vec<String> {
    let Some(worst) = verdicts.first() else { return vec![NO_VERDICT.into()] };
    let mut paragraphs = Vec::new();
    for each in verdicts {
        let is_explained_by_keys = each.verdict.measured.id == MeasureId::Space
            && verdicts.iter().any(|other| {
                other.side.role == each.side.role
                    && other.verdict.measured.id != MeasureId::Space
                    && !other.verdict.is_even()
            });
        let paragraph = match &each.verdict.doubt {
            Some(doubt) => format!("Cause: input. {doubt}"),
            None if each.verdict.is_even() || is_explained_by_keys => continue,
            None => explain(evidence, hash, each),
        };
        if !paragraphs.contains(&paragraph) {
            paragraphs.push(paragraph);
        }
    }
    for (role, what, verb) in [(Role::Copies, "copies", "holds"), (Role::Leaders, "leaders", "leads")] {
        let of_role =
            Vec::from_iter(verdicts.iter().filter(|each| each.side.role == role).map(|each| &each.verdict));
        let even = Vec::from_iter(of_role.iter().copied().filter(|verdict| verdict.is_even()));
        if even.is_empty() || worst.verdict.doubt.is_some() {
            continue;
        }
        let lead = if even.len() == of_role.len() { format!("The {what} are even: no") } else { "No".into() };
        let highest = ratio(even.iter().map(|verdict| verdict.max_mean).fold(0.0, f64::max));
        paragraphs.push(format!(
            "{lead} node {verb} more than {highest} times its fair share of the {}.",
            measure_list(&even)
        ));
    }
    paragraphs
}

fn explain(evidence: &Evidence, hash: &HashFault, each: &CopyVerdict) -> String {
    let Verdict { measured, busiest, max_mean, cause, level, .. } = each.verdict;
    let why = match level {
        Some(Level::Keys) | None => of_keys(evidence, each),
        Some(Level::TooFewPartitions) => EnoughPartitions::new(evidence.deployment, &each.side.fair)
            .map(|enough| enough.explanation())
            .unwrap_or_default(),
        Some(Level::Dealing) => of_dealing(evidence, each),
        Some(Level::Racks) => of_racks(evidence, each),
        Some(Level::Tokens) => {
            fault_of_points(hash.failed).filter(|_| cause == Cause::Defect).unwrap_or_else(|| {
                let points = counted(evidence.points[busiest], point_noun(evidence));
                format!("It has {points} on the ring, and the ranges that it holds through them are longer than the average.")
            })
        }
    };
    format!(
        "Cause: {cause}. Node {} {} {} of the {}, {} times its fair share. {why}{}",
        excerpt(&evidence.cluster.nodes()[busiest].name),
        if each.side.role == Role::Copies { "holds a copy of" } else { "leads" },
        percent(each.side.part_held(measured, busiest)),
        noun(measured.measure),
        ratio(max_mean),
        parts(evidence, each)
    )
}

fn partition_noun(evidence: &Evidence) -> &'static str {
    evidence.deployment.scheme().properties().partitions.map_or("node", |kind| kind.noun)
}

fn point_noun(evidence: &Evidence) -> &'static str {
    if evidence.deployment.placement().partition_count() > 0 { "token" } else { "point" }
}

/// Gives each level's part of the excess, if more than one matters.
fn parts(evidence: &Evidence, each: &CopyVerdict) -> String {
    let (total, noun) = (each.verdict.max_mean - 1.0, partition_noun(evidence));
    let mut parts = Vec::new();
    for (level, source) in [
        (Level::Racks, "racks of unequal size".to_owned()),
        (Level::TooFewPartitions, format!("too few {noun}s")),
        (Level::Dealing, "how the copies are dealt".to_owned()),
        (Level::Tokens, format!("where the {}s fell", point_noun(evidence))),
        (Level::Keys, "how the keys fall".to_owned()),
    ] {
        let part = each.part_of(level);
        if part.abs() >= total / 10.0 {
            parts.push(format!("{}{} from {source}", if part > 0.0 { "+" } else { "" }, percent(part)));
        }
    }
    if parts.len() < 2 {
        String::new()
    } else {
        format!(" It is {} over: {}.", percent(total), and_list(&parts))
    }
}

fn of_dealing(evidence: &Evidence, each: &CopyVerdict) -> String {
    let (side, node) = (each.side, each.verdict.busiest);
    match evidence.deployment.placement().shape() {
        Shape::Table(_) => {
            let all: u64 = side.partitions.iter().sum();
            format!(
                "The {}s are dealt unevenly: it has {} of the {} {}, where {} are due.",
                partition_noun(evidence),
                grouped(side.partitions[node]),
                grouped(all),
                if side.role == Role::Copies { "copies" } else { "leaders" },
                figure(all as f64 * side.fair[node])
            )
        }
        Shape::Arcs(_) if has_single_tokens(evidence) => Faults::around(evidence, node).explanation(),
        Shape::Arcs(_) if points_over_due(evidence, side, node) > 1.05 => format!(
            "It has {}, {} times as many as its weight calls for. If it is a larger machine, give it that weight.",
            counted(evidence.points[node], point_noun(evidence)),
            figure(points_over_due(evidence, side, node))
        ),
        _ => "Copies cannot follow the weights: a heavy node holds each key once at most, so light nodes take more.".into(),
    }
}

fn of_racks(evidence: &Evidence, each: &CopyVerdict) -> String {
    let node = each.verdict.busiest;
    let (own, most) = RackSizes::around(node, &evidence.deployment.rule_for_copies().1, &each.side.fair)
        .own_and_most_nodes();
    let rack = evidence.cluster.nodes()[node]
        .zone
        .as_deref()
        .map_or("its rack".into(), |zone| format!("its rack, {},", excerpt(zone)));
    let size = if own < most {
        format!("has {} where another has {most}", counted(own, "node"))
    } else {
        "has less weight than another".into()
    };
    format!("The racks are of unequal size: copies are spread over racks, and {rack} {size}.")
}

fn of_keys(evidence: &Evidence, each: &CopyVerdict) -> String {
    let Verdict { measured, cause, excess, .. } = each.verdict;
    let fall = format!("The keys fall unevenly on the {}s", partition_noun(evidence));
    match cause {
        Cause::Chance => format!(
            "{fall}, by chance: with only {}, {}.",
            counted(evidence.keys.len() as u64, "key"),
            how_often(
                each.side.chance_from_keys(1.0 + excess.layout + excess.sampling),
                "set of keys",
                "sets of keys"
            )
        ),
        Cause::Defect => format!(
            "{fall}: a sound hash spreads them this badly less than once in 1,000. Keys that were collected only in part would look the same."
        ),
        _ => match heaviest_key(evidence, each) {
            Some((key, share)) => format!(
                "{fall}: its key {key} alone is {} of the {}.",
                percent(share),
                noun(measured.measure)
            ),
            None if measured.measure == Measure::Bytes => {
                format!("{fall}: no one key is to blame, but its keys are bigger than the average.")
            }
            None => format!("{fall}: no one key is to blame, but its keys are hotter than the average."),
        },
    }
}

/// Returns the heaviest key on the busiest node with its share, if that makes a good part of the node's excess.
fn heaviest_key(evidence: &Evidence, each: &CopyVerdict) -> Option<(String, f64)> {
    /// A key that is lighter than so many others is not to blame.
    const MOST_TRIED: usize = 1000;
    let (Verdict { measured, busiest, max_mean, .. }, side) = (&each.verdict, each.side);
    let (listing, placement) = (evidence.placed.hashed.listing(), evidence.deployment.placement());
    let heavy = evidence.groups.heaviest(measured.id, MOST_TRIED, |_| true);
    let hashes = Vec::from_iter(heavy.iter().map(|group| placement.hash_key(listing.key(group.key))));
    let holders = evidence.deployment.holders_of_hashes(&hashes).ok()?;
    let (group, _) = heavy.iter().zip(holders.iter()).find(|(group, nodes)| match side.role {
        Role::Copies => nodes.contains(&(*busiest as u32)),
        Role::Leaders => evidence.owners[group.key] as usize == *busiest,
    })?;
    let over_fair = group.amount as f64 / measured.loads.total() as f64 / side.fair[*busiest];
    let share = group.amount as f64 / *side.totals.get(measured.id)? as f64;
    (over_fair >= (max_mean - 1.0) / 4.0)
        .then(|| (excerpt(&key_text(evidence.groups.hashed_part(group))), share))
}

/// Says what the nodes that are down, and the partitions without a leader, leave of the copies.
pub(super) fn nodes_down(evidence: &Evidence, copies: &CopyLoads) -> Vec<String> {
    let (_, measure) = usual_measure(evidence.keys);
    let mut notes = Vec::new();
    let down = Vec::from_iter(
        evidence.cluster.nodes().iter().filter(|node| !node.up).map(|node| excerpt(&node.name)),
    );
    if let Some((&without_quorum, &unserved)) =
        copies.without_quorum.get(measure).zip(copies.loads.unserved.get(measure))
        && !down.is_empty()
        && evidence.deployment.replication().is_none()
    {
        notes.push(format!(
            "With {} down, {} of the {} has no quorum, and {} has no copy that is up.",
            some_names(down),
            percent(without_quorum),
            noun(measure),
            percent(unserved)
        ));
    }
    let offline =
        evidence.deployment.placement().leaders().into_iter().filter(|&leader| leader == NO_OWNER).count();
    if offline > 0 {
        notes.push(format!(
            "No node leads {}, whose keys go unserved.",
            counted(offline as u64, partition_noun(evidence))
        ));
    }
    notes
}

/// Says so if an election alone would move leaders.
pub(super) fn leaders_out_of_place(evidence: &Evidence) -> Option<String> {
    evidence.deployment.scheme().properties().own_copies.filter(|own| own.has_working_leaders)?;
    let placement = evidence.deployment.placement();
    let is_out_of_place =
        |(leader, holders): &(u32, &[u32])| *leader != NO_OWNER && holders.first() != Some(leader);
    let count = placement.leaders().into_iter().zip(placement.all_holders()).filter(is_out_of_place).count();
    (count > 0).then(|| {
        format!(
            "In {} the leader is not the first replica. A preferred election hands the lead back, once that replica is in sync.",
            counted(count as u64, partition_noun(evidence))
        )
    })
}
