//! Replay: what routes and caches do to each trial's requests, in order.

use std::collections::BTreeSet;

use shardlab_core::cluster::{Cluster, Transition};
use shardlab_core::error::{Context, Result, bail};
use shardlab_core::limits;
use shardlab_core::measure::WindowSize;
use shardlab_core::replay::{self, Figures, Moment, Replay, Run, Schedule, pooled_theory, skew_behind_front};
use shardlab_core::text::grouped;
use shardlab_core::trial::Trial;
use shardlab_core::workload::{Workload, chances};

use super::balance::{CV, MAX_MEAN, UNSERVED};
use super::replay_table::{self, ReplayTable};
use super::{CellInTheory, CellInTrial, ExpectedRow, Fields, Needs, Row, Rows, Setting, Study, StudyKind};
use crate::results::{Metric, ReplayEvent, RunLabel, Unit};

pub(super) const KIND: StudyKind = StudyKind {
    file: "replay.csv",
    fields: &["replay"],
    metrics: &[
        REQUESTS,
        FRONT_HIT_RATIO,
        MISS_RATIO,
        BYTE_MISS_RATIO,
        MAX_MEAN,
        CV,
        OFF_OWNER,
        KEY_COPIES,
        UNSERVED,
        PEAK_LOAD,
        EXTRA_MISSES,
        PEAK_EXTRA_MISSES,
        RECOVERED_AFTER,
    ],
    read,
};

const REQUESTS: Metric = Metric::new("requests", Unit::Plain, "how many requests a replay counted");
pub(crate) const FRONT_HIT_RATIO: Metric =
    Metric::new("front_hit_ratio", Unit::Share, "the share of the requests that the front cache answers")
        .charted("Hits of the front cache", "requests that hit in front")
        .higher_is_better();
pub(crate) const MISS_RATIO: Metric =
    Metric::new("miss_ratio", Unit::Share, "the share of the requests that miss at a node")
        .charted("Misses", "requests that miss");
const BYTE_MISS_RATIO: Metric = Metric::new("byte_miss_ratio", Unit::Share, "the same in bytes")
    .charted("Missed bytes", "bytes that miss");
pub(crate) const OFF_OWNER: Metric = Metric::new(
    "off_owner",
    Unit::Share,
    "the share of the nodes' requests that go to another node than the owner",
)
.charted("Requests that leave their owner", "requests off their owner");
const KEY_COPIES: Metric = Metric::new("key_copies", Unit::Plain, "how many nodes a key reaches, on average")
    .charted("Nodes that a key reaches", "nodes for each key");
const PEAK_LOAD: Metric = Metric::new(
    "peak_load",
    Unit::Plain,
    "the busiest node's requests, over its fair share of all, the front cache's included",
)
.charted("Load on the busiest node", "max / share of all requests");
pub(crate) const EXTRA_MISSES: Metric =
    Metric::new("extra_misses", Unit::Plain, "the misses from a change to the next, less those without it")
        .charted("Extra misses after the change", "extra misses");
pub(crate) const PEAK_EXTRA_MISSES: Metric =
    Metric::new("peak_extra_misses", Unit::Plain, "the most that those add up to on the way")
        .charted("The burst of misses after the change", "extra misses at their peak");
const RECOVERED_AFTER: Metric = Metric::new(
    "recovered_after",
    Unit::Plain,
    "the requests until nine tenths of the extra misses have happened",
)
.charted("How long the change is felt", "requests until recovered");
const OF_A_CHANGE: [Metric; 3] = [EXTRA_MISSES, PEAK_EXTRA_MISSES, RECOVERED_AFTER];

/// Where no window is given, a stream has this many.
const WINDOWS: u64 = 50;
/// The nodes' caches act as one where their shares of the space have no higher a cv than this.
const EVEN_ENOUGH: f64 = 0.1;

/// Its events are the runs, and then the windows of each run.
struct ReplayStudy {
    table: ReplayTable,
    /// Where the windows of any workload start.
    starts: Vec<u64>,
}

