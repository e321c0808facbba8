//! Schemes whose buckets are always 0 to n - 1, as jump's are, and that keep nothing but n.

use std::sync::Arc;

use super::numbered::{self, BuiltInBuckets};
use super::renumbering::Renumbering;
use super::{Algorithm, Buckets, HASH};
use crate::error::Result;
use crate::spec::{OptionInfo, Options, option};

pub(super) const GAP: OptionInfo =
    option("gap", "swap", "when an inner node goes: swap the last one in, or close the gap");
pub(super) const OPTIONS: &[OptionInfo] = &[HASH, GAP];

/// A rule that picks one of `count` buckets for a hash.
pub(super) trait Pick: Clone + Send + Sync + 'static {
    fn one(&self, hash: u64, count: u32) -> u32;

    fn all(&self, hashes: &[u64], count: u32, buckets: &mut [u32]) {
        for (bucket, &hash) in buckets.iter_mut().zip(hashes) {
            *bucket = self.one(hash, count);
        }
    }

    /// Returns the share of each of `count` buckets, if they are not all the same.
    fn unequal_shares(&self, _count: usize) -> Option<Vec<f64>> {
        None
    }
}

pub(super) fn scheme(options: &mut Options, pick: impl Pick) -> Result<Arc<dyn Algorithm>> {
    let renumbering = read_gap(options)?;
    numbered::scheme(options, Contiguous { pick, count: 0, renumbering })
}

pub(super) fn read_gap(options: &mut Options) -> Result<Renumbering> {
    options.choice(GAP.name, &[("swap", Renumbering::Swap), ("close", Renumbering::Close)])
}

/// The buckets 0 to `count` - 1, and the rule that picks among them.
#[derive(Clone)]
struct Contiguous<P> {
    pick: P,
    count: u32,
    renumbering: Renumbering,
}

impl<P: Pick> Buckets for Contiguous<P> {
    const CAN_ONLY_LOSE_LAST: bool = true;

    #[inline(always)]
    fn bucket(&self, hash: u64) -> u32 {
        self.pick.one(hash, self.count)
    }

    fn buckets(&self, hashes: &[u64], buckets: &mut [u32]) {
        self.pick.all(hashes, self.count, buckets);
    }

    fn add(&mut self) -> Result<u32> {
        self.count += 1;
        Ok(self.count - 1)
    }

    fn remove(&mut self, _last_bucket: u32) -> Result<()> {
        self.count -= 1;
        Ok(())
    }

    fn bytes(&self) -> usize {
        0
    }
}

impl<P: Pick> BuiltInBuckets for Contiguous<P> {
    fn take_options_of(&mut self, other: &Self) {
        *self = Self { count: self.count, ..other.clone() };
    }

    fn renumbering(&self) -> Option<Renumbering> {
        Some(self.renumbering)
    }

    fn unequal_shares(&self, live: usize) -> Option<Vec<f64>> {
        self.pick.unequal_shares(live)
    }
}

/// Checks rows of `key_u64`, `buckets` and the column `answer`.
#[cfg(test)]
pub(super) fn assert_vectors(csv: &str, answer: &str, pick: impl Pick) {
    let empty = |_| Contiguous { pick: pick.clone(), count: 0, renumbering: Renumbering::Swap };
    numbered::assert_vectors(csv, answer, empty);
}
