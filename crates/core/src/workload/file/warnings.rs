//! Signs that a file which can be read as raw keys is something else.

use super::dialect::Dialect;
use super::format::{Format, GivenAs, Head};
use super::table::TableLayout;
use super::{lines, uniq};
use crate::error::{Result, bail};

/// An `Archive` is a kind of packed file, known by the bytes at a fixed offset.
struct Archive {
    name: &'static str,
    offset: usize,
    signature: &'static [u8],
}

const ARCHIVES: [Archive; 5] = [
    Archive { name: "an xz", offset: 0, signature: b"\xfd7zXZ\0" },
    Archive { name: "a zip", offset: 0, signature: b"PK\x03\x04" },
    Archive { name: "a 7z", offset: 0, signature: b"7z\xbc\xaf\x27\x1c" },
    Archive { name: "a bzip2", offset: 4, signature: b"1AY&SY" },
    Archive { name: "a tar", offset: 256, signature: b"\0ustar" },
];

/// Refuses an archive, whose bytes would pass for a few odd keys.
pub(super) fn check_unpacked(start: &[u8]) -> Result<()> {
    for Archive { name, offset, signature } in ARCHIVES {
        if start.get(offset..).is_some_and(|rest| rest.starts_with(signature)) {
            bail!("this is {name} archive; unpack it first, as only gzip and zstd are read");
        }
    }
    Ok(())
}

/// Returns what the user should know if the file's lines are taken as keys just as they stand.
pub(super) fn warnings(head: &Head, format: &Format, dialect: &Dialect) -> Vec<String> {
    let is_list = format.name == lines::FORMAT.name;
    let mut warnings = Vec::new();
    // A user who named the format has already said what the file is.
    if is_list && dialect.format.is_none() {
        warnings.extend(json(head).or_else(|| table(head, dialect.settings.given_as)));
    }
    if is_list || format.name == uniq::FORMAT.name {
        warnings.extend(padding(head));
    }
    warnings
}

pub(super) fn is_json(head: &Head) -> bool {
    matches!(head.lines.first(), Some([b'[' | b'{'] | [b'[' | b'{', b'"', ..] | [b'[', b'{', ..]))
}

fn json(head: &Head) -> Option<String> {
    is_json(head).then(|| {
        "this looks like JSON, but each whole line is read as one key; list the keys one a line".into()
    })
}

/// Warns if every line has the same number of some separator.
fn table(head: &Head, given_as: GivenAs) -> Option<String> {
    let layout = TableLayout::of(head).filter(|_| head.lines.len() > 2)?;
    let verb = match given_as {
        GivenAs::SpecOptions => "set",
        GivenAs::Flags => "pass",
    };
    Some(format!(
        "each whole line is read as one key, `{}` and all; if this is a table, {verb} {}",
        layout.separator.escape_ascii(),
        layout.as_format(given_as)
    ))
}

fn padding(head: &Head) -> Option<String> {
    let warning =
        "most lines end in a space or tab, which is read as part of the key; if it is not, trim the lines";
    head.mostly(|line| matches!(line, [.., b' ' | b'\t'])).then(|| warning.to_owned())
}
