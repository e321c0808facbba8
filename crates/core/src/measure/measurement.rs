//! The loads and the movement of one scheme on one cluster, in one trial of an experiment.

use rayon::prelude::*;

use super::hashed_keys::HashedKeys;
use super::loads::Loads;
use super::movement::{MovedAmounts, Movement};
use super::per_measure::{Amount, PerMeasure};
use super::pieces::Pieces;
use super::placed_keys::PlacedKeys;
use crate::cluster::{Change, Cluster, Step, Transition};
use crate::error::Result;
use crate::scheme::{Changed, Deployment, Scheme};

/// A measurement is the loads on a fresh cluster, and what each change would do to them.
#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    /// The memory that the placement holds.
    pub bytes: usize,
    pub loads: PerMeasure<Loads>,
    /// The share that no live node serves, where copies make that less than the loads by owner say.
    pub unserved: Option<PerMeasure<f64>>,
    /// There is one for each change. An unsupported change spoils only its own entry.
    pub outcomes: Vec<Result<ChangeOutcome>>,
}

/// A change outcome is what one change did, in every measure.
#[derive(Clone, Debug, PartialEq)]
pub struct ChangeOutcome {
    pub movement: PerMeasure<Movement>,
    /// For a change that adds nodes, how many of the others give them anything.
    pub donors: Option<PerMeasure<usize>>,
    pub caveat: Option<&'static str>,
}

impl ChangeOutcome {
    /// Unless they were counted, the donors are taken to be the nodes that hold less than before,
    /// which is so if nothing moved needlessly.
    pub(super) fn new(
        before: &PerMeasure<Loads>,
        moved: &PerMeasure<MovedAmounts>,
        transition: &Transition,
        caveat: Option<&'static str>,
    ) -> Self {
        Self {
            movement: moved.map(|moved| Movement::new(moved, transition)),
            donors: matches!(transition.step, Step::Add { .. }).then(|| {
                moved.zip(before, |moved, before| {
                    moved.donors.unwrap_or_else(|| count_smaller(before, &moved.after))
                })
            }),
            caveat,
        }
    }
}

fn count_smaller(before: &Loads, after: &Loads) -> usize {
    before.of_nodes().iter().zip(after.of_nodes()).filter(|(old, new)| new < old).count()
}

/// Measures one scheme, and each of `changes` made to it alone.
pub fn measure_scheme(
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
    let bytes = deployment.placement().bytes_with_keys(hashed.keys.len());
    Ok(Measurement { bytes, loads, unserved: placed.unserved_despite_copies(), outcomes })
}

fn measure_change(placed: &PlacedKeys, loads: &PerMeasure<Loads>, change: &Change) -> Result<ChangeOutcome> {
    let Changed { after, transition, facts } =
        placed.deployment.change(change, Some(loads.keys.busiest()), placed.hashed.keys.trial())?;
    let after = PlacedKeys::new(placed.hashed, &after);
    let pieces = Pieces::new(placed, &after);
    let moved = pieces.moved(&transition);
    after.deployment.scheme().check_unowned_after_change(moved.keys.after.unowned() as u64)?;
    let mut outcome = ChangeOutcome::new(loads, &moved, &transition, facts.caveat);
    if let Some(shares) = after.unserved_despite_copies() {
        outcome.movement =
            outcome.movement.zip(&shares, |movement, &unserved| Movement { unserved, ..*movement });
    }
    let hides_donors =
        |moved: &MovedAmounts| moved.donors.is_none() && (moved.needless > 0 || moved.inherited.total() > 0);
    if outcome.donors.is_some() && moved.iter().any(|(_, moved)| hides_donors(moved)) {
        // A node can then give to a newcomer and still gain in all.
        let count_givers = |given: &Vec<Amount>| {
            given[..transition.before.len()].iter().filter(|&&amount| amount > 0).count()
        };
        outcome.donors = Some(pieces.given_to_newcomers(&transition).map(count_givers));
    }
    Ok(outcome)
}
