//! A document as plain text or as Markdown.

use std::fmt::Display;
use std::io::Write;

use shardlab_core::error::Result;
use shardlab_core::text::printable;
use unicode_width::UnicodeWidthStr;

use crate::document::{Block, Document, Tone};
use crate::markdown;
use crate::table::TextTable;

/// This separates the columns of a table.
const GAP: &str = "  ";
const WIDEST_PROSE: usize = 100;
const LONGEST_BAR: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// Text is fitted to this many columns, if that is known.
    Plain(Option<usize>),
    Markdown,
}

pub struct TextWriter<'a> {
    out: &'a mut dyn Write,
    layout: Layout,
    has_colour: bool,
    follows_blank_line: bool,
}

impl<'a> TextWriter<'a> {
    pub fn new(out: &'a mut dyn Write, layout: Layout) -> Self {
        Self { out, layout, has_colour: false, follows_blank_line: true }
    }

    pub fn with_colour(self, has_colour: bool) -> Self {
        Self { has_colour, ..self }
    }

    pub fn document(&mut self, document: &Document) -> Result<()> {
        if !document.title.is_empty() && !document.starts_with_status() {
            self.paragraph("", &document.title)?;
        }
        for block in &document.blocks {
            match block {
                Block::Status(tone, word, text) => self.status(*tone, word, text)?,
                Block::Line(text) => self.paragraph("", text)?,
                Block::Paragraph(text) => {
                    self.line("")?;
                    self.paragraph("", text)?;
                }
                // In Markdown too, an indent makes a block in which nothing needs escaping.
                Block::Command(text) => {
                    self.line("")?;
                    self.line(format_args!("    {text}"))?;
                }
                Block::Table(table) => self.captioned(table)?,
                Block::List(heading, items) if !items.is_empty() => {
                    self.line("")?;
                    if !heading.is_empty() {
                        self.line(heading)?;
                    }
                    items.iter().try_for_each(|item| self.paragraph("- ", item))?;
                }
                Block::Ranking(heading, items) if !items.is_empty() => {
                    self.line("")?;
                    self.line(heading)?;
                    (1..)
                        .zip(items)
                        .try_for_each(|(rank, item)| self.paragraph(&format!("{rank}. "), item))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn status(&mut self, tone: Tone, word: &str, text: &str) -> Result<()> {
        if self.layout == Layout::Markdown {
            if !self.follows_blank_line {
                self.line("")?;
            }
            return self.paragraph(&format!("**{word}**: "), text);
        }
        // The colour goes on after the wrapping, which would count its codes as letters.
        let mut lines = Vec::new();
        TextWriter::new(&mut lines, self.layout).paragraph(&format!("{word}: "), text)?;
        let colour = match tone {
            Tone::Good => 32,
            Tone::Doubtful => 33,
            Tone::Bad => 31,
        };
        if self.has_colour {
            lines.splice(..word.len(), format!("\x1b[1;{colour}m{word}\x1b[0m").into_bytes());
        }
        self.follows_blank_line = false;
        Ok(self.out.write_all(&lines)?)
    }

    /// Writes a line as it is, but for its control characters.
    pub fn line(&mut self, text: impl Display) -> Result<()> {
        let text = printable(&text.to_string());
        self.follows_blank_line = text.is_empty();
        Ok(writeln!(self.out, "{text}")?)
    }

    /// Writes prose behind a bullet or other `lead`.
    pub fn paragraph(&mut self, lead: &str, text: &str) -> Result<()> {
        let width = match self.layout {
            Layout::Plain(Some(width)) => width,
            Layout::Plain(None) => return self.line(format_args!("{lead}{text}")),
            Layout::Markdown => {
                // Only a blank line keeps a paragraph from running on from the line before.
                if lead.is_empty() && !self.follows_blank_line {
                    self.line("")?;
                }
                return self.line(format_args!("{lead}{}", markdown::escaped(text)));
            }
        };
        let indent = " ".repeat(lead.len());
        // Specs and paths stay whole, so that they can be copied.
        let options = textwrap::Options::new(width.min(WIDEST_PROSE))
            .initial_indent(lead)
            .subsequent_indent(&indent)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(&printable(text), options).into_iter().try_for_each(|line| self.line(line))
    }

    /// Writes a table under its caption, after a blank line.
    pub fn captioned(&mut self, table: &TextTable) -> Result<()> {
        self.line("")?;
        if !table.caption.is_empty() {
            self.paragraph("", &table.caption)?;
        }
        let Layout::Plain(width) = self.layout else {
            return self
                .columns(&[&[table.one_line_headings()], &table.rows[..]].concat(), table.text_columns);
        };
        let heading_line =
            |line: usize| -> Vec<String> { table.headings.iter().map(|lines| lines[line].clone()).collect() };
        let mut rows = vec![heading_line(0), heading_line(1)];
        rows.extend_from_slice(&table.rows);
        if let Some((heading, lengths)) = &table.bars {
            add_bars(&mut rows[1..], heading, lengths, width);
        }
        if rows[0].iter().all(String::is_empty) {
            rows.remove(0);
        }
        self.columns(&rows, table.text_columns)
    }

    /// Lines the columns up. The first `text_columns` go to the left, and the figures after them to the right.
    /// Figures that there is no room for follow below, beside the text again. Markdown takes the first row for the headings.
    pub fn columns(&mut self, rows: &[Vec<String>], text_columns: usize) -> Result<()> {
        let Layout::Plain(width) = self.layout else { return self.markdown_table(rows, text_columns) };
        let rows: Vec<Vec<String>> =
            rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
        let widths = column_widths(&rows);
        for (number, columns) in column_groups(&widths, text_columns, width).into_iter().enumerate() {
            if number > 0 {
                writeln!(self.out)?;
            }
            for row in &rows {
                let mut padded = Vec::new();
                for &column in &columns {
                    let cell = row.get(column).map_or("", String::as_str);
                    let padding = " ".repeat(widths[column] - cell.width());
                    let is_text = column < text_columns;
                    padded.push(if is_text {
                        format!("{cell}{padding}")
                    } else {
                        format!("{padding}{cell}")
                    });
                }
                writeln!(self.out, "{}", padded.join(GAP).trim_end())?;
            }
        }
        Ok(())
    }

    fn markdown_table(&mut self, rows: &[Vec<String>], text_columns: usize) -> Result<()> {
        let Some((headings, rows)) = rows.split_first() else { return Ok(()) };
        if !self.follows_blank_line {
            self.line("")?;
        }
        self.line(markdown::row(headings))?;
        self.line(markdown::rule(headings.len(), text_columns))?;
        rows.iter().try_for_each(|row| self.line(markdown::row(row)))
    }
}

/// Adds a column of bars under the row of headings, in what room the figures leave.
fn add_bars(rows: &mut [Vec<String>], heading: &str, lengths: &[f64], width: Option<usize>) {
    let used: usize = column_widths(rows).iter().map(|width| width + GAP.len()).sum();
    let room = width.map_or(LONGEST_BAR, |width| width.saturating_sub(used).min(LONGEST_BAR));
    if room < heading.len() {
        return;
    }
    let longest = lengths.iter().copied().fold(1.0, f64::max);
    rows[0].push(format!("{heading:room$}"));
    for (row, length) in rows[1..].iter_mut().zip(lengths) {
        let bar = "█".repeat((length / longest * room as f64).round() as usize);
        row.push(format!("{bar:room$}"));
    }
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

/// Splits the columns into groups that fit in `room`. Each has the text columns and at least one figure.
fn column_groups(widths: &[usize], text_columns: usize, room: Option<usize>) -> Vec<Vec<usize>> {
    let text: Vec<usize> = (0..text_columns.min(widths.len())).collect();
    let mut groups = Vec::new();
    let mut group = text.clone();
    for column in (text.len()..widths.len()).filter(|&column| widths[column] > 0) {
        let used: usize = group.iter().map(|&column| widths[column] + GAP.len()).sum();
        if group.len() > text.len() && room.is_some_and(|room| used + widths[column] > room) {
            groups.push(std::mem::replace(&mut group, text.clone()));
        }
        group.push(column);
    }
    groups.push(group);
    groups
}

/// A listing is a table of text that is never held whole. Each long stretch of rows is lined up by itself.
pub struct Listing<'a> {
    writer: TextWriter<'a>,
    pending: Vec<Vec<String>>,
    has_begun: bool,
}

impl<'a> Listing<'a> {
    const MOST_PENDING: usize = 10_000;

    pub fn new(writer: TextWriter<'a>, header: &[&str]) -> Self {
        Self {
            writer,
            pending: vec![header.iter().map(|&heading| heading.to_owned()).collect()],
            has_begun: false,
        }
    }

    pub fn row(&mut self, cells: Vec<String>) -> Result<()> {
        self.pending.push(cells);
        if self.pending.len() < Self::MOST_PENDING { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.pending);
        if std::mem::replace(&mut self.has_begun, true) && self.writer.layout == Layout::Markdown {
            return rows.iter().try_for_each(|row| self.writer.line(markdown::row(row)));
        }
        self.writer.columns(&rows, usize::MAX)
    }
}
