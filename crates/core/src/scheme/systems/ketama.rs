//! The MD5 ring that the memcached clients and twemproxy share.

use crate::cluster::Node;
use crate::placement::Arcs;
use crate::scheme::{LabelledPoints, without_memcached_port};

pub(super) const POINTS_PER_DIGEST: u64 = 4;
/// This many digests give a node the usual 160 points.
pub(super) const DIGESTS: u64 = 40;

/// A node that is on the ring.
#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub index: u32,
    pub label: &'a str,
    pub digests: u64,
}

pub(super) fn short_address(node: &Node) -> &str {
    without_memcached_port(&node.name)
}

/// Shares the digests out by weight, in single precision as the originals do. That rounds
/// equal nodes down to 39 digests at some counts, such as 25, 47 and 50.
pub(super) fn by_weight<'a>(
    nodes: &[(u32, &'a Node)],
    label: impl Fn(&'a Node) -> &'a str,
) -> Vec<Member<'a>> {
    let total = nodes.iter().map(|(_, node)| node.weight).sum::<f64>() as f32;
    let member = |&(index, node): &(u32, &'a Node)| {
        let digests = node.weight as f32 / total * 160.0 / 4.0 * nodes.len() as f32;
        Member { index, label: label(node), digests: digests as u64 }
    };
    nodes.iter().map(member).collect()
}

const ROUNDED_DOWN: &str = "At this node count ketama's rounding gives each node 156 points instead of 160, \
    so the next resize also moves keys between nodes that stay.";

/// Returns the pitfall of a ring whose equal nodes have lost a digest to rounding.
pub(super) fn rounding_pitfall(members: &[Member]) -> Option<&'static str> {
    members.iter().all(|member| member.digests == DIGESTS - 1).then_some(ROUNDED_DOWN)
}

/// Of equal points the earlier member's wins.
pub(super) fn ring(members: &[Member]) -> Arcs {
    let members =
        members.iter().map(|member| (member.index, member.label, member.digests * POINTS_PER_DIGEST));
    LabelledPoints::ketama().ring(members)
}

/// Returns the count of points of each of a cluster's `nodes`.
pub(super) fn point_counts(members: &[Member], nodes: usize) -> Vec<u64> {
    let mut counts = vec![0; nodes];
    for member in members {
        counts[member.index as usize] += member.digests * POINTS_PER_DIGEST;
    }
    counts
}
