//! The common and combined logs of nginx and Apache: `ADDRESS - USER [TIME] "METHOD URI PROTOCOL" STATUS…`.

use std::borrow::Cow;
use std::net::IpAddr;

use memchr::{memchr, memchr_iter, memchr2, memrchr};

use super::batch::{Batch, KeyRecord};
use super::clock::Clock;
use super::contents::Contents;
use super::format::{Evidence, Format, Head, Outcome, Parser, Settings};
use super::request_part::RequestPart;
use crate::error::{Context, Result, bail, error};
use crate::input::delimited::is_blank_line;

pub(super) const FORMAT: Format = Format {
    name: "access-log",
    summary: "the common or combined log of nginx or Apache: access-log:field=uri, path, decoded-path or ip",
    record_bytes: None,
    contents: Some(Contents::REQUESTS),
    evidence: |head| Evidence::sure_if(head.mostly(|line| Entry::of(line).is_some())),
    parser,
};

struct AccessLog {
    part: RequestPart,
    clock: Clock,
    /// This many more lines may be skipped as titles.
    titles: usize,
}

fn parser(head: &Head, settings: &Settings) -> Result<Box<dyn Parser>> {
    let part = match &settings.field {
        Some(name) => RequestPart::named(name).at("option `field`")?,
        None => {
            let fix = format!("log that key as JSON, and {}", settings.given_as.naming("jsonl:field=NAME"));
            RequestPart::hashed_by(settings.proxy_key.as_ref(), &fix)?
        }
    };
    // A first line that is merely broken must not pass for a title.
    let titles = head.titles(|line| line.contains(&b'[') || line.contains(&b'"'));
    Ok(Box::new(AccessLog { part, clock: Clock::default(), titles }))
}

/// An `Entry` is one line of the log.
struct Entry<'a> {
    /// This is all that comes before the time.
    client: &'a [u8],
    time: &'a [u8],
    /// The request line still has the log's escapes.
    request: &'a [u8],
}

impl<'a> Entry<'a> {
    #[inline]
    fn of(line: &'a [u8]) -> Option<Self> {
        let time_end = memchr_iter(b']', line).find(|&at| line[at..].starts_with(b"] \""))?;
        let time_start = memrchr(b'[', &line[..time_end])? + 1;
        let rest = &line[time_end + 3..];
        let mut end = memchr2(b'"', b'\\', rest)?;
        while rest[end] == b'\\' {
            end += 2 + memchr2(b'"', b'\\', rest.get(end + 2..)?)?;
        }
        let has_status = matches!(rest[end + 1..], [b' ', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', ..]);
        let (client, time) = (&line[..time_start - 1], &line[time_start..time_end]);
        has_status.then_some(Self { client, time, request: &rest[..end] })
    }

    /// Returns `None` for what was no HTTP request, such as a TLS handshake on a plain port.
    #[inline]
    fn uri(&self) -> Option<&'a [u8]> {
        let (method, rest) = self.request.split_at(memchr(b' ', self.request)?);
        let end = memrchr(b' ', rest).filter(|&at| rest[at..].starts_with(b" HTTP/")).unwrap_or(rest.len());
        let uri = rest[..end].trim_ascii();
        let is_method = method.iter().all(|&byte| byte.is_ascii_alphabetic() || byte == b'-');
        (is_method && !uri.is_empty()).then_some(uri)
    }

    /// A virtual host or a syslog's prefix may stand before the address.
    fn address(&self) -> Option<&'a [u8]> {
        let is_address = |word: &&[u8]| str::from_utf8(word).is_ok_and(|word| word.parse::<IpAddr>().is_ok());
        self.client.split(|&byte| byte == b' ').find(is_address)
    }
}

impl Parser for AccessLog {
    fn parse(&mut self, line: &[u8], batch: &mut Batch) -> Result<Outcome> {
        let Some(entry) = Entry::of(line) else {
            if !is_blank_line(line) {
                if self.titles == 0 {
                    bail!("this is not an address, a [time], a quoted request and a status");
                }
                self.titles -= 1;
            }
            return Ok(Outcome::Nothing);
        };
        let Some(uri) = entry.uri() else { return Ok(Outcome::Keyless) };
        batch.set_time(|| self.clock.seconds(entry.time))?;
        if self.part == RequestPart::Ip {
            let address = entry.address().ok_or_else(|| error!("no IP address stands before the time"))?;
            batch.push(address, KeyRecord::ONE_REQUEST);
        } else {
            batch.push(&self.part.of(&unescaped(uri)), KeyRecord::ONE_REQUEST);
        }
        Ok(Outcome::Row)
    }

    fn field(&self) -> Option<String> {
        Some(self.part.name().to_owned())
    }
}

/// Both servers write `\xHH` for a byte that is not printable ASCII. Apache also writes `\"` and `\\`.
#[inline]
fn unescaped(mut text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'\\') {
        return text.into();
    }
    let mut bytes = Vec::new();
    loop {
        let mut decoded = [0];
        let (byte, length) = match *text {
            [] => return bytes.into(),
            [b'\\', b'x', high, low, ..] if hex::decode_to_slice([high, low], &mut decoded).is_ok() => {
                (decoded[0], 4)
            }
            [b'\\', byte @ (b'"' | b'\\'), ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        text = &text[length..];
    }
}
