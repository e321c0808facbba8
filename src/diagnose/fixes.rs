//! Fixes for a cause. Each is tried on the same keys, and kept only if it helps.

use std::fmt::{self, Display};

use serde::Serialize;

use super::cause::{Cause, Verdict};
use super::diff::movement_to;
use super::evidence::Evidence;
use super::hotspots::{Hotspot, Spot, heaviest_keys_and_tags};
use super::rebalance::{EVEN, SlotPlan};
use super::slot_packing;
use super::wording::noun;
use crate::cluster::Cluster;
use crate::measure::{Loads, MeasuredLoads, PlacedKeys};
use crate::scheme::{Deployment, MorePoints, Scheme, Setting};
use crate::spec::Spec;
use crate::text::{counted, percent, ratio};
use crate::workload::Measure;

/// A fix must take away this much of the excess.
const WORTHWHILE: f64 = 0.1;
/// Fixes that need larger rings than this are not tried.
const MOST_POINTS: u64 = 5_000_000;
/// What to try where a scheme has no setting that would help.
const FALLBACK: &str = "slots:hash=xxh3,tags=false";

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
}

impl Display for Fix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: max/mean would be {}", self.action, ratio(self.max_mean))?;
        if let Some(moved) = self.moved {
            write!(f, ", and {} of the {} would move", percent(moved), noun(self.measure))?;
        }
        f.write_str(".")
    }
}

/// A fix trial tries fixes for one uneven measure.
struct FixTrial<'a> {
    evidence: &'a Evidence<'a>,
    measured: &'a MeasuredLoads,
    verdict: &'a Verdict,
}

pub(super) fn try_all(
    evidence: &Evidence,
    measured: &MeasuredLoads,
    verdict: &Verdict,
    hotspots: &[Hotspot],
) -> Vec<Fix> {
    let present = measured.loads.max_mean(evidence.cluster);
    // Nodes that are down, and slots without an owner, come first; the notes name them.
    if present <= EVEN || measured.loads.unserved(evidence.cluster) > 0.0 {
        return Vec::new();
    }
    let trial = FixTrial { evidence, measured, verdict };
    let is_defective = verdict.bad_ring.or(verdict.bad_keys).is_some();
    let blames_the_keys = matches!(verdict.cause, Cause::Workload | Cause::Chance);
    let mut fixes = match verdict.cause {
        Cause::Workload => {
            Vec::from_iter(trial.split_heaviest(&heaviest_keys_and_tags(hotspots, measured.measure)))
        }
        Cause::Chance => Vec::from_iter(trial.deal_by_hand()),
        Cause::Defect | Cause::Points | Cause::Assignment => trial.mend_scheme(is_defective),
    };
    if is_defective && blames_the_keys {
        fixes.extend(trial.mend_scheme(true).into_iter().take(1));
    }
    fixes.extend(trial.move_slots());
    let helps = |fix: &Fix| present - fix.max_mean > WORTHWHILE * (present - 1.0);
    fixes.retain(helps);
    if fixes.is_empty() && !blames_the_keys {
        fixes.extend(trial.move_to_slots().filter(helps));
    }
    fixes
}

fn deploy(spec: &Spec, cluster: &Cluster) -> Option<Deployment> {
    Deployment::new(Scheme::from_spec(spec).ok()?, cluster.clone()).ok()
}

