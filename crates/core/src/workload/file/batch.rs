//! A run of keys on their way from a parser to whatever takes them.

use super::contents::Contents;
use crate::error::Result;

/// A batch is large enough to be worth handing to another thread, and small enough to stay in the cache.
const MOST_KEYS: usize = 8192;
const MOST_TEXT: usize = 1 << 20;

/// A `KeyRecord` is what one row says of one key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KeyRecord {
    pub requests: u64,
    /// This is the key's size, or 0 where it is not known.
    pub bytes: u64,
}

impl KeyRecord {
    pub const ONE_REQUEST: Self = Self { requests: 1, bytes: 0 };
}

/// A `Batch` holds the keys of some thousands of rows, in order and with their repeats.
#[derive(Default)]
pub struct Batch {
    text: Vec<u8>,
    entries: Vec<Entry>,
    /// The key of each entry, where the file gives numbers. Their text is empty until they are spelt out.
    pub(super) ids: Vec<u64>,
    /// This describes the file that the rows come from.
    pub(super) contents: Contents,
    /// The time of each entry, in seconds. It is empty unless times are wanted, and the file has them.
    times: Vec<f64>,
    pub(super) wants_times: bool,
    time_of_row: Option<f64>,
    /// The line that is being parsed.
    pub(super) line: u64,
}

/// An `Entry` says where one key lies in the text of its batch.
struct Entry {
    start: u32,
    end: u32,
    record: KeyRecord,
}

impl Batch {
    #[inline]
    pub(super) fn push(&mut self, key: &[u8], record: KeyRecord) {
        let start = self.text.len() as u32;
        self.text.extend_from_slice(key);
        self.entries.push(Entry { start, end: self.text.len() as u32, record });
        self.times.extend(self.time_of_row);
    }

    /// Adds a key that is a number in decimal.
    #[inline]
    pub(super) fn push_id(&mut self, id: u64, record: KeyRecord) {
        self.ids.push(id);
        self.entries.push(Entry { start: 0, end: 0, record });
        self.times.extend(self.time_of_row);
    }

    pub(super) fn spell_out_ids(&mut self) {
        for (entry, id) in self.entries.iter_mut().zip(self.ids.drain(..)) {
            entry.start = self.text.len() as u32;
            self.text.extend_from_slice(itoa::Buffer::new().format(id).as_bytes());
            entry.end = self.text.len() as u32;
        }
    }

    /// Sets the time of the keys that are pushed next. `read` is called only if times are wanted.
    #[inline]
    pub(super) fn set_time(&mut self, read: impl FnOnce() -> Result<f64>) -> Result<()> {
        if self.wants_times {
            self.time_of_row = Some(read()?);
        }
        Ok(())
    }

    /// Whether each row is a stored object, and not a request.
    pub fn is_inventory(&self) -> bool {
        self.contents.kind == super::contents::Kind::Inventory
    }

    pub fn times(&self) -> &[f64] {
        &self.times
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u8], KeyRecord)> + Clone {
        self.entries
            .iter()
            .map(|&Entry { start, end, record }| (&self.text[start as usize..end as usize], record))
    }

    #[inline]
    pub(super) fn records(&self) -> impl ExactSizeIterator<Item = KeyRecord> {
        self.entries.iter().map(|entry| entry.record)
    }

    pub(super) fn record(&self, row: usize) -> KeyRecord {
        self.entries[row].record
    }

    /// Puts in the place of each key what `shorten` leaves of it.
    pub(super) fn shorten_keys(&mut self, shorten: fn(&[u8]) -> &[u8]) {
        for Entry { start, end, .. } in &mut self.entries {
            let key = &mut self.text[*start as usize..*end as usize];
            if shorten(key).len() < key.len() {
                let short = shorten(key).to_vec();
                key[..short.len()].copy_from_slice(&short);
                *end = *start + short.len() as u32;
            }
        }
    }

    pub(super) fn text_bytes(&self) -> usize {
        self.text.len()
    }

    pub(super) fn is_full(&self) -> bool {
        self.entries.len() >= MOST_KEYS || self.text.len() >= MOST_TEXT
    }

    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.entries.clear();
        self.ids.clear();
        self.times.clear();
    }
}
