//! How likely it is that some rule agrees with the keys by chance.
//!
//! A rule's own chance is the binomial chance of agreeing on as many keys. Each key is taken to agree with the
//! chance that its predicted node has in the file, or by the weights if that is greater. Keys that the rule cannot
//! part, such as those of one hash tag, count once. The `p_value` is that chance times three, times the number of
//! rules in its family. The three families are the listed variations, the counts of points, and all the orders of
//! the nodes. A match needs a `p_value` under 0.001 and an agreement of at least 85%. Two rules are the same if
//! they place 10,000 made-up keys alike, of which half have hash tags or other odd forms.

use std::collections::HashSet;

use shardlab_core::cluster::Cluster;
use shardlab_core::scheme::{Scheme, Size};
use statrs::function::factorial::{ln_binomial, ln_factorial};

use crate::search::KnownOwners;

/// A family is a set of rules that share an equal part of the chance of a false match. Otherwise the
/// many odd rules would make it as hard to name a usual one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Family {
    Listed,
    AnyCountOfPoints,
    AnyOrder,
}

const FAMILIES: f64 = 3.0;

/// Rule counts say how many rules were tried in each family.
#[derive(Clone, Copy, Default)]
pub(super) struct RuleCounts {
    pub listed: u64,
    pub of_points: u64,
    /// This many schemes were each tried in every order of this many nodes.
    pub reordered: u64,
    pub nodes: u64,
}

impl RuleCounts {
    /// Returns the logarithm of the factor by which so many tries raise one rule's chance.
    pub fn ln_factor(self, family: Family) -> f64 {
        let ln_rules = match family {
            Family::Listed => (self.listed.max(1) as f64).ln(),
            Family::AnyCountOfPoints => (self.of_points.max(1) as f64).ln(),
            Family::AnyOrder => (self.reordered.max(1) as f64).ln() + ln_factorial(self.nodes),
        };
        FAMILIES.ln() + ln_rules
    }
}

/// Returns the logarithm of the chance that at least `agreed` of `keys` agree, if each does with the chance `each`.
pub(super) fn ln_at_least(agreed: usize, keys: usize, each: f64) -> f64 {
    // Below this the binomial is no bound for keys whose chances differ.
    if (agreed as f64) < keys as f64 * each + 1.0 && agreed < keys || each >= 1.0 {
        return 0.0;
    }
    let ln_exactly = |count: usize| {
        ln_binomial(keys as u64, count as u64)
            + count as f64 * each.ln()
            + (keys - count) as f64 * (-each).ln_1p()
    };
    let first = ln_exactly(agreed);
    let terms = (agreed..=keys).map(|count| (ln_exactly(count) - first).exp());
    first + terms.take_while(|&term| term > 1e-17).sum::<f64>().ln()
}

/// Returns the logarithm of the chance that this one rule would agree as well with owners that have nothing to do with it.
pub(super) fn ln_chance(scheme: &Scheme, cluster: &Cluster, predicted: &[u32], known: &KnownOwners) -> f64 {
    /// Hashes whose top bits are equal all but always fall in one arc of a ring.
    const TELLING_BITS: u32 = 12;
    let key_hash = scheme.key_hash();
    let is_ring = scheme.facts(cluster).is_ok_and(|facts| matches!(facts.size, Size::Points(_)));
    let shift = if is_ring { key_hash.space().ilog2().saturating_sub(TELLING_BITS) } else { 0 };

    // Keys that this rule cannot part, such as those of one hash tag, are one piece of evidence.
    let mut seen = HashSet::new();
    let is_new = |&row: &usize| seen.insert((key_hash.of(known.keys[row]) >> shift, known.owners[row]));
    let rows: Vec<_> = (0..known.keys.len()).filter(is_new).collect();

    let mut observed_shares = vec![0.0; cluster.len()];
    for &row in &rows {
        observed_shares[known.owners[row] as usize] += 1.0 / rows.len() as f64;
    }
    let chance_under = |shares: &[f64]| {
        rows.iter().filter_map(|&row| shares.get(predicted[row] as usize)).sum::<f64>() / rows.len() as f64
    };
    let each = chance_under(&observed_shares).max(chance_under(&cluster.fair_shares()));
    let agreed = rows.iter().filter(|&&row| predicted[row] == known.owners[row]).count();
    if agreed == 0 { 0.0 } else { ln_at_least(agreed, rows.len(), each) }
}

#[test]
fn the_tail_is_the_binomial_s() {
    // Of the 1,024 outcomes of ten coins, 56 have at least eight heads.
    assert!((ln_at_least(8, 10, 0.5).exp() - 56.0 / 1024.0).abs() < 1e-12);
    assert!((ln_at_least(5000, 5000, 0.1) - 5000.0 * 0.1_f64.ln()).abs() < 1e-6);
    assert_eq!(ln_at_least(5, 10, 0.5), 0.0);
}

#[test]
fn a_family_s_factor_is_three_times_its_rules() {
    let counts = RuleCounts { listed: 10, of_points: 2000, reordered: 5, nodes: 4 };
    for (family, rules) in
        [(Family::Listed, 10.0), (Family::AnyCountOfPoints, 2000.0), (Family::AnyOrder, 5.0 * 24.0)]
    {
        assert!((counts.ln_factor(family).exp() / (3.0 * rules) - 1.0).abs() < 1e-12);
    }
}

#[test]
fn a_key_agrees_by_its_node_s_share_and_one_tag_counts_once() {
    let cluster = Cluster::generated(4, shardlab_core::Trial::default()).unwrap();
    let chance = |keys: &[&str], predicted: &[u32], owners: &[u32]| {
        let known =
            KnownOwners { keys: keys.iter().map(|key| key.as_bytes()).collect(), owners: owners.to_vec() };
        ln_chance(&"modulo:key=tag".parse().unwrap(), &cluster, predicted, &known).exp()
    };
    let is_near = |found: f64, expected: f64| (found / expected - 1.0).abs() < 1e-9;
    assert!(is_near(chance(&["a", "b", "c", "d"], &[0, 1, 2, 3], &[0, 1, 2, 3]), 0.25_f64.powi(4)));
    // Where the file names only two of the nodes, each has half of the rows.
    assert!(is_near(chance(&["a", "b", "c", "d"], &[0, 1, 0, 1], &[0, 1, 0, 1]), 0.5_f64.powi(4)));
    assert!(is_near(
        chance(&["{a}1", "{a}2", "{b}1", "{b}2"], &[0, 0, 1, 1], &[0, 0, 1, 1]),
        0.5_f64.powi(2)
    ));
    // Three or four of four keys agree with the chance 4 × 3/256 + 1/256.
    assert!(is_near(chance(&["a", "b", "c", "d"], &[0, 1, 2, 0], &[0, 1, 2, 3]), 13.0 / 256.0));
}

/// FNV-1 takes in the last byte after its last product, so that byte changes only the lowest bits.
#[test]
fn keys_that_are_neighbours_on_a_ring_count_once() {
    let cluster = Cluster::generated(2, shardlab_core::Trial::default()).unwrap();
    let keys = ["cart:1", "cart:2", "user:1", "user:2"].map(str::as_bytes).to_vec();
    let known = KnownOwners { keys, owners: vec![0, 0, 1, 1] };
    let chance = ln_chance(&"ring:hash=fnv1_32".parse().unwrap(), &cluster, &known.owners, &known).exp();
    assert!((chance - 0.25).abs() < 1e-9, "{chance}");
}
