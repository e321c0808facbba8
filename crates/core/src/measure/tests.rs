//! Every fast path against the plain one: `locate` on each key, and on each value of the hash.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::movement::MovedAmounts;
use super::*;
use crate::cluster::Transition;
use crate::placement::Shape;
use crate::scheme::Changed;
use crate::scheme::tests::{every_scheme, if_supported};
use crate::workload::TrialKeys;
use crate::{Change, Cluster, Deployment, Measure, Node, Scheme, Trial, Workload};

struct Case {
    trial: Trial,
    cluster: Cluster,
    changes: Vec<Change>,
    workloads: [Workload; 2],
}

impl Case {
    /// Small enough that one node, and fewer keys than nodes, come up often.
    fn draw(seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let trial = Trial::new(seed, rng.random_range(0..3));
        let mut nodes =
            Cluster::generated(*[1, 2, 3, 6, 9].choose(&mut rng).unwrap(), trial).unwrap().nodes().to_vec();
        let weights: &[f64] =
            [&[1.0][..], &[1.0], &[1.0, 2.0, 3.0], &[0.0, 0.5, 1.0, 2.5]].choose(&mut rng).unwrap();
        for (index, node) in nodes.iter_mut().enumerate() {
            node.zone = Some(format!("z{}", index % 3));
            if index > 1 {
                (node.weight, node.up) =
                    (*weights.choose(&mut rng).unwrap(), !seed.is_multiple_of(4) || rng.random());
            }
        }
        let growing = "add:1 add:2=2 replace:middle replace:busiest reweight:first=3 reweight:busiest=2 add:30% replace:100%@last replace:random";
        let shrinking = "remove:first remove:last remove:busiest reweight:middle=0 fail:middle fail-zone:z1 remove:random";
        let changes = growing.split(' ').chain(shrinking.split(' ').filter(|_| nodes.len() > 1));
        let keys = [1, 4, 300, 2500].choose(&mut rng).unwrap();
        Self {
            trial,
            changes: changes.map(|change| change.parse().unwrap()).collect(),
            cluster: Cluster::new(nodes).unwrap(),
            workloads: ["zipf:", "uniform:requests=900,"]
                .map(|start| format!("{start}keys={keys}").parse().unwrap()),
        }
    }

    fn trial_keys(&self) -> TrialKeys {
        TrialKeys::new(
            self.workloads[0].keys(),
            self.workloads.iter().flat_map(Workload::weightings),
            self.trial,
        )
    }

