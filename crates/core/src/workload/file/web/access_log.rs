//! The common and combined logs of nginx and Apache: `ADDRESS - USER [TIME] "METHOD URI PROTOCOL" STATUS…`.

use std::borrow::Cow;
use std::net::{IpAddr, SocketAddr};

use memchr::{memchr_iter, memchr2, memrchr};

use super::key::{Field, LogLine};
use super::requests::{Requests, Routing};
use super::uri;
use crate::error::{Result, bail};
use crate::input::delimited::is_blank_line;
use crate::workload::file::batch::Batch;
use crate::workload::file::clock::Clock;
use crate::workload::file::contents::Contents;
use crate::workload::file::format::{Evidence, Format, Head, Outcome, Parser, Settings};

pub(in crate::workload::file) const FORMAT: Format = Format {
    name: "access-log",
    summary: "the common or combined log of nginx or Apache: access-log:field=uri, path, decoded-path or ip",
    record_bytes: None,
    contents: Some(Contents::REQUESTS),
    evidence: |head| Evidence::sure_if(head.mostly(|line| Entry::of(line).is_some())),
    parser,
};

/// The combined format ends with these, each in quotes.
const QUOTED_FIELDS: [&str; 2] = ["http_referer", "http_user_agent"];

struct AccessLog {
    requests: Requests,
    needs_address: bool,
    /// So many addresses with a port stand after the status and before that of the server, if the log has one.
    addresses_before_server: Option<usize>,
    clock: Clock,
    /// This many more lines may be skipped as titles.
    titles: usize,
}

fn parser(head: &Head, settings: &Settings) -> Result<Box<dyn Parser>> {
    let entries: Vec<Entry> = head.lines.iter().filter_map(|line| Entry::of(line)).collect();
    let is_combined = entries.iter().all(|entry| entry.quoted(1).is_some());
    let requests = Requests::of_text_log(settings, |field| match field {
        Field::Named(name) => is_combined && QUOTED_FIELDS.contains(&name.as_str()),
        _ => [Field::Uri, Field::Ip, Field::Method].contains(field),
    })?;
    let addresses_before_server = settings.proxy.as_ref().and_then(|proxy| {
        let place_of_server = |entry: &Entry| {
            entry.later_addresses().position(|address| proxy.nodes_by_logged_name.contains_key(address))
        };
        entries.iter().filter_map(place_of_server).min()
    });
    // A first line that is merely broken must not pass for a title.
    let titles = head.titles(|line| line.contains(&b'[') || line.contains(&b'"'));
    let needs_address = requests.key.fields().any(|field| *field == Field::Ip);
    Ok(Box::new(AccessLog {
        requests,
        needs_address,
        addresses_before_server,
        clock: Clock::default(),
        titles,
    }))
}

/// An `Entry` is one line of the log.
struct Entry<'a> {
    /// This is all that comes before the time.
    client: &'a [u8],
    time: &'a [u8],
    /// The request line still has the log's escapes.
    request: &'a [u8],
    /// This starts with the status.
    rest: &'a [u8],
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
        let client = &line[..time_start - 1];
        let time = &line[time_start..time_end];
        has_status.then(|| Self { client, time, request: &rest[..end], rest: &rest[end + 2..] })
    }

    /// Returns one of the fields in quotes that follow the status. nginx escapes any quote inside them.
    fn quoted(&self, place: usize) -> Option<&'a [u8]> {
        self.rest.split(|&byte| byte == b'"').nth(2 * place + 1)
    }

    /// Returns each address with a port, and each socket, that follows the status.
    fn later_addresses(&self) -> impl Iterator<Item = &'a [u8]> {
        let is_address = |word: &&[u8]| {
            word.starts_with(b"unix:")
                || word.contains(&b':')
                    && str::from_utf8(word).is_ok_and(|word| word.parse::<SocketAddr>().is_ok())
        };
        self.rest.split(|byte| b" \"=,".contains(byte)).filter(is_address)
    }

    /// A virtual host or a syslog's prefix may stand before the address.
    fn address(&self) -> Option<&'a [u8]> {
        let is_address = |word: &&[u8]| str::from_utf8(word).is_ok_and(|word| word.parse::<IpAddr>().is_ok());
        self.client.split(|&byte| byte == b' ').find(is_address)
    }
}

struct Request<'a> {
    entry: &'a Entry<'a>,
    method: &'a [u8],
    uri: Cow<'a, [u8]>,
    addresses_before_server: Option<usize>,
}

impl LogLine for Request<'_> {
    /// Inlined, a call with a fixed field is only that field's arm.
    #[inline(always)]
    fn get(&self, field: &Field) -> Option<Cow<'_, [u8]>> {
        let entry = self.entry;
        Some(match field {
            Field::Uri => (*self.uri).into(),
            Field::Ip => entry.address()?.into(),
            Field::Method => self.method.into(),
            Field::Status => entry.rest[..3].into(),
            // After a retry several are listed, and the first is the one that the hash picked.
            Field::Server => {
                entry.later_addresses().nth(self.addresses_before_server?).unwrap_or_default().into()
            }
            Field::Named(name) => {
                let text = entry.quoted(QUOTED_FIELDS.iter().position(|known| known == name)?)?;
                unescaped(if text == b"-" { b"" } else { text })
            }
            Field::Host | Field::Backend => return None,
        })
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
        let Some((method, sent)) = uri::of_request_line(entry.request) else { return Ok(Outcome::Keyless) };
        if self.needs_address && entry.address().is_none() {
            bail!("no IP address stands before the time");
        }
        let request = Request {
            entry: &entry,
            method,
            uri: unescaped(sent),
            addresses_before_server: self.addresses_before_server,
        };
        self.requests.add(&request, batch, || self.clock.seconds(entry.time))
    }

    fn field(&self) -> Option<String> {
        Some(self.requests.key.name())
    }

    fn warnings(&self) -> Vec<String> {
        self.requests.warnings()
    }

    fn routing(&self) -> Routing {
        self.requests.routing()
    }
}

/// Both servers write `\xHH` for a byte that is not printable ASCII. Apache also writes `\"` and `\\`.
#[inline]
fn unescaped(mut text: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', text).is_none() {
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
