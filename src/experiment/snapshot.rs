//! The first trial of a few schemes, node by node and arc by arc, for the pictures.

use std::sync::Arc;

use super::Plan;
use crate::cluster::{Cluster, Transition};
use crate::error::{Result, bail};
use crate::measure::{HashedKeys, Loads, Weighed};
use crate::placement::{Placement, Shape};
use crate::results::{ArcRow, Cell, LoadRow, Snapshot, SummaryRow, rounded};
use crate::workload::TrialKeys;

const MOST_SCHEMES: usize = 6;
/// As many as have colours of their own.
const MOST_NODES: usize = 24;
/// Finer arcs could not be seen.
const MOST_ARCS: usize = 5000;

impl Plan {
    /// Each scheme of the snapshot, on whichever of its clusters is nearest to ten nodes.
    pub(super) fn snapshot_layouts(&self) -> Result<Vec<usize>> {
        if self.studies.snapshot.len() > MOST_SCHEMES {
            bail!("a picture holds at most {MOST_SCHEMES} schemes; list fewer");
        }
        let nodes = |layout: usize| self.sites[self.layouts[layout].site].template.len();
        let mut chosen = Vec::new();
        for scheme in &self.studies.snapshot {
            let fits = |&layout: &usize| {
                self.layouts[layout].scheme.spec() == scheme.spec() && nodes(layout) <= MOST_NODES
            };
            match (0..self.layouts.len()).filter(fits).min_by_key(|&layout| nodes(layout).abs_diff(10)) {
                Some(layout) => chosen.push(layout),
                None => {
                    bail!("the experiment does not run `{scheme}` on {MOST_NODES} nodes or fewer; add it")
                }
            }
        }
        Ok(chosen)
    }
}

/// Counts the keys of the first workload. What is unsupported is left out; the summary marks it.
pub(super) fn take(plan: &Plan, cells: &[Arc<Cell>]) -> Result<Snapshot> {
    let mut snapshot = Snapshot::default();
    let trial_keys = TrialKeys::new(plan.workloads[0].keys(), [], plan.trial(0));
    for layout in plan.snapshot_layouts()? {
        let (scheme, cell) = (&plan.layouts[layout].scheme, &cells[plan.cell_index(layout, 0)]);
        let cluster = plan.sites[plan.layouts[layout].site].template.draw(plan.trial(0));
        let Ok(placement) = scheme.place(&cluster) else { continue };
        let gauge = HashedKeys::new(&trial_keys, placement.key_hash());
        let before = Weighed::new(&gauge, &placement).loads(cluster.len()).keys;
        snapshot.arcs.extend(arc_rows(cell, &cluster, &placement));
        snapshot.loads.extend(load_rows(cell, String::new(), &cluster, &before));
        for change in &plan.changes {
            let transition =
                Transition::new(&cluster, change.resolve(&cluster, || before.busiest())?, plan.trial(0))?;
            let Ok(after) = scheme.place_after(&placement, &transition) else { continue };
            let loads = Weighed::new(&gauge, &after).loads(transition.after.len()).keys;
            snapshot.loads.extend(load_rows(cell, change.to_string(), &transition.after, &loads));
        }
    }
    Ok(snapshot)
}

fn load_rows(cell: &Arc<Cell>, change: String, cluster: &Cluster, loads: &Loads) -> Vec<LoadRow> {
    let row = |((node, &keys), fair): ((&crate::Node, &u128), f64)| LoadRow {
        cell: cell.clone(),
        change: change.clone(),
        node: node.name.clone(),
        fair_share: rounded(fair, SummaryRow::DIGITS),
        keys: keys as u64,
    };
    cluster.nodes().iter().zip(loads.of_nodes()).zip(cluster.fair_shares()).map(row).collect()
}

fn arc_rows(cell: &Arc<Cell>, cluster: &Cluster, placement: &Placement) -> Vec<ArcRow> {
    let Shape::Arcs(arcs) = placement.shape() else { return Vec::new() };
    let space = placement.key_hash().space() as f64;
    let row = |(&point, &owner): (&u64, &u32)| ArcRow {
        cell: cell.clone(),
        node: cluster.nodes().get(owner as usize).map_or_else(String::new, |node| node.name.clone()),
        end: rounded(((point as f64 + 1.0) / space).min(1.0), SummaryRow::DIGITS),
    };
    arcs.points().iter().zip(arcs.owners()).filter(|_| arcs.points().len() <= MOST_ARCS).map(row).collect()
}
