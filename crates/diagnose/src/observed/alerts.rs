//! The dangers that observed loads show: nodes that are down, full or empty.

use shardlab_core::alert::{Alert, AlertKind};
use shardlab_core::text::{counted, excerpt, percent};
use shardlab_import::loads::{Absence, Kind, Observed, ObservedNode, Quantity, System, Unit};

use super::sample::{Member, Sample};
use super::wording::called;
use crate::alerts::{LEAST_DEALT, would_chance_fill};

/// This is Ceph's nearfull ratio, and OpenSearch's low watermark.
const FULL: f64 = 0.85;
/// A node without these still holds its replicas, or has only caught up.
const NOT_HELD: [&str; 4] = ["leaders", "preferred", "primaries", "lag"];

pub(super) fn find(observed: &Observed) -> Vec<Alert> {
    let mut alerts = observed.alerts.clone();
    for node in observed.nodes.iter().filter(|node| node.left_out_as == Some(Absence::Down)) {
        alerts.push(Alert::of_node(
            AlertKind::Down,
            &node.name,
            format!("{} is down.", subject(observed, node)),
        ));
    }
    if observed.unserved > 0.0 {
        let parts = match observed.system {
            System::Kafka => "partitions",
            System::OpenSearch => "shards",
            System::Redis => "slots",
            _ => "hash space",
        };
        let outage = format!("No live node serves {} of the {parts}.", percent(observed.unserved));
        match alerts.iter_mut().find(|alert| alert.kind == AlertKind::Down) {
            Some(first) => first.text += &format!(" {outage}"),
            None => alerts.push(Alert::of_cluster(AlertKind::Down, outage)),
        }
    }
    alerts.extend(observed.nodes.iter().filter_map(|node| full_node(observed, node)));
    alerts.extend(empty_nodes(observed));
    alerts.sort_by_key(|alert| alert.kind);
    alerts
}

fn subject(observed: &Observed, node: &ObservedNode) -> String {
    format!("{}{}", if observed.unit == Unit::Broker { "Broker " } else { "" }, excerpt(&node.name))
}

fn full_node(observed: &Observed, node: &ObservedNode) -> Option<Alert> {
    let name = subject(observed, node);
    let is_full = |share: &f64| *share >= FULL;
    let text = if let Some(share) = node.disk_use.filter(is_full) {
        format!("{name} has used {} of its disk.{}", percent(share), sequel(observed.system, share))
    } else {
        let share = percent(node.memory_use.filter(is_full)?);
        format!(
            "{name} has used {share} of its maxmemory. It evicts nothing, so at the limit it refuses writes."
        )
    };
    Some(Alert::of_node(AlertKind::Full, &node.name, text))
}

/// Says what the system does about so full a disk, with its default settings.
fn sequel(system: System, share: f64) -> &'static str {
    match (system, share) {
        (System::OpenSearch, 0.95..) => {
            " That is past the flood stage of 95%, so its indices take no writes."
        }
        (System::OpenSearch, 0.9..) => {
            " That is past the high watermark of 90%, so its shards will be moved away, and at 95% their indices stop taking writes."
        }
        (System::OpenSearch, _) => " That is past the low watermark of 85%, so it gets no more shards.",
        (System::Ceph, 0.95..) => " That is past the full ratio of 95%, so its pools take no writes.",
        (System::Ceph, _) => {
            " That is past the nearfull ratio of 85%, and at 95% its pools stop taking writes."
        }
        _ => "",
    }
}

fn empty_nodes(observed: &Observed) -> Vec<Alert> {
    let is_held = |quantity: &&Quantity| quantity.is_judged && !NOT_HELD.contains(&quantity.name.as_str());
    let held: Vec<&Quantity> = observed.quantities.iter().filter(is_held).collect();
    let has_nothing =
        |node: &ObservedNode| held.iter().all(|each| node.value(&each.name).unwrap_or(0.0) == 0.0);
    let mut is_named = vec![false; observed.nodes.len()];
    let mut alerts = Vec::new();
    for quantity in &held {
        let Some(sample) = Sample::new(observed, &quantity.name) else { continue };
        for members in sample.groups.iter().map(|group| &sample.members[group.clone()]) {
            let total: f64 = members.iter().map(|member| member.load).sum();
            let pieces = pieces_in(members);
            for member in members.iter().filter(|member| member.load == 0.0) {
                let node = &observed.nodes[member.node];
                let is_empty = match quantity.kind {
                    Kind::Items | Kind::PresumedItems => {
                        would_chance_fill(member.fair / total, total, members.len())
                    }
                    Kind::Dealt => member.fair >= LEAST_DEALT,
                    _ => has_nothing(node) && would_chance_fill(member.fair / total, pieces, members.len()),
                };
                if is_empty && !std::mem::replace(&mut is_named[member.node], true) {
                    let text = emptiness(&subject(observed, node), quantity, member.fair, total);
                    alerts.push(Alert::of_node(AlertKind::Empty, &node.name, text));
                }
            }
        }
    }
    alerts
}

/// Estimates how many equal pieces an amount is made of, from the spread among the nodes that have some.
fn pieces_in(members: &[Member]) -> f64 {
    let filled = || members.iter().filter(|member| member.load > 0.0);
    let count = filled().count() as f64;
    let mean = filled().map(Member::over_fair).sum::<f64>() / count;
    let cv_squared = filled().map(|member| (member.over_fair() / mean - 1.0).powi(2)).sum::<f64>() / count;
    // Whole numbers may count something, and are then no more pieces than their sum.
    let are_whole = filled().all(|member| member.load.fract() == 0.0);
    let most = if are_whole { filled().map(|member| member.load).sum() } else { f64::INFINITY };
    (count / cv_squared).min(most)
}

fn emptiness(subject: &str, quantity: &Quantity, fair: f64, total: f64) -> String {
    let load = called(&quantity.name);
    let due = match quantity.kind {
        Kind::Items | Kind::Dealt => {
            format!("about {} {load}", shardlab_core::text::grouped(fair.round() as u64))
        }
        Kind::PresumedItems => format!("about {}", counted(fair.round() as u64, "item")),
        _ => format!("{} of the {load}", percent(fair / total)),
    };
    format!("{subject} holds nothing, where its fair share is {due}.")
}
