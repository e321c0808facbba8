//! How uneven a layout that is yet to be built may turn out.

use rand::RngExt;
use rand_distr::{Binomial, Distribution, Gamma};
use rayon::prelude::*;

use super::Sample;
use super::hotspots::Leaders;
use crate::hash::Tag;
use crate::theory::statistics::quantile;
use crate::theory::tails::ring_share_above;
use crate::trial::{Purpose, Trial};
use crate::workload::Measure;

/// The heaviest keys are placed one by one; the rest as so many equal keys of the same noise.
const PLACED_KEYS: usize = 64;
pub(super) const DRAWS_PER_TASK: u64 = 100;

pub(super) enum Shares {
    /// Drawn afresh for a ring with this many points on each node.
    Points(Vec<u64>),
    Fixed(Vec<f64>),
}

/// How one measure falls on independent keys.
pub(super) struct Profile {
    pub measure: Measure,
    /// The shares of the heaviest.
    pub heaviest: Vec<f64>,
    rest: f64,
    /// How many equal keys would be as noisy as the rest; 0 for the space, which has no noise.
    rest_count: u64,
}

impl Profile {
    pub const SPACE: Self = Self { measure: Measure::Space, heaviest: Vec::new(), rest: 1.0, rest_count: 0 };

    pub fn all(sample: &Sample, tag: Tag) -> Vec<Self> {
        let units = sample.units(tag);
        let profile = |(column, (measure, _)): (usize, (Measure, bool))| {
            let (mut leaders, mut total, mut squares) = (Leaders::<PLACED_KEYS>::default(), 0, 0);
            units.for_each(|unit| {
                let amount = unit.amounts[column];
                leaders.offer(amount, unit.key);
                (total, squares) = (total + amount, squares + u128::from(amount).pow(2));
            });
            let heaviest = || leaders.0.iter().map(|leader| leader.0);
            let rest = (total - heaviest().sum::<u64>()) as f64;
            let rest_squares = squares - heaviest().map(|amount| u128::from(amount).pow(2)).sum::<u128>();
            let heaviest = heaviest().map(|amount| amount as f64 / total as f64).collect();
            Self {
                measure,
                heaviest,
                rest: rest / total as f64,
                rest_count: (rest * rest / rest_squares.max(1) as f64).round() as u64,
            }
        };
        sample.measures().into_iter().enumerate().map(profile).collect()
    }

    /// The max/mean of one random placement on nodes with these shares.
    fn draw(&self, shares: &[f64], fair: &[f64], rng: &mut impl rand::Rng) -> f64 {
        let (mut keys_left, mut share_left) = (self.rest_count, 1.0);
        let of_rest = |&share: &f64| {
            if self.rest_count == 0 {
                return share * self.rest;
            }
            let count = Binomial::new(keys_left, (share / share_left).clamp(0.0, 1.0))
                .map_or(0, |law| law.sample(rng));
            (keys_left, share_left) = (keys_left - count, (share_left - share).max(f64::MIN_POSITIVE));
            count as f64 / self.rest_count as f64 * self.rest
        };
        let mut loads: Vec<f64> = shares.iter().map(of_rest).collect();
        let ends = Vec::from_iter(
            shares.iter().scan(0.0, |end, share| Some(*end + share).inspect(|&next| *end = next)),
        );
        for share in &self.heaviest {
            let spot = rng.random::<f64>() * ends[ends.len() - 1];
            loads[ends.partition_point(|&end| end <= spot).min(ends.len() - 1)] += share;
        }
        highest_ratio(&loads, fair)
    }
}

fn highest_ratio(shares: &[f64], fair: &[f64]) -> f64 {
    shares
        .iter()
        .zip(fair)
        .filter(|(_, fair)| **fair > 0.0)
        .map(|(share, fair)| share / fair)
        .fold(0.0, f64::max)
}

/// Gives the max/mean that a layout stays under, at some confidence.
pub(super) struct Forecast<'a> {
    pub fair: &'a [f64],
    pub profiles: Vec<Profile>,
    pub confidence: f64,
    /// 0 to use the closed form, which knows only the space.
    pub draws: u64,
    pub seed: u64,
}

impl Forecast<'_> {
    pub fn max_mean(&self, shares: &Shares) -> f64 {
        let exact = match shares {
            _ if self.draws > 0 => {
                self.profiles.iter().map(|profile| self.simulated(shares, profile)).fold(0.0, f64::max)
            }
            Shares::Fixed(shares) => highest_ratio(shares, self.fair),
            Shares::Points(points) => self.bounded(points),
        };
        // Rounding must not put a perfect layout over a target of 1.
        if exact < 1.0 + 1e-12 { 1.0 } else { exact }
    }

    /// Where the nodes' chances of going over sum to what the confidence allows.
    fn bounded(&self, points: &[u64]) -> f64 {
        let total = points.iter().sum();
        let mut nodes: Vec<(u64, f64)> =
            points.iter().copied().zip(self.fair.iter().copied()).filter(|node| node.0 > 0).collect();
        nodes.sort_by(|a, b| a.1.total_cmp(&b.1));
        let classes: Vec<_> = nodes.chunk_by(|a, b| a == b).map(|class| (&class[0], class.len())).collect();
        let risk = |limit: f64| {
            classes
                .iter()
                .map(|&(&(own, fair), count)| count as f64 * ring_share_above(own, total, limit * fair))
                .sum::<f64>()
        };
        let (mut low, mut high) = (1.0, 1.0 / nodes[0].1);
        while high / low > 1.0 + 1e-9 {
            let middle = f64::sqrt(low * high);
            *(if risk(middle) <= 1.0 - self.confidence { &mut high } else { &mut low }) = middle;
        }
        high
    }

    fn simulated(&self, shares: &Shares, profile: &Profile) -> f64 {
        let task = |index| {
            let mut rng = Trial::new(self.seed, index).rng(Purpose::Advice);
            (0..DRAWS_PER_TASK).map(move |_| match shares {
                Shares::Fixed(shares) => profile.draw(shares, self.fair, &mut rng),
                Shares::Points(points) => {
                    let arcs =
                        |&own: &u64| Gamma::new(own as f64, 1.0).map_or(0.0, |law| law.sample(&mut rng));
                    let lengths: Vec<f64> = points.iter().map(arcs).collect();
                    let total: f64 = lengths.iter().sum();
                    profile.draw(
                        &Vec::from_iter(lengths.iter().map(|length| length / total)),
                        self.fair,
                        &mut rng,
                    )
                }
            })
        };
        let mut outcomes: Vec<f64> =
            (0..self.draws / DRAWS_PER_TASK).into_par_iter().flat_map_iter(task).collect();
        outcomes.sort_unstable_by(f64::total_cmp);
        quantile(&outcomes, self.confidence)
    }
}
