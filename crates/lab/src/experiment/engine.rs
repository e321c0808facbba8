//! Runs one trial, with its work arranged so that no key is made or hashed twice.
//!
//! For each set of keys, and each way of hashing them, the keys are hashed once. Every job that
//! hashes that way is then measured in parallel, and each study turns the measurements into rows.

use std::ops::Range;

use rayon::prelude::*;
use shardlab_core::cluster::Cluster;
use shardlab_core::error::{Context, Result};
use shardlab_core::group;
use shardlab_core::hash::KeyHash;
use shardlab_core::measure::{HashedKeys, MeasureId, Measurement, measure_scheme, measure_vnode_sweep};
use shardlab_core::scheme::{LabelledPoints, Scheme};
use shardlab_core::workload::{KeySource, Measure, TrialKeys, Workload};

use super::one_draw::{self, ONE_DRAW};
use super::plan::Plan;
use super::trial_rows::{RowKey, TrialRow};
use crate::study::balance::AT_START;
use crate::study::{CellInTrial, Row, Rows};

/// An engine measures some of a plan's schemes, in any trial.
pub(super) struct Engine<'a> {
    plan: &'a Plan,
    /// Each set of keys, with the schemes that are measured on it.
    key_sets: Vec<(SharedKeys<'a>, Vec<HashGroup<'a>>)>,
    /// For each planned scheme, whether it places keys alike in every trial.
    is_fixed: Vec<bool>,
}

/// The workloads that have the same keys, and differ only in how they weigh them.
struct SharedKeys<'a> {
    source: &'a KeySource,
    /// Indices into the plan's workloads.
    workloads: Vec<usize>,
    /// For each of those workloads' weightings in turn, the workload that it belongs to.
    workload_of_weighting: Vec<usize>,
}

/// The jobs that hash keys in the same way.
struct HashGroup<'a> {
    key_hash: KeyHash,
    jobs: Vec<Job<'a>>,
}

/// A job is one scheme on one cluster, or a sweep of rings there that differ only in their virtual nodes.
struct Job<'a> {
    /// Indices into the plan's schemes.
    schemes: Vec<usize>,
    /// The points that the rings of a sweep share.
    sweep: Option<&'a LabelledPoints>,
}

/// What all the jobs of one hash group share, in one trial.
struct Pass<'a> {
    plan: &'a Plan,
    shared: &'a SharedKeys<'a>,
    hashed: &'a HashedKeys<'a>,
    clusters: &'a [Cluster],
    is_fixed: &'a [bool],
    on_cells_done: &'a (dyn Fn(u64) + Sync),
}

impl<'a> Engine<'a> {
    /// Prepares to measure the plan's schemes at `schemes`.
    pub fn new(plan: &'a Plan, schemes: Range<usize>) -> Self {
        let (weighing, others): (Vec<usize>, Vec<usize>) =
            schemes.partition(|&scheme| plan.schemes[scheme].scheme.properties().weighs_keys);
        let mut key_sets = Vec::new();
        for (_, workloads) in
            group::by_key(0..plan.workloads.len(), |&workload| plan.workloads[workload].keys())
        {
            // A scheme that goes by load must see one workload's weights at a time.
            key_sets.extend(
                workloads
                    .iter()
                    .map(|&workload| (SharedKeys::new(plan, vec![workload]), hash_groups(plan, &weighing))),
            );
            key_sets.push((SharedKeys::new(plan, workloads), hash_groups(plan, &others)));
        }
        key_sets.retain(|(_, groups)| !groups.is_empty());
        Self { plan, key_sets, is_fixed: one_draw::fixed_placements(plan) }
    }

    /// Returns every row of one trial, in order. `on_cells_done` is told of cells as they finish.
    pub fn run(&self, trial_index: u64, on_cells_done: &(dyn Fn(u64) + Sync)) -> Result<Vec<TrialRow>> {
        let plan = self.plan;
        let trial = self.plan.trial(trial_index);
        let clusters = plan.draw_clusters(trial);
        let mut rows = Vec::new();
        for (shared, groups) in &self.key_sets {
            let weightings =
                shared.workloads.iter().flat_map(|&workload| plan.workloads[workload].weightings());
            let keys = TrialKeys::new(shared.source, weightings, trial);
            for group in groups {
                let hashed = self.hash(&keys, group);
                let pass = Pass {
                    plan,
                    shared,
                    hashed: &hashed,
                    clusters: &clusters,
                    is_fixed: &self.is_fixed,
                    on_cells_done,
                };
                let by_job: Vec<Vec<TrialRow>> =
                    group.jobs.par_iter().with_max_len(1).map(|job| pass.run(job)).collect::<Result<_>>()?;
                rows.extend(by_job.into_iter().flatten());
            }
        }
        rows.sort_by_key(|row| row.key);
        Ok(rows)
    }

    /// A lone sweep goes over the keys only once, so their hashes need not be kept.
    fn hash<'k>(&self, keys: &'k TrialKeys, group: &HashGroup) -> HashedKeys<'k> {
        let is_lone_sweep = matches!(group.jobs[..], [Job { sweep: Some(_), .. }]);
        if is_lone_sweep && !self.plan.needs().reads_keys_again {
            HashedKeys::unstored(keys, group.key_hash)
        } else {
            HashedKeys::new(keys, group.key_hash)
        }
    }
}

