//! Which slots to move so that no node is over a limit.
//!
//! The best plan is a bin-packing problem, so this is a heuristic. Each overloaded node sheds its
//! excess in the largest slots that fit, which takes few moves and overshoots by little. Where a
//! slot is too heavy for the room anywhere, the heaviest are placed first and others make way.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::measure::Loads;

/// Returns a new owner for each slot, with max/mean at most `target` or else as low as can be found.
/// Nodes whose fair share is 0 end with no slots.
pub(super) fn plan(loads: &[u64], owners: &[u32], fair: &[f64], target: f64) -> Vec<u32> {
    let mut order: Vec<usize> = (0..loads.len()).filter(|&slot| loads[slot] > 0).collect();
    order.sort_by_key(|&slot| Reverse(loads[slot]));
    let problem = Problem { loads, owners, fair, order, total: loads.iter().sum::<u64>() as f64 };
    let mut planned = problem.solve(target).unwrap_or_else(|| problem.best_above(target));

    // Empty slots have not moved, but a node that is drained must give those up too.
    let mut takers = (0..fair.len() as u32).filter(|&node| fair[node as usize] > 0.0).cycle();
    for owner in planned.iter_mut().filter(|owner| fair[**owner as usize] == 0.0) {
        *owner = takers.next().unwrap_or(*owner);
    }
    planned
}

/// How much more a node can take. The greatest is the first of the nodes that have most room.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Room {
    left: i128,
    node: Reverse<usize>,
}

/// Gives each load in turn, heaviest first, to the node that is furthest below its fair load.
pub(super) fn deal(loads: &[u64], fair: &[f64]) -> Vec<u32> {
    let total = loads.iter().sum::<u64>() as f64;
    let live = (0..fair.len()).filter(|&node| fair[node] > 0.0);
    let mut rooms: BinaryHeap<Room> =
        live.map(|node| Room { left: (fair[node] * total) as i128, node: Reverse(node) }).collect();
    let mut order: Vec<usize> = (0..loads.len()).collect();
    order.sort_by_key(|&slot| Reverse(loads[slot]));
    let mut owners = vec![0; loads.len()];
    for slot in order {
        if let Some(mut roomiest) = rooms.peek_mut() {
            roomiest.left -= i128::from(loads[slot]);
            let Reverse(node) = roomiest.node;
            owners[slot] = node as u32;
        }
    }
    owners
}

/// A problem is the slots as they are now, and the shares that the nodes should end with.
struct Problem<'a> {
    loads: &'a [u64],
    owners: &'a [u32],
    fair: &'a [f64],
    /// The slots that hold anything, heaviest first.
    order: Vec<usize>,
    total: f64,
}

