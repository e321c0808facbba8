//! The balance that a sound hash gives on average.

use statrs::function::gamma::{checked_gamma_ur, ln_gamma};

use crate::vector::Vectors;

/// A `Share` is one node's share of a measure, as a random variable with this mean and variance.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    pub mean: f64,
    pub variance: f64,
}

impl Share {
    pub fn fixed(mean: f64) -> Self {
        Self { mean, variance: 0.0 }
    }

    /// Returns the space that `points` of a ring's `total` own, which is Beta(points, total - points).
    pub fn on_ring(points: u64, total: u64) -> Self {
        let mean = points as f64 / total as f64;
        Self { mean, variance: mean * (1.0 - mean) / (total as f64 + 1.0) }
    }

    /// Turns a share of the space into a share of keys that are hashed independently. `collision` is the
    /// sum of the squares of the keys' own shares.
    pub fn under_keys(self, collision: f64) -> Self {
        let spread_of_one_key = (self.mean * (1.0 - self.mean) - self.variance).max(0.0);
        Self { variance: self.variance + spread_of_one_key * collision, ..self }
    }

    /// Returns the expected square of the distance from `fair`.
    pub fn squared_error(self, fair: f64) -> f64 {
        self.variance + (self.mean - fair).powi(2)
    }
}

/// Returns the shares of equal nodes that are dealt `buckets` as evenly as they go.
pub fn dealt_shares(buckets: u128, nodes: usize) -> impl Iterator<Item = f64> {
    let each = buckets / nodes as u128;
    let extra = buckets % nodes as u128;
    (0..nodes as u128).map(move |node| (each + u128::from(node < extra)) as f64 / buckets as f64)
}

/// Returns the mean cv of equal nodes whose loads are near normal. Of the expected cv², `fixed` is
/// the same in every trial and `random` is not.
///
/// The cv then follows a chi law (by Patnaik's approximation, if part is fixed), whose
/// mean is below its root mean square: by 11% at 3 nodes, and 3% at 10.
pub fn mean_cv(fixed: f64, random: f64, nodes: usize) -> f64 {
    let rms = (fixed + random).sqrt();
    let degrees = (nodes as f64 - 1.0) * (fixed + random).powi(2) / (random * (random + 2.0 * fixed));
    if !(1.0..1e6).contains(&degrees) {
        return rms;
    }
    rms * (2.0 / degrees).sqrt() * (ln_gamma((degrees + 1.0) / 2.0) - ln_gamma(degrees / 2.0)).exp()
}

/// Returns the mean max/mean of the space on a ring of equal nodes. It is the mean of the largest of
/// `nodes` Gamma(`vnodes`) variables, over `vnodes`.
pub fn ring_max_mean(nodes: usize, vnodes: u64) -> f64 {
    /// Simpson's rule needs an even number of steps. This many keep the relative error under 0.001%.
    const STEPS: usize = 96;
    if nodes == 1 {
        return 1.0;
    }
    // The mean is the integral of the chance that the largest exceeds x. That chance is all but 1
    // below `low`, and all but 0 above `high`.
    let count = nodes as f64;
    let shape = vnodes as f64;
    let tail_exponent = 25.0 + count.ln();
    let low = (shape - 6.0 * shape.sqrt()).max(0.0);
    let high = shape + (2.0 * tail_exponent * shape).sqrt() + tail_exponent;

    // The largest of many is sharply peaked, so the grid is refined as the count grows.
    let steps = STEPS * (1 + nodes.ilog10() as usize / 2) * if vnodes < 10 { 4 } else { 1 };
    let width = (high - low) / steps as f64;
    let grid: Vec<f64> = (0..=steps).map(|step| low + width * step as f64).collect();
    let mut area = 0.0;
    for (step, one_exceeds) in gamma_tails(vnodes, &grid).into_iter().enumerate() {
        // This is 1 - (1 - p)^count, in a form that keeps its precision when p is tiny.
        let any_exceeds = -(count * (-one_exceeds).ln_1p()).exp_m1();
        area += simpson_weight(step, steps) * any_exceeds;
    }
    (low + area * width / 3.0) / shape
}

fn simpson_weight(step: usize, steps: usize) -> f64 {
    if step == 0 || step == steps {
        1.0
    } else if step % 2 == 1 {
        4.0
    } else {
        2.0
    }
}

/// Returns the chance that Gamma(`shape`) exceeds each of `xs`, which ascend.
fn gamma_tails(shape: u64, xs: &[f64]) -> Vec<f64> {
    /// Past this, e^x overflows.
    const LARGEST_EXPONENT: f64 = 700.0;
    if xs[xs.len() - 1] > LARGEST_EXPONENT {
        return xs.iter().map(|&x| checked_gamma_ur(shape as f64, x).unwrap_or(1.0)).collect();
    }
    // For a whole shape it is a Poisson sum, which Horner's rule finds for every x at once.
    let mut sums = Vec::with_capacity(xs.len() + LANES);
    for xs in xs.chunks(LANES) {
        let mut lanes = [0.0; LANES];
        lanes[..xs.len()].copy_from_slice(xs);
        sums.extend(Vectors::best().run(
            #[inline(always)]
            || poisson_sums(shape, &lanes),
        ));
    }
    sums.iter().zip(xs).map(|(sum, x)| (sum * (-x).exp()).min(1.0)).collect()
}

