//! Notices keys that were collected from only some of the nodes, or that are not keys at all.

use shardlab_core::group;
use shardlab_core::measure::MeasureId;
use shardlab_core::text::{counted, excerpt, grouped};
use shardlab_core::workload::Measure;
use statrs::function::factorial::ln_binomial;

use super::evidence::Evidence;
use super::hash_fault::{SIGNIFICANCE, p_value_of_clumps, p_value_of_counts};

/// Nodes are taken to be missing only if chance would leave them empty less often than this.
const SURE: f64 = 0.0001;

/// Returns why the input for one measure cannot be trusted, as sentences, if there is a reason.
pub(super) fn doubt_about(evidence: &Evidence, id: MeasureId) -> Option<String> {
    if id == MeasureId::Space || !evidence.keys.are_collected {
        return None;
    }
    if !evidence.keys.doubts().is_empty() {
        return Some(evidence.keys.doubts().join(" "));
    }
    // The keys were collected before any change, which may have filled the gap that they left.
    match evidence.deployment.before_changes() {
        Some(start) => Evidence::of_other(evidence.keys, &start, |start| nodes_left_out(start, id))?,
        None => nodes_left_out(evidence, id),
    }
}

/// Returns the first of `measures` whose input cannot be trusted, and why.
pub(super) fn first_doubt(evidence: &Evidence, measures: &[Measure]) -> Option<(Measure, String)> {
    let of_keys = measures.iter().copied().filter(|&measure| measure != Measure::Space);
    // Missing keys spoil their requests and their bytes too.
    let judged = group::distinct(of_keys.flat_map(|measure| [Measure::Keys, measure]));
    judged.into_iter().find_map(|measure| {
        let id = MeasureId::of(measure, evidence.keys)?;
        Some((measure, doubt_about(evidence, id)?))
    })
}

fn nodes_left_out(evidence: &Evidence, id: MeasureId) -> Option<String> {
    let nodes = evidence.cluster.len();
    let shares = &evidence.layout.by_owner;
    let counts = evidence.groups.count_on_nodes(id, &evidence.owners, nodes);
    let total = counts.total() as f64;
    let counts = counts.by_owner;
    let due = |node: usize| shares[node] * total;
    // A node whose own file is missing may still be named in a log.
    let is_nearly_empty = |node: usize| due(node) >= 100.0 && (counts[node] as f64) < due(node) / 4.0;
    let is_lacking =
        |node: usize| node < nodes && shares[node] > 0.0 && (counts[node] == 0 || is_nearly_empty(node));
    let lacking: Vec<usize> = (0..nodes).filter(|&node| is_lacking(node)).collect();
    let &most_due = lacking.iter().max_by(|&&a, &&b| shares[a].total_cmp(&shares[b]))?;

    // The chance that so many independent keys all miss these nodes, or as many others.
    let lacking_share: f64 = lacking.iter().map(|&node| shares[node]).sum();
    let chance_of_missing =
        |keys: f64| (ln_binomial(nodes as u64, lacking.len() as u64) + keys * (-lacking_share).ln_1p()).exp();
    if chance_of_missing(total) >= SURE && !is_nearly_empty(most_due) {
        return None;
    }
    let rest_fit = p_value_of_counts(evidence, &counts, |owner| !is_lacking(owner)) >= SIGNIFICANCE * SURE;
    let is_left_out = match evidence.placed.count_occupied_arcs() {
        None => rest_fit,
        // A bad hash empties nodes too, but it does so by crowding the keys into a few arcs.
        Some(occupied_arcs) => {
            let points_of_rest: u64 =
                (0..nodes).filter(|&node| !is_lacking(node)).map(|node| evidence.points[node]).sum();
            let is_spread_out = occupied_arcs as f64 >= total.min(points_of_rest as f64) / 4.0;
            let fall_independently = rest_fit && p_value_of_clumps(evidence) >= SURE;
            let arcs_prove_it = counts[most_due] == 0 && chance_of_missing(occupied_arcs as f64) < SURE;
            is_spread_out && (fall_independently || arcs_prove_it)
        }
    };
    is_left_out.then(|| {
        describe(
            evidence,
            id.measure(evidence.keys),
            most_due,
            counts[most_due],
            due(most_due),
            lacking.len() - 1,
        )
    })
}

fn describe(
    evidence: &Evidence,
    measure: Measure,
    node: usize,
    found: u128,
    due: f64,
    others: usize,
) -> String {
    let name = excerpt(&evidence.cluster.nodes()[node].name);
    let which = match measure {
        Measure::Requests => " with requests",
        Measure::Bytes => " with a size",
        _ => "",
    };
    let found = match found {
        0 => format!("no key{which} falls on {name}"),
        _ => format!("{name} has only {}{which}", counted(found as u64, "key")),
    };
    let others = if others == 0 {
        String::new()
    } else {
        format!(" The same goes for {}.", counted(others as u64, "other node"))
    };
    format!(
        "The input looks incomplete: {found}, where about {} are due.{others} {} \
         If these really are all the keys, the hash is at fault.",
        grouped(due.round() as u64),
        how_to_collect(evidence)
    )
}

fn how_to_collect(evidence: &Evidence) -> &'static str {
    if evidence.deployment.scheme().has_movable_slots() {
        "SCAN and MONITOR each cover one master, so collect from every master, and give all the files."
    } else {
        "Collect from every server, and give all the files."
    }
}

/// Returns a warning if all of a Redis Cluster's keys are on one master, though that may be by chance or by one tag.
pub(super) fn all_on_one_master(evidence: &Evidence) -> Option<String> {
    let keys = &evidence.of(Measure::Keys)?.loads;
    let total = keys.total();
    let node = evidence.live().find(|&node| keys.by_owner[node] == total)?;
    let could_be_partial = evidence.keys.are_collected && evidence.deployment.scheme().has_movable_slots();
    let is_notable = total > 1 && evidence.layout.by_owner[node] < 1.0;
    let name = excerpt(&evidence.cluster.nodes()[node].name);
    (could_be_partial && is_notable)
        .then(|| format!("every key falls on one node, {name}. {}", how_to_collect(evidence)))
}
