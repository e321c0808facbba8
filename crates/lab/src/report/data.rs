//! The summary, indexed by what the experiment varies.

use std::collections::HashMap;
use std::sync::Arc;

use shardlab_core::group::Numbering;
use shardlab_core::spec::Spec;
use shardlab_core::text::counted;
use shardlab_core::workload::Measure;

use super::Report;
use super::events::Events;
use super::sampling_floor::KnownFloors;
use super::sweep::{self, Defaults, Member, Sweep, evenly_spaced};
use crate::results::{Cell, Metric, Statistics, SummaryRow, TimeRow, Timed};
use crate::study::balance::UNSERVED;
use crate::study::replicas::{COPIES_MAX_MEAN, COPIES_MOVED, QUORUM_LOSS_CHANCE};

/// The rows of a summary, arranged so that a chart or a table can look one up. Schemes, clusters
/// and workloads are known by their indices in the lists here.
pub(super) struct Data<'a> {
    pub report: &'a Report,
    pub schemes: Dimension<'a>,
    pub workloads: Dimension<'a>,
    pub clusters: Vec<MeasuredCluster<'a>>,
    pub events: Events<'a>,
    pub known_floors: KnownFloors,
    cells: HashMap<CellIndex, Vec<ParsedRow<'a>>>,
    times: Vec<(CellIndex, &'a TimeRow)>,
}

/// A dimension lists the schemes or the workloads of an experiment, in its order.
pub(super) struct Dimension<'a> {
    pub specs: Vec<&'a Spec>,
    pub labels: Vec<String>,
    pub sweeps: Vec<Sweep>,
    /// These specs are shown where there is no room for every step of a long sweep.
    pub representatives: Vec<usize>,
}

/// A cluster as the summary records it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct MeasuredCluster<'a> {
    /// This is the path of the nodes file, or else the count of nodes.
    pub label: &'a str,
    pub nodes: u64,
}

/// A kind of load is one measure under one workload, such as the requests of a Zipf workload.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct LoadKind {
    pub measure: Measure,
    pub workload: usize,
}

/// A query picks one row of the summary, once a scheme and a cluster are given.
#[derive(Clone, Copy, Debug)]
pub(super) struct Query<'a> {
    pub load: LoadKind,
    /// This is the label of a change or a study. It is empty for the cluster as it starts.
    pub event: &'a str,
    pub metric: Metric,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CellIndex {
    pub scheme: usize,
    pub cluster: usize,
    pub workload: usize,
}

struct ParsedRow<'a> {
    /// A row that marks a cell unsupported has no measure.
    measure: Option<Measure>,
    row: &'a SummaryRow,
}

impl<'a> Data<'a> {
    pub fn new(report: &'a Report) -> Self {
        let mut schemes = Numbering::new();
        let mut clusters = Numbering::new();
        let mut workloads = Numbering::new();
        let mut cells: HashMap<CellIndex, Vec<ParsedRow>> = HashMap::new();
        let mut event_labels: Vec<&str> = Vec::new();
        for rows in report.rows.chunk_by(|a, b| Arc::ptr_eq(&a.cell, &b.cell)) {
            let cell = &rows[0].cell;
            let index = CellIndex {
                scheme: schemes.number(&cell.scheme),
                cluster: clusters.number(MeasuredCluster { label: &cell.cluster, nodes: cell.nodes }),
                workload: workloads.number(&cell.workload),
            };
            let parsed = cells.entry(index).or_default();
            for row in rows {
                parsed.push(ParsedRow { measure: parse_measure(&row.measure), row });
                let label: &str = &row.change;
                if !label.is_empty() && !event_labels.contains(&label) {
                    event_labels.push(label);
                }
            }
        }
        let defaults = &report.manifest.defaults;
        let mut data = Self {
            report,
            schemes: Dimension::new(schemes.items, defaults),
            workloads: Dimension::new(workloads.items, defaults),
            clusters: clusters.items,
            events: Events::parse(&event_labels),
            known_floors: KnownFloors::default(),
            cells,
            times: Vec::new(),
        };
        for rows in report.times.chunk_by(|a, b| Arc::ptr_eq(&a.cell, &b.cell)) {
            if let Some(cell) = data.indices_of(&rows[0].cell) {
                data.times.extend(rows.iter().map(|row| (cell, row)));
            }
        }
        data
    }

