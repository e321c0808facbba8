//! Studies are the things that an experiment can measure. Each has one file here, which holds its
//! fields of the experiment file, its metrics, how they are measured and what theory expects of them.
//!
//! To add a metric, define it in its study's file, put it in that study's `metrics`, and `set` it in
//! `measure`. To add a study, copy `cascade.rs`, and name it below and in `STUDIES`.

pub mod balance;
pub(crate) mod cascade;
pub(crate) mod movement;
pub(crate) mod replay;
pub mod replicas;
pub(crate) mod scenario;

mod cell;
mod fields;
mod replay_table;
mod rows;
mod scenario_blocks;
mod share_theory;
mod typical;
mod values;

pub use cell::{CellInTheory, CellInTrial, RowInTheory, SchemeInTheory};
pub(crate) use fields::first_mention;
pub use fields::{FieldValues, Fields};
pub(crate) use replay_table::changes_in;
pub use rows::{Expected, ExpectedRow, Row, Rows};
pub(crate) use scenario_blocks::read_scenarios;
pub use typical::Typical;
pub(crate) use values::{check_cell_count, count_values, expand};

use shardlab_core::cluster::{Change, Cluster};
use shardlab_core::error::Result;
use shardlab_core::trial::Trial;
use shardlab_core::workload::Workload;

use crate::results::{Metric, StepLabel};

/// The one list of studies. Their rows come in this order in the summary.
pub(crate) const STUDIES: &[StudyKind] =
    &[balance::KIND, movement::KIND, replicas::KIND, cascade::KIND, scenario::KIND, replay::KIND];

/// A study kind is a study before its fields are read.
pub struct StudyKind {
    /// The file that holds its rows, trial by trial.
    pub file: &'static str,
    /// The fields of the experiment file that belong to it.
    pub fields: &'static [&'static str],
    /// Its columns, in order. Add a new one at the end.
    pub metrics: &'static [Metric],
    pub read: ReadStudy,
}

/// Reads a study's fields. It returns `None` if the study is not asked for.
type ReadStudy = fn(&Fields, &Setting) -> Result<Option<Box<dyn Study>>>;

/// A setting is what the rest of an experiment tells its studies.
pub struct Setting<'a> {
    pub changes: &'a [Change],
    pub workloads: &'a [Workload],
    /// The count of copies of the first scheme that keeps any by itself.
    pub own_copies: Option<usize>,
}

/// A study measures one thing about every cell of an experiment, in every trial.
pub trait Study: Send + Sync {
    /// Returns what the `change` column can say. Rows name an event by its index in this list.
    /// A study whose only event is the empty text has no such column.
    fn events(&self) -> Vec<String>;

    /// If its events are the steps of scenarios, returns which step each is. Its summary is then a file apart.
    fn steps(&self) -> Vec<StepLabel> {
        Vec::new()
    }

    /// Returns the names of any further columns that the experiment file asked for.
    fn further_columns(&self) -> Vec<String> {
        Vec::new()
    }

    fn needs(&self) -> Needs;

    /// Refuses a cluster that the study cannot run on, before any work starts. `label` names it.
    fn check(&self, _cluster: &Cluster, _label: &str, _trial: Trial) -> Result<()> {
        Ok(())
    }

    /// Adds the rows of one cell in one trial.
    fn measure(&self, cell: &CellInTrial, rows: &mut Rows) -> Result<()>;

    /// Sets what is expected of the metrics of one event's row, where a closed form says.
    fn theory(&self, _cell: &CellInTheory, _event: usize, _row: &mut ExpectedRow) {}

    /// Does that for all the rows of one scheme on one cluster, which come in the order of their events.
    /// A study whose events build on each other overrides this.
    fn theory_of_rows(&self, rows: &mut [RowInTheory]) {
        for row in rows {
            self.theory(&row.cell, row.event, &mut row.expected);
        }
    }
}

/// Needs are what a study asks of a run beyond its [`Measurement`](shardlab_core::measure::Measurement).
#[derive(Clone, Copy, Default)]
pub struct Needs {
    /// Whether it goes over the keys again, so that their hashes are worth keeping.
    pub reads_keys_again: bool,
    /// How many copies of each key it keeps track of.
    pub copies: usize,
    /// The memory that it takes for each key, if it replays requests.
    pub replayed_bytes_per_key: u64,
}

/// Returns the table of metrics: those of every study, each once.
pub fn metrics() -> Vec<Metric> {
    let mut all = Vec::new();
    for metric in STUDIES.iter().flat_map(|study| study.metrics).chain(replicas::OF_STORES) {
        if !all.contains(metric) {
            all.push(*metric);
        }
    }
    all
}

#[test]
fn no_two_metrics_have_one_name() {
    let names: std::collections::HashSet<&str> = metrics().iter().map(|metric| metric.name).collect();
    assert_eq!(names.len(), metrics().len());
}
