//! DxHash (Dong and Wang, arXiv:2107.07930): a key draws buckets until it finds a live one.
//!
//! A lookup takes capacity / n draws. Memory is a bit for each bucket, and a stack of those removed.

use crate::error::{Result, unsupported};
use crate::hash::splitmix::draw;
use crate::scheme::capacity::{CAPACITY, Capacity};
use crate::scheme::numbered::{self, BuiltInBuckets};
use crate::scheme::{Buckets, HASH, Kind};

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "dx",
    summary: "DxHash; no weights, and no more nodes than its capacity",
    options: &[HASH, CAPACITY],
    build: |options| {
        let capacity = Capacity::from_options(options)?;
        numbered::scheme(options, Dx::empty(capacity, 0))
    },
};

#[derive(Clone)]
struct Dx {
    option: Capacity,
    capacity: u32,
    /// There is a bit for each bucket, set if it is live.
    live: Vec<u64>,
    /// The buckets that were removed, newest last.
    removed: Vec<u32>,
    /// The buckets from this one on have never been used. They lie at the bottom of the stack, in order.
    first_unused: u32,
}

impl Dx {
    fn empty(option: Capacity, capacity: u32) -> Self {
        let live = vec![0; capacity.div_ceil(64) as usize];
        Self { option, capacity, live, removed: Vec::new(), first_unused: 0 }
    }

    fn flip(&mut self, bucket: u32) {
        self.live[bucket as usize / 64] ^= 1 << (bucket % 64);
    }
}

impl Buckets for Dx {
    #[inline(always)]
    fn bucket(&self, hash: u64) -> u32 {
        let mut attempt = 0;
        loop {
            let bucket = draw(hash, attempt) % u64::from(self.capacity);
            if self.live[bucket as usize / 64] >> (bucket % 64) & 1 == 1 {
                return bucket as u32;
            }
            attempt += 1;
        }
    }

    fn add(&mut self) -> Result<u32> {
        let bucket = match self.removed.pop() {
            Some(bucket) => bucket,
            None if self.first_unused < self.capacity => {
                self.first_unused += 1;
                self.first_unused - 1
            }
            None => unsupported!("all {} buckets are in use; raise `capacity`", self.capacity),
        };
        self.flip(bucket);
        Ok(bucket)
    }

    fn remove(&mut self, bucket: u32) -> Result<()> {
        self.flip(bucket);
        self.removed.push(bucket);
        Ok(())
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.live) + self.removed.capacity() * size_of::<u32>()
    }
}

impl BuiltInBuckets for Dx {
    fn sized_for(&self, nodes: usize) -> Result<Self> {
        Ok(Self::empty(self.option, self.option.buckets_for(nodes)?))
    }
}

#[test]
fn matches_the_supsi_engine() {
    let empty = |capacity| Dx::empty(Capacity::PerNode(1), capacity);
    numbered::assert_vectors(
        include_str!("../../../../../tests/fixtures/algorithms/dx.csv"),
        "bucket",
        empty,
    );
}
