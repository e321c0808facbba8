//! What each of a chain of changes moves, and the balance that it leaves.

use serde::Serialize;
use shardlab_core::workload::Measure;

use super::copy_changes::CopyChanges;
use super::{ByMeasure, Difference, MissRate, NodeLoads};

/// Steps are a chain of changes, each compared with the deployment just before it.
#[derive(Serialize)]
pub struct Steps {
    pub steps: Vec<StepTaken>,
    /// The shares that the steps move, added up. It has the measures that every step has.
    pub moved_total: ByMeasure<f64>,
    pub ideal_total: f64,
    #[serde(skip)]
    pub max_mean_at_start: ByMeasure<f64>,
}

#[derive(Serialize)]
pub struct StepTaken {
    pub change: String,
    pub live_nodes: usize,
    pub moved: ByMeasure<f64>,
    pub ideal: f64,
    pub needless: ByMeasure<f64>,
    pub max_mean_before: ByMeasure<f64>,
    pub max_mean: ByMeasure<f64>,
    pub unserved: ByMeasure<f64>,
    pub misses: Vec<MissRate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copies: Option<CopyChanges>,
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
        let Difference { moved, ideal, needless, max_mean, unserved, misses, copies, .. } = difference;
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
            copies,
        });
    }

    /// Returns the shares of all copies that the steps make, added up. It is `None` unless every step has copies.
    pub fn copies_moved_total(&self) -> Option<ByMeasure<f64>> {
        let of_steps: Vec<&CopyChanges> =
            self.steps.iter().map(|step| step.copies.as_ref()).collect::<Option<_>>()?;
        let total = |measure| {
            Some((measure, of_steps.iter().map(|copies| copies.moved.get(measure)).sum::<Option<f64>>()?))
        };
        Some(self.moved_total.iter().filter_map(|(measure, _)| total(measure)).collect())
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
