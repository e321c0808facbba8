//! The list of schemes, in four parts. Specs, `list`, `identify`, the contract suite and the benchmarks all read it.

use std::sync::{Arc, LazyLock};

use super::recipe::Recipe;
use super::{Algorithm, clients, custom, systems, textbook};
use crate::error::{Result, unknown};
use crate::spec::{OptionInfo, Options};

/// Schemes from the literature. `advise` offers each of these that meets its target.
pub static TEXTBOOK: &[Kind] = &[
    textbook::modulo::KIND,
    textbook::ring::KIND,
    textbook::slots::KIND,
    textbook::jump::KIND,
    textbook::jumpback::KIND,
    textbook::flip::KIND,
    textbook::power::KIND,
    textbook::binomial::KIND,
    textbook::anchor::KIND,
    textbook::dx::KIND,
    textbook::memento::KIND,
    textbook::rendezvous::KIND,
    textbook::local_rendezvous::KIND,
    textbook::maglev::KIND,
    textbook::multiprobe::KIND,
    textbook::bounded::KIND,
];

/// These are here to rerun their papers, and are no advice for a cluster.
const OF_PAPERS: &[Kind] = &[textbook::random_jump::KIND, textbook::copyset::KIND, textbook::dynamo::KIND];

/// Models of what other programs do.
const SYSTEMS: &[Kind] = &[
    systems::redis_cluster::KIND,
    systems::jedis::KIND,
    systems::twemproxy::KIND,
    systems::libmemcached::KIND,
    systems::spymemcached::KIND,
    systems::nginx::KIND,
    systems::haproxy::KIND,
    systems::envoy_ring::KIND,
    systems::envoy_maglev::KIND,
    systems::kafka::KIND,
    systems::kafka_cluster::KIND,
    systems::cassandra::KIND,
    systems::opensearch::KIND,
    systems::flink::KIND,
    systems::table::KIND,
];

/// Client libraries and services, each a textbook scheme with its options set.
const CLIENTS: &[Recipe] = &[
    clients::go_redis::RECIPE,
    clients::redis_rb::RECIPE,
    clients::gomemcache::RECIPE,
    clients::pymemcache::RECIPE,
    clients::dalli::RECIPE,
    clients::node_hashring::RECIPE,
    clients::uhashring::RECIPE,
    clients::groupcache::RECIPE,
    clients::dubbo::RECIPE,
    clients::guava::RECIPE,
    clients::prometheus::RECIPE,
    clients::thanos::RECIPE,
    clients::ingress_nginx::RECIPE,
    clients::varnish::RECIPE,
];

static BUILT_IN: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    [TEXTBOOK, OF_PAPERS, SYSTEMS, &CLIENTS.iter().map(Recipe::kind).collect::<Vec<_>>()].concat()
});

/// A kind is a scheme before its options are set.
#[derive(Clone, Copy)]
pub struct Kind {
    pub name: &'static str,
    /// One line for `shardlab list`.
    pub summary: &'static str,
    pub options: &'static [OptionInfo],
    /// Reads the options, and returns the algorithm that they set.
    pub(super) build: fn(&mut Options) -> Result<Arc<dyn Algorithm>>,
}

impl Kind {
    pub fn is_textbook(name: &str) -> bool {
        TEXTBOOK.iter().any(|kind| kind.name == name)
    }

    pub fn named(name: &str) -> Result<Self> {
        let kinds = kinds();
        let found = kinds.iter().find(|kind| kind.name == name).copied();
        found.ok_or_else(|| unknown("scheme", name, kinds.iter().map(|kind| kind.name)))
    }
}

/// Returns every scheme: the built-in ones, and then those that the program has registered.
pub fn kinds() -> Vec<Kind> {
    with_registered(&BUILT_IN, &custom::registered_kinds())
}

pub(super) fn recipe_named(name: &str) -> Result<&'static Recipe> {
    let found = CLIENTS.iter().find(|recipe| recipe.name == name);
    found.ok_or_else(|| unknown("client", name, CLIENTS.iter().map(|recipe| recipe.name)))
}

/// A registered name always wins, so that a new built-in scheme breaks no program.
fn with_registered(built_in: &[Kind], registered: &[Kind]) -> Vec<Kind> {
    let is_shadowed = |kind: &Kind| registered.iter().any(|own| own.name == kind.name);
    built_in.iter().filter(|kind| !is_shadowed(kind)).chain(registered).copied().collect()
}

#[test]
fn a_registered_name_shadows_a_later_built_in_scheme() {
    let later = Kind { name: "later", summary: "built in", ..textbook::jump::KIND };
    let own = Kind { summary: "registered", ..later };
    let kinds = with_registered(&[textbook::ring::KIND, later], &[own]);
    assert_eq!(kinds.iter().map(|kind| kind.name).collect::<Vec<_>>(), ["ring", "later"]);
    assert_eq!(kinds[1].summary, "registered");
}
