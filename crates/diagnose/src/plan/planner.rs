//! Turns a deployment and its keys into a problem for the search, and its solution into moves.

use std::collections::BTreeSet;

use shardlab_core::cluster::{NO_OWNER, Racks};
use shardlab_core::error::{Error, Result, bail, error};
use shardlab_core::measure::PlacedKeys;
use shardlab_core::scheme::Deployment;
use shardlab_core::text::{counted, excerpt, key_text};
use shardlab_core::trial::Purpose;
use shardlab_core::workload::Measure;

use super::reassignment::{self, Outcome, Reassignment};
use super::sample::{Sample, is_sampled};
use super::sides::{PartitionAmounts, PlanSide};
use super::{BiggestKey, Move, MoveKind, Moved, PlanRequest};
use crate::by_measure::ByMeasure;
use crate::partitions::least_max_mean;
use shardlab_core::packing::{CannotDrain, Floors, Leeway, meets};

/// A planner holds all that is known before the search.
pub(super) struct Planner<'a> {
    placed: &'a PlacedKeys<'a>,
    pub request: &'a PlanRequest<'a>,
    /// Whether the partitions have replicas and leaders, as Kafka's do. Otherwise they are slots.
    pub has_replicas: bool,
    pub noun: &'static str,
    pub holders: Vec<Vec<u32>>,
    pub fair: Vec<f64>,
    pub amounts: PartitionAmounts,
    pub samples: ByMeasure<Sample>,
    /// The index and the size of each partition's biggest key. It is empty where sizes are not known.
    biggest_keys: Vec<Option<(usize, u64)>>,
}

