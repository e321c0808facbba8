//! How uneven a perfectly even scheme looks, because it is measured with a finite number of keys.
//!
//! K keys that fall independently on a perfectly even layout still load the nodes unevenly. A node with share f has
//! a variance of K f (1 − f), from which the cv follows. The mean max/mean is that of the largest of
//! independent Poisson counts; a test holds its excess over 1 to within 5% of keys thrown at random. On 1,000 nodes
//! with 100,000 keys it is 1.34, whatever the scheme.
//!
//! The floor is a mean, and not a bound: `bounded`, or a hash that happens to deal sequential keys evenly, goes
//! below it. Charts leave it out where the weights are not known: after a change to a nodes file, in a scenario
//! with unequal weights, past 200 different weights, and for files in a results folder of 0.1.

use statrs::function::erf::erfc;
use statrs::function::gamma::checked_gamma_ur;

use super::balance::mean_cv;

/// Above this mean, a Poisson count is taken through Wilson and Hilferty's cube root.
const LARGE_MEAN: f64 = 1000.0;
const INTEGRATION_STEPS: u32 = 1000;

/// A group is all the live nodes of one weight.
#[derive(Clone, Copy)]
pub struct Group {
    pub weight: f64,
    pub nodes: u64,
}

/// A sampling is some keys that fall independently on nodes, in proportion to their weights.
pub struct Sampling {
    keys: f64,
    /// The weights add up to 1 over all the nodes.
    groups: Vec<Group>,
}

impl Sampling {
    pub fn new(keys: u64, groups: &[Group]) -> Self {
        let total: f64 = groups.iter().map(|group| group.weight * group.nodes as f64).sum();
        let groups = groups.iter().map(|&group| Group { weight: group.weight / total, ..group }).collect();
        Self { keys: keys as f64, groups }
    }

    fn nodes(&self) -> u64 {
        self.groups.iter().map(|group| group.nodes).sum()
    }

    fn mean_over_nodes(&self, of_share: impl Fn(f64) -> f64) -> f64 {
        self.groups.iter().map(|group| group.nodes as f64 * of_share(group.weight)).sum::<f64>()
            / self.nodes() as f64
    }

    pub fn variance(&self) -> f64 {
        self.mean_over_nodes(|share| self.keys * share * (1.0 - share))
    }

    pub fn cv(&self) -> f64 {
        mean_cv(0.0, self.mean_over_nodes(|share| (1.0 - share) / (share * self.keys)), self.nodes() as usize)
    }

    /// The counts are taken as independent and Poisson. Their total then varies too, but that lifts
    /// all nodes as often as it lowers them, and leaves the mean of the largest all but unchanged.
    pub fn max_mean(&self) -> f64 {
        if self.nodes() == 1 {
            return 1.0;
        }
        let fewest_due = self.keys * self.groups.iter().map(|group| group.weight).fold(1.0, f64::min);
        let low = (1.0 - 6.0 / fewest_due.sqrt()).max(0.0);
        let high = 1.0 + 8.0 / fewest_due.sqrt() + 8.0 / fewest_due;
        let step = (high - low) / f64::from(INTEGRATION_STEPS);
        let mut mean = low;
        for index in 0..INTEGRATION_STEPS {
            mean += step * self.chance_above(low + step * (f64::from(index) + 0.5));
        }
        mean.max(1.0)
    }

    /// Returns the chance that some node holds more than `ratio` times its share.
    fn chance_above(&self, ratio: f64) -> f64 {
        let none_above = |group: &Group| {
            let due = self.keys * group.weight;
            poisson_at_most((ratio * due).floor(), due).powf(group.nodes as f64)
        };
        1.0 - self.groups.iter().map(none_above).product::<f64>()
    }
}

fn poisson_at_most(count: f64, mean: f64) -> f64 {
    let shape = count + 1.0;
    if mean <= LARGE_MEAN {
        return checked_gamma_ur(shape, mean).unwrap_or(1.0);
    }
    let z = ((mean / shape).cbrt() - 1.0 + 1.0 / (9.0 * shape)) * 3.0 * shape.sqrt();
    0.5 * erfc(z / std::f64::consts::SQRT_2)
}

#[test]
fn the_forms_match_keys_that_are_thrown_at_random() {
    use rand::{RngExt, SeedableRng};

    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    // Each case has the keys, the nodes of weight 1, and those of weight 3.
    for (keys, light, heavy) in [(400, 2, 0), (20_000, 5, 0), (10_000, 100, 0), (100, 400, 0), (5000, 6, 4)] {
        let owners: Vec<_> = (0..light).chain((light..light + heavy).flat_map(|node| [node; 3])).collect();
        let due = |node: usize| keys as f64 * if node < light { 1.0 } else { 3.0 } / owners.len() as f64;
        let trials = 2000;
        let nodes = (light + heavy) as f64;
        let mut sums = [0.0; 3];
        for _ in 0..trials {
            let mut counts = vec![0.0; light + heavy];
            for _ in 0..keys {
                counts[owners[rng.random_range(0..owners.len())]] += 1.0;
            }
            let excesses = || counts.iter().enumerate().map(|(node, count)| (count - due(node), due(node)));
            sums[0] += excesses().map(|(excess, due)| excess / due).fold(0.0, f64::max);
            sums[1] += (excesses().map(|(excess, due)| (excess / due).powi(2)).sum::<f64>() / nodes).sqrt();
            sums[2] += excesses().map(|(excess, _)| excess * excess).sum::<f64>() / nodes;
        }
        let groups =
            [(1.0, light), (3.0, heavy)].map(|(weight, nodes)| Group { weight, nodes: nodes as u64 });
        let sampling = Sampling::new(keys, &groups);
        for (form, sum) in
            [sampling.max_mean() - 1.0, sampling.cv(), sampling.variance()].into_iter().zip(sums)
        {
            let thrown = sum / f64::from(trials);
            assert!((form / thrown - 1.0).abs() < 0.05, "{keys} keys on {nodes}: {form} against {thrown}");
        }
    }
}