    /// Compares a measurement with counts made one key at a time.
    fn check(&self, scheme: &Scheme, measurement: &Measurement) {
        let trial_keys = self.trial_keys();
        let listing = trial_keys.listing();
        let keys: Vec<_> = listing.iter().collect();
        let space = scheme.key_hash().space();
        let measures = [MeasureId::Keys, MeasureId::Weighted(0), MeasureId::Weighted(1), MeasureId::Space];
        let deployment = Deployment::new(scheme.clone(), self.cluster.clone()).unwrap();
        let before = deployment.placement();
        let has_space =
            |placement: &crate::Placement| matches!(placement.shape(), Shape::Arcs(_) | Shape::Table(_));
        assert_eq!(measurement.loads.space, space::loads(before, self.cluster.len()), "{scheme}");
        // Only a 16-bit hash space can be walked.
        let measures = &measures[..if space <= 1 << 16 && measurement.loads.space.is_some() { 4 } else { 3 }];
        let owners = |placement: &crate::Placement, measure| -> Vec<(Option<usize>, Amount)> {
            let by_key = placement.locate_all(&keys).into_iter();
            match measure {
                MeasureId::Space => (0..space as u64).map(|hash| (placement.locate_hash(hash), 1)).collect(),
                MeasureId::Keys => by_key.map(|owner| (owner, 1)).collect(),
                MeasureId::Weighted(index) => {
                    by_key.zip(trial_keys.weightings[index].amounts.iter().map(|&n| n.into())).collect()
                }
            }
        };

        assert_eq!(measurement.bytes, before.bytes_with_keys(keys.len()), "{scheme}");
        let olds: Vec<_> = measures.iter().map(|&measure| owners(before, measure)).collect();
        for (&measure, old) in measures.iter().zip(&olds) {
            let mut loads = vec![0; self.cluster.len() + 1];
            old.iter().for_each(|&(owner, amount)| loads[owner.unwrap_or(self.cluster.len())] += amount);
            assert_eq!(
                measurement.loads.get(measure),
                Some(&Loads { by_owner: loads }),
                "{scheme} {measure:?} {:?}",
                self.trial
            );
        }
        for (change, outcome) in self.changes.iter().zip(&measurement.outcomes) {
            let Some(outcome) = if_supported(outcome.clone()) else { continue };
            let Changed { after, transition, .. } =
                deployment.change(change, Some(measurement.loads.keys.busiest()), self.trial).unwrap();
            let after = after.placement();
            // Under another hash, a part of the one space says nothing of the other.
            let keeps_hash = before.key_hash() == after.key_hash();
            assert_eq!(
                outcome.movement.space.is_some(),
                has_space(before) && has_space(after) && keeps_hash,
                "{scheme} {change}"
            );
            for (&measure, old) in measures.iter().zip(&olds) {
                let Some(found) = outcome.movement.get(measure) else { continue };
                if let Some(donors) = &outcome.donors {
                    let to_newcomers = old
                        .iter()
                        .zip(owners(after, measure))
                        .filter(|&(_, (to, amount))| amount > 0 && to >= Some(self.cluster.len()));
                    let givers = std::collections::BTreeSet::from_iter(
                        to_newcomers.filter_map(|(&(from, _), _)| from),
                    );
                    assert_eq!(donors.get(measure), Some(&givers.len()), "{scheme} {change} {measure:?}");
                }
                let mut expected =
                    Movement::new(&plain_movement(&transition, old, &owners(after, measure)), &transition);
                if scheme.properties().own_copies.is_some() && measure != MeasureId::Space {
                    // Any copy that is up serves the key.
                    let is_served = |key: &&[u8]| {
                        let holders = after.holders_of(after.partition_of_hash(after.hash_key(key)).unwrap());
                        holders.iter().any(|&node| transition.after.nodes()[node as usize].up)
                    };
                    let unserved = keys.iter().zip(old).filter(|(key, _)| !is_served(key));
                    expected.unserved = unserved.map(|(_, (_, amount))| amount).sum::<Amount>() as f64
                        / old.iter().map(|(_, amount)| amount).sum::<Amount>() as f64;
                }
                assert_eq!(*found, expected, "{scheme} {change} {measure:?} {:?}", self.trial);
            }
        }
    }
}

/// The definitions, in terms of names.
fn plain_movement(
    transition: &Transition,
    old: &[(Option<usize>, Amount)],
    new: &[(Option<usize>, Amount)],
) -> MovedAmounts {
    let (before, after) = (transition.before.nodes(), transition.after.nodes());
    let untouched = |nodes: &[Node]| -> Vec<bool> {
        nodes.iter().map(|node| before.contains(node) && after.contains(node)).collect()
    };
    let (was_untouched, is_untouched) = (untouched(before), untouched(after));
    let mut flows = MovedAmounts::empty(transition);
    for (&(from, amount), &(to, _)) in old.iter().zip(new) {
        flows.after.by_owner[to.unwrap_or(after.len())] += amount;
        if from.map(|from| &before[from].name) != to.map(|to| &after[to].name) {
            flows.moved += amount;
            match to.filter(|&to| is_untouched[to]) {
                Some(_) if from.is_some_and(|from| was_untouched[from]) => flows.needless += amount,
                Some(heir) => flows.inherited.by_owner[heir] += amount,
                None => {}
            }
        }
    }
    flows
}

#[test]
fn every_scheme_is_counted_as_locate_counts_it() {
    for scheme in every_scheme() {
        let mut compared = 0;
        for mut case in (0..16).map(Case::draw) {
            if scheme.with_option("hash", "md5").is_ok() {
                case.changes.push("set:hash=md5".parse().unwrap());
            }
            let trial_keys = case.trial_keys();
            // The changes use up the counting passes, so both they and the sorted keys are tried.
            let hashed = HashedKeys::new(&trial_keys, scheme.key_hash());
            if let Some(measurement) =
                if_supported(measure_scheme(&hashed, &scheme, &case.cluster, &case.changes))
            {
                case.check(&scheme, &measurement);
                compared += 1;
            }
        }
        assert!(compared >= 6, "{scheme} was compared on {compared} cases");
    }
}