impl FixTrial<'_> {
    fn giving(&self, action: String, loads: &Loads) -> Fix {
        let max_mean = loads.max_mean(self.evidence.cluster);
        Fix { action, scheme: None, measure: self.measured.measure, max_mean, moved: None }
    }

    fn changing_to(&self, action: String, other: &Deployment) -> Option<Fix> {
        let (placed, id) = (self.evidence.placed, self.measured.id);
        let (max_mean, moved) = match movement_to(placed, other).get(id) {
            Some(movement) => (movement.max_mean, Some(movement.moved)),
            None => (PlacedKeys::new(placed.hashed, other).loads().get(id)?.max_mean(other.cluster()), None),
        };
        let is_other_scheme = other.scheme().spec() != self.evidence.deployment.scheme().spec();
        let scheme = is_other_scheme.then(|| other.scheme().to_string());
        Some(Fix { action, scheme, measure: self.measured.measure, max_mean, moved })
    }

    /// Tries a sound hash, if the present one has failed a test, and then more points.
    fn mend_scheme(&self, is_defective: bool) -> Vec<Fix> {
        let mut fixes = Vec::new();
        let rehashed = if is_defective { self.with_sound_hash() } else { None };
        if let Some((action, other)) = &rehashed {
            fixes.extend(self.changing_to(action.clone(), other));
        }
        let base = rehashed.as_ref().map_or(self.evidence.deployment, |(_, other)| other);
        if let Some((how, other)) = self.with_more_points(base) {
            let action = match &rehashed {
                Some((first, _)) => format!("{first}, then add more points ({how})"),
                None => format!("Add more points ({how})"),
            };
            let fix = self.changing_to(action, &other);
            fixes.extend(fix.filter(|fix| fixes.iter().all(|first| fix.max_mean < first.max_mean)));
        }
        fixes
    }

    /// The first hash that the scheme takes is used, since the best of several would be partly luck.
    fn with_sound_hash(&self) -> Option<(String, Deployment)> {
        let scheme = self.evidence.deployment.scheme();
        for Setting { option, value } in scheme.properties().tuning.sound_hashes {
            let other = deploy(&scheme.spec().with(option, value), self.evidence.cluster);
            if let Some(other) = other.filter(|other| other.scheme().spec() != scheme.spec()) {
                return Some((format!("Change the hash ({option}={value})"), other));
            }
        }
        None
    }

    /// Gives ten times the points, and at least the usual 160 virtual nodes.
    fn with_more_points(&self, base: &Deployment) -> Option<(String, Deployment)> {
        let (spec, cluster) = (base.scheme().spec(), base.cluster());
        if self.verdict.points.iter().sum::<u64>() * 10 > MOST_POINTS {
            return None;
        }
        match base.scheme().properties().tuning.more_points? {
            MorePoints::RaiseOption { option, present } => {
                let value = (present * 10).max(160).to_string();
                let (spec, how) = (spec.with(option, &value), format!("{option}={value}"));
                match deploy(&spec, cluster) {
                    Some(other) => Some((how, other)),
                    // A label without a number gives a node only one point.
                    None => Some((
                        format!("{how}, with a numbered label"),
                        deploy(&spec.without("label"), cluster)?,
                    )),
                }
            }
            MorePoints::MultiplyWeights => [10.0, 5.0, 2.0].into_iter().find_map(|factor| {
                let nodes = cluster.nodes().iter().map(|node| node.clone().with_weight(node.weight * factor));
                let other = deploy(spec, &Cluster::new(nodes.collect()).ok()?)?;
                Some((format!("multiply every weight by {factor}"), other))
            }),
        }
    }

    fn move_to_slots(&self) -> Option<Fix> {
        let other = deploy(&FALLBACK.parse().ok()?, &self.evidence.cluster.without_slot_map())?;
        self.changing_to(format!("Move to hash slots ({FALLBACK})"), &other)
    }

    fn move_slots(&self) -> Option<Fix> {
        let measure = self.measured.measure;
        let plan = SlotPlan::new(self.evidence.placed, self.evidence.cluster, measure, EVEN).ok()?;
        let action =
            format!("Move {} (shardlab rebalance --by {measure})", counted(plan.moves.len() as u64, "slot"));
        Some(Fix { action, scheme: None, measure, max_mean: plan.after.max_mean, moved: Some(plan.moved) })
    }

    /// Hashes the heaviest tag's keys whole, or spreads the heaviest keys over all nodes.
    fn split_heaviest(&self, heaviest: &[&Hotspot]) -> Option<Fix> {
        let (Evidence { placed, groups, cluster, .. }, top) = (self.evidence, heaviest.first()?);
        if let Spot::Tag(tag) = &top.spot {
            let action =
                format!("Drop or split the tag {}, unless commands need its keys together", top.spot.label());
            return Some(self.giving(
                action,
                &groups.loads_without_tag(placed, tag, self.measured.id, &self.measured.loads),
            ));
        }
        // A key is worth spreading if it is a tenth of a node's load.
        let least_share = top.share.min(0.1 / cluster.live().count() as f64);
        let heavy =
            heaviest.iter().filter(|hot| matches!(hot.spot, Spot::Key(_)) && hot.share >= least_share);
        let heavy: Vec<_> = heavy.map(|hot| (hot.owner, hot.exact_amount)).collect();
        let which = match heavy.len() {
            1 => format!("the key {}", top.spot.label()),
            count => format!("the {count} heaviest keys"),
        };
        let how = if top.measure == Measure::Bytes { "in pieces" } else { "by replicating or splitting" };
        let loads = self.measured.loads.with_spread(&heavy, &cluster.fair_shares());
        Some(self.giving(format!("Spread {which} over all nodes, {how}"), &loads))
    }

    /// Deals the keys out in turn, as an explicit table would.
    fn deal_by_hand(&self) -> Option<Fix> {
        /// Nobody would keep a table of more keys than this.
        const MOST_KEYS: usize = 100_000;
        let Evidence { groups, cluster, .. } = self.evidence;
        if !(1..=MOST_KEYS).contains(&groups.len()) {
            return None;
        }
        let mut amounts = Vec::new();
        groups.for_each(self.measured.id, |group| amounts.push(group.amount));
        let owners = slot_packing::deal(&amounts, &cluster.fair_shares());
        let loads = Loads::sum(cluster.len(), &owners, amounts.into_iter().map(Into::into));
        Some(
            self.giving(
                "Shard by more distinct keys, or assign these in an explicit table".to_owned(),
                &loads,
            ),
        )
    }
}
