//! Picks nodes at random, one after another.

use rand::Rng;

use crate::hash::splitmix::draw;
use crate::trial::{Purpose, Trial};

/// Returns `count` distinct candidates. Each is equally likely among those that are left, and
/// depends only on the trial, on how many nodes were `picked_before`, and on those that are left.
pub(super) fn pick(candidates: &[usize], count: usize, picked_before: u64, trial: Trial) -> Vec<usize> {
    let seed = trial.rng(Purpose::ChangedNodes).next_u64();
    let mut remaining = Remaining::all(candidates.len());
    let mut picked = Vec::with_capacity(count);
    for taken in 0..count {
        let random = u128::from(draw(seed, picked_before + taken as u64));
        let rank = (random * (candidates.len() - taken) as u128) >> 64;
        picked.push(candidates[remaining.take(rank as u32)]);
    }
    picked
}

/// The places of a list that have not been taken. This is a Fenwick tree: entry i, from 1, counts
/// those that remain among the `lowest_bit(i)` places that end at i.
struct Remaining(Vec<u32>);

fn lowest_bit(number: usize) -> usize {
    number & number.wrapping_neg()
}

impl Remaining {
    fn all(places: usize) -> Self {
        Self((0..=places).map(|entry| lowest_bit(entry) as u32).collect())
    }

    /// Takes the place that has `rank` remaining places before it.
    fn take(&mut self, mut rank: u32) -> usize {
        let mut place = 0;
        let mut stride = self.0.len().next_power_of_two();
        while stride > 0 {
            if let Some(count) = self.0.get_mut(place + stride) {
                if *count <= rank {
                    rank -= *count;
                    place += stride;
                } else {
                    // The place that is sought is among those that this entry counts.
                    *count -= 1;
                }
            }
            stride /= 2;
        }
        place
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_taken_as_from_a_plain_list() {
        for places in 1..70 {
            let mut remaining = Remaining::all(places);
            let mut plain = (0..places).collect::<Vec<_>>();
            while !plain.is_empty() {
                let rank = draw(places as u64, plain.len() as u64) as usize % plain.len();
                assert_eq!(remaining.take(rank as u32), plain.remove(rank));
            }
        }
    }

    #[test]
    fn every_node_is_as_likely_as_any_other() {
        let mut times = [0; 5];
        for index in 0..5000 {
            times[pick(&[0, 1, 2, 3, 4], 2, 0, Trial::new(1, index))[1]] += 1;
        }
        // The standard deviation of each count is 28.
        assert!(times.iter().all(|count| (880..1120).contains(count)), "{times:?}");
    }
}
