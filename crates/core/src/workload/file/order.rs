//! The order in which several files are read. It follows from the files, so that the order of their names changes nothing.

use std::io::{self, Cursor, Read};

use super::dialect::Dialect;
use super::scan::scan;
use crate::error::Error;

/// Sorts named streams by the time of their first request, and then by name. Windows of time start at that
/// request, and a log is best read from old to new.
pub fn in_reading_order<'a>(
    files: Vec<(String, Box<dyn Read + 'a>)>,
    dialect: &Dialect,
) -> Vec<(String, Box<dyn Read + 'a>)> {
    let mut ordered = Vec::new();
    let needs_times = dialect.reads_times && files.len() > 1;
    for (name, input) in files {
        let mut recorder = Recorder { input, seen: Vec::new() };
        let time = if needs_times { first_time(&mut recorder, dialect) } else { None };
        let whole: Box<dyn Read> = Box::new(Cursor::new(recorder.seen).chain(recorder.input));
        ordered.push((time.unwrap_or(f64::INFINITY), name, whole));
    }
    ordered.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
    ordered.into_iter().map(|(_, name, input)| (name, input)).collect()
}

/// Any fault of the file is met again when it is really read.
fn first_time(input: impl Read, dialect: &Dialect) -> Option<f64> {
    let mut first = None;
    let _ = scan(input, dialect, |batch| {
        first = batch.times().first().copied();
        Err(Error::new("the first batch is enough"))
    });
    first
}

/// A recorder keeps what is read, since a pipe cannot be read twice.
struct Recorder<Input> {
    input: Input,
    seen: Vec<u8>,
}

impl<Input: Read> Read for Recorder<Input> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.seen.extend_from_slice(&buffer[..length]);
        Ok(length)
    }
}
