//! The ways in which client libraries cut a number out of a well-known hash.

use md5::Md5;
use sha1::{Digest, Sha1};
use sha2::Sha256;

use super::function::HashFunction;
use super::standard::{little_endian, md5, md5_all};

pub(super) const MD5_BE32: HashFunction = HashFunction::new("md5_be32", 32, |key| {
    md5(key).swap_bytes() >> 32
})
.with_batch(|tag, keys, hashes| md5_all(tag, keys, hashes, |digest| (digest as u32).swap_bytes().into()));
pub(super) const MD5_BE64: HashFunction = HashFunction::new("md5_be64", 64, |key| md5(key).swap_bytes())
    .with_batch(|tag, keys, hashes| md5_all(tag, keys, hashes, |digest| (digest as u64).swap_bytes()));
pub(super) const MD5_TAIL: HashFunction =
    HashFunction::new("md5_tail", 64, |key| big_endian(&Md5::digest(key)[8..]))
        .with_batch(|tag, keys, hashes| md5_all(tag, keys, hashes, |digest| digest.swap_bytes() as u64));
pub(super) const SHA1_BE32: HashFunction =
    HashFunction::new("sha1_be32", 32, |key| big_endian(&Sha1::digest(key)[..4]));
pub(super) const SHA256_BE32: HashFunction =
    HashFunction::new("sha256_be32", 32, |key| big_endian(&Sha256::digest(key)[..4]));
pub(super) const SHA256_TAIL: HashFunction =
    HashFunction::new("sha256_tail", 32, |key| little_endian(&Sha256::digest(key)[28..]));
pub(super) const MURMUR3_128: HashFunction =
    HashFunction::new("murmur3_128", 64, |key| murmur3::murmur3_x64_128_of_slice(key, 0) as u64);
pub(super) const MURMUR3_CHARS: HashFunction = HashFunction::new("murmur3_chars", 32, murmur3_of_code_points);
pub(super) const MURMUR3_PULSAR: HashFunction =
    HashFunction::new("murmur3_pulsar", 16, |key| (murmur3_32(key) & 0x7fff_ffff) % 65535 + 1);

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn murmur3_32(key: &[u8]) -> u64 {
    murmur3::murmur3_32_of_slice(key, 0).into()
}

/// Only the low byte of each code point counts. A key that is not text is hashed as it is.
fn murmur3_of_code_points(key: &[u8]) -> u64 {
    match str::from_utf8(key) {
        Ok(text) if !text.is_ascii() => {
            murmur3_32(&text.chars().map(|letter| letter as u8).collect::<Vec<_>>())
        }
        _ => murmur3_32(key),
    }
}
