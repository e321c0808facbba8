//! From exact counts to the figures that are reported.

use crate::cluster::{Cluster, Transition};
use crate::placement::NO_OWNER;

/// An exact amount of a measure. The whole of a 64-bit hash space needs one bit more than `u64`.
pub(crate) type Amount = u128;

/// What each node holds, and last what has no owner.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Loads(pub Vec<Amount>);

impl Loads {
    pub fn empty(nodes: usize) -> Self {
        Self(vec![0; nodes + 1])
    }

    pub fn tally(nodes: usize, owners: &[u32], amounts: impl Iterator<Item = Amount>) -> Self {
        let mut loads = Self::empty(nodes);
        owners.iter().zip(amounts).for_each(|(&owner, amount)| loads.add(owner, amount));
        loads
    }

    #[inline]
    pub fn add(&mut self, owner: u32, amount: Amount) {
        const _: () = assert!(NO_OWNER == u32::MAX);
        let index = (owner as usize).min(self.0.len() - 1);
        self.0[index] += amount;
    }

    pub fn of_nodes(&self) -> &[Amount] {
        &self.0[..self.0.len() - 1]
    }

    pub fn total(&self) -> Amount {
        self.0.iter().sum()
    }

    /// The first of the nodes that hold most.
    pub fn busiest(&self) -> usize {
        self.of_nodes()
            .iter()
            .enumerate()
            .min_by_key(|(_, load)| std::cmp::Reverse(**load))
            .map_or(0, |(node, _)| node)
    }

    /// Each live node's share of the total, beside its fair share.
    fn shares<'a>(&'a self, fair: &'a [f64]) -> impl Iterator<Item = (f64, f64)> + 'a {
        let total = self.total() as f64;
        self.0
            .iter()
            .zip(fair)
            .filter(|(_, fair)| **fair > 0.0)
            .map(move |(&load, &fair)| (load as f64 / total, fair))
    }

    /// Each live node's load over its fair load.
    pub fn ratios<'a>(&'a self, fair: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
        self.shares(fair).map(|(share, fair)| share / fair)
    }

    /// The share that has no owner, or one that is down.
    pub fn unserved(&self, cluster: &Cluster) -> f64 {
        let served: Amount =
            self.0.iter().zip(cluster.nodes()).filter(|(_, node)| node.up).map(|(load, _)| load).sum();
        (self.total() - served) as f64 / self.total() as f64
    }
}

/// How evenly one measure is spread over the live nodes. A node's r is its load over its fair load.
#[derive(Clone, Copy, Debug, PartialEq)]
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
    pub(crate) fn new(loads: &Loads, fair: &[f64], as_shares: bool) -> Self {
        let (mut nodes, mut errors, mut relative_errors) = (0.0, 0.0, 0.0);
        let (mut max_mean, mut min_mean) = (0.0, f64::INFINITY);
        for (share, fair) in loads.shares(fair) {
            let ratio = share / fair;
            nodes += 1.0;
            errors += (share - fair).powi(2);
            relative_errors += (ratio - 1.0).powi(2);
            (max_mean, min_mean) = (ratio.max(max_mean), ratio.min(min_mean));
        }
        let total = if as_shares { 1.0 } else { loads.total() as f64 };
        Self {
            variance: errors / nodes * total * total,
            cv: (relative_errors / nodes).sqrt(),
            max_mean,
            min_mean,
        }
    }
}

/// Where one measure went in a change, in exact amounts.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Flows {
    pub after: Loads,
    pub moved: Amount,
    pub needless: Amount,
    /// What each untouched node took over from nodes that the change touched.
    pub inherited: Loads,
}

/// The ways in which something can reach each node in a transition, numbered so that amounts can be
/// summed by them: it was there already, it left an untouched node, or it left any other.
pub(crate) struct Routes<'a> {
    transition: &'a Transition<'a>,
    /// For each node before, and last for nobody: where it is after, and the first route that leaves it.
    origins: Vec<(u32, u32)>,
    /// The destination that stands for no owner.
    nobody: u32,
}

impl<'a> Routes<'a> {
    pub fn new(transition: &'a Transition<'a>) -> Self {
        let nobody = transition.after.len() as u32;
        let (from_untouched, from_other) = (nobody + 1, 2 * (nobody + 1));
        let origin = |successor: &Option<u32>| match *successor {
            Some(node) if transition.untouched[node as usize] => (node, from_untouched),
            successor => (successor.unwrap_or(NO_OWNER), from_other),
        };
        let origins = transition.successors.iter().map(origin).chain([(nobody, from_other)]).collect();
        Self { transition, origins, nobody }
    }

    pub fn count(&self) -> usize {
        3 * (self.nobody as usize + 1)
    }

    #[inline]
    pub fn between(&self, from: u32, to: u32) -> u32 {
        let (successor, leaving) = self.origins[(from as usize).min(self.origins.len() - 1)];
        let to = to.min(self.nobody);
        to + std::hint::select_unpredictable(successor == to, 0, leaving)
    }

