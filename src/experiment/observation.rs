//! The rows of the per-trial files.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::studies::Studies;
use crate::results::{Cell, Line};
use crate::workload::Measure;

/// Metrics that are 0 or 1 in each trial.
pub(super) const PROPORTIONS: [&str; 2] = ["collapse", "overloaded_at_start"];

/// A per-trial file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Sheet {
    Balance,
    Movement,
    Replicas,
    Cascade,
}

impl Sheet {
    pub const ALL: [Self; 4] = [Self::Balance, Self::Movement, Self::Replicas, Self::Cascade];

    pub fn file(self) -> &'static str {
        match self {
            Self::Balance => "balance.csv",
            Self::Movement => "movement.csv",
            Self::Replicas => "replicas.csv",
            Self::Cascade => "cascade.csv",
        }
    }

    pub fn is_used(self, studies: &Studies) -> bool {
        match self {
            Self::Balance | Self::Movement => true,
            Self::Replicas => studies.replication.is_some(),
            Self::Cascade => !studies.headrooms.is_empty(),
        }
    }

    pub fn metrics(self, studies: &Studies) -> Vec<Arc<str>> {
        let fixed: &[&str] = match self {
            Self::Balance => &["variance", "cv", "max_mean", "min_mean", "unserved", "memory_bytes"],
            Self::Movement => {
                &["moved", "ideal", "needless", "max_mean", "unserved", "heirs", "top_heir", "donors"]
            }
            Self::Replicas => &["copies_cv", "copies_max_mean", "copies_moved", "loss_chance", "lost"],
            Self::Cascade => &["nodes_lost", PROPORTIONS[0], PROPORTIONS[1]],
        };
        let percentiles = studies
            .percentiles
            .iter()
            .filter(|_| self == Self::Balance)
            .map(|level| format!("load_p{level}").into());
        fixed.iter().map(|&name| name.into()).chain(percentiles).collect()
    }

    pub fn header(self, metrics: &[Arc<str>]) -> Vec<u8> {
        let change = (self != Self::Balance).then_some("change");
        Line::header(
            ["trial"].into_iter().chain(change).chain(["measure"]).chain(metrics.iter().map(|name| &**name)),
        )
    }
}

/// What the `change` column names. A number is a place in the plan's list of such things.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Event {
    None,
    Replication,
    Change(usize),
    Failures(usize),
    Cascade(usize),
}

/// All of a plan that is needed to write its rows. A shard stores it, so that a merge needs no input files.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Outline {
    pub cells: Vec<Arc<Cell>>,
    pub labels: BTreeMap<Event, Arc<str>>,
    /// Of each sheet that is used.
    pub metrics: BTreeMap<Sheet, Vec<Arc<str>>>,
}

impl Outline {
    /// Whether a stored observation is one that a run of this outline could have made.
    pub fn admits(&self, Observation { subject, values, .. }: &Observation) -> bool {
        subject.cell < self.cells.len()
            && self.labels.contains_key(&subject.event)
            && self.metrics.get(&subject.sheet).is_some_and(|metrics| values.len() <= metrics.len())
            && values.iter().flatten().all(|&value| value == 0.0 || (1e-100..1e100).contains(&value))
    }
}

/// What a row is about, in the order of the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Subject {
    pub cell: usize,
    pub sheet: Sheet,
    pub event: Event,
    /// `None` for something that is unsupported.
    #[serde(serialize_with = "store_measure", deserialize_with = "load_measure")]
    pub measure: Option<Measure>,
}

fn store_measure<S: Serializer>(measure: &Option<Measure>, serializer: S) -> Result<S::Ok, S::Error> {
    measure.map_or(u8::MAX, |measure| measure as u8).serialize(serializer)
}

fn load_measure<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Measure>, D::Error> {
    Ok(Measure::ALL.get(usize::from(u8::deserialize(deserializer)?)).copied())
}

/// What one trial found, or one shard's part of it, in the order of the rows.
#[derive(Serialize, Deserialize)]
pub(super) struct Findings {
    pub trial: u64,
    pub observations: Vec<Observation>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Observation {
    pub subject: Subject,
    /// One for each of the sheet's metrics, as printed; `None` where one does not apply.
    pub values: Vec<Option<f64>>,
    pub note: Option<Cow<'static, str>>,
}

impl Observation {
    pub fn write(&self, out: &mut Vec<u8>, trial: u64, outline: &Outline) {
        let Some(measure) = self.subject.measure else { return };
        let mut line = Line::start(out, &outline.cells[self.subject.cell]).integer(trial);
        if self.subject.sheet != Sheet::Balance {
            line = line.text(&outline.labels[&self.subject.event]);
        }
        line.text(measure.name()).numbers(self.values.iter().copied()).end();
    }
}
