//! The one comparison of two placements. Movement, flows and copies moved are all sums over its pieces.

use std::borrow::Cow;
use std::sync::Arc;

use super::flows::{Flows, PairSums, SpaceFlows};
use super::hashed_keys::BLOCK;
use super::movement::{MovedAmounts, Movement, Routes};
use super::per_measure::{Amounts, PerMeasure};
use super::placed_keys::PlacedKeys;
use super::residues::TablePair;
use super::space;
use crate::cluster::Transition;
use crate::placement::{Shape, Table};
use crate::scheme::Deployment;

/// Pieces are parts of the key space that have one owner before a change and one after.
/// Where the two shapes allow, a piece is a whole arc or bucket. Otherwise each key is a piece.
pub struct Pieces<'a> {
    before: &'a PlacedKeys<'a>,
    after: &'a PlacedKeys<'a>,
    space: SharedSpace,
}

/// How the hash space of one placement lines up with that of another.
enum SharedSpace {
    Ranges(Ranges),
    /// Two tables of different sizes have too many pieces to list, but a closed form counts them.
    Residues(TablePair),
    /// The placements hash keys differently, or one is known only by its lookups.
    Unknown,
}

/// Arcs cut at the points of both rings, or the buckets of two tables of one size.
struct Ranges {
    /// One hash from each range, from which the nodes that hold its copies are found.
    hashes: Vec<u64>,
    old_owners: Vec<u32>,
    new_owners: Vec<u32>,
    amounts: Arc<Amounts>,
}

impl<'a> Pieces<'a> {
    /// Both sides must be of the same hashed keys.
    pub fn new(before: &'a PlacedKeys<'a>, after: &'a PlacedKeys<'a>) -> Self {
        Self { before, after, space: SharedSpace::of(before, after) }
    }

    /// As [`Pieces::new`], but two tables of different sizes are cut into ranges too, if those are few enough.
    /// That is for sums that the closed form does not give.
    pub(super) fn listed(before: &'a PlacedKeys<'a>, after: &'a PlacedKeys<'a>) -> Self {
        const MOST_RANGES: u64 = 1 << 22;
        let mut pieces = Self::new(before, after);
        let old = before.placement();
        let new = after.placement();
        let cycle = num_integer::lcm(old.bucket_owners().len() as u64, new.bucket_owners().len() as u64);
        if matches!(pieces.space, SharedSpace::Residues(_)) && cycle <= MOST_RANGES {
            let old_owners: Vec<_> = (0..cycle).map(|hash| old.owner_of_hash(hash)).collect();
            pieces.space = SharedSpace::Ranges(Ranges {
                hashes: (0..cycle).collect(),
                new_owners: (0..cycle).map(|hash| new.owner_of_hash(hash)).collect(),
                amounts: before.hashed.sum_into_buckets(&Table::new(old_owners.clone())),
                old_owners,
            });
        }
        pieces
    }

    /// Returns the ranges, if the keys can be counted by them as the space is.
    fn ranges_of_keys(&self) -> Option<&Ranges> {
        match &self.space {
            SharedSpace::Ranges(ranges)
                if self.before.is_counted_by_shape() && self.after.is_counted_by_shape() =>
            {
                Some(ranges)
            }
            _ => None,
        }
    }

    /// Returns where each measure went. The space is missing where it cannot be compared.
    pub fn moved(&self, transition: &Transition) -> PerMeasure<MovedAmounts> {
        let routes = Routes::new(transition);
        if let Some(Ranges { old_owners, new_owners, amounts, .. }) = self.ranges_of_keys() {
            return amounts.map(|amounts| routes.sum(old_owners, new_owners, amounts));
        }
        let space = match &self.space {
            SharedSpace::Ranges(Ranges { old_owners, new_owners, amounts, .. }) => {
                amounts.space.as_ref().map(|sizes| routes.sum(old_owners, new_owners, sizes))
            }
            SharedSpace::Residues(tables) => Some(tables.moved(transition)),
            SharedSpace::Unknown => None,
        };
        let by_route = self.sum_key_by_key(routes.count(), |from, to| routes.between(from, to));
        PerMeasure { space, ..by_route.map(|amounts| routes.totals(amounts)) }
    }

    /// Returns how much each node gives to the nodes that a change adds.
    pub(super) fn given_to_newcomers(&self, transition: &Transition) -> Amounts {
        // Newcomers come last in the list. One more class takes everything else.
        let old_nodes = transition.before.len() as u32;
        let new_nodes = transition.after.len() as u32;
        let class_of = |from: u32, to: u32| {
            if (old_nodes..new_nodes).contains(&to) { from.min(old_nodes) } else { old_nodes }
        };
        let classes = old_nodes as usize + 1;
        let of_ranges = |ranges: &Ranges| {
            let owners = ranges.old_owners.iter().zip(&ranges.new_owners);
            ranges.sum_by_class(classes, &owners.map(|(&from, &to)| class_of(from, to)).collect::<Vec<_>>())
        };
        if let Some(ranges) = self.ranges_of_keys() {
            return of_ranges(ranges);
        }
        let space = match &self.space {
            SharedSpace::Ranges(ranges) => of_ranges(ranges).space,
            SharedSpace::Residues(tables) => {
                Some(tables.given_to(old_nodes..new_nodes, old_nodes as usize).by_owner)
            }
            SharedSpace::Unknown => None,
        };
        PerMeasure { space, ..self.sum_key_by_key(classes, class_of) }
    }

