//! Signs that what was read is very likely not the keys, so that no verdict should rest on it.

use super::format::{GivenAs, Head};
use super::scan::FileSummary;
use super::table::TableLayout;
use super::warnings::is_json;
use crate::text::{excerpt, grouped, key_text};

/// So many rows with a single key are more likely the wrong column than one hot key.
const MANY_ROWS: u64 = 1000;
/// A file with fewer requests than this may have a handful of keys of any kind.
const MANY_REQUESTS: u64 = 100;
/// A line with this many words reads like a sentence or a line of a log.
const MANY_WORDS: usize = 5;

const STATUS_CODES: &str = "101 200 201 202 204 206 301 302 303 304 307 308 400 401 403 404 405 406 408 409 410 \
                            412 413 415 416 422 429 444 499 500 501 502 503 504";
const METHODS: &str = "get head post put delete options patch connect purge set gets add replace cas append \
                       prepend incr decr del mget mset setex expire exists ttl hget hset hgetall lpush rpush \
                       sadd zadd ping evalsha eval read write get_lease set_lease";
const OTHER_FIELDS: &str =
    "hit miss expired bypass stale http/1.0 http/1.1 http/2.0 string hash list zset stream";
/// Logs write these where a field has no value.
const PLACEHOLDERS: &str = "- null nil (nil) none ok";

/// Says what the lines of a plain list read like, if not like keys. It is the end of a sentence.
pub(super) fn of_lines(head: &Head, given_as: GivenAs) -> Option<String> {
    let mut likeness = None;
    if is_json(head) {
        likeness = Some("JSON");
    } else if head.lines.len() > 2 {
        likeness = table_or_prose(head);
    }
    Some(format!(
        "read like {} rather than keys, starting with `{}`. If each line really is a key, {}.",
        likeness?,
        excerpt(&key_text(head.lines[0])),
        given_as.naming("lines")
    ))
}

fn table_or_prose(head: &Head) -> Option<&'static str> {
    let words = |line: &[u8]| line.split(|&byte| byte == b' ').filter(|word| !word.is_empty()).count();
    let has = |line: &[u8], part: &[u8]| memchr::memmem::find(line.trim_ascii(), part).is_some();
    let is_aligned = |line: &[u8]| has(line, b"\t") || has(line, b"  ") || has(line, b" | ");
    // Keys often have one separator in them, and seldom a header above them.
    let is_table =
        |layout: TableLayout| layout.has_header() || (layout.width > 3 && layout.separator != b' ');
    if head.mostly(is_aligned) || TableLayout::of(head).is_some_and(is_table) {
        Some("the rows of a table")
    } else if head.mostly(|line| words(line) >= MANY_WORDS) {
        Some("prose or a log")
    } else if head.mostly(|line| line.starts_with(b"  ") && words(line) > 1) {
        Some("a config")
    } else {
        None
    }
}

/// Returns a doubt about one file. `is_only_key` says that all the files together have a single key.
pub(super) fn of_file(file: &FileSummary, is_only_key: bool) -> Option<String> {
    let FileSummary { name, first_keys, .. } = file;
    if let Some(doubt) = &file.doubt_of_lines {
        return Some(format!("The lines of {name} {doubt}"));
    }
    if file.keys == 0 || file.keys > first_keys.len() as u64 {
        return None;
    }
    let rows = file.rows - file.keyless;
    if file.keys > 1 && file.keys == rows && first_keys.iter().all(|key| is_like_a_load(key)) {
        return Some(format!(
            "The {rows} rows of {name} look like one for each node, not for each key: {}. \
             If they are measured loads, give the file to `shardlab check --loads`.",
            file.examples()
        ));
    }
    let fields = fields_of_a_log(first_keys).filter(|_| file.mentions.max(rows) >= MANY_REQUESTS);
    if file.keys == 1 && rows > 1 && (fields.is_some() || (is_only_key && rows >= MANY_ROWS)) {
        let key = excerpt(&key_text(&first_keys[0]));
        return Some(format!("All {} rows of {name} have the same key, `{key}`.", grouped(rows)));
    }
    Some(format!("The only keys of {name} look like {}: {}.", fields?, file.examples()))
}

/// Whether a key is an address with a port, perhaps with a number after it.
fn is_like_a_load(key: &[u8]) -> bool {
    let text = key_text(key);
    let first_word = text.split([' ', '\t', ',', ';']).next().unwrap_or_default();
    first_word.parse::<std::net::SocketAddr>().is_ok()
}

/// Says which field of a log these keys all seem to be, if any.
fn fields_of_a_log(keys: &[Vec<u8>]) -> Option<&'static str> {
    let is_among = |key: &[u8], words: &str| {
        let bare = key_text(key);
        words.split(' ').any(|word| word.eq_ignore_ascii_case(bare.trim_matches(['"', ' '])))
    };
    let all_among = |words: &str| keys.iter().all(|key| is_among(key, words) || is_among(key, PLACEHOLDERS));
    if all_among(PLACEHOLDERS) {
        Some("empty fields")
    } else if all_among(STATUS_CODES) {
        Some("status codes")
    } else if all_among(METHODS) {
        Some("methods or commands")
    } else if all_among(&format!("{OTHER_FIELDS} set")) {
        Some("another field of a log")
    } else {
        None
    }
}
