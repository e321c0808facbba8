//! Verdicts against planted truth, and against the rules that no verdict may break.
//!
//! Each set-up plants one or two causes. The truth is worked out here from how it was made, by
//! looking up every key, and the rules are checked with statrs's own distributions.

use std::collections::{BTreeMap, HashMap};

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use shardlab::{Cause, Cluster, Deployment, Diagnosis, Measure, Node, Probe, Trial, Workload};
use statrs::distribution::{Beta, Binomial, ContinuousCDF, DiscreteCDF};

const SET_UPS: u64 = 2400;

/// A scheme with a sound hash, as the test knows it.
struct Known {
    spec: &'static str,
    /// The points of a node of weight 1, where all weights are 1. It is 0 if the scheme is no plain ring.
    points: u64,
    follows_weights: bool,
    has_tags: bool,
}

const fn known(spec: &'static str, points: u64, follows_weights: bool, has_tags: bool) -> Known {
    Known { spec, points, follows_weights, has_tags }
}

const SOUND: &[Known] = &[
    known("modulo", 0, true, false),
    known("ring", 160, true, false),
    known("ring:vnodes=1", 1, true, false),
    known("ring:vnodes=4", 4, true, false),
    known("ring:vnodes=20,hash=md5", 20, true, false),
    known("slots:hash=xxh3", 0, true, true),
    known("slots:hash=xxh3,slots=47", 0, true, true),
    known("jump", 0, false, false),
    known("jumpback", 0, false, false),
    known("anchor", 0, false, false),
    known("memento", 0, false, false),
    known("rendezvous", 0, true, false),
    known("maglev:size=5003", 0, true, false),
    known("multiprobe:probes=3", 0, false, false),
    known("bounded:vnodes=40", 40, true, false),
    known("redis-cluster", 0, true, true),
    known("jedis:tags=true", 160, true, true),
    known("twemproxy:hash=md5,hash_tag={}", 160, true, true),
    known("twemproxy:hash=murmur,distribution=modula", 0, true, false),
    known("libmemcached:hash=md5", 0, false, false),
    known("libmemcached:distribution=ketama_weighted", 160, true, false),
    known("spymemcached", 160, false, false),
    known("nginx", 0, true, false),
    known("nginx:consistent=true", 160, true, false),
    known("haproxy:hash-type=consistent", 16, true, false),
    known("envoy-ring", 0, true, false),
    known("envoy-maglev:table_size=5003", 0, true, false),
    known("kafka", 0, false, false),
];

