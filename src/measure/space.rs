//! Exact shares of the hash space, which need no keys.

use num_integer::Integer;

use super::sorted_keys::arcs_between;
use super::{Amount, Loads};
use crate::placement::{Arcs, Placement, PointIndex, Shape};

/// Two tables are walked together only while their pattern repeats within this many hashes.
const LONGEST_CYCLE: usize = 1 << 24;

/// The size of the arc that ends at each point.
pub(super) fn of_arcs(points: &[u64], space: Amount) -> Vec<Amount> {
    // A narrow hash cannot reach the points beyond its range.
    arcs_between(points.iter().map(|&point| (Amount::from(point) + 1).min(space)), space)
}

pub(super) fn of_buckets(count: usize, space: Amount) -> impl Iterator<Item = Amount> {
    let (each, extra) = (space / count as Amount, space % count as Amount);
    (0..count as Amount).map(move |bucket| each + Amount::from(bucket < extra))
}

/// Each node's part of the space, where that is known.
pub(crate) fn loads(placement: &Placement, nodes: usize) -> Option<Loads> {
    let space = placement.key_hash().space();
    match placement.shape() {
        Shape::Arcs(arcs) => {
            Some(Loads::tally(nodes, arcs.owners(), of_arcs(arcs.points(), space).into_iter()))
        }
        Shape::Table(table) => {
            Some(Loads::tally(nodes, table.owners(), of_buckets(table.owners().len(), space)))
        }
        Shape::Opaque(lookup) => Some(Loads(
            lookup.shares()?.iter().map(|share| (share * 2f64.powi(100)) as Amount).chain([0]).collect(),
        )),
        Shape::OpaqueOnKeys(_) | Shape::Assigned(_) => None,
    }
}

/// Visits pieces of the space that each have one owner before and one after, with their sizes.
/// Returns whether the two placements have such pieces.
pub(crate) fn for_each_piece(
    before: &Placement,
    after: &Placement,
    mut visit: impl FnMut(u32, u32, Amount),
) -> bool {
    let space = before.key_hash().space();
    let mut visit_hash = |(hash, size)| visit(before.owner_of_hash(hash), after.owner_of_hash(hash), size);
    match (before.shape(), after.shape()) {
        _ if before.key_hash() != after.key_hash() => return false,
        (Shape::Arcs(old), Shape::Arcs(new)) => {
            let cuts = cuts_of_both(old, new);
            cuts.points().iter().copied().zip(of_arcs(cuts.points(), space)).for_each(&mut visit_hash);
        }
        (Shape::Table(old), Shape::Table(new)) => match old.owners().len().lcm(&new.owners().len()) {
            cycle if cycle <= LONGEST_CYCLE.max(old.owners().len()) => {
                (0..).zip(of_buckets(cycle, space)).for_each(visit_hash)
            }
            _ => return false,
        },
        _ => return false,
    }
    true
}

/// Cuts the space at the points of both rings, so that each piece has one owner in each.
pub(super) fn cuts_of_both(old: &Arcs, new: &Arcs) -> PointIndex {
    let mut cuts = [old.points(), new.points()].concat();
    // The stable sort finds the two sorted runs and merges them.
    cuts.sort();
    cuts.dedup();
    PointIndex::new(cuts)
}
