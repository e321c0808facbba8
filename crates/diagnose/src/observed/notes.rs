//! What else is worth knowing about observed loads.

use shardlab_core::group;
use shardlab_core::text::{counted, excerpt, grouped, listed, ratio};
use shardlab_import::loads::{Due, Kind, Observed, System};

use super::known::Known;
use super::layout::{KnownLayout, Origin};
use super::verdict::{Reason, TOLERANCE, Verdict};
use super::wording::{called, looks_even};
use crate::cause::is_even;

pub(super) fn all(observed: &Observed, known: &Known, verdicts: &[Verdict]) -> Vec<String> {
    let mut notes = left_out(observed, verdicts);
    notes.extend(verdicts.iter().find_map(|verdict| uneven_layout(observed, verdict)));
    if known.has_weak_hash && verdicts.iter().any(Verdict::is_unexplained) {
        notes.push("Suspect the hash: it spreads the points of such names worse than at random.".into());
    }
    for verdict in verdicts {
        notes.extend(unequal_items(observed, verdict));
        let load = called(&verdict.quantity.name);
        if verdict.quantity.kind == Kind::PresumedItems
            && matches!(verdict.reason, Reason::Chance | Reason::Unexplained)
        {
            notes.push(format!(
                "The {load} figures are taken for counts of independent items, such as keys. If they are requests, \
                 rates or sizes, the test against chance does not hold; head the column `requests` or `bytes`."
            ));
        }
        if verdict.sample.small_groups > 0 {
            let count = grouped(verdict.sample.small_groups as u64);
            let noun = observed.noun();
            notes.push(format!(
                "Indices or topics whose {noun}s are not judged by {load}, as they have under 1% of the largest one's: {count}."
            ));
        }
    }
    let has_bytes = verdicts.iter().any(|verdict| verdict.quantity.kind == Kind::Bytes);
    if has_bytes && observed.system == System::Cassandra {
        notes.push(
            "nodetool gives no disk sizes, so this says which node is fuller than the others, and not how near it is to full. \
             Its GiB are shown here as GB of 10⁹ bytes.".into(),
        );
    }
    if known.counts_copies {
        notes.push("The config's shares count every copy, as disks and writes do. Work that only leaders do may differ.".into());
    }
    let first_group = observed.nodes.first().map(|node| &node.group);
    if observed.nodes.iter().any(|node| Some(&node.group) != first_group) {
        let group = if observed.unit.is_a_part() { "index or topic" } else { "data centre or group" };
        notes.push(format!("Each {} is compared within its {group}.", observed.noun()));
    }
    notes
}

fn left_out(observed: &Observed, verdicts: &[Verdict]) -> Vec<String> {
    let mut reasons = Vec::new();
    for node in &observed.nodes {
        let mut judged = verdicts.iter().map(|verdict| &verdict.quantity.name);
        let reason = match node.left_out_as {
            Some(absence) => absence.name().to_owned(),
            None if node.weight == 0.0 => "of weight 0".into(),
            None => match judged.find(|name| node.value(name).is_none()) {
                Some(name) => format!("without a figure for the {}", called(name)),
                None => continue,
            },
        };
        reasons.push((reason, node.name.as_str()));
    }
    let note = |(reason, nodes): (String, Vec<(String, &str)>)| {
        let names: Vec<_> = nodes.iter().map(|node| node.1).collect();
        format!(
            "Not compared: {} {reason} ({}).",
            counted(names.len() as u64, observed.noun()),
            listed(&names)
        )
    };
    group::by_key(reasons, |pair| pair.0.clone()).into_iter().map(note).collect()
}

/// An uneven layout is worth mending even where it is not the main cause.
fn uneven_layout(observed: &Observed, verdict: &Verdict) -> Option<String> {
    let KnownLayout::Shares(_, origin) = verdict.layout else { return None };
    let members = verdict.sample.members.iter().zip(&verdict.expected);
    let (most, over_fair) =
        members.map(|(member, due)| (member.node, due / member.fair)).max_by(|a, b| a.1.total_cmp(&b.1))?;
    if is_even(over_fair) || looks_even(verdict) || !verdict.is_unexplained() {
        return None;
    }
    let name = excerpt(&observed.nodes[most].name);
    let over_fair = ratio(over_fair);
    match origin {
        Origin::File(Due::Shards) => None,
        Origin::File(Due::Slots) => Some(format!(
            "The slots are unequal too: {name} has {over_fair} times its fair share of them. The load does not follow \
             the slots, so evening them out may not even it out."
        )),
        _ => Some(format!("The layout is uneven too: it gives {name} {over_fair} times its fair share.")),
    }
}

/// A count beside the bytes tells many items from big ones.
fn unequal_items(observed: &Observed, verdict: &Verdict) -> Option<String> {
    let count = observed.quantities.iter().find(|other| matches!(other.kind, Kind::Items | Kind::Dealt))?;
    if verdict.quantity.kind != Kind::Bytes || !matches!(verdict.reason, Reason::Unexplained) {
        return None;
    }
    let sizes = verdict.item_sizes(observed, &count.name)?;
    let (node, size) = sizes.into_iter().find(|&(node, _)| node == verdict.busiest().node)?;
    let name = excerpt(&observed.nodes[node].name);
    let items = called(&count.name);
    (size > 1.0 + TOLERANCE)
        .then(|| format!("The {items} on {name} are big: {} times the mean size.", ratio(size)))
}
