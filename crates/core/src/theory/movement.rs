//! The share that a change moves on average, given a sound hash.

use num_integer::Integer;

/// Returns the share that modulo moves when equal nodes come or go at the end of the list.
pub fn modulo_resize(from: usize, to: usize) -> f64 {
    1.0 - from.gcd(&to) as f64 / from.max(to) as f64
}

/// Returns the share that moves when nodes win keys in proportion to their strengths, such as their
/// weights or their points on a ring. Each node's strength is given as (before, after).
///
/// If strength only comes or only goes, what moves is the change in shares. If one node
/// leaves as another joins, a key moves whenever either would win it with both present.
pub fn contest(strengths: &[(f64, f64)]) -> f64 {
    let (mut before, mut after) = (0.0, 0.0);
    let (mut common, mut either) = (0.0, 0.0);
    for &(old, new) in strengths {
        before += old;
        after += new;
        common += old.min(new);
        either += old.max(new);
    }
    if common < before && common < after {
        return (either - common) / either;
    }
    strengths.iter().map(|(old, new)| (new / after - old / before).max(0.0)).sum()
}

/// Returns how many nodes inherit space when one fails, on a ring of equal nodes.
pub fn ring_heirs(nodes: usize, vnodes: u64) -> f64 {
    let others = nodes as f64 - 1.0;
    let own = vnodes as f64;
    let surviving = others * own;
    // This is the chance that a given survivor follows none of the failed node's points.
    let mut inherits_nothing = 1.0;
    for point in 0..vnodes {
        inherits_nothing *= (surviving - own + point as f64) / (surviving + point as f64);
    }
    others * (1.0 - inherits_nothing)
}

/// Returns the chance that `failures` random nodes include all of a key's `copies`, whatever the scheme.
pub fn all_copies_lost(nodes: usize, failures: usize, copies: usize) -> f64 {
    (0..copies).map(|taken| failures.saturating_sub(taken) as f64 / (nodes - taken) as f64).product()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modulo_keeps_only_what_the_counts_have_in_common() {
        for (from, to) in [(10, 11), (10, 20), (12, 8), (7, 7)] {
            let moved = (0..from * to).filter(|hash| hash % from != hash % to).count();
            assert!((modulo_resize(from, to) - moved as f64 / (from * to) as f64).abs() < 1e-12);
        }
    }

    #[test]
    fn ten_nodes_have_the_known_numbers_of_heirs() {
        assert_eq!(format!("{:.1?}", [1, 10, 160].map(|vnodes| ring_heirs(10, vnodes))), "[1.0, 6.1, 9.0]");
    }

    #[test]
    fn a_replacement_on_a_ring_moves_two_shares_of_one_more_node() {
        let stay = [(1.0, 1.0); 9];
        assert!((contest(&[&stay[..], &[(1.0, 0.0), (0.0, 1.0)]].concat()) - 2.0 / 11.0).abs() < 1e-12);
        assert!((contest(&[&stay[..], &[(1.0, 0.0)]].concat()) - 0.1).abs() < 1e-12);
        assert!((contest(&[&stay[..], &[(1.0, 3.0)]].concat()) - (0.25 - 0.1)).abs() < 1e-12);
    }

    #[test]
    fn lost_copies_are_counted_over_every_set_of_failures() {
        for failures in 0..=7 {
            let sets: Vec<_> = (0..1u32 << 7).filter(|set| set.count_ones() as usize == failures).collect();
            let fatal = sets.iter().filter(|&set| set & 0b111 == 0b111).count();
            assert!((all_copies_lost(7, failures, 3) - fatal as f64 / sets.len() as f64).abs() < 1e-12);
        }
    }
}