impl Problem<'_> {
    /// Returns each node's load if the slots had these owners.
    fn held(&self, owners: &[u32]) -> Vec<i128> {
        let loads = Loads::sum(self.fair.len(), owners, self.loads.iter().map(|&load| load.into()));
        loads.of_nodes().iter().map(|&load| load as i128).collect()
    }

    fn max_mean(&self, owners: &[u32]) -> f64 {
        // An empty node of weight 0 gives NaN, which `max` passes over.
        let held = self.held(owners);
        held.iter().zip(self.fair).map(|(&held, fair)| held as f64 / (fair * self.total)).fold(0.0, f64::max)
    }

    /// Finds by bisection the lowest limit that can be met, where `target` cannot.
    fn best_above(&self, target: f64) -> Vec<u32> {
        // Dealing all the slots afresh gives a limit that surely can. Empty slots stay where they are.
        let (afresh, mut dealt) = (deal(self.loads, self.fair), self.owners.to_vec());
        for &slot in &self.order {
            dealt[slot] = afresh[slot];
        }
        let mut missed = target;
        let mut met = self.max_mean(&dealt).min(self.max_mean(self.owners)) * (1.0 + 1e-12);
        let mut best = self.solve(met).unwrap_or(dealt);
        while met - missed > 1e-5 * met {
            let limit = (missed + met) / 2.0;
            match self.solve(limit) {
                Some(found) => (best, met) = (found, limit),
                None => missed = limit,
            }
        }
        best
    }

    /// Returns the plan within `limit` that moves least, of the first few that are found.
    fn solve(&self, limit: f64) -> Option<Vec<u32>> {
        const PLANS_COMPARED: usize = 3;
        let capacities: Vec<i128> =
            self.fair.iter().map(|fair| (fair * self.total * limit * (1.0 + 1e-15)) as i128).collect();
        let (mut plans, mut placed_first) = (Vec::new(), 0);
        loop {
            let packings = [Packing::Roomiest, Packing::Tightest, Packing::Afresh];
            plans.extend(
                packings.into_iter().find_map(|packing| self.attempt(&capacities, placed_first, packing)),
            );
            if plans.len() == PLANS_COMPARED || placed_first == self.order.len() {
                return plans.into_iter().min_by_key(|owners| self.load_moved(owners));
            }
            placed_first = (placed_first * 3 + 1).min(self.order.len());
        }
    }

    fn load_moved(&self, owners: &[u32]) -> u64 {
        self.order
            .iter()
            .filter(|&&slot| owners[slot] != self.owners[slot])
            .map(|&slot| self.loads[slot])
            .sum()
    }

    /// Places the `placed_first` heaviest slots by `packing`, and has overloaded nodes shed lighter ones.
    fn attempt(&self, capacities: &[i128], placed_first: usize, packing: Packing) -> Option<Vec<u32>> {
        let rooms =
            capacities.iter().zip(self.held(self.owners)).map(|(capacity, held)| capacity - held).collect();
        let mut state = Attempt { loads: self.loads, owners: self.owners.to_vec(), rooms };
        let (heavy, light) = self.order.split_at(placed_first);
        state.place_first(heavy, capacities, packing)?;
        state.shed(light.iter().copied(), false);
        state.shed(light.iter().rev().copied(), true);
        // An overshoot may have made room for a slot to stay after all.
        for &slot in &self.order {
            let home = self.owners[slot];
            if state.owners[slot] != home && state.rooms[home as usize] >= state.load(slot) {
                state.give(slot, home as usize);
            }
        }
        state.rooms.iter().all(|&room| room >= 0).then_some(state.owners)
    }
}

/// Where the heaviest slots go, from the rule that moves least to the one that packs best.
#[derive(Clone, Copy, PartialEq)]
enum Packing {
    /// They stay if they fit, and else go to the node with most room.
    Roomiest,
    /// They stay if they fit, and else go where they leave least room.
    Tightest,
    /// They all go where they leave least room.
    Afresh,
}

/// An attempt is a plan while it is being made.
struct Attempt<'a> {
    loads: &'a [u64],
    owners: Vec<u32>,
    /// How much more each node can take. It is negative for a node that is over its capacity.
    rooms: Vec<i128>,
}

impl Attempt<'_> {
    fn load(&self, slot: usize) -> i128 {
        self.loads[slot].into()
    }

    fn give(&mut self, slot: usize, node: usize) {
        self.rooms[self.owners[slot] as usize] += self.load(slot);
        self.rooms[node] -= self.load(slot);
        self.owners[slot] = node as u32;
    }

    /// Fits these slots within the capacities as if there were no others.
    fn place_first(&mut self, slots: &[usize], capacities: &[i128], packing: Packing) -> Option<()> {
        let (mut free, mut displaced) = (capacities.to_vec(), Vec::new());
        for &slot in slots {
            let free_at_home = &mut free[self.owners[slot] as usize];
            if packing != Packing::Afresh && *free_at_home >= self.load(slot) {
                *free_at_home -= self.load(slot);
            } else {
                displaced.push(slot);
            }
        }
        for slot in displaced {
            let node = (0..free.len()).filter(|&node| free[node] >= self.load(slot)).max_by_key(|&node| {
                if packing == Packing::Roomiest { self.rooms[node] } else { -free[node] }
            })?;
            free[node] -= self.load(slot);
            self.give(slot, node);
        }
        Some(())
    }

    /// Moves each of `slots` that is on an overloaded node to the roomiest node, if it fits there.
    fn shed(&mut self, slots: impl Iterator<Item = usize>, may_overshoot: bool) {
        let with_room = (0..self.rooms.len()).filter(|&node| self.rooms[node] > 0);
        let mut takers: BinaryHeap<Room> =
            with_room.map(|node| Room { left: self.rooms[node], node: Reverse(node) }).collect();
        for slot in slots {
            let (load, excess) = (self.load(slot), -self.rooms[self.owners[slot] as usize]);
            let should_go = excess >= load || may_overshoot && excess > 0;
            if should_go
                && let Some(mut roomiest) = takers.peek_mut()
                && roomiest.left >= load
            {
                roomiest.left -= load;
                let Reverse(node) = roomiest.node;
                self.give(slot, node);
            }
        }
    }
}
