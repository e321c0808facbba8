//! Slots that move after each window, as in Slicer (Adya et al., 2016). A slot's items stay behind in the old cache.

use super::{RouteKind, Router, View};
use crate::cluster::Holdings;
use crate::error::{Result, unsupported};
use crate::measure::EVEN;
use crate::packing::{Leeway, Problem, Rule};
use crate::replay::layout::Layout;
use crate::replay::stages::Arrival;
use crate::scheme::Deployment;
use crate::spec::option;
use crate::workload::Request;

pub(super) const KIND: RouteKind = RouteKind {
    name: "rebalance",
    summary: "the owner; after each window, a few slots move so as to even that window out",
    options: &[option("max_slots", "8", "how many slots may move after a window")],
    needs_windows: true,
    build: |options| {
        let most_moves = options.integer("max_slots", 1..=1_000_000)? as usize;
        Ok(Box::new(Rebalance { most_moves, ..Rebalance::default() }))
    },
};

#[derive(Clone, Default)]
struct Rebalance {
    most_moves: usize,
    slot_of_key: Vec<u32>,
    /// The owner of each slot, after the moves so far.
    owners: Vec<u32>,
    /// Each slot's requests in this window.
    requests: Vec<u64>,
    /// The deployment that those moves were made on.
    unmoved: Option<Deployment>,
}

impl Rebalance {
    /// Returns the owners of the slots once a change is made to the cluster as the moves have left it.
    fn owners_after(&self, unmoved: &Deployment, arrival: &Arrival) -> Result<Vec<u32>> {
        let mut holdings = vec![Holdings::default(); unmoved.cluster().len()];
        for (slot, &owner) in (0..).zip(&self.owners) {
            holdings[owner as usize].slots.push(slot..=slot);
        }
        let moved = unmoved.cluster().with_holdings(holdings);
        let changed = unmoved.after_plan(moved)?.take_step(arrival.transition.step.clone(), arrival.trial)?;
        Ok(changed.after.placement().bucket_owners().to_vec())
    }
}

impl Router for Rebalance {
    const MOVES_OWNERS: bool = true;

    fn check(&self, deployment: &Deployment) -> Result<()> {
        if !deployment.scheme().has_movable_slots() {
            unsupported!(
                "the scheme has no slots to move; use `slots` or `redis-cluster`, or the route `choices`"
            );
        }
        if deployment.has_copies() {
            unsupported!("it moves a slot's only copy; leave the further copies out");
        }
        Ok(())
    }

    fn begin(&mut self, layout: &Layout, arrival: Option<&Arrival>) -> Result<()> {
        let owners = layout.deployment.placement().bucket_owners();
        let with_moves =
            self.unmoved.as_ref().filter(|unmoved| unmoved.placement().bucket_owners() != self.owners);
        self.owners = match with_moves.zip(arrival).filter(|_| owners.len() == self.owners.len()) {
            Some((unmoved, arrival)) => self.owners_after(unmoved, arrival)?,
            None => owners.to_vec(),
        };
        if self.requests.len() != owners.len() {
            self.requests = vec![0; owners.len()];
        }
        let slot_of = |key| (layout.hash_of(key) % owners.len() as u64) as u32;
        self.slot_of_key = (0..layout.keys.len() as u32).map(slot_of).collect();
        self.unmoved = Some(layout.deployment.clone());
        Ok(())
    }

    #[inline]
    fn choose(&mut self, request: Request, view: &View) -> Option<usize> {
        let slot = self.slot_of_key[request.key as usize] as usize;
        self.requests[slot] += 1;
        view.layout.if_up(self.owners[slot])
    }

    /// Like the command, it plans nothing while a slot has no live owner.
    fn end_window(&mut self, layout: &Layout) {
        let loads = [std::mem::replace(&mut self.requests, vec![0; self.owners.len()])];
        if self.owners.iter().any(|&owner| layout.if_up(owner).is_none()) {
            return;
        }
        let problem = Problem {
            loads: &loads,
            leeways: &[Leeway::default()],
            owners: &self.owners,
            fair: &layout.fair,
            is_fixed: &vec![false; self.owners.len()],
            rule: Rule::Any,
            most_moves: self.most_moves,
            fills_empty_nodes: false,
        };
        // A node of weight 0 that cannot be drained in so few moves leaves no plan.
        if let Ok(owners) = problem.solve(EVEN) {
            self.owners = owners;
        }
    }
}
