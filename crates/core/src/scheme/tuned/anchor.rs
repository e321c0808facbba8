//! AnchorHash in rounds: every key that is still on a removed bucket draws again, all together.

use super::{to_float, to_integer};
use crate::hash::splitmix::draw;
use crate::vector::Vectors;

/// A key's index in its batch must fit in a `u8`.
const BATCH: usize = 256;

/// Writes the bucket of each hash. `scheme/textbook/anchor.rs` describes the two arrays, which must be
/// shorter than 2^24.
pub(in crate::scheme) fn buckets(
    vectors: Vectors,
    hashes: &[u64],
    left_after: &[u32],
    stand_in: &[u32],
    buckets: &mut [u32],
) {
    vectors.run(
        #[inline(always)]
        || {
            for (hashes, buckets) in hashes.chunks(BATCH).zip(buckets.chunks_mut(BATCH)) {
                locate_batch(hashes, left_after, stand_in, buckets);
            }
        },
    );
}

#[inline(always)]
fn locate_batch(hashes: &[u64], left_after: &[u32], stand_in: &[u32], buckets: &mut [u32]) {
    for (bucket, &hash) in buckets.iter_mut().zip(hashes) {
        *bucket = remainder(hash, left_after.len() as u32);
    }
    // The first `unsettled` entries of these arrays are the keys that may still be on a removed bucket.
    let mut key_indices: [u8; BATCH] = std::array::from_fn(|key| key as u8);
    let mut seeds = [0; BATCH];
    let mut drawn = [0; BATCH];
    let mut ranges = [0; BATCH];
    let mut unsettled = hashes.len();
    while unsettled > 0 {
        // Each key is written down, and kept or not without a branch that could be mispredicted.
        let mut kept = 0;
        for at in 0..unsettled {
            let key = usize::from(key_indices[at]);
            let to = kept % BATCH;
            (key_indices[to], seeds[to], drawn[to]) = (key as u8, hashes[key], buckets[key]);
            ranges[to] = left_after[drawn[to] as usize];
            kept += usize::from(ranges[to] > 0);
        }
        unsettled = kept;
        // Whole vectors are faster than a ragged end, whose results are not used.
        for at in 0..unsettled.next_multiple_of(32).min(BATCH) {
            drawn[at] = remainder(draw(seeds[at], drawn[at].into()) >> 1, ranges[at]);
        }
        // A bucket that was removed before the key's own is replaced by its stand-in.
        for ((&key, &(mut bucket)), &range) in key_indices.iter().zip(&drawn).zip(&ranges[..unsettled]) {
            while left_after[bucket as usize] >= range {
                bucket = stand_in[bucket as usize];
            }
            buckets[usize::from(key)] = bucket;
        }
    }
}

/// Returns `number % divisor`. Vectors divide only floats, so the number is taken in two parts;
/// each step then stays below 2^52 and is exact.
#[inline(always)]
fn remainder(number: u64, divisor: u32) -> u32 {
    const LOW: u64 = 1 << 28;
    let divisor = to_float(divisor.into());
    let reduce = |number: f64| number - (number / divisor).trunc() * divisor;
    let high_remainder = reduce(to_float(number / LOW));
    to_integer(reduce(high_remainder * LOW as f64 + to_float(number % LOW)))
}
