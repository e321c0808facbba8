//! Which nodes hold the copies of a key: by the system's own rule, or by one that the user asks for.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use rayon::prelude::*;

use super::Deployment;
use crate::cluster::{Cluster, Node, Racks};
use crate::error::{Result, unsupported};
use crate::placement::{Holders, NO_OWNER};

/// Replication is the rule for a scheme that keeps no copies of its own. They go to the owner and the
/// next distinct nodes, or zones, in the key's order of preference.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Replication {
    pub copies: usize,
    pub by_zone: bool,
}

impl Replication {
    /// Refuses a deployment that cannot keep all these copies.
    pub fn check(self, deployment: &Deployment) -> Result<()> {
        check_has_order(deployment)?;
        if !self.has_room_on(deployment.cluster()) {
            unsupported!(
                "{} copies need as many live {}",
                self.copies,
                if self.by_zone { "zones" } else { "nodes" }
            );
        }
        Ok(())
    }

    /// Returns the rule as the deployment's system would follow it.
    pub(super) fn as_followed_by(self, deployment: &Deployment) -> Result<Self> {
        let Some(own) = deployment.scheme().properties().copy_rule else {
            return self.check(deployment).map(|()| self);
        };
        if self.by_zone && !own.spreads_over_zones {
            unsupported!("this system places copies without regard to zones; spread them by node");
        }
        if self.copies > deployment.cluster().len() {
            unsupported!("{} copies need as many nodes", self.copies);
        }
        (own.holders)(deployment, self.copies, &[0])?;
        let has_zones = deployment.cluster().nodes().iter().any(|node| node.zone.is_some());
        Ok(Self { by_zone: own.spreads_over_zones && has_zones, ..self })
    }

    pub(super) fn has_room_on(self, cluster: &Cluster) -> bool {
        self.failure_domains(cluster.live(), cluster.len()).1 >= self.copies
    }

    /// Returns a number for each node that is equal for nodes which may not hold the same key, and how many
    /// such numbers there are. A node without a zone is a zone of its own, and one that is no taker has `NO_OWNER`.
    pub(super) fn failure_domains<'a>(
        self,
        takers: impl Iterator<Item = (u32, &'a Node)>,
        nodes: usize,
    ) -> (Vec<u32>, usize) {
        let mut first_in_zone = BTreeMap::new();
        let mut domain_of = vec![NO_OWNER; nodes];
        let mut domains = 0;
        for (index, node) in takers {
            let domain = match &node.zone {
                Some(zone) if self.by_zone => *first_in_zone.entry(zone).or_insert(index),
                _ => index,
            };
            domain_of[index as usize] = domain;
            domains += usize::from(domain == index);
        }
        (domain_of, domains)
    }

    /// Returns the racks that the copies are spread over.
    pub fn racks_on(self, cluster: &Cluster) -> Racks {
        let mut racks = Racks::single(cluster.len());
        if self.by_zone {
            let domains = self.failure_domains(cluster.live(), cluster.len()).0.into_iter().zip(0..);
            racks.rack_of =
                domains.map(|(domain, node)| if domain == NO_OWNER { node } else { domain }).collect();
        }
        racks
    }

