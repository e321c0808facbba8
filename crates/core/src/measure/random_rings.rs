//! What the nodes hold on a ring of random points, when each arc has several copies. No closed form gives that.

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use rand_distr::Exp1;

use crate::cluster::Racks;
use crate::placement::RingWalk;

/// Random rings are all the rings with a given count of points on each node.
pub struct RandomRings<'a> {
    /// The owner of each point.
    owners: Vec<u32>,
    walk: RingWalk<'a>,
    nodes: usize,
}

impl<'a> RandomRings<'a> {
    pub fn new(points: &[u64], racks: &'a Racks, copies: usize) -> Self {
        let owners = (0..).zip(points).flat_map(|(node, &count)| std::iter::repeat_n(node, count as usize));
        let owners: Vec<_> = owners.collect();
        Self { walk: RingWalk::new(racks, copies, &owners), owners, nodes: points.len() }
    }

    /// Returns each node's share of all the copies on one ring.
    ///
    /// Nothing is sorted: random points are the owners in a random order, with exponential arcs between them.
    pub fn draw(&mut self, rng: &mut impl Rng) -> Vec<f64> {
        self.owners.shuffle(rng);
        let mut held = vec![0.0; self.nodes];
        self.walk.for_each_arc(&self.owners, |_, holders| {
            let length: f64 = rng.sample(Exp1);
            for &node in holders {
                held[node as usize] += length;
            }
        });
        let total: f64 = held.iter().sum();
        held.iter().map(|held| held / total).collect()
    }
}
