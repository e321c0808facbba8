//! How uneven a layout that is yet to be built may turn out.

use rand::{Rng, RngExt};
use rand_distr::{Binomial, Distribution, Gamma};
use rayon::prelude::*;

use crate::hash::Tag;
use crate::measure::{KeyGroups, MeasureId};
use crate::theory::statistics::quantile;
use crate::theory::tails::ring_share_above;
use crate::trial::{Purpose, Trial};
use crate::workload::{Measure, TrialKeys};

/// The heaviest keys are placed one by one; the rest as so many equal keys of the same noise.
const PLACED_KEYS: usize = 64;
pub(super) const DRAWS_PER_TASK: u64 = 100;

/// The shares of the hash space that a layout gives the nodes.
pub(super) enum Shares {
    /// They are drawn afresh for each ring that has this many points on each node.
    Points(Vec<u64>),
    Fixed(Vec<f64>),
}

/// A profile is how one measure falls on keys that are placed independently.
pub(super) struct Profile {
    pub measure: Measure,
    /// The shares of the heaviest keys, heaviest first.
    pub heaviest: Vec<f64>,
    /// The share of all the other keys.
    rest: f64,
    /// How many equal keys would be as noisy as the rest. It is 0 for the space, which has no noise.
    rest_count: u64,
}

impl Profile {
    /// Returns the profile of each measure of the keys, or without keys that of the space.
    pub fn all(keys: &TrialKeys, tag: Tag) -> Vec<Self> {
        if keys.is_empty() {
            return vec![Self { measure: Measure::Space, heaviest: Vec::new(), rest: 1.0, rest_count: 0 }];
        }
        let groups = KeyGroups::new(keys, tag);
        MeasureId::all_of_keys(keys).into_iter().map(|id| Self::new(&groups, id, id.measure(keys))).collect()
    }

    fn new(groups: &KeyGroups, id: MeasureId, measure: Measure) -> Self {
        let (total, squares) = groups.total_and_squares(id);
        let (mut heaviest, mut rest, mut rest_squares) = (Vec::new(), total, squares);
        for group in groups.heaviest(id, PLACED_KEYS, 1) {
            heaviest.push(group.amount as f64 / total as f64);
            rest -= group.amount;
            rest_squares -= u128::from(group.amount).pow(2);
        }
        let rest_count = ((rest as f64).powi(2) / rest_squares.max(1) as f64).round() as u64;
        Self { measure, heaviest, rest: rest as f64 / total as f64, rest_count }
    }

    /// Returns the max/mean of one random placement on nodes with these shares.
    fn draw(&self, shares: &[f64], fair: &[f64], rng: &mut impl Rng) -> f64 {
        let mut loads = self.draw_rest(shares, rng);
        let (mut ends, mut end) = (Vec::with_capacity(shares.len()), 0.0);
        for share in shares {
            end += share;
            ends.push(end);
        }
        for share in &self.heaviest {
            let position = rng.random::<f64>() * end;
            loads[ends.partition_point(|&end| end <= position).min(ends.len() - 1)] += share;
        }
        highest_ratio(&loads, fair)
    }

    /// Each node in turn draws its count from the keys that are still left.
    fn draw_rest(&self, shares: &[f64], rng: &mut impl Rng) -> Vec<f64> {
        if self.rest_count == 0 {
            return shares.iter().map(|share| share * self.rest).collect();
        }
        let (mut loads, mut keys_left, mut share_left) = (Vec::new(), self.rest_count, 1.0);
        for share in shares {
            let law = Binomial::new(keys_left, (share / share_left).clamp(0.0, 1.0));
            let count = law.map_or(0, |law| law.sample(rng));
            keys_left -= count;
            share_left = (share_left - share).max(f64::MIN_POSITIVE);
            loads.push(count as f64 / self.rest_count as f64 * self.rest);
        }
        loads
    }
}

fn highest_ratio(shares: &[f64], fair: &[f64]) -> f64 {
    let live = shares.iter().zip(fair).filter(|(_, fair)| **fair > 0.0);
    live.map(|(share, fair)| share / fair).fold(0.0, f64::max)
}

/// A forecast gives the max/mean that a layout stays under, at some confidence.
pub(super) struct Forecast<'a> {
    pub fair: &'a [f64],
    pub profiles: Vec<Profile>,
    pub confidence: f64,
    /// How many clusters to simulate. With 0 a closed form is used, which knows only the space.
    pub draws: u64,
    pub seed: u64,
}

/// Nodes that have the same points and the same fair share.
struct NodeClass {
    points: u64,
    fair: f64,
    count: usize,
}

impl Forecast<'_> {
    pub fn max_mean(&self, shares: &Shares) -> f64 {
        let exact = match shares {
            _ if self.draws > 0 => {
                self.profiles.iter().map(|profile| self.simulated(shares, profile)).fold(0.0, f64::max)
            }
            Shares::Fixed(shares) => highest_ratio(shares, self.fair),
            Shares::Points(points) => self.by_closed_form(points),
        };
        // Rounding must not put a perfect layout over a target of 1.
        if exact < 1.0 + 1e-12 { 1.0 } else { exact }
    }

    /// Finds the limit at which the nodes' chances of going over sum to what the confidence allows.
    fn by_closed_form(&self, points: &[u64]) -> f64 {
        let mut on_ring: Vec<usize> = (0..points.len()).filter(|&node| points[node] > 0).collect();
        on_ring.sort_by(|&a, &b| self.fair[a].total_cmp(&self.fair[b]));
        let mut classes = Vec::new();
        for nodes in on_ring.chunk_by(|&a, &b| points[a] == points[b] && self.fair[a] == self.fair[b]) {
            classes.push(NodeClass {
                points: points[nodes[0]],
                fair: self.fair[nodes[0]],
                count: nodes.len(),
            });
        }
        let total = points.iter().sum();
        let (mut exceeded, mut held) = (1.0, 1.0 / classes[0].fair);
        while held / exceeded > 1.0 + 1e-9 {
            let limit = f64::sqrt(exceeded * held);
            let risk_of = |class: &NodeClass| {
                class.count as f64 * ring_share_above(class.points, total, limit * class.fair)
            };
            if classes.iter().map(risk_of).sum::<f64>() <= 1.0 - self.confidence {
                held = limit;
            } else {
                exceeded = limit;
            }
        }
        held
    }

    fn simulated(&self, shares: &Shares, profile: &Profile) -> f64 {
        let task = |index| {
            let mut rng = Trial::new(self.seed, index).rng(Purpose::Advice);
            (0..DRAWS_PER_TASK).map(move |_| match shares {
                Shares::Fixed(shares) => profile.draw(shares, self.fair, &mut rng),
                Shares::Points(points) => profile.draw(&draw_ring(points, &mut rng), self.fair, &mut rng),
            })
        };
        let mut outcomes: Vec<f64> =
            (0..self.draws / DRAWS_PER_TASK).into_par_iter().flat_map_iter(task).collect();
        outcomes.sort_unstable_by(f64::total_cmp);
        quantile(&outcomes, self.confidence)
    }
}

/// Returns the shares of one random ring. They follow the Dirichlet law of the nodes' points.
fn draw_ring(points: &[u64], rng: &mut impl Rng) -> Vec<f64> {
    let lengths: Vec<f64> =
        points.iter().map(|&own| Gamma::new(own as f64, 1.0).map_or(0.0, |law| law.sample(rng))).collect();
    let total: f64 = lengths.iter().sum();
    lengths.iter().map(|length| length / total).collect()
}
