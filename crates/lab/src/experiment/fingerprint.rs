//! Digests of what the code does. The version does not tell two builds apart that register other schemes or
//! routes under one name, and their trials must not be mixed.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};
use shardlab_core::cluster::Cluster;
use shardlab_core::error::Result;
use shardlab_core::measure::{HashedKeys, PlacedKeys, WindowSize};
use shardlab_core::replay::{Replay, RouteSpec, Run, Schedule};
use shardlab_core::scheme::{Deployment, Scheme};
use shardlab_core::trial::Trial;
use shardlab_core::workload::Workload;

use super::plan::Plan;

const PROBES: usize = 1000;

/// Returns the owners of some keys, or `None` where the scheme cannot be placed.
pub(super) fn owners_of_probes(
    plan: &Plan,
    scheme: &Scheme,
    cluster: &Cluster,
) -> Option<Vec<Option<usize>>> {
    Some(owners_under(plan, &Deployment::new(scheme.clone(), cluster.clone()).ok()?))
}

/// A scheme that goes by load shows what it does only on keys that have some, so it gets those of the first trial.
fn owners_under(plan: &Plan, deployment: &Deployment) -> Vec<Option<usize>> {
    if deployment.scheme().properties().weighs_keys {
        let keys = plan.workloads[0].trial_keys(plan.trial(0));
        let hashed = HashedKeys::unstored(&keys, deployment.placement().key_hash());
        let placed = PlacedKeys::new(&hashed, deployment);
        return placed
            .owners()
            .iter()
            .step_by(keys.len().div_ceil(10 * PROBES))
            .map(|&owner| Some(owner as usize))
            .collect();
    }
    let keys: Vec<String> = (0..PROBES).map(|number| number.to_string()).collect();
    deployment.placement().locate_all(&keys)
}

/// Returns a digest for each kind of scheme and each route that the program has registered.
pub(super) fn of_registered_code(plan: &Plan) -> BTreeMap<String, String> {
    let trial = plan.trial(0);
    let mut digests: BTreeMap<String, Sha256> = BTreeMap::new();
    let changes =
        || plan.changes.iter().chain(plan.scenarios.iter().flat_map(|scenario| scenario.changes.first()));
    for planned in plan.schemes.iter().filter(|planned| planned.scheme.is_registered()) {
        let digest = digests.entry(format!("scheme {}", planned.scheme.spec().kind)).or_default();
        let Ok(start) =
            Deployment::new(planned.scheme.clone(), plan.clusters[planned.cluster].template.draw(trial))
        else {
            continue;
        };
        let changed = changes().filter_map(|change| Some(start.change(change, Some(0), trial).ok()?.after));
        for deployment in [start.clone()].into_iter().chain(changed) {
            digest.update(format!("{:?}", owners_under(plan, &deployment)));
        }
    }
    for route in plan.routes().filter(RouteSpec::is_registered) {
        digests.entry(format!("route {route}")).or_default().update(format!("{:?}", requests_under(route)));
    }
    digests.into_iter().map(|(name, digest)| (name, hex::encode(digest.finalize()))).collect()
}

/// Returns what each node gets in a small replay.
fn requests_under(route: RouteSpec) -> Result<Vec<u64>> {
    let trial = Trial::default();
    let deployment = Deployment::new("ring".parse()?, Cluster::generated(8, trial)?)?;
    let stream = "zipf:keys=500,bytes=1000,bytes_sigma=1".parse::<Workload>()?.stream(trial)?;
    let schedule = Schedule { window: Some(WindowSize::Requests(500)), ..Schedule::default() };
    let figures = Replay::new(&deployment, &stream, &schedule, trial)?
        .play(&[Run { route, cache: None, front: None }], &|_| {})?;
    Ok(figures.iter().flat_map(|run| &run.nodes).map(|node| node.requests).collect())
}
