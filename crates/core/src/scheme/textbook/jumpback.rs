//! JumpBackHash (Ertl, arXiv:2403.18682) with SplitMix64: jump's guarantees in constant expected time.

use std::hint::select_unpredictable;

use crate::hash::splitmix::draw;
use crate::scheme::Kind;
use crate::scheme::contiguous::{self, Count, OPTIONS};
use crate::scheme::tuned::in_few_steps::InFewSteps;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "jumpback",
    summary: "as jump, in constant time",
    options: OPTIONS,
    build: |options| contiguous::scheme(options, JumpBack),
};

#[derive(Clone)]
pub(in crate::scheme) struct JumpBack;

impl InFewSteps for JumpBack {
    /// Each set bit of `ranges` says that the key jumps somewhere between that power of two and the next.
    /// The answer is its last jump that is to a bucket.
    #[inline(always)]
    fn plainly(hash: u64, Count { buckets, range, .. }: Count) -> u32 {
        let words = two_words(hash, 0);
        let ranges = (words[0] ^ words[1]) & (range - 1);
        let mut candidate = last_jump(ranges, words);
        if candidate < buckets {
            return candidate;
        }
        // Only the upper half can reach past the last bucket.
        let mut draws = 0;
        while candidate >= buckets {
            draws += 1;
            let [first, second] = two_words(hash, draws).map(|word| word & (range - 1));
            candidate = select_unpredictable(first < buckets, first, second);
        }
        let half = range / 2;
        select_unpredictable(candidate < half, last_jump(ranges & (half - 1), words), candidate)
    }

    #[inline(always)]
    fn without_branches(hash: u64, Count { buckets, range, .. }: Count) -> u32 {
        let half = range / 2;
        let words = two_words(hash, 0);
        let ranges = words[0] ^ words[1];
        let lower_ranges = ranges & (half - 1);
        let offset = select_unpredictable(lower_ranges.count_ones() % 2 == 1, words[0], words[1]);
        let mut candidate = (ranges & half) + (offset & (half - 1));
        for word in two_words(hash, 1) {
            candidate = select_unpredictable(candidate < buckets, candidate, word & (range - 1));
        }
        select_unpredictable(candidate < half, last_jump(lower_ranges, words), candidate)
    }
}

/// Returns the low and the high half of a draw.
#[inline(always)]
fn two_words(hash: u64, index: u64) -> [u32; 2] {
    let both = draw(hash, index);
    [both as u32, (both >> 32) as u32]
}

/// Returns where the key jumps to in the highest of `ranges`, or 0 if there is none.
#[inline(always)]
fn last_jump(ranges: u32, [low, high]: [u32; 2]) -> u32 {
    let start = 1 << (ranges | 1).ilog2();
    (ranges & start) + (select_unpredictable(ranges.count_ones() % 2 == 1, high, low) & (start - 1))
}

#[test]
fn matches_hash4j() {
    contiguous::assert_vectors(
        include_str!("../../../../../tests/fixtures/algorithms/jumpback.csv"),
        "bucket",
        JumpBack,
    );
}

#[test]
fn every_path_equals_the_plain_one() {
    crate::scheme::tuned::in_few_steps::assert_every_path_is_the_plain_one::<JumpBack>();
}
