//! Joins the results folders of shards into those of an unsharded run.
//!
//! The rows come from each shard's `shard.bin`. Its CSV files would not do: the summary's `theory`,
//! `floor` and `note`, and its unsupported rows, are in none of them, and cannot be found again
//! without the experiment's nodes files and key files.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use shardlab_core::error::{Context, Error, Result, bail, error};
use shardlab_core::limits;
use shardlab_core::text::shortened;

use super::first_shards::{self, FirstOutline};
use super::journal::Reader;
use super::summarise::summarise;
use super::trial_files::{FormattedTrial, TrialFiles, write_summaries};
use super::trial_rows::{Expectations, Outline, SHARD_FILE, TrialResults, TrialRow};
use crate::results::{COMPARISON, Folder, Manifest, Results, RunPart, Snapshot, TIMES, TimeRow};
use crate::study::STUDIES;

/// Shards are all the parts of one run, each checked to be whole.
pub struct Shards {
    first: Shard,
    /// The folders of all the parts, in order.
    folders: Vec<PathBuf>,
}

/// A shard is the results folder of one part of a run.
struct Shard {
    folder: PathBuf,
    manifest: Manifest,
    part: RunPart,
}

impl Shards {
    pub fn gather(folders: &[PathBuf]) -> Result<Self> {
        let mut found: BTreeMap<u32, Shard> = BTreeMap::new();
        for folder in folders {
            let shard = Shard::read(folder)?;
            if let Some(other) = found.values().next() {
                shard.check_belongs_with(other)?;
            }
            let part = shard.part;
            if let Some(twin) = found.insert(part.index, shard) {
                bail!(
                    "shard {part} is repeated, in {} and {}; give it once",
                    twin.folder.display(),
                    folder.display()
                );
            }
        }
        let count = found.values().next().map_or(1, |shard| shard.part.count);
        let missing = (1..=count).filter(|index| !found.contains_key(index)).take(100);
        let missing: Vec<String> = missing.map(|index| RunPart { index, count }.to_string()).collect();
        let folders = found.values().map(|shard| shard.folder.clone()).collect();
        match (&missing[..], found.remove(&1)) {
            ([], Some(first)) => Ok(Self { first, folders }),
            ([one], _) => bail!("shard {one} is missing; run it, and add its folder"),
            _ => bail!(
                "shards {} are missing; run them, and add their folders",
                shortened(&missing.join(", "), 200)
            ),
        }
    }

    /// Returns the manifest of the unsharded run.
    pub fn manifest(&self) -> Manifest {
        Manifest { shard: None, digests: BTreeMap::new(), ..self.first.manifest.clone() }
    }

    /// Writes the CSV files, and returns the rows that charts are drawn from.
    pub fn join(&self, out: &Folder) -> Result<Results> {
        let Shard { folder: first_folder, manifest, .. } = &self.first;
        let outline = ShardFile::open(first_folder, &manifest.version)?.outline;
        let all_trials = manifest.experiment.trials.min(*limits::TRIALS.end());
        out.check_free(manifest.experiment.baseline.as_ref().map(|_| COMPARISON))?;
        let mut files = TrialFiles::create(out, &outline, manifest, all_trials)?;
        let mut expectations = Expectations::new();
        for folder in &self.folders {
            let mut shard = ShardFile::open(folder, &manifest.version)?;
            if shard.outline != outline {
                bail!(
                    "{} is foreign: it has its schemes or workloads in another order; run it again",
                    folder.display()
                );
            }
            for _ in 0..shard.trials {
                let results = shard.next_trial()?;
                if results.trial >= all_trials {
                    return Err(damaged(folder, SHARD_FILE));
                }
                files.add(FormattedTrial::new(results, &outline, manifest))?;
            }
            expectations.append(&mut shard.expectations()?);
        }
        let mut results = summarise(files.close()?, &outline, &expectations, &manifest.experiment);
        if results.summary.is_empty() {
            return Err(damaged(first_folder, SHARD_FILE));
        }
        write_summaries(out, manifest, &results)?;
        for name in Snapshot::FILES.into_iter().chain([TIMES]).filter(|name| manifest.files.contains(*name)) {
            let path = first_folder.join(name);
            out.write(name, &fs::read(&path).in_file(&path)?)?;
        }
        results.snapshot = Snapshot::read(first_folder, manifest)?;
        if manifest.files.contains(TIMES) {
            results.times = TimeRow::read_all(&first_folder.join(TIMES))?;
        }
        Ok(results)
    }
}

