//! Distinct keys, held compactly in memory.

use std::sync::Arc;

use super::request_log::RequestLog;
use super::scan::FileSummary;

/// A `KeySet` holds distinct keys in the order in which they first came, end to end in one buffer.
#[derive(Debug)]
pub struct KeySet {
    pub(super) text: Vec<u8>,
    /// Key `i` runs from `bounds[i]` to `bounds[i + 1]` in the text.
    pub(super) bounds: Vec<usize>,
    has_empty_key: bool,
    /// These two have an entry for each key, or are `None` where the files gave no such numbers.
    pub requests: Option<Arc<Vec<u64>>>,
    pub bytes: Option<Arc<Vec<u64>>>,
    /// No file gave a size for this many keys, though some gave sizes for others. They have 0 `bytes`.
    pub keys_without_size: u64,
    /// These sentences say why the input is very likely not the keys that were meant.
    pub doubts: Vec<String>,
    /// These say what was taken from each file.
    pub files: Vec<FileSummary>,
    /// The requests in order, if they came in one and it was kept.
    pub log: Option<Arc<RequestLog>>,
    /// Whether each trial gives the keys other names.
    pub is_salted: bool,
}

impl KeySet {
    pub fn new() -> Self {
        Self {
            text: Vec::new(),
            bounds: vec![0],
            has_empty_key: false,
            requests: None,
            bytes: None,
            keys_without_size: 0,
            doubts: Vec::new(),
            files: Vec::new(),
            log: None,
            is_salted: false,
        }
    }

    /// Returns the key's index.
    #[inline]
    pub fn push(&mut self, key: &[u8]) -> usize {
        self.has_empty_key |= key.is_empty();
        self.text.extend_from_slice(key);
        self.bounds.push(self.text.len());
        self.len() - 1
    }

    pub fn has_empty_key(&self) -> bool {
        self.has_empty_key
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.bounds.windows(2).map(|bounds| &self.text[bounds[0]..bounds[1]])
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    #[inline]
    pub fn key(&self, index: usize) -> &[u8] {
        &self.text[self.bounds[index]..self.bounds[index + 1]]
    }
}
