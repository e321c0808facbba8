//! Counts that are only a sample of the traffic. A plan is fitted to a random half, and judged on the other.
//!
//! Counted requests are a sample, unless 99% of the keys have just one, as in an inventory. So are the keys of a
//! log that has missed over a quarter as many as it shows, by Chao's estimate. Each slot's count is split at random
//! into two halves. The plan is fitted to the first, after empirical Bayes has taken the luck out of its small
//! counts, among slots with about as many keys. A node whose slots are all a little busier keeps that.
//!
//! | rule | with e the standard error of a node's load over its fair load, in half the sample |
//! |---|---|
//! | when to move | only if some node has more than chance gives it, at 1% over all nodes, and the second half does not show the plan to be worse. Otherwise the measure is only kept from getting worse |
//! | how far | to 2e below the target, but no closer to even than e |
//! | `requests_needed` | the sample for which 3e is the target less 1: 230,000 for six masters and 1.02 |
//! | `expected` | the first half predicts each node's load, and the second measures it. They are weighted by their precision, and the figure is the mean of the highest load under what doubt is left |
//! | `reached` | both `expected` and the whole sample meet the target |

use rand::Rng;
use rand_distr::{Binomial, Distribution};
use shardlab_core::group;
use shardlab_core::theory::shrinkage::{Belief, beliefs, mean_of_largest};
use shardlab_core::theory::tails::count_at_least;
use shardlab_core::workload::{Measure, TrialKeys};

use shardlab_core::packing::Leeway;

/// Even nodes are taken for uneven ones in at most this share of samples.
const FALSE_ALARMS: f64 = 0.01;
/// A plan aims this many standard errors below its target, so that the true load meets it too.
const MARGIN: f64 = 2.0;
/// A plan does not aim closer to even than this many standard errors.
const CLOSEST: f64 = 1.0;
/// A disagreement counts only as far as it is over this many times the variance that chance gives it.
const BEYOND_CHANCE: f64 = 2.0;
/// The planner takes whole numbers, so the fitted loads are parts of this.
const WHOLE: f64 = 1e12;

/// Returns whether the amounts of `measure` are a sample, so that another would give other numbers.
pub(super) fn is_sampled(measure: Measure, keys: &TrialKeys) -> bool {
    let counted =
        keys.weightings.iter().find(|weights| weights.measure == Measure::Requests && !weights.are_shares);
    let Some(requests) = counted.map(|weights| &weights.amounts) else { return false };
    let keys_seen = |times: u64| requests.iter().filter(|&&count| count == times).count() as f64;
    let is_every_key_requested = keys_seen(0) == 0.0;
    // `SCAN` may repeat a few keys, so a few repeats do not make a log.
    let is_inventory = is_every_key_requested && keys_seen(1) >= 0.99 * keys.len() as f64;
    // This is Chao's estimate of the keys that a log has missed.
    let keys_missed = keys_seen(1) * (keys_seen(1) - 1.0) / (2.0 * (keys_seen(2) + 1.0));
    match measure {
        Measure::Requests => !is_inventory,
        Measure::Keys => !is_inventory && is_every_key_requested && keys_missed > keys.len() as f64 / 4.0,
        _ => false,
    }
}

/// A sample is the counts of one measure in each partition.
pub(super) struct Sample {
    counts: Vec<u64>,
    /// What the first half says of each partition's rate.
    fitted: Vec<Belief>,
    held_out: Vec<u64>,
}

impl Sample {
    /// `sizes` are the counts of keys in the partitions, where those are known apart from the sample.
    pub fn new(
        counts: &[u64],
        sizes: Option<&[u64]>,
        holders: &[Vec<u32>],
        nodes: usize,
        rng: &mut impl Rng,
    ) -> Self {
        let mut half_of = |count: u64| Binomial::new(count, 0.5).map_or(count / 2, |coins| coins.sample(rng));
        let first_half: Vec<u64> = counts.iter().map(|&count| half_of(count)).collect();
        let held_out = counts.iter().zip(&first_half).map(|(count, half)| count - half).collect();
        let mut fitted = beliefs_among_equals(&first_half, sizes);
        restore_differences_of_nodes(&mut fitted, &first_half, holders, nodes);
        Self { counts: counts.to_vec(), fitted, held_out }
    }

