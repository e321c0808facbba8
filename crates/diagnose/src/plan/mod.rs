//! Plans: the moves of slots, or of Kafka's replicas and leaders, that even out measured loads.

mod planner;
mod reassignment;
mod sample;
mod shortfalls;
pub(crate) mod sides;
#[cfg(test)]
mod tests;

use serde::Serialize;

use self::planner::Planner;
use shardlab_core::cluster::Cluster;
use shardlab_core::error::Result;
use shardlab_core::measure::PlacedKeys;
use shardlab_core::workload::{Measure, TrialKeys};

use self::sides::PlanSide;
use super::by_measure::ByMeasure;
use super::quantity::Quantity;

/// A request is what a plan must achieve, and what it may cost.
pub struct PlanRequest<'a> {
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

    /// Returns all that the keys measure, since a plan for one measure can harm another.
    pub fn usual_measures(keys: &TrialKeys) -> Vec<Measure> {
        if keys.is_empty() {
            return vec![Measure::Space];
        }
        [Measure::Keys].into_iter().chain(keys.weightings.iter().map(|weights| weights.measure)).collect()
    }
}

/// A plan is the moves that bring the max/mean of some measures down to a target.
#[derive(Serialize)]
pub struct Plan {
    /// The measures that it evens out, with commas between them.
    pub by: String,
    /// The max/mean of each measure that the plan should give on traffic that it has not seen.
    pub expected: ByMeasure<f64>,
    /// The measures whose amounts are only a sample. The others are expected to end just as `after` has them.
    pub sampled: Vec<Measure>,
    /// How many requests a sample needs for this target, where it has too few.
    pub requests_needed: Option<u64>,
    /// Whether the keys were generated, so that the plan is only an illustration.
    pub made_up_keys: bool,
    pub before: PlanSide,
    pub after: PlanSide,
    /// Whether the target is met in all of them.
    pub reached: bool,
    /// Sentences that say why it is not.
    pub shortfalls: Vec<String>,
    /// The share of the first measure that goes to another node. With replicas, it is the share of all copies.
    pub moved: f64,
    /// The same for every measure.
    #[serde(skip)]
    pub shares_moved: ByMeasure<f64>,
    /// How much of every measure is.
    pub amount_moved: ByMeasure<Quantity>,
    /// The biggest key that moves, where sizes are known.
    pub biggest_key: Option<BiggestKey>,
    pub lower_bound: LowerBound,
    pub moves: Vec<Move>,
    /// How many partitions are left in fewer racks than they could be in.
    #[serde(skip)]
    pub in_too_few_racks: usize,
    /// The new replicas of each partition that changes, the leader first.
    #[serde(skip)]
    pub replicas: Vec<(usize, Vec<String>)>,
}

#[derive(Serialize)]
pub struct BiggestKey {
    pub key: String,
    pub bytes: u64,
}

/// What no plan can beat.
#[derive(Serialize)]
pub struct LowerBound {
    /// The heaviest slot sets this, since it cannot be split. So do slots that must stay.
    pub max_mean: f64,
    /// No plan that meets the target, or does as well as this one, moves less of the first measure.
    pub moved: f64,
}

/// A move takes one slot, replica or lead from one node to another.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Move {
    /// What moves.
    #[serde(flatten)]
    pub what: Moved,
    /// The node that has it now.
    pub from: String,
    /// The node that gets it.
    pub to: String,
}

/// These are the things that a plan moves.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Moved {
    /// A hash slot, by its number.
    Slot { slot: usize },
    /// A replica of a partition, or its lead.
    Partition { topic: Option<String>, partition: usize, kind: MoveKind },
}

/// A move's kind is what goes to the other broker.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MoveKind {
    /// A replica, with its data.
    Copy,
    /// Only the lead.
    Leader,
}

impl Move {
    /// Whether more than the lead moves.
    pub fn copies_data(&self) -> bool {
        !matches!(self.what, Moved::Partition { kind: MoveKind::Leader, .. })
    }
}

impl Plan {
    pub fn new(placed: &PlacedKeys, request: &PlanRequest) -> Result<Self> {
        let planner = Planner::new(placed, request)?;
        let outcome = planner.solve()?;
        let amounts = &planner.amounts;
        let wanted = request.wanted;
        let first = request.by[0];
        let before = planner.side_before();
        let leaders_after = planner.has_replicas.then_some(&outcome.leaders[..]);
        let after = PlanSide::new(amounts, &outcome.holders, leaders_after, request, wanted);
        let expected = planner.expected(&outcome, &after);
        let shortfalls = planner.shortfalls(&after, &expected);

        let copies_made = |partition: usize| {
            outcome.holders[partition]
                .iter()
                .filter(|node| !planner.holders[partition].contains(node))
                .count()
        };
        let copies_made: Vec<_> = (0..planner.holders.len()).map(copies_made).collect();
        let loads_before = amounts.on_nodes(first, &planner.holders, wanted.len());
        let level = after.all.measures[amounts.standing_for(first)].max(request.target);
        let excess = |(share, fair): (f64, f64)| (share - fair * level).max(0.0);
        let floors = request.by.iter().map(|&measure| planner.floors(measure).highest());
        let keys = placed.hashed.keys;
        let share_moved = |measure| {
            let all = amounts.on_nodes(measure, &planner.holders, wanted.len()).total();
            amounts.sum_of(measure, &copies_made) as f64 / all.max(1) as f64
        };
        Ok(Self {
            by: request.by.iter().map(|measure| measure.name()).collect::<Vec<_>>().join(","),
            sampled: planner.samples.iter().map(|(measure, _)| measure).collect(),
            requests_needed: planner.requests_needed().filter(|_| !shortfalls.is_empty()),
            made_up_keys: !keys.is_empty() && !keys.are_collected,
            expected,
            reached: shortfalls.is_empty(),
            shortfalls,
            moved: share_moved(first),
            shares_moved: after
                .all
                .measures
                .iter()
                .map(|(measure, _)| (measure, share_moved(measure)))
                .collect(),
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
            in_too_few_racks: planner.in_too_few_racks(&outcome),
            replicas: planner.replicas(&outcome),
            before,
            after,
        })
    }
}
