//! The part of an experiment that one shard does.
//!
//! The work is every planned scheme in every trial, in the order of the rows, and shards cut that into
//! even stretches. So even a single trial can be shared, and the shards' rows need only be joined end to end.

use std::ops::Range;

use super::plan::Plan;
use crate::results::RunPart;

/// A part's work is a stretch of tasks, where a task is one planned scheme in one trial.
pub struct PartWork {
    /// Tasks are numbered through all trials.
    tasks: Range<u64>,
    tasks_per_trial: u64,
}

impl PartWork {
    /// Without a part it is all the work.
    pub fn new(plan: &Plan, part: Option<RunPart>) -> Self {
        let RunPart { index, count } = part.unwrap_or(RunPart { index: 1, count: 1 });
        let tasks_per_trial = plan.schemes.len() as u64;
        let all_tasks = u128::from(tasks_per_trial * plan.recipe.trials);
        let end_of = |index: u32| (all_tasks * u128::from(index) / u128::from(count)) as u64;
        Self { tasks: end_of(index - 1)..end_of(index), tasks_per_trial }
    }

    /// Returns the trials in which it has any task.
    pub fn trials(&self) -> Range<u64> {
        if self.tasks.is_empty() {
            return 0..0;
        }
        self.tasks.start / self.tasks_per_trial..self.tasks.end.div_ceil(self.tasks_per_trial)
    }

    pub fn trial_count(&self) -> u64 {
        self.trials().end - self.trials().start
    }

    /// Returns the planned schemes that it measures in `trial`.
    pub(super) fn schemes_in(&self, trial: u64) -> Range<usize> {
        let within =
            |task: u64| task.saturating_sub(trial * self.tasks_per_trial).min(self.tasks_per_trial) as usize;
        within(self.tasks.start)..within(self.tasks.end)
    }

    /// Returns the count that a run's progress goes up to.
    pub fn cell_count(&self, plan: &Plan) -> u64 {
        (self.tasks.end - self.tasks.start) * plan.workloads.len() as u64
    }
}