    pub fn has_times(&self) -> bool {
        !self.times.is_empty()
    }

    /// Returns the times at the start and then, unless `scenario` is empty, those of its steps.
    pub fn time_rows(
        &self,
        scheme: usize,
        cluster: usize,
        scenario: &str,
        operation: Timed,
    ) -> Vec<&'a TimeRow> {
        let is_wanted = |(cell, row): &&(CellIndex, &TimeRow)| {
            let is_of_scenario = row.label.step == 0 || *row.label.scenario == *scenario;
            (cell.scheme, cell.cluster, row.operation) == (scheme, cluster, operation) && is_of_scenario
        };
        self.times.iter().filter(is_wanted).map(|(_, row)| *row).collect()
    }

    pub fn row(&self, scheme: usize, cluster: usize, query: Query) -> Option<&'a SummaryRow> {
        self.row_by_name(scheme, cluster, query.load, query.event, query.metric.name)
    }

    /// Finds a row whose metric need not be in the table of metrics, such as a percentile.
    pub fn row_by_name(
        &self,
        scheme: usize,
        cluster: usize,
        load: LoadKind,
        event: &str,
        metric: &str,
    ) -> Option<&'a SummaryRow> {
        let rows = self.cells.get(&CellIndex { scheme, cluster, workload: load.workload })?;
        for &ParsedRow { measure, row } in rows {
            if measure == Some(load.measure) && *row.metric == *metric && *row.change == *event {
                return Some(row);
            }
        }
        None
    }

    pub fn statistics(&self, scheme: usize, cluster: usize, query: Query) -> Option<Statistics> {
        self.row(scheme, cluster, query)?.statistics
    }

    pub fn mean(&self, scheme: usize, cluster: usize, query: Query) -> Option<f64> {
        Some(self.statistics(scheme, cluster, query)?.mean)
    }

    /// Returns the indices of a cell's scheme, cluster and workload.
    pub fn indices_of(&self, cell: &Cell) -> Option<CellIndex> {
        Some(CellIndex {
            scheme: self.schemes.specs.iter().position(|spec| **spec == cell.scheme)?,
            cluster: self.clusters.iter().position(|cluster| cluster.label == cell.cluster)?,
            workload: self.workloads.specs.iter().position(|spec| **spec == cell.workload)?,
        })
    }

    pub fn has_cell(&self, scheme: usize, cluster: usize, workload: usize) -> bool {
        self.cells.contains_key(&CellIndex { scheme, cluster, workload })
    }

    /// Says whether any scheme was measured under this load.
    pub fn has_load(&self, load: LoadKind) -> bool {
        for (index, rows) in &self.cells {
            if index.workload == load.workload && rows.iter().any(|row| row.measure == Some(load.measure)) {
                return true;
            }
        }
        false
    }

    /// Says whether some scheme loses keys in the change, which flatters its other figures.
    pub fn leaves_unserved(&self, change: &str) -> bool {
        for row in &self.report.rows {
            let is_unserved = *row.change == *change && *row.metric == *UNSERVED.name;
            if is_unserved && row.statistics.is_some_and(|statistics| statistics.mean > 0.0) {
                return true;
            }
        }
        false
    }

    /// Whether some scheme keeps copies by itself. The main figures are then those of all the copies.
    pub fn has_stores(&self) -> bool {
        self.report.rows.iter().any(|row| *row.metric == *QUORUM_LOSS_CHANCE.name)
    }

    /// Returns the main figures of an experiment with such schemes: balance, streaming, and the loss of a quorum.
    pub fn figures_of_stores(&self, most_changes: usize) -> Vec<Query<'a>> {
        let keys = self.keys();
        let events = &self.events;
        let balance = events.replications.iter().map(|each| keys.after(each.label, COPIES_MAX_MEAN));
        let streaming =
            events.changes.iter().take(most_changes).map(|change| keys.after(change.label, COPIES_MOVED));
        let quorum =
            events.random_failures.iter().take(1).map(|each| keys.after(each.label, QUORUM_LOSS_CHANCE));
        balance.chain(streaming).chain(quorum).collect()
    }

    pub fn trials(&self) -> u64 {
        self.report.manifest.experiment.trials
    }

    /// Returns the clusters that were given as counts, in ascending order, if they are enough for a curve.
    pub fn node_sweep(&self) -> Option<Vec<Member>> {
        let mut members = Vec::new();
        for (index, cluster) in self.clusters.iter().enumerate() {
            if cluster.is_count() {
                members.push(Member { value: cluster.nodes as f64, index });
            }
        }
        members.sort_by(|a, b| a.value.total_cmp(&b.value));
        (members.len() >= sweep::CURVE_POINTS).then_some(members)
    }

    /// Returns the clusters that get a panel or a table each.
    pub fn shown_clusters(&self) -> Vec<usize> {
        let all: Vec<usize> = (0..self.clusters.len()).collect();
        let is_sweep = self.node_sweep().is_some_and(|members| members.len() == all.len());
        evenly_spaced(&all, if is_sweep { 4 } else { 6 })
    }

    /// Returns the clusters whose scenarios and times get a panel each: the smallest, the largest and two between.
    pub fn clusters_by_size(&self) -> Vec<usize> {
        let mut clusters: Vec<usize> = (0..self.clusters.len()).collect();
        clusters.sort_by_key(|&cluster| self.clusters[cluster].nodes);
        evenly_spaced(&clusters, 4)
    }

    /// Returns the cluster to speak of where there is room for only one: the nearest to ten nodes.
    pub fn main_cluster(&self) -> usize {
        (0..self.clusters.len()).min_by_key(|&cluster| self.clusters[cluster].nodes.abs_diff(10)).unwrap_or(0)
    }
}

