//! MementoHash (Coluzzi et al., arXiv:2306.09783): jump, and a memory of the buckets removed.

use std::collections::BTreeMap;

use super::jump::jump;
use super::numbered::{self, Buckets};
use super::{HASH, Kind};
use crate::error::Result;
use crate::hash::splitmix::draw;

pub(super) const KIND: Kind = Kind {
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

impl Buckets for Memento {
    #[inline]
    fn bucket(&self, hash: u64) -> u32 {
        let mut bucket = jump(hash, self.size);
        while let Some(&left) = self.left_after.get(&bucket) {
            bucket = ((draw(hash, bucket.into()) >> 1) % u64::from(left)) as u32;
            while let Some(&stand_in) = self.left_after.get(&bucket).filter(|&&stand_in| stand_in >= left) {
                bucket = stand_in;
            }
        }
        bucket
    }

    fn add(&mut self) -> Result<u32> {
        let bucket = self.holes.pop().unwrap_or(self.size);
        self.size += u32::from(self.left_after.remove(&bucket).is_none());
        Ok(bucket)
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
    numbered::assert_vectors(include_str!("../../tests/fixtures/algorithms/memento.csv"), "bucket", |_| {
        Memento::default()
    });
}
