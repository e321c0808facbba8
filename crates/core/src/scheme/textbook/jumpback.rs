//! JumpBackHash (Ertl, arXiv:2403.18682) with SplitMix64: jump's guarantees in constant expected time.

use crate::hash::splitmix::draw;
use crate::scheme::Kind;
use crate::scheme::contiguous::{self, OPTIONS, Pick};

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "jumpback",
    summary: "as jump, in constant time",
    options: OPTIONS,
    build: |options| contiguous::scheme(options, JumpBack),
};

#[derive(Clone)]
struct JumpBack;

impl Pick for JumpBack {
    #[inline(always)]
    fn one(&self, hash: u64, count: u32) -> u32 {
        jump_back(hash, count)
    }
}

/// Each set bit of `ranges` says that the key jumps somewhere between that power of two and
/// the next. The answer is its last jump below `buckets`.
#[inline(always)]
fn jump_back(key: u64, buckets: u32) -> u32 {
    let word = |index: u64| (draw(key, index / 2) >> (index % 2 * 32)) as u32;
    let low = word(0);
    let high = word(1);
    let mut ranges = (low ^ high) & (buckets.next_power_of_two() - 1);
    let mut next_word = 2;
    while ranges != 0 {
        let start = 1 << ranges.ilog2();
        let mut candidate = start + (if ranges.count_ones() % 2 == 1 { high } else { low } & (start - 1));
        while candidate >= buckets {
            candidate = word(next_word) & (2 * start - 1);
            next_word += 1;
        }
        if candidate >= start {
            return candidate;
        }
        ranges ^= start;
    }
    0
}

#[test]
fn matches_hash4j() {
    contiguous::assert_vectors(
        include_str!("../../../../../tests/fixtures/algorithms/jumpback.csv"),
        "bucket",
        JumpBack,
    );
}
