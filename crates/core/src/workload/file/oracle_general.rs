//! libCacheSim's binary trace format, which it calls oracleGeneral.
//!
//! A record is a 32-bit time, a 64-bit id, a 32-bit size and the time of the next use, all little-endian.
//! The key's text is gone, so the id in decimal stands for it.

use super::batch::{Batch, KeyRecord};
use super::contents::Contents;
use super::format::{Evidence, Format, Head, Outcome};
use crate::error::{Result, bail};
use crate::hash::standard::little_endian;

const RECORD_BYTES: usize = 24;

pub(super) const FORMAT: Format = Format {
    name: "oracle-general",
    summary: "libCacheSim's binary records; the key is the id in decimal",
    record_bytes: Some(RECORD_BYTES),
    contents: Some(Contents::REQUESTS_AND_SIZES),
    evidence,
    parser: |_, _| Ok(Box::new(parse)),
};

/// It has no magic number, but far more zero bytes than any text.
fn evidence(head: &Head) -> Evidence {
    let bytes = || head.lines.iter().copied().flatten();
    Evidence::possible_if(bytes().filter(|&&byte| byte == 0).count() * 6 > bytes().count())
}

fn parse(record: &[u8], batch: &mut Batch) -> Result<Outcome> {
    if record.len() < RECORD_BYTES {
        bail!("the file ends after {} of the record's {RECORD_BYTES} bytes", record.len());
    }
    let id = little_endian(&record[4..12]);
    let bytes = little_endian(&record[12..16]);
    batch.set_time(|| Ok(little_endian(&record[..4]) as f64))?;
    batch.push_id(id, KeyRecord { requests: 1, bytes });
    Ok(Outcome::Row)
}
