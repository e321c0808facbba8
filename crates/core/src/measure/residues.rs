//! The exact space that moves between two tables of different sizes.
//!
//! The pattern of owners repeats only every lcm(a, b) hashes, which can be too many to walk.
//! The Chinese remainder theorem counts the hashes in any pair of buckets directly, and only
//! pairs with the same owner or a touched one need counting: the rest is needless.

use std::collections::HashMap;

use num_integer::Integer;

use super::loads::Loads;
use super::movement::MovedAmounts;
use super::per_measure::Amount;
use super::space;
use crate::cluster::{NO_OWNER, Step, Transition};

/// Every pair of buckets is visited only while the pattern repeats within this many hashes.
const LONGEST_CYCLE: usize = 1 << 24;

/// A table pair is the tables before and after a change, under one hash.
pub(super) struct TablePair {
    /// The old table's buckets, sorted by owner.
    old_buckets: Vec<Bucket>,
    new_owners: Vec<u32>,
    space: Amount,
    /// Two buckets share hashes only if they agree modulo this divisor of both sizes.
    gcd: usize,
    /// The new size over the gcd.
    period: i64,
    /// The inverse, modulo `period`, of the old size over the gcd.
    inverse: i64,
    /// The space is this many cycles of the pattern, and `hashes_left_over` more.
    whole_cycles: Amount,
    hashes_left_over: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Bucket {
    owner: u32,
    index: u32,
}

impl TablePair {
    pub fn new(old_owners: &[u32], new_owners: &[u32], space: Amount) -> Self {
        // Table sizes are at most 10^8, so their products fit an `i64`.
        let euclid = (old_owners.len() as i64).extended_gcd(&(new_owners.len() as i64));
        let period = new_owners.len() as i64 / euclid.gcd;
        let cycle = old_owners.len() as Amount * period as Amount;
        let mut old_buckets: Vec<Bucket> =
            old_owners.iter().zip(0..).map(|(&owner, index)| Bucket { owner, index }).collect();
        old_buckets.sort_unstable();
        Self {
            old_buckets,
            new_owners: new_owners.to_vec(),
            space,
            gcd: euclid.gcd as usize,
            period,
            inverse: euclid.x,
            whole_cycles: space / cycle,
            hashes_left_over: (space % cycle) as i64,
        }
    }

    /// Whether there are few enough pairs of buckets to visit them all.
    pub fn has_short_cycle(&self) -> bool {
        self.period == 1 || self.old_buckets.len() * self.period as usize <= LONGEST_CYCLE
    }

    /// Returns where the space went.
    pub fn moved(&self, transition: &Transition) -> MovedAmounts {
        let is_untouched = |node: u32| transition.untouched.get(node as usize) == Some(&true);
        // The new buckets, by their remainder modulo the gcd: those of each owner, and those of untouched nodes.
        let mut of_owner: HashMap<(u32, usize), Vec<usize>> = HashMap::new();
        let mut of_untouched = vec![Vec::new(); self.gcd];
        for (bucket, &owner) in self.new_owners.iter().enumerate() {
            of_owner.entry((owner, bucket % self.gcd)).or_default().push(bucket);
            if is_untouched(owner) {
                of_untouched[bucket % self.gcd].push(bucket);
            }
        }

        let nodes = transition.after.len();
        let mut stayed = Loads::empty(nodes);
        let mut inherited = Loads::empty(nodes);
        for bucket in &self.old_buckets {
            let old = bucket.index as usize;
            let successor =
                transition.successors.get(bucket.owner as usize).copied().unwrap_or(Some(NO_OWNER));
            if let Some(node) = successor {
                for &new in of_owner.get(&(node, old % self.gcd)).into_iter().flatten() {
                    stayed.add(node, self.hashes_in_both(old, new));
                }
            }
            if !successor.is_some_and(is_untouched) {
                for &new in &of_untouched[old % self.gcd] {
                    inherited.add(self.new_owners[new], self.hashes_in_both(old, new));
                }
            }
        }

        let after = Loads::sum(nodes, &self.new_owners, space::of_buckets(self.new_owners.len(), self.space));
        let mut needless = 0;
        for node in (0..nodes).filter(|&node| transition.untouched[node]) {
            needless += after.by_owner[node] - stayed.by_owner[node] - inherited.by_owner[node];
        }
        let mut donors = None;
        if let Step::Add { count, .. } = transition.step {
            let old_nodes = transition.before.len();
            let given = self.given_to(old_nodes as u32..(old_nodes + count) as u32, old_nodes);
            donors = Some(given.of_nodes().iter().filter(|&&amount| amount > 0).count());
        }
        MovedAmounts { moved: self.space - stayed.total(), needless, after, inherited, donors }
    }

    /// Returns how much each of the `old_nodes` gives to the new owners in `takers`.
    pub fn given_to(&self, takers: std::ops::Range<u32>, old_nodes: usize) -> Loads {
        let mut of_takers = vec![Vec::new(); self.gcd];
        for bucket in (0..self.new_owners.len()).filter(|&bucket| takers.contains(&self.new_owners[bucket])) {
            of_takers[bucket % self.gcd].push(bucket);
        }
        let mut given = Loads::empty(old_nodes);
        for bucket in &self.old_buckets {
            let old = bucket.index as usize;
            given.add(
                bucket.owner,
                of_takers[old % self.gcd].iter().map(|&new| self.hashes_in_both(old, new)).sum(),
            );
        }
        given
    }

    /// Visits each piece of the space that `old_owner` had, with its new owner and its size.
    pub fn for_each_piece_of(&self, old_owner: u32, mut visit: impl FnMut(u32, Amount)) {
        let first = self.old_buckets.partition_point(|bucket| bucket.owner < old_owner);
        for bucket in self.old_buckets[first..].iter().take_while(|bucket| bucket.owner == old_owner) {
            let old = bucket.index as usize;
            for new in (old % self.gcd..self.new_owners.len()).step_by(self.gcd) {
                visit(self.new_owners[new], self.hashes_in_both(old, new));
            }
        }
    }

    /// Returns how many hashes fall in both buckets, which must agree modulo the gcd.
    fn hashes_in_both(&self, old: usize, new: usize) -> Amount {
        let laps = ((new as i64 - old as i64) / self.gcd as i64 * self.inverse).rem_euclid(self.period);
        let smallest_hash = old as i64 + laps * self.old_buckets.len() as i64;
        self.whole_cycles + Amount::from(smallest_hash < self.hashes_left_over)
    }
}
