//! What the first lines tell of a table whose columns no known header names.

use crate::input::delimited::Row;
use crate::text::key_text;
use crate::workload::file::dialect::SEPARATORS;
use crate::workload::file::format::{GivenAs, Head, is_number};

/// A column with one of these headings probably holds the keys.
const KEY_HEADINGS: [&str; 8] = ["key", "keys", "object", "obj_id", "object_id", "id", "url", "uri"];

/// A `TableLayout` describes lines that all have the same number of cells.
pub(in crate::workload::file) struct TableLayout {
    pub separator: u8,
    separator_name: &'static str,
    pub width: usize,
    /// The first row is here if it seems to be a header.
    header: Option<Row>,
}

impl TableLayout {
    pub fn of(head: &Head) -> Option<Self> {
        let first = head.lines.first()?;
        for (separator_name, separator) in SEPARATORS {
            let count = |line: &[u8]| memchr::memchr_iter(separator, line.trim_ascii_end()).count();
            // Plain keys often have bars in them.
            let separators = if separator == b'|' { 0 } else { count(first) };
            if separators > 0 && head.lines.iter().all(|line| count(line) == separators) {
                let header = has_header(&head.lines, separator).then(|| Row::of_line(first, separator));
                return Some(Self { separator, separator_name, width: separators + 1, header });
            }
        }
        None
    }

    pub fn has_header(&self) -> bool {
        self.header.is_some()
    }

    /// Returns how to ask for the format `columns` for this table.
    pub fn as_format(&self, given_as: GivenAs) -> String {
        let column = self.key_column().map_or("N".to_owned(), |column| (column + 1).to_string());
        let mut options = format!("column={column}");
        if self.separator != b',' {
            options += &format!(",separator={}", self.separator_name);
        }
        if self.has_header() {
            options += ",header=true";
        }
        match given_as {
            GivenAs::SpecOptions => format!("format=columns,{options}"),
            GivenAs::Flags => format!("--keys-format columns:{options}"),
        }
    }

    fn key_column(&self) -> Option<usize> {
        let headings = self.header.as_ref()?.cells();
        let names: Vec<String> =
            headings.map(|cell| key_text(cell).trim_matches([' ', '#']).to_lowercase()).collect();
        KEY_HEADINGS.iter().find_map(|heading| names.iter().position(|name| name == heading))
    }
}

/// Returns whether the first row has no digit, while the second has a number.
pub(super) fn has_header(rows: &[&[u8]], separator: u8) -> bool {
    let [first, second, ..] = rows else { return false };
    !first.iter().any(u8::is_ascii_digit)
        && Row::of_line(second, separator).cells().any(|cell| is_number(cell.trim_ascii()))
}

/// Returns whether the rows have a space before the cell in `column`, or after every separator.
pub(super) fn is_padded(rows: &[&[u8]], separator: u8, column: usize) -> bool {
    let is_padded_row = |line: &&[u8]| {
        let cells = || line.split(|&byte| byte == separator);
        let has_space = |cell: &[u8]| cell.starts_with(b" ");
        cells().nth(column).is_some_and(has_space)
            || (line.contains(&separator) && cells().skip(1).all(has_space))
    };
    // A few broken rows do not change how the others are read.
    separator != b' ' && 10 * rows.iter().copied().filter(is_padded_row).count() > 9 * rows.len()
}
