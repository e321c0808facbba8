//! Signs that a file which can be read as raw keys is something else.

use super::format::{Format, Head};
use super::{lines, uniq};
use crate::error::{Result, bail};

/// Refuses an archive, whose bytes would pass for a few odd keys.
pub(super) fn check_unpacked(start: &[u8]) -> Result<()> {
    let signatures: [(&str, usize, &[u8]); 5] = [
        ("an xz", 0, b"\xfd7zXZ\0"),
        ("a zip", 0, b"PK\x03\x04"),
        ("a 7z", 0, b"7z\xbc\xaf\x27\x1c"),
        ("a bzip2", 4, b"1AY&SY"),
        ("a tar", 256, b"\0ustar"),
    ];
    match signatures
        .iter()
        .find(|(_, at, bytes)| start.get(*at..).is_some_and(|rest| rest.starts_with(bytes)))
    {
        Some((kind, ..)) => bail!("this is {kind} archive; unpack it first, as only gzip and zstd are read"),
        None => Ok(()),
    }
}

/// `is_guess` says that the user did not name the format.
pub(super) fn warnings(head: &Head, format: &Format, is_guess: bool) -> Vec<String> {
    let is_list = format.name == lines::FORMAT.name;
    let is_raw = is_list || format.name == uniq::FORMAT.name;
    let structure = (is_list && is_guess).then(|| json(head).or_else(|| table(head)));
    structure.flatten().into_iter().chain(padding(head).filter(|_| is_raw)).collect()
}

fn json(head: &Head) -> Option<String> {
    let is_json = matches!(head.lines.first()?, [b'[' | b'{'] | [b'[' | b'{', b'"', ..] | [b'[', b'{', ..]);
    is_json.then(|| {
        "this looks like JSON, but each whole line is read as one key; list the keys one a line".into()
    })
}

/// Every line has the same separators.
fn table(head: &Head) -> Option<String> {
    let count = |line: &[u8], separator| memchr::memchr_iter(separator, line.trim_ascii_end()).count();
    let first = head.lines.first().filter(|_| head.lines.len() > 2)?;
    let is_regular = |&separator: &u8| {
        count(first, separator) > 0
            && head.lines.iter().all(|line| count(line, separator) == count(first, separator))
    };
    let separator = b",;\t ".iter().copied().find(is_regular)?.escape_ascii();
    Some(format!(
        "each whole line is read as one key, `{separator}` and all; if this is a table, pass --keys-format columns:column=N"
    ))
}

fn padding(head: &Head) -> Option<String> {
    let warning =
        "most lines end in a space or tab, which is read as part of the key; if it is not, trim the lines";
    head.mostly(|line| matches!(line, [.., b' ' | b'\t'])).then(|| warning.to_owned())
}
