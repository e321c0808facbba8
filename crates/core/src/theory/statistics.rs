//! Summaries over trials, which are the independent unit.

use std::cell::Cell;

use statrs::distribution::{ContinuousCDF, StudentsT};

/// This is the normal law's 97.5th percentile.
const Z_975: f64 = 1.959_963_984_540_054;

pub fn mean(values: &[f64]) -> f64 {
    // Measured from the first value, equal values give exactly themselves.
    values[0] + values.iter().map(|value| value - values[0]).sum::<f64>() / values.len() as f64
}

/// Returns Student's 95% interval for the mean; there is none from one value.
pub fn mean_interval(values: &[f64]) -> Option<(f64, f64)> {
    let t = t_975(values.len() - 1)?;
    let count = values.len() as f64;
    let mean = mean(values);
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
    let half_width = t * (variance / count).sqrt();
    Some((mean - half_width, mean + half_width))
}

/// Returns Wilson's 95% interval for the chance behind outcomes of 0 and 1.
pub fn wilson_interval(outcomes: &[f64]) -> (f64, f64) {
    let count = outcomes.len() as f64;
    let hits = outcomes.iter().sum::<f64>();
    let centre = hits + Z_975 * Z_975 / 2.0;
    let half_width = Z_975 * (hits * (count - hits) / count + Z_975 * Z_975 / 4.0).sqrt();
    let scale = count + Z_975 * Z_975;
    // Rounding must not lift the low end off zero, or the high end over one.
    let low = if hits == 0.0 { 0.0 } else { (centre - half_width) / scale };
    (low, ((centre + half_width) / scale).min(1.0))
}

/// Returns the 97.5th percentile of Student's t. Each thread remembers its last answer, since
/// finding one costs more than the rest of a summary row.
fn t_975(degrees: usize) -> Option<f64> {
    thread_local!(static LAST: Cell<(usize, Option<f64>)> = const { Cell::new((0, None)) });
    // statrs's inverse drifts at millions of degrees, where Fisher's expansion is exact enough.
    if degrees > 10_000 {
        return Some(Z_975 + (Z_975.powi(3) + Z_975) / (4.0 * degrees as f64));
    }
    let (last_degrees, last_answer) = LAST.get();
    if degrees == last_degrees {
        return last_answer;
    }
    let answer = StudentsT::new(0.0, 1.0, degrees as f64).ok().map(|law| law.inverse_cdf(0.975));
    LAST.set((degrees, answer));
    answer
}

/// Interpolates between the nearest two of `sorted`, as NumPy and R do by default.
pub fn quantile(sorted: &[f64], level: f64) -> f64 {
    let position = level * (sorted.len() - 1) as f64;
    let whole = position as usize;
    let fraction = position - whole as f64;
    let (below, above) = (sorted[whole], sorted[whole + usize::from(fraction > 0.0)]);
    below + (above - below) * fraction
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_sample_matches_the_t_table() {
        // The sample sd is sqrt(2.5), and t(0.975, 4) is 2.7764.
        let (low, high) = mean_interval(&[1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
        let reach = 2.7764 * 0.5f64.sqrt();
        assert!((low - (3.0 - reach)).abs() < 1e-4 && (high - (3.0 + reach)).abs() < 1e-4);
        assert_eq!(mean_interval(&[7.0]), None);
        assert_eq!(mean_interval(&[0.1; 3]), Some((0.1, 0.1)));
    }

    #[test]
    fn many_degrees_of_freedom_give_the_normal_quantile() {
        assert!((t_975(10_000).unwrap() - t_975(10_001).unwrap()).abs() < 1e-6);
        for degrees in [100_000, 9_999_999] {
            assert!((t_975(degrees).unwrap() - 1.95996).abs() < 1e-4, "{:?}", t_975(degrees));
        }
    }

    /// Examples from Newcombe, Statistics in Medicine 17 (1998), table II.
    #[test]
    fn wilsons_interval_matches_published_examples() {
        for (hits, count, expected) in
            [(81, 263, "(0.2553, 0.3662)"), (0, 20, "(0.0000, 0.1611)"), (1, 29, "(0.0061, 0.1718)")]
        {
            let outcomes: Vec<f64> = (0..count).map(|index| f64::from(index < hits)).collect();
            assert_eq!(format!("{:.4?}", wilson_interval(&outcomes)), expected);
        }
    }

    #[test]
    fn quantiles_interpolate() {
        let sorted = [10.0, 20.0, 30.0, 50.0];
        assert_eq!([0.0, 0.5, 1.0].map(|level| quantile(&sorted, level)), [10.0, 25.0, 50.0]);
        assert!((quantile(&sorted, 0.95) - 47.0).abs() < 1e-12);
    }
}
