//! The table shape: the hash picks one of m buckets, and a table names the owner.

use crate::hash::KeyHash;
use crate::modulus::Modulus;

/// A table lists the owner of each bucket. A hash falls in the bucket at its remainder.
pub struct Table {
    owners: Vec<u32>,
    modulus: Modulus,
    /// Whether each bucket's owner is its own number, as under plain modulo. The table then need not be read.
    is_in_list_order: bool,
}

impl Table {
    /// `owners` must not be empty. A hash goes to the entry at its remainder by their number.
    pub fn new(mut owners: Vec<u32>) -> Self {
        owners.shrink_to_fit();
        let is_in_list_order = owners.iter().copied().eq(0..owners.len() as u32);
        Self { modulus: Modulus::new(owners.len() as u64), is_in_list_order, owners }
    }

    /// Lists each node as many times as it says.
    pub fn repeating(entries: impl Iterator<Item = (u32, u64)>) -> Self {
        Self::new(entries.flat_map(|(node, times)| std::iter::repeat_n(node, times as usize)).collect())
    }

    pub fn owners(&self) -> &[u32] {
        &self.owners
    }

    #[inline]
    pub fn bucket(&self, hash: u64) -> usize {
        self.modulus.remainder(hash) as usize
    }

    pub fn buckets(&self, hashes: &[u64], buckets: &mut [u32]) {
        for (bucket, &hash) in buckets.iter_mut().zip(hashes) {
            *bucket = self.bucket(hash) as u32;
        }
    }

    #[inline(always)]
    pub fn owner(&self, hash: u64) -> u32 {
        let bucket = self.bucket(hash);
        if self.is_in_list_order { bucket as u32 } else { self.owners[bucket] }
    }

    pub fn sum_of_owners(&self, key_hash: KeyHash, keys: &[&[u8]]) -> u64 {
        let table = &self.owners[..];
        let size = self.owners.len() as u64;
        // A program with a fixed power of two, as Redis is, masks the hash.
        if size.is_power_of_two() {
            return key_hash.sum_over(keys, |hash| table[(hash & (size - 1)) as usize]);
        }
        key_hash.sum_over(keys, |hash| self.owner(hash))
    }

    pub fn owners_of(&self, hashes: &[u64], owners: &mut [u32]) {
        for (owner, &hash) in owners.iter_mut().zip(hashes) {
            *owner = self.owner(hash);
        }
    }
}
