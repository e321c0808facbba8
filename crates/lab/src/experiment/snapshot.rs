//! The first trial of a few schemes, node by node and arc by arc, for the pictures.

use std::sync::Arc;

use shardlab_core::error::{Result, bail};
use shardlab_core::measure::{HashedKeys, Loads, PerMeasure, PlacedKeys};
use shardlab_core::placement::Shape;
use shardlab_core::scheme::Deployment;
use shardlab_core::text::rounded;
use shardlab_core::workload::{Measure, TrialKeys};

use super::plan::{Plan, PlannedScheme};
use crate::results::{ArcRow, Cell, LoadRow, Snapshot, SummaryRow, TRIAL_DIGITS};

const MOST_SCHEMES: usize = 6;
/// Only this many nodes can have colours of their own.
const MOST_NODES: usize = 24;
/// Finer arcs could not be seen.
const MOST_ARCS: usize = 5000;

impl Plan {
    /// Returns each scheme of the snapshot, on whichever of its clusters is nearest to ten nodes.
    pub(super) fn snapshot_schemes(&self) -> Result<Vec<usize>> {
        if self.snapshot.len() > MOST_SCHEMES {
            bail!("a picture holds at most {MOST_SCHEMES} schemes; list fewer");
        }
        let nodes = |index: usize| self.clusters[self.schemes[index].cluster].template.len();
        let mut chosen = Vec::new();
        for scheme in &self.snapshot {
            let fits = |&index: &usize| {
                self.schemes[index].scheme.spec() == scheme.spec() && nodes(index) <= MOST_NODES
            };
            let Some(index) =
                (0..self.schemes.len()).filter(fits).min_by_key(|&index| nodes(index).abs_diff(10))
            else {
                bail!("the experiment does not run `{scheme}` on {MOST_NODES} nodes or fewer; add it");
            };
            chosen.push(index);
        }
        Ok(chosen)
    }
}

/// Counts the first workload. What is unsupported is left out; the summary marks it.
pub(super) fn take(plan: &Plan, cells: &[Arc<Cell>]) -> Result<Snapshot> {
    let mut snapshot = Snapshot::default();
    let trial = plan.trial(0);
    let keys = plan.workloads[0].trial_keys(trial);
    for index in plan.snapshot_schemes()? {
        let (PlannedScheme { scheme, cluster, .. }, cell) =
            (&plan.schemes[index], &cells[plan.cell_index(index, 0)]);
        let Ok(before) = Deployment::new(scheme.clone(), plan.clusters[*cluster].template.draw(trial)) else {
            continue;
        };
        let hashed = HashedKeys::new(&keys, scheme.key_hash());
        let loads = PlacedKeys::new(&hashed, &before).loads();
        snapshot.arcs.extend(arc_rows(cell, &before));
        snapshot.loads.extend(load_rows(cell, "", &before, &keys, &loads));
        for change in &plan.changes {
            let Ok(changed) = before.change(change, Some(loads.keys.busiest()), trial) else { continue };
            let loads = PlacedKeys::new(&hashed, &changed.after).loads();
            snapshot.loads.extend(load_rows(cell, &change.to_string(), &changed.after, &keys, &loads));
        }
    }
    Ok(snapshot)
}

fn load_rows(
    cell: &Arc<Cell>,
    change: &str,
    deployment: &Deployment,
    keys: &TrialKeys,
    loads: &PerMeasure<Loads>,
) -> Vec<LoadRow> {
    let cluster = deployment.cluster();
    let amount_on = |node: usize, measure: Measure| {
        let (id, loads) = loads.iter().find(|(id, _)| id.measure(keys) == measure)?;
        let amount = loads.of_nodes()[node] as f64;
        Some(if id.is_shares(keys) { rounded(amount / loads.total() as f64, TRIAL_DIGITS) } else { amount })
    };
    let mut rows = Vec::new();
    for (index, (node, fair)) in cluster.nodes().iter().zip(cluster.fair_shares()).enumerate() {
        rows.push(LoadRow {
            cell: cell.clone(),
            change: change.to_owned(),
            node: node.name.clone(),
            fair_share: rounded(fair, SummaryRow::DIGITS),
            keys: loads.keys.of_nodes()[index] as u64,
            requests: amount_on(index, Measure::Requests),
            bytes: amount_on(index, Measure::Bytes),
        });
    }
    rows
}

fn arc_rows(cell: &Arc<Cell>, deployment: &Deployment) -> Vec<ArcRow> {
    let placement = deployment.placement();
    let mut rows = Vec::new();
    if let Shape::Arcs(arcs) = placement.shape()
        && arcs.points().len() <= MOST_ARCS
    {
        let space = placement.key_hash().space() as f64;
        for (&point, &owner) in arcs.points().iter().zip(arcs.owners()) {
            rows.push(ArcRow {
                cell: cell.clone(),
                node: deployment.name_of(owner).unwrap_or_default().to_owned(),
                end: rounded(((point as f64 + 1.0) / space).min(1.0), SummaryRow::DIGITS),
            });
        }
    }
    rows
}
