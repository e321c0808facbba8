//! The search against every other plan, and the rules that any plan must keep.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use shardlab_core::cluster::Racks;

use super::reassignment::Reassignment;
use shardlab_core::packing::{Leeway, Problem, Rule};

fn solve(loads: &[Vec<u64>], owners: &[u32], fair: &[f64], most_moves: usize, target: f64) -> Vec<u32> {
    let problem = Problem {
        loads,
        owners,
        fair,
        is_fixed: &vec![false; owners.len()],
        rule: Rule::Any,
        most_moves,
        leeways: &vec![Leeway::default(); loads.len()],
        fills_empty_nodes: false,
    };
    problem.solve(target).unwrap()
}

/// Returns the highest max/mean of any measure.
fn max_mean(loads: &[Vec<u64>], owners: &[u32], fair: &[f64]) -> f64 {
    let mut highest: f64 = 0.0;
    for loads in loads {
        for (node, fair) in (0..).zip(fair) {
            let held: u64 =
                loads.iter().zip(owners).filter(|(_, owner)| **owner == node).map(|(load, _)| load).sum();
            highest = highest.max(held as f64 / loads.iter().sum::<u64>() as f64 / fair);
        }
    }
    highest
}

fn moves(before: &[u32], after: &[u32]) -> usize {
    before.iter().zip(after).filter(|(old, new)| old != new).count()
}

#[test]
fn a_plan_is_close_to_the_best_of_all_plans() {
    let (fair, mut reached, mut reachable) = ([0.25, 0.25, 0.5], 0, 0);
    for seed in 0..200 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let loads = [(0..8).map(|_| rng.random_range(1..10u64).pow(2)).collect::<Vec<_>>()];
        let owners: [u32; 8] = std::array::from_fn(|_| rng.random_range(0..3));
        let every_plan = (0..3u32.pow(8))
            .map(|code| std::array::from_fn::<_, 8, _>(|slot| code / 3u32.pow(slot as u32) % 3));
        let best = every_plan.map(|plan| max_mean(&loads, &plan, &fair)).fold(f64::INFINITY, f64::min);
        let found = max_mean(&loads, &solve(&loads, &owners, &fair, usize::MAX, 1.1), &fair);
        assert!(
            found <= max_mean(&loads, &owners, &fair) + 1e-9 && found <= 1.1 * best.max(1.1),
            "seed {seed}: {found} against {best}"
        );
        (reached, reachable) = (reached + u32::from(found <= 1.1 + 1e-9), reachable + u32::from(best <= 1.1));
    }
    assert!(reached * 100 >= reachable * 95, "{reached} of {reachable}");
}

fn skewed_problem(seed: u64) -> (Vec<Vec<u64>>, Vec<u32>, Vec<f64>) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let (nodes, slots) = (rng.random_range(2..7), rng.random_range(5..120));
    let mut loads = vec![Vec::new(); rng.random_range(1..3)];
    for loads in &mut loads {
        loads.extend((0..slots).map(|_| 10_000 / rng.random_range(1..=slots)));
    }
    (
        loads,
        (0..slots).map(|_| rng.random_range(0..nodes)).collect(),
        vec![1.0 / f64::from(nodes); nodes as usize],
    )
}

#[test]
fn a_looser_target_never_gives_a_longer_plan() {
    for seed in 0..40 {
        let (loads, owners, fair) = skewed_problem(seed);
        let targets = [1.0, 1.013, 1.02, 1.05, 1.07, 1.2, 1.33, 1.6, 2.5];
        let lengths =
            targets.map(|target| moves(&owners, &solve(&loads, &owners, &fair, usize::MAX, target)));
        assert!(lengths.is_sorted_by(|tighter, looser| tighter >= looser), "seed {seed}: {lengths:?}");
    }
}

