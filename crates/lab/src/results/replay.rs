//! `replay-summary.csv` and `replay-windows.csv`: each metric of each run over the trials, whole and window by window.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use shardlab_core::error::Result;

use super::reader::{original_text, read_rows_in_two_parts};
use super::summary::StoredRow;
use super::{Line, SummaryRow};

pub(crate) const REPLAY_SUMMARY: &str = "replay-summary.csv";
pub(crate) const REPLAY_WINDOWS: &str = "replay-windows.csv";

/// A run label holds the specs of one run. That of a cache is empty where there is none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RunLabel {
    pub route: Arc<str>,
    pub cache: Arc<str>,
    pub front: Arc<str>,
}

impl RunLabel {
    pub const COLUMNS: [&str; 3] = ["route", "cache", "front"];

    pub fn new([route, cache, front]: [&str; 3]) -> Self {
        Self { route: route.into(), cache: cache.into(), front: front.into() }
    }

    pub fn specs(&self) -> [&str; 3] {
        [&self.route, &self.cache, &self.front]
    }

    pub fn write<'a>(&self, line: Line<'a>) -> Line<'a> {
        self.specs().into_iter().fold(line, Line::text)
    }
}

/// A replay event says what a row of a replay is about. Shards store the events of every study as text.
#[derive(Clone, Debug, PartialEq)]
pub struct ReplayEvent {
    pub run: RunLabel,
    /// For a window, this is how many requests come before it.
    pub start: Option<u64>,
    /// This is the event that it is tested against in the same cell, if the replay has a baseline.
    pub baseline: Option<usize>,
}

/// No spec holds this control character.
const SEPARATOR: &str = "\x1f";

impl ReplayEvent {
    pub fn to_text(&self) -> String {
        let numbers = [self.start, self.baseline.map(|event| event as u64)];
        let [start, baseline] =
            numbers.map(|number| number.map_or(String::new(), |number| number.to_string()));
        [&self.run.specs()[..], &[&start, &baseline]].concat().join(SEPARATOR)
    }

    /// Returns `None` for the event of any other study.
    pub fn from_text(text: &str) -> Option<Self> {
        let [route, cache, front, start, baseline] = text.split(SEPARATOR).collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self {
            run: RunLabel::new([route, cache, front]),
            start: start.parse().ok(),
            baseline: baseline.parse().ok(),
        })
    }
}

/// A replay row gives one metric of one run in one cell, over all the trials.
pub struct ReplayRow {
    pub run: RunLabel,
    /// It is set in the row of a window.
    pub start: Option<u64>,
    pub summary: SummaryRow,
}

#[derive(Deserialize)]
pub(super) struct StoredRun {
    #[serde(default)]
    route: String,
    #[serde(default)]
    cache: String,
    #[serde(default)]
    front: String,
    #[serde(default)]
    start: Option<u64>,
}

impl StoredRun {
    pub fn label(&self) -> RunLabel {
        RunLabel::new(
            [&self.route, &self.cache, &self.front]
                .map(|spec| original_text(spec))
                .each_ref()
                .map(String::as_str),
        )
    }
}

impl ReplayRow {
    pub fn header(is_of_windows: bool) -> Vec<u8> {
        let own = RunLabel::COLUMNS.into_iter().chain(is_of_windows.then_some("start")).chain(["change"]);
        Line::header(own.chain(SummaryRow::FROM_MEASURE_ON.split(',')))
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        let line = self.run.write(Line::start(out, &self.summary.cell));
        let line = self.start.into_iter().fold(line, Line::integer);
        self.summary.write_from_measure_on(line.text(&self.summary.change));
    }

    pub(super) fn read_all(path: &Path) -> Result<Vec<Self>> {
        read_rows_in_two_parts(path, |cell, run: StoredRun, summary: StoredRow| {
            Ok(Self { run: run.label(), start: run.start, summary: summary.checked_with_any_sign(cell)? })
        })
    }
}
