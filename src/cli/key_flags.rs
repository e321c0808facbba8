//! The flags that name keys, and reading them with a progress bar.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::output;
use crate::error::{Context, Result, bail, error};
use crate::group;
use crate::probe::Probe;
use crate::spec::Spec;
use crate::text::{counted, grouped, key_text, printable};
use crate::trial::Trial;
use crate::workload::file::{
    Assumed, Batch, Dialect, FileSummary, KeyCounter, KeySet, Proxy, in_reading_order, scan,
};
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
    /// Whether the workload was named by its spec, rather than read from `--keys`.
    is_from_spec: bool,
}

/// The `input` of a command's JSON.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Input {
    Workload {
        workload: String,
        keys: u64,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        files: Vec<FileInput>,
    },
    Files {
        format: String,
        rows: u64,
        keyless: u64,
        skipped: u64,
        keys: u64,
        requests: Option<u64>,
        /// This is `None` if no file has sizes.
        keys_without_size: Option<u64>,
        files: Vec<FileInput>,
    },
}

/// What was taken from one file, as it stands in the JSON.
#[derive(Serialize)]
pub(super) struct FileInput {
    name: String,
    format: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    rows: u64,
    keyless: u64,
    skipped: u64,
    keys: u64,
    requests: Option<u64>,
    sizes: bool,
    not_hashed: u64,
    in_doubt: u64,
    compared: u64,
    disagreeing: u64,
    assumed: Option<Assumed>,
    sample: Vec<String>,
    warnings: Vec<String>,
}

impl FileInput {
    fn new(file: &FileSummary) -> Self {
        Self {
            name: file.name.clone(),
            format: file.format,
            field: file.field.clone(),
            rows: file.rows,
            keyless: file.keyless,
            skipped: file.skipped,
            keys: file.keys,
            requests: file.requests,
            sizes: file.has_sizes(),
            not_hashed: file.routing.not_hashed,
            in_doubt: file.routing.in_doubt,
            compared: file.routing.compared,
            disagreeing: file.routing.disagreeing,
            assumed: file.assumed,
            sample: file.sample().iter().map(|key| key_text(key)).collect(),
            warnings: file.warnings.clone(),
        }
    }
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

    fn dialect(&self, proxy: Option<&Arc<Proxy>>) -> Result<Dialect> {
        let format = self.keys_format.as_deref().unwrap_or("auto");
        Ok(Dialect::from_flags(format, self.skip_bad_rows).at("--keys-format")?.under_proxy(proxy))
    }

    /// Returns each file with its name, in the order of the flags. Each moves the bar as it is read.
    fn open_files(&self, bar: &ProgressBar) -> Result<Vec<(String, Box<dyn Read>)>> {
        let mut seen = HashSet::new();
        let mut files: Vec<(String, Box<dyn Read>)> = Vec::new();
        for path in &self.keys {
            if !seen.insert(path.canonicalize().unwrap_or(path.clone())) {
                bail!("--keys names {} twice, which would double its requests; keep one", path.display());
            }
            let name = name_of(path);
            if name.parse::<f64>().is_ok() && !path.exists() {
                bail!("--keys names a file; for generated keys use --workload uniform:keys={name}");
            }
            if path.as_os_str() == "-" {
                files.push((name, Box::new(bar.wrap_read(io::stdin()))));
            } else {
                let file = File::open(path).at(&name)?;
                bar.inc_length(file.metadata().at(&name)?.len());
                files.push((name, Box::new(bar.wrap_read(file))));
            }
        }
        let has_length = bar.length() > Some(0);
        let template =
            if has_length { "{msg} {wide_bar} {percent}%, {eta} left" } else { "{msg}: {decimal_bytes}" };
        bar.set_style(ProgressStyle::with_template(template).map_err(|cause| error!("{cause}"))?);
        Ok(files)
    }

    /// Returns the distinct keys with their weights, or `None` if no flag names any.
    pub fn load(&self, proxy: Option<&Arc<Proxy>>) -> Result<Option<Keys>> {
        self.load_watching(proxy, false, |_| Ok(()))
    }

