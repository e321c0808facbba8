//! Splits imbalance into layout, sampling and popularity, and names the largest.
//! `docs/method.md` gives the rule.

use super::sample::Units;
use super::{Layout, Tally};
use crate::placement::Shape;
use crate::theory::tails::{count_at_least, ring_share_above, test_counts, test_ring};

/// Four tests at this level call at most 0.4% of honest set-ups defective.
const SIGNIFICANCE: f64 = 0.001;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    Defect,
    Points,
    Assignment,
    Workload,
    Chance,
}

impl Cause {
    pub fn name(self) -> &'static str {
        ["defect", "points", "assignment", "workload", "chance"][self as usize]
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Verdict {
    pub cause: Cause,
    /// What each of [`Verdict::TERMS`] adds to cv².
    pub terms: [f64; 3],
    /// Set, to its p-value, if the ring is worse than random.
    pub(super) bad_ring: Option<f64>,
    /// Likewise if the keys fall worse than at random.
    pub(super) bad_keys: Option<f64>,
    /// How often a sound hash puts some node as far over as the worst, at most. For `points` and `chance`.
    pub(super) usualness: Option<f64>,
    /// How many keys fall independently.
    pub(super) units: u64,
    /// Of each node, if the placement is a ring.
    pub(super) points: Vec<u64>,
}

/// How the keys fell.
pub(super) struct KeySpread {
    /// The units on each node, and last those with no owner.
    counts: Vec<u64>,
    /// The shares of the most uneven measure.
    shares: Vec<f64>,
    /// The sum of the units' squared shares of it.
    collision: f64,
}

impl KeySpread {
    /// `column` is the place of `tally` among the sample's measures.
    pub fn new(units: &Units, owners: &[u32], tally: &Tally, column: usize) -> Self {
        let (mut counts, mut squares) = (vec![0; tally.loads.0.len()], 0.0);
        let nobody = counts.len() - 1;
        units.for_each(|unit| {
            counts[(owners[unit.key] as usize).min(nobody)] += 1;
            squares += (unit.amounts[column] as f64).powi(2);
        });
        Self { counts, shares: tally.shares(), collision: squares / (tally.loads.total() as f64).powi(2) }
    }
}

impl Verdict {
    pub const TERMS: [&str; 3] = ["layout", "sampling", "popularity"];

    pub(super) fn new(layout: &Layout, space: Option<&Tally>, fall: Option<&KeySpread>) -> Self {
        let fair = layout.cluster.fair_shares();
        let live = || layout.cluster.live().map(|(node, _)| node as usize);
        let size = |term: &dyn Fn(usize) -> f64| {
            live().map(|node| term(node) / fair[node].powi(2)).sum::<f64>() / live().count() as f64
        };
        let distance = |a: &[f64], b: &[f64]| size(&|node| (a[node] - b[node]).powi(2));

        let units: u64 = fall.map_or(0, |fall| fall.counts.iter().sum());
        let counted: Option<Vec<f64>> =
            fall.map(|fall| fall.counts.iter().map(|&count| count as f64 / units as f64).collect());
        let shape = layout.placement.shape();
        let shares = match (space, &counted, shape) {
            (Some(space), ..) => space.shares(),
            // Its keys do not fall independently: where they are is its layout.
            (None, Some(counted), Shape::Assigned(_)) => counted.clone(),
            _ => fair.iter().copied().chain([0.0]).collect(),
        };
        let mut points = Vec::new();
        if let Shape::Arcs(arcs) = shape {
            points = vec![0; shares.len()];
            arcs.owners().iter().for_each(|&owner| points[(owner as usize).min(fair.len())] += 1);
        }

        let if_failed = |p_value: f64| (p_value < SIGNIFICANCE).then_some(p_value);
        let paired = |counts: &[u64]| Vec::from_iter(counts.iter().copied().zip(shares.iter().copied()));
        let bad_ring = if_failed(test_ring(&paired(&points)));
        let bad_keys = fall.and_then(|fall| if_failed(test_counts(&paired(&fall.counts))));
        let mut terms = [distance(&shares, &fair), 0.0, 0.0];
        if let Some((fall, counted)) = fall.zip(counted.as_ref()) {
            terms[1] = distance(counted, &shares)
                .max(size(&|node| shares[node] * (1.0 - shares[node]) / units as f64));
            terms[2] =
                if fall.collision > 2.0 / units as f64 { distance(&fall.shares, counted) } else { 0.0 };
        }

        let largest = (0..3).min_by(|&a, &b| terms[b].total_cmp(&terms[a])).unwrap_or(0);
        // A ring that keeps a dead node is uneven however many points it has.
        let is_misassigned = space.is_some_and(|space| space.loads.unserved(&layout.cluster) > 0.0);
        let cause = match (largest, shape) {
            (0, _) if bad_ring.is_some() => Cause::Defect,
            (0, Shape::Table(_)) if terms[0] > 0.0 || fall.is_none() => Cause::Assignment,
            (0, Shape::Arcs(_))
                if is_misassigned && distance(&expected_shares(&points), &fair) > terms[0] / 2.0 =>
            {
                Cause::Assignment
            }
            (0, _) if terms[0] > 0.0 => Cause::Points,
            (1, _) if bad_keys.is_some() => Cause::Defect,
            (2, _) => Cause::Workload,
            _ => Cause::Chance,
        };
        let worst = |shares: &[f64]| live().map(|node| shares[node] / fair[node]).fold(0.0, f64::max);
        let any_node = |tail: &dyn Fn(usize) -> f64| live().map(tail).sum::<f64>().min(1.0);
        let usualness = match (cause, &counted) {
            (Cause::Points, _) if !points.is_empty() => {
                let (worst, total) = (worst(&shares), points.iter().sum());
                Some(any_node(&|node| ring_share_above(points[node], total, worst * fair[node])))
            }
            (Cause::Chance, Some(counted)) => {
                let reach = worst(counted) * units as f64 * (1.0 - 1e-12);
                let count =
                    |node: usize| Some((reach * fair[node]).ceil() as u64).filter(|&count| count <= units);
                Some(any_node(&|node| {
                    count(node).map_or(0.0, |count| count_at_least(count, units, shares[node]))
                }))
            }
            _ => None,
        };
        Self { cause, terms, bad_ring, bad_keys, usualness, units, points }
    }

    /// Each term's part of their sum; `None` if all are 0.
    pub fn parts(&self) -> Option<[f64; 3]> {
        let sum: f64 = self.terms.iter().sum();
        (sum > 0.0).then(|| self.terms.map(|term| term / sum))
    }
}

fn expected_shares(points: &[u64]) -> Vec<f64> {
    let total = points.iter().sum::<u64>() as f64;
    points.iter().map(|&own| own as f64 / total).collect()
}
