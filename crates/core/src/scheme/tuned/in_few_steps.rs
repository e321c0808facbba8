//! The constant-time schemes, whose first few steps settle nearly every key and can be taken without a branch.

use crate::scheme::contiguous::Count;
use crate::vector::Vectors;

/// A rule that has a plain form, and a form without branches for the usual key.
pub(in crate::scheme) trait InFewSteps {
    /// The form without branches does more work. For one key it pays only where more of the range is empty
    /// than this, so that the processor often guesses the plain form's branches wrong.
    const BREAK_EVEN_PERCENT: u32 = 20;

    /// This is the rule's definition.
    fn plainly(hash: u64, count: Count) -> u32;

    /// Returns the bucket, or a number past the last one if the key needs more steps. There are at least two buckets.
    fn without_branches(hash: u64, count: Count) -> u32;
}

#[inline(always)]
pub(in crate::scheme) fn bucket<Rule: InFewSteps>(hash: u64, count: Count) -> u32 {
    if count.empty_percent > Rule::BREAK_EVEN_PERCENT {
        let bucket = Rule::without_branches(hash, count);
        if bucket < count.buckets {
            return bucket;
        }
    }
    Rule::plainly(hash, count)
}

pub(in crate::scheme) fn buckets<Rule: InFewSteps>(
    vectors: Vectors,
    hashes: &[u64],
    count: Count,
    buckets: &mut [u32],
) {
    if count.buckets < 2 || vectors == Vectors::PORTABLE {
        for (found, &hash) in buckets.iter_mut().zip(hashes) {
            *found = bucket::<Rule>(hash, count);
        }
        return;
    }
    vectors.run(
        #[inline(always)]
        move || {
            for (bucket, &hash) in buckets.iter_mut().zip(hashes) {
                *bucket = Rule::without_branches(hash, count);
            }
            for (bucket, &hash) in buckets.iter_mut().zip(hashes) {
                if *bucket >= count.buckets {
                    *bucket = Rule::plainly(hash, count);
                }
            }
        },
    );
}

#[cfg(test)]
pub(in crate::scheme) fn assert_every_path_is_the_plain_one<Rule: InFewSteps>() {
    let hashes = super::some_hashes();
    for count in (1..=20).chain([100, 1000, 1024, 1025, 1_000_000]).map(Count::new) {
        let plain: Vec<_> = hashes.iter().map(|&hash| Rule::plainly(hash, count)).collect();
        for vectors in Vectors::available() {
            let mut found = vec![0; hashes.len()];
            buckets::<Rule>(vectors, &hashes, count, &mut found);
            assert!(found == plain, "{vectors:?}, {} buckets", count.buckets);
        }
    }
}
