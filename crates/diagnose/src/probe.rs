//! The library's way in to measuring: one set of keys, and the questions that can be asked of them.

use std::marker::PhantomData;
use std::sync::OnceLock;

use shardlab_core::cluster::Change;
use shardlab_core::error::Result;
use shardlab_core::measure::{HashedKeys, PlacedKeys, after_change};
use shardlab_core::scheme::Deployment;
use shardlab_core::trial::Trial;
use shardlab_core::workload::{Measure, TrialKeys, Workload};

use crate::{Diagnosis, Difference, NodeLoads};

/// A probe holds one trial of a workload, and measures deployments with it.
///
/// ```
/// # mod shardlab { pub use {shardlab_core::*, shardlab_diagnose::*}; }
/// use shardlab::{Cluster, Deployment, Measure, Probe, Trial};
///
/// let trial = Trial::default();
/// let workload = "uniform:keys=10000".parse()?;
/// let probe = Probe::new(&workload, trial);
/// let before = Deployment::new("modulo".parse()?, Cluster::generated(10, trial)?)?;
///
/// let loads = probe.loads(&before)?;
/// let keys: f64 = loads.nodes.iter().map(|node| node.load[Measure::Keys].value()).sum();
/// assert_eq!(keys, 10_000.0);
///
/// let after = before.after(&"add:1".parse()?, trial)?;
/// let moved = probe.diff(&before, &after)?.moved[Measure::Space];
/// assert!((moved - 10.0 / 11.0).abs() < 1e-9);
/// # Ok::<(), shardlab::Error>(())
/// ```
pub struct Probe<'a> {
    keys: TrialKeys,
    /// The same keys with their text, made when an answer must first name one.
    in_memory: OnceLock<Result<TrialKeys>>,
    workload: PhantomData<&'a Workload>,
}

impl<'a> Probe<'a> {
    /// Takes the keys and requests that `trial` draws from `workload`.
    pub fn new(workload: &'a Workload, trial: Trial) -> Self {
        Self::of(workload.trial_keys(trial))
    }

    /// Makes a probe that measures only the hash space. `trial` names the nodes that a change adds.
    pub fn without_keys(trial: Trial) -> Self {
        Self::of(TrialKeys::none(trial))
    }

    fn of(keys: TrialKeys) -> Self {
        Self { keys, in_memory: OnceLock::new(), workload: PhantomData }
    }

    /// The load on each node, as `shardlab check` gives it.
    pub fn loads(&self, of: &Deployment) -> Result<NodeLoads> {
        let hashed = HashedKeys::unstored(&self.keys, of.placement().key_hash());
        let placed = PlacedKeys::new(&hashed, of);
        Ok(NodeLoads::new(&placed, &placed.measured_loads()?))
    }

    /// Why the load is uneven and what would help, as `shardlab check` gives it.
    pub fn check(&self, of: &Deployment) -> Result<Diagnosis> {
        self.check_by(of, &[])
    }

    /// As [`Probe::check`], but only the `measures` are judged. With none, all are.
    pub fn check_by(&self, of: &Deployment, measures: &[Measure]) -> Result<Diagnosis> {
        self.with_placed_keys(of, |placed| Diagnosis::new(placed, measures))
    }

    /// What moves from one deployment to another, as `shardlab diff` gives it.
    pub fn diff(&self, before: &Deployment, after: &Deployment) -> Result<Difference> {
        self.diff_without_reasons(before, after)?.explained()
    }

    pub(crate) fn diff_without_reasons(&self, before: &Deployment, after: &Deployment) -> Result<Difference> {
        Difference::new(self.keys_in_memory()?, before, after)
    }

    /// As [`Deployment::after`], but the change may name `busiest`: the node with most of these keys.
    pub fn after(&self, before: &Deployment, change: &Change) -> Result<Deployment> {
        after_change(&self.keys, before, change)
    }

    pub(crate) fn keys_in_memory(&self) -> Result<&TrialKeys> {
        self.in_memory.get_or_init(|| self.keys.in_memory()).as_ref().map_err(Clone::clone)
    }

    /// Answers a question that goes over the keys several times, and may name some of them.
    pub(crate) fn with_placed_keys<T>(
        &self,
        deployment: &Deployment,
        answer: impl FnOnce(&PlacedKeys) -> Result<T>,
    ) -> Result<T> {
        let hashed = HashedKeys::unstored(self.keys_in_memory()?, deployment.placement().key_hash());
        answer(&PlacedKeys::new(&hashed, deployment).for_many_passes())
    }
}
