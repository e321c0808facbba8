//! Zipf's law as whole numbers, the same to the last bit on every platform.
//!
//! A rank's term is `libm`'s power of it, which is portable and slow. A short series finds most terms to
//! within a few bits, and the power is taken only where those bits could change the outcome.

use rayon::prelude::*;

/// One power serves this many ranks.
const BLOCK: usize = 64;
/// An estimate is nearer to its term than this part of it.
const TOLERANCE: f64 = 8.0 * f64::EPSILON;

/// Returns each rank's part of `total`, rounded down.
pub(super) fn odds(keys: usize, exponent: f64, total: f64) -> Vec<u64> {
    let law = Law::new(exponent);
    let mut estimates = vec![0.0; keys];
    estimates.par_chunks_mut(BLOCK).enumerate().for_each(|(block, terms)| law.estimate(block * BLOCK, terms));
    // The smallest terms are added first, which loses least to rounding.
    let mut sum = 0.0;
    for (index, &estimate) in estimates.iter().enumerate().rev() {
        sum = law.outcome(index, estimate, |term| sum + term);
    }
    let scale = total / sum;
    // The odds are below 2^63, and a signed conversion is the quicker.
    let odds_of = |(index, estimate)| law.outcome(index, estimate, |term| (term * scale) as i64) as u64;
    estimates.into_iter().enumerate().map(odds_of).collect()
}

struct Law {
    exponent: f64,
    /// The binomial series of (1 + x)^-exponent, from x^1 on.
    series: [f64; 6],
    /// From this index on, a block is so short beside its rank that the series' later terms are under 2^-54.
    first_estimated: usize,
}

impl Law {
    fn new(exponent: f64) -> Self {
        let mut coefficient = 1.0;
        let series = std::array::from_fn(|power| {
            coefficient *= -(exponent + power as f64) / (power + 1) as f64;
            coefficient
        });
        Self { exponent, series, first_estimated: ((exponent + 7.0) * (64 * BLOCK) as f64) as usize }
    }

    fn term(&self, index: usize) -> f64 {
        libm::pow(index as f64 + 1.0, -self.exponent)
    }

    /// Fills in the terms of one block, which starts at the index `start`.
    fn estimate(&self, start: usize, terms: &mut [f64]) {
        if start < self.first_estimated {
            for (index, term) in (start..).zip(terms) {
                *term = self.term(index);
            }
            return;
        }
        let first_term = self.term(start);
        let step = 1.0 / (start as f64 + 1.0);
        for (offset, term) in (0..BLOCK as i32).zip(terms) {
            let x = f64::from(offset) * step;
            let beyond_first = self.series.iter().rev().fold(0.0, |sum, coefficient| (sum + coefficient) * x);
            *term = first_term + first_term * beyond_first;
        }
    }

    /// Returns what `function`, which must never fall, makes of the exact term.
    #[inline]
    fn outcome<T: PartialEq>(&self, index: usize, estimate: f64, function: impl Fn(f64) -> T) -> T {
        if index < self.first_estimated {
            return function(estimate);
        }
        let least = function(estimate * (1.0 - TOLERANCE));
        if least == function(estimate * (1.0 + TOLERANCE)) { least } else { function(self.term(index)) }
    }
}

#[test]
fn the_odds_are_those_of_the_powers_to_the_last_bit() {
    let total = 2f64.powi(62);
    for (keys, exponent) in [
        (1, 1.0),
        (1_000_000, 0.99),
        (100_001, 0.0),
        (200_000, 0.3),
        (300_000, 3.0),
        (400_000, 60.0),
        (5000, 1e6),
    ] {
        let terms: Vec<f64> = (1..=keys).map(|rank| libm::pow(rank as f64, -exponent)).collect();
        let scale = total / terms.iter().rev().sum::<f64>();
        let plain: Vec<_> = terms.iter().map(|term| (term * scale) as u64).collect();
        assert!(odds(keys, exponent, total) == plain, "{keys} keys at {exponent}");
    }
}
