//! The rows of the scenarios, arranged by scenario, cluster and scheme; and their tables.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use shardlab_core::cluster::Change;
use shardlab_core::group;
use shardlab_core::text::{counted, figure, grouped, percent, ratio, size};
use shardlab_render::TextTable;

use super::choose::metric;
use super::data::{CellIndex, Data, LoadKind};
use super::sweep::evenly_spaced;
use crate::results::{Metric, StepRow};
use crate::study::balance::{MAX_MEAN, MEMORY_BYTES, UNSERVED};
use crate::study::scenario::{IDEAL_TOTAL, MOVED_TOTAL};

/// Charts and tables show at most this many scenarios.
const MOST_SCENARIOS: usize = 6;
const MOST_SCHEMES_IN_TABLE: usize = 40;

/// Scenarios hold the rows of `steps-summary.csv`, so that a chart or a table can look them up.
pub(super) struct Scenarios<'a> {
    pub names: Vec<&'a str>,
    /// The rows of one scenario in one cell, in the order of their steps.
    rows: HashMap<(&'a str, CellIndex), Vec<&'a StepRow>>,
    /// The scenarios in which some step gives a node another weight than 1.
    reweighted: HashSet<&'a str>,
}

/// A step query picks a row from each step, once a scheme and a cluster are given.
#[derive(Clone, Copy)]
pub(super) struct StepQuery<'a> {
    pub scenario: &'a str,
    pub load: LoadKind,
    pub metric: Metric,
}

impl<'a> Scenarios<'a> {
    pub fn new(data: &Data<'a>) -> Self {
        let mut scenarios = Self { names: Vec::new(), rows: HashMap::new(), reweighted: HashSet::new() };
        let is_same = |a: &StepRow, b: &StepRow| {
            Arc::ptr_eq(&a.summary.cell, &b.summary.cell) && a.label.scenario == b.label.scenario
        };
        for rows in data.report.steps.chunk_by(is_same) {
            let name = &*rows[0].label.scenario;
            let Some(cell) = data.indices_of(&rows[0].summary.cell) else { continue };
            if !scenarios.names.contains(&name) && scenarios.names.len() < MOST_SCENARIOS {
                scenarios.names.push(name);
            }
            scenarios.rows.entry((name, cell)).or_default().extend(rows);
        }
        for (name, change) in
            group::distinct(data.report.steps.iter().map(|row| (&*row.label.scenario, &*row.summary.change)))
        {
            if change.parse().is_ok_and(|change: Change| !change.keeps_weights_of_one()) {
                scenarios.reweighted.insert(name);
            }
        }
        scenarios
    }

    /// Returns the floor that sampling sets at the step of `row`. It is known only while the nodes are equal.
    pub fn sampling_floor(
        &self,
        data: &Data,
        row: &StepRow,
        cluster: usize,
        load: LoadKind,
        metric: Metric,
    ) -> Option<f64> {
        let cluster = data.clusters[cluster];
        let weights = data.report.manifest.weights.get(cluster.label);
        let starts_equal =
            cluster.is_count() || weights.and_then(|weights| weights.get("1")) == Some(&cluster.nodes);
        if !starts_equal || self.reweighted.contains(&*row.label.scenario) {
            return None;
        }
        data.sampling_floor_of_equal_nodes(row.live_nodes?, load, metric)
    }

    fn all_rows(&self, scheme: usize, cluster: usize, query: StepQuery<'a>) -> &[&'a StepRow] {
        let cell = CellIndex { scheme, cluster, workload: query.load.workload };
        self.rows.get(&(query.scenario, cell)).map_or(&[], Vec::as_slice)
    }

