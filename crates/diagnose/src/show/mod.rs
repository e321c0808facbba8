//! Each answer as a `Document`, and as CSV.

mod advice;
mod answer;
mod copy_changes;
mod diagnosis;
mod difference;
mod identification;
mod load_tables;
mod observed;
mod plan;
mod replay;
mod status;
mod timeline;

use serde::Serialize;
use shardlab_core::error::Result;
use shardlab_core::notice::Notices;
use shardlab_render::{CsvWriter, Document};

pub use self::difference::owner_name;

/// These formats hold data, and no prose.
#[derive(Clone, Copy, PartialEq)]
pub enum DataFormat {
    Csv,
    Json,
}

/// The body of an answer can be written in every format.
pub trait Shown: Serialize {
    /// Whether the request can set limits, so that the JSON has a `gate`.
    const HAS_GATE: bool = false;

    fn document(&self) -> Document;

    /// Returns each of the user's keys that the document may hold.
    fn named_keys(&self) -> Vec<String>;

    fn write_csv(&self, csv: &mut CsvWriter) -> Result<()>;

    /// Adds what the document says, and a reader of `format` must not miss.
    fn tell_beside(&self, _format: DataFormat, _notices: &mut Notices) {}
}
