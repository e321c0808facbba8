//! The rows of the per-trial files, as they are held, checkpointed and passed from shards to a merge.
//!
//! A shard stores these types as they stand here, so a change to one needs a reader for the shards
//! that users already have, as `first_shards.rs` is.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use shardlab_core::workload::Measure;

use crate::results::{Cell, Line, ReplayEvent, RunLabel, StepLabel, SweptColumns};
use crate::study::Expected;

/// A shard's journal: its outline and count of trials, then each trial's results, then their theory.
pub(super) const SHARD_FILE: &str = "shard.bin";

/// An outline is all of a plan that is needed to write its rows. A shard stores it, so that a merge
/// needs no input files.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Outline {
    pub cells: Vec<Arc<Cell>>,
    pub studies: Vec<StudyOutline>,
}

/// The shape of one study's file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct StudyOutline {
    pub file: String,
    /// The names of its metrics.
    pub columns: Vec<Arc<str>>,
    /// What its `change` column can say.
    pub events: Vec<Arc<str>>,
    /// If the events are the steps of scenarios, which step each is. The first column is then the
    /// count of live nodes, and is written before the measure.
    pub steps: Vec<StepLabel>,
}

impl StudyOutline {
    fn has_change_column(&self) -> bool {
        !matches!(&self.events[..], [only] if only.is_empty())
    }

    pub fn is_replay(&self) -> bool {
        self.replay_event(0).is_some()
    }

    pub fn replay_event(&self, event: usize) -> Option<ReplayEvent> {
        ReplayEvent::from_text(self.events.get(event)?)
    }

    pub fn replay_events(&self) -> impl Iterator<Item = ReplayEvent> {
        (0..self.events.len()).map_while(|event| self.replay_event(event))
    }

    /// Returns what the `change` column says of an event.
    pub fn change_of(&self, event: usize) -> Arc<str> {
        if self.is_replay() { "".into() } else { self.events[event].clone() }
    }

    pub fn header(&self) -> Vec<u8> {
        let mut names = vec!["trial"];
        let mut columns = self.columns.iter().map(|name| &**name);
        if !self.steps.is_empty() {
            names.extend(["scenario", "step", "change"]);
            names.extend(columns.next());
        } else if self.is_replay() {
            names.splice(..0, RunLabel::COLUMNS);
        } else if self.has_change_column() {
            names.push("change");
        }
        names.push("measure");
        names.extend(columns);
        Line::header(names)
    }
}

/// A row key says what a row is about, in every trial. Keys sort in the order of the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct RowKey<Event = usize> {
    /// An index into the outline's cells.
    pub cell: usize,
    /// An index into the outline's studies.
    pub study: usize,
    /// An index into that study's events.
    pub event: Event,
    /// It is `None` for something that is unsupported.
    #[serde(serialize_with = "store_measure", deserialize_with = "load_measure")]
    pub measure: Option<Measure>,
}

fn store_measure<S: Serializer>(measure: &Option<Measure>, serializer: S) -> Result<S::Ok, S::Error> {
    measure.map_or(u8::MAX, |measure| measure as u8).serialize(serializer)
}

fn load_measure<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Measure>, D::Error> {
    Ok(Measure::ALL.get(usize::from(u8::deserialize(deserializer)?)).copied())
}

/// Trial results are the rows of one trial, or of one shard's part of it, in order.
#[derive(Serialize, Deserialize)]
pub(super) struct TrialResults<Event = usize> {
    pub trial: u64,
    pub rows: Vec<TrialRow<Event>>,
}

/// A trial row is one line of a per-trial file, or a mark that something is unsupported.
#[derive(Serialize, Deserialize)]
pub(super) struct TrialRow<Event = usize> {
    pub key: RowKey<Event>,
    /// One for each of the study's columns, as printed. It is `None` where a metric does not apply.
    pub values: Vec<Option<f64>>,
    pub note: Option<Cow<'static, str>>,
}

/// What is expected of each column of each row.
pub(super) type Expectations<Event = usize> = BTreeMap<RowKey<Event>, Vec<Expected>>;

impl TrialRow {
    /// `replay` is its event, if it is of a replay. A window is only summarised, and has no line.
    pub fn write(
        &self,
        out: &mut Vec<u8>,
        trial: u64,
        outline: &Outline,
        replay: Option<&ReplayEvent>,
        swept: SweptColumns,
    ) {
        let Some(measure) = self.key.measure.filter(|_| replay.is_none_or(|event| event.start.is_none()))
        else {
            return;
        };
        let (study, cell) = (&outline.studies[self.key.study], &outline.cells[self.key.cell]);
        let run = replay.map(|event| &event.run);
        let mut line =
            run.into_iter().fold(Line::start(out, cell), |line, run| run.write(line)).integer(trial);
        let mut values = self.values.iter().copied();
        if let Some(label) = study.steps.get(self.key.event) {
            line = line
                .text(&label.scenario)
                .integer(label.step)
                .text(&study.events[self.key.event])
                .numbers(values.next());
        } else if run.is_none() && study.has_change_column() {
            line = line.text(&study.events[self.key.event]);
        }
        line.text(measure.name()).numbers(values).end();
        swept.append(out, cell, run);
    }
}
