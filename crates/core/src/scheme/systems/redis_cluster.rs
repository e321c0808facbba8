//! Redis Cluster, with the slots where `redis-cli --cluster create` and `rebalance` put them.
//!
//! The tool works in single precision, and its rounding decides which slots move.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use crate::cluster::{Cluster, Step, Transition, slot_owners};
use crate::error::{Result, unsupported};
use crate::hash::standard::CRC16;
use crate::hash::{KeyHash, Tag};
use crate::placement::{NO_OWNER, Placement};
use crate::scheme::textbook::slots::complete_map;
use crate::scheme::{Algorithm, ChangeFacts, Claims, Facts, History, Kind, PartitionKind, Properties, Size};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "redis-cluster",
    summary: "Redis Cluster as redis-cli creates and rebalances it; uses weight, slots and state",
    options: &[
        option("threshold", "2", "--cluster-threshold, in percent; 0 never moves a slot"),
        option("empty", "false", "--cluster-use-empty-masters"),
    ],
    build: |options| {
        let threshold = options.number("threshold", 0.0..=1e6)? as f32;
        Ok(Arc::new(RedisCluster { threshold, uses_empty: options.flag("empty")? }))
    },
};

pub const SLOTS: u32 = 16384;

struct RedisCluster {
    threshold: f32,
    uses_empty: bool,
}

impl RedisCluster {
    fn placement(&self, owners: Vec<u32>) -> Placement {
        Placement::of_slots(self.key_hash(), owners)
    }

    /// Rebalances among `masters`, given in the tool's order with their weights.
    fn rebalance(
        &self,
        owners: &mut [u32],
        masters: impl Iterator<Item = (u32, f64)>,
        uses_empty: bool,
    ) -> Result<()> {
        let mut masters: Vec<Master> = masters.map(Master::new).collect();
        for (slot, owner) in owners.iter().enumerate() {
            match masters.binary_search_by_key(owner, |master| master.index) {
                Ok(found) => masters[found].slots.push_back(slot),
                Err(_) => unsupported!(
                    "redis-cli will not rebalance while a slot is unassigned or its master is down"
                ),
            }
        }
        masters.retain(|master| uses_empty || !master.slots.is_empty());
        if self.set_surpluses(&mut masters) {
            move_slots(&mut masters, owners);
        }
        if masters.iter().any(|master| master.weight == 0.0 && owners.contains(&master.index)) {
            unsupported!(
                "redis-cli would leave slots on a master that must be drained; check `threshold` and `empty`"
            );
        }
        Ok(())
    }

    /// The newcomers join, and one rebalance drains the leavers and sets every weight.
    fn relist(&self, mut owners: Vec<u32>, transition: &Transition) -> Result<Vec<u32>> {
        let after = transition.after.nodes();
        // The masters are the old nodes and then the newcomers. This gives each one's index afterwards.
        let mut new_indices = transition.successors.clone();
        let staying: HashSet<u32> = new_indices.iter().flatten().copied().collect();
        new_indices.extend((0..after.len() as u32).filter(|node| !staying.contains(node)).map(Some));

        let mut masters = Vec::new();
        for (index, new_index) in (0..).zip(&new_indices) {
            let (is_up, weight) = match new_index {
                Some(node) => (after[*node as usize].up, after[*node as usize].weight),
                None => (transition.before.nodes()[index as usize].up, 0.0),
            };
            if is_up {
                masters.push((index, weight));
            }
        }
        let has_newcomers = staying.len() < after.len();
        self.rebalance(&mut owners, masters.into_iter(), self.uses_empty || has_newcomers)?;
        Ok(owners.into_iter().map(|owner| new_indices[owner as usize].unwrap_or(NO_OWNER)).collect())
    }

    /// Sets how many slots each master has too many, and returns whether the tool goes on to move slots.
    fn set_surpluses(&self, masters: &mut [Master]) -> bool {
        let total: f32 = masters.iter().map(|master| master.weight).sum();
        let mut any_is_off = false;
        for master in masters.iter_mut() {
            let target = (SLOTS as f32 / total * master.weight) as i64;
            let held = master.slots.len() as i64;
            master.surplus = held - target;
            any_is_off |= match held {
                0 => target > 1,
                _ => (100.0 - 100.0 * target as f64 / held as f64).abs() as f32 > self.threshold,
            };
        }
        // Truncated targets leave slots over, and these go round the masters that are not giving.
        let spare = masters.iter().map(|master| master.surplus).sum::<i64>().max(0) as usize;
        let takers: Vec<usize> = (0..masters.len()).filter(|&master| masters[master].surplus <= 0).collect();
        for &master in takers.iter().cycle().take(spare) {
            masters[master].surplus -= 1;
        }
        any_is_off && self.threshold > 0.0
    }
}

struct Master {
    index: u32,
    weight: f32,
    /// The master's slots, lowest first, which is the order in which it gives them up.
    slots: VecDeque<usize>,
    surplus: i64,
}

