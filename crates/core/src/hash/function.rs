//! The type of a hash function. `standard.rs` lists those that users can name.
//!
//! Each hash has the seed 0. A ring takes the low `bits` of its hash, or all of a narrower one.
//!
//! | hash | is |
//! |---|---|
//! | `md5`, `sha1`, `murmur3_128` | the first eight bytes of the digest, little-endian |
//! | `md5_be32`, `md5_be64`, `sha1_be32`, `sha256_be32` | the first four or eight bytes, big-endian |
//! | `md5_tail`, `sha256_tail` | the last eight bytes of MD5, big-endian; the last four of SHA-256, little-endian |
//! | `murmur3_chars` | `murmur3_32` of the low byte of each code point |
//! | `murmur3_pulsar` | the low 31 bits of `murmur3_32`, modulo 65,535, plus 1 |
//! | `java` | Java's `hashCode` over the bytes, which is 31h + byte, unsigned |
//! | `crc16` | the CRC that Redis Cluster uses |
//! | `identity` | the whole number that the key spells, below 2⁶⁴, so `modulo:hash=identity` is `id % n`. Any other key is refused |

use std::fmt;

use super::tag::Tag;

/// A named function from bytes to an unsigned integer.
///
/// ```
/// # use shardlab_core as shardlab;
/// let crc16 = shardlab::HashFunction::named("crc16")?;
/// assert_eq!(crc16.hash(b"123456789"), 0x31C3);
/// # Ok::<(), shardlab::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct HashFunction {
    /// The name is unique in the crate, because schemes whose hashes have one name share their hashed keys.
    name: &'static str,
    bits: u32,
    pub(super) function: fn(&[u8]) -> u64,
    /// A faster way to hash many keys, if there is one.
    pub(super) batch: Option<HashMany>,
}

/// A function that hashes many keys at once, each in the part that the tag picks.
type HashMany = fn(Tag, &[&[u8]], &mut [u64]);

/// Hashes keys one by one, with `function` inlined into the loop.
#[inline(always)]
pub(super) fn hash_each(tag: Tag, keys: &[&[u8]], hashes: &mut [u64], function: impl Fn(&[u8]) -> u64) {
    #[inline(always)]
    fn each(tag: Tag, keys: &[&[u8]], hashes: &mut [u64], function: impl Fn(&[u8]) -> u64) {
        for (hash, key) in hashes.iter_mut().zip(keys) {
            *hash = function(tag.hashed_part(key));
        }
    }
    // Each usual tag gets a loop of its own, so that the tag is not tested again for each key.
    match tag {
        Tag::None => each(Tag::None, keys, hashes, function),
        Tag::REDIS => each(Tag::REDIS, keys, hashes, function),
        _ => each(tag, keys, hashes, function),
    }
}

impl HashFunction {
    #[doc(hidden)]
    pub const fn new(name: &'static str, bits: u32, function: fn(&[u8]) -> u64) -> Self {
        Self { name, bits, function, batch: None }
    }

    pub(super) const fn with_batch(self, batch: HashMany) -> Self {
        Self { batch: Some(batch), ..self }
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
