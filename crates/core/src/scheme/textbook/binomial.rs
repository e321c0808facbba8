//! BinomialHash (Coluzzi et al., arXiv:2406.19836): as jump, in a bounded number of draws.
//!
//! The bound has a price: just above a power of two, the newest buckets get up to 2^-tries too little.

use crate::hash::splitmix::draw;
use crate::scheme::contiguous::{self, Count, GAP, Pick};
use crate::scheme::{HASH, Kind};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "binomial",
    summary: "BinomialHash: as jump, in bounded time, with slightly unequal shares",
    options: &[HASH, GAP, option("tries", "5", "draws before a key falls back on the lower half")],
    build: |options| {
        let tries = options.integer("tries", 1..=64)? as i32;
        contiguous::scheme(options, Binomial { tries })
    },
};

#[derive(Clone)]
struct Binomial {
    tries: i32,
}

impl Pick for Binomial {
    #[inline(always)]
    fn one(&self, hash: u64, count: Count) -> u32 {
        let (count, range) = (u64::from(count.buckets), u64::from(count.range));
        let half = range / 2;
        let mut rehashed = hash;
        for _ in 0..self.tries {
            let candidate = in_power_of_two(rehashed, range);
            if candidate < half {
                break;
            }
            if candidate < count {
                return candidate as u32;
            }
            rehashed = draw(rehashed, range - 1);
        }
        in_power_of_two(hash, half) as u32
    }

    fn unequal_shares(&self, count: usize) -> Option<Vec<f64>> {
        if count.is_power_of_two() {
            return None;
        }
        let range = count.next_power_of_two();
        let nodes = count as f64;
        let half = range / 2;
        let all_tries_miss = libm::pow(1.0 - nodes / range as f64, self.tries.into());
        let lower = (1.0 + all_tries_miss * (count - half) as f64 / half as f64) / nodes;
        let upper = (1.0 - all_tries_miss) / nodes;
        Some((0..count).map(|bucket| if bucket < half { lower } else { upper }).collect())
    }
}

/// Picks one of `range` buckets, a power of two. The hash picks the level of the tree, and a draw the place in it.
#[inline(always)]
fn in_power_of_two(hash: u64, range: u64) -> u64 {
    let bucket = hash & (range - 1);
    if bucket < 2 {
        return bucket;
    }
    let start = 1 << bucket.ilog2();
    start + (draw(hash, start - 1) & (start - 1))
}

#[test]
fn matches_the_authors_implementation() {
    contiguous::assert_vectors(
        include_str!("../../../../../tests/fixtures/algorithms/binomial.csv"),
        "bucket",
        Binomial { tries: 5 },
    );
}

#[test]
fn the_stated_shares_are_those_of_counted_keys() {
    let binomial = Binomial { tries: 2 };
    let mut counts = [0.0; 9];
    for key in 0..1_000_000 {
        counts[binomial.one(draw(7, key), Count::new(9)) as usize] += 1e-6;
    }
    for (counted, stated) in counts.into_iter().zip(binomial.unequal_shares(9).unwrap()) {
        // The noise is 0.0003, and the last bucket is 0.02 short.
        assert!((counted - stated).abs() < 0.0015, "{counted} against {stated}");
    }
}
