//! Fixes for a cause. Each is tried on the same keys, and kept only if it helps.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::{self, Display};

use serde::Serialize;
use shardlab_core::measure::{KeyGroup, Loads, MeasureId, PlacedKeys};
use shardlab_core::text::{and_list, counted, excerpt, percent, ratio};
use shardlab_core::workload::Measure;

use super::cause::{Cause, Verdict};
use super::culprit::{HeavyKey, HeavyKeys};
use super::evidence::{EVEN, Evidence};
use super::hash_fault::HashFault;
use super::movement::movement_to;
use super::partitions::{EnoughPartitions, Level};
use super::plan::{Plan, PlanRequest};
use super::side::{Role, Side, holders_of};
use super::terms::Source;
use super::variants::Variant;
use super::wording::noun;

/// A fix must take away this much of the excess.
pub(crate) const WORTHWHILE: f64 = 0.1;
const NEW_KEYS: &str = "the application would have to change";

/// A fix is something that would even the load out, and what it would achieve. It prints as a sentence.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Fix {
    /// What to do, as an imperative clause.
    pub action: String,
    /// The spec to change to, if that is all there is to it.
    pub scheme: Option<String>,
    /// The measure that it evens out.
    pub measure: Measure,
    /// The max/mean of that measure afterwards.
    pub max_mean: f64,
    /// The share of the measure that it would move, where that is known.
    pub moved: Option<f64>,
    /// What it costs, as a clause.
    pub cost: String,
    /// The flag of `replay` that gave its figures, if a replay did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<String>,
}

impl Fix {
    pub(super) fn costing(action: String, measure: Measure, max_mean: f64, cost: &str) -> Self {
        Self { action, scheme: None, measure, max_mean, moved: None, cost: cost.to_owned(), replay: None }
    }

    fn moving(action: String, measure: Measure, max_mean: f64, moved: Option<f64>) -> Self {
        let share = moved.map_or("much".to_owned(), percent);
        let cost = format!("{share} of the {} would move", noun(measure));
        Self { action, scheme: None, measure, max_mean, moved, cost, replay: None }
    }
}

impl Display for Fix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: max/mean by {} would be {}, and {}.",
            self.action,
            self.measure,
            ratio(self.max_mean),
            self.cost
        )
    }
}

/// Fixes are all that would help, with the moves to another scheme kept apart.
#[derive(Default)]
pub(super) struct Fixes {
    pub fixes: Vec<Fix>,
    pub migrations: Vec<Fix>,
}

impl Fixes {
    /// Tries fixes for each uneven measure whose input can be trusted.
    pub fn try_all(evidence: &Evidence, hash: &HashFault, sides: &[Side], verdicts: &[Verdict]) -> Self {
        let uneven: Vec<&Verdict> =
            verdicts.iter().filter(|verdict| !verdict.is_even() && verdict.doubt.is_none()).collect();
        let mut all = Self::default();
        if uneven.is_empty() {
            return all;
        }
        if let Some(cure) = &hash.own_cure {
            // A hash that fails its test is worth changing even where something else matters more today.
            all.fixes = helpful(evidence, cure, &uneven);
            if all.fixes.is_empty() {
                all.fixes = predict(evidence, cure, &uneven[..1]);
            }
        }
        let of_layout: Vec<&Verdict> =
            uneven.iter().copied().filter(|verdict| verdict.owes_much_to(Source::Layout)).collect();
        if !of_layout.is_empty() {
            all.mend_layout(evidence, hash, &of_layout);
        }
        if of_layout.iter().any(|verdict| verdict.level == Some(Level::TooFewPartitions))
            && let Some(enough) = EnoughPartitions::new(evidence.deployment, &evidence.fair)
        {
            for variant in enough.variants(evidence.deployment) {
                all.fixes.extend(helpful(evidence, &variant, &of_layout));
            }
        }
        for verdict in &uneven {
            let trial = FixTrial { evidence, sides, verdict };
            let of_keys = trial.mend_heavy_keys().into_iter().chain(trial.deal_by_hand());
            all.fixes.extend(of_keys.filter(|fix| helps(fix, verdict)));
        }
        all.fixes.extend(plan_for(evidence, &uneven));

        // Another scheme is offered where the layout or the hash is at fault, and the system cannot even it out.
        let is_stuck = |verdict: &&Verdict| {
            let is_mended = all.fixes.iter().any(|fix| fix.measure == verdict.measured.measure);
            match verdict.cause {
                Cause::Points | Cause::Assignment | Cause::Defect => !is_mended,
                Cause::Workload | Cause::Chance | Cause::Input | Cause::Unexplained => false,
            }
        };
        let stuck: Vec<&Verdict> = uneven.iter().copied().filter(is_stuck).collect();
        let tuning = evidence.deployment.scheme().properties().tuning;
        let has_no_more_points = tuning.more_points.is_none() && evidence.is_ring();
        let candidates = if has_no_more_points && !of_layout.is_empty() { &of_layout } else { &stuck };
        if tuning.could_move_to_slots
            && evidence.cluster.is_whole()
            && !candidates.is_empty()
            && let Some(on_slots) = Variant::on_hash_slots(evidence.deployment)
        {
            all.migrations = helpful(evidence, &on_slots, candidates);
        }
        all
    }

