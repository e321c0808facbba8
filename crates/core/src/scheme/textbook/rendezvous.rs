//! Rendezvous hashing (Thaler and Ravishankar, 1998), weighted as by Schindelhauer and Schomaker (2005).
//!
//! Every node scores every key, so a lookup takes n steps. Shares follow the weights exactly.

use std::sync::Arc;

use crate::cluster::{Cluster, Transition};
use crate::error::Result;
use crate::hash::KeyHash;
use crate::hash::splitmix::mix;
use crate::placement::{Lookup, Placement, Shape, Visit};
use crate::scheme::client_scores::{self, first_highest};
use crate::scheme::general_options::{self, KEY, TENANT, WEIGHTS_ARE_IGNORED};
use crate::scheme::tuned::rendezvous::SPARE_BITS;
use crate::scheme::tuned::{self};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, HASH, Kind, MovementLaw, Properties, ShareLaw, Size, Tuning,
    check_equal_weights, check_no_zero_weight,
};
use crate::spec::option;
use crate::vector::Vectors;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "rendezvous",
    summary: "every node scores the key, and the highest score wins",
    options: &[
        HASH,
        option("score", "mix", "mix; xorshift, of the two hashes; or joined, the hash of NAME-KEY")
            .varying(|| vec!["xorshift", "joined"]),
        option("weights", "scale", "scale, or none to ignore them").varying(|| vec!["none"]),
        KEY,
        TENANT,
    ],
    build: |options| {
        let scores = [("mix", Score::Mix), ("xorshift", Score::Xorshift), ("joined", Score::Joined)];
        Ok(Arc::new(Rendezvous {
            key_hash: general_options::key_hash(options)?,
            score: options.choice("score", &scores)?,
            ignores_weights: options.choice("weights", &[("scale", false), ("none", true)])?,
        }))
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Score {
    Mix,
    Xorshift,
    Joined,
}

struct Rendezvous {
    key_hash: KeyHash,
    score: Score,
    ignores_weights: bool,
}

impl Rendezvous {
    fn scorer(&self, cluster: &Cluster) -> Scorer {
        let nodes = cluster.live_by_name();
        let members = || nodes.iter().map(|&index| &cluster.nodes()[index as usize]);
        let seeds = members().map(|node| mix(self.key_hash.function().hash(node.name.as_bytes()))).collect();
        let is_weighted = !self.ignores_weights && !cluster.has_equal_weights();
        let weights = is_weighted.then(|| members().map(|node| node.weight).collect());
        Scorer { seeds, weights, nodes }
    }

    fn follows_weights_of(&self, cluster: &Cluster) -> bool {
        !self.ignores_weights || cluster.has_equal_weights()
    }
}

impl Algorithm for Rendezvous {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        let is_textbook = self.score == Score::Mix;
        Properties {
            claims: Claims {
                minimal: true,
                weighted: is_textbook && !self.ignores_weights,
                order_free: true,
            },
            tuning: Tuning::TEXTBOOK,
            has_replica_order: is_textbook,
            ignores_weights: self.ignores_weights,
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        if self.ignores_weights {
            return check_no_zero_weight(cluster);
        }
        if self.score == Score::Mix { Ok(()) } else { check_equal_weights(cluster) }
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let shape = match self.score {
            Score::Mix => Shape::Opaque(Box::new(self.scorer(cluster))),
            Score::Xorshift => client_scores::xorshift(self.key_hash, cluster),
            Score::Joined => client_scores::joined(self.key_hash, cluster),
        };
        Ok(Placement::new(self.key_hash, shape))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let is_fair = self.follows_weights_of(cluster);
        Facts {
            size: Size::Lookup(0),
            share_law: is_fair.then_some(ShareLaw::Fair),
            pitfalls: (!is_fair).then_some(WEIGHTS_ARE_IGNORED).into_iter().collect(),
        }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        let holds = self.follows_weights_of(&transition.before) && self.follows_weights_of(&transition.after);
        Ok(ChangeFacts::following_if(holds, MovementLaw::Contest))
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
        let plain: Vec<_> = hashes.iter().map(|hash| scorer.owner(hash)).collect();
        for vectors in Vectors::available() {
            let mut winners = vec![0; hashes.len()];
            tuned::rendezvous::winners(vectors, hashes, &scorer.seeds, &mut winners);
            assert_eq!(winners, plain, "{vectors:?}, {count}");
        }
    }
}
