//! What a study is given. A cell is one scheme on one cluster under one workload.

use shardlab_core::cluster::{Cluster, Transition};
use shardlab_core::error::Result;
use shardlab_core::measure::{HashedKeys, Measurement, Movement, PlacedKeys, SteppedKeys};
use shardlab_core::scheme::{Deployment, MovementLaw, Scheme};
use shardlab_core::trial::Trial;
use shardlab_core::workload::{Measure, Skew, TrialKeys, Workload};

use super::share_theory::ShareTheory;
use super::{ExpectedRow, Typical};

/// One trial of a cell. Workloads that share their keys are measured together, each with its own
/// [`MeasureId`](shardlab_core::measure::MeasureId)s.
pub struct CellInTrial<'a> {
    pub scheme: &'a Scheme,
    pub cluster: &'a Cluster,
    pub hashed: &'a HashedKeys<'a>,
    /// The workloads that share those keys.
    pub workloads: &'a [&'a Workload],
    /// The loads, and what each of the experiment's changes did.
    pub measurement: &'a Measurement,
}

impl CellInTrial<'_> {
    /// Lays the scheme out, for a study that needs more than the measurement.
    pub fn deploy(&self) -> Result<Deployment> {
        Deployment::new(self.scheme.clone(), self.cluster.clone())
    }

    /// Returns the keys on the cluster as it starts, for a study that makes a chain of changes.
    pub fn stepped_keys(&self) -> Result<SteppedKeys<'_>> {
        SteppedKeys::new(self.hashed, self.scheme, self.cluster, &self.measurement.loads)
    }
}

/// One measure of a cell, as theory sees it.
pub struct CellInTheory<'a> {
    pub scheme: &'a SchemeInTheory<'a>,
    pub workload: &'a Workload,
    pub measure: Measure,
    /// How the measure falls on the keys.
    pub skew: Skew,
    /// Whether the keys come from a file.
    pub has_real_keys: bool,
}

impl CellInTheory<'_> {
    /// Real keys may share hash tags, so the forms for keys that fall independently do not hold for them.
    pub fn falls_independently(&self) -> bool {
        !self.has_real_keys || self.measure == Measure::Space
    }

    /// Returns the max/mean that the hottest key alone sets, for a measure that weighs the keys.
    pub(super) fn floor(&self, shares: &ShareTheory) -> Option<f64> {
        if matches!(self.measure, Measure::Requests | Measure::Bytes) {
            shares.floor(self.skew)
        } else {
            None
        }
    }
}

/// One row of a study, and what theory expects of it.
pub struct RowInTheory<'a> {
    pub cell: CellInTheory<'a>,
    pub event: usize,
    pub expected: ExpectedRow<'a>,
}

/// The laws of one scheme on one cluster, before and after each of the experiment's changes.
pub struct SchemeInTheory<'a> {
    pub(super) scheme: &'a Scheme,
    /// The trial whose names the cluster has.
    pub(super) trial: Trial,
    pub(super) before: ShareTheory<'a>,
    /// There is none for a change that has no [`Typical`] transition.
    pub(super) changes: Vec<Option<ChangeInTheory<'a>>>,
}

pub(super) struct ChangeInTheory<'a> {
    pub transition: &'a Transition,
    pub law: Option<MovementLaw>,
    pub after: ShareTheory<'a>,
    /// What a scheme of slots moves of the space. Names play no part in that, so it is the same in every trial.
    pub whole_slots: Option<Movement>,
}

impl<'a> SchemeInTheory<'a> {
    pub fn new(
        scheme: &'a Scheme,
        cluster: &'a Cluster,
        transitions: &'a [Option<Typical>],
        trial: Trial,
    ) -> Self {
        let share_law = |cluster: &Cluster| scheme.facts(cluster).ok()?.share_law;
        let of_change = |Typical { transition, is_random }: &'a Typical| {
            let law = scheme.change_facts(transition).ok().and_then(|facts| facts.movement_law);
            // A share law is of a fresh placement, which a change without a law may not lead to.
            let law_after = law.and_then(|_| share_law(&transition.after));
            let whole_slots = (law.is_some() && scheme.has_movable_slots() && !is_random)
                .then(|| movement_of_space(scheme, transition))
                .flatten();
            ChangeInTheory {
                transition,
                law,
                after: ShareTheory::new(&transition.after, law_after),
                whole_slots,
            }
        };
        Self {
            scheme,
            trial,
            before: ShareTheory::new(cluster, share_law(cluster)),
            changes: transitions.iter().map(|transition| transition.as_ref().map(of_change)).collect(),
        }
    }
}

fn movement_of_space(scheme: &Scheme, transition: &Transition) -> Option<Movement> {
    let no_keys = TrialKeys::none(Trial::default());
    let before = Deployment::new(scheme.clone(), transition.before.clone()).ok()?;
    let changed = before.take_step(transition.step.clone(), no_keys.trial()).ok()?;
    let hashed = HashedKeys::unstored(&no_keys, scheme.key_hash());
    PlacedKeys::new(&hashed, &before).movement_to(&changed.after, &changed.transition).space
}
