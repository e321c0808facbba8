//! Real keys, read from lists, tables, logs and traces. `docs/inputs.md` describes them for users.

mod batch;
mod clock;
mod commands;
mod contents;
mod counter;
mod dialect;
mod doubts;
mod format;
mod id_cache;
mod key_set;
mod order;
mod records;
mod registry;
mod reports;
mod request_log;
mod salt;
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

pub use batch::{Batch, KeyRecord};
pub use commands::Arguments;
pub use contents::Assumed;
pub use counter::KeyCounter;
pub use dialect::Dialect;
pub(crate) use dialect::OPTIONS;
pub use key_set::KeySet;
pub use monitor::{Entry as MonitorEntry, ScriptRun};
pub use order::in_reading_order;
pub use registry::{FORMATS, sure_format_of};
pub use request_log::{Keeping, RequestLog};
pub use scan::{FileSummary, scan};
pub use web::{Field, KeyPiece, Proxy, ProxyKey, Reach, Routed};
