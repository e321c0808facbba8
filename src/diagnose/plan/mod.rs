//! Plans: the moves of slots, or of Kafka's replicas and leaders, that even out measured loads.

mod packing;
mod reassignment;
mod search;
mod sides;
#[cfg(all(test, feature = "cli"))]
mod tests;

use std::collections::BTreeSet;

use serde::Serialize;

use self::packing::{CannotDrain, meets};
use self::reassignment::{Floors, Outcome, Reassignment};
#[cfg(feature = "cli")]
pub(crate) use self::sides::PlanLoads;
use self::sides::{PartitionAmounts, PlanSide};
use super::by_measure::ByMeasure;
use super::partitions::least_max_mean;
use super::quantity::Quantity;
use crate::cluster::{Cluster, NO_OWNER, Racks};
use crate::error::{Error, Result, bail, error};
use crate::measure::PlacedKeys;
use crate::scheme::Deployment;
use crate::text::{counted, excerpt, grouped, key_text, ratio};
use crate::workload::Measure;

/// A request is what a plan must achieve, and what it may cost.
pub(crate) struct PlanRequest<'a> {
    /// The deployment's cluster, with the weights to go by.
    pub wanted: &'a Cluster,
    /// The measures to even out. There is at least one.
    pub by: &'a [Measure],
    pub target: f64,
    pub most_slots: Option<usize>,
    /// A slot with a bigger key than this stays where it is.
    pub most_key_bytes: Option<u64>,
    pub topic: Option<&'a str>,
}

impl<'a> PlanRequest<'a> {
    pub fn unlimited(wanted: &'a Cluster, by: &'a [Measure], target: f64) -> Self {
        Self { wanted, by, target, most_slots: None, most_key_bytes: None, topic: None }
    }
}

/// A plan is the moves that bring the max/mean of some measures down to a target.
#[derive(Serialize)]
pub(crate) struct Plan {
    /// The measures that it evens out, with commas between them.
    pub by: String,
    pub before: PlanSide,
    pub after: PlanSide,
    /// Whether the target is met in all of them.
    pub reached: bool,
    /// For each measure that misses it, a sentence that says why.
    pub shortfalls: Vec<String>,
    /// The share of the first measure that goes to another node. With replicas, it is the share of all copies.
    pub moved: f64,
    /// How much of every measure is.
    pub amount_moved: ByMeasure<Quantity>,
    /// The biggest key that moves, where sizes are known.
    pub biggest_key: Option<BiggestKey>,
    pub lower_bound: LowerBound,
    pub moves: Vec<Move>,
    /// How many partitions are left in fewer racks than they could be in.
    #[serde(skip)]
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub in_too_few_racks: usize,
    /// The new replicas of each partition that changes, the leader first.
    #[serde(skip)]
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub replicas: Vec<(usize, Vec<String>)>,
}

#[derive(Serialize)]
pub(crate) struct BiggestKey {
    pub key: String,
    pub bytes: u64,
}

/// What no plan can beat.
#[derive(Serialize)]
pub(crate) struct LowerBound {
    /// The heaviest slot sets this, since it cannot be split. So do slots that must stay.
    pub max_mean: f64,
    /// No plan that meets the target, or does as well as this one, moves less of the first measure.
    pub moved: f64,
}

