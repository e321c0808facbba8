//! The rows that a study fills in. Values are set by metric, so no study knows the order of its columns.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shardlab_core::error::Result;
use shardlab_core::measure::MeasureId;
use shardlab_core::text::rounded;

use crate::results::{Metric, TRIAL_DIGITS};

/// Rows are what one study finds of one scheme on one cluster, in one trial.
pub struct Rows<'a> {
    columns: &'a [Arc<str>],
    rows: Vec<Row<'a>>,
}

/// A row is the metrics of one event, in one measure.
pub struct Row<'a> {
    columns: &'a [Arc<str>],
    pub event: usize,
    /// It is `None` in a row that marks the event as unsupported.
    pub measure: Option<MeasureId>,
    /// It is set in a row about the requests of just one of the cell's workloads, and is an index into those.
    pub workload: Option<usize>,
    /// One for each column, as it will be printed. A metric that was not set is left empty.
    pub values: Vec<Option<f64>>,
    /// What the summary says of how the event was modelled.
    pub note: Option<Cow<'static, str>>,
}

impl<'a> Rows<'a> {
    pub fn new(columns: &'a [Arc<str>]) -> Self {
        Self { columns, rows: Vec::new() }
    }

    /// Adds an empty row, and returns it to be filled in.
    pub fn add(&mut self, event: usize, measure: MeasureId) -> &mut Row<'a> {
        let values = vec![None; self.columns.len()];
        self.rows.push_mut(Row {
            columns: self.columns,
            event,
            measure: Some(measure),
            workload: None,
            values,
            note: None,
        })
    }

    /// Does the same for the requests of one workload.
    pub fn add_under(&mut self, workload: usize, event: usize) -> &mut Row<'a> {
        let row = self.add(event, MeasureId::Keys);
        row.workload = Some(workload);
        row
    }

    /// Does what [`Rows::if_supported`] does, for one workload.
    pub fn if_supported_under<T>(
        &mut self,
        workload: usize,
        event: usize,
        outcome: Result<T>,
    ) -> Result<Option<T>> {
        let value = self.if_supported(event, outcome)?;
        if let Some(mark) = self.rows.last_mut().filter(|_| value.is_none()) {
            mark.workload = Some(workload);
        }
        Ok(value)
    }

    /// Returns the outcome's value. If the scheme cannot express the event, this marks it as
    /// unsupported and returns `None`. Any other error stops the run.
    pub fn if_supported<T>(&mut self, event: usize, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(error) if error.is_unsupported() => {
                let note = Some(format!("unsupported: {error}").into());
                self.rows.push(Row {
                    columns: self.columns,
                    event,
                    measure: None,
                    workload: None,
                    values: Vec::new(),
                    note,
                });
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    pub fn into_rows(self) -> Vec<Row<'a>> {
        self.rows
    }
}

impl Row<'_> {
    pub fn set(&mut self, metric: Metric, value: f64) {
        self.set_column(metric.name, value);
    }

    /// Sets one of the study's further columns.
    pub fn set_column(&mut self, name: &str, value: f64) {
        self.values[index_of(self.columns, name)] = Some(rounded(value, TRIAL_DIGITS));
    }
}

/// What is expected of one row of the summary.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Expected {
    /// The mean that a sound hash gives. Where only a root mean square or a rough figure is known, there is none.
    pub theory: Option<f64>,
    /// A bound that no scheme can beat.
    pub floor: Option<f64>,
}

/// An expected row is what theory says of each metric of a [`Row`].
pub struct ExpectedRow<'a> {
    columns: &'a [Arc<str>],
    pub values: Vec<Expected>,
}

impl<'a> ExpectedRow<'a> {
    pub fn new(columns: &'a [Arc<str>]) -> Self {
        Self { columns, values: vec![Expected::default(); columns.len()] }
    }

    pub fn set_theory(&mut self, metric: Metric, mean: Option<f64>) {
        self.values[index_of(self.columns, metric.name)].theory = mean;
    }

    pub fn set_floor(&mut self, metric: Metric, bound: Option<f64>) {
        self.values[index_of(self.columns, metric.name)].floor = bound;
    }
}

fn index_of(columns: &[Arc<str>], name: &str) -> usize {
    let index = columns.iter().position(|column| **column == *name);
    index.unwrap_or_else(|| panic!("`{name}` is set, but is not in its study's list of metrics"))
}
