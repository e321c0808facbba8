//! Cascades: one node fails, and overloaded survivors fail in turn, the most overloaded first.
//!
//! That order does not depend on the headroom, so one run of failures settles every headroom.

use super::hashed_keys::HashedKeys;
use super::loads::Loads;
use super::per_measure::{MeasureId, PerMeasure};
use super::placed_keys::PlacedKeys;
use crate::cluster::{Change, Cluster, Step};
use crate::error::{Result, unsupported};
use crate::scheme::{Changed, Deployment};

/// An aftermath is how one cascade ended, at one headroom.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Aftermath {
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
pub(crate) fn cascade(
    hashed: &HashedKeys,
    start: &Deployment,
    trigger: &Change,
    headrooms: &[f64],
    id: MeasureId,
) -> Result<Vec<Aftermath>> {
    let (fair, trial) = (start.cluster().fair_shares(), hashed.keys.trial());
    let loads_at_start = PlacedKeys::new(hashed, start).loads();
    let peak_at_start = peak(&loads_at_start, id, start.cluster(), &fair)?;

    // For each headroom, how many nodes are left once its cascade has ended.
    let mut survivors: Vec<Option<usize>> = vec![None; headrooms.len()];
    let mut current = start.clone();
    let mut most_overloaded = None;
    while survivors.contains(&None) && current.cluster().live().count() > 1 {
        let Changed { after, facts, .. } = match most_overloaded {
            None => current.change(trigger, Some(loads_at_start.keys.busiest()), trial)?,
            Some(node) => current.take_step(Step::Fail([node].into()), trial)?,
        };
        current = after;
        let cluster = current.cluster();
        let peak = peak(&PlacedKeys::new(hashed, &current).loads(), id, cluster, &fair)?;
        // A scheme with a law for failures reroutes everything, so too little capacity in all is final.
        let reroutes_all = facts.movement_law.is_some();
        let mean_ratio = 1.0 / cluster.live().map(|(node, _)| fair[node as usize]).sum::<f64>();
        for (left, &headroom) in survivors.iter_mut().zip(headrooms) {
            if left.is_some() {
                continue;
            }
            if !exceeds(peak.ratio, headroom) {
                *left = Some(cluster.live().count());
            } else if reroutes_all && exceeds(mean_ratio, headroom) {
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
            nodes_lost: start.cluster().live().count() - left,
            collapsed: left == 0,
            overloaded_at_start: exceeds(peak_at_start.ratio, headroom),
        });
    }
    Ok(aftermaths)
}

/// A load that exactly fills a node does not break it, whatever the last bit says.
fn exceeds(ratio: f64, headroom: f64) -> bool {
    ratio > (1.0 + headroom) * (1.0 + 1e-12)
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
