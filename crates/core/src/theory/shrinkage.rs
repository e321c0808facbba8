//! What sampled counts say of the rates behind them.
//!
//! The highest of many small counts are mostly lucky, so a plan that takes them at their word moves less
//! load than it thinks. Here the counts themselves show how the rates are distributed, and each count is
//! read in that light. This is empirical Bayes, with the prior of Kiefer and Wolfowitz.

use std::collections::BTreeMap;

/// A larger count is within a few percent of its rate, and is taken as it is.
const LARGEST_SHRUNK: u64 = 2000;
/// Counts up to this one shape the prior, so that it does not end at those that are shrunk.
const LARGEST_FITTED: u64 = 2400;
/// The prior is fitted in this many rounds. To stop early keeps it smooth.
const ROUNDS: usize = 60;

/// A belief is the mean and the variance of a rate, given its count.
#[derive(Clone, Copy, Debug, Default)]
pub struct Belief {
    pub mean: f64,
    pub variance: f64,
}

/// Returns a belief for each Poisson count.
pub fn beliefs(counts: &[u64]) -> Vec<Belief> {
    let mut frequencies: BTreeMap<u64, f64> = BTreeMap::new();
    for &count in counts.iter().filter(|&&count| count <= LARGEST_FITTED) {
        *frequencies.entry(count).or_default() += 1.0;
    }
    let rates = candidate_rates(frequencies.keys().last().copied().unwrap_or(0));
    let likelihoods: BTreeMap<u64, Vec<f64>> =
        frequencies.keys().map(|&count| (count, likelihoods_of(count, &rates))).collect();

    let mut prior = vec![1.0; rates.len()];
    for _ in 0..ROUNDS {
        let mut next = vec![0.0; rates.len()];
        for (count, frequency) in &frequencies {
            for (sum, chance) in next.iter_mut().zip(posterior(&prior, &likelihoods[count])) {
                *sum += frequency * chance;
            }
        }
        prior = next;
    }

    let mut by_count = BTreeMap::new();
    for (&count, likelihoods) in likelihoods.range(..=LARGEST_SHRUNK) {
        let chances = posterior(&prior, likelihoods);
        let mean: f64 = chances.iter().zip(&rates).map(|(chance, rate)| chance * rate).sum();
        let variance = chances.iter().zip(&rates).map(|(chance, rate)| chance * (rate - mean).powi(2)).sum();
        by_count.insert(count, Belief { mean, variance });
    }
    let as_counted = |count: u64| Belief { mean: count as f64, variance: count as f64 };
    counts.iter().map(|count| by_count.get(count).copied().unwrap_or(as_counted(*count))).collect()
}

/// The square root of a Poisson count has a spread of one half, so even steps in that are fine enough everywhere.
fn candidate_rates(largest_count: u64) -> Vec<f64> {
    let below_one = (1..=28).rev().map(|step| libm::exp2(-0.5 * f64::from(step)));
    let from_one = (4..).map(|step| (0.25 * f64::from(step)).powi(2));
    below_one.chain(from_one.take_while(|&rate| rate.sqrt() <= (largest_count as f64).sqrt() + 1.0)).collect()
}

/// Returns the likelihood of each rate, as a share of the highest that any rate could have.
fn likelihoods_of(count: u64, rates: &[f64]) -> Vec<f64> {
    let count = count as f64;
    let log_ratio =
        |rate: f64| if count == 0.0 { -rate } else { count * libm::log(rate / count) + count - rate };
    rates.iter().map(|&rate| libm::exp(log_ratio(rate))).collect()
}

fn posterior(prior: &[f64], likelihoods: &[f64]) -> Vec<f64> {
    let joint = || prior.iter().zip(likelihoods).map(|(prior, likelihood)| prior * likelihood);
    let total: f64 = joint().sum();
    joint().map(|chance| chance / total).collect()
}

/// Returns the mean of the largest of independent normal values.
pub fn mean_of_largest(values: &[Belief]) -> f64 {
    const STEPS: u32 = 400;
    const FAR: f64 = 6.0;
    let furthest = |spreads: f64| {
        values.iter().map(|value| value.mean + spreads * value.variance.sqrt()).fold(f64::MIN, f64::max)
    };
    let low = furthest(-FAR);
    let high = furthest(FAR);
    let step = (high - low) / f64::from(STEPS);
    let chance_below = |value: &Belief, level: f64| {
        0.5 * libm::erfc((value.mean - level) / (2.0 * value.variance).sqrt().max(f64::MIN_POSITIVE))
    };
    let mut mean = low;
    for index in 0..STEPS {
        let level = low + step * (f64::from(index) + 0.5);
        mean += step * (1.0 - values.iter().map(|value| chance_below(value, level)).product::<f64>());
    }
    mean
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_distr::{Distribution, Gamma, Poisson};

    use super::*;

    /// Under rates from Gamma(shape, scale 1), a count c has the mean (shape + c) / 2, and half that variance.
    #[test]
    fn rates_from_a_gamma_law_get_its_closed_form() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for shape in [2.0_f64, 50.0] {
            let mut draw = || {
                let rate = Gamma::new(shape, 1.0).unwrap().sample(&mut rng);
                Poisson::new(rate).unwrap().sample(&mut rng) as u64
            };
            let counts: Vec<u64> = (0..50_000).map(|_| draw()).collect();
            let beliefs = beliefs(&counts);
            for count in [shape / 2.0 + shape / 4.0, shape, shape + shape.sqrt()].map(|count| count as u64) {
                let belief = beliefs[counts.iter().position(|&each| each == count).unwrap()];
                let mean = (shape + count as f64) / 2.0;
                assert!((belief.mean / mean - 1.0).abs() < 0.03, "{count}: {belief:?}");
                assert!((belief.variance / (mean / 2.0) - 1.0).abs() < 0.15, "{count}: {belief:?}");
            }
        }
    }

    #[test]
    fn the_larger_of_two_standard_normals_has_the_mean_one_over_root_pi() {
        let standard = Belief { mean: 0.0, variance: 1.0 };
        assert!((mean_of_largest(&[standard; 2]) - std::f64::consts::PI.sqrt().recip()).abs() < 1e-4);
        assert_eq!(mean_of_largest(&[standard, Belief { mean: 9.0, variance: 0.0 }]), 9.0);
    }
}
