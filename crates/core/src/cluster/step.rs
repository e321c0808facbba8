//! A change whose nodes have been found.

use std::sync::Arc;

/// A step is a change made definite on one cluster. It names nodes by their indices before the
/// change, in the order in which they are taken.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Add {
        count: usize,
        weight: f64,
    },
    Remove(Arc<[usize]>),
    Replace(Arc<[usize]>),
    Reweight(usize, f64),
    Fail(Arc<[usize]>),
    FailZone(String),
    Recover(Arc<[usize]>),
    /// The nodes stay as they are, and one of the scheme's options changes.
    Set {
        option: String,
        value: String,
    },
    /// Any other list of nodes takes the place of this one. No [`Change`](super::Change) spells it.
    Relist,
}

impl Step {
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Fail(_) | Self::FailZone(_))
    }

    /// Whether nodes only go down or come back, so that no config changes.
    pub fn only_changes_health(&self) -> bool {
        self.is_failure() || matches!(self, Self::Recover(_))
    }

    /// Returns the nodes that the step names.
    pub fn nodes(&self) -> &[usize] {
        match self {
            Self::Remove(nodes) | Self::Replace(nodes) | Self::Fail(nodes) | Self::Recover(nodes) => nodes,
            Self::Reweight(node, _) => std::slice::from_ref(node),
            Self::Add { .. } | Self::FailZone(_) | Self::Set { .. } | Self::Relist => &[],
        }
    }
}
