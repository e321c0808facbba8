//! MementoHash (Coluzzi et al., arXiv:2306.09783): jump, and a memory of the buckets removed.

use rustc_hash::FxHashMap;

use super::jump::Jump;
use crate::error::Result;
use crate::hash::splitmix::draw;
use crate::memory::hash_table_bytes;
use crate::scheme::contiguous::{Count, Pick};
use crate::scheme::numbered::{self, BuiltInBuckets};
use crate::scheme::{Buckets, HASH, Kind};

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "memento",
    summary: "MementoHash: jump from which any node can go; no weights",
    options: &[HASH],
    build: |options| numbered::scheme(options, Memento::default()),
};

#[derive(Clone, Default)]
struct Memento {
    size: u32,
    /// The buckets below `size` that were removed. As in the authors' code, this is a hash table.
    holes: FxHashMap<u32, Hole>,
    /// It has a meaning only while there are holes.
    newest_hole: u32,
    /// The most that `holes` has had room for, which settles its memory.
    most_room: usize,
}

#[derive(Clone, Copy)]
struct Hole {
    /// How many buckets were left just after it was made.
    left_after: u32,
    /// The hole that was made before it.
    previous: u32,
}

impl Memento {
    /// Leads from the bucket that jump picked to a live one.
    #[inline(always)]
    fn past_holes(&self, hash: u64, mut bucket: u32) -> u32 {
        let mut hole = self.holes.get(&bucket);
        while let Some(&Hole { left_after: left, .. }) = hole {
            bucket = ((draw(hash, bucket.into()) >> 1) % u64::from(left)) as u32;
            hole = self.holes.get(&bucket);
            // A bucket that was removed before the key's own is replaced by its stand-in.
            while let Some(earlier) = hole.filter(|other| other.left_after >= left) {
                bucket = earlier.left_after;
                hole = self.holes.get(&bucket);
            }
        }
        bucket
    }
}

impl Buckets for Memento {
    #[inline(always)]
    fn bucket(&self, hash: u64) -> u32 {
        self.past_holes(hash, Jump.one(hash, Count::new(self.size)))
    }

    fn buckets(&self, hashes: &[u64], buckets: &mut [u32]) {
        Jump.all(hashes, Count::new(self.size), buckets);
        for (bucket, &hash) in buckets.iter_mut().zip(hashes) {
            *bucket = self.past_holes(hash, *bucket);
        }
    }

    fn add(&mut self) -> Result<u32> {
        let bucket = self.newest_hole;
        if let Some(hole) = self.holes.remove(&bucket) {
            self.newest_hole = hole.previous;
            return Ok(bucket);
        }
        self.size += 1;
        Ok(self.size - 1)
    }

    fn remove(&mut self, bucket: u32) -> Result<()> {
        if self.holes.is_empty() && bucket == self.size - 1 {
            self.size -= 1;
        } else {
            let left_after = self.size - self.holes.len() as u32 - 1;
            self.holes.insert(bucket, Hole { left_after, previous: self.newest_hole });
            self.newest_hole = bucket;
            self.most_room = self.most_room.max(self.holes.capacity());
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        hash_table_bytes::<(u32, Hole)>(self.most_room)
    }
}

impl BuiltInBuckets for Memento {}

#[test]
fn matches_the_authors_implementation() {
    numbered::assert_vectors(
        include_str!("../../../../../tests/fixtures/algorithms/memento.csv"),
        "bucket",
        |_| Memento::default(),
    );
}
