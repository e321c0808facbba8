//! The token that Cassandra's Murmur3Partitioner gives a key.
//!
//! It is the first half of 128-bit MurmurHash3, except that the bytes after the last whole block are
//! taken as signed. So no library's MurmurHash3 is right for a key that ends in non-ASCII text.

use super::HashFunction;

/// Tokens are signed and hashes are not, so the hash is the token's distance from the least token.
pub(crate) const MURMUR3_TOKEN: HashFunction =
    HashFunction::new("cassandra murmur3", 64, |key| position_of(token(key)));

pub(crate) fn position_of(token: i64) -> u64 {
    token.abs_diff(i64::MIN)
}

const C1: u64 = 0x87c3_7b91_1142_53d5;
const C2: u64 = 0x4cf5_ad43_2745_937f;

fn token(key: &[u8]) -> i64 {
    // The least token is kept for the empty key.
    match murmur3(key) as i64 {
        _ if key.is_empty() => i64::MIN,
        i64::MIN => i64::MAX,
        token => token,
    }
}

fn murmur3(key: &[u8]) -> u64 {
    let scramble_low = |word: u64| word.wrapping_mul(C1).rotate_left(31).wrapping_mul(C2);
    let scramble_high = |word: u64| word.wrapping_mul(C2).rotate_left(33).wrapping_mul(C1);
    let (mut low, mut high) = (0u64, 0u64);
    let (blocks, tail) = key.as_chunks::<16>();
    for &block in blocks {
        let words = u128::from_le_bytes(block);
        low = (low ^ scramble_low(words as u64)).rotate_left(27).wrapping_add(high);
        low = low.wrapping_mul(5).wrapping_add(0x52dc_e729);
        high = (high ^ scramble_high((words >> 64) as u64)).rotate_left(31).wrapping_add(low);
        high = high.wrapping_mul(5).wrapping_add(0x3849_5ab5);
    }
    let mut last_words = [0u64; 2];
    for (place, &byte) in tail.iter().enumerate() {
        last_words[place / 8] ^= (i64::from(byte as i8) as u64) << (8 * (place % 8));
    }
    low ^= scramble_low(last_words[0]) ^ key.len() as u64;
    high ^= scramble_high(last_words[1]) ^ key.len() as u64;
    low = low.wrapping_add(high);
    high = high.wrapping_add(low);
    finish(low).wrapping_add(finish(high))
}

fn finish(mut word: u64) -> u64 {
    word = (word ^ word >> 33).wrapping_mul(0xff51_afd7_ed55_8ccd);
    word = (word ^ word >> 33).wrapping_mul(0xc4ce_b9fe_1a85_ec53);
    word ^ word >> 33
}

#[test]
fn every_token_is_the_one_that_cassandra_gave() {
    let rows = include_str!("../../../../tests/fixtures/systems/cassandra/tokens.csv");
    let rows: Vec<(String, i64)> =
        csv::Reader::from_reader(rows.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert!(rows.len() > 100);
    for (key, expected) in rows {
        assert_eq!(token(key.as_bytes()), expected, "{key}");
    }
}
