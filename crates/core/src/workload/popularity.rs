//! How requests fall on the keys, by rank.

use std::sync::{Arc, OnceLock};

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::{Binomial, Distribution};

use super::measure::Measure;
use super::zipf;
use crate::trial::{Purpose, Trial};

/// Probabilities are whole parts of this, so that their sums are exact in any order.
const CERTAINTY: f64 = (1u64 << 62) as f64;

/// Popularity is Zipf's law over a number of keys; exponent 0 is uniform.
#[derive(Debug)]
pub struct Popularity {
    keys: u64,
    exponent: f64,
    sampled_requests: Option<u64>,
    odds: OnceLock<Arc<Vec<u64>>>,
}

/// Weights are the amount of one measure that each key has, in one trial.
#[derive(Clone, Debug)]
pub struct Weights {
    pub measure: Measure,
    pub amounts: Arc<Vec<u64>>,
    /// Whether the amounts are probabilities, to be reported as shares of 1, rather than counts.
    pub are_shares: bool,
}

/// Skew is what theory needs to know of how a measure falls on the keys.
#[derive(Clone, Copy, Debug)]
pub struct Skew {
    /// The expected sum of the keys' squared shares.
    pub collision: f64,
    /// The hottest key's expected share.
    pub hottest: f64,
    /// The measure's total, in its own unit.
    pub total: f64,
}

impl Popularity {
    pub fn new(keys: u64, exponent: f64, sampled_requests: Option<u64>) -> Self {
        Self { keys, exponent, sampled_requests, odds: OnceLock::new() }
    }

    pub fn sampled_requests(&self) -> Option<u64> {
        self.sampled_requests
    }

    /// Returns the odds of each rank, which all trials share.
    pub fn odds(&self) -> &Arc<Vec<u64>> {
        if let Some(odds) = self.odds.get() {
            return odds;
        }
        let odds = zipf::odds(self.keys as usize, self.exponent, CERTAINTY);
        // Not computed inside this call: a thread that waits on parallel work may come here again.
        self.odds.get_or_init(|| Arc::new(odds))
    }

    pub fn weights(&self, trial: Trial) -> Weights {
        match self.sampled_requests {
            None => Weights { measure: Measure::Requests, amounts: self.odds().clone(), are_shares: true },
            Some(requests) => Weights {
                measure: Measure::Requests,
                amounts: multinomial(self.odds(), requests, trial),
                are_shares: false,
            },
        }
    }

    pub fn skew(&self) -> Skew {
        let odds = self.odds();
        let exact: f64 = odds.iter().rev().map(|&odds| (odds as f64 / CERTAINTY).powi(2)).sum();
        let requests = self.sampled_requests.map(|requests| requests as f64);
        Skew {
            collision: exact + requests.map_or(0.0, |requests| (1.0 - exact) / requests),
            hottest: odds[0] as f64 / CERTAINTY,
            total: requests.unwrap_or(1.0),
        }
    }
}

/// Each key draws its count from the requests still left, so the work is in keys, not requests.
fn multinomial(odds: &[u64], requests: u64, trial: Trial) -> Arc<Vec<u64>> {
    let mut rng = trial.rng(Purpose::Requests);
    let mut requests_left = requests;
    let mut odds_left = odds.iter().sum::<u64>();
    let mut counts = Vec::with_capacity(odds.len());
    for &own in odds {
        // Past the last key with any odds this is 0 / 0, and nothing is left to draw.
        let chance = own as f64 / odds_left as f64;
        let count = Binomial::new(requests_left, chance).map_or(0, |binomial| binomial.sample(&mut rng));
        counts.push(count);
        requests_left -= count;
        odds_left -= own;
    }
    Arc::new(counts)
}

/// Decides which keys are hot. The permutation depends only on the trial and the length.
///
/// It is rand's shuffle, step for step. Drawing a batch of partners before swapping lets the swaps
/// wait for memory together, which saves a quarter of a sweep under Zipf keys.
pub(super) fn shuffle_into_ranks<T>(values: &mut [T], trial: Trial) {
    /// Past this place, rand's shuffle draws one number for each value.
    const HEAD: usize = 1 << 17;
    const BATCH: usize = 256;
    let mut rng = trial.rng(Purpose::Popularity);
    let length = values.len();
    values[..length.min(HEAD)].shuffle(&mut rng);
    let mut partners = [0; BATCH];
    for start in (HEAD..length).step_by(BATCH) {
        let places = start..length.min(start + BATCH);
        for (place, partner) in places.clone().zip(&mut partners) {
            *partner = rng.random_range(..place as u32 + 1);
        }
        for (place, partner) in places.zip(partners) {
            values.swap(place, partner as usize);
        }
    }
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{ChiSquared, ContinuousCDF};

    use super::*;

    #[test]
    fn a_million_keys_at_0_99_have_the_known_skew() {
        let skew = Popularity::new(1_000_000, 0.99, None).skew();
        assert!((skew.collision - 0.00702).abs() < 5e-6 && (skew.hottest - 0.0650).abs() < 5e-5, "{skew:?}");
    }

    #[test]
    fn sampled_requests_add_up_at_any_size_and_skew() {
        for requests in [1, 1000, crate::limits::REQUESTS] {
            for exponent in [0.0, 1.0, 10.0, 1e6] {
                let weights = Popularity::new(5000, exponent, Some(requests)).weights(Trial::default());
                assert_eq!(weights.amounts.iter().sum::<u64>(), requests);
            }
        }
    }

    #[test]
    fn sampled_requests_follow_the_law() {
        let counts = Popularity::new(200, 1.0, Some(1_000_000)).weights(Trial::default()).amounts;
        let harmonic: f64 = (1..=200).map(|rank| 1.0 / f64::from(rank)).sum();
        let expected = (1..=200).map(|rank| 1e6 / f64::from(rank) / harmonic);
        let pearson: f64 =
            expected.zip(&*counts).map(|(mean, &count)| (count as f64 - mean).powi(2) / mean).sum();
        assert!((0.001..0.999).contains(&ChiSquared::new(199.0).unwrap().cdf(pearson)), "{pearson}");
    }

    #[test]
    fn the_shuffle_is_that_of_rand() {
        let mut ours: Vec<_> = (0..300_001u32).collect();
        let mut plain = ours.clone();
        shuffle_into_ranks(&mut ours, Trial::default());
        plain.shuffle(&mut Trial::default().rng(Purpose::Popularity));
        assert!(ours == plain);
    }

    #[test]
    fn the_hottest_key_changes_with_trial_and_seed() {
        let hottest = |seed, index| {
            let mut keys: Vec<u32> = (0..100_000).collect();
            shuffle_into_ranks(&mut keys, Trial::new(seed, index));
            keys[0]
        };
        assert!(hottest(1, 0) != hottest(1, 1) && hottest(1, 0) != hottest(2, 0));
    }
}
