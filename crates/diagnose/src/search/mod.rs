//! Tries many schemes against keys whose nodes are known. `identify` and the reasons of `diff` both search so.

mod variations;
mod vnode_scan;

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

pub(super) use variations::variations;
use vnode_scan::{Growth, Scan};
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
/// `is_wanted` must accept any number above one that it accepts. `on_tried` is told of rings as they are done.
pub(super) fn best_counts_of_points(
    schemes: &[Scheme],
    cluster: &Cluster,
    known: &KnownOwners,
    is_wanted: impl Fn(usize) -> bool + Sync,
    on_tried: impl Fn(usize) + Sync,
) -> Vec<Fit> {
    let rings = schemes.iter().filter_map(|scheme| Some((scheme, settable_ring(scheme)?)));
    let with_same_points = group::by_key(rings, |(_, rule)| (rule.weights, &rule.points));
    let mut growths = HashMap::new();
    for (_, rings) in &with_same_points {
        let rule = rings[0].1;
        growths.entry(rule.counting()).or_insert_with(|| Growth::new(rule, cluster));
    }
    let all_nodes: Vec<_> = cluster.live().collect();
    let known_owners: HashSet<_> = known.owners.iter().collect();
    let owners: Vec<_> = cluster.live().filter(|(node, _)| known_owners.contains(node)).collect();

    let fits_of = |rings: &[(&Scheme, &RingRule)]| {
        let first_rule = rings[0].1;
        let scan_of = |nodes| Scan::new(&first_rule.points, &growths[&first_rule.counting()], nodes, known);
        let mut rings = rings.to_vec();
        // The other nodes can only take keys from their known owners. So a ring of those alone agrees on at
        // least as many keys, and rules most schemes out at a small part of the cost.
        if owners.len() <= all_nodes.len() * 3 / 4 {
            let mut scan = scan_of(&owners);
            rings.retain(|(scheme, rule)| {
                scan.agreements(scheme.key_hash(), rule.pick).iter().copied().max().is_some_and(&is_wanted)
            });
        }
        if rings.is_empty() { Vec::new() } else { best_fits(scan_of(&all_nodes), &rings, &is_wanted) }
    };
    let by_group = with_same_points.par_iter().flat_map_iter(|(_, rings)| {
        let fits = fits_of(rings);
        on_tried(rings.len());
        fits
    });
    by_group.collect()
}

fn best_fits(mut scan: Scan, rings: &[(&Scheme, &RingRule)], is_wanted: impl Fn(usize) -> bool) -> Vec<Fit> {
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
}

#[test]
fn a_ring_is_found_where_most_nodes_have_no_known_key() {
    let cluster = Cluster::generated(60, shardlab_core::Trial::default()).unwrap();
    let keys: Vec<_> = (0..30).map(|key| format!("key{key}")).collect();
    let keys: Vec<_> = keys.iter().map(String::as_bytes).collect();
    let schemes: Vec<Scheme> = ["ring", "ring:hash=md5", "ring:hash=md5,pick=at_or_before"]
        .iter()
        .map(|spec| spec.parse().unwrap())
        .collect();
    for scheme in &schemes {
        let real = scheme.with_option("vnodes", "300").unwrap();
        let known = KnownOwners { owners: owners_under(&real, &cluster, &keys).unwrap(), keys: keys.clone() };
        let fits = best_counts_of_points(&schemes, &cluster, &known, |agreed| agreed == keys.len(), |_| {});
        assert_eq!(fits[0].scheme.spec(), real.spec());
    }
}
