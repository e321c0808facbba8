//! Exact models of real programs. `docs/systems.md` says what each was compared against.

mod ketama;

pub(super) mod envoy_maglev;
mod envoy_pool;
pub(super) mod envoy_ring;
pub(super) mod haproxy;
pub(super) mod jedis;
pub(super) mod kafka;
pub(super) mod libmemcached;
pub(super) mod nginx;
pub(super) mod redis_cluster;
pub(super) mod spymemcached;
pub(super) mod table;
pub(super) mod twemproxy;

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::{MovementLaw, ShareLaw};
use crate::cluster::{Cluster, Step, Transition};
use crate::error::{Error, Result, error};
use crate::text::{excerpt, grouped};

/// Small enough that no system's 32-bit arithmetic on one weight overflows.
const USUAL_WEIGHTS: RangeInclusive<u64> = 1..=10_000_000;

fn check_whole_weights(cluster: &Cluster, range: RangeInclusive<u64>) -> Result<()> {
    match cluster
        .nodes()
        .iter()
        .find(|node| node.weight.fract() != 0.0 || !range.contains(&(node.weight as u64)))
    {
        // No node is named, since the message must not change with the names that a trial draws.
        Some(node) => Err(Error::unsupported(format!(
            "this system has no weight {}; use whole numbers from {} to {}",
            node.weight,
            range.start(),
            grouped(*range.end())
        ))),
        None => Ok(()),
    }
}

/// A system that ignores weights is still judged by them, but cannot leave a node out.
fn check_no_zero_weight(cluster: &Cluster) -> Result<()> {
    if cluster.nodes().iter().any(|node| node.weight == 0.0) {
        return Err(Error::unsupported(
            "this system ignores weights, so 0 cannot drain a node; remove it instead",
        ));
    }
    Ok(())
}

/// Each node's whole weight, with its index.
fn weights(cluster: &Cluster) -> impl Iterator<Item = (u32, u64)> + Clone {
    (0..).zip(cluster.nodes().iter().map(|node| node.weight as u64))
}

/// Nodes with the same label would have the same points.
fn check_distinct<'a>(
    cluster: &Cluster,
    what: &str,
    labels: impl Iterator<Item = Option<&'a str>>,
) -> Result<()> {
    let mut seen = HashMap::new();
    for (node, label) in cluster.nodes().iter().zip(labels) {
        if let Some((label, other)) = label.and_then(|label| Some((label, seen.insert(label, &node.name)?))) {
            return Err(node.blame(error!(
                "`{}` has the {what} `{}` too; give each its own",
                excerpt(other),
                excerpt(label)
            )));
        }
    }
    Ok(())
}

/// The usual forms hold only while every node is up; after that each system goes its own way.
fn while_all_up(cluster: &Cluster, model: impl FnOnce() -> ShareLaw) -> Option<ShareLaw> {
    cluster.is_whole().then(model)
}

/// For a ring whose points follow from each node's own label. A newcomer that takes over an
/// alias takes over its points as well, which is no contest.
fn contest_of_labels(transition: &Transition) -> Option<MovementLaw> {
    let keeps_alias =
        matches!(transition.step, Step::Replace(node) if transition.before.nodes()[node].alias.is_some());
    (transition.is_whole() && !keeps_alias).then_some(MovementLaw::Contest)
}
