//! `timings.csv`: the results of the lookup benchmark, as `scripts/lookup-results.py` writes them.

use std::fs::File;
use std::path::Path;

use serde::Deserialize;

use crate::error::{Context, Result, error};
use crate::input::decoded;

#[derive(Deserialize)]
pub(crate) struct Timing {
    pub scheme: String,
    /// `key`, `hash`, `batch` or `build`.
    pub work: String,
    /// `shardlab`, perhaps with a set of vector instructions after it, or a peer.
    pub by: String,
    pub nodes: u32,
    pub nanoseconds: f64,
}

impl Timing {
    pub const FILE: &str = "timings.csv";

    pub fn read(path: &Path) -> Result<Vec<Self>> {
        let mut reader = csv::Reader::from_reader(decoded(File::open(path).in_file(path)?));
        let check = |(row, line): (csv::Result<Self>, u64)| match row {
            Ok(row) if (1e-3..1e15).contains(&row.nanoseconds) => Ok(row),
            _ => Err(error!("this is not a timing; write the file again with scripts/bench-lookups.sh")
                .at_line(line)),
        };
        reader.deserialize().zip(2..).map(check).collect::<Result<_>>().in_file(path)
    }
}
