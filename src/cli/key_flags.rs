//! The flags that name keys, and reading them with a progress bar.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::output;
use crate::error::{Context, Result, bail, error};
use crate::group;
use crate::probe::Probe;
use crate::spec::Spec;
use crate::text::{counted, grouped, printable};
use crate::trial::Trial;
use crate::workload::file::{Dialect, FileSummary, KeyCounter, scan};
use crate::workload::{KeySource, Workload};

#[derive(Args)]
#[command(next_help_heading = "Keys")]
pub(super) struct KeyFlags {
    /// Key lists, tables, logs or traces, plain, gzip or zstd; - is standard input; may be repeated
    #[arg(long, value_name = "FILE|-", num_args = 1.., group = "key_source")]
    keys: Vec<PathBuf>,
    /// One of the key formats in `shardlab list`, where the file does not tell
    #[arg(long, value_name = "FORMAT", requires = "keys")]
    keys_format: Option<String>,
    /// Count broken rows and go on
    #[arg(long, requires = "keys")]
    skip_bad_rows: bool,
    /// Generated keys, such as zipf:keys=100000
    #[arg(long, value_name = "SPEC", group = "key_source")]
    workload: Option<String>,
}

/// The keys that a command was given, and where they came from.
pub(super) struct Keys {
    workload: Workload,
    /// It is empty for a workload that was named by its spec.
    files: Vec<KeyFile>,
}

struct KeyFile {
    name: String,
    summary: FileSummary,
}

/// The `input` of a command's JSON.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Input {
    Workload { workload: String, keys: u64 },
    Files { format: String, rows: u64, keyless: u64, skipped: u64, keys: u64, requests: Option<u64> },
}

/// A command's JSON is its answer, and what was read.
#[derive(Serialize)]
pub(super) struct WithInput<'a, Answer> {
    input: Option<Input>,
    #[serde(flatten)]
    answer: &'a Answer,
}

impl<'a, Answer> WithInput<'a, Answer> {
    pub fn new(keys: Option<&Keys>, answer: &'a Answer) -> Self {
        Self { input: keys.map(Keys::input), answer }
    }
}

impl KeyFlags {
    fn workload(&self) -> Result<Option<Workload>> {
        let Some(spec) = &self.workload else { return Ok(None) };
        let workload: Workload = spec.parse().at("--workload")?;
        for warning in workload.warnings() {
            output::tell("warning", warning);
        }
        Ok(Some(workload))
    }

    fn read_files(
        &self,
        mut read: impl FnMut(&mut dyn Read, &Dialect) -> Result<FileSummary>,
    ) -> Result<Vec<KeyFile>> {
        let format = self.keys_format.as_deref().unwrap_or("auto");
        let dialect = Dialect::from_flags(format, self.skip_bad_rows).at("--keys-format")?;
        let mut seen = HashSet::new();
        for path in &self.keys {
            if !seen.insert(path.canonicalize().unwrap_or(path.clone())) {
                bail!("--keys names {} twice, which would double its requests; keep one", path.display());
            }
        }
        let mut files = Vec::new();
        for path in &self.keys {
            let name =
                if path.as_os_str() == "-" { "standard input".into() } else { path.display().to_string() };
            if name.parse::<f64>().is_ok() && !path.exists() {
                bail!("--keys names a file; for generated keys use --workload uniform:keys={name}");
            }
            let summary = with_progress(path, &name, |input| read(input, &dialect)).at(&name)?;
            for warning in &summary.warnings {
                output::tell("warning", format_args!("{name}: {warning}"));
            }
            files.push(KeyFile { name, summary });
        }
        Ok(files)
    }

    /// Returns the distinct keys with their weights, or `None` if no flag names any.
    pub fn load(&self) -> Result<Option<Keys>> {
        if let Some(workload) = self.workload()? {
            return Keys::of_workload(workload).map(Some).at("--workload");
        }
        if self.keys.is_empty() {
            return Ok(None);
        }
        let mut counter = KeyCounter::new();
        let files = self.read_files(|input, dialect| counter.read(input, dialect))?;
        let names: Vec<&str> = files.iter().map(|file| &*file.name).collect();
        let workload = Workload::stored("file".parse()?, counter.finish().at(names.join(", "))?);
        Ok(Some(Keys { workload, files }))
    }

