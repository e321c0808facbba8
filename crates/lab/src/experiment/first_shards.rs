//! Reads the `shard.bin` of release 0.1.0, which numbered studies and events in another way.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::trial_rows::{Expectations, Outline, RowKey, StudyOutline, TrialResults, TrialRow};
use crate::results::Cell;

pub(super) const VERSION: &str = "0.1.0";

/// That release's studies, in the order in which it numbered them.
const FILES: [&str; 4] = ["balance.csv", "movement.csv", "replicas.csv", "cascade.csv"];

/// That release had one type of event for all studies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(super) enum FirstEvent {
    None,
    Replication,
    Change(usize),
    Failures(usize),
    Cascade(usize),
}

#[derive(Deserialize)]
pub(super) struct FirstOutline {
    cells: Vec<Arc<Cell>>,
    labels: BTreeMap<FirstEvent, Arc<str>>,
    /// The columns of each study that was used, by its number.
    columns: BTreeMap<usize, Vec<Arc<str>>>,
}

impl FirstOutline {
    /// Balance gets the empty event, and every other study gets all the rest.
    pub fn outline(&self) -> Option<Outline> {
        let mut studies = Vec::new();
        for (&number, columns) in &self.columns {
            let own_events =
                self.labels.iter().filter(|(event, _)| (**event == FirstEvent::None) == (number == 0));
            let events = own_events.map(|(_, label)| label.clone()).collect();
            studies.push(StudyOutline {
                file: (*FILES.get(number)?).to_owned(),
                columns: columns.clone(),
                events,
                steps: Vec::new(),
            });
        }
        Some(Outline { cells: self.cells.clone(), studies })
    }

    pub fn results(&self, results: TrialResults<FirstEvent>) -> Option<TrialResults> {
        let mut rows = Vec::new();
        for TrialRow { key, values, note } in results.rows {
            rows.push(TrialRow { key: self.key(key)?, values, note });
        }
        Some(TrialResults { trial: results.trial, rows })
    }

    pub fn expectations(&self, expectations: Expectations<FirstEvent>) -> Option<Expectations> {
        expectations.into_iter().map(|(key, expected)| Some((self.key(key)?, expected))).collect()
    }

    fn key(&self, key: RowKey<FirstEvent>) -> Option<RowKey> {
        let study = self.columns.keys().position(|&number| number == key.study)?;
        // `None` sorts first, and only balance lists it.
        let event = self.labels.keys().position(|&event| event == key.event)?.saturating_sub(1);
        Some(RowKey { cell: key.cell, study, event, measure: key.measure })
    }
}
