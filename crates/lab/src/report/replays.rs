//! What a report shows of a replay: its charts, its tables, and what each remedy buys and costs.

use shardlab_core::group;
use shardlab_core::text::{counted, figure, grouped};
use shardlab_render::TextTable;
use shardlab_render::chart::Figure;

use super::asked::{self, Condition, Request};
use super::choose::metric;
use super::data::{Data, LoadKind};
use super::sweep::evenly_spaced;
use super::verdicts::Verdict;
use crate::results::{Metric, Part, ReplayRow, RunLabel, SummaryRow};
use crate::study::balance::{MAX_MEAN, UNSERVED};
use crate::study::replay::{EXTRA_MISSES, FRONT_HIT_RATIO, MISS_RATIO, OFF_OWNER, PEAK_EXTRA_MISSES};

const COLUMNS: [Metric; 7] =
    [MAX_MEAN, MISS_RATIO, FRONT_HIT_RATIO, OFF_OWNER, UNSERVED, PEAK_EXTRA_MISSES, EXTRA_MISSES];
const MOST_PANELS: usize = 3;
const MOST_CURVES: usize = 10;
const MOST_SENTENCES: usize = 8;

/// These are the replays of an experiment, and the setting that is shown where there is room for only one.
pub(super) struct Replays<'a> {
    data: &'a Data<'a>,
    runs: Vec<&'a RunLabel>,
    /// Of a sweep, the middle one is the most typical.
    cluster: usize,
    workload: usize,
}

fn middle<T: Clone>(items: &[T]) -> Option<T> {
    items.get(items.len().saturating_sub(1) / 2).cloned()
}

impl<'a> Replays<'a> {
    /// Returns `None` if nothing was replayed.
    pub fn new(data: &'a Data<'a>) -> Option<Self> {
        let measured = data.report.replays.iter().filter(|row| row.summary.statistics.is_some());
        let runs = group::distinct(measured.map(|row| &row.run));
        runs.first()?;
        Some(Self {
            data,
            runs,
            cluster: (data.clusters.len() - 1) / 2,
            workload: (data.workloads.specs.len() - 1) / 2,
        })
    }

    /// Returns the distinct specs of one part of the runs. That of no cache is empty.
    fn specs(&self, part: usize) -> Vec<String> {
        group::distinct(self.runs.iter().map(|run| run.specs()[part].to_owned()))
    }

    fn has(&self, metric: Metric) -> bool {
        let is_found = |row: &ReplayRow| {
            *row.summary.metric == *metric.name
                && row.summary.statistics.is_some_and(|found| found.mean != 0.0)
        };
        self.data.report.replays.iter().any(is_found)
    }

    /// Returns the charts by topic, the most telling first.
    pub fn figures(&self) -> Vec<(&'static str, Vec<Figure>)> {
        let swept = &self.data.report.manifest.swept;
        let against = |part: Part, metrics: &[Metric]| {
            let columns = swept.iter().filter(|swept| swept.of == part).map(|swept| swept.column.as_str());
            columns
                .flat_map(|x| metrics.iter().filter_map(move |&metric| self.figure(metric, x, part.name())))
                .collect::<Vec<_>>()
        };
        let both = [MAX_MEAN, MISS_RATIO];
        let of_both = |x: &str, along: &str| {
            both.into_iter().filter_map(|metric| self.figure(metric, x, along)).collect::<Vec<_>>()
        };
        let has_remedies = self.specs(0).len() > 1 || self.specs(2).len() > 1;
        let starts = group::distinct(self.data.report.windows.iter().map(|row| row.start));
        let mut over_time = if starts.len() > 1 { of_both("start", "") } else { Vec::new() };
        over_time.reverse();
        let mut topics = vec![
            (
                "Balance against misses",
                Vec::from_iter(self.figure(MAX_MEAN, MISS_RATIO.name, "").filter(|_| has_remedies)),
            ),
            ("Replays against the workloads' options", against(Part::Workload, &both)),
            (
                "Replays against the nodes",
                if self.data.node_sweep().is_some() { of_both("nodes", "cluster") } else { Vec::new() },
            ),
            (
                "Replays against the size of the caches",
                against(Part::Cache, &[PEAK_EXTRA_MISSES, MISS_RATIO]),
            ),
            ("Replays against the front cache", against(Part::Front, &[MAX_MEAN, FRONT_HIT_RATIO])),
            ("Replays against the routes' options", against(Part::Route, &both)),
            ("Replays, route by route", if has_remedies { of_both("route", "") } else { Vec::new() }),
        ];
        // A change is what an experiment that has one is about.
        topics.insert(
            if self.has(PEAK_EXTRA_MISSES) { 0 } else { topics.len() },
            ("Replays over time", over_time),
        );
        topics
    }

