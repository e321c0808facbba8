//! The one reader of delimited text, for nodes files, the `table` scheme and tables of keys.
//!
//! [`rows`] reads a text that is in memory. A caller that streams gives its lines to a [`Splitter`],
//! on which [`rows`] is built. Both find their separator and their header with [`find_header`].

use std::ops::Range;

use csv_core::ReadRecordResult;

/// The separators that are tried, in order of preference.
pub(crate) const SEPARATORS: [u8; 4] = *b",;\t|";

/// Title rows may stand above a header, but the header must be among this many rows.
pub const HEADER_WITHIN_ROWS: usize = 10;

/// A `Row` is one row of a table, cut into cells that have lost their quotes.
pub struct Row {
    /// The row starts on this line, counted from 1.
    pub line: usize,
    text: Vec<u8>,
    spans: Vec<Range<usize>>,
}

impl Row {
    /// Reads one line as if it were a whole file.
    pub fn of_line(line: &[u8], separator: u8) -> Self {
        // Building a reader takes far longer than cutting a line, and only quotes and a BOM need one.
        if !line.is_empty()
            && !line.starts_with("\u{feff}".as_bytes())
            && memchr::memchr2(b'"', b'\n', line).is_none()
        {
            let mut spans = Vec::new();
            push_plain_spans(line, separator, &mut spans);
            return Self { line: 1, text: line.to_vec(), spans };
        }
        let mut splitter = Splitter::new(separator);
        splitter.push_line(line, b"\n");
        splitter.to_row(1)
    }

    pub fn width(&self) -> usize {
        self.spans.len()
    }

    pub fn cell(&self, column: usize) -> Option<&[u8]> {
        self.spans.get(column).map(|span| &self.text[span.clone()])
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        self.spans.iter().map(|span| &self.text[span.clone()])
    }

    /// Returns the first column that has this heading, in any letter case and with any padding.
    pub fn column(&self, heading: &str) -> Option<usize> {
        self.cells().position(|cell| String::from_utf8_lossy(cell).trim().eq_ignore_ascii_case(heading))
    }

    fn is_blank(&self) -> bool {
        self.cells().all(|cell| String::from_utf8_lossy(cell).trim().is_empty())
    }
}

/// Returns whether a line is an empty row as a spreadsheet saves it, whatever the separator is.
#[inline]
pub fn is_blank_line(line: &[u8]) -> bool {
    line.iter().all(|byte| *byte == b' ' || SEPARATORS.contains(byte))
}

/// Returns whether a row's name says that it sums up the rows above it.
#[inline]
pub(crate) fn is_total_label(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"total") || name.eq_ignore_ascii_case(b"sum")
}

/// A `Header` is the row that names a table's columns, with what was learnt in finding it.
pub struct Header {
    pub row: Row,
    pub separator: u8,
    /// This many rows stand above the header, not counting blank ones.
    pub titles: usize,
}

/// Finds the separator and the header together, since neither can be told without the other.
///
/// `rows_with` reads the top of the file with one separator. `score` says how well a row would do as
/// the header, or gives `None` if it cannot be one. The best score wins, and then the highest row.
pub fn find_header<Rows: Iterator<Item = Row>>(
    rows_with: impl Fn(u8) -> Rows,
    score: impl Fn(&Row) -> Option<usize>,
) -> Option<Header> {
    let mut best: Option<Header> = None;
    let mut best_score = 0;
    for separator in SEPARATORS {
        for (titles, row) in rows_with(separator).take(HEADER_WITHIN_ROWS).enumerate() {
            let Some(score) = score(&row) else { continue };
            let is_better = match &best {
                Some(best) => score > best_score || (score == best_score && titles < best.titles),
                None => true,
            };
            if is_better {
                best = Some(Header { row, separator, titles });
                best_score = score;
            }
        }
    }
    best
}

/// Returns the rows of `text` that are not blank. A line may end in LF, CRLF or CR.
pub fn rows(text: &[u8], separator: u8) -> impl Iterator<Item = Row> {
    let rows = Rows { rest: text, lines_read: 0, splitter: Splitter::new(separator) };
    rows.filter(|row| !row.is_blank())
}

struct Rows<'a> {
    rest: &'a [u8],
    lines_read: usize,
    splitter: Splitter,
}

impl<'a> Rows<'a> {
    /// Returns the next line, and the bytes that end it.
    fn next_line(&mut self) -> (&'a [u8], &'a [u8]) {
        let length = memchr::memchr2(b'\n', b'\r', self.rest).unwrap_or(self.rest.len());
        let (line, rest) = self.rest.split_at(length);
        let end_length = if rest.starts_with(b"\r\n") { 2 } else { rest.len().min(1) };
        let (line_end, rest) = rest.split_at(end_length);
        self.rest = rest;
        self.lines_read += 1;
        (line, line_end)
    }
}

impl Iterator for Rows<'_> {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        if self.rest.is_empty() {
            return None;
        }
        let first_line = self.lines_read + 1;
        let (line, line_end) = self.next_line();
        if !line.contains(&b'"') {
            self.splitter.split_plainly(line);
            return Some(Row { line: first_line, text: line.to_vec(), spans: self.splitter.spans.clone() });
        }
        self.splitter.push_line(line, line_end);
        while self.splitter.is_in_quotes() && !self.rest.is_empty() {
            let (line, line_end) = self.next_line();
            self.splitter.push_line(line, line_end);
        }
        if self.splitter.is_in_quotes() {
            // The end of the text closes the quote.
            self.splitter.push_line(b"\"", b"");
        }
        Some(self.splitter.to_row(first_line))
    }
}

