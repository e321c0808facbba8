//! The keys that a request is about, and what its answer says of them.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use shardlab_core::error::{Context, Result};
use shardlab_core::group;
use shardlab_core::input::is_standard_input;
use shardlab_core::notice::Notices;
use shardlab_core::text::{counted, grouped, key_text};
use shardlab_core::trial::Trial;
use shardlab_core::workload::file::{Assumed, FileSummary, Keeping, KeySet, Proxy};
use shardlab_core::workload::{KeySource, Workload};
use shardlab_import::key_files::KeyFiles;

use crate::probe::Probe;

/// These are the ways to give a request its keys.
#[derive(Clone, Default)]
pub enum Keys {
    /// Only the hash space is judged.
    #[default]
    None,
    /// The keys are read from files.
    Files(KeyFiles),
    /// They are generated, or are in memory already.
    Workload(Workload),
}

impl Keys {
    pub(super) fn reads_standard_input(&self) -> bool {
        matches!(self, Self::Files(files) if files.paths.iter().any(|path| is_standard_input(path)))
    }

    /// Reads the keys to count them. A log is read as `proxy` hashes it.
    pub(super) fn read(&self, proxy: Option<&Arc<Proxy>>, notices: &mut Notices) -> Result<ReadKeys> {
        self.read_keeping(Keeping::Nothing, proxy, notices)
    }

    /// Does the same, and keeps some of the order of a log's requests.
    pub(super) fn read_keeping(
        &self,
        keeping: Keeping,
        proxy: Option<&Arc<Proxy>>,
        notices: &mut Notices,
    ) -> Result<ReadKeys> {
        if matches!(self, Self::Workload(workload) if workload.drifts()) {
            notices.note(
                "only `shardlab replay` follows a drift; these counts are of the keys' popularity before it",
            );
        }
        self.read_in_order(keeping, false, proxy, notices)
    }

    pub(super) fn read_in_order(
        &self,
        keeping: Keeping,
        needs_times: bool,
        proxy: Option<&Arc<Proxy>>,
        notices: &mut Notices,
    ) -> Result<ReadKeys> {
        match self {
            Self::None => Ok(ReadKeys { workload: None, is_from_files: false }),
            Self::Files(files) => {
                ReadKeys::of_files(files.count(proxy, needs_times, keeping, None, notices)?, notices)
            }
            Self::Workload(workload) => {
                workload.warnings().iter().for_each(|warning| notices.warn(warning));
                workload.keys().check_fits_in_memory().at("--workload")?;
                Ok(ReadKeys { workload: Some(workload.clone()), is_from_files: false })
            }
        }
    }
}

/// These are a request's distinct keys, if it has any. They serialise as the `input` of its JSON.
pub struct ReadKeys {
    workload: Option<Workload>,
    is_from_files: bool,
}

impl ReadKeys {
    pub(super) fn of_files(keys: KeySet, notices: &mut Notices) -> Result<Self> {
        if let Some(missing) = missing_sizes(&keys) {
            notices.warn(format_args!("{missing}; give a size for every key"));
        }
        Ok(Self { workload: Some(Workload::stored("file".parse()?, keys)), is_from_files: true })
    }

    pub(super) fn workload(&self) -> Option<&Workload> {
        self.workload.as_ref()
    }

    pub(super) fn are_given(&self) -> bool {
        self.workload.is_some()
    }

    /// Returns a probe of the keys, or without them of the hash space alone.
    pub(super) fn probe(&self, trial: Trial) -> Probe<'_> {
        self.workload
            .as_ref()
            .map_or_else(|| Probe::without_keys(trial), |workload| Probe::new(workload, trial))
    }

    fn stored(&self) -> Option<&KeySet> {
        let KeySource::Stored(keys) = self.workload.as_ref()?.keys() else { return None };
        Some(keys)
    }

    fn files(&self) -> &[FileSummary] {
        self.stored().map_or(&[], |keys| &keys.files)
    }

    fn requests(&self) -> Option<u64> {
        Some(self.stored()?.requests.as_ref()?.iter().sum())
    }

    /// Returns what must be said of the logs before any verdict, a paragraph at a time.
    pub(super) fn reservations(&self) -> Vec<String> {
        let mut paragraphs = Vec::new();
        for file in self.files() {
            paragraphs
                .extend(file.routing.reservations.iter().map(|text| format!("In {}, {text}.", file.name)));
        }
        paragraphs
    }

    /// Returns the keys that the sentences about the files may hold.
    pub(crate) fn named_keys(&self) -> Vec<String> {
        let keys = self.files().iter().flat_map(|file| file.sample().iter().chain(&file.routing.named_key));
        keys.map(|key| key_text(key)).collect()
    }

    /// Returns why no limit can be judged on these keys, if that is so.
    pub(super) fn blind_spot(&self) -> Option<String> {
        let file = self.files().iter().find(|file| file.routing.is_unreliable())?;
        let why = if file.routing.in_doubt > 0 { "has lines in doubt" } else { "disagrees with the config" };
        Some(format!("the limit cannot be judged, since {} {why}", file.name))
    }

    /// Returns what was read, a line at a time.
    pub fn describe(&self) -> Vec<String> {
        let Some(workload) = &self.workload else { return Vec::new() };
        let mut lines: Vec<String> = self.files().iter().map(describe_file).collect();
        let mut in_all = counted(workload.keys().count(), "distinct key");
        if !self.is_from_files {
            in_all += &format!(" from {workload}");
        } else if let Some(requests) = self.requests() {
            in_all += &format!(", {}", counted(requests, "request"));
        }
        lines.push(in_all);
        lines.extend(self.stored().and_then(missing_sizes));
        lines
    }

    fn input(&self, workload: &Workload) -> Input {
        let keys = workload.keys().count();
        let files = self.files().iter().map(FileInput::new).collect();
        if !self.is_from_files {
            return Input::Workload { workload: workload.to_string(), keys, files };
        }
        let summaries = || self.files().iter();
        Input::Files {
            format: group::distinct(summaries().map(|summary| summary.format)).join(","),
            rows: summaries().map(|summary| summary.rows).sum(),
            keyless: summaries().map(|summary| summary.keyless).sum(),
            skipped: summaries().map(|summary| summary.skipped).sum(),
            keys,
            requests: self.requests(),
            keys_without_size: self
                .stored()
                .filter(|keys| keys.bytes.is_some())
                .map(|keys| keys.keys_without_size),
            files,
        }
    }
}

impl Serialize for ReadKeys {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.workload.as_ref().map(|workload| self.input(workload)).serialize(serializer)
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

/// The `input` of a command's JSON.
#[derive(Serialize)]
#[serde(untagged)]
enum Input {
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
struct FileInput {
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
