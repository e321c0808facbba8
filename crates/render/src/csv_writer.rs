//! CSV that is safe to open in a spreadsheet.

use std::io::Write;

use shardlab_core::error::{Result, error};
use shardlab_core::text::{guarded, key_text, printable};

pub struct CsvWriter<'a> {
    writer: csv::Writer<&'a mut dyn Write>,
    /// On a terminal, control characters are spelt out.
    is_terminal: bool,
}

impl<'a> CsvWriter<'a> {
    pub fn new(out: &'a mut dyn Write, is_terminal: bool) -> Self {
        Self { writer: csv::Writer::from_writer(out), is_terminal }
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
