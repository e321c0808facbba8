//! Which nodes of two lists are the same, where their names do not say so.

use std::collections::{HashMap, HashSet};

use super::{Cluster, Node};

/// A match is a way to tell which node of one list each node of another is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Match {
    /// The one of the same name.
    #[default]
    Name,
    /// The one in the same place in the list.
    Position,
    /// The one of the same alias, or else name.
    Alias,
}

impl Cluster {
    /// Returns the same nodes, each marked as the node of `before` that it is, or as new.
    #[doc(hidden)]
    pub fn matched_to(&self, before: &Self, by: Match) -> Self {
        let matches = match by {
            Match::Name => return self.clone(),
            Match::Position => (0..self.len()).map(|place| before.nodes().get(place)).collect(),
            Match::Alias => by_alias(before, self),
        };
        let mark = |(node, old): (&Node, Option<&Node>)| {
            // No real name starts with a zero byte, so such a node is new even if an old one had its name.
            let identity = old.map_or(format!("\0{}", node.name), |old| old.identity().to_owned());
            Node { same_as: Some(identity.into()), ..node.clone() }
        };
        Self { nodes: self.nodes().iter().zip(matches).map(mark).collect::<Vec<_>>().into(), ..self.clone() }
    }

    /// Whether any node is in both lists.
    #[doc(hidden)]
    pub fn shares_a_node_with(&self, other: &Self) -> bool {
        let own: HashSet<&str> = self.nodes().iter().map(Node::identity).collect();
        other.nodes().iter().any(|node| own.contains(node.identity()))
    }
}

/// Returns the old node that each new one is. An alias may be the old node's alias or its name, and
/// nodes that no alias pairs go by their names.
fn by_alias<'a>(before: &'a Cluster, after: &Cluster) -> Vec<Option<&'a Node>> {
    type Text = fn(&Node) -> Option<&str>;
    let (alias, name): (Text, Text) = (Node::other_name, |node| Some(&node.name));
    // twemproxy hashes a server on memcached's own port by its host, so that is the alias which keeps its keys.
    let host: Text = |node| node.name.strip_suffix(":11211");
    let mut matches = vec![None; after.len()];
    let mut is_taken = vec![false; before.len()];
    for (of_old, of_new) in [(alias, alias), (name, alias), (host, alias), (alias, name), (name, name)] {
        let old_ones: HashMap<&str, u32> =
            before.numbered().filter_map(|(index, old)| Some((of_old(old)?, index))).collect();
        for (node, found) in after.nodes().iter().zip(&mut matches).filter(|(_, found)| found.is_none()) {
            if let Some(&old) = of_new(node).and_then(|text| old_ones.get(text))
                && !std::mem::replace(&mut is_taken[old as usize], true)
            {
                *found = Some(&before.nodes()[old as usize]);
            }
        }
    }
    matches
}