#[derive(Serialize)]
pub(crate) struct Move {
    #[serde(flatten)]
    pub what: Moved,
    pub from: String,
    pub to: String,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Moved {
    Slot { slot: usize },
    Partition { topic: Option<String>, partition: usize, kind: MoveKind },
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum MoveKind {
    Copy,
    Leader,
}

impl Move {
    pub fn copies_data(&self) -> bool {
        !matches!(self.what, Moved::Partition { kind: MoveKind::Leader, .. })
    }
}

impl Plan {
    pub fn new(placed: &PlacedKeys, request: &PlanRequest) -> Result<Self> {
        let planner = Planner::new(placed, request)?;
        let outcome = planner.solve()?;
        let (amounts, wanted, first) = (&planner.amounts, request.wanted, request.by[0]);
        let leaders_before = planner.has_replicas.then(|| placed.deployment.placement().leaders());
        let before = PlanSide::new(
            amounts,
            &planner.holders,
            leaders_before.as_deref(),
            request,
            placed.deployment.cluster(),
        );
        let leaders_after = planner.has_replicas.then_some(&outcome.leaders[..]);
        let after = PlanSide::new(amounts, &outcome.holders, leaders_after, request, wanted);

        let copies_made = |partition: usize| {
            outcome.holders[partition]
                .iter()
                .filter(|node| !planner.holders[partition].contains(node))
                .count()
        };
        let copies_made = Vec::from_iter((0..planner.holders.len()).map(copies_made));
        let loads_before = amounts.on_nodes(first, &planner.holders, wanted.len());
        let level = after.all.measures[amounts.standing_for(first)].max(request.target);
        let excess = |(share, fair): (f64, f64)| (share - fair * level).max(0.0);
        let floors = outcome.floors.iter().map(|floors| floors.of_heaviest.max(floors.of_fixed));
        let missed = request
            .by
            .iter()
            .zip(&outcome.floors)
            .filter(|(by, _)| !meets(after.worst_in(amounts, **by), request.target));
        let shortfalls =
            missed.map(|(&by, &floors)| planner.shortfall(by, after.worst_in(amounts, by), floors)).collect();
        Ok(Self {
            by: Vec::from_iter(request.by.iter().map(|measure| measure.name())).join(","),
            reached: meets(after.max_mean, request.target),
            shortfalls,
            moved: amounts.sum_of(first, &copies_made) as f64 / loads_before.total() as f64,
            amount_moved: amounts.quantities_of(&copies_made),
            biggest_key: planner.biggest_key(&copies_made),
            lower_bound: LowerBound {
                max_mean: floors.fold(
                    if request.by.contains(&Measure::Space) { planner.floor_of_counts() } else { 1.0 },
                    f64::max,
                ),
                moved: loads_before.shares().into_iter().zip(wanted.fair_shares()).map(excess).sum(),
            },
            moves: planner.moves(&outcome),
            in_too_few_racks: in_too_few_racks(&outcome.holders, wanted),
            replicas: planner.replicas(&outcome),
            before,
            after,
        })
    }
}

/// A planner holds all that is known before the search.
struct Planner<'a> {
    placed: &'a PlacedKeys<'a>,
    request: &'a PlanRequest<'a>,
    /// Whether the partitions have replicas and leaders, as Kafka's do. Otherwise they are slots.
    has_replicas: bool,
    noun: &'static str,
    holders: Vec<Vec<u32>>,
    amounts: PartitionAmounts,
    /// The index and the size of each partition's biggest key. It is empty where sizes are not known.
    biggest_keys: Vec<Option<(usize, u64)>>,
}

impl<'a> Planner<'a> {
    fn new(placed: &'a PlacedKeys<'a>, request: &'a PlanRequest<'a>) -> Result<Self> {
        let (deployment, keys) = (placed.deployment, placed.hashed.keys);
        let properties = deployment.scheme().properties();
        let has_replicas = properties.own_copies.is_some_and(|own| own.can_be_reassigned);
        if !has_replicas {
            check_slots_can_move(deployment)?;
        }
        let amounts = PartitionAmounts::new(placed, request.by)?;
        let mut biggest_keys = Vec::new();
        if let Some(sizes) = keys.weightings.iter().find(|weights| weights.measure == Measure::Bytes) {
            let with_size = |key: Option<usize>| key.map(|key| (key, sizes.amounts[key]));
            biggest_keys = placed.heaviest_in_partitions(&sizes.amounts).into_iter().map(with_size).collect();
        } else if request.most_key_bytes.is_some() {
            bail!("a limit on the size of keys needs their sizes; give keys that have them");
        }
        Ok(Self {
            noun: properties.partitions.map_or("slot", |kind| kind.noun),
            holders: deployment.placement().all_holders().map(<[u32]>::to_vec).collect(),
            placed,
            request,
            has_replicas,
            amounts,
            biggest_keys,
        })
    }

    /// A partition must stay if it has too big a key, is offline, or is in a reassignment already.
    fn fixed_partitions(&self) -> Vec<bool> {
        let deployment = self.placed.deployment;
        let (copies, _) = deployment.rule_for_copies();
        let mut is_fixed = Vec::new();
        for (holders, leader) in self.holders.iter().zip(deployment.placement().leaders()) {
            is_fixed.push(leader == NO_OWNER || holders.len() > copies);
        }
        if let Some(limit) = self.request.most_key_bytes {
            for (is_fixed, biggest) in is_fixed.iter_mut().zip(&self.biggest_keys) {
                *is_fixed |= biggest.is_some_and(|(_, bytes)| bytes > limit);
            }
        }
        is_fixed
    }

    fn solve(&self) -> Result<Outcome> {
        let (request, is_fixed) = (self.request, self.fixed_partitions());
        let reassignment = Reassignment {
            holders: &self.holders,
            loads: &Vec::from_iter(request.by.iter().map(|&measure| self.amounts.of(measure).to_vec())),
            fair: &request.wanted.fair_shares(),
            racks: &Racks::of(request.wanted),
            is_fixed: &is_fixed,
            most_copies: request.most_slots.unwrap_or(usize::MAX),
        };
        reassignment.solve(request.target).map_err(|cause| self.cannot_drain(&cause, &is_fixed))
    }

    fn cannot_drain(&self, cause: &CannotDrain, is_fixed: &[bool]) -> Error {
        let cannot_leave =
            |number: usize| format!("{} {number} cannot leave a node that must be drained", self.noun);
        match *cause {
            CannotDrain::Moves(moves) => {
                error!("draining alone takes {}; raise --max-slots to that", counted(moves as u64, "move"))
            }
            CannotDrain::Item(number) if is_fixed[number] && self.has_replicas => error!(
                "{}: it is offline, in a reassignment, or has a key over --max-key-bytes; mend that first",
                cannot_leave(number)
            ),
            CannotDrain::Item(number) if is_fixed[number] => {
                error!("{}, as it has a key over --max-key-bytes; raise that limit", cannot_leave(number))
            }
            CannotDrain::Item(number) => {
                error!(
                    "{} and keep its replicas on as many brokers and racks; add a broker in its place",
                    cannot_leave(number)
                )
            }
        }
    }

