//! The output of `sort | uniq -c`: blanks, a count, one space, and the key.

use super::batch::{Batch, KeyRecord};
use super::contents::Contents;
use super::format::{Evidence, Format, Head, Outcome, amount, is_number};
use crate::error::{Result, bail};

pub(super) const FORMAT: Format = Format {
    name: "uniq-c",
    summary: "a count, a space and the key, as from uniq -c",
    record_bytes: None,
    contents: Some(Contents::TOTALS),
    evidence,
    parser: |_, _| Ok(Box::new(parse)),
};

/// Without its padding, `12 monkeys` may well be a key.
fn evidence(head: &Head) -> Evidence {
    if !head.mostly(|line| split(line).is_some()) {
        return Evidence::None;
    }
    let is_padded = head.lines.iter().any(|line| line.starts_with(b" ") && split(line).is_some());
    if is_padded { Evidence::Sure } else { Evidence::Possible }
}

/// Returns the count and the key.
fn split(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let line = line.trim_ascii_start();
    let space = line.iter().position(|&byte| byte == b' ')?;
    let count = &line[..space];
    let key = &line[space + 1..];
    is_number(count).then_some((count, key))
}

fn parse(line: &[u8], batch: &mut Batch) -> Result<Outcome> {
    match split(line) {
        // This row counts the blank lines of the list, which are not keys.
        Some((_, [])) => return Ok(Outcome::Nothing),
        Some((count, key)) => batch.push(key, KeyRecord { requests: amount("count", count)?, bytes: 0 }),
        None if line.trim_ascii().is_empty() => return Ok(Outcome::Nothing),
        None => bail!("this is not a count, a space and a key"),
    }
    Ok(Outcome::Row)
}