    /// `along` is the column that x is an option of. Of the others, one gets a few panels, and the rest are held still.
    fn figure(&self, metric: Metric, x: &str, along: &str) -> Option<Figure> {
        let data = self.data;
        let mut conditions = Vec::new();
        let mut keep = |column: &str, values: Vec<String>| {
            conditions.extend(values.into_iter().map(|value| Condition { column: column.to_owned(), value }));
        };
        let mut panels_left = MOST_PANELS;
        // No cache at the nodes changes the balance.
        let uses_caches = metric != MAX_MEAN && metric != FRONT_HIT_RATIO || x == MISS_RATIO.name;
        for (column, values) in [
            ("cache", self.specs(1)),
            ("cluster", data.clusters.iter().map(|cluster| cluster.label.to_owned()).collect()),
            ("workload", data.workloads.specs.iter().map(ToString::to_string).collect()),
        ] {
            if column == along || values.len() == 1 {
                continue;
            }
            if panels_left > 1 && (column != "cache" || uses_caches) {
                keep(column, evenly_spaced(&values, std::mem::replace(&mut panels_left, 1)));
            } else {
                keep(column, Vec::from_iter(middle(&values)));
            }
        }
        let remedies = group::distinct(self.runs.iter().map(|run| (&run.route, &run.front))).len();
        let schemes = data.schemes.specs.iter().map(ToString::to_string).collect::<Vec<_>>();
        if remedies * schemes.len() > MOST_CURVES && !["front", "route"].contains(&along) {
            keep("scheme", schemes.into_iter().take((MOST_CURVES / remedies).max(1)).collect());
        }
        if remedies > MOST_CURVES && along != "front" {
            keep("front", self.specs(2).into_iter().take(1).collect());
        }
        let request =
            Request { metric: metric.name.to_owned(), x: x.to_owned(), conditions, ..Request::default() };
        let figure = asked::chart(data, &request).ok().filter(|_| self.has(metric))?;
        Some(Figure { name: format!("replay-{}-{x}", metric.name), ..figure })
    }

