//! Splits imbalance into layout, sampling and popularity, and names the cause behind the largest.
//! `docs/method.md` gives the rule.

use std::fmt::{self, Display};

use serde::Serialize;

use super::evidence::Evidence;
use crate::measure::{Loads, MeasuredLoads};
use crate::placement::Shape;
use crate::theory::tails::{count_at_least, ring_share_above, test_counts, test_ring};
use crate::workload::Measure;

/// Four tests at this level call at most 0.4% of honest set-ups defective.
const SIGNIFICANCE: f64 = 0.001;

/// A cause is the main reason why a load is uneven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Cause {
    /// The hash does worse than random on these names or keys.
    Defect,
    /// The ring is sound, but has too few points to come out even.
    Points,
    /// The hash space is shared out in other proportions than the weights.
    Assignment,
    /// Some keys are hot or big, or share a hash tag.
    Workload,
    /// There are too few keys to come out even.
    Chance,
}

impl Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Terms are what each of three sources adds to the square of the cv.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Terms {
    /// The nodes' shares of the hash space differ from their fair shares.
    pub layout: f64,
    /// The nodes' shares of the keys differ from their shares of the space.
    pub sampling: f64,
    /// The nodes' shares of the measure differ from their shares of the keys.
    pub popularity: f64,
}

enum Source {
    Layout,
    Sampling,
    Popularity,
}

impl Terms {
    pub(crate) fn sum(&self) -> f64 {
        self.layout + self.sampling + self.popularity
    }

    fn largest_source(&self) -> Source {
        if self.layout >= self.sampling.max(self.popularity) {
            Source::Layout
        } else if self.sampling >= self.popularity {
            Source::Sampling
        } else {
            Source::Popularity
        }
    }
}

/// A verdict is the cause, and the findings that led to it.
#[derive(Clone, Debug)]
pub(super) struct Verdict {
    pub cause: Cause,
    pub terms: Terms,
    /// The p-value, if the ring's points are worse than random.
    pub bad_ring: Option<f64>,
    /// The p-value, if the keys fall worse than at random.
    pub bad_keys: Option<f64>,
    /// For `points` and `chance`: at most how often a sound hash puts some node as far over.
    pub how_often: Option<f64>,
    /// Each node's points, if the placement is a ring.
    pub points: Vec<u64>,
}

/// The shares that a verdict compares. Each list has one for every node, and one for what has no owner.
struct Shares<'a> {
    evidence: &'a Evidence<'a>,
    fair: Vec<f64>,
    /// What the layout gives each node, before any key is placed.
    of_space: Vec<f64>,
}

impl Verdict {
    /// `measured` is the measure to explain. There is none if nothing could be counted.
    pub fn new(evidence: &Evidence, measured: Option<&MeasuredLoads>) -> Self {
        let shares = Shares::new(evidence);
        let points = evidence.deployment.placement().points_of_owners(evidence.cluster.len());
        let bad_ring = if_failed(test_ring(&shares.beside(&points)));
        let bad_keys = evidence.groups_on_nodes.as_ref().and_then(|groups| {
            let counts: Vec<u64> = groups.by_owner.iter().map(|&count| count as u64).collect();
            if_failed(test_counts(&shares.beside(&counts)))
        });
        let terms = shares.terms(measured);
        let cause = match terms.largest_source() {
            Source::Layout if bad_ring.is_some() => Cause::Defect,
            Source::Layout => shares.cause_of_layout(terms.layout, &points),
            Source::Sampling if bad_keys.is_some() => Cause::Defect,
            Source::Sampling => Cause::Chance,
            Source::Popularity => Cause::Workload,
        };
        let how_often = match (cause, &evidence.groups_on_nodes) {
            (Cause::Points, _) if !points.is_empty() => Some(shares.chance_of_such_a_ring(&points)),
            (Cause::Chance, Some(groups)) => Some(shares.chance_of_such_counts(groups)),
            _ => None,
        };
        Self { cause, terms, bad_ring, bad_keys, how_often, points }
    }
}

fn if_failed(p_value: f64) -> Option<f64> {
    (p_value < SIGNIFICANCE).then_some(p_value)
}

