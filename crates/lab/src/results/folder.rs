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

use rayon::prelude::*;
use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::files::{copy_access, digest_of_file};
use shardlab_core::text::excerpt;
use walkdir::WalkDir;

use super::Manifest;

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
const WAY_OUT: &str = "move it away, or use another output folder";

fn work_folder(live: &Path) -> PathBuf {
    live.with_file_name(format!(".{}.work", live.file_name().unwrap_or_default().display()))
}

/// A `Folder` is a results folder that this run has locked, so that no other can write to it.
pub struct Folder {
    /// This is `OUT/NAME`, where the user finds the results.
    live: PathBuf,
    /// This is `OUT/.NAME.work`, which holds the lock, the checkpoint and unfinished files.
    work: PathBuf,
    _lock: File,
}

impl Folder {
    /// Locks the folder, and clears up after any run that was killed.
    pub fn claim(path: &Path) -> Result<Self> {
        // A link is followed, so that the results land where it leads.
        let live = path.canonicalize().or_else(|_| std::path::absolute(path)).in_file(path)?;
        let work = work_folder(&live);
        fs::create_dir_all(&work)
            .at(format_args!("cannot write to {}", work.parent().unwrap_or(path).display()))?;
        let lock_path = work.join("lock");
        let lock = File::create(&lock_path).in_file(&lock_path)?;
        match lock.try_lock() {
            // A run that was just ending may have deleted the file, and a lock on that guards nothing.
            Ok(()) if lock_path.exists() => {}
            Err(TryLockError::Error(error)) => return Err(error).in_file(&lock_path),
            _ => bail!(
                "another run is writing to {}; wait for it, or use another output folder",
                path.display()
            ),
        }
        let folder = Self { live, work, _lock: lock };
        folder.clear_swap()?;
        if folder.staging().exists() {
            fs::remove_dir_all(folder.staging()).in_file(&folder.staging())?;
        }
        fs::create_dir(folder.staging()).in_file(&folder.staging())?;
        copy_access(&folder.live, &folder.staging());
        Ok(folder)
    }

    /// Says whether a run into `path` is going on, or was stopped.
    pub fn is_interrupted(path: &Path) -> bool {
        work_folder(path).join(CHECKPOINT).exists()
    }

