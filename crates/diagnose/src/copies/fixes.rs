//! Fixes for uneven copies. Each is tried on the same keys, and kept only if it helps.

use std::cell::LazyCell;

use shardlab_core::cluster::{Cluster, Node, Step, Transition};
use shardlab_core::measure::Copies;
use shardlab_core::placement::Shape;
use shardlab_core::scheme::Deployment;
use shardlab_core::text::{counted, percent};
use shardlab_core::workload::{Measure, TrialKeys};

use super::max_means;
use super::racks::RackSizes;
use super::single_tokens::{Faults, has_single_tokens};
use super::stand_ins::StandIns;
use crate::by_measure::{ByMeasure, by_measure};
use crate::cause::{Cause, NOTABLE, Verdict};
use crate::evidence::Evidence;
use crate::fixes::{Fix, FixTrial, helps, plan_for};
use crate::hash_fault::HashFault;
use crate::partitions::{EnoughPartitions, Level};
use crate::side::{Role, Side};
use crate::variants::Variant;

/// `verdicts` must have the worst first.
pub(super) fn try_all(
    evidence: &Evidence,
    hash: &HashFault,
    sides: &[Side],
    verdicts: &[Verdict],
) -> Vec<Fix> {
    if verdicts.iter().any(|each| each.doubt.is_some()) {
        return Vec::new();
    }
    let uneven: Vec<_> = verdicts.iter().filter(|each| !each.is_even()).collect();
    // A fix is judged by the worse side of each measure, which comes first.
    let mut worst = uneven.clone();
    worst.sort_by_key(|each| each.measured.measure);
    worst.dedup_by_key(|each| each.measured.measure);

    let mut fixes = Vec::new();
    let stand_ins = StandIns::find(evidence);
    for verdict in &worst {
        let mut tried = FixTrial { evidence, sides, verdict }.mend_heavy_keys();
        tried.extend(stand_ins.election(evidence, sides, verdict));
        fixes.extend(tried.into_iter().filter(|fix| helps(fix, verdict)));
    }
    // No copy can be moved to a node that is away, or from it.
    let is_away = |node: &Node| !node.up || node.holdings().is_in_no_isr;
    if evidence.cluster.nodes().iter().any(is_away) && evidence.deployment.replication().is_none() {
        return fixes;
    }
    fixes.extend(plan_for(evidence, &worst));
    let mut levels_tried = Vec::new();
    for each in &uneven {
        for &(level, part) in &each.parts {
            if part < NOTABLE * (each.max_mean - 1.0) || levels_tried.contains(&level) {
                continue;
            }
            levels_tried.push(level);
            for variant in variants(evidence, hash, each, level) {
                // Another hash mends both the points and the keys, and is offered once.
                if fixes.iter().any(|fix| fix.action == variant.action) {
                    continue;
                }
                fixes.extend(predict(evidence, &variant, &worst));
            }
        }
    }
    fixes
}

/// A ring of random tokens is yet to be drawn, so its figure is the median of this many.
const DRAWS: usize = 15;

/// Whether some of the tokens will be drawn at random when the nodes really join.
fn has_random_tokens(deployment: &Deployment) -> bool {
    let is_token_ring = deployment.scheme().properties().own_copies.is_some() && !deployment.has_leaders();
    let lacks_tokens = deployment.cluster().live().any(|(_, node)| node.holdings().tokens.is_empty());
    is_token_ring && lacks_tokens && !deployment.scheme().spec().options.contains_key("allocator")
}

/// A node's name seeds its random tokens, so each draw renames the nodes.
fn median_max_means(deployment: &Deployment, keys: &TrialKeys) -> Option<ByMeasure<f64>> {
    let mut draws = Vec::new();
    for draw in 0..DRAWS {
        let renamed = deployment
            .cluster()
            .nodes()
            .iter()
            .map(|node| Node { name: format!("{} {draw}", node.name), ..node.clone() });
        let cluster = Cluster::new(renamed.collect()).ok()?;
        draws.push(max_means(&deployment.afresh(deployment.scheme().clone(), cluster).ok()?, keys)?);
    }
    let median = |measure: Measure| {
        let mut figures: Vec<_> = draws.iter().map(|max_means| max_means[measure]).collect();
        figures.sort_by(f64::total_cmp);
        (measure, figures[DRAWS / 2])
    };
    Some(draws[0].iter().map(|(measure, _)| median(measure)).collect())
}

