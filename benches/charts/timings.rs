//! `timings.csv`: the results of the lookup benchmark, as `scripts/lookup-results.py` writes them.

use std::path::Path;

use serde::Deserialize;

use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::input::read_file;

/// A timing is the median time that one implementation of a scheme takes for one operation.
#[derive(Deserialize)]
pub(crate) struct Timing {
    pub scheme: String,
    #[serde(rename = "work")]
    pub operation: Operation,
    #[serde(rename = "by")]
    pub implementation: Implementation,
    pub nodes: u32,
    pub nanoseconds: f64,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Operation {
    /// Keys are looked up one at a time, in shardlab by `locate`.
    Key,
    /// The same, by a lookup that is compiled for the scheme.
    Compiled,
    /// Many keys are looked up in one call.
    Batch,
    Build,
    /// No chart shows the others, such as the lookup of a key that is already hashed.
    #[serde(other)]
    Other,
}

/// An implementation is the code that was timed.
#[derive(PartialEq, Deserialize)]
#[serde(from = "String")]
pub(crate) enum Implementation {
    Shardlab,
    /// This is shardlab held to one set of vector instructions, written as in `shardlab avx2`.
    ShardlabWithVectors,
    /// This is another crate that does the same job.
    Peer(String),
}

impl From<String> for Implementation {
    fn from(name: String) -> Self {
        match name.split_once(' ') {
            None if name == "shardlab" => Self::Shardlab,
            Some(("shardlab", _)) => Self::ShardlabWithVectors,
            _ => Self::Peer(name),
        }
    }
}

impl Timing {
    pub fn read(path: &Path) -> Result<Vec<Self>> {
        let text = read_file(path)?;
        if !text.ends_with('\n') {
            let cause =
                error!("the file stops within this line; write it again with scripts/bench-lookups.sh");
            return Err(cause.at_line(text.lines().count().max(1))).in_file(path);
        }
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let mut timings = Vec::new();
        // The header is line 1.
        for (row, line) in reader.deserialize().zip(2u64..) {
            timings.push(Self::checked(row).at_line(line).in_file(path)?);
        }
        Ok(timings)
    }

    fn checked(row: csv::Result<Self>) -> Result<Self> {
        match row {
            Ok(timing) if (1e-3..1e15).contains(&timing.nanoseconds) => Ok(timing),
            _ => bail!("this is not a timing; write the file again with scripts/bench-lookups.sh"),
        }
    }
}
