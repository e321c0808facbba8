//! Figures that the trials only repeat.
//!
//! A file's keys are the same in every trial. If the placement is too, then so is the way in which the keys fall on
//! it: that is one draw of the hash, and another letter in every key could turn a winner into a loser.

use shardlab_core::cluster::Cluster;
use shardlab_core::scheme::Scheme;

use super::fingerprint::owners_of_probes;
use super::plan::Plan;

/// This is in the note of such a row. It is how the summary and the tests know one, after a merge too.
pub(crate) const ONE_DRAW: &str = "the same keys fall on the same placement in every trial, so this is one draw of the \
    hash and has no interval or test; `salt=true` in the workload makes the trials independent";

pub(crate) fn is_one_draw(note: Option<&str>) -> bool {
    note.is_some_and(|note| note.contains(ONE_DRAW))
}

/// Returns, for each planned scheme, whether it places keys alike in every trial. With no fixed keys, none is tried.
pub(super) fn fixed_placements(plan: &Plan) -> Vec<bool> {
    if !plan.workloads.iter().any(|workload| workload.keys().is_same_in_every_trial()) {
        return vec![false; plan.schemes.len()];
    }
    // Two nodes with other names may well keep their order, so several trials are tried.
    let clusters: Vec<Vec<Cluster>> = (0..8).map(|index| plan.draw_clusters(plan.trial(index))).collect();
    let is_fixed = |scheme: &Scheme, cluster: usize| {
        let first = owners_of_probes(plan, scheme, &clusters[0][cluster]);
        clusters[1..].iter().all(|later| {
            later[cluster] == clusters[0][cluster] || owners_of_probes(plan, scheme, &later[cluster]) == first
        })
    };
    plan.schemes.iter().map(|planned| is_fixed(&planned.scheme, planned.cluster)).collect()
}
