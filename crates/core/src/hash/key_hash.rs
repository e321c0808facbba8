//! How a scheme turns a key into the number that it places.

use super::function::{HashFunction, hash_each};
use super::tag::Tag;
use super::{address, series, standard, tuned};
use crate::error::{Result, bail};
use crate::text::{excerpt, key_text};

/// A `KeyHash` is all that happens to a key before a placement sees it: the tag picks a part of the
/// key, the function hashes that part, and the result may be cut to its low bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KeyHash {
    function: HashFunction,
    tag: Tag,
    form: KeyForm,
    bits: u32,
    mask: u64,
    inlined: Inlined,
}

/// A key's form is what its text stands for. The bytes of that are hashed.
#[derive(Clone, Copy, Debug, PartialEq)]
enum KeyForm {
    Text,
    Address,
    /// An address, less the last byte of an IPv4 one.
    Network,
    Series {
        tenant: &'static str,
    },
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
        let bits = function.bits();
        let inlined = Inlined::Neither;
        Self { function, tag: Tag::None, form: KeyForm::Text, bits, mask: u64::MAX, inlined }
            .with_tag(Tag::None)
    }

    /// Hashes the bytes of the IP address that each key spells.
    pub fn of_addresses(function: HashFunction) -> Self {
        Self { form: KeyForm::Address, inlined: Inlined::Neither, ..Self::new(function) }
    }

    /// Does what [`KeyHash::of_addresses`] does, but takes only the first three bytes of an IPv4 address.
    pub fn of_networks(function: HashFunction) -> Self {
        Self { form: KeyForm::Network, ..Self::of_addresses(function) }
    }

    /// Hashes the labels of the Prometheus series that each key spells.
    pub fn of_series(function: HashFunction, tenant: &str) -> Self {
        let form = KeyForm::Series { tenant: series::lasting(tenant) };
        Self { form, inlined: Inlined::Neither, ..Self::new(function) }
    }

    pub fn function(&self) -> HashFunction {
        self.function
    }

    pub fn with_tag(self, tag: Tag) -> Self {
        let inlined = match tag {
            _ if self.form != KeyForm::Text => Inlined::Neither,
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

    /// Whether some keys have no hash.
    pub fn needs_numbers(&self) -> bool {
        self.function == standard::IDENTITY
    }

    /// Refuses a key that has no hash.
    pub fn check_key(&self, key: &[u8]) -> Result<()> {
        if self.needs_numbers() && self.with_hashed_bytes(key, standard::decimal).is_none() {
            bail!(
                "the hash `identity` needs each key to be a whole number from 0 to 2^64 - 1, and `{}` is not; \
                 give the ids alone, or for generated keys `key={{i}}`",
                excerpt(&key_text(key))
            );
        }
        Ok(())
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

    #[inline(always)]
    pub fn is_plain_xxh3(&self) -> bool {
        self.inlined == Inlined::Xxh3
    }

    /// Returns the hash of a short key under plain xxh3, which takes so few instructions that they go in line.
    #[inline(always)]
    pub fn of_usual(&self, key: &[u8]) -> Option<u64> {
        if self.is_plain_xxh3() { Some(tuned::xxh3::of_short(key)? & self.mask) } else { None }
    }

    /// Adds up what `owner_of` makes of each key's hash. The way of hashing is chosen once, outside the loop.
    #[inline(always)]
    pub fn sum_over(self, keys: &[&[u8]], owner_of: impl Fn(u64) -> u32) -> u64 {
        #[inline(always)]
        fn sum(key_hash: KeyHash, keys: &[&[u8]], owner_of: impl Fn(u64) -> u32) -> u64 {
            let mut sum = 0;
            for key in keys {
                sum += u64::from(owner_of(key_hash.of(key)));
            }
            sum
        }
        match self.inlined {
            Inlined::Xxh3 => sum(Self { inlined: Inlined::Xxh3, ..self }, keys, owner_of),
            Inlined::Redis => sum(Self { inlined: Inlined::Redis, ..self }, keys, owner_of),
            Inlined::Neither => sum(self, keys, owner_of),
        }
    }

    fn through_pointer(&self, key: &[u8]) -> u64 {
        self.with_hashed_bytes(key, self.function.function)
    }

    /// Gives `then` the bytes that the hash function would get.
    #[inline]
    pub fn with_hashed_bytes<T>(&self, key: &[u8], then: impl FnOnce(&[u8]) -> T) -> T {
        let part = self.tag.hashed_part(key);
        match self.form {
            KeyForm::Text => then(part),
            KeyForm::Address => address::with_bytes(part, then),
            KeyForm::Network => {
                address::with_bytes(part, |bytes| then(if bytes.len() == 4 { &bytes[..3] } else { bytes }))
            }
            KeyForm::Series { tenant } => then(&series::bytes(tenant, part)),
        }
    }

    /// Does what [`KeyHash::of`] does for each key, but faster.
    pub fn of_all(&self, keys: &[&[u8]], hashes: &mut [u64]) {
        match self.function.batch {
            _ if self.form != KeyForm::Text => {
                hash_each(Tag::None, keys, hashes, |key| self.through_pointer(key))
            }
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
