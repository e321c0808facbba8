//! The output of `sort | uniq -c`: blanks, a count, one space, and the key.

use super::batch::{Batch, KeyRecord};
use super::format::{Evidence, Format, Head, Outcome, amount, is_number};
use crate::error::{Result, bail};

pub(super) const FORMAT: Format = Format {
    name: "uniq-c",
    summary: "a count, a space and the key, as from uniq -c",
    record_bytes: None,
    evidence,
    parser: |_, _| Ok(Box::new(parse)),
};

/// Without its padding, `12 monkeys` may well be a key.
fn evidence(head: &Head) -> Evidence {
    let is_padded = |line: &&[u8]| line.starts_with(b" ") && split(line).is_some();
    Evidence::of(head.mostly(|line| split(line).is_some()), head.lines.iter().any(is_padded))
}

fn split(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let line = line.trim_ascii_start();
    let (count, rest) = line.split_at(line.iter().position(|&byte| byte == b' ').unwrap_or(line.len()));
    Some((count, rest.get(1..)?)).filter(|_| is_number(count))
}

fn parse(line: &[u8], batch: &mut Batch) -> Result<Outcome> {
    match split(line) {
        // The blank lines of the list that was counted.
        Some((_, [])) => return Ok(Outcome::Nothing),
        Some((count, key)) => batch.push(key, KeyRecord { requests: amount("count", count)?, bytes: 0 }),
        None if line.trim_ascii().is_empty() => return Ok(Outcome::Nothing),
        None => bail!("this is not a count, a space and a key"),
    }
    Ok(Outcome::Row)
}
