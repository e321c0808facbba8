//! The part of an experiment that one shard does.
//!
//! The work is every layout of every trial, in the order of the rows, and shards cut that into even
//! runs. So even a single trial can be shared, and the shards' rows only need joining end to end.

use std::ops::Range;

use super::Plan;
use crate::results::RunPart;

pub(crate) struct Share {
    /// Numbered through all trials.
    units: Range<u64>,
    layouts: u64,
}

impl Share {
    /// Without a shard it is all the work.
    pub fn new(plan: &Plan, shard: Option<RunPart>) -> Self {
        let (RunPart { index, count }, layouts) =
            (shard.unwrap_or(RunPart { index: 1, count: 1 }), plan.layouts.len() as u64);
        let cut = |index: u32| {
            (u128::from(layouts * plan.recipe.trials) * u128::from(index) / u128::from(count)) as u64
        };
        Self { units: cut(index - 1)..cut(index), layouts }
    }

    /// Those that it has any part in.
    pub fn trials(&self) -> Range<u64> {
        if self.units.is_empty() {
            0..0
        } else {
            self.units.start / self.layouts..self.units.end.div_ceil(self.layouts)
        }
    }

    pub fn trial_count(&self) -> u64 {
        self.trials().end - self.trials().start
    }

    pub(super) fn layouts_in(&self, trial: u64) -> Range<usize> {
        let within = |unit: u64| unit.saturating_sub(trial * self.layouts).min(self.layouts) as usize;
        within(self.units.start)..within(self.units.end)
    }

    /// What a run's progress counts up to.
    pub fn cell_count(&self, plan: &Plan) -> u64 {
        (self.units.end - self.units.start) * plan.workloads.len() as u64
    }
}
