//! Printing: results on standard output, and all else on standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use clap::{Args, ValueEnum};
use shardlab_core::error::Result;
use shardlab_core::notice::Notice;
use shardlab_core::text::{key_text, printable};
use shardlab_diagnose::secrets::cut_short;
use shardlab_render::{CsvWriter, Layout, Listing, TextWriter};

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(super) enum Format {
    #[default]
    Table,
    Markdown,
    Csv,
    Json,
}

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Output")]
pub(super) struct FormatFlag {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Write keys whole in Markdown and HTML, which otherwise cut short what could be a token, an address or an id
    #[arg(long)]
    pub show_keys: bool,
}

impl FormatFlag {
    /// Only Markdown and pages get passed round.
    pub fn prints_whole_keys(self) -> bool {
        self.show_keys || self.format != Format::Markdown
    }

    /// Returns a key as the cell of a table.
    pub fn cell_of(self, key: &[u8]) -> String {
        if self.prints_whole_keys() { key_text(key) } else { cut_short(&key_text(key)) }
    }
}

impl Format {
    pub fn layout(self) -> Layout {
        if self == Self::Markdown { Layout::Markdown } else { Layout::Plain(width()) }
    }
}

/// Prints a warning or an error on standard error. If that is closed there is no one to tell.
pub(super) fn tell(kind: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{kind}: {}", printable(&message.to_string()));
}

pub(super) fn tell_all(notices: &[Notice]) {
    for notice in notices {
        let _ = writeln!(io::stderr(), "{}", printable(&notice.to_string()));
    }
}

/// Prints a line on standard output.
pub(super) fn say(line: impl Display) -> Result<()> {
    text(Format::Table, |out| out.line(line))
}

/// Prints prose, wrapped to the terminal.
pub(super) fn paragraph(prose: impl Display) -> Result<()> {
    text(Format::Table, |out| out.paragraph("", &prose.to_string()))
}

pub(super) fn buffered<T>(write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let outcome = write(&mut out)?;
    out.flush()?;
    Ok(outcome)
}

pub(super) fn text(format: Format, write: impl FnOnce(&mut TextWriter) -> Result<()>) -> Result<()> {
    buffered(|out| write(&mut TextWriter::new(out, format.layout()).with_colour(console::colors_enabled())))
}

pub(super) fn csv<T>(write: impl FnOnce(&mut CsvWriter) -> Result<T>) -> Result<T> {
    buffered(|out| {
        let mut csv = CsvWriter::new(out, io::stdout().is_terminal());
        let outcome = write(&mut csv)?;
        csv.finish().map(|()| outcome)
    })
}

/// Prints a table of text that is never held whole.
pub(super) fn listing<T>(
    format: Format,
    header: &[&str],
    write: impl FnOnce(&mut Listing) -> Result<T>,
) -> Result<T> {
    buffered(|out| {
        let mut listing = Listing::new(TextWriter::new(out, format.layout()), header);
        let outcome = write(&mut listing)?;
        listing.flush().map(|()| outcome)
    })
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
