//! Tries many schemes against keys whose nodes are known. `identify` and the reasons of `diff` both search so.

mod variations;
mod vnode_scan;

use rayon::prelude::*;

pub(super) use variations::variations;
pub(super) use vnode_scan::{MOST_VNODES, oddness};

use shardlab_core::cluster::Cluster;
use shardlab_core::group;
use shardlab_core::scheme::{MorePoints, RingRule, Scheme, Size};

/// More keys than this would only slow the search. Its best finds are then checked on all of them.
pub(super) const MOST_SEARCHED_KEYS: usize = 300;
/// A placement of more points or entries than this is not tried.
const LARGEST_PLACEMENT: u64 = 5_000_000;

/// Known owners are some keys, and the index of the node that each is on.
#[derive(Clone)]
pub(super) struct KnownOwners<'a> {
    pub keys: Vec<&'a [u8]>,
    pub owners: Vec<u32>,
}

impl KnownOwners<'_> {
    /// Returns how many of the keys are on the nodes that are predicted.
    pub fn agreement_with(&self, predicted: &[u32]) -> usize {
        self.owners.iter().zip(predicted).filter(|(known, predicted)| known == predicted).count()
    }
}

/// Returns the owner of each key, unless the scheme refuses the nodes or needs all the keys there are.
pub(super) fn owners_under(scheme: &Scheme, cluster: &Cluster, keys: &[&[u8]]) -> Option<Vec<u32>> {
    match scheme.facts(cluster).ok()?.size {
        Size::Points(size) | Size::Entries(size) if size > LARGEST_PLACEMENT => return None,
        Size::PointsAndKeys(_) => return None,
        _ => {}
    }
    let mut owners = vec![0; keys.len()];
    scheme.place(cluster).ok()?.owners_of_keys(keys, &mut owners);
    Some(owners)
}

/// A fit is a scheme, and how many of the known keys it agrees on.
pub(super) struct Fit {
    pub scheme: Scheme,
    pub agreed: usize,
}

/// Returns the rule of a ring whose user can set its count of points.
pub(super) fn settable_ring(scheme: &Scheme) -> Option<&RingRule> {
    let properties = scheme.properties();
    let can_set =
        matches!(properties.tuning.more_points, Some(MorePoints::RaiseOption { option: "vnodes", .. }));
    properties.ring_rule.as_ref().filter(|_| can_set)
}

/// Returns each ring among `schemes` at the counts of points that fit best, if `is_wanted` accepts how many keys agree.
/// That number leaves out the rules for ties and for the ring's ends, so it may be off by a key or two.
pub(super) fn best_counts_of_points(
    schemes: &[Scheme],
    cluster: &Cluster,
    known: &KnownOwners,
    is_wanted: impl Fn(usize) -> bool + Sync,
) -> Vec<Fit> {
    let rings = schemes.iter().filter_map(|scheme| Some((scheme, settable_ring(scheme)?)));
    let with_same_points = group::by_key(rings, |(_, rule)| (rule.weights, &rule.points));
    let fits_of = |(_, rings): &(_, Vec<(&Scheme, &RingRule)>)| {
        let mut scan = vnode_scan::Scan::new(rings[0].1, cluster, known);
        let mut fits = Vec::new();
        for (scheme, rule) in rings {
            let own_vnodes = scheme.properties().vnodes.unwrap_or(1);
            let best = scan.best_counts(scheme.key_hash(), rule.pick, own_vnodes);
            for vnodes in best.counts.into_iter().filter(|_| is_wanted(best.agreed)) {
                let scheme = scheme.with_option("vnodes", &vnodes.to_string());
                fits.extend(scheme.map(|scheme| Fit { scheme, agreed: best.agreed }));
            }
        }
        fits
    };
    with_same_points.par_iter().flat_map_iter(fits_of).collect()
}
