//! `steps-summary.csv`: each metric over the trials, after each step of each scenario.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shardlab_core::error::Result;

use super::reader::{check_figures, original_text, read_rows_in_two_parts};
use super::summary::StoredRow;
use super::{Line, SummaryRow};

pub(crate) const STEPS_SUMMARY: &str = "steps-summary.csv";

/// A step label says which step of which scenario a row is about. Step 0 is the start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepLabel {
    pub scenario: Arc<str>,
    pub step: u64,
}

/// A step row gives one metric of one cell after one step, over all the trials.
pub struct StepRow {
    pub label: StepLabel,
    /// This is the mean over the trials. A row that marks a step unsupported has none.
    pub live_nodes: Option<f64>,
    pub summary: SummaryRow,
}

#[derive(Deserialize)]
struct StoredStep {
    scenario: String,
    step: u64,
    live_nodes: Option<f64>,
}

impl StepRow {
    pub fn header() -> Vec<u8> {
        let own = ["scenario", "step", "change", "live_nodes"];
        Line::header(own.into_iter().chain(SummaryRow::FROM_MEASURE_ON.split(',')))
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        let line = Line::start(out, &self.summary.cell).text(&self.label.scenario).integer(self.label.step);
        self.summary.write_from_measure_on(line.text(&self.summary.change).numbers([self.live_nodes]));
    }

    pub(super) fn read_all(path: &Path) -> Result<Vec<Self>> {
        read_rows_in_two_parts(path, |cell, step: StoredStep, summary: StoredRow| {
            check_figures(step.live_nodes)?;
            let label = StepLabel { scenario: original_text(&step.scenario).into(), step: step.step };
            Ok(Self { label, live_nodes: step.live_nodes, summary: summary.checked(cell)? })
        })
    }
}
