//! How unlikely a ring or a count of keys is under a sound hash.

use statrs::function::beta::checked_beta_reg;
use statrs::function::erf::erfc;
use statrs::function::gamma::checked_gamma_ur;

/// Pearson's test needs every node to expect this many keys.
const LEAST_EXPECTED: f64 = 10.0;

/// Returns the chance that Beta(a, b) is at most x.
fn beta_below(a: f64, b: f64, x: f64) -> f64 {
    // statrs's continued fraction stops short near the mean when both are large.
    if a.min(b) > 1e4 && x > 0.0 && x < 1.0 {
        // This is Paulson's cube-root approximation to the F ratio.
        let root = (x * b / ((1.0 - x) * a)).cbrt();
        let spread_a = 1.0 / (9.0 * a);
        let spread_b = 1.0 / (9.0 * b);
        let z = ((1.0 - spread_b) * root - (1.0 - spread_a)) / (spread_b * root * root + spread_a).sqrt();
        return 0.5 * erfc(-z / std::f64::consts::SQRT_2);
    }
    checked_beta_reg(a, b, x.clamp(0.0, 1.0)).unwrap_or(1.0)
}

/// Returns the chance that `points` of a ring's `total` own at least `share` of it.
pub fn ring_share_above(points: u64, total: u64, share: f64) -> f64 {
    match (points, total - points) {
        (0, _) => f64::from(share <= 0.0),
        (_, 0) => f64::from(share <= 1.0),
        (own, others) => beta_below(others as f64, own as f64, 1.0 - share),
    }
}

/// Returns the chance that at least `count` of `keys` fall in `share` of the space.
pub fn count_at_least(count: u64, keys: u64, share: f64) -> f64 {
    if count == 0 { 1.0 } else { beta_below(count as f64, (keys - count + 1) as f64, share) }
}

pub fn chi_square_above(statistic: f64, degrees: usize) -> f64 {
    if statistic.is_finite() {
        checked_gamma_ur(degrees as f64 / 2.0, statistic / 2.0).unwrap_or(1.0)
    } else {
        0.0
    }
}

/// Returns the smaller p-value of two tests of a ring, given each node's points and share: whether any
/// one share is too far out, and Bartlett's test of them all.
pub fn test_ring(nodes: &[(u64, f64)]) -> f64 {
    let nodes: Vec<(u64, f64)> = nodes.iter().copied().filter(|&(points, _)| points > 0).collect();
    if nodes.len() < 2 {
        return 1.0;
    }
    let total: u64 = nodes.iter().map(|&(points, _)| points).sum();
    let mut least_tail: f64 = 1.0;
    for &(points, share) in &nodes {
        let below = beta_below(points as f64, (total - points) as f64, share);
        let above = ring_share_above(points, total, share);
        least_tail = least_tail.min(below.min(above));
    }
    bonferroni(least_tail, nodes.len()).min(bartlett(&nodes, total as f64))
}

fn bartlett(nodes: &[(u64, f64)], total_points: f64) -> f64 {
    let (mut divergence, mut reciprocals) = (0.0, 0.0);
    for &(points, share) in nodes {
        let points = points as f64;
        divergence += points * (points / total_points / share).ln();
        reciprocals += 1.0 / points;
    }
    let degrees = nodes.len() - 1;
    let correction = 1.0 + (reciprocals - 1.0 / total_points) / (6.0 * degrees as f64);
    chi_square_above(2.0 * divergence / correction, degrees)
}

/// Returns the smaller p-value of two tests of independent keys, given each node's count and share:
/// whether any one count is too far out, and Pearson's test of them all.
pub fn test_counts(nodes: &[(u64, f64)]) -> f64 {
    let nodes: Vec<(u64, f64)> = nodes.iter().copied().filter(|&(_, share)| share > 0.0).collect();
    if nodes.len() < 2 {
        return 1.0;
    }
    let keys: u64 = nodes.iter().map(|&(count, _)| count).sum();
    let mut least_tail: f64 = 1.0;
    for &(count, share) in &nodes {
        let above = count_at_least(count, keys, share);
        let below = count_at_least(keys - count, keys, 1.0 - share);
        least_tail = least_tail.min(above.min(below));
    }
    bonferroni(least_tail, nodes.len()).min(pearson(&nodes, keys as f64).unwrap_or(1.0))
}

/// Returns `None` if some node expects too few keys for the test to hold.
fn pearson(nodes: &[(u64, f64)], keys: f64) -> Option<f64> {
    let mut statistic = 0.0;
    for &(count, share) in nodes {
        let expected = keys * share;
        if expected < LEAST_EXPECTED {
            return None;
        }
        statistic += (count as f64 - expected).powi(2) / expected;
    }
    Some(chi_square_above(statistic, nodes.len() - 1))
}

