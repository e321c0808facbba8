//! Exact shares of the hash space, which need no keys.

use super::loads::Loads;
use super::per_measure::Amount;
use crate::placement::{Arcs, Placement, PointIndex, Shape};

/// Returns the size of the arc that ends at each point.
pub(super) fn of_arcs(points: &[u64], space: Amount) -> Vec<Amount> {
    // A narrow hash cannot reach the points beyond its range.
    arcs_between(points.iter().map(|&point| (Amount::from(point) + 1).min(space)), space)
}

/// Turns the amount up to each point into the amount in each arc. The first arc wraps round.
pub(super) fn arcs_between(up_to_each_point: impl Iterator<Item = Amount>, total: Amount) -> Vec<Amount> {
    let mut previous = 0;
    let mut arcs: Vec<Amount> =
        up_to_each_point.map(|amount| amount - std::mem::replace(&mut previous, amount)).collect();
    arcs[0] += total - previous;
    arcs
}

/// Returns how many hashes fall in each of `count` buckets.
pub(super) fn of_buckets(count: usize, space: Amount) -> impl Iterator<Item = Amount> {
    let each = space / count as Amount;
    let extra = space % count as Amount;
    (0..count as Amount).map(move |bucket| each + Amount::from(bucket < extra))
}

/// Returns each node's part of the space, where that is known.
pub(super) fn loads(placement: &Placement, nodes: usize) -> Option<Loads> {
    let space = placement.key_hash().space();
    match placement.shape() {
        Shape::Arcs(arcs) => {
            Some(Loads::sum(nodes, arcs.owners(), of_arcs(arcs.points(), space).into_iter()))
        }
        Shape::Table(table) => {
            Some(Loads::sum(nodes, table.owners(), of_buckets(table.owners().len(), space)))
        }
        Shape::Opaque(lookup) => {
            // Scaled this far, a share keeps all its digits as a whole number.
            let amounts = lookup.shares()?.into_iter().map(|share| (share * 2f64.powi(100)) as Amount);
            Some(Loads { by_owner: amounts.chain([0]).collect() })
        }
        Shape::OpaqueOnKeys(_) | Shape::Assigned(_) => None,
    }
}

/// Cuts the space at the points of both rings, so that each piece has one owner in each.
pub(super) fn cuts_of_both(old: &Arcs, new: &Arcs) -> PointIndex {
    let mut cuts = [old.points(), new.points()].concat();
    // The stable sort finds the two sorted runs and merges them.
    cuts.sort();
    cuts.dedup();
    PointIndex::new(cuts)
}
