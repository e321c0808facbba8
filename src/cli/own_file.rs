//! The file that `--html` names. It replaces only a page that this program wrote.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use crate::error::{Result, bail};
use crate::report::diagnosis::is_own_page;

pub(super) fn check_replaceable(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    if path.is_file() {
        let mut start = Vec::new();
        File::open(path)?.take(1 << 16).read_to_end(&mut start)?;
        if start.is_empty() || is_own_page(&String::from_utf8_lossy(&start)) {
            return Ok(());
        }
    }
    bail!("it exists, and is not a page that shardlab wrote; move it away, or give --html another name")
}

/// Leaves the old file or the new, whole.
pub(super) fn replace(path: &Path, text: &str) -> Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut draft =
        tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |draft| File::create_new(draft))?;
    draft.write_all(text.as_bytes())?;
    draft.persist(&path).map(drop).map_err(|failure| failure.error.into())
}