    /// Does what [`Self::load`] does, and shows `watch` the rows, with their times if it `needs_times`.
    pub fn load_watching(
        &self,
        proxy: Option<&Arc<Proxy>>,
        needs_times: bool,
        mut watch: impl FnMut(&Batch) -> Result<()>,
    ) -> Result<Option<Keys>> {
        if let Some(workload) = self.workload()? {
            return Keys::of_workload(workload).map(Some).at("--workload");
        }
        if self.keys.is_empty() {
            return Ok(None);
        }
        let mut counter = KeyCounter::new();
        let dialect = self.dialect(proxy)?.reading_times(needs_times);
        let bar = progress_bar();
        for (name, input) in in_reading_order(self.open_files(&bar)?, &dialect) {
            bar.set_message(printable(&name));
            counter.read_and_watch(&name, input, &dialect, &mut watch).at(&name)?;
        }
        drop(bar);
        let names: Vec<String> = self.keys.iter().map(|path| name_of(path)).collect();
        let mut keys = counter.finish().at(names.join(", "))?;
        keys.files.sort_by_key(|file| names.iter().position(|name| *name == file.name));
        for file in &keys.files {
            warn_of(&file.name, file);
            if keys.doubts.is_empty() && file.could_be_loads() {
                let advice = "if these rows are the measured loads of nodes, not keys, give the file to `shardlab check --loads`";
                output::tell("warning", format_args!("{}: {advice}", file.name));
            }
        }
        if !keys.doubts.is_empty() {
            output::warn_once(&keys.doubts.join(" "));
        }
        if let Some(missing) = missing_sizes(&keys) {
            output::tell("warning", format_args!("{missing}; give a size for every key"));
        }
        Ok(Some(Keys { workload: Workload::stored("file".parse()?, keys), is_from_spec: false }))
    }

    pub fn file_count(&self) -> usize {
        self.keys.len()
    }

    pub fn reads_standard_input(&self) -> bool {
        self.keys.iter().any(|path| path.as_os_str() == "-")
    }

    pub fn is_given(&self) -> bool {
        !self.keys.is_empty() || self.workload.is_some()
    }

    /// How many keys `--workload` makes, where that is known without reading a file.
    pub fn generated_count(&self) -> u64 {
        let spec = self.workload.as_deref().and_then(|text| text.parse::<Spec>().ok());
        let generated = spec.filter(|spec| !spec.options.contains_key("path"));
        let workload = generated.and_then(|spec| Workload::from_spec_in(&spec, &Default::default()).ok());
        workload.map_or(0, |workload| workload.keys().count())
    }

    /// Streams the keys in order, with their repeats.
    pub fn for_each(
        &self,
        trial: Trial,
        proxy: Option<&Arc<Proxy>>,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        if let Some(workload) = self.workload()? {
            return workload.keys().try_for_each(trial, visit);
        }
        let dialect = self.dialect(proxy)?;
        let bar = progress_bar();
        for (name, input) in self.open_files(&bar)? {
            bar.set_message(printable(&name));
            let summary =
                scan(input, &dialect, |batch| batch.iter().try_for_each(|row| visit(row.0))).at(&name)?;
            bar.suspend(|| warn_of(&name, &summary));
        }
        Ok(())
    }
}

fn name_of(path: &Path) -> String {
    if path.as_os_str() == "-" { "standard input".into() } else { path.display().to_string() }
}

fn progress_bar() -> ProgressBar {
    ProgressBar::new(0).with_finish(ProgressFinish::AndClear)
}

fn warn_of(name: &str, file: &FileSummary) {
    for warning in file.routing.reservations.iter().chain(&file.warnings) {
        output::tell("warning", format_args!("{name}: {warning}"));
    }
}

/// Says how many keys have no size, if some have one and others do not.
fn missing_sizes(keys: &KeySet) -> Option<String> {
    if keys.bytes.is_none() || keys.keys_without_size == 0 {
        return None;
    }
    Some(format!(
        "{} of the {} keys {} no known size, so the bytes are those of the rest",
        grouped(keys.keys_without_size),
        grouped(keys.len() as u64),
        if keys.keys_without_size == 1 { "has" } else { "have" }
    ))
}

/// Returns a probe of the keys, or without them of the hash space alone.
pub(super) fn probe(keys: Option<&Keys>, trial: Trial) -> Probe<'_> {
    keys.map_or_else(|| Probe::without_keys(trial), |keys| Probe::new(&keys.workload, trial))
}