/// This many sums fit in the registers together.
const LANES: usize = 56;

/// Returns the first `terms` of the series of e^x, for each x.
#[inline(always)]
fn poisson_sums(terms: u64, xs: &[f64; LANES]) -> [f64; LANES] {
    let mut sums = [1.0; LANES];
    for term in (1..terms as i32).rev() {
        let reciprocal = 1.0 / f64::from(term);
        for lane in 0..LANES {
            sums[lane] = 1.0 + sums[lane] * xs[lane] * reciprocal;
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near(actual: f64, expected: f64, relative: f64) {
        assert!((actual / expected - 1.0).abs() < relative, "{actual} is not {expected}");
    }

    #[test]
    fn one_point_a_node_gives_the_harmonic_number() {
        for nodes in [1, 2, 10, 99, 1000, 100_000] {
            assert_near(ring_max_mean(nodes, 1), (1..=nodes).map(|k| 1.0 / k as f64).sum(), 1e-5);
        }
    }

    #[test]
    fn two_nodes_give_the_mean_distance_of_a_beta_from_a_half() {
        for vnodes in [2, 10, 400, 100_000] {
            let v = vnodes as f64;
            let central_binomial = (ln_gamma(2.0 * v + 1.0) - 2.0 * ln_gamma(v + 1.0) - v * 4f64.ln()).exp();
            assert_near(ring_max_mean(2, vnodes), 1.0 + central_binomial, 1e-5);
        }
    }

    /// Mean cv, rms cv and mean max/mean of sampled Dirichlet shares, good to 0.3%.
    #[test]
    fn the_ring_forms_match_sampled_rings() {
        for (nodes, vnodes, cv, rms, max_mean) in [
            (3, 10, 0.22621, 0.25393, 1.2733),
            (10, 160, 0.07291, 0.07497, 1.1251),
            (100, 32, 0.17541, 0.17586, 1.4999),
        ] {
            let share = Share::on_ring(vnodes, vnodes * nodes as u64);
            let form = share.squared_error(1.0 / nodes as f64).sqrt() * nodes as f64;
            assert_near(form, rms, 0.003);
            assert_near(mean_cv(0.0, form * form, nodes), cv, 0.006);
            assert_near(ring_max_mean(nodes, vnodes), max_mean, 0.003);
        }
    }

    #[test]
    fn layout_and_keys_add_as_squares() {
        let layout = 9.0 / 1601.0;
        let collision = 0.00702;
        let cv_squared = Share::on_ring(160, 1600).under_keys(collision).squared_error(0.1) * 100.0;
        assert_near(cv_squared, layout + (9.0 - layout) * collision, 1e-12);
    }

    #[test]
    fn slots_round_by_one() {
        let shares: Vec<f64> = dealt_shares(16384, 1000).collect();
        assert_eq!((shares[383], shares[384]), (17.0 / 16384.0, 16.0 / 16384.0));
    }

    #[test]
    fn an_unfair_mean_adds_its_square() {
        assert_near(Share { mean: 0.3, variance: 0.01 }.squared_error(0.1), 0.05, 1e-12);
    }

    /// Four nodes have three degrees of freedom, where the noncentral chi law has a closed mean.
    #[test]
    fn the_mean_cv_of_an_uneven_layout_is_that_of_a_noncentral_chi() {
        for offset in [0.5f64, 1.0, 2.0, 6.0] {
            let exact = (2.0 / std::f64::consts::PI).sqrt() * (-offset * offset / 2.0).exp()
                + (offset + 1.0 / offset) * libm::erf(offset / 2f64.sqrt());
            assert_near(mean_cv(offset * offset, 3.0, 4), exact, 0.004);
        }
    }

    #[test]
    fn the_largest_of_many_matches_a_much_finer_sum() {
        for (nodes, vnodes) in [(10, 10), (1000, 9), (100_000, 10), (100_000, 160), (100_000, 1000)] {
            let shape = vnodes as f64;
            let step = (vnodes as f64).sqrt() / 200.0;
            let any_exceeds = |x: f64| 1.0 - statrs::function::gamma::gamma_lr(shape, x).powi(nodes);
            let area: f64 = (0..12_000).map(|at| step * any_exceeds((f64::from(at) + 0.5) * step)).sum();
            assert_near(ring_max_mean(nodes as usize, vnodes), area / shape, 1e-5);
        }
    }
}
