//! `loads.csv` and `arcs.csv`: the first trial of a few schemes, in detail.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::summary::{check_figures, read_rows};
use super::{Cell, Folder, Line, Manifest};
use crate::error::Result;
use crate::text::{key_text, unguarded};

const LOADS: &str = "loads.csv";
const ARCS: &str = "arcs.csv";

#[derive(Default)]
pub(crate) struct Snapshot {
    pub loads: Vec<LoadRow>,
    pub arcs: Vec<ArcRow>,
    /// Files that the manifest lists, but that are not there to draw from.
    pub missing: Vec<&'static str>,
}

pub(crate) struct LoadRow {
    pub cell: Arc<Cell>,
    /// Empty before any change.
    pub change: String,
    pub node: String,
    pub fair_share: f64,
    pub keys: u64,
}

/// An arc runs from the end of the one before; the first wraps round from the last.
pub(crate) struct ArcRow {
    pub cell: Arc<Cell>,
    pub node: String,
    /// As a fraction of the hash space.
    pub end: f64,
}

#[derive(Deserialize)]
struct StoredLoad {
    change: String,
    node: String,
    fair_share: f64,
    keys: u64,
}

#[derive(Deserialize)]
struct StoredArc {
    node: String,
    end: f64,
}

impl Snapshot {
    pub const FILES: [&str; 2] = [LOADS, ARCS];

    pub fn write(&self, folder: &Folder) -> Result<()> {
        let (mut loads, mut arcs) =
            (Line::header(["change", "node", "fair_share", "keys"]), Line::header(["node", "end"]));
        for row in &self.loads {
            Line::start(&mut loads, &row.cell)
                .text(&row.change)
                .text(&row.node)
                .numbers([Some(row.fair_share)])
                .integer(row.keys)
                .end();
        }
        for row in &self.arcs {
            Line::start(&mut arcs, &row.cell).text(&row.node).numbers([Some(row.end)]).end();
        }
        let files = [(LOADS, loads, self.loads.len()), (ARCS, arcs, self.arcs.len())];
        files.iter().filter(|file| file.2 > 0).try_for_each(|(name, bytes, _)| folder.write(name, bytes))
    }

    pub fn read(folder: &Path, manifest: &Manifest) -> Result<Self> {
        let name = |node: String| key_text(unguarded(node.as_bytes()));
        let listed = Self::FILES.into_iter().filter(|&file| manifest.files.contains(file));
        let (present, missing): (Vec<_>, _) = listed.partition(|file| folder.join(file).exists());
        let mut snapshot = Self { missing, ..Self::default() };
        if present.contains(&LOADS) {
            snapshot.loads =
                read_rows(&folder.join(LOADS), |cell, StoredLoad { change, node, fair_share, keys }| {
                    check_figures([fair_share]).map(|()| LoadRow {
                        cell,
                        change,
                        node: name(node),
                        fair_share,
                        keys,
                    })
                })?;
        }
        if present.contains(&ARCS) && present.contains(&LOADS) {
            snapshot.arcs = read_rows(&folder.join(ARCS), |cell, StoredArc { node, end }| {
                check_figures([end]).map(|()| ArcRow { cell, node: name(node), end: end.min(1.0) })
            })?;
        }
        Ok(snapshot)
    }
}
