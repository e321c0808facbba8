//! Envoy's `hash_balance_factor`.
//!
//! A host may be at its cap and still take a request. Past the owner, the ring plays no part: the hosts are
//! tried in a random order that the key fixes.

use rand_mt::Mt;

use super::View;
use crate::cluster::Cluster;
use crate::scheme::envoy_shares;
use crate::workload::Request;

#[derive(Clone)]
pub(super) struct Bound {
    /// The hosts that Envoy uses, in the order of the config.
    hosts: Vec<usize>,
    /// Each node's part of their weight.
    shares: Vec<f64>,
}

impl Bound {
    pub fn new(cluster: &Cluster) -> Self {
        let mut bound = Self { hosts: Vec::new(), shares: vec![0.0; cluster.len()] };
        for (host, share) in envoy_shares(cluster) {
            bound.hosts.push(host);
            bound.shares[host] = share;
        }
        bound
    }

    /// The caps add up to more than the open requests, so some host always has room.
    pub fn choose(&self, request: Request, view: &View, total_cap: u64) -> Option<usize> {
        let has_room =
            |host: usize| view.open(host) as f64 <= (total_cap as f64 * self.shares[host]).ceil().max(1.0);
        // In panic mode the owner may be down, and Envoy sends the request there all the same.
        let owner = view.layout.owner(request.key) as usize;
        self.shares.get(owner)?;
        if has_room(owner) {
            return Some(owner);
        }
        let mut random = Mt::new(view.layout.hash_of(request.key) as u32);
        let mut hosts = self.hosts.clone();
        for tried in 0..hosts.len() {
            let pick = tried + below(hosts.len() - tried, &mut random);
            hosts.swap(tried, pick);
            if has_room(hosts[tried]) {
                return Some(hosts[tried]);
            }
        }
        None
    }
}

/// Draws a number below `count` as Envoy does.
fn below(count: usize, random: &mut Mt) -> usize {
    let step = (1 << 32) / count as u64;
    loop {
        let drawn = (u64::from(random.next_u32()) / step) as usize;
        if drawn < count {
            return drawn;
        }
    }
}
