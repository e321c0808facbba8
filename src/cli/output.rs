//! Printing for the terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use clap::{Args, ValueEnum};
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::error::Result;
use crate::report::TextTable;
use crate::text::{guarded, key_text, printable};

/// Between the columns of a table.
const GAP: &str = "  ";

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub(super) enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(super) struct FormatFlag {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

/// A warning or an error, on standard error. If that is closed there is no one to tell.
pub(super) fn tell(kind: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{kind}: {}", printable(&message.to_string()));
}

pub(super) fn say(line: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", printable(&line.to_string()))?)
}

/// The columns of the terminal; `None` if the output goes elsewhere and `COLUMNS` is not set.
pub(super) fn width() -> Option<usize> {
    let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse::<usize>().ok());
    asked
        .or_else(|| terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into()))
        .map(|width| width.max(20))
}

/// Prose behind a bullet or other `lead`, wrapped to the terminal.
pub(super) fn paragraph(lead: &str, text: impl Display) -> Result<()> {
    let (text, indent) = (printable(&text.to_string()), " ".repeat(lead.len()));
    let Some(width) = width() else { return say(format_args!("{lead}{text}")) };
    let options = textwrap::Options::new(width.min(100)).initial_indent(lead).subsequent_indent(&indent);
    textwrap::wrap(&text, options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation))
        .iter()
        .try_for_each(say)
}

/// A table under its caption, after a blank line.
pub(super) fn captioned(text: &TextTable) -> Result<()> {
    say("")?;
    paragraph("", &text.caption)?;
    let headings =
        [0, 1].map(|line| Vec::from_iter(text.headings.iter().map(|heading| heading[line].clone())));
    let headings = headings.into_iter().filter(|line| line.iter().any(|heading| !heading.is_empty()));
    table(&Vec::from_iter(headings.chain(text.rows.iter().cloned())), text.text_columns)
}

/// Lines the columns up. The first `text_columns` go to the left, and the figures after them to the right.
/// Figures that the terminal has no room for follow below, beside the text again.
pub(super) fn table(rows: &[Vec<String>], text_columns: usize) -> Result<()> {
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let widest = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(widest).collect();
    let mut out = io::BufWriter::new(io::stdout().lock());
    for (number, columns) in column_groups(&widths, text_columns).into_iter().enumerate() {
        if number > 0 {
            writeln!(out)?;
        }
        for row in &rows {
            let padded = columns.iter().map(|&column| {
                let cell = row.get(column).map_or("", String::as_str);
                let padding = " ".repeat(widths[column] - cell.width());
                if column < text_columns { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
            });
            writeln!(out, "{}", padded.collect::<Vec<_>>().join(GAP).trim_end())?;
        }
    }
    Ok(out.flush()?)
}

/// Each group has the text columns, and as many figures as fit; at least one.
fn column_groups(widths: &[usize], text_columns: usize) -> Vec<Vec<usize>> {
    let (room, text) = (width().unwrap_or(usize::MAX), 0..text_columns.min(widths.len()));
    let (mut groups, mut group) = (Vec::new(), Vec::from_iter(text.clone()));
    for column in (text.end..widths.len()).filter(|&column| widths[column] > 0) {
        let used: usize = group.iter().map(|&column| widths[column] + GAP.len()).sum();
        if group.len() > text.end && used + widths[column] > room {
            groups.push(std::mem::replace(&mut group, text.clone().collect()));
        }
        group.push(column);
    }
    groups.push(group);
    groups
}

/// A table of text that is never held whole: each long stretch of rows is lined up by itself.
pub(super) struct Listing(Vec<Vec<String>>);

impl Listing {
    pub fn new(header: &[&str]) -> Self {
        Self(vec![header.iter().map(|&heading| heading.to_owned()).collect()])
    }

    pub fn row(&mut self, cells: Vec<String>) -> Result<()> {
        self.0.push(cells);
        if self.0.len() < 10_000 { Ok(()) } else { table(&std::mem::take(&mut self.0), usize::MAX) }
    }

    pub fn finish(self) -> Result<()> {
        table(&self.0, usize::MAX)
    }
}

/// CSV on standard output, safe to open in a spreadsheet. On a terminal, control characters are spelt out.
pub(super) struct Csv(csv::Writer<io::StdoutLock<'static>>, bool);

impl Csv {
    pub fn new(header: &[&str]) -> Result<Self> {
        let mut csv = Self(csv::Writer::from_writer(io::stdout().lock()), io::stdout().is_terminal());
        csv.row(header)?;
        Ok(csv)
    }

    pub fn row(&mut self, cells: &[impl AsRef<[u8]>]) -> Result<()> {
        let is_terminal = self.1;
        let safe = |cell| {
            if is_terminal { printable(&key_text(&guarded(cell))).into_bytes().into() } else { guarded(cell) }
        };
        self.0.write_record(cells.iter().map(|cell| safe(cell.as_ref()))).map_err(|error| {
            match error.into_kind() {
                csv::ErrorKind::Io(error) => error.into(),
                other => crate::error::error!("{other:?}"),
            }
        })
    }

    pub fn finish(mut self) -> Result<()> {
        Ok(self.0.flush()?)
    }
}

pub(super) fn json(value: &Value) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", inert(format!("{value:#}")))?)
}

/// JSON escapes only the first 32 control characters, but a terminal obeys these too.
fn inert(json: String) -> String {
    let is_control = |c: char| ('\u{7f}'..='\u{9f}').contains(&c);
    if !json.contains(is_control) {
        return json;
    }
    json.chars().map(|c| if is_control(c) { format!("\\u{:04x}", c as u32) } else { c.into() }).collect()
}

/// A JSON array on standard output, one element a line, that is never held whole.
pub(super) struct JsonRows {
    out: io::BufWriter<io::StdoutLock<'static>>,
    is_open: bool,
}

impl JsonRows {
    pub fn new() -> Self {
        Self { out: io::BufWriter::new(io::stdout().lock()), is_open: false }
    }

    pub fn push(&mut self, row: &Value) -> Result<()> {
        let lead = if std::mem::replace(&mut self.is_open, true) { ',' } else { '[' };
        Ok(write!(self.out, "{lead}\n  {}", inert(row.to_string()))?)
    }

    pub fn finish(mut self) -> Result<()> {
        writeln!(self.out, "{}", if self.is_open { "\n]" } else { "[]" })?;
        Ok(self.out.flush()?)
    }
}

/// `fields`, behind a key that is exact: as text, or in hex if it is not UTF-8.
pub(super) fn with_key(key: &[u8], fields: Value) -> Value {
    joined(
        str::from_utf8(key)
            .map_or_else(|_| json!({ "key_hex": hex::encode(key) }), |key| json!({ "key": key })),
        fields,
    )
}

/// The fields of two objects.
pub(super) fn joined(mut first: Value, second: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut first, second) {
        fields.extend(more);
    }
    first
}
