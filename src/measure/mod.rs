//! Loads and movement of placements under a workload.

mod by_shape;
mod cascade;
mod hashed_keys;
mod linked_ring;
mod measurement;
mod metrics;
mod per_measure;
mod replicas;
mod residues;
mod sorted_keys;
pub(crate) mod space;
#[cfg(test)]
mod tests;
mod vnode_sweep;

pub(crate) use by_shape::Weighed;
pub(crate) use cascade::cascade;
pub(crate) use hashed_keys::{HashedKeys, MOST_KEPT, MOST_SORTED, PASSES_BEFORE_SORTING};
pub(crate) use measurement::{Measurement, read, read_ladder};
pub(crate) use metrics::{Amount, Flows, Loads, Routes};
pub use metrics::{Balance, Movement};
pub(crate) use per_measure::{Column, PerMeasure};
pub(crate) use replicas::{Copies, Replication};

use crate::cluster::{Change, Cluster};
use crate::error::{Result, bail};
use crate::scheme::Scheme;
use crate::trial::Trial;
use crate::workload::{Measure, TrialKeys, Workload};

/// One trial of a workload, ready to measure schemes with.
///
/// ```
/// use shardlab::{Cluster, Measure, Probe, Trial};
///
/// let trial = Trial::default();
/// let (workload, cluster) = ("uniform:keys=10000".parse()?, Cluster::generated(10, trial)?);
/// let probe = Probe::new(&workload, trial);
/// let movement = probe.movement(&"modulo".parse()?, &cluster, &"add:1".parse()?, Measure::Space)?;
/// assert!((movement.moved - 10.0 / 11.0).abs() < 1e-9);
/// # Ok::<(), shardlab::Error>(())
/// ```
pub struct Probe<'a>(TrialKeys<'a>);

impl<'a> Probe<'a> {
    /// Takes the keys and requests that `trial` draws from `workload`.
    pub fn new(workload: &'a Workload, trial: Trial) -> Self {
        Self(workload.trial_keys(trial))
    }

    /// How evenly `scheme` spreads `measure` over `cluster`.
    pub fn balance(&self, scheme: &Scheme, cluster: &Cluster, measure: Measure) -> Result<Balance> {
        let gauge = HashedKeys::for_one_pass(&self.0, scheme.algorithm().key_hash());
        let loads = read(&gauge, scheme, cluster, &[])?.loads;
        let (column, loads) = self.pick(&loads, measure)?;
        Ok(Balance::new(loads, &cluster.fair_shares(), gauge.is_shares(column)))
    }

    /// How much of `measure` moves when `change` is made to `cluster`.
    pub fn movement(
        &self,
        scheme: &Scheme,
        cluster: &Cluster,
        change: &Change,
        measure: Measure,
    ) -> Result<Movement> {
        let gauge = HashedKeys::new(&self.0, scheme.algorithm().key_hash());
        let shift = read(&gauge, scheme, cluster, std::slice::from_ref(change))?.shifts.remove(0)?;
        Ok(*self.pick(&shift.movement, measure)?.1)
    }

    fn pick<'c, T>(&self, columns: &'c PerMeasure<T>, measure: Measure) -> Result<(Column, &'c T)> {
        let weighted = self.0.weightings.iter().position(|weights| weights.measure == measure);
        let column = match (measure, weighted) {
            (_, Some(index)) => Column::Weighted(index),
            (Measure::Space, _) => Column::Space,
            (Measure::Keys | Measure::Requests, _) => Column::Keys,
            (Measure::Bytes, _) => bail!("this workload has no sizes; read a file that gives them"),
        };
        match columns.get(column) {
            Some(value) => Ok((column, value)),
            None => bail!("this placement's shares of the hash space are not known; measure keys instead"),
        }
    }
}
