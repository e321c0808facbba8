//! Distinct keys, and how often each is asked for.

mod blocks;
mod drift;
pub mod file;
mod key_writer;
mod keys;
mod measure;
mod popularity;
mod request;
mod sizes;
mod stream;
#[cfg(test)]
mod tests;
mod trial_keys;
mod zipf;

use std::fmt::{self, Display};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

pub use keys::KeySource;
pub use measure::Measure;
pub use popularity::{Skew, Weights};
pub use request::Request;
pub use stream::{Stream, chances};
pub use trial_keys::{TrialKeys, Weighting};

use crate::error::{Context, Error, Result, bail, unknown};
use crate::files::Files;
use crate::limits;
use crate::spec::{OptionInfo, Options, Spec, choose, option, whole_number};
use crate::trial::Trial;
use drift::Drift;
use file::{Dialect, Keeping, KeyCounter, KeyRecord, KeySet, RequestLog};
use popularity::Popularity;
use sizes::Sizes;

/// A `WorkloadKind` is a name that a workload's spec can start with, and the options that it takes.
pub struct WorkloadKind {
    pub name: &'static str,
    pub summary: &'static str,
    pub options: &'static [OptionInfo],
}

const KEYS: OptionInfo = option("keys", "1000000", "how many distinct keys");
const KEY: OptionInfo = option("key", "user:{i}", "a template with {i} (sequential) or {uuid}");
const REQUESTS: OptionInfo = option(
    "requests",
    "",
    "sample this many requests; else keys weigh their exact odds, and a replay draws 10 a key",
);
const BYTES: OptionInfo = option("bytes", "", "give each key a size, with this mean");
const BYTES_SIGMA: OptionInfo =
    option("bytes_sigma", "", "the standard deviation of a size's logarithm; by default all sizes are equal");

pub const KINDS: &[WorkloadKind] = &[
    WorkloadKind {
        name: "uniform",
        summary: "every key is equally popular",
        options: &[KEYS, KEY, REQUESTS, BYTES, BYTES_SIGMA],
    },
    WorkloadKind {
        name: "zipf",
        summary: "the key of rank j is asked for in proportion to 1 / j^exponent",
        options: &[
            KEYS,
            KEY,
            REQUESTS,
            option("exponent", "0.99", "the skew, from 0"),
            BYTES,
            BYTES_SIGMA,
            option("drift_every", "", "in a replay, some keys swap their ranks after every so many requests"),
            option("drift_share", "", "the share of the ranks that are then shuffled; by default 0.1"),
        ],
    },
    WorkloadKind {
        name: "file",
        summary: "real keys; unless they are salted, the same in every trial",
        options: file::OPTIONS,
    },
];

/// A `Workload` is a set of keys with their popularity. It is parsed from a spec such as
/// `zipf:keys=100000,exponent=1.2`, and prints as its canonical spec.
#[derive(Clone, Debug)]
pub struct Workload {
    spec: Spec,
    keys: KeySource,
    /// Requests are left out where every key has just one, since they would only repeat the count of keys.
    weightings: Vec<Weighting>,
    drift: Option<Drift>,
    /// The file of a spec that names one.
    file: Option<Arc<KeyFile>>,
    warnings: Vec<String>,
}

/// A key file is read again if the order of its requests is needed, which is only for a replay.
struct KeyFile {
    path: PathBuf,
    dialect: Dialect,
    log: OnceLock<Result<Option<Arc<RequestLog>>>>,
}

impl fmt::Debug for KeyFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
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
        Self::from_records(keys.map(|key| (key, KeyRecord::ONE_REQUEST)), Keeping::Nothing)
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
            Keeping::Nothing,
        )
    }

    /// Makes a workload of requests `(key, bytes)`, and keeps their order for a replay. Give 0 bytes where sizes
    /// are not known. The workload prints as `file`.
    ///
    /// ```
    /// # use shardlab_core as shardlab;
    /// let workload = shardlab::Workload::from_requests([("user:1", 64), ("user:2", 4096), ("user:1", 64)])?;
    /// # Ok::<(), shardlab::Error>(())
    /// ```
    pub fn from_requests(requests: impl IntoIterator<Item = (impl AsRef<[u8]>, u64)>) -> Result<Self> {
        let rows = requests.into_iter().map(|(key, bytes)| (key, KeyRecord { requests: 1, bytes }));
        Self::from_records(rows, Keeping::All)
    }

    fn from_records(
        rows: impl Iterator<Item = (impl AsRef<[u8]>, KeyRecord)>,
        keeping: Keeping,
    ) -> Result<Self> {
        let mut counter = KeyCounter::new(keeping);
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
        weightings.extend(Sizes::from_options(&mut options, count)?.map(Weighting::Sized));
        let drift = Drift::from_options(&mut options)?;
        Ok(Self { spec: options.into_canonical(), keys, weightings, drift, file: None, warnings: Vec::new() })
    }

    fn from_file(mut options: Options) -> Result<Self> {
        let dialect = Dialect::from_options(&mut options)?;
        let is_salted =
            options.read_or("salt", "false", |text| choose(text, &[("true", true), ("false", false)]))?;
        let (mut keys, path) = options
            .file("path", |path| Ok((read_keys(path, &dialect, Keeping::Nothing)?, path.to_owned())))?;
        let warnings =
            keys.files.iter().flat_map(|file| &file.warnings).chain(&keys.doubts).cloned().collect();
        keys.is_salted = is_salted;
        let file = Some(Arc::new(KeyFile { path, dialect, log: OnceLock::new() }));
        Ok(Self { warnings, file, ..Self::stored(options.into_canonical(), keys) })
    }

    /// Returns the requests in order, if they have one.
    #[doc(hidden)]
    pub fn log(&self) -> Result<Option<Arc<RequestLog>>> {
        let KeySource::Stored(keys) = &self.keys else { return Ok(None) };
        let Some(file) = &self.file else { return Ok(keys.log.clone()) };
        let read_again = || {
            let again = read_keys(&file.path, &file.dialect, Keeping::All)?;
            if !again.iter().eq(keys.iter()) {
                bail!(
                    "{} has changed since it was first read; use a copy that stays as it is",
                    file.path.display()
                );
            }
            Ok(again.log)
        };
        file.log.get_or_init(read_again).clone()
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
        Self {
            spec,
            keys: KeySource::Stored(Arc::new(keys)),
            weightings,
            drift: None,
            file: None,
            warnings: Vec::new(),
        }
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

fn read_keys(path: &Path, dialect: &Dialect, keeping: Keeping) -> Result<KeySet> {
    let mut counter = KeyCounter::new(keeping);
    counter.read(&path.display().to_string(), File::open(path).in_file(path)?, dialect).in_file(path)?;
    counter.finish().in_file(path)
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
