//! Numbers for the pairs of key and node that requests have made. Each pair is an item that a cache may hold.

use rustc_hash::FxHashMap;

use super::cache::{BYTES_PER_ITEM, Visit};
use crate::cluster::NO_OWNER;
use crate::error::{Result, bail};
use crate::{limits, memory};

/// An entry of the map takes this many bytes, with its spare room.
const MAP_BYTES: u64 = 32;

/// Most keys only ever reach one node. That pair has the key's own number, so only the others need a map.
#[derive(Clone)]
pub(super) struct Items {
    /// The id of the first node that each key reached.
    first_nodes: Vec<u32>,
    /// The numbers of the other pairs of key and node, which follow those of the keys.
    others: FxHashMap<(u32, u32), u32>,
    /// A bit for each item, which is set once it is asked for.
    asked_for: Vec<u64>,
}

impl Items {
    pub fn new(keys: usize) -> Self {
        Self {
            first_nodes: vec![NO_OWNER; keys],
            others: FxHashMap::default(),
            asked_for: vec![0; keys.div_ceil(64)],
        }
    }

    pub fn len(&self) -> usize {
        self.first_nodes.len() + self.others.len()
    }

    fn make_room(&mut self, more: usize, caches: usize) -> Result<()> {
        if self.others.len() + more > self.others.capacity() {
            if (self.len() + more) as u64 > 4 * limits::KEYS {
                bail!("it makes more than 4 billion pairs of key and node; use fewer keys or nodes");
            }
            let doubled = 2 * (self.others.len() + more) as u64;
            let needed = doubled * (MAP_BYTES + BYTES_PER_ITEM * caches as u64);
            memory::check_if_large(needed, "it puts each key on many nodes, so use fewer keys or nodes")?;
            self.others.reserve(more);
        }
        self.asked_for.resize(self.asked_for.len().max((self.len() + more).div_ceil(64)), 0);
        Ok(())
    }

    /// Turns the key of each visit into its item. So many `caches` will need room for that.
    pub fn number(&mut self, visits: &mut [Visit], caches: usize) -> Result<()> {
        self.make_room(visits.len(), caches)?;
        memory::fetch(visits.iter().map(|visit| self.first_nodes[visit.item as usize]));
        for visit in visits {
            visit.item = self.ask_for(visit.item, visit.node);
        }
        Ok(())
    }

    #[inline]
    fn ask_for(&mut self, key: u32, node: u32) -> u32 {
        let first = &mut self.first_nodes[key as usize];
        *first = std::hint::select_unpredictable(*first == NO_OWNER, node, *first);
        let item = if *first == node {
            key
        } else {
            let next = self.len() as u32;
            *self.others.entry((key, node)).or_insert(next)
        };
        self.asked_for[item as usize / 64] |= 1 << (item % 64);
        item
    }

    pub fn forget_what_was_asked_for(&mut self) {
        self.asked_for.fill(0);
    }

    /// Returns the items that were asked for, over their distinct keys.
    pub fn copies_of_a_key(&self) -> f64 {
        let was_asked_for = |item: u32| self.asked_for[item as usize / 64] >> (item % 64) & 1 == 1;
        let mut has_item: Vec<bool> = (0..self.first_nodes.len() as u32).map(was_asked_for).collect();
        for (&(key, _), &item) in &self.others {
            has_item[key as usize] |= was_asked_for(item);
        }
        let items: u64 = self.asked_for.iter().map(|bits| u64::from(bits.count_ones())).sum();
        items as f64 / has_item.iter().filter(|&&has| has).count() as f64
    }
}