#[test]
fn a_sweep_of_virtual_nodes_is_counted_as_locate_counts_it() {
    for seed in 100..130 {
        let case = Case::draw(seed);
        // Three rings are walked and four are unlinked.
        // 16 bits tie points with each other and with keys; the last label makes points equal keys.
        let options = ["bits=64", "hash=crc16", "hash=java", "hash=crc16,label=user:{i}{node}", "bits=32"]
            [seed as usize % 5];
        let schemes: Vec<Scheme> = [3, 150, 1, 40][..3 + seed as usize % 2]
            .iter()
            .map(|v| format!("ring:{options},vnodes={v}").parse().unwrap())
            .collect();
        let trial_keys = case.trial_keys();
        let hashed = HashedKeys::new(&trial_keys, schemes[0].key_hash());
        let source = schemes[0].properties().nested_points.as_ref().unwrap();
        let readings = measure_vnode_sweep(
            &hashed,
            source,
            &schemes.iter().collect::<Vec<_>>(),
            &case.cluster,
            &case.changes,
        )
        .unwrap();
        for (scheme, measurement) in schemes.iter().zip(&readings) {
            case.check(scheme, measurement);
            assert_eq!(
                *measurement,
                measure_scheme(&hashed, scheme, &case.cluster, &case.changes).unwrap(),
                "{scheme}, seed {seed}"
            );
        }
    }
}

#[test]
fn points_that_all_collide_with_each_other_and_with_keys_are_counted_as_locate_counts_them() {
    // Under `java` these names hash alike, and so do the keys `Aa0`, `Aa1`, ... and the labels.
    let mut case = Case::draw(1);
    case.cluster = Cluster::new(["BB", "Aa", "C#"].map(Node::new).to_vec()).unwrap();
    case.changes =
        ["remove:Aa", "remove:BB", "replace:Aa", "reweight:BB=2"].map(|text| text.parse().unwrap()).to_vec();
    case.workloads = ["zipf:key=Aa{i},keys=50"; 2].map(|spec| spec.parse().unwrap());
    case.trial = Trial::default();
    let scheme: Scheme = "ring:hash=java,label={node}{i},vnodes=20".parse().unwrap();
    let trial_keys = case.trial_keys();
    let hashed = HashedKeys::new(&trial_keys, scheme.key_hash());
    let source = scheme.properties().nested_points.as_ref().unwrap();
    let swept =
        measure_vnode_sweep(&hashed, source, &[&scheme], &case.cluster, &case.changes).unwrap().remove(0);
    assert_eq!(swept.loads.keys.of_nodes(), [0, 50, 0], "the smallest name wins every tie");
    case.check(&scheme, &swept);
    case.check(&scheme, &measure_scheme(&hashed, &scheme, &case.cluster, &case.changes).unwrap());
}

#[test]
fn keys_made_again_for_each_pass_on_many_threads_count_as_kept_ones_do_on_one() {
    let case = Case::draw(2);
    let workloads: [Workload; 2] = ["uniform:keys=20001", "zipf:keys=9001"].map(|spec| spec.parse().unwrap());
    let pools = [1, 3].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    assert!(case.cluster.len() > 1, "the case must have failures");
    for (scheme, workload) in
        every_scheme().into_iter().flat_map(|scheme| workloads.each_ref().map(|each| (scheme.clone(), each)))
    {
        let trial_keys = workload.trial_keys(case.trial);
        let key_hash = scheme.key_hash();
        let measurement = |hashed| measure_scheme(&hashed, &scheme, &case.cluster, &case.changes);
        let kept = pools[0].install(|| measurement(HashedKeys::new(&trial_keys, key_hash)));
        let made_again = pools[1].install(|| measurement(HashedKeys::unstored(&trial_keys, key_hash)));
        assert!(kept == made_again, "{scheme}");
    }
}

fn balance_under(
    spec: &str,
    cluster: &Cluster,
    workload: &Workload,
    measure: Measure,
) -> crate::Result<super::Balance> {
    let deployment = Deployment::new(spec.parse()?, cluster.clone())?;
    let keys = workload.trial_keys(Trial::default());
    let hashed = HashedKeys::unstored(&keys, deployment.placement().key_hash());
    let placed = PlacedKeys::new(&hashed, &deployment);
    placed.refuse_ownerless_empty_key()?;
    let id = MeasureId::of(measure, &keys).unwrap();
    Ok(super::Balance::new(
        placed.checked_loads()?.get(id).unwrap(),
        &cluster.fair_shares(),
        id.is_shares(&keys),
    ))
}

