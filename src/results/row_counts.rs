//! Tells whether a folder without digests has lost rows, from its manifest and from its other files.
//!
//! Each count here is one that every run reaches, so a sound folder is never refused.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use toml::{Table, Value};

use super::reader::damaged;
use super::snapshot::{ARCS, LOADS};
use super::{Cell, Manifest, Recipe, SUMMARY, Snapshot, SummaryRow};
use crate::error::{Context, Result, bail, error};
use crate::input::decoded;
use crate::study::{STUDIES, expand};
use crate::text::{counted, grouped};

/// A measure that has the first metric of one of these pairs has the second further down.
const FOLLOWING_METRICS: [(&str, &str); 4] = [
    ("variance", "min_mean"),
    ("moved", "max_mean"),
    ("loss_chance", "lost"),
    ("nodes_lost", "overloaded_at_start"),
];
/// A ring with more arcs than this is left out of the snapshot.
const MOST_ARCS: u64 = 5000;

pub(super) fn check(
    folder: &Path,
    manifest: &Manifest,
    rows: &[SummaryRow],
    snapshot: &Snapshot,
) -> Result<()> {
    let recipe = &manifest.experiment;
    let blame = |name: &str, outcome: Result<()>| outcome.map_err(damaged).in_file(&folder.join(name));
    blame(SUMMARY, check_cells(recipe, rows))?;
    for cell_rows in rows.chunk_by(|a, b| Arc::ptr_eq(&a.cell, &b.cell)) {
        blame(SUMMARY, check_rows_of_cell(recipe, cell_rows))?;
    }
    if !snapshot.loads.is_empty() {
        blame(LOADS, check_loads(recipe, rows, snapshot))?;
    }
    if !snapshot.arcs.is_empty() {
        blame(ARCS, check_arcs(snapshot))?;
    }
    for name in [SUMMARY, LOADS, ARCS] {
        if manifest.files.contains(name) && folder.join(name).is_file() {
            blame(name, Lines::of(&folder.join(name)).map(drop))?;
        }
    }
    for study in STUDIES {
        let path = folder.join(study.file);
        if manifest.files.contains(study.file) && path.is_file() {
            blame(study.file, check_trials(&path, rows))?;
        }
    }
    Ok(())
}

/// Counts the values of a field, or returns `None` if it is absent.
fn count_values(table: &Table, field: &str) -> Option<usize> {
    Some(expand(table.get(field)?).map_or(0, |values| values.len()))
}

fn blocks<'a>(recipe: &'a Recipe, heading: &str) -> impl Iterator<Item = &'a Table> {
    let blocks = recipe.rest.get(heading).and_then(Value::as_array);
    blocks.into_iter().flatten().filter_map(Value::as_table)
}

/// Counts the schemes or the workloads that the blocks under a heading spell out.
fn count_specs(recipe: &Recipe, heading: &str) -> usize {
    let mut specs: usize = 0;
    for block in blocks(recipe, heading).filter(|block| block.contains_key("kind")) {
        let choices = block.keys().filter_map(|option| count_values(block, option));
        specs = specs.saturating_add(choices.fold(1, usize::saturating_mul));
    }
    specs
}

fn count_clusters(recipe: &Recipe) -> usize {
    let mut clusters = count_values(&recipe.rest, "nodes").unwrap_or(0);
    for table in blocks(recipe, "scheme").chain([&recipe.rest]) {
        let pools = count_values(table, "pool").unwrap_or(0).max(1);
        clusters += count_values(table, "config").unwrap_or(0) * pools;
    }
    clusters
}

