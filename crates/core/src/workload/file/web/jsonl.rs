//! A log with one JSON object on each line.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::key::{Field, KeyPiece, LogLine, ProxyKey};
use super::requests::{Requests, Routing};
use super::uri;
use crate::error::{Result, bail, error};
use crate::input::delimited::is_blank_line;
use crate::text::{excerpt, shortened};
use crate::workload::file::batch::Batch;
use crate::workload::file::clock::Clock;
use crate::workload::file::contents::Contents;
use crate::workload::file::format::{Evidence, Format, Head, Outcome, Parser, Settings};

pub(in crate::workload::file) const FORMAT: Format = Format {
    name: "jsonl",
    summary: "a JSON object on each line: jsonl:field=NAME,time=NAME",
    record_bytes: None,
    contents: Some(Contents::REQUESTS),
    evidence: |head| Evidence::sure_if(head.mostly(|line| object(&as_text(line)).is_some())),
    parser,
};

/// Of these usual names for a field, the first that a log has is taken.
const USUAL_NAMES: [(Field, &[&str]); 6] = [
    (Field::Uri, &["request_uri", REQUEST_LINE, "uri", "url", "request.uri", "RequestPath", "path"]),
    (Field::Ip, &["remote_addr", "remote_ip", "client_ip", "remote", "ip", "request.remote_ip"]),
    (Field::Method, &["request_method", "method", REQUEST_LINE, "request.method"]),
    (Field::Host, &["http_host", "host", "authority", "request.host", "vhost"]),
    (Field::Status, &["status", "status_code", "response_code"]),
    (Field::Server, &["upstream_addr", "upstream_address", "upstream_host"]),
];
/// Only to HAProxy is a server one of the backend's.
const NAMES_UNDER_HAPROXY: [(Field, &[&str]); 2] =
    [(Field::Backend, &["backend_name", "backend"]), (Field::Server, &["server_name", "server"])];
/// This field holds the method, the URI and the protocol.
const REQUEST_LINE: &str = "request";
/// nginx's `$uri` has lost its query, which a log may then have under one of these names.
const QUERY_FIELDS: &[&str] = &["args", "query_string"];
const TIME_FIELDS: &[&str] =
    &["time", "timestamp", "@timestamp", "ts", "msec", "time_iso8601", "time_local", "start_time"];
/// nginx passes bytes over 0x7F as they are. While a line is parsed, each that is not UTF-8 is a private character from here on.
const STRAY_BYTES: u32 = 0x10_FE00;

/// Values stay as text, so that a number is a key just as it was written.
type Object<'a> = BTreeMap<String, &'a RawValue>;

fn as_text(line: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(line) {
        return text.into();
    }
    let stand_in = |&byte: &u8| char::from_u32(STRAY_BYTES + u32::from(byte));
    let chunks = line.utf8_chunks();
    chunks
        .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().filter_map(stand_in)))
        .collect()
}

/// Undoes [`as_text`].
fn as_bytes(text: String) -> Vec<u8> {
    if text.is_ascii() {
        return text.into_bytes();
    }
    let mut bytes = Vec::new();
    for c in text.chars() {
        match u32::from(c).checked_sub(STRAY_BYTES).and_then(|byte| u8::try_from(byte).ok()) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

fn object(line: &str) -> Option<Object<'_>> {
    serde_json::from_str(line).ok()
}

/// Returns a field that is not null. A dot in its name may lead into an inner object.
fn value<'a>(fields: &Object<'a>, name: &str) -> Option<&'a str> {
    if let Some(value) = fields.get(name) {
        return Some(value.get()).filter(|&text| text != "null");
    }
    let (outer, inner) = name.split_once('.')?;
    value(&object(fields.get(outer)?.get())?, inner)
}

fn text_of(fields: &Object, name: &str) -> Result<Option<Vec<u8>>> {
    match value(fields, name) {
        Some(raw) if raw.starts_with(['[', '{']) => {
            bail!("`{}` holds several values, not one", excerpt(name))
        }
        Some(raw) if raw.starts_with('"') => {
            let text =
                serde_json::from_str(raw).map_err(|_| error!("`{}` is not Unicode text", excerpt(name)))?;
            Ok(Some(as_bytes(text)))
        }
        raw => Ok(raw.map(Vec::from)),
    }
}

struct JsonLines {
    requests: Requests,
    /// The log's own name for each field that is read.
    names: Vec<(Field, String)>,
    query_name: Option<String>,
    time_name: Option<String>,
    clock: Clock,
    /// This many more lines may be skipped as titles.
    titles: usize,
}

