//! The well-known hash functions, each with seed 0.

use sha1::{Digest, Sha1};
use xxhash_rust::xxh3::xxh3_64;

use super::function::{HashFunction, hash_each};
use super::tag::Tag;
use super::tuned::crc16::{self, crc16};
pub(crate) use super::tuned::crc32::{crc32, crc32_with_word};
pub(crate) use super::tuned::md5::digest as md5_digest;
pub(super) use super::tuned::md5::md5;
use super::{clients, tuned};
use crate::error::{Result, unknown};
use crate::spec::Options;
use crate::vector::Vectors;

#[expect(clippy::redundant_closure, reason = "only a closure can be forced inline")]
pub(crate) const XXH3: HashFunction =
    HashFunction::new("xxh3", 64, xxh3_64).with_batch(|tag, keys, hashes| {
        hash_each(
            tag,
            keys,
            hashes,
            #[inline(always)]
            |key| xxh3_inlined(key),
        )
    });
pub(crate) const XXH64: HashFunction =
    HashFunction::new("xxh64", 64, |key| xxhash_rust::xxh64::xxh64(key, 0));
pub(crate) const CRC16: HashFunction = HashFunction::new("crc16", 16, crc16)
    .with_batch(|tag, keys, hashes| crc16::hash_all(Vectors::best(), tag, keys, hashes));
pub(crate) const CRC32: HashFunction =
    HashFunction::new("crc32", 32, |key| crc32(key).into()).with_batch(|tag, keys, hashes| {
        hash_each(
            tag,
            keys,
            hashes,
            #[inline(always)]
            |key| crc32(key).into(),
        )
    });
pub(crate) const FNV1A_32: HashFunction =
    HashFunction::new("fnv1a_32", 32, |key| FNV_32.xor_first(widened(key)));

/// A key is the number that it spells. Any other text, such as a node's name, is hashed as by `xxh3`.
pub(super) const IDENTITY: HashFunction =
    HashFunction::new("identity", 64, |key| decimal(key).unwrap_or_else(|| xxh3_64(key)));

pub(super) fn decimal(key: &[u8]) -> Option<u64> {
    str::from_utf8(key).ok().filter(|text| !text.starts_with('+'))?.parse().ok()
}

const ALL: &[HashFunction] = &[
    XXH3,
    XXH64,
    HashFunction::new("murmur3_32", 32, |key| murmur3::murmur3_32_of_slice(key, 0).into()),
    HashFunction::new("murmur2", 32, |key| murmur2::murmur2(key, 0).into()),
    HashFunction::new("md5", 64, md5)
        .with_batch(|tag, keys, hashes| md5_all(tag, keys, hashes, |digest| digest as u64)),
    HashFunction::new("sha1", 64, |key| little_endian(&Sha1::digest(key)[..8])),
    CRC16,
    CRC32,
    HashFunction::new("fnv1_32", 32, |key| FNV_32.multiply_first(widened(key))),
    FNV1A_32,
    HashFunction::new("fnv1_64", 64, |key| FNV_64.multiply_first(widened(key))),
    HashFunction::new("fnv1a_64", 64, |key| FNV_64.xor_first(widened(key))),
    HashFunction::new("java", 32, |key| polynomial(key, 0, 31)),
    clients::MD5_BE32,
    clients::MD5_BE64,
    clients::MD5_TAIL,
    clients::SHA1_BE32,
    clients::SHA256_BE32,
    clients::SHA256_TAIL,
    clients::MURMUR3_128,
    clients::MURMUR3_CHARS,
    clients::MURMUR3_PULSAR,
    IDENTITY,
];

impl HashFunction {
    /// Every function that the `hash` option of a textbook scheme takes.
    pub fn all() -> &'static [Self] {
        ALL
    }

    /// The one of [`HashFunction::all`] with this name.
    pub fn named(name: &str) -> Result<Self> {
        let found = Self::all().iter().find(|hash| hash.name().eq_ignore_ascii_case(name.trim()));
        found.copied().ok_or_else(|| unknown("hash", name, Self::names()))
    }

    #[doc(hidden)]
    pub fn names() -> Vec<&'static str> {
        ALL.iter().map(Self::name).collect()
    }

    /// Reads a scheme's `hash` option.
    pub(crate) fn from_options(options: &mut Options) -> Result<Self> {
        options.read("hash", |name| Self::named(name).map(|hash| (hash, hash.name().to_owned())))
    }
}

/// Only short keys are hashed in line.
#[inline(always)]
pub(super) fn xxh3_inlined(key: &[u8]) -> u64 {
    #[inline(never)]
    fn of_any(key: &[u8]) -> u64 {
        xxh3_64(key)
    }
    match tuned::xxh3::of_short(key) {
        Some(hash) => hash,
        None => of_any(key),
    }
}

/// Returns the MD5 of each text, as a little-endian number.
pub(crate) fn md5_digests(texts: &[&[u8]]) -> Vec<u128> {
    tuned::md5::digests(Vectors::best(), texts)
}

