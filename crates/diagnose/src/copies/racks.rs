//! What racks do to copies: small racks get more than their share, and copies in one rack fail together.

use std::collections::{BTreeMap, BTreeSet};

use shardlab_core::cluster::{Cluster, Node, Racks};
use shardlab_core::measure::{Copies, Survivors};
use shardlab_core::scheme::Deployment;
use shardlab_core::text::{counted, excerpt, percent};

use super::usual_measure;
use crate::evidence::Evidence;
use crate::wording::noun;

/// Rack sizes are those of the racks in one node's data centre.
pub(super) struct RackSizes {
    /// Each rack's nodes, and their fair share of the data centre's copies.
    racks: BTreeMap<u32, (u64, f64)>,
    own_rack: u32,
}

impl RackSizes {
    pub fn around(node: usize, racks: &Racks, fair: &[f64]) -> Self {
        let is_peer =
            |&other: &usize| fair[other] > 0.0 && racks.datacenter_of[other] == racks.datacenter_of[node];
        let peers: Vec<_> = (0..fair.len()).filter(is_peer).collect();
        let total: f64 = peers.iter().map(|&other| fair[other]).sum();
        let mut sizes = Self { racks: BTreeMap::new(), own_rack: racks.rack_of[node] };
        for other in peers {
            let (nodes, share) = sizes.racks.entry(racks.rack_of[other]).or_insert((0, 0.0));
            *nodes += 1;
            *share += fair[other] / total;
        }
        sizes
    }

    fn shares(&self) -> impl Iterator<Item = f64> {
        self.racks.values().map(|&(_, share)| share)
    }

    fn own_share(&self) -> f64 {
        self.racks.get(&self.own_rack).map_or(0.0, |&(_, share)| share)
    }

    pub fn is_own_rack_small(&self) -> bool {
        self.shares().any(|share| share > self.own_share() * (1.0 + 1e-9))
    }

    /// Returns the nodes of the own rack, and of the largest.
    pub fn own_and_most_nodes(&self) -> (u64, u64) {
        let most = self.racks.values().map(|&(nodes, _)| nodes).max().unwrap_or(0);
        (self.racks.get(&self.own_rack).map_or(0, |&(nodes, _)| nodes), most)
    }

    /// Returns how many nodes it takes to make every rack as large as the largest.
    pub fn nodes_lacking(&self) -> u64 {
        self.racks.values().map(|&(nodes, _)| self.own_and_most_nodes().1 - nodes).sum()
    }

    /// Returns the own rack's load over its fair load under the most even deal that spreads each partition
    /// over as many racks as it can. A rack then holds at most one whole copy, or at least one, or just one.
    pub fn least_ratio(&self, copies: usize) -> f64 {
        let one_copy = 1.0 / copies as f64;
        let least = if self.racks.len() <= copies { one_copy } else { 0.0 };
        let most = if self.racks.len() >= copies { one_copy } else { 1.0 };
        let held_at = |scale: f64, share: f64| (scale * share).clamp(least, most);
        let mut too_low = 0.0;
        let mut enough = 1.0 / self.shares().fold(1.0, f64::min);
        for _ in 0..100 {
            let scale = f64::midpoint(too_low, enough);
            if self.shares().map(|share| held_at(scale, share)).sum::<f64>() < 1.0 {
                too_low = scale;
            } else {
                enough = scale;
            }
        }
        held_at(enough, self.own_share()) / self.own_share()
    }
}

/// Returns each node's rack as `fail-zone` takes it, or nothing where there is only one.
pub(super) fn names(cluster: &Cluster) -> Vec<String> {
    let racks = Racks::of(cluster);
    let name = |node: &Node| {
        let datacenter = node.datacenter.as_deref().filter(|_| racks.datacenter_count() > 1);
        datacenter.into_iter().chain(node.zone.as_deref()).collect::<Vec<_>>().join("/")
    };
    if racks.rack_count() > 1 { cluster.nodes().iter().map(name).collect() } else { Vec::new() }
}

/// Whether every partition is in as many racks as it can be.
pub(super) fn are_all_spread(deployment: &Deployment, racks: &Racks, fair: &[f64]) -> bool {
    let in_use =
        BTreeSet::from_iter((0..fair.len()).filter(|&node| fair[node] > 0.0).map(|node| racks.rack_of[node]));
    deployment.placement().all_holders().all(|nodes| racks.spread_of(nodes) >= nodes.len().min(in_use.len()))
}

/// What is to be said of copies that share a rack. Where there is only one rack, that is no surprise, and only a note.
#[derive(Default)]
pub(super) struct SharedRacks {
    pub warning: Option<String>,
    pub note: Option<String>,
}

pub(super) fn shared_racks(evidence: &Evidence, copies: &Copies) -> SharedRacks {
    let nodes = evidence.cluster.nodes();
    let racks = Racks::of(evidence.cluster);
    let (id, measure) = usual_measure(evidence.keys);
    let share_where =
        |test: &dyn Fn(&[u32]) -> bool| copies.share_where(test).get(id).copied().unwrap_or(0.0);
    let has_zone = |node: u32| nodes[node as usize].zone.is_some();
    let in_rack_of =
        |node: u32, holders: &[u32]| holders.iter().filter(|&&other| racks.share_a_rack(node, other)).count();
    let is_crowded =
        |holders: &[u32]| holders.iter().any(|&node| has_zone(node) && in_rack_of(node, holders) > 1);
    let crowded = share_where(&is_crowded);
    if crowded == 0.0 {
        return SharedRacks::default();
    }
    if racks.rack_count() == racks.datacenter_count() {
        let note = "The nodes of a data centre are all in one rack, so their copies share it.";
        return SharedRacks { warning: None, note: Some(note.into()) };
    }

    let mut which = format!("{} of the {}", percent(crowded), noun(measure));
    let placement = evidence.deployment.placement();
    if let Some(kind) = evidence.deployment.scheme().properties().partitions {
        let partitions = placement.all_holders().filter(|holders| is_crowded(holders)).count();
        which = format!("{} with {which}", counted(partitions as u64, kind.noun));
    }
    let mut warning = format!("Copies share a rack, for {which}.");
    let first_of_each_rack: BTreeMap<u32, u32> =
        (0..nodes.len() as u32).rev().map(|node| (racks.rack_of[node as usize], node)).collect();
    let quorum = Survivors::quorum_in(evidence.deployment);
    let without_quorum = |&node: &u32| {
        let lacks =
            |holders: &[u32]| holders.len() - in_rack_of(node, holders) < quorum.needed_of(holders.len());
        (share_where(&|holders| in_rack_of(node, holders) > 1 && lacks(holders)), node)
    };
    let worst = first_of_each_rack
        .values()
        .filter(|&&node| has_zone(node))
        .map(without_quorum)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    if let Some((_, node)) = worst.filter(|&(share, _)| share > 0.0) {
        let is_down: Vec<_> = (0..nodes.len() as u32).map(|other| racks.share_a_rack(node, other)).collect();
        let lacking =
            |survivors: Survivors| percent(share_where(&|holders| survivors.are_lacking(holders, &is_down)));
        warning += &format!(
            " If rack {} fails, {} loses its quorum, and {} every copy.",
            excerpt(&names(evidence.cluster)[node as usize]),
            lacking(quorum),
            lacking(Survivors::One)
        );
    }
    SharedRacks { warning: Some(warning), note: None }
}
