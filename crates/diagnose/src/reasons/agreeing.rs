//! Looks for the options under which one client agrees with another.

use rayon::prelude::*;
use shardlab_core::cluster::Transition;
use shardlab_core::limits;
use shardlab_core::scheme::{Deployment, Kind, Scheme};
use shardlab_core::workload::TrialKeys;

use crate::search::{self, Fit, KnownOwners, MOST_SEARCHED_KEYS};

/// Returns the variation of `own` that agrees with `other` on most of the keys, if it does better than `own` itself.
pub(super) fn variation(own: &Deployment, other: &Deployment, keys: &TrialKeys) -> Option<Scheme> {
    let cluster = own.cluster();
    let spec = own.scheme().spec();
    if cluster.len() > limits::SEARCHED_NODES {
        return None;
    }
    let listing = keys.listing();
    let same_nodes = Transition::between(other.cluster(), cluster).successors;
    let owner_of = |key| same_nodes[other.placement().locate(key)?].map(|owner| (key, owner));
    let (keys, owners) = listing.iter().filter_map(owner_of).take(MOST_SEARCHED_KEYS).unzip();
    let known = KnownOwners { keys, owners };

    // With every option free, a textbook scheme could be turned into nearly any client.
    let most_changes = if Kind::is_textbook(&spec.kind) { 1 } else { usize::MAX };
    let schemes = search::variations(spec, most_changes, cluster);
    let fit = |scheme: &Scheme| {
        let agreed = known.agreement_with(&search::owners_under(scheme, cluster, &known.keys)?);
        Some(Fit { scheme: scheme.clone(), agreed })
    };
    let mut fits: Vec<Fit> = schemes.par_iter().filter_map(fit).collect();
    let as_it_is = fits.first()?.agreed;
    fits.extend(search::best_counts_of_points(&schemes, cluster, &known, |agreed| agreed > as_it_is, |_| {}));
    // Of equal fits the first has the fewest changes.
    let best = fits.into_iter().rev().max_by_key(|fit| fit.agreed)?;
    (best.agreed > as_it_is).then_some(best.scheme)
}
