//! XXH3 of keys of 4 to 16 bytes, with seed 0.
//!
//! These lengths take a dozen instructions, which cost less than a call. The crate has one function for
//! every length, which the compiler seldom puts in line.

/// Each of these is two words of XXH3's default secret, combined.
const SECRET_UP_TO_8: u64 = 0xc73a_b174_c5ec_d5a2;
const SECRET_OF_START: u64 = 0x6782_737b_ea42_39b9;
const SECRET_OF_END: u64 = 0xaf56_bc3b_0996_523a;

/// Returns `None` for a key of any other length.
#[inline(always)]
pub(crate) fn of_short(key: &[u8]) -> Option<u64> {
    let length = key.len() as u64;
    if (9..=16).contains(&length) {
        let start = u64::from_le_bytes(*key.first_chunk()?) ^ SECRET_OF_START;
        let end = u64::from_le_bytes(*key.last_chunk()?) ^ SECRET_OF_END;
        let product = u128::from(start) * u128::from(end);
        let folded = product as u64 ^ (product >> 64) as u64;
        let sum = length.wrapping_add(start.swap_bytes()).wrapping_add(end).wrapping_add(folded);
        let mixed = (sum ^ sum >> 37).wrapping_mul(0x1656_6791_9e37_79f9);
        return Some(mixed ^ mixed >> 32);
    }
    if length > 16 {
        return None;
    }
    const MULTIPLIER: u64 = 0x9fb2_1c65_1e98_df25;
    let start = u64::from(u32::from_le_bytes(*key.first_chunk()?));
    let end = u64::from(u32::from_le_bytes(*key.last_chunk()?));
    let word = (start << 32 | end) ^ SECRET_UP_TO_8;
    let mixed = (word ^ word.rotate_left(49) ^ word.rotate_left(24)).wrapping_mul(MULTIPLIER);
    let mixed = (mixed ^ ((mixed >> 35) + length)).wrapping_mul(MULTIPLIER);
    Some(mixed ^ mixed >> 28)
}

#[test]
fn it_equals_the_crates_own() {
    for key in super::keys_of_every_length() {
        let expected = (4..=16).contains(&key.len()).then(|| xxhash_rust::xxh3::xxh3_64(&key));
        assert_eq!(of_short(&key), expected, "{key:?}");
    }
}
