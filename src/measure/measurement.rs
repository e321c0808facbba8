//! Everything that one trial measures of one scheme on one cluster.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::by_shape::Weighed;
use super::vnode_sweep::{FinestRing, ring_size};
use super::{Flows, HashedKeys, Loads, Movement, PerMeasure};
use crate::cluster::{Change, Cluster, Node, Transition};
use crate::error::{Result, unsupported};
use crate::placement::Arcs;
use crate::scheme::{LabelledPoints, Scheme};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Measurement {
    pub bytes: usize,
    pub loads: PerMeasure<Loads>,
    /// One for each change. An unsupported change spoils only its own entry.
    pub shifts: Vec<Result<ChangeOutcome>>,
}

/// The outcome of one change.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ChangeOutcome {
    pub movement: PerMeasure<Movement>,
    /// How many untouched nodes hold less than before.
    pub donors: PerMeasure<usize>,
    pub caveat: Option<&'static str>,
}

impl ChangeOutcome {
    fn new(
        before: &PerMeasure<Loads>,
        flows: &PerMeasure<Flows>,
        scheme: &Scheme,
        transition: &Transition,
    ) -> Self {
        let donors = flows.zip(before, |flows, before| {
            let kept = transition
                .successors
                .iter()
                .zip(&before.0)
                .filter_map(|(node, load)| Some(((*node)? as usize, load)));
            kept.filter(|&(node, &load)| transition.untouched[node] && flows.after.0[node] < load).count()
        });
        let movement = flows.map(|flows| Movement::new(flows, transition));
        Self { movement, donors, caveat: scheme.algorithm().caveat(transition) }
    }
}

/// Measures one scheme, whose key hash must be the gauge's.
pub(crate) fn read(
    gauge: &HashedKeys,
    scheme: &Scheme,
    cluster: &Cluster,
    changes: &[Change],
) -> Result<Measurement> {
    let placement = scheme.place(cluster)?;
    if gauge.trial_keys.has_empty_key() && !placement.owns_the_empty_key() {
        unsupported!("this system sends the empty key to any node; take it out of the workload");
    }
    let weighed = Weighed::new(gauge, &placement);
    let loads = weighed.loads(cluster.len());
    scheme.check_unowned(|| loads.keys.0[cluster.len()] as u64)?;
    let shift = |change: &Change| {
        let step = change.resolve(cluster, || loads.keys.busiest())?;
        let transition = Transition::new(cluster, step, gauge.trial_keys.trial())?;
        let after = scheme.place_after(&placement, &transition)?;
        Ok(ChangeOutcome::new(&loads, &weighed.flows(&after, &transition), scheme, &transition))
    };
    let shifts = changes.par_iter().map(shift).collect();
    Ok(Measurement { bytes: placement.bytes_with_keys(gauge.trial_keys.len()), loads, shifts })
}

/// As [`read`] on each of `schemes`, which all have `source` as their nested points.
pub(crate) fn read_ladder(
    gauge: &HashedKeys,
    source: &LabelledPoints,
    schemes: &[&Scheme],
    cluster: &Cluster,
    changes: &[Change],
) -> Result<Vec<Measurement>> {
    let mut rungs: Vec<(usize, u64)> =
        schemes.iter().filter_map(|scheme| scheme.algorithm().vnodes()).enumerate().collect();
    rungs.sort_by_key(|&(_, vnodes)| Reverse(vnodes));
    let (finest_scheme, most) = (schemes[rungs[0].0].algorithm(), rungs[0].1);
    finest_scheme.check(cluster)?;

    let trial = gauge.trial_keys.trial();
    let mut arrivals: Vec<Node> = Vec::new();
    for change in changes {
        arrivals.extend(change.possible_arrivals(cluster, trial)?);
    }
    let finest = FinestRing::new(gauge, source, cluster.nodes().iter().chain(&arrivals), most);
    let loads = finest.descend(cluster.nodes(), &Vec::from_iter(rungs.iter().map(|rung| rung.1)));

    let mut shifts = vec![Vec::new(); rungs.len()];
    for change in changes {
        // The busiest node differs from rung to rung; rungs that agree on it descend together.
        let steps = loads.iter().map(|loads| change.resolve(cluster, || loads.keys.busiest()));
        let steps = steps.collect::<Result<Vec<_>>>()?;
        for (step, members) in crate::group::by_key(0..rungs.len(), |&rung| &steps[rung]) {
            let transition = Transition::new(cluster, step.clone(), trial)?;
            finest_scheme.check(&transition.after)?;
            let before: Vec<_> = members.iter().map(|&rung| (rungs[rung].1, &loads[rung])).collect();
            for (&rung, flows) in members.iter().zip(finest.flows(&transition, &before)) {
                shifts[rung].push(Ok(ChangeOutcome::new(
                    &loads[rung],
                    &flows,
                    schemes[rungs[rung].0],
                    &transition,
                )));
            }
        }
    }

    let mut readings: Vec<_> = rungs.iter().zip(loads.into_iter().zip(shifts)).collect();
    readings.sort_by_key(|(rung, _)| rung.0);
    let reading = |(&(_, vnodes), (loads, shifts))| Measurement {
        bytes: Arcs::bytes_for(ring_size(cluster, vnodes)),
        loads,
        shifts,
    };
    Ok(readings.into_iter().map(reading).collect())
}
