//! What a scheme that goes by load is told of the keys.

use std::sync::Arc;

/// These are all the distinct keys that are to be placed, in no order that means anything.
pub struct AllKeys<'a> {
    /// Each key's hash, under the scheme's `hash` option.
    pub hashes: &'a [u64],
    #[doc(hidden)]
    pub requests: Option<&'a Arc<Vec<u64>>>,
    /// Whether `requests` are odds in no unit.
    #[doc(hidden)]
    pub are_shares: bool,
    #[doc(hidden)]
    pub bytes: Option<&'a Arc<Vec<u64>>>,
}

impl AllKeys<'_> {
    /// Each key's requests: a count, or under a law that is not sampled its share of 1. Keys that are all alike have 1.
    pub fn requests(&self) -> Vec<f64> {
        let Some(requests) = self.requests else { return vec![1.0; self.hashes.len()] };
        let unit = if self.are_shares { requests.iter().sum::<u64>() as f64 } else { 1.0 };
        requests.iter().map(|&count| count as f64 / unit).collect()
    }

    /// Each key's size, or 0 where that is not known.
    pub fn bytes(&self) -> Vec<f64> {
        self.bytes.map_or_else(
            || vec![0.0; self.hashes.len()],
            |sizes| sizes.iter().map(|&size| size as f64).collect(),
        )
    }
}
