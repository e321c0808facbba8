//! Distinct keys, and how often each is asked for.

mod blocks;
pub mod file;
mod key_writer;
mod keys;
mod measure;
mod popularity;
#[cfg(test)]
mod tests;
mod trial_keys;

use std::fmt::{self, Display};
use std::fs::File;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

pub use keys::KeySource;
pub use measure::Measure;
pub use popularity::{Skew, Weights};
pub use trial_keys::{TrialKeys, Weighting};

use crate::error::{Context, Error, Result, unknown};
use crate::files::Files;
use crate::limits;
use crate::spec::{OptionInfo, Options, Spec, option, whole_number};
use crate::trial::Trial;
use file::{Dialect, KeyCounter, KeyRecord, KeySet};
use popularity::Popularity;

/// A `WorkloadKind` is a name that a workload's spec can start with, and the options that it takes.
pub struct WorkloadKind {
    pub name: &'static str,
    pub summary: &'static str,
    pub options: &'static [OptionInfo],
}

const KEYS: OptionInfo = option("keys", "1000000", "how many distinct keys");
const KEY: OptionInfo = option("key", "user:{i}", "a template with {i} (sequential) or {uuid}");
const REQUESTS: OptionInfo =
    option("requests", "", "sample this many requests; else keys weigh their exact odds");

pub const KINDS: &[WorkloadKind] = &[
    WorkloadKind {
        name: "uniform",
        summary: "every key is equally popular",
        options: &[KEYS, KEY, REQUESTS],
    },
    WorkloadKind {
        name: "zipf",
        summary: "the key of rank j is asked for in proportion to 1 / j^exponent",
        options: &[KEYS, KEY, REQUESTS, option("exponent", "0.99", "the skew, from 0")],
    },
    WorkloadKind { name: "file", summary: "real keys, the same in every trial", options: file::OPTIONS },
];

/// A `Workload` is a set of keys with their popularity. It is parsed from a spec such as
/// `zipf:keys=100000,exponent=1.2`, and prints as its canonical spec.
#[derive(Clone, Debug)]
pub struct Workload {
    spec: Spec,
    keys: KeySource,
    /// Requests are left out where every key has just one, since they would only repeat the count of keys.
    weightings: Vec<Weighting>,
    warnings: Vec<String>,
}

impl Workload {
    /// Makes a workload of keys in memory, as if each were a line of a file in the format `lines`.
    ///
    /// A repeated key is another request. An empty key is passed over, as a blank line is; use
    /// [`Workload::from_counts`] to include it. The workload prints as `file`.
    ///
    /// ```
    /// # use shardlab_core as shardlab;
    /// let workload = shardlab::Workload::from_keys(["user:1", "user:2", "user:1"])?;
    /// assert_eq!(workload.to_string(), "file");
    /// # Ok::<(), shardlab::Error>(())
    /// ```
    pub fn from_keys(keys: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Self> {
        let keys = keys.into_iter().filter(|key| !key.as_ref().is_empty());
        Self::from_records(keys.map(|key| (key, KeyRecord::ONE_REQUEST)))
    }

    /// Makes a workload of rows `(key, requests, bytes)`, as if they were a table with those columns.
    ///
    /// The requests of a repeated key add up, and its size is the largest given. Give 0 bytes where
    /// sizes are not known. The workload prints as `file`.
    ///
    /// ```
    /// # use shardlab_core as shardlab;
    /// let workload = shardlab::Workload::from_counts([("user:1", 900, 64), ("user:2", 3, 4096)])?;
    /// # Ok::<(), shardlab::Error>(())
    /// ```
    pub fn from_counts(rows: impl IntoIterator<Item = (impl AsRef<[u8]>, u64, u64)>) -> Result<Self> {
        Self::from_records(
            rows.into_iter().map(|(key, requests, bytes)| (key, KeyRecord { requests, bytes })),
        )
    }

    fn from_records(rows: impl Iterator<Item = (impl AsRef<[u8]>, KeyRecord)>) -> Result<Self> {
        let mut counter = KeyCounter::new();
        counter.extend(rows)?;
        Ok(Self::stored("file".parse()?, counter.finish()?))
    }

    #[doc(hidden)]
    pub fn from_spec_in(spec: &Spec, files: &Files) -> Result<Self> {
        let Some(kind) = KINDS.iter().find(|kind| kind.name == spec.kind) else {
            return Err(unknown("workload", &spec.kind, KINDS.iter().map(|kind| kind.name)));
        };
        let mut options = Options::new(spec, kind.options, files)?;
        if kind.name == "file" {
            return Self::from_file(options);
        }
        let count = options.integer("keys", 1..=limits::KEYS)?;
        let keys = options.text("key", |template| KeySource::generated(template, count))?;
        let requests = options.read("requests", |text| match text {
            "" => Ok((None, String::new())),
            _ => whole_number(text, 1..=limits::REQUESTS).map(|count| (Some(count), count.to_string())),
        })?;
        let is_zipf = kind.name == "zipf";
        let exponent = if is_zipf { options.number("exponent", 0.0..=1e6)? } else { 0.0 };
        let mut weightings = Vec::new();
        if is_zipf || requests.is_some() {
            weightings.push(Weighting::Drawn(Arc::new(Popularity::new(count, exponent, requests))));
        }
        Ok(Self { spec: options.into_canonical(), keys, weightings, warnings: Vec::new() })
    }

    fn from_file(mut options: Options) -> Result<Self> {
        let dialect = Dialect::from_options(&mut options)?;
        let (keys, warnings) = options.file("path", |path| read_keys(path, &dialect).in_file(path))?;
        Ok(Self { warnings, ..Self::stored(options.into_canonical(), keys) })
    }

    #[doc(hidden)]
    pub fn stored(spec: Spec, keys: KeySet) -> Self {
        let mut weightings = Vec::new();
        if let Some(requests) = &keys.requests
            && requests.iter().any(|&count| count != 1)
        {
            weightings.push(Weighting::Counted(Measure::Requests, requests.clone()));
        }
        if let Some(bytes) = &keys.bytes {
            weightings.push(Weighting::Counted(Measure::Bytes, bytes.clone()));
        }
        Self { spec, keys: KeySource::Stored(Arc::new(keys)), weightings, warnings: Vec::new() }
    }

    /// Returns the keys and weights of one trial.
    #[doc(hidden)]
    pub fn trial_keys(&self, trial: Trial) -> TrialKeys {
        TrialKeys::new(&self.keys, &self.weightings, trial)
    }

    /// Returns what the user should know of how its file was read.
    #[doc(hidden)]
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    #[doc(hidden)]
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    #[doc(hidden)]
    pub fn keys(&self) -> &KeySource {
        &self.keys
    }

    #[doc(hidden)]
    pub fn weightings(&self) -> &[Weighting] {
        &self.weightings
    }
}

/// Returns the distinct keys of a file, and the warnings about how it was read.
fn read_keys(path: &Path, dialect: &Dialect) -> Result<(KeySet, Vec<String>)> {
    let mut counter = KeyCounter::new();
    counter.read(&path.display().to_string(), File::open(path)?, dialect)?;
    let keys = counter.finish()?;
    let warnings = keys.files.iter().flat_map(|file| &file.warnings).chain(&keys.doubts).cloned().collect();
    Ok((keys, warnings))
}

impl FromStr for Workload {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_spec_in(&text.parse()?, &Files::default())
    }
}

impl Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spec.fmt(f)
    }
}