    pub fn size(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Returns the load of each partition that a plan is to be fitted to.
    pub fn fitted_loads(&self) -> Vec<u64> {
        let total: f64 = self.fitted.iter().map(|belief| belief.mean).sum();
        self.fitted.iter().map(|belief| (belief.mean / total * WHOLE) as u64).collect()
    }

    /// Whether some node has more than chance would give it, if all had their fair share.
    pub fn shows_unevenness(&self, holders: &[Vec<u32>], fair: &[f64]) -> bool {
        let copies = holders.iter().map(Vec::len).sum::<usize>() as f64 / holders.len() as f64;
        let counts = on_nodes(holders, fair.len(), |partition| self.counts[partition] as f64);
        let chance = |(&count, fair): (&f64, &f64)| {
            count_at_least(count as u64, self.size(), (fair * copies).min(1.0))
        };
        let mut live = counts.iter().zip(fair).filter(|(count, fair)| **count > 0.0 && **fair > 0.0);
        live.any(|node| chance(node) * (fair.len() as f64) < FALSE_ALARMS)
    }

    /// Returns the leeway of a plan that is to even the counts out.
    pub fn leeway_to_even_out(&self, fair: &[f64]) -> Leeway {
        let error = (variance_of_one_count(fair) / (self.size() as f64 / 2.0)).sqrt();
        Leeway { good_enough: 1.0 + CLOSEST * error, margin: MARGIN * error }
    }

    /// Returns the leeway of a plan that must only not make them less even.
    pub fn leeway_to_keep(&self, holders: &[Vec<u32>], fair: &[f64]) -> Leeway {
        let loads = on_nodes(holders, fair.len(), |partition| self.fitted[partition].mean);
        let total: f64 = loads.iter().sum();
        let live = loads.iter().zip(fair).filter(|(_, fair)| **fair > 0.0);
        // The planner's own loads are rounded.
        let present = live.map(|(load, fair)| load / (fair * total)).fold(1.0, f64::max) + 1e-6;
        let leeway = self.leeway_to_even_out(fair);
        Leeway { good_enough: leeway.good_enough.max(present), ..leeway }
    }

    /// Returns the size of a sample from which a plan can meet `target`, to two digits.
    pub fn size_needed(target: f64, fair: &[f64]) -> u64 {
        let error = (target - 1.0).max(0.001) / (MARGIN + CLOSEST);
        let size = 2.0 * variance_of_one_count(fair) / error.powi(2);
        let unit = 10f64.powf(size.log10().floor() - 1.0).max(1.0);
        ((size / unit - 1e-9).ceil() * unit) as u64
    }

    /// Returns the true max/mean to expect under `holders`, which must not depend on the held-out half.
    ///
    /// The first half predicts each node's share, and the held-out half measures it. The two are weighted by
    /// their precision, so the held-out half's own noise is not taken for unevenness.
    pub fn expected_max_mean(&self, holders: &[impl AsRef<[u32]>], fair: &[f64]) -> f64 {
        let nodes = fair.len();
        let predicted = on_nodes(holders, nodes, |partition| self.fitted[partition].mean);
        let doubt = on_nodes(holders, nodes, |partition| self.fitted[partition].variance);
        let measured = on_nodes(holders, nodes, |partition| self.held_out[partition] as f64);
        let predicted_total: f64 = predicted.iter().sum();
        let measured_total = measured.iter().sum::<f64>().max(1.0);

        let mut estimates = Vec::new();
        for node in (0..nodes).filter(|&node| fair[node] > 0.0) {
            let share = predicted[node] / predicted_total;
            let others = (1.0 - share).max(1e-9);
            estimates.push(NodeEstimates {
                predicted: Belief {
                    mean: share / fair[node],
                    variance: doubt[node] * others / (predicted_total * fair[node]).powi(2),
                },
                measured: Belief {
                    mean: measured[node] / measured_total / fair[node],
                    variance: share.max(fair[node]) * others / measured_total / fair[node].powi(2),
                },
            });
        }
        // Where the halves disagree by more than chance, the prediction was worse than it claimed.
        let surprise = estimates.iter().map(NodeEstimates::surprise).sum::<f64>() / estimates.len() as f64;
        let combined: Vec<Belief> = estimates.iter().map(|node| node.combined(surprise.max(0.0))).collect();
        mean_of_largest(&combined).max(1.0)
    }
}

/// These are the two halves' estimates of one node's load over its fair load.
struct NodeEstimates {
    predicted: Belief,
    measured: Belief,
}

impl NodeEstimates {
    fn surprise(&self) -> f64 {
        let by_chance = self.predicted.variance + self.measured.variance;
        (self.measured.mean - self.predicted.mean).powi(2) - BEYOND_CHANCE * by_chance
    }

