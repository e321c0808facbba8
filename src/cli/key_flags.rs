//! The flags that name keys, and reading them with a progress bar.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::output;
use crate::diagnose::Sample;
use crate::error::{Context, Result, bail, error};
use crate::spec::Spec;
use crate::text::{counted, grouped, printable};
use crate::trial::Trial;
use crate::workload::file::{Dialect, FileSummary, KeyCounter, scan};
use crate::workload::{Measure, Workload};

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

/// The keys that a command was given.
pub(super) struct Keys {
    pub sample: Sample,
    origin: Origin,
}

enum Origin {
    Workload(String),
    /// Each one's name, and what it held.
    Files(Vec<(String, FileSummary)>),
}

impl KeyFlags {
    fn workload(&self) -> Result<Option<Workload>> {
        let workload: Option<Workload> =
            self.workload.as_deref().map(str::parse).transpose().at("--workload")?;
        workload.iter().flat_map(Workload::warnings).for_each(|warning| output::tell("warning", warning));
        Ok(workload)
    }

    fn read_files(
        &self,
        mut read: impl FnMut(&mut dyn Read, &Dialect) -> Result<FileSummary>,
    ) -> Result<Vec<(String, FileSummary)>> {
        let format = self.keys_format.as_deref().unwrap_or("auto");
        let dialect = Dialect::from_flags(format, self.skip_bad_rows).at("--keys-format")?;
        let homes: Vec<PathBuf> =
            self.keys.iter().map(|path| path.canonicalize().unwrap_or(path.clone())).collect();
        if let Some(index) = (0..homes.len()).find(|&index| homes[..index].contains(&homes[index])) {
            bail!(
                "--keys names {} twice, which would double its requests; keep one",
                self.keys[index].display()
            );
        }
        let read_one = |path: &PathBuf| {
            let name =
                if path.as_os_str() == "-" { "standard input".into() } else { path.display().to_string() };
            if name.parse::<f64>().is_ok() && !path.exists() {
                bail!("--keys names a file; for generated keys use --workload uniform:keys={name}");
            }
            let summary = with_progress(path, &name, |input| read(input, &dialect)).at(&name)?;
            summary
                .warnings
                .iter()
                .for_each(|warning| output::tell("warning", format_args!("{name}: {warning}")));
            Ok((name, summary))
        };
        self.keys.iter().map(read_one).collect()
    }

    /// The distinct keys with their weights; `None` if no flag names any.
    pub fn load(&self, trial: Trial) -> Result<Option<Keys>> {
        if let Some(workload) = self.workload()? {
            return Keys::generated(&workload, trial).map(Some).at("--workload");
        } else if self.keys.is_empty() {
            return Ok(None);
        }
        let mut counter = KeyCounter::new();
        let files = self.read_files(|input, dialect| counter.read(input, dialect))?;
        let names: Vec<&str> = files.iter().map(|file| &*file.0).collect();
        let workload = Workload::stored("file".parse()?, counter.finish().at(names.join(", "))?);
        Ok(Some(Keys { sample: Sample::new(&workload, trial)?, origin: Origin::Files(files) }))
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

impl Keys {
    pub fn generated(workload: &Workload, trial: Trial) -> Result<Self> {
        Ok(Self { sample: Sample::new(workload, trial)?, origin: Origin::Workload(workload.to_string()) })
    }

    fn requests(&self) -> Option<u64> {
        self.sample.keys.requests.as_ref().map(|requests| requests.iter().sum())
    }

    /// The columns of CSV and JSON. Where files name each key once, `keys` is repeated as `requests`.
    pub fn columns<T: Copy>(
        keys: Option<&Self>,
        measured: impl Iterator<Item = (Measure, T)>,
    ) -> Vec<(Measure, T)> {
        let mut columns: Vec<_> = measured.collect();
        let place = |measure| columns.iter().position(|column| column.0 == measure);
        if let (Some(at), None, Some(_)) =
            (place(Measure::Keys), place(Measure::Requests), keys.and_then(Self::requests))
        {
            columns.insert(at + 1, (Measure::Requests, columns[at].1));
        }
        columns
    }

    /// What was read, a line at a time.
    pub fn describe(&self) -> Vec<String> {
        let keys = counted(self.sample.keys.len() as u64, "distinct key");
        let files = match &self.origin {
            Origin::Files(files) => files,
            Origin::Workload(workload) => return vec![format!("{keys} from {workload}")],
        };
        let file = |(name, summary): &(String, FileSummary)| {
            let left_out = [(summary.keyless, "without a key"), (summary.skipped, "more broken and skipped")];
            let left_out = left_out
                .iter()
                .filter(|part| part.0 > 0)
                .map(|(rows, why)| format!(", {} {why}", grouped(*rows)));
            format!(
                "{name}: read as `{}`, {}{}",
                summary.format,
                counted(summary.rows, "row"),
                left_out.collect::<String>()
            )
        };
        let requests = self.requests().map(|requests| format!(", {}", counted(requests, "request")));
        files.iter().map(file).chain([keys + &requests.unwrap_or_default()]).collect()
    }

    pub fn as_json(&self) -> Value {
        let keys = self.sample.keys.len();
        let files = match &self.origin {
            Origin::Files(files) => files,
            Origin::Workload(workload) => return json!({ "workload": workload, "keys": keys }),
        };
        let sum = |count: fn(&FileSummary) -> u64| files.iter().map(|file| count(&file.1)).sum::<u64>();
        let formats = crate::group::by_key(files, |file| file.1.format);
        json!({
            "format": formats.iter().map(|group| group.0).collect::<Vec<_>>().join(","),
            "rows": sum(|summary| summary.rows),
            "keyless": sum(|summary| summary.keyless),
            "skipped": sum(|summary| summary.skipped),
            "keys": keys,
            "requests": self.requests(),
        })
    }
}
