//! Honest clusters, drawn here in the plainest way, must almost never be called unexplained.

use std::fmt::Write;

use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use shardlab_core::scheme::Scheme;
use shardlab_import::loads::Observed;

use super::{ObservedDiagnosis, Setup};
use crate::Cause;

const CLUSTERS: u64 = 1000;

/// Returns the cause that each of many seeded tables gets.
fn causes(
    clusters: u64,
    scheme: Option<&str>,
    table: impl Fn(&mut ChaCha8Rng) -> String + Sync,
) -> Vec<Option<Cause>> {
    let cause = |seed| {
        let scheme = scheme.map(|spec| spec.parse::<Scheme>().unwrap());
        let observed =
            Observed::from_text(&table(&mut ChaCha8Rng::seed_from_u64(seed)), Default::default()).unwrap();
        let diagnosis =
            ObservedDiagnosis::new(observed, scheme.as_ref().map_or(Setup::Nothing, Setup::Scheme), &[]);
        diagnosis.unwrap().worst().unwrap().cause
    };
    (0..clusters).into_par_iter().map(cause).collect()
}

#[track_caller]
fn assert_honest(scheme: Option<&str>, usual: Cause, table: impl Fn(&mut ChaCha8Rng) -> String + Sync) {
    let causes = causes(CLUSTERS, scheme, table);
    let count = |wanted: Cause| causes.iter().filter(|&&cause| cause == Some(wanted)).count();
    println!("{scheme:?}: {} unexplained, {} {usual}", count(Cause::Unexplained), count(usual));
    assert!(count(Cause::Unexplained) <= 10, "{} are unexplained", count(Cause::Unexplained));
    assert!(count(usual) >= 900, "only {} are put down to {usual}", count(usual));
}

/// Throws each key at the shares.
fn counts(shares: &[f64], keys: usize, rng: &mut impl Rng) -> Vec<f64> {
    let mut total = 0.0;
    let ends: Vec<_> = shares
        .iter()
        .map(|share| {
            total += share;
            total
        })
        .collect();
    let mut counts = vec![0.0; shares.len()];
    for _ in 0..keys {
        let place = rng.random::<f64>() * total;
        counts[ends.partition_point(|&end| end < place)] += 1.0;
    }
    counts
}

/// Sorts random points, and gives each arc to the next `copies` nodes that are in different racks.
fn ring_shares(racks: &[usize], points: usize, copies: usize, rng: &mut impl Rng) -> Vec<f64> {
    let mut ring: Vec<_> =
        (0..racks.len() * points).map(|point| (rng.random::<f64>(), point % racks.len())).collect();
    ring.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut shares = vec![0.0; racks.len()];
    for (index, (end, _)) in ring.iter().enumerate() {
        let length = (end - ring[(index + ring.len() - 1) % ring.len()].0).rem_euclid(1.0);
        let mut used = Vec::new();
        for &(_, node) in ring.iter().cycle().skip(index) {
            if !used.contains(&racks[node]) {
                used.push(racks[node]);
                shares[node] += length;
            }
            if used.len() == copies {
                break;
            }
        }
    }
    shares
}

fn own_racks(nodes: usize) -> Vec<usize> {
    (0..nodes).collect()
}

/// Makes each share a size, off by up to 3%.
fn sizes(shares: &[f64], rng: &mut impl Rng) -> Vec<f64> {
    shares.iter().map(|share| (share * 1e12 * rng.random_range(0.97..1.03)).round()).collect()
}

fn table(header: &str, columns: &[&[f64]]) -> String {
    let mut text = format!("node,{header}\n");
    for node in 0..columns[0].len() {
        let cells: Vec<_> = columns.iter().map(|column| column[node].to_string()).collect();
        writeln!(text, "n{node},{}", cells.join(",")).unwrap();
    }
    text
}

