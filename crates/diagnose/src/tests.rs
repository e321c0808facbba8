//! Causes against planted truth, advice against real rings, and plans against the keys.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use shardlab_core::cluster::{Cluster, Node};
use shardlab_core::measure::{HashedKeys, PlacedKeys};
use shardlab_core::placement::{Arcs, Placement, Shape};
use shardlab_core::scheme::{Deployment, Scheme};
use shardlab_core::trial::Trial;
use shardlab_core::workload::{Measure, TrialKeys, Workload};

use super::*;
use crate::advice::{Advice, Goal};
use crate::plan::{Moved, Plan, PlanRequest};

fn deploy(spec: &str, cluster: Cluster) -> Deployment {
    Deployment::new(spec.parse().unwrap(), cluster).unwrap()
}

fn generated(spec: &str, trial: Trial) -> TrialKeys {
    spec.parse::<Workload>().unwrap().trial_keys(trial).in_memory().unwrap()
}

fn stored(keys: impl Iterator<Item = (Vec<u8>, u64)>) -> TrialKeys {
    Workload::from_counts(keys.map(|(key, requests)| (key, requests, 0)))
        .unwrap()
        .trial_keys(Trial::default())
}

fn with_placed<T>(
    deployment: &Deployment,
    keys: Option<&TrialKeys>,
    answer: impl FnOnce(&PlacedKeys) -> T,
) -> T {
    let none = TrialKeys::none(Trial::default());
    let hashed = HashedKeys::unstored(keys.unwrap_or(&none), deployment.placement().key_hash());
    answer(&PlacedKeys::new(&hashed, deployment))
}

/// How many of `count` seeded set-ups are given `cause`.
fn times_named(
    cause: Cause,
    count: u64,
    set_up: impl Fn(Trial, &mut ChaCha8Rng) -> (Deployment, Option<TrialKeys>) + Sync,
) -> u64 {
    let is_named = |&seed: &u64| {
        let (deployment, sample) = set_up(Trial::new(seed, seed), &mut ChaCha8Rng::seed_from_u64(seed));
        with_placed(&deployment, sample.as_ref(), |placed| {
            Diagnosis::new(placed, &[]).unwrap().cause == Some(cause)
        })
    };
    let named = (0..count).into_par_iter().filter(is_named).count() as u64;
    println!("{cause:?}: {named} of {count}");
    named
}

fn some_nodes(trial: Trial, rng: &mut ChaCha8Rng) -> Cluster {
    Cluster::generated(*[3, 5, 10, 30, 100].choose(rng).unwrap(), trial).unwrap()
}

const MANY_KEYS: &str = "uniform:keys=100000";

#[test]
fn honest_set_ups_are_rarely_called_defective() {
    let named = times_named(Cause::Defect, 1000, |trial, rng| {
        let most_weight = *[1, 1, 4].choose(rng).unwrap();
        let mut nodes = some_nodes(trial, rng).nodes().to_vec();
        nodes.iter_mut().for_each(|node| node.weight = rng.random_range(1..=most_weight).into());
        let schemes = "modulo slots:hash=xxh3 rendezvous maglev:size=5003 ring:vnodes=1 ring:vnodes=10 ring ring:vnodes=1000,hash=xxh64";
        let scheme = *schemes.split(' ').collect::<Vec<_>>().choose(rng).unwrap();
        let (kind, keys) =
            (["uniform", "zipf"].choose(rng).unwrap(), [0, 10, 100, 1000, 30_000].choose(rng).unwrap());
        (
            deploy(scheme, Cluster::new(nodes).unwrap()),
            (*keys > 0).then(|| generated(&format!("{kind}:keys={keys}"), trial)),
        )
    });
    assert!(named <= 10);
}

#[test]
fn too_few_points_are_named() {
    let named = times_named(Cause::Points, 100, |trial, rng| {
        (
            deploy(&format!("ring:vnodes={}", rng.random_range(1..=10)), some_nodes(trial, rng)),
            Some(generated(MANY_KEYS, trial)),
        )
    });
    assert!(named >= 95);
}

#[test]
fn a_node_with_half_as_many_slots_again_is_named() {
    let named = times_named(Cause::Assignment, 100, |trial, rng| {
        let cluster = some_nodes(trial, rng);
        let mut nodes = cluster.nodes().to_vec();
        nodes[0].weight = 1.5;
        (
            deploy("slots", cluster).with_placement(
                "slots".parse::<Scheme>().unwrap().place(&Cluster::new(nodes).unwrap()).unwrap(),
            ),
            Some(generated(MANY_KEYS, trial)),
        )
    });
    assert!(named >= 95);
}

#[test]
fn a_node_that_draws_half_as_many_keys_again_is_a_defect() {
    let named = times_named(Cause::Defect, 100, |trial, rng| {
        let (deployment, keys) =
            (deploy("modulo", some_nodes(trial, rng)), generated("uniform:keys=150000", trial).listing());
        let kept = keys
            .iter()
            .enumerate()
            .filter(|(at, key)| *at < 100_000 || deployment.placement().locate(key) == Some(0));
        let sample = stored(kept.map(|(_, key)| (key.to_vec(), 1)));
        (deployment, Some(sample))
    });
    assert!(named >= 95);
}

