//! Power consistent hash (Leu, arXiv:2307.12448): jump's guarantees, in under three draws on average.

use std::hint::select_unpredictable;

use crate::hash::splitmix::draw;
use crate::scheme::Kind;
use crate::scheme::contiguous::{self, Count, OPTIONS};
use crate::scheme::tuned::in_few_steps::InFewSteps;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "power",
    summary: "power consistent hash: as jump, in constant time",
    options: OPTIONS,
    build: |options| contiguous::scheme(options, Power),
};

#[derive(Clone)]
pub(in crate::scheme) struct Power;

impl InFewSteps for Power {
    const BREAK_EVEN_PERCENT: u32 = 35;

    #[inline(always)]
    fn plainly(hash: u64, count: Count) -> u32 {
        let (count, range) = (u64::from(count.buckets), u64::from(count.range));
        let bucket = in_power_of_two(hash, range);
        if bucket < count {
            return bucket as u32;
        }
        // The key jumps as under jump hash, but starts from the top of the lower half.
        let half = range / 2;
        let seed = draw(hash, 32 + u64::from(half.ilog2()));
        let mut bucket = half - 1;
        for attempt in 0.. {
            let dividend = (bucket + 1) << 32;
            let divisor = (draw(seed, attempt) >> 32) + 1;
            // Most keys stop at once, and a product tells that sooner than the quotient would.
            if dividend >= count * divisor {
                break;
            }
            bucket = dividend / divisor;
        }
        select_unpredictable(bucket >= half, bucket, in_power_of_two(hash, half)) as u32
    }

    #[inline(always)]
    fn without_branches(hash: u64, count: Count) -> u32 {
        let (count, half) = (u64::from(count.buckets), u64::from(count.range / 2));
        let top_bit = u64::from(half.trailing_zeros());
        let in_upper_half = (hash & half) + (draw(hash, top_bit) & (half - 1));
        let first_divisor = (draw(draw(hash, 32 + top_bit), 0) >> 32) + 1;
        // A key past the last bucket falls back to the lower half if its first jump leaves at once.
        let if_past = select_unpredictable(half << 32 >= count * first_divisor, 0, count);
        let candidate = select_unpredictable(in_upper_half < count, in_upper_half, if_past);
        select_unpredictable(candidate < half, in_power_of_two(hash, half), candidate) as u32
    }
}

/// Picks one of `range` buckets, a power of two. The hash picks the highest bit, and a draw the rest.
#[inline(always)]
fn in_power_of_two(hash: u64, range: u64) -> u64 {
    let bucket = hash & (range - 1);
    // Buckets 0 and 1 have no lower bits, and so stay as they are.
    let top = (bucket | 1).ilog2();
    (bucket & 1 << top) + (draw(hash, top.into()) & ((1 << top) - 1))
}

#[test]
fn matches_the_supsi_engine() {
    contiguous::assert_vectors(
        include_str!("../../../../../tests/fixtures/algorithms/power.csv"),
        "bucket",
        Power,
    );
}

#[test]
fn every_path_equals_the_plain_one() {
    crate::scheme::tuned::in_few_steps::assert_every_path_is_the_plain_one::<Power>();
}
