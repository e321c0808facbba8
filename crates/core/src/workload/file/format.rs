//! What a key format consists of, and the helpers that the formats share.

use std::sync::Arc;

use super::batch::Batch;
use super::contents::Contents;
use super::web::{Proxy, Routing};
use crate::error::{Result, bail};
use crate::input::delimited::is_blank_line;
use crate::spec::whole_number;
use crate::text::{excerpt, key_text};

/// A `Format` is one way in which keys are written in a file. `registry.rs` lists them all.
pub struct Format {
    pub name: &'static str,
    pub summary: &'static str,
    /// A binary format has records of this size. In any other, a record is a line.
    pub(super) record_bytes: Option<usize>,
    /// This is `None` where it depends on the columns of a table, which the parser knows.
    pub(super) contents: Option<Contents>,
    pub(super) evidence: fn(&Head) -> Evidence,
    pub(super) parser: fn(&Head, &Settings) -> Result<Box<dyn Parser>>,
}

/// `Settings` holds what the user said of a file, apart from its format.
#[derive(Clone)]
pub(super) struct Settings {
    /// The format `columns` finds the key in this column, counted from 0.
    pub column: usize,
    pub size_column: Option<usize>,
    pub time_column: Option<usize>,
    pub separator: u8,
    pub has_header: bool,
    /// In a web log or in JSON, this field is the key.
    pub field: Option<String>,
    pub time_field: Option<String>,
    /// The proxy that a web log is of. Where no field is named, the key is what it hashes.
    pub proxy: Option<Arc<Proxy>>,
    pub given_as: GivenAs,
}

/// `GivenAs` says where the user sets these things, so that a message advises only what can be done there.
#[derive(Clone, Copy)]
pub(super) enum GivenAs {
    /// They are the options of a `file:` workload, in a program, an experiment or `--workload`.
    SpecOptions,
    /// They are the flags that go with the command line's `--keys`.
    Flags,
}

impl GivenAs {
    /// Returns the advice to name a format.
    pub fn naming(self, format: &str) -> String {
        match self {
            Self::SpecOptions => format!("set `format={}`", format.replace(':', ",")),
            Self::Flags => format!("pass `--keys-format {format}`"),
        }
    }
}

/// `Evidence` says how strongly the first lines of a file point to a format.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Evidence {
    None,
    /// The file could as well be a plain list, so the user must say.
    Possible,
    Sure,
}

impl Evidence {
    pub fn sure_if(is_seen: bool) -> Self {
        if is_seen { Self::Sure } else { Self::None }
    }

    pub fn possible_if(is_seen: bool) -> Self {
        if is_seen { Self::Possible } else { Self::None }
    }
}

/// An `Outcome` says what a record turned out to be.
pub(super) enum Outcome {
    Row,
    /// The record is sound but names no key, as a `PING` does.
    Keyless,
    /// The record is a blank row, a title, a header, or a part of a row.
    Nothing,
}

/// A `Parser` reads the records of one file, in order.
pub(super) trait Parser {
    /// Adds the record's keys to `batch`. A broken record adds none.
    fn parse(&mut self, record: &[u8], batch: &mut Batch) -> Result<Outcome>;

    /// Returns what the rows hold, for a format that does not say.
    fn contents(&self) -> Contents {
        Contents::LIST
    }

    /// Returns the field that was taken as the key, for a format that has several.
    fn field(&self) -> Option<String> {
        None
    }

    /// Is told that the next record has lost a carriage return at its end.
    fn note_carriage_return(&mut self) {}

    /// Returns what the user should know of how the file was read.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// Returns what became of the lines of a web log.
    fn routing(&self) -> Routing {
        Routing::default()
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

/// The `Head` of a file is the lines of its first block that are not blank. The format is told from it.
pub(super) struct Head<'a> {
    pub lines: Vec<&'a [u8]>,
}

impl<'a> Head<'a> {
    /// A header or a log's first command must come within this many lines.
    pub const TOP: usize = 5;

    pub fn new(text: &'a [u8], terminator: u8) -> Self {
        let lines =
            text.split(|&byte| byte == terminator).map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        Self { lines: lines.filter(|line| !is_blank_line(line)).collect() }
    }

    pub fn top(&self) -> impl Iterator<Item = &'a [u8]> {
        self.lines.iter().copied().take(Self::TOP)
    }

    /// Returns whether at least half the lines pass, so that a few broken rows do not hide a format.
    pub fn mostly(&self, test: impl Fn(&[u8]) -> bool) -> bool {
        !self.lines.is_empty() && 2 * self.lines.iter().filter(|line| test(line)).count() >= self.lines.len()
    }

    /// Returns how many lines at the top are titles, given a test for a row.
    pub fn titles(&self, is_row: impl Fn(&[u8]) -> bool) -> usize {
        self.top().position(is_row).unwrap_or(0)
    }
}

/// Reads a count or a size. `what` names it in the error.
#[inline]
pub(super) fn amount(what: &str, cell: &[u8]) -> Result<u64> {
    // Nearly every cell takes this quick path. Fifteen digits cannot pass the limit.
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
