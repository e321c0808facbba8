//! One request of a stream.

/// This many requests are handed on at a time. Each cache of a replay then works long enough to have its hot
/// items at hand, before the next takes its turn.
pub(super) const BLOCK: usize = 1 << 18;

/// A request is one read of one key.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Request {
    /// The key's number. Keys are numbered from 0 with no gaps, so this can index an array.
    pub key: u32,
    /// The size of what is read, or 0 where that is not known.
    pub bytes: u64,
}
