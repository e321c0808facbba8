//! Printing for the terminal.

use std::fmt::Display;
use std::io::{self, Write};

use clap::ValueEnum;
use unicode_width::UnicodeWidthStr;

use crate::error::Result;
use crate::text::{guarded, printable};

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub(super) enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

/// A warning or an error, on standard error. If that is closed there is no one to tell.
pub(super) fn tell(kind: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{kind}: {}", printable(&message.to_string()));
}

pub(super) fn say(line: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", printable(&line.to_string()))?)
}

/// Lines the columns up. The first `text_columns` go to the left, and the figures after them to the right.
pub(super) fn table(rows: &[Vec<String>], text_columns: usize) -> Result<()> {
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let mut out = io::BufWriter::new(io::stdout().lock());
    for row in &rows {
        let padded = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            let padding = " ".repeat(width - cell.width());
            if column < text_columns { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
        });
        writeln!(out, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(out.flush()?)
}

/// CSV on standard output, safe to open in a spreadsheet.
pub(super) struct Csv(csv::Writer<io::StdoutLock<'static>>);

impl Csv {
    pub fn new(header: &[&str]) -> Result<Self> {
        let mut csv = Self(csv::Writer::from_writer(io::stdout().lock()));
        csv.row(header)?;
        Ok(csv)
    }

    pub fn row(&mut self, cells: &[impl AsRef<[u8]>]) -> Result<()> {
        self.0.write_record(cells.iter().map(|cell| guarded(cell.as_ref()))).map_err(|error| {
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

pub(super) fn json(value: &serde_json::Value) -> Result<()> {
    Ok(writeln!(io::stdout(), "{value:#}")?)
}
