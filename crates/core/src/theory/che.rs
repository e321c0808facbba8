//! Che's approximation (Che, Tung and Wang, 2002): an LRU cache under independent requests holds each item for one
//! and the same time after its last use.

/// Returns the chance that a request for each key misses a cache of `items`. The keys' `chances` may be in any unit.
pub fn miss_chances(chances: &[f64], items: f64) -> impl Iterator<Item = f64> {
    let time = characteristic_time(chances, items);
    chances.iter().map(move |&chance| if chance > 0.0 { libm::exp(-chance * time) } else { 1.0 })
}

/// Returns the sum of each key's chance of being asked for and missed.
pub fn misses(chances: &[f64], items: f64) -> f64 {
    chances.iter().zip(miss_chances(chances, items)).map(|(chance, miss)| chance * miss).sum()
}

/// Returns the time in which `items` distinct keys are expected to be asked for.
fn characteristic_time(chances: &[f64], items: f64) -> f64 {
    if chances.iter().filter(|&&chance| chance > 0.0).count() as f64 <= items {
        return f64::INFINITY;
    }
    // The count of distinct keys is concave in time, so Newton's method climbs to the root from below.
    let mut time = 0.0;
    for _ in 0..200 {
        let (mut distinct, mut slope) = (0.0, 0.0);
        for &chance in chances {
            let unasked = libm::exp(-chance * time);
            distinct += 1.0 - unasked;
            slope += chance * unasked;
        }
        let step = (items - distinct) / slope;
        time += step;
        if step <= 1e-5 * time {
            break;
        }
    }
    time
}

#[cfg(test)]
mod tests {
    use super::*;

    fn zipf(keys: usize, exponent: f64) -> Vec<f64> {
        let terms: Vec<f64> = (1..=keys).map(|rank| (rank as f64).powf(-exponent)).collect();
        let sum: f64 = terms.iter().sum();
        terms.iter().map(|term| term / sum).collect()
    }

    #[test]
    fn equal_keys_miss_as_often_as_they_do_not_fit() {
        assert!((misses(&[0.001; 1000], 250.0) - 0.75).abs() < 1e-9);
        assert_eq!(misses(&[0.001; 1000], 1000.0), 0.0);
    }

    /// The figures are from a separate program, which finds the time by bisection.
    #[test]
    fn a_million_zipf_keys_have_the_known_miss_ratios() {
        let chances = zipf(1_000_000, 0.99);
        for (items, expected) in [(1e3, 0.6164), (1e4, 0.4338), (1e5, 0.2337)] {
            assert!((misses(&chances, items) - expected).abs() < 5e-5, "{items}");
        }
    }
}
