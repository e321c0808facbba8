//! The table shape: the hash picks one of m buckets, and a table names the owner.

use strength_reduce::StrengthReducedU64;

use crate::hash::KeyHash;

/// A table lists the owner of each bucket. A hash falls in the bucket at its remainder.
pub struct Table {
    owners: Vec<u32>,
    /// This divides by multiplying, since a 64-bit `%` would cost more than the hash.
    modulus: StrengthReducedU64,
}

impl Table {
    /// `owners` must not be empty. A hash goes to the entry at its remainder by their number.
    pub fn new(mut owners: Vec<u32>) -> Self {
        owners.shrink_to_fit();
        Self { modulus: StrengthReducedU64::new(owners.len() as u64), owners }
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
        (hash % self.modulus) as usize
    }

    #[inline]
    pub fn owner(&self, hash: u64) -> u32 {
        self.owners[self.bucket(hash)]
    }

    pub fn sum_of_owners(&self, key_hash: KeyHash, keys: &[&[u8]]) -> u64 {
        let table = &self.owners[..];
        let size = self.owners.len() as u64;
        // A program with a fixed power of two, as Redis is, masks the hash.
        if size.is_power_of_two() {
            return key_hash.sum_over(keys, |hash| table[(hash & (size - 1)) as usize]);
        }
        let modulus = self.modulus;
        key_hash.sum_over(keys, |hash| table[(hash % modulus) as usize])
    }

    pub fn owners_of(&self, hashes: &[u64], owners: &mut [u32]) {
        // The compiler can keep these copies in registers.
        let table = &self.owners[..];
        let modulus = self.modulus;
        for (owner, &hash) in owners.iter_mut().zip(hashes) {
            *owner = table[(hash % modulus) as usize];
        }
    }
}
