//! What lets a peer crate hash the very bytes that shardlab does, with the same function.

use std::hash::{BuildHasher, Hash, Hasher};

use hashring::HashRing;
use shardlab::Node;

/// This hasher gives the xxh3 of the single write that [`Bytes`] and [`Point`] make, under a mask.
#[derive(Clone, Default)]
pub struct OneShot<const MASK: u64 = { u64::MAX }>(u64);

impl<const MASK: u64> Hasher for OneShot<MASK> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = xxhash_rust::xxh3::xxh3_64(bytes) & MASK;
    }

    /// Some peers write a seed first. It is ignored, since mixing it in would only slow them.
    #[inline]
    fn write_u32(&mut self, _seed: u32) {}

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

impl<const MASK: u64> BuildHasher for OneShot<MASK> {
    type Hasher = Self;

    fn build_hasher(&self) -> Self {
        Self(0)
    }
}

/// This key hashes as its bytes alone, where a slice would write its length first.
#[derive(PartialEq, Eq)]
pub struct Bytes<'a>(pub &'a [u8]);

impl Hash for Bytes<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.0);
    }
}

/// A point is one virtual node on the peer's ring.
pub struct Point {
    label: String,
    pub node: usize,
}

impl Hash for Point {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.label.as_bytes());
    }
}

/// Builds the `hashring` crate's ring with the labels of shardlab's.
pub fn peer_ring<const MASK: u64>(nodes: &[Node], vnodes: usize) -> HashRing<Point, OneShot<MASK>> {
    let mut ring = HashRing::with_hasher(OneShot::default());
    let mut points = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        for number in 1..=vnodes {
            points.push(Point { label: format!("{}#{number}", node.name), node: index });
        }
    }
    ring.batch_add(points);
    ring
}
