//! The summary, indexed by what the experiment varies.

use std::collections::HashMap;
use std::hash::Hash;

use super::Report;
use super::sweep::{self, Defaults, Sweep};
use crate::results::{Statistics, SummaryRow};
use crate::spec::Spec;
use crate::text::counted;

/// The schemes or the workloads of an experiment, in its order.
pub(super) struct Dimension<'a> {
    pub specs: Vec<&'a Spec>,
    pub labels: Vec<String>,
    pub sweeps: Vec<Sweep>,
    /// Those that stand for the rest.
    pub landmarks: Vec<usize>,
}

impl<'a> Dimension<'a> {
    fn new(specs: Vec<&'a Spec>, defaults: &Defaults) -> Self {
        let sweeps = sweep::find(&specs, defaults);
        Self {
            labels: sweep::labels(&specs, defaults),
            landmarks: sweep::landmarks(&specs, &sweeps),
            sweeps,
            specs,
        }
    }
}

/// One measure under one workload.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct View {
    pub measure: &'static str,
    pub workload: usize,
}

/// One figure of the summary, for whichever scheme and cluster.
#[derive(Clone, Copy, Debug)]
pub(super) struct Quantity<'a> {
    pub view: View,
    /// Empty for balance.
    pub change: &'a str,
    pub metric: &'a str,
}

impl View {
    pub fn balance(self, metric: &str) -> Quantity<'_> {
        self.after("", metric)
    }

    pub fn after<'a>(self, change: &'a str, metric: &'a str) -> Quantity<'a> {
        Quantity { view: self, change, metric }
    }
}

pub(super) struct Data<'a> {
    pub report: &'a Report,
    pub schemes: Dimension<'a>,
    pub workloads: Dimension<'a>,
    /// Each cluster's label and node count.
    pub clusters: Vec<(&'a str, u64)>,
    pub changes: Vec<&'a str>,
    /// What else the `change` column names: replication, random failures and cascades.
    studies: Vec<&'a str>,
    /// By scheme, cluster and workload.
    cells: HashMap<[usize; 3], Vec<&'a SummaryRow>>,
}

/// Numbers things in the order in which they first appear.
struct Numbering<T> {
    items: Vec<T>,
    numbers: HashMap<T, usize>,
}

impl<T: Copy + Eq + Hash> Numbering<T> {
    fn new() -> Self {
        Self { items: Vec::new(), numbers: HashMap::new() }
    }

    fn of(&mut self, item: T) -> usize {
        *self.numbers.entry(item).or_insert_with(|| {
            self.items.push(item);
            self.items.len() - 1
        })
    }
}

impl<'a> Data<'a> {
    pub fn new(report: &'a Report) -> Self {
        let (mut schemes, mut clusters, mut workloads) =
            (Numbering::new(), Numbering::new(), Numbering::new());
        let (mut cells, mut changes) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for rows in report.rows.chunk_by(|a, b| std::sync::Arc::ptr_eq(&a.cell, &b.cell)) {
            let cell = &rows[0].cell;
            let key = [
                schemes.of(&cell.scheme),
                clusters.of((&*cell.cluster, cell.nodes)),
                workloads.of(&cell.workload),
            ];
            cells.entry(key).or_default().extend(rows);
            for row in rows.iter().filter(|row| !row.change.is_empty()) {
                if !changes.contains(&&*row.change) {
                    changes.push(&*row.change);
                }
            }
        }
        let is_study = |label: &&str| {
            ["replicas:", "fail-any:", "cascade:"].iter().any(|start| label.starts_with(start))
        };
        let (studies, changes) = changes.into_iter().partition(is_study);
        let defaults = &report.manifest.defaults;
        let (schemes, workloads) =
            (Dimension::new(schemes.items, defaults), Dimension::new(workloads.items, defaults));
        Self { report, schemes, workloads, clusters: clusters.items, changes, studies, cells }
    }

    pub fn rows(&self, scheme: usize, cluster: usize, workload: usize) -> &[&'a SummaryRow] {
        self.cells.get(&[scheme, cluster, workload]).map_or(&[], Vec::as_slice)
    }

