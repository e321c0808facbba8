//! Sets the loads that the keys predict beside the observed ones.

use shardlab_core::error::Result;
use shardlab_core::scheme::Deployment;
use shardlab_core::theory::tails::chi_square_above;
use shardlab_core::workload::Measure;
use shardlab_import::loads::{Kind, Quantity};

use super::known::loads_by_node;
use super::sample::Sample;
use super::verdict::TOLERANCE;
use crate::Diagnosis;
use crate::Probe;
use crate::hash_fault::SIGNIFICANCE;

/// A normal variable is this many deviations from its mean once in 1,000.
const DEVIATIONS: f64 = 3.3;

/// A predictor is the user's keys, placed on the user's nodes.
pub(super) struct Predictor<'a> {
    deployment: &'a Deployment,
    probe: &'a Probe<'a>,
    matches: Vec<Option<usize>>,
    pub diagnosis: Diagnosis,
}

/// A prediction is what the keys say of one observed quantity.
#[derive(Clone)]
pub(super) struct Prediction {
    pub measure: Measure,
    /// Each member's load, scaled to the observed total.
    pub loads: Vec<f64>,
    pub agrees: bool,
    /// Whether the fair loads would agree as well, so that agreement proves little.
    pub is_weak: bool,
    /// Whether the loads disagree, but would agree if the nodes swapped names.
    pub is_shuffled: bool,
}

impl<'a> Predictor<'a> {
    /// Returns `None` if the probe has no keys.
    pub fn new(
        deployment: &'a Deployment,
        probe: &'a Probe<'a>,
        matches: Vec<Option<usize>>,
    ) -> Result<Option<Self>> {
        let diagnosis = probe.check_by(deployment, &[])?;
        let has_keys = diagnosis.loads.total.get(Measure::Keys).is_some();
        Ok(has_keys.then_some(Self { deployment, probe, matches, diagnosis }))
    }

    /// Returns what `check` says of the keys alone, in one measure.
    pub fn diagnose(&self, measure: Measure) -> Result<Diagnosis> {
        self.probe.check_by(self.deployment, &[measure])
    }

    /// Where the quantity does not say what it measures, the measure that comes closest is taken.
    pub fn predict(&self, quantity: &Quantity, sample: &Sample) -> Option<Prediction> {
        let has = |measure: &Measure| self.diagnosis.loads.distinct_measures().contains(measure);
        let measures: &[Measure] = match quantity.kind {
            Kind::Dealt | Kind::Detail | Kind::Ownership => return None,
            _ if quantity.name.contains("request") && has(&Measure::Requests) => &[Measure::Requests],
            Kind::Items => &[Measure::Keys],
            Kind::Bytes if has(&Measure::Bytes) => &[Measure::Bytes],
            Kind::Bytes => &[Measure::Keys],
            Kind::PresumedItems | Kind::Amount => &[Measure::Keys, Measure::Requests, Measure::Bytes],
        };
        let distance = |prediction: &Prediction| sample.furthest_from(&prediction.loads).1;
        let predictions = measures.iter().filter_map(|&measure| self.compare(measure, quantity.kind, sample));
        predictions.min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }

    fn compare(&self, measure: Measure, kind: Kind, sample: &Sample) -> Option<Prediction> {
        let by_node = loads_by_node(&self.diagnosis, measure, &self.matches)?;
        let keys_by_node = loads_by_node(&self.diagnosis, Measure::Keys, &self.matches)?;
        let keys: Vec<_> = sample.members.iter().map(|member| keys_by_node[member.node]).collect();
        let loads = sample.share_out(|node| by_node[node]);
        let are_counts = measure == Measure::Keys && matches!(kind, Kind::Items | Kind::PresumedItems);
        let agrees_with = |observed: &[f64]| {
            if are_counts {
                have_one_source(sample, observed, &keys)
            } else {
                are_close(observed, &loads, &keys)
            }
        };

        let observed: Vec<_> = sample.members.iter().map(|member| member.load).collect();
        let agrees = agrees_with(&observed);
        let is_weak = agrees_with(&sample.fair_loads());
        // Any two or three loads are much alike once sorted, unless they are sorted copies of one another.
        let are_same = |(a, b): (f64, f64)| (a - b).abs() <= 0.002 * b;
        let is_shuffled = !agrees && sorted(&observed).into_iter().zip(sorted(&loads)).all(are_same);
        Some(Prediction { measure, loads, agrees, is_weak, is_shuffled })
    }
}

fn sorted(loads: &[f64]) -> Vec<f64> {
    let mut sorted = loads.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

/// Pearson's test of two samples, since the keys that were given may be only some of those that were counted.
fn have_one_source(sample: &Sample, observed: &[f64], keys: &[f64]) -> bool {
    let mut statistic = 0.0;
    for group in &sample.groups {
        let observed = &observed[group.clone()];
        let keys = &keys[group.clone()];
        let all_observed = observed.iter().sum::<f64>();
        let all_keys = keys.iter().sum::<f64>();
        for (observed, keys) in observed.iter().zip(keys).filter(|(observed, keys)| *observed + *keys > 0.0) {
            let gap = observed / all_observed - keys / all_keys;
            statistic += gap * gap * all_observed * all_keys / (observed + keys);
        }
    }
    statistic == 0.0 || chi_square_above(statistic, sample.degrees_of_freedom()) >= SIGNIFICANCE
}

/// The tolerance is widened by the luck of a sample of so many `keys` on each node.
fn are_close(observed: &[f64], predicted: &[f64], keys: &[f64]) -> bool {
    let mean = predicted.iter().sum::<f64>() / predicted.len() as f64;
    let mean_keys = keys.iter().sum::<f64>() / keys.len() as f64;
    (0..observed.len()).all(|member| {
        let (load, keys) =
            if keys[member] > 0.0 { (predicted[member], keys[member]) } else { (mean / mean_keys, 1.0) };
        (observed[member] - predicted[member]).abs() <= load * (TOLERANCE + DEVIATIONS / keys.sqrt())
    })
}
