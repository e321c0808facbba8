//! HAProxy's `option httplog` and `tcplog`: `ADDRESS:PORT [TIME] FRONTEND BACKEND/SERVER TIMERS … "REQUEST"`.

use std::borrow::Cow;

use memchr::{memchr, memmem, memrchr};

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
    name: "haproxy-log",
    summary: "HAProxy's httplog or tcplog: haproxy-log:field=uri, path, decoded-path or ip",
    record_bytes: None,
    contents: Some(Contents::REQUESTS),
    // HAProxy's own notices may fill the top of a log.
    evidence: |head| {
        Evidence::sure_if(
            head.lines.iter().filter(|line| Entry::of(line).is_some()).count() > head.lines.len() / 10,
        )
    },
    parser,
};

struct HaproxyLog {
    requests: Requests,
    clock: Clock,
}

fn parser(head: &Head, settings: &Settings) -> Result<Box<dyn Parser>> {
    let has_requests = head.lines.iter().filter_map(|line| Entry::of(line)).any(|entry| entry.is_of_http);
    let has =
        |field: &Field| *field == Field::Ip || has_requests && [Field::Uri, Field::Method].contains(field);
    Ok(Box::new(HaproxyLog { requests: Requests::of_text_log(settings, has)?, clock: Clock::default() }))
}

struct Entry<'a> {
    address: &'a [u8],
    time: &'a [u8],
    backend: &'a [u8],
    server: &'a [u8],
    /// Under `httplog` a line has five timers, and under `tcplog` three.
    is_of_http: bool,
    /// This is all that follows the timers.
    rest: &'a [u8],
}

impl<'a> Entry<'a> {
    fn of(line: &'a [u8]) -> Option<Self> {
        // A syslog's prefix may have brackets too, but no port before them.
        memmem::find_iter(line, b" [").find_map(|at| Self::with_time_at(&line[..at], &line[at + 2..]))
    }

    fn with_time_at(before: &'a [u8], after: &'a [u8]) -> Option<Self> {
        let client = &before[memrchr(b' ', before).map_or(0, |space| space + 1)..];
        let address = &client[..memrchr(b':', client)?];
        let (time, after) = after.split_at(memchr(b']', after)?);
        let mut words = after.splitn(5, |&byte| byte == b' ').skip(2);
        let route = words.next()?;
        let timers = words.next()?;
        let rest = words.next()?;
        let (backend, server) = route.split_at(memchr(b'/', route)?);
        let timer_count = 1 + timers.iter().filter(|&&byte| byte == b'/').count();
        let are_timers = timers.iter().all(|byte| byte.is_ascii_digit() || b"/-+".contains(byte));
        let entry = Self { address, time, backend, server: &server[1..], is_of_http: timer_count == 5, rest };
        (are_timers && [3, 5].contains(&timer_count)).then_some(entry)
    }

    /// Quotes in captured headers are escaped, so the first one opens the request.
    fn request_line(&self) -> Option<&'a [u8]> {
        let inside = &self.rest[memchr(b'"', self.rest)? + 1..];
        Some(&inside[..memchr(b'"', inside)?])
    }
}

struct Request<'a> {
    entry: &'a Entry<'a>,
    method_and_uri: Option<(&'a [u8], &'a [u8])>,
}

impl LogLine for Request<'_> {
    fn get(&self, field: &Field) -> Option<Cow<'_, [u8]>> {
        let entry = self.entry;
        Some(match field {
            Field::Uri => unescaped(self.method_and_uri?.1),
            Field::Method => self.method_and_uri?.0.into(),
            Field::Ip => entry.address.into(),
            Field::Backend => entry.backend.into(),
            // `<NOSRV>`, `<STATS>` and `<CACHE>` say that HAProxy answered by itself.
            Field::Server => if entry.server.starts_with(b"<") { &[] } else { entry.server }.into(),
            Field::Status if entry.is_of_http => entry.rest.get(..3)?.into(),
            _ => return None,
        })
    }
}

impl Parser for HaproxyLog {
    fn parse(&mut self, line: &[u8], batch: &mut Batch) -> Result<Outcome> {
        let Some(entry) = Entry::of(line) else {
            if is_blank_line(line) {
                return Ok(Outcome::Nothing);
            }
            if memmem::find(line, b" HTTP/").is_some() {
                bail!("this request has no address, [time], frontend, backend/server and timers");
            }
            // This is one of HAProxy's notices, such as that a server is down.
            return Ok(Outcome::Keyless);
        };
        let needs_request = self.requests.key.fields().any(|field| *field != Field::Ip);
        let request_line = entry.request_line();
        if entry.is_of_http && needs_request && request_line.is_none() {
            bail!("the request is cut short, as HAProxy does at the `len` of its `log` line");
        }
        let request = Request { entry: &entry, method_and_uri: request_line.and_then(uri::of_request_line) };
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

/// HAProxy writes `#HH` for a quote, a `#`, and any byte that is not printable ASCII.
fn unescaped(text: &[u8]) -> Cow<'_, [u8]> {
    let mut pieces = text.split(|&byte| byte == b'#');
    let mut bytes = Cow::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let mut byte = [b'#'];
        let is_escape = piece.get(..2).is_some_and(|digits| hex::decode_to_slice(digits, &mut byte).is_ok());
        bytes.to_mut().extend(byte.iter().chain(&piece[if is_escape { 2 } else { 0 }..]));
    }
    bytes
}
