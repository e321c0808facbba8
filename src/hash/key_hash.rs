//! How a scheme turns a key into the number that it places.

use super::function::{HashFunction, hash_each};
use super::tag::Tag;
use super::{standard, tuned};

/// A `KeyHash` is all that happens to a key before a placement sees it: the tag picks a part of the
/// key, the function hashes that part, and the result may be cut to its low bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct KeyHash {
    function: HashFunction,
    tag: Tag,
    bits: u32,
    mask: u64,
    inlined: Inlined,
}

/// The two usual ways to hash a key are inlined, since a call through a pointer costs as much as they do.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Inlined {
    Xxh3,
    Redis,
    Neither,
}

impl KeyHash {
    pub fn new(function: HashFunction) -> Self {
        Self { function, tag: Tag::None, bits: function.bits(), mask: u64::MAX, inlined: Inlined::Neither }
            .with_tag(Tag::None)
    }

    pub fn with_tag(self, tag: Tag) -> Self {
        let inlined = match tag {
            Tag::None if self.function == standard::XXH3 => Inlined::Xxh3,
            Tag::REDIS if self.function == standard::CRC16 => Inlined::Redis,
            _ => Inlined::Neither,
        };
        Self { tag, inlined, ..self }
    }

    pub fn with_low_bits(self, bits: u32) -> Self {
        if bits < self.bits { Self { bits, mask: (1 << bits) - 1, ..self } } else { self }
    }

    pub fn tag(&self) -> Tag {
        self.tag
    }

    /// How many values the hash can take.
    pub fn space(&self) -> u128 {
        1 << self.bits
    }

    #[inline(always)]
    pub fn of(&self, key: &[u8]) -> u64 {
        let hash = match self.inlined {
            Inlined::Xxh3 => standard::xxh3_inlined(key),
            Inlined::Redis => tuned::crc16::crc16(Tag::REDIS.hashed_part(key)),
            Inlined::Neither => self.through_pointer(key),
        };
        hash & self.mask
    }

    fn through_pointer(&self, key: &[u8]) -> u64 {
        self.function.hash(self.tag.hashed_part(key))
    }

    /// Does what [`KeyHash::of`] does for each key, but faster.
    pub fn of_all(&self, keys: &[&[u8]], hashes: &mut [u64]) {
        match self.function.batch {
            Some(batch) => batch(self.tag, keys, hashes),
            None => hash_each(self.tag, keys, hashes, self.function.function),
        }
        if self.mask != u64::MAX {
            for hash in hashes {
                *hash &= self.mask;
            }
        }
    }
}
