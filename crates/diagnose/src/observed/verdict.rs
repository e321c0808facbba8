//! Names the cause of one observed quantity's spread. `docs/method.md` gives the rule.

use shardlab_core::measure::Balance;
use shardlab_core::theory::tails::test_counts;
use shardlab_import::loads::{Due, Kind, Observed, Quantity};

use super::layout::{KnownLayout, Origin};
use super::prediction::Prediction;
use super::ring_law::{RingFit, RingLaw};
use super::sample::{Member, Sample};
use crate::hash_fault::SIGNIFICANCE;
use crate::partitions::least_max_mean;
use crate::terms::{Source, Terms};
use crate::{Cause, Diagnosis};

/// Amounts cannot be tested against chance, so a node may be this far from its share.
pub(super) const TOLERANCE: f64 = 0.10;
/// Ownership is printed to a tenth of a percent.
const OWNERSHIP_ROUNDING: f64 = 0.0005;

/// A reason is what settled a verdict.
pub(super) enum Reason {
    /// The counts are as near to their shares as independent items come.
    Chance,
    /// The layout's own shares are uneven, and the loads follow them.
    Shares(Origin),
    /// Random rings are this uneven.
    Ring(RingFit),
    /// The ring's counts of points, or its racks, are unequal.
    UnequalPoints,
    /// No amount is beyond the tolerance, and nothing more can be said.
    WithinTolerance,
    /// The items are dealt out, and no deal has a lower max/mean than this.
    Dealt {
        least: f64,
    },
    /// The items are as large on every node, so the amounts follow this quantity, which counts them.
    FollowsCount(String),
    /// The nodes differ because their shards do.
    FollowsShards,
    /// The keys predict the loads, and this is what `check` says of them.
    Keys(Box<Diagnosis>),
    /// The keys predict other loads.
    Mispredicted,
    Unexplained,
}

/// Each source of an excess either accounts for the loads, with a reason and a cause, or passes.
#[derive(Default)]
struct Accounts {
    layout: Option<(Reason, Option<Cause>)>,
    /// Without keys, how they fall and what they weigh are one source.
    rest: Option<(Reason, Option<Cause>)>,
}

/// A verdict is the cause of one quantity's spread, and the figures behind it.
pub(super) struct Verdict {
    pub quantity: Quantity,
    pub sample: Sample,
    pub balance: Balance,
    pub layout: KnownLayout,
    /// What the layout gives each member. With no layout, that is its fair load.
    pub expected: Vec<f64>,
    pub reason: Reason,
    pub cause: Option<Cause>,
    pub prediction: Option<Prediction>,
}

impl Verdict {
    pub fn new(quantity: &Quantity, sample: Sample, layout: KnownLayout) -> Self {
        let mut verdict = Self {
            quantity: quantity.clone(),
            balance: sample.balance(),
            expected: sample.fair_loads(),
            sample,
            layout: layout.clone(),
            reason: Reason::Unexplained,
            cause: Some(Cause::Unexplained),
            prediction: None,
        };
        let Accounts { mut layout, mut rest } = match layout {
            _ if quantity.kind == Kind::Dealt => verdict.account_for_deal(),
            KnownLayout::Unknown | KnownLayout::Untold => verdict.account_without_layout(),
            KnownLayout::Shares(shares, origin) => verdict.account_by_shares(&shares, origin),
            KnownLayout::Ring(law) => verdict.account_by_ring(&law),
        };
        let named = verdict
            .excess()
            .first_named(|source| if source == Source::Layout { layout.take() } else { rest.take() });
        // An exactly even load has no source to ask.
        if let Some((reason, cause)) = named.map(|(account, _)| account).or(rest) {
            verdict.settle(reason, cause);
        }
        verdict
    }

    pub fn settle(&mut self, reason: Reason, cause: impl Into<Option<Cause>>) {
        (self.reason, self.cause) = (reason, cause.into());
    }

    pub fn has_counts(&self) -> bool {
        matches!(self.quantity.kind, Kind::Items | Kind::PresumedItems)
    }

    pub fn is_unexplained(&self) -> bool {
        self.cause == Some(Cause::Unexplained)
    }

    pub fn busiest(&self) -> &Member {
        &self.sample.members[self.sample.busiest()]
    }

    fn account_for_deal(&self) -> Accounts {
        let mut least: f64 = 1.0;
        for group in &self.sample.groups {
            let total = self.sample.total_of(group);
            let shares: Vec<_> =
                self.sample.members[group.clone()].iter().map(|member| member.fair / total).collect();
            least = least.max(least_max_mean(total as usize, &shares));
        }
        Accounts { layout: None, rest: Some((Reason::Dealt { least }, Some(Cause::Assignment))) }
    }

    fn account_without_layout(&self) -> Accounts {
        let is_tolerated = !self.has_counts() || matches!(self.layout, KnownLayout::Untold);
        let rest = if self.has_counts() && self.fits_chance(&self.expected) {
            Some((Reason::Chance, Some(Cause::Chance)))
        } else {
            (is_tolerated && self.is_within_tolerance()).then_some((Reason::WithinTolerance, None))
        };
        Accounts { layout: None, rest }
    }