/// Hashes that do badly on sequential keys.
const UNSOUND: &[Known] = &[
    known("twemproxy", 160, true, false),
    known("ring:hash=fnv1a_64,bits=64", 160, true, false),
    known("haproxy:hash-type=consistent,hash=sdbm", 16, true, false),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Plant {
    Nothing,
    FewKeys,
    HotKey,
    BigKey,
    Tags,
    Weights,
    DownNode,
    MissingFile,
    BadHash,
}

const PLANTS: [Plant; 9] = {
    use Plant::*;
    [Nothing, FewKeys, HotKey, BigKey, Tags, Weights, DownNode, MissingFile, BadHash]
};

struct Key {
    text: String,
    /// The tag, or else the key itself.
    group: String,
    requests: u64,
    bytes: u64,
}

struct SetUp {
    plants: [Plant; 2],
    known: &'static Known,
    deployment: Deployment,
    keys: Vec<Key>,
    /// Whether a node that was due many keys had them all left out.
    lacks_a_file: bool,
}

impl SetUp {
    /// Returns `None` if the scheme cannot express what was drawn.
    fn draw(seed: u64) -> Option<Self> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let plants = [*PLANTS.choose(&mut rng)?, *PLANTS[..7].choose(&mut rng)?];
        let has = |plant| plants.contains(&plant);
        let schemes = if has(Plant::BadHash) { UNSOUND } else { SOUND };
        let suits = |known: &&Known| plants[0] != Plant::Tags || known.has_tags;
        let known = *schemes.iter().filter(suits).collect::<Vec<_>>().choose(&mut rng)?;

        let count = *[3, 5, 8, 12, 30].choose(&mut rng)?;
        let mut nodes: Vec<Node> = Cluster::generated(count, Trial::new(seed, 0)).ok()?.nodes().to_vec();
        for node in nodes.iter_mut().filter(|_| has(Plant::Weights)) {
            node.weight = rng.random_range(1..=3).into();
        }
        nodes[1].up = !has(Plant::DownNode);
        let deployment = Deployment::new(known.spec.parse().unwrap(), Cluster::new(nodes).ok()?).ok()?;

        let per_node = if has(Plant::FewKeys) && !has(Plant::MissingFile) {
            15
        } else {
            *[150, 600].choose(&mut rng)?
        };
        let mut keys = draw_keys(count * per_node, has(Plant::BadHash), &mut rng);
        // The extra load runs from just past the noise of the counts to many times that.
        let extra = ((per_node as f64).sqrt() * *[3.5, 5.0, 8.0, 20.0].choose(&mut rng)?) as u64;
        if has(Plant::HotKey) {
            keys[0].requests *= extra;
        }
        if has(Plant::BigKey) {
            keys[1].bytes *= extra;
        }
        if has(Plant::Tags) && known.has_tags {
            // Either one heavy tag, or equal tags over all the keys.
            let (tagged, tags) = if rng.random() { (extra as usize, 1) } else { (keys.len(), 2 * count) };
            for (index, key) in keys.iter_mut().rev().take(tagged).enumerate() {
                key.group = format!("t{seed}-{}", index % tags);
                key.text = format!("{{{}}}{}", key.group, key.text);
            }
        }
        let mut set_up = Self { plants, known, deployment, keys, lacks_a_file: false };
        if has(Plant::MissingFile) && !set_up.deployment.placement().needs_all_keys() {
            let placement = set_up.deployment.placement();
            let (kept, dropped): (Vec<Key>, Vec<Key>) =
                set_up.keys.into_iter().partition(|key| placement.locate(&key.text) != Some(0));
            let dropped_groups =
                std::collections::HashSet::<&String>::from_iter(dropped.iter().map(|key| &key.group));
            set_up.lacks_a_file = dropped_groups.len() >= 30 && kept.len() >= 30;
            set_up.keys = kept;
        }
        (!set_up.keys.is_empty()).then_some(set_up)
    }

    fn check(&self) -> Diagnosis {
        let workload =
            Workload::from_counts(self.keys.iter().map(|key| (&key.text, key.requests, key.bytes))).unwrap();
        Probe::new(&workload, Trial::default()).check(&self.deployment).unwrap()
    }

    fn is_sound(&self) -> bool {
        !self.plants.contains(&Plant::BadHash) && !self.plants.contains(&Plant::MissingFile)
    }

    /// Returns each node's share of the space, if that is known.
    fn space(&self) -> Option<Vec<f64>> {
        let loads = Probe::without_keys(Trial::default()).loads(&self.deployment).unwrap();
        let is_fair = ["jump", "jumpback", "anchor", "memento", "rendezvous"].contains(&self.known.spec);
        if is_fair {
            return Some(self.deployment.cluster().fair_shares());
        }
        loads.nodes.iter().map(|node| Some(node.load.get(Measure::Space)?.value())).collect()
    }

    /// Splits the busiest node's excess in one measure, by looking up every key.
    fn truth(&self, measure: Measure, space: &[f64]) -> Truth {
        let fair = self.deployment.cluster().fair_shares();
        let owners = self
            .deployment
            .placement()
            .locate_all(&self.keys.iter().map(|key| &key.text).collect::<Vec<_>>());
        let (mut loads, mut total, mut groups) = (vec![0.0; fair.len()], 0.0, HashMap::new());
        for (key, owner) in self.keys.iter().zip(owners) {
            let amount = match measure {
                Measure::Requests => key.requests as f64,
                Measure::Bytes => key.bytes as f64,
                _ => 1.0,
            };
            total += amount;
            groups.insert(&key.group, owner);
            if let Some(node) = owner {
                loads[node] += amount;
            }
        }
        let ratio = |node: usize| if fair[node] > 0.0 { loads[node] / total / fair[node] } else { 0.0 };
        let node = (0..fair.len()).min_by(|&a, &b| ratio(b).total_cmp(&ratio(a))).unwrap();
        let of_groups =
            groups.values().filter(|&&owner| owner == Some(node)).count() as f64 / groups.len() as f64;
        Truth {
            max_mean: ratio(node),
            layout: space[node] / fair[node] - 1.0,
            sampling: (of_groups - space[node]) / fair[node],
            popularity: ratio(node) - of_groups / fair[node],
            is_bunched: 2 * groups.len() <= self.keys.len(),
        }
    }

    /// Returns the planted cause that makes two thirds of the excess, if one does.
    fn planted_cause(&self, truth: &Truth) -> Option<Cause> {
        if self.plants.contains(&Plant::MissingFile) {
            return self.lacks_a_file.then_some(Cause::Input);
        }
        let most = (truth.max_mean - 1.0) * 2.0 / 3.0;
        let is_ring = self.known.points > 0
            || self.known.spec == "envoy-ring"
            || self.known.spec.starts_with("multiprobe");
        let ignores_weights = self.plants.contains(&Plant::Weights) && !self.known.follows_weights;
        if truth.max_mean <= 1.02 {
            None
        } else if self.plants.contains(&Plant::BadHash) {
            // It counts only where the counts are beyond what luck could give.
            let noise = (self.deployment.cluster().nodes().len() as f64 / self.keys.len() as f64).sqrt();
            (truth.sampling >= most && truth.sampling > 5.0 * noise).then_some(Cause::Defect)
        } else if truth.popularity >= most || truth.is_bunched && truth.sampling + truth.popularity >= most {
            Some(Cause::Workload)
        } else if truth.layout >= most {
            Some(if is_ring && !ignores_weights { Cause::Points } else { Cause::Assignment })
        } else {
            (truth.sampling >= most && !truth.is_bunched).then_some(Cause::Chance)
        }
    }

    /// Checks what must hold of a cause that was named for `max_mean`.
    fn assert_rules(&self, diagnosis: &Diagnosis, cause: Cause, max_mean: f64, space: &[f64], label: &str) {
        let cluster = self.deployment.cluster();
        let (fair, keys) = (cluster.fair_shares(), self.keys.len() as u64);
        let live = || (0..fair.len()).filter(|&node| fair[node] > 0.0);
        match cause {
            Cause::Chance => {
                let needed = |node: usize| (max_mean * fair[node] * keys as f64 - 1e-6).ceil() as u64;
                let chance: f64 =
                    live().map(|node| Binomial::new(space[node], keys).unwrap().sf(needed(node) - 1)).sum();
                assert!(chance >= 0.001, "{label}: chance gives {max_mean} with p = {chance}");
            }
            Cause::Points
                if self.known.points > 0
                    && !self.plants.contains(&Plant::Weights)
                    && !self.plants.contains(&Plant::DownNode) =>
            {
                let (own, nodes) = (self.known.points as f64, fair.len() as f64);
                let chance = nodes * Beta::new(own, own * (nodes - 1.0)).unwrap().sf(max_mean / nodes);
                assert!(chance >= 0.001, "{label}: a sound ring gives {max_mean} with p = {chance}");
            }
            Cause::Defect if self.plants.contains(&Plant::BadHash) && diagnosis.even == Some(false) => {
                let changes_the_hash = |action: &str| action.contains("hash") || action.contains("avalanche");
                assert!(
                    diagnosis.fixes.iter().any(|fix| changes_the_hash(&fix.action)),
                    "{label}: no cure is offered"
                );
            }
            Cause::Input => assert!(self.plants.contains(&Plant::MissingFile), "{label}: nothing is missing"),
            _ => {}
        }
    }
}