    /// Returns the path of a file that outlives a failed run, and goes when new results are published.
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
        if self.live.exists() && !self.live.is_dir() {
            bail!("{} is not a folder; {WAY_OUT}", self.live.display());
        }
        let own = own_files(&self.live).map_err(|error| error!("{error}; mend it, {WAY_OUT}"))?;
        for name in names.into_iter().filter(|name| !own.contains(*name)) {
            if let Some(taken) = obstacle(&self.live.join(name)) {
                bail!("{} is in the way, and shardlab did not write it; {WAY_OUT}", taken.display());
            }
        }
        Ok(())
    }

    /// Refuses a link in place of the subfolder `name`. New results could not trade places with what it leads to.
    pub fn check_not_linked(&self, name: &str) -> Result<()> {
        let path = self.live.join(name);
        if path.is_symlink() {
            bail!(
                "{} is a link, and new results replace the folder whole; remove the link, and link to this \
                 place from the other one instead",
                path.display()
            );
        }
        Ok(())
    }

    /// Starts a file of the new results. `name` is relative, with `/` between its parts.
    pub fn create(&self, name: &str) -> Result<File> {
        let path = self.staging().join(name);
        create_parent(&path).in_file(&path)?;
        File::create(&path).in_file(&path)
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
        let new_names: Vec<&str> = files.iter().map(|(name, _)| name.as_str()).collect();
        self.check_free(new_names.iter().copied())?;
        let mut stale = manifest.files.clone();
        stale.retain(|name| replaces(name) && !new_names.contains(&name.as_str()));

        manifest.files.extend(new_names.iter().map(|&name| name.to_owned()));
        self.replace_file(Manifest::FILE, &manifest.to_bytes()?)?;
        for (name, bytes) in files {
            self.replace_file(name, bytes)?;
        }
        // Only what a walk finds is deleted, so a manifest cannot name a file outside the folder.
        for entry in contents(&self.live)? {
            if stale.contains(&entry.name) {
                fs::remove_file(&entry.path).in_file(&entry.path)?;
            }
        }
        manifest.files.retain(|name| !stale.contains(name));
        self.replace_file(Manifest::FILE, &manifest.to_bytes()?)
    }

    /// Writes the file aside and then renames it, so that no reader sees a part of it.
    fn replace_file(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let destination = self.live.join(name);
        self.write(name, bytes)?;
        copy_access(&destination, &self.staging().join(name));
        create_parent(&destination).in_file(&destination)?;
        fs::rename(self.staging().join(name), &destination).in_file(&destination)
    }

    /// Puts all that was written in place of the present results.
    pub fn publish(self, mut manifest: Manifest) -> Result<()> {
        manifest.files = contents(&self.staging())?
            .into_iter()
            .filter(|entry| !entry.is_folder)
            .map(|entry| entry.name)
            .collect();
        self.check_free(manifest.files.iter().map(String::as_str))?;
        let recorded = manifest.files.par_iter().filter(|name| manifest.records_digest_of(name));
        let digests = recorded.map(|name| Ok((name.clone(), digest_of_file(&self.staging().join(name))?)));
        manifest.digests = digests.collect::<Result<_>>()?;
        self.write(Manifest::FILE, &manifest.to_bytes()?)?;
        if self.live.exists() {
            self.prepare_to_replace()?;
            fs::rename(self.staging(), self.swap()).in_file(&self.live)?;
            self.exchange_swap_and_live().in_file(&self.live)?;
            self.clear_swap()?;
        } else {
            fs::rename(self.staging(), &self.live).in_file(&self.live)?;
        }
        // The checkpoint may be missing, since a merge writes none.
        let _ = fs::remove_file(self.checkpoint());
        Ok(())
    }

    /// Gives each new file and subfolder the access of the one that it replaces, which must be of its kind.
    fn prepare_to_replace(&self) -> Result<()> {
        for entry in contents(&self.staging())? {
            let old = self.live.join(&entry.name);
            if entry.is_folder {
                self.check_not_linked(&entry.name)?;
            }
            if old.symlink_metadata().is_ok_and(|old| old.is_dir() != entry.is_folder) {
                bail!("{} is in the way, and shardlab did not write it; {WAY_OUT}", old.display());
            }
            copy_access(&old, &entry.path);
        }
        Ok(())
    }

    fn exchange_swap_and_live(&self) -> io::Result<()> {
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

    /// Deletes the results that are in `swap`, and moves the user's files from there to the live folder.
    fn clear_swap(&self) -> Result<()> {
        let swap = self.swap();
        if !swap.exists() {
            return Ok(());
        } else if !self.live.exists() {
            return fs::rename(&swap, &self.live).in_file(&self.live);
        }
        let own = own_files(&swap)?;
        for entry in contents(&swap)? {
            // The manifest goes last, because the next run needs it if this one is killed.
            if entry.name == Manifest::FILE {
                continue;
            }
            let destination = self.live.join(entry.path.strip_prefix(&swap).unwrap_or(&entry.path));
            delete_or_move(&entry, &own, &destination).at(format_args!(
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

/// Deletes an entry that is the program's own, and moves any other to `destination`.
fn delete_or_move(entry: &Entry, own: &BTreeSet<String>, destination: &Path) -> io::Result<()> {
    if entry.is_folder {
        // A folder is empty by now. One that the user made is kept, even if it held nothing.
        let held_own_files = own.iter().any(|name| Path::new(name).starts_with(&entry.name));
        if !held_own_files {
            fs::create_dir_all(destination)?;
        }
        copy_access(&entry.path, destination);
        fs::remove_dir(&entry.path)
    } else if own.contains(&entry.name) {
        fs::remove_file(&entry.path)
    } else if destination.symlink_metadata().is_ok() {
        Err(io::Error::other("that name is taken there; move one of the two away"))
    } else {
        create_parent(destination)?;
        fs::rename(&entry.path, destination)
    }
}

/// Returns what stops a new file at `path`: a parent that is a file or a link, or anything at the path itself.
fn obstacle(path: &Path) -> Option<&Path> {
    if let Some(parent) = path.parent()
        && parent.symlink_metadata().is_ok_and(|found| !found.is_dir())
    {
        return Some(parent);
    }
    path.symlink_metadata().is_ok().then_some(path)
}

fn create_parent(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))
}

/// Returns the names of the files that the program wrote in `folder`, according to its manifest.
fn own_files(folder: &Path) -> Result<BTreeSet<String>> {
    if !folder.join(Manifest::FILE).exists() {
        return Ok(BTreeSet::new());
    }
    Ok(Manifest::read(folder)?.files.into_iter().chain([Manifest::FILE.to_owned()]).collect())
}

struct Entry {
    path: PathBuf,
    /// This is the path as a manifest would list it.
    name: String,
    is_folder: bool,
}

/// Lists everything under `root`, each folder after what it holds. Links are not followed.
fn contents(root: &Path) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for found in WalkDir::new(root).min_depth(1).contents_first(true) {
        let found = found.map_err(io::Error::from).in_file(root)?;
        let relative = found.path().strip_prefix(root).unwrap_or(found.path());
        let parts: Vec<_> = relative.iter().map(|part| part.to_string_lossy()).collect();
        let name = parts.join("/");
        entries.push(Entry { name, is_folder: found.file_type().is_dir(), path: found.into_path() });
    }
    Ok(entries)
}
