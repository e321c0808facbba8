//! Tables of the main figures.

use shardlab_core::text::{counted, figure, listed};
use shardlab_render::TextTable;

use super::choose::metric;
use super::data::{Data, LoadKind, Query};
use super::sweep::evenly_spaced;
use super::verdicts::Verdicts;
use crate::results::{Metric, SummaryRow, TimeRow, Timed};
use crate::study::balance::{CV, MAX_MEAN, UNSERVED};
use crate::study::movement::{MOVED, NEEDLESS};
use crate::study::replicas::{COPIES_MAX_MEAN, LOSS_CHANCE};

/// These settings say how much a table has room for.
struct Detail {
    most_schemes: usize,
    most_changes: usize,
    shows_needless: bool,
    shows_intervals: bool,
}

const TERMINAL: Detail =
    Detail { most_schemes: 24, most_changes: 3, shows_needless: false, shows_intervals: false };
const PAGE: Detail =
    Detail { most_schemes: 100, most_changes: 12, shows_needless: true, shows_intervals: true };

/// Returns the table for a terminal, which has one cluster and only means.
pub(super) fn short(data: &Data) -> TextTable {
    table(data, data.main_cluster(), &TERMINAL)
}

/// Returns what to print under the short table, if that leaves anything out.
pub(super) fn left_out(data: &Data) -> Option<String> {
    let mut sentences = Vec::new();
    let changes: Vec<_> =
        data.events.changes.iter().skip(TERMINAL.most_changes).map(|change| change.label).collect();
    if !changes.is_empty() {
        let count = counted(changes.len() as u64, "change");
        sentences.push(format!("The table leaves out {count}, which summary.csv has: {}.", listed(&changes)));
    }
    let hides_schemes =
        data.schemes.representatives.len().min(TERMINAL.most_schemes) < data.schemes.specs.len();
    if hides_schemes
        || data.clusters.len() > 1
        || data.key_loads().len() > 1
        || data.weighted_loads().len() > 1
    {
        let schemes = counted(data.schemes.specs.len() as u64, "scheme");
        let clusters = counted(data.clusters.len() as u64, "cluster");
        let workloads = counted(data.workloads.specs.len() as u64, "workload");
        sentences.push(format!(
            "That is a part of the results, which cover {schemes}, {clusters} and {workloads}."
        ));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// Returns how the figures of the short table differ from the baseline's.
pub(super) fn short_differences(data: &Data) -> Option<TextTable> {
    differences(data, data.main_cluster(), &TERMINAL)
}

/// Returns how the figures of the page's table differ from the baseline's.
pub(super) fn full_differences(data: &Data, cluster: usize) -> Option<TextTable> {
    differences(data, cluster, &PAGE)
}

fn differences(data: &Data, cluster: usize, detail: &Detail) -> Option<TextTable> {
    Verdicts::new(data).table(
        cluster,
        &columns(data, middle_weighted_load(data), detail),
        detail.most_schemes,
    )
}

/// Returns a table for the page, which has more changes and the 95% interval of each mean.
pub(super) fn full(data: &Data, cluster: usize) -> TextTable {
    table(data, cluster, &PAGE)
}

/// Returns the time of each operation on a cluster as it starts, if any were taken.
pub(super) fn times(data: &Data, cluster: usize) -> Option<TextTable> {
    let is_at_start =
        |row: &&TimeRow| row.label.step == 0 && row.cell.cluster == data.clusters[cluster].label;
    let at_start: Vec<_> = data.report.times.iter().filter(is_at_start).collect();
    let mut rows = Vec::new();
    for scheme in evenly_spaced(&data.schemes.representatives, PAGE.most_schemes) {
        let median = |operation: Timed| {
            let row = at_start
                .iter()
                .find(|row| row.operation == operation && row.cell.scheme == *data.schemes.specs[scheme]);
            row.map_or("n/a".to_owned(), |row| figure(row.time.median))
        };
        if at_start.iter().any(|row| row.cell.scheme == *data.schemes.specs[scheme]) {
            rows.push(
                [data.schemes.labels[scheme].clone()].into_iter().chain(Timed::ALL.map(median)).collect(),
            );
        }
    }
    let headings: Vec<_> = ["scheme"].into_iter().chain(Timed::ALL.map(Timed::name)).collect();
    let caption = format!("Median nanoseconds on {}", data.clusters[cluster].name());
    (!at_start.is_empty()).then(|| TextTable::new(caption, &headings, 1, rows))
}

fn table(data: &Data, cluster: usize, detail: &Detail) -> TextTable {
    let keys = data.keys();
    let weighted = middle_weighted_load(data);
    let mut caption = format!(
        "{}, mean of {}: {}",
        data.clusters[cluster].name(),
        counted(data.trials(), "trial"),
        data.load_name(keys)
    );
    if let Some(load) = weighted {
        caption += &format!("; {}", data.load_name(load));
    }
    let mut table = TextTable::new(caption, &["scheme"], 1, Vec::new());

    let columns = columns(data, weighted, detail);
    table.headings.extend(columns.iter().map(|&query| metric::heading(query)));

    let mut schemes = data.schemes.representatives.clone();
    schemes.retain(|&scheme| data.has_cell(scheme, cluster, keys.workload));
    for scheme in evenly_spaced(&schemes, detail.most_schemes) {
        let mut entries = vec![data.schemes.labels[scheme].clone()];
        for &query in &columns {
            match data.row(scheme, cluster, query).and_then(|row| entry(row, query.metric, detail)) {
                Some(Entry { text, has_note: true }) => {
                    table.has_starred_figures = true;
                    entries.push(format!("*{text}"));
                }
                Some(Entry { text, has_note: false }) => entries.push(text),
                None => entries.push("n/a".to_owned()),
            }
        }
        table.rows.push(entries);
    }
    table
}

/// A table has room for one weighted load, which must be of the same keys as its other columns. Of a sweep, the
/// middle one is the most typical.
fn middle_weighted_load(data: &Data) -> Option<LoadKind> {
    let mut loads = data.weighted_loads();
    loads.retain(|load| data.key_set(load.workload) == data.key_set(data.keys().workload));
    loads.get(loads.len().saturating_sub(1) / 2).copied()
}

fn columns<'a>(data: &Data<'a>, weighted: Option<LoadKind>, detail: &Detail) -> Vec<Query<'a>> {
    if data.has_stores() {
        return data.figures_of_stores(detail.most_changes).into_iter().chain(chance_of_loss(data)).collect();
    }
    let keys = data.keys();
    let mut columns = vec![keys.at_start(CV), keys.at_start(MAX_MEAN)];
    if let Some(load) = weighted {
        columns.push(load.at_start(MAX_MEAN));
    }
    for change in data.events.changes.iter().take(detail.most_changes) {
        columns.push(keys.after(change.label, MOVED));
        if detail.shows_needless {
            columns.push(keys.after(change.label, NEEDLESS));
        }
        if data.leaves_unserved(change.label) {
            columns.push(keys.after(change.label, UNSERVED));
        }
    }
    columns.extend(data.events.replications.first().map(|copies| keys.after(copies.label, COPIES_MAX_MEAN)));
    columns.extend(chance_of_loss(data));
    columns
}

/// A store's first count of failures takes a quorum, and is too small to take every copy.
fn chance_of_loss<'a>(data: &Data<'a>) -> Option<Query<'a>> {
    let failures = &data.events.random_failures;
    let shown = if data.has_stores() { failures.last() } else { failures.first() };
    Some(data.keys().after(shown?.label, LOSS_CHANCE))
}

struct Entry {
    text: String,
    has_note: bool,
}

fn entry(row: &SummaryRow, metric: Metric, detail: &Detail) -> Option<Entry> {
    let statistics = row.statistics?;
    let mut text = metric::format(metric, statistics.mean);
    if let Some((low, high)) = statistics.possible_interval(metric.unit) {
        let half_width = (high - low) / 2.0;
        if detail.shows_intervals && half_width > 0.0 && low == 0.0 {
            text += &format!(" [0, {}]", metric::format(metric, high));
        } else if detail.shows_intervals && half_width > 0.0 {
            text += &format!(" ± {}", metric::format(metric, half_width));
        }
    }
    Some(Entry { text, has_note: !row.note.is_empty() })
}
