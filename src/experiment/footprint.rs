//! How much memory a run needs, and so how much of it may go on at once.
//!
//! The byte counts are rounded up from measured peaks; `docs/performance.md` compares the two.

use super::Plan;
use super::observation::Sheet;
use crate::cluster::Cluster;
use crate::error::Result;
use crate::measure::{MOST_KEPT, MOST_SORTED, PASSES_BEFORE_SORTING};
use crate::scheme::Size;
use crate::workload::{KeySource, Weighting};
use crate::{group, memory};

/// The program, its fonts and its charts.
const BASE: u64 = 32 << 20;
const SUMMARY_ROW: u64 = 400;
/// A row of a trial, as values and as text, and one more that waits for its turn.
const TRIAL_ROW: u64 = 1000;
const NODE: u64 = 400;

/// Bytes, by what they must be multiplied with.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Footprint {
    once: u64,
    per_trial: u64,
    per_thread: u64,
    /// Whether the keys are so many that the threads had better share one trial.
    is_huge: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Concurrency {
    pub threads: usize,
    pub trials_at_once: usize,
    pub bytes: u64,
}

impl Footprint {
    /// Of a run that summarises `trials` trials.
    pub fn of(plan: &Plan, trials: u64) -> Result<Self> {
        let rows = plan.row_count()? / plan.recipe.trials;
        let values = rows * Sheet::Balance.metrics(&plan.studies).len() as u64;
        let mut footprint = Self { once: BASE + values * (SUMMARY_ROW + 8 * trials), ..Self::default() };
        let shapes = Shapes::of(plan);
        for (keys, members) in group::by_key(&plan.workloads, |workload| workload.keys()) {
            let weightings = Vec::from_iter(members.iter().flat_map(|workload| workload.weightings()));
            footprint.make_room_for(keys, &weightings, &shapes, plan);
        }
        footprint.per_trial +=
            rows * TRIAL_ROW + plan.sites.iter().map(|site| site.template.len() as u64 * NODE).sum::<u64>();
        Ok(footprint)
    }

    fn make_room_for(&mut self, source: &KeySource, weightings: &[&Weighting], shapes: &Shapes, plan: &Plan) {
        let (keys, weighted) = (source.count(), weightings.len() as u64);
        let keeps_hashes = keys <= MOST_KEPT || (weighted > 0 && !source.is_stored());
        let sorts = keys <= MOST_SORTED && shapes.ring_passes > PASSES_BEFORE_SORTING as u64;
        let bytes_if = |holds: bool, bytes: u64| if holds { bytes } else { 0 };
        self.is_huge |= !keeps_hashes;
        self.once += keys * weightings.iter().map(|each| each.bytes_per_key().0).sum::<u64>();

        let held = weightings.iter().map(|each| each.bytes_per_key().1).sum::<u64>()
            + bytes_if(keeps_hashes, 8)
            + bytes_if(sorts, 8 + bytes_if(weighted > 0, 16 + 8 * weighted))
            + bytes_if(shapes.holds_keys, 2 * (source.key_bytes() + 8));
        self.per_trial = self.per_trial.max(keys * held);

        let copies = plan.studies.replication.map_or(0, |rule| rule.copies as u64);
        let listed = bytes_if(keeps_hashes && shapes.has_lookups, 8)
            + bytes_if(shapes.holds_keys, 56)
            + bytes_if(copies > 0 && shapes.has_lookups, 12 + 8 * copies);
        let columns = 2 + weighted;
        let per_point = 20 * columns + if plan.changes.is_empty() { 30 } else { 90 } + 8 * copies;
        let placement = (shapes.points * per_point).max(shapes.entries * (8 + 20 * columns));
        let loads = shapes.loads * columns * 16 * 4 + shapes.nodes * NODE * (1 + plan.changes.len() as u64);
        self.per_thread = self.per_thread.max(keys * listed + placement + loads);
    }

