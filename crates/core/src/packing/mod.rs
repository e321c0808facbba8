//! Which items to move so that no node is over a target, in several measures at once. An item is a slot,
//! a replica or a leadership.
//!
//! The best plan is a bin-packing problem, so this is a heuristic. Two searches are run for each of a fixed
//! list of limits, and every stage of every search is a candidate. Candidates that cost more than a better
//! one are dropped, and the answer is the shortest of the rest that meets the target. The target plays no
//! part until that last step, so a looser one never gives a longer plan.
//!
//! For each of 20 fixed limits from 1 to 3 the planner runs two greedy searches, which lower the summed squares of
//! every node's excess in every measure. One may overload the node that takes a slot, and the other may not. Each
//! stage of each search is a candidate, whose cost is its slots plus two for each 1% of the first measure that it
//! moves. A candidate that costs more than a more even one is dropped, and the plan is the shortest of the rest
//! that meets the target. The target enters only there, so a looser one never gives a longer plan.
//!
//! Where no candidate meets the target, the plan is the most even one. A measure that is within 0.5% of the lowest
//! that it ever got then does not hold the others back. A search stops after a fixed amount of work, so the same
//! input always gives the same plan. On Kafka the planner runs twice: on the replicas, and then on the leaders
//! among them. A looser target is certain to give no longer a plan only in the first of these.

mod first_items;
mod search;

use crate::theory::floor::hottest_key_floor;
use rayon::prelude::*;

use self::search::{Search, Stage, Style};

/// The max/means that the searches aim for.
const LIMITS: [f64; 20] = [
    1.0, 1.001, 1.002, 1.005, 1.01, 1.02, 1.03, 1.04, 1.05, 1.075, 1.1, 1.15, 1.2, 1.25, 1.3, 1.4, 1.5, 1.75,
    2.0, 3.0,
];

/// To move 1% of the first measure costs as much as to move this many items.
const ITEMS_PER_PERCENT: f64 = 2.0;

/// A measure that is within this factor of its best does not hold the others back.
const AS_GOOD_AS_BEST: f64 = 1.005;

/// A candidate is a plan that may be chosen.
struct Candidate<'a> {
    stages: &'a [Stage],
    /// The tightest target that it is a candidate for.
    least_target: f64,
    items_moved: usize,
    cost: f64,
}

/// A rule says which nodes an item may go to.
#[derive(Clone, Copy)]
pub enum Rule<'a> {
    Any,
    /// Those that this allows, given the item, the node, and every item's present owner.
    Allowed(&'a (dyn Fn(usize, u32, &[u32]) -> bool + Sync)),
    /// Those in the item's own list.
    Listed(&'a [Vec<u32>]),
}

/// A leeway says how a measure's noise bears on its target. An exact measure has none.
#[derive(Clone, Copy, Default)]
pub struct Leeway {
    /// A max/mean up to this one meets every target.
    pub good_enough: f64,
    /// Any other must be this far below the target.
    pub margin: f64,
}

impl Leeway {
    /// Returns the tightest target that a max/mean meets.
    pub fn target_met_by(self, max_mean: f64) -> f64 {
        if meets(max_mean, self.good_enough) { 1.0 } else { max_mean + self.margin }
    }

    /// Returns the highest max/mean that meets a target.
    fn limit_for(self, target: f64) -> f64 {
        self.good_enough.max(target - self.margin)
    }
}

/// A problem is the items as they are now, and the shares that the nodes should end with.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    /// For each measure, the load of each item.
    pub loads: &'a [Vec<u64>],
    pub leeways: &'a [Leeway],
    pub owners: &'a [u32],
    /// A node whose fair share is 0 must end with no items.
    pub fair: &'a [f64],
    /// Whether each item must stay where it is.
    pub is_fixed: &'a [bool],
    pub rule: Rule<'a>,
    pub most_moves: usize,
    /// Whether a node without items first gets half its fair count of them, whatever their load.
    pub fills_empty_nodes: bool,
}

/// Why a node that is to be drained cannot be.
#[derive(Debug, PartialEq)]
pub enum CannotDrain {
    /// This item has nowhere to go.
    Item(usize),
    /// It takes this many moves, which is more than are allowed.
    Moves(usize),
}

