//! Servers that a config lists more than once.
//!
//! Such a server is one node, since it is one machine that carries the load of all its lines. The
//! proxy sees each line apart, so its scheme lays keys out over the lines and credits their node.

use std::collections::HashMap;

use super::{Cluster, Node, check_count};
use crate::error::Result;

/// A listing is one line of a config that names a node.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    /// Its place among the lines of all nodes.
    place: usize,
    weight: f64,
    alias: Option<String>,
    id: Option<u32>,
}

/// A cluster as its config lists it.
pub struct Listed {
    /// This has a node for each line, so names may repeat.
    pub lines: Cluster,
    /// For each line, the index of its node in the cluster.
    nodes: Vec<u32>,
}

impl Listed {
    pub fn node_of(&self, line: u32) -> u32 {
        self.nodes[line as usize]
    }
}

impl Cluster {
    /// Makes one node of all the lines that have one name, with the sum of their weights.
    /// Lines of one name must all be live.
    #[doc(hidden)]
    pub fn from_lines(lines: Vec<Node>) -> Result<Self> {
        check_count(lines.len())?;
        let line_count = lines.len();
        let mut nodes: Vec<Node> = Vec::new();
        let mut index_by_name = HashMap::new();
        for (place, line) in lines.into_iter().enumerate() {
            let listing = Listing { place, weight: line.weight, alias: line.alias.clone(), id: line.id };
            let index = *index_by_name.entry(line.name.clone()).or_insert(nodes.len());
            if index == nodes.len() {
                nodes.push(line);
            } else {
                nodes[index].weight += line.weight;
            }
            nodes[index].listings.push(listing);
        }
        if nodes.len() == line_count {
            for node in &mut nodes {
                node.listings.clear();
            }
        }
        Self::new(nodes)
    }

    /// Returns the lines in their configured order. Nodes that joined later come last.
    #[doc(hidden)]
    pub fn as_listed(&self) -> Listed {
        if self.nodes.iter().all(|node| node.listings.is_empty()) {
            return Listed { lines: self.clone(), nodes: (0..self.len() as u32).collect() };
        }
        let mut placed_lines = Vec::new();
        for (index, node) in self.numbered() {
            for (place, line) in lines_of(node) {
                placed_lines.push((place, index, line));
            }
        }
        placed_lines.sort_by_key(|&(place, ..)| place);
        let (nodes, lines): (Vec<u32>, Vec<Node>) =
            placed_lines.into_iter().map(|(_, index, line)| (index, line)).unzip();
        Listed { lines: Self { nodes: lines.into(), ..self.clone() }, nodes }
    }
}

/// Returns each line of a node, with its place. The lines share the node's weight as they did in the config.
fn lines_of(node: &Node) -> Vec<(usize, Node)> {
    let plain = Node { listings: Vec::new(), ..node.clone() };
    match &node.listings[..] {
        [] => vec![(usize::MAX, plain)],
        [only] => vec![(only.place, plain)],
        listings => {
            let total: f64 = listings.iter().map(|listing| listing.weight).sum();
            let mut lines = Vec::new();
            for listing in listings {
                let weight = node.weight * listing.weight / total;
                let line = Node { weight, alias: listing.alias.clone(), id: listing.id, ..plain.clone() };
                lines.push((listing.place, line));
            }
            lines
        }
    }
}
