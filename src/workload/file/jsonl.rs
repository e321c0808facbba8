//! A log with one JSON object on each line, in which one field is the key.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::batch::{Batch, KeyRecord};
use super::clock::Clock;
use super::contents::Contents;
use super::format::{Evidence, Format, Head, Outcome, Parser, Settings};
use super::request_part::RequestPart;
use crate::error::{Result, bail, error};
use crate::input::delimited::is_blank_line;
use crate::text::{counted, excerpt, shortened};

pub(super) const FORMAT: Format = Format {
    name: "jsonl",
    summary: "a JSON object on each line: jsonl:field=NAME,time=NAME",
    record_bytes: None,
    contents: Some(Contents::REQUESTS),
    evidence: |head| Evidence::sure_if(head.mostly(|line| object(line).is_some())),
    parser,
};

/// Of these usual names, the first that a log has is taken.
const URI_FIELDS: &[&str] = &["request_uri", "uri", "url", "request.uri", "RequestPath", "path"];
const IP_FIELDS: &[&str] = &["remote_addr", "remote_ip", "client_ip", "remote", "ip", "request.remote_ip"];
const TIME_FIELDS: &[&str] =
    &["time", "timestamp", "@timestamp", "ts", "msec", "time_iso8601", "time_local", "start_time"];

/// Values stay as text, so that a number is a key just as it was written.
type Object<'a> = BTreeMap<String, &'a RawValue>;

fn object(line: &[u8]) -> Option<Object<'_>> {
    serde_json::from_slice(line).ok()
}

/// Returns a field that is not null. A dot in its name may lead into an inner object.
fn value<'a>(fields: &Object<'a>, name: &str) -> Option<&'a str> {
    if let Some(value) = fields.get(name) {
        return Some(value.get()).filter(|&text| text != "null");
    }
    let (outer, inner) = name.split_once('.')?;
    value(&object(fields.get(outer)?.get().as_bytes())?, inner)
}

fn text_of(fields: &Object, name: &str) -> Result<Option<String>> {
    match value(fields, name) {
        Some(raw) if raw.starts_with(['[', '{']) => {
            bail!("`{}` holds several values, not one", excerpt(name))
        }
        Some(raw) if raw.starts_with('"') => {
            serde_json::from_str(raw).map_err(|_| error!("`{}` is not Unicode text", excerpt(name)))
        }
        raw => Ok(raw.map(str::to_owned)),
    }
}

struct JsonLines {
    field: String,
    /// This part of the field is the key.
    part: RequestPart,
    time_field: Option<String>,
    clock: Clock,
    /// This many more lines may be skipped as titles.
    titles: usize,
    lines_without_field: u64,
}

fn parser(head: &Head, settings: &Settings) -> Result<Box<dyn Parser>> {
    let objects = Vec::from_iter(head.lines.iter().filter_map(|line| object(line)));
    let first_found = |names: &[&str]| {
        let is_found = |name: &&&str| objects.iter().any(|fields| value(fields, name).is_some());
        names.iter().find(is_found).map(|&name| name.to_owned())
    };
    let names = Vec::from_iter(objects.iter().take(1).flat_map(|fields| fields.keys().cloned()));
    let known = format!("the first line has: {}", shortened(&names.join(", "), 200));
    let fix = settings.given_as.naming("jsonl:field=NAME");

    let (field, part) = match &settings.field {
        Some(name) => {
            let field = first_found(&[name]);
            (
                field.ok_or_else(|| error!("no field is called `{}`; {known}", excerpt(name)))?,
                RequestPart::Uri,
            )
        }
        None => {
            let part = RequestPart::hashed_by(settings.proxy_key.as_ref(), &fix)?;
            let plain_key = first_found(&["key"]).filter(|_| settings.proxy_key.is_none());
            let usual = first_found(if part == RequestPart::Ip { IP_FIELDS } else { URI_FIELDS });
            (
                plain_key
                    .or(usual)
                    .ok_or_else(|| error!("no field is plainly the key, so {fix}; {known}"))?,
                part,
            )
        }
    };
    Ok(Box::new(JsonLines {
        field,
        part,
        time_field: settings.time_field.clone().or_else(|| first_found(TIME_FIELDS)),
        clock: Clock::default(),
        titles: head.titles(|line| line.contains(&b'"')),
        lines_without_field: 0,
    }))
}

impl Parser for JsonLines {
    fn parse(&mut self, line: &[u8], batch: &mut Batch) -> Result<Outcome> {
        let Some(fields) = object(line) else {
            if !is_blank_line(line) {
                if self.titles == 0 {
                    bail!("this is not one whole JSON object in UTF-8");
                }
                self.titles -= 1;
            }
            return Ok(Outcome::Nothing);
        };
        // nginx writes the empty text for a variable that has no value.
        let Some(key) = text_of(&fields, &self.field)?.filter(|key| !key.is_empty()) else {
            self.lines_without_field += 1;
            return Ok(Outcome::Keyless);
        };
        if let Some(name) = &self.time_field {
            batch.set_time(|| {
                let time =
                    text_of(&fields, name)?.ok_or_else(|| error!("there is no `{}`", excerpt(name)))?;
                self.clock.seconds(time.as_bytes())
            })?;
        }
        batch.push(&self.part.of(key.as_bytes()), KeyRecord::ONE_REQUEST);
        Ok(Outcome::Row)
    }

    fn field(&self) -> Option<String> {
        Some(self.field.clone())
    }

    fn warnings(&self) -> Vec<String> {
        if self.lines_without_field == 0 {
            return Vec::new();
        }
        let lines = counted(self.lines_without_field, "line");
        vec![format!("`{}` is missing or empty in {lines}, which no figure includes", excerpt(&self.field))]
    }
}