impl Problem<'_> {
    /// Returns each item's new owner. Where the target cannot be met, the plan is the best that was found.
    pub fn solve(self, target: f64) -> Result<Vec<u32>, CannotDrain> {
        let start = Search::start(self)?;
        let floor_of = |loads: &Vec<u64>| Floors::new(loads, self.owners, self.is_fixed, self.fair).highest();
        let floors: Vec<f64> = self.loads.iter().map(floor_of).collect();
        let limits_for = |target: f64| -> Vec<f64> {
            floors
                .iter()
                .zip(self.leeways)
                .map(|(floor, leeway)| floor.max(leeway.limit_for(target)))
                .collect()
        };
        let mut all_limits = LIMITS.map(limits_for).to_vec();
        all_limits.dedup();
        let tasks: Vec<_> =
            all_limits.iter().flat_map(|limits| [(limits, Style::Bold), (limits, Style::Thrifty)]).collect();
        let searches: Vec<Vec<Stage>> =
            tasks.into_par_iter().map(|(limits, style)| start.stages_towards(limits, style)).collect();

        let mut owners = start.into_owners();
        for (item, node) in self.choose(&searches, target).iter().filter_map(|stage| stage.last_move) {
            owners[item] = node;
        }
        Ok(owners)
    }

    /// Returns the stages that lead to the plan for `target`.
    fn choose(self, searches: &[Vec<Stage>], target: f64) -> &[Stage] {
        let allowed = || searches.iter().flatten().filter(|stage| stage.items_moved <= self.most_moves);
        let lowest =
            |measure: usize| allowed().map(|stage| stage.max_means[measure]).fold(f64::INFINITY, f64::min);
        let attainable: Vec<_> = (0..self.loads.len()).map(lowest).collect();
        let worst = |stage: &Stage| stage.max_means.iter().copied().fold(1.0, f64::max);
        let worst_unfinished = |stage: &Stage| {
            let unfinished = stage
                .max_means
                .iter()
                .zip(&attainable)
                .filter(|(now, best)| **now > **best * AS_GOOD_AS_BEST);
            unfinished.map(|(&now, _)| now).fold(1.0, f64::max)
        };
        // The best stage stands in for every target that it misses, and so does any stage that is as good.
        let figures = |stage: &Stage| [worst_unfinished(stage), worst(stage)];
        let best = allowed()
            .map(figures)
            .reduce(|best, other| if other < best { other } else { best })
            .unwrap_or_default();
        let least_target = |stage: &Stage| {
            let short_of_best = figures(stage).into_iter().zip(best).filter(|&(own, best)| !meets(own, best));
            short_of_best.map(|(own, _)| own).fold(1.0, f64::max)
        };
        let cost_of_load = 100.0 * ITEMS_PER_PERCENT / self.total(0);
        let mut candidates = Vec::new();
        for stages in searches {
            for (place, stage) in
                stages.iter().enumerate().filter(|(_, stage)| stage.items_moved <= self.most_moves)
            {
                candidates.push(Candidate {
                    stages: &stages[..=place],
                    least_target: least_target(stage),
                    items_moved: stage.items_moved,
                    cost: stage.items_moved as f64 + stage.load_moved as f64 * cost_of_load,
                });
            }
        }
        candidates.sort_by(|a, b| a.least_target.total_cmp(&b.least_target).then(a.cost.total_cmp(&b.cost)));

        let mut least_cost = f64::INFINITY;
        let mut shortest = None::<&Candidate>;
        for candidate in candidates.iter().take_while(|candidate| meets(candidate.least_target, target)) {
            if candidate.cost < least_cost
                && shortest.is_none_or(|other| candidate.items_moved <= other.items_moved)
            {
                shortest = Some(candidate);
            }
            least_cost = least_cost.min(candidate.cost);
        }
        shortest.map_or(&[], |candidate| candidate.stages)
    }

    /// It is at least 1, so that a measure with no load is even.
    pub fn total(self, measure: usize) -> f64 {
        self.loads[measure].iter().sum::<u64>().max(1) as f64
    }
}

/// Floors are the max/means of one measure that no plan goes below.
#[derive(Clone, Copy)]
pub struct Floors {
    /// An item cannot be split.
    pub of_heaviest: f64,
    /// Some items must stay where they are.
    pub of_fixed: f64,
}

impl Floors {
    /// The first three have an entry for each item.
    pub fn new(loads: &[u64], owners: &[u32], is_fixed: &[bool], fair: &[f64]) -> Self {
        let total = loads.iter().sum::<u64>().max(1) as f64;
        let heaviest = loads.iter().max().map_or(0.0, |&load| load as f64);
        let mut fixed = vec![0; fair.len()];
        for item in (0..owners.len()).filter(|&item| is_fixed[item]) {
            fixed[owners[item] as usize] += loads[item];
        }
        let live = fixed.iter().zip(fair).filter(|(_, fair)| **fair > 0.0);
        Self {
            of_heaviest: hottest_key_floor(heaviest / total, fair.iter().copied().fold(0.0, f64::max)),
            of_fixed: live.map(|(&load, fair)| load as f64 / (fair * total)).fold(1.0, f64::max),
        }
    }

    pub fn highest(self) -> f64 {
        self.of_heaviest.max(self.of_fixed)
    }
}

pub fn meets(max_mean: f64, limit: f64) -> bool {
    !crate::measure::exceeds(max_mean, limit)
}
