//! The scores by which client libraries do rendezvous hashing. Neither has weights.

use smallvec::SmallVec;

use crate::cluster::Cluster;
use crate::hash::KeyHash;
use crate::placement::{Lookup, Shape};

/// The score is xorshift64* of the two hashes, as in Go's `go-rendezvous`.
pub(super) fn xorshift(key_hash: KeyHash, cluster: &Cluster) -> Shape {
    let nodes = cluster.live_by_name();
    let seed =
        |&node: &u32| shifted(key_hash.function().hash(cluster.nodes()[node as usize].name.as_bytes()));
    Shape::Opaque(Box::new(Xorshift { seeds: nodes.iter().map(seed).collect(), nodes: nodes.into() }))
}

/// The score is the hash of `NAME-KEY`, as in pymemcache.
pub(super) fn joined(key_hash: KeyHash, cluster: &Cluster) -> Shape {
    let nodes = cluster.live_by_name();
    let prefix = |&node: &u32| [cluster.nodes()[node as usize].name.as_bytes(), b"-"].concat().into();
    Shape::OpaqueOnKeys(Box::new(Joined {
        key_hash,
        prefixes: nodes.iter().map(prefix).collect(),
        nodes: nodes.into(),
    }))
}

/// The shifts distribute over XOR, so they are done once for each node and once for each key.
fn shifted(mut bits: u64) -> u64 {
    bits ^= bits >> 12;
    bits ^= bits << 25;
    bits ^ bits >> 27
}

struct Xorshift {
    seeds: Box<[u64]>,
    nodes: Box<[u32]>,
}

impl Lookup<u64> for Xorshift {
    #[inline]
    fn owner(&self, &hash: &u64) -> u32 {
        let key = shifted(hash);
        self.nodes[first_highest(
            self.seeds.iter().map(|seed| (key ^ seed).wrapping_mul(2_685_821_657_736_338_717)),
        )]
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.seeds) + size_of_val(&*self.nodes)
    }
}

/// The nodes are in the order of their names, and the last of equal scores wins.
struct Joined {
    key_hash: KeyHash,
    prefixes: Box<[Box<[u8]>]>,
    nodes: Box<[u32]>,
}

impl Lookup<[u8]> for Joined {
    fn owner(&self, key: &[u8]) -> u32 {
        self.key_hash.with_hashed_bytes(key, |key| {
            let mut joined = SmallVec::<[u8; 256]>::new();
            let from_the_end = first_highest(self.prefixes.iter().rev().map(|prefix| {
                joined.clear();
                joined.extend_from_slice(prefix);
                joined.extend_from_slice(key);
                self.key_hash.function().hash(&joined)
            }));
            self.nodes[self.nodes.len() - 1 - from_the_end]
        })
    }

    fn bytes(&self) -> usize {
        let text: usize = self.prefixes.iter().map(|prefix| prefix.len()).sum();
        text + size_of_val(&*self.prefixes) + size_of_val(&*self.nodes)
    }
}

#[inline(always)]
pub(super) fn first_highest(scores: impl Iterator<Item = u64>) -> usize {
    let (mut best, mut best_score) = (0, 0);
    for (member, score) in scores.enumerate() {
        best = std::hint::select_unpredictable(score > best_score, member, best);
        best_score = best_score.max(score);
    }
    best
}
