//! The exact space that moves between two tables of different sizes.
//!
//! The pattern of owners repeats only every lcm(a, b) hashes, which can be too many to walk.
//! The Chinese remainder theorem counts the hashes in any pair of buckets directly, and only
//! pairs with the same owner or a touched one need counting: the rest is needless.

use std::collections::HashMap;

use num_integer::Integer;

use super::{Amount, Flows, Loads};
use crate::cluster::Transition;
use crate::placement::NO_OWNER;

pub(super) fn space_flows(old: &[u32], new: &[u32], space: Amount, transition: &Transition) -> Flows {
    let pairs = BucketPairs::new(old.len(), new.len(), space);
    let is_untouched = |node: u32| transition.untouched.get(node as usize) == Some(&true);
    // Buckets can share a hash only if they agree modulo the gcd.
    let mut new_buckets: HashMap<(u32, usize), Vec<usize>> = HashMap::new();
    for (bucket, &owner) in new.iter().enumerate() {
        new_buckets.entry((owner, bucket % pairs.gcd)).or_default().push(bucket);
    }

    let mut stayed = Loads::empty(transition.after.len());
    let mut inherited = stayed.clone();
    for (bucket, &owner) in old.iter().enumerate() {
        let class = bucket % pairs.gcd;
        let successor = transition.successors.get(owner as usize).copied().unwrap_or(Some(NO_OWNER));
        if let Some(node) = successor {
            let own = new_buckets.get(&(node, class)).into_iter().flatten();
            stayed.add(node, own.map(|&other| pairs.hashes_in(bucket, other)).sum());
        }
        if !successor.is_some_and(is_untouched) {
            for other in (class..new.len()).step_by(pairs.gcd).filter(|&other| is_untouched(new[other])) {
                inherited.add(new[other], pairs.hashes_in(bucket, other));
            }
        }
    }

    let sizes = super::space::of_buckets(new.len(), space);
    let after = Loads::tally(transition.after.len(), new, sizes);
    let untouched = (0..transition.after.len()).filter(|&node| transition.untouched[node]);
    let needless = untouched.map(|node| after.0[node] - stayed.0[node] - inherited.0[node]).sum();
    Flows { moved: space - stayed.total(), needless, after, inherited }
}

/// Table sizes are at most 10^8, so their products fit an `i64`.
struct BucketPairs {
    old_size: i64,
    gcd: usize,
    /// The new size over the gcd, and the inverse modulo that of the old size over the gcd.
    period: i64,
    inverse: i64,
    whole_cycles: Amount,
    last_cycle: i64,
}

impl BucketPairs {
    fn new(old_size: usize, new_size: usize, space: Amount) -> Self {
        let euclid = (old_size as i64).extended_gcd(&(new_size as i64));
        let period = new_size as i64 / euclid.gcd;
        let cycle = old_size as Amount * period as Amount;
        Self {
            old_size: old_size as i64,
            gcd: euclid.gcd as usize,
            period,
            inverse: euclid.x,
            whole_cycles: space / cycle,
            last_cycle: (space % cycle) as i64,
        }
    }

    /// How many hashes fall in both buckets, which must agree modulo the gcd.
    fn hashes_in(&self, old: usize, new: usize) -> Amount {
        let laps = ((new as i64 - old as i64) / self.gcd as i64 * self.inverse).rem_euclid(self.period);
        let smallest = old as i64 + laps * self.old_size;
        self.whole_cycles + Amount::from(smallest < self.last_cycle)
    }
}
