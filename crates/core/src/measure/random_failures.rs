//! What is lost when some live nodes, chosen at random, fail together.

use rand::seq::IndexedRandom;
use rustc_hash::FxHashSet;

use super::copies::{Copies, ReplicaSet, Survivors};
use super::per_measure::{Amount, PerMeasure};
use crate::error::{Result, unsupported};
use crate::theory::movement::all_copies_lost;
use crate::trial::Purpose;

/// This many sets of failing nodes are tried, where the chance of loss is not counted exactly.
const SAMPLED_FAILURES: usize = 1000;
/// In a cluster of more nodes than that, a loss can be too rare to show in so few. Sampling then goes on until it has
/// been seen this often, or this many sets have been tried.
const LOSSES_TO_SEE: u32 = 400;
const MOST_SAMPLED_FAILURES: usize = 200_000;
/// With more copies than this, there are too many ways to lose a quorum to list.
const MOST_COPIES_LISTED: usize = 7;

/// Loss is how likely, and how large, a shortage of copies is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Loss {
    /// The chance that anything is left with too few copies.
    pub chance: f64,
    /// The mean share that is.
    pub share: f64,
}

impl Copies<'_> {
    /// The loss is exact for up to the fewest failures that can lose anything. Beyond that it is a seeded sample.
    pub fn loss(&self, failures: usize, survivors: Survivors) -> Result<PerMeasure<Loss>> {
        let live: Vec<u32> = self.placed.deployment.cluster().live().map(|(node, _)| node).collect();
        if failures > live.len() {
            unsupported!("{failures} nodes cannot fail, as fewer are live");
        }
        let failure = Failure { live: &live, failures, survivors };
        Ok(self
            .sets
            .map(|sets| failure.exact_loss(sets).unwrap_or_else(|| self.sampled_loss(sets, &failure))))
    }

    fn sampled_loss(&self, sets: &[ReplicaSet], failure: &Failure) -> Loss {
        let nodes = self.placed.deployment.cluster().nodes();
        let mut is_down: Vec<_> = nodes.iter().map(|node| !node.up).collect();
        let (lost_already, sound): (Vec<&ReplicaSet>, Vec<&ReplicaSet>) =
            sets.iter().partition(|set| failure.survivors.are_lacking(&set.nodes, &is_down));
        let lost_already: Amount = lost_already.iter().map(|set| set.amount).sum();
        // A set is lost only if one of its first few live nodes fails, so it is listed under those alone.
        let mut at_risk = vec![Vec::new(); nodes.len()];
        for set in sound {
            let up = set.nodes.iter().filter(|&&node| nodes[node as usize].up);
            for &node in up.take(failure.survivors.needed_of(set.nodes.len())) {
                at_risk[node as usize].push(set);
            }
        }

        let mut rng = self.placed.hashed.keys.trial().rng(Purpose::Failures);
        let (mut samples_with_loss, mut lost_in_all) = (0, 0);
        let most_samples =
            if failure.live.len() > SAMPLED_FAILURES { MOST_SAMPLED_FAILURES } else { SAMPLED_FAILURES };
        let mut samples = 0;
        while samples < SAMPLED_FAILURES || samples < most_samples && samples_with_loss < LOSSES_TO_SEE {
            samples += 1;
            let failed: Vec<u32> = failure.live.sample(&mut rng, failure.failures).copied().collect();
            for &node in &failed {
                is_down[node as usize] = true;
            }
            let mut lost = lost_already;
            for &node in &failed {
                for set in at_risk[node as usize]
                    .iter()
                    .filter(|set| failure.survivors.are_lacking(&set.nodes, &is_down))
                {
                    // A set counts once, under the first of its nodes that failed.
                    let first_failed =
                        set.nodes.iter().find(|&&own| is_down[own as usize] && nodes[own as usize].up);
                    lost += if first_failed == Some(&node) { set.amount } else { 0 };
                }
            }
            samples_with_loss += u32::from(lost > 0);
            lost_in_all += lost;
            for &node in &failed {
                is_down[node as usize] = false;
            }
        }
        let samples = samples as f64;
        let total = sets.iter().map(|set| set.amount).sum::<Amount>() as f64;
        Loss { chance: f64::from(samples_with_loss) / samples, share: lost_in_all as f64 / total / samples }
    }
}

struct Failure<'a> {
    /// The nodes that can fail, in ascending order.
    live: &'a [u32],
    failures: usize,
    survivors: Survivors,
}

impl Failure<'_> {
    /// Returns `None` unless all sets are of one size and live, and no more nodes fail than it takes to lose one.
    fn exact_loss(&self, sets: &[ReplicaSet]) -> Option<Loss> {
        let copies = sets.first()?.nodes.len();
        let fatal = (copies + 1)
            .checked_sub(self.survivors.needed_of(copies))
            .filter(|&fatal| fatal >= self.failures)?;
        let is_sound = |set: &ReplicaSet| {
            set.nodes.len() == copies && set.nodes.iter().all(|node| self.live.binary_search(node).is_ok())
        };
        if !sets.iter().all(is_sound) {
            return None;
        }
        // Any nodes are as likely to fail together as any others.
        let one_group = all_copies_lost(self.live.len(), self.failures, fatal);
        if fatal == copies {
            return Some(Loss { chance: one_group * sets.len() as f64, share: one_group });
        }
        if copies > MOST_COPIES_LISTED {
            return None;
        }
        let picks: Vec<_> = (0..1u32 << copies).filter(|pick| pick.count_ones() as usize == fatal).collect();
        let mut fatal_groups = FxHashSet::default();
        for set in sets {
            for pick in &picks {
                let picked = (0..copies).filter(|place| pick >> place & 1 == 1);
                fatal_groups.insert(picked.map(|place| set.nodes[place]).collect::<Vec<_>>());
            }
        }
        Some(Loss { chance: one_group * fatal_groups.len() as f64, share: one_group * picks.len() as f64 })
    }
}
