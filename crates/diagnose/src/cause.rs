//! Names the cause of the load on the busiest node, in one measure. `docs/method.md` outlines the rule.
//!
//! That node's excess over its fair load has three sources, which `terms.rs` finds. They are taken
//! from the largest down, and each either names the cause or passes. The luck of a ring or of the keys
//! is named only if it alone would give the node's whole max/mean at least once in 1,000.
//!
//! The node has fair share f, share s of the space, share c of the keys and share l of the measure.
//!
//! | term | is | cause |
//! |---|---|---|
//! | layout | (s − f) / f | `assignment` on a table, or where the scheme ignores the weights; `points` for a random layout that is no ring, such as multi-probe's. On a ring, `defect` if the hash fails and has a cure; else `points`, if a sound ring is that uneven at least once in 1,000 |
//! | sampling | (c − s) / f | `defect` if the hash fails and has a cure; `workload` if tags double the variance; `assignment` if a plan has changed what the node holds; `chance`, if as many equal, untagged keys fall that unevenly at least once in 1,000; else `workload` if any keys share a tag |
//! | popularity | (l − c) / f | `workload` |
//!
//! If no row applies, the cause is `defect` where a sound hash cures it, and `workload` otherwise. An even measure
//! has no excess to speak of, so its `cause` in the JSON comes from the like split of cv². If it is exactly even,
//! that is `assignment` for the space of a table and `chance` otherwise; if 0.1% or more has no live owner, it is
//! `assignment`.
//!
//! The cause `input` takes precedence over all of these. It is named if some nodes have no keys, or under a quarter
//! of the hundred or more that are due, while the rest fit the layout; or if a file reads like something other than
//! keys.

use std::fmt::{self, Display};

use serde::Serialize;
use shardlab_core::measure::{MeasureId, MeasuredLoads, exceeds};
use shardlab_core::placement::Shape;

use super::culprit::{Culprit, HeavyKeys};
use super::evidence::{EVEN, Evidence, NOTABLY_UNSERVED};
use super::hash_fault::{HashFault, SIGNIFICANCE};
use super::luck::chance_from_ring;
use super::partitions::{Level, least_max_mean};
use super::side::{Role, Side};
use super::terms::{Source, Terms};

/// A source is worth mending if it makes this much of the excess.
pub(super) const NOTABLE: f64 = 0.2;

/// A cause is the main reason why the busiest node has more than its fair load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Cause {
    /// The hash does worse than random on these names or keys, and a sound hash does not.
    Defect,
    /// The hash is sound, but the ring has too few points, or probes, to come out even.
    Points,
    /// The shares are dealt, not drawn: by slots, a table or weights. An even table has this cause too.
    Assignment,
    /// Some keys are hot or big, or are bunched under hash tags.
    Workload,
    /// There are too few keys to come out even.
    Chance,
    /// The keys that were given look incomplete, or are not keys at all.
    Input,
    /// Neither chance nor the layout accounts for the loads that were observed.
    Unexplained,
}

impl Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A verdict is the cause of one measure's max/mean, and the figures behind it.
#[derive(Clone)]
pub(super) struct Verdict<'a> {
    pub side: &'a Side,
    pub measured: &'a MeasuredLoads,
    /// The index of the live node that is furthest over its fair load.
    pub busiest: usize,
    pub max_mean: f64,
    /// How that node's excess, `max_mean - 1`, splits into its sources.
    pub excess: Terms,
    pub cause: Cause,
    /// Where keys go to partitions or have copies, the level at which most of the excess arises.
    pub level: Option<Level>,
    /// Where keys have copies, how much of the excess each level makes. They add up to all of it.
    pub parts: Vec<(Level, f64)>,
    /// Why the input cannot be trusted. It is set just when the cause is `input`.
    pub doubt: Option<String>,
    /// Whether the cause is `assignment`, and a plan has changed what the busiest node holds.
    pub is_by_plan: bool,
    /// These are looked for only where the weights of the keys matter.
    pub heavy: HeavyKeys,
}

