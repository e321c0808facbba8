//! How much of a measure a change moves, and by which way.

use std::hint::select_unpredictable;

use serde::Serialize;

use super::loads::Loads;
use super::per_measure::Amount;
use crate::cluster::{NO_OWNER, Step, Transition};

/// Moved amounts say exactly where one measure went in a change.
#[derive(Clone, Debug, PartialEq)]
pub struct MovedAmounts {
    /// The loads after the change.
    pub after: Loads,
    pub moved: Amount,
    /// What moved between two nodes that the change did not touch.
    pub needless: Amount,
    /// What each untouched node took over from nodes that the change touched.
    pub inherited: Loads,
    /// How many nodes gave anything to newcomers, where the way of counting tells that.
    pub donors: Option<usize>,
}

impl MovedAmounts {
    pub fn empty(transition: &Transition) -> Self {
        let none = Loads::empty(transition.after.len());
        Self { after: none.clone(), moved: 0, needless: 0, inherited: none, donors: None }
    }
}

/// A route is one of three ways to end up on a node: by staying there, by leaving an untouched
/// node, or by leaving any other. Routes are numbered, so that amounts can be summed by route.
/// That takes three cells for each node, where a sum by old and new owner would take one for each pair.
/// A lone newcomer has a route from each old node instead, so that its donors need no second pass.
pub(super) struct Routes<'a> {
    transition: &'a Transition,
    /// One for each node before the change, and then one for what had no owner.
    origins: Vec<Origin>,
    /// The count of nodes after the change, and one more for what has no owner.
    destinations: u32,
    /// The one node that the change adds, or else `NO_OWNER`.
    newcomer: u32,
}

#[derive(Clone, Copy)]
struct Origin {
    /// The destination at which something from here has not moved.
    home: u32,
    /// The number of the route from here to the first destination.
    first_route_away: u32,
}

impl<'a> Routes<'a> {
    pub fn new(transition: &'a Transition) -> Self {
        let destinations = transition.after.len() as u32 + 1;
        let from_untouched = destinations;
        let from_other = 2 * destinations;
        let mut origins = Vec::with_capacity(transition.successors.len() + 1);
        for successor in &transition.successors {
            let is_untouched = successor.is_some_and(|node| transition.untouched[node as usize]);
            let first_route_away = if is_untouched { from_untouched } else { from_other };
            origins.push(Origin { home: successor.unwrap_or(NO_OWNER), first_route_away });
        }
        origins.push(Origin { home: destinations - 1, first_route_away: from_other });
        let adds_one = matches!(transition.step, Step::Add { count: 1, .. });
        let newcomer = if adds_one { transition.before.len() as u32 } else { NO_OWNER };
        Self { transition, origins, destinations, newcomer }
    }

    pub fn count(&self) -> usize {
        let to_newcomer = if self.newcomer == NO_OWNER { 0 } else { self.origins.len() };
        3 * self.destinations as usize + to_newcomer
    }

    /// Returns the route of something with these owners before and after.
    #[inline]
    pub fn between(&self, from: u32, to: u32) -> u32 {
        let from = from.min(self.origins.len() as u32 - 1);
        let to = to.min(self.destinations - 1);
        let origin = self.origins[from as usize];
        let usual_route = to + select_unpredictable(origin.home == to, 0, origin.first_route_away);
        select_unpredictable(to == self.newcomer, 3 * self.destinations + from, usual_route)
    }

    /// Sums pieces of the key space, given each one's owner before, owner after and amount.
    pub fn sum(&self, old_owners: &[u32], new_owners: &[u32], amounts: &[Amount]) -> MovedAmounts {
        let mut by_route = vec![0; self.count()];
        for ((&from, &to), amount) in old_owners.iter().zip(new_owners).zip(amounts) {
            by_route[self.between(from, to) as usize] += amount;
        }
        self.totals(&by_route)
    }

    /// Turns the amount on each route into the totals of the change.
    pub fn totals(&self, by_route: &[Amount]) -> MovedAmounts {
        let destinations = self.destinations as usize;
        let (stayed, moved) = by_route.split_at(destinations);
        let (from_untouched, others) = moved.split_at(destinations);
        let (from_other, to_newcomer) = others.split_at(destinations);
        let mut totals = MovedAmounts::empty(self.transition);
        for to in 0..destinations {
            let arrived = from_untouched[to] + from_other[to];
            totals.after.by_owner[to] = stayed[to] + arrived;
            totals.moved += arrived;
            if self.transition.untouched.get(to) == Some(&true) {
                totals.needless += from_untouched[to];
                totals.inherited.by_owner[to] = from_other[to];
            }
        }
        if let Some((_from_nobody, from_nodes)) = to_newcomer.split_last() {
            let arrived = to_newcomer.iter().sum();
            totals.after.add(self.newcomer, arrived);
            totals.moved += arrived;
            totals.donors = Some(from_nodes.iter().filter(|&&amount| amount > 0).count());
        }
        totals
    }
}

/// Movement says what a change did to one measure.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Movement {
    /// The share that has another owner, by name, after the change.
    pub moved: f64,
    /// The share that a perfectly even scheme must move.
    pub ideal: f64,
    /// The share that moved between two nodes that the change did not touch.
    pub needless: f64,
    /// The largest load over fair load after the change.
    pub max_mean: f64,
    /// The share that is left with no live owner.
    pub unserved: f64,
    /// How many untouched nodes took over load from the nodes that the change touched.
    pub heirs: usize,
    /// The largest share that one of them took over.
    pub top_heir: f64,
}

impl Movement {
    pub fn new(amounts: &MovedAmounts, transition: &Transition) -> Self {
        let total = amounts.after.total() as f64;
        let inherited = amounts.inherited.of_nodes();
        Self {
            moved: amounts.moved as f64 / total,
            ideal: transition.ideal,
            needless: amounts.needless as f64 / total,
            max_mean: amounts.after.max_mean(&transition.after),
            unserved: amounts.after.unserved(&transition.after),
            heirs: inherited.iter().filter(|&&amount| amount > 0).count(),
            top_heir: inherited.iter().max().map_or(0.0, |&amount| amount as f64 / total),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::{Cluster, Node};
    use crate::trial::Trial;

    #[test]
    fn movement_of_a_case_worked_by_hand() {
        let cluster = Cluster::new(["a", "b", "c", "d"].map(Node::new).to_vec()).unwrap();
        let transition = Transition::of_step(&cluster, Step::Remove([0].into()), Trial::default()).unwrap();
        // a to b, a to c, b stays, c to d, d stays, d to nobody.
        let before = [0, 0, 1, 2, 3, 3];
        let after = [0, 1, 0, 2, 2, NO_OWNER];
        let flows = Routes::new(&transition).sum(&before, &after, &[10, 20, 30, 15, 20, 5]);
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
    fn what_had_no_owner_moves_only_if_it_gains_one() {
        let cluster = Cluster::new(["a", "b"].map(Node::new).to_vec()).unwrap();
        let transition = Transition::of_step(&cluster, Step::Reweight(0, 2.0), Trial::default()).unwrap();
        let flows = Routes::new(&transition).sum(&[NO_OWNER, NO_OWNER], &[NO_OWNER, 1], &[3, 4]);
        assert_eq!((flows.moved, flows.needless, flows.after.by_owner), (4, 0, vec![0, 4, 3]));
    }
}
