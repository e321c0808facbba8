//! Redis's quoted strings, as `redis-cli --scan` prints them on a terminal or with `--no-raw`.

use super::batch::{Batch, KeyRecord};
use super::contents::Contents;
use super::format::{Evidence, Format, Head, Outcome};
use crate::error::{Result, bail};

pub(super) const FORMAT: Format = Format {
    name: "quoted",
    summary: "one key a line, quoted as by redis-cli --no-raw",
    record_bytes: None,
    contents: Some(Contents::LIST),
    evidence,
    parser: |_, _| {
        let mut key = Vec::new();
        Ok(Box::new(move |line: &[u8], batch: &mut Batch| parse(line, &mut key, batch)))
    },
};

/// A raw key may have quotes of its own, so a file is quoted only if every line is.
fn evidence(head: &Head) -> Evidence {
    let is_quoted = |line: &[u8]| unquote(unnumbered(line), &mut Vec::new()) == Some(&[]);
    let bare = head.lines.iter().filter(|line| !is_quoted(line)).count();
    let has_title = head.lines.len() > 3 && head.lines[1..].iter().all(|line| is_quoted(line));
    if !head.mostly(is_quoted) {
        Evidence::None
    } else if bare == 0 {
        Evidence::Sure
    } else {
        Evidence::possible_if(has_title || bare * 10 < head.lines.len())
    }
}

fn parse(line: &[u8], key: &mut Vec<u8>, batch: &mut Batch) -> Result<Outcome> {
    key.clear();
    match unnumbered(line) {
        [] => return Ok(Outcome::Nothing),
        line if unquote(line, key) == Some(&[]) => batch.push(key, KeyRecord::ONE_REQUEST),
        _ => bail!("this is not one quoted key"),
    }
    Ok(Outcome::Row)
}

/// Returns the line without blanks, and without the `1) ` that redis-cli puts before each key of a reply.
fn unnumbered(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii();
    let digits = line.iter().take_while(|byte| byte.is_ascii_digit()).count();
    line[digits..].strip_prefix(b") ").filter(|_| digits > 0).unwrap_or(line)
}

/// Appends the string that `text` starts with to `out`, and returns what follows it.
pub(super) fn unquote<'a>(text: &'a [u8], out: &mut Vec<u8>) -> Option<&'a [u8]> {
    let mut rest = text.strip_prefix(b"\"")?;
    loop {
        let (plain, special) = rest.split_at(memchr::memchr2(b'"', b'\\', rest)?);
        out.extend_from_slice(plain);
        let (byte, length) = match *special {
            [b'"', ..] => return Some(&special[1..]),
            [_, b'x', high, low, ..] => {
                ((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8, 4)
            }
            [_, b'n', ..] => (b'\n', 2),
            [_, b'r', ..] => (b'\r', 2),
            [_, b't', ..] => (b'\t', 2),
            [_, b'a', ..] => (0x07, 2),
            [_, b'b', ..] => (0x08, 2),
            [_, same @ (b'"' | b'\\'), ..] => (same, 2),
            _ => return None,
        };
        out.push(byte);
        rest = &special[length..];
    }
}