    /// Tries more points and the system's other settings, on top of a sound hash if the present one has failed.
    fn mend_layout(&mut self, evidence: &Evidence, hash: &HashFault, verdicts: &[&Verdict]) {
        let base = hash.own_cure.as_ref().map_or(evidence.deployment, |cure| &cure.deployment);
        let settings = base.scheme().properties().tuning.even_shares;
        let after_cure = self.fixes.clone();
        for mut variant in
            Variant::with_many_more_points(base).into_iter().chain(Variant::with_each(base, settings))
        {
            if let Some(cure) = &hash.own_cure {
                variant = cure.then(variant);
            }
            let beats_the_cure = |fix: &Fix| {
                after_cure.iter().all(|cure| cure.measure != fix.measure || fix.max_mean < cure.max_mean)
            };
            self.fixes.extend(helpful(evidence, &variant, verdicts).into_iter().filter(beats_the_cure));
        }
    }
}

/// Tries one plan for all the `uneven` measures, since a plan for one may undo another's.
pub(super) fn plan_for(evidence: &Evidence, uneven: &[&Verdict]) -> Vec<Fix> {
    let mut planned: Vec<&Verdict> = uneven.to_vec();
    if uneven.iter().any(|verdict| verdict.measured.id != MeasureId::Space) {
        planned.retain(|verdict| verdict.measured.id != MeasureId::Space);
    }
    let by: Vec<_> = planned.iter().map(|verdict| verdict.measured.measure).collect();
    let request = PlanRequest::unlimited(evidence.cluster, &by, EVEN);
    let plan = by.first().and_then(|_| Plan::new(evidence.placed, &request).ok());
    let Some(plan) = plan.filter(|plan| !plan.moves.is_empty()) else { return Vec::new() };
    let action = format!("{}, as `shardlab rebalance --by {}` plans", work_of(evidence, &plan), plan.by);
    let mut fixes = Vec::new();
    for verdict in planned {
        let measure = verdict.measured.measure;
        let of_leaders = plan.after.leaders.as_ref().map_or(0.0, |leaders| leaders.measures[measure]);
        let max_mean = plan.after.all.measures[measure].max(of_leaders);
        let fix = Fix::moving(action.clone(), measure, max_mean, Some(plan.shares_moved[measure]));
        fixes.extend(helps(&fix, verdict).then_some(fix));
    }
    fixes
}

fn work_of(evidence: &Evidence, plan: &Plan) -> String {
    let copies = plan.moves.iter().filter(|each| each.copies_data()).count() as u64;
    let leads = plan.moves.len() as u64 - copies;
    let moves =
        counted(copies, if evidence.deployment.scheme().has_movable_slots() { "slot" } else { "replica" });
    match (copies, leads) {
        (0, _) => format!("Change {}", counted(leads, "leader")),
        (_, 0) => format!("Move {moves}"),
        _ => format!("Move {moves} and change {}", counted(leads, "leader")),
    }
}

