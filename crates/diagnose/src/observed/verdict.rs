//! Names the cause of one observed quantity's spread.
//!
//! **Counts** of things that are placed independently can be tested against chance. Those are exact whole numbers
//! that are headed `keys`, `docs`, `pgs` or the like, or that have no heading. The tests are Pearson's, and one of
//! the fullest and the emptiest node, each at the 0.1% level.
//!
//! | what is known | the counts are tested against | if they pass |
//! |---|---|---|
//! | nothing, or an even scheme | the fair shares | `chance` |
//! | the shares | those shares | the layout's cause, if it gives the busiest node at least half of its excess; or else `chance` |
//! | only a ring's counts of points | up to 4,000 random rings with those points, racks and copies | `points`; or `chance` if there are fewer keys than points |
//!
//! Where they fail, such a layout is still the cause if every node is within 10% of its share, or if its hash is
//! weak. Documents on nodes take the cause of their shards, since a replica is no new draw. On a ring, unequal
//! counts of points or unequal racks give `assignment`. If the number of copies is not known, such a ring is tried
//! with one, two and three. A ring of over 200,000 points is drawn with one copy. For bytes and rates, the drawing
//! stops after 400 rings if a node is twice as far from its share as in any of them.
//!
//! **Bytes and rates** are not counts, so a tolerance of 10% takes the place of the test. They are `unexplained` if
//! some node is further than that from its share and, on a ring, if they are also beyond the random rings.
//! Otherwise they have the layout's cause if that makes most of the excess, or else none. Where a count stands
//! beside the bytes and the items are of much the same size on every node, the bytes take the cause of the count.
//!
//! **Shards, replicas and leaders** are dealt out by a balancer or an operator, so their cause is always
//! `assignment`. An index or topic with under 1% of the load of the largest is too small for its shards to be
//! judged.
//!
//! With no layout, the answer says what would explain the spread: a ring of about 1/cv² points a node, or up to
//! χ²/cv² equal pieces of load, where χ² is the 0.1% point for n − 1 degrees of freedom.
//!
//! Predicted counts of keys are compared with observed ones by Pearson's test of two samples. Other predictions
//! must be within 10%, and a further 3.3/√k for a node that has k of the given keys.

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
    /// The ownership is that of a ring whose tokens are too few to come out even.
    Tokens,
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
    /// The others carry the share of nodes that hold nothing, and the reason for that is not known.
    EmptyNodes,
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
    /// Whether the loads are as near to the layout's shares as chance, or the tolerance, allows.
    pub fits_shares: bool,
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
            fits_shares: false,
        };
        let Accounts { mut layout, mut rest } = match layout {
            _ if quantity.kind == Kind::Dealt => verdict.account_for_deal(),
            _ if quantity.kind == Kind::Ownership => verdict.account_for_ownership(),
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

    /// The ownership is the layout, so it needs no test.
    fn account_for_ownership(&mut self) -> Accounts {
        if let KnownLayout::Ring(law) = &self.layout {
            self.expected = law.fit(&self.sample, false).expected;
        }
        Accounts {
            layout: Some((Reason::UnequalPoints, Some(Cause::Assignment))),
            rest: Some((Reason::Tokens, Some(Cause::Points))),
        }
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
        self.fits_shares = fits;
        // Unequal shards do not undo the effect of an unequal deal, and a weak hash bunches the keys too.
        let may_stray = matches!(origin, Origin::File(Due::Shards) | Origin::Config(Cause::Defect));
        let is_mostly_layout =
            self.excess().layout >= self.excess().sampling && (may_stray || self.is_within_tolerance());
        let rest = if self.has_counts() {
            (Reason::Chance, Some(Cause::Chance))
        } else {
            (Reason::WithinTolerance, None)
        };
        Accounts {
            layout: (fits || is_mostly_layout).then_some((Reason::Shares(origin), Some(origin.cause()))),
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
            (Reason::WithinTolerance, None)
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

    /// Takes the cause of the `shards`, where their deal does not explain the nodes.
    ///
    /// A replica repeats its primary's count and is no new draw, so only the shards can be tested against chance.
    pub fn follow_shards(&mut self, shards: &Verdict) {
        let is_open =
            self.is_unexplained() || matches!(self.reason, Reason::Chance | Reason::WithinTolerance);
        let follows =
            if shards.is_unexplained() { self.is_unexplained() } else { is_open && shards.cause.is_some() };
        if follows {
            self.settle(Reason::FollowsShards, shards.cause);
        }
    }

    /// Whether the busiest node would lose half its excess if the nodes that hold nothing took their share.
    pub fn owes_most_to_empty_nodes(&self) -> bool {
        let empty = self.sample.members.iter().filter(|member| member.load == 0.0);
        let lacking = empty.map(|member| member.fair).sum::<f64>() / self.sample.total();
        lacking > 0.0 && self.balance.max_mean * (1.0 - lacking) - 1.0 <= (self.balance.max_mean - 1.0) / 2.0
    }

    /// Returns the max/mean that the most even deal would leave, if that is known.
    pub fn with_even_layout(&self) -> Option<f64> {
        match self.reason {
            Reason::Dealt { least } => Some(least),
            Reason::Shares(Origin::File(Due::Slots | Due::Reweights)) => {
                let pairs = self.sample.members.iter().zip(&self.expected).filter(|(_, due)| **due > 0.0);
                pairs.map(|(member, due)| member.load / due).reduce(f64::max)
            }
            _ => None,
        }
    }

    pub fn diagnosis_of_keys(&self) -> Option<&Diagnosis> {
        if let Reason::Keys(diagnosis) = &self.reason { Some(diagnosis) } else { None }
    }

    /// Whether one paragraph explains both.
    pub fn has_same_cause(&self, other: &Self) -> bool {
        let follows = |a: &Self, b: &Self| match &a.reason {
            Reason::FollowsCount(count) => *count == b.quantity.name,
            Reason::Shares(Origin::File(Due::Ownership)) => b.quantity.kind == Kind::Ownership,
            _ => false,
        };
        let is_alike = std::mem::discriminant(&self.reason) == std::mem::discriminant(&other.reason)
            && self.busiest().node == other.busiest().node;
        let stands_alone = self.prediction.is_some() || other.prediction.is_some();
        !stands_alone
            && self.cause == other.cause
            && (is_alike || follows(self, other) || follows(other, self))
    }
}