    fn combined(&self, further_doubt: f64) -> Belief {
        let doubt = self.predicted.variance + further_doubt;
        let weight = doubt / (doubt + self.measured.variance);
        Belief {
            mean: self.predicted.mean + weight * (self.measured.mean - self.predicted.mean),
            variance: weight * self.measured.variance,
        }
    }
}

/// Returns the variance that a sample of one gives the smallest node's load over its fair load.
fn variance_of_one_count(fair: &[f64]) -> f64 {
    let smallest = fair.iter().copied().filter(|&share| share > 0.0).fold(1.0, f64::min);
    1.0 / smallest - 1.0
}

fn on_nodes(holders: &[impl AsRef<[u32]>], nodes: usize, of_partition: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut sums = vec![0.0; nodes];
    for (partition, holders) in holders.iter().enumerate() {
        for &node in holders.as_ref() {
            sums[node as usize] += of_partition(partition);
        }
    }
    sums
}

/// More keys get more requests, so a partition is compared only with those of about its size.
fn beliefs_among_equals(counts: &[u64], sizes: Option<&[u64]>) -> Vec<Belief> {
    let class_of = |partition: &usize| sizes.and_then(|sizes| sizes[*partition].checked_ilog2());
    let mut all = vec![Belief::default(); counts.len()];
    for (_, partitions) in group::by_key(0..counts.len(), class_of) {
        let own_counts: Vec<u64> = partitions.iter().map(|&partition| counts[partition]).collect();
        for (partition, belief) in partitions.into_iter().zip(beliefs(&own_counts)) {
            all[partition] = belief;
        }
    }
    all
}

/// The beliefs take the partitions of all nodes to be alike. Where all of one node's are a little busier, each looks like
/// luck, but their sum does not. So each node gets back the part of its count that chance cannot explain.
fn restore_differences_of_nodes(beliefs: &mut [Belief], counts: &[u64], holders: &[Vec<u32>], nodes: usize) {
    let leaders: Vec<&[u32]> = holders.iter().map(|nodes| &nodes[..nodes.len().min(1)]).collect();
    let taken_off = |partition: usize| counts[partition] as f64 - beliefs[partition].mean;
    let by_chance: f64 = (0..counts.len()).map(|partition| taken_off(partition).powi(2)).sum();
    let taken_off_nodes = on_nodes(&leaders, nodes, taken_off);
    let believed = on_nodes(&leaders, nodes, |partition| beliefs[partition].mean);
    let found: f64 = taken_off_nodes.iter().map(|amount| amount.powi(2)).sum();
    let unexplained = (1.0 - BEYOND_CHANCE * by_chance / found).max(0.0);
    for (belief, leader) in beliefs.iter_mut().zip(leaders) {
        let Some(&node) = leader.first() else { continue };
        let factor = 1.0 + unexplained * taken_off_nodes[node as usize] / believed[node as usize];
        belief.mean *= factor;
        belief.variance *= factor.powi(2);
    }
}
