//! Key bytes to integers.

pub(crate) mod haproxy;
pub(crate) mod memcached;
pub(crate) mod splitmix;
pub(crate) mod standard;
mod tag;
mod tuned;

use std::fmt;

pub(crate) use tag::Tag;

use crate::error::{Result, unknown};
use crate::spec::Options;

/// A named function from bytes to an unsigned integer.
///
/// ```
/// let crc16 = shardlab::HashFunction::named("crc16")?;
/// assert_eq!(crc16.hash(b"123456789"), 0x31C3);
/// # Ok::<(), shardlab::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct HashFunction {
    /// Unique in the crate: hashed keys are shared by name.
    name: &'static str,
    bits: u32,
    function: fn(&[u8]) -> u64,
    /// A faster way to hash many keys, if there is one.
    batch: Option<Batch>,
}

/// Hashes the part of each key that the tag picks.
type Batch = fn(Tag, &[&[u8]], &mut [u64]);

/// Hashes keys one by one, with `function` inlined into the loop.
#[inline(always)]
fn hash_each(tag: Tag, keys: &[&[u8]], hashes: &mut [u64], function: impl Fn(&[u8]) -> u64) {
    #[inline(always)]
    fn each(tag: Tag, keys: &[&[u8]], hashes: &mut [u64], function: impl Fn(&[u8]) -> u64) {
        for (hash, key) in hashes.iter_mut().zip(keys) {
            *hash = function(tag.hashed_part(key));
        }
    }
    // Each usual tag gets a loop of its own.
    match tag {
        Tag::None => each(Tag::None, keys, hashes, function),
        Tag::REDIS => each(Tag::REDIS, keys, hashes, function),
        _ => each(tag, keys, hashes, function),
    }
}

impl HashFunction {
    pub(crate) const fn new(name: &'static str, bits: u32, function: fn(&[u8]) -> u64) -> Self {
        Self { name, bits, function, batch: None }
    }

    const fn with_batch(self, batch: Batch) -> Self {
        Self { batch: Some(batch), ..self }
    }

    /// Every function that the `hash` option of a textbook scheme takes.
    pub fn all() -> &'static [Self] {
        standard::ALL
    }

    /// The one of [`HashFunction::all`] with this name.
    pub fn named(name: &str) -> Result<Self> {
        let found = Self::all().iter().find(|hash| hash.name.eq_ignore_ascii_case(name.trim()));
        found.copied().ok_or_else(|| unknown("hash", name, Self::all().iter().map(Self::name)))
    }

    /// Reads a scheme's `hash` option.
    pub(crate) fn from_options(options: &mut Options) -> Result<Self> {
        options.read("hash", |name| Self::named(name).map(|hash| (hash, hash.name.to_owned())))
    }

    /// The name used in specs.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Every value is below 2 to this power.
    pub fn bits(&self) -> u32 {
        self.bits
    }

    /// Hashes `bytes`.
    #[inline]
    pub fn hash(&self, bytes: &[u8]) -> u64 {
        (self.function)(bytes)
    }
}

impl PartialEq for HashFunction {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for HashFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// All that happens to a key before a placement sees it: the tag, the hash, and a cut to low bits.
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
        Self { function, tag: Tag::None, bits: function.bits, mask: u64::MAX, inlined: Inlined::Neither }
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

    /// As [`KeyHash::of`] on each key.
    pub fn of_all(&self, keys: &[&[u8]], hashes: &mut [u64]) {
        match self.function.batch {
            Some(batch) => batch(self.tag, keys, hashes),
            None => hash_each(self.tag, keys, hashes, self.function.function),
        }
        if self.mask != u64::MAX {
            hashes.iter_mut().for_each(|hash| *hash &= self.mask);
        }
    }
}
