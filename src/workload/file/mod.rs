//! Real keys, read from lists, tables, logs and traces. `docs/keys.md` describes them for users.

mod batch;
mod commands;
mod contents;
mod counter;
mod dialect;
mod doubts;
mod format;
mod key_set;
mod records;
mod registry;
mod reports;
mod scan;
#[cfg(test)]
mod tests;
mod warnings;

// Each of these holds a format, or in `table` several.
mod lines;
mod monitor;
mod oracle_general;
mod quoted;
mod table;
mod twitter;
mod uniq;

pub(crate) use batch::KeyRecord;
#[cfg(feature = "cli")]
pub(crate) use contents::Assumed;
pub(crate) use counter::KeyCounter;
pub(crate) use dialect::{Dialect, OPTIONS};
pub(crate) use key_set::KeySet;
#[cfg(feature = "cli")]
pub(crate) use registry::FORMATS;
#[cfg(feature = "cli")]
pub(crate) use scan::{FileSummary, scan};
