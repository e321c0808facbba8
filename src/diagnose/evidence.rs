//! All that is counted before a cluster is judged.

use crate::cluster::Cluster;
use crate::error::Result;
use crate::measure::{KeyGroups, Loads, MeasuredLoads, PlacedKeys};
use crate::scheme::Deployment;
use crate::workload::{Measure, TrialKeys};

/// Evidence is the counts that the verdict, the hot spots and the fixes all rest on.
pub(super) struct Evidence<'a> {
    pub placed: &'a PlacedKeys<'a>,
    pub deployment: &'a Deployment,
    pub cluster: &'a Cluster,
    pub keys: &'a TrialKeys,
    /// The keys that share a hash tag, and so fall together.
    pub groups: KeyGroups<'a>,
    /// How many groups are on each node. It is `None` without keys.
    pub groups_on_nodes: Option<Loads>,
    /// The loads of each measure, with the space first where it is known.
    pub measured: Vec<MeasuredLoads>,
}

impl<'a> Evidence<'a> {
    pub fn gather(placed: &'a PlacedKeys<'a>) -> Result<Self> {
        let (deployment, keys) = (placed.deployment, placed.hashed.keys);
        let measured = placed.measured_loads()?;
        let groups = KeyGroups::new(keys, deployment.placement().key_hash().tag());
        let keys_on_nodes = measured.iter().find(|each| each.measure == Measure::Keys);
        let groups_on_nodes = keys_on_nodes.map(|keys| groups.count_on_nodes(placed, &keys.loads));
        Ok(Self {
            placed,
            deployment,
            cluster: deployment.cluster(),
            keys,
            groups,
            groups_on_nodes,
            measured,
        })
    }

    pub fn of(&self, measure: Measure) -> Option<&MeasuredLoads> {
        self.measured.iter().find(|each| each.measure == measure)
    }

    /// Returns the measures of the keys, or without keys the space.
    pub fn judged(&self) -> impl Iterator<Item = &MeasuredLoads> {
        self.measured.iter().filter(|each| each.measure != Measure::Space || self.keys.is_empty())
    }

    /// Returns the first of the judged measures that have the highest cv.
    pub fn most_uneven(&self) -> Option<&MeasuredLoads> {
        self.judged().min_by(|a, b| b.balance(self.cluster).cv.total_cmp(&a.balance(self.cluster).cv))
    }
}