/// Every cluster must have every scheme under every workload. A config may add its own scheme.
fn check_cells(recipe: &Recipe, rows: &[SummaryRow]) -> Result<()> {
    let mut cells_by_cluster: HashMap<&str, HashSet<*const Cell>> = HashMap::new();
    for row in rows {
        cells_by_cluster.entry(&row.cell.cluster).or_default().insert(Arc::as_ptr(&row.cell));
        if row.trials > recipe.trials {
            bail!(
                "a row has {} trials, and the manifest has {}",
                grouped(row.trials),
                grouped(recipe.trials)
            );
        }
    }
    let workloads = count_specs(recipe, "workload").max(1);
    let on_each_cluster = count_specs(recipe, "scheme").max(1).saturating_mul(workloads);
    let mut missing =
        count_clusters(recipe).saturating_sub(cells_by_cluster.len()).saturating_mul(on_each_cluster);
    for cells in cells_by_cluster.values() {
        missing = missing.saturating_add(on_each_cluster.saturating_sub(cells.len()));
    }
    if missing > 0 {
        bail!("the rows of {} of the experiment are missing", counted(missing as u64, "cell"));
    }
    Ok(())
}

fn check_rows_of_cell(recipe: &Recipe, rows: &[SummaryRow]) -> Result<()> {
    let is_unsupported = rows.iter().any(|row| row.change.is_empty() && row.statistics.is_none());
    if is_unsupported || (has_every_event(recipe, rows) && has_every_measure(rows) && ends_well(recipe, rows))
    {
        return Ok(());
    }
    Err(some_rows_missing(&rows[0].cell))
}

fn some_rows_missing(cell: &Cell) -> crate::Error {
    error!("some rows of `{}` on the nodes `{}` are missing", cell.scheme, cell.cluster)
}

fn has_every_event(recipe: &Recipe, rows: &[SummaryRow]) -> bool {
    let count = |field| count_values(&recipe.rest, field);
    let mut expected = 1 + count("changes").unwrap_or(0) + count("headroom").unwrap_or(0);
    expected += count("replicas").unwrap_or(0);
    if rows.iter().any(|row| &*row.metric == "copies_cv") {
        expected += count("failures").unwrap_or(1);
    }
    let labels: HashSet<&str> = rows.iter().map(|row| &*row.change).collect();
    labels.len() >= expected
}

/// Every event that is supported must have the measures of the keys that the cluster starts with.
fn has_every_measure(rows: &[SummaryRow]) -> bool {
    let mut measures_by_event: HashMap<&str, HashSet<&str>> = HashMap::new();
    for row in rows.iter().filter(|row| row.statistics.is_some()) {
        measures_by_event.entry(&row.change).or_default().insert(&row.measure);
    }
    let mut expected = measures_by_event.get("").cloned().unwrap_or_default();
    expected.remove("space");
    expected.insert("keys");
    if rows[0].cell.workload.kind == "zipf" {
        expected.insert("requests");
    }
    measures_by_event.values().all(|measures| measures.is_superset(&expected))
}

/// The last measure of the last event must have all its metrics.
fn ends_well(recipe: &Recipe, rows: &[SummaryRow]) -> bool {
    let mut measures = rows.chunk_by(|a, b| a.change == b.change && a.measure == b.measure).rev();
    let Some(last) = measures.next() else { return true };
    let has = |metric: &str| last.iter().any(|row| &*row.metric == metric);
    if FOLLOWING_METRICS.iter().any(|(first, second)| has(first) && !has(second)) {
        return false;
    }
    if last[0].change.is_empty() {
        let percentiles = last.iter().filter(|row| row.metric.starts_with("load_p")).count();
        return percentiles >= count_values(&recipe.rest, "percentiles").unwrap_or(2);
    }
    match measures.next() {
        Some(before) if before[0].change == last[0].change && before[0].metric == last[0].metric => {
            last.len() >= before.len()
        }
        _ => true,
    }
}

