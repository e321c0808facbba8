//! Names the level and the cause of the load on the node that holds, or leads, most. `docs/method.md` gives the rule.

use super::layout;
use crate::diagnose::cause::{Cause, Verdict};
use crate::diagnose::evidence::Evidence;
use crate::diagnose::hash_fault::{HashFault, SIGNIFICANCE};
use crate::diagnose::luck::chance_of_any;
use crate::diagnose::partitions::Level;
use crate::diagnose::terms::Terms;
use crate::measure::{Amount, MeasureId, MeasuredLoads, PerMeasure};
use crate::theory::tails::count_at_least;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Copies,
    Leaders,
}

/// A side is the loads on the nodes in one role.
pub(super) struct Side {
    pub role: Role,
    pub measured: Vec<MeasuredLoads>,
    /// The whole of each measure, with each key counted once.
    pub totals: PerMeasure<Amount>,
    pub fair: Vec<f64>,
    /// What each node would get of very many keys.
    pub layout: Vec<f64>,
    /// How many partitions each node has.
    pub partitions: Vec<u64>,
}

impl Side {
    pub fn live(&self) -> impl Iterator<Item = usize> {
        (0..self.fair.len()).filter(|&node| self.fair[node] > 0.0)
    }

    fn keys(&self) -> Option<&MeasuredLoads> {
        self.measured.iter().find(|each| each.id == MeasureId::Keys)
    }

    /// Returns the nodes' shares of the keys, as a step from the layout to `measured`.
    fn shares_of_keys(&self, measured: &MeasuredLoads) -> Vec<f64> {
        match self.keys() {
            Some(keys) if measured.id != MeasureId::Space => keys.loads.shares(),
            _ => self.layout.clone(),
        }
    }

    /// Returns the part of the whole measure that a node has a copy of.
    pub fn part_held(&self, measured: &MeasuredLoads, node: usize) -> f64 {
        measured.loads.by_owner[node] as f64 / self.totals.get(measured.id).map_or(1.0, |&total| total as f64)
    }

    /// Splits the square of the cv, which is about all the nodes.
    pub fn terms_of_cv_squared(&self, measured: &MeasuredLoads) -> Terms {
        let distance = |shares: &[f64], others: &[f64]| {
            let squares = self.live().map(|node| ((shares[node] - others[node]) / self.fair[node]).powi(2));
            squares.sum::<f64>() / self.live().count() as f64
        };
        let of_keys = self.shares_of_keys(measured);
        Terms {
            layout: distance(&self.layout, &self.fair),
            sampling: distance(&of_keys, &self.layout),
            popularity: distance(&measured.loads.shares(), &of_keys),
        }
    }

    /// Returns how often as many random keys give some node `max_mean` times its fair share on this layout.
    pub fn chance_from_keys(&self, max_mean: f64) -> f64 {
        let Some(all_copies) = self.keys().map(|keys| keys.loads.total() as f64) else { return 1.0 };
        let keys = self.totals.keys as u64;
        chance_of_any(self.live().map(|node| {
            // Rounding must not ask for one key more than the busiest node has.
            let needed = (max_mean * self.fair[node] * all_copies * (1.0 - 1e-12)).ceil() as u64;
            let chance_each = (self.layout[node] * all_copies / keys as f64).min(1.0);
            if needed > keys { 0.0 } else { count_at_least(needed, keys, chance_each) }
        }))
    }
}

/// A copy verdict is a verdict on one side, with the parts of its layout term.
pub(super) struct CopyVerdict<'a> {
    pub verdict: Verdict<'a>,
    pub side: &'a Side,
    /// How much of the busiest node's excess each level makes. They add up to all of it.
    pub parts: Vec<(Level, f64)>,
}

impl<'a> CopyVerdict<'a> {
    pub fn new(
        evidence: &Evidence,
        hash: &HashFault,
        side: &'a Side,
        measured: &'a MeasuredLoads,
        doubt: Option<String>,
    ) -> Self {
        let (shares, of_keys) = (measured.loads.shares(), side.shares_of_keys(measured));
        let ratio = |node: usize| shares[node] / side.fair[node];
        let busiest =
            side.live().reduce(|most, node| if ratio(node) > ratio(most) { node } else { most }).unwrap_or(0);
        let (max_mean, fair) = (ratio(busiest), side.fair[busiest]);
        let excess = Terms {
            layout: (side.layout[busiest] - fair) / fair,
            sampling: (of_keys[busiest] - side.layout[busiest]) / fair,
            popularity: (shares[busiest] - of_keys[busiest]) / fair,
        };
        let mut parts = layout::split(evidence, side, busiest, excess.layout);
        if measured.id != MeasureId::Space {
            parts.push((Level::Keys, excess.sampling + excess.popularity));
        }
        let level = parts.iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|&(level, _)| level);
        let cause = match level {
            _ if doubt.is_some() => Cause::Input,
            Some(Level::Keys) if excess.popularity > excess.sampling => Cause::Workload,
            // Only the part that the keys add is put down to their luck.
            Some(Level::Keys)
                if side.chance_from_keys(1.0 + excess.layout + excess.sampling) >= SIGNIFICANCE =>
            {
                Cause::Chance
            }
            Some(Level::Keys) if evidence.groups.has_shared_tags() => Cause::Workload,
            Some(Level::Keys) => Cause::Defect,
            Some(Level::Tokens) if hash.failed.ring.is_some() && hash.own_cure.is_some() => Cause::Defect,
            Some(Level::Tokens) => Cause::Points,
            Some(Level::TooFewPartitions | Level::Dealing | Level::Racks) | None => Cause::Assignment,
        };
        let level = level.filter(|_| doubt.is_none());
        Self { verdict: Verdict { measured, busiest, max_mean, excess, cause, level, doubt }, side, parts }
    }

    pub fn part_of(&self, level: Level) -> f64 {
        self.parts.iter().filter(|(other, _)| *other == level).map(|(_, part)| part).sum()
    }
}
