//! The rows of a table of keys.
//!
//! Tools often write keys without quoting them. So in a row with no quoted cell, the cells
//! before and after the key's are counted from either end, and the key is all that lies between.

use csv_core::ReadRecordResult;

use crate::error::{Result, bail};
use crate::limits;
use crate::text::unguarded;
use crate::workload::file::batch::{Batch, KeyRecord};
use crate::workload::file::format::{Outcome, Parser, amount, is_blank};

#[derive(Default)]
pub(super) struct Layout {
    pub separator: u8,
    pub width: usize,
    pub key: usize,
    pub requests: Option<usize>,
    pub bytes: Option<usize>,
    /// How many rows at the top are titles and the header.
    pub preamble: usize,
    /// It comes again where files were joined.
    pub header: Vec<u8>,
    /// The header has a space before `key`, so that space is no part of a key.
    pub is_key_padded: bool,
    /// A row with no requests is about nothing.
    pub skips_unrequested: bool,
    /// A row is a stored object, not a request, and its key is written exactly as it is.
    pub is_inventory: bool,
    /// Every row has the same width, and the key is one cell.
    pub is_rigid: bool,
    pub warning: Option<String>,
}

pub(super) struct Rows {
    layout: Layout,
    splitter: Splitter,
    /// The lines so far of a row whose quoted cell runs on.
    unfinished: Vec<u8>,
    /// The rows so far and the sum of their last number, to know a row of totals by.
    so_far: (u64, u64),
}

impl Rows {
    pub fn new(layout: Layout) -> Self {
        Self { splitter: Splitter::new(layout.separator), layout, unfinished: Vec::new(), so_far: (0, 0) }
    }

    fn push(&mut self, line: &[u8], is_quoted: bool, batch: &mut Batch) -> Result<Outcome> {
        let Layout { width, key, requests, bytes, is_inventory, .. } = self.layout;
        let (text, spans) = (if is_quoted { &self.splitter.text[..] } else { line }, &self.splitter.spans);
        let Some(surplus) = spans
            .len()
            .checked_sub(width)
            .filter(|&surplus| surplus == 0 || !(is_quoted || self.layout.is_rigid))
        else {
            bail!("the row has {} cells, not {width}", spans.len());
        };
        let cell = |column: usize| spans[column + if column > key { surplus } else { 0 }];
        let after_key = spans.get(key + surplus + 1).map(|&(start, end)| &text[start..end]);
        if surplus > 0 && matches!(after_key, Some([b'0', b'0'..=b'9', b'0'..=b'9'])) {
            bail!("a number seems to have a separator between its thousands");
        }
        let number = |what, column: Option<usize>| {
            column.map(cell).map(|(start, end)| amount(what, &text[start..end])).transpose()
        };
        let (requests, bytes) = (number("count", requests)?, number("size", bytes)?);
        let name = &text[spans[key].0..spans[key + surplus].1];

        let name = name.strip_prefix(b" ").filter(|_| self.layout.is_key_padded).unwrap_or(name);
        let (rows, sum) = self.so_far;
        let last_number = requests.or(bytes);
        if rows > 1
            && last_number == Some(sum)
            && [&b"total"[..], b"sum"].iter().any(|word| name.eq_ignore_ascii_case(word))
        {
            bail!("this is the total of the rows above, not a key");
        } else if name.is_empty() && !is_quoted && !is_inventory {
            bail!("the key is missing; the empty key is written \"\"");
        } else if self.layout.skips_unrequested && requests == Some(0) {
            return Ok(Outcome::Keyless);
        }
        self.so_far = (rows + 1, sum.saturating_add(last_number.unwrap_or(0)));
        batch.sizes_add_up = is_inventory;
        let mention =
            KeyRecord { requests: requests.unwrap_or((!is_inventory).into()), bytes: bytes.unwrap_or(0) };
        batch.push(if is_inventory { name } else { unguarded(name) }, mention);
        Ok(Outcome::Row)
    }
}

impl Parser for Rows {
    fn warning(&self) -> Option<String> {
        self.layout.warning.clone()
    }

