//! Tests whether the hash does worse than a sound one, which would place points and keys at random.
//!
//! The hash has four tests. A **cure** is a sound hash under which the same names and keys pass. A failed test with
//! a cure is always reported.
//!
//! | test | of | level |
//! |---|---|---|
//! | the Beta law of each share and of the largest, and Bartlett's statistic | the ring | 0.1% each |
//! | the same, with ten and twenty times the points | a fault that a coarse ring hides | 0.01% |
//! | the binomial law of each count, and Pearson's statistic | the keys | 0.1% each |
//! | how many hashes lie side by side | keys too few for the counts to fail | 0.01% |

use shardlab_core::placement::Shape;
use shardlab_core::scheme::Deployment;
use shardlab_core::theory::tails::{count_at_least, test_counts, test_ring};
use shardlab_core::workload::{Measure, TrialKeys};

use super::evidence::{EVEN, Evidence};
use super::luck::chance_from_ring;
use super::variants::Variant;

/// Anything rarer than this under a sound hash is not put down to luck.
pub(super) const SIGNIFICANCE: f64 = 0.001;
/// The two further tests are stricter, so that all together fail under 0.5% of sound set-ups.
const STRICT_SIGNIFICANCE: f64 = 0.0001;

/// Failed tests are the p-values of those tests of the hash that it fails.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct FailedTests {
    /// The nodes' shares of the ring are further from their points than chance allows.
    pub ring: Option<f64>,
    /// This ring passes, but one with many more points fails. A coarse ring can hide a bad hash.
    pub finer_ring: Option<f64>,
    /// The nodes' counts of keys are further from their shares than chance allows.
    pub counts: Option<f64>,
    /// The keys' hashes lie side by side, so that they would share nodes on any ring. This can fail
    /// where there are too few keys for `counts` to.
    pub clumps: Option<f64>,
}

/// A hash fault is the tests that the hash fails, and what cures that.
#[derive(Default)]
pub(super) struct HashFault {
    pub failed: FailedTests,
    /// A setting of the user's own system under which the same names and keys pass every test.
    pub own_cure: Option<Variant>,
}

impl HashFault {
    pub fn find(evidence: &Evidence) -> Self {
        let mut failed = FailedTests::of(evidence);
        let mut cure = None;
        if failed.any() {
            // The first hash that passes is taken, since the best of several would be partly luck.
            let settings = evidence.deployment.scheme().properties().tuning.sound_hashes;
            cure = Variant::with_each(evidence.deployment, settings)
                .find(|variant| cures(evidence, &variant.deployment, failed));
        }
        if cure.is_none() {
            // A fault of a ring that the user does not have matters only if it can be mended.
            failed.finer_ring = None;
        }
        Self { failed, own_cure: cure }
    }

    /// Whether a sound hash passes on these names and keys, even if the user's system offers none.
    pub fn is_cured_by_some_hash(&self, evidence: &Evidence) -> bool {
        let on_slots = || Variant::on_hash_slots(evidence.deployment);
        self.own_cure.is_some()
            || on_slots().is_some_and(|variant| cures(evidence, &variant.deployment, self.failed))
    }
}

/// Whether `other` passes the tests of the ring, or of the keys, that `failed` before.
fn cures(evidence: &Evidence, other: &Deployment, failed: FailedTests) -> bool {
    let Some(now) = Evidence::of_other(evidence.keys, other, FailedTests::of) else { return false };
    if failed.of_keys().is_some() { now.of_keys().is_none() } else { now.of_points().is_none() }
}

impl FailedTests {
    fn of(evidence: &Evidence) -> Self {
        // A store's tokens are given, and come from no hash.
        let hashes_points = evidence.deployment.scheme().properties().own_copies.is_none();
        let ring = hashes_points.then(|| p_value_of_ring(evidence).min(p_value_of_busiest_share(evidence)));
        let ring = ring.and_then(|p_value| below(SIGNIFICANCE, p_value));
        let is_uneven = hashes_points
            && evidence.of(Measure::Space).is_some_and(|space| space.loads.max_mean(evidence.cluster) > EVEN);
        let finer_ring = if ring.is_none() && is_uneven { p_value_of_finer_ring(evidence) } else { None };
        Self {
            ring,
            finer_ring: finer_ring.and_then(|p_value| below(STRICT_SIGNIFICANCE, p_value)),
            counts: below(
                SIGNIFICANCE,
                p_value_of_counts(evidence, &evidence.groups_on_nodes.by_owner, |_| true),
            ),
            clumps: below(STRICT_SIGNIFICANCE, p_value_of_clumps(evidence)),
        }
    }

