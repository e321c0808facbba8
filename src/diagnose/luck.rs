//! How often luck alone gives a max/mean: that of a sound ring, or that of keys which fall at random.

use super::evidence::Evidence;
use crate::theory::tails::{count_at_least, ring_share_above};

/// Returns how often a sound ring with these points gives some node `max_mean` times its fair share.
pub(super) fn chance_from_ring(evidence: &Evidence, max_mean: f64) -> f64 {
    let (points, total) = (&evidence.points, evidence.points.iter().sum());
    chance_of_any(
        evidence.live().map(|node| ring_share_above(points[node], total, max_mean * evidence.fair[node])),
    )
}

/// Returns how often as many equal, untagged keys give some node `max_mean` times its fair share on this layout.
pub(super) fn chance_from_keys(evidence: &Evidence, max_mean: f64) -> f64 {
    let keys = evidence.keys.len() as u64;
    let chance_for = |node: usize| {
        // Rounding must not ask for one key more than the busiest node has.
        let needed = (max_mean * evidence.fair[node] * keys as f64 * (1.0 - 1e-12)).ceil() as u64;
        if needed > keys { 0.0 } else { count_at_least(needed, keys, evidence.layout.by_owner[node]) }
    };
    chance_of_any(evidence.live().map(chance_for))
}

/// Takes the nodes to be independent. One node's gain is another's loss, so the true chance is a little higher.
pub(super) fn chance_of_any(chances: impl Iterator<Item = f64>) -> f64 {
    1.0 - chances.map(|chance| 1.0 - chance).product::<f64>()
}
