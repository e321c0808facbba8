//! How much memory a run needs, and so how much of it may go on at once.
//!
//! The byte counts are rounded up from measured peaks; `docs/performance.md` compares the two.

use shardlab_core::cluster::{Change, Cluster, Transition};
use shardlab_core::error::Result;
use shardlab_core::measure::{MOST_KEPT, MOST_SORTED, PASSES_BEFORE_SORTING};
use shardlab_core::scheme::{Scheme, Size};
use shardlab_core::workload::{KeySource, Weighting};
use shardlab_core::{group, memory};

use super::plan::{Plan, PlannedScheme, grown_as_in};

/// The program, its fonts and its charts take this many bytes.
const BASE: u64 = 32 << 20;
const SUMMARY_ROW: u64 = 400;
const COMPARISON_ROW: u64 = 350;
/// This covers a row of a trial as values and as text, and one more row that waits for its turn.
const TRIAL_ROW: u64 = 1000;
pub(super) const NODE: u64 = 400;

/// A footprint is a run's memory, split into what it needs once, for each trial in flight, and for each thread.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    once: u64,
    per_trial: u64,
    per_thread: u64,
    /// Whether the keys are so many that the threads had better share one trial.
    is_huge: bool,
}

/// Concurrency is how much of a run goes on at once, and the memory that this takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Concurrency {
    pub threads: usize,
    pub trials_at_once: usize,
    pub bytes: u64,
}

impl Footprint {
    /// Returns the footprint of a run that summarises `trials` trials of `plan`.
    pub fn of(plan: &Plan, trials: u64) -> Result<Self> {
        let rows = plan.row_count()? / plan.recipe.trials;
        let most_columns =
            plan.studies.iter().map(|planned| planned.outline.columns.len()).max().unwrap_or(0);
        let summary_rows = rows * most_columns as u64;
        let mut footprint =
            Self { once: BASE + summary_rows * (SUMMARY_ROW + 8 * trials), ..Self::default() };
        if plan.recipe.baseline.is_some() {
            footprint.once += summary_rows * COMPARISON_ROW;
        }
        let largest = LargestPlacements::of(plan);
        for (keys, workloads) in group::by_key(&plan.workloads, |workload| workload.keys()) {
            let weightings: Vec<_> = workloads.iter().flat_map(|workload| workload.weightings()).collect();
            footprint.make_room_for(keys, &weightings, &largest, plan);
        }
        let nodes: u64 = plan.clusters.iter().map(|cluster| cluster.template.len() as u64).sum();
        // Theory holds each cluster after every change.
        footprint.once += nodes * NODE / 2 * plan.changes.len() as u64;
        footprint.per_trial += rows * TRIAL_ROW + nodes * NODE;
        Ok(footprint)
    }

    /// Sets of keys are measured one after another, so the largest settles what a trial and a thread need.
    fn make_room_for(
        &mut self,
        source: &KeySource,
        weightings: &[&Weighting],
        largest: &LargestPlacements,
        plan: &Plan,
    ) {
        let keys = source.count();
        let weighted = weightings.len() as u64;
        let keeps_hashes = keys <= MOST_KEPT || (weighted > 0 && !source.is_stored());
        let sorts = keys <= MOST_SORTED && largest.ring_passes > PASSES_BEFORE_SORTING as u64;
        let bytes_if = |holds: bool, bytes: u64| if holds { bytes } else { 0 };
        self.is_huge |= !keeps_hashes;
        self.once += keys * weightings.iter().map(|each| each.shared_bytes_per_key()).sum::<u64>();

        let weights = weightings.iter().map(|each| each.trial_bytes_per_key()).sum::<u64>();
        let hashes = bytes_if(keeps_hashes, 8);
        let sorted_keys = bytes_if(sorts, 8 + bytes_if(weighted > 0, 16 + 8 * weighted));
        let text = bytes_if(largest.holds_keys, 2 * (source.key_bytes() + 8));
        // Salt makes each word of a key 19 digits long.
        let salted =
            bytes_if(source.is_stored() && !source.is_same_in_every_trial(), 8 * source.key_bytes() + 48);
        self.per_trial = self.per_trial.max(keys * (salted + weights + hashes + sorted_keys + text));

        let copies = plan.needs().copies as u64;
        let owners_per_key = bytes_if(keeps_hashes && largest.has_lookups, 8)
            + bytes_if(largest.holds_keys, 56)
            + bytes_if(copies > 0 && largest.has_lookups, 12 + 8 * copies);
        // A replay holds the text of the keys twice, and the table that draws them.
        let replayed = plan.needs().replayed_bytes_per_key;
        let owners_per_key = owners_per_key + bytes_if(replayed > 0, replayed + 2 * source.key_bytes() + 64);
        let measures = 2 + weighted;
        let has_steps = !plan.scenarios.is_empty();
        let is_changed = has_steps || !plan.changes.is_empty();
        let per_point = 20 * measures + if is_changed { 90 } else { 30 } + 8 * copies;
        let per_entry = 20 * measures + if is_changed { 24 } else { 8 };
        // A lookup is held before a change and after it.
        let placement =
            (largest.points * per_point).max(largest.entries * per_entry).max(2 * largest.lookup_bytes);
        // A scenario holds the nodes before a step and after it, which fit in the room of one more list.
        let lists = 1 + plan.changes.len() as u64 + u64::from(has_steps);
        let loads = largest.loads * measures * 16 * 4 + largest.nodes * NODE * lists;
        self.per_thread = self.per_thread.max(keys * owners_per_key + placement + loads);
    }