/// Corrects the least of the tails for having looked at both tails of every node.
fn bonferroni(least_tail: f64, nodes: usize) -> f64 {
    2.0 * nodes as f64 * least_tail
}

#[cfg(test)]
mod tests {
    use statrs::function::factorial::ln_binomial;

    use super::*;

    #[test]
    fn binomial_tails_are_the_sums_of_their_terms() {
        for (keys, share) in
            [(24u64, 0.125f64), (5_000, 0.3), (90_000, 0.1), (400_000, 0.5), (3_000_000, 0.01)]
        {
            let mean = keys as f64 * share;
            let sd = (keys as f64 * share * (1.0 - share)).sqrt();
            for z in [-1.0, 0.0, 0.3, 2.0, 5.0] {
                let count = (mean + z * sd) as u64;
                let term = |k: u64| {
                    (ln_binomial(keys, k) + k as f64 * share.ln() + (keys - k) as f64 * (-share).ln_1p())
                        .exp()
                };
                let sum: f64 = (count..=keys.min(count + 20 * sd as u64)).map(term).sum();
                assert!((count_at_least(count, keys, share) / sum - 1.0).abs() < 1e-3, "{count} of {keys}");
            }
        }
    }

    #[test]
    fn one_point_of_n_exceeds_x_when_the_others_all_miss_it() {
        assert!((ring_share_above(1, 10, 0.3) - 0.7f64.powi(9)).abs() < 1e-12);
        assert_eq!(
            [ring_share_above(0, 5, 0.1), ring_share_above(5, 5, 1.0), ring_share_above(5, 5, 1.1)],
            [0.0, 1.0, 0.0]
        );
    }

    /// With three nodes there are two degrees of freedom, whose tail is exp(-x / 2).
    #[test]
    fn the_tests_of_all_nodes_match_hand_calculations() {
        let third = 1.0 / 3.0;
        assert!((test_counts(&[(120, third), (100, third), (80, third)]) - (-4.0f64).exp()).abs() < 1e-9);
        let statistic =
            200.0 * [0.4, third, 2.0 * third - 0.4].iter().map(|share| (third / share).ln()).sum::<f64>();
        let expected = (-statistic / (1.0 + (0.03 - 1.0 / 300.0) / 12.0) / 2.0).exp();
        assert!(
            (test_ring(&[(100, 0.4), (100, third), (100, 2.0 * third - 0.4), (0, 0.0)]) - expected).abs()
                < 1e-9
        );
    }

    #[test]
    fn the_tests_of_one_node_match_hand_calculations() {
        // Too few keys for Pearson's test: 2n times the chance of 8 heads in 8 tosses.
        assert!((test_counts(&[(8, 0.5), (0, 0.5), (0, 0.0)]) - 4.0 / 256.0).abs() < 1e-12);
        let mut nodes = vec![(1, 0.1 / 9.0); 9];
        nodes.push((1, 0.9));
        assert!((test_ring(&nodes) / (20.0 * 0.1f64.powi(9)) - 1.0).abs() < 1e-6);
        assert_eq!([test_ring(&[(3, 1.0)]), test_counts(&[(3, 1.0)])], [1.0, 1.0]);
    }

    #[test]
    fn a_billion_keys_follow_the_normal_law() {
        let keys = 1_000_000_000;
        let sd = 2.5e8f64.sqrt();
        for (z, tail) in [(0.0, 0.5), (0.1, 0.460172), (1.0, 0.158655)] {
            assert!((count_at_least((5e8 + z * sd) as u64, keys, 0.5) - tail).abs() < 1e-4, "{z}");
        }
        assert_eq!([0.0, 1.0].map(|share| count_at_least(50_000, 100_000, share)), [0.0, 1.0]);
    }

    #[test]
    fn a_node_that_holds_too_little_is_noticed() {
        // 2n times the chance that 24 keys all miss a third of the space.
        let none = 6.0 * (2.0f64 / 3.0).powi(24);
        assert!((test_counts(&[(0, 1.0 / 3.0), (12, 1.0 / 3.0), (12, 1.0 / 3.0)]) / none - 1.0).abs() < 1e-9);
        // One point of 100 owns under x with chance 1 - (1 - x)^99.
        let mut nodes = vec![(1, (1.0 - 1e-9) / 99.0); 99];
        nodes.push((1, 1e-9));
        assert!((test_ring(&nodes) / (200.0 * 99e-9) - 1.0).abs() < 1e-6);
        assert!(test_ring(&[(1, 1e-6), (1, 1.0 - 1e-6)]) <= 4.0001e-6);
    }
}
