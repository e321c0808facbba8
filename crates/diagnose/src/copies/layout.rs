//! Splits what the layout gives a node, beyond its fair share, among the levels that it can come from.
//!
//! | level | its part of the busiest node's excess | cause |
//! |---|---|---|
//! | `racks` | for a node in a smaller rack, what the rule for racks forces on it. On a table that is the most even deal which spreads every partition, if every one is spread. On a ring it is taken from one ring of half a million random points | `assignment` |
//! | `too_few_partitions` | what the best deal of whole partitions would still leave | `assignment` |
//! | `tokens` | on a ring, the rest of the layout term | `points` |
//! | `dealing` | on a table, the rest of it. On a ring, what unequal counts of tokens or weights add, or all the rest if each node has one given token | `assignment` |
//! | `keys` | the sampling and popularity terms | `workload`, `chance` or `defect`, as with one copy |
//!
//! With one copy an `assignment` is put down to too few partitions if the best deal would leave half of the layout
//! term.

use shardlab_core::measure::RandomRings;
use shardlab_core::placement::Shape;
use shardlab_core::trial::{Purpose, Trial};

use super::racks::{self, RackSizes};
use super::single_tokens::has_single_tokens;
use crate::evidence::Evidence;
use crate::partitions::{Level, least_max_mean};
use crate::side::{Role, Side};

/// Returns the parts of `excess`, which is the node's share of the space over its fair share, less 1.
pub(super) fn split(evidence: &Evidence, side: &Side, node: usize, excess: f64) -> Vec<(Level, f64)> {
    let (copies, racks) = evidence.deployment.rule_for_copies();
    let sizes = RackSizes::around(node, &racks, &side.fair);
    let is_in_small_rack = side.role == Role::Copies && sizes.is_own_rack_small();
    let part = |ratio: f64| (ratio - 1.0).min(excess).max(0.0);
    match evidence.deployment.placement().shape() {
        Shape::Table(_) => {
            let follows_racks =
                is_in_small_rack && racks::are_all_spread(evidence.deployment, &racks, &side.fair);
            let of_racks = if follows_racks { part(sizes.least_ratio(copies)) } else { 0.0 };
            let least = least_max_mean(side.partitions.iter().sum::<u64>() as usize, &side.fair);
            let of_count = (part(least) - of_racks).max(0.0);
            vec![
                (Level::Racks, of_racks),
                (Level::Dealing, excess - of_racks - of_count),
                (Level::TooFewPartitions, of_count),
            ]
        }
        Shape::Arcs(_) => {
            let has_more_points = points_over_due(evidence, side, node) > 1.05;
            let is_plain = !is_in_small_rack && !has_more_points && evidence.cluster.has_equal_weights();
            let by_design = if is_plain { 0.0 } else { part(ratio_on_a_fine_ring(evidence, side, node)) };
            let design = if is_in_small_rack && !has_more_points { Level::Racks } else { Level::Dealing };
            let rest = if has_single_tokens(evidence) { Level::Dealing } else { Level::Tokens };
            vec![(design, by_design), (rest, excess - by_design)]
        }
        _ => vec![(if is_in_small_rack { Level::Racks } else { Level::Dealing }, excess)],
    }
}

/// Returns the node's points over those that its weight calls for in its data centre.
pub(super) fn points_over_due(evidence: &Evidence, side: &Side, node: usize) -> f64 {
    let datacenter_of = evidence.deployment.rule_for_copies().1.datacenter_of;
    let peers = || side.live().filter(|&other| datacenter_of[other] == datacenter_of[node]);
    let points: u64 = peers().map(|other| evidence.points[other]).sum();
    let fair: f64 = peers().map(|other| side.fair[other]).sum();
    evidence.points[node] as f64 / points as f64 / (side.fair[node] / fair)
}

/// Returns the load over fair load that no count of random points takes away from nodes like this one.
fn ratio_on_a_fine_ring(evidence: &Evidence, side: &Side, node: usize) -> f64 {
    const POINTS: u64 = 500_000;
    let (copies, racks) = evidence.deployment.rule_for_copies();
    let own = &evidence.points[..side.fair.len()];
    let factor = (POINTS / own.iter().sum::<u64>()).max(1);
    let points: Vec<_> = own.iter().map(|points| points * factor).collect();
    let shares =
        RandomRings::new(&points, &racks, copies).draw(&mut Trial::default().rng(Purpose::RandomRings));
    let is_alike = |&other: &usize| racks.rack_of[other] == racks.rack_of[node] && own[other] == own[node];
    let alike: Vec<_> = side.live().filter(is_alike).collect();
    alike.iter().map(|&other| shares[other] / side.fair[other]).sum::<f64>() / alike.len() as f64
}
