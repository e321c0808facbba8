//! Nodes, their weights, and changes to them.

mod by_name;
mod change;
mod count;
mod departed;
mod failover;
mod file;
mod holdings;
mod listings;
mod matching;
mod node_list;
mod past;
mod racks;
mod random_nodes;
mod scenario;
mod slot_ranges;
mod step;
mod template;
mod transition;
mod who;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

pub use change::Change;
pub(crate) use holdings::not_a_token;
pub use holdings::{HeldCopy, Holdings, Token, parse_token};
pub use listings::Listed;
pub use matching::Match;
pub use racks::Racks;
pub use scenario::Scenario;
pub use slot_ranges::{parse_slot_range, slot_owners};
pub use step::Step;
pub use template::ClusterTemplate;
pub use transition::Transition;

use node_list::NodeList;
use past::Past;
use template::Naming;

use crate::error::{Context, Error, Result, bail, error};
use crate::input::read_file;
use crate::text::{excerpt, grouped};
use crate::{Trial, limits};

/// Stands in place of a node's index for an unassigned slot, or a key that its system sends anywhere.
pub const NO_OWNER: u32 = u32::MAX;

/// A node is one server, shard or partition that keys can be placed on.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// What identifies it, usually `host:port`.
    pub name: String,
    /// Its capacity, relative to the others. A node of weight 0 owns nothing.
    pub weight: f64,
    /// False if it is configured but down.
    pub up: bool,
    /// The rack or zone that it fails with.
    pub zone: Option<String>,
    /// The name that some systems hash in place of the address.
    pub alias: Option<String>,
    /// The number that some systems hash in place of the address.
    pub id: Option<u32>,
    /// The data centre, within which Cassandra counts racks and copies.
    #[doc(hidden)]
    pub datacenter: Option<Arc<str>>,
    /// The slots, tokens or partitions that a file gives it.
    #[doc(hidden)]
    pub holdings: Option<Arc<Holdings>>,
    /// What its config calls it, where that is neither its address nor hashed, as in HAProxy.
    #[doc(hidden)]
    pub config_name: Option<Arc<str>>,
    /// The name of the node that it is in an earlier list, if that is not to be told by its own.
    #[doc(hidden)]
    pub same_as: Option<Arc<str>>,
    /// The names of its replicas that could take over if it failed, as in Redis Cluster.
    #[doc(hidden)]
    pub standbys: Vec<String>,
    /// The line of the file that it came from, for messages.
    #[doc(hidden)]
    pub line: Option<usize>,
    /// The lines that list it. This is empty unless its config lists some server more than once.
    #[doc(hidden)]
    pub listings: Vec<listings::Listing>,
}

impl Node {
    /// A node that is up and has weight 1.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            weight: 1.0,
            up: true,
            zone: None,
            alias: None,
            id: None,
            datacenter: None,
            holdings: None,
            config_name: None,
            same_as: None,
            standbys: Vec::new(),
            line: None,
            listings: Vec::new(),
        }
    }

    /// The same node with another weight.
    pub fn with_weight(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    /// Whether it is up and has weight, and so is due a share of the load.
    pub fn is_live(&self) -> bool {
        self.up && self.weight > 0.0
    }

    fn has_zone_or_datacenter(&self) -> bool {
        self.zone.is_some() || self.datacenter.is_some()
    }

    /// Nodes of two lists are the same if this is.
    #[doc(hidden)]
    pub fn identity(&self) -> &str {
        self.same_as.as_deref().unwrap_or(&self.name)
    }

    /// Returns what a user may call it in place of its name.
    #[doc(hidden)]
    pub fn other_name(&self) -> Option<&str> {
        self.alias.as_deref().or(self.config_name.as_deref())
    }

    /// Says that `error` is about this node.
    #[doc(hidden)]
    pub fn blame(&self, error: Error) -> Error {
        let error = match self.name.as_str() {
            "" => error,
            name => error.at(format_args!("node `{}`", excerpt(&without_password(name)))),
        };
        match self.line {
            Some(line) => error.at_line(line),
            None => error,
        }
    }
}

/// Hides the `user:password` of a URL such as `redis://user:password@host`, for a message.
fn without_password(text: &str) -> String {
    match (text.split_once("://"), text.rsplit_once('@')) {
        (Some((protocol, rest)), Some((_, host))) if rest.contains('@') => format!("{protocol}://…@{host}"),
        _ => text.to_owned(),
    }
}

/// A cluster is an ordered list of nodes with distinct names, at least one of them live.
/// It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Cluster {
    nodes: NodeList,
    /// A real Redis Cluster can have slots that nobody owns; a nodes file cannot.
    has_unassigned_slots: bool,
    past: Arc<Past>,
    naming: Naming,
}

/// Clusters are equal if they are the same now, however they came about.
impl PartialEq for Cluster {
    fn eq(&self, other: &Self) -> bool {
        self.nodes() == other.nodes() && self.has_unassigned_slots == other.has_unassigned_slots
    }
}

impl Cluster {
    /// Checks `nodes` and keeps their order, which matters to some schemes.
    pub fn new(nodes: Vec<Node>) -> Result<Self> {
        if let Some(node) = nodes.iter().find(|node| node.name.is_empty()) {
            return Err(node.blame(error!("a node has no name; give it one")));
        }
        Self::allowing_blank_names(nodes)
    }

    fn allowing_blank_names(nodes: Vec<Node>) -> Result<Self> {
        check_nodes(&nodes)?;
        Ok(Self {
            past: Past::starting_with(nodes.len()).into(),
            nodes: nodes.into(),
            has_unassigned_slots: false,
            naming: Naming::Given,
        })
    }

