//! The files that a spec or an experiment names: where they are, what was in them, and who may read them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::error::{Context, Result, error};
use crate::input;

/// `Files` finds the files that a spec or an experiment names, and records a digest of each for the
/// manifest. By default, paths are relative to the working folder.
#[derive(Default)]
pub struct Files<'a> {
    folder: PathBuf,
    /// Names and texts that are found before anything on disk.
    embedded: &'a [(&'a str, &'a str)],
    digests: RefCell<BTreeMap<String, String>>,
}

impl<'a> Files<'a> {
    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..Self::default() }
    }

    pub fn embedded(embedded: &'a [(&'a str, &'a str)]) -> Self {
        Self { embedded, ..Self::default() }
    }

    /// The text of a nodes file.
    pub fn text(&self, name: &str) -> Result<String> {
        self.read_with(name, input::read_file)
    }

    /// The text of a system's config.
    pub fn config(&self, name: &str) -> Result<String> {
        self.read_with(name, input::read_config)
    }

    /// The names of the files that match a shell's pattern, sorted. A relative one starts in `within`.
    pub fn matching(&self, within: &Path, pattern: &str) -> Result<Vec<String>> {
        let start = glob::Pattern::escape(&self.folder.join(within).to_string_lossy());
        let whole_pattern = Path::new(&start).join(pattern);
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let paths = glob::glob_with(&whole_pattern.to_string_lossy(), options)
            .map_err(|cause| error!("this is not a pattern of file names: {}", cause.msg))?;
        // The matches have no `./` at their start.
        let folder = self.folder.strip_prefix(".").unwrap_or(&self.folder);
        let mut names = Vec::new();
        for path in paths.flatten().filter(|path| path.is_file()) {
            let path = path.strip_prefix(".").unwrap_or(&path);
            names.push(path.strip_prefix(folder).unwrap_or(path).to_string_lossy().into_owned());
        }
        Ok(names)
    }

    pub fn has_folder(&self, path: &Path) -> bool {
        Path::new(".").join(&self.folder).join(path).is_dir()
    }

    fn read_with(&self, name: &str, read: fn(&Path) -> Result<String>) -> Result<String> {
        if let Some((_, text)) = self.embedded.iter().find(|(embedded, _)| *embedded == name) {
            self.record(name, digest(text.as_bytes())?);
            return Ok((*text).to_owned());
        }
        // Read first, as that refuses a huge file at once.
        let text = read(&self.folder.join(name))?;
        // Asking for the path records the digest.
        self.path(name)?;
        Ok(text)
    }

    /// The path of a file that the caller will read.
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        let path = self.folder.join(name);
        // A pipe gets no digest, because it can be read only once.
        if path.is_file() {
            self.record(name, digest_of_file(&path)?);
        }
        Ok(path)
    }

    fn record(&self, name: &str, digest: String) {
        self.digests.borrow_mut().insert(name.to_owned(), digest);
    }

    /// The SHA-256 of each file that was asked for.
    pub fn digests(&self) -> BTreeMap<String, String> {
        self.digests.borrow().clone()
    }
}

/// The SHA-256 in hex.
pub fn digest_of_file(path: &Path) -> Result<String> {
    digest(File::open(path).in_file(path)?).in_file(path)
}

fn digest(mut input: impl Read) -> Result<String> {
    let mut digest = Sha256::new();
    let mut block = vec![0; 1 << 16];
    loop {
        let length = input.read(&mut block)?;
        if length == 0 {
            break;
        }
        digest.update(&block[..length]);
    }
    Ok(hex::encode(digest.finalize()))
}

/// Gives `new` the mode and the group of `old`, as far as both exist and the file system allows.
pub fn copy_access(old: &Path, new: &Path) {
    #[cfg(unix)]
    if let Ok(old) = old.symlink_metadata()
        && let Ok(present) = new.symlink_metadata()
        && old.file_type() == present.file_type()
        && !old.is_symlink()
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
        // The program must still be able to fill a folder, and to empty it.
        let mode = if old.is_dir() { old.mode() | 0o700 } else { old.mode() };
        let _ = chown(new, None, Some(old.gid()));
        let _ = std::fs::set_permissions(new, std::fs::Permissions::from_mode(mode));
    }
    #[cfg(not(unix))]
    let _ = (old, new);
}
