//! Cascades: one node fails, and overloaded survivors fail in turn, the most overloaded first.
//!
//! That order does not depend on the headroom, so one run of failures settles every headroom.

use super::by_shape::Weighed;
use super::{Column, HashedKeys, Loads};
use crate::cluster::{Change, Cluster, Step, Transition};
use crate::error::{Error, Result};
use crate::scheme::Scheme;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Aftermath {
    /// With the first.
    pub nodes_lost: usize,
    pub collapsed: bool,
    /// Whether a node was over its capacity before anything failed.
    pub overloaded_at_start: bool,
}

/// The aftermath of `trigger` at each headroom. A node's capacity is its fair load before
/// the failure, times one plus the headroom.
pub(crate) fn cascade(
    gauge: &HashedKeys,
    scheme: &Scheme,
    cluster: &Cluster,
    trigger: &Change,
    headrooms: &[f64],
    column: Column,
) -> Result<Vec<Aftermath>> {
    let (fair, live) = (cluster.fair_shares(), cluster.live().count());
    let weigh = |placement: &_| {
        let loads = Weighed::new(gauge, placement).loads(cluster.len());
        let chosen = loads
            .get(column)
            .cloned()
            .ok_or_else(|| Error::unsupported("this placement has no such measure"))?;
        Ok::<_, Error>((chosen, loads.keys.busiest()))
    };
    // A load that exactly fills a node does not break it, whatever the last bit says.
    let exceeds = |ratio: f64, headroom: f64| ratio > (1.0 + headroom) * (1.0 + 1e-12);

    let mut placement = scheme.place(cluster)?;
    let (loads, busiest) = weigh(&placement)?;
    let peak_at_start = most_loaded(&loads, cluster, &fair).1;
    let mut step = trigger.resolve(cluster, || busiest)?;
    let mut survivors: Vec<Option<usize>> = vec![None; headrooms.len()];
    let mut current = cluster.clone();
    while survivors.contains(&None) && current.live().nth(1).is_some() {
        let transition = Transition::new(&current, step, gauge.trial_keys.trial())?;
        placement = scheme.place_after(&placement, &transition)?;
        // A scheme with a law for failures reroutes everything, so too little capacity is final.
        let reroutes_all = scheme.algorithm().motion(&transition).is_some();
        current = transition.after;
        let (worst, peak) = most_loaded(&weigh(&placement)?.0, &current, &fair);
        let mean = 1.0 / current.live().map(|(node, _)| fair[node as usize]).sum::<f64>();
        for (outcome, &headroom) in
            survivors.iter_mut().zip(headrooms).filter(|(outcome, _)| outcome.is_none())
        {
            if !exceeds(peak, headroom) {
                *outcome = Some(current.live().count());
            } else if reroutes_all && exceeds(mean, headroom) {
                *outcome = Some(0);
            }
        }
        step = Step::Fail(worst);
    }
    let aftermath = |(left, &headroom): (&Option<usize>, &f64)| {
        let left = left.unwrap_or(0);
        Aftermath {
            nodes_lost: live - left,
            collapsed: left == 0,
            overloaded_at_start: exceeds(peak_at_start, headroom),
        }
    };
    Ok(survivors.iter().zip(headrooms).map(aftermath).collect())
}

/// The first live node with the highest load over its original fair load, and that ratio.
fn most_loaded(loads: &Loads, cluster: &Cluster, fair: &[f64]) -> (usize, f64) {
    let total = loads.total() as f64;
    let ratios = cluster
        .live()
        .map(|(node, _)| node as usize)
        .map(|node| (node, loads.0[node] as f64 / total / fair[node]));
    ratios.min_by(|a, b| b.1.total_cmp(&a.1)).unwrap_or_default()
}
