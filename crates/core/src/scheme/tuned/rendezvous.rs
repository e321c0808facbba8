//! Rendezvous at equal weights, scoring many keys against each node in turn.

use crate::hash::splitmix::mix;
use crate::vector::Vectors;

const LANES: usize = 64;
/// A score leaves out this many low bits of the mix, which can then hold the node's index.
pub(in crate::scheme) const SPARE_BITS: u32 = 12;
/// Nodes are scored in groups of this many, so that an index within a group fits in the spare bits.
const GROUP: usize = 1 << SPARE_BITS;

/// Writes, for each hash, the index in `seeds` of the first node with the highest score.
pub(in crate::scheme) fn winners(vectors: Vectors, hashes: &[u64], seeds: &[u64], winners: &mut [u32]) {
    vectors.run(
        #[inline(always)]
        || {
            for (hashes, winners) in hashes.chunks(LANES).zip(winners.chunks_mut(LANES)) {
                let mut keys = [0; LANES];
                let mut to_beat = [0; LANES];
                keys[..hashes.len()].copy_from_slice(hashes);
                for (group, seeds) in seeds.chunks(GROUP).enumerate() {
                    let best = best_of_group(&keys, seeds);
                    for ((winner, to_beat), best) in winners.iter_mut().zip(&mut to_beat).zip(best) {
                        if best >> SPARE_BITS >= *to_beat {
                            *winner = (group * GROUP + !best as usize % GROUP) as u32;
                            *to_beat = (best >> SPARE_BITS) + 1;
                        }
                    }
                }
            }
        },
    );
}

/// Returns each key's highest score, with the complement of the node's index in the spare bits. One
/// maximum then finds both the score and the node, and the first node wins a tie.
#[inline(always)]
fn best_of_group(keys: &[u64; LANES], seeds: &[u64]) -> [u64; LANES] {
    let mut best = [0; LANES];
    for (index, seed) in (0..).zip(seeds) {
        for lane in 0..LANES {
            best[lane] = best[lane].max((mix(keys[lane] ^ seed) | (GROUP as u64 - 1)) ^ index);
        }
    }
    best
}