impl Master {
    fn new((index, weight): (u32, f64)) -> Self {
        Self { index, weight: weight as f32, slots: VecDeque::new(), surplus: 0 }
    }
}

/// The neediest master takes from the one with most to give, working inwards.
fn move_slots(masters: &mut [Master], owners: &mut [u32]) {
    masters.sort_by_key(|master| master.surplus);
    let mut taker = 0;
    let mut giver = masters.len() - 1;
    while taker < giver && masters[taker].surplus <= 0 {
        let count = masters[taker].surplus.abs().min(masters[giver].surplus.abs());
        let new_owner = masters[taker].index;
        for _ in 0..count {
            if let Some(slot) = masters[giver].slots.pop_front() {
                owners[slot] = new_owner;
            }
        }
        masters[taker].surplus += count;
        masters[giver].surplus -= count;
        taker += usize::from(masters[taker].surplus == 0);
        giver -= usize::from(masters[giver].surplus == 0);
    }
}

/// Returns the owner of each slot after `redis-cli --cluster create`.
fn create(masters: u32) -> Vec<u32> {
    let each = SLOTS as f32 / masters as f32;
    let (mut owners, mut cursor) = (Vec::new(), 0.0);
    for master in 0..masters {
        cursor += each;
        let end = if master == masters - 1 { SLOTS as usize } else { (cursor - 1.0).round() as usize + 1 };
        owners.resize(end.max(owners.len() + 1).min(SLOTS as usize), master);
    }
    owners
}

/// Returns the index and the weight of each master that is up.
fn serving(cluster: &Cluster) -> impl Iterator<Item = (u32, f64)> {
    cluster.numbered().filter(|(_, node)| node.up).map(|(index, node)| (index, node.weight))
}

impl Algorithm for RedisCluster {
    fn key_hash(&self) -> KeyHash {
        KeyHash::new(CRC16).with_tag(Tag::REDIS)
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: false, weighted: true, order_free: false },
            history: History::Slots(SLOTS),
            partitions: Some(PartitionKind { noun: "slot", count: None }),
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        if cluster.len() > SLOTS as usize {
            unsupported!("Redis Cluster has only {SLOTS} slots; use no more masters than that");
        }
        if cluster.has_slot_map() && !cluster.has_unassigned_slots() {
            complete_map(cluster, SLOTS)?;
        }
        Ok(())
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        if cluster.has_slot_map() || cluster.has_unassigned_slots() {
            return Ok(self.placement(
                slot_owners(cluster, SLOTS)?.iter().map(|owner| owner.unwrap_or(NO_OWNER)).collect(),
            ));
        }
        let mut owners = create(cluster.len() as u32);
        if cluster.nodes().iter().any(|node| node.weight != cluster.nodes()[0].weight) {
            self.rebalance(
                &mut owners,
                cluster.numbered().map(|(index, node)| (index, node.weight)),
                self.uses_empty,
            )?;
        }
        Ok(self.placement(owners))
    }

    fn place_after(&self, before: &Placement, transition: &Transition) -> Result<Placement> {
        let mut owners = before.bucket_owners().to_vec();
        match transition.step {
            Step::Add { .. } => self.rebalance(&mut owners, serving(&transition.after), true)?,
            Step::Reweight(..) => self.rebalance(&mut owners, serving(&transition.after), self.uses_empty)?,
            Step::Remove(_) => {
                let drained = |(index, weight)| {
                    (index, if transition.taker_of(index).is_none() { 0.0 } else { weight })
                };
                self.rebalance(&mut owners, serving(&transition.before).map(drained), self.uses_empty)?;
                owners = transition.carry_over(&owners);
            }
            Step::Replace(_) | Step::Fail(_) | Step::FailZone(_) | Step::Recover(_) | Step::Set { .. } => {}
            Step::Relist if transition.keeps_weights() => owners = transition.carry_over(&owners),
            Step::Relist => owners = self.relist(owners, transition)?,
        }
        Ok(self.placement(owners))
    }

    fn facts(&self, _cluster: &Cluster) -> Facts {
        Facts { size: Size::Entries(SLOTS.into()), share_law: None, pitfalls: Vec::new() }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        let failed = || transition.step.nodes().iter().map(|&node| &transition.after.nodes()[node]);
        let caveat = match transition.step {
            Step::Fail(_) if failed().all(|node| node.up) => Some(
                "a replica takes over within seconds, and has all that was replicated to it, so nothing moves",
            ),
            Step::Fail(_) if failed().any(|node| !node.up && !node.standbys.is_empty()) => {
                Some("no replica takes over, as that needs the votes of more than half the masters")
            }
            Step::Fail(_) | Step::FailZone(_) => {
                Some("no replica takes over; with one, a failure is a `replace`")
            }
            _ => None,
        };
        Ok(ChangeFacts { movement_law: None, caveat })
    }
}