    fn parse(&mut self, line: &[u8], batch: &mut Batch) -> Result<Outcome> {
        if self.unfinished.is_empty() {
            if is_blank(line) || self.layout.preamble == 0 && line == self.layout.header {
                return Ok(Outcome::Nothing);
            } else if self.layout.preamble > 0 {
                self.layout.preamble -= 1;
                return Ok(Outcome::Nothing);
            }
            self.splitter.split_plainly(line);
            // A spreadsheet that saves an inventory quotes the keys that need it, or else every cell.
            let is_quoted = |&(start, end): &(usize, usize)| end > start && line[start] == b'"';
            let is_raw = self.layout.is_inventory && !is_requoted(line, &self.splitter.spans, &self.layout);
            if is_raw || !self.splitter.spans.iter().any(is_quoted) {
                return self.push(line, false, batch);
            }
        }
        let is_continued = !self.unfinished.is_empty();
        self.unfinished.extend_from_slice(line);
        self.unfinished.push(b'\n');
        if self.unfinished.len() as u64 > limits::LINE_BYTES {
            return self.finish();
        }
        // Only a quote can close the cell.
        if is_continued && !line.contains(&b'"') || !self.splitter.split_quoted(&self.unfinished) {
            return Ok(Outcome::Nothing);
        }
        if memchr::memchr_iter(b'"', &self.unfinished).count() % 2 == 1 && is_continued {
            return self.finish();
        }
        self.unfinished.clear();
        self.push(line, true, batch)
    }

    fn finish(&mut self) -> Result<Outcome> {
        match memchr::memchr_iter(b'\n', &std::mem::take(&mut self.unfinished)).count() {
            0 => Ok(Outcome::Nothing),
            1 => bail!("a quote is never closed"),
            lines => bail!("a quote that opens {} lines above is never closed", lines - 1),
        }
    }
}

/// Whether the quotes of an inventory's row are CSV's, rather than the key's own.
fn is_requoted(line: &[u8], spans: &[(usize, usize)], layout: &Layout) -> bool {
    let last = (layout.key + spans.len()).checked_sub(layout.width).filter(|&last| last >= layout.key);
    let key = last.map_or(&[][..], |last| &line[spans[layout.key].0..spans[last].1]);
    let inner = key.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\""));
    line.starts_with(b"\"")
        || inner.is_some_and(|inner| inner.contains(&layout.separator) || inner.contains(&b'"'))
}

/// Cuts a row into cells, and keeps its buffers for the next.
struct Splitter {
    separator: u8,
    reader: csv_core::Reader,
    /// The cells of a quoted row, without their quotes.
    text: Vec<u8>,
    ends: Vec<usize>,
    spans: Vec<(usize, usize)>,
}

impl Splitter {
    fn new(separator: u8) -> Self {
        let reader = csv_core::ReaderBuilder::new()
            .delimiter(separator)
            .terminator(csv_core::Terminator::Any(b'\n'))
            .build();
        Self { separator, reader, text: Vec::new(), ends: Vec::new(), spans: Vec::new() }
    }

    fn split_plainly(&mut self, line: &[u8]) {
        self.spans.clear();
        let mut start = 0;
        for end in memchr::memchr_iter(self.separator, line).chain([line.len()]) {
            self.spans.push((std::mem::replace(&mut start, end + 1), end));
        }
    }

    /// `row` ends in a line feed. Returns whether that ends the row.
    fn split_quoted(&mut self, row: &[u8]) -> bool {
        self.text.resize(row.len(), 0);
        self.ends.resize(row.len() + 1, 0);
        self.reader.reset();
        let (outcome, _, _, cells) = self.reader.read_record(row, &mut self.text, &mut self.ends);
        self.spans.clear();
        self.spans.extend([0].iter().chain(&self.ends).copied().zip(self.ends[..cells].iter().copied()));
        outcome == ReadRecordResult::Record
    }
}

/// The cells of one line.
pub(super) fn cells(line: &[u8], separator: u8) -> Vec<Vec<u8>> {
    let mut splitter = Splitter::new(separator);
    splitter.split_quoted(&[line, b"\n"].concat());
    splitter.spans.iter().map(|&(start, end)| splitter.text[start..end].to_vec()).collect()
}
