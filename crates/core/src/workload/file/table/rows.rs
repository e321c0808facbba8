//! The rows of a table of keys.
//!
//! Tools often write keys without quoting them. So in a row with no quoted cell, the cells
//! before and after the key's are counted from either end, and the key is all that lies between.

use std::ops::Range;

use crate::error::{Error, Result, bail, error};
use crate::input::delimited::{Splitter, is_blank_line, is_total_label};
use crate::limits;
use crate::text::{excerpt, key_text, unguarded};
use crate::workload::file::batch::{Batch, KeyRecord};
use crate::workload::file::clock::Clock;
use crate::workload::file::contents::{Contents, Kind};
use crate::workload::file::format::{Outcome, Parser, amount};

/// A `TableShape` says which column of a table holds what, and how its rows are to be taken.
#[derive(Default)]
pub(super) struct TableShape {
    pub separator: u8,
    /// The table has this many columns. The four fields below count them from 0.
    pub width: usize,
    pub key: usize,
    pub requests: Option<usize>,
    pub bytes: Option<usize>,
    pub time: Option<usize>,
    /// This many rows at the top are titles and the header.
    pub rows_to_skip: usize,
    /// The header's line is skipped wherever it comes again, as it does where files were joined.
    pub header: Vec<u8>,
    /// The table has a space after each separator, which is no part of a key.
    pub is_key_padded: bool,
    /// A row with no requests does not add its key.
    pub skips_unrequested: bool,
    /// A row is a stored object, not a request, and its key is written exactly as it is.
    pub is_inventory: bool,
    /// The user has said that each row is a request.
    pub is_log: bool,
    pub width_rule: Width,
    pub warning: Option<String>,
}

/// `Width` says what it means when a row has more or fewer cells than the table has columns.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Width {
    /// Further cells are parts of a key that holds the separator.
    #[default]
    KeyTakesSurplus,
    /// The row is broken.
    Fixed,
    /// The columns at the end are optional, and further cells are not read.
    Free,
}

impl TableShape {
    /// Returns how many cells a row must have. It may leave off columns at its end that are not needed.
    fn least_width(&self) -> usize {
        let last_needed = self.key.max(self.bytes.unwrap_or(0));
        match self.width_rule {
            Width::Free => last_needed + 1,
            Width::KeyTakesSurplus if !self.is_inventory => last_needed.max(self.requests.unwrap_or(0)) + 1,
            _ => self.width,
        }
    }

    /// Takes off the padding of a table that is typed with spaces, and the quotes that it hid.
    fn unpadded<'a>(&self, cell: &'a [u8]) -> &'a [u8] {
        let key = match self.width_rule {
            Width::Fixed => cell.trim_ascii(),
            _ => cell.strip_prefix(b" ").unwrap_or(cell),
        };
        match key {
            [b'"', inner @ .., b'"']
                if key.len() < cell.len() && !self.is_inventory && !inner.contains(&b'"') =>
            {
                inner
            }
            _ => key,
        }
    }
}

/// A `RowParser` takes the lines of a table one by one, and adds the key of each row to a batch.
pub(super) struct RowParser {
    shape: TableShape,
    splitter: Splitter,
    quoted_row: QuotedRow,
    clock: Clock,
    /// Where the header ends in a bare line feed, a carriage return inside quotes is part of the key.
    header_had_carriage_return: bool,
    line_had_carriage_return: bool,
    /// A row of totals is known by these two: the rows so far, and the sum of their counts or sizes.
    rows: u64,
    sum: u64,
    /// This is the first unquoted key with a space on both sides, which may be padding.
    spaced_key: Option<String>,
    /// This is the key of the first row that has more cells than the header, where that may be a mistake.
    long_row_key: Option<String>,
}

/// A `QuotedRow` measures what has been read of a row with quotes, which may span many lines.
#[derive(Default)]
struct QuotedRow {
    lines: usize,
    bytes: u64,
    quotes: usize,
}

impl RowParser {
    pub fn boxed(shape: TableShape) -> Box<dyn Parser> {
        let splitter = Splitter::new(shape.separator);
        Box::new(Self {
            shape,
            splitter,
            quoted_row: QuotedRow::default(),
            clock: Clock::default(),
            header_had_carriage_return: false,
            line_had_carriage_return: false,
            rows: 0,
            sum: 0,
            spaced_key: None,
            long_row_key: None,
        })
    }