struct Truth {
    max_mean: f64,
    layout: f64,
    sampling: f64,
    popularity: f64,
    /// Whether tags leave at most half as many groups as there are keys.
    is_bunched: bool,
}

fn draw_keys(count: usize, are_sequential: bool, rng: &mut ChaCha8Rng) -> Vec<Key> {
    let start = rng.random_range(0..1_000_000);
    let key = |index: usize| {
        let text = if are_sequential {
            format!("session:{}", start + index)
        } else {
            format!("{:x}", rng.random::<u128>())
        };
        Key { group: text.clone(), text, requests: 10, bytes: 100 }
    };
    (0..count).map(key).collect()
}

#[derive(Default)]
struct Outcome {
    /// Each planted cause, and whether it was named.
    planted: Vec<(Cause, bool)>,
    is_sound: bool,
    is_called_defective: bool,
}

fn judge(seed: u64) -> Option<Outcome> {
    let set_up = SetUp::draw(seed)?;
    let diagnosis = set_up.check();
    let is_called_defective = diagnosis.causes.iter().any(|(_, &cause)| cause == Cause::Defect);
    let mut outcome = Outcome { is_sound: set_up.is_sound(), is_called_defective, ..Outcome::default() };
    if diagnosis.causes[Measure::Keys] == Cause::Input {
        assert!(diagnosis.fixes.is_empty() && diagnosis.migrations.is_empty(), "seed {seed}");
    }
    let Some(space) = set_up.space() else { return Some(outcome) };
    for measure in [Measure::Keys, Measure::Requests, Measure::Bytes] {
        let (truth, cause) = (set_up.truth(measure, &space), diagnosis.causes[measure]);
        let label = format!("seed {seed}, {} with {:?}, by {measure}", set_up.deployment, set_up.plants);
        assert!((truth.max_mean - diagnosis.loads.balance[measure].max_mean).abs() < 1e-9, "{label}");
        set_up.assert_rules(&diagnosis, cause, truth.max_mean, &space, &label);
        if let Some(planted) = set_up.planted_cause(&truth) {
            outcome.planted.push((planted, cause == planted));
            if cause != planted && measure == Measure::Keys {
                println!("{label}: {cause} is named, not {planted}");
            }
        }
    }
    Some(outcome)
}

