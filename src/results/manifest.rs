//! `manifest.toml`: what was run, and which files of the folder are the program's own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::RunPart;
use crate::error::{Context, Result, bail, error};
use crate::input::{parse_toml, read_file};
use crate::text::counted;

/// The version of experiment files and results folders that this release writes.
pub(crate) const FORMAT: u64 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub format: u64,
    pub version: String,
    /// Set if the folder holds only a part of the experiment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<RunPart>,
    /// Every file that the program wrote here but this one. No other file is ever deleted.
    #[serde(default)]
    pub files: BTreeSet<String>,
    /// The experiment as it ran; itself a valid experiment file.
    pub experiment: Recipe,
    /// By scheme or workload, the values of the options that canonical specs leave out.
    #[serde(default)]
    pub defaults: BTreeMap<String, BTreeMap<String, String>>,
    /// The SHA-256 of each file that the experiment read.
    #[serde(default)]
    pub inputs: BTreeMap<String, String>,
    /// The SHA-256 of each of a shard's own files.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub digests: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    pub seed: u64,
    pub trials: u64,
    #[serde(flatten)]
    pub rest: toml::Table,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub published: Vec<Published>,
}

/// Someone else's figure, to set beside a balance row of the first workload.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Published {
    pub source: String,
    pub scheme: String,
    pub nodes: u64,
    pub measure: String,
    pub metric: String,
    pub value: f64,
    /// Whether it is the median over trials, rather than the mean.
    #[serde(default)]
    pub median: bool,
}

impl Manifest {
    pub const FILE: &str = "manifest.toml";

    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::FILE);
        let text = read_file(&path)?;
        check_format(&text).and_then(|()| parse_toml(&text)).in_file(&path)
    }

    /// What this run has that makes its numbers differ from those of `other`, if anything does.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let facts = |manifest: &Self| {
            let Recipe { name, seed, trials, .. } = &manifest.experiment;
            [
                format!("version {}", manifest.version),
                format!("the experiment `{name}`"),
                format!("seed {seed}"),
                counted(*trials, "trial"),
            ]
        };
        let text = |manifest: &Self| toml::to_string(&manifest.experiment).ok();
        if let Some((own, others)) =
            facts(self).into_iter().zip(facts(other)).find(|(own, others)| own != others)
        {
            Some(format!("{own}, not {others}"))
        } else if text(self) != text(other) {
            Some("other settings in its experiment file".to_owned())
        } else {
            let changed = self.inputs.iter().find(|(name, digest)| other.inputs.get(*name) != Some(digest));
            changed.map(|(name, _)| format!("other contents in {name}"))
        }
    }

    pub fn shard_difference(&self, other: &Self) -> Option<String> {
        (self.shard != other.shard)
            .then(|| self.shard.map_or("no --shard".to_owned(), |shard| format!("--shard {shard}")))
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
