//! The dangers that the states of OpenSearch's shards show.

use std::collections::BTreeMap;

use shardlab_core::alert::{Alert, AlertKind};
use shardlab_core::text::{counted, excerpt};

/// Shard health counts the copies that do not serve.
#[derive(Default)]
pub(crate) struct ShardHealth {
    primaries: u64,
    unassigned_primaries: u64,
    unassigned_replicas: u64,
    initializing_by_node: BTreeMap<String, u64>,
}

impl ShardHealth {
    pub fn add(&mut self, is_primary: bool, state: &str, node: Option<&str>) {
        self.primaries += u64::from(is_primary);
        match node {
            None if is_primary => self.unassigned_primaries += 1,
            None => self.unassigned_replicas += 1,
            Some(node) if state == "INITIALIZING" => {
                *self.initializing_by_node.entry(node.to_owned()).or_default() += 1;
            }
            Some(_) => {}
        }
    }

    /// Returns the share of the shards that have no primary.
    pub fn unserved(&self) -> f64 {
        self.unassigned_primaries as f64 / self.primaries.max(1) as f64
    }

    pub fn alerts(&self) -> Vec<Alert> {
        let mut alerts: Vec<Alert> = unassigned(self.unassigned_replicas, "replica").into_iter().collect();
        for (node, &count) in &self.initializing_by_node {
            let text = format!(
                "{} is still building {}, which cannot serve yet.",
                excerpt(node),
                counted(count, "shard")
            );
            alerts.push(Alert::of_node(AlertKind::OutOfSync, node, text));
        }
        alerts
    }
}

pub(crate) fn unassigned(count: u64, noun: &str) -> Option<Alert> {
    let text = format!("No node holds {}; `_cluster/allocation/explain` says why.", counted(count, noun));
    (count > 0).then(|| Alert::of_cluster(AlertKind::OutOfSync, text))
}