/// Gives each key the hash that `cut` takes from its digest.
pub(super) fn md5_all(tag: Tag, keys: &[&[u8]], hashes: &mut [u64], cut: impl Fn(u128) -> u64) {
    let parts: Vec<_> = keys.iter().map(|key| tag.hashed_part(key)).collect();
    for (hash, digest) in hashes.iter_mut().zip(md5_digests(&parts)) {
        *hash = cut(digest);
    }
}

/// Reads up to eight bytes as one number, the lowest byte first.
#[inline]
pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// For each byte, multiplies the hash by `factor` and adds the byte, in 32 bits.
pub(super) fn polynomial(key: &[u8], start: u32, factor: u32) -> u64 {
    key.iter().fold(start, |hash, &byte| hash.wrapping_mul(factor).wrapping_add(byte.into())).into()
}

fn widened(key: &[u8]) -> impl Iterator<Item = u64> {
    key.iter().map(|&byte| byte.into())
}

/// The constants of one width of the Fowler-Noll-Vo hashes.
pub(super) struct Fnv {
    basis: u64,
    prime: u64,
    mask: u64,
}

pub(super) const FNV_32: Fnv = Fnv { basis: 0x811c_9dc5, prime: 0x0100_0193, mask: 0xffff_ffff };
pub(super) const FNV_64: Fnv = Fnv { basis: 0xcbf2_9ce4_8422_2325, prime: 0x0100_0000_01b3, mask: u64::MAX };

impl Fnv {
    /// FNV-1.
    pub fn multiply_first(&self, bytes: impl Iterator<Item = u64>) -> u64 {
        bytes.fold(self.basis, |hash, byte| hash.wrapping_mul(self.prime) ^ byte) & self.mask
    }

    /// FNV-1a.
    pub fn xor_first(&self, bytes: impl Iterator<Item = u64>) -> u64 {
        bytes.fold(self.basis, |hash, byte| (hash ^ byte).wrapping_mul(self.prime)) & self.mask
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Values from xxHash's sanity check, RFC 1321, FIPS 180, the CRC catalogue, the FNV
    /// reference suite, MurmurHash3's usual examples and Java's `String.hashCode`. The last eight were computed apart.
    const PUBLISHED: &[(&str, &str, u64)] = &[
        ("xxh3", "", 0x2d06_8005_38d3_94c2),
        ("xxh3", "\0", 0xc44b_dff4_074e_ecdb),
        ("xxh64", "", 0xef46_db37_51d8_e999),
        ("xxh64", "\0", 0xe934_a84a_db05_2768),
        ("murmur3_32", "test", 0xba6b_d213),
        ("murmur3_32", "The quick brown fox jumps over the lazy dog", 0x2e4f_f723),
        ("md5", "abc", 0x9001_5098_3cd2_4fb0_u64.swap_bytes()),
        ("sha1", "abc", 0xa999_3e36_4706_816a_u64.swap_bytes()),
        ("sha256_be32", "abc", 0xba78_16bf),
        ("crc16", "123456789", 0x31c3),
        ("crc32", "123456789", 0xcbf4_3926),
        ("fnv1_32", "foobar", 0x31f0_b262),
        ("fnv1a_32", "foobar", 0xbf9c_f968),
        ("fnv1_64", "foobar", 0x340d_8765_a4dd_a9c2),
        ("fnv1a_64", "foobar", 0x8594_4171_f739_67e8),
        ("java", "hello", 99_162_322),
        ("java", "polygenelubricants", 0x8000_0000),
        ("md5_be32", "café:42", 0xee84_15e1),
        ("md5_be64", "café:42", 0xee84_15e1_d024_8b6a),
        ("md5_tail", "café:42", 0xbe2d_6069_d9f9_a11e),
        ("sha1_be32", "café:42", 0xe85b_bdb7),
        ("sha256_tail", "café:42", 0xb648_2248),
        ("murmur3_128", "café:42", 0xef78_f1c1_ea95_34a6),
        ("murmur3_chars", "café:42", 0x6376_9f63),
        ("murmur3_pulsar", "café:42", 0x5524),
        ("identity", "18446744073709551615", u64::MAX),
    ];

    #[test]
    fn each_hash_gives_its_published_values() {
        for &(name, input, expected) in PUBLISHED {
            assert_eq!(
                HashFunction::named(name).unwrap().hash(input.as_bytes()),
                expected,
                "{name} of {input:?}"
            );
        }
        let unchecked: Vec<_> =
            ALL.iter().filter(|hash| PUBLISHED.iter().all(|case| case.0 != hash.name())).collect();
        assert_eq!(format!("{unchecked:?}"), "[murmur2]", "only murmur2 has a test of its own");
    }

    /// MurmurHash2's only published value is SMHasher's, which chains 256 seeds.
    #[test]
    fn murmur2_gives_the_smhasher_verification_value() {
        let key: Vec<u8> = (0..=255).collect();
        let hashes: Vec<u8> =
            (0..256).flat_map(|n| murmur2::murmur2(&key[..n], 256 - n as u32).to_le_bytes()).collect();
        assert_eq!(HashFunction::named("murmur2").unwrap().hash(&hashes), 0x2786_4c1e);
    }
}
