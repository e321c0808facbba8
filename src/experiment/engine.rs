//! One trial: its work, arranged so that nothing is hashed twice.

use std::ops::Range;

use rayon::prelude::*;

use super::Plan;
use super::observation::Observation;
use super::observer::Observer;
use crate::cluster::Cluster;
use crate::error::{Context, Result};
use crate::group;
use crate::hash::KeyHash;
use crate::measure::{Column, HashedKeys, Measurement, read, read_ladder};
use crate::scheme::{LabelledPoints, Scheme};
use crate::workload::{KeySource, Measure, TrialKeys, Weighting};

pub(super) struct Engine<'a> {
    plan: &'a Plan,
    /// The workloads that share each set of keys.
    by_keys: Vec<(&'a KeySource, Vec<usize>)>,
    /// The jobs that share each way of hashing them.
    by_hash: Vec<(KeyHash, Vec<Job<'a>>)>,
}

/// Layouts of one site that are measured together: one alone, or rings that differ only in their counts.
struct Job<'a> {
    layouts: Vec<usize>,
    nested: Option<&'a LabelledPoints>,
}

impl<'a> Engine<'a> {
    /// Measures `layouts` alone.
    pub fn new(plan: &'a Plan, layouts: Range<usize>) -> Self {
        let algorithm = |layout: usize| plan.layouts[layout].scheme.algorithm();
        let jobs = |layouts: Vec<usize>| {
            let mut jobs = Vec::new();
            for of_site in layouts.chunk_by(|&a, &b| plan.layouts[a].site == plan.layouts[b].site) {
                for (nested, layouts) in
                    group::by_key(of_site.iter().copied(), |&layout| algorithm(layout).nested_points())
                {
                    let size = if nested.is_some() { layouts.len() } else { 1 };
                    jobs.extend(
                        layouts.chunks(size).map(|layouts| Job { layouts: layouts.to_vec(), nested }),
                    );
                }
            }
            jobs
        };
        let by_hash = group::by_key(layouts, |&layout| algorithm(layout).key_hash());
        Self {
            plan,
            by_keys: group::by_key(0..plan.workloads.len(), |&workload| plan.workloads[workload].keys()),
            by_hash: by_hash.into_iter().map(|(key_hash, layouts)| (key_hash, jobs(layouts))).collect(),
        }
    }

    /// Every observation of one trial, in the order of the rows. `done` hears of cells as they finish.
    pub fn run(&self, index: u64, done: &(dyn Fn(u64) + Sync)) -> Result<Vec<Observation>> {
        let (plan, trial) = (self.plan, self.plan.trial(index));
        let clusters: Vec<Cluster> = plan.sites.iter().map(|site| site.template.draw(trial)).collect();
        let mut observations = Vec::new();
        for (keys, members) in &self.by_keys {
            let weightings = |&workload: &usize| plan.workloads[workload].weightings();
            let trial_keys = TrialKeys::new(keys, members.iter().flat_map(weightings), trial);
            let mut columns = (0..).map(Column::Weighted);
            let mut measures = |workload| {
                let weighted = weightings(workload).iter().map(Weighting::measure).zip(columns.by_ref());
                [(Measure::Space, Column::Space), (Measure::Keys, Column::Keys)]
                    .into_iter()
                    .chain(weighted)
                    .collect()
            };
            let workloads: Vec<_> = members.iter().map(|each| (*each, measures(each))).collect();
            for (key_hash, jobs) in &self.by_hash {
                let gauge = match &jobs[..] {
                    [Job { nested: Some(_), .. }] if !plan.studies.reads_keys_again() => {
                        HashedKeys::for_one_pass(&trial_keys, *key_hash)
                    }
                    _ => HashedKeys::new(&trial_keys, *key_hash),
                };
                let run_job = |job: &Job| {
                    let cluster = &clusters[plan.layouts[job.layouts[0]].site];
                    let observer = Observer { plan, gauge: &gauge, cluster, workloads: &workloads };
                    let observe = |(&layout, reading): (&usize, _)| {
                        let (scheme, site) =
                            (&plan.layouts[layout].scheme, &plan.sites[plan.layouts[layout].site]);
                        let found = observer
                            .observe(layout, reading)
                            .at(format_args!("`{scheme}` on nodes `{site}`"));
                        done(workloads.len() as u64);
                        found
                    };
                    job.layouts
                        .par_iter()
                        .zip(self.read(job, &gauge, cluster))
                        .map(observe)
                        .collect::<Result<Vec<_>>>()
                };
                let found: Result<Vec<_>> = jobs.par_iter().with_max_len(1).map(run_job).collect();
                observations.extend(found?.into_iter().flatten().flatten());
            }
        }
        observations.sort_by_key(|observation| observation.subject);
        Ok(observations)
    }

    fn read(&self, job: &Job, gauge: &HashedKeys, cluster: &Cluster) -> Vec<Result<Measurement>> {
        let schemes: Vec<&Scheme> =
            job.layouts.iter().map(|&layout| &self.plan.layouts[layout].scheme).collect();
        match job.nested.map(|source| read_ladder(gauge, source, &schemes, cluster, &self.plan.changes)) {
            Some(Ok(readings)) => readings.into_iter().map(Ok).collect(),
            Some(Err(error)) => vec![Err(error); schemes.len()],
            None => schemes.iter().map(|scheme| read(gauge, scheme, cluster, &self.plan.changes)).collect(),
        }
    }
}
