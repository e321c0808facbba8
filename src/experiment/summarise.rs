//! From each trial's values to the rows of the summary.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::Plan;
use super::expected::{Expected, FirstTrial};
use super::observation::{Labels, Observation, PROPORTIONS, Sheet, Subject};
use crate::results::{Cell, Statistics, SummaryRow, rounded};
use crate::theory::statistics::{mean, mean_interval, quantile, wilson_interval};

/// The values of every metric so far, in trial order.
#[derive(Default)]
pub(super) struct Samples(BTreeMap<Subject, Series>);

#[derive(Default)]
struct Series {
    by_metric: Vec<Vec<f64>>,
    note: Option<Cow<'static, str>>,
}

impl Samples {
    pub fn add(&mut self, observation: Observation) {
        let series = self.0.entry(observation.subject).or_default();
        series.by_metric.resize(observation.values.len(), Vec::new());
        series.by_metric.iter_mut().zip(observation.values).for_each(|(values, value)| values.extend(value));
        series.note = series.note.take().or(observation.note);
    }

    pub fn summarise(self, plan: &Plan, cells: &[Arc<Cell>], labels: &Labels) -> Vec<SummaryRow> {
        let clusters: Vec<_> = plan.sites.iter().map(|site| site.roster.draw(plan.trial(0))).collect();
        let first_trial = FirstTrial::new(plan, &clusters);
        let metrics = Sheet::ALL.map(|sheet| sheet.metrics(&plan.studies));
        let layout_of = |subject: &Subject| plan.cell_parts(subject.cell).0;

        let summarise_layout = |all_series: &mut [(Subject, Series)]| {
            let expected = Expected::new(&first_trial, layout_of(&all_series[0].0));
            let (mut rows, none) = (Vec::new(), Arc::<str>::from(""));
            for (subject, series) in all_series {
                let row = |metric: &Arc<str>, values: &mut [f64]| {
                    let (theory, floor) = expected.of(subject, metric);
                    SummaryRow {
                        cell: cells[subject.cell].clone(),
                        change: labels[&subject.event].clone(),
                        measure: subject.measure.map_or("", |measure| measure.name()).into(),
                        metric: metric.clone(),
                        trials: values.len() as u64,
                        statistics: statistics(values, PROPORTIONS.contains(&&**metric)),
                        theory: theory.map(as_printed),
                        floor: floor.map(as_printed),
                        note: series.note.clone().unwrap_or_default(),
                    }
                };
                if subject.measure.is_none() {
                    rows.push(row(&none, &mut []));
                }
                let measured = metrics[subject.sheet as usize].iter().zip(&mut series.by_metric);
                rows.extend(
                    measured
                        .filter(|(_, values)| !values.is_empty())
                        .map(|(metric, values)| row(metric, values)),
                );
            }
            rows
        };
        let mut all_series: Vec<_> = self.0.into_iter().collect();
        all_series
            .par_chunk_by_mut(|a, b| layout_of(&a.0) == layout_of(&b.0))
            .flat_map_iter(summarise_layout)
            .collect()
    }
}

fn as_printed(value: f64) -> f64 {
    rounded(value, SummaryRow::DIGITS)
}

fn statistics(values: &mut [f64], is_proportion: bool) -> Option<Statistics> {
    if values.is_empty() {
        return None;
    }
    let mean = as_printed(mean(values));
    let interval = if is_proportion { Some(wilson_interval(values)) } else { mean_interval(values) };
    let interval = interval.map(|(low, high)| (as_printed(low), as_printed(high)));
    values.sort_unstable_by(f64::total_cmp);
    let [p05, p50, p95] = [0.05, 0.5, 0.95].map(|level| as_printed(quantile(values, level)));
    Some(Statistics { mean, interval, p05, p50, p95 })
}
