//! Printing for the terminal.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::{Args, ValueEnum};
use unicode_width::UnicodeWidthStr;

use super::markdown;
use crate::error::{Result, error};
use crate::lock::locked;
use crate::report::TextTable;
use crate::report::difference::Block;
use crate::text::{guarded, key_text, printable};

/// This separates the columns of a table.
const GAP: &str = "  ";

/// Whether tables and prose are printed as Markdown. One command runs in a process, and chooses once.
static IS_MARKDOWN: AtomicBool = AtomicBool::new(false);
static FOLLOWS_BLANK_LINE: AtomicBool = AtomicBool::new(true);

/// A format is what a command prints. Markdown is the tables and prose of `Table`, laid out another way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Format {
    Table,
    Csv,
    Json,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(super) enum FormatName {
    #[default]
    Table,
    Markdown,
    Csv,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(super) struct FormatFlag {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: FormatName,
}

impl FormatFlag {
    pub fn choose(&self) -> Format {
        self.format.choose()
    }
}

impl FormatName {
    /// Returns the format, and sets how tables and prose are laid out from now on.
    pub fn choose(self) -> Format {
        IS_MARKDOWN.store(self == FormatName::Markdown, Ordering::Relaxed);
        match self {
            FormatName::Table | FormatName::Markdown => Format::Table,
            FormatName::Csv => Format::Csv,
            FormatName::Json => Format::Json,
        }
    }
}

pub(super) fn is_markdown() -> bool {
    IS_MARKDOWN.load(Ordering::Relaxed)
}

/// Prints a warning or an error on standard error. If that is closed there is no one to tell.
pub(super) fn tell(kind: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{kind}: {}", printable(&message.to_string()));
}

/// Prints a warning, unless it was printed before. Reading the keys and judging them can raise the same doubt.
pub(super) fn warn_once(message: &str) {
    static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if locked(&PRINTED).insert(message.to_owned()) {
        tell("warning", message);
    }
}

/// Prints a line on standard output.
pub(super) fn say(line: impl Display) -> Result<()> {
    let line = printable(&line.to_string());
    FOLLOWS_BLANK_LINE.store(line.is_empty(), Ordering::Relaxed);
    Ok(writeln!(io::stdout(), "{line}")?)
}

/// Returns the width of the terminal, or `None` if the output goes elsewhere and `COLUMNS` is not set.
pub(super) fn width() -> Option<usize> {
    let columns = match std::env::var("COLUMNS").ok().and_then(|text| text.parse().ok()) {
        Some(columns) => columns,
        None => {
            let (terminal_size::Width(columns), _) = terminal_size::terminal_size_of(io::stdout())?;
            usize::from(columns)
        }
    };
    Some(columns.max(20))
}

/// Prints prose behind a bullet or other `lead`, wrapped to the terminal.
pub(super) fn paragraph(lead: &str, text: impl Display) -> Result<()> {
    if is_markdown() {
        // Only a blank line keeps a paragraph from running on from the line before.
        let gap = if lead.is_empty() && !FOLLOWS_BLANK_LINE.load(Ordering::Relaxed) { "\n" } else { "" };
        write!(io::stdout(), "{gap}")?;
        return say(format_args!("{lead}{}", markdown::escaped(&text.to_string())));
    }
    let text = printable(&text.to_string());
    let Some(width) = width() else { return say(format_args!("{lead}{text}")) };
    let indent = " ".repeat(lead.len());
    // Specs and paths stay whole, so that they can be copied.
    let options = textwrap::Options::new(width.min(100))
        .initial_indent(lead)
        .subsequent_indent(&indent)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    for line in textwrap::wrap(&text, options) {
        say(line)?;
    }
    Ok(())
}

/// Prints a title, and under it the paragraphs of the answer.
pub(super) fn answer(title: &str, paragraphs: &[String]) -> Result<()> {
    paragraph("", title)?;
    for text in paragraphs {
        say("")?;
        paragraph("", text)?;
    }
    Ok(())
}

pub(super) fn list(heading: &str, items: &[String]) -> Result<()> {
    if !items.is_empty() {
        say("")?;
        say(heading)?;
    }
    items.iter().try_for_each(|item| paragraph("- ", item))
}

/// Adds a column of bars to the first rows, in what room the figures leave.
pub(super) fn add_bars(table: &mut TextTable, heading: &str, ratios: &[f64]) {
    const LONGEST_BAR: usize = 24;
    let mut used = 0;
    for (column, heading) in table.headings.iter().enumerate() {
        let cells = table.rows.iter().map(|row| &row[column]).chain(heading);
        used += 2 + cells.map(|cell| cell.chars().count()).max().unwrap_or(0);
    }
    let room = width().map_or(LONGEST_BAR, |width| width.saturating_sub(used).min(LONGEST_BAR));
    if room >= heading.len() && !is_markdown() {
        let longest = ratios.iter().copied().fold(1.0, f64::max);
        table.headings.push([String::new(), format!("{heading:room$}")]);
        for (row, ratio) in table.rows.iter_mut().zip(ratios) {
            let bar = "█".repeat((ratio / longest * room as f64).round() as usize);
            row.push(format!("{bar:room$}"));
        }
    }
}

/// Prints each table or paragraph after a blank line.
pub(super) fn blocks(blocks: &[Block]) -> Result<()> {
    for block in blocks {
        match block {
            Block::Table(table) => captioned(table)?,
            Block::List(heading, items) => list(heading, items)?,
            Block::Text(text) => {
                say("")?;
                paragraph("", text)?;
            }
        }
    }
    Ok(())
}

/// Prints a table under its caption, after a blank line.
pub(super) fn captioned(text: &TextTable) -> Result<()> {
    say("")?;
    paragraph("", &text.caption)?;
    if is_markdown() {
        return table(&[&[text.one_line_headings()], &text.rows[..]].concat(), text.text_columns);
    }
    let mut rows = Vec::new();
    for line in 0..2 {
        let headings: Vec<String> = text.headings.iter().map(|heading| heading[line].clone()).collect();
        if headings.iter().any(|heading| !heading.is_empty()) {
            rows.push(headings);
        }
    }
    rows.extend_from_slice(&text.rows);
    table(&rows, text.text_columns)
}

/// Lines the columns up. The first `text_columns` go to the left, and the figures after them to the right.
/// Figures that the terminal has no room for follow below, beside the text again.
pub(super) fn table(rows: &[Vec<String>], text_columns: usize) -> Result<()> {
    if is_markdown() {
        return markdown_table(rows, text_columns);
    }
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let widths = column_widths(&rows);
    let mut out = io::BufWriter::new(io::stdout().lock());
    for (number, columns) in column_groups(&widths, text_columns).into_iter().enumerate() {
        if number > 0 {
            writeln!(out)?;
        }
        for row in &rows {
            let mut padded = Vec::new();
            for &column in &columns {
                let cell = row.get(column).map_or("", String::as_str);
                let padding = " ".repeat(widths[column] - cell.width());
                let is_text = column < text_columns;
                padded.push(if is_text { format!("{cell}{padding}") } else { format!("{padding}{cell}") });
            }
            writeln!(out, "{}", padded.join(GAP).trim_end())?;
        }
    }
    Ok(out.flush()?)
}

/// The first row is taken for the headings.
fn markdown_table(rows: &[Vec<String>], text_columns: usize) -> Result<()> {
    let Some((headings, rows)) = rows.split_first() else { return Ok(()) };
    if !FOLLOWS_BLANK_LINE.load(Ordering::Relaxed) {
        say("")?;
    }
    say(markdown::row(headings))?;
    say(markdown::rule(headings.len(), text_columns))?;
    rows.iter().try_for_each(|row| say(markdown::row(row)))
}

fn column_widths(rows: &[Vec<String>]) -> Vec<usize> {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().max(*width);
        }
    }
    widths
}

