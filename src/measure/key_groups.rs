//! Keys that always fall on one node together, because they share a hash tag.

use std::sync::Arc;

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::largest::Largest;
use super::loads::Loads;
use super::per_measure::MeasureId;
use super::placed_keys::PlacedKeys;
use crate::hash::Tag;
use crate::workload::TrialKeys;
use crate::workload::file::KeySet;

/// Key groups divide the keys into the parts that a hash places independently.
pub(crate) struct KeyGroups<'a> {
    keys: &'a TrialKeys,
    listing: Arc<KeySet>,
    tag: Tag,
    /// Every key, sorted so that those of one tag are together. It is empty if no key has a tag.
    members: Vec<Member>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Member {
    /// At 64 bits, two tags all but never have the same hash.
    tag_hash: u64,
    key: u32,
}

/// A key group is all the keys of one hash tag, or one key alone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KeyGroup {
    /// The index of the group's first key.
    pub key: usize,
    /// How many keys it has.
    pub size: u64,
    /// How much they weigh together, in the measure that was asked for.
    pub amount: u64,
}

impl<'a> KeyGroups<'a> {
    /// With `Tag::None` every key is a group of its own.
    pub fn new(keys: &'a TrialKeys, tag: Tag) -> Self {
        let listing = keys.listing();
        let indices = || (0..listing.len()).into_par_iter();
        let hashed_part = |key: usize| tag.hashed_part(listing.key(key));
        let mut members = Vec::new();
        if tag != Tag::None && indices().any(|key| hashed_part(key).len() < listing.key(key).len()) {
            members = indices()
                .map(|key| Member { tag_hash: xxh3_64(hashed_part(key)), key: key as u32 })
                .collect();
            members.par_sort_unstable();
        }
        Self { keys, listing, tag, members }
    }

    pub fn len(&self) -> usize {
        if self.members.is_empty() { self.keys.len() } else { self.by_tag().count() }
    }

    fn by_tag(&self) -> impl Iterator<Item = &[Member]> {
        self.members.chunk_by(|a, b| a.tag_hash == b.tag_hash)
    }

    /// Returns the part of the group's keys that is hashed.
    pub fn hashed_part(&self, group: &KeyGroup) -> &[u8] {
        self.tag.hashed_part(self.listing.key(group.key))
    }

    /// Visits every group, with its amount of one measure.
    pub fn for_each(&self, id: MeasureId, mut visit: impl FnMut(KeyGroup)) {
        if self.members.is_empty() {
            for key in 0..self.keys.len() {
                visit(KeyGroup { key, size: 1, amount: id.amount_of_key(self.keys, key) });
            }
        }
        for members in self.by_tag() {
            let amount = members.iter().map(|member| id.amount_of_key(self.keys, member.key as usize)).sum();
            visit(KeyGroup { key: members[0].key as usize, size: members.len() as u64, amount });
        }
    }

    /// Returns the `most` heaviest of the groups that have at least `least_size` keys and any weight.
    pub fn heaviest(&self, id: MeasureId, most: usize, least_size: u64) -> Vec<KeyGroup> {
        let mut heaviest = Largest::new(most);
        if least_size == 1 || !self.members.is_empty() {
            self.for_each(id, |group| {
                if group.size >= least_size && group.amount > 0 {
                    heaviest.offer(group.amount.into(), group);
                }
            });
        }
        heaviest.into_items()
    }

    /// Returns the total of a measure, and the sum of the squares of the groups' amounts.
    pub fn total_and_squares(&self, id: MeasureId) -> (u64, u128) {
        let (mut total, mut squares) = (0, 0);
        self.for_each(id, |group| {
            total += group.amount;
            squares += u128::from(group.amount).pow(2);
        });
        (total, squares)
    }

    /// Returns how many groups fall on each node, given how many keys do.
    pub fn count_on_nodes(&self, placed: &PlacedKeys, keys_on_nodes: &Loads) -> Loads {
        if self.members.is_empty() {
            return keys_on_nodes.clone();
        }
        let (owners, mut counts) = (placed.owners(), Loads::empty(keys_on_nodes.of_nodes().len()));
        for members in self.by_tag() {
            counts.add(owners[members[0].key as usize], 1);
        }
        counts
    }

    /// Returns what `loads` would be if the keys tagged `tag_text` were hashed whole.
    pub fn loads_without_tag(
        &self,
        placed: &PlacedKeys,
        tag_text: &[u8],
        id: MeasureId,
        loads: &Loads,
    ) -> Loads {
        let placement = placed.placement();
        let (whole_key_hash, tag_hash) = (placement.key_hash().with_tag(Tag::None), xxh3_64(tag_text));
        let mut loads = loads.clone();
        for member in self.members.iter().filter(|member| member.tag_hash == tag_hash) {
            let key = member.key as usize;
            let amount = id.amount_of_key(self.keys, key).into();
            loads.subtract(placed.owner_of(key), amount);
            loads.add(placement.owner_of_hash(whole_key_hash.of(self.listing.key(key))), amount);
        }
        loads
    }
}
