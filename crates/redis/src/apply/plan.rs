//! A plan as a live cluster needs it: each slot at most once, between two addresses.

use std::collections::{BTreeMap, BTreeSet};

use shardlab_core::error::{Result, bail};
use shardlab_core::scheme::REDIS_SLOTS;
use shardlab_import::plan::{SavedMove, SavedPlan};

use crate::login::Address;

pub struct SlotPlan {
    pub(super) moves: Vec<PlannedMove>,
    index_by_slot: BTreeMap<u32, usize>,
}

pub(super) struct PlannedMove {
    pub slot: u32,
    pub from: Address,
    pub to: Address,
}

impl SlotPlan {
    /// Reads the CSV or the JSON of `shardlab rebalance`.
    pub fn from_text(text: &str) -> Result<Self> {
        let saved = SavedPlan::from_text(text)?;
        if saved.has_made_up_keys {
            bail!(
                "this plan was made for made-up keys, so it is only an illustration; \
                 make one with --keys, from the files of `shardlab redis collect`"
            );
        }
        if !saved.reassignment.is_empty() || saved.moves.iter().any(|each| each.kind.is_some()) {
            bail!(
                "this plan is for Kafka; save it with `--format reassignment`, for kafka-reassign-partitions"
            );
        }
        let mut plan = Self { moves: Vec::new(), index_by_slot: BTreeMap::new() };
        for each in &saved.moves {
            each.blame(plan.add(each))?;
        }
        Ok(plan)
    }

    fn add(&mut self, saved: &SavedMove) -> Result<()> {
        let Some(slot) = u32::try_from(saved.partition).ok().filter(|&slot| slot < REDIS_SLOTS) else {
            bail!(
                "there is no slot {}, as Redis has {REDIS_SLOTS}; make the plan from CLUSTER NODES",
                saved.partition
            );
        };
        let from: Address = saved.from.parse()?;
        let to: Address = saved.to.parse()?;
        if from == to {
            bail!("slot {slot} would move from {from} to the same node; make the plan again");
        }
        if self.index_by_slot.insert(slot, self.moves.len()).is_some() {
            bail!("slot {slot} is moved twice; keep one of the moves");
        }
        self.moves.push(PlannedMove { slot, from, to });
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.moves.len()
    }

    pub(super) fn move_of(&self, slot: u32) -> Option<&PlannedMove> {
        self.index_by_slot.get(&slot).map(|&index| &self.moves[index])
    }

    pub fn nodes(&self) -> BTreeSet<&Address> {
        self.moves.iter().flat_map(|each| [&each.from, &each.to]).collect()
    }
}