fn read(fields: &Fields, setting: &Setting) -> Result<Option<Box<dyn Study>>> {
    let Some(table) = replay_table::read(fields)? else { return Ok(None) };
    let mut starts = BTreeSet::new();
    for workload in setting.workloads {
        let own = window_starts(&table, workload)
            .at(format_args!("the replay of `{workload}`"))
            .at_line(table.line)?;
        starts.extend(own);
    }
    Ok(Some(Box::new(ReplayStudy { table, starts: Vec::from_iter(starts) })))
}

fn window_size(table: &ReplayTable, requests: u64) -> u64 {
    table.window.unwrap_or(requests.div_ceil(WINDOWS))
}

/// Refuses a workload that the table does not fit, before any trial starts.
fn window_starts(table: &ReplayTable, workload: &Workload) -> Result<impl Iterator<Item = u64>> {
    let requests = workload.requests_in_replay()?;
    let last = table.changes.last().map_or(0, |&(request, _)| request).max(table.warmup);
    if last >= requests {
        bail!(
            "it has only {} requests; make `warmup` and every `at` less, or raise `requests`",
            grouped(requests)
        );
    }
    let size = window_size(table, requests);
    if requests.div_ceil(size) * table.runs.len() as u64 > limits::CELLS {
        bail!("its runs have more than {} windows in all; raise `window`", grouped(limits::CELLS));
    }
    Ok((0..requests).step_by(size as usize))
}

/// Returns the column of a metric of one change. The first change has the metric's own name.
fn column_of(metric: Metric, change: usize) -> String {
    if change == 0 { metric.name.to_owned() } else { format!("{}_{}", metric.name, change + 1) }
}

/// Returns the metric that a column such as `extra_misses_2` holds.
pub(crate) fn metric_of_later_change(column: &str) -> Option<Metric> {
    OF_A_CHANGE.into_iter().find(|metric| column.starts_with(metric.name))
}

fn label_of(run: &Run) -> RunLabel {
    let [cache, front] =
        [run.cache, run.front].map(|cache| cache.map_or(String::new(), |cache| cache.to_string()));
    RunLabel::new([&run.route.to_string(), &cache, &front])
}

impl ReplayStudy {
    /// A run is tested against the baseline's with the same cache and no front cache, or failing that the same one.
    fn baseline_of(&self, run: &Run) -> Option<usize> {
        let route = self.table.baseline.clone()?;
        let place_of = |front| {
            self.table.runs.iter().position(|other| *other == Run { route: route.clone(), front, ..*run })
        };
        place_of(None).or(place_of(run.front))
    }

    fn event_of_window(&self, run: usize, start: u64) -> usize {
        self.table.runs.len()
            + run * self.starts.len()
            + self.starts.partition_point(|&earlier| earlier < start)
    }

    fn measure_workload(&self, cell: &CellInTrial, workload: usize, rows: &mut Rows) -> Result<()> {
        let ReplayTable { runs, warmup, changes, .. } = &self.table;
        let trial = cell.hashed.keys.trial();
        let stream = cell.workloads[workload].stream(trial)?;
        let schedule = Schedule {
            warmup: *warmup,
            window: Some(WindowSize::Requests(window_size(&self.table, stream.len))),
            changes: changes
                .iter()
                .map(|(request, change)| (Moment::Request(*request), change.clone()))
                .collect(),
        };
        let replay = Replay::new(&cell.deploy()?, &stream, &schedule, trial);
        let (mut events, mut supported) = (Vec::new(), Vec::new());
        for (event, run) in runs.iter().enumerate() {
            let checked = replay.as_ref().map_err(Clone::clone).and_then(|replay| replay.check(run));
            if rows.if_supported_under(workload, event, checked)?.is_some() {
                events.push(event);
                supported.push(run.clone());
            }
        }
        let Ok(replay) = replay else { return Ok(()) };
        for (event, figures) in events.into_iter().zip(replay.play(&supported, &|_| {})?) {
            fill(rows.add_under(workload, event), &figures);
            for window in &figures.windows {
                let row = rows.add_under(workload, self.event_of_window(event, window.position));
                window.miss_ratio.into_iter().for_each(|ratio| row.set(MISS_RATIO, ratio));
                window.max_mean.into_iter().for_each(|ratio| row.set(MAX_MEAN, ratio));
            }
        }
        Ok(())
    }
}

