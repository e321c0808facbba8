//! The files of a results folder. `docs/results.md` describes them for users.

mod comparison;
mod folder;
mod manifest;
mod metric;
mod number;
mod reader;
mod row_counts;
mod rows;
mod run_part;
mod snapshot;
mod steps;
mod stored;
mod summary;
mod times;
#[cfg(feature = "cli")]
mod timings;

pub(crate) use comparison::{COMPARISON, ComparisonRow};
pub(crate) use folder::{Folder, check_name};
pub(crate) use manifest::{FORMAT, Manifest, Published, Recipe, check_format};
pub(crate) use metric::{Metric, Unit};
pub(crate) use number::rounded;
pub(crate) use rows::{Cell, Line, TRIAL_DIGITS};
pub(crate) use run_part::RunPart;
pub(crate) use snapshot::{ArcRow, LoadRow, Snapshot};
pub(crate) use steps::{STEPS_SUMMARY, StepLabel, StepRow};
pub(crate) use stored::{Results, is_intact, read_results};
use summary::read_summary;
pub(crate) use summary::{SUMMARY, Statistics, SummaryRow};
pub(crate) use times::{TIMES, Time, TimeRow, Timed};
#[cfg(feature = "cli")]
pub(crate) use timings::{Implementation, Operation, Timing};
