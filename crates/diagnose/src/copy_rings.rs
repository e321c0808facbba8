//! The shares of the copies on rings that are yet to be drawn, for any count of virtual nodes.
//!
//! Rings are drawn outright up to some count. Beyond it, those same draws are narrowed, since the spread
//! of a share falls with the root of the count.
//!
//! `advise` with copies draws rings of up to about 1,500 points, or 16 a node if that is more. For a ring with k
//! times as many points, it takes the cube root of each drawn share and brings it closer to the mean by a factor of
//! √k.

use std::collections::HashMap;

use rayon::prelude::*;
use shardlab_core::cluster::Racks;
use shardlab_core::error::{Result, bail};
use shardlab_core::measure::RandomRings;
use shardlab_core::scheme::Deployment;
use shardlab_core::trial::{Purpose, Trial};

use super::forecast::DRAWS_PER_TASK;

/// The finest rings that are drawn have about this many points, but at least `LEAST_POINTS` on each node.
const POINTS_OF_A_RING: f64 = 1536.0;
const LEAST_POINTS: f64 = 16.0;
/// Drawing more points than this in all would take minutes.
const MOST_POINTS_DRAWN: u64 = 500_000_000;

pub(super) struct CopyRings {
    pub copies: usize,
    pub fair: Vec<f64>,
    racks: Racks,
    /// It is 0 for a node that holds nothing.
    weights: Vec<f64>,
    draws: u64,
    seed: u64,
    /// The most virtual nodes that are drawn outright, and each node's share in each of those draws.
    finest_vnodes: u64,
    finest: Vec<Vec<f64>>,
}

impl CopyRings {
    /// Takes the nodes and the rule for copies from `deployment`.
    pub fn new(deployment: &Deployment, draws: u64, seed: u64) -> Result<Self> {
        let ((copies, racks), fair) = (deployment.rule_for_copies(), deployment.fair_shares_of_copies());
        let nodes = deployment.cluster().nodes().iter().zip(&fair);
        let weights: Vec<_> = nodes.map(|(node, &fair)| if fair > 0.0 { node.weight } else { 0.0 }).collect();
        let lightest = weights.iter().copied().filter(|&weight| weight > 0.0).fold(f64::INFINITY, f64::min);
        let finest_vnodes =
            (POINTS_OF_A_RING / weights.iter().sum::<f64>()).max(LEAST_POINTS / lightest).ceil() as u64;
        let mut rings = Self { copies, fair, racks, weights, draws, seed, finest_vnodes, finest: Vec::new() };
        if rings.points(finest_vnodes).iter().map(|&points| points as f64).sum::<f64>() * draws as f64
            > MOST_POINTS_DRAWN as f64
        {
            bail!(
                "copies on so large a ring cannot be simulated; use fewer nodes, smaller weights or a lower confidence"
            );
        }
        rings.finest = rings.draw(finest_vnodes);
        Ok(rings)
    }

    /// Returns how many copies a key has in all the data centres together.
    pub fn copies_in_all(&self) -> usize {
        let mut nodes_in = vec![0; self.racks.datacenter_count()];
        for (&datacenter, &weight) in self.racks.datacenter_of.iter().zip(&self.weights) {
            nodes_in[datacenter as usize] += usize::from(weight > 0.0);
        }
        nodes_in.into_iter().map(|nodes| nodes.min(self.copies)).sum()
    }

    fn points(&self, vnodes: u64) -> Vec<u64> {
        let points_for =
            |&weight: &f64| if weight > 0.0 { ((vnodes as f64 * weight).round() as u64).max(1) } else { 0 };
        self.weights.iter().map(points_for).collect()
    }

    fn draw(&self, vnodes: u64) -> Vec<Vec<f64>> {
        let points = self.points(vnodes);
        let task = |index| {
            let mut rng = Trial::new(self.seed, index).rng(Purpose::RandomRings);
            let mut rings = RandomRings::new(&points, &self.racks, self.copies);
            (0..DRAWS_PER_TASK).map(move |_| rings.draw(&mut rng))
        };
        (0..self.draws / DRAWS_PER_TASK).into_par_iter().flat_map_iter(task).collect()
    }

    /// Returns, for each node, the mean of `value` over the finest rings and over the nodes that are like it.
    /// Nodes are alike if they have one weight, and their racks have one weight and data centre.
    fn pooled_mean(&self, value: impl Fn(usize, f64) -> f64) -> Vec<f64> {
        let Racks { rack_of, datacenter_of } = &self.racks;
        let mut rack_weights = vec![0.0; self.racks.rack_count()];
        for (&rack, weight) in rack_of.iter().zip(&self.weights) {
            rack_weights[rack as usize] += weight;
        }
        let class_of = |node: usize| {
            (
                self.weights[node].to_bits(),
                rack_weights[rack_of[node] as usize].to_bits(),
                datacenter_of[node],
            )
        };
        let mut sums: HashMap<_, (f64, f64)> = HashMap::new();
        for node in 0..self.weights.len() {
            let (sum, count) = sums.entry(class_of(node)).or_default();
            *sum += self.finest.iter().map(|shares| value(node, shares[node])).sum::<f64>();
            *count += self.finest.len() as f64;
        }
        (0..self.weights.len()).map(|node| sums[&class_of(node)]).map(|(sum, count)| sum / count).collect()
    }

    /// Returns the shares on a ring of very many points. Unequal racks or weights keep them from the fair ones.
    pub fn shares_in_the_limit(&self) -> Vec<f64> {
        self.pooled_mean(|_, share| share)
    }

    /// Returns each node's share in each draw.
    pub fn shares(&self, vnodes: u64) -> Vec<Vec<f64>> {
        if vnodes < self.finest_vnodes {
            return self.draw(vnodes);
        }
        // A share is skewed, but its cube root is all but normal (Wilson and Hilferty), so that is narrowed.
        let limit = self.shares_in_the_limit();
        let narrowing = (self.finest_vnodes as f64 / vnodes as f64).sqrt();
        let root =
            |node: usize, share: f64| if limit[node] > 0.0 { (share / limit[node]).cbrt() } else { 1.0 };
        let mean_root = self.pooled_mean(root);
        let narrowed = |(node, &share): (usize, &f64)| {
            let centre = 1.0 - (1.0 - mean_root[node]) * narrowing.powi(2);
            limit[node] * (centre + (root(node, share) - mean_root[node]) * narrowing).powi(3)
        };
        self.finest.par_iter().map(|shares| shares.iter().enumerate().map(narrowed).collect()).collect()
    }
}
