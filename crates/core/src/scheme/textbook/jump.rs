//! Jump consistent hash (Lamping and Veach, arXiv:1406.2294): no memory, and about ln n steps.
//!
//! Only the last bucket can go, so losing any other node forces a renumbering.

use crate::scheme::Kind;
use crate::scheme::contiguous::{self, Count, OPTIONS, Pick};
use crate::scheme::tuned::jump::MULTIPLIER;
use crate::scheme::tuned::{self};
use crate::vector::Vectors;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "jump",
    summary: "jump consistent hash; no weights, and only the last node can go cleanly",
    options: OPTIONS,
    build: |options| contiguous::scheme(options, Jump),
};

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

#[derive(Clone)]
pub(in crate::scheme) struct Jump;

impl Pick for Jump {
    #[inline]
    fn one(&self, hash: u64, count: Count) -> u32 {
        jump(hash, count.buckets)
    }

    fn all(&self, hashes: &[u64], count: Count, buckets: &mut [u32]) {
        let count = count.buckets;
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

#[test]
fn matches_the_papers_arithmetic() {
    contiguous::assert_vectors(
        include_str!("../../../../../tests/fixtures/algorithms/jump.csv"),
        "bucket",
        Jump,
    );
    let divergent = include_str!("../../../../../tests/fixtures/algorithms/jump-divergent.csv");
    contiguous::assert_vectors(divergent, "bucket_paper", Jump);
}

#[test]
fn every_vector_path_equals_the_plain_one() {
    let hashes = tuned::some_hashes();
    for vectors in Vectors::available() {
        for count in [1, 2, 10, 1000, 1_000_000] {
            let mut buckets = vec![0; hashes.len()];
            tuned::jump::buckets(vectors, &hashes, count, &mut buckets);
            assert_eq!(
                buckets,
                hashes.iter().map(|&hash| jump(hash, count)).collect::<Vec<_>>(),
                "{vectors:?}, {count}"
            );
        }
    }
}