    /// Returns the row of each step that has one.
    pub fn rows(&self, scheme: usize, cluster: usize, query: StepQuery<'a>) -> Vec<&'a StepRow> {
        let is_wanted = |row: &&StepRow| {
            row.summary.measure == query.load.measure.name() && *row.summary.metric == *query.metric.name
        };
        self.all_rows(scheme, cluster, query).iter().copied().filter(is_wanted).collect()
    }

    /// Whether any step of the scenario leaves anything without a live owner, under any scheme.
    pub fn has_unserved(&self, scenario: &str) -> bool {
        let mut rows = self.rows.iter().filter(|((name, _), _)| *name == scenario).flat_map(|(_, rows)| rows);
        rows.any(|row| {
            *row.summary.metric == *UNSERVED.name
                && row.summary.statistics.is_some_and(|found| found.mean > 0.0)
        })
    }

    /// Returns the mean after the last step, unless the scheme could not get that far in every trial.
    pub fn final_mean(&self, scheme: usize, cluster: usize, query: StepQuery<'a>) -> Option<f64> {
        if self.all_rows(scheme, cluster, query).iter().any(|row| row.summary.statistics.is_none()) {
            return None;
        }
        Some(self.rows(scheme, cluster, query).last()?.summary.statistics?.mean)
    }

    /// Returns the rows of whichever scheme got furthest, which give the live nodes at each step.
    pub fn longest(&self, data: &Data, scenario: &'a str, cluster: usize) -> Vec<&'a StepRow> {
        let query = StepQuery { scenario, load: data.keys(), metric: IDEAL_TOTAL };
        let of_schemes = data.schemes.representatives.iter().map(|&scheme| self.rows(scheme, cluster, query));
        of_schemes.max_by_key(Vec::len).unwrap_or_default()
    }

    /// Returns a phrase such as `90 steps, from 10 to 100 live nodes`, and the ideal total.
    pub fn outline(&self, data: &Data, scenario: &'a str, cluster: usize) -> Option<(String, f64)> {
        let rows = self.longest(data, scenario, cluster);
        let first = rows.first()?;
        let last = rows.last()?;
        let nodes = |row: &StepRow| {
            row.live_nodes
                .map(|nodes| if nodes.fract() == 0.0 { grouped(nodes as u64) } else { figure(nodes) })
        };
        let phrase = format!(
            "{}, from {} to {} live nodes",
            counted(last.label.step, "step"),
            nodes(first)?,
            nodes(last)?
        );
        Some((phrase, last.summary.statistics?.mean))
    }

    /// Returns a table for each scenario, of where each scheme ends up on `cluster`.
    pub fn tables(&self, data: &Data, cluster: usize) -> Vec<TextTable> {
        self.names.iter().filter_map(|scenario| self.table(data, scenario, cluster)).collect()
    }

    fn table(&self, data: &Data, scenario: &'a str, cluster: usize) -> Option<TextTable> {
        let (outline, ideal) = self.outline(data, scenario, cluster)?;
        let query = |metric| StepQuery { scenario, load: data.keys(), metric };
        let mut rows = Vec::new();
        let has_unserved = self.has_unserved(scenario);
        for scheme in evenly_spaced(&data.schemes.representatives, MOST_SCHEMES_IN_TABLE) {
            let peaks = self.rows(scheme, cluster, query(MAX_MEAN));
            let peaks: Vec<_> = peaks.iter().filter_map(|row| Some(row.summary.statistics?.mean)).collect();
            let Some(&at_start) = peaks.first() else { continue };
            let at_end = |metric| self.final_mean(scheme, cluster, query(metric));
            let entries = [
                Some(ratio(at_start)),
                at_end(MAX_MEAN).map(ratio),
                at_end(MAX_MEAN).map(|_| ratio(peaks.iter().copied().fold(0.0, f64::max))),
                at_end(MOVED_TOTAL).map(|moved| metric::format(MOVED_TOTAL, moved)),
                at_end(MEMORY_BYTES).map(|bytes| size(bytes as u64)),
            ];
            let mut row = vec![data.schemes.labels[scheme].clone()];
            row.extend(entries.map(|entry| entry.unwrap_or_else(|| "n/a".to_owned())));
            if has_unserved {
                let steps = self.rows(scheme, cluster, query(UNSERVED));
                let shares = steps.iter().filter_map(|row| Some(row.summary.statistics?.mean));
                row.push(percent(shares.fold(0.0, f64::max)));
            }
            rows.push(row);
        }
        let caption =
            format!("Scenario {scenario}: {outline}. The ideal is to move {} in all", percent(ideal));
        let mut table = TextTable::new(caption, &["scheme"], 1, rows);
        let headings = [
            ["max/mean", "at start"],
            ["max/mean", "at end"],
            ["max/mean", "at worst"],
            ["moved", "in all"],
            ["memory", "at end"],
        ];
        table.headings.extend(headings.map(|lines| lines.map(str::to_owned)));
        table.headings.extend(has_unserved.then(|| ["unserved", "at worst"].map(str::to_owned)));
        Some(table)
    }
}
