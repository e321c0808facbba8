//! From one layout's measurements to its rows.

use super::Plan;
use super::observation::{Event, Observation, Sheet, Subject};
use crate::cluster::{Cluster, Transition};
use crate::error::Result;
use crate::measure::{Balance, Column, Copies, HashedKeys, Measurement, PerMeasure, Replication, cascade};
use crate::results::{TRIAL_DIGITS, rounded};
use crate::scheme::Scheme;
use crate::theory::statistics::quantile;
use crate::workload::Measure;

/// One trial of one cluster, under the workloads that share a gauge.
pub(super) struct Observer<'a> {
    pub plan: &'a Plan,
    pub gauge: &'a HashedKeys<'a>,
    pub cluster: &'a Cluster,
    /// Each workload, with the column of each of its measures.
    pub workloads: &'a [(usize, Vec<(Measure, Column)>)],
}

/// The values of a sheet's metrics, for each measure that has them.
type Values = PerMeasure<Vec<Option<f64>>>;

/// The rows of one layout, as they are found.
struct Rows<'a> {
    observer: &'a Observer<'a>,
    layout: usize,
    found: Vec<Observation>,
}

impl Rows<'_> {
    /// Adds a row for each workload and measure, or marks them unsupported. Any other error stops the run.
    fn add(
        &mut self,
        sheet: Sheet,
        event: Event,
        outcome: Result<(Values, Option<&'static str>)>,
    ) -> Result<()> {
        let Observer { plan, workloads, .. } = self.observer;
        for &(workload, ref measures) in *workloads {
            let subject =
                Subject { cell: plan.cell_index(self.layout, workload), sheet, event, measure: None };
            let (values, caveat) = match &outcome {
                Ok(found) => found,
                Err(error) if error.is_unsupported() => {
                    self.found.push(Observation {
                        subject,
                        values: Vec::new(),
                        note: Some(format!("unsupported: {error}").into()),
                    });
                    continue;
                }
                Err(error) => return Err(error.clone()),
            };
            for &(measure, column) in measures {
                self.found.extend(values.get(column).map(|values| Observation {
                    subject: Subject { measure: Some(measure), ..subject },
                    values:
                        values.iter().map(|value| value.map(|value| rounded(value, TRIAL_DIGITS))).collect(),
                    note: caveat.map(Into::into),
                }));
            }
        }
        Ok(())
    }
}

impl Observer<'_> {
    pub fn observe(&self, layout: usize, reading: Result<Measurement>) -> Result<Vec<Observation>> {
        let mut rows = Rows { observer: self, layout, found: Vec::new() };
        let balance = reading.as_ref().map(|reading| (self.balance(reading), None));
        rows.add(Sheet::Balance, Event::None, balance.map_err(Clone::clone))?;
        if let Ok(reading) = &reading {
            let scheme = &self.plan.layouts[layout].scheme;
            self.movement(reading, &mut rows)?;
            self.plan
                .studies
                .replication
                .map(|rule| self.replicas(scheme, rule, reading, &mut rows))
                .transpose()?;
            self.cascades(scheme, reading, &mut rows)?;
        }
        Ok(rows.found)
    }

    fn balance(&self, reading: &Measurement) -> Values {
        let fair = self.cluster.fair_shares();
        reading.loads.zip(&reading.loads.names(), |loads, &column| {
            let Balance { variance, cv, max_mean, min_mean } =
                Balance::new(loads, &fair, self.gauge.is_shares(column));
            let unserved = (!self.cluster.is_whole()).then(|| loads.unserved(self.cluster));
            let memory = (column == Column::Keys).then_some(reading.bytes as f64);
            let mut ratios: Vec<f64> = loads.ratios(&fair).collect();
            ratios.sort_unstable_by(f64::total_cmp);
            let percentiles =
                self.plan.studies.percentiles.iter().map(|level| Some(quantile(&ratios, level / 100.0)));
            [Some(variance), Some(cv), Some(max_mean), Some(min_mean), unserved, memory]
                .into_iter()
                .chain(percentiles)
                .collect()
        })
    }

    fn movement(&self, reading: &Measurement, rows: &mut Rows) -> Result<()> {
        for (index, (change, shift)) in self.plan.changes.iter().zip(&reading.shifts).enumerate() {
            let is_failure = change.is_failure();
            let values = shift.as_ref().map_err(Clone::clone).map(|shift| {
                let values = shift.movement.zip(&shift.donors, |found, &donors| {
                    vec![
                        Some(found.moved),
                        Some(found.ideal),
                        Some(found.needless),
                        Some(found.max_mean),
                        (is_failure || !self.cluster.is_whole()).then_some(found.unserved),
                        is_failure.then_some(found.heirs as f64),
                        is_failure.then_some(found.top_heir),
                        change.is_addition().then_some(donors as f64),
                    ]
                });
                (values, shift.caveat)
            });
            rows.add(Sheet::Movement, Event::Change(index), values)?;
        }
        Ok(())
    }

    fn replicas(
        &self,
        scheme: &Scheme,
        rule: Replication,
        reading: &Measurement,
        rows: &mut Rows,
    ) -> Result<()> {
        let mut add = |event, values: Result<Values>| {
            rows.add(Sheet::Replicas, event, values.map(|values| (values, None)))
        };
        let copies = match Copies::new(self.gauge, scheme, self.cluster, rule) {
            Ok(copies) => copies,
            Err(error) => return add(Event::Replication, Err(error)),
        };
        let fair = self.cluster.fair_shares();
        let balance = copies.loads().map(|loads| Balance::new(loads, &fair, true));
        add(
            Event::Replication,
            Ok(balance.map(|found| vec![Some(found.cv), Some(found.max_mean), None, None, None])),
        )?;
        for (index, change) in self.plan.changes.iter().enumerate() {
            let step = change.resolve(self.cluster, || reading.loads.keys.busiest())?;
            let moved =
                copies.moved(scheme, &Transition::new(self.cluster, step, self.gauge.trial_keys.trial())?);
            add(
                Event::Change(index),
                moved.map(|moved| moved.map(|&share| vec![None, None, Some(share), None, None])),
            )?;
        }
        for (index, &failures) in self.plan.studies.failures.iter().enumerate() {
            let loss = copies.loss(failures);
            add(
                Event::Failures(index),
                loss.map(|loss| loss.map(|loss| vec![None, None, None, Some(loss.chance), Some(loss.share)])),
            )?;
        }
        Ok(())
    }

    /// Nodes are overloaded by keys or requests, so there is no cascade of `space`.
    fn cascades(&self, scheme: &Scheme, reading: &Measurement, rows: &mut Rows) -> Result<()> {
        let studies = &self.plan.studies;
        if studies.headrooms.is_empty() {
            return Ok(());
        }
        let columns = PerMeasure { space: None, ..reading.loads.names() };
        let runs = columns
            .map(|&column| {
                cascade(self.gauge, scheme, self.cluster, &studies.trigger, &studies.headrooms, column)
            })
            .transpose();
        for index in 0..studies.headrooms.len() {
            let values = runs.as_ref().map_err(Clone::clone).map(|runs| {
                let found = runs.map(|aftermaths| aftermaths[index]);
                (
                    found.map(|found| {
                        [found.nodes_lost as f64, found.collapsed.into(), found.overloaded_at_start.into()]
                            .map(Some)
                            .to_vec()
                    }),
                    None,
                )
            });
            rows.add(Sheet::Cascade, Event::Cascade(index), values)?;
        }
        Ok(())
    }
}
