//! The steps that led to a deployment. Each further step copies them.

use std::sync::Arc;

use crate::cluster::Step;
use crate::trial::Trial;

/// The steps stand in batches that clones share. Each batch is at least twice as long as the next, so there are few.
#[derive(Clone, Debug, Default)]
pub(super) struct StepsTaken {
    batches: Vec<Arc<[(Step, Trial)]>>,
}

impl StepsTaken {
    pub fn push(&mut self, step: Step, trial: Trial) {
        let mut batch = vec![(step, trial)];
        while let Some(last) = self.batches.pop_if(|last| last.len() == batch.len()) {
            batch.splice(..0, last.iter().cloned());
        }
        self.batches.push(batch.into());
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Step, Trial)> {
        self.batches.iter().flat_map(|batch| batch.iter())
    }
}

#[test]
fn steps_come_back_in_order() {
    let mut steps = StepsTaken::default();
    for count in 1..40 {
        steps.push(Step::Relist, Trial::new(1, count));
        assert!(steps.iter().map(|(_, trial)| trial.index).eq(1..=count));
    }
}