impl<'a> SharedKeys<'a> {
    fn new(plan: &'a Plan, workloads: Vec<usize>) -> Self {
        let mut workload_of_weighting = Vec::new();
        for &workload in &workloads {
            workload_of_weighting.extend(plan.workloads[workload].weightings().iter().map(|_| workload));
        }
        Self { source: plan.workloads[workloads[0]].keys(), workloads, workload_of_weighting }
    }
}

fn hash_groups<'a>(plan: &'a Plan, schemes: &[usize]) -> Vec<HashGroup<'a>> {
    let by_hash = group::by_key(schemes.iter().copied(), |&scheme| plan.schemes[scheme].scheme.key_hash());
    by_hash
        .into_iter()
        .map(|(key_hash, schemes)| HashGroup { key_hash, jobs: jobs_of(plan, &schemes) })
        .collect()
}

fn jobs_of<'a>(plan: &'a Plan, schemes: &[usize]) -> Vec<Job<'a>> {
    // A new option gives a ring other points than those that the sweep shares.
    let sets_an_option = plan.changes.iter().any(|change| change.setting().is_some());
    let nested_points = |&scheme: &usize| {
        plan.schemes[scheme].scheme.properties().nested_points.as_ref().filter(|_| !sets_an_option)
    };
    let mut jobs = Vec::new();
    for on_one_cluster in schemes.chunk_by(|&a, &b| plan.schemes[a].cluster == plan.schemes[b].cluster) {
        for (sweep, schemes) in group::by_key(on_one_cluster.iter().copied(), nested_points) {
            if sweep.is_some() {
                jobs.push(Job { schemes, sweep });
            } else {
                jobs.extend(schemes.into_iter().map(|scheme| Job { schemes: vec![scheme], sweep: None }));
            }
        }
    }
    jobs
}

impl Pass<'_> {
    fn run(&self, job: &Job) -> Result<Vec<TrialRow>> {
        let measured = job.schemes.par_iter().zip(self.measure(job));
        let by_scheme = measured.map(|(&scheme, measurement)| {
            let rows = self.rows_of(scheme, measurement);
            (self.on_cells_done)(self.shared.workloads.len() as u64);
            let planned = &self.plan.schemes[scheme];
            rows.at(format_args!("`{}` on nodes `{}`", planned.scheme, self.plan.clusters[planned.cluster]))
        });
        Ok(by_scheme.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// Returns a measurement for each scheme of the job.
    fn measure(&self, job: &Job) -> Vec<Result<Measurement>> {
        let schemes: Vec<&Scheme> =
            job.schemes.iter().map(|&scheme| &self.plan.schemes[scheme].scheme).collect();
        let cluster = &self.clusters[self.plan.schemes[job.schemes[0]].cluster];
        let changes = &self.plan.changes;
        let Some(points) = job.sweep else {
            return vec![measure_scheme(self.hashed, schemes[0], cluster, changes)];
        };
        match measure_vnode_sweep(self.hashed, points, &schemes, cluster, changes) {
            Ok(measurements) => measurements.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error); schemes.len()],
        }
    }

    /// Returns the rows of every study, for one planned scheme.
    fn rows_of(&self, scheme: usize, measurement: Result<Measurement>) -> Result<Vec<TrialRow>> {
        let mut found = Vec::new();
        // A scheme that cannot be placed is marked once, in the first study, which is balance.
        let mut marks = Rows::new(&[]);
        let Some(measurement) = marks.if_supported(AT_START, measurement)? else {
            self.add_to_workloads(scheme, 0, marks.into_rows(), &mut found);
            return Ok(found);
        };
        let planned = &self.plan.schemes[scheme];
        let cluster = &self.clusters[planned.cluster];
        let workloads: Vec<&Workload> =
            self.shared.workloads.iter().map(|&index| &self.plan.workloads[index]).collect();
        let cell = CellInTrial {
            scheme: &planned.scheme,
            cluster,
            hashed: self.hashed,
            workloads: &workloads,
            measurement: &measurement,
        };
        for (index, planned_study) in self.plan.studies.iter().enumerate() {
            let mut rows = Rows::new(&planned_study.outline.columns);
            planned_study.study.measure(&cell, &mut rows)?;
            self.add_to_workloads(scheme, index, rows.into_rows(), &mut found);
        }
        Ok(found)
    }

    /// A row of requests or bytes belongs to one workload. Any other holds for all that share the keys.
    fn add_to_workloads(&self, scheme: usize, study: usize, rows: Vec<Row>, found: &mut Vec<TrialRow>) {
        let is_one_draw = self.is_fixed[scheme] && self.shared.source.is_same_in_every_trial();
        for mut row in rows {
            let workloads = match (row.workload, row.measure) {
                (Some(workload), _) => &self.shared.workloads[workload..=workload],
                (None, Some(MeasureId::Weighted(weighting))) => {
                    &self.shared.workload_of_weighting[weighting..=weighting]
                }
                _ => &self.shared.workloads[..],
            };
            let measure = row.measure.map(|id| {
                if row.workload.is_some() { Measure::Requests } else { id.measure(self.hashed.keys) }
            });
            if is_one_draw && measure.is_some_and(|measure| measure != Measure::Space) {
                row.note =
                    Some(row.note.map_or(ONE_DRAW.into(), |note| format!("{note}; {ONE_DRAW}").into()));
            }
            for (&workload, values) in workloads.iter().zip(std::iter::repeat_n(row.values, workloads.len()))
            {
                let key =
                    RowKey { cell: self.plan.cell_index(scheme, workload), study, event: row.event, measure };
                found.push(TrialRow { key, values, note: row.note.clone() });
            }
        }
    }
}
