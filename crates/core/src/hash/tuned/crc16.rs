//! Redis's CRC-16 (XMODEM), eight bytes a step and without tables.
//!
//! It is the key times x^16, modulo P = x^16 + x^12 + x^5 + 1. P has so few terms that dividing by it
//! takes a few shifts: 1 / (1 + u) is (1 + u)(1 + u²)(1 + u⁴)..., and squaring doubles each exponent.

use crate::hash::function::hash_each;
use crate::hash::tag::Tag;
use crate::vector::Vectors;

#[inline(always)]
pub(crate) fn crc16(key: &[u8]) -> u64 {
    finish(fold(key))
}

#[expect(clippy::redundant_closure, reason = "only a closure can be forced inline")]
pub(crate) fn hash_all(vectors: Vectors, tag: Tag, keys: &[&[u8]], hashes: &mut [u64]) {
    vectors.run(
        #[inline(always)]
        || {
            hash_each(
                tag,
                keys,
                hashes,
                #[inline(always)]
                |key| fold(key),
            );
            for hash in hashes {
                *hash = finish(*hash);
            }
        },
    );
}

/// The key modulo P⁴ = x^64 + x^48 + x^20 + 1, which has the same CRC.
#[inline(always)]
fn fold(key: &[u8]) -> u64 {
    let append = |word: u64, next: &[u8; 8]| {
        let quotient = word ^ word >> 16 ^ word >> 44;
        let quotient = quotient ^ quotient >> 32;
        u64::from_be_bytes(*next) ^ quotient << 48 ^ quotient << 20 ^ quotient
    };
    // Leading zeros add nothing, so the first word is the short one.
    let head =
        |first: &[u8; 8], bytes: usize| u64::from_be_bytes(*first).unbounded_shr(64 - 8 * bytes as u32);
    match (key.first_chunk(), key.last_chunk()) {
        (Some(first), Some(last)) if key.len() <= 16 => append(head(first, key.len() - 8), last),
        (Some(first), _) => key.as_rchunks().1.iter().fold(head(first, key.len() % 8), append),
        _ => key.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// The word times x^16, modulo P.
#[inline(always)]
fn finish(word: u64) -> u64 {
    let quotient = word ^ word >> 4 ^ word >> 11 ^ word >> 16;
    let quotient = quotient ^ quotient >> 8 ^ quotient >> 22 ^ quotient >> 32;
    let quotient = quotient ^ quotient >> 16 ^ quotient >> 44;
    let quotient = quotient ^ quotient >> 32;
    (quotient << 12 ^ quotient << 5 ^ quotient) & 0xffff
}

#[test]
fn every_path_equals_the_crc_crate() {
    let keys = super::keys_of_every_length();
    let keys: Vec<_> = keys.iter().map(Vec::as_slice).collect();
    let xmodem = crc::Crc::<u16>::new(&crc::CRC_16_XMODEM);
    let plain: Vec<_> = keys.iter().map(|key| u64::from(xmodem.checksum(key))).collect();
    assert_eq!(keys.iter().map(|key| crc16(key)).collect::<Vec<_>>(), plain);
    for vectors in Vectors::available() {
        let mut hashes = vec![0; keys.len()];
        hash_all(vectors, Tag::None, &keys, &mut hashes);
        assert_eq!(hashes, plain, "{vectors:?}");
    }
}
