//! AnchorHash (Mendelson et al., arXiv:1812.09674): any node can go, within a fixed capacity.
//!
//! A lookup takes about 1 + ln(capacity / n) draws. Memory is 20 bytes times the capacity.

use crate::error::{Result, unsupported};
use crate::hash::splitmix::draw;
use crate::modulus::Modulus;
use crate::scheme::capacity::{CAPACITY, Capacity};
use crate::scheme::numbered::{self, BuiltInBuckets};
use crate::scheme::{Buckets, HASH, Kind, tuned};
use crate::vector::Vectors;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "anchor",
    summary: "AnchorHash; no weights, and no more nodes than its capacity",
    options: &[HASH, CAPACITY],
    build: |options| {
        let capacity = Capacity::from_options(options)?;
        numbered::scheme(options, Anchor::empty(capacity, 0))
    },
};

/// The paper's arrays A, K, W and L, and its stack R. They are filled at the first `add`.
#[derive(Clone)]
pub(in crate::scheme) struct Anchor {
    option: Capacity,
    capacity: u32,
    modulus: Modulus,
    /// For a removed bucket, how many were left just after it went. For a live one it is 0.
    left_after: Vec<u32>,
    /// For a removed bucket, the bucket that took its place in `working`.
    stand_in: Vec<u32>,
    /// The live buckets come first.
    working: Vec<u32>,
    place_in_working: Vec<u32>,
    /// The removed buckets, from the one that will come back last. Only `capacity - live` are in use.
    removed: Vec<u32>,
    live: usize,
}

impl Anchor {
    fn empty(option: Capacity, capacity: u32) -> Self {
        Self {
            option,
            capacity,
            modulus: Modulus::new(capacity.max(1).into()),
            left_after: Vec::new(),
            stand_in: Vec::new(),
            working: Vec::new(),
            place_in_working: Vec::new(),
            removed: Vec::new(),
            live: 0,
        }
    }

    fn removed_count(&self) -> usize {
        self.capacity as usize - self.live
    }
}

impl Buckets for Anchor {
    #[inline(always)]
    fn bucket(&self, hash: u64) -> u32 {
        let mut bucket = self.modulus.remainder(hash) as usize;
        while let left @ 1.. = self.left_after[bucket] {
            bucket = ((draw(hash, bucket as u64) >> 1) % u64::from(left)) as usize;
            while self.left_after[bucket] >= left {
                bucket = self.stand_in[bucket] as usize;
            }
        }
        bucket as u32
    }

    fn buckets(&self, hashes: &[u64], buckets: &mut [u32]) {
        match Vectors::best() {
            Vectors::PORTABLE => {
                for (bucket, &hash) in buckets.iter_mut().zip(hashes) {
                    *bucket = self.bucket(hash);
                }
            }
            vectors => tuned::anchor::buckets(vectors, hashes, &self.left_after, &self.stand_in, buckets),
        }
    }

    fn add(&mut self) -> Result<u32> {
        if self.working.is_empty() {
            let identity = || (0..self.capacity).collect();
            let removed = (0..self.capacity).rev().collect();
            *self = Self {
                left_after: identity(),
                stand_in: identity(),
                working: identity(),
                place_in_working: identity(),
                removed,
                ..*self
            };
        }
        if self.removed_count() == 0 {
            unsupported!("all {} buckets of the anchor are in use; raise `capacity`", self.capacity);
        }
        let live = self.live;
        let bucket = self.removed[self.removed_count() - 1];
        self.live += 1;
        self.left_after[bucket as usize] = 0;
        self.stand_in[bucket as usize] = bucket;
        self.place_in_working[self.working[live] as usize] = live as u32;
        self.working[self.place_in_working[bucket as usize] as usize] = bucket;
        Ok(bucket)
    }

    fn remove(&mut self, bucket: u32) -> Result<()> {
        let top = self.removed_count();
        self.removed[top] = bucket;
        self.live -= 1;
        let live = self.live;
        let last = self.working[live];
        let place = self.place_in_working[bucket as usize];
        self.left_after[bucket as usize] = live as u32;
        self.stand_in[bucket as usize] = last;
        self.working[place as usize] = last;
        self.place_in_working[last as usize] = place;
        Ok(())
    }

    fn bytes(&self) -> usize {
        5 * size_of::<u32>() * self.capacity as usize
    }
}

impl BuiltInBuckets for Anchor {
    fn sized_for(&self, nodes: usize) -> Result<Self> {
        Ok(Self::empty(self.option, self.option.buckets_for(nodes)?))
    }
}

#[test]
fn matches_the_authors_implementation() {
    let empty = |capacity| Anchor::empty(Capacity::PerNode(1), capacity);
    numbered::assert_vectors(
        include_str!("../../../../../tests/fixtures/algorithms/anchor.csv"),
        "bucket",
        empty,
    );
}

#[test]
fn every_vector_path_equals_the_plain_one() {
    let hashes = tuned::some_hashes();
    for (capacity, nodes) in [(1, 1), (1024, 10), (1000, 1000), (10_000_000, 50)] {
        let mut anchor = Anchor::empty(Capacity::PerNode(1), capacity);
        (0..nodes).for_each(|_| drop(anchor.add()));
        (1..nodes).step_by(3).for_each(|bucket| anchor.remove(bucket).unwrap());
        let plain: Vec<_> = hashes.iter().map(|&hash| anchor.bucket(hash)).collect();
        for vectors in Vectors::available() {
            let mut buckets = vec![0; hashes.len()];
            tuned::anchor::buckets(vectors, &hashes, &anchor.left_after, &anchor.stand_in, &mut buckets);
            assert_eq!(buckets, plain, "{vectors:?}, {nodes} of {capacity}");
        }
    }
}