    fn account_by_shares(&mut self, shares: &[f64], origin: Origin) -> Accounts {
        self.expected = self.sample.share_out(|node| shares[node]);
        let mut nearest = self.expected.clone();
        if origin == Origin::File(Due::Ownership) {
            // Many items would show up the rounding of the ownership, so each load is taken as near as that allows.
            // The rounding is in the node's own share, and again in the sum that it is divided by.
            let members = &self.sample.members;
            let mean_share =
                members.iter().map(|member| shares[member.node]).sum::<f64>() / members.len() as f64;
            for (member, due) in members.iter().zip(&mut nearest).filter(|(_, due)| **due > 0.0) {
                let slack = *due * OWNERSHIP_ROUNDING * (1.0 / shares[member.node] + 1.0 / mean_share);
                *due = member.load.clamp(*due - slack, *due + slack);
            }
        }
        let fits = if self.has_counts() { self.fits_chance(&nearest) } else { self.is_within_tolerance() };
        // A node's load is the sum of its shards, so unequal shards do not undo the effect of an unequal deal.
        let is_mostly_deal =
            origin == Origin::File(Due::Shards) && self.excess().layout >= self.excess().sampling;
        let cause = origin.cause().into();
        let rest = if self.has_counts() {
            (Reason::Chance, Some(Cause::Chance))
        } else {
            (Reason::WithinTolerance, cause)
        };
        Accounts {
            layout: (fits || is_mostly_deal).then_some((Reason::Shares(origin), cause)),
            rest: fits.then_some(rest),
        }
    }

    fn account_by_ring(&mut self, law: &RingLaw) -> Accounts {
        let fit = law.fit(&self.sample, self.has_counts());
        self.expected.clone_from(&fit.expected);
        let points: u64 = self.sample.members.iter().map(|member| law.points[member.node]).sum();
        let is_tolerated = !self.has_counts() && self.is_within_tolerance();
        let rest = if fit.fits && self.has_counts() && self.sample.total() < points as f64 {
            (Reason::Chance, Some(Cause::Chance))
        } else if fit.fits {
            (Reason::Ring(fit), Some(Cause::Points))
        } else if is_tolerated {
            (Reason::WithinTolerance, Some(Cause::Points))
        } else {
            return Accounts::default();
        };
        Accounts { layout: Some((Reason::UnequalPoints, Some(Cause::Assignment))), rest: Some(rest) }
    }

    /// Splits the busiest node's excess. What rounding alone leaves in the layout is no part of it.
    fn excess(&self) -> Terms {
        let Member { load, fair, .. } = *self.busiest();
        let expected = self.expected[self.sample.busiest()];
        let layout = if expected > fair * (1.0 + 1e-9) { (expected - fair) / fair } else { 0.0 };
        Terms { layout, sampling: (load - expected) / fair, popularity: 0.0 }
    }

    fn is_within_tolerance(&self) -> bool {
        self.sample.furthest_from(&self.expected).1 <= TOLERANCE * (1.0 + 1e-9)
    }

    /// Each group is tested by itself, at a level that allows for how many there are.
    fn fits_chance(&self, expected: &[f64]) -> bool {
        self.sample.groups.iter().all(|group| {
            let total = self.sample.total_of(group);
            let count_and_share = |member: usize| {
                (self.sample.members[member].load.round() as u64, (expected[member] / total).min(1.0))
            };
            let counts: Vec<_> = group.clone().map(count_and_share).collect();
            let has_strays = counts.iter().any(|&(count, share)| count > 0 && share == 0.0);
            !has_strays && test_counts(&counts) >= SIGNIFICANCE / self.sample.groups.len() as f64
        })
    }

    /// Returns the load of each member that has items, over what it would be if all items were of one size.
    pub fn item_sizes(&self, observed: &Observed, count: &str) -> Option<Vec<(usize, f64)>> {
        let items = |node: usize| observed.nodes[node].value(count);
        self.sample.members.iter().try_for_each(|member| items(member.node).map(drop))?;
        let by_items = self.sample.share_out(|node| items(node).unwrap_or(0.0));
        let members = self.sample.members.iter().zip(by_items).filter(|(_, load)| *load > 0.0);
        Some(members.map(|(member, load)| (member.node, member.load / load)).collect())
    }

    /// Takes the cause of `count`, if this amount is that count times one size.
    pub fn follow_count(&mut self, observed: &Observed, count: &Verdict) {
        let is_open = self.is_unexplained()
            || matches!(self.reason, Reason::WithinTolerance) && !count.is_unexplained();
        let sizes = self.item_sizes(observed, &count.quantity.name).unwrap_or_default();
        // Shards that are dealt out belong to many indices, so no one expects them to be of one size.
        let are_alike = count.quantity.kind == Kind::Dealt
            || sizes.iter().all(|(_, size)| (size - 1.0).abs() <= TOLERANCE);
        // The count must hold most of the excess, or else the sizes do.
        let busiest = self.busiest();
        let size = sizes.iter().find(|(node, _)| *node == busiest.node).map(|pair| pair.1);
        let is_by_count =
            size.is_some_and(|size| size * size <= busiest.over_fair() && size <= 1.0 + TOLERANCE);
        if is_open && are_alike && is_by_count {
            self.settle(Reason::FollowsCount(count.quantity.name.clone()), count.cause);
        }
    }

    /// Takes the cause of the `shards`, if they leave the nodes further from their shares than is allowed.
    pub fn follow_shards(&mut self, shards: &Verdict) {
        if self.is_unexplained() && shards.is_unexplained() {
            self.settle(Reason::FollowsShards, shards.cause);
        }
    }
}
