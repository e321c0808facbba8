//! What is known of the keys that a trace gives as numbers, so that most rows need no text.

/// The table has two to this power of entries, which take 16 MB once all are used.
const BITS: u32 = 20;

/// This stands in place of the index of a row that the cache cannot answer for.
pub(super) const UNKNOWN: u32 = u32::MAX;

/// An id has one place, and pushes out whichever was there. So the cache never grows, and can only save work.
#[derive(Default)]
pub(super) struct IdCache {
    /// Each entry is an id, and then a size that its key is known to have, above its index plus one.
    entries: Vec<[u64; 2]>,
}

fn place_of(id: u64) -> usize {
    (id.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BITS)) as usize
}

impl IdCache {
    /// Appends the index of each row's id, or `UNKNOWN` if that is new, or its size may be.
    pub fn look_up(&mut self, rows: impl Iterator<Item = (u64, u64)>, indices: &mut Vec<u32>) {
        if self.entries.is_empty() {
            self.entries = vec![[0; 2]; 1 << BITS];
        }
        // With no branch in the loop, the loads wait for memory together.
        indices.extend(rows.map(|(id, bytes)| {
            let [held, known] = self.entries[place_of(id)];
            let is_known = (held == id) & (bytes <= known >> 32);
            std::hint::select_unpredictable(is_known, (known as u32).wrapping_sub(1), UNKNOWN)
        }));
    }

    pub fn insert(&mut self, id: u64, index: u32, bytes: u64) {
        self.entries[place_of(id)] = [id, bytes.min(u32::MAX.into()) << 32 | (u64::from(index) + 1)];
    }
}
