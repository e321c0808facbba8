//! The floor that sampling sets in a chart over keys: what a perfectly even scheme would give on as many keys.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use shardlab_core::cluster::{Change, Cluster, Transition};
use shardlab_core::theory::sampling::{Group, Sampling};
use shardlab_core::trial::Trial;
use shardlab_core::workload::Measure;

use super::data::{Data, LoadKind, Query};
use crate::results::Metric;
use crate::study::balance::{CV, MAX_MEAN, VARIANCE};

pub(super) const SAMPLING_FLOOR: &str = "floor set by sampling";

/// Each floor takes an integration, and many rows share one.
pub(super) type KnownFloors = RefCell<HashMap<FloorKey, Option<f64>>>;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct FloorKey {
    keys: u64,
    /// This is a count of equal nodes, or a nodes file.
    cluster: String,
    change: String,
    metric: &'static str,
}

impl Data<'_> {
    /// Returns the floor of a row of the summary, if it has one and the manifest says enough to find it.
    pub fn sampling_floor(&self, cluster: usize, query: Query) -> Option<f64> {
        self.floor_on(self.clusters[cluster].label, query)
    }

    /// Returns the floor at a step of a scenario in which all nodes stay equal.
    pub fn sampling_floor_of_equal_nodes(&self, nodes: f64, load: LoadKind, metric: Metric) -> Option<f64> {
        self.floor_on(&(nodes.round() as u64).to_string(), load.at_start(metric))
    }

    fn floor_on(&self, cluster: &str, query: Query) -> Option<f64> {
        let form = match query.metric {
            _ if query.load.measure != Measure::Keys => return None,
            metric if metric == MAX_MEAN => Sampling::max_mean,
            metric if metric == CV => Sampling::cv,
            metric if metric == VARIANCE => Sampling::variance,
            _ => return None,
        };
        let keys = self.key_count(query.load.workload).filter(|&keys| keys > 0)?;
        let find = || {
            let groups = match cluster.parse() {
                Ok(nodes) => groups_of_count(nodes, query.event)?,
                Err(_) if query.event.is_empty() => groups_of(self.report.manifest.weights.get(cluster)?)?,
                Err(_) => return None,
            };
            Some(form(&Sampling::new(keys, &groups))).filter(|floor| floor.is_finite())
        };
        let key = FloorKey {
            keys,
            cluster: cluster.to_owned(),
            change: query.event.to_owned(),
            metric: query.metric.name,
        };
        *self.known_floors.borrow_mut().entry(key).or_insert_with(find)
    }
}

/// Returns the live nodes of a cluster of equal ones, after `change` if that is not empty.
fn groups_of_count(nodes: u64, change: &str) -> Option<Vec<Group>> {
    if change.is_empty() {
        return Some(vec![Group { weight: 1.0, nodes }]);
    }
    let (change, trial): (Change, _) = (change.parse().ok()?, Trial::default());
    let before = Cluster::generated(nodes as usize, trial).ok()?;
    groups_of(&Transition::likely(&before, &change, trial).ok()?.after.live_nodes_by_weight())
}

fn groups_of(nodes_by_weight: &BTreeMap<String, u64>) -> Option<Vec<Group>> {
    nodes_by_weight
        .iter()
        .map(|(weight, &nodes)| Some(Group { weight: weight.parse().ok()?, nodes }))
        .collect()
}