    /// The most that fits in `available` bytes: first fewer trials at once, then fewer threads.
    pub fn pace(&self, threads: usize, trials: u64, available: u64) -> Result<Concurrency> {
        let pace = |threads: usize, trials_at_once: usize| {
            let bytes = self.once + self.per_trial * trials_at_once as u64 + self.per_thread * threads as u64;
            Concurrency { threads, trials_at_once, bytes }
        };
        let most_trials = if self.is_huge { 1 } else { threads.min(trials.max(1) as usize) };
        let paces = (1..=threads)
            .rev()
            .flat_map(|threads| (1..=most_trials.min(threads)).rev().map(move |at_once| (threads, at_once)));
        let fitting =
            paces.map(|(threads, at_once)| pace(threads, at_once)).find(|pace| pace.bytes <= available);
        let pace = fitting.unwrap_or(pace(1, 1));
        memory::check(pace.bytes, available, "use fewer keys, points or trials").map(|()| pace)
    }
}

/// The largest of each kind over a plan's layouts.
#[derive(Default)]
struct Shapes {
    points: u64,
    entries: u64,
    nodes: u64,
    /// Nodes times the rungs of a sweep.
    loads: u64,
    ring_passes: u64,
    has_lookups: bool,
    holds_keys: bool,
}

impl Shapes {
    fn of(plan: &Plan) -> Self {
        let mut shapes = Self::default();

        for layouts in plan.layouts.chunk_by(|a, b| a.site == b.site) {
            let cluster = plan.sites[layouts[0].site].template.draw(plan.trial(0));
            let afters =
                plan.changes.iter().filter_map(|change| plan.likely_cluster_after(&cluster, change).ok());
            let weight = |cluster: &Cluster| cluster.nodes().iter().map(|node| node.weight).sum::<f64>();
            let heavier = afters
                .max_by(|a, b| weight(a).total_cmp(&weight(b)))
                .filter(|after| weight(after) > weight(&cluster));
            let cluster = heavier.unwrap_or(cluster);
            let algorithms = || layouts.iter().map(|layout| layout.scheme.algorithm());
            let rungs = algorithms().filter(|algorithm| algorithm.nested_points().is_some()).count() as u64;
            shapes.nodes = shapes.nodes.max(cluster.len() as u64);
            shapes.loads = shapes.loads.max(cluster.len() as u64 * rungs.max(1));
            shapes.ring_passes += u64::from(rungs > 0);
            for algorithm in algorithms().filter(|algorithm| algorithm.check(&cluster).is_ok()) {
                let size = algorithm.size(&cluster);
                shapes.holds_keys |= matches!(size, Size::PointsAndKeys(_));
                match size {
                    Size::Points(points) | Size::PointsAndKeys(points) => {
                        shapes.points = shapes.points.max(points);
                        shapes.ring_passes += match algorithm.nested_points() {
                            _ if plan.studies.reads_keys_again() => PASSES_BEFORE_SORTING as u64,
                            Some(_) => 0,
                            None => 1 + plan.changes.len() as u64,
                        };
                    }
                    Size::Entries(entries) => {
                        (shapes.entries, shapes.has_lookups) = (shapes.entries.max(entries), true);
                    }
                }
            }
        }
        shapes
    }
}

#[test]
fn less_goes_on_at_once_before_a_run_is_refused() {
    let footprint = Footprint { once: 100, per_trial: 50, per_thread: 10, is_huge: false };
    let pace = |available| {
        footprint.pace(4, 9, available).map(|pace| (pace.threads, pace.trials_at_once, pace.bytes))
    };
    assert_eq!(pace(1000), Ok((4, 4, 340)));
    assert_eq!(pace(250), Ok((4, 2, 240)));
    assert_eq!(pace(175), Ok((2, 1, 170)));
    assert!(pace(159).unwrap_err().to_string().contains("160 B"));
}
