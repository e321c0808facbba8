//! What a hit changes, and which item is evicted.

use super::store::Store;

pub(super) trait Policy {
    const ADMITS: bool = true;

    fn on_hit(store: &mut Store, node: u32, place: u32);

    /// Returns the place of the item to evict. The node's cache is not empty.
    #[inline(always)]
    fn victim(store: &mut Store, node: u32) -> u32 {
        store.oldest(node)
    }
}

pub(super) struct Lru;

impl Policy for Lru {
    #[inline(always)]
    fn on_hit(store: &mut Store, node: u32, place: u32) {
        store.unlink(place);
        store.link_as_newest(node, place);
    }
}

pub(super) struct Fifo;

impl Policy for Fifo {
    #[inline(always)]
    fn on_hit(_store: &mut Store, _node: u32, _place: u32) {}
}

/// It keeps what it was filled with.
pub(super) struct Fixed;

impl Policy for Fixed {
    const ADMITS: bool = false;

    #[inline(always)]
    fn on_hit(_store: &mut Store, _node: u32, _place: u32) {}
}

/// A hand goes from old to new, clears the marks that hits have left, and stops at the first item without one.
pub(super) struct Sieve;

impl Policy for Sieve {
    #[inline(always)]
    fn on_hit(store: &mut Store, _node: u32, place: u32) {
        store.marks[place as usize] = true;
    }

    #[inline(always)]
    fn victim(store: &mut Store, node: u32) -> u32 {
        let mut place = store.nodes[node as usize].hand;
        // The node's own place lies between the newest item and the oldest.
        while place == node || std::mem::take(&mut store.marks[place as usize]) {
            place = store.links[place as usize].newer;
        }
        store.nodes[node as usize].hand = store.links[place as usize].newer;
        place
    }
}