    /// Returns whether a line that was split plainly must be read again by CSV's rules of quoting.
    fn has_quoted_cell(&self, line: &[u8]) -> bool {
        let spans = self.splitter.spans();
        let starts_with_quote = |span: &Range<usize>| !span.is_empty() && line[span.start] == b'"';
        if !spans.iter().any(starts_with_quote) {
            return false;
        }
        if !self.shape.is_inventory || line.starts_with(b"\"") {
            return true;
        }
        // An inventory's quotes are the key's own, unless a spreadsheet has saved the file. That
        // quotes either every cell, or just the keys that hold a separator or a quote.
        let Some(surplus) = spans.len().checked_sub(self.shape.width) else { return false };
        match &line[spans[self.shape.key].start..spans[self.shape.key + surplus].end] {
            [b'"', inner @ .., b'"'] => inner.contains(&self.shape.separator) || inner.contains(&b'"'),
            _ => false,
        }
    }

    fn parse_quoted(&mut self, line: &[u8], batch: &mut Batch) -> Result<Outcome> {
        if !self.splitter.is_in_quotes() {
            self.quoted_row = QuotedRow::default();
        }
        self.quoted_row.lines += 1;
        self.quoted_row.bytes += line.len() as u64 + 1;
        if self.quoted_row.bytes > limits::LINE_BYTES {
            return Err(self.unclosed_quote());
        }
        let keeps_return = self.line_had_carriage_return && !self.header_had_carriage_return;
        self.splitter.push_line(line, if keeps_return { b"\r\n" } else { b"\n" });
        if self.splitter.is_in_quotes() || self.quoted_row.lines > 1 {
            self.quoted_row.quotes += memchr::memchr_iter(b'"', line).count();
        }
        if self.splitter.is_in_quotes() {
            return Ok(Outcome::Nothing);
        }
        // With an odd number of quotes, what closed the cell was the opening quote of a later row.
        if self.quoted_row.quotes % 2 == 1 {
            return Err(self.unclosed_quote());
        }
        self.add_row(line, true, batch)
    }

    /// Gives up on the quoted row, and returns the error for it.
    fn unclosed_quote(&mut self) -> Error {
        self.splitter.abandon_row();
        match self.quoted_row.lines {
            1 => error!("a quote is never closed"),
            lines => error!("a quote that opens {} lines above is never closed", lines - 1),
        }
    }

    /// Adds the row that the splitter has just cut.
    fn add_row(&mut self, line: &[u8], is_quoted: bool, batch: &mut Batch) -> Result<Outcome> {
        let shape = &self.shape;
        let text = if is_quoted { self.splitter.text() } else { line };
        let cells = Cells::new(text, self.splitter.spans(), shape, is_quoted)?;
        let requests = cells.amount("count", shape.requests)?;
        let bytes = cells.amount("size", shape.bytes)?;
        let mut key = cells.key();
        if shape.is_key_padded {
            key = shape.unpadded(key);
        }
        // With two columns, or in an inventory, a key that holds the separator is the only likely cause.
        if cells.spans.len() > shape.width && shape.width > 2 && !shape.is_inventory {
            self.long_row_key.get_or_insert_with(|| excerpt(&key_text(key)));
        }

        let summed = requests.or(bytes);
        if self.rows > 1 && summed == Some(self.sum) && is_total_label(key) {
            bail!("this is the total of the rows above, not a key");
        }
        if key.is_empty() && !is_quoted && !shape.is_inventory {
            bail!("the key is missing; the empty key is written \"\"");
        }
        if shape.skips_unrequested && requests == Some(0) {
            return Ok(Outcome::Keyless);
        }
        if let Some(column) = shape.time {
            batch.set_time(|| self.clock.seconds(cells.cell(column).unwrap_or_default()))?;
        }
        self.rows += 1;
        self.sum = self.sum.saturating_add(summed.unwrap_or(0));

        let bytes = bytes.unwrap_or(0);
        if shape.is_inventory {
            batch.push(key, KeyRecord { requests: requests.unwrap_or(0), bytes });
        } else {
            if matches!(key, [b' ', .., b' ']) && !is_quoted && self.spaced_key.is_none() {
                self.spaced_key = Some(excerpt(&key_text(key)));
            }
            batch.push(unguarded(key), KeyRecord { requests: requests.unwrap_or(1), bytes });
        }
        Ok(Outcome::Row)
    }

