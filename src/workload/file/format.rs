//! The one list of key formats, and how a file's is told.

use super::{Batch, lines, monitor, oracle, quoted, table, twitter, uniq};
use crate::error::{Result, bail, unknown};
use crate::spec::{OptionInfo, Options, option, whole_number};
use crate::text::{excerpt, key_text};

/// The first that is sure of a file reads it.
pub(crate) const FORMATS: &[Format] = &[
    monitor::FORMAT,
    table::RDB,
    table::META,
    table::CSV,
    quoted::FORMAT,
    twitter::FORMAT,
    uniq::FORMAT,
    table::KEY_COUNT,
    oracle::FORMAT,
    table::COLUMNS,
    lines::FORMAT,
];

pub(crate) struct Format {
    pub name: &'static str,
    pub summary: &'static str,
    /// Set for binary records; otherwise a record is a line.
    pub(super) record_bytes: Option<usize>,
    pub(super) evidence: fn(&Head) -> Evidence,
    pub(super) parser: fn(&Head, &Dialect) -> Result<Box<dyn Parser>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Evidence {
    None,
    /// It could as well be a plain list, so the user must say.
    Possible,
    Sure,
}

impl Evidence {
    pub fn of(is_possible: bool, is_sure: bool) -> Self {
        match (is_possible, is_sure) {
            (true, true) => Self::Sure,
            (true, false) => Self::Possible,
            (false, _) => Self::None,
        }
    }
}

/// What a record was.
pub(super) enum Outcome {
    Row,
    Keyless,
    /// A blank row, a title, a header, or a part of a row.
    Nothing,
}

pub(super) trait Parser {
    /// Adds the record's keys to `batch`; none, if it is broken.
    fn parse(&mut self, record: &[u8], batch: &mut Batch) -> Result<Outcome>;

    /// What the user should know of how the file is read.
    fn warning(&self) -> Option<String> {
        None
    }

    /// Refuses a row that the file left unfinished.
    fn finish(&mut self) -> Result<Outcome> {
        Ok(Outcome::Nothing)
    }
}

impl<F: FnMut(&[u8], &mut Batch) -> Result<Outcome>> Parser for F {
    fn parse(&mut self, record: &[u8], batch: &mut Batch) -> Result<Outcome> {
        self(record, batch)
    }
}

/// The first lines of a file that are not blank.
pub(super) struct Head<'a> {
    pub lines: Vec<&'a [u8]>,
}

impl<'a> Head<'a> {
    /// A header or a log's first command must come within this many lines.
    pub const TOP: usize = 5;

    pub fn new(text: &'a [u8], terminator: u8) -> Self {
        let lines =
            text.split(|&byte| byte == terminator).map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        Self { lines: lines.filter(|line| !is_blank(line)).collect() }
    }

    pub fn top(&self) -> impl Iterator<Item = &'a [u8]> {
        self.lines.iter().copied().take(Self::TOP)
    }

    /// Whether at least half the lines pass, so that a few broken rows do not hide a format.
    pub fn mostly(&self, test: impl Fn(&[u8]) -> bool) -> bool {
        !self.lines.is_empty() && 2 * self.lines.iter().filter(|line| test(line)).count() >= self.lines.len()
    }

    /// How many lines at the top are titles, given a test for a row.
    pub fn titles(&self, is_row: impl Fn(&[u8]) -> bool) -> usize {
        self.top().position(is_row).unwrap_or(0)
    }
}

/// Nothing but white space and separators, as a spreadsheet saves an empty row.
#[inline]
pub(super) fn is_blank(line: &[u8]) -> bool {
    line.iter().all(|byte| b" \t,;|".contains(byte))
}

pub(super) fn detect(head: &Head) -> Result<&'static Format> {
    let found = FORMATS
        .iter()
        .map(|format| (format, (format.evidence)(head)))
        .find(|found| found.1 != Evidence::None);
    match found {
        Some((format, Evidence::Possible)) => bail!(
            "the file starts `{}`, and could be read in two ways; pass `--keys-format {}` ({}) \
             or `--keys-format lines` (each whole line is a key)",
            excerpt(&key_text(head.lines[0])),
            format.name,
            format.summary
        ),
        Some((format, _)) => Ok(format),
        None => Ok(&lines::FORMAT),
    }
}

/// A count or size in a row.
#[inline]
pub(super) fn amount(what: &str, cell: &[u8]) -> Result<u64> {
    if (1..=15).contains(&cell.len()) && cell.iter().all(u8::is_ascii_digit) {
        return Ok(cell.iter().fold(0, |number, digit| number * 10 + u64::from(digit - b'0')));
    }
    let text = key_text(cell.trim_ascii());
    // `1.000` is a thousand in much of the world.
    let is_grouped =
        text.split_once('.').is_some_and(|(_, rest)| rest.len() == 3 && is_number(rest.as_bytes()));
    match whole_number(&text, 0..=crate::limits::REQUESTS) {
        Ok(number) if !is_grouped => Ok(number),
        _ => bail!("the {what} `{}` is not a plain whole number from 0 to 10^15", excerpt(&text)),
    }
}

pub(super) fn is_number(cell: &[u8]) -> bool {
    !cell.is_empty() && cell.iter().all(u8::is_ascii_digit)
}

/// The options of the `file` workload.
pub(crate) const OPTIONS: &[OptionInfo] = &[
    option("path", "", "the file, plain, gzip or zstd"),
    option("format", "auto", "one of the key formats"),
    option("skip_bad_rows", "false", "count broken rows and go on"),
    option("column", "1", "for `columns`: the key's, from 1"),
    option("separator", "comma", "for `columns`: comma, semicolon, tab, bar or space"),
    option("header", "false", "for `columns`: whether the first row is one"),
];

/// How to read a key file.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    /// `None` if the file must tell.
    pub(super) format: Option<&'static Format>,
    pub(super) skips_bad_rows: bool,
    pub(super) column: usize,
    pub(super) separator: u8,
    pub(super) has_header: bool,
}

impl Dialect {
    /// Reads all of [`OPTIONS`] but the path.
    pub fn from_options(options: &mut Options) -> Result<Self> {
        let format = options.read("format", |name| {
            let name = name.trim().to_lowercase();
            match FORMATS.iter().find(|format| format.name == name) {
                None if name != "auto" => {
                    Err(unknown("key format", &name, FORMATS.iter().map(|format| format.name)))
                }
                found => Ok((found, name)),
            }
        })?;
        let misplaced = ["column", "separator", "header"].into_iter().find(|name| options.is_given(name));
        if let Some(name) =
            misplaced.filter(|_| format.is_none_or(|format| format.name != table::COLUMNS.name))
        {
            bail!("option `{name}` is only for the format `columns`; remove it, or use that format");
        }
        let separators =
            [("comma", b','), ("semicolon", b';'), ("tab", b'\t'), ("bar", b'|'), ("space", b' ')];
        Ok(Self {
            format,
            skips_bad_rows: options.flag("skip_bad_rows")?,
            column: options.integer("column", 1..=1000)? as usize - 1,
            separator: options.choice("separator", &separators)?,
            has_header: options.flag("header")?,
        })
    }

    /// From `FORMAT[:option=value,...]`.
    pub fn from_flags(format: &str, skips_bad_rows: bool) -> Result<Self> {
        let given: crate::spec::Spec = format.parse()?;
        let spec = given.with("format", &given.kind);
        let dialect = Self::from_options(&mut Options::new(&spec, &OPTIONS[1..], &Default::default())?)?;
        Ok(Self { skips_bad_rows: skips_bad_rows || dialect.skips_bad_rows, ..dialect })
    }
}
