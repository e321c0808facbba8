//! The caches of all the nodes. Each is a queue from old to new, linked through one array that has a place for every item.

use super::Capacity;
use super::policies::Policy;
use crate::memory::fetch;

/// A store takes at most this many bytes for each item that it could be asked for.
pub(in crate::replay) const BYTES_PER_ITEM: u64 = 17;
/// This is in the links of an item that is in no cache.
const ABSENT: u32 = u32::MAX;

/// A visit is a request that has reached a node.
#[derive(Clone, Copy)]
pub(in crate::replay) struct Visit {
    pub item: u32,
    /// The node's id.
    pub node: u32,
    pub bytes: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Links {
    pub newer: u32,
    pub older: u32,
}

#[derive(Clone)]
pub(super) struct NodeCache {
    capacity: u64,
    used: u64,
    /// The place that SIEVE looks at next.
    pub hand: u32,
}

/// The first places stand for the nodes, and the items follow. A node's own place closes its queue into a circle,
/// so the oldest item is the one newer than that place, and no link is ever missing.
#[derive(Clone)]
pub(in crate::replay) struct Store {
    size: Capacity,
    pub(super) nodes: Vec<NodeCache>,
    pub(super) links: Vec<Links>,
    /// Whether the item in each place has had a hit.
    pub(super) marks: Vec<bool>,
    /// The size that each was admitted with. It is empty unless the capacity is in bytes.
    bytes: Vec<u64>,
}

impl Store {
    /// Every node starts with no capacity.
    pub fn new(size: Capacity, nodes: usize) -> Self {
        let places = 0..nodes as u32;
        Self {
            size,
            nodes: places.clone().map(|hand| NodeCache { capacity: 0, used: 0, hand }).collect(),
            links: places.map(|own| Links { newer: own, older: own }).collect(),
            marks: Vec::new(),
            bytes: Vec::new(),
        }
    }

    /// A cache that has shrunk evicts when it next admits an item.
    pub fn set_weight(&mut self, node: u32, weight: f64) {
        self.nodes[node as usize].capacity = self.size.for_weight(weight);
    }

    pub fn make_room(&mut self, items: usize) {
        let places = self.nodes.len() + items;
        self.links.resize(places, Links { newer: ABSENT, older: ABSENT });
        self.marks.resize(places, false);
        if matches!(self.size, Capacity::Bytes(_)) {
            self.bytes.resize(places, 0);
        }
    }

    pub fn fill(&mut self, node: u32, items: &[u32]) {
        for item in items {
            self.link_as_newest(node, self.nodes.len() as u32 + item);
        }
    }

    pub fn empty(&mut self, node: u32) {
        while self.oldest(node) != node {
            let place = self.oldest(node);
            self.marks[place as usize] = false;
            self.evict(node, place);
        }
        self.nodes[node as usize].hand = node;
    }

    /// Serves the visits in order, and adds those that miss to `misses`.
    pub(super) fn serve<P: Policy>(&mut self, visits: &[Visit], misses: &mut Vec<Visit>) {
        let first_item = self.nodes.len() as u32;
        fetch(visits.iter().map(|visit| self.links[(first_item + visit.item) as usize].newer));
        for &visit in visits {
            let place = first_item + visit.item;
            if self.links[place as usize].newer != ABSENT {
                P::on_hit(self, visit.node, place);
            } else {
                misses.push(visit);
                if P::ADMITS {
                    self.admit::<P>(visit, place);
                }
            }
        }
    }

    #[inline(always)]
    fn admit<P: Policy>(&mut self, Visit { node, bytes, .. }: Visit, place: u32) {
        let size = if self.bytes.is_empty() { 1 } else { bytes };
        let Some(room) = self.nodes[node as usize].capacity.checked_sub(size) else { return };
        while self.nodes[node as usize].used > room {
            let victim = P::victim(self, node);
            self.evict(node, victim);
        }
        if let Some(kept) = self.bytes.get_mut(place as usize) {
            *kept = size;
        }
        self.nodes[node as usize].used += size;
        self.link_as_newest(node, place);
    }

    #[inline(always)]
    fn evict(&mut self, node: u32, place: u32) {
        self.unlink(place);
        self.links[place as usize].newer = ABSENT;
        self.nodes[node as usize].used -= self.bytes.get(place as usize).copied().unwrap_or(1);
    }

    /// Returns the node's own place if its cache is empty.
    #[inline(always)]
    pub(super) fn oldest(&self, node: u32) -> u32 {
        self.links[node as usize].newer
    }

    #[inline(always)]
    pub(super) fn unlink(&mut self, place: u32) {
        let Links { newer, older } = self.links[place as usize];
        self.links[newer as usize].older = older;
        self.links[older as usize].newer = newer;
    }

    #[inline(always)]
    pub(super) fn link_as_newest(&mut self, node: u32, place: u32) {
        let newest = self.links[node as usize].older;
        self.links[place as usize] = Links { newer: node, older: newest };
        self.links[newest as usize].newer = place;
        self.links[node as usize].older = place;
    }
}
