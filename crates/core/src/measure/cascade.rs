//! Cascades: one node fails, and overloaded survivors fail in turn, the most overloaded first.
//!
//! That order does not depend on the headroom, so one run of failures settles every headroom.

use std::cell::LazyCell;

use super::loads::Loads;
use super::per_measure::{MeasureId, PerMeasure};
use super::stepped_keys::SteppedKeys;
use crate::cluster::{Change, Cluster, Step};
use crate::error::{Result, unsupported};
use crate::workload::TrialKeys;

/// An aftermath is how one cascade ended, at one headroom.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Aftermath {
    /// How many nodes failed, counting the one that started the cascade.
    pub nodes_lost: usize,
    /// Whether no node was left.
    pub collapsed: bool,
    /// Whether a node was over its capacity before anything failed.
    pub overloaded_at_start: bool,
}

/// The live node with the highest load over its original fair load, and that ratio.
struct Peak {
    node: usize,
    ratio: f64,
}

/// Returns the aftermath of `trigger` at each headroom, when nodes are overloaded by the measure `id`.
/// A node's capacity is its fair load before the failure, times one plus the headroom.
pub fn cascade(
    start: &SteppedKeys,
    keys: &TrialKeys,
    trigger: &Change,
    headrooms: &[f64],
    id: MeasureId,
) -> Result<Vec<Aftermath>> {
    let fair = start.cluster().fair_shares();
    let peak_at_start = peak(start.loads(), id, start.cluster(), &fair)?;
    let hottest_key = LazyCell::new(|| least_ratio_under_hottest_key(keys, id, &fair));

    // For each headroom, how many nodes are left once its cascade has ended.
    let mut survivors: Vec<Option<usize>> = vec![None; headrooms.len()];
    let mut current = start.clone();
    let mut most_overloaded = None;
    while survivors.contains(&None) && current.cluster().live_count() > 1 {
        let step = match most_overloaded {
            None => current.resolve(trigger)?,
            Some(node) => Step::Fail([node].into()),
        };
        let facts = current.fail(step)?;
        let cluster = current.cluster();
        let peak = peak(current.loads(), id, cluster, &fair)?;
        // A scheme with a law for failures reroutes everything, so too little capacity in all is final,
        // and so is a key that is too much for any node.
        let reroutes_all = facts.movement_law.is_some();
        let mean_ratio = 1.0 / cluster.live().map(|(node, _)| fair[node as usize]).sum::<f64>();
        for (left, &headroom) in survivors.iter_mut().zip(headrooms) {
            if left.is_some() {
                continue;
            }
            if !breaks(peak.ratio, headroom) {
                *left = Some(cluster.live_count());
            } else if reroutes_all && breaks(mean_ratio.max(*hottest_key), headroom) {
                *left = Some(0);
            }
        }
        most_overloaded = Some(peak.node);
    }

    let mut aftermaths = Vec::new();
    for (left, &headroom) in survivors.into_iter().zip(headrooms) {
        // A last node that is still overloaded fails too.
        let left = left.unwrap_or(0);
        aftermaths.push(Aftermath {
            nodes_lost: start.cluster().live_count() - left,
            collapsed: left == 0,
            overloaded_at_start: breaks(peak_at_start.ratio, headroom),
        });
    }
    Ok(aftermaths)
}

/// Returns the load over fair load that the hottest key alone gives even the largest node.
fn least_ratio_under_hottest_key(keys: &TrialKeys, id: MeasureId, fair: &[f64]) -> f64 {
    let MeasureId::Weighted(weighting) = id else { return 0.0 };
    let amounts = &keys.weightings[weighting].amounts;
    let hottest = amounts.iter().max().unwrap_or(&0);
    let total = amounts.iter().sum::<u64>();
    *hottest as f64 / total as f64 / fair.iter().copied().fold(0.0, f64::max)
}

/// A load that exactly fills a node does not break it.
fn breaks(ratio: f64, headroom: f64) -> bool {
    super::exceeds(ratio, 1.0 + headroom)
}

/// Of nodes with equal ratios, the first is the peak.
fn peak(loads: &PerMeasure<Loads>, id: MeasureId, cluster: &Cluster, original_fair: &[f64]) -> Result<Peak> {
    let Some(loads) = loads.get(id) else { unsupported!("this placement has no such measure") };
    let shares = loads.shares();
    let mut peak = Peak { node: 0, ratio: f64::NEG_INFINITY };
    for node in cluster.live().map(|(node, _)| node as usize) {
        let ratio = shares[node] / original_fair[node];
        if ratio > peak.ratio {
            peak = Peak { node, ratio };
        }
    }
    Ok(peak)
}
