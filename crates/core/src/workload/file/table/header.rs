//! The header of a table of keys, and what it says of the rows below it.

use super::rows::TableShape;
use crate::error::{Result, bail};
use crate::input::delimited::{Header, Row, find_header};
use crate::text::{excerpt, key_text};
use crate::workload::file::format::{Head, is_number};

/// The column of requests may have any of these headings.
pub(super) const REQUESTS: &[&str] = &["requests", "count"];
/// The column of sizes may have any of these headings.
pub(super) const BYTES: &[&str] = &["bytes", "size"];
const TIMES: &[&str] = &["time", "timestamp", "op_time"];

/// A `KeyHeader` is a header that has a column `key`.
pub(super) struct KeyHeader<'a> {
    header: Header,
    /// The header's line, as it stands in the file.
    line: &'a [u8],
    names: Vec<String>,
    key: usize,
}

impl<'a> KeyHeader<'a> {
    /// Of the rows near the top that have a cell `key`, returns the one with most headings.
    pub fn find(head: &Head<'a>) -> Option<Self> {
        // Each line is read alone, because the file may be a plain list whose keys hold stray quotes.
        let rows_with = |separator| head.top().map(move |line| Row::of_line(line, separator));
        let header = find_header(rows_with, count_headings)?;
        let names = column_names(&header.row);
        let key = names.iter().position(|name| name == "key")?;
        Some(Self { line: head.lines[header.titles], header, names, key })
    }

    /// Finds the header, which must have the columns `others` beside `key`.
    pub fn require(head: &Head<'a>, others: &[&str]) -> Result<Self> {
        match Self::find(head) {
            Some(header) if others.iter().all(|name| header.has(&[name])) => Ok(header),
            _ => bail!(
                "none of the first {} lines is a header with `{}`; add one, or name another format",
                Head::TOP,
                [&["key"], others].concat().join("`, `")
            ),
        }
    }

    /// Returns whether some column has one of these headings.
    pub fn has(&self, headings: &[&str]) -> bool {
        self.names.iter().any(|name| headings.contains(&name.as_str()))
    }

    /// Returns the column that has one of these headings, and refuses a second.
    fn only_column(&self, headings: &[&str]) -> Result<Option<usize>> {
        let mut found = None;
        for (column, name) in self.names.iter().enumerate() {
            if headings.contains(&name.as_str()) {
                if found.is_some() {
                    bail!("the header has more than one column `{}`; keep one", headings.join("` or `"));
                }
                found = Some(column);
            }
        }
        Ok(found)
    }

    /// Returns a warning if the first row has a number in an unknown column, which may count requests.
    pub fn unread_numbers(&self, head: &Head) -> Option<String> {
        let first_row = Row::of_line(head.lines.get(self.header.titles + 1)?, self.header.separator);
        for (name, cell) in self.names.iter().zip(first_row.cells()) {
            let is_known = name == "key" || name == "node" || BYTES.contains(&name.as_str());
            if !is_known && is_number(cell.trim_ascii()) {
                let name = excerpt(name);
                return Some(format!(
                    "the column `{name}` is not read; if it counts requests, call it `requests`"
                ));
            }
        }
        None
    }

    /// Describes the table, given the headings that its columns of requests and of sizes may have.
    pub fn shape(&self, requests: &[&str], bytes: &[&str]) -> Result<TableShape> {
        self.only_column(&["key"])?;
        Ok(TableShape {
            separator: self.header.separator,
            width: self.names.len(),
            key: self.key,
            requests: self.only_column(requests)?,
            bytes: self.only_column(bytes)?,
            time: self.names.iter().position(|name| TIMES.contains(&name.as_str())),
            rows_to_skip: self.header.titles + 1,
            header: self.line.to_vec(),
            is_key_padded: self.header.row.cell(self.key).is_some_and(|cell| cell.starts_with(b" ")),
            ..TableShape::default()
        })
    }
}

/// Scores a row as the header: it must have `key`, and the more headings it has, the better.
fn count_headings(row: &Row) -> Option<usize> {
    let names = column_names(row);
    let headings = names.iter().filter(|name| !name.is_empty()).count();
    names.iter().any(|name| name == "key").then_some(headings)
}

/// Spells the headings in one way, so that `Op Count` is `op_count`.
fn column_names(row: &Row) -> Vec<String> {
    row.cells()
        .map(|cell| key_text(cell.trim_ascii()).to_ascii_lowercase().replace([' ', '-'], "_"))
        .collect()
}
