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
pub(super) struct Summary {
    pub fair_shares: Vec<f64>,
    pub live_count: usize,
    pub has_equal_weights: bool,
    pub are_all_up: bool,
    /// Whether no live node comes after one that is not live.
    pub are_live_first: bool,
    pub has_holdings: bool,
}

impl NodeList {
    pub fn summary(&self) -> &Summary {
        self.summary.get_or_init(|| Summary::of(self))
    }

    /// Returns a list of these nodes and then `newcomers`. Nothing is copied unless this list has clones.
    pub fn followed_by(&mut self, newcomers: Vec<Node>) -> Self {
        let nodes = Arc::make_mut(&mut self.shared);
        nodes.truncate(self.len);
        nodes.extend(newcomers);
        Self { len: nodes.len(), shared: self.shared.clone(), summary: Arc::default() }
    }
}

impl Summary {
    fn of(nodes: &[Node]) -> Self {
        let mut summary = Self {
            fair_shares: Vec::with_capacity(nodes.len()),
            live_count: 0,
            has_equal_weights: true,
            are_all_up: true,
            are_live_first: true,
            has_holdings: false,
        };
        let (mut total_weight, mut first_weight) = (0.0, None);
        for (index, node) in nodes.iter().enumerate() {
            summary.fair_shares.push(if node.up { node.weight } else { 0.0 });
            summary.are_all_up &= node.up;
            summary.has_holdings |= node.holdings.is_some();
            if node.is_live() {
                summary.are_live_first &= summary.live_count == index;
                summary.has_equal_weights &= *first_weight.get_or_insert(node.weight) == node.weight;
                summary.live_count += 1;
                total_weight += node.weight;
            }
        }
        for share in &mut summary.fair_shares {
            *share /= total_weight;
        }
        summary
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
