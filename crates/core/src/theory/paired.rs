//! Tests of whether two schemes differ, from trials that gave both the same names and keys.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::statistics::{mean, mean_interval};

/// Two differences are often equal by chance, if the metric is a count. Three seldom are.
const FEWEST_EQUAL_DIFFERENCES: usize = 3;

/// A paired test is Student's test of whether the mean of the differences is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PairedTest {
    pub difference: f64,
    /// The 95% interval for the mean difference. Too few trials give none, and no p-value.
    pub interval: Option<(f64, f64)>,
    /// It is two-sided.
    pub p_value: Option<f64>,
}

impl PairedTest {
    /// There must be at least one difference.
    pub fn of(differences: &[f64]) -> Self {
        let p_value = p_value(differences);
        let interval = p_value.and(mean_interval(differences));
        Self { difference: mean_difference(differences), interval, p_value }
    }
}

/// Differences that cancel can leave a rounding error, which is no difference.
fn mean_difference(differences: &[f64]) -> f64 {
    let largest = differences.iter().map(|difference| difference.abs()).fold(0.0, f64::max);
    let mean = mean(differences);
    if mean.abs() <= 1e-12 * largest { 0.0 } else { mean }
}

fn p_value(differences: &[f64]) -> Option<f64> {
    let count = differences.len() as f64;
    let mean = mean(differences);
    let law = StudentsT::new(0.0, 1.0, count - 1.0).ok()?;
    let variance =
        differences.iter().map(|difference| (difference - mean).powi(2)).sum::<f64>() / (count - 1.0);
    // Subtraction can leave equal differences apart in their last bits.
    if variance.sqrt() <= 1e-12 * mean.abs() {
        return if mean == 0.0 {
            Some(1.0)
        } else {
            (differences.len() >= FEWEST_EQUAL_DIFFERENCES).then_some(0.0)
        };
    }
    Some((2.0 * law.sf(mean.abs() / (variance / count).sqrt())).min(1.0))
}

/// Adjusts the p-values of one family of tests by Holm's method. If each test is then judged at some
/// level, the chance that any finds a difference which is not there is at most that level.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![0.0; p_values.len()];
    let mut highest = 0.0f64;
    for (rank, &test) in order.iter().enumerate() {
        highest = highest.max(p_values[test] * (p_values.len() - rank) as f64);
        adjusted[test] = highest.min(1.0);
    }
    adjusted
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These are the differences in Student's data on sleep, and what SciPy's `ttest_1samp` gives for them.
    #[test]
    fn students_own_data_give_the_known_result() {
        let test = PairedTest::of(&[1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]);
        let shown =
            format!("{:.2} {:.6?} {:.6?}", test.difference, test.interval.unwrap(), test.p_value.unwrap());
        assert_eq!(shown, "1.58 (0.700114, 2.459886) 0.002833");
    }

    #[test]
    fn millions_of_trials_give_the_normal_law() {
        let count = 4_000_000;
        let shift = 1.959_964 / f64::from(count).sqrt();
        let differences: Vec<_> =
            (0..count).map(|trial| shift + if trial % 2 == 0 { 1.0 } else { -1.0 }).collect();
        assert!((PairedTest::of(&differences).p_value.unwrap() - 0.05).abs() < 1e-5);
    }

    #[test]
    fn equal_differences_are_certain_only_from_three_trials_on() {
        let p_of = |differences: &[f64]| PairedTest::of(differences).p_value;
        assert_eq!([p_of(&[1.0]), p_of(&[1.0; 2]), p_of(&[1.0; 3])], [None, None, Some(0.0)]);
        assert_eq!([p_of(&[0.0]), p_of(&[0.0; 2]), p_of(&[0.3 - 0.2, 0.2 - 0.1])], [None, Some(1.0), None]);
    }

    #[test]
    fn differences_that_cancel_give_zero_and_tiny_ones_are_kept() {
        assert_eq!(PairedTest::of(&[0.1, 0.2, -0.3]).difference, 0.0);
        assert_eq!(PairedTest::of(&[1e-20; 4]).difference, 1e-20);
    }

    #[test]
    fn holms_method_steps_down_and_keeps_the_order() {
        assert_eq!(
            format!("{:.3?}", holm(&[0.04, 0.005, 0.03, 0.6, 0.7])),
            "[0.120, 0.025, 0.120, 1.000, 1.000]"
        );
    }
}
