//! The trait of algorithms that map a hash to a bucket's number.

use crate::error::Result;

/// A set of live buckets, which starts empty and changes in place. Jump, Anchor and Memento are such sets.
///
/// shardlab adds a bucket for each node, and keeps track of which node each stands for. It clones the
/// set before a change, so a clone must share nothing that changes. See [`register_buckets`](crate::register_buckets).
pub trait Buckets: Clone + Send + Sync + 'static {
    /// Set this if the buckets are always 0 to n − 1, as jump's are. [`Buckets::remove`] is then given only the
    /// last one. The scheme gains the option `gap`, which says how the nodes are renumbered when another goes.
    const CAN_ONLY_LOSE_LAST: bool = false;

    /// Returns the live bucket that owns a key's hash.
    fn bucket(&self, hash: u64) -> u32;

    /// Adds a bucket, and returns its number. A set that is full returns [`Error::unsupported`](crate::Error::unsupported).
    fn add(&mut self) -> Result<u32>;

    /// Removes a live bucket.
    fn remove(&mut self, bucket: u32) -> Result<()>;

    /// Returns the bytes that the set holds on the heap, with the spare room of its lists.
    fn bytes(&self) -> usize;

    /// As [`Buckets::bucket`] on each hash. Override it if a batch can be looked up faster.
    fn buckets(&self, hashes: &[u64], buckets: &mut [u32]) {
        for (bucket, &hash) in buckets.iter_mut().zip(hashes) {
            *bucket = self.bucket(hash);
        }
    }

    /// Returns the bucket that a key tries for a further copy, at attempts 1, 2, 3 and so on. One that is
    /// not live, or that has a copy already, is passed over. By default there is no order, and so no `replicas`.
    fn copy(&self, _hash: u64, _attempt: u32) -> Option<u32> {
        None
    }
}
