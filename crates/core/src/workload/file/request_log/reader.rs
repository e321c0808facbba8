//! Reads the requests of one file back from the spool.

use std::io::{self, Seek, SeekFrom};

use super::block::Block;
use super::{Part, RequestLog, spool_error};
use crate::error::Result;
use crate::lock::locked;
use crate::workload::request::{BLOCK, Request};

pub(super) struct PartReader<'a> {
    log: &'a RequestLog,
    /// Where the blocks that have not been read lie in the spool.
    unread: std::ops::Range<u64>,
    /// The size of each key, for the rows that have none of their own.
    key_sizes: Option<&'a [u64]>,
    uses_times: bool,
    block: Block,
    /// The next row of that block.
    row: usize,
}

impl<'a> PartReader<'a> {
    pub fn new(log: &'a RequestLog, part: &Part, key_sizes: Option<&'a [u64]>, uses_times: bool) -> Self {
        Self { log, unread: part.blocks.clone(), key_sizes, uses_times, block: Block::default(), row: 0 }
    }

    /// Returns the time of the next request, if there is one. Where times are not used, all are 0.
    pub fn next_time(&mut self) -> Result<Option<f64>> {
        if self.row == self.block.keys.len() {
            if self.unread.is_empty() {
                return Ok(None);
            }
            self.read_block().map_err(spool_error)?;
        }
        Ok(Some(if self.uses_times { f64::from_bits(self.block.times[self.row]) } else { 0.0 }))
    }

    fn read_block(&mut self) -> io::Result<()> {
        let mut spool = locked(&self.log.spool);
        spool.seek(SeekFrom::Start(self.unread.start))?;
        self.block.read_from(&mut *spool)?;
        self.unread.start = spool.stream_position()?;
        self.row = 0;
        if let Some(sizes) = self.key_sizes.filter(|_| self.block.sizes.is_empty()) {
            self.block.sizes = self.block.keys.iter().map(|&key| sizes[key as usize]).collect();
        }
        self.block.sizes.resize(self.block.keys.len(), 0);
        Ok(())
    }

    /// Hands on requests of the present block, for as long as their time `comes_first`.
    pub fn take_while(
        &mut self,
        comes_first: impl Fn(f64) -> bool,
        requests: &mut Vec<Request>,
        times: &mut Vec<f64>,
    ) {
        let block = &mut self.block;
        let request = |(&key, &bytes): (&u64, &u64)| Request { key: key as u32, bytes };
        if !self.uses_times && block.repeats.is_empty() {
            requests.extend(block.keys.iter().zip(&block.sizes).map(request));
            self.row = block.keys.len();
            return;
        }
        while self.row < block.keys.len() && requests.len() < BLOCK {
            if self.uses_times {
                let time = f64::from_bits(block.times[self.row]);
                if !comes_first(time) {
                    return;
                }
                times.push(time);
            }
            requests.push(request((&block.keys[self.row], &block.sizes[self.row])));
            match block.repeats.get_mut(self.row) {
                Some(repeats @ 1..) => *repeats -= 1,
                _ => self.row += 1,
            }
        }
    }
}
