//! The load on each node, and how even it is.

use serde::Serialize;

use super::per_measure::{Amount, MeasureId};
use crate::cluster::{Cluster, Transition};
use crate::workload::{Measure, TrialKeys};

/// A max/mean up to this is even, and needs no fix. It is also Redis's own threshold.
pub const EVEN: f64 = 1.02;

/// Loads are the exact amount of one measure on each node.
#[derive(Clone, Debug, PartialEq)]
pub struct Loads {
    /// One amount for each node, and then one for what has no owner.
    pub by_owner: Vec<Amount>,
}

impl Loads {
    pub fn empty(nodes: usize) -> Self {
        Self { by_owner: vec![0; nodes + 1] }
    }

    /// Adds each of `amounts` to its owner.
    pub fn sum(nodes: usize, owners: &[u32], amounts: impl Iterator<Item = Amount>) -> Self {
        let mut loads = Self::empty(nodes);
        for (&owner, amount) in owners.iter().zip(amounts) {
            loads.add(owner, amount);
        }
        loads
    }

    #[inline]
    pub fn add(&mut self, owner: u32, amount: Amount) {
        *self.of_owner(owner) += amount;
    }

    pub fn subtract(&mut self, owner: u32, amount: Amount) {
        *self.of_owner(owner) -= amount;
    }

    /// `NO_OWNER` is past every node, and so gives the last entry.
    #[inline]
    fn of_owner(&mut self, owner: u32) -> &mut Amount {
        let index = (owner as usize).min(self.by_owner.len() - 1);
        &mut self.by_owner[index]
    }

    /// Returns the loads by the index that each node has after a transition, without those of nodes that left.
    pub fn carried_over(&self, transition: &Transition) -> Self {
        let mut carried = Self::empty(transition.after.len());
        for (successor, &load) in transition.successors.iter().zip(&self.by_owner) {
            if let Some(node) = *successor {
                carried.by_owner[node as usize] = load;
            }
        }
        carried
    }

    pub fn of_nodes(&self) -> &[Amount] {
        &self.by_owner[..self.by_owner.len() - 1]
    }

    pub fn unowned(&self) -> Amount {
        self.by_owner[self.by_owner.len() - 1]
    }

    pub fn total(&self) -> Amount {
        self.by_owner.iter().sum()
    }

    /// Returns each node's share of the total, and then the share that has no owner.
    pub fn shares(&self) -> Vec<f64> {
        let total = self.total() as f64;
        self.by_owner.iter().map(|&load| load as f64 / total).collect()
    }

    /// Returns the first of the nodes that hold most.
    pub fn busiest(&self) -> usize {
        let most = self.of_nodes().iter().max();
        self.of_nodes().iter().position(|load| Some(load) == most).unwrap_or(0)
    }

    /// Returns the first of the live nodes that are furthest over their fair load.
    pub fn most_overloaded(&self, cluster: &Cluster) -> usize {
        let mut worst = 0;
        let mut highest = f64::NEG_INFINITY;
        for (index, node) in cluster.live() {
            let per_weight = self.by_owner[index as usize] as f64 / node.weight;
            if per_weight > highest {
                (worst, highest) = (index as usize, per_weight);
            }
        }
        worst
    }

    /// Returns each live node's share of the total, beside its fair share.
    fn live_shares(&self, fair: &[f64]) -> impl Iterator<Item = (f64, f64)> {
        let total = self.total() as f64;
        let live = self.by_owner.iter().zip(fair).filter(|(_, fair)| **fair > 0.0);
        live.map(move |(&load, &fair)| (to_float(load) / total, fair))
    }

    /// Returns each live node's load over its fair load.
    pub fn ratios(&self, fair: &[f64]) -> impl Iterator<Item = f64> {
        self.live_shares(fair).map(|(share, fair)| share / fair)
    }

    pub fn max_mean(&self, cluster: &Cluster) -> f64 {
        self.ratios(&cluster.fair_shares()).fold(0.0, f64::max)
    }

    /// Returns the share that has no owner, or an owner that is down.
    pub fn unserved(&self, cluster: &Cluster) -> f64 {
        if cluster.is_whole() && self.unowned() == 0 && self.total() > 0 {
            return 0.0;
        }
        let held = self.by_owner.iter().zip(cluster.nodes());
        let served: Amount = held.filter(|(_, node)| node.up).map(|(load, _)| load).sum();
        (self.total() - served) as f64 / self.total() as f64
    }

