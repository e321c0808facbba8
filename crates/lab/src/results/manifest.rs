//! `manifest.toml`: what was run, and which files of the folder are the program's own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::files::digest_of_file;
use shardlab_core::input::read_file;
use shardlab_core::text::counted;

use super::reader::damaged;
use super::{Defaults, Published, RunPart, Swept};
use crate::toml_text::parse_toml;

/// The version of experiment files and results folders that this release writes.
pub const FORMAT: u64 = 1;
/// This release recorded digests only for shards.
const FIRST_RELEASE: &str = "0.1.0";

/// A manifest records how a results folder was made, so that the run can be repeated, resumed or merged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u64,
    pub version: String,
    /// This is set if the folder holds only a part of the experiment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<RunPart>,
    /// This names the processor on which `times.csv` was measured, if there is such a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub processor: Option<String>,
    /// The program wrote these files, and the manifest. No other file is ever deleted.
    #[serde(default)]
    pub files: BTreeSet<String>,
    /// This is the experiment as it ran, and is itself a valid experiment file.
    pub experiment: Recipe,
    /// For each scheme or workload, this holds the values of the options that canonical specs leave out.
    #[serde(default)]
    pub defaults: Defaults,
    /// These options have a column each, at the end of the rows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub swept: Vec<Swept>,
    /// For each scheme and route that the program registered, this holds a digest of what it does.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub code: BTreeMap<String, String>,
    /// For each cluster from a file, this holds how many live nodes have each weight.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub weights: BTreeMap<String, BTreeMap<String, u64>>,
    /// For each workload from a file, this holds its count of distinct keys.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub keys: BTreeMap<String, u64>,
    /// This holds the SHA-256 of each file that the experiment read.
    #[serde(default)]
    pub inputs: BTreeMap<String, String>,
    /// This holds the SHA-256 of each of the program's own files, apart from the charts and the page.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub digests: BTreeMap<String, String>,
}

/// A recipe is the content of an experiment file, with the seed and the trials that were really used.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recipe {
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    pub seed: u64,
    pub trials: u64,
    /// The canonical spec of the scheme that the others are tested against.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<String>,
    /// The other fields, such as the schemes and the nodes, are kept as TOML.
    #[serde(flatten)]
    pub rest: toml::Table,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub published: Vec<Published>,
}

impl Manifest {
    pub const FILE: &str = "manifest.toml";

    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::FILE);
        let text = read_file(&path)?;
        check_format(&text).and_then(|()| parse_toml(&text)).in_file(&path)
    }

    /// Says whether the digest of one of the program's files is to be recorded. Shards of the first
    /// release merge to the very folder that it would have written.
    pub(super) fn records_digest_of(&self, name: &str) -> bool {
        self.shard.is_some() || (self.version != FIRST_RELEASE && name.ends_with(".csv"))
    }

    /// Returns the first file of a shard that is absent, has no digest, or differs from its digest.
    pub fn first_damaged(&self, folder: &Path) -> Result<Option<&str>> {
        for name in &self.files {
            let path = folder.join(name);
            if !path.is_file() || self.digests.get(name) != Some(&digest_of_file(&path)?) {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    /// Refuses a manifest that was cut between two lines, which leaves it valid TOML.
    pub(super) fn check_whole(&self, folder: &Path) -> Result<()> {
        let path = folder.join(Self::FILE);
        let tables: toml::Table = parse_toml(&read_file(&path)?).in_file(&path)?;
        let lacks_digest = |name: &String| self.records_digest_of(name) && !self.digests.contains_key(name);
        let lacks_some_digests = tables.contains_key("digests") && self.files.iter().any(lacks_digest);
        if !tables.contains_key("inputs") || lacks_some_digests {
            return Err(damaged(error!("the end of the file is missing"))).in_file(&path);
        }
        Ok(())
    }

    /// Says what this run has that makes its numbers differ from those of `other`, if anything does.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let (ours, theirs) = (&self.experiment, &other.experiment);
        if self.version != other.version {
            return Some(format!("version {}, not version {}", self.version, other.version));
        }
        if ours.name != theirs.name {
            return Some(format!("the experiment `{}`, not the experiment `{}`", ours.name, theirs.name));
        }
        if ours.seed != theirs.seed {
            return Some(format!("seed {}, not seed {}", ours.seed, theirs.seed));
        }
        if ours.trials != theirs.trials {
            return Some(format!(
                "{}, not {}",
                counted(ours.trials, "trial"),
                counted(theirs.trials, "trial")
            ));
        }
        if toml::to_string(ours).ok() != toml::to_string(theirs).ok() {
            return Some("other settings in its experiment file".to_owned());
        }
        for (name, digest) in &self.inputs {
            if other.inputs.get(name) != Some(digest) {
                return Some(format!("other contents in {name}"));
            }
        }
        let mut names = self.code.keys().chain(other.code.keys());
        let name = names.find(|&name| self.code.get(name) != other.code.get(name))?;
        Some(format!("other code behind the {name}, which sends some keys elsewhere"))
    }

    /// Says which part of the experiment this run did, if `other` did another. Only the command line
    /// can resume a run or split one, so the answer names its flag.
    pub fn shard_difference(&self, other: &Self) -> Option<String> {
        if self.shard == other.shard {
            return None;
        }
        Some(match self.shard {
            Some(part) => format!("--shard {part}"),
            None => "no --shard".to_owned(),
        })
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        toml::to_string_pretty(self).map(String::into_bytes).map_err(|error| error!("{error}"))
    }
}

/// Refuses a TOML file of a later format, before its fields can give a puzzling error.
pub(crate) fn check_format(text: &str) -> Result<()> {
    #[derive(Deserialize)]
    struct Versioned {
        format: Option<u64>,
    }
    match parse_toml::<Versioned>(text)?.format {
        Some(format) if format > FORMAT => {
            bail!(
                "this is format {format}, newer than the format {FORMAT} that this release reads; upgrade shardlab"
            )
        }
        _ => Ok(()),
    }
}