pub(super) fn helps(fix: &Fix, verdict: &Verdict) -> bool {
    verdict.max_mean - fix.max_mean > WORTHWHILE * (verdict.max_mean - 1.0)
}

/// Returns a fix for each of `verdicts` that the variant helps.
fn helpful(evidence: &Evidence, variant: &Variant, verdicts: &[&Verdict]) -> Vec<Fix> {
    let mut fixes = predict(evidence, variant, verdicts);
    fixes.retain(|fix| {
        verdicts.iter().any(|verdict| verdict.measured.measure == fix.measure && helps(fix, verdict))
    });
    fixes
}

/// Places the same keys under the variant, and returns what that gives in the measure of each of `verdicts`.
fn predict(evidence: &Evidence, variant: &Variant, verdicts: &[&Verdict]) -> Vec<Fix> {
    let other = &variant.deployment;
    let movements = movement_to(evidence.placed, other);
    let mut fixes = Vec::new();
    for Verdict { measured, .. } in verdicts {
        let (max_mean, moved) = match movements.get(measured.id) {
            Some(movement) => (movement.max_mean, Some(movement.moved)),
            // The space of two placements cannot always be compared, though each has its own.
            None => match PlacedKeys::space_of(other) {
                Some(loads) => (loads.max_mean(other.cluster()), None),
                None => continue,
            },
        };
        let scheme = (!variant.has_new_weights).then(|| other.scheme().to_string());
        fixes.push(Fix { scheme, ..Fix::moving(variant.action.clone(), measured.measure, max_mean, moved) });
    }
    fixes
}

/// A fix trial tries the fixes that leave the scheme as it is, for one uneven measure.
pub(super) struct FixTrial<'a> {
    pub evidence: &'a Evidence<'a>,
    pub sides: &'a [Side],
    pub verdict: &'a Verdict<'a>,
}

