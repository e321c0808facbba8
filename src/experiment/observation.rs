//! What one trial finds, as the rows of the per-trial files.

use super::Plan;
use crate::Cluster;
use crate::error::{Error, Result};
use crate::measure::{Balance, Column, Gauge, Measure, Reading};
use crate::results::{Cell, Line, TRIAL_DIGITS, rounded};

/// A per-trial file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sheet {
    Balance,
    Movement,
}

impl Sheet {
    pub const ALL: [Self; 2] = [Self::Balance, Self::Movement];

    pub fn file(self) -> &'static str {
        match self {
            Self::Balance => "balance.csv",
            Self::Movement => "movement.csv",
        }
    }

    pub fn metrics(self) -> &'static [&'static str] {
        match self {
            Self::Balance => &["variance", "cv", "max_mean", "min_mean", "unserved", "memory_bytes"],
            Self::Movement => &["moved", "ideal", "needless", "max_mean", "unserved", "heirs", "top_heir"],
        }
    }

    pub fn header(self) -> Vec<u8> {
        let change = (self != Self::Balance).then_some("change");
        Line::header(
            ["trial"].into_iter().chain(change).chain(["measure"]).chain(self.metrics().iter().copied()),
        )
    }
}

/// What a row is about, in the order of the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Subject {
    pub cell: usize,
    pub sheet: Sheet,
    pub change: Option<usize>,
    /// `None` for a cell that is unsupported.
    pub measure: Option<Measure>,
}

pub(super) struct Observation {
    pub subject: Subject,
    /// One for each of the sheet's metrics, as printed; `None` where one does not apply.
    pub values: Vec<Option<f64>>,
    pub note: Option<std::borrow::Cow<'static, str>>,
}

impl Observation {
    fn new(subject: Subject, values: &[Option<f64>], caveat: Option<&'static str>) -> Self {
        let values = values.iter().map(|value| value.map(|value| rounded(value, TRIAL_DIGITS))).collect();
        Self { subject, values, note: caveat.map(Into::into) }
    }

    /// Any error other than "unsupported" stops the experiment.
    fn unsupported(subject: Subject, error: &Error) -> Result<Self> {
        if !error.is_unsupported() {
            return Err(error.clone());
        }
        Ok(Self { subject, values: Vec::new(), note: Some(format!("unsupported: {error}").into()) })
    }

    pub fn write(&self, out: &mut Vec<u8>, cell: &Cell, trial: u64, changes: &[impl AsRef<str>]) {
        let Some(measure) = self.subject.measure else { return };
        let mut line = Line::start(out, cell).integer(trial);
        if let Some(change) = self.subject.change {
            line = line.text(changes[change].as_ref());
        }
        line.text(measure.name()).numbers(self.values.iter().copied()).end();
    }
}

/// Turns the readings of one cluster into observations.
pub(super) struct Observer<'a> {
    pub plan: &'a Plan,
    pub gauge: &'a Gauge<'a>,
    pub cluster: &'a Cluster,
    /// Each workload that shares the gauge's keys, with the column of its requests.
    pub workloads: &'a [(usize, Option<Column>)],
}

impl Observer<'_> {
    pub fn observe(
        &self,
        layout: usize,
        reading: &Result<Reading>,
        out: &mut Vec<Observation>,
    ) -> Result<()> {
        for &(workload, requests) in self.workloads {
            let cell = self.plan.cell_index(layout, workload);
            let subject = Subject { cell, sheet: Sheet::Balance, change: None, measure: None };
            let always = [(Measure::Space, Column::Space), (Measure::Keys, Column::Keys)];
            let measures: Vec<_> =
                always.into_iter().chain(requests.map(|column| (Measure::Requests, column))).collect();
            match reading {
                Ok(reading) => {
                    self.balance(subject, &measures, reading, out);
                    self.movement(subject, &measures, reading, out)?;
                }
                Err(error) => out.push(Observation::unsupported(subject, error)?),
            }
        }
        Ok(())
    }

    /// Only then can anything go unserved without a failure.
    fn is_degraded(&self) -> bool {
        !self.cluster.is_whole()
    }

    fn balance(
        &self,
        subject: Subject,
        measures: &[(Measure, Column)],
        reading: &Reading,
        out: &mut Vec<Observation>,
    ) {
        let fair = self.cluster.fair_shares();
        for &(measure, column) in measures {
            let Some(loads) = reading.loads.get(column) else { continue };
            let Balance { variance, cv, max_mean, min_mean } =
                Balance::new(loads, &fair, self.gauge.is_shares(column));
            let unserved = self.is_degraded().then(|| loads.unserved(self.cluster));
            let memory = (measure == Measure::Keys).then_some(reading.bytes as f64);
            let values = [Some(variance), Some(cv), Some(max_mean), Some(min_mean), unserved, memory];
            out.push(Observation::new(Subject { measure: Some(measure), ..subject }, &values, None));
        }
    }

    fn movement(
        &self,
        subject: Subject,
        measures: &[(Measure, Column)],
        reading: &Reading,
        out: &mut Vec<Observation>,
    ) -> Result<()> {
        for (index, (change, shift)) in self.plan.changes.iter().zip(&reading.shifts).enumerate() {
            let subject = Subject { sheet: Sheet::Movement, change: Some(index), ..subject };
            let shift = match shift {
                Ok(shift) => shift,
                Err(error) => {
                    out.push(Observation::unsupported(subject, error)?);
                    continue;
                }
            };
            let failure = change.is_failure();
            for &(measure, column) in measures {
                let Some(found) = shift.movement.get(column) else { continue };
                let values = [
                    Some(found.moved),
                    Some(found.ideal),
                    Some(found.needless),
                    Some(found.max_mean),
                    (failure || self.is_degraded()).then_some(found.unserved),
                    failure.then_some(found.heirs as f64),
                    failure.then_some(found.top_heir),
                ];
                out.push(Observation::new(
                    Subject { measure: Some(measure), ..subject },
                    &values,
                    shift.caveat,
                ));
            }
        }
        Ok(())
    }
}