#[test]
fn planted_causes_are_named_and_no_verdict_breaks_a_rule() {
    let outcomes: Vec<Outcome> = (0..SET_UPS).into_par_iter().filter_map(judge).collect();
    assert!(outcomes.len() >= 2000, "{}", outcomes.len());

    let mut by_cause: BTreeMap<String, Vec<bool>> = BTreeMap::new();
    for &(cause, is_named) in outcomes.iter().flat_map(|outcome| &outcome.planted) {
        by_cause.entry(cause.to_string()).or_default().push(is_named);
    }
    let sound: Vec<_> = outcomes.iter().filter(|outcome| outcome.is_sound).collect();
    let defective = sound.iter().filter(|outcome| outcome.is_called_defective).count();
    println!("{} set-ups; `defect` in {defective} of {} sound ones", outcomes.len(), sound.len());
    let named = |all: &[bool]| all.iter().filter(|&&is_named| is_named).count();
    for (cause, all) in &by_cause {
        println!("{cause}: named in {} of {}", named(all), all.len());
    }
    assert_eq!(by_cause.len(), 6);
    assert!(by_cause.values().all(|all| all.len() >= 100 && 100 * named(all) >= 95 * all.len()));
    assert!(100 * defective <= sound.len());
}

/// What a fix predicts is what the same keys then give under its scheme, in every measure that it names.
#[test]
fn a_fix_predicts_what_check_then_measures() {
    let compared = |seed: u64| {
        let mut set_up = SetUp::draw(seed)?;
        let diagnosis = set_up.check();
        let mut compared = 0;
        for fix in diagnosis.fixes.iter().chain(&diagnosis.migrations) {
            let Some(spec) = &fix.scheme else { continue };
            set_up.deployment =
                Deployment::new(spec.parse().unwrap(), set_up.deployment.cluster().clone()).unwrap();
            let measured = match fix.measure {
                Measure::Space => {
                    Probe::without_keys(Trial::default()).loads(&set_up.deployment).unwrap().balance
                        [Measure::Space]
                        .max_mean
                }
                measure => set_up.truth(measure, &set_up.deployment.cluster().fair_shares()).max_mean,
            };
            assert!((measured - fix.max_mean).abs() < 1e-9, "seed {seed}: {fix}, but it is {measured}");
            compared += 1;
        }
        Some(compared)
    };
    assert!((0..200).into_par_iter().filter_map(compared).sum::<u32>() >= 200);
}
