//! Times every scheme on every cluster, as it starts and after each step of each scenario.
//!
//! It uses the first trial's nodes and the first workload's keys, on one thread, while nothing else runs.
//!
//! Each operation is warmed up for 4 to 100 ms, longer for a larger structure, and then repeated in 15 samples of
//! at least 0.3 ms, or in 6 if it takes over 5 ms. The interval lies between two of the sorted samples, and holds
//! the median with a chance of over 95%. It tells how steady the machine was in those milliseconds; another run on
//! a shared machine can differ by more.

use std::hint::black_box;
use std::sync::Arc;

use shardlab_core::cluster::Scenario;
use shardlab_core::error::{Result, error};
use shardlab_core::measure::after_change;
use shardlab_core::placement::Placement;
use shardlab_core::scheme::Deployment;
use shardlab_core::trial::Trial;
use shardlab_core::workload::TrialKeys;
use shardlab_core::workload::file::KeySet;

use super::plan::Plan;
use super::runner::{Progress, ProgressEvent};
use super::stopwatch::time;
use crate::results::{Cell, StepLabel, Time, TimeRow, Timed};

/// So many keys are too many for the branch predictor to learn, or for a cache to keep all that they touch.
const MOST_KEYS: usize = 1 << 18;
/// A batch has a whole number of rounds of this many keys.
const ROUND_OF_BATCH: usize = 64;
const LARGEST_BATCH: usize = 1024;

/// What is unsupported is left out; the summaries mark it.
pub(super) fn take(plan: &Plan, cells: &[Arc<Cell>], progress: Progress) -> Result<Vec<TimeRow>> {
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    one_thread.map_err(|cause| error!("cannot start a thread for timing ({cause})"))?.install(|| {
        let trial = plan.trial(0);
        let text = first_keys(&TrialKeys::new(plan.workloads[0].keys(), [], trial));
        let keys: Vec<_> = text.iter().collect();
        let trial_keys = plan.workloads[0].trial_keys(trial);
        let mut timer = Timer { keys: &keys, trial_keys: &trial_keys, trial, rows: Vec::new() };
        let mut done = 0;
        for (planned_cluster, schemes) in plan.schemes_by_cluster() {
            let cluster = planned_cluster.template.draw(trial);
            for planned in schemes {
                progress(ProgressEvent::Timed { done: done as u64, of: plan.schemes.len() as u64 });
                if let Ok(start) = Deployment::new(planned.scheme.clone(), cluster.clone()) {
                    timer.time_scenarios(&cells[plan.cell_index(done, 0)], &start, &plan.scenarios);
                }
                done += 1;
            }
        }
        Ok(timer.rows)
    })
}

fn first_keys(keys: &TrialKeys) -> KeySet {
    let mut first = KeySet::new();
    keys.for_each_block(0..keys.len().min(MOST_KEYS), |block| {
        for key in block {
            first.push(key);
        }
    });
    first
}

struct Timer<'a> {
    keys: &'a [&'a [u8]],
    /// It finds the busiest node, for a change that names that.
    trial_keys: &'a TrialKeys,
    trial: Trial,
    rows: Vec<TimeRow>,
}

impl Timer<'_> {
    fn time_scenarios(&mut self, cell: &Arc<Cell>, start: &Deployment, scenarios: &[Scenario]) {
        self.time_step(cell, StepLabel { scenario: "".into(), step: 0 }, start);
        for scenario in scenarios {
            let mut deployment = start.clone();
            for (step, change) in (1..).zip(&scenario.changes) {
                let Ok(after) = after_change(self.trial_keys, &deployment, change) else { break };
                deployment = after;
                self.time_step(
                    cell,
                    StepLabel { scenario: scenario.name.as_str().into(), step },
                    &deployment,
                );
            }
        }
    }

    fn time_step(&mut self, cell: &Arc<Cell>, label: StepLabel, deployment: &Deployment) {
        let live_nodes = deployment.cluster().live_count() as u64;
        let bytes = deployment.placement().bytes();
        for operation in Timed::ALL {
            let found = match operation {
                Timed::Lookup => self.time_lookups(deployment.placement()),
                Timed::LookupBatch => Some(self.time_batches(deployment.placement())),
                Timed::Build => deployment.repeated_build().map(|build| time(1, bytes, build)),
                // A round is a node that goes and one that comes.
                Timed::Update => deployment.repeated_update(self.trial).map(|update| time(2, bytes, update)),
            };
            let row =
                |time| TimeRow { cell: cell.clone(), label: label.clone(), live_nodes, operation, time };
            self.rows.extend(found.map(row));
        }
    }

    fn time_lookups(&self, placement: &Placement) -> Option<Time> {
        if placement.needs_all_keys() {
            return None;
        }
        let mut keys = KeyCycle { keys: self.keys, next: 0 };
        Some(time(1, placement.bytes(), |count| {
            keys.visit(count, usize::MAX, |keys| {
                black_box(placement.sum_of_owners(keys));
            })
        }))
    }

    fn time_batches(&self, placement: &Placement) -> Time {
        let (round, batch) = if placement.needs_all_keys() {
            (self.keys.len(), self.keys.len())
        } else {
            (ROUND_OF_BATCH, LARGEST_BATCH)
        };
        let mut keys = KeyCycle { keys: self.keys, next: 0 };
        let mut owners = vec![0; batch];
        time(round, placement.bytes(), |rounds| {
            keys.visit(rounds * round, batch, |keys| {
                placement.owners_of_keys(keys, black_box(&mut owners[..keys.len()]))
            })
        })
    }
}

/// A key cycle goes round the keys, so that each sample has others than the last.
struct KeyCycle<'a> {
    keys: &'a [&'a [u8]],
    next: usize,
}

impl KeyCycle<'_> {
    /// Gives `visit` the next `count` keys, at most `batch` at a time.
    fn visit(&mut self, mut count: usize, batch: usize, mut visit: impl FnMut(&[&[u8]])) {
        while count > 0 {
            let length = count.min(batch).min(self.keys.len() - self.next);
            visit(&self.keys[self.next..][..length]);
            self.next = (self.next + length) % self.keys.len();
            count -= length;
        }
    }
}
