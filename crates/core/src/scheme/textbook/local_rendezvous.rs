//! Local rendezvous hashing (Guan, arXiv:2512.23434): rendezvous among the next few nodes on a ring.
//!
//! A node that is down keeps its points and its place among the candidates, but cannot win. So a
//! failure moves only that node's keys, while a removal shifts the candidates of other keys too.

use std::sync::Arc;

use smallvec::SmallVec;

use super::ring::{OPTIONS, Ring};
use crate::cluster::{Cluster, Node, Step, Transition};
use crate::error::Result;
use crate::hash::splitmix::mix;
use crate::hash::{HashFunction, KeyHash};
use crate::placement::{Arcs, Lookup, NO_OWNER, Placement, Shape};
use crate::scheme::tuned::rendezvous::SPARE_BITS;
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, Kind, MovementLaw, Properties, Size, check_equal_weights,
};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "local-rendezvous",
    summary: "the next few nodes on a ring score the key; no weights",
    options: &[
        option("candidates", "8", "how many distinct nodes score a key"),
        OPTIONS[0],
        OPTIONS[1],
        OPTIONS[2],
        OPTIONS[3],
        OPTIONS[4],
    ],
    build: |options| {
        Ok(Arc::new(LocalRendezvous {
            candidates: options.integer("candidates", 1..=1000)? as usize,
            key_hash: KeyHash::new(HashFunction::from_options(options)?),
            ring: Ring::from_options(options)?,
        }))
    },
};

struct LocalRendezvous {
    candidates: usize,
    /// Scores take the whole hash, as under `rendezvous`. The ring takes only its low bits.
    key_hash: KeyHash,
    ring: Ring,
}

/// Returns the same nodes, all up.
fn all_up(cluster: &Cluster) -> Result<Cluster> {
    if cluster.nodes().iter().all(|node| node.up) {
        return Ok(cluster.clone());
    }
    Cluster::new(cluster.nodes().iter().map(|node| Node { up: true, ..node.clone() }).collect())
}

impl Algorithm for LocalRendezvous {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        let Properties { tuning, vnodes, .. } = self.ring.properties();
        let claims = Claims { minimal: self.candidates == 1, weighted: false, order_free: true };
        Properties { claims, tuning, vnodes, ..Properties::default() }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        check_equal_weights(cluster)?;
        self.ring.check(&all_up(cluster)?)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let with_points = all_up(cluster)?;
        let by_name = with_points.live_by_name();
        let mut members = vec![Member::default(); cluster.len()];
        for (rank, &index) in (0..).zip(&by_name) {
            let node = &cluster.nodes()[index as usize];
            let seed = mix(self.key_hash.of(node.name.as_bytes()));
            members[index as usize] = Member { seed, rank_by_name: rank, is_up: node.up };
        }
        let scorer = Scorer {
            ring: self.ring.arcs(&with_points),
            ring_mask: (self.ring.key_hash().space() - 1) as u64,
            members,
            candidates: self.candidates,
            nodes_on_ring: by_name.len(),
        };
        Ok(Placement::new(self.key_hash, Shape::Opaque(Box::new(scorer))))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let points: u64 = all_up(cluster).map_or(0, |cluster| self.ring.counts(&cluster).iter().sum());
        // Building the ring takes about twice what it then holds.
        let bytes = 2 * Arcs::bytes_for(points as usize) as u64;
        Facts { size: Size::Lookup(bytes), share_law: None, pitfalls: Vec::new() }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        let keeps_the_ring = transition.step.is_failure() || matches!(transition.step, Step::Recover(_));
        Ok(ChangeFacts::following_if(keeps_the_ring, MovementLaw::Ideal))
    }
}

struct Scorer {
    ring: Arcs,
    ring_mask: u64,
    /// There is one for each node of the cluster.
    members: Vec<Member>,
    candidates: usize,
    nodes_on_ring: usize,
}

#[derive(Clone, Copy, Default)]
struct Member {
    seed: u64,
    /// Of two equal scores, that of the smaller name wins.
    rank_by_name: u32,
    is_up: bool,
}

impl Lookup<u64> for Scorer {
    fn owner(&self, &hash: &u64) -> u32 {
        let mut seen: SmallVec<[u32; 32]> = SmallVec::new();
        let (mut winner, mut best) = (NO_OWNER, None);
        for node in self.ring.clockwise(hash & self.ring_mask) {
            if seen.contains(&node) {
                continue;
            }
            seen.push(node);
            let member = self.members[node as usize];
            let score = Some((mix(hash ^ member.seed) >> SPARE_BITS, !member.rank_by_name));
            if member.is_up && score > best {
                (winner, best) = (node, score);
            }
            // If all the candidates are down, as many more are taken.
            let has_all_candidates = seen.len().is_multiple_of(self.candidates) && winner != NO_OWNER;
            if has_all_candidates || seen.len() == self.nodes_on_ring {
                break;
            }
        }
        winner
    }

    fn bytes(&self) -> usize {
        Arcs::bytes_for(self.ring.points().len()) + size_of_val(&*self.members)
    }
}
