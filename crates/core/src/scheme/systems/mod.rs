//! Exact models of real programs. `docs/schemes.md` says what each was compared against.

mod assignment;
mod ketama;

pub(super) mod cassandra;
pub(super) mod envoy_maglev;
pub(super) mod envoy_pool;
pub(super) mod envoy_ring;
pub(super) mod flink;
pub(super) mod haproxy;
pub(super) mod jedis;
pub(super) mod kafka;
pub(super) mod kafka_cluster;
pub(super) mod libmemcached;
pub(super) mod nginx;
mod nginx_ip_hash;
pub(super) mod opensearch;
pub(super) mod redis_cluster;
pub(super) mod spymemcached;
pub(super) mod table;
pub(super) mod twemproxy;

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::{ChangeFacts, Facts, MovementLaw, ShareLaw, Size, check_no_zero_weight};
use crate::cluster::{Cluster, Listed, Step, Transition};
use crate::error::{Result, error, unsupported};
use crate::text::{excerpt, grouped};

/// These weights are small enough that no system's 32-bit arithmetic on one weight overflows.
const USUAL_WEIGHTS: RangeInclusive<u64> = 1..=10_000_000;

fn check_whole_weights(cluster: &Cluster, range: RangeInclusive<u64>) -> Result<()> {
    for node in cluster.nodes() {
        if node.weight.fract() != 0.0 || !range.contains(&(node.weight as u64)) {
            // No node is named, since the message must not change with the names that a trial draws.
            let weight = node.weight;
            let least = range.start();
            let most = grouped(*range.end());
            unsupported!("this system has no weight {weight}; use whole numbers from {least} to {most}");
        }
    }
    Ok(())
}

/// Returns each node's index, with its weight as a whole number.
fn weights(cluster: &Cluster) -> impl Iterator<Item = (u32, u64)> + Clone {
    (0..).zip(cluster.nodes().iter().map(|node| node.weight as u64))
}

/// Returns the weight of each line of a config, with the index of the line's node.
fn listed_weights(listed: &Listed) -> impl Iterator<Item = (u32, u64)> {
    weights(&listed.lines).map(|(line, weight)| (listed.node_of(line), weight))
}

/// Refuses two nodes with the same label, as they would have the same points.
fn check_distinct<'a>(
    cluster: &Cluster,
    what: &str,
    labels: impl Iterator<Item = Option<&'a str>>,
) -> Result<()> {
    let mut seen = HashMap::new();
    for (node, label) in cluster.nodes().iter().zip(labels) {
        let Some(label) = label else { continue };
        if let Some(other) = seen.insert(label, &node.name) {
            return Err(node.blame(error!(
                "`{}` has the {what} `{}` too; give each its own",
                excerpt(other),
                excerpt(label)
            )));
        }
    }
    Ok(())
}

/// Returns the facts of a change to a ring whose points follow from each node's own label.
///
/// The usual laws hold only while every node is up; after that each system goes its own way.
/// A newcomer that takes over an alias takes over its points as well, which is no contest.
fn change_to_labelled_ring(transition: &Transition) -> ChangeFacts {
    let has_alias = |&node: &usize| transition.before.nodes()[node].alias.is_some();
    let keeps_alias = matches!(&transition.step, Step::Replace(nodes) if nodes.iter().any(has_alias));
    ChangeFacts::following_if(transition.is_whole() && !keeps_alias, MovementLaw::Contest)
}

/// Returns the facts of a ring with this many points on each node. Its law holds while all are up.
fn ring_facts(cluster: &Cluster, points: Vec<u64>) -> Facts {
    Facts {
        size: Size::Points(points.iter().sum()),
        share_law: cluster.is_whole().then_some(ShareLaw::Points(points)),
        pitfalls: Vec::new(),
    }
}
