//! Joins the results folders of shards into those of an unsharded run.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::expected::Expectations;
use super::journal::Reader;
use super::observation::{Findings, Outline};
use super::sheets::{Rendered, Sheets, write_summary};
use crate::error::{Context, Error, Result, bail, error};
use crate::files::digest_of_file;
use crate::limits;
use crate::results::{Folder, Manifest, RunPart, Snapshot, SummaryRow};
use crate::text::shortened;

/// A shard's journal: its outline and count of trials, each trial's findings, and their theory.
pub(super) const PAYLOAD: &str = "shard.bin";

/// Every shard of one experiment, each whole.
pub(crate) struct Shards {
    /// In order.
    folders: Vec<PathBuf>,
    first: Manifest,
}

impl Shards {
    pub fn gather(folders: &[PathBuf]) -> Result<Self> {
        let mut found: BTreeMap<u32, (&Path, Manifest)> = BTreeMap::new();
        let mut model: Option<(&Path, Manifest, u32)> = None;
        for folder in folders {
            let (manifest, shard) = read_shard(folder)?;
            let (model_folder, model, count) =
                model.get_or_insert_with(|| (folder, manifest.clone(), shard.count));
            let other_split =
                || (shard.count != *count).then(|| format!("{} shards, not {count}", shard.count));
            if let Some(difference) = manifest.difference(model).or_else(other_split) {
                let (folder, model_folder) = (folder.display(), model_folder.display());
                bail!(
                    "{folder} is foreign to {model_folder}: it has {difference}; leave it out, or run it again"
                );
            } else if let Some((twin, _)) = found.insert(shard.index, (folder, manifest)) {
                bail!(
                    "shard {shard} is repeated, in {} and {}; give it once",
                    twin.display(),
                    folder.display()
                );
            }
        }
        let count = model.map_or(1, |model| model.2);
        let missing = (1..=count)
            .filter(|index| !found.contains_key(index))
            .map(|index| RunPart { index, count }.to_string());
        let missing = Vec::from_iter(missing.take(100));
        match (&missing[..], found.get(&1)) {
            ([], Some((_, first))) => Ok(Self {
                first: first.clone(),
                folders: found.values().map(|shard| shard.0.to_owned()).collect(),
            }),
            ([one], _) => bail!("shard {one} is missing; run it, and add its folder"),
            _ => bail!(
                "shards {} are missing; run them, and add their folders",
                shortened(&missing.join(", "), 200)
            ),
        }
    }

    /// That of the unsharded run.
    pub fn manifest(&self) -> Manifest {
        Manifest { shard: None, digests: BTreeMap::new(), ..self.first.clone() }
    }

    /// Writes the CSV files, and returns those that charts are drawn from.
    pub fn join(&self, out: &Folder) -> Result<(Vec<SummaryRow>, Snapshot)> {
        let open = |folder: &Path| {
            let mut reader = Reader::open(&folder.join(PAYLOAD))?;
            let (outline, trials): (Outline, u64) = reader.next()?.ok_or_else(|| damaged(folder, PAYLOAD))?;
            Ok::<_, Error>((reader, outline, trials))
        };
        let outline = open(&self.folders[0])?.1;
        let all_trials = self.first.experiment.trials.min(*limits::TRIALS.end());
        let (mut sheets, mut expectations) =
            (Sheets::create(out, &outline, all_trials)?, Expectations::new());
        for folder in &self.folders {
            let (mut reader, own_outline, trials) = open(folder)?;
            if own_outline != outline {
                bail!(
                    "{} is foreign: it has its schemes or workloads in another order; run it again",
                    folder.display()
                );
            }
            for _ in 0..trials {
                let findings = reader.next::<Findings>()?;
                let findings =
                    findings.filter(|found| found.observations.iter().all(|each| outline.admits(each)));
                sheets.add(Rendered::new(findings.ok_or_else(|| damaged(folder, PAYLOAD))?, &outline))?;
            }
            expectations.append(&mut reader.next()?.ok_or_else(|| damaged(folder, PAYLOAD))?);
        }
        let rows = sheets.close()?.summarise(&outline, &expectations);
        if rows.is_empty() {
            return Err(damaged(&self.folders[0], PAYLOAD));
        }
        write_summary(out, &rows)?;
        for name in Snapshot::FILES.into_iter().filter(|name| self.first.files.contains(*name)) {
            let path = self.folders[0].join(name);
            out.write(name, &fs::read(&path).in_file(&path)?)?;
        }
        Ok((rows, Snapshot::read(&self.folders[0], &self.first)?))
    }
}

fn read_shard(folder: &Path) -> Result<(Manifest, RunPart)> {
    let shown = folder.display();
    if !folder.join(Manifest::FILE).is_file() {
        if Folder::is_interrupted(folder) {
            bail!("{shown} is unfinished; wait for its run, or carry that on with `run --resume`");
        }
        let mut inner = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        if let Some(inner) = inner.find(|inner| inner.join(PAYLOAD).is_file()) {
            bail!("{shown} is a shard's --out; name the folder in it, {}", inner.display());
        }
        bail!(
            "{shown} has no {}, so it is unfinished or no shard; name a finished shard's OUT/NAME",
            Manifest::FILE
        );
    }
    let manifest = Manifest::read(folder)?;
    let Some(shard) = manifest.shard else { bail!("{shown} holds a whole run, not a shard; leave it out") };
    // Rows come from the payload alone, but a half-copied folder should not pass for a whole one.
    let unlisted = (!manifest.digests.contains_key(PAYLOAD)).then_some(PAYLOAD);
    for name in manifest.digests.keys().map(String::as_str).chain(unlisted) {
        let path = folder.join(name);
        if !path.is_file() || Some(&digest_of_file(&path)?) != manifest.digests.get(name) {
            return Err(damaged(folder, name));
        }
    }
    Ok((manifest, shard))
}

fn damaged(folder: &Path, name: &str) -> Error {
    error!(
        "{} is unfinished or damaged: {name} is not as its run left it; copy or run that shard again",
        folder.display()
    )
}
