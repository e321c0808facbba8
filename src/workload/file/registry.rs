//! The one list of key formats. A new format is a file with a `FORMAT`, and a line here.

use super::format::{Evidence, Format, GivenAs, Head};
use super::{lines, monitor, oracle_general, quoted, table, twitter, uniq};
use crate::error::{Result, bail, unknown};
use crate::text::{excerpt, key_text};

/// The order matters: the first format that finds any evidence in a file decides how it is read.
pub(crate) const FORMATS: &[Format] = &[
    monitor::FORMAT,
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

/// Tells a file's format from its first lines, or asks the user to name it.
pub(super) fn detect(head: &Head, given_as: GivenAs) -> Result<&'static Format> {
    for format in FORMATS {
        match (format.evidence)(head) {
            Evidence::None => {}
            Evidence::Sure => return Ok(format),
            Evidence::Possible => {
                let (verb, option) = match given_as {
                    GivenAs::SpecOptions => ("set", "format="),
                    GivenAs::Flags => ("pass", "--keys-format "),
                };
                bail!(
                    "the file starts `{}`, and could be read in two ways; {verb} `{option}{}` ({}) \
                     or `{option}lines` (each whole line is a key)",
                    excerpt(&key_text(head.lines[0])),
                    format.name,
                    format.summary
                );
            }
        }
    }
    Ok(&lines::FORMAT)
}
