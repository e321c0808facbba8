//! What a registered scheme is given, and the placements that it can make.

use std::collections::HashMap;
use std::str::FromStr;

use crate::cluster::{Cluster, Node, Transition};
use crate::error::{Result, bail};
use crate::hash::KeyHash;
use crate::placement::{Arcs, Lookup, NO_OWNER, Placement, Shape, Table, Visit, visit_attempts};

/// Settings are the values of a registered scheme's options.
pub(super) struct Settings {
    pub key_hash: KeyHash,
    pub values: HashMap<&'static str, String>,
}

/// What a [registered](crate::register) scheme builds its placement from. Keys are hashed with its
/// `hash` option, and nodes are named by their index in [`Cluster::nodes`].
pub struct Setup<'a> {
    settings: &'a Settings,
    cluster: &'a Cluster,
    /// The change that led to the cluster, if there was one.
    transition: Option<&'a Transition>,
}

impl<'a> Setup<'a> {
    pub(super) fn new(
        settings: &'a Settings,
        cluster: &'a Cluster,
        transition: Option<&'a Transition>,
    ) -> Self {
        Self { settings, cluster, transition }
    }

    /// All the nodes, with those that are down.
    pub fn cluster(&self) -> &Cluster {
        self.cluster
    }

    /// The nodes that are up and have weight, each with its index.
    pub fn live(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.cluster.live().map(|(index, node)| (index as usize, node))
    }

    /// How many nodes there were before any change. A capacity can follow this.
    pub fn nodes_at_start(&self) -> usize {
        self.cluster.nodes_at_start()
    }

    /// The index of the node that had `index_before` until the change, or of its replacement. It may be down.
    /// There is none if the node has left, or on a fresh cluster.
    pub fn index_now(&self, index_before: usize) -> Option<usize> {
        Some(self.transition?.taker_of(index_before.try_into().ok()?)? as usize)
    }

    /// The value of one of the scheme's options.
    pub fn option<T: FromStr>(&self, name: &str) -> Result<T> {
        crate::spec::parse_registered(&self.settings.values, name)
    }

    /// Hashes `bytes` as keys are hashed.
    pub fn hash(&self, bytes: impl AsRef<[u8]>) -> u64 {
        self.settings.key_hash.of(bytes.as_ref())
    }

    /// A ring of (position, node): a key goes to the first point at or after its hash.
    /// Of equal points the one given first wins.
    pub fn ring(&self, points: impl IntoIterator<Item = (u64, usize)>) -> Result<Placement> {
        let (positions, nodes): (Vec<u64>, Vec<usize>) = points.into_iter().unzip();
        Ok(self.placement(Shape::Arcs(Arcs::new(positions.into_iter().zip(self.checked(nodes)?).collect()))))
    }

    /// As [`Setup::ring`], and further copies of a key go to the next distinct nodes clockwise.
    pub fn ring_with_copies(&self, points: impl IntoIterator<Item = (u64, usize)>) -> Result<Placement> {
        Ok(self.ring(points)?.with_own_copy_order(true))
    }

    /// A table of nodes: a key goes to the entry at its hash, modulo the table's length.
    pub fn table(&self, nodes: impl IntoIterator<Item = usize>) -> Result<Placement> {
        Ok(self.placement(Shape::Table(Table::new(self.checked(nodes)?))))
    }

    /// Any other rule from a key's hash to a node, which holds `bytes` of memory.
    /// It is measured key by key, and has no `space` measure.
    pub fn lookup(
        &self,
        bytes: usize,
        rule: impl Fn(u64) -> usize + Send + Sync + 'static,
    ) -> Result<Placement> {
        Ok(self.lookup_with_copies(bytes, move |hash, _| rule(hash))?.with_own_copy_order(false))
    }

    /// As [`Setup::lookup`], but the rule takes a hash and an attempt. Attempt 0 gives the owner, and 1, 2, 3 and
    /// so on the nodes to try for further copies. One that is not live, or that has a copy already, is passed over.
    pub fn lookup_with_copies(
        &self,
        bytes: usize,
        rule: impl Fn(u64, u32) -> usize + Send + Sync + 'static,
    ) -> Result<Placement> {
        let rule = Rule { rule, bytes, nodes: self.cluster.len() };
        Ok(self.placement(Shape::Opaque(Box::new(rule))).with_own_copy_order(true))
    }

    fn placement(&self, shape: Shape) -> Placement {
        Placement::new(self.settings.key_hash, shape)
    }

    fn checked(&self, nodes: impl IntoIterator<Item = usize>) -> Result<Vec<u32>> {
        let nodes: Vec<usize> = nodes.into_iter().collect();
        match nodes.iter().max() {
            None => bail!("the ring or table is empty; give it at least one entry"),
            Some(&node) if node >= self.cluster.len() => {
                bail!("there is no node {node}; use indices below {}", self.cluster.len())
            }
            Some(_) => Ok(nodes.into_iter().map(|node| node as u32).collect()),
        }
    }
}

/// A registered scheme's own lookup.
struct Rule<F> {
    rule: F,
    bytes: usize,
    nodes: usize,
}

impl<F: Fn(u64, u32) -> usize> Rule<F> {
    #[inline(always)]
    fn node(&self, hash: u64, attempt: u32) -> u32 {
        let node = (self.rule)(hash, attempt);
        if node < self.nodes { node as u32 } else { NO_OWNER }
    }
}

impl<F: Fn(u64, u32) -> usize + Send + Sync + 'static> Lookup<u64> for Rule<F> {
    fn owner(&self, &hash: &u64) -> u32 {
        self.node(hash, 0)
    }

    fn rank(&self, &hash: &u64, _scratch: &mut Vec<u64>, visit: &mut Visit) {
        visit_attempts(self.nodes, |attempt| Some(self.node(hash, attempt)), visit);
    }

    fn bytes(&self) -> usize {
        self.bytes
    }
}
