//! What moves from some placed keys to another deployment.

use shardlab_core::cluster::Transition;
use shardlab_core::measure::{Movement, PerMeasure, PlacedKeys};
use shardlab_core::scheme::Deployment;

/// Returns what would move if the keys went to `other`.
pub(super) fn movement_to(placed: &PlacedKeys, other: &Deployment) -> PerMeasure<Movement> {
    placed.movement_to(other, &Transition::between(placed.deployment.cluster(), other.cluster()))
}
