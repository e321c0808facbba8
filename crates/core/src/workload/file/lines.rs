//! One key a line, as raw bytes: `redis-cli --scan`, and libCacheSim's txt.

use super::batch::{Batch, KeyRecord};
use super::contents::Contents;
use super::format::{Evidence, Format, Outcome, Parser};
use crate::error::Result;
use crate::text::counted;

pub(super) const FORMAT: Format = Format {
    name: "lines",
    summary: "each whole line is a key, and a repeat is another request",
    record_bytes: None,
    contents: Some(Contents::LIST),
    evidence: |_| Evidence::Sure,
    parser: |_, _| Ok(Box::new(Lines::default())),
};

#[derive(Default)]
struct Lines {
    /// This many lines have only spaces and tabs. They are keys, but seldom meant as such.
    blank_keys: u64,
}

impl Parser for Lines {
    fn parse(&mut self, line: &[u8], batch: &mut Batch) -> Result<Outcome> {
        if line.is_empty() {
            return Ok(Outcome::Nothing);
        }
        if line.iter().all(|byte| matches!(byte, b' ' | b'\t')) {
            self.blank_keys += 1;
        }
        batch.push(line, KeyRecord::ONE_REQUEST);
        Ok(Outcome::Row)
    }

    fn warnings(&self) -> Vec<String> {
        if self.blank_keys == 0 {
            return Vec::new();
        }
        let lines = counted(self.blank_keys, "line");
        vec![format!(
            "spaces or tabs alone are read as a key, in {lines}; if that is not meant, trim the lines"
        )]
    }
}
