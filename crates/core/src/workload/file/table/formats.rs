//! The key formats that are tables, and which columns each has.

use super::header::{BYTES, KeyHeader, REQUESTS};
use super::layout;
use super::rows::{RowParser, TableShape, Width};
use crate::error::{Result, bail};
use crate::input::delimited::Row;
use crate::text::{excerpt, key_text};
use crate::workload::file::contents::Contents;
use crate::workload::file::format::{Evidence, Format, GivenAs, Head, Parser, Settings, is_number};

pub(in crate::workload::file) const CSV: Format = Format {
    name: "csv",
    summary: "a table with the header key, and perhaps requests or count, and bytes or size",
    record_bytes: None,
    contents: None,
    evidence: csv_evidence,
    parser: csv_parser,
};

/// A header with only `key` could be the first key of a plain list.
fn csv_evidence(head: &Head) -> Evidence {
    match KeyHeader::find(head) {
        Some(header) if header.has(REQUESTS) || header.has(BYTES) || header.has(&["node", "share"]) => {
            Evidence::Sure
        }
        Some(_) => Evidence::Possible,
        None => Evidence::None,
    }
}

fn csv_parser(head: &Head, settings: &Settings) -> Result<Box<dyn Parser>> {
    let header = KeyHeader::require(head, &[])?;
    let mut warning = None;
    if !header.has(REQUESTS) {
        if header.has(&["share"]) {
            let other_way = match settings.given_as {
                GivenAs::SpecOptions => "use that workload in place of the file",
                GivenAs::Flags => "give that as --workload",
            };
            bail!(
                "the column `share` holds odds, and a file needs counts; add requests=R to the workload that made it, or {other_way}"
            );
        }
        warning = header.unread_numbers(head);
    }
    Ok(RowParser::boxed(TableShape { warning, ..header.shape(REQUESTS, BYTES)? }))
}

pub(in crate::workload::file) const META: Format = Format {
    name: "meta",
    summary: "Meta's CacheLib kvcache traces",
    record_bytes: None,
    contents: Some(Contents::REQUESTS_AND_SIZES),
    evidence: |head| Evidence::sure_if(KeyHeader::require(head, &["op", "size"]).is_ok()),
    parser: |head, _| {
        let shape = KeyHeader::require(head, &["op", "size"])?.shape(&["op_count"], &["size"])?;
        Ok(RowParser::boxed(TableShape { skips_unrequested: true, width_rule: Width::Free, ..shape }))
    },
};

pub(in crate::workload::file) const RDB: Format = Format {
    name: "rdb",
    summary: "the memory report of redis-rdb-tools",
    record_bytes: None,
    contents: None,
    evidence: |head| Evidence::sure_if(KeyHeader::require(head, &["size_in_bytes"]).is_ok()),
    parser: |head, _| {
        let shape = KeyHeader::require(head, &["size_in_bytes"])?.shape(&[], &["size_in_bytes"])?;
        Ok(RowParser::boxed(TableShape { is_inventory: true, ..shape }))
    },
};

pub(in crate::workload::file) const KEY_COUNT: Format = Format {
    name: "key-count",
    summary: "a key, a comma and a count, with no header",
    record_bytes: None,
    contents: None,
    evidence: |head| Evidence::possible_if(separator_before_counts(head).is_some()),
    parser: key_count_parser,
};

fn key_count_parser(head: &Head, settings: &Settings) -> Result<Box<dyn Parser>> {
    if KeyHeader::find(head).is_some_and(|header| header.has(REQUESTS)) {
        return csv_parser(head, settings);
    }
    let separator = separator_before_counts(head).unwrap_or(b',');
    Ok(RowParser::boxed(TableShape { separator, width: 2, requests: Some(1), ..TableShape::default() }))
}

/// A bar is not tried, because plain keys often end in a bar and a number.
fn separator_before_counts(head: &Head) -> Option<u8> {
    b",;\t".iter().copied().find(|&separator| head.mostly(|line| ends_in_count(line, separator)))
}

fn ends_in_count(line: &[u8], separator: u8) -> bool {
    memchr::memrchr(separator, line).is_some_and(|at| is_number(line[at + 1..].trim_ascii()))
}

pub(in crate::workload::file) const COLUMNS: Format = Format {
    name: "columns",
    summary: "any table of requests, such as libCacheSim's csv: columns:column=2,separator=tab,header=true",
    record_bytes: None,
    contents: None,
    evidence: |_| Evidence::None,
    parser: columns_parser,
};

fn columns_parser(head: &Head, settings: &Settings) -> Result<Box<dyn Parser>> {
    let mut width = 1;
    if let Some(first) = head.lines.first() {
        width = Row::of_line(first, settings.separator).width();
        let columns = [
            ("column", Some(settings.column)),
            ("size", settings.size_column),
            ("time", settings.time_column),
        ];
        for (option, column) in columns {
            if let Some(column) = column.filter(|&column| column >= width) {
                bail!("the first row has no column {}; check `{option}` and `separator`", column + 1);
            }
        }
    }
    let rows = head.lines.get(usize::from(settings.has_header)..).unwrap_or_default();
    let mut warning = None;
    if layout::has_header(rows, settings.separator) {
        let fix = if settings.has_header { "remove the rows above it" } else { "set `header=true`" };
        let row = excerpt(&key_text(rows[0]));
        warning = Some(format!("the row `{row}` is read as a request; if it is a header, {fix}"));
    }
    Ok(RowParser::boxed(TableShape {
        separator: settings.separator,
        width,
        key: settings.column,
        bytes: settings.size_column,
        time: settings.time_column,
        is_log: true,
        rows_to_skip: usize::from(settings.has_header),
        header: head.lines.first().filter(|_| settings.has_header).map_or(Vec::new(), |line| line.to_vec()),
        is_key_padded: layout::is_padded(rows, settings.separator, settings.column),
        width_rule: Width::Fixed,
        warning,
        ..TableShape::default()
    }))
}
