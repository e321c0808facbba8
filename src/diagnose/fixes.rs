//! Fixes for a cause. Each is tried on the same keys, and kept only if it helps.

use super::cause::Cause;
use super::wording::noun;
use super::{Diagnosis, Difference, Layout, Rebalance, Sample, Spot, Tally};
use crate::cluster::Cluster;
use crate::hash::Tag;
use crate::measure::Loads;
use crate::scheme::{Dial, Scheme};
use crate::spec::Spec;
use crate::text::{counted, percent, ratio};
use crate::workload::Measure;

/// A max/mean that needs no fix. It is also Redis's own threshold.
pub(crate) const EVEN: f64 = 1.02;
/// A fix must take away this much of the excess.
const WORTHWHILE: f64 = 0.1;
/// Fixes that need larger rings than this are not tried.
const MOST_POINTS: u64 = 5_000_000;
/// What to try where a scheme has no setting that would help.
const FALLBACK: &str = "slots:hash=xxh3,tags=false";

#[derive(Clone, Debug)]
pub(crate) struct Fix {
    /// An imperative clause.
    pub action: String,
    /// The spec to change to, if that is all there is to it.
    pub scheme: Option<String>,
    pub measure: Measure,
    pub max_mean: f64,
    /// The share of the measure that it would move.
    pub moved: Option<f64>,
}

impl Fix {
    pub fn sentence(&self) -> String {
        let (of, max_mean) = (noun(self.measure), ratio(self.max_mean));
        let cost = self.moved.map(|moved| format!(", and {} of the {of} would move", percent(moved)));
        format!("{}: max/mean would be {max_mean}{}.", self.action, cost.unwrap_or_default())
    }
}

struct FixTrial<'a> {
    diagnosis: &'a Diagnosis<'a>,
    layout: &'a Layout,
    sample: Option<&'a Sample>,
    owners: &'a [u32],
    tally: &'a Tally,
}

pub(super) fn try_all(diagnosis: &Diagnosis, sample: Option<&Sample>, owners: &[u32]) -> Vec<Fix> {
    let Some(tally) = diagnosis.tally(diagnosis.measure) else { return Vec::new() };
    let (layout, verdict) = (diagnosis.layout, &diagnosis.verdict);
    let bench = FixTrial { diagnosis, layout, sample, owners, tally };
    let present = tally.balance(&layout.cluster).max_mean;
    // Nodes that are down, and slots without an owner, come first; the notes name them.
    if present <= EVEN || tally.loads.unserved(&layout.cluster) > 0.0 {
        return Vec::new();
    }
    let is_defective = verdict.bad_ring.or(verdict.bad_keys).is_some();
    let mut fixes = match verdict.cause {
        Cause::Workload => Vec::from_iter(bench.split_culprits()),
        Cause::Chance => Vec::from_iter(bench.deal_by_hand()),
        Cause::Defect | Cause::Points | Cause::Assignment => bench.mend_scheme(is_defective),
    };
    if is_defective && matches!(verdict.cause, Cause::Workload | Cause::Chance) {
        fixes.extend(bench.mend_scheme(true).into_iter().take(1));
    }
    fixes.extend(bench.move_slots());
    let helps = |fix: &Fix| present - fix.max_mean > WORTHWHILE * (present - 1.0);
    fixes.retain(helps);
    if fixes.is_empty() && !matches!(verdict.cause, Cause::Workload | Cause::Chance) {
        let other =
            FALLBACK.parse().ok().and_then(|spec| bench.variant(&spec, layout.cluster.without_slot_map()));
        fixes.extend(
            other
                .and_then(|other| bench.measured(format!("Move to hash slots ({FALLBACK})"), &other))
                .filter(helps),
        );
    }
    fixes
}

