//! Slot moves that even out a measured load.

use serde::Serialize;

use super::by_measure::ByMeasure;
use super::quantity::{Quantity, Scale};
use super::slot_packing;
use crate::cluster::Cluster;
use crate::error::{Result, bail};
use crate::measure::{Loads, MeasureId, PlacedKeys};
use crate::scheme::Deployment;
use crate::text::excerpt;
use crate::theory::floor::hottest_key_floor;
use crate::workload::Measure;

/// A slot plan is the moves that bring one measure's max/mean down to a target.
#[derive(Serialize)]
pub(crate) struct SlotPlan {
    pub by: Measure,
    pub before: PlanSide,
    pub after: PlanSide,
    /// Whether the target is met.
    pub reached: bool,
    /// The share of the measure in the slots that move.
    pub moved: f64,
    pub lower_bound: LowerBound,
    pub moves: Vec<SlotMove>,
}

/// The loads before a plan, or after it.
#[derive(Serialize)]
pub(crate) struct PlanSide {
    pub max_mean: f64,
    pub nodes: Vec<PlannedNode>,
}

#[derive(Serialize)]
pub(crate) struct PlannedNode {
    pub name: String,
    pub weight: f64,
    #[serde(flatten)]
    pub load: ByMeasure<Quantity>,
}

/// What no plan can beat.
#[derive(Serialize)]
pub(crate) struct LowerBound {
    /// The heaviest slot sets this, since it cannot be split.
    pub max_mean: f64,
    /// No plan that meets the target, or does as well as this one, moves less.
    pub moved: f64,
}

#[derive(Serialize)]
pub(crate) struct SlotMove {
    pub slot: usize,
    pub from: String,
    pub to: String,
}

impl SlotPlan {
    /// `wanted` is the deployment's cluster with the weights to go by.
    pub fn new(placed: &PlacedKeys, wanted: &Cluster, measure: Measure, target: f64) -> Result<Self> {
        let owners = movable_slots(placed.deployment)?;
        let (slot_loads, scale) = slot_loads(placed, measure)?;
        let fair = wanted.fair_shares();
        let planned = slot_packing::plan(&slot_loads, owners, &fair, target);

        let (mut moves, mut moved) = (Vec::new(), 0);
        let name = |node: u32| wanted.nodes()[node as usize].name.clone();
        for (slot, (&from, &to)) in owners.iter().zip(&planned).enumerate() {
            if from != to {
                moves.push(SlotMove { slot, from: name(from), to: name(to) });
                moved += slot_loads[slot];
            }
        }
        let loads_under =
            |owners: &[u32]| Loads::sum(fair.len(), owners, slot_loads.iter().map(|&load| load.into()));
        let (before, after) = (loads_under(owners), loads_under(&planned));
        let (reached, total) = (after.max_mean(wanted), scale.total as f64);
        let heaviest_slot = slot_loads.iter().max().map_or(0.0, |&load| load as f64);
        let excess = |(share, fair): (f64, &f64)| (share - fair * reached.max(target)).max(0.0);
        let mut side_before = PlanSide::new(&before, wanted, scale);
        if before.of_nodes().iter().zip(&fair).any(|(&load, &fair)| load > 0 && fair == 0.0) {
            // A node that is to be drained has no fair load, and the others would look underloaded without it.
            side_before.max_mean = before.max_mean(placed.deployment.cluster());
        }
        Ok(Self {
            by: measure,
            reached: reached <= target * (1.0 + 1e-12),
            moved: moved as f64 / total,
            lower_bound: LowerBound {
                max_mean: hottest_key_floor(heaviest_slot / total, fair.iter().copied().fold(0.0, f64::max)),
                moved: before.shares().into_iter().zip(&fair).map(excess).sum(),
            },
            before: side_before,
            after: PlanSide::new(&after, wanted, scale),
            moves,
        })
    }
}

impl PlanSide {
    fn new(loads: &Loads, cluster: &Cluster, scale: Scale) -> Self {
        let mut nodes = Vec::new();
        for (node, &load) in cluster.nodes().iter().zip(loads.of_nodes()) {
            let load = ByMeasure::from_iter([(scale.measure, scale.quantity(load))]);
            nodes.push(PlannedNode { name: node.name.clone(), weight: node.weight, load });
        }
        Self { max_mean: loads.max_mean(cluster), nodes }
    }
}

/// Returns how much of `measure` each slot holds.
fn slot_loads(placed: &PlacedKeys, measure: Measure) -> Result<(Vec<u64>, Scale)> {
    let keys = placed.hashed.keys;
    let id = MeasureId::of(measure, keys).filter(|&id| id == MeasureId::Space || !keys.is_empty());
    let (Some(id), Some(all_measures)) = (id, placed.slot_loads()) else {
        bail!("there are no {measure} to go by; give keys that have them, or go by another measure");
    };
    let loads: Vec<u64> = match all_measures.get(id) {
        Some(amounts) if id != MeasureId::Space => amounts.iter().map(|&amount| amount as u64).collect(),
        // Every slot counts the same, as it does for redis-cli.
        _ => vec![1; all_measures.keys.len()],
    };
    let total = loads.iter().sum::<u64>().into();
    Ok((loads, Scale { measure, are_shares: id.is_shares(keys), total }))
}

/// Returns the owner of each slot, if all of them can be moved.
fn movable_slots(deployment: &Deployment) -> Result<&[u32]> {
    if !deployment.scheme().has_movable_slots() {
        bail!(
            "`{}` has no slots to move; `shardlab check` names what would help instead",
            deployment.scheme()
        );
    }
    let owners = deployment.placement().bucket_owners();
    for (slot, &owner) in owners.iter().enumerate() {
        let Some(node) = deployment.cluster().nodes().get(owner as usize) else {
            bail!("slot {slot} is unassigned; assign every slot first, as with `redis-cli --cluster fix`");
        };
        if !node.up {
            bail!("slot {slot} is on `{}`, which is down; restore or replace it first", excerpt(&node.name));
        }
    }
    Ok(owners)
}
