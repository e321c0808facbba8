//! Which slots to move so that no node is over a limit.
//!
//! The best plan is a bin-packing problem, so this is a heuristic. Each overloaded node sheds its
//! excess in the largest slots that fit, which takes few moves and overshoots by little. Where a
//! slot is too heavy for the room anywhere, the heaviest are placed first and others make way.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A new owner for each slot, with max/mean at most `target` or else as low as can be found.
/// Nodes whose fair share is 0 end with no slots.
pub(super) fn plan(loads: &[u64], owners: &[u32], fair: &[f64], target: f64) -> Vec<u32> {
    let mut order: Vec<usize> = (0..loads.len()).filter(|&slot| loads[slot] > 0).collect();
    order.sort_by_key(|&slot| Reverse(loads[slot]));
    let problem = Problem { loads, owners, fair, order, total: loads.iter().sum::<u64>() as f64 };
    let mut planned = problem.solve(target).unwrap_or_else(|| {
        let dealt = problem.dealt();
        let (mut low, mut high) =
            (target, problem.max_mean(&dealt).min(problem.max_mean(owners)) * (1.0 + 1e-12));
        let mut best = problem.solve(high).unwrap_or(dealt);
        while high - low > 1e-5 * high {
            let middle = (low + high) / 2.0;
            match problem.solve(middle) {
                Some(found) => (best, high) = (found, middle),
                None => low = middle,
            }
        }
        best
    });
    let mut takers = (0..fair.len() as u32).filter(|&node| fair[node as usize] > 0.0).cycle();
    for owner in planned.iter_mut().filter(|owner| fair[**owner as usize] == 0.0) {
        *owner = takers.next().unwrap_or(*owner);
    }
    planned
}

/// Each load in turn, heaviest first, goes to the node that is furthest below its fair load.
pub(super) fn deal(loads: &[u64], fair: &[f64]) -> Vec<u32> {
    let total = loads.iter().sum::<u64>() as f64;
    let room =
        |(node, share): (u32, &f64)| (*share > 0.0).then_some(((share * total) as i128, Reverse(node)));
    let mut rooms: BinaryHeap<_> = (0..).zip(fair).filter_map(room).collect();
    let mut order: Vec<usize> = (0..loads.len()).collect();
    order.sort_by_key(|&slot| Reverse(loads[slot]));
    let mut owners = vec![0; loads.len()];
    for slot in order {
        if let Some(mut roomiest) = rooms.peek_mut() {
            roomiest.0 -= i128::from(loads[slot]);
            owners[slot] = roomiest.1.0;
        }
    }
    owners
}

struct Problem<'a> {
    loads: &'a [u64],
    owners: &'a [u32],
    fair: &'a [f64],
    /// The slots that hold anything, heaviest first.
    order: Vec<usize>,
    total: f64,
}

impl Problem<'_> {
    fn held(&self, owners: &[u32]) -> Vec<i128> {
        let mut held = vec![0; self.fair.len()];
        self.order.iter().for_each(|&slot| held[owners[slot] as usize] += i128::from(self.loads[slot]));
        held
    }

    fn max_mean(&self, owners: &[u32]) -> f64 {
        // An empty node of weight 0 gives NaN, which `max` passes over.
        self.held(owners)
            .iter()
            .zip(self.fair)
            .map(|(&held, fair)| held as f64 / (fair * self.total))
            .fold(0.0, f64::max)
    }

    /// As [`deal`], but empty slots stay where they are.
    fn dealt(&self) -> Vec<u32> {
        let (dealt, mut owners) = (deal(self.loads, self.fair), self.owners.to_vec());
        self.order.iter().for_each(|&slot| owners[slot] = dealt[slot]);
        owners
    }

    /// The plan within `limit` that moves least, of those tried.
    fn solve(&self, limit: f64) -> Option<Vec<u32>> {
        let capacities: Vec<i128> =
            self.fair.iter().map(|fair| (fair * self.total * limit * (1.0 + 1e-15)) as i128).collect();
        let counts = std::iter::successors(Some(0), |&count| {
            (count < self.order.len()).then(|| (count * 3 + 1).min(self.order.len()))
        });
        let moved = |owners: &Vec<u32>| -> u64 {
            self.order
                .iter()
                .filter(|&&slot| owners[slot] != self.owners[slot])
                .map(|&slot| self.loads[slot])
                .sum()
        };
        let attempt = |heavy| {
            [Packing::Roomiest, Packing::Tightest, Packing::Afresh]
                .into_iter()
                .find_map(|packing| self.attempt(&capacities, heavy, packing))
        };
        counts.filter_map(attempt).take(3).min_by_key(moved)
    }

    fn attempt(&self, capacities: &[i128], heavy: usize, packing: Packing) -> Option<Vec<u32>> {
        let rooms =
            capacities.iter().zip(self.held(self.owners)).map(|(capacity, held)| capacity - held).collect();
        let mut state = State { loads: self.loads, owners: self.owners.to_vec(), rooms };
        let (heavy, light) = self.order.split_at(heavy);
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
    /// Home if they fit, else to the node with most room.
    Roomiest,
    /// Home if they fit, else where they leave least room.
    Tightest,
    /// Where they leave least room.
    Afresh,
}

struct State<'a> {
    loads: &'a [u64],
    owners: Vec<u32>,
    /// Negative for a node that is over its capacity.
    rooms: Vec<i128>,
}

impl State<'_> {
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
            match &mut free[self.owners[slot] as usize] {
                free if *free >= self.load(slot) && packing != Packing::Afresh => *free -= self.load(slot),
                _ => displaced.push(slot),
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
        let takers = self.rooms.iter().enumerate().filter(|(_, room)| **room > 0);
        let mut takers: BinaryHeap<(i128, Reverse<usize>)> =
            takers.map(|(node, &room)| (room, Reverse(node))).collect();
        for slot in slots {
            let (load, excess) = (self.load(slot), -self.rooms[self.owners[slot] as usize]);
            let is_wanted = excess >= load || may_overshoot && excess > 0;
            if let Some(mut taker) = takers.peek_mut().filter(|taker| is_wanted && taker.0 >= load) {
                taker.0 -= load;
                self.give(slot, taker.1.0);
            }
        }
    }
}
