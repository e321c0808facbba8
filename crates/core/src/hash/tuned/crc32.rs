//! zlib's CRC-32 of short keys.
//!
//! The `crc` crate takes 16 bytes a step, but a shorter rest byte by byte, each waiting for the one
//! before. A CRC is linear, so every byte can be looked up at once, by its distance from the end.

use crc::{Crc, Table};

static ZLIB: Crc<u32, Table<16>> = Crc::<u32, Table<16>>::new(&crc::CRC_32_ISO_HDLC);

const STEP: usize = 16;

/// What the start and final values add to a key of each length: the CRC of that many zeros.
static ZLIB_OF_ZEROS: [u32; STEP + 1] = {
    let mut sums = [0; STEP + 1];
    let mut length = 0;
    while length <= STEP {
        sums[length] = ZLIB.checksum([0; STEP].split_at(length).0);
        length += 1;
    }
    sums
};

#[inline(always)]
pub(crate) fn crc32(key: &[u8]) -> u32 {
    if key.len() <= STEP {
        return of_short(key);
    }
    let (head, steps) = key.split_at(key.len() % STEP);
    let register = !of_short(head);
    let mut digest = ZLIB.digest_with_initial(register.reverse_bits());
    digest.update(steps);
    digest.finalize()
}

/// Returns the CRC of some bytes and then a little-endian `word`, given the CRC of those bytes.
#[inline(always)]
pub(crate) fn crc32_with_word(crc: u32, word: u32) -> u32 {
    let register = (!crc ^ word).to_be_bytes();
    !ZLIB.table().iter().zip(register).fold(0, |sum, (table, byte)| sum ^ table[usize::from(byte)])
}

#[inline(always)]
fn of_short(bytes: &[u8]) -> u32 {
    let tables = ZLIB.table();
    let start = ZLIB_OF_ZEROS[bytes.len()];
    let (Some(first), Some(last)) = (bytes.first_chunk::<8>(), bytes.last_chunk()) else {
        return tables
            .iter()
            .zip(bytes.iter().rev())
            .fold(start, |sum, (table, &byte)| sum ^ table[usize::from(byte)]);
    };
    // Leading zeros add nothing, so 8 to 16 bytes are padded to two words and need no loop.
    let first = u64::from_be_bytes(*first).unbounded_shr(8 * (STEP - bytes.len()) as u32);
    let words = u128::from(first) << 64 | u128::from(u64::from_be_bytes(*last));
    (0..STEP)
        .fold(start, |sum, distance| sum ^ tables[distance][usize::from((words >> (8 * distance)) as u8)])
}

#[test]
fn it_equals_the_crates_own() {
    for key in super::keys_of_every_length() {
        assert_eq!(crc32(&key), ZLIB.checksum(&key), "{key:?}");
        if let Some((head, &word)) = key.split_last_chunk() {
            assert_eq!(crc32_with_word(crc32(head), u32::from_le_bytes(word)), ZLIB.checksum(&key));
        }
    }
}
