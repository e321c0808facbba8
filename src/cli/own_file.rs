//! The file that `--html` or `--to` names. It replaces only one that this program wrote.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use shardlab_core::error::{Result, bail};
use shardlab_core::files::copy_access;

/// `is_own` judges by the start of the file. `noun` and `flag` are for the error.
pub(super) fn check_replaceable(
    path: &Path,
    noun: &str,
    flag: &str,
    is_own: impl Fn(&str) -> bool,
) -> Result<()> {
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    if path.is_file() {
        let mut start = Vec::new();
        File::open(path)?.take(1 << 16).read_to_end(&mut start)?;
        if start.is_empty() || is_own(&String::from_utf8_lossy(&start)) {
            return Ok(());
        }
    }
    bail!("it exists, and is not a {noun} that shardlab wrote; move it away, or give {flag} another name")
}

/// Leaves the old file or the new, whole. The new one is never open to more readers than the old.
pub(super) fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut draft =
        tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |draft| File::create_new(draft))?;
    copy_access(&path, draft.path());
    draft.write_all(contents)?;
    draft.persist(&path).map(drop).map_err(|failure| failure.error.into())
}