#[test]
fn a_plan_keeps_to_its_length_and_is_no_worse_for_being_allowed_more() {
    for seed in 0..40 {
        let (loads, owners, fair) = skewed_problem(seed);
        let mut reached = max_mean(&loads, &owners, &fair);
        for most in [0, 1, 2, 5, 20] {
            let plan = solve(&loads, &owners, &fair, most, 1.0);
            assert!(
                moves(&owners, &plan) <= most && max_mean(&loads, &plan, &fair) <= reached * 1.005,
                "seed {seed}"
            );
            reached = max_mean(&loads, &plan, &fair);
        }
    }
}

#[test]
fn a_measure_that_cannot_be_met_does_not_hold_another_back() {
    // One slot has half the first measure, and node 0 has three quarters of the second.
    let loads = [[vec![400], vec![1; 400]].concat(), [vec![25], vec![1; 75], vec![0; 325]].concat()];
    let owners: Vec<_> = [3].into_iter().chain((0..400).map(|slot| slot / 100)).collect();
    let plan = solve(&loads, &owners, &[0.25; 4], usize::MAX, 1.05);
    assert_eq!(max_mean(&loads[..1], &plan, &[0.25; 4]), 2.0);
    assert!(max_mean(&loads[1..], &plan, &[0.25; 4]) <= 1.05);
}

#[test]
fn a_reassignment_keeps_the_factor_and_the_racks_and_copies_nothing_for_a_leader() {
    let (mut with_copies, mut with_leaders_alone) = (0, 0);
    for seed in 0..200 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (brokers, copies, rack_count) =
            (rng.random_range(4..10u32), rng.random_range(2..4), rng.random_range(1..5));
        let racks = Racks {
            rack_of: (0..brokers).map(|broker| broker % rack_count).collect(),
            datacenter_of: vec![0; brokers as usize],
        };
        // In half the cases the copies are even, and only the leaders are not.
        let is_even = seed % 2 == 0;
        let mut holders = Vec::new();
        for partition in 0..brokers * rng.random_range(1..6) {
            let mut nodes: Vec<_> = (0..brokers).map(|step| (partition + step) % brokers).collect();
            if !is_even {
                nodes.shuffle(&mut rng);
            }
            nodes.truncate(copies);
            nodes.sort_unstable();
            holders.push(nodes);
        }
        let (fair, loads) = (vec![1.0 / f64::from(brokers); brokers as usize], [vec![1; holders.len()]]);
        let is_fixed = &vec![false; holders.len()];
        let question = Reassignment {
            holders: &holders,
            loads: &loads,
            fair: &fair,
            racks: &racks,
            is_fixed,
            most_copies: usize::MAX,
            leeways: &[Leeway::default()],
            is_barred: &vec![false; brokers as usize],
            fills_empty_nodes: false,
        };
        let outcome = question.solve(1.02).unwrap();

        let distinct = |values: Vec<u32>| std::collections::BTreeSet::from_iter(values).len();
        let racks_of = |nodes: &[u32]| distinct(nodes.iter().map(|node| node % rack_count).collect());
        for ((old, new), leader) in holders.iter().zip(&outcome.holders).zip(&outcome.leaders) {
            assert!(
                distinct(new.clone()) == copies && new.len() == copies && new.contains(leader),
                "seed {seed}"
            );
            assert!(racks_of(new) >= racks_of(old), "seed {seed}");
        }
        if is_even {
            assert_eq!(outcome.holders, holders, "seed {seed}");
            with_leaders_alone += u32::from(max_mean(&loads, &outcome.leaders, &fair) < 1.001);
        } else {
            let of_copies =
                |holders: &[Vec<u32>]| max_mean(&[vec![1; holders.len() * copies]], &holders.concat(), &fair);
            assert!(of_copies(&outcome.holders) <= of_copies(&holders), "seed {seed}");
            with_copies += u32::from(of_copies(&outcome.holders) < 1.001);
        }
    }
    assert!(with_leaders_alone == 100 && with_copies >= 70, "{with_leaders_alone} and {with_copies}");
}
