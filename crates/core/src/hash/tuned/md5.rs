//! MD5 (RFC 1321) of many short keys at once, one to each lane of a vector.

use std::sync::LazyLock;

use md5::{Digest, Md5};

use crate::vector::Vectors;

const LANES: usize = 32;
/// A key of up to this many bytes fits one block beside the padding and the length.
const LONGEST: usize = 55;
const START: [u32; 4] = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476];

static SINES: LazyLock<[u32; 64]> =
    LazyLock::new(|| std::array::from_fn(|step| (libm::sin(step as f64 + 1.0).abs() * 2f64.powi(32)) as u32));

type Lanes = [u32; LANES];

/// Returns one key's digest, as a little-endian number. This is the crate's plain MD5.
pub(crate) fn digest(key: &[u8]) -> u128 {
    u128::from_le_bytes(Md5::digest(key).into())
}

/// Returns the first eight bytes of one key's digest, little-endian.
pub fn md5(key: &[u8]) -> u64 {
    digest(key) as u64
}

/// Returns each key's digest, as a little-endian number.
pub(crate) fn digests(vectors: Vectors, keys: &[&[u8]]) -> Vec<u128> {
    let mut digests = Vec::with_capacity(keys.len());
    vectors.run(
        #[inline(always)]
        || {
            for keys in keys.chunks(LANES) {
                let state = compress(&blocks(keys));
                for (lane, key) in (0..LANES).zip(keys) {
                    let word = |at: usize| u128::from(state[at][lane].wrapping_add(START[at])) << (32 * at);
                    let joined = word(0) | word(1) | word(2) | word(3);
                    digests.push(if key.len() <= LONGEST { joined } else { digest(key) });
                }
            }
        },
    );
    digests
}

/// Returns each key's padded block, word by word. The lane of a longer key stays empty.
#[inline(always)]
fn blocks(keys: &[&[u8]]) -> [Lanes; 16] {
    let mut words = [[0; LANES]; 16];
    for (lane, key) in (0..LANES).zip(keys).filter(|(_, key)| key.len() <= LONGEST) {
        let (whole, rest) = key.as_chunks();
        for (word, &bytes) in words.iter_mut().zip(whole) {
            word[lane] = u32::from_le_bytes(bytes);
        }
        words[whole.len()][lane] = rest.iter().rev().fold(0x80, |word, &byte| word << 8 | u32::from(byte));
        words[14][lane] = 8 * key.len() as u32;
    }
    words
}

/// Returns the state after all four rounds.
#[inline(always)]
fn compress(words: &[Lanes; 16]) -> [Lanes; 4] {
    let (sines, _) = SINES.as_chunks();
    let mut state = [[START[0]; LANES], [START[1]; LANES], [START[2]; LANES], [START[3]; LANES]];
    round(&mut state, words, &sines[0], (0, 1), [7, 12, 17, 22], |b, c, d| d ^ (b & (c ^ d)));
    round(&mut state, words, &sines[1], (1, 5), [5, 9, 14, 20], |b, c, d| c ^ (d & (b ^ c)));
    round(&mut state, words, &sines[2], (5, 3), [4, 11, 16, 23], |b, c, d| b ^ c ^ d);
    round(&mut state, words, &sines[3], (0, 7), [6, 10, 15, 21], |b, c, d| c ^ (b | !d));
    state
}

/// Sixteen steps, which read the words from `first` on, `stride` apart.
#[inline(always)]
fn round(
    [a, b, c, d]: &mut [Lanes; 4],
    words: &[Lanes; 16],
    sines: &[u32; 16],
    (first, stride): (usize, usize),
    turns: [u32; 4],
    mix: impl Fn(u32, u32, u32) -> u32 + Copy,
) {
    for at in [0, 4, 8, 12] {
        let input = |offset: usize| (&words[(first + stride * (at + offset)) % 16], sines[at + offset]);
        step(a, [b, c, d], input(0), turns[0], mix);
        step(d, [a, b, c], input(1), turns[1], mix);
        step(c, [d, a, b], input(2), turns[2], mix);
        step(b, [c, d, a], input(3), turns[3], mix);
    }
}

#[inline(always)]
fn step(
    a: &mut Lanes,
    [b, c, d]: [&Lanes; 3],
    (word, sine): (&Lanes, u32),
    turn: u32,
    mix: impl Fn(u32, u32, u32) -> u32,
) {
    for lane in 0..LANES {
        let sum =
            a[lane].wrapping_add(word[lane]).wrapping_add(sine).wrapping_add(mix(b[lane], c[lane], d[lane]));
        a[lane] = sum.rotate_left(turn).wrapping_add(b[lane]);
    }
}

#[test]
fn every_vector_path_equals_the_crates_digest() {
    let keys = super::keys_of_every_length();
    let keys: Vec<&[u8]> = keys.iter().map(Vec::as_slice).collect();
    for vectors in Vectors::available() {
        assert_eq!(
            digests(vectors, &keys),
            keys.iter().map(|key| digest(key)).collect::<Vec<_>>(),
            "{vectors:?}"
        );
    }
}
