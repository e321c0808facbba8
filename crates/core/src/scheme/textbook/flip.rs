//! FlipHash (Masson and Lee, arXiv:2402.17549): jump's guarantees, in under four hashes on average.

use std::hint::select_unpredictable;

use crate::scheme::Kind;
use crate::scheme::contiguous::{self, Count, OPTIONS};
use crate::scheme::tuned::in_few_steps::InFewSteps;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "flip",
    summary: "FlipHash: as jump, in constant time",
    options: OPTIONS,
    build: |options| contiguous::scheme(options, Flip),
};

const MOST_TRIES: u64 = 64;

#[derive(Clone)]
pub(in crate::scheme) struct Flip;

impl InFewSteps for Flip {
    #[inline(always)]
    fn plainly(hash: u64, count: Count) -> u32 {
        let (count, range) = (u64::from(count.buckets), u64::from(count.range));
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

    #[inline(always)]
    fn without_branches(hash: u64, count: Count) -> u32 {
        let (count, range) = (u64::from(count.buckets), u64::from(count.range));
        let half = range / 2;
        let top_bit = half.trailing_zeros().into();
        let first_hash = rehash(hash, 0, 0);
        // It is right for a key in the upper half, and stays in the lower half for any other.
        let mut candidate = (first_hash & (range - 1)) ^ (rehash(hash, top_bit, 0) & (half - 1));
        for attempt in [1, 2] {
            candidate = select_unpredictable(
                candidate < count,
                candidate,
                rehash(hash, top_bit, attempt) & (range - 1),
            );
        }
        select_unpredictable(candidate < half, in_power_of_two(hash, first_hash, half), candidate) as u32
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

#[test]
fn every_path_equals_the_plain_one() {
    crate::scheme::tuned::in_few_steps::assert_every_path_is_the_plain_one::<Flip>();
}