/// Returns the measure that a stored file calls `name`.
pub(super) fn parse_measure(name: &str) -> Option<Measure> {
    Measure::ALL.into_iter().find(|measure| measure.name() == name)
}

impl<'a> Dimension<'a> {
    fn new(specs: Vec<&'a Spec>, defaults: &Defaults) -> Self {
        let sweeps = sweep::find(&specs, defaults);
        Self {
            labels: sweep::labels(&specs, defaults),
            representatives: sweep::representatives(&specs, &sweeps),
            sweeps,
            specs,
        }
    }

    pub fn labels_of(&self, indices: &[usize]) -> Vec<String> {
        indices.iter().map(|&index| self.labels[index].clone()).collect()
    }
}

impl MeasuredCluster<'_> {
    /// Says whether the cluster was given as a count, and so has equal nodes.
    pub fn is_count(&self) -> bool {
        self.label == self.nodes.to_string()
    }

    /// Returns a name for a sentence, such as `10 nodes` or `zones.csv (12 nodes)`.
    pub fn name(&self) -> String {
        let nodes = counted(self.nodes, "node");
        if self.is_count() { nodes } else { format!("{} ({nodes})", self.label) }
    }
}

impl LoadKind {
    /// Asks for a metric of the cluster as it starts.
    pub fn at_start(self, metric: Metric) -> Query<'static> {
        self.after("", metric)
    }

    /// Asks for a metric of a change or a study.
    pub fn after(self, event: &str, metric: Metric) -> Query<'_> {
        Query { load: self, event, metric }
    }
}
