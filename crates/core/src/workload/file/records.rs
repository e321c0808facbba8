//! Cuts a stream, plain or compressed, into lines or into records of one size.

use std::io::{Cursor, Read};

use crate::error::{Error, Result, error};
use crate::input::decoded;
use crate::limits;

/// This many bytes are read at a time. The first block is also all that tells a file's format.
const BLOCK: u64 = 256 << 10;

/// `Records` reads a stream block by block, so that a file of any size needs little memory.
pub(super) struct Records<'a> {
    input: Box<dyn Read + 'a>,
    record_bytes: Option<usize>,
    /// These bytes have been read, but not yet passed on.
    pending: Vec<u8>,
    is_drained: bool,
}

impl<'a> Records<'a> {
    pub fn open(input: impl Read + 'a, record_bytes: Option<usize>) -> Result<Self> {
        let input = decompressed(input)?;
        let input = if record_bytes.is_some() { input } else { Box::new(decoded(input)) };
        let mut records = Self { input, record_bytes, pending: Vec::new(), is_drained: false };
        records.refill()?;
        Ok(records)
    }

    fn refill(&mut self) -> Result<()> {
        self.pending.reserve(BLOCK as usize);
        let read = self.input.by_ref().take(BLOCK).read_to_end(&mut self.pending);
        let read = read.map_err(|cause| error!("cannot read on ({cause}); is the file whole?"))?;
        self.is_drained = (read as u64) < BLOCK;
        Ok(())
    }

    /// Returns the whole lines of the first block.
    pub fn head(&self) -> &[u8] {
        let cut = memchr::memrchr(self.terminator(), &self.pending).filter(|_| !self.is_drained);
        &self.pending[..cut.unwrap_or(self.pending.len())]
    }

    /// A carriage return ends lines only in a file that has no line feed.
    pub fn terminator(&self) -> u8 {
        if !self.pending.contains(&b'\n') && self.pending.contains(&b'\r') { b'\r' } else { b'\n' }
    }

    /// Visits each record, without its line end, with its number from 1 and whether it lost a carriage return.
    /// Returns the last number.
    pub fn for_each(&mut self, visit: impl FnMut(&[u8], u64, bool) -> Result<()>) -> Result<u64> {
        match self.record_bytes {
            Some(size) => self.for_each_of_size(size, visit),
            None => self.for_each_line(visit),
        }
    }

    /// The last record may be short, which is for the parser to refuse.
    fn for_each_of_size(
        &mut self,
        size: usize,
        mut visit: impl FnMut(&[u8], u64, bool) -> Result<()>,
    ) -> Result<u64> {
        let mut number = 0;
        loop {
            let end = if self.is_drained { self.pending.len() } else { self.pending.len() / size * size };
            for record in self.pending[..end].chunks(size) {
                number += 1;
                visit(record, number, false)?;
            }
            self.pending.drain(..end);
            if self.is_drained {
                return Ok(number);
            }
            self.refill()?;
        }
    }

    fn for_each_line(&mut self, mut visit: impl FnMut(&[u8], u64, bool) -> Result<()>) -> Result<u64> {
        let terminator = self.terminator();
        let mut number = 0;
        loop {
            if self.is_drained && self.pending.last().is_some_and(|&last| last != terminator) {
                self.pending.push(terminator);
            }
            let mut start = 0;
            for end in memchr::memchr_iter(terminator, &self.pending) {
                let line = &self.pending[start..end];
                let had_carriage_return = line.ends_with(b"\r");
                let line = &line[..line.len() - usize::from(had_carriage_return)];
                start = end + 1;
                number += 1;
                if line.len() as u64 > limits::LINE_BYTES {
                    return Err(too_long(number));
                }
                visit(line, number, had_carriage_return)?;
            }
            self.pending.drain(..start);
            if self.is_drained {
                return Ok(number);
            }
            // The unfinished line may still end in a carriage return, which does not count.
            if self.pending.len() as u64 > limits::LINE_BYTES + 1 {
                return Err(too_long(number + 1));
            }
            self.refill()?;
        }
    }
}

fn too_long(line: u64) -> Error {
    error!("the line is over the limit of 1 MiB; is this a file of keys?").at_line(line)
}

/// Unpacks gzip and zstd, which are told by their magic numbers alone. The crates that detect compression
/// also take keys such as `BZ1` or `80` for archives.
fn decompressed<'a>(mut input: impl Read + 'a) -> Result<Box<dyn Read + 'a>> {
    let mut magic = Vec::new();
    input.by_ref().take(4).read_to_end(&mut magic)?;
    let whole = Cursor::new(magic.clone()).chain(input);
    Ok(match magic[..] {
        [0x1f, 0x8b, 0x08, _] => Box::new(flate2::read::MultiGzDecoder::new(whole)),
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50, 0x2a, 0x4d, 0x18] => Box::new(zstd::Decoder::new(whole)?),
        _ => Box::new(whole),
    })
}
