//! Plans against the traffic that their sample was drawn from, and against a cluster's further life.

use rand::SeedableRng;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use rayon::prelude::*;
use serde_json::Value;

use crate::sandbox::Sandbox;

const SLOTS: usize = 16384;
const MASTERS: usize = 6;
const REBALANCE: &str = "rebalance --config nodes.txt --keys keys.csv";

fn slot_of(key: &str) -> usize {
    usize::from(crc::Crc::<u16>::new(&crc::CRC_16_XMODEM).checksum(key.as_bytes())) % SLOTS
}

fn first_slot(master: usize) -> usize {
    (SLOTS * master).div_ceil(MASTERS)
}

fn first_owner(slot: usize) -> usize {
    slot * MASTERS / SLOTS
}

/// Master `m` is called `m:1`. Those after the first six have no slots.
fn with_masters(count: usize, keys: String) -> Sandbox {
    let mut listing = String::new();
    for master in 0..count {
        let slots = format!("{}-{}", first_slot(master), first_slot(master + 1) - 1);
        let slots = if master < MASTERS { slots.as_str() } else { "" };
        listing += &format!("{master:040} {master}:1@2 master - 0 0 1 connected {slots}\n");
    }
    let sandbox = Sandbox::with("nodes.txt", listing);
    sandbox.write("keys.csv", keys);
    sandbox
}

fn owners_after(plan: &Value) -> Vec<usize> {
    let mut owners: Vec<usize> = (0..SLOTS).map(first_owner).collect();
    for each in plan["moves"].as_array().unwrap() {
        owners[each["slot"].as_u64().unwrap() as usize] = each["to"].as_str().unwrap()[..1].parse().unwrap();
    }
    owners
}

/// This is some keys, with the true odds of each.
struct Traffic(Vec<(String, f64)>);

impl Traffic {
    fn new(seed: u64, odds: impl Fn(usize, &str) -> f64) -> Self {
        let keys = (1..=20_000).map(|rank| (rank, format!("{seed}:{}:{rank}", rank * 7919 % 100_003)));
        Self(keys.map(|(rank, key)| (key.clone(), odds(rank, &key))).collect())
    }

    fn plan_from_sample(&self, seed: u64, requests: usize) -> Value {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let mut counts = vec![0; self.0.len()];
        let draws = WeightedIndex::new(self.0.iter().map(|(_, odds)| odds)).unwrap();
        for _ in 0..requests {
            counts[draws.sample(&mut rng)] += 1;
        }
        let seen = self.0.iter().zip(counts).filter(|(_, count)| *count > 0);
        let rows: String = seen.map(|((key, _), count)| format!("{key},{count}\n")).collect();
        with_masters(MASTERS, format!("key,requests\n{rows}")).json(REBALANCE)
    }

    fn max_mean(&self, owner_of: impl Fn(usize) -> usize) -> f64 {
        let mut loads = [0.0; MASTERS];
        for (key, odds) in &self.0 {
            loads[owner_of(slot_of(key))] += odds;
        }
        loads.into_iter().fold(0.0, f64::max) * MASTERS as f64 / loads.iter().sum::<f64>()
    }
}

#[test]
fn a_plan_gives_the_true_traffic_what_it_expects_and_does_it_no_harm() {
    for requests in [2000, 30_000, 1_000_000] {
        let error_of = |seed: u64| {
            let traffic = Traffic::new(seed, |rank, _| (rank as f64).powf(-0.7 - 0.04 * seed as f64));
            let plan = traffic.plan_from_sample(seed, requests);
            let owners = owners_after(&plan);
            let truth = traffic.max_mean(|slot| owners[slot]);
            assert!(truth <= traffic.max_mean(first_owner) + 0.002, "seed {seed}, {requests} requests");
            assert!(requests < 1_000_000 || truth < 1.025, "seed {seed}: {truth}");
            (plan["expected"]["requests"].as_f64().unwrap() - truth).abs()
        };
        let error = (0..8).into_par_iter().map(error_of).sum::<f64>() / 8.0;
        assert!(error < 0.05, "{requests} requests: {error}");
    }
}

#[test]
fn noise_alone_moves_nothing_and_the_answer_says_how_many_requests_would_do() {
    let plan = Traffic::new(1, |_, _| 1.0).plan_from_sample(1, 2000);
    assert!(plan["before"]["measures"]["requests"].as_f64().unwrap() > 1.03);
    assert_eq!(plan["moves"], Value::Array(Vec::new()));
    // Three standard errors of half the sample must fit in 2%: 2 × (6 − 1) × (3 / 0.02)², rounded up.
    assert_eq!(plan["requests_needed"], 230_000);
    assert!(plan["shortfalls"][0].as_str().unwrap().contains("about 230,000 requests would do"));
}

#[test]
fn a_master_whose_every_slot_is_a_little_busier_is_not_taken_for_noise() {
    let traffic = Traffic::new(1, |_, key| if first_owner(slot_of(key)) == 0 { 2.0 } else { 1.0 });
    let plan = traffic.plan_from_sample(1, 20_000);
    let owners = owners_after(&plan);
    let truth = traffic.max_mean(|slot| owners[slot]);
    assert!(traffic.max_mean(first_owner) > 1.65 && truth < 1.2, "{truth}");
    assert!((plan["expected"]["requests"].as_f64().unwrap() - truth).abs() < 0.05, "{truth}");
}

fn plain_keys(keep: impl Fn(&str) -> bool) -> String {
    (0..6000).map(|number| format!("user:{number}")).filter(|key| keep(key)).map(|key| key + "\n").collect()
}

#[test]
fn a_list_that_repeats_no_key_is_evened_out_exactly() {
    let tagged: String = (0..600).map(|number| format!("{{tenant}}{number}\n")).collect();
    let plan =
        with_masters(MASTERS, plain_keys(|_| true) + &tagged).json(&format!("{REBALANCE} --by requests"));
    assert_eq!((&plan["reached"], &plan["requests_needed"]), (&true.into(), &Value::Null));
    assert_eq!(plan["expected"]["requests"], plan["after"]["max_mean"]);
}

#[test]
fn an_empty_master_gets_half_its_fair_count_of_slots_where_it_may() {
    let tagged: String = (0..12_000).map(|number| format!("{{{}}}{number}\n", number % 30)).collect();
    let sandbox = with_masters(MASTERS + 1, plain_keys(|_| true) + &tagged);
    let slots_given = |flags: &str| {
        let plan = sandbox.json(&format!("{REBALANCE}{flags}"));
        assert!(flags.contains("max-slots") || plan["reached"] == true, "{flags}");
        owners_after(&plan).into_iter().filter(|&owner| owner == MASTERS).count()
    };
    assert!(slots_given("") >= SLOTS / 14 && slots_given(" --weight 0:1=0") >= SLOTS / 12);
    assert!((1..=20).contains(&slots_given(" --max-slots 20")));
    assert_eq!(slots_given(" --weight 6:1=0"), 0);
}

#[test]
fn keys_that_lack_a_master_give_no_plan() {
    let sandbox = with_masters(MASTERS, plain_keys(|key| first_owner(slot_of(key)) != 2));
    sandbox.refuse(REBALANCE, &["incomplete", "no key falls on 2:1"]);
}