    /// Returns the max/mean by space that no deal of whole partitions goes below.
    fn floor_of_counts(&self) -> f64 {
        let (copies, fair) = (self.holders.iter().map(Vec::len).sum(), self.request.wanted.fair_shares());
        least_max_mean(copies, &fair).max(least_max_mean(self.holders.len(), &fair))
    }

    /// Says why `measure` ends at `reached`, above the target.
    fn shortfall(&self, measure: Measure, reached: f64, floors: Floors) -> String {
        let Self { request, noun, .. } = self;
        let of_counts = self.floor_of_counts();
        let why = if !meets(floors.of_fixed, request.target) && floors.of_fixed > floors.of_heaviest {
            format!(
                "some {noun}s must stay where they are, and no plan goes below {}",
                ratio(floors.of_fixed)
            )
        } else if measure == Measure::Space && !meets(of_counts, request.target) {
            format!("there are too few {noun}s for the nodes, and no plan goes below {}", ratio(of_counts))
        } else if !meets(floors.of_heaviest, request.target) {
            format!("a {noun} cannot be split, and no plan goes below {}", ratio(floors.of_heaviest))
        } else if let Some(most) = request.most_slots {
            format!("--max-slots allows only {} to move", grouped(most as u64))
        } else if self.has_replicas {
            "whole replicas were not found to fit more evenly, with each leader among its own replicas".into()
        } else if request.by.len() > 1 {
            format!("whole {noun}s were not found to fit more evenly in all the measures at once")
        } else {
            format!("a {noun} cannot be split, and no plan goes below {}", ratio(floors.of_heaviest))
        };
        let shown =
            if ratio(reached) == ratio(request.target) { format!("{reached:.6}") } else { ratio(reached) };
        format!("by {measure}, the best plan found reaches {shown}, not {}; {why}", request.target)
    }

    fn biggest_key(&self, copies_made: &[usize]) -> Option<BiggestKey> {
        let moving = self.biggest_keys.iter().zip(copies_made).filter(|(_, copies)| **copies > 0);
        let (key, bytes) = moving.filter_map(|(biggest, _)| *biggest).max_by_key(|&(_, bytes)| bytes)?;
        Some(BiggestKey { key: key_text(self.placed.hashed.listing().key(key)), bytes })
    }

    fn name_of(&self, node: u32) -> String {
        self.request.wanted.nodes()[node as usize].name.clone()
    }

    fn moves(&self, outcome: &Outcome) -> Vec<Move> {
        let mut moves = Vec::new();
        for (partition, (old, new)) in self.holders.iter().zip(&outcome.holders).enumerate() {
            let copies = old.iter().zip(new).map(|(&from, &to)| (MoveKind::Copy, from, to));
            let leader = self.has_replicas.then_some((MoveKind::Leader, old[0], outcome.leaders[partition]));
            for (kind, from, to) in copies.chain(leader).filter(|(_, from, to)| from != to) {
                let topic = self.request.topic.map(str::to_owned);
                let what = if self.has_replicas {
                    Moved::Partition { topic, partition, kind }
                } else {
                    Moved::Slot { slot: partition }
                };
                moves.push(Move { what, from: self.name_of(from), to: self.name_of(to) });
            }
        }
        moves
    }

    fn replicas(&self, outcome: &Outcome) -> Vec<(usize, Vec<String>)> {
        let mut changed = Vec::new();
        for (partition, old) in self.holders.iter().enumerate().filter(|_| self.has_replicas) {
            let mut new = outcome.holders[partition].clone();
            new.sort_by_key(|&node| node != outcome.leaders[partition]);
            if new != *old {
                changed.push((partition, new.into_iter().map(|node| self.name_of(node)).collect()));
            }
        }
        changed
    }
}

fn in_too_few_racks(holders: &[Vec<u32>], cluster: &Cluster) -> usize {
    let racks = Racks::of(cluster);
    let in_use = BTreeSet::from_iter(cluster.live().map(|(node, _)| racks.rack_of[node as usize])).len();
    holders.iter().filter(|nodes| racks.spread_of(nodes) < nodes.len().min(in_use)).count()
}

fn check_slots_can_move(deployment: &Deployment) -> Result<()> {
    if !deployment.scheme().has_movable_slots() {
        bail!(
            "`{}` has no slots to move; `shardlab check` names what would help instead",
            deployment.scheme()
        );
    }
    for (slot, &owner) in deployment.placement().bucket_owners().iter().enumerate() {
        let Some(node) = deployment.cluster().nodes().get(owner as usize) else {
            bail!("slot {slot} is unassigned; assign every slot first, as with `redis-cli --cluster fix`");
        };
        if !node.up {
            bail!("slot {slot} is on `{}`, which is down; restore or replace it first", excerpt(&node.name));
        }
    }
    Ok(())
}