fn parser(head: &Head, settings: &Settings) -> Result<Box<dyn Parser>> {
    let texts: Vec<Cow<str>> = head.lines.iter().map(|line| as_text(line)).collect();
    let objects: Vec<Object> = texts.iter().filter_map(|line| object(line)).collect();
    let has = |name: &str| objects.iter().any(|fields| value(fields, name).is_some());
    let first_found = |names: &[&str]| {
        let is_request_line = |fields: &Object| {
            value(fields, REQUEST_LINE).is_some_and(|raw| raw.starts_with('"') && raw.contains(" HTTP/"))
        };
        let is_found = |name: &&&str| {
            if **name == REQUEST_LINE { objects.iter().any(is_request_line) } else { has(name) }
        };
        names.iter().find(is_found).map(|&name| name.to_owned())
    };
    let first_line: Vec<&str> =
        objects.iter().take(1).flat_map(|fields| fields.keys().map(String::as_str)).collect();
    let known = format!("the first line has: {}", shortened(&first_line.join(", "), 200));

    let plain_key = first_found(&["key"]).filter(|_| settings.proxy.is_none());
    let chosen = settings.field.clone().or(plain_key);
    let mut requests = Requests::new(None, settings);
    if let Some(name) = &chosen {
        requests.key = ProxyKey::of_one(KeyPiece::Whole(Field::Named(name.clone())), name);
    }
    let is_under_haproxy = settings.proxy.as_ref().is_some_and(|proxy| proxy.backend.is_some());
    let usual = USUAL_NAMES.iter().chain(NAMES_UNDER_HAPROXY.iter().filter(|_| is_under_haproxy));
    // Without a proxy there are no rules to follow, so only the key is read.
    let is_needed = |field: &Field| settings.proxy.is_some() || requests.key.fields().any(|own| own == field);
    let needed = usual.filter(|(field, _)| is_needed(field));
    let mut names: Vec<(Field, String)> =
        needed.filter_map(|(field, names)| Some((field.clone(), first_found(names)?))).collect();
    for field in requests.key.fields() {
        match field {
            Field::Named(name) if has(name) => names.push((field.clone(), name.clone())),
            _ if names.iter().any(|(own, _)| own == field) => {}
            _ if chosen.is_some() => bail!("no field is called `{}`; {known}", excerpt(&requests.key.words)),
            _ if settings.proxy.is_none() => {
                bail!(
                    "no field is plainly the key, so {}; {known}",
                    settings.given_as.naming("jsonl:field=NAME")
                )
            }
            _ => bail!(
                "the config hashes `{}`, and no field is called `{}`; log it under that name, or log the whole key and {}; {known}",
                excerpt(&requests.key.words),
                usual_name(field),
                settings.given_as.naming("jsonl:field=NAME")
            ),
        }
    }
    Ok(Box::new(JsonLines {
        query_name: first_found(QUERY_FIELDS).filter(|_| names.contains(&(Field::Uri, "uri".to_owned()))),
        requests,
        names,
        time_name: settings.time_field.clone().or_else(|| first_found(TIME_FIELDS)),
        clock: Clock::default(),
        titles: head.titles(|line| line.contains(&b'"')),
    }))
}

fn usual_name(field: &Field) -> String {
    match field {
        Field::Named(name) => excerpt(name),
        Field::Host => "host".to_owned(),
        _ => USUAL_NAMES.iter().find(|(own, _)| own == field).map_or("", |(_, names)| names[0]).to_owned(),
    }
}

struct Values<'a>(Vec<(&'a Field, Vec<u8>)>);

impl LogLine for Values<'_> {
    fn get(&self, field: &Field) -> Option<Cow<'_, [u8]>> {
        self.0.iter().find(|(own, _)| *own == field).map(|(_, value)| value.into())
    }
}

fn values_of<'a>(
    fields: &Object,
    names: &'a [(Field, String)],
    query_name: Option<&str>,
) -> Result<Values<'a>> {
    let mut values = Vec::new();
    for (field, name) in names {
        let mut value = text_of(fields, name)?.unwrap_or_default();
        match field {
            Field::Uri | Field::Method if name == REQUEST_LINE => {
                let (method, sent) = uri::of_request_line(&value).unwrap_or_default();
                value = if *field == Field::Uri { sent } else { method }.to_vec();
            }
            Field::Uri if !value.contains(&b'?') => {
                let query =
                    query_name.map(|name| text_of(fields, name)).transpose()?.flatten().unwrap_or_default();
                if !query.is_empty() && query != b"-" {
                    value.extend([b'?'].iter().chain(&query));
                }
            }
            // After a retry several are listed, and the first is the one that the hash picked.
            Field::Server => {
                value.truncate(memchr::memchr2(b',', b' ', &value).unwrap_or(value.len()));
                if value == b"-" || value.starts_with(b"<") {
                    value.clear();
                }
            }
            _ => {}
        }
        values.push((field, value));
    }
    Ok(Values(values))
}

impl Parser for JsonLines {
    fn parse(&mut self, line: &[u8], batch: &mut Batch) -> Result<Outcome> {
        let text = as_text(line);
        let Some(fields) = object(&text) else {
            if !is_blank_line(line) {
                if self.titles == 0 {
                    bail!("this is not one whole JSON object");
                }
                self.titles -= 1;
            }
            return Ok(Outcome::Nothing);
        };
        let values = values_of(&fields, &self.names, self.query_name.as_deref())?;
        let time = || {
            let name = self.time_name.as_deref().unwrap_or_default();
            let time = text_of(&fields, name)?.ok_or_else(|| error!("there is no `{}`", excerpt(name)))?;
            self.clock.seconds(&time)
        };
        // A log without times is refused by whatever needs them.
        batch.wants_times &= self.time_name.is_some();
        self.requests.add(&values, batch, time)
    }

    fn field(&self) -> Option<String> {
        let name_of =
            |field: &Field| self.names.iter().find(|(own, _)| own == field).map(|(_, name)| name.as_str());
        Some(self.requests.key.fields().filter_map(name_of).collect::<Vec<_>>().join("+"))
    }

    fn warnings(&self) -> Vec<String> {
        self.requests.warnings()
    }

    fn routing(&self) -> Routing {
        self.requests.routing()
    }
}
