//! Tries every rule on some of the keys, and keeps those that are worth checking on all of them.
//!
//! `identify` tries each rule on up to 300 of the rows, and checks the best 400 on all of them. One walk along the
//! finest ring gives a key's owner at every count of virtual nodes. Among counts that fit, the scheme's own comes
//! first, and then the roundest. An unusual count must explain two rows more than a usual one, or else all of them,
//! since among so many counts one often gains a wrong row by luck.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use shardlab_core::cluster::Cluster;
use shardlab_core::scheme::{Kind, Scheme};
use shardlab_core::spec::Spec;

use super::SIGNIFICANCE;
use super::chance::{Family, RuleCounts, ln_at_least};
use super::node_lists::NodeList;
use crate::search::{self, Fit, KnownOwners, MOST_VNODES, oddness};

/// A rule is a scheme on one list of the nodes.
pub(super) struct Rule {
    pub scheme: Scheme,
    pub list: Arc<NodeList>,
    pub family: Family,
    /// How many of the keys it agrees on.
    pub agreed: usize,
}

impl Rule {
    /// Returns each key's owner, as an index into the user's own list.
    pub fn owners(&self, keys: &[&[u8]]) -> Option<Vec<u32>> {
        Some(self.list.in_own_indices(search::owners_under(&self.scheme, &self.list.cluster, keys)?))
    }

    /// Orders rules by agreement, and then the least surprising first: a real system, with few options, on the nodes as given.
    pub fn rank(&self) -> impl Ord + use<> {
        let options = &self.scheme.spec().options;
        let count = options.get("vnodes").and(self.scheme.properties().vnodes);
        let changes = options.len() + 2 * usize::from(self.list.difference.is_some());
        let is_textbook = Kind::is_textbook(&self.scheme.spec().kind);
        (Reverse(self.agreed), self.family == Family::AnyOrder, changes, is_textbook, count.map(oddness))
    }
}

/// Returns the rules that agree on every key or on more than chance would, the best first, and how many were tried.
/// `on_progress` is told the share of them that is done.
pub(super) fn find(
    specs: &[Spec],
    cluster: &Cluster,
    known: &KnownOwners,
    on_progress: &(dyn Fn(f64) + Sync),
) -> (Vec<Rule>, RuleCounts) {
    let schemes: Vec<Scheme> =
        specs.par_iter().flat_map_iter(|spec| search::variations(spec, usize::MAX, cluster)).collect();
    // The general ring has too many variations to build each, and its scan covers them all.
    let is_built = |scheme: &&Scheme| {
        let spec = scheme.spec();
        search::settable_ring(scheme).is_none() || !Kind::is_textbook(&spec.kind) || spec.options.is_empty()
    };
    let lists: Vec<_> = NodeList::usual_ones(cluster).into_iter().map(Arc::new).collect();
    let mut counts = RuleCounts { nodes: cluster.len() as u64, ..RuleCounts::default() };
    for list in &lists {
        for scheme in schemes.iter().filter(|scheme| list.matters_to(scheme)) {
            counts.listed += u64::from(is_built(&scheme));
            counts.of_points += MOST_VNODES * u64::from(search::settable_ring(scheme).is_some());
            counts.reordered +=
                u64::from(list.difference.is_none() && !scheme.properties().claims.order_free);
        }
    }
    let sieve = Sieve::new(counts, known.keys.len());

    // Building a scheme takes about as long as this many rings take in their shared scans.
    const COST_OF_BUILDING: u64 = 4;
    let all_work = COST_OF_BUILDING * counts.listed + counts.of_points / MOST_VNODES;
    let work_done = AtomicU64::new(0);
    let advance =
        |work| on_progress((work_done.fetch_add(work, Ordering::Relaxed) + work) as f64 / all_work as f64);

    let mut rules = Vec::new();
    for list in &lists {
        let schemes: Vec<_> = schemes.iter().filter(|scheme| list.matters_to(scheme)).cloned().collect();
        let built = schemes.par_iter().filter(is_built).inspect(|_| advance(COST_OF_BUILDING));
        rules.par_extend(built.flat_map_iter(|scheme| sieve.try_scheme(scheme, list, known)));
        let is_wanted = |agreed| sieve.passes(agreed, Family::AnyCountOfPoints);
        let on_tried = |rings| advance(rings as u64);
        // Only the names of a list matter to a ring, so its indices are the user's own.
        for Fit { scheme, agreed } in
            search::best_counts_of_points(&schemes, &list.cluster, known, is_wanted, on_tried)
        {
            rules.push(Rule { scheme, list: list.clone(), family: Family::AnyCountOfPoints, agreed });
        }
    }
    rules.sort_by_cached_key(Rule::rank);
    (rules, counts)
}

/// A sieve drops the rules that cannot be significant. It takes the nodes to be equal, which lets the most pass.
struct Sieve {
    counts: RuleCounts,
    /// The logarithm of one rule's chance, indexed by how many keys agree.
    ln_chances: Vec<f64>,
}

impl Sieve {
    fn new(counts: RuleCounts, keys: usize) -> Self {
        let ln_chances = (0..=keys).map(|agreed| ln_at_least(agreed, keys, 1.0 / counts.nodes as f64));
        Self { counts, ln_chances: ln_chances.collect() }
    }

    fn ln_p_value(&self, agreed: usize, family: Family) -> f64 {
        self.ln_chances[agreed] + self.counts.ln_factor(family)
    }

    fn passes(&self, agreed: usize, family: Family) -> bool {
        let agrees_on_all = agreed + 1 == self.ln_chances.len();
        self.ln_p_value(agreed, family) < SIGNIFICANCE.ln() || agrees_on_all && family == Family::Listed
    }

    /// Returns the scheme on this list, and on the order that suits it best, as far as they pass.
    fn try_scheme(&self, scheme: &Scheme, list: &Arc<NodeList>, known: &KnownOwners) -> Vec<Rule> {
        let Some(owners) = search::owners_under(scheme, &list.cluster, &known.keys) else {
            return Vec::new();
        };
        let owners = list.in_own_indices(owners);
        let as_listed = known.agreement_with(&owners);
        let mut rules = vec![Rule {
            scheme: scheme.clone(),
            list: list.clone(),
            family: Family::Listed,
            agreed: as_listed,
        }];
        if list.difference.is_none()
            && !scheme.properties().claims.order_free
            && let Some((reordered, agreed)) = NodeList::inferred(&list.cluster, &owners, known)
            && self.ln_p_value(agreed, Family::AnyOrder) < self.ln_p_value(as_listed, Family::Listed)
        {
            rules.push(Rule {
                scheme: scheme.clone(),
                list: reordered.into(),
                family: Family::AnyOrder,
                agreed,
            });
        }
        rules.retain(|rule| self.passes(rule.agreed, rule.family));
        rules
    }
}