#[test]
fn a_ring_share_doubled_at_160_points_is_a_defect() {
    let named = times_named(Cause::Defect, 100, |trial, rng| {
        let honest = deploy("ring", some_nodes(trial, rng));
        let Shape::Arcs(arcs) = honest.placement().shape() else { unreachable!() };
        let stretched =
            |(ends, &owner): (&[u64], &u32)| ((ends[1] - ends[0]) * (1 + u64::from(owner == 0)), owner);
        let lengths: Vec<_> = arcs.points().windows(2).zip(&arcs.owners()[1..]).map(stretched).collect();
        let (total, mut end) = (lengths.iter().map(|arc| arc.0).sum::<u64>() as f64, 0);
        let points = lengths.iter().map(|&(length, owner)| {
            end += length;
            ((end as f64 / total * f64::from(u32::MAX)) as u64, owner)
        });
        let placement =
            Placement::new(honest.placement().key_hash(), Shape::Arcs(Arcs::new(points.collect())));
        (honest.with_placement(placement), Some(generated(MANY_KEYS, trial)))
    });
    assert!(named >= 95);
}

#[test]
fn a_key_with_30_percent_of_the_requests_is_named() {
    let named = times_named(Cause::Workload, 100, |trial, rng| {
        let keys = generated(MANY_KEYS, trial);
        let sample = stored(
            keys.listing()
                .iter()
                .enumerate()
                .map(|(at, key)| (key.to_vec(), if at == 0 { 42_857 } else { 1 })),
        );
        (deploy(["ring", "slots", "jump"].choose(rng).unwrap(), some_nodes(trial, rng)), Some(sample))
    });
    assert!(named >= 95);
}

#[test]
fn twenty_keys_a_node_are_put_down_to_chance() {
    let named = times_named(Cause::Chance, 300, |trial, rng| {
        let cluster = some_nodes(trial, rng);
        let sample = generated(&format!("uniform:keys={}", 20 * cluster.len()), trial);
        (deploy(["ring", "modulo", "jump"].choose(rng).unwrap(), cluster), Some(sample))
    });
    assert!(named >= 285);
}

#[test]
fn the_advised_count_holds_as_often_as_asked_on_real_rings() {
    for (workload, confidence) in [(None, 0.9), (None, 0.5), (Some("zipf:keys=2000,exponent=0.6"), 0.9)] {
        let cluster = |trial| Cluster::generated(6, trial).unwrap();
        let sample = |trial| workload.map(|spec| generated(spec, trial));
        let (goal, first) = (Goal { max_mean: 1.3, confidence }, Trial::default());
        let vnodes =
            Advice::new(&cluster(first), None, &sample(first).unwrap_or(TrialKeys::none(first)), goal)
                .unwrap()
                .vnodes
                .unwrap();
        let holds = |&trial: &Trial| {
            let ring = deploy(&format!("ring:vnodes={vnodes}"), cluster(trial));
            let keys = sample(trial).unwrap_or(TrialKeys::none(trial));
            own_system::highest_max_mean(&ring, &keys).unwrap() <= 1.3
        };
        let held =
            (0..2000).into_par_iter().map(|index| Trial::new(2, index)).filter(holds).count() as f64 / 2000.0;
        assert!((-0.03..0.05).contains(&(held - confidence)), "{vnodes} held in {held}");
    }
}

#[test]
fn a_plan_on_real_slots_moves_little_more_than_it_must_and_drains_weight_0() {
    let redis = deploy("redis-cluster", Cluster::generated(5, Trial::default()).unwrap());
    let sample = generated("zipf:keys=50000,requests=1000000", Trial::default());
    let weighted = redis
        .cluster()
        .nodes()
        .iter()
        .zip([1.0, 0.0, 2.0, 1.0, 1.0])
        .map(|(node, weight)| Node::with_weight(node.clone(), weight));
    for wanted in [redis.cluster().clone(), Cluster::new(weighted.collect()).unwrap()] {
        let plan = with_placed(&redis, Some(&sample), |placed| {
            Plan::new(placed, &PlanRequest::unlimited(&wanted, &[Measure::Requests], 1.02)).unwrap()
        });
        let index_of = |name: &str| wanted.nodes().iter().position(|node| node.name == name).unwrap() as u32;
        let mut owners = redis.placement().bucket_owners().to_vec();
        for each in &plan.moves {
            let Moved::Slot { slot } = each.what else { panic!("Redis moves only slots") };
            assert_eq!(std::mem::replace(&mut owners[slot], index_of(&each.to)), index_of(&each.from));
        }
        let mut held = [0; 5];
        for (at, key) in sample.listing().iter().enumerate() {
            held[owners[redis.placement().hash_key(key) as usize % 16384] as usize] +=
                sample.weightings[0].amounts[at];
        }
        assert_eq!(
            plan.after.all.nodes.iter().map(|node| node.load[Measure::Requests]).collect::<Vec<_>>(),
            held.map(Quantity::Count)
        );
        assert!(
            held.iter()
                .zip(wanted.fair_shares())
                .all(|(&held, fair)| held as f64 <= 1.02 * fair * 1e6 + 1e-6)
        );
        assert!(owners.iter().all(|&owner| wanted.nodes()[owner as usize].weight > 0.0));
        assert!(
            (1.0 - 1e-9..1.25).contains(&(plan.moved / plan.lower_bound.moved)),
            "{} against {}",
            plan.moved,
            plan.lower_bound.moved
        );
    }
}