impl<'a> Shares<'a> {
    fn new(evidence: &'a Evidence) -> Self {
        let fair = evidence.cluster.fair_shares();
        let of_space = match (evidence.of(Measure::Space), &evidence.groups_on_nodes) {
            (Some(space), _) => space.loads.shares(),
            // These keys do not fall independently, so where they are is the layout.
            (None, Some(groups)) if evidence.deployment.placement().needs_all_keys() => groups.shares(),
            (None, _) => fair.iter().copied().chain([0.0]).collect(),
        };
        Self { evidence, fair, of_space }
    }

    fn live(&self) -> impl Iterator<Item = usize> {
        self.evidence.cluster.live().map(|(node, _)| node as usize)
    }

    fn beside(&self, counts: &[u64]) -> Vec<(u64, f64)> {
        counts.iter().copied().zip(self.of_space.iter().copied()).collect()
    }

    /// Returns what squared differences in the nodes' shares add to the square of the cv.
    fn as_term(&self, squared_difference: impl Fn(usize) -> f64) -> f64 {
        let sum: f64 = self.live().map(|node| squared_difference(node) / self.fair[node].powi(2)).sum();
        sum / self.live().count() as f64
    }

    fn distance(&self, shares: &[f64], others: &[f64]) -> f64 {
        self.as_term(|node| (shares[node] - others[node]).powi(2))
    }

    fn terms(&self, measured: Option<&MeasuredLoads>) -> Terms {
        let mut terms = Terms { layout: self.distance(&self.of_space, &self.fair), ..Terms::default() };
        let (Some(measured), Some(groups)) = (measured, &self.evidence.groups_on_nodes) else { return terms };
        let (of_groups, count) = (groups.shares(), groups.total() as f64);
        let usual_noise = self.as_term(|node| self.of_space[node] * (1.0 - self.of_space[node]) / count);
        terms.sampling = self.distance(&of_groups, &self.of_space).max(usual_noise);
        let (total, squares) = self.evidence.groups.total_and_squares(measured.id);
        if squares as f64 / (total as f64).powi(2) > 2.0 / count {
            terms.popularity = self.distance(&measured.loads.shares(), &of_groups);
        }
        terms
    }

    fn cause_of_layout(&self, layout_term: f64, points: &[u64]) -> Cause {
        let evidence = self.evidence;
        let has_unserved =
            evidence.of(Measure::Space).is_some_and(|space| space.loads.unserved(evidence.cluster) > 0.0);
        let total_points = points.iter().sum::<u64>() as f64;
        let of_points: Vec<f64> = points.iter().map(|&own| own as f64 / total_points).collect();
        match evidence.deployment.placement().shape() {
            Shape::Table(_) if layout_term > 0.0 || evidence.keys.is_empty() => Cause::Assignment,
            // A ring that keeps a dead node is uneven however many points it has.
            Shape::Arcs(_) if has_unserved && self.distance(&of_points, &self.fair) > layout_term / 2.0 => {
                Cause::Assignment
            }
            _ if layout_term > 0.0 => Cause::Points,
            _ => Cause::Chance,
        }
    }

    fn max_mean(&self, shares: &[f64]) -> f64 {
        self.live().map(|node| shares[node] / self.fair[node]).fold(0.0, f64::max)
    }

    fn chance_of_such_a_ring(&self, points: &[u64]) -> f64 {
        let (max_mean, total) = (self.max_mean(&self.of_space), points.iter().sum());
        let chances =
            self.live().map(|node| ring_share_above(points[node], total, max_mean * self.fair[node]));
        chances.sum::<f64>().min(1.0)
    }

    fn chance_of_such_counts(&self, groups: &Loads) -> f64 {
        let total = groups.total() as u64;
        let reach = self.max_mean(&groups.shares()) * total as f64 * (1.0 - 1e-12);
        let mut chance = 0.0;
        for node in self.live() {
            let count = (reach * self.fair[node]).ceil() as u64;
            if count <= total {
                chance += count_at_least(count, total, self.of_space[node]);
            }
        }
        chance.min(1.0)
    }
}
