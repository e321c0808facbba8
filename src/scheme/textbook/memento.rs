//! MementoHash (Coluzzi et al., arXiv:2306.09783): jump, and a memory of the buckets removed.

use std::collections::BTreeMap;

use super::jump::{Jump, Pick};
use crate::error::Result;
use crate::hash::splitmix::draw;
use crate::scheme::numbered::{self, Buckets};
use crate::scheme::{HASH, Kind};

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "memento",
    summary: "MementoHash: jump from which any node can go; no weights",
    options: &[HASH],
    build: |options| numbered::scheme(options, Memento::default()),
};

#[derive(Clone, Default)]
struct Memento {
    size: u32,
    /// For each hole, how many buckets were left just after it was made.
    left_after: BTreeMap<u32, u32>,
    /// The holes, newest last.
    holes: Vec<u32>,
}

impl Memento {
    /// Leads from the bucket that jump picked to a live one.
    #[inline]
    fn past_holes(&self, hash: u64, mut bucket: u32) -> u32 {
        while let Some(&left) = self.left_after.get(&bucket) {
            bucket = ((draw(hash, bucket.into()) >> 1) % u64::from(left)) as u32;
            while let Some(&stand_in) = self.left_after.get(&bucket).filter(|&&stand_in| stand_in >= left) {
                bucket = stand_in;
            }
        }
        bucket
    }
}

impl Buckets for Memento {
    #[inline]
    fn bucket(&self, hash: u64) -> u32 {
        self.past_holes(hash, Jump.one(hash, self.size))
    }

    fn buckets(&self, hashes: &[u64], buckets: &mut [u32]) {
        Jump.all(hashes, self.size, buckets);
        for (bucket, &hash) in buckets.iter_mut().zip(hashes) {
            *bucket = self.past_holes(hash, *bucket);
        }
    }

    fn add(&mut self) -> Result<u32> {
        if let Some(hole) = self.holes.pop() {
            self.left_after.remove(&hole);
            return Ok(hole);
        }
        self.size += 1;
        Ok(self.size - 1)
    }

    fn remove(&mut self, bucket: u32, _nodes: &mut Vec<u32>) {
        if self.holes.is_empty() && bucket == self.size - 1 {
            self.size -= 1;
        } else {
            self.holes.push(bucket);
            self.left_after.insert(bucket, self.size - self.holes.len() as u32);
        }
    }

    fn bytes(&self) -> usize {
        3 * size_of::<u32>() * self.holes.len()
    }
}

#[test]
fn matches_the_authors_implementation() {
    numbered::assert_vectors(
        include_str!("../../../tests/fixtures/algorithms/memento.csv"),
        "bucket",
        |_| Memento::default(),
    );
}