/// Splits the columns into groups that fit the terminal. Each has the text columns and at least one figure.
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

/// A listing is a table of text that is never held whole. Each long stretch of rows is lined up by itself.
pub(super) struct Listing {
    pending: Vec<Vec<String>>,
    has_begun: bool,
}

impl Listing {
    const MOST_PENDING: usize = 10_000;

    pub fn new(header: &[&str]) -> Self {
        Self { pending: vec![header.iter().map(|&heading| heading.to_owned()).collect()], has_begun: false }
    }

    pub fn row(&mut self, cells: Vec<String>) -> Result<()> {
        self.pending.push(cells);
        if self.pending.len() < Self::MOST_PENDING { Ok(()) } else { self.print_pending() }
    }

    pub fn finish(mut self) -> Result<()> {
        self.print_pending()
    }

    fn print_pending(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.pending);
        if std::mem::replace(&mut self.has_begun, true) && is_markdown() {
            return rows.iter().try_for_each(|row| say(markdown::row(row)));
        }
        table(&rows, usize::MAX)
    }
}

/// This writes CSV to standard output that is safe to open in a spreadsheet.
pub(super) struct Csv {
    writer: csv::Writer<io::StdoutLock<'static>>,
    /// On a terminal, control characters are spelt out.
    is_terminal: bool,
}

impl Csv {
    pub fn new(header: &[&str]) -> Result<Self> {
        let writer = csv::Writer::from_writer(io::stdout().lock());
        let mut csv = Self { writer, is_terminal: io::stdout().is_terminal() };
        csv.row(header)?;
        Ok(csv)
    }

    pub fn row(&mut self, cells: &[impl AsRef<[u8]>]) -> Result<()> {
        let cells = cells.iter().map(|cell| guarded(cell.as_ref()));
        let written = if self.is_terminal {
            self.writer.write_record(cells.map(|cell| printable(&key_text(&cell))))
        } else {
            self.writer.write_record(cells)
        };
        // An I/O error keeps its kind, so that a closed pipe is known for one.
        written.map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error.into(),
            other => error!("{other:?}"),
        })
    }

    pub fn finish(mut self) -> Result<()> {
        Ok(self.writer.flush()?)
    }
}