impl<'a> Verdict<'a> {
    pub fn new(
        evidence: &Evidence,
        hash: &HashFault,
        side: &'a Side,
        measured: &'a MeasuredLoads,
        doubt: Option<String>,
    ) -> Self {
        let busiest = side.busiest(evidence, measured);
        let max_mean = measured.loads.ratios(&side.fair).fold(0.0, f64::max);
        let excess = Terms::of_excess(side, measured, busiest);
        let mut parts =
            side.split_layout.map_or(Vec::new(), |split| split(evidence, side, busiest, excess.layout));
        let level_in_layout = parts.iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|&(level, _)| level);
        if !parts.is_empty() && measured.id != MeasureId::Space {
            parts.push((Level::Keys, excess.sampling + excess.popularity));
        }
        let question = Question { evidence, hash, side, measured, busiest, max_mean, level_in_layout };
        let (cause, source) = if doubt.is_some() { (Cause::Input, None) } else { question.cause(excess) };
        let level = question.level(cause, source, excess);
        let heavy = HeavyKeys::default();
        let is_by_plan = cause == Cause::Assignment && evidence.has_plan_changed(busiest);
        let mut verdict =
            Self { side, measured, busiest, max_mean, excess, cause, level, parts, doubt, is_by_plan, heavy };
        let weights_matter = cause == Cause::Workload || verdict.owes_much_to(Source::Popularity);
        if weights_matter && !verdict.is_even() && measured.id != MeasureId::Space {
            verdict.heavy = HeavyKeys::find(evidence, &verdict);
        }
        verdict
    }

    /// Whether a source is worth mending, even if another names the cause.
    pub fn owes_much_to(&self, source: Source) -> bool {
        self.excess.of(source) >= NOTABLE * (self.max_mean - 1.0)
    }

    /// Whether one paragraph explains both.
    pub fn has_same_cause(&self, other: &Self) -> bool {
        let blames_layout = matches!(self.cause, Cause::Assignment | Cause::Points) && !self.is_by_plan;
        (self.cause, self.level) == (other.cause, other.level)
            && (self.cause != Cause::Workload || Culprit::of(self) == Culprit::of(other))
            && (!blames_layout
                || self.side.role == other.side.role
                || self.level == Some(Level::TooFewPartitions))
    }

    pub fn is_even(&self) -> bool {
        is_even(self.max_mean)
    }
}

pub(super) fn is_even(max_mean: f64) -> bool {
    !exceeds(max_mean, EVEN)
}

/// The question of why one node has `max_mean` times its fair load.
struct Question<'a> {
    evidence: &'a Evidence<'a>,
    hash: &'a HashFault,
    side: &'a Side,
    measured: &'a MeasuredLoads,
    busiest: usize,
    max_mean: f64,
    /// Where keys have copies, the level that makes most of what the layout adds.
    level_in_layout: Option<Level>,
}

