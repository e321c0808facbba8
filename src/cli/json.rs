//! JSON on standard output. It is written as it is made, so a long list is never held.

use std::io::{self, BufWriter, StdoutLock, Write};

use serde::Serialize;
use shardlab_core::error::Result;

/// Prints one indented value.
pub(super) fn print(value: &impl Serialize) -> Result<()> {
    let mut out = Output::new();
    serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from)?;
    writeln!(out)?;
    Ok(out.flush()?)
}

/// An array that is printed one element to a line.
pub(super) struct Rows {
    out: Output,
    is_open: bool,
}

impl Rows {
    pub fn new() -> Self {
        Self { out: Output::new(), is_open: false }
    }

    pub fn push(&mut self, row: &impl Serialize) -> Result<()> {
        self.out.write_all(if self.is_open { b",\n  " } else { b"[\n  " })?;
        self.is_open = true;
        Ok(serde_json::to_writer(&mut self.out, row).map_err(io::Error::from)?)
    }

    pub fn finish(mut self) -> Result<()> {
        writeln!(self.out, "{}", if self.is_open { "\n]" } else { "[]" })?;
        Ok(self.out.flush()?)
    }
}

/// JSON escapes only the first 32 control characters. A terminal obeys more, so this escapes the rest.
struct Output(BufWriter<StdoutLock<'static>>);

impl Output {
    fn new() -> Self {
        Self(BufWriter::with_capacity(1 << 16, io::stdout().lock()))
    }
}

impl Write for Output {
    /// serde_json writes whole characters, so none is split between two calls.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|&byte| byte < 0x7f) {
            return self.0.write(bytes);
        }
        for character in String::from_utf8_lossy(bytes).chars() {
            if ('\u{7f}'..='\u{9f}').contains(&character) {
                write!(self.0, "\\u{:04x}", u32::from(character))?;
            } else {
                write!(self.0, "{character}")?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
