//! What a cluster remembers of the changes that led to it.

use super::departed::Departed;
use crate::trial::Trial;

/// A cluster's past settles what later changes mean: how many nodes a percentage is, which node is
/// `random`, and what a newcomer may be called.
#[derive(Clone, Debug, Default)]
pub(super) struct Past {
    /// A percentage in a change is of this many nodes.
    pub nodes_at_start: usize,
    /// The names that earlier changes took away. No newcomer is given one of them.
    pub departed: Departed,
    /// The nodes that `fail` took down and that are still down, in the order in which they failed.
    pub failures: Vec<u32>,
    /// How many nodes earlier changes have picked. Each `random` pick takes the draw of this number,
    /// so `remove:2@random` picks the same nodes as `remove:random` does twice.
    pub nodes_picked: u64,
    /// How many of a trial's addresses are known to be used up.
    pub addresses_drawn: Option<(Trial, u64)>,
    /// Whether a node has ever left or been down while a later one in the list stayed live.
    pub has_had_gap: bool,
}

impl Past {
    pub fn starting_with(nodes: usize) -> Self {
        Self { nodes_at_start: nodes, ..Self::default() }
    }
}
