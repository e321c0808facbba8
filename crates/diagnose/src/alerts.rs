//! The dangers that a deployment and its keys show: nodes that are down or empty, and load that nobody serves.

use shardlab_core::alert::{Alert, AlertKind};
use shardlab_core::measure::MeasureId;
use shardlab_core::text::{counted, excerpt, percent};

use super::copies::CopyLoads;
use super::evidence::Evidence;
use super::hash_fault::SIGNIFICANCE;
use super::side::Side;
use super::wording::noun;

/// A node that is due fewer dealt items than this, such as shards, may well get none.
pub(super) const LEAST_DEALT: f64 = 2.0;

/// Whether so many `items` at random hardly ever leave one of so many `nodes` empty, if each has this `share`.
pub(super) fn would_chance_fill(share: f64, items: f64, nodes: usize) -> bool {
    nodes as f64 * (1.0 - share.min(1.0)).powf(items) < SIGNIFICANCE
}

/// `side` has all that the nodes hold. Keys that look incomplete show no node to be empty.
pub(super) fn find(
    evidence: &Evidence,
    side: &Side,
    copies: Option<&CopyLoads>,
    trusts_keys: bool,
) -> Vec<Alert> {
    let mut alerts = down_nodes(evidence);
    if let Some((first, outage)) = alerts.first_mut().zip(copies.and_then(|copies| outage(evidence, copies)))
    {
        first.text += &outage;
    }
    alerts.extend(partitions_without_owner(evidence));
    alerts.extend(side.live().filter_map(|node| empty_node(evidence, side, node, trusts_keys)));
    alerts
}

fn down_nodes(evidence: &Evidence) -> Vec<Alert> {
    let of_one_copy = evidence.measured.first().filter(|_| !evidence.deployment.has_copies());
    let held = of_one_copy.map(|measured| (measured.loads.shares(), noun(measured.measure)));
    let mut alerts = Vec::new();
    for (index, node) in evidence.cluster.nodes().iter().enumerate() {
        if node.up || node.weight == 0.0 {
            continue;
        }
        let mut text = format!("{} is down", excerpt(&node.name));
        text += &match held.as_ref().filter(|(shares, _)| shares[index] > 0.0) {
            Some((shares, of)) => format!(
                ", which leaves {} of the {of} unserved; restore or replace it.",
                percent(shares[index])
            ),
            None => ".".to_owned(),
        };
        alerts.push(Alert::of_node(AlertKind::Down, &node.name, text));
    }
    alerts
}

/// Says what the nodes that are down leave of the copies, where the system does not place them anew.
fn outage(evidence: &Evidence, copies: &CopyLoads) -> Option<String> {
    let (measure, &unserved) = copies.loads.unserved.iter().next()?;
    let without_quorum = copies.without_quorum[measure];
    let of = noun(measure);
    if evidence.deployment.needs_quorum() && without_quorum > 0.0 {
        let [without_quorum, unserved] = [without_quorum, unserved].map(percent);
        return Some(format!(
            " In all, {without_quorum} of the {of} has no quorum, and {unserved} has no copy that is up."
        ));
    }
    (unserved > 0.0).then(|| format!(" In all, {} of the {of} has no copy that is up.", percent(unserved)))
}

fn partitions_without_owner(evidence: &Evidence) -> Option<Alert> {
    let deployment = evidence.deployment;
    let kind = deployment.scheme().properties().partitions?;
    let leaders = deployment.placement().leaders();
    let count = leaders.iter().filter(|&&leader| deployment.name_of(leader).is_none()).count() as u64;
    let text = if deployment.scheme().has_movable_slots() {
        format!("No master has {}, whose keys go unserved; assign every slot.", counted(count, "slot"))
    } else {
        format!("No node leads {}, whose keys go unserved.", counted(count, kind.noun))
    };
    (count > 0).then(|| Alert::of_cluster(AlertKind::Down, text))
}

fn empty_node(evidence: &Evidence, side: &Side, node: usize, trusts_keys: bool) -> Option<Alert> {
    let own = &evidence.cluster.nodes()[node];
    let lacks = |id| own.up && side.of(id).is_some_and(|measured| measured.loads.by_owner[node] == 0);
    let fair = side.fair[node];
    let partitions = evidence.deployment.placement().partition_count() as f64;
    let is_due_space =
        partitions == 0.0 || fair * partitions * side.copies_in(MeasureId::Space) >= LEAST_DEALT;
    let text = if lacks(MeasureId::Space) {
        is_due_space.then(|| format!("No part of the hash space goes to {}.", excerpt(&own.name)))?
    } else {
        let share = fair * side.copies_in(MeasureId::Keys);
        let is_empty = trusts_keys
            && lacks(MeasureId::Keys)
            && would_chance_fill(share, evidence.groups.len() as f64, side.fair.len());
        let due = (share * evidence.keys.len() as f64).round() as u64;
        is_empty.then(|| {
            format!("{} holds nothing, where its fair share is {}.", excerpt(&own.name), counted(due, "key"))
        })?
    };
    Some(Alert::of_node(AlertKind::Empty, &own.name, text))
}
