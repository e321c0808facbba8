//! Jump consistent hash (Lamping and Veach, arXiv:1406.2294): no memory, and about ln n steps.
//!
//! Only the last bucket can go, so losing any other node forces a renumbering.

use std::sync::Arc;

use crate::error::Result;
use crate::scheme::numbered::{self, Buckets};
use crate::scheme::tuned::jump::MULTIPLIER;
use crate::scheme::tuned::{self};
use crate::scheme::{Algorithm, HASH, Kind};
use crate::spec::{OptionInfo, Options, option};
use crate::vector::Vectors;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "jump",
    summary: "jump consistent hash; no weights, and only the last node can go cleanly",
    options: OPTIONS,
    build: |options| contiguous(options, Jump),
};

pub(super) const OPTIONS: &[OptionInfo] =
    &[HASH, option("gap", "swap", "when an inner node goes: swap the last one in, or close the gap")];

/// Returns the key's bucket in the paper's arithmetic, from which Guava's differs on rare keys.
#[inline]
pub(super) fn jump(mut key: u64, buckets: u32) -> u32 {
    let (mut bucket, mut next) = (0, 0);
    while next < i64::from(buckets) {
        bucket = next;
        key = key.wrapping_mul(MULTIPLIER).wrapping_add(1);
        next = ((bucket + 1) as f64 * (2_147_483_648.0 / ((key >> 33) + 1) as f64)) as i64;
    }
    bucket as u32
}

/// Builds a scheme whose buckets are always 0 to n - 1.
pub(super) fn contiguous(options: &mut Options, pick: impl Pick) -> Result<Arc<dyn Algorithm>> {
    let swaps = options.choice("gap", &[("swap", true), ("close", false)])?;
    numbered::scheme(options, Contiguous { pick, count: 0, swaps })
}

/// A rule that picks one of `count` buckets for a hash, and keeps no state.
pub(super) trait Pick: Clone + Send + Sync + 'static {
    fn one(&self, hash: u64, count: u32) -> u32;

    fn all(&self, hashes: &[u64], count: u32, buckets: &mut [u32]) {
        for (bucket, &hash) in buckets.iter_mut().zip(hashes) {
            *bucket = self.one(hash, count);
        }
    }
}

#[derive(Clone)]
pub(super) struct Jump;

impl Pick for Jump {
    #[inline]
    fn one(&self, hash: u64, count: u32) -> u32 {
        jump(hash, count)
    }

    fn all(&self, hashes: &[u64], count: u32, buckets: &mut [u32]) {
        match Vectors::best() {
            Vectors::PORTABLE => {
                for (bucket, &hash) in buckets.iter_mut().zip(hashes) {
                    *bucket = jump(hash, count);
                }
            }
            vectors => tuned::jump::buckets(vectors, hashes, count, buckets),
        }
    }
}

/// The buckets 0 to `count` - 1, and the rule that picks among them.
#[derive(Clone)]
pub(super) struct Contiguous<F> {
    pub pick: F,
    pub count: u32,
    /// Whether the last node takes the number of an inner one that goes. Otherwise later ones shift.
    pub swaps: bool,
}

impl<F: Pick> Buckets for Contiguous<F> {
    #[inline]
    fn bucket(&self, hash: u64) -> u32 {
        self.pick.one(hash, self.count)
    }

    fn buckets(&self, hashes: &[u64], buckets: &mut [u32]) {
        self.pick.all(hashes, self.count, buckets);
    }

    fn add(&mut self) -> Result<u32> {
        self.count += 1;
        Ok(self.count - 1)
    }

    fn remove(&mut self, bucket: u32, nodes: &mut Vec<u32>) {
        self.count -= 1;
        if self.swaps {
            nodes.swap_remove(bucket as usize)
        } else {
            nodes.remove(bucket as usize)
        };
    }

    fn bytes(&self) -> usize {
        0
    }

    fn renumbering(&self) -> Option<&'static str> {
        Some(if self.swaps {
            "only the last bucket can go, so the last node takes the lost one's number"
        } else {
            "only the last bucket can go, so every later node is renumbered"
        })
    }
}

#[test]
fn matches_the_papers_arithmetic() {
    let empty = |_| Contiguous { pick: Jump, count: 0, swaps: true };
    numbered::assert_vectors(include_str!("../../../tests/fixtures/algorithms/jump.csv"), "bucket", empty);
    numbered::assert_vectors(
        include_str!("../../../tests/fixtures/algorithms/jump-divergent.csv"),
        "bucket_paper",
        empty,
    );
}

#[test]
fn every_vector_path_equals_the_plain_one() {
    let hashes = tuned::some_hashes();
    for vectors in Vectors::available() {
        for count in [1, 2, 10, 1000, 100_000] {
            let mut buckets = vec![0; hashes.len()];
            tuned::jump::buckets(vectors, &hashes, count, &mut buckets);
            assert_eq!(
                buckets,
                Vec::from_iter(hashes.iter().map(|&hash| jump(hash, count))),
                "{vectors:?}, {count}"
            );
        }
    }
}
