//! Jump hash, stepping many keys together until the last has jumped past the end.

use super::{to_float, to_integer};
use crate::vector::Vectors;

/// This is the multiplier of the random number generator in Lamping and Veach's paper.
pub(in crate::scheme) const MULTIPLIER: u64 = 2_862_933_555_777_941_757;
const LANES: usize = 32;

/// Writes the bucket of each hash, out of `count`.
pub(in crate::scheme) fn buckets(vectors: Vectors, hashes: &[u64], count: u32, buckets: &mut [u32]) {
    vectors.run(
        #[inline(always)]
        || {
            for (hashes, buckets) in hashes.chunks(LANES).zip(buckets.chunks_mut(LANES)) {
                let mut keys = [0; LANES];
                keys[..hashes.len()].copy_from_slice(hashes);
                let found = jump_together(keys, count.into());
                for (bucket, found) in buckets.iter_mut().zip(found) {
                    *bucket = to_integer(found);
                }
            }
        },
    );
}

/// Bucket numbers stay floats, which hold them exactly.
#[inline(always)]
fn jump_together(mut keys: [u64; LANES], count: f64) -> [f64; LANES] {
    let mut last_inside = [0.0; LANES];
    let mut reached = [0.0; LANES];
    loop {
        let mut any_inside = 0;
        for lane in 0..LANES {
            keys[lane] = keys[lane].wrapping_mul(MULTIPLIER).wrapping_add(1);
            let divisor = to_float(keys[lane] >> 33) + 1.0;
            // Jumps only go up, so a key that has left never comes back.
            reached[lane] = ((reached[lane] + 1.0) * (2_147_483_648.0 / divisor)).trunc();
            last_inside[lane] = if reached[lane] < count { reached[lane] } else { last_inside[lane] };
            any_inside |= u64::from(reached[lane] < count);
        }
        if any_inside == 0 {
            return last_inside;
        }
    }
}
