//! Dangers that matter more than balance.

use serde::Serialize;

/// An alert names one danger in the cluster as it stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Alert {
    /// What is wrong.
    pub kind: AlertKind,
    /// The node that it is about. It is `None` for slots, shards or partitions that no node has.
    pub node: Option<String>,
    /// Whole sentences that say what is wrong, and what follows from it.
    pub text: String,
}

/// These are the kinds of danger, the most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AlertKind {
    /// The node does not serve.
    Down,
    /// It has used 85% of its disk, or of a memory limit at which it refuses writes.
    Full,
    /// It has replicas that could not take over.
    OutOfSync,
    /// It is live and has weight, yet holds nothing where chance would have given it something.
    Empty,
}

impl Alert {
    #[doc(hidden)]
    pub fn of_node(kind: AlertKind, node: &str, text: String) -> Self {
        Self { kind, node: Some(node.to_owned()), text }
    }

    #[doc(hidden)]
    pub fn of_cluster(kind: AlertKind, text: String) -> Self {
        Self { kind, node: None, text }
    }
}
