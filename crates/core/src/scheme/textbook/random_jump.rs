//! Bounded loads with random jumps (Chen, Coleman and Shrivastava, arXiv:1908.08762).
//!
//! There each node has one cell of a large array, and a key hashes to cell after cell until it hits a node with room.
//! So it meets the nodes in a uniformly random order, which the coming or going of a node does not otherwise change.
//! A score for each pair of key and node gives such an order too, without the thousands of empty cells.

use std::sync::Arc;

use crate::cluster::{Cluster, Transition};
use crate::error::Result;
use crate::hash::splitmix::mix;
use crate::hash::{HashFunction, KeyHash};
use crate::placement::{Assign, Placement, Shape};
use crate::scheme::arrivals::place_in_turn;
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, HASH, Kind, Properties, Size, Tuning, check_equal_weights,
};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "random-jump",
    summary: "nodes take only so many keys, and a key tries them in a random order; its owner depends on all the keys",
    options: &[option("factor", "1.25", "a node's capacity, over its fair share of the keys: 1 + ε"), HASH],
    build: |options| {
        let factor = options.number("factor", 1.000001..=1e6)?;
        Ok(Arc::new(RandomJump { factor, key_hash: KeyHash::new(HashFunction::from_options(options)?) }))
    },
};

struct RandomJump {
    factor: f64,
    key_hash: KeyHash,
}

impl Algorithm for RandomJump {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: false, weighted: false, order_free: true },
            tuning: Tuning::TEXTBOOK,
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        check_equal_weights(cluster)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let seed_of =
            |node: u32| mix(xxhash_rust::xxh3::xxh3_64(cluster.nodes()[node as usize].name.as_bytes()));
        let bins = cluster.live_by_name().into_iter().map(|node| (node, seed_of(node))).collect();
        let limits = cluster.fair_shares().iter().map(|share| share * self.factor).collect();
        Ok(Placement::new(self.key_hash, Shape::Assigned(Box::new(Bins { bins, limits }))))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        Facts {
            size: Size::PointsAndKeys(cluster.live_count() as u64),
            share_law: None,
            pitfalls: Vec::new(),
        }
    }

    fn change_facts(&self, _transition: &Transition) -> Result<ChangeFacts> {
        Ok(ChangeFacts::default())
    }
}

struct Bins {
    /// Each live node, with the seed of its scores.
    bins: Vec<(u32, u64)>,
    limits: Vec<f64>,
}

impl Assign for Bins {
    fn owners(&self, keys: &[&[u8]], hashes: &[u64]) -> Vec<u32> {
        place_in_turn(keys, hashes, &self.limits, |hash, room| {
            let with_room = self.bins.iter().filter(|(node, _)| room[*node as usize] > 0);
            with_room.max_by_key(|(_, seed)| mix(hash ^ seed)).map(|&(node, _)| node)
        })
    }

    fn bytes(&self, keys: usize) -> usize {
        size_of_val(&*self.bins) + size_of_val(&*self.limits) + keys * size_of::<u32>()
    }
}