fn predict(evidence: &Evidence, variant: &Variant, verdicts: &[&Verdict]) -> Vec<Fix> {
    let mut action = variant.action.clone();
    let other = &variant.deployment;
    let after = if has_random_tokens(other) {
        action += &format!(" (the median of {DRAWS} draws of the new tokens)");
        median_max_means(other, evidence.keys)
    } else {
        max_means(other, evidence.keys)
    };
    let Some(after) = after else { return Vec::new() };
    let to_make = LazyCell::new(|| copies_to_make(evidence, other).filter(|_| !has_random_tokens(other)));
    let mut fixes = Vec::new();
    for verdict in verdicts {
        let measure = verdict.measured.measure;
        let Some(&max_mean) = after.get(measure) else { continue };
        let scheme = (!variant.has_new_weights).then(|| variant.deployment.scheme().to_string());
        let mut fix =
            Fix { scheme, ..Fix::costing(action.clone(), measure, max_mean, "data would be copied anew") };
        if !helps(&fix, verdict) {
            continue;
        }
        fix.moved = to_make.as_ref().and_then(|shares| shares.get(measure)).copied();
        if let Some(share) = fix.moved {
            fix.cost = format!("{} of the copies would be made anew", percent(share));
        }
        fixes.push(fix);
    }
    fixes
}

/// Returns what a user could change at one level.
fn variants(evidence: &Evidence, hash: &HashFault, each: &Verdict, level: Level) -> Vec<Variant> {
    let (deployment, node) = (evidence.deployment, each.busiest);
    let properties = deployment.scheme().properties();
    let afresh = || deployment.afresh(deployment.scheme().clone(), evidence.cluster.without_holdings()).ok();
    let is_table = matches!(deployment.placement().shape(), Shape::Table(_));
    match level {
        Level::Keys if each.cause == Cause::Defect => hash.own_cure.iter().cloned().collect(),
        Level::Keys => Vec::new(),
        Level::Racks => with_equal_racks(evidence, each).into_iter().collect::<Vec<_>>(),
        Level::TooFewPartitions => EnoughPartitions::new(deployment, &each.side.fair)
            .map(|enough| enough.variants(deployment))
            .unwrap_or_default(),
        Level::Dealing if has_single_tokens(evidence) => {
            Faults::around(evidence, node).variant(evidence).into_iter().collect::<Vec<_>>()
        }
        Level::Dealing if is_table && properties.own_copies.is_some_and(|own| !own.can_be_reassigned) => {
            let what = if each.side.role == Role::Leaders { "primaries" } else { "copies" };
            let action = format!("Move {what} until each node has as many as the others");
            afresh()
                .map(|deployment| Variant { action, deployment, has_new_weights: true })
                .into_iter()
                .collect::<Vec<_>>()
        }
        Level::Dealing | Level::Tokens => {
            let Some(base) = afresh() else { return Vec::new() };
            let finer = Variant::with_many_more_points(&base).into_iter().chain(hash.own_cure.clone());
            // About as many random tokens as there are now would only be another draw.
            let is_another_draw = |variant: &Variant| {
                has_random_tokens(&variant.deployment)
                    && variant.deployment.placement().partition_count()
                        < 2 * deployment.placement().partition_count()
            };
            finer
                .chain(Variant::with_each(&base, properties.tuning.even_shares))
                .filter(|variant| !is_another_draw(variant))
                .collect()
        }
    }
}

/// Newcomers join the smallest racks, and partitions that were listed are dealt anew.
fn with_equal_racks(evidence: &Evidence, each: &Verdict) -> Option<Variant> {
    let (deployment, node) = (evidence.deployment, each.busiest);
    let count = RackSizes::around(node, &deployment.rule_for_copies().1, &each.side.fair).nodes_lacking();
    let step = Step::Add { count: count as usize, weight: evidence.cluster.nodes()[node].weight };
    let larger =
        Transition::of_step(evidence.cluster, step, evidence.keys.trial()).ok().filter(|_| count > 0)?.after;
    Some(Variant {
        action: format!("Add {} to the smaller racks, so that all have as many", counted(count, "node")),
        deployment: deployment.afresh(deployment.scheme().clone(), larger).ok()?,
        has_new_weights: true,
    })
}

/// Returns the share of all the copies that the other deployment must make, in each measure.
fn copies_to_make(evidence: &Evidence, other: &Deployment) -> Option<ByMeasure<f64>> {
    let transition = Transition::between(evidence.cluster, other.cluster());
    let made =
        Copies::new(evidence.placed.hashed, evidence.deployment).ok()?.made_by(other, &transition).ok()?;
    Some(by_measure(&made.amounts.map(|amount| amount.share()), evidence.keys))
}