impl<'a> Planner<'a> {
    pub fn new(placed: &'a PlacedKeys<'a>, request: &'a PlanRequest<'a>) -> Result<Self> {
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
        let holders: Vec<Vec<u32>> = deployment.placement().all_holders().map(<[u32]>::to_vec).collect();
        let mut rng = keys.trial().rng(Purpose::HeldOut);
        let sampled = Measure::ALL.into_iter().filter(|&measure| is_sampled(measure, keys));
        let sizes = (!keys.is_empty() && !is_sampled(Measure::Keys, keys)).then(|| amounts.of(Measure::Keys));
        let mut sample_of =
            |measure| Sample::new(amounts.of(measure), sizes, &holders, request.wanted.len(), &mut rng);
        Ok(Self {
            samples: sampled.map(|measure| (measure, sample_of(measure))).collect(),
            fair: request.wanted.fair_shares(),
            noun: properties.partitions.map_or("slot", |kind| kind.noun),
            holders,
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

    pub fn side_before(&self) -> PlanSide {
        let deployment = self.placed.deployment;
        let leaders = self.has_replicas.then(|| deployment.placement().leaders());
        PlanSide::new(&self.amounts, &self.holders, leaders.as_deref(), self.request, deployment.cluster())
    }

    /// A sampled measure is evened out only if it is clearly uneven, and the held-out half bears the plan out.
    /// Otherwise it is only kept from getting worse.
    pub fn solve(&self) -> Result<Outcome> {
        let is_even_already = meets(self.side_before().max_mean, self.request.target);
        let untouched = Outcome {
            leaders: self.holders.iter().map(|nodes| nodes.first().copied().unwrap_or(NO_OWNER)).collect(),
            holders: self.holders.clone(),
        };
        let leaders: Vec<Vec<u32>> =
            self.holders.iter().map(|nodes| nodes.iter().take(1).copied().collect()).collect();
        let mut evened_out = Vec::new();
        for (measure, sample) in self.samples.iter().filter(|(measure, _)| self.request.by.contains(measure))
        {
            let is_uneven =
                [&self.holders, &leaders].iter().any(|holders| sample.shows_unevenness(holders, &self.fair));
            if self.must_change() || is_uneven && !is_even_already {
                evened_out.push(measure);
            }
        }
        let outcome = self.solve_evening_out(&evened_out)?;
        let is_no_worse = |measure: &Measure| {
            let sample = &self.samples[*measure];
            self.expected_of(sample, &outcome) <= self.expected_of(sample, &untouched)
        };
        if self.must_change() || evened_out.iter().all(is_no_worse) {
            return Ok(outcome);
        }
        evened_out.retain(is_no_worse);
        self.solve_evening_out(&evened_out)
    }

    /// Whether a node is to be drained or filled, however even the load looks.
    fn must_change(&self) -> bool {
        let holding: BTreeSet<u32> = self.holders.iter().flatten().copied().collect();
        (0..).zip(&self.fair).any(|(node, &fair)| holding.contains(&node) == (fair == 0.0))
    }

    /// Evens out the exact measures, and those of the sampled ones that are named.
    fn solve_evening_out(&self, sampled: &[Measure]) -> Result<Outcome> {
        let (mut loads, mut leeways) = (Vec::new(), Vec::new());
        for &measure in self.request.by {
            let sample = self.samples.get(measure);
            loads.push(sample.map_or_else(|| self.amounts.of(measure).to_vec(), Sample::fitted_loads));
            leeways.push(match sample {
                None => Leeway::default(),
                Some(sample) if sampled.contains(&measure) => sample.leeway_to_even_out(&self.fair),
                Some(sample) => sample.leeway_to_keep(&self.holders, &self.fair),
            });
        }
        let is_fixed = self.fixed_partitions();
        let reassignment = Reassignment {
            holders: &self.holders,
            loads: &loads,
            leeways: &leeways,
            fair: &self.fair,
            is_barred: &self.barred_nodes(),
            racks: &Racks::of(self.request.wanted),
            is_fixed: &is_fixed,
            most_copies: self.request.most_slots.unwrap_or(usize::MAX),
            fills_empty_nodes: !self.has_replicas,
        };
        reassignment.solve(self.request.target).map_err(|cause| self.cannot_drain(&cause, &is_fixed))
    }

    /// A broker that is in no ISR is very likely down, and a replica that is sent to it would never catch up.
    pub fn barred_nodes(&self) -> Vec<bool> {
        self.placed.deployment.cluster().nodes().iter().map(|node| node.holdings().is_in_no_isr).collect()
    }

    /// Returns the max/mean that each measure should really have. With replicas, it is the higher of all
    /// copies' and the leaders'.
    pub fn expected(&self, outcome: &Outcome, after: &PlanSide) -> ByMeasure<f64> {
        let expected_of = |measure| match self.samples.get(measure) {
            Some(sample) => self.expected_of(sample, outcome),
            None => after.worst_of(measure),
        };
        after.all.measures.iter().map(|(measure, _)| (measure, expected_of(measure))).collect()
    }

    fn expected_of(&self, sample: &Sample, outcome: &Outcome) -> f64 {
        let of_copies = sample.expected_max_mean(&outcome.holders, &self.fair);
        if !self.has_replicas {
            return of_copies;
        }
        let leaders: Vec<Vec<u32>> = outcome
            .leaders
            .iter()
            .map(|&node| if node == NO_OWNER { Vec::new() } else { vec![node] })
            .collect();
        of_copies.max(sample.expected_max_mean(&leaders, &self.fair))
    }

    pub fn floors(&self, measure: Measure) -> Floors {
        reassignment::floors(self.amounts.of(measure), &self.holders, &self.fixed_partitions(), &self.fair)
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
    pub fn floor_of_counts(&self) -> f64 {
        let copies = self.holders.iter().map(Vec::len).sum();
        let fair = self.request.wanted.fair_shares();
        least_max_mean(copies, &fair).max(least_max_mean(self.holders.len(), &fair))
    }

    pub fn biggest_key(&self, copies_made: &[usize]) -> Option<BiggestKey> {
        let moving = self.biggest_keys.iter().zip(copies_made).filter(|(_, copies)| **copies > 0);
        let (key, bytes) = moving.filter_map(|(biggest, _)| *biggest).max_by_key(|&(_, bytes)| bytes)?;
        Some(BiggestKey { key: key_text(self.placed.hashed.listing().key(key)), bytes })
    }

    fn name_of(&self, node: u32) -> String {
        self.request.wanted.nodes()[node as usize].name.clone()
    }

    pub fn moves(&self, outcome: &Outcome) -> Vec<Move> {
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

    pub fn replicas(&self, outcome: &Outcome) -> Vec<(usize, Vec<String>)> {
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

    pub fn in_too_few_racks(&self, outcome: &Outcome) -> usize {
        let racks = Racks::of(self.request.wanted);
        let in_use: BTreeSet<_> =
            self.request.wanted.live().map(|(node, _)| racks.rack_of[node as usize]).collect();
        outcome.holders.iter().filter(|nodes| racks.spread_of(nodes) < nodes.len().min(in_use.len())).count()
    }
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
