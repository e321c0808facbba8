//! Asks each study what theory expects of its rows, for the summary's `theory` and `floor`.

use rayon::prelude::*;
use shardlab_core::cluster::Cluster;
use shardlab_core::workload::{Measure, Skew, Workload};

use super::plan::Plan;
use super::trial_rows::{Expectations, RowKey};
use crate::study::{CellInTheory, Expected, ExpectedRow, RowInTheory, SchemeInTheory, Typical};

/// `keys` must be in order.
pub(super) fn expectations(plan: &Plan, keys: &[RowKey]) -> Expectations {
    let first_trial = FirstTrial::new(plan);
    let by_scheme = keys.par_chunk_by(|a, b| plan.scheme_of(a.cell) == plan.scheme_of(b.cell));
    let found: Vec<_> = by_scheme.flat_map_iter(|keys| first_trial.expect_of_one_scheme(keys)).collect();
    found.into_iter().collect()
}

/// Theory depends on weights and counts, not on names, so the first trial stands for all.
struct FirstTrial<'a> {
    plan: &'a Plan,
    clusters: Vec<Cluster>,
    /// For each cluster, the typical transition of each change that has one.
    transitions: Vec<Vec<Option<Typical>>>,
    /// For each workload, how each of its measures falls on the keys.
    skews: Vec<Vec<(Measure, Skew)>>,
}

impl<'a> FirstTrial<'a> {
    fn new(plan: &'a Plan) -> Self {
        let trial = plan.trial(0);
        let clusters = plan.draw_clusters(trial);
        let mut transitions = Vec::new();
        for cluster in &clusters {
            let of_change = |change| Typical::of(&mut cluster.clone(), change, false, trial);
            transitions.push(plan.changes.iter().map(of_change).collect());
        }
        Self { plan, clusters, transitions, skews: plan.workloads.iter().map(skews).collect() }
    }

    fn expect_of_one_scheme(&self, keys: &[RowKey]) -> Vec<(RowKey, Vec<Expected>)> {
        let planned = &self.plan.schemes[self.plan.scheme_of(keys[0].cell)];
        let scheme = SchemeInTheory::new(
            &planned.scheme,
            &self.clusters[planned.cluster],
            &self.transitions[planned.cluster],
            self.plan.trial(0),
        );
        let mut found = Vec::new();
        for (index, planned_study) in self.plan.studies.iter().enumerate() {
            let mut own_keys: Vec<_> = keys.iter().filter(|key| key.study == index).collect();
            own_keys.sort_by_key(|key| key.event);
            let (mut row_keys, mut rows) = (Vec::new(), Vec::new());
            for &key in own_keys {
                let Some(cell) = self.cell_of(key, &scheme) else { continue };
                row_keys.push(key);
                rows.push(RowInTheory {
                    cell,
                    event: key.event,
                    expected: ExpectedRow::new(&planned_study.outline.columns),
                });
            }
            planned_study.study.theory_of_rows(&mut rows);
            found.extend(row_keys.into_iter().zip(rows.into_iter().map(|row| row.expected.values)));
        }
        found
    }

    /// Returns `None` for a row that marks something unsupported.
    fn cell_of<'s>(&'s self, key: RowKey, scheme: &'s SchemeInTheory) -> Option<CellInTheory<'s>> {
        let workload = self.plan.workload_of(key.cell);
        let &(measure, skew) =
            self.skews[workload].iter().find(|(measure, _)| Some(*measure) == key.measure)?;
        Some(CellInTheory {
            scheme,
            workload: &self.plan.workloads[workload],
            measure,
            skew,
            has_real_keys: self.plan.workloads[workload].keys().is_stored(),
        })
    }
}

fn skews(workload: &Workload) -> Vec<(Measure, Skew)> {
    let keys = workload.keys().count() as f64;
    let mut skews = vec![
        (Measure::Space, Skew { collision: 0.0, hottest: 0.0, total: 1.0 }),
        (Measure::Keys, Skew { collision: 1.0 / keys, hottest: 1.0 / keys, total: keys }),
    ];
    skews.extend(
        workload.weightings().iter().filter_map(|weighting| Some((weighting.measure(), weighting.skew()?))),
    );
    // A replay counts the requests of a workload whose keys are all alike too.
    if workload.odds().is_none() {
        skews.push((Measure::Requests, skews[1].1));
    }
    skews
}
