//! The algorithm of a registered function that places all keys together, and may go by their load.

use std::sync::Arc;

use super::setup::{Settings, Setup};
use crate::cluster::{Cluster, NO_OWNER, Transition};
use crate::error::Result;
use crate::group::Numbering;
use crate::hash::KeyHash;
use crate::placement::{AllKeys, Assign, Placement, Shape};
use crate::scheme::{Algorithm, ChangeFacts, Facts, Properties, Size, Tuning};

type Place = dyn Fn(&Setup, &AllKeys) -> Vec<usize> + Send + Sync;

#[derive(Clone)]
pub(super) struct AllKeysScheme {
    pub settings: Arc<Settings>,
    pub place: Arc<Place>,
}

impl Algorithm for AllKeysScheme {
    fn key_hash(&self) -> KeyHash {
        self.settings.key_hash
    }

    fn properties(&self) -> Properties {
        Properties {
            tuning: Tuning { could_move_to_slots: true, ..Tuning::default() },
            advice_for_unowned_keys: Some(
                "the scheme must return the index of a node of the cluster for each key",
            ),
            reads_any_column: true,
            weighs_keys: true,
            ..Properties::default()
        }
    }

    fn check(&self, _cluster: &Cluster) -> Result<()> {
        Ok(())
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let placer = Placer { scheme: self.clone(), cluster: cluster.clone() };
        Ok(Placement::new(self.key_hash(), Shape::Assigned(Box::new(placer))))
    }

    fn facts(&self, _cluster: &Cluster) -> Facts {
        Facts { size: Size::PointsAndKeys(0), share_law: None, pitfalls: Vec::new() }
    }

    fn change_facts(&self, _transition: &Transition) -> Result<ChangeFacts> {
        Ok(ChangeFacts::default())
    }
}

struct Placer {
    scheme: AllKeysScheme,
    cluster: Cluster,
}

impl Assign for Placer {
    /// A key that is listed again is another request for it.
    fn owners(&self, keys: &[&[u8]], hashes: &[u64]) -> Vec<u32> {
        let (mut distinct_hashes, mut requests) = (Vec::new(), Vec::new());
        let mut numbering = Numbering::new();
        let mut listed = Vec::with_capacity(keys.len());
        for (&key, &hash) in keys.iter().zip(hashes) {
            let number = numbering.number(key);
            if number == requests.len() {
                distinct_hashes.push(hash);
                requests.push(0);
            }
            requests[number] += 1;
            listed.push(number);
        }
        let all = AllKeys {
            hashes: &distinct_hashes,
            requests: Some(&Arc::new(requests)),
            are_shares: false,
            bytes: None,
        };
        let owners = self.owners_by_load(&all).unwrap_or_default();
        listed.into_iter().map(|number| owners[number]).collect()
    }

    fn owners_by_load(&self, keys: &AllKeys) -> Option<Vec<u32>> {
        let chosen = (self.scheme.place)(&Setup::new(&self.scheme.settings, &self.cluster, None), keys);
        if chosen.len() != keys.hashes.len() {
            return Some(vec![NO_OWNER; keys.hashes.len()]);
        }
        let nodes = self.cluster.len();
        Some(chosen.into_iter().map(|node| if node < nodes { node as u32 } else { NO_OWNER }).collect())
    }

    fn bytes(&self, keys: usize) -> usize {
        keys * size_of::<u32>()
    }
}