impl FixTrial<'_> {
    /// `change` gives a side's loads after the fix. The fix is as good as the side that it leaves worst.
    fn giving(&self, action: String, change: impl Fn(&Side, &Loads) -> Loads) -> Fix {
        let measured = self.verdict.measured;
        let mut max_mean = 0.0;
        for side in self.sides {
            if let Some(before) = side.of(measured.id) {
                max_mean = change(side, &before.loads).ratios(&side.fair).fold(max_mean, f64::max);
            }
        }
        Fix::costing(action, measured.measure, max_mean, NEW_KEYS)
    }

    pub fn mend_heavy_keys(&self) -> Vec<Fix> {
        let HeavyKeys { keys, tags, family } = &self.verdict.heavy;
        let spread = match family {
            Some((family, members)) => {
                Some(self.spread(&format!("the keys of `{}`", excerpt(&family.pattern)), members))
            }
            None => {
                let heavy = self.worth_naming(keys);
                let indices: Vec<usize> = heavy.iter().map(|key| key.group.key).collect();
                name_some("key", &heavy).map(|which| self.spread(&which, &indices))
            }
        };
        [self.drop_tags(tags), spread].into_iter().flatten().collect()
    }

    /// Returns those that are a tenth of a node's load, or else the heaviest on the busiest node.
    fn worth_naming<'h>(&self, heavy: &'h [HeavyKey]) -> Vec<&'h HeavyKey> {
        let Some(first) = heavy.first() else { return Vec::new() };
        let least_share = first.share.min(0.1 / self.evidence.live().count() as f64);
        heavy.iter().filter(|each| each.share >= least_share).collect()
    }

    /// Hashes the keys of the heaviest tags whole. If that is not enough, it does so for every tag.
    fn drop_tags(&self, tags: &[HeavyKey]) -> Option<Fix> {
        let Evidence { placed, groups, .. } = self.evidence;
        let hashing_whole = |action: String, dropped: Option<&[KeyGroup]>| {
            self.giving(action, |side, loads| match side.role {
                Role::Copies => groups.copies_without_tags(placed, dropped, self.verdict.measured.id, loads),
                Role::Owners | Role::Leaders => {
                    groups.loads_without_tags(placed, dropped, self.verdict.measured.id, loads)
                }
            })
        };
        if let Some(action) = self.evidence.how_to_hash_whole_keys().filter(|_| !tags.is_empty()) {
            return Some(Fix {
                cost: "most keys would move".to_owned(),
                ..hashing_whole(action.to_owned(), None)
            });
        }
        let heavy = self.worth_naming(tags);
        let without = |which: String, dropped: Option<&[KeyGroup]>| {
            hashing_whole(
                format!("Drop or split {which}, unless commands need those keys on one node"),
                dropped,
            )
        };
        let dropped: Vec<KeyGroup> = heavy.iter().map(|tag| tag.group).collect();
        let fix = without(name_some("tag", &heavy)?, Some(&dropped));
        Some(if helps(&fix, self.verdict) { fix } else { without("every hash tag".to_owned(), None) })
    }

    /// `keys` are the indices of those that `which` names.
    fn spread(&self, which: &str, keys: &[usize]) -> Fix {
        let measured = self.verdict.measured;
        let action = match measured.measure {
            Measure::Bytes => format!("Split {which} into small keys that spread over all nodes"),
            _ => format!("Spread the requests for {which} over all nodes, by copies or by splitting"),
        };
        self.giving(action, |side, loads| {
            let holders = holders_of(self.evidence, side.role, keys.iter().copied());
            let mut amounts = Vec::new();
            for (&key, nodes) in keys.iter().zip(holders.iter()) {
                let amount = measured.id.amount_of_key(self.evidence.keys, key);
                amounts.extend(nodes.iter().map(|&node| (node, amount.into())));
            }
            loads.with_spread(&amounts, &side.fair)
        })
    }

    /// Deals the keys out in turn, as an explicit table would.
    fn deal_by_hand(&self) -> Option<Fix> {
        /// Nobody would keep a table of more keys than this.
        const MOST_KEYS: usize = 100_000;
        let Evidence { groups, cluster, fair, deployment, .. } = self.evidence;
        // Where slots can be moved, that is the system's own way to do this.
        if self.verdict.cause != Cause::Chance
            || groups.len() > MOST_KEYS
            || deployment.scheme().has_movable_slots()
        {
            return None;
        }
        let mut amounts = Vec::new();
        groups.for_each(self.verdict.measured.id, |group| amounts.push(group.amount));
        let owners = deal(&amounts, fair);
        let loads = Loads::sum(cluster.len(), &owners, amounts.into_iter().map(Into::into));
        Some(
            self.giving(
                "Have the application pick a node for each of these keys, or shard by more distinct keys"
                    .to_owned(),
                |_, _| loads.clone(),
            ),
        )
    }
}

/// Gives each load in turn, heaviest first, to the first of the nodes that are furthest below their fair load.
fn deal(loads: &[u64], fair: &[f64]) -> Vec<u32> {
    let total = loads.iter().sum::<u64>() as f64;
    let live = (0..fair.len()).filter(|&node| fair[node] > 0.0);
    let mut rooms =
        BinaryHeap::from_iter(live.map(|node| ((fair[node] * total) as i128, Reverse(node as u32))));
    let mut order: Vec<usize> = (0..loads.len()).collect();
    order.sort_by_key(|&key| Reverse(loads[key]));
    let mut owners = vec![0; loads.len()];
    for key in order {
        if let Some(mut roomiest) = rooms.peek_mut() {
            let (room, Reverse(node)) = &mut *roomiest;
            *room -= i128::from(loads[key]);
            owners[key] = *node;
        }
    }
    owners
}

/// Returns `the key a`, `the keys a and b`, or `the key a and 4 more of the heaviest`.
fn name_some(noun: &str, heavy: &[&HeavyKey]) -> Option<String> {
    let labels: Vec<String> = heavy.iter().map(|each| each.spot.label()).collect();
    match labels.len() {
        0 => None,
        1 => Some(format!("the {noun} {}", labels[0])),
        2 | 3 => Some(format!("the {noun}s {}", and_list(&labels))),
        count => Some(format!("the {noun} {} and {} more of the heaviest", labels[0], count - 1)),
    }
}