    /// Returns the most that fits in `available` bytes: first with fewer trials at once, then with fewer threads.
    pub fn concurrency(&self, most_threads: usize, trials: u64, available: u64) -> Result<Concurrency> {
        let most_trials = if self.is_huge { 1 } else { trials.max(1) as usize };
        for threads in (1..=most_threads).rev() {
            for trials_at_once in (1..=most_trials.min(threads)).rev() {
                let concurrency = self.with(threads, trials_at_once);
                if concurrency.bytes <= available {
                    return Ok(concurrency);
                }
            }
        }
        let least = self.with(1, 1);
        memory::check(least.bytes, available, "use fewer keys, points or trials").map(|()| least)
    }

    fn with(&self, threads: usize, trials_at_once: usize) -> Concurrency {
        let bytes = self.once + self.per_trial * trials_at_once as u64 + self.per_thread * threads as u64;
        Concurrency { threads, trials_at_once, bytes }
    }
}

/// The largest placement of each shape that a plan has, and what its schemes ask of the keys.
#[derive(Default)]
struct LargestPlacements {
    points: u64,
    entries: u64,
    lookup_bytes: u64,
    nodes: u64,
    /// The most loads that are held at once: the nodes, times the rings of a sweep.
    loads: u64,
    /// How many times a trial's keys are counted into a ring.
    ring_passes: u64,
    /// Whether some scheme may list the owner of every key.
    has_lookups: bool,
    /// Whether some scheme needs the text of all keys at once.
    holds_keys: bool,
}

impl LargestPlacements {
    fn of(plan: &Plan) -> Self {
        let mut largest = Self::default();
        for (planned, schemes) in plan.schemes_by_cluster() {
            largest.add(plan, &at_its_heaviest(plan, planned.template.draw(plan.trial(0))), schemes);
        }
        largest
    }

    fn add(&mut self, plan: &Plan, cluster: &Cluster, schemes: &[PlannedScheme]) {
        let is_swept = |planned: &PlannedScheme| planned.scheme.properties().nested_points.is_some();
        let swept_rings = schemes.iter().filter(|planned| is_swept(planned)).count() as u64;
        self.nodes = self.nodes.max(cluster.len() as u64);
        self.loads = self.loads.max(cluster.len() as u64 * swept_rings.max(1));
        self.ring_passes += u64::from(swept_rings > 0);
        let reads_keys_again = plan.needs().reads_keys_again;
        for planned in schemes {
            for size in sizes_of(plan, &planned.scheme, cluster) {
                match size {
                    Size::Points(points) | Size::PointsAndKeys(points) => {
                        self.points = self.points.max(points);
                        if reads_keys_again {
                            self.ring_passes += PASSES_BEFORE_SORTING as u64;
                        } else if !is_swept(planned) {
                            self.ring_passes += 1 + plan.changes.len() as u64;
                        }
                    }
                    Size::Entries(entries) => self.entries = self.entries.max(entries),
                    Size::Lookup(bytes) => self.lookup_bytes = self.lookup_bytes.max(bytes),
                }
                self.has_lookups |= matches!(size, Size::Entries(_) | Size::Lookup(_));
                self.holds_keys |= matches!(size, Size::PointsAndKeys(_));
            }
        }
    }
}

/// Returns the size of the scheme's placement as it is, and under each option that the plan sets.
fn sizes_of(plan: &Plan, scheme: &Scheme, cluster: &Cluster) -> Vec<Size> {
    let changes = plan.changes.iter().chain(plan.scenarios.iter().flat_map(|scenario| &scenario.changes));
    let variants = changes
        .filter_map(Change::setting)
        .filter_map(|(option, value)| scheme.with_option(option, value).ok());
    [scheme.clone()]
        .into_iter()
        .chain(variants)
        .filter_map(|each| Some(each.facts(cluster).ok()?.size))
        .collect()
}

/// Returns the cluster with the most weight in all: as it starts, after one of the changes, or in a scenario.
fn at_its_heaviest(plan: &Plan, start: Cluster) -> Cluster {
    let weight = |cluster: &Cluster| cluster.nodes().iter().map(|node| node.weight).sum::<f64>();
    let mut heaviest = start.clone();
    for change in &plan.changes {
        if let Ok(Transition { after, .. }) = Transition::likely(&start, change, plan.trial(0))
            && weight(&after) > weight(&heaviest)
        {
            heaviest = after;
        }
    }
    for scenario in &plan.scenarios {
        if let Ok(grown) = grown_as_in(scenario, &start, plan.trial(0))
            && weight(&grown) > weight(&heaviest)
        {
            heaviest = grown;
        }
    }
    heaviest
}

#[test]
fn less_goes_on_at_once_before_a_run_is_refused() {
    let footprint = Footprint { once: 100, per_trial: 50, per_thread: 10, is_huge: false };
    let within = |available| {
        footprint.concurrency(4, 9, available).map(|found| (found.threads, found.trials_at_once, found.bytes))
    };
    assert_eq!(within(1000), Ok((4, 4, 340)));
    assert_eq!(within(250), Ok((4, 2, 240)));
    assert_eq!(within(175), Ok((2, 1, 170)));
    assert!(within(159).unwrap_err().to_string().contains("160 B"));
}