    /// Where failures have left too few nodes or zones, each that is left holds one copy.
    fn holders(self, deployment: &Deployment, hashes: &[u64]) -> Result<Holders> {
        if let Some(own) = deployment.scheme().properties().copy_rule {
            return (own.holders)(deployment, self.copies.min(deployment.cluster().len()), hashes);
        }
        if let Some(dealt) = deployment.dealt_copies() {
            let slot_of = |hash| deployment.placement().partition_of_hash(hash).unwrap_or(0);
            return Ok(hashes.iter().map(|&hash| dealt.get(slot_of(hash))).collect());
        }
        check_has_order(deployment)?;
        let (domain_of, domains) =
            self.failure_domains(deployment.cluster().live(), deployment.cluster().len());
        let copies = self.copies.min(domains);
        let mut holders = vec![0; hashes.len() * copies];
        let pieces = holders.par_chunks_mut(copies).zip(hashes).with_min_len(4096);
        pieces.try_for_each_init(Vec::new, |scratch, (chosen, &hash)| {
            let mut found = 0;
            deployment.placement().rank(hash, scratch, |node| {
                let domain = domain_of.get(node as usize).copied().unwrap_or(NO_OWNER);
                if domain != NO_OWNER
                    && chosen[..found].iter().all(|&other| domain_of[other as usize] != domain)
                {
                    chosen[found] = node;
                    found += 1;
                }
                if found == copies { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            if found < copies {
                unsupported!("the scheme's order for copies finds no place for {copies} copies of some key");
            }
            Ok(())
        })?;
        Ok(Holders::of_equal_lists(holders, copies))
    }
}

fn check_has_order(deployment: &Deployment) -> Result<()> {
    if !deployment.has_order_of_copies() && !deployment.scheme().properties().leaves_copies_on_down_nodes() {
        unsupported!("this scheme does not say where further copies go");
    }
    Ok(())
}

impl Deployment {
    /// Whether `Placement::rank` says where any number of further copies would go.
    #[doc(hidden)]
    pub fn has_order_of_copies(&self) -> bool {
        self.scheme().properties().has_replica_order || self.placement().has_own_copy_order()
    }

    /// Whether keys have copies, by the system's own rule or by one that was asked for.
    #[doc(hidden)]
    pub fn has_copies(&self) -> bool {
        self.scheme().properties().own_copies.is_some() || self.replication().is_some()
    }

    /// Whether the system elects one copy of each partition, as those with a table of partitions do.
    #[doc(hidden)]
    pub fn has_leaders(&self) -> bool {
        self.scheme().properties().own_copies.is_some() && !self.placement().bucket_owners().is_empty()
    }

    /// Returns the nodes that hold each hash, in the order of the rule. Without copies that is its owner alone.
    #[doc(hidden)]
    pub fn holders_of_hashes(&self, hashes: &[u64]) -> Result<Holders> {
        if let Some(rule) = self.replication() {
            return rule.holders(self, hashes);
        }
        let placement = self.placement();
        let holders_of = |&hash: &u64| match placement.partition_of_hash(hash) {
            Some(partition) => smallvec::SmallVec::<[u32; 8]>::from_slice(placement.holders_of(partition)),
            None => placement.locate_hash(hash).into_iter().map(|owner| owner as u32).collect(),
        };
        Ok(hashes.iter().map(holders_of).collect())
    }

    /// Whether a key is out of service once half its copies are down.
    #[doc(hidden)]
    pub fn needs_quorum(&self) -> bool {
        self.scheme().properties().own_copies.is_none_or(|own| own.needs_quorum)
    }

    /// Returns how many copies a key is meant to have in each data centre, and the racks that they are spread over.
    #[doc(hidden)]
    pub fn rule_for_copies(&self) -> (usize, Racks) {
        let cluster = self.cluster();
        match (self.replication(), self.scheme().properties().own_copies) {
            (Some(rule), _) => (rule.copies, rule.racks_on(cluster)),
            (None, Some(own)) => (own.count, own.racks_on(cluster)),
            (None, None) => (1, Racks::single(cluster.len())),
        }
    }

    /// Returns each node's fair share of all the copies.
    ///
    /// Where each data centre has copies of its own, nodes are compared within it. In a system that keeps
    /// copies, a node that is down still holds its own, and so still has its fair share.
    #[doc(hidden)]
    pub fn fair_shares_of_copies(&self) -> Vec<f64> {
        let properties = self.scheme().properties();
        if !properties.leaves_copies_on_down_nodes() || properties.deals_copies && !self.has_copies() {
            return self.cluster().fair_shares();
        }
        let (nodes, (copies, racks)) = (self.cluster().nodes(), self.rule_for_copies());
        let mut weight_in = vec![0.0; racks.datacenter_count()];
        let mut copies_in = vec![0; racks.datacenter_count()];
        for (node, &datacenter) in
            nodes.iter().zip(&racks.datacenter_of).filter(|(node, _)| node.weight > 0.0)
        {
            weight_in[datacenter as usize] += node.weight;
            copies_in[datacenter as usize] = copies.min(copies_in[datacenter as usize] + 1);
        }
        let all_copies = copies_in.iter().sum::<usize>() as f64;
        let mut fair = vec![0.0; nodes.len()];
        for (index, node) in nodes.iter().enumerate().filter(|(_, node)| node.weight > 0.0) {
            let datacenter = racks.datacenter_of[index] as usize;
            fair[index] = node.weight / weight_in[datacenter] * copies_in[datacenter] as f64 / all_copies;
        }
        fair
    }
}
