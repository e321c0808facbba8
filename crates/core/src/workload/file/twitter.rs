//! Twitter's cache traces: `timestamp,key,key_size,value_size,client_id,operation,ttl`.
//!
//! Nothing is quoted, so the key is whatever lies between the first field and the last five.

use super::batch::{Batch, KeyRecord};
use super::contents::Contents;
use super::format::{Evidence, Format, Head, Outcome, Parser, amount, is_number};
use crate::error::{Result, bail};
use crate::input::delimited::{SEPARATORS, is_blank_line};

pub(super) const FORMAT: Format = Format {
    name: "twitter",
    summary: "Twitter's cache traces",
    record_bytes: None,
    contents: Some(Contents::REQUESTS_AND_SIZES),
    evidence: |head| Evidence::sure_if(separator(head).is_some()),
    parser: |head, _| Ok(Box::new(Twitter::new(head))),
};

const OPERATIONS: [&str; 11] =
    ["get", "gets", "set", "add", "replace", "cas", "append", "prepend", "delete", "incr", "decr"];

struct Twitter {
    separator: u8,
    /// This many more lines may be skipped as titles.
    titles: usize,
}

impl Twitter {
    fn new(head: &Head) -> Self {
        let separator = separator(head).unwrap_or(b',');
        // A first row that is merely broken must not pass for a title.
        let titles = head.titles(|line| {
            let numbers = line.split(|&byte| byte == separator).filter(|cell| is_number(cell)).count();
            numbers > 2 || (line[0].is_ascii_digit() && line.contains(&separator))
        });
        Self { separator, titles }
    }
}

impl Parser for Twitter {
    fn parse(&mut self, line: &[u8], batch: &mut Batch) -> Result<Outcome> {
        if let Some(request) = split(line, self.separator) {
            if request.key.is_empty() {
                bail!("the key is missing");
            }
            let bytes = amount("value size", request.value_size)?;
            batch.set_time(|| Ok(amount("time", request.time)? as f64))?;
            batch.push(request.key, KeyRecord { requests: 1, bytes });
            return Ok(Outcome::Row);
        }
        if is_blank_line(line) {
            return Ok(Outcome::Nothing);
        }
        if self.titles == 0 {
            bail!("this is not timestamp,key,key_size,value_size,client_id,operation,ttl");
        }
        self.titles -= 1;
        Ok(Outcome::Nothing)
    }
}

fn separator(head: &Head) -> Option<u8> {
    SEPARATORS.into_iter().find(|&separator| head.mostly(|line| split(line, separator).is_some()))
}

/// A `Request` is the fields of a row that are used.
struct Request<'a> {
    time: &'a [u8],
    key: &'a [u8],
    value_size: &'a [u8],
}

#[inline]
fn split(line: &[u8], separator: u8) -> Option<Request<'_>> {
    let mut from_the_end = line.rsplitn(6, |&byte| byte == separator);
    let ttl = from_the_end.next()?;
    let operation = from_the_end.next()?;
    let _client = from_the_end.next()?;
    let value_size = from_the_end.next()?;
    let key_size = from_the_end.next()?;
    let time_and_key = from_the_end.next()?;
    let time_end = memchr::memchr(separator, time_and_key)?;
    let time = &time_and_key[..time_end];
    let key = &time_and_key[time_end + 1..];

    let is_known = OPERATIONS.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(operation));
    let has_numbers = is_number(time) && is_number(key_size) && is_number(ttl.trim_ascii());
    (is_known && has_numbers).then_some(Request { time, key, value_size })
}
