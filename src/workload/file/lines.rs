//! One key a line, as raw bytes: `redis-cli --scan`, and libCacheSim's txt.

use super::batch::{Batch, KeyRecord};
use super::contents::Contents;
use super::format::{Evidence, Format, Outcome};
use crate::error::Result;

pub(super) const FORMAT: Format = Format {
    name: "lines",
    summary: "each whole line is a key, and a repeat is another request",
    record_bytes: None,
    contents: Some(Contents::LIST),
    evidence: |_| Evidence::Sure,
    parser: |_, _| Ok(Box::new(parse)),
};

fn parse(line: &[u8], batch: &mut Batch) -> Result<Outcome> {
    if line.is_empty() {
        return Ok(Outcome::Nothing);
    }
    batch.push(line, KeyRecord::ONE_REQUEST);
    Ok(Outcome::Row)
}
