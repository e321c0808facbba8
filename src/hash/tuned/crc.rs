//! CRCs of short keys.
//!
//! The `crc` crate takes 16 bytes a step, but a shorter rest byte by byte, each waiting for the one
//! before. A CRC is linear, so every byte can be looked up at once, by its distance from the end.

use std::ops::BitXor;

use crc::{Crc, Table};

/// The CRC that Redis Cluster uses.
static XMODEM: Crc<u16, Table<16>> = Crc::<u16, Table<16>>::new(&crc::CRC_16_XMODEM);
static ZLIB: Crc<u32, Table<16>> = Crc::<u32, Table<16>>::new(&crc::CRC_32_ISO_HDLC);

const STEP: usize = 16;

/// What the start and final values add to a key of each length: the CRC of that many zeros.
static ZLIB_OF_ZEROS: [u32; STEP + 1] = {
    let (mut sums, mut length) = ([0; STEP + 1], 0);
    while length <= STEP {
        sums[length] = ZLIB.checksum([0; STEP].split_at(length).0);
        length += 1;
    }
    sums
};

#[inline(always)]
pub(crate) fn crc16(key: &[u8]) -> u16 {
    if key.len() <= STEP {
        return of_short(XMODEM.table(), key, 0);
    }
    let (head, steps) = key.split_at(key.len() % STEP);
    let mut digest = XMODEM.digest_with_initial(of_short(XMODEM.table(), head, 0));
    digest.update(steps);
    digest.finalize()
}

#[inline(always)]
pub(crate) fn crc32(key: &[u8]) -> u32 {
    if key.len() <= STEP {
        return of_short(ZLIB.table(), key, ZLIB_OF_ZEROS[key.len()]);
    }
    let (head, steps) = key.split_at(key.len() % STEP);
    let register = !of_short(ZLIB.table(), head, ZLIB_OF_ZEROS[head.len()]);
    let mut digest = ZLIB.digest_with_initial(register.reverse_bits());
    digest.update(steps);
    digest.finalize()
}

#[inline(always)]
fn of_short<T: Copy + BitXor<Output = T>>(tables: &[[T; 256]; STEP], bytes: &[u8], start: T) -> T {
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
fn both_equal_the_crates_own() {
    for key in super::keys_of_every_length() {
        assert_eq!((crc16(&key), crc32(&key)), (XMODEM.checksum(&key), ZLIB.checksum(&key)), "{key:?}");
    }
}
