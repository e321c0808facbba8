//! `loads.csv` and `arcs.csv`: the first trial of a few schemes, in detail.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use shardlab_core::error::Result;

use super::reader::{check_figures, original_text, read_rows};
use super::{Cell, Folder, Line, Manifest};

pub(super) const LOADS: &str = "loads.csv";
pub(super) const ARCS: &str = "arcs.csv";

/// A snapshot keeps one trial node by node and arc by arc, which the summary cannot show.
#[derive(Default)]
pub struct Snapshot {
    pub loads: Vec<LoadRow>,
    pub arcs: Vec<ArcRow>,
}

/// A load row gives the load on one node, at the start or after a change.
pub struct LoadRow {
    pub cell: Arc<Cell>,
    /// This is empty for the cluster as it starts.
    pub change: String,
    pub node: String,
    pub fair_share: f64,
    pub keys: u64,
    /// These are known where the workload has them. Requests that are not sampled are shares of 1.
    pub requests: Option<f64>,
    pub bytes: Option<f64>,
}

/// An arc runs from the end of the one before; the first wraps round from the last.
pub struct ArcRow {
    pub cell: Arc<Cell>,
    pub node: String,
    /// The end is a fraction of the hash space.
    pub end: f64,
}

#[derive(Deserialize)]
struct StoredLoad {
    change: String,
    node: String,
    fair_share: f64,
    keys: u64,
    #[serde(default)]
    requests: Option<f64>,
    #[serde(default)]
    bytes: Option<f64>,
}

#[derive(Deserialize)]
struct StoredArc {
    node: String,
    end: f64,
}

impl Snapshot {
    pub const FILES: [&str; 2] = [LOADS, ARCS];

    /// Writes each of the two files, unless it would have no rows.
    pub fn write(&self, folder: &Folder) -> Result<()> {
        if !self.loads.is_empty() {
            let mut csv = Line::header(["change", "node", "fair_share", "keys", "requests", "bytes"]);
            for row in &self.loads {
                let line = Line::start(&mut csv, &row.cell).text(&row.change).text(&row.node);
                line.numbers([Some(row.fair_share)])
                    .integer(row.keys)
                    .numbers([row.requests, row.bytes])
                    .end();
            }
            folder.write(LOADS, &csv)?;
        }
        if !self.arcs.is_empty() {
            let mut csv = Line::header(["node", "end"]);
            for row in &self.arcs {
                Line::start(&mut csv, &row.cell).text(&row.node).numbers([Some(row.end)]).end();
            }
            folder.write(ARCS, &csv)?;
        }
        Ok(())
    }

    pub fn read(folder: &Path, manifest: &Manifest) -> Result<Self> {
        let is_present = |file: &&str| manifest.files.contains(*file) && folder.join(file).exists();
        let present: Vec<_> = Self::FILES.into_iter().filter(is_present).collect();
        let mut snapshot = Self::default();
        if present.contains(&LOADS) {
            snapshot.loads = read_rows(&folder.join(LOADS), load_row)?;
            // Arcs are of no use alone, since the loads give the order of the nodes.
            if present.contains(&ARCS) {
                snapshot.arcs = read_rows(&folder.join(ARCS), arc_row)?;
            }
        }
        Ok(snapshot)
    }
}

fn load_row(cell: Arc<Cell>, stored: StoredLoad) -> Result<LoadRow> {
    let StoredLoad { change, node, fair_share, keys, requests, bytes } = stored;
    check_figures([fair_share])?;
    Ok(LoadRow { cell, change, node: original_text(&node), fair_share, keys, requests, bytes })
}

fn arc_row(cell: Arc<Cell>, stored: StoredArc) -> Result<ArcRow> {
    check_figures([stored.end])?;
    Ok(ArcRow { cell, node: original_text(&stored.node), end: stored.end.min(1.0) })
}