#[test]
fn each_measure_is_in_its_own_unit() {
    let cluster = Cluster::new(["a", "b"].map(Node::new).to_vec()).unwrap();
    let balance = |workload: &str, measure| {
        balance_under("slots:slots=1", &cluster, &workload.parse().unwrap(), measure)
    };
    // One node has everything, so each is off by half the total.
    for (workload, measure, total) in [
        ("zipf:keys=10", Measure::Space, 1.0),
        ("zipf:keys=10", Measure::Keys, 10.0),
        ("zipf:keys=10", Measure::Requests, 1.0),
        ("zipf:keys=10,requests=6", Measure::Requests, 6.0),
        ("uniform:keys=10", Measure::Requests, 10.0),
    ] {
        assert_eq!(balance(workload, measure).unwrap().variance, total * total / 4.0, "{workload} {measure}");
    }
}

#[test]
fn flows_are_the_hashes_and_the_keys_one_by_one() {
    let workload: Workload = "zipf:keys=500,requests=9000".parse().unwrap();
    let keys = workload.trial_keys(Trial::default()).in_memory().unwrap();
    let deploy = |spec: &str, nodes| {
        Deployment::new(spec.parse().unwrap(), Cluster::generated(nodes, Trial::default()).unwrap()).unwrap()
    };
    for (old_spec, new_spec, has_space) in [
        ("ring:hash=crc16,vnodes=5", "ring:hash=crc16,vnodes=7", true),
        ("modulo:hash=crc16", "modulo:hash=crc16", true),
        ("slots:slots=100", "slots:slots=100", true),
        ("slots:slots=100", "slots:slots=35", true),
        ("ring", "ring:hash=md5", false),
        ("ring:bits=64", "modulo", false),
        ("jump", "bounded:hash=md5", false),
        ("slots:slots=9973", "slots:slots=9967", false),
    ] {
        let (before, after) = (deploy(old_spec, 3), deploy(new_spec, 4));
        let (old, new) = (before.placement(), after.placement());
        // The space and the requests, by old owner and new. The first three nodes keep their indices.
        let mut plain = [[[0; 2]; 4]; 3];
        for hash in (0..1 << 16).filter(|_| has_space) {
            plain[old.locate_hash(hash).unwrap()][new.locate_hash(hash).unwrap()][0] += 1;
        }
        let listing = keys.listing();
        let texts: Vec<_> = listing.iter().collect();
        for (key, (from, to)) in old.locate_all(&texts).into_iter().zip(new.locate_all(&texts)).enumerate() {
            plain[from.unwrap()][to.unwrap()][1] += Amount::from(keys.weightings[0].amounts[key]);
        }
        (0..3).for_each(|node| plain[node][node] = [0; 2]);

        let hashed = HashedKeys::unstored(&keys, old.key_hash());
        let (old, new) = (PlacedKeys::new(&hashed, &before), PlacedKeys::new(&hashed, &after));
        let flows =
            Pieces::new(&old, &new).into_flows(&Transition::between(before.cluster(), after.cluster()));
        let mut found = [[[0; 2]; 4]; 3];
        for flow in flows.iter() {
            found[flow.from as usize][flow.to as usize] =
                [MeasureId::Space, MeasureId::Weighted(0)].map(|id| flows.amount(&flow, id));
        }
        assert_eq!((flows.has_space(), found), (has_space, plain), "{old_spec} to {new_spec}");
    }
}

#[test]
fn points_beyond_a_narrow_hash_own_only_what_it_can_reach() {
    assert_eq!(space::of_arcs(&[2, 6, 50, 90], 10), [3, 4, 3, 0]);
}

#[test]
fn shares_that_a_lookup_states_are_those_of_many_keys() {
    let (workload, cluster) =
        ("uniform:keys=20000".parse().unwrap(), Cluster::generated(3, Trial::default()).unwrap());
    let [space, keys] = [Measure::Space, Measure::Keys]
        .map(|measure| balance_under("multiprobe:probes=1", &cluster, &workload, measure).unwrap().cv);
    assert!(keys > 0.1 && (space - keys).abs() < 0.03, "{space} and {keys}");
}

#[test]
fn the_empty_key_is_unsupported_only_where_it_has_no_fixed_owner() {
    let cluster = Cluster::generated(3, Trial::default()).unwrap();
    for (key, spec, is_refused) in [("", "nginx", true), ("k", "nginx", false), ("", "ring", false)] {
        let mut keys = crate::workload::file::KeySet::new();
        keys.push(key.as_bytes());
        let workload = Workload::stored("file".parse().unwrap(), keys);
        let balance = balance_under(spec, &cluster, &workload, Measure::Keys);
        assert_eq!(balance.is_err_and(|error| error.is_unsupported()), is_refused, "{spec}");
    }
}
