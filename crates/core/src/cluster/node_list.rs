//! The nodes of a cluster, shared between its clones, with the facts that are asked of them at every step.

use std::fmt::{self, Debug};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::Node;

/// A node list never changes. It may be the first part of a longer list, so that a cluster can grow
/// without copying its nodes.
#[derive(Clone)]
pub(super) struct NodeList {
    shared: Arc<Vec<Node>>,
    len: usize,
    summary: Arc<OnceLock<Summary>>,
}

/// A summary holds what would otherwise take a pass over all the nodes each time.
#[derive(Clone)]
pub(super) struct Summary {
    pub fair_shares: Vec<f64>,
    pub live_count: usize,
    pub has_equal_weights: bool,
    pub are_all_up: bool,
    /// Whether no live node comes after one that is not live.
    pub are_live_first: bool,
    pub has_holdings: bool,
    pub has_zones: bool,
    /// Each node's weight if it is up, and else 0.
    live_weights: Vec<f64>,
    first_live_weight: Option<f64>,
    total_weight: f64,
}

impl NodeList {
    pub fn summary(&self) -> &Summary {
        self.summary.get_or_init(|| Summary::EMPTY.followed_by(self))
    }

    /// Returns a list of these nodes and then `newcomers`. Nothing is copied unless this list has clones.
    pub fn followed_by(&mut self, newcomers: Vec<Node>) -> Self {
        let summary = self.summary().clone().followed_by(&newcomers);
        let nodes = Arc::make_mut(&mut self.shared);
        nodes.truncate(self.len);
        nodes.extend(newcomers);
        Self { len: nodes.len(), shared: self.shared.clone(), summary: Arc::new(summary.into()) }
    }
}

impl Summary {
    const EMPTY: Self = Self {
        fair_shares: Vec::new(),
        live_count: 0,
        has_equal_weights: true,
        are_all_up: true,
        are_live_first: true,
        has_holdings: false,
        has_zones: false,
        live_weights: Vec::new(),
        first_live_weight: None,
        total_weight: 0.0,
    };

    fn followed_by(mut self, nodes: &[Node]) -> Self {
        self.live_weights.reserve_exact(nodes.len());
        for node in nodes {
            self.are_all_up &= node.up;
            self.has_holdings |= node.holdings.is_some();
            self.has_zones |= node.has_zone_or_datacenter();
            if node.is_live() {
                self.are_live_first &= self.live_count == self.live_weights.len();
                self.has_equal_weights &= *self.first_live_weight.get_or_insert(node.weight) == node.weight;
                self.live_count += 1;
                self.total_weight += node.weight;
            }
            self.live_weights.push(if node.up { node.weight } else { 0.0 });
        }
        self.fair_shares = self.live_weights.iter().map(|weight| weight / self.total_weight).collect();
        self
    }
}

impl From<Vec<Node>> for NodeList {
    fn from(nodes: Vec<Node>) -> Self {
        Self { len: nodes.len(), shared: nodes.into(), summary: Arc::default() }
    }
}

impl Deref for NodeList {
    type Target = [Node];

    fn deref(&self) -> &[Node] {
        &self.shared[..self.len]
    }
}

impl Debug for NodeList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

#[test]
fn a_list_stays_as_it_is_whatever_follows_it() {
    let names = |list: &NodeList| String::from_iter(list.iter().map(|node| node.name.as_str()));
    let mut start = NodeList::from(vec![Node::new("a")]);
    drop(start.followed_by(vec![Node::new("b")]));
    let with_c = start.followed_by(vec![Node::new("c")]);
    let with_d = start.followed_by(vec![Node::new("d")]);
    assert_eq!([&start, &with_c, &with_d].map(names), ["a", "ac", "ad"]);
    assert_eq!((start.summary().live_count, with_c.summary().live_count), (1, 2));
}
