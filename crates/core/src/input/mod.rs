//! Users' files as text and as tables.

pub mod delimited;
pub mod key_owners;
pub mod pasted;
pub mod tool_output;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Context, Result, bail, error};
use crate::limits;

/// Drops a byte order mark and turns UTF-16 into UTF-8; all other bytes pass unchanged.
pub fn decoded(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// Reads an experiment file or a nodes file.
pub fn read_file(path: &Path) -> Result<String> {
    File::open(path).map_err(Into::into).and_then(read_bytes).and_then(utf8).in_file(path)
}

/// Reads a system's config, whose comments may be in any encoding. Bytes that are not UTF-8 become U+FFFD.
pub fn read_config(path: &Path) -> Result<String> {
    File::open(path).map_err(Into::into).and_then(read_lossily).in_file(path)
}

/// Opens a file, or for `-` standard input.
pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    Ok(if is_standard_input(path) { Box::new(std::io::stdin()) } else { Box::new(File::open(path)?) })
}

pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Returns what messages call the input that [`open`] opens.
pub fn name_of(path: &Path) -> String {
    if is_standard_input(path) { "standard input".into() } else { path.display().to_string() }
}

/// Reads a stream as [`read_config`] reads a file.
pub fn read_lossily(input: impl Read) -> Result<String> {
    Ok(String::from_utf8_lossy(&read_bytes(input)?).into_owned())
}

fn read_bytes(input: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    decoded(input).take(limits::CONFIG_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limits::CONFIG_BYTES {
        bail!("the file is over the limit of {} MiB; is it the right one?", limits::CONFIG_BYTES >> 20);
    }
    Ok(bytes)
}

fn utf8(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|bad| {
        let line = line_at(bad.as_bytes(), bad.utf8_error().valid_up_to());
        error!("this is not UTF-8 text; save the file as UTF-8").at_line(line)
    })
}

/// Returns the line, from 1, that holds the byte at `offset`.
pub fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// Returns whether the one `mark` in a number could group thousands, as in `1.500` but not `0.500`.
pub fn could_be_thousands(number: &str, mark: char) -> bool {
    let Some((whole, rest)) = number.trim_start_matches('+').split_once(mark) else { return false };
    let all_digits = whole.bytes().chain(rest.bytes()).all(|byte| byte.is_ascii_digit());
    all_digits && (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3
}
