//! Keys that always fall on one node together, because they share a hash tag.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::largest::Largest;
use super::loads::Loads;
use super::per_measure::{Amount, MeasureId};
use super::placed_keys::PlacedKeys;
use crate::hash::{KeyHash, Tag};
use crate::placement::Shape;
use crate::workload::TrialKeys;
use crate::workload::file::KeySet;

/// Key groups divide the keys into the parts that a hash places independently.
pub struct KeyGroups<'a> {
    keys: &'a TrialKeys,
    listing: Arc<KeySet>,
    tag: Tag,
    /// Every key, sorted so that those of one tag are together. It is empty if no key has a tag.
    members: Vec<Member>,
    count: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Member {
    /// At 64 bits, two tags all but never have the same hash.
    tag_hash: u64,
    key: u32,
}

/// A key group is all the keys of one hash tag, or one key alone.
#[derive(Clone, Copy, Debug)]
pub struct KeyGroup {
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
        let mut groups = Self { keys, listing, tag, members, count: keys.len() };
        if !groups.members.is_empty() {
            groups.count = groups.by_tag().count();
        }
        groups
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether any two keys share a tag.
    pub fn has_shared_tags(&self) -> bool {
        self.len() < self.keys.len()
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

    /// Returns how much a group weighs in any measure.
    pub fn amount_of(&self, group: &KeyGroup, id: MeasureId) -> u64 {
        if self.members.is_empty() {
            return id.amount_of_key(self.keys, group.key);
        }
        self.members_of(group).iter().map(|member| id.amount_of_key(self.keys, member.key as usize)).sum()
    }

    fn members_of(&self, group: &KeyGroup) -> &[Member] {
        let tag_hash = xxh3_64(self.hashed_part(group));
        let first = self.members.partition_point(|member| member.tag_hash < tag_hash);
        &self.members[first..][..group.size as usize]
    }

    /// Returns the `most` heaviest of the groups that are wanted and have any weight.
    pub fn heaviest(
        &self,
        id: MeasureId,
        most: usize,
        is_wanted: impl Fn(&KeyGroup) -> bool,
    ) -> Vec<KeyGroup> {
        let mut heaviest = Largest::new(most);
        self.for_each(id, |group| {
            if group.amount > 0 && is_wanted(&group) {
                heaviest.offer(group.amount.into(), group);
            }
        });
        heaviest.into_items()
    }

    /// Returns how many equal groups would fall as unevenly as these do, in one measure.
    pub fn effective_count(&self, id: MeasureId) -> f64 {
        let (mut total, mut squares) = (0, 0);
        self.for_each(id, |group| {
            total += group.amount;
            squares += u128::from(group.amount).pow(2);
        });
        (total as f64).powi(2) / squares as f64
    }

    /// Returns how many groups that have any of the measure are on each node. `owners` has each key's owner.
    pub fn count_on_nodes(&self, id: MeasureId, owners: &[u32], nodes: usize) -> Loads {
        let mut counts = Loads::empty(nodes);
        self.for_each(id, |group| counts.add(owners[group.key], Amount::from(group.amount > 0)));
        counts
    }

    /// Cuts the hash space into `cells` equal stretches, and returns how many of them hold a group.
    pub fn count_occupied_cells(&self, key_hash: KeyHash, cells: u128) -> usize {
        let mut occupied = HashSet::new();
        self.for_each(MeasureId::Keys, |group| {
            occupied.insert(u128::from(key_hash.of(self.listing.key(group.key))) * cells / key_hash.space());
        });
        occupied.len()
    }

    /// Returns the keys that have one of `tags`, or without `tags` any tag.
    fn keys_of(&self, tags: Option<&[KeyGroup]>) -> Vec<usize> {
        let members: Vec<&[Member]> = match tags {
            Some(tags) => tags.iter().map(|tag| self.members_of(tag)).collect(),
            None => vec![&self.members],
        };
        members.into_iter().flatten().map(|member| member.key as usize).collect()
    }

    /// Does what [`Self::loads_without_tags`] does, for `loads` in which every copy counts.
    pub fn copies_without_tags(
        &self,
        placed: &PlacedKeys,
        tags: Option<&[KeyGroup]>,
        id: MeasureId,
        loads: &Loads,
    ) -> Loads {
        let keys = self.keys_of(tags);
        let holders_under = |key_hash: KeyHash| {
            let hashes: Vec<u64> = keys.iter().map(|&key| key_hash.of(self.listing.key(key))).collect();
            placed.deployment.holders_of_hashes(&hashes).ok()
        };
        let key_hash = placed.placement().key_hash();
        let mut loads = loads.clone();
        if let Some((before, after)) =
            holders_under(key_hash).zip(holders_under(key_hash.with_tag(Tag::None)))
        {
            for (place, &key) in keys.iter().enumerate() {
                let amount = id.amount_of_key(self.keys, key).into();
                before.get(place).iter().for_each(|&node| loads.subtract(node, amount));
                after.get(place).iter().for_each(|&node| loads.add(node, amount));
            }
        }
        loads
    }

    /// Returns what `loads` would be if the keys of `tags` were hashed whole, or without `tags` all keys.
    pub fn loads_without_tags(
        &self,
        placed: &PlacedKeys,
        tags: Option<&[KeyGroup]>,
        id: MeasureId,
        loads: &Loads,
    ) -> Loads {
        let placement = placed.placement();
        let whole_key_hash = placement.key_hash().with_tag(Tag::None);
        let mut loads = loads.clone();
        for key in self.keys_of(tags) {
            let amount = id.amount_of_key(self.keys, key).into();
            loads.subtract(placed.owner_of(key), amount);
            let text = self.listing.key(key);
            let owner = match placement.shape() {
                // Such a lookup finds the tag by itself, so the braces are taken out, as a user would take them.
                Shape::OpaqueOnKeys(lookup) => lookup
                    .owner(&text.iter().copied().filter(|byte| !b"{}".contains(byte)).collect::<Vec<_>>()),
                _ => placement.owner_of_hash(whole_key_hash.of(text)),
            };
            loads.add(owner, amount);
        }
        loads
    }
}
