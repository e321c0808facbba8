//! The one list of key formats. A new format is a file with a `FORMAT`, and a line here.

use super::format::{Evidence, Format, GivenAs, Head};
use super::web::{access_log, haproxy_log, jsonl};
use super::{lines, monitor, oracle_general, quoted, table, twitter, uniq};
use crate::error::{Error, Result, error, unknown};
use crate::text::{excerpt, key_text};

/// The order matters: the first format that finds any evidence in a file decides how it is read.
pub const FORMATS: &[Format] = &[
    monitor::FORMAT,
    jsonl::FORMAT,
    access_log::FORMAT,
    haproxy_log::FORMAT,
    table::RDB,
    table::META,
    table::CSV,
    quoted::FORMAT,
    twitter::FORMAT,
    uniq::FORMAT,
    table::KEY_COUNT,
    oracle_general::FORMAT,
    table::COLUMNS,
    lines::FORMAT,
];

/// Returns the format of this name, which must be in lower case.
pub(super) fn named(name: &str) -> Result<&'static Format> {
    match FORMATS.iter().find(|format| format.name == name) {
        Some(format) => Ok(format),
        None => Err(unknown("key format", name, FORMATS.iter().map(|format| format.name))),
    }
}

/// Returns the format of a text that could hardly be anything but keys.
pub fn sure_format_of(text: &str) -> Option<&'static Format> {
    let start = &text.as_bytes()[..text.floor_char_boundary(1 << 16)];
    // These are also how people write a table of nodes and loads, or a list of nodes.
    let is_open = |format: &&Format| {
        [uniq::FORMAT.name, quoted::FORMAT.name, lines::FORMAT.name].contains(&format.name)
    };
    detect(&Head::new(start, b'\n'), GivenAs::SpecOptions).ok().filter(|format| !is_open(format))
}

/// Tells a file's format from its first lines, or asks the user to name it.
pub(super) fn detect(head: &Head, given_as: GivenAs) -> Result<&'static Format> {
    for format in FORMATS {
        match (format.evidence)(head) {
            Evidence::None => {}
            Evidence::Sure => return Ok(format),
            Evidence::Possible => return Err(ambiguous(head, format, given_as)),
        }
    }
    Ok(&lines::FORMAT)
}

/// Returns the error that asks the user to choose between `format`, a plain list, and perhaps a table.
fn ambiguous(head: &Head, format: &Format, given_as: GivenAs) -> Error {
    let (verb, option) = match given_as {
        GivenAs::SpecOptions => ("set", "format="),
        GivenAs::Flags => ("pass", "--keys-format "),
    };
    let mut choices = vec![format!("`{option}{}` ({})", format.name, format.summary)];
    if format.name == table::KEY_COUNT.name
        && let Some(layout) = table::TableLayout::of(head)
    {
        let choice =
            format!("`{}` (each row is a request for the key in that column)", layout.as_format(given_as));
        // A wide table is more likely a trace than a list of keys with separators in them.
        choices.insert(if layout.width > 2 { 0 } else { 1 }, choice);
    }
    let loads = if head.lines.len() < 1000 && matches!(given_as, GivenAs::Flags) {
        ". If each row is a node and its load, give the file to `shardlab check --loads`"
    } else {
        ""
    };
    error!(
        "the file starts `{}`, and could be read in {} ways; {verb} {} or `{option}lines` (each whole line is a key){loads}",
        excerpt(&key_text(head.lines[0])),
        if choices.len() == 1 { "two" } else { "three" },
        choices.join(", ")
    )
}
