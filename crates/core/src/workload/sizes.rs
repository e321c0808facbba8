//! The sizes of generated keys.

use std::sync::Arc;

use rand::RngExt;
use rand_distr::StandardNormal;
use statrs::distribution::{ContinuousCDF, Normal};

use super::measure::Measure;
use super::popularity::{Skew, Weights};
use crate::error::{Result, bail};
use crate::spec::{Options, byte_size};
use crate::trial::{Purpose, Trial};

/// With the limit on keys, these keep the sum of all sizes within 63 bits.
const MOST_MEAN: u64 = 1_000_000_000;
const MOST_SIGMA: f64 = 4.0;

/// Sizes are log-normal. Each key has one, whatever its popularity.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    keys: u64,
    mean: f64,
    /// The standard deviation of a size's natural logarithm.
    sigma: f64,
}

impl Sizes {
    /// Returns `None` if the keys are to have no sizes.
    pub(super) fn from_options(options: &mut Options, keys: u64) -> Result<Option<Self>> {
        if !options.is_given("bytes") {
            if options.is_given("bytes_sigma") {
                bail!("`bytes_sigma` is the spread of sizes around their mean; add that, as in bytes=1000");
            }
            return Ok(None);
        }
        let mean = options.read("bytes", |text| match byte_size(text)? {
            mean @ 1..=MOST_MEAN => Ok((mean, mean.to_string())),
            _ => bail!("use a mean size from 1 byte to 1GB"),
        })?;
        let sigma = options.read_or("bytes_sigma", "0", |text| {
            crate::spec::number(text, 0.0..=MOST_SIGMA).map(|sigma| (sigma, sigma.to_string()))
        })?;
        Ok(Some(Self { keys, mean: mean as f64, sigma }))
    }

    /// Returns the size that lies so many standard deviations from the median.
    fn at(self, deviations: f64) -> f64 {
        self.mean * libm::exp(self.sigma * deviations - self.sigma * self.sigma / 2.0)
    }

    pub(super) fn weights(self, trial: Trial) -> Weights {
        let mut rng = trial.rng(Purpose::Sizes);
        let sizes = (0..self.keys).map(|_| self.at(rng.sample(StandardNormal)).round().max(1.0) as u64);
        Weights { measure: Measure::Bytes, amounts: Arc::new(sizes.collect()), are_shares: false }
    }

    /// Returns `None` where a trial's keys are too few, or too small, to follow the moments of the law.
    pub(super) fn skew(self) -> Option<Skew> {
        let keys = self.keys as f64;
        let variance = self.sigma * self.sigma;
        let has_settled = 100.0 * libm::exp(4.0 * variance) <= keys && self.at(0.0) >= 100.0;
        if self.sigma > 0.0 && !has_settled {
            return None;
        }
        let total = keys * self.mean;
        // One key in all is expected to be above this size, so the biggest is expected to be no smaller.
        let biggest = self.at(Normal::standard().inverse_cdf(1.0 - 1.0 / keys.max(2.0)));
        Some(Skew { collision: libm::exp(variance) / keys, hottest: biggest / total, total })
    }
}

#[test]
fn sizes_have_the_mean_and_the_median_of_their_law() {
    let mut sizes =
        Sizes { keys: 200_001, mean: 1000.0, sigma: 1.0 }.weights(Trial::default()).amounts.to_vec();
    sizes.sort_unstable();
    let mean = sizes.iter().sum::<u64>() as f64 / sizes.len() as f64;
    // The median of a log-normal law is its mean times exp(-sigma² / 2).
    assert!((mean - 1000.0).abs() < 12.0 && sizes[100_000].abs_diff(607) < 8, "{mean} {}", sizes[100_000]);
}