    /// Returns loads in the proportions that there would be if each of the `heavy` amounts left its
    /// owner and was spread over all nodes by weight.
    pub fn with_spread(&self, heavy: &[(u32, Amount)], fair: &[f64]) -> Self {
        /// The loads are scaled up, so that parts of a small count are not rounded away.
        const SCALE: f64 = 1e9;
        let mut rest = self.clone();
        for &(owner, amount) in heavy {
            rest.subtract(owner, amount);
        }
        let spread = (self.total() - rest.total()) as f64;
        let loads = rest.by_owner.iter().zip(fair.iter().chain(&[0.0]));
        Self {
            by_owner: loads.map(|(&load, fair)| ((load as f64 + spread * fair) * SCALE) as Amount).collect(),
        }
    }
}

/// Gives what `as` does. That is a call into a library for 128 bits, which most amounts do not need.
#[inline]
fn to_float(amount: Amount) -> f64 {
    #[cold]
    fn of_large(amount: Amount) -> f64 {
        amount as f64
    }
    i64::try_from(amount).map_or_else(|_| of_large(amount), |small| small as f64)
}

/// Measured loads are [`Loads`] that know their measure, and how it is reported.
#[derive(Clone, Debug)]
pub struct MeasuredLoads {
    pub id: MeasureId,
    pub measure: Measure,
    /// Whether the measure is reported as shares of 1, rather than as counts.
    pub are_shares: bool,
    pub loads: Loads,
}

impl MeasuredLoads {
    pub fn new(id: MeasureId, keys: &TrialKeys, loads: Loads) -> Self {
        Self { id, measure: id.measure(keys), are_shares: id.is_shares(keys), loads }
    }
}

/// Balance says how evenly one measure is spread over the live nodes.
/// A node's r is its load over its fair load.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Balance {
    /// The mean of (load - fair load)², in the measure's own unit.
    pub variance: f64,
    /// The root of the mean of (r - 1)².
    pub cv: f64,
    /// The largest r.
    pub max_mean: f64,
    /// The smallest r.
    pub min_mean: f64,
}

impl Balance {
    /// With `as_shares` the measure's unit is its total; otherwise it is one key or request.
    #[doc(hidden)]
    pub fn new(loads: &Loads, fair: &[f64], as_shares: bool) -> Self {
        let of_shares = Self::of_pairs(loads.live_shares(fair));
        let total = if as_shares { 1.0 } else { loads.total() as f64 };
        Self { variance: of_shares.variance * total * total, ..of_shares }
    }

    /// Each pair is a node's load and its fair load.
    #[doc(hidden)]
    pub fn of_pairs(pairs: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let (mut nodes, mut errors, mut relative_errors) = (0.0, 0.0, 0.0);
        let mut max_mean = 0.0;
        let mut min_mean = f64::INFINITY;
        for (load, fair) in pairs {
            let ratio = load / fair;
            nodes += 1.0;
            errors += (load - fair).powi(2);
            relative_errors += (ratio - 1.0).powi(2);
            // A comparison is one instruction, where `max` and `min` take several.
            max_mean = if ratio > max_mean { ratio } else { max_mean };
            min_mean = if ratio < min_mean { ratio } else { min_mean };
        }
        Self { variance: errors / nodes, cv: (relative_errors / nodes).sqrt(), max_mean, min_mean }
    }
}

/// A figure that equals its limit does not exceed it, whatever the last bit says.
#[inline]
pub fn exceeds(figure: f64, limit: f64) -> bool {
    figure > limit * (1.0 + 1e-12)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::NO_OWNER;

    #[test]
    fn balance_of_a_case_worked_by_hand() {
        // Fair loads are 25, 25 and 50; the node of weight 0 is left out, the empty one is not.
        let balance =
            Balance::new(&Loads { by_owner: vec![0, 50, 50, 0, 0] }, &[0.25, 0.25, 0.5, 0.0], false);
        assert_eq!((balance.max_mean, balance.min_mean), (2.0, 0.0));
        assert!((balance.variance - 1250.0 / 3.0).abs() < 1e-9);
        assert!((balance.cv - (2.0f64 / 3.0).sqrt()).abs() < 1e-12);
        let as_shares =
            Balance::new(&Loads { by_owner: vec![0, 50, 50, 0, 0] }, &[0.25, 0.25, 0.5, 0.0], true);
        assert!((as_shares.variance - 0.125 / 3.0).abs() < 1e-12);
    }

    #[test]
    fn the_busiest_is_the_first_node_with_most_and_never_nobody() {
        let loads = Loads::sum(4, &[0, 2, 3, NO_OWNER], [1, 5, 5, 9].into_iter());
        assert_eq!((loads.busiest(), &loads.by_owner[..]), (2, &[1, 0, 5, 5, 9][..]));
    }
}