    /// `count` equal nodes with the `ip:port` names that `trial` draws.
    pub fn generated(count: usize, trial: Trial) -> Result<Self> {
        Ok(ClusterTemplate::unnamed(count)?.draw(trial))
    }

    /// Reads a nodes file. Empty names are drawn from `trial`.
    pub fn from_file(path: impl AsRef<Path>, trial: Trial) -> Result<Self> {
        let path = path.as_ref();
        Ok(ClusterTemplate::parse(&read_file(path)?).in_file(path)?.draw(trial))
    }

    /// The nodes in their configured order. Placements name an owner by its index here.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Each node's share of the weight of the live nodes.
    pub fn fair_shares(&self) -> Vec<f64> {
        self.nodes.summary().fair_shares.clone()
    }

    #[doc(hidden)]
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Returns how many nodes there were before any change.
    pub(crate) fn nodes_at_start(&self) -> usize {
        self.past.nodes_at_start
    }

    /// Whether the live nodes are the first of the list, and have been after every change.
    pub(crate) fn has_never_had_gap(&self) -> bool {
        !self.past.has_had_gap && self.nodes.summary().are_live_first
    }

    /// Returns every node, with its index.
    #[doc(hidden)]
    pub fn numbered(&self) -> impl Iterator<Item = (u32, &Node)> + Clone {
        (0..).zip(self.nodes())
    }

    /// The live nodes, each with its index.
    #[doc(hidden)]
    pub fn live(&self) -> impl Iterator<Item = (u32, &Node)> + Clone {
        self.numbered().filter(|(_, node)| node.is_live())
    }

    /// Returns how many live nodes have each weight, which is given as text.
    #[doc(hidden)]
    pub fn live_nodes_by_weight(&self) -> std::collections::BTreeMap<String, u64> {
        let mut counts = std::collections::BTreeMap::new();
        for (_, node) in self.live() {
            *counts.entry(node.weight.to_string()).or_insert(0) += 1;
        }
        counts
    }

    #[doc(hidden)]
    pub fn live_count(&self) -> usize {
        self.nodes.summary().live_count
    }

    /// The indices of the live nodes, sorted by name. Ties broken in this order do not depend on the list's.
    pub(crate) fn live_by_name(&self) -> Vec<u32> {
        self.sorted_by_name(self.live().map(|(index, _)| index))
    }

    /// Returns some nodes' indices in the order of their names.
    pub(crate) fn sorted_by_name(&self, indices: impl IntoIterator<Item = u32>) -> Vec<u32> {
        by_name::sorted(self.nodes(), indices.into_iter())
    }

    /// The index of a live node of the greatest weight.
    #[doc(hidden)]
    pub fn heaviest(&self) -> usize {
        let heaviest = self.live().max_by(|(_, a), (_, b)| a.weight.total_cmp(&b.weight));
        heaviest.map_or(0, |(index, _)| index as usize)
    }

    #[doc(hidden)]
    pub fn has_equal_weights(&self) -> bool {
        self.nodes.summary().has_equal_weights
    }

    /// Whether every node is up and every slot assigned, so that nothing can go unserved.
    #[doc(hidden)]
    pub fn is_whole(&self) -> bool {
        !self.has_unassigned_slots && self.nodes.summary().are_all_up
    }

    /// Returns the same nodes, each under what `rename` makes of its name.
    #[doc(hidden)]
    pub fn renamed(&self, rename: impl Fn(&str) -> Result<String>) -> Result<Self> {
        let mut nodes = self.nodes.to_vec();
        let mut old_names = HashMap::new();
        for (node, old) in nodes.iter_mut().zip(self.nodes()) {
            node.name = rename(&old.name).map_err(|cause| old.blame(cause))?;
            if let Some(other) = old_names.insert(node.name.clone(), &old.name) {
                return Err(old.blame(error!(
                    "to this client it is the same server as `{}`; keep one",
                    excerpt(other)
                )));
            }
        }
        Ok(Self { nodes: nodes.into(), ..self.clone() })
    }

    #[doc(hidden)]
    pub fn with_unassigned_slots(self) -> Self {
        Self { has_unassigned_slots: true, ..self }
    }

    #[doc(hidden)]
    pub fn has_unassigned_slots(&self) -> bool {
        self.has_unassigned_slots
    }
}

pub(crate) fn check_count(count: usize) -> Result<()> {
    if !(1..=limits::NODES).contains(&count) {
        let count = grouped(count as u64);
        let most = grouped(limits::NODES as u64);
        bail!("a cluster cannot have {count} nodes; give it from 1 to {most}");
    }
    Ok(())
}

fn check_weight(weight: f64) -> Result<f64> {
    if weight != 0.0 && !limits::WEIGHTS.contains(&weight) {
        let (low, high) = limits::WEIGHTS.into_inner();
        bail!("weight {weight} is not allowed; use 0 or a positive number from {low:e} to {high:e}");
    }
    Ok(weight.abs())
}

/// Blank names pass, as a template draws them later.
fn check_nodes(nodes: &[Node]) -> Result<()> {
    check_count(nodes.len())?;
    let mut seen = HashMap::new();
    for node in nodes {
        check_weight(node.weight).map_err(|error| node.blame(error))?;
        if let Some(first) = seen.insert(&node.name, node).filter(|_| !node.name.is_empty()) {
            let place = first.line.map_or("twice".to_owned(), |line| format!("on line {line} too"));
            return Err(node.blame(error!("duplicate name, used {place}; give each node its own")));
        }
    }
    if !nodes.iter().any(Node::is_live) {
        bail!("no node is live; at least one must be up, with a weight above 0");
    }
    Ok(())
}
