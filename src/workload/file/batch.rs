//! A run of keys on their way from a parser to whatever takes them.

/// Enough that handing one to another thread costs nothing, and few enough to stay in the cache.
const MOST_KEYS: usize = 8192;
const MOST_TEXT: usize = 1 << 20;

/// What one row says of one key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct KeyRecord {
    pub requests: u64,
    /// The key's size; 0 where it is not known.
    pub bytes: u64,
}

impl KeyRecord {
    pub const ONE_REQUEST: Self = Self { requests: 1, bytes: 0 };
}

#[derive(Default)]
pub(crate) struct Batch {
    text: Vec<u8>,
    /// Where each key starts and ends in the text.
    entries: Vec<(u32, u32, KeyRecord)>,
    /// Whether a repeated key is another object of that name, rather than the same one seen again.
    pub(super) sizes_add_up: bool,
}

impl Batch {
    #[inline]
    pub(super) fn push(&mut self, key: &[u8], mention: KeyRecord) {
        let start = self.text.len() as u32;
        self.text.extend_from_slice(key);
        self.entries.push((start, self.text.len() as u32, mention));
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u8], KeyRecord)> + Clone {
        self.entries.iter().map(|&(start, end, mention)| (&self.text[start as usize..end as usize], mention))
    }

    pub(super) fn is_full(&self) -> bool {
        self.entries.len() >= MOST_KEYS || self.text.len() >= MOST_TEXT
    }

    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.entries.clear();
    }
}
