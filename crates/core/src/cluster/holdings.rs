//! What a file says that a node has been given: slots, tokens, or copies of partitions.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Cluster, Node};
use crate::error::{Error, Result, error};
use crate::text::excerpt;

/// A token as Cassandra prints it. Those of RandomPartitioner need 127 bits.
pub type Token = i128;

/// Holdings are the parts of the key space that a file assigns to one node. A scheme reads those of its own kind.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Holdings {
    pub slots: Vec<RangeInclusive<u32>>,
    pub tokens: Vec<Token>,
    /// A `token` cell that holds no tokens. To every scheme but `cassandra` it is only a note.
    pub unreadable_tokens: Option<String>,
    pub copies: Vec<HeldCopy>,
    /// Whether it is a broker that has replicas, none of which is in sync, in any topic of the listing.
    pub is_in_no_isr: bool,
}

/// A held copy is one node's replica of one partition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HeldCopy {
    pub partition: u32,
    /// How many partitions the listing has, those that no node holds included.
    pub partition_count: u32,
    /// Its place in the partition's list of replicas, from 0.
    pub rank: u32,
    pub is_leader: bool,
    /// False for a copy that lags or is still being made, and so cannot take over.
    pub is_in_sync: bool,
}

static NO_HOLDINGS: Holdings = Holdings {
    slots: Vec::new(),
    tokens: Vec::new(),
    unreadable_tokens: None,
    copies: Vec::new(),
    is_in_no_isr: false,
};

pub fn parse_token(text: &str) -> Result<Token> {
    match text.parse::<Token>() {
        Ok(token) if token >= i64::MIN.into() => Ok(token),
        // The greatest token of RandomPartitioner is one more than fits.
        Err(_) if text.parse() == Ok(1u128 << 127) => Ok(Token::MAX),
        _ => Err(not_a_token(text)),
    }
}

pub(crate) fn not_a_token(text: &str) -> Error {
    error!(
        "`{}` is not a token of Murmur3Partitioner or RandomPartitioner; write it in plain digits, as `nodetool ring` does",
        excerpt(text)
    )
}

impl Node {
    #[doc(hidden)]
    pub fn holdings(&self) -> &Holdings {
        self.holdings.as_deref().unwrap_or(&NO_HOLDINGS)
    }

    #[doc(hidden)]
    pub fn with_holdings(self, holdings: Holdings) -> Self {
        Self { holdings: (holdings != NO_HOLDINGS).then(|| Arc::new(holdings)), ..self }
    }

    /// Returns the node as it is after any change. Its tokens are its own for life, but where slots and
    /// partitions go is the scheme's business, so the old map of them must not linger.
    pub(super) fn without_map(&self) -> Self {
        if self.holdings.is_none() {
            return self.clone();
        }
        self.clone().with_holdings(Holdings { tokens: self.holdings().tokens.clone(), ..Holdings::default() })
    }
}

impl Cluster {
    /// Whether any node has been given slots, tokens or partitions.
    #[doc(hidden)]
    pub fn has_holdings(&self) -> bool {
        self.nodes.summary().has_holdings
    }

    #[doc(hidden)]
    pub fn has_slot_map(&self) -> bool {
        self.has_holdings() && self.nodes.iter().any(|node| !node.holdings().slots.is_empty())
    }

    #[doc(hidden)]
    pub fn has_tokens(&self) -> bool {
        self.has_holdings() && self.nodes.iter().any(|node| !node.holdings().tokens.is_empty())
    }

    /// Returns the same nodes, for a scheme to lay out afresh.
    #[doc(hidden)]
    pub fn without_holdings(&self) -> Self {
        self.with_holdings(std::iter::repeat_with(Holdings::default))
    }

    /// Returns the same nodes, each with the next of `holdings` in place of its own.
    #[doc(hidden)]
    pub fn with_holdings(&self, holdings: impl IntoIterator<Item = Holdings>) -> Self {
        let nodes = self.nodes.iter().zip(holdings).map(|(node, own)| node.clone().with_holdings(own));
        Self { nodes: nodes.collect::<Vec<_>>().into(), has_unassigned_slots: false, ..self.clone() }
    }
}
