//! How often luck alone gives a max/mean.

use shardlab_core::theory::tails::ring_share_above;

use super::evidence::Evidence;

/// Returns how often a sound ring with these points gives some node `max_mean` times its fair share.
pub(super) fn chance_from_ring(evidence: &Evidence, max_mean: f64) -> f64 {
    let points = &evidence.points;
    let total = evidence.points.iter().sum();
    chance_of_any(
        evidence.live().map(|node| ring_share_above(points[node], total, max_mean * evidence.fair[node])),
    )
}

/// Takes the nodes to be independent. One node's gain is another's loss, so the true chance is a little higher.
pub(super) fn chance_of_any(chances: impl Iterator<Item = f64>) -> f64 {
    1.0 - chances.map(|chance| 1.0 - chance).product::<f64>()
}
