//! Replacing a results folder whole, without losing anything that the user keeps in it.
//!
//! New results are written to `OUT/.NAME.work/new`. Once complete they trade places with
//! `OUT/NAME` in one step, by way of `.NAME.work/swap`. Whichever folder is then in `swap` has a
//! manifest of its own files; those are deleted and all others go back to `OUT/NAME`. The next run
//! finishes that job if this one is killed.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Manifest;
use crate::error::{Context, Result, bail, error};
use crate::files::digest_of_file;
use crate::text::excerpt;

/// Refuses a name that is not a single, portable folder name.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_. ".contains(c);
    if name.is_empty() || name.len() > 200 || name.starts_with('.') || !name.chars().all(is_plain) {
        bail!(
            "the name `{}` must be a single folder inside the output folder; \
             use letters, digits, `-`, `_` and `.`, with no `.` first",
            excerpt(name)
        );
    }
    Ok(())
}

const CHECKPOINT: &str = "checkpoint";

fn work_folder(live: &Path) -> PathBuf {
    live.with_file_name(format!(".{}.work", live.file_name().unwrap_or_default().display()))
}

/// A results folder, held against other runs.
pub(crate) struct Folder {
    live: PathBuf,
    work: PathBuf,
    _lock: File,
}

impl Folder {
    pub fn claim(path: &Path) -> Result<Self> {
        // A link is followed, so that the results land where it leads.
        let live = path.canonicalize().or_else(|_| std::path::absolute(path)).in_file(path)?;
        let work = work_folder(&live);
        fs::create_dir_all(&work)
            .at(format_args!("cannot write to {}", work.parent().unwrap_or(path).display()))?;
        let lock_path = work.join("lock");
        let lock = File::create(&lock_path).in_file(&lock_path)?;
        match lock.try_lock() {
            Ok(()) if lock_path.exists() => {}
            Err(TryLockError::Error(error)) => return Err(error).in_file(&lock_path),
            _ => bail!(
                "another run is writing to {}; wait for it, or use another output folder",
                path.display()
            ),
        }
        let folder = Self { live, work, _lock: lock };
        folder.retire_swapped()?;
        if folder.staging().exists() {
            fs::remove_dir_all(folder.staging()).in_file(&folder.staging())?;
        }
        fs::create_dir(folder.staging()).in_file(&folder.staging())?;
        Ok(folder)
    }

    /// Whether a run into `path` is going on, or was stopped.
    pub fn is_interrupted(path: &Path) -> bool {
        work_folder(path).join(CHECKPOINT).exists()
    }

    /// A file that outlives a failed run, and goes when new results are published.
    pub fn checkpoint(&self) -> PathBuf {
        self.work.join(CHECKPOINT)
    }

    fn staging(&self) -> PathBuf {
        self.work.join("new")
    }

    fn swap(&self) -> PathBuf {
        self.work.join("swap")
    }

