//! FlipHash (Masson and Lee, arXiv:2402.17549): jump's guarantees, in under four hashes on average.

use crate::scheme::Kind;
use crate::scheme::contiguous::{self, OPTIONS, Pick};

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "flip",
    summary: "FlipHash: as jump, in constant time",
    options: OPTIONS,
    build: |options| contiguous::scheme(options, Flip),
};

const MOST_TRIES: u64 = 64;

#[derive(Clone)]
struct Flip;

impl Pick for Flip {
    #[inline(always)]
    fn one(&self, hash: u64, count: u32) -> u32 {
        let (count, range) = (u64::from(count), u64::from(count).next_power_of_two());
        let first_hash = rehash(hash, 0, 0);
        let bucket = in_power_of_two(hash, first_hash, range);
        if bucket < count {
            return bucket as u32;
        }
        // The key either lands in the live part of the upper half, or stays where the lower half has it.
        let half = range / 2;
        for attempt in 1..=MOST_TRIES {
            let candidate = rehash(hash, half.ilog2().into(), attempt) & (range - 1);
            if candidate < half {
                break;
            }
            if candidate < count {
                return candidate as u32;
            }
        }
        in_power_of_two(hash, first_hash, half) as u32
    }
}

/// Picks one of `range` buckets, a power of two. The bits below the highest are flipped at random,
/// so that the keys of one bucket spread over the whole upper half when the range doubles.
#[inline(always)]
fn in_power_of_two(hash: u64, first_hash: u64, range: u64) -> u64 {
    let bucket = first_hash & (range - 1);
    let highest_bit = (bucket | 1).ilog2();
    bucket ^ (rehash(hash, highest_bit.into(), 0) & ((1 << highest_bit) - 1))
}

/// The authors' family of hashes, with one member for each bit and attempt.
#[inline(always)]
fn rehash(hash: u64, bit: u64, attempt: u64) -> u64 {
    let z = hash.wrapping_mul(2 * bit + 1);
    let z = (z ^ z >> 27).wrapping_mul(0x3c79_ac49_2ba7_b653).wrapping_mul(2 * attempt + 1);
    let z = (z ^ z >> 33).wrapping_mul(0x1c69_b3f7_4ac4_ae35);
    z ^ z >> 27
}

#[test]
fn matches_the_authors_crate() {
    contiguous::assert_vectors(
        include_str!("../../../../../tests/fixtures/algorithms/flip.csv"),
        "bucket",
        Flip,
    );
}