/// Returns what must be said of the logs before any verdict, a paragraph at a time.
pub(super) fn reservations(keys: Option<&Keys>) -> Vec<String> {
    let mut paragraphs = Vec::new();
    for file in keys.map_or(&[][..], Keys::files) {
        paragraphs.extend(file.routing.reservations.iter().map(|text| format!("In {}, {text}.", file.name)));
    }
    paragraphs
}

/// Returns why no limit can be judged on these keys, if that is so.
pub(super) fn blind_spot(keys: Option<&Keys>) -> Option<String> {
    let file = keys?.files().iter().find(|file| file.routing.is_unreliable())?;
    let why = if file.routing.in_doubt > 0 { "has lines in doubt" } else { "disagrees with the config" };
    Some(format!("the limit cannot be judged, since {} {why}", file.name))
}

/// Returns what was read, a line at a time.
pub(super) fn describe(keys: Option<&Keys>) -> Vec<String> {
    let Some(keys) = keys else { return Vec::new() };
    let mut lines: Vec<String> = keys.files().iter().map(describe_file).collect();
    let mut in_all = counted(keys.workload.keys().count(), "distinct key");
    if keys.is_from_spec {
        in_all += &format!(" from {}", keys.workload);
    } else if let Some(requests) = keys.requests() {
        in_all += &format!(", {}", counted(requests, "request"));
    }
    lines.push(in_all);
    lines.extend(keys.stored().and_then(missing_sizes));
    lines
}

fn describe_file(file: &FileSummary) -> String {
    let field = file.field.as_ref().map_or(String::new(), |field| format!(":field={field}"));
    let mut line = format!("{}: read as `{}{field}`, {}", file.name, file.format, counted(file.rows, "row"));
    let routing = &file.routing;
    if routing.not_hashed > 0 {
        line += &format!(", {} that the proxy did not hash", grouped(routing.not_hashed));
    }
    if file.keyless > routing.not_hashed {
        line += &format!(", {} without a key", grouped(file.keyless - routing.not_hashed));
    }
    if routing.compared > 0 {
        line += &format!(
            ", {} that name the server which the config gives",
            grouped(routing.compared - routing.disagreeing)
        );
    }
    if file.skipped > 0 {
        line += &format!(", {} more broken and skipped", grouped(file.skipped));
    }
    if file.keys == 0 {
        return line + ". It gives no keys.";
    }
    line += match file.assumed {
        Some(Assumed::Log) => ", assumed to be a log with a request on each",
        Some(Assumed::Inventory) => ", assumed to be an inventory",
        None => "",
    };
    let sizes = if file.has_sizes() { " with sizes" } else { "" };
    let requests = file.requests.map_or("no requests".to_owned(), |requests| counted(requests, "request"));
    format!(
        "{line}. It gives {}{sizes} and {requests}, starting with {}.",
        counted(file.keys, "key"),
        file.examples()
    )
}

impl Keys {
    /// Refuses a workload that is too large to hold.
    pub fn of_workload(workload: Workload) -> Result<Self> {
        workload.keys().check_fits_in_memory()?;
        Ok(Self { workload, is_from_spec: true })
    }

    fn stored(&self) -> Option<&KeySet> {
        let KeySource::Stored(keys) = self.workload.keys() else { return None };
        Some(keys)
    }

    pub fn files(&self) -> &[FileSummary] {
        self.stored().map_or(&[], |keys| &keys.files)
    }

    fn requests(&self) -> Option<u64> {
        Some(self.stored()?.requests.as_ref()?.iter().sum())
    }

    fn input(&self) -> Input {
        let keys = self.workload.keys().count();
        let files = self.files().iter().map(FileInput::new).collect();
        if self.is_from_spec {
            return Input::Workload { workload: self.workload.to_string(), keys, files };
        }
        let summaries = || self.files().iter();
        let formats = group::by_key(summaries(), |summary| summary.format);
        let with_sizes = self.stored().filter(|keys| keys.bytes.is_some());
        Input::Files {
            format: formats.iter().map(|(format, _)| *format).collect::<Vec<_>>().join(","),
            rows: summaries().map(|summary| summary.rows).sum(),
            keyless: summaries().map(|summary| summary.keyless).sum(),
            skipped: summaries().map(|summary| summary.skipped).sum(),
            keys,
            requests: self.requests(),
            keys_without_size: with_sizes.map(|keys| keys.keys_without_size),
            files,
        }
    }
}
