//! Schemes: each turns a cluster into a placement.

mod algorithm;
mod arrivals;
mod buckets;
mod capacity;
mod client_scores;
mod clients;
pub mod compiled;
mod contiguous;
mod contract;
mod custom;
mod deployment;
mod facts;
mod general_options;
mod ignored_columns;
mod labels;
mod numbered;
mod numbering;
mod preferences;
mod recipe;
mod registry;
mod renumbering;
mod repeated;
mod replication;
mod ring_rule;
mod slot_copies;
mod steps_taken;
mod systems;
#[cfg(test)]
pub mod tests;
mod textbook;
mod tuned;

use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::Arc;

use crate::hash::KeyHash;
use crate::text::counted;
use algorithm::{Algorithm, HASH, check_equal_weights, check_no_zero_weight, check_size, rng_of_names};
pub use buckets::Buckets;
pub use contract::check_contract;
pub use custom::{Setup, register, register_buckets, register_load_aware, register_stateful, unregister};
pub use deployment::{Changed, Deployment};
use facts::setting;
pub use facts::{
    ChangeFacts, Claims, CopyRule, Facts, History, LoadBound, MorePoints, MovementLaw, OwnCopies,
    PartitionCount, PartitionKind, Properties, Setting, ShareLaw, Size, Spread, Tuning,
};
pub(crate) use labels::without_memcached_port;
pub use labels::{LabelledPoints, points_for};
pub use registry::{Kind, TEXTBOOK, kinds};
pub use replication::Replication;
pub use ring_rule::{Pick, RingRule};
pub(crate) use systems::envoy_pool::shares as envoy_shares;
pub(crate) use systems::haproxy::server_of_last_point as server_of_last_haproxy_point;
pub use systems::redis_cluster::SLOTS as REDIS_SLOTS;

use crate::cluster::{Cluster, Node, Step, Transition};
use crate::error::{Error, Result, bail, unknown, unsupported};
use crate::files::Files;
use crate::placement::Placement;
use crate::spec::{Options, Spec};

/// A scheme is a way of spreading keys over nodes, with its options set. It is parsed from a spec such as
/// `ring:vnodes=100`, and prints as its canonical spec.
#[derive(Clone)]
pub struct Scheme {
    spec: Arc<Spec>,
    algorithm: Arc<dyn Algorithm>,
    properties: Arc<Properties>,
}

impl Scheme {
    #[doc(hidden)]
    pub fn from_spec(spec: &Spec) -> Result<Self> {
        Self::from_spec_in(spec, &Files::default())
    }

    #[doc(hidden)]
    pub fn from_spec_in(spec: &Spec, files: &Files) -> Result<Self> {
        let kind = Kind::named(&spec.kind)?;
        let mut options = Options::new(spec, kind.options, files)?;
        let algorithm = (kind.build)(&mut options)?;
        Ok(Self {
            spec: Arc::new(options.into_canonical()),
            properties: Arc::new(algorithm.properties()),
            algorithm,
        })
    }