    /// Looks every key up on both sides, and sums it into the class that its two owners give.
    fn sum_key_by_key(&self, classes: usize, class_of: impl Fn(u32, u32) -> u32 + Sync) -> Amounts {
        self.before.hashed.sum_by_block(classes, |block, cells| {
            let new_owners = &mut [0; BLOCK][..cells.len()];
            self.before.owners_in(block, cells);
            self.after.owners_in(block, new_owners);
            for (cell, &mut to) in cells.iter_mut().zip(new_owners) {
                *cell = class_of(*cell, to);
            }
        })
    }

    /// Returns how much passes between each pair of nodes.
    pub fn into_flows(self, transition: &Transition) -> Flows {
        let (old_owners, new_owners): (Cow<[u32]>, Cow<[u32]>) = match self.ranges_of_keys() {
            Some(ranges) => ((&ranges.old_owners).into(), (&ranges.new_owners).into()),
            None => (self.before.owners(), self.after.owners()),
        };
        let of_keys = PairSums::new(&old_owners, &new_owners, transition, |classes, class_of| {
            self.sum_by_class(classes, class_of)
        });
        let of_space = match self.space {
            SharedSpace::Ranges(ranges) => {
                let sum = |classes, class_of: &[u32]| ranges.sum_by_class(classes, class_of);
                SpaceFlows::Listed(PairSums::new(&ranges.old_owners, &ranges.new_owners, transition, sum))
            }
            SharedSpace::Residues(tables) if tables.has_short_cycle() => SpaceFlows::Residues(tables),
            SharedSpace::Residues(_) | SharedSpace::Unknown => SpaceFlows::Unknown,
        };
        Flows::new(of_space, of_keys, transition)
    }

    /// Returns one hash from each piece.
    pub(super) fn hashes(&self) -> Cow<'_, [u64]> {
        match self.ranges_of_keys() {
            Some(ranges) => (&ranges.hashes).into(),
            None => self.before.hashed.hashes(),
        }
    }

    /// Returns one hash from each piece as each side hashes it.
    pub(super) fn hashes_on_both_sides(&self) -> (Cow<'_, [u64]>, Cow<'_, [u64]>) {
        let hashes = self.hashes();
        let new_hash = self.after.placement().key_hash();
        if new_hash == self.before.hashed.key_hash {
            return (hashes.clone(), hashes);
        }
        (hashes, self.before.hashed.keys.map(|keys, hashes| new_hash.of_all(keys, hashes)).into())
    }

    /// Sums the pieces into `classes`, given the class of each.
    pub(super) fn sum_by_class(&self, classes: usize, class_of: &[u32]) -> Amounts {
        match self.ranges_of_keys() {
            Some(ranges) => ranges.sum_by_class(classes, class_of),
            None => self.before.hashed.sum_by_key(classes, class_of),
        }
    }
}

impl SharedSpace {
    fn of(before: &PlacedKeys, after: &PlacedKeys) -> Self {
        let hashed = before.hashed;
        let old = before.placement();
        let new = after.placement();
        if old.key_hash() != hashed.key_hash || new.key_hash() != hashed.key_hash {
            return Self::Unknown;
        }
        match (old.shape(), new.shape()) {
            (Shape::Arcs(old), Shape::Arcs(new)) => {
                let cuts = space::cuts_of_both(old, new);
                Self::Ranges(Ranges {
                    old_owners: cuts.points().iter().map(|&cut| old.owner(cut)).collect(),
                    new_owners: cuts.points().iter().map(|&cut| new.owner(cut)).collect(),
                    amounts: Arc::new(hashed.sum_into_arcs(&cuts)),
                    hashes: cuts.into_points(),
                })
            }
            (Shape::Table(old), Shape::Table(new)) if old.owners().len() == new.owners().len() => {
                Self::Ranges(Ranges {
                    hashes: (0..old.owners().len() as u64).collect(),
                    old_owners: old.owners().to_vec(),
                    new_owners: new.owners().to_vec(),
                    amounts: hashed.sum_into_buckets(old),
                })
            }
            (Shape::Table(old), Shape::Table(new)) => {
                let tables = TablePair::new(old.owners(), new.owners(), hashed.key_hash.space());
                // One scheme resizes its table only if each node has few entries, so the closed form is
                // quick. Between two schemes, such as two sizes of Maglev, it could take hours.
                let is_one_scheme = before.deployment.scheme().spec() == after.deployment.scheme().spec();
                if is_one_scheme || tables.has_short_cycle() { Self::Residues(tables) } else { Self::Unknown }
            }
            _ => Self::Unknown,
        }
    }
}

impl Ranges {
    fn sum_by_class(&self, classes: usize, class_of: &[u32]) -> Amounts {
        self.amounts.map(|amounts| {
            let mut sums = vec![0; classes];
            for (&class, amount) in class_of.iter().zip(amounts) {
                sums[class as usize] += amount;
            }
            sums
        })
    }
}

impl PlacedKeys<'_> {
    /// Returns what moves if these keys go to `other`, whose nodes correspond as `transition` says.
    pub fn movement_to(&self, other: &Deployment, transition: &Transition) -> PerMeasure<Movement> {
        let moved = Pieces::new(self, &PlacedKeys::new(self.hashed, other)).moved(transition);
        moved.map(|moved| Movement::new(moved, transition))
    }
}
