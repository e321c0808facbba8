//! The trials that a run has finished, kept so that `--resume` need not do them again.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use shardlab_core::error::{Context, Result, bail};
use shardlab_core::lock::locked;

use super::journal::{Reader, Record};
use super::trial_rows::{Outline, TrialResults};
use crate::results::Manifest;
use crate::toml_text::parse_toml;

/// A checkpoint is a journal of the manifest, the outline, and then each trial as it finishes.
pub(super) struct Checkpoint {
    path: PathBuf,
    file: Mutex<File>,
}

impl Checkpoint {
    pub fn start(path: &Path, manifest: &Manifest, outline: &Outline) -> Result<Self> {
        let checkpoint = Self { path: path.to_owned(), file: File::create(path).in_file(path)?.into() };
        checkpoint.add(&Record::of(&manifest.to_bytes()?)?)?;
        checkpoint.add(&Record::of(outline)?).map(|()| checkpoint)
    }

    /// Gives `replay` each trial that a run of the same experiment left there, in any order.
    pub fn resume(
        path: &Path,
        manifest: &Manifest,
        outline: &Outline,
        mut replay: impl FnMut(TrialResults) -> Result<()>,
    ) -> Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
        let mut reader = Reader::new(file.in_file(path)?);
        let Some(text) = reader.next::<String>().in_file(path)? else {
            return Self::start(path, manifest, outline);
        };
        let earlier: Manifest = parse_toml(&text).in_file(path)?;
        let refuse = |difference: &str| {
            bail!(
                "cannot resume: the interrupted run had {difference}; run it as it was, or without --resume to start again"
            )
        };
        if let Some(difference) = earlier.difference(manifest).or_else(|| earlier.shard_difference(manifest))
        {
            return refuse(&difference);
        }
        match reader.next::<Outline>().in_file(path)? {
            None => return Self::start(path, manifest, outline),
            Some(earlier) if earlier != *outline => {
                return refuse("its schemes or workloads in another order");
            }
            Some(_) => {}
        }
        while let Some(results) = reader.next().in_file(path)? {
            replay(results)?;
        }
        Ok(Self { path: path.to_owned(), file: reader.into_writer().in_file(path)?.into() })
    }

    pub fn add(&self, record: &Record) -> Result<()> {
        record.append_to(&mut *locked(&self.file)).in_file(&self.path)
    }
}