impl Shard {
    fn read(folder: &Path) -> Result<Self> {
        if !folder.join(Manifest::FILE).is_file() {
            return Err(not_a_shard(folder));
        }
        let manifest = Manifest::read(folder)?;
        let Some(part) = manifest.shard else {
            bail!("{} holds a whole run, not a shard; leave it out", folder.display())
        };
        if !manifest.digests.contains_key(SHARD_FILE) {
            return Err(damaged(folder, SHARD_FILE));
        }
        // Only one file is read, but a half-copied folder should not pass for a whole one.
        if let Some(name) = manifest.first_damaged(folder)? {
            return Err(damaged(folder, name));
        }
        Ok(Self { folder: folder.to_owned(), manifest, part })
    }

    fn check_belongs_with(&self, other: &Self) -> Result<()> {
        let (count, other_count) = (self.part.count, other.part.count);
        let other_split = (count != other_count).then(|| format!("{count} shards, not {other_count}"));
        if let Some(difference) = self.manifest.difference(&other.manifest).or(other_split) {
            let folder = self.folder.display();
            let other_folder = other.folder.display();
            bail!(
                "{folder} is foreign to {other_folder}: it has {difference}; leave it out, or run it again"
            );
        }
        Ok(())
    }
}

/// Says what a folder without a manifest seems to be.
fn not_a_shard(folder: &Path) -> Error {
    let shown = folder.display();
    if Folder::is_interrupted(folder) {
        return error!("{shown} is unfinished; wait for its run, or carry that on with `run --resume`");
    }
    let mut inside = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    match inside.find(|inner| inner.join(SHARD_FILE).is_file()) {
        Some(inner) => error!("{shown} is a shard's --out; name the folder in it, {}", inner.display()),
        None => error!(
            "{shown} has no {}, so it is unfinished or no shard; name a finished shard's OUT/NAME",
            Manifest::FILE
        ),
    }
}

/// A shard's journal, while it is being read.
struct ShardFile<'a> {
    folder: &'a Path,
    reader: Reader,
    outline: Outline,
    trials: u64,
    /// Set for a shard of the first release, whose records must be converted.
    first_outline: Option<FirstOutline>,
}

impl<'a> ShardFile<'a> {
    fn open(folder: &'a Path, version: &str) -> Result<Self> {
        let path = folder.join(SHARD_FILE);
        let mut reader = Reader::new(File::open(&path).in_file(&path)?);
        let unreadable = || damaged(folder, SHARD_FILE);
        let (outline, trials, first_outline) = if version == first_shards::VERSION {
            let (first, trials): (FirstOutline, u64) = reader.next()?.ok_or_else(unreadable)?;
            (first.outline().ok_or_else(unreadable)?, trials, Some(first))
        } else {
            let (outline, trials) = reader.next()?.ok_or_else(unreadable)?;
            (outline, trials, None)
        };
        // The names of files come from the shard, so only those of known studies are written.
        if !outline.studies.iter().all(|study| STUDIES.iter().any(|kind| kind.file == study.file)) {
            bail!(
                "{} has a study that this release lacks; merge it with shardlab {version}",
                folder.display()
            );
        }
        Ok(Self { folder, reader, outline, trials, first_outline })
    }

    fn next_trial(&mut self) -> Result<TrialResults> {
        let results = match &self.first_outline {
            Some(first) => self.reader.next()?.and_then(|results| first.results(results)),
            None => self.reader.next()?,
        };
        let is_sound = |results: &TrialResults| results.rows.iter().all(|row| fits(row, &self.outline));
        results.filter(is_sound).ok_or_else(|| damaged(self.folder, SHARD_FILE))
    }

    /// Reads the last record, which follows the trials.
    fn expectations(&mut self) -> Result<Expectations> {
        let expectations = match &self.first_outline {
            Some(first) => self.reader.next()?.and_then(|expectations| first.expectations(expectations)),
            None => self.reader.next()?,
        };
        expectations.ok_or_else(|| damaged(self.folder, SHARD_FILE))
    }
}

/// Whether a stored row is one that a run of this outline could have made.
fn fits(row: &TrialRow, outline: &Outline) -> bool {
    let Some(study) = outline.studies.get(row.key.study) else { return false };
    row.key.cell < outline.cells.len()
        && row.key.event < study.events.len()
        && row.values.len() <= study.columns.len()
        && row.values.iter().flatten().all(|&value| value == 0.0 || (1e-100..1e100).contains(&value.abs()))
}

fn damaged(folder: &Path, name: &str) -> Error {
    error!(
        "{} is unfinished or damaged: {name} is not as its run left it; copy or run that shard again",
        folder.display()
    )
}