    /// Sums pieces of the key space, each with its owner before, its owner after and its amount.
    pub fn tally(&self, pieces: impl Iterator<Item = ((u32, u32), Amount)>) -> Flows {
        let mut by_route = vec![0; self.count()];
        for ((from, to), amount) in pieces {
            by_route[self.between(from, to) as usize] += amount;
        }
        self.flows(&by_route)
    }

    pub fn flows(&self, by_route: &[Amount]) -> Flows {
        let (mut flows, places) = (Flows::empty(self.transition), self.nobody as usize + 1);
        for to in 0..places {
            let [stayed, from_untouched, from_other] = [0, 1, 2].map(|way| by_route[way * places + to]);
            flows.after.0[to] = stayed + from_untouched + from_other;
            flows.moved += from_untouched + from_other;
            if self.transition.untouched.get(to) == Some(&true) {
                flows.needless += from_untouched;
                flows.inherited.0[to] = from_other;
            }
        }
        flows
    }
}

impl Flows {
    pub fn empty(transition: &Transition) -> Self {
        let none = Loads::empty(transition.after.len());
        Self { after: none.clone(), moved: 0, needless: 0, inherited: none }
    }
}

/// What a change did to one measure. All but `max_mean` and `heirs` are shares of the total.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Movement {
    /// Has another owner, by name, after the change.
    pub moved: f64,
    /// What a perfectly even scheme must move.
    pub ideal: f64,
    /// Moved between two nodes that the change did not touch.
    pub needless: f64,
    /// The largest load over fair load after the change.
    pub max_mean: f64,
    /// Left with no live owner.
    pub unserved: f64,
    /// How many untouched nodes took over load from the nodes that the change touched.
    pub heirs: usize,
    /// The most that one of them took over.
    pub top_heir: f64,
}

impl Movement {
    pub(crate) fn new(flows: &Flows, transition: &Transition) -> Self {
        let total = flows.after.total() as f64;
        let inherited = flows.inherited.of_nodes();
        Self {
            moved: flows.moved as f64 / total,
            ideal: transition.ideal,
            needless: flows.needless as f64 / total,
            max_mean: flows.after.ratios(&transition.after.fair_shares()).fold(0.0, f64::max),
            unserved: flows.after.unserved(&transition.after),
            heirs: inherited.iter().filter(|&&amount| amount > 0).count(),
            top_heir: inherited.iter().max().map_or(0.0, |&amount| amount as f64 / total),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::Step;
    use crate::{Node, Trial};

    #[test]
    fn balance_of_a_case_worked_by_hand() {
        // Fair loads are 25, 25 and 50; the node of weight 0 is left out, the empty one is not.
        let balance = Balance::new(&Loads(vec![0, 50, 50, 0, 0]), &[0.25, 0.25, 0.5, 0.0], false);
        assert_eq!((balance.max_mean, balance.min_mean), (2.0, 0.0));
        assert!((balance.variance - 1250.0 / 3.0).abs() < 1e-9);
        assert!((balance.cv - (2.0f64 / 3.0).sqrt()).abs() < 1e-12);
        let as_shares = Balance::new(&Loads(vec![0, 50, 50, 0, 0]), &[0.25, 0.25, 0.5, 0.0], true);
        assert!((as_shares.variance - 0.125 / 3.0).abs() < 1e-12);
    }

    #[test]
    fn movement_of_a_case_worked_by_hand() {
        let cluster = Cluster::new(["a", "b", "c", "d"].map(Node::new).to_vec()).unwrap();
        let transition = Transition::new(&cluster, Step::Remove(0), Trial::default()).unwrap();
        // a to b, a to c, b stays, c to d, d stays, d to nobody.
        let (before, after) = ([0, 0, 1, 2, 3, 3], [0, 1, 0, 2, 2, NO_OWNER]);
        let flows =
            Routes::new(&transition).tally(before.into_iter().zip(after).zip([10, 20, 30, 15, 20, 5]));
        let expected = Movement {
            moved: 0.5,
            ideal: 0.25,
            needless: 0.15,
            max_mean: 1.2,
            unserved: 0.05,
            heirs: 2,
            top_heir: 0.2,
        };
        assert_eq!(format!("{:.9?}", Movement::new(&flows, &transition)), format!("{expected:.9?}"));
    }

    #[test]
    fn the_busiest_is_the_first_node_with_most_and_never_nobody() {
        let loads = Loads::tally(4, &[0, 2, 3, NO_OWNER], [1, 5, 5, 9].into_iter());
        assert_eq!((loads.busiest(), &loads.0[..]), (2, &[1, 0, 5, 5, 9][..]));
    }

    #[test]
    fn what_had_no_owner_moves_only_if_it_gains_one() {
        let cluster = Cluster::new(["a", "b"].map(Node::new).to_vec()).unwrap();
        let transition = Transition::new(&cluster, Step::Reweight(0, 2.0), Trial::default()).unwrap();
        let flows =
            Routes::new(&transition).tally([((NO_OWNER, NO_OWNER), 3), ((NO_OWNER, 1), 4)].into_iter());
        assert_eq!((flows.moved, flows.needless, flows.after.0), (4, 0, vec![0, 4, 3]));
    }
}
