//! Consistent hashing with bounded loads (Mirrokni, Thorup and Zadimoghaddam, arXiv:1608.01350).
//!
//! A key walks on round the ring past nodes that are full, so its owner depends on all the other
//! keys. The bound is on distinct keys: a hot key stays hot.

use std::sync::Arc;

use super::ring::{OPTIONS, Ring};
use crate::cluster::{Cluster, Transition};
use crate::error::Result;
use crate::hash::KeyHash;
use crate::hash::splitmix::draw;
use crate::placement::{Arcs, Assign, Placement, Shape};
use crate::scheme::arrivals::place_in_turn;
use crate::scheme::{Algorithm, ChangeFacts, Claims, Facts, Kind, Properties, Size};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "bounded",
    summary: "a ring whose nodes take only so many keys; a key's owner depends on all the keys",
    options: &[
        option("factor", "1.25", "a node's capacity, over its fair share of the keys"),
        option(
            "overflow",
            "clockwise",
            "from a full node a key goes clockwise, or to the owner of a random point; see also `random-jump`",
        ),
        OPTIONS[0],
        OPTIONS[1],
        OPTIONS[2],
        OPTIONS[3],
        OPTIONS[4],
    ],
    build: |options| {
        Ok(Arc::new(Bounded {
            factor: options.number("factor", 1.000001..=1e6)?,
            jumps: options.choice("overflow", &[("clockwise", 0), ("random", MOST_JUMPS)])?,
            ring: Ring::from_options(options)?,
        }))
    },
};

/// With random overflow a key tries this many further points of the ring before it walks. Each try still favours
/// the nodes with long arcs, so this is not the algorithm of Chen et al., which is `random-jump`.
const MOST_JUMPS: u64 = 64;

struct Bounded {
    factor: f64,
    jumps: u64,
    ring: Ring,
}

impl Algorithm for Bounded {
    fn key_hash(&self) -> KeyHash {
        self.ring.key_hash()
    }

    fn properties(&self) -> Properties {
        let Properties { tuning, vnodes, .. } = self.ring.properties();
        Properties {
            claims: Claims { minimal: false, weighted: true, order_free: true },
            tuning,
            vnodes,
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        self.ring.check(cluster)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let limits = cluster.fair_shares().iter().map(|share| share * self.factor).collect();
        let ring_mask = (self.key_hash().space() - 1) as u64;
        let capped = Capped { ring: self.ring.arcs(cluster), ring_mask, jumps: self.jumps, limits };
        let shape = Shape::Assigned(Box::new(capped));
        Ok(Placement::new(self.key_hash(), shape)
            .with_points_of_live_nodes(cluster, self.ring.counts(cluster)))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        Facts {
            size: Size::PointsAndKeys(self.ring.counts(cluster).iter().sum()),
            share_law: None,
            pitfalls: Vec::new(),
        }
    }

    fn change_facts(&self, _transition: &Transition) -> Result<ChangeFacts> {
        Ok(ChangeFacts::default())
    }
}

/// A ring whose nodes each take only so many keys.
struct Capped {
    ring: Arcs,
    ring_mask: u64,
    jumps: u64,
    /// The largest share of the keys that each node may take, before rounding up.
    limits: Vec<f64>,
}

impl Capped {
    fn first_with_room(&self, hash: u64, room: &[u64]) -> Option<u32> {
        let mut position = hash;
        for jump in 1..=self.jumps {
            if room[self.ring.owner(position) as usize] > 0 {
                break;
            }
            position = draw(hash, jump) & self.ring_mask;
        }
        self.ring.clockwise(position).find(|&node| room[node as usize] > 0)
    }
}

impl Assign for Capped {
    fn owners(&self, keys: &[&[u8]], hashes: &[u64]) -> Vec<u32> {
        place_in_turn(keys, hashes, &self.limits, |hash, room| self.first_with_room(hash, room))
    }

    fn bytes(&self, keys: usize) -> usize {
        Arcs::bytes_for(self.ring.points().len()) + size_of_val(&*self.limits) + keys * size_of::<u32>()
    }
}
