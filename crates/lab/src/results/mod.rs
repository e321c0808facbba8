//! The files of a results folder. `docs/results.md` describes them for users.

mod comparison;
mod folder;
mod manifest;
mod metric;
mod number;
mod reader;
mod rows;
mod run_part;
mod snapshot;
mod steps;
mod stored;
mod summary;
mod times;

pub(crate) use comparison::COMPARISON;
pub use comparison::ComparisonRow;
pub use folder::Folder;
pub(crate) use folder::check_name;
pub(crate) use manifest::check_format;
pub use manifest::{FORMAT, Manifest, Published, Recipe};
pub use metric::{Metric, Unit};
pub(crate) use rows::TRIAL_DIGITS;
pub use rows::{Cell, Line};
pub use run_part::RunPart;
pub use snapshot::{ArcRow, LoadRow, Snapshot};
pub(crate) use steps::STEPS_SUMMARY;
pub use steps::{StepLabel, StepRow};
pub use stored::Results;
pub(crate) use stored::{is_intact, read_results};
pub(crate) use summary::SUMMARY;
use summary::read_summary;
pub use summary::{Statistics, SummaryRow};
pub(crate) use times::TIMES;
pub use times::{Time, TimeRow, Timed};
