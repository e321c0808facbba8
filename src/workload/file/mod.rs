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
#[cfg(feature = "cli")]
mod order;
mod records;
mod registry;
mod reports;
mod scan;
#[cfg(test)]
mod tests;
mod warnings;

// Each of these holds a format, or in `table` and `web` several.
mod lines;
mod monitor;
mod oracle_general;
mod quoted;
mod table;
mod twitter;
mod uniq;
mod web;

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
pub(crate) use order::in_reading_order;
#[cfg(feature = "cli")]
pub(crate) use registry::FORMATS;
pub(crate) use registry::sure_format_of;
#[cfg(feature = "cli")]
pub(crate) use scan::{FileSummary, scan};
pub(crate) use web::{Field, KeyPiece, Proxy, ProxyKey, Reach, Routed};
