//! Rendezvous hashing (Thaler and Ravishankar, 1998), weighted as by Schindelhauer and Schomaker (2005).
//!
//! Every node scores every key, so a lookup takes n steps. Shares follow the weights exactly.

use std::sync::Arc;

use crate::cluster::{Cluster, Transition};
use crate::error::Result;
use crate::hash::splitmix::mix;
use crate::hash::{HashFunction, KeyHash};
use crate::placement::{Lookup, Placement, Shape, Visit};
use crate::scheme::tuned::rendezvous::SPARE_BITS;
use crate::scheme::tuned::{self};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, HASH, Kind, MovementLaw, Properties, ShareLaw, Size, Tuning,
};
use crate::vector::Vectors;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "rendezvous",
    summary: "every node scores the key, and the highest score wins",
    options: &[HASH],
    build: |options| Ok(Arc::new(Rendezvous(KeyHash::new(HashFunction::from_options(options)?)))),
};

struct Rendezvous(KeyHash);

impl Algorithm for Rendezvous {
    fn key_hash(&self) -> KeyHash {
        self.0
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: true, weighted: true, order_free: true },
            tuning: Tuning::TEXTBOOK,
            has_replica_order: true,
            ..Properties::default()
        }
    }

    fn check(&self, _cluster: &Cluster) -> Result<()> {
        Ok(())
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let mut nodes = cluster.live_by_name();
        nodes.shrink_to_fit();
        let members = || nodes.iter().map(|&index| &cluster.nodes()[index as usize]);
        let seeds = members().map(|node| mix(self.0.of(node.name.as_bytes()))).collect();
        let weights = (!cluster.has_equal_weights()).then(|| members().map(|node| node.weight).collect());
        Ok(Placement::new(self.0, Shape::Opaque(Box::new(Scorer { seeds, weights, nodes }))))
    }

    fn facts(&self, _cluster: &Cluster) -> Facts {
        Facts { size: Size::Lookup(0), share_law: Some(ShareLaw::Fair), pitfalls: Vec::new() }
    }

    fn change_facts(&self, _transition: &Transition) -> Result<ChangeFacts> {
        Ok(ChangeFacts::following(MovementLaw::Contest))
    }
}

/// A scorer holds the live nodes in order of name, which settles ties.
struct Scorer {
    seeds: Vec<u64>,
    /// Left out when they are equal, as the logarithm then changes no order.
    weights: Option<Vec<f64>>,
    nodes: Vec<u32>,
}

impl Scorer {
    /// Positive floats order as their bits do, so both kinds of score are integers.
    #[inline]
    fn score(&self, hash: u64, member: usize) -> u64 {
        let random = mix(hash ^ self.seeds[member]) >> SPARE_BITS;
        match &self.weights {
            None => random,
            Some(weights) => {
                (-weights[member] / libm::log((random as f64 + 0.5) / (1u64 << 52) as f64)).to_bits()
            }
        }
    }
}

#[inline(always)]
fn first_highest(scores: impl Iterator<Item = u64>) -> usize {
    let (mut best, mut best_score) = (0, 0);
    for (member, score) in scores.enumerate() {
        best = std::hint::select_unpredictable(score > best_score, member, best);
        best_score = best_score.max(score);
    }
    best
}

impl Lookup<u64> for Scorer {
    #[inline]
    fn owner(&self, &hash: &u64) -> u32 {
        self.nodes[first_highest((0..self.seeds.len()).map(|member| self.score(hash, member)))]
    }

    fn owners(&self, hashes: &[u64], owners: &mut [u32]) {
        if self.weights.is_some() {
            for (owner, hash) in owners.iter_mut().zip(hashes) {
                *owner = self.owner(hash);
            }
            return;
        }
        tuned::rendezvous::winners(Vectors::best(), hashes, &self.seeds, owners);
        for owner in owners.iter_mut() {
            *owner = self.nodes[*owner as usize];
        }
    }

    fn rank(&self, &hash: &u64, scores: &mut Vec<u64>, visit: &mut Visit) {
        // Few nodes are asked for, so the best is sought anew each time. One that was given scores 0.
        scores.clear();
        scores.extend((0..self.seeds.len()).map(|member| self.score(hash, member) + 1));
        for _ in 0..scores.len() {
            let best = first_highest(scores.iter().copied());
            if visit(self.nodes[best]).is_break() {
                return;
            }
            scores[best] = 0;
        }
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.seeds) + size_of_val(&*self.nodes) + self.weights.as_deref().map_or(0, size_of_val)
    }
}

#[test]
fn every_vector_path_equals_the_plain_one() {
    let hashes = &tuned::some_hashes()[4800..];
    // Seeds repeat, so that scores tie within a group of nodes and between groups.
    for (count, distinct) in [(1, 1), (10, 10), (100, 7), (9000, 5000)] {
        let seeds = (0..count).map(|node| mix(u64::from(node % distinct))).collect();
        let scorer = Scorer { seeds, weights: None, nodes: (0..count).collect() };
        let plain = Vec::from_iter(hashes.iter().map(|hash| scorer.owner(hash)));
        for vectors in Vectors::available() {
            let mut winners = vec![0; hashes.len()];
            tuned::rendezvous::winners(vectors, hashes, &scorer.seeds, &mut winners);
            assert_eq!(winners, plain, "{vectors:?}, {count}");
        }
    }
}
