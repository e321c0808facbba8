//! HAProxy 2.6's `hash-balance-factor`.
//!
//! It deals a total cap out by weight in the order of the config, so equal servers can get unequal caps.

use std::ops::ControlFlow;

use super::View;
use crate::cluster::Cluster;
use crate::error::{Result, unsupported};
use crate::placement::Shape;
use crate::scheme::{Deployment, server_of_last_haproxy_point};
use crate::workload::Request;

pub(super) fn check(deployment: &Deployment, percent: u64) -> Result<()> {
    if !matches!(deployment.placement().shape(), Shape::Arcs(_)) {
        unsupported!("HAProxy bounds loads only under `hash-type consistent`; use that");
    }
    if percent <= 100 {
        unsupported!("HAProxy takes only a factor above 1; use 1.01 or more");
    }
    if deployment.cluster().nodes().iter().any(|node| !node.listings.is_empty()) {
        unsupported!(
            "a server that is listed twice has a cap for each line, which is not modelled; give each line its own \
             address in a copy of the config"
        );
    }
    Ok(())
}

#[derive(Clone)]
pub(super) struct Bound {
    weights: Vec<u64>,
    /// For each server, the weight of the usable ones above it in the config.
    weights_before: Vec<u64>,
    live_weight: u64,
    last_resort: Option<usize>,
}

impl Bound {
    pub fn at_start(cluster: &Cluster) -> Self {
        let weights: Vec<u64> = cluster.nodes().iter().map(|node| node.weight as u64).collect();
        let mut weights_before = vec![0; weights.len()];
        let mut sum = 0;
        for (index, _) in cluster.live() {
            weights_before[index as usize] = sum;
            sum += weights[index as usize];
        }
        Self { weights, weights_before, live_weight: 0, last_resort: None }.with_health_of(cluster)
    }

    /// HAProxy works `weights_before` out once, and keeps it while servers go down and come back.
    pub fn with_health_of(&self, cluster: &Cluster) -> Self {
        let live_weight = cluster.live().map(|(_, node)| node.weight as u64).sum();
        Self { live_weight, last_resort: server_of_last_haproxy_point(cluster), ..self.clone() }
    }

    fn cap(&self, server: usize, total_cap: u64) -> u64 {
        let dealt_up_to = |weight: u64| weight * total_cap / self.live_weight;
        let before = self.weights_before[server];
        (dealt_up_to(before + self.weights[server]) - dealt_up_to(before)).max(1)
    }

    /// Walks up the ring from the point that the key is nearest to.
    #[inline]
    pub fn choose(&self, request: Request, view: &View, total_cap: u64) -> Option<usize> {
        let has_room = |&server: &usize| view.open(server) < self.cap(server, total_cap);
        let mut found = view.owner(request).filter(has_room);
        if found.is_none() {
            view.layout.deployment.placement().rank(
                view.layout.hash_of(request.key),
                &mut Vec::new(),
                |server| {
                    found = Some(server as usize).filter(has_room);
                    if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                },
            );
        }
        found.or(self.last_resort)
    }
}
