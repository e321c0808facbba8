//! Writes down the order of the requests, while their keys are counted.

use std::io::Seek;
use std::sync::Mutex;

use tempfile::SpooledTempFile;

use super::block::Block;
use super::{Part, RequestLog, spool_error};
use crate::error::Result;
use crate::workload::file::batch::Batch;
use crate::workload::file::contents::Kind;

/// A log of up to this many bytes stays in memory.
const IN_MEMORY: usize = 8 << 20;

/// This says how much of the order of the requests is kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Keeping {
    Nothing,
    /// About this many requests are kept, and all in memory.
    First(u64),
    All,
}

pub(in crate::workload::file) struct LogWriter {
    spool: SpooledTempFile,
    parts: Vec<Part>,
    /// The place of the file that is being read, among those that the user named.
    pub place: usize,
    /// How many more requests of that file and its equals are kept.
    room: u64,
    most_requests: u64,
    is_cut_short: bool,
    block: Block,
}

impl LogWriter {
    pub fn new(keeping: Keeping) -> Option<Self> {
        let (most_requests, in_memory) = match keeping {
            Keeping::Nothing => return None,
            Keeping::First(requests) => (requests, usize::MAX),
            Keeping::All => (u64::MAX, IN_MEMORY),
        };
        Some(Self {
            spool: SpooledTempFile::new(in_memory),
            parts: Vec::new(),
            place: 0,
            room: most_requests,
            most_requests,
            is_cut_short: false,
            block: Block::default(),
        })
    }

    /// Drops the files so far, since a file that says more of requests has come.
    pub fn start_again(&mut self) {
        self.parts.clear();
        self.room = self.most_requests;
        self.is_cut_short = false;
    }

    /// `keys` has the number of each row's key.
    pub fn add(&mut self, batch: &Batch, keys: &[u32]) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        let start = self.spool.stream_position().map_err(spool_error)?;
        let mut requests = 0;
        if self.room == 0 {
            self.is_cut_short = true;
        } else if !batch.contents.has_totals && !batch.is_inventory() {
            requests = self.write(batch, keys)?;
        }
        self.room = self.room.saturating_sub(requests);
        let end = self.spool.stream_position().map_err(spool_error)?;
        let has_times = batch.times().len() == keys.len();
        match self.parts.last_mut().filter(|part| part.place == self.place) {
            Some(part) => {
                part.blocks.end = end;
                part.requests = part.requests.saturating_add(requests);
                part.has_times &= has_times;
            }
            None => {
                let contents = batch.contents;
                self.parts.push(Part {
                    place: self.place,
                    contents,
                    blocks: start..end,
                    requests,
                    has_times,
                });
            }
        }
        Ok(())
    }

    /// Returns how many requests the rows stand for.
    fn write(&mut self, batch: &Batch, keys: &[u32]) -> Result<u64> {
        let block = &mut self.block;
        block.keys.clear();
        block.keys.extend(keys.iter().map(|&key| u64::from(key)));
        block.sizes.clear();
        if batch.contents.has_sizes || batch.records().any(|record| record.bytes > 0) {
            block.sizes.extend(batch.records().map(|record| record.bytes));
        }
        block.repeats.clear();
        if batch.records().any(|record| record.requests > 1) {
            block.repeats.extend(batch.records().map(|record| record.requests.saturating_sub(1)));
        }
        block.times.clear();
        block.times.extend(batch.times().iter().map(|time| time.to_bits()));
        block.write_to(&mut self.spool).map_err(spool_error)?;
        Ok(block.repeats.iter().fold(keys.len() as u64, |sum, &repeats| sum.saturating_add(repeats)))
    }

    /// Returns `None` if any of the requests came without an order.
    pub fn finish(mut self) -> Option<RequestLog> {
        let has_order = |part: &Part| !part.contents.has_totals && part.contents.kind != Kind::Inventory;
        self.parts.sort_by_key(|part| part.place);
        let log =
            RequestLog { spool: Mutex::new(self.spool), parts: self.parts, is_cut_short: self.is_cut_short };
        (log.len() > 0 && log.parts.iter().all(has_order)).then_some(log)
    }
}