impl FixTrial<'_> {
    fn variant(&self, spec: &Spec, cluster: Cluster) -> Option<Layout> {
        Layout::new(Scheme::from_spec(spec).ok()?, cluster).ok()
    }

    fn fix(&self, action: String, tally: &Tally) -> Fix {
        Fix {
            action,
            scheme: None,
            measure: tally.measure,
            max_mean: tally.balance(&self.layout.cluster).max_mean,
            moved: None,
        }
    }

    fn measured(&self, action: String, other: &Layout) -> Option<Fix> {
        let measure = self.tally.measure;
        let scheme = Some(other.scheme.to_string()).filter(|spec| *spec != self.layout.scheme.to_string());
        let difference =
            Difference::given(self.layout, other, self.sample.map(|sample| (sample, self.owners.to_vec())));
        let (max_mean, moved) = match difference.movements.iter().find(|found| found.measure == measure) {
            Some(found) => (found.movement.max_mean, Some(found.movement.moved)),
            None => (other.space()?.balance(&other.cluster).max_mean, None),
        };
        Some(Fix { action, scheme, measure, max_mean, moved })
    }

    /// A sound hash, if the present one has failed a test; then more points. The first hash that
    /// the scheme takes is used, since the best of several would be partly luck.
    fn mend_scheme(&self, is_defective: bool) -> Vec<Fix> {
        let (scheme, mut fixes) = (&self.layout.scheme, Vec::new());
        let with_hash = |&(option, value): &(&str, &str)| {
            let other = self.variant(&scheme.spec().with(option, value), self.layout.cluster.clone())?;
            (other.scheme.spec() != scheme.spec())
                .then(|| (format!("Change the hash ({option}={value})"), other))
        };
        let rehashed = scheme.algorithm().sound_hashes().iter().filter(|_| is_defective).find_map(with_hash);
        fixes.extend(rehashed.as_ref().and_then(|(action, other)| self.measured(action.clone(), other)));
        if let Some((how, other)) = self.finer(rehashed.as_ref().map_or(self.layout, |found| &found.1)) {
            let action = match rehashed {
                Some((first, _)) => format!("{first}, then add more points ({how})"),
                None => format!("Add more points ({how})"),
            };
            fixes.extend(
                self.measured(action, &other)
                    .filter(|fix| fixes.iter().all(|first| fix.max_mean < first.max_mean)),
            );
        }
        fixes
    }

    /// Ten times the points, and at least the usual 160 virtual nodes.
    fn finer(&self, layout: &Layout) -> Option<(String, Layout)> {
        let (spec, cluster) = (layout.scheme.spec(), &layout.cluster);
        if self.diagnosis.verdict.points.iter().sum::<u64>() * 10 > MOST_POINTS {
            return None;
        }
        match layout.scheme.algorithm().dial()? {
            Dial::Option(option, present) => {
                let value = (present * 10).max(160).to_string();
                let (spec, how) = (spec.with(option, &value), format!("{option}={value}"));
                // A label without a number gives a node only one point.
                let relabelled = || {
                    Some((
                        format!("{how}, with a numbered label"),
                        self.variant(&spec.without("label"), cluster.clone())?,
                    ))
                };
                self.variant(&spec, cluster.clone()).map(|other| (how.clone(), other)).or_else(relabelled)
            }
            Dial::Weights => [10.0, 5.0, 2.0].into_iter().find_map(|factor| {
                let nodes = cluster.nodes().iter().map(|node| node.clone().with_weight(node.weight * factor));
                Some((
                    format!("multiply every weight by {factor}"),
                    self.variant(spec, Cluster::new(nodes.collect()).ok()?)?,
                ))
            }),
        }
    }

    fn move_slots(&self) -> Option<Fix> {
        let measure = self.tally.measure;
        let plan = Rebalance::new(self.layout, &self.layout.cluster, self.sample, measure, EVEN).ok()?;
        let slots = counted(plan.moves.len() as u64, "slot");
        let action = format!("Move {slots} (shardlab rebalance --by {measure})");
        Some(Fix { moved: Some(plan.moved), ..self.fix(action, &plan.after) })
    }

    /// Hashes the heaviest tag's keys whole, or takes the heaviest keys out of the load.
    fn split_culprits(&self) -> Option<Fix> {
        let (sample, placement, culprits) = (self.sample?, &self.layout.placement, self.diagnosis.culprits());
        let top = culprits.first()?;
        if let Spot::Tag(tag) = &top.spot {
            let (tagged, whole) = (placement.key_hash().tag(), placement.key_hash().with_tag(Tag::None));
            let owner = |(key, &owner): (&[u8], &u32)| {
                if tagged.hashed_part(key) == tag { placement.owner_of_hash(whole.of(key)) } else { owner }
            };
            let owners: Vec<u32> = sample.keys.iter().zip(self.owners).map(owner).collect();
            let tallies = sample.tallies_of(&owners, self.layout.cluster.len());
            let action =
                format!("Drop or split the tag {}, unless commands need its keys together", top.spot.label());
            return Some(self.fix(action, tallies.iter().find(|tally| tally.measure == top.measure)?));
        }
        // Those that are a good part of a node's load; each is then spread by weight.
        let fair = self.layout.cluster.fair_shares();
        let is_heavy = |share: f64| share >= top.share.min(0.1 / self.layout.cluster.live().count() as f64);
        let heavy: Vec<_> =
            culprits.iter().filter(|hot| matches!(hot.spot, Spot::Key(_)) && is_heavy(hot.share)).collect();
        let mut loads = self.tally.loads.clone();
        heavy.iter().for_each(|hot| loads.0[(hot.owner as usize).min(fair.len())] -= hot.amount);
        let spread = heavy.iter().map(|hot| hot.amount).sum::<u128>() as f64;
        // Scaled up, so that parts of a small count are not rounded away.
        let loads = loads
            .0
            .iter()
            .zip(fair.iter().chain(&[0.0]))
            .map(|(&load, fair)| ((load as f64 + spread * fair) * 1e9) as u128);
        let which = match heavy.len() {
            1 => format!("the key {}", top.spot.label()),
            count => format!("the {count} heaviest keys"),
        };
        let how = if top.measure == Measure::Bytes { "in pieces" } else { "by replicating or splitting" };
        Some(self.fix(
            format!("Spread {which} over all nodes, {how}"),
            &Tally { loads: Loads(loads.collect()), ..self.tally.clone() },
        ))
    }

    /// Deals the keys out in turn, as an explicit table would.
    fn deal_by_hand(&self) -> Option<Fix> {
        let (sample, fair) = (self.sample?, self.layout.cluster.fair_shares());
        let column = sample.measures().iter().position(|found| found.0 == self.tally.measure)?;
        // Past this nobody would keep a table.
        if self.diagnosis.verdict.units > 100_000 {
            return None;
        }
        let mut amounts = Vec::new();
        sample
            .units(self.layout.placement.key_hash().tag())
            .for_each(|unit| amounts.push(unit.amounts[column]));
        let owners = super::slot_plan::deal(&amounts, &fair);
        let loads = Loads::tally(fair.len(), &owners, amounts.into_iter().map(Into::into));
        let action = "Shard by more distinct keys, or assign these in an explicit table";
        Some(self.fix(action.to_owned(), &Tally { loads, ..self.tally.clone() }))
    }
}
