//! Keys in tables: which columns each format has, and how its header is found.

mod rows;

use super::format::{Evidence, Format, Head, Parser, is_number};
use crate::error::{Result, bail};
use crate::text::{excerpt, key_text};
use rows::{Layout, Rows};

pub(super) const CSV: Format = Format {
    name: "csv",
    summary: "a table with the header key, and perhaps requests or count, and bytes or size",
    record_bytes: None,
    evidence: |head| {
        let header = Header::find(head);
        let is_known = |name: &&str| header.as_ref().is_some_and(|header| header.column(&[name]).is_some());
        Evidence::of(header.is_some(), REQUESTS.iter().chain(BYTES).chain(&["node", "share"]).any(is_known))
    },
    parser: |head, _| {
        let header = Header::needed(head, &[])?;
        let warning = header.unread_numbers(head)?;
        header.parser(REQUESTS, BYTES, |layout| Layout { warning, ..layout })
    },
};

pub(super) const META: Format = Format {
    name: "meta",
    summary: "Meta's CacheLib kvcache traces",
    record_bytes: None,
    evidence: |head| Evidence::of(Header::needed(head, &["op", "size"]).is_ok(), true),
    parser: |head, _| {
        Header::needed(head, &["op", "size"])?
            .parser(&["op_count"], &["size"], |layout| Layout { skips_unrequested: true, ..layout })
    },
};

pub(super) const RDB: Format = Format {
    name: "rdb",
    summary: "the memory report of redis-rdb-tools",
    record_bytes: None,
    evidence: |head| Evidence::of(Header::needed(head, &["size_in_bytes"]).is_ok(), true),
    parser: |head, _| {
        Header::needed(head, &["size_in_bytes"])?
            .parser(&[], &["size_in_bytes"], |layout| Layout { is_inventory: true, ..layout })
    },
};

pub(super) const KEY_COUNT: Format = Format {
    name: "key-count",
    summary: "a key, a comma and a count, with no header",
    record_bytes: None,
    evidence: |head| Evidence::of(separator_before_counts(head).is_some(), false),
    parser: |head, dialect| {
        if Header::find(head).is_some_and(|header| header.column(REQUESTS).is_some()) {
            return (CSV.parser)(head, dialect);
        }
        let separator = separator_before_counts(head).unwrap_or(b',');
        Ok(Box::new(Rows::new(Layout { separator, width: 2, requests: Some(1), ..Layout::default() })))
    },
};

pub(super) const COLUMNS: Format = Format {
    name: "columns",
    summary: "any table of requests, such as libCacheSim's csv: columns:column=2,separator=tab,header=true",
    record_bytes: None,
    evidence: |_| Evidence::None,
    parser: |head, dialect| {
        let (separator, key) = (dialect.separator, dialect.column);
        let width = head.lines.first().map_or(1, |line| rows::cells(line, separator).len());
        if key >= width && !head.lines.is_empty() {
            bail!("the first row has no column {}; check `column` and `separator`", key + 1);
        }
        let preamble = dialect.has_header.into();
        Ok(Box::new(Rows::new(Layout {
            separator,
            width,
            key,
            preamble,
            is_rigid: true,
            ..Layout::default()
        })))
    },
};

const REQUESTS: &[&str] = &["requests", "count"];
const BYTES: &[&str] = &["bytes", "size"];
const SEPARATORS: [u8; 4] = *b",;\t|";

fn separator_before_counts(head: &Head) -> Option<u8> {
    let ends_in_count = |line: &[u8], separator| {
        memchr::memrchr(separator, line).is_some_and(|at| is_number(line[at + 1..].trim_ascii()))
    };
    SEPARATORS[..3].iter().copied().find(|&separator| head.mostly(|line| ends_in_count(line, separator)))
}

/// `Op Count` is `op_count`.
fn column_name(cell: &[u8]) -> Vec<u8> {
    let plain = |byte: &u8| if b" -".contains(byte) { b'_' } else { byte.to_ascii_lowercase() };
    cell.trim_ascii().iter().map(plain).collect()
}

struct Header<'a> {
    line: &'a [u8],
    /// How many rows stand above it.
    titles: usize,
    separator: u8,
    names: Vec<Vec<u8>>,
}

impl<'a> Header<'a> {
    /// Of the rows near the top that have a cell `key`, the one with most cells.
    fn find(head: &Head<'a>) -> Option<Self> {
        let readings = head.top().enumerate().flat_map(|(titles, line)| {
            SEPARATORS.map(|separator| {
                let names = rows::cells(line, separator).iter().map(|cell| column_name(cell)).collect();
                Self { line, titles, separator, names }
            })
        });
        let named = |header: &Self| header.names.iter().filter(|name| !name.is_empty()).count();
        readings
            .filter(|header| header.column(&["key"]).is_some())
            .min_by_key(|header| std::cmp::Reverse(named(header)))
    }

    fn needed(head: &Head<'a>, others: &[&str]) -> Result<Self> {
        match Self::find(head).filter(|header| others.iter().all(|name| header.column(&[name]).is_some())) {
            Some(header) => Ok(header),
            None => bail!(
                "none of the first {} lines is a header with `{}`; add one, or name another format",
                Head::TOP,
                [&["key"], others].concat().join("`, `")
            ),
        }
    }

    fn columns(&self, names: &[&str]) -> impl Iterator<Item = usize> {
        (0..self.names.len()).filter(|&column| names.iter().any(|name| name.as_bytes() == self.names[column]))
    }

    fn column(&self, names: &[&str]) -> Option<usize> {
        self.columns(names).next()
    }

    /// A warning, if the table has no requests but a column of numbers that may be meant as them.
    fn unread_numbers(&self, head: &Head) -> Result<Option<String>> {
        if self.column(REQUESTS).is_some() {
            return Ok(None);
        } else if self.column(&["share"]).is_some() {
            bail!(
                "the column `share` holds odds, and a file needs counts; add requests=R to the workload that made it, or give that as --workload"
            );
        }
        let row =
            head.lines.get(self.titles + 1).map(|line| rows::cells(line, self.separator)).unwrap_or_default();
        let known = Vec::from_iter(self.columns(&[BYTES, &["key", "node"]].concat()));
        let mut cells = self.names.iter().zip(row).enumerate();
        let unread =
            cells.find(|(column, (_, cell))| !known.contains(column) && is_number(cell.trim_ascii()));
        Ok(unread.map(|(_, (name, _))| {
            format!(
                "the column `{}` is not read; if it counts requests, call it `requests`",
                excerpt(&key_text(name))
            )
        }))
    }

    fn parser(
        &self,
        requests: &[&str],
        bytes: &[&str],
        adjust: impl FnOnce(Layout) -> Layout,
    ) -> Result<Box<dyn Parser>> {
        if let Some(names) =
            [&["key"], requests, bytes].into_iter().find(|names| self.columns(names).count() > 1)
        {
            bail!("the header has more than one column `{}`; keep one", names.join("` or `"));
        }
        let key = self.column(&["key"]).unwrap_or(0);
        Ok(Box::new(Rows::new(adjust(Layout {
            separator: self.separator,
            width: self.names.len(),
            key,
            requests: self.column(requests),
            bytes: self.column(bytes),
            preamble: self.titles + 1,
            header: self.line.to_vec(),
            is_key_padded: rows::cells(self.line, self.separator)[key].starts_with(b" "),
            ..Layout::default()
        }))))
    }
}