#[test]
fn even_shares_are_put_down_to_chance() {
    for (scheme, nodes, keys) in
        [(None, 8, 64), (None, 50, 5000), (Some("jump"), 3, 5000), (Some("redis-cluster"), 10, 5000)]
    {
        assert_honest(scheme, Cause::Chance, |rng| table("keys", &[&counts(&vec![1.0; nodes], keys, rng)]));
    }
    let weights = [1.0, 2.0, 2.0, 5.0];
    assert_honest(None, Cause::Chance, |rng| table("weight,keys", &[&weights, &counts(&weights, 5000, rng)]));
}

#[test]
fn a_stated_layout_is_its_own_cause() {
    let slots = [5000.0, 3300.0, 3100.0, 3284.0, 1700.0];
    assert_honest(None, Cause::Assignment, |rng| table("slots,keys", &[&slots, &counts(&slots, 5000, rng)]));
    let rounded = |shares: &[f64]| shares.iter().map(|share| (share * 1e3).round() / 1e3).collect::<Vec<_>>();
    assert_honest(None, Cause::Points, |rng| {
        let shares = ring_shares(&own_racks(12), 16, 3, rng);
        table("owns,bytes", &[&rounded(&shares), &sizes(&shares, rng)])
    });
    // So many keys follow the shares more closely than those are printed.
    assert_honest(None, Cause::Points, |rng| {
        let shares = ring_shares(&own_racks(12), 16, 1, rng);
        table(
            "owns,keys",
            &[&rounded(&shares), &shares.iter().map(|share| (share * 1e9).round()).collect::<Vec<_>>()],
        )
    });
}

#[test]
fn random_rings_are_put_down_to_points() {
    for (nodes, points) in [(100, 1), (10, 4), (6, 160)] {
        let scheme = format!("ring:vnodes={points}");
        let ring = |rng: &mut ChaCha8Rng| ring_shares(&own_racks(nodes), points, 1, rng);
        assert_honest(Some(&scheme), Cause::Points, |rng| table("keys", &[&counts(&ring(rng), 5000, rng)]));
        assert_honest(Some(&scheme), Cause::Points, |rng| table("bytes", &[&sizes(&ring(rng), rng)]));
    }
    let few_keys =
        |rng: &mut ChaCha8Rng| table("keys", &[&counts(&ring_shares(&own_racks(6), 160, 1, rng), 300, rng)]);
    assert_honest(Some("ring:vnodes=160"), Cause::Chance, few_keys);
}

#[test]
fn rings_with_copies_are_honest_whether_or_not_the_count_is_given() {
    let ring = |rng: &mut ChaCha8Rng| sizes(&ring_shares(&own_racks(8), 4, 3, rng), rng);
    assert_honest(Some("cassandra:rf=3,vnodes=4"), Cause::Points, |rng| table("bytes", &[&ring(rng)]));
    assert_honest(None, Cause::Points, |rng| table("tokens,bytes", &[&[4.0; 8], &ring(rng)]));
}

#[test]
fn a_node_alone_in_its_rack_is_put_down_to_the_racks() {
    let racks = [0, 1, 1, 1, 2, 2, 2];
    let causes = causes(20, None, |rng| {
        let loads = sizes(&ring_shares(&racks, 64, 3, rng), rng);
        table("rack,tokens,bytes", &[&racks.map(|rack| rack as f64), &[64.0; 7], &loads])
    });
    assert_eq!(causes, [Some(Cause::Assignment); 20]);
}

#[test]
fn a_node_with_half_as_much_again_is_unexplained() {
    let skewed = |mut shares: Vec<f64>| {
        shares[0] *= 1.5;
        shares
    };
    let even = causes(20, None, |rng| table("keys", &[&counts(&skewed(vec![1.0; 8]), 5000, rng)]));
    assert_eq!(even, [Some(Cause::Unexplained); 20]);
    let ring = |rng: &mut ChaCha8Rng| skewed(ring_shares(&own_racks(8), 500, 1, rng));
    let on_ring = causes(20, Some("ring:vnodes=500"), |rng| table("bytes", &[&sizes(&ring(rng), rng)]));
    assert_eq!(on_ring, [Some(Cause::Unexplained); 20]);
}
