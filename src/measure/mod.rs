//! Loads and movement of placements under a workload.

mod by_shape;
mod cascade;
mod columns;
mod gauge;
mod ladder;
mod linked_ring;
mod metrics;
mod reading;
mod replicas;
mod residues;
mod sorted_keys;
pub(crate) mod space;
#[cfg(test)]
mod tests;

pub(crate) use by_shape::Weighed;
pub(crate) use cascade::cascade;
pub(crate) use columns::{Column, Columns};
pub(crate) use gauge::{Gauge, MOST_KEPT, MOST_SORTED, PASSES_BEFORE_SORTING};
pub(crate) use metrics::{Amount, Flows, Loads, Routes};
pub use metrics::{Balance, Movement};
pub(crate) use reading::{Reading, read, read_ladder};
pub(crate) use replicas::{Copies, Replication};

use crate::error::{Result, bail};
use crate::workload::Population;
use crate::{Change, Cluster, Measure, Scheme, Trial, Workload};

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
pub struct Probe<'a>(Population<'a>);

impl<'a> Probe<'a> {
    /// Takes the keys and requests that `trial` draws from `workload`.
    pub fn new(workload: &'a Workload, trial: Trial) -> Self {
        Self(workload.population(trial))
    }

    /// How evenly `scheme` spreads `measure` over `cluster`.
    pub fn balance(&self, scheme: &Scheme, cluster: &Cluster, measure: Measure) -> Result<Balance> {
        let gauge = Gauge::for_one_pass(&self.0, scheme.algorithm().key_hash());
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
        let gauge = Gauge::new(&self.0, scheme.algorithm().key_hash());
        let shift = read(&gauge, scheme, cluster, std::slice::from_ref(change))?.shifts.remove(0)?;
        Ok(*self.pick(&shift.movement, measure)?.1)
    }

    fn pick<'c, T>(&self, columns: &'c Columns<T>, measure: Measure) -> Result<(Column, &'c T)> {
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
