//! AnchorHash in rounds: every key that is still on a removed bucket draws again, all together.

use super::{UNITS, to_float};
use crate::hash::splitmix::draw;
use crate::vector::Vectors;

const BATCH: usize = 256;

/// Takes the arrays that `scheme/anchor.rs` describes, which are shorter than 2^24.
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
                settle(hashes, left_after, stand_in, buckets);
            }
        },
    );
}

#[inline(always)]
fn settle(hashes: &[u64], left_after: &[u32], stand_in: &[u32], buckets: &mut [u32]) {
    for (bucket, &hash) in buckets.iter_mut().zip(hashes) {
        *bucket = remainder(hash, left_after.len() as u32);
    }
    let mut places: [u8; BATCH] = std::array::from_fn(|place| place as u8);
    let (mut seeds, mut drawn, mut ranges) = ([0; BATCH], [0; BATCH], [0; BATCH]);
    let mut unsettled = hashes.len();
    while unsettled > 0 {
        // Each key is written down, and kept or not without a branch that could be mispredicted.
        let mut kept = 0;
        for at in 0..unsettled {
            let (place, to) = (usize::from(places[at]), kept % BATCH);
            (places[to], seeds[to], drawn[to]) = (place as u8, hashes[place], buckets[place]);
            ranges[to] = left_after[drawn[to] as usize];
            kept += usize::from(ranges[to] > 0);
        }
        unsettled = kept;
        // Whole vectors are faster than a ragged end, whose results are not used.
        for at in 0..unsettled.next_multiple_of(32).min(BATCH) {
            drawn[at] = remainder(draw(seeds[at], drawn[at].into()) >> 1, ranges[at]);
        }
        for ((&place, &(mut bucket)), &range) in places.iter().zip(&drawn).zip(&ranges[..unsettled]) {
            while left_after[bucket as usize] >= range {
                bucket = stand_in[bucket as usize];
            }
            buckets[usize::from(place)] = bucket;
        }
    }
}

/// Vectors divide only floats. In two steps, each number stays below 2^52 and so is exact.
#[inline(always)]
fn remainder(number: u64, divisor: u32) -> u32 {
    const LOW: u64 = 1 << 28;
    let divisor = to_float(divisor.into());
    let reduce = |number: f64| number - (number / divisor).trunc() * divisor;
    (reduce(reduce(to_float(number / LOW)) * LOW as f64 + to_float(number % LOW)) + UNITS).to_bits() as u32
}
