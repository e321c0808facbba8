//! The one list of schemes. Specs, `list`, the contract suite and the benchmarks all read it.

use std::sync::Arc;

use super::{Algorithm, systems, textbook};
use crate::error::{Result, unknown};
use crate::spec::{OptionInfo, Options};

/// Schemes from the literature.
pub(crate) const TEXTBOOK: &[Kind] = &[
    textbook::modulo::KIND,
    textbook::ring::KIND,
    textbook::slots::KIND,
    textbook::jump::KIND,
    textbook::jumpback::KIND,
    textbook::anchor::KIND,
    textbook::memento::KIND,
    textbook::rendezvous::KIND,
    textbook::maglev::KIND,
    textbook::multiprobe::KIND,
    textbook::bounded::KIND,
];

/// What other programs do.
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
    systems::table::KIND,
];

/// A scheme before its options are set.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub name: &'static str,
    pub summary: &'static str,
    pub options: &'static [OptionInfo],
    pub build: fn(&mut Options) -> Result<Arc<dyn Algorithm>>,
}

pub(crate) fn kinds() -> Vec<Kind> {
    TEXTBOOK
        .iter()
        .chain(SYSTEMS)
        .copied()
        .chain(super::custom::registered().into_iter().map(|(kind, _)| kind))
        .collect()
}

impl Kind {
    pub fn named(name: &str) -> Result<Self> {
        let kinds = kinds();
        let found = kinds.iter().find(|kind| kind.name == name).copied();
        found.ok_or_else(|| unknown("scheme", name, kinds.iter().map(|kind| kind.name)))
    }
}