/// The fair shares of each cluster must add up to 1, and no scheme or change may be absent without a cause.
fn check_loads(recipe: &Recipe, rows: &[SummaryRow], snapshot: &Snapshot) -> Result<()> {
    let mut schemes = 0;
    for loads in snapshot.loads.chunk_by(|a, b| Arc::ptr_eq(&a.cell, &b.cell)) {
        let cell = &loads[0].cell;
        schemes += 1;
        let mut clusters = 0;
        for nodes in loads.chunk_by(|a, b| a.change == b.change) {
            clusters += 1;
            let shares: f64 = nodes.iter().map(|node| node.fair_share).sum();
            let lacks_nodes = nodes[0].change.is_empty() && (nodes.len() as u64) < cell.nodes;
            if lacks_nodes || (shares > 0.0 && (shares - 1.0).abs() > 1e-4) {
                return Err(some_rows_missing(cell));
            }
        }
        let is_measured_in_every_trial = |row: &&SummaryRow| {
            &*row.metric == "moved"
                && row.measure == "keys"
                && row.trials == recipe.trials
                && row.cell == *cell
        };
        if clusters < 1 + rows.iter().filter(is_measured_in_every_trial).count() {
            return Err(some_rows_missing(cell));
        }
    }
    let all_are_supported = !rows.iter().any(|row| row.change.is_empty() && row.statistics.is_none());
    let expected = count_values(&recipe.rest, "snapshot").unwrap_or(0);
    if all_are_supported && schemes < expected {
        bail!(
            "there are rows for {}, and the manifest's snapshot has {expected}",
            counted(schemes as u64, "scheme")
        );
    }
    Ok(())
}

/// The arcs of a ring must ascend, and one of equal nodes must have an arc for each virtual node.
fn check_arcs(snapshot: &Snapshot) -> Result<()> {
    for pair in snapshot.arcs.windows(2) {
        if Arc::ptr_eq(&pair[0].cell, &pair[1].cell) && pair[0].end > pair[1].end {
            bail!("the arc of `{}` that ends at {} is out of order", pair[0].cell.scheme, pair[0].end);
        }
    }
    for loads in snapshot.loads.chunk_by(|a, b| Arc::ptr_eq(&a.cell, &b.cell)) {
        let cell = &loads[0].cell;
        let has_equal_nodes = cell.cluster == cell.nodes.to_string();
        let expected = cell.vnodes.unwrap_or(0).saturating_mul(cell.nodes);
        // Under these options a ring can have fewer points than `vnodes` says.
        let is_plain =
            ["points", "pick", "weights"].iter().all(|&option| !cell.scheme.options.contains_key(option));
        if cell.scheme.kind == "ring" && is_plain && has_equal_nodes && expected <= MOST_ARCS {
            let found = snapshot.arcs.iter().filter(|arc| arc.cell == *cell).count();
            if (found as u64) < expected {
                return Err(some_rows_missing(cell));
            }
        }
    }
    Ok(())
}

/// A per-trial file must have a row for each trial that the summary counts.
fn check_trials(path: &Path, rows: &[SummaryRow]) -> Result<()> {
    let Lines { header, rows: found } = Lines::of(path)?;
    let columns: HashSet<&str> = header.trim_end().split(',').map(|name| name.trim_matches('"')).collect();
    // These two metrics are in more than one file.
    let is_own = |metric: &str| columns.contains(metric) && metric != "max_mean" && metric != "unserved";
    let mut trials = HashMap::new();
    for row in rows.iter().filter(|row| is_own(&row.metric)) {
        let most = trials.entry((Arc::as_ptr(&row.cell), &row.change, &row.measure)).or_insert(0);
        *most = row.trials.max(*most);
    }
    let expected = trials.into_values().fold(0, u64::saturating_add);
    if found < expected {
        bail!("the file has {}, and the summary was made from {}", counted(found, "row"), grouped(expected));
    }
    Ok(())
}

/// `Lines` describes a CSV file that was not cut within a line.
struct Lines {
    header: String,
    rows: u64,
}

impl Lines {
    fn of(path: &Path) -> Result<Self> {
        let mut reader = BufReader::new(decoded(File::open(path)?));
        let (mut header, mut rows) = (String::new(), 0);
        reader.read_line(&mut header)?;
        let mut last = header.bytes().last();
        loop {
            let block = reader.fill_buf()?;
            if block.is_empty() {
                break;
            }
            rows += memchr::memchr_iter(b'\n', block).count() as u64;
            last = block.last().copied();
            let length = block.len();
            reader.consume(length);
        }
        if last != Some(b'\n') {
            bail!("line {}: the file stops within this line", rows + 1 + u64::from(header.ends_with('\n')));
        }
        Ok(Self { header, rows })
    }
}