    fn parse_line(&mut self, line: &[u8], batch: &mut Batch) -> Result<Outcome> {
        if self.rows == 0
            && !self.splitter.is_in_quotes()
            && (self.shape.rows_to_skip > 0 || self.shape.header.is_empty())
        {
            self.header_had_carriage_return = self.line_had_carriage_return;
        }
        if self.splitter.is_in_quotes() {
            return self.parse_quoted(line, batch);
        }
        if is_blank_line(line) {
            return Ok(Outcome::Nothing);
        }
        if self.shape.rows_to_skip > 0 {
            self.shape.rows_to_skip -= 1;
            return Ok(Outcome::Nothing);
        }
        if line == self.shape.header {
            return Ok(Outcome::Nothing);
        }
        self.splitter.split_plainly(line);
        if self.has_quoted_cell(line) {
            self.parse_quoted(line, batch)
        } else {
            self.add_row(line, false, batch)
        }
    }
}

impl Parser for RowParser {
    fn parse(&mut self, line: &[u8], batch: &mut Batch) -> Result<Outcome> {
        let outcome = self.parse_line(line, batch);
        self.line_had_carriage_return = false;
        outcome
    }

    fn note_carriage_return(&mut self) {
        self.line_had_carriage_return = true;
    }

    fn contents(&self) -> Contents {
        let has_sizes = self.shape.bytes.is_some();
        let kind = if self.shape.is_inventory {
            Kind::Inventory
        } else if self.shape.is_log || self.shape.requests.is_some() {
            Kind::Requests
        } else if has_sizes {
            Kind::Sizes
        } else {
            Kind::List
        };
        Contents { kind, has_sizes, has_totals: self.shape.requests.is_some() }
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<_> = self.shape.warning.clone().into_iter().collect();
        if let Some(key) = &self.spaced_key {
            warnings.push(format!(
                "the spaces around `{key}` are read as part of the key; if they are not, trim the cells"
            ));
        }
        if let Some(key) = &self.long_row_key {
            warnings.push(match self.shape.width_rule {
                Width::Free => {
                    format!("the row of `{key}` has more cells than the header; they are not read")
                }
                _ => format!(
                    "a row has more cells than the header, so its key is read as `{key}`; \
                     if that is wrong, give every column a heading"
                ),
            });
        }
        warnings
    }

    fn finish(&mut self) -> Result<Outcome> {
        if self.splitter.is_in_quotes() { Err(self.unclosed_quote()) } else { Ok(Outcome::Nothing) }
    }
}

/// `Cells` finds the columns of one row, in which an unquoted key may have been cut into several cells.
struct Cells<'a> {
    text: &'a [u8],
    spans: &'a [Range<usize>],
    key: usize,
    /// The row has this many more cells than the table has columns. They all belong to the key.
    surplus: usize,
}

impl<'a> Cells<'a> {
    #[inline]
    fn new(text: &'a [u8], spans: &'a [Range<usize>], shape: &TableShape, is_quoted: bool) -> Result<Self> {
        let mut surplus = 0;
        if spans.len() != shape.width {
            let is_sound = match shape.width_rule {
                _ if spans.len() < shape.width => spans.len() >= shape.least_width(),
                Width::KeyTakesSurplus => !is_quoted,
                Width::Fixed => false,
                Width::Free => true,
            };
            if !is_sound {
                bail!("the row has {} cells, not {}", spans.len(), shape.width);
            }
            if shape.width_rule == Width::KeyTakesSurplus {
                surplus = spans.len().saturating_sub(shape.width);
            }
        }
        // `a,9,000` is more likely 9,000 requests for `a` than none for `a,9`.
        if surplus > 0
            && let Some(after_key) = spans.get(shape.key + surplus + 1)
            && let [b'0', b'0'..=b'9', b'0'..=b'9'] = text[after_key.clone()]
        {
            bail!("a number seems to have a separator between its thousands");
        }
        Ok(Self { text, spans, key: shape.key, surplus })
    }

    #[inline]
    fn key(&self) -> &'a [u8] {
        &self.text[self.spans[self.key].start..self.spans[self.key + self.surplus].end]
    }

    /// Reads the number in a column, if the table and the row have that column.
    #[inline]
    fn amount(&self, what: &str, column: Option<usize>) -> Result<Option<u64>> {
        column.and_then(|column| self.cell(column)).map(|cell| amount(what, cell)).transpose()
    }

    #[inline]
    fn cell(&self, column: usize) -> Option<&'a [u8]> {
        let cell = if column > self.key { column + self.surplus } else { column };
        Some(&self.text[self.spans.get(cell)?.clone()])
    }
}