    pub fn any(&self) -> bool {
        *self != Self::default()
    }

    pub fn of_points(&self) -> Option<f64> {
        self.ring.or(self.finer_ring)
    }

    pub fn of_keys(&self) -> Option<f64> {
        self.counts.or(self.clumps)
    }
}

fn below(significance: f64, p_value: f64) -> Option<f64> {
    (p_value < significance).then_some(p_value)
}

fn p_value_of_ring(evidence: &Evidence) -> f64 {
    if evidence.layout.estimated_from.is_some() || evidence.of(Measure::Space).is_none() {
        return 1.0;
    }
    test_ring(
        &evidence.points.iter().copied().zip(evidence.layout.by_owner.iter().copied()).collect::<Vec<_>>(),
    )
}

/// A ring too uneven to be put down to its points has failed, so that another hash is tried and offered.
fn p_value_of_busiest_share(evidence: &Evidence) -> f64 {
    match evidence.of(Measure::Space) {
        Some(space) if evidence.is_ring() => {
            chance_from_ring(evidence, space.loads.max_mean(evidence.cluster))
        }
        _ => 1.0,
    }
}

/// Tests a ring with many more points, and one with twice as many again, since a fault grows with the points.
fn p_value_of_finer_ring(evidence: &Evidence) -> Option<f64> {
    if !evidence.is_ring() {
        return None;
    }
    let no_keys = TrialKeys::none(evidence.keys.trial());
    let test = |ring: &Variant| Evidence::of_other(&no_keys, &ring.deployment, p_value_of_ring);
    let finer = Variant::with_many_more_points(evidence.deployment)?;
    let p_value = test(&finer)?;
    // The second ring is costly, and worth building only if the first is suspect.
    if p_value >= 0.05 {
        return Some(p_value);
    }
    let finest = Variant::with_more_points(&finer.deployment, 2.0).and_then(|ring| test(&ring));
    Some(finest.map_or(p_value, |other| 2.0 * p_value.min(other)))
}

/// Tests counts of key groups against the layout, among the owners that are `included`.
pub(super) fn p_value_of_counts(
    evidence: &Evidence,
    counts: &[u128],
    included: impl Fn(usize) -> bool,
) -> f64 {
    let shares = &evidence.layout.by_owner;
    let owners: Vec<usize> = (0..counts.len()).filter(|&owner| included(owner)).collect();
    let total_share: f64 = owners.iter().map(|&owner| shares[owner]).sum();
    let total = owners.iter().map(|&owner| counts[owner]).sum::<u128>() as f64;
    if total == 0.0 {
        return 1.0;
    }
    // Estimated shares have noise of their own, which is as if there were fewer keys.
    let scale = evidence.layout.estimated_from.map_or(1.0, |sample| 1.0 / (1.0 + total / sample as f64));
    let cell = |&owner: &usize| ((counts[owner] as f64 * scale).round() as u64, shares[owner] / total_share);
    test_counts(&owners.iter().map(cell).collect::<Vec<_>>())
}

/// Counts the groups whose hash falls in the same narrow stretch of the ring as an earlier one's.
pub(super) fn p_value_of_clumps(evidence: &Evidence) -> f64 {
    /// With more groups than this, the test of counts is strong enough.
    const MOST_GROUPS: usize = 100_000;
    /// A stretch is this much narrower than an arc, so two hashes in one are all but never parted.
    const STRETCHES_PER_ARC: usize = 64;
    let placement = evidence.deployment.placement();
    let groups = evidence.groups.len();
    let Shape::Arcs(arcs) = placement.shape() else { return 1.0 };
    if !(2..=MOST_GROUPS).contains(&groups) {
        return 1.0;
    }
    let stretches =
        ((STRETCHES_PER_ARC * arcs.points().len().max(groups)) as u128).min(placement.key_hash().space());
    let clumped = groups - evidence.groups.count_occupied_cells(placement.key_hash(), stretches);
    // A few close pairs among many keys may be unlikely, but unbalance nothing.
    if clumped < groups / 4 {
        return 1.0;
    }
    // No group is likelier than this to fall beside an earlier one.
    let chance_each = ((groups - 1) as f64 / stretches as f64).min(1.0);
    count_at_least(clumped as u64, groups as u64 - 1, chance_each)
}
