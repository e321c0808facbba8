//! A list of keys, one a line.

use std::io::{BufRead, BufReader, Read};

use crate::error::{Result, error};
use crate::{limits, text};

/// Visits each line that is not empty, as raw bytes without its line end.
pub(crate) fn for_each_listed_key(
    input: impl Read,
    mut visit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut input = BufReader::new(text::decoded(input));
    let mut line = Vec::new();
    for number in 1u64.. {
        line.clear();
        if input.by_ref().take(limits::LINE_BYTES + 3).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        let key = line.strip_suffix(b"\n").unwrap_or(&line);
        let key = key.strip_suffix(b"\r").unwrap_or(key);
        if key.len() as u64 > limits::LINE_BYTES {
            return Err(error!("the line is over the limit of 1 MiB; list one key a line").at_line(number));
        }
        if !key.is_empty() {
            visit(key)?;
        }
    }
    Ok(())
}
