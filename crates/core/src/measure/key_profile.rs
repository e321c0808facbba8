//! A short description of how all the measures fall on the keys together, from which placements can be simulated.

use std::collections::BTreeMap;

use super::key_groups::{KeyGroup, KeyGroups};
use super::per_measure::MeasureId;
use crate::workload::{Measure, TrialKeys};

/// The keys of one workload have at most this many measures: their count, requests and bytes.
pub const MOST_MEASURES: usize = 3;

/// A share of the total in each measure. Entries past the last measure are 0.
pub type Shares = [f64; MOST_MEASURES];

/// A key profile lists the heaviest key groups one by one, and sums the rest up in their moments.
pub struct KeyProfile {
    pub measures: Vec<Measure>,
    /// The groups that are among the heaviest in any measure.
    pub heavy: Vec<Shares>,
    /// How many other groups there are.
    pub rest_count: u64,
    /// The mean of one of the other groups.
    pub rest_mean: Shares,
    /// The covariance of the measures over the other groups.
    pub rest_covariance: [Shares; MOST_MEASURES],
}

impl KeyProfile {
    /// Lists the `most_heavy` heaviest groups of each measure.
    pub fn new(keys: &TrialKeys, groups: &KeyGroups, most_heavy: usize) -> Self {
        let ids = MeasureId::all_of_keys(keys);
        let mut heavy: BTreeMap<usize, KeyGroup> = BTreeMap::new();
        let mut totals = [0.0; MOST_MEASURES];
        for (&id, total) in ids.iter().zip(&mut totals) {
            heavy.extend(
                groups.heaviest(id, most_heavy, |_| true).into_iter().map(|group| (group.key, group)),
            );
            *total = (0..keys.len()).map(|key| id.amount_of_key(keys, key)).sum::<u64>() as f64;
        }
        let shares_of = |group: &KeyGroup| {
            let mut shares = [0.0; MOST_MEASURES];
            for (measure, &id) in ids.iter().enumerate() {
                shares[measure] = groups.amount_of(group, id) as f64 / totals[measure];
            }
            shares
        };

        let mut sums = [0.0; MOST_MEASURES];
        let mut products = [[0.0; MOST_MEASURES]; MOST_MEASURES];
        groups.for_each(MeasureId::Keys, |group| {
            if !heavy.contains_key(&group.key) {
                let shares = shares_of(&group);
                for row in 0..MOST_MEASURES {
                    sums[row] += shares[row];
                    for column in 0..MOST_MEASURES {
                        products[row][column] += shares[row] * shares[column];
                    }
                }
            }
        });
        let rest_count = (groups.len() - heavy.len()) as u64;
        let count = rest_count.max(1) as f64;
        let rest_mean = sums.map(|sum| sum / count);
        let covariance =
            |row: usize, column: usize| products[row][column] / count - rest_mean[row] * rest_mean[column];
        Self {
            measures: ids.iter().map(|id| id.measure(keys)).collect(),
            heavy: heavy.values().map(shares_of).collect(),
            rest_count,
            rest_mean,
            rest_covariance: std::array::from_fn(|row| std::array::from_fn(|column| covariance(row, column))),
        }
    }
}
