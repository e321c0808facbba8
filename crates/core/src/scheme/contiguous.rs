//! Schemes whose buckets are always 0 to n - 1, as jump's are, and that keep nothing but n.

use std::sync::Arc;

use super::numbered::{self, BuiltInBuckets};
use super::renumbering::Renumbering;
use super::tuned::in_few_steps::{self, InFewSteps};
use super::{Algorithm, Buckets, HASH};
use crate::error::Result;
use crate::spec::{OptionInfo, Options, option};
use crate::vector::Vectors;

pub(super) const GAP: OptionInfo =
    option("gap", "swap", "when an inner node goes: swap the last one in, or close the gap");
pub(super) const OPTIONS: &[OptionInfo] = &[HASH, GAP];

/// A count of buckets, with what lookups would otherwise work out each time.
#[derive(Clone, Copy)]
pub(super) struct Count {
    pub buckets: u32,
    /// The first power of two that is no less.
    pub range: u32,
    /// How much of that range has no bucket.
    pub empty_percent: u32,
}

impl Count {
    #[inline]
    pub fn new(buckets: u32) -> Self {
        let range = buckets.next_power_of_two();
        Self { buckets, range, empty_percent: ((100 * u64::from(range - buckets)) >> range.ilog2()) as u32 }
    }
}

/// A rule that picks one of `count` buckets for a hash.
pub(super) trait Pick: Clone + Send + Sync + 'static {
    fn one(&self, hash: u64, count: Count) -> u32;

    fn all(&self, hashes: &[u64], count: Count, buckets: &mut [u32]) {
        for (bucket, &hash) in buckets.iter_mut().zip(hashes) {
            *bucket = self.one(hash, count);
        }
    }

    /// Returns the share of each of `count` buckets, if they are not all the same.
    fn unequal_shares(&self, _count: usize) -> Option<Vec<f64>> {
        None
    }
}

impl<Rule: InFewSteps + Clone + Send + Sync + 'static> Pick for Rule {
    #[inline(always)]
    fn one(&self, hash: u64, count: Count) -> u32 {
        in_few_steps::bucket::<Rule>(hash, count)
    }

    fn all(&self, hashes: &[u64], count: Count, buckets: &mut [u32]) {
        in_few_steps::buckets::<Rule>(Vectors::best(), hashes, count, buckets);
    }
}

pub(super) fn scheme(options: &mut Options, pick: impl Pick) -> Result<Arc<dyn Algorithm>> {
    let renumbering = read_gap(options)?;
    numbered::scheme(options, Contiguous { pick, count: Count::new(0), renumbering })
}

pub(super) fn read_gap(options: &mut Options) -> Result<Renumbering> {
    options.choice(GAP.name, &[("swap", Renumbering::Swap), ("close", Renumbering::Close)])
}

/// The buckets 0 to `count` - 1, and the rule that picks among them.
#[derive(Clone)]
pub(super) struct Contiguous<P> {
    pick: P,
    count: Count,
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
        self.count = Count::new(self.count.buckets + 1);
        Ok(self.count.buckets - 1)
    }

    fn remove(&mut self, _last_bucket: u32) -> Result<()> {
        self.count = Count::new(self.count.buckets - 1);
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
    let empty = |_| Contiguous { pick: pick.clone(), count: Count::new(0), renumbering: Renumbering::Swap };
    numbered::assert_vectors(csv, answer, empty);
}
