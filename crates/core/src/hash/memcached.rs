//! The hashes of twemproxy and libmemcached. Several differ from the standard function of their name.
//!
//! Where the C code reads a `char`, a byte over 0x7F is negative, as on x86-64.

use super::function::HashFunction;
use super::standard::{CRC32, FNV_32, FNV_64, crc32, little_endian, md5, md5_all};

pub(crate) const MD5: HashFunction = HashFunction::new("md5 word", 32, |key| md5(key) & LOW_32_BITS)
    .with_batch(|tag, keys, hashes| md5_all(tag, keys, hashes, |digest| digest as u64 & LOW_32_BITS));
pub(crate) const CRC32_15: HashFunction =
    HashFunction::new("crc32 top", 15, |key| (crc32(key) >> 16 & 0x7fff).into());

/// Each hash is listed by the name that both programs use for it.
pub const ALL: &[(&str, HashFunction)] = &[
    ("one_at_a_time", HashFunction::new("one_at_a_time", 32, one_at_a_time)),
    ("md5", MD5),
    ("crc16", HashFunction::new("crc16 unmasked", 32, unmasked_crc16)),
    ("crc32", CRC32_15),
    ("crc32a", CRC32),
    (
        "fnv1_64",
        HashFunction::new("fnv1_64 signed", 32, |key| FNV_64.multiply_first(signed_bytes(key)) & LOW_32_BITS),
    ),
    (
        "fnv1a_64",
        HashFunction::new("fnv1a_64 signed", 32, |key| FNV_64.xor_first(signed_bytes(key)) & LOW_32_BITS),
    ),
    ("fnv1_32", HashFunction::new("fnv1_32 signed", 32, |key| FNV_32.multiply_first(signed_bytes(key)))),
    ("fnv1a_32", HashFunction::new("fnv1a_32 signed", 32, |key| FNV_32.xor_first(signed_bytes(key)))),
    ("hsieh", HashFunction::new("hsieh", 32, hsieh)),
    ("murmur", HashFunction::new("murmur2 by length", 32, murmur)),
    ("jenkins", HashFunction::new("lookup3", 32, lookup3)),
];

const LOW_32_BITS: u64 = 0xffff_ffff;

fn signed(byte: u8) -> u32 {
    byte as i8 as u32
}

fn signed_bytes(key: &[u8]) -> impl Iterator<Item = u64> {
    key.iter().map(|&byte| signed(byte).into())
}

fn word(bytes: &[u8]) -> u32 {
    little_endian(bytes) as u32
}

/// Bob Jenkins's one-at-a-time hash.
fn one_at_a_time(key: &[u8]) -> u64 {
    let mut hash = 0_u32;
    for &byte in key {
        hash = hash.wrapping_add(signed(byte));
        hash = hash.wrapping_add(hash << 10);
        hash ^= hash >> 6;
    }
    hash = hash.wrapping_add(hash << 3);
    hash ^= hash >> 11;
    hash.wrapping_add(hash << 15).into()
}

/// XMODEM in a 32-bit register that is never cut to 16 bits.
fn unmasked_crc16(key: &[u8]) -> u64 {
    static TABLE: crc::Crc<u16> = crc::Crc::<u16>::new(&crc::CRC_16_XMODEM);
    let mut hash = 0_u32;
    for &byte in key {
        let entry = usize::from((hash >> 8) as u8 ^ byte);
        hash = hash << 8 ^ u32::from(TABLE.table()[0][entry]);
    }
    hash.into()
}

fn murmur(key: &[u8]) -> u64 {
    murmur2::murmur2(key, 0xdead_beef_u32.wrapping_mul(key.len() as u32)).into()
}

/// Paul Hsieh's SuperFastHash, but starting from 0 rather than the length.
fn hsieh(key: &[u8]) -> u64 {
    let round = |hash: u32, input: u32, left: u32, extra: u32, right: u32| {
        let hash = hash.wrapping_add(input);
        let hash = hash ^ hash << left ^ extra;
        hash.wrapping_add(hash >> right)
    };
    let mut hash = 0;
    for chunk in key.chunks(4) {
        hash = match chunk.len() {
            4 => round(hash, word(&chunk[..2]), 16, word(&chunk[2..]) << 11, 11),
            3 => round(hash, word(&chunk[..2]), 16, signed(chunk[2]) << 18, 11),
            2 => round(hash, word(chunk), 11, 0, 17),
            _ => round(hash, word(chunk), 10, 0, 1),
        };
    }
    for (left, right) in [(3, 5), (4, 17), (25, 6)] {
        hash = round(hash, 0, left, 0, right);
    }
    hash.into()
}

/// Bob Jenkins's lookup3, seeded with 13.
fn lookup3(key: &[u8]) -> u64 {
    let mut state = [0xdead_beef_u32.wrapping_add(key.len() as u32).wrapping_add(13); 3];
    if key.is_empty() {
        return state[2].into();
    }
    for (index, block) in key.chunks(12).enumerate() {
        if index > 0 {
            // This is the original's `mix`. The three words swap roles at each step.
            for rotation in [4, 6, 8, 16, 19, 4] {
                let [x, y, z] = state;
                state = [y, z.wrapping_add(y), x.wrapping_sub(z) ^ z.rotate_left(rotation)];
            }
        }
        for (part, bytes) in state.iter_mut().zip(block.chunks(4)) {
            *part = part.wrapping_add(word(bytes));
        }
    }
    // This is the original's `final`.
    for rotation in [14, 11, 25, 16, 4, 14, 24] {
        let [x, y, z] = state;
        state = [y, (z ^ y).wrapping_sub(y.rotate_left(rotation)), x];
    }
    state[1].into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_gives_what_the_real_programs_do_for_a_key_with_high_bytes() {
        let expected: [u64; 12] = [
            0x44f3f63c, 0xe11584ee, 0x13328500, 0x0cfd, 0x0cfdd592, 0xf3b275af, 0x376da2cf, 0x489c164f,
            0x4d01f06f, 0x1b9875af, 0x99979db9, 0xa5bfabd6,
        ];
        assert_eq!(ALL.iter().map(|(_, hash)| hash.hash("café:42".as_bytes())).collect::<Vec<_>>(), expected);
    }
}
