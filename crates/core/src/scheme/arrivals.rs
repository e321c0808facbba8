//! Keys that are placed one after another, on nodes that each take only so many.

use rayon::prelude::*;

use crate::hash::splitmix::draw;
use crate::placement::NO_OWNER;

/// One key's turn to be placed.
struct Arrival {
    time: u64,
    /// The key's index in the list that was given.
    key: usize,
}

/// Returns each key's owner. `limits` has the largest share of the keys that each node may take, before rounding up.
/// `choose` is given a key's hash and the room that each node has left.
pub(super) fn place_in_turn(
    keys: &[&[u8]],
    hashes: &[u64],
    limits: &[f64],
    choose: impl Fn(u64, &[u64]) -> Option<u32>,
) -> Vec<u32> {
    // Keys arrive in an order that is random, yet the same however they are listed.
    let mut arrivals: Vec<Arrival> =
        hashes.iter().enumerate().map(|(key, &hash)| Arrival { time: draw(hash, 0), key }).collect();
    arrivals.par_sort_unstable_by(|a, b| a.time.cmp(&b.time).then_with(|| keys[a.key].cmp(keys[b.key])));
    let is_repeat = |a: &Arrival, b: &Arrival| a.time == b.time && keys[a.key] == keys[b.key];
    let distinct_keys = arrivals.chunk_by(is_repeat).count() as f64;
    // Float error must not turn a whole number, such as 1.1 x 100, into the next one.
    let mut room: Vec<u64> =
        limits.iter().map(|limit| (limit * distinct_keys * (1.0 - 1e-13)).ceil() as u64).collect();

    let mut owners = vec![NO_OWNER; keys.len()];
    for repeats in arrivals.chunk_by(is_repeat) {
        if let Some(node) = choose(hashes[repeats[0].key], &room) {
            room[node as usize] -= 1;
            for arrival in repeats {
                owners[arrival.key] = node;
            }
        }
    }
    owners
}