    /// How many keys `--workload` makes, where that is known without reading a file.
    pub fn generated_count(&self) -> u64 {
        let spec = self.workload.as_deref().and_then(|text| text.parse::<Spec>().ok());
        let generated = spec.filter(|spec| !spec.options.contains_key("path"));
        let workload = generated.and_then(|spec| Workload::from_spec_in(&spec, &Default::default()).ok());
        workload.map_or(0, |workload| workload.keys().count())
    }

    /// Streams the keys in order, with their repeats.
    pub fn for_each(&self, trial: Trial, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if let Some(workload) = self.workload()? {
            return workload.keys().try_for_each(trial, visit);
        }
        let stream = |input: &mut dyn Read, dialect: &_| {
            scan(input, dialect, |batch| batch.iter().try_for_each(|row| visit(row.0)))
        };
        self.read_files(stream).map(drop)
    }
}

fn with_progress<T>(path: &Path, name: &str, read: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
    let (input, length): (Box<dyn Read>, u64) = if path.as_os_str() == "-" {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        (Box::new(file), length)
    };
    let template =
        if length > 0 { "{msg} {wide_bar} {percent}%, {eta} left" } else { "{msg}: {decimal_bytes}" };
    let style = ProgressStyle::with_template(template).map_err(|cause| error!("{cause}"))?;
    let bar = ProgressBar::new(length).with_style(style).with_message(printable(name));
    let outcome = read(&mut bar.wrap_read(input));
    bar.finish_and_clear();
    outcome
}

/// Returns a probe of the keys, or without them of the hash space alone.
pub(super) fn probe(keys: Option<&Keys>, trial: Trial) -> Probe<'_> {
    keys.map_or_else(|| Probe::without_keys(trial), |keys| Probe::new(&keys.workload, trial))
}

/// Returns what was read, a line at a time.
pub(super) fn describe(keys: Option<&Keys>) -> Vec<String> {
    let Some(keys) = keys else { return Vec::new() };
    let mut in_all = counted(keys.workload.keys().count(), "distinct key");
    if keys.files.is_empty() {
        return vec![format!("{in_all} from {}", keys.workload)];
    }
    if let Some(requests) = keys.requests() {
        in_all += &format!(", {}", counted(requests, "request"));
    }
    keys.files.iter().map(KeyFile::describe).chain([in_all]).collect()
}

impl KeyFile {
    fn describe(&self) -> String {
        let FileSummary { format, rows, keyless, skipped, .. } = self.summary;
        let mut line = format!("{}: read as `{format}`, {}", self.name, counted(rows, "row"));
        if keyless > 0 {
            line += &format!(", {} without a key", grouped(keyless));
        }
        if skipped > 0 {
            line += &format!(", {} more broken and skipped", grouped(skipped));
        }
        line
    }
}

impl Keys {
    /// Refuses a workload that is too large to hold.
    pub fn of_workload(workload: Workload) -> Result<Self> {
        workload.keys().check_fits_in_memory()?;
        Ok(Self { workload, files: Vec::new() })
    }

    fn requests(&self) -> Option<u64> {
        let KeySource::Stored(keys) = self.workload.keys() else { return None };
        Some(keys.requests.as_ref()?.iter().sum())
    }

    fn input(&self) -> Input {
        let keys = self.workload.keys().count();
        if self.files.is_empty() {
            return Input::Workload { workload: self.workload.to_string(), keys };
        }
        let summaries = || self.files.iter().map(|file| &file.summary);
        let formats = group::by_key(summaries(), |summary| summary.format);
        Input::Files {
            format: formats.iter().map(|(format, _)| *format).collect::<Vec<_>>().join(","),
            rows: summaries().map(|summary| summary.rows).sum(),
            keyless: summaries().map(|summary| summary.keyless).sum(),
            skipped: summaries().map(|summary| summary.skipped).sum(),
            keys,
            requests: self.requests(),
        }
    }
}
