//! How uneven a layout that is yet to be built may turn out.

use rand::{Rng, RngExt};
use rand_distr::{Binomial, Distribution, Gamma, StandardNormal};
use rayon::prelude::*;
use shardlab_core::measure::{KeyProfile, MOST_MEASURES, Shares};
use shardlab_core::theory::statistics::quantile;
use shardlab_core::theory::tails::ring_share_above;
use shardlab_core::trial::{Purpose, Trial};

pub(super) const DRAWS_PER_TASK: u64 = 100;

/// The shares of the hash space that a layout gives the nodes.
pub(super) enum SpaceShares {
    /// They are drawn afresh for each ring that has this many points on each node.
    Points(Vec<u64>),
    Fixed(Vec<f64>),
    /// They are shares of the copies, and have been drawn already: one list for each simulated cluster.
    Drawn(Vec<Vec<f64>>),
}

/// A key simulator places a profile's keys at random, in all their measures at once.
pub(super) struct KeySimulator {
    profile: KeyProfile,
    /// How many distinct nodes each key goes to.
    copies: usize,
    /// The Cholesky factor of the lighter groups' covariance, which gives normal draws that covariance.
    factor: [Shares; MOST_MEASURES],
}

impl KeySimulator {
    pub fn new(profile: KeyProfile, copies: usize) -> Self {
        let mut factor = [[0.0; MOST_MEASURES]; MOST_MEASURES];
        for row in 0..MOST_MEASURES {
            for column in 0..=row {
                let explained: f64 =
                    (0..column).map(|earlier| factor[row][earlier] * factor[column][earlier]).sum();
                let rest = profile.rest_covariance[row][column] - explained;
                // What is left of a measure that does not vary, or that follows another, is only rounding.
                let is_rounding = rest <= 1e-6 * profile.rest_mean[row].powi(2);
                if row == column && !is_rounding {
                    factor[row][row] = rest.sqrt();
                } else if row != column && factor[column][column] > 0.0 {
                    factor[row][column] = rest / factor[column][column];
                }
            }
        }
        Self { profile, copies, factor }
    }

    /// Returns the highest max/mean of any measure, in one random placement on nodes with these shares.
    fn draw(&self, shares: &[f64], fair: &[f64], rng: &mut impl Rng) -> f64 {
        let mut loads = self.draw_lighter_groups(shares, rng);
        if self.copies > 1 {
            self.narrow_to_copies(&mut loads, shares);
        }
        let mut ends = Vec::with_capacity(shares.len());
        let mut end = 0.0;
        for share in shares {
            end += share;
            ends.push(end);
        }
        let mut holders = Vec::new();
        for group in &self.profile.heavy {
            holders.clear();
            while holders.len() < self.copies {
                let position = rng.random::<f64>() * end;
                let node = ends.partition_point(|&end| end <= position).min(ends.len() - 1);
                if !holders.contains(&node) {
                    holders.push(node);
                    add(&mut loads[node], group, 1.0 / self.copies as f64);
                }
            }
        }
        let highest: Vec<f64> = loads.iter().map(|load| load.iter().copied().fold(0.0, f64::max)).collect();
        highest_ratio(&highest, fair)
    }

    /// A node with share s of the copies has a key with chance R s, and that weighs 1 / R. So its variance
    /// is (1 - R s) / (R (1 - s)) of what it is with one copy.
    fn narrow_to_copies(&self, loads: &mut [Shares], shares: &[f64]) {
        let copies = self.copies as f64;
        for (load, share) in loads.iter_mut().zip(shares) {
            let narrowing = ((1.0 - copies * share).max(0.0) / (copies * (1.0 - share))).sqrt();
            for (load, mean) in load.iter_mut().zip(self.profile.rest_mean) {
                let due = mean * self.profile.rest_count as f64 * share;
                *load = due + (*load - due) * narrowing;
            }
        }
    }

    /// Each node draws its count of groups from those still left. What they weigh is then near normal.
    fn draw_lighter_groups(&self, shares: &[f64], rng: &mut impl Rng) -> Vec<Shares> {
        let total = self.profile.rest_count;
        let (mut groups_left, mut share_left) = (total, 1.0);
        let mut loads = vec![[0.0; MOST_MEASURES]; shares.len()];
        let mut counts = Vec::with_capacity(shares.len());
        let mut all_noise = [0.0; MOST_MEASURES];
        for (load, share) in loads.iter_mut().zip(shares) {
            let count = Binomial::new(groups_left, (share / share_left).clamp(0.0, 1.0))
                .map_or(0, |law| law.sample(rng));
            groups_left -= count;
            share_left = (share_left - share).max(f64::MIN_POSITIVE);
            counts.push(count as f64);
            add(load, &self.profile.rest_mean, count as f64);
            for column in (0..MOST_MEASURES).filter(|&column| self.factor[column][column] > 0.0) {
                let size = (count as f64).sqrt() * rng.sample::<f64, _>(StandardNormal);
                let direction = self.factor.map(|row| row[column]);
                add(load, &direction, size);
                add(&mut all_noise, &direction, size);
            }
        }
        // The totals are fixed, so what some nodes gain the others must lose.
        for (load, count) in loads.iter_mut().zip(counts) {
            add(load, &all_noise, -count / total.max(1) as f64);
        }
        loads
    }
}

fn add(sum: &mut Shares, shares: &Shares, times: f64) {
    for (sum, share) in sum.iter_mut().zip(shares) {
        *sum += share * times;
    }
}

fn highest_ratio(shares: &[f64], fair: &[f64]) -> f64 {
    let live = shares.iter().zip(fair).filter(|(_, fair)| **fair > 0.0);
    live.map(|(share, fair)| share / fair).fold(0.0, f64::max)
}

/// A forecast gives the max/mean that a layout stays under in every measure at once, at some confidence.
pub(super) struct Forecast<'a> {
    pub fair: &'a [f64],
    /// Without keys, the forecast is of the space.
    pub keys: Option<KeySimulator>,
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
    pub fn max_mean(&self, shares: &SpaceShares) -> f64 {
        let exact = match shares {
            SpaceShares::Fixed(shares) if self.draws == 0 => highest_ratio(shares, self.fair),
            SpaceShares::Points(points) if self.draws == 0 => self.by_closed_form(points),
            _ => self.simulated(shares),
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
        let mut exceeded = 1.0;
        let mut held = 1.0 / classes[0].fair;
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

    fn draw_keys(&self, shares: &[f64], rng: &mut impl Rng) -> f64 {
        match &self.keys {
            Some(keys) => keys.draw(shares, self.fair, rng),
            None => highest_ratio(shares, self.fair),
        }
    }

    fn simulated(&self, shares: &SpaceShares) -> f64 {
        let task = |index| {
            let mut rng = Trial::new(self.seed, index).rng(Purpose::Advice);
            (0..DRAWS_PER_TASK).map(move |draw| match shares {
                SpaceShares::Drawn(all) => {
                    self.draw_keys(&all[(index * DRAWS_PER_TASK + draw) as usize], &mut rng)
                }
                SpaceShares::Fixed(shares) => self.draw_keys(shares, &mut rng),
                SpaceShares::Points(points) => self.draw_keys(&draw_ring(points, &mut rng), &mut rng),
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
