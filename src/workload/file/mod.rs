//! Real keys, read from lists, tables, logs and traces. `docs/keys.md` describes them for users.

mod batch;
mod clock;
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
mod request_part;
mod scan;
#[cfg(test)]
mod tests;
mod warnings;

// Each of these holds a format, or in `table` several.
mod access_log;
mod jsonl;
mod lines;
mod monitor;
mod oracle_general;
mod quoted;
mod table;
mod twitter;
mod uniq;

#[cfg(feature = "cli")]
pub(crate) use batch::Batch;
pub(crate) use batch::KeyRecord;
#[cfg(feature = "cli")]
pub(crate) use commands::Arguments;
#[cfg(feature = "cli")]
pub(crate) use contents::Assumed;
pub(crate) use counter::KeyCounter;
pub(crate) use dialect::{Dialect, OPTIONS};
pub(crate) use key_set::KeySet;
#[cfg(feature = "cli")]
pub(crate) use monitor::{Entry as MonitorEntry, ScriptRun};
#[cfg(feature = "cli")]
pub(crate) use registry::FORMATS;
pub(crate) use request_part::{ProxyKey, RequestPart};
#[cfg(feature = "cli")]
pub(crate) use scan::{FileSummary, scan};