    pub fn row(&self, scheme: usize, cluster: usize, quantity: Quantity) -> Option<&'a SummaryRow> {
        let Quantity { view, change, metric } = quantity;
        let mut rows = self.rows(scheme, cluster, view.workload).iter().copied();
        rows.find(|row| *row.metric == *metric && row.measure == view.measure && *row.change == *change)
    }

    pub fn statistics(&self, scheme: usize, cluster: usize, quantity: Quantity) -> Option<Statistics> {
        self.row(scheme, cluster, quantity)?.statistics
    }

    pub fn mean(&self, scheme: usize, cluster: usize, quantity: Quantity) -> Option<f64> {
        Some(self.statistics(scheme, cluster, quantity)?.mean)
    }

    /// The labels of one kind of study, such as `cascade`, each with the number that follows the colon.
    pub fn study(&self, kind: &str) -> Vec<(&'a str, f64)> {
        let parsed =
            |&label: &&'a str| Some((label, label.strip_prefix(kind)?.strip_prefix(':')?.parse().ok()?));
        self.studies.iter().filter_map(parsed).collect()
    }

    /// Whether some scheme loses keys in the change, which flatters its other figures.
    pub fn leaves_unserved(&self, change: &str) -> bool {
        let mut rows =
            self.report.rows.iter().filter(|row| *row.change == *change && *row.metric == *"unserved");
        rows.any(|row| row.statistics.is_some_and(|found| found.mean > 0.0))
    }

    pub fn trials(&self) -> u64 {
        self.report.manifest.experiment.trials
    }

    /// Whether the cluster was given as a count, and so has equal nodes.
    pub fn is_count(&self, cluster: usize) -> bool {
        self.clusters[cluster].0 == self.clusters[cluster].1.to_string()
    }

    pub fn cluster_name(&self, cluster: usize) -> String {
        let (label, nodes) = self.clusters[cluster];
        if self.is_count(cluster) {
            counted(nodes, "node")
        } else {
            format!("{label} ({})", counted(nodes, "node"))
        }
    }

    /// The clusters given as counts, in ascending order, if they are enough for a curve.
    pub fn node_sweep(&self) -> Option<Vec<(f64, usize)>> {
        let counts = (0..self.clusters.len()).filter(|&cluster| self.is_count(cluster));
        let mut members: Vec<_> = counts.map(|cluster| (self.clusters[cluster].1 as f64, cluster)).collect();
        members.sort_by(|a, b| a.0.total_cmp(&b.0));
        (members.len() >= sweep::CURVE_POINTS).then_some(members)
    }

    /// The clusters that get a panel or a table each.
    pub fn shown_clusters(&self) -> Vec<usize> {
        let all: Vec<usize> = (0..self.clusters.len()).collect();
        let is_sweep = self.node_sweep().is_some_and(|members| members.len() == all.len());
        sweep::spaced(&all, if is_sweep { 4 } else { 6 })
    }

    /// The cluster that the sentences speak of: the one nearest to ten nodes.
    pub fn focus(&self) -> usize {
        (0..self.clusters.len()).min_by_key(|&cluster| self.clusters[cluster].1.abs_diff(10)).unwrap_or(0)
    }

    pub fn workload_option(&self, workload: usize, option: &str) -> Option<&'a str> {
        sweep::value(self.workloads.specs[workload], option, &self.report.manifest.defaults)
            .map(String::as_str)
    }

    pub fn has(&self, view: View) -> bool {
        let mut cells = self.cells.iter().filter(|(key, _)| key[2] == view.workload);
        cells.any(|(_, rows)| rows.iter().any(|row| row.measure == view.measure))
    }

    pub fn keys(&self) -> View {
        self.key_views()[0]
    }

    /// One view for each distinct set of keys.
    pub fn key_views(&self) -> Vec<View> {
        let key_set =
            |&workload: &usize| ["key", "keys", "path"].map(|option| self.workload_option(workload, option));
        let sets = crate::group::by_key(self.workloads.landmarks.iter().copied(), key_set);
        let views: Vec<_> =
            sets.iter().map(|(_, members)| View { measure: "keys", workload: members[0] }).collect();
        sweep::spaced(&views, 3)
    }

    /// Of the measures that weigh the keys.
    pub fn weighted_views(&self) -> Vec<View> {
        let of = |measure| {
            let views = self.workloads.landmarks.iter().map(|&workload| View { measure, workload });
            sweep::spaced(&views.filter(|&view| self.has(view)).collect::<Vec<_>>(), 3)
        };
        ["requests", "bytes"].into_iter().flat_map(of).collect()
    }

    pub fn views(&self) -> Vec<View> {
        let space = Some(View { measure: "space", workload: 0 }).filter(|&view| self.has(view));
        self.key_views().into_iter().chain(self.weighted_views()).chain(space).collect()
    }

    /// `1,000,000 keys`, `requests (Zipf 0.99, 1,000,000 keys)`.
    pub fn view_name(&self, view: View) -> String {
        let option = |name| self.workload_option(view.workload, name);
        let count = |name, noun| Some(counted(option(name)?.parse().ok()?, noun));
        let template = option("key")
            .filter(|_| self.workloads.specs.iter().any(|spec| spec.options.contains_key("key")));
        let keys = match (count("keys", "key"), template) {
            (Some(keys), Some(template)) => format!("{keys} like {template}"),
            (Some(keys), None) => keys,
            (None, _) => {
                format!("the keys of {}", option("path").unwrap_or(&self.workloads.labels[view.workload]))
            }
        };
        match view.measure {
            "space" => "the hash space".to_owned(),
            "keys" => keys,
            measure => {
                let law = option("exponent").map(|exponent| format!("Zipf {exponent} "));
                let amount = count("requests", "sampled request").unwrap_or_else(|| measure.to_owned());
                format!("{amount} ({}over {keys})", law.unwrap_or_default())
            }
        }
    }

    /// The part of a file name that tells views apart.
    pub fn view_slug(&self, view: View) -> String {
        let peers: Vec<View> = self.views().into_iter().filter(|peer| peer.measure == view.measure).collect();
        match peers.iter().position(|&peer| peer == view) {
            Some(place) if place > 0 => format!("{}{}", view.measure, place + 1),
            _ => view.measure.to_owned(),
        }
    }
}