#[inline]
fn push_plain_spans(line: &[u8], separator: u8, spans: &mut Vec<Range<usize>>) {
    let mut start = 0;
    for end in memchr::memchr_iter(separator, line) {
        spans.push(start..end);
        start = end + 1;
    }
    spans.push(start..line.len());
}

/// A `Splitter` cuts lines into cells. It keeps its buffers, so a stream allocates nothing for a row.
pub struct Splitter {
    separator: u8,
    reader: csv_core::Reader,
    /// The cells that [`Splitter::push_line`] has read, without their quotes.
    text: Vec<u8>,
    /// The reader writes here where each cell ends.
    ends: Vec<usize>,
    spans: Vec<Range<usize>>,
    /// The reader has written this many bytes of the row.
    bytes_written: usize,
    is_in_quotes: bool,
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        let reader = csv_core::ReaderBuilder::new()
            .delimiter(separator)
            .terminator(csv_core::Terminator::Any(b'\n'))
            .build();
        Self {
            separator,
            reader,
            text: Vec::new(),
            ends: Vec::new(),
            spans: Vec::new(),
            bytes_written: 0,
            is_in_quotes: false,
        }
    }

    /// Cuts at every separator, and takes quotes for ordinary bytes. The spans then refer to `line`.
    #[inline]
    pub fn split_plainly(&mut self, line: &[u8]) {
        self.spans.clear();
        push_plain_spans(line, self.separator, &mut self.spans);
    }

    /// Reads a line by CSV's rules of quoting. It starts a row, unless the last line left a quote open.
    /// The spans then refer to [`Splitter::text`]. A cell that runs on keeps `line_end` as its line break.
    pub fn push_line(&mut self, line: &[u8], line_end: &[u8]) {
        if !self.is_in_quotes {
            self.reader.reset();
            self.text.clear();
            self.bytes_written = 0;
            self.spans.clear();
        }
        // The reader takes empty input for the end of the file.
        if !line.is_empty() {
            self.read(line);
        }
        // Only the reader knows whether a quote is open. If one is, it takes a line feed as text.
        self.is_in_quotes = self.read(b"\n") != ReadRecordResult::Record && !self.text.is_empty();
        if self.is_in_quotes && line_end != b"\n" {
            self.text.pop();
            self.text.extend_from_slice(line_end);
        }
    }

    /// Passes `input` through the reader, and adds a span for each cell that ends in it.
    fn read(&mut self, input: &[u8]) -> ReadRecordResult {
        let start = self.text.len();
        self.text.resize(start + input.len() + 1, 0);
        self.ends.resize(self.ends.len().max(input.len() + 1), 0);
        let (outcome, _, written, cells) =
            self.reader.read_record(input, &mut self.text[start..], &mut self.ends);
        self.text.truncate(start + written);
        for &end in &self.ends[..cells] {
            // The reader counts from the start of the row, and took each line break for one byte.
            let end = start + (end - self.bytes_written);
            let cell_start = self.spans.last().map_or(0, |last| last.end);
            self.spans.push(cell_start..end);
        }
        self.bytes_written += written;
        outcome
    }

    /// Returns whether the last line ended inside a quoted cell.
    #[inline]
    pub fn is_in_quotes(&self) -> bool {
        self.is_in_quotes
    }

    /// Gives up on a row whose quote is open, so that the next line starts a new one.
    pub fn abandon_row(&mut self) {
        self.is_in_quotes = false;
    }

    /// Returns where each cell of the last row lies.
    #[inline]
    pub fn spans(&self) -> &[Range<usize>] {
        &self.spans
    }

    #[inline]
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    fn to_row(&self, line: usize) -> Row {
        Row { line, text: self.text.clone(), spans: self.spans.clone() }
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn any_text_gives_the_cells_that_the_csv_crate_gives() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for _ in 0..5000 {
            let length = rng.random_range(0..24);
            let text: Vec<u8> = (0..length).map(|_| *b"ab ,,\"\"\n\r".choose(&mut rng).unwrap()).collect();
            let reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(&text[..]);
            let mut expected: Vec<csv::ByteRecord> = reader.into_byte_records().flatten().collect();
            expected.retain(|record| !record.as_slice().trim_ascii().is_empty());
            let found: Vec<csv::ByteRecord> = rows(&text, b',').map(|row| row.cells().collect()).collect();
            assert_eq!(found, expected, "{}", text.escape_ascii());
        }
    }

    #[test]
    fn a_row_knows_its_line_whatever_ends_the_lines() {
        for line_end in ["\n", "\r\n", "\r"] {
            let text = ["a", "", ",", "\"b", "c\"", "d"].join(line_end);
            let lines: Vec<usize> = rows(text.as_bytes(), b',').map(|row| row.line).collect();
            assert_eq!(lines, [1, 4, 6], "{text:?}");
        }
    }

    #[test]
    fn the_header_is_the_highest_of_the_best_rows() {
        let text = b"key\n\nMay, 2024\nKey;count\nkey,1;5\n";
        let score = |row: &Row| row.column("key").map(|_| row.width());
        let header = find_header(|separator| rows(text, separator), score).unwrap();
        assert_eq!((header.separator, header.titles, header.row.line), (b';', 2, 4));
    }
}
