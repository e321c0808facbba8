//! Twitter's cache traces: `timestamp,key,key_size,value_size,client_id,operation,ttl`.
//!
//! Nothing is quoted, so the key is whatever lies between the first field and the last five.

use super::batch::{Batch, KeyRecord};
use super::format::{Evidence, Format, Head, Outcome, amount, is_blank, is_number};
use crate::error::{Result, bail};

pub(super) const FORMAT: Format = Format {
    name: "twitter",
    summary: "Twitter's cache traces",
    record_bytes: None,
    evidence: |head| Evidence::of(separator(head).is_some(), true),
    parser: |head, _| {
        let separator = separator(head).unwrap_or(b',');
        // A first row that is merely broken must not pass for a title.
        let mut titles = head.titles(|line| line[0].is_ascii_digit() && line.contains(&separator));
        Ok(Box::new(move |line: &[u8], batch: &mut Batch| match split(line, separator) {
            Some((key, size)) => {
                batch.push(key, KeyRecord { requests: 1, bytes: amount("value size", size)? });
                Ok(Outcome::Row)
            }
            None if is_blank(line) => Ok(Outcome::Nothing),
            None if titles > 0 => {
                titles -= 1;
                Ok(Outcome::Nothing)
            }
            None => broken(),
        }))
    },
};

const OPERATIONS: [&str; 11] =
    ["get", "gets", "set", "add", "replace", "cas", "append", "prepend", "delete", "incr", "decr"];

fn broken() -> Result<Outcome> {
    bail!("this is not timestamp,key,key_size,value_size,client_id,operation,ttl")
}

fn separator(head: &Head) -> Option<u8> {
    b",;\t|".iter().copied().find(|&separator| head.mostly(|line| split(line, separator).is_some()))
}

/// The key and the value's size.
#[inline]
fn split(line: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let mut fields = line.rsplitn(6, |&byte| byte == separator);
    let [ttl, operation, _client, value_size, key_size, start] = std::array::from_fn(|_| fields.next());
    let (time, key) = start?.split_at(memchr::memchr(separator, start?)?);
    let operation = operation?;
    let is_known = OPERATIONS.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(operation));
    (is_known && [time, key_size?, ttl?.trim_ascii()].into_iter().all(is_number))
        .then_some((&key[1..], value_size?))
}