    /// The name of every scheme. Each but `table`, which needs a path, is also a spec.
    pub fn names() -> Vec<&'static str> {
        kinds().iter().map(|kind| kind.name).collect()
    }

    /// Lays keys out over `cluster`. A [`Deployment`] keeps the result together with both.
    pub fn place(&self, cluster: &Cluster) -> Result<Placement> {
        self.check(cluster)?;
        self.algorithm.place(cluster)
    }

    #[doc(hidden)]
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// Whether the program has added it.
    #[doc(hidden)]
    pub fn is_registered(&self) -> bool {
        custom::registered_kinds().iter().any(|kind| kind.name == self.spec.kind)
    }

    /// Returns `cluster` with the names that this scheme's system would give to unnamed nodes.
    #[doc(hidden)]
    pub fn with_own_names(&self, cluster: Cluster) -> Cluster {
        match (self.algorithm.numbers_its_nodes(), self.properties.own_copies) {
            (true, Some(_)) => cluster.named_by_id(),
            (true, None) => cluster.named_by_number(),
            (false, _) => cluster,
        }
    }

    #[doc(hidden)]
    pub fn key_hash(&self) -> KeyHash {
        self.algorithm.key_hash()
    }

    #[doc(hidden)]
    pub fn properties(&self) -> &Properties {
        &self.properties
    }

    /// Returns the text that stands for a node, if the system hashes any.
    #[doc(hidden)]
    pub fn hashed_name<'a>(&self, node: &'a Node) -> Option<&'a str> {
        self.algorithm.hashed_name(node)
    }

    /// Returns a warning if these nodes' names leave it open how the real system hashes them.
    #[doc(hidden)]
    pub fn doubt_about_names(&self, cluster: &Cluster) -> Option<&'static str> {
        self.algorithm.doubt_about_names(cluster)
    }

    /// Returns the number that the system knows each node by, if it goes by the `id` column.
    #[doc(hidden)]
    pub fn ids(&self, nodes: &[Node]) -> Option<Vec<u32>> {
        self.algorithm.ids(nodes)
    }

    /// Returns how to set an option, as an imperative clause in the real system's words, where those are known.
    #[doc(hidden)]
    pub fn how_to_set(&self, option: &str, value: &str) -> Option<String> {
        let (_, action) = self.properties.how_to_set.iter().find(|(name, _)| *name == option)?;
        Some(action.replace("{value}", value))
    }

    /// Whether the placement is a table whose entries an operator can move one by one.
    #[doc(hidden)]
    pub fn has_movable_slots(&self) -> bool {
        matches!(self.properties.history, History::Slots(_))
    }

    /// Refuses a cluster that the scheme cannot place, without placing it.
    #[doc(hidden)]
    pub fn check(&self, cluster: &Cluster) -> Result<()> {
        self.algorithm.check(cluster)
    }

    /// Returns what is true of the scheme on `cluster`, or why it cannot be placed there.
    #[doc(hidden)]
    pub fn facts(&self, cluster: &Cluster) -> Result<Facts> {
        self.check(cluster)?;
        Ok(self.algorithm.facts(cluster))
    }

    /// Returns what is true of a change, or why the scheme cannot make it.
    #[doc(hidden)]
    pub fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        if matches!(transition.step, Step::Set { .. }) {
            let next = self.after(&transition.step)?;
            next.check(&transition.after)?;
            if self.properties.history == History::Partitions {
                return next.algorithm.change_facts(transition);
            }
            let loses_history = self.properties.history != History::None && !self.hands_history_to(&next);
            let caveat = if self.properties.history == History::Registered {
                "with another value of its own option the scheme is laid out afresh, whatever changes came before"
            } else {
                "with another count of slots or buckets the scheme is laid out afresh, whatever changes came before"
            };
            return Ok(ChangeFacts { movement_law: None, caveat: loses_history.then_some(caveat) });
        }
        let facts = self.algorithm.change_facts(transition)?;
        self.check(&transition.after)?;
        Ok(facts)
    }

    /// Returns the scheme after `step`, which is this one unless the step sets an option.
    #[doc(hidden)]
    pub fn after(&self, step: &Step) -> Result<Self> {
        match step {
            Step::Set { option, value } => self.with_option(option, value),
            _ => Ok(self.clone()),
        }
    }

    #[doc(hidden)]
    pub fn with_option(&self, option: &str, value: &str) -> Result<Self> {
        let names: Vec<_> = Kind::named(&self.spec.kind)?.options.iter().map(|option| option.name).collect();
        if !names.contains(&option) {
            // In an experiment, the option may be meant for its other schemes.
            unsupported!("{}", unknown(&format!("{} option", self.spec.kind), option, names));
        }
        if names.contains(&"path") {
            unsupported!("a placement that was read from a file has no options to set; compare two files");
        }
        Self::from_spec(&self.spec.with(option, value))
    }

    /// Whether `next` has the same slots or buckets, so that each can stay with its owner.
    fn hands_history_to(&self, next: &Self) -> bool {
        let capacity = |scheme: &Self| scheme.spec.options.get(capacity::CAPACITY.name).cloned();
        let history = self.properties.history;
        if history == History::Registered {
            // Its state may depend on any of its own options.
            let own_options = |scheme: &Self| scheme.spec.without(HASH.name);
            return own_options(self) == own_options(next);
        }
        history != History::None && history == next.properties.history && capacity(self) == capacity(next)
    }

    /// Refuses `count` keys without an owner, where that means bad input rather than unserved keys.
    pub(crate) fn check_unowned(&self, count: u64) -> Result<()> {
        match self.properties.advice_for_unowned_keys {
            Some(advice) if count > 0 => bail!("there is no node for {}; {advice}", counted(count, "key")),
            _ => Ok(()),
        }
    }

    /// Refuses keys that a registered scheme has lost track of in a change, which would pass for unserved.
    pub(crate) fn check_unowned_after_change(&self, count: u64) -> Result<()> {
        if self.properties.history == History::Registered { self.check_unowned(count) } else { Ok(()) }
    }
}

impl FromStr for Scheme {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_spec(&text.parse()?)
    }
}

impl Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.spec, f)
    }
}

impl fmt::Debug for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.spec, f)
    }
}
