//! The loads and the movement of one scheme on one cluster, in one trial of an experiment.

use rayon::prelude::*;

use super::hashed_keys::HashedKeys;
use super::loads::Loads;
use super::movement::{MovedAmounts, Movement};
use super::per_measure::PerMeasure;
use super::pieces::Pieces;
use super::placed_keys::PlacedKeys;
use crate::cluster::{Change, Cluster, Transition};
use crate::error::Result;
use crate::scheme::{Changed, Deployment, Scheme};

/// A measurement is the loads on a fresh cluster, and what each change would do to them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Measurement {
    /// The memory that the placement holds.
    pub bytes: usize,
    pub loads: PerMeasure<Loads>,
    /// There is one for each change. An unsupported change spoils only its own entry.
    pub outcomes: Vec<Result<ChangeOutcome>>,
}

/// A change outcome is what one change did, in every measure.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ChangeOutcome {
    pub movement: PerMeasure<Movement>,
    /// How many untouched nodes hold less than before.
    pub donors: PerMeasure<usize>,
    pub caveat: Option<&'static str>,
}

impl ChangeOutcome {
    pub(super) fn new(
        before: &PerMeasure<Loads>,
        moved: &PerMeasure<MovedAmounts>,
        transition: &Transition,
        caveat: Option<&'static str>,
    ) -> Self {
        Self {
            movement: moved.map(|moved| Movement::new(moved, transition)),
            donors: moved.zip(before, |moved, before| count_donors(before, &moved.after, transition)),
            caveat,
        }
    }
}

fn count_donors(before: &Loads, after: &Loads, transition: &Transition) -> usize {
    let mut donors = 0;
    for (successor, &old_load) in transition.successors.iter().zip(before.of_nodes()) {
        let Some(node) = successor.map(|node| node as usize) else { continue };
        if transition.untouched[node] && after.by_owner[node] < old_load {
            donors += 1;
        }
    }
    donors
}

/// Measures one scheme, and each of `changes` made to it alone.
pub(crate) fn measure_scheme(
    hashed: &HashedKeys,
    scheme: &Scheme,
    cluster: &Cluster,
    changes: &[Change],
) -> Result<Measurement> {
    let deployment = Deployment::new(scheme.clone(), cluster.clone())?;
    let placed = PlacedKeys::new(hashed, &deployment);
    placed.refuse_ownerless_empty_key()?;
    let loads = placed.checked_loads()?;
    let outcomes = changes.par_iter().map(|change| measure_change(&placed, &loads, change)).collect();
    Ok(Measurement { bytes: deployment.placement().bytes_with_keys(hashed.keys.len()), loads, outcomes })
}

fn measure_change(placed: &PlacedKeys, loads: &PerMeasure<Loads>, change: &Change) -> Result<ChangeOutcome> {
    let Changed { after, transition, facts } =
        placed.deployment.change(change, Some(loads.keys.busiest()), placed.hashed.keys.trial())?;
    let moved = Pieces::new(placed, &PlacedKeys::new(placed.hashed, &after)).moved(&transition);
    Ok(ChangeOutcome::new(loads, &moved, &transition, facts.caveat))
}
