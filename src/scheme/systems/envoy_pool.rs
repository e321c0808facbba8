//! The hosts that Envoy's two hashing balancers build from.

use super::{USUAL_WEIGHTS, check_distinct, check_whole_weights};
use crate::cluster::{Cluster, Node};
use crate::error::Result;

pub(super) struct Host<'a> {
    pub index: u32,
    pub label: &'a str,
    /// The host's part of the total weight.
    pub share: f64,
}

fn label(node: &Node) -> &str {
    node.alias.as_deref().unwrap_or(&node.name)
}

pub(super) fn check(cluster: &Cluster) -> Result<()> {
    check_distinct(cluster, "label", cluster.nodes().iter().map(|node| Some(label(node))))?;
    check_whole_weights(cluster, USUAL_WEIGHTS)
}

/// Returns the healthy hosts. With fewer than half healthy, Envoy's panic mode uses them all.
pub(super) fn hosts(cluster: &Cluster) -> Vec<Host<'_>> {
    let panics = 2 * cluster.live().count() < cluster.len();
    let used = || cluster.numbered().filter(|(_, node)| node.up || panics);
    let total: f64 = used().map(|(_, node)| node.weight).sum();
    used().map(|(index, node)| Host { index, label: label(node), share: node.weight / total }).collect()
}
