//! What each of a chain of changes moves, and the balance that it leaves.

use serde::Serialize;

use super::{ByMeasure, Difference, MissRate, NodeLoads};
use crate::workload::Measure;

/// Steps are a chain of changes, each compared with the deployment just before it.
#[derive(Serialize)]
pub(crate) struct Steps {
    pub steps: Vec<StepTaken>,
    /// The shares that the steps move, added up. It has the measures that every step has.
    pub moved_total: ByMeasure<f64>,
    pub ideal_total: f64,
    #[serde(skip)]
    pub max_mean_at_start: ByMeasure<f64>,
}

#[derive(Serialize)]
pub(crate) struct StepTaken {
    pub change: String,
    pub live_nodes: usize,
    pub moved: ByMeasure<f64>,
    pub ideal: f64,
    pub needless: ByMeasure<f64>,
    pub max_mean_before: ByMeasure<f64>,
    pub max_mean: ByMeasure<f64>,
    pub unserved: ByMeasure<f64>,
    pub misses: Vec<MissRate>,
}

impl Steps {
    pub fn starting_from(loads: &NodeLoads) -> Self {
        let max_mean_at_start = loads.balance.map(|balance| balance.max_mean);
        Self {
            steps: Vec::new(),
            moved_total: max_mean_at_start.map(|_| 0.0),
            ideal_total: 0.0,
            max_mean_at_start,
        }
    }

    pub fn add(&mut self, change: String, live_nodes: usize, difference: Difference) {
        let Difference { moved, ideal, needless, max_mean, unserved, misses, .. } = difference;
        let totals = self
            .moved_total
            .iter()
            .filter_map(|(measure, total)| Some((measure, total + moved.get(measure)?)));
        self.moved_total = totals.collect();
        self.ideal_total += ideal;
        let max_mean_before =
            self.steps.last().map_or(&self.max_mean_at_start, |last| &last.max_mean).clone();
        self.steps.push(StepTaken {
            change,
            live_nodes,
            moved,
            ideal,
            needless,
            max_mean_before,
            max_mean,
            unserved,
            misses,
        });
    }

    /// Returns the first step at which `figure` is highest in `measure`, with its number from 1.
    pub fn worst(
        &self,
        measure: Measure,
        figure: fn(&StepTaken) -> &ByMeasure<f64>,
    ) -> Option<(usize, &StepTaken)> {
        let value = |step: &StepTaken| figure(step).get(measure).copied().unwrap_or(0.0);
        let highest = self.steps.iter().map(value).reduce(f64::max)?;
        (1..).zip(&self.steps).find(|(_, step)| value(step) == highest)
    }
}