fn fill(row: &mut Row, figures: &Figures) {
    row.set(REQUESTS, figures.requests as f64);
    for (name, figure_of) in Figures::RATIOS {
        figure_of(figures).into_iter().for_each(|value| row.set_column(name, value));
    }
    let reached = 1.0 - figures.front_hit_ratio - figures.unserved;
    row.set(PEAK_LOAD, figures.max_mean.map_or(0.0, |max_mean| max_mean * reached));
    for (number, change) in figures.changes.iter().enumerate() {
        let values = [
            change.extra_misses,
            change.peak_extra_misses,
            change.recovered_after.map(|requests| requests as i64),
        ];
        for (metric, value) in OF_A_CHANGE.into_iter().zip(values) {
            value.into_iter().for_each(|value| row.set_column(&column_of(metric, number), value as f64));
        }
    }
}

impl Study for ReplayStudy {
    fn events(&self) -> Vec<String> {
        let mut events = Vec::new();
        for run in &self.table.runs {
            events.push(ReplayEvent { run: label_of(run), start: None, baseline: self.baseline_of(run) });
        }
        for run in self.table.runs.iter().map(label_of) {
            events.extend(self.starts.iter().map(|&start| ReplayEvent {
                run: run.clone(),
                start: Some(start),
                baseline: None,
            }));
        }
        events.iter().map(ReplayEvent::to_text).collect()
    }

    fn further_columns(&self) -> Vec<String> {
        (1..self.table.changes.len())
            .flat_map(|change| OF_A_CHANGE.map(|metric| column_of(metric, change)))
            .collect()
    }

    fn needs(&self) -> Needs {
        let bytes_per_key = replay::bytes_per_key(self.table.runs.len(), !self.table.changes.is_empty());
        Needs { replayed_bytes_per_key: bytes_per_key, ..Needs::default() }
    }

    fn check(&self, cluster: &Cluster, label: &str, trial: Trial) -> Result<()> {
        let mut cluster = cluster.clone();
        for (_, change) in &self.table.changes {
            let transition = Transition::likely(&cluster, change, trial);
            cluster = transition
                .at(format_args!("`{change}` in the replay on nodes `{label}`"))
                .at_line(self.table.line)?
                .after;
        }
        Ok(())
    }

    fn measure(&self, cell: &CellInTrial, rows: &mut Rows) -> Result<()> {
        (0..cell.workloads.len()).try_for_each(|workload| self.measure_workload(cell, workload, rows))
    }

    fn theory(&self, cell: &CellInTheory, event: usize, row: &mut ExpectedRow) {
        let Some(run) = self.table.runs.get(event).filter(|_| !cell.has_real_keys && !cell.workload.drifts())
        else {
            return;
        };
        let chances =
            chances(cell.workload.odds().map(|odds| &odds[..]), cell.workload.keys().count() as usize);
        let shares = &cell.scheme.before;
        let theory = pooled_theory(run, &chances, shares.cluster);
        row.set_theory(FRONT_HIT_RATIO, theory.front_hit_ratio);
        if self.table.changes.is_empty() {
            row.set_theory(MISS_RATIO, theory.miss_ratio.filter(|_| shares.is_even_within(EVEN_ENOUGH)));
            let counted = cell.workload.requests_to_draw() - self.table.warmup;
            row.set_theory(CV, skew_behind_front(run, &chances, counted).and_then(|skew| shares.cv(skew)));
        }
    }
}
