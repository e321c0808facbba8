//! The order of a log's requests, kept as the numbers of their keys.
//!
//! A replay needs all the keys before it starts, and may go through the requests many times, but a pipe can be
//! read only once. So the numbers are written down while the keys are counted. A long log's go to a temporary
//! file, which has no name and holds no key's text.

mod block;
mod reader;
mod writer;

use std::sync::Mutex;

use tempfile::SpooledTempFile;

pub use writer::Keeping;
pub(super) use writer::LogWriter;

use super::contents::Contents;
use crate::error::{Error, Result, error};
use crate::workload::request::{BLOCK, Request};
use reader::PartReader;

/// A request log holds the requests of one or more files.
#[derive(Debug)]
pub struct RequestLog {
    spool: Mutex<SpooledTempFile>,
    parts: Vec<Part>,
    /// Whether requests were left out, since the log was to keep only so many.
    pub is_cut_short: bool,
}

/// A part is the blocks of one file.
#[derive(Debug)]
struct Part {
    /// The file's place among those that the user named.
    place: usize,
    contents: Contents,
    /// Where its blocks lie in the spool.
    blocks: std::ops::Range<u64>,
    requests: u64,
    has_times: bool,
}

impl RequestLog {
    pub fn len(&self) -> u64 {
        self.parts.iter().fold(0, |sum, part| sum.saturating_add(part.requests))
    }

    pub fn has_times(&self) -> bool {
        self.parts.iter().all(|part| part.has_times)
    }

    /// Whether it has several files that no times put in order, so that each follows the one before.
    pub fn joins_files_blindly(&self) -> bool {
        self.parts.len() > 1 && !self.has_times()
    }

    /// Visits the requests in blocks, with their times if all have one. Files with times are merged by them.
    /// A file without sizes takes those of `key_sizes`.
    pub(in crate::workload) fn for_each_block(
        &self,
        key_sizes: Option<&[u64]>,
        mut visit: impl FnMut(&[Request], &[f64]) -> Result<()>,
    ) -> Result<()> {
        let has_times = self.has_times();
        let mut readers: Vec<_> =
            self.parts.iter().map(|part| PartReader::new(self, part, key_sizes, has_times)).collect();
        let (mut requests, mut times) = (Vec::new(), Vec::new());
        loop {
            // Of equal times, that of the file which was named first is the earlier.
            let mut heads = Vec::new();
            for (index, reader) in readers.iter_mut().enumerate() {
                heads.extend(reader.next_time()?.map(|time| (time, index)));
            }
            heads.sort_by(|a, b| a.0.total_cmp(&b.0));
            let Some(&(_, earliest)) = heads.first() else { break };
            let comes_first = |time: f64| heads.get(1).is_none_or(|&rival| (time, earliest) < rival);
            readers[earliest].take_while(comes_first, &mut requests, &mut times);
            if requests.len() >= BLOCK {
                visit(&requests, &times)?;
                requests.clear();
                times.clear();
            }
        }
        visit(&requests, &times)
    }
}

fn spool_error(cause: std::io::Error) -> Error {
    error!(
        "cannot keep the order of the requests in {} ({cause}); set TMPDIR to a folder with 16 bytes free for each",
        std::env::temp_dir().display()
    )
}