    /// Returns the rows of one cell and run at a time, under the typical workload.
    fn by_run(&self, cluster: usize) -> impl Iterator<Item = &'a [ReplayRow]> {
        let is_same = |a: &ReplayRow, b: &ReplayRow| a.run == b.run && a.summary.cell == b.summary.cell;
        let all =
            self.data.report.replays.chunk_by(is_same).filter(|rows| rows[0].summary.statistics.is_some());
        all.filter(move |rows| {
            self.data
                .indices_of(&rows[0].summary.cell)
                .is_some_and(|cell| (cell.cluster, cell.workload) == (cluster, self.workload))
        })
    }

    fn setting(&self, cluster: usize) -> String {
        let load = LoadKind { measure: shardlab_core::workload::Measure::Requests, workload: self.workload };
        format!("{} and {}", self.data.clusters[cluster].name(), self.data.load_name(load))
    }

    pub fn main_table(&self, most_rows: usize) -> TextTable {
        self.table(self.cluster, most_rows)
    }

    pub fn table(&self, cluster: usize, most_rows: usize) -> TextTable {
        let parts: Vec<usize> =
            (0..3).filter(|&part| self.specs(part).iter().any(|spec| !spec.is_empty())).collect();
        let metrics: Vec<Metric> = COLUMNS.into_iter().filter(|&metric| self.has(metric)).collect();
        let all: Vec<_> = self.by_run(cluster).collect();
        let mut rows = Vec::new();
        for own in evenly_spaced(&all, most_rows) {
            let mut row = vec![own[0].summary.cell.scheme.to_string()];
            row.extend(
                parts
                    .iter()
                    .map(|&part| own[0].run.specs()[part])
                    .map(|spec| if spec.is_empty() { "-" } else { spec }.to_owned()),
            );
            row.extend(metrics.iter().map(|&metric| {
                mean_of(own, metric).map_or("n/a".to_owned(), |mean| metric::format(metric, mean))
            }));
            rows.push(row);
        }
        let mut caption =
            format!("Replays on {}, mean of {}", self.setting(cluster), counted(self.data.trials(), "trial"));
        if rows.len() < all.len() {
            caption += &format!("; replay-summary.csv has all {} runs", grouped(all.len() as u64));
        }
        let headings: Vec<&str> =
            ["scheme"].into_iter().chain(parts.iter().map(|&part| RunLabel::COLUMNS[part])).collect();
        let mut table = TextTable::new(caption, &headings, headings.len(), rows);
        table.headings.extend(metrics.iter().map(|metric| {
            let name = metric.name.replace("_mean", "/mean").replace('_', " ");
            let (first, second) = name.rsplit_once(' ').unwrap_or(("", &name));
            [first.to_owned(), second.to_owned()]
        }));
        table
    }

    /// Says what the paired tests find of each run against its baseline, in the typical setting.
    pub fn sentences(&self) -> Vec<String> {
        let cache = middle(&self.specs(1)).unwrap_or_default();
        let mut sentences = Vec::new();
        for own in self.by_run(self.cluster).filter(|rows| *rows[0].run.cache == *cache) {
            let ReplayRow { run, summary: SummaryRow { cell, .. }, .. } = &own[0];
            let tests = self
                .data
                .report
                .comparisons
                .iter()
                .filter(|row| row.run.as_ref() == Some(run) && row.cell == *cell);
            for (baseline, tests) in group::by_key(tests, |row| row.baseline.clone()) {
                let clause_of = |metric: Metric| {
                    let test =
                        tests.iter().find(|row| *row.metric == *metric.name && row.p_adjusted.is_some())?;
                    let mean = mean_of(own, metric)?;
                    let shown = |value| {
                        if metric == PEAK_EXTRA_MISSES {
                            figure(value)
                        } else {
                            metric::format(metric, value)
                        }
                    };
                    let name = metric.name.replace("_mean", "/mean").replace('_', " ");
                    Some(format!(
                        "{name} is {} ({} against {})",
                        Verdict::of(test).word(),
                        shown(mean),
                        shown(mean - test.difference)
                    ))
                };
                let clauses: Vec<String> =
                    [MAX_MEAN, MISS_RATIO, PEAK_EXTRA_MISSES].into_iter().filter_map(clause_of).collect();
                let front =
                    if run.front.is_empty() { String::new() } else { format!(" behind {}", run.front) };
                if !clauses.is_empty() {
                    sentences.push(format!(
                        "Under {} and {}{front}, tested against {baseline}: {}.",
                        cell.scheme,
                        run.route,
                        clauses.join("; ")
                    ));
                }
            }
        }
        sentences.truncate(MOST_SENTENCES);
        if !sentences.is_empty() {
            let caches =
                if cache.is_empty() { String::new() } else { format!(", with {cache} on each node") };
            sentences
                .insert(0, format!("The replays that follow are on {}{caches}.", self.setting(self.cluster)));
        }
        sentences
    }
}

fn mean_of(rows: &[ReplayRow], metric: Metric) -> Option<f64> {
    Some(rows.iter().find(|row| *row.summary.metric == *metric.name)?.summary.statistics?.mean)
}