impl Question<'_> {
    /// Also returns the source that named the cause, if one did.
    fn cause(&self, excess: Terms) -> (Cause, Option<Source>) {
        let is_even = is_even(self.max_mean);
        let has_one_copy = self.side.role == Role::Owners;
        if is_even && has_one_copy && self.measured.loads.unserved(self.evidence.cluster) >= NOTABLY_UNSERVED
        {
            // No node is overloaded, so what is wrong is the load that no live node has.
            return (Cause::Assignment, None);
        }
        // An even load has next to no excess to split, so the spread over all the nodes is split instead.
        let terms =
            if is_even { Terms::of_cv_squared(self.evidence, self.side, self.measured) } else { excess };
        let named = terms.first_named(|source| match source {
            Source::Layout => self.cause_in_layout(),
            Source::Sampling => self.cause_in_sampling(),
            Source::Popularity => Some(Cause::Workload),
        });
        if let Some((cause, source)) = named {
            return (cause, Some(source));
        }
        if is_even && terms.largest_first().is_empty() {
            // The load is exactly even. A table or a store's tokens are that by design, and anything else by luck.
            let is_dealt = matches!(self.shape(), Shape::Table(_)) || !has_one_copy;
            return (
                if is_dealt && self.measured.id == MeasureId::Space {
                    Cause::Assignment
                } else {
                    Cause::Chance
                },
                None,
            );
        }
        // No one source accounts for the figure. If the keys fail the tests under a sound hash too, it lies in them.
        (if self.hash.is_cured_by_some_hash(self.evidence) { Cause::Defect } else { Cause::Workload }, None)
    }

    /// The partitions are too few if even the best deal of them would leave half of what the layout adds.
    fn level(&self, cause: Cause, source: Option<Source>, excess: Terms) -> Option<Level> {
        let partitions = self.evidence.deployment.placement().partition_count();
        match cause {
            Cause::Input | Cause::Unexplained => None,
            _ if self.level_in_layout.is_some() && source == Some(Source::Layout) => self.level_in_layout,
            _ if partitions == 0 && self.level_in_layout.is_none() => None,
            Cause::Defect | Cause::Workload | Cause::Chance => Some(Level::Keys),
            Cause::Assignment if self.evidence.has_plan_changed(self.busiest) => Some(Level::Dealing),
            Cause::Assignment | Cause::Points => {
                let least = least_max_mean(partitions, &self.evidence.fair);
                let are_too_few = !is_even(least) && least - 1.0 >= excess.layout / 2.0;
                Some(if are_too_few { Level::TooFewPartitions } else { Level::Dealing })
            }
        }
    }

    /// Returns `None` if the layout is a sound ring, and such rings are hardly ever this uneven.
    fn cause_in_layout(&self) -> Option<Cause> {
        let Self { evidence, hash, .. } = self;
        match self.level_in_layout {
            Some(Level::Tokens) if hash.failed.ring.is_some() && hash.own_cure.is_some() => {
                return Some(Cause::Defect);
            }
            Some(Level::Tokens) => return Some(Cause::Points),
            Some(_) => return Some(Cause::Assignment),
            None => {}
        }
        let properties = evidence.deployment.scheme().properties();
        let ignores_weights = !properties.claims.weighted && !evidence.cluster.has_equal_weights();
        if !evidence.is_ring() {
            // A scheme that is no ring may still have a random layout that can be made finer, as multi-probe has.
            let is_random =
                properties.tuning.more_points.is_some() && !matches!(self.shape(), Shape::Table(_));
            return Some(if is_random && !ignores_weights { Cause::Points } else { Cause::Assignment });
        }
        if ignores_weights && self.has_too_many_points() {
            return Some(Cause::Assignment);
        }
        if hash.failed.of_points().is_some() && hash.own_cure.is_some() && self.fault_shows_in_this_ring() {
            return Some(Cause::Defect);
        }
        if chance_from_ring(evidence, self.max_mean) >= SIGNIFICANCE {
            return Some(Cause::Points);
        }
        (hash.failed.ring.is_some() && hash.is_cured_by_some_hash(evidence)).then_some(Cause::Defect)
    }

    /// Returns `None` if the keys are too many to fall this unevenly, and nothing else about them is at fault.
    fn cause_in_sampling(&self) -> Option<Cause> {
        let Self { evidence, hash, .. } = self;
        let is_even = is_even(self.max_mean);
        let hash_has_failed =
            if is_even { hash.failed.counts.is_some() } else { hash.failed.of_keys().is_some() };
        if hash_has_failed && hash.is_cured_by_some_hash(evidence) {
            return Some(Cause::Defect);
        }
        // Tags are to blame outright if they at least double the variance of the counts.
        let tags_double_the_noise =
            evidence.groups.effective_count(MeasureId::Keys) <= evidence.keys.len() as f64 / 2.0;
        if tags_double_the_noise && !is_even {
            return Some(Cause::Workload);
        }
        // A plan picks partitions by what is in them, so the keys that it gives a node are no draw.
        if evidence.has_plan_changed(self.busiest) {
            return Some(Cause::Assignment);
        }
        if self.side.chance_from_keys(evidence, self.busiest, self.max_mean) >= SIGNIFICANCE {
            return Some(Cause::Chance);
        }
        evidence.groups.has_shared_tags().then_some(Cause::Workload)
    }

    /// Whether most of the busiest node's excess comes from having more points than its weight calls
    /// for, and the smaller part from where those points fell.
    fn has_too_many_points(&self) -> bool {
        let Evidence { points, fair, layout, .. } = self.evidence;
        let share_of_points = points[self.busiest] as f64 / points.iter().sum::<u64>() as f64;
        share_of_points - fair[self.busiest] >= layout.by_owner[self.busiest] - share_of_points
    }

    /// The hash may pass on this ring and fail only on one with many more points. It is then to blame
    /// here only if another hash makes this ring more even.
    fn fault_shows_in_this_ring(&self) -> bool {
        if self.hash.failed.ring.is_some() {
            return true;
        }
        let Some(cure) = self.hash.own_cure.as_ref().filter(|_| !is_even(self.max_mean)) else {
            return false;
        };
        let max_mean_of =
            |other: &Evidence| Some(other.of(self.measured.measure)?.loads.max_mean(other.cluster));
        let cured = Evidence::of_other(self.evidence.keys, &cure.deployment, max_mean_of).flatten();
        cured.is_some_and(|cured| cured < self.max_mean)
    }

    fn shape(&self) -> &Shape {
        self.evidence.deployment.placement().shape()
    }
}
