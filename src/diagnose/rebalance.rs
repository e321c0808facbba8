//! Slot moves that even out a measured load.

use super::{Layout, Sample, Tally, slot_plan};
use crate::cluster::Cluster;
use crate::error::{Result, bail};
use crate::measure::Loads;
use crate::text::excerpt;
use crate::theory::balance::hottest_key_floor;
use crate::workload::Measure;

pub(crate) struct Rebalance {
    pub before: Tally,
    pub after: Tally,
    /// Each slot that moves, with its old owner and its new.
    pub moves: Vec<(usize, u32, u32)>,
    /// The share of the measure in those slots.
    pub moved: f64,
    /// No plan has a lower max/mean: it is set by the heaviest slot.
    pub least_max_mean: f64,
    /// No plan that meets the target, or does as well as this one, moves less.
    pub least_moved: f64,
    pub is_reached: bool,
}

impl Rebalance {
    /// `wanted` is the layout's cluster with the weights to go by.
    pub fn new(
        layout: &Layout,
        wanted: &Cluster,
        sample: Option<&Sample>,
        measure: Measure,
        target: f64,
    ) -> Result<Self> {
        let owners = movable_slots(layout)?;
        let by_slot = match sample.filter(|_| measure != Measure::Space) {
            Some(sample) => sample.tallies_by_slot(&layout.placement),
            None => vec![Tally {
                measure: Measure::Space,
                loads: Loads(vec![1; owners.len() + 1]),
                are_shares: true,
            }],
        };
        // Requests that only repeat the keys are not kept apart.
        let stand_in =
            by_slot.iter().find(|tally| tally.measure == Measure::Keys && measure == Measure::Requests);
        let Some(slots) = by_slot.iter().find(|tally| tally.measure == measure).or(stand_in) else {
            bail!("there are no {measure} to go by; give --keys with a file that has them, or another --by");
        };
        let loads: Vec<u64> = slots.loads.of_nodes().iter().map(|&load| load as u64).collect();
        let (fair, total) = (wanted.fair_shares(), loads.iter().sum::<u64>() as f64);
        let planned = slot_plan::plan(&loads, owners, &fair, target);

        let tally = |owners: &[u32]| Tally {
            measure,
            loads: Loads::tally(fair.len(), owners, loads.iter().map(|&load| load.into())),
            are_shares: slots.are_shares,
        };
        let (before, after) = (tally(owners), tally(&planned));
        let all = owners.iter().zip(&planned).enumerate().map(|(slot, (&from, &to))| (slot, from, to));
        let moves: Vec<_> = all.filter(|(_, from, to)| from != to).collect();
        let (heaviest, reached) =
            (loads.iter().max().map_or(0.0, |&load| load as f64), after.balance(wanted).max_mean);
        let excess = |(share, fair): (f64, &f64)| (share - fair * reached.max(target)).max(0.0);
        Ok(Self {
            moved: moves.iter().map(|&(slot, ..)| loads[slot]).sum::<u64>() as f64 / total,
            least_max_mean: hottest_key_floor(heaviest / total, fair.iter().copied().fold(0.0, f64::max)),
            least_moved: before.shares().into_iter().zip(&fair).map(excess).sum(),
            is_reached: reached <= target * (1.0 + 1e-12),
            before,
            after,
            moves,
        })
    }
}

fn movable_slots(layout: &Layout) -> Result<&[u32]> {
    if !layout.scheme.algorithm().has_movable_slots() {
        bail!("`{}` has no slots to move; `shardlab check` names what would help instead", layout.scheme);
    }
    let owners = layout.placement.bucket_owners();
    for (slot, &owner) in owners.iter().enumerate() {
        match layout.cluster.nodes().get(owner as usize) {
            None => {
                bail!("slot {slot} is unassigned; assign every slot first, as with `redis-cli --cluster fix`")
            }
            Some(node) if !node.up => bail!(
                "slot {slot} is on `{}`, which is down; restore or replace it first",
                excerpt(&node.name)
            ),
            Some(_) => {}
        }
    }
    Ok(owners)
}
