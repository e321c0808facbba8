//! The odds of each rank under Zipf's law, as the test's `plain` defines them.
//!
//! A power costs more than all else that a sweep does with a key, and rounding then discards its low
//! bits. So terms are estimated by a series, and a true power is taken only where the estimate's error
//! could change the rounded result. The odds are the same to the bit.

use rayon::prelude::*;

/// Probabilities are whole parts of this, so that their sums are exact in any order.
pub(super) const CERTAINTY: f64 = (1u64 << 62) as f64;
/// Bounds an estimate's relative error. Two powers and the series are each off by one or two last places.
const DOUBT: f64 = 16.0 * f64::EPSILON;
/// Within a stretch, each term of the series is under 1/128 of the one before.
const SERIES_TERMS: usize = 8;
/// Past this exponent a term may underflow, and its error has no relative bound.
const STEEPEST: f64 = 10.0;
const PIECE: usize = 1 << 16;

pub(super) fn zipf(keys: usize, exponent: f64) -> Vec<u64> {
    // The bits of each term at first, so that one allocation serves.
    let mut odds = vec![0; keys];
    odds.par_chunks_mut(PIECE)
        .enumerate()
        .for_each(|(piece, terms)| estimate(piece * PIECE, exponent, terms));
    let add = |sum, (index, &bits)| settle(bits, index, exponent, |term| sum + term);
    let scale = CERTAINTY / odds.iter().enumerate().rev().fold(0.0, add);
    odds.par_chunks_mut(PIECE).enumerate().for_each(|(piece, odds)| {
        for (index, bits) in (piece * PIECE..).zip(odds) {
            *bits = settle(*bits, index, exponent, |term| (term * scale) as i64) as u64;
        }
    });
    odds
}

/// libm gives the same bits on every platform; the standard library need not.
fn term(index: usize, exponent: f64) -> f64 {
    libm::pow(index as f64 + 1.0, -exponent)
}

/// What `rounding`, which never decreases, makes of the true term.
#[inline]
fn settle<T: PartialEq>(estimate: u64, index: usize, exponent: f64, rounding: impl Fn(f64) -> T) -> T {
    let [low, high] = [1.0 - DOUBT, 1.0 + DOUBT].map(|factor| rounding(f64::from_bits(estimate) * factor));
    if low == high { low } else { rounding(term(index, exponent)) }
}

/// Each stretch of ranks is its first term times the binomial series of (1 + x)^-exponent.
fn estimate(mut index: usize, exponent: f64, mut terms: &mut [u64]) {
    let mut series = [1.0; SERIES_TERMS];
    for power in 1..SERIES_TERMS {
        series[power] = -series[power - 1] * (exponent + (power - 1) as f64) / power as f64;
    }
    while !terms.is_empty() {
        let (rank, first) = (index as f64 + 1.0, term(index, exponent));
        let reach = if exponent > STEEPEST { 0.0 } else { rank / (128.0 * exponent.max(1.0)) };
        let (stretch, rest) = terms.split_at_mut((reach as usize).clamp(1, terms.len()));
        let step = rank.recip();
        for (bits, offset) in stretch.iter_mut().zip(0..i32::MAX) {
            let x = f64::from(offset) * step;
            *bits = (first * series.iter().rev().fold(0.0, |sum, factor| sum * x + factor)).to_bits();
        }
        (index, terms) = (index + stretch.len(), rest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXPONENTS: [f64; 11] = [0.0, 1e-9, 0.3, 0.8, 0.99, 1.0, 1.2, 2.0, 10.0, 70.0, 1e6];

    fn plain(keys: usize, exponent: f64) -> Vec<u64> {
        let terms = Vec::from_iter((1..=keys).map(|rank| libm::pow(rank as f64, -exponent)));
        let scale = CERTAINTY / terms.iter().rev().sum::<f64>();
        terms.into_iter().map(|term| (term * scale) as u64).collect()
    }

    #[test]
    fn the_odds_are_those_of_a_power_for_each_key() {
        for exponent in EXPONENTS {
            for keys in [1, 300, 200_001] {
                assert!(zipf(keys, exponent) == plain(keys, exponent), "{keys} keys at {exponent}");
            }
        }
    }

    #[test]
    fn estimates_stay_well_within_their_bound() {
        for exponent in EXPONENTS {
            for start in [0, 1_000_000, 999_000_000] {
                let mut terms = vec![0; 20_000];
                estimate(start, exponent, &mut terms);
                for (index, bits) in (start..).zip(terms) {
                    let exact = term(index, exponent);
                    assert!(
                        (f64::from_bits(bits) - exact).abs() <= exact * DOUBT / 4.0,
                        "{index} at {exponent}"
                    );
                }
            }
        }
    }
}
