//! Where every key lives under one deployment. It is looked up once, so that no request is hashed again.

use std::ops::ControlFlow;
use std::sync::Arc;

use rayon::prelude::*;

use crate::cluster::NO_OWNER;
use crate::error::Result;
use crate::measure::{HashedKeys, PlacedKeys};
use crate::placement::Holders;
use crate::scheme::Deployment;
use crate::workload::Stream;
use crate::workload::file::KeySet;

const KEYS_IN_A_TASK: usize = 4096;

pub(super) struct Layout {
    pub deployment: Deployment,
    pub keys: Arc<KeySet>,
    /// Each key's owner, which may be down. Where keys have copies, one that is up stands in for it.
    pub owners: Vec<u32>,
    /// The same in a byte each, where the nodes are few. That is more likely to be in the processor's cache.
    narrow_owners: Vec<u8>,
    /// Each key's copies, where the deployment keeps any.
    holders: Option<Holders>,
    is_up: Vec<bool>,
    pub fair: Vec<f64>,
}

impl Layout {
    pub fn new(deployment: &Deployment, stream: &Stream) -> Result<Self> {
        let (placement, keys) = (deployment.placement(), &stream.keys);
        let mut owners = vec![NO_OWNER; keys.len()];
        if placement.needs_all_keys() {
            let hashed = HashedKeys::unstored(&stream.weighted, placement.key_hash());
            owners = PlacedKeys::new(&hashed, deployment).owners().into_owned();
        } else {
            owners.par_chunks_mut(KEYS_IN_A_TASK).enumerate().for_each(|(task, owners)| {
                let texts: Vec<&[u8]> =
                    (0..owners.len()).map(|index| keys.key(task * KEYS_IN_A_TASK + index)).collect();
                placement.owners_of_keys(&texts, owners);
            });
        }
        deployment.scheme().check_unowned(owners.iter().filter(|&&owner| owner == NO_OWNER).count() as u64)?;

        let is_up: Vec<bool> = deployment.cluster().nodes().iter().map(|node| node.up).collect();
        let mut holders = None;
        if deployment.has_copies() {
            let hashes: Vec<u64> = keys.iter().map(|key| placement.hash_key(key)).collect();
            let all = holders.insert(deployment.holders_of_hashes(&hashes)?);
            // Where the system elects leaders, the placement names the one that has taken over.
            for (owner, copies) in owners.iter_mut().zip(all.iter()).filter(|_| !deployment.has_leaders()) {
                if is_up.get(*owner as usize) != Some(&true) {
                    *owner = copies.iter().copied().find(|&node| is_up[node as usize]).unwrap_or(*owner);
                }
            }
        }
        let narrow_owners = if is_up.len() < u8::MAX.into() {
            owners.iter().map(|&owner| owner as u8).collect()
        } else {
            Vec::new()
        };
        let fair = deployment.cluster().fair_shares();
        Ok(Self {
            deployment: deployment.clone(),
            keys: keys.clone(),
            owners,
            narrow_owners,
            holders,
            is_up,
            fair,
        })
    }

    /// Returns a number past the last node for a key that has no owner.
    #[inline]
    pub fn owner(&self, key: u32) -> u32 {
        match self.narrow_owners.get(key as usize) {
            Some(&owner) => owner.into(),
            None => self.owners[key as usize],
        }
    }

    /// Returns `node` if it is one, and is up.
    #[inline]
    pub fn if_up(&self, node: u32) -> Option<usize> {
        (self.is_up.get(node as usize) == Some(&true)).then_some(node as usize)
    }

    pub fn hash_of(&self, key: u32) -> u64 {
        self.deployment.placement().hash_key(self.keys.key(key as usize))
    }

    /// Gives `visit` the nodes that are up in the order of the key's copies, until it breaks. A node may come twice.
    pub fn visit_copies(&self, key: u32, mut visit: impl FnMut(usize) -> ControlFlow<()>) {
        let mut visit_if_up = |node| self.if_up(node).map_or(ControlFlow::Continue(()), &mut visit);
        if visit_if_up(self.owner(key)).is_break() {
            return;
        }
        match &self.holders {
            Some(holders) => drop(holders.get(key as usize).iter().copied().try_for_each(visit_if_up)),
            None if self.deployment.has_order_of_copies() => {
                self.deployment.placement().rank(self.hash_of(key), &mut Vec::new(), visit_if_up)
            }
            None => {}
        }
    }
}
