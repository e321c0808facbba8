//! `times.csv`: how long lookups, builds and updates took, at the start and after each step.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use shardlab_core::error::Result;
use shardlab_core::text::rounded;

use super::reader::{check_figures, original_text, read_rows};
use super::{Cell, Line, Manifest, StepLabel, SweptColumns};

pub(crate) const TIMES: &str = "times.csv";

/// What was timed.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timed {
    /// One key is hashed and looked up, in a loop over many.
    Lookup,
    /// The same, with keys taken in batches.
    LookupBatch,
    Build,
    /// One node joins or leaves.
    Update,
}

impl Timed {
    pub const ALL: [Self; 4] = [Self::Lookup, Self::LookupBatch, Self::Build, Self::Update];

    pub fn name(self) -> &'static str {
        match self {
            Self::Lookup => "lookup",
            Self::LookupBatch => "lookup_batch",
            Self::Build => "build",
            Self::Update => "update",
        }
    }
}

/// A time is a median in nanoseconds, and the ends of a 95% interval for it.
#[derive(Clone, Copy, Debug)]
pub struct Time {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

/// A time row gives the time of one operation of one scheme.
pub struct TimeRow {
    pub cell: Arc<Cell>,
    /// For the cluster as it starts, the scenario is empty.
    pub label: StepLabel,
    pub live_nodes: u64,
    pub operation: Timed,
    pub time: Time,
}

#[derive(Deserialize)]
struct StoredTime {
    scenario: String,
    step: u64,
    live_nodes: u64,
    operation: Timed,
    ns: f64,
    ns_low: f64,
    ns_high: f64,
}

impl Time {
    /// Returns the time as the file keeps it.
    pub fn as_printed(self) -> Self {
        let [median, low, high] = [self.median, self.low, self.high].map(|value| rounded(value, 4));
        Self { median, low, high }
    }
}

impl TimeRow {
    pub fn header() -> Vec<u8> {
        Line::header(["scenario", "step", "live_nodes", "operation", "ns", "ns_low", "ns_high"])
    }

    pub fn file_of(rows: &[Self], manifest: &Manifest) -> Vec<u8> {
        let swept = SweptColumns::new(manifest, false);
        let mut csv = swept.header(Self::header());
        for Self { cell, label, live_nodes, operation, time } in rows {
            let line =
                Line::start(&mut csv, cell).text(&label.scenario).integer(label.step).integer(*live_nodes);
            line.text(operation.name()).numbers([time.median, time.low, time.high].map(Some)).end();
            swept.append(&mut csv, cell, None);
        }
        csv
    }

    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        read_rows(path, |cell, row: StoredTime| {
            check_figures([row.ns, row.ns_low, row.ns_high])?;
            Ok(Self {
                cell,
                label: StepLabel { scenario: original_text(&row.scenario).into(), step: row.step },
                live_nodes: row.live_nodes,
                operation: row.operation,
                time: Time { median: row.ns, low: row.ns_low, high: row.ns_high },
            })
        })
    }
}