    /// Refuses to go on if any of `names` would replace a file that the program did not write.
    pub fn check_free<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let way_out = "move it away, or use another output folder";
        if self.live.exists() && !self.live.is_dir() {
            bail!("{} is not a folder; {way_out}", self.live.display());
        }
        let own = own_files(&self.live).map_err(|error| error!("{error}; mend it, {way_out}"))?;
        for name in names.into_iter().filter(|name| !own.contains(*name)) {
            let is_plain_folder = |path: &Path| path.symlink_metadata().map_or(true, |found| found.is_dir());
            let path = self.live.join(name);
            let blocked_parent = path.parent().filter(|parent| !is_plain_folder(parent));
            if let Some(taken) = blocked_parent.or(path.symlink_metadata().is_ok().then_some(&path)) {
                bail!("{} is in the way, and shardlab did not write it; {way_out}", taken.display());
            }
        }
        Ok(())
    }

    /// Starts a file of the new results. `name` is relative, with `/` between its parts.
    pub fn create(&self, name: &str) -> Result<File> {
        let path = self.staging().join(name);
        fs::create_dir_all(path.parent().unwrap_or(&path)).and_then(|()| File::create(&path)).in_file(&path)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.create(name)?.write_all(bytes).in_file(&self.live.join(name))
    }

    /// Puts `files` in place of the own files that `replaces` picks, and leaves the numbers as
    /// they are. Each file changes in one step, and is in the manifest before it is in the folder.
    pub fn revise(
        self,
        mut manifest: Manifest,
        files: &[(String, Vec<u8>)],
        replaces: fn(&str) -> bool,
    ) -> Result<()> {
        let names = || files.iter().map(|(name, _)| name);
        self.check_free(names().map(String::as_str))?;
        let put = |name: &str, bytes: &[u8]| {
            let home = self.live.join(name);
            self.write(name, bytes)?;
            fs::create_dir_all(home.parent().unwrap_or(&home)).in_file(&home)?;
            fs::rename(self.staging().join(name), &home).in_file(&home)
        };
        let is_stale = |name: &String| replaces(name) && !names().any(|new| new == name);
        manifest.files.extend(names().cloned());
        put(Manifest::FILE, &manifest.to_bytes()?)?;
        files.iter().try_for_each(|(name, bytes)| put(name, bytes))?;
        for entry in contents(&self.live)? {
            if manifest.files.contains(&entry.name) && is_stale(&entry.name) {
                fs::remove_file(&entry.path).in_file(&entry.path)?;
            }
        }
        manifest.files.retain(|name| !is_stale(name));
        put(Manifest::FILE, &manifest.to_bytes()?)
    }

    /// Puts all that was written in place of the present results.
    pub fn publish(self, mut manifest: Manifest) -> Result<()> {
        manifest.files = contents(&self.staging())?
            .into_iter()
            .filter(|entry| !entry.is_folder)
            .map(|entry| entry.name)
            .collect();
        self.check_free(manifest.files.iter().map(String::as_str))?;
        if manifest.shard.is_some() {
            let digest = |name: &String| Ok((name.clone(), digest_of_file(&self.staging().join(name))?));
            manifest.digests = manifest.files.iter().map(digest).collect::<Result<_>>()?;
        }
        self.write(Manifest::FILE, &manifest.to_bytes()?)?;
        if self.live.exists() {
            fs::rename(self.staging(), self.swap()).in_file(&self.live)?;
            self.trade_places().in_file(&self.live)?;
            self.retire_swapped()?;
        } else {
            fs::rename(self.staging(), &self.live).in_file(&self.live)?;
        }
        // A merge has none.
        let _ = fs::remove_file(self.checkpoint());
        Ok(())
    }

    fn trade_places(&self) -> io::Result<()> {
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            if renameat_with(CWD, self.swap(), CWD, &self.live, RenameFlags::EXCHANGE).is_ok() {
                return Ok(());
            }
        }
        // NFS and Windows cannot exchange. A kill between these leaves the old results in `swap`.
        fs::rename(self.swap(), self.staging())?;
        fs::rename(&self.live, self.swap())?;
        fs::rename(self.staging(), &self.live)
    }

    fn retire_swapped(&self) -> Result<()> {
        let swap = self.swap();
        if !swap.exists() {
            return Ok(());
        } else if !self.live.exists() {
            return fs::rename(&swap, &self.live).in_file(&self.live);
        }
        let own = own_files(&swap)?;
        for entry in contents(&swap)?.into_iter().filter(|entry| entry.name != Manifest::FILE) {
            let home = self.live.join(entry.path.strip_prefix(&swap).unwrap_or(&entry.path));
            let held_own_files = || own.iter().any(|name| Path::new(name).starts_with(&entry.name));
            match (entry.is_folder, own.contains(&entry.name)) {
                (true, _) if held_own_files() => fs::remove_dir(&entry.path),
                (true, _) => fs::create_dir_all(&home).and_then(|()| fs::remove_dir(&entry.path)),
                (false, true) => fs::remove_file(&entry.path),
                (false, false) if home.symlink_metadata().is_ok() => Err(io::ErrorKind::AlreadyExists.into()),
                (false, false) => fs::create_dir_all(home.parent().unwrap_or(&home))
                    .and_then(|()| fs::rename(&entry.path, &home)),
            }
            .at(format_args!(
                "cannot move {} back to {}",
                entry.path.display(),
                self.live.display()
            ))?;
        }
        if !own.is_empty() {
            fs::remove_file(swap.join(Manifest::FILE)).in_file(&swap)?;
        }
        fs::remove_dir(&swap).in_file(&swap)
    }
}

impl Drop for Folder {
    /// Whatever cannot be cleared now is cleared by the next run.
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.staging());
        let _ = fs::remove_file(self.work.join("lock"));
        let _ = fs::remove_dir(&self.work);
    }
}

fn own_files(folder: &Path) -> Result<BTreeSet<String>> {
    if !folder.join(Manifest::FILE).exists() {
        return Ok(BTreeSet::new());
    }
    Ok(Manifest::read(folder)?.files.into_iter().chain([Manifest::FILE.to_owned()]).collect())
}

struct Entry {
    path: PathBuf,
    /// As a manifest would list it.
    name: String,
    is_folder: bool,
}

/// Everything under `root`, each folder after what it holds. Links are not followed.
fn contents(root: &Path) -> Result<Vec<Entry>> {
    let entry = |found: walkdir::DirEntry| {
        let parts =
            found.path().strip_prefix(root).unwrap_or(found.path()).iter().map(|part| part.to_string_lossy());
        let name = parts.collect::<Vec<_>>().join("/");
        Entry { name, is_folder: found.file_type().is_dir(), path: found.into_path() }
    };
    let walk = WalkDir::new(root).min_depth(1).contents_first(true).into_iter();
    walk.map(|found| found.map(entry).map_err(io::Error::from).in_file(root)).collect()
}
