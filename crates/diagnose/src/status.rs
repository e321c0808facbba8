//! The one word that an answer of `check` starts with.

use std::fmt::{self, Display};

use serde::Serialize;
use shardlab_core::alert::{Alert, AlertKind};
use shardlab_core::text::{and_list, counted};

/// A status sums up a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// The load is even, and there is no alert.
    Ok,
    /// There is no alert, but the load is not even.
    Uneven,
    /// There is an alert.
    AtRisk,
    /// There is no alert, and the input allows no verdict.
    Unknown,
}

impl Status {
    /// `is_even` is `None` if there is no verdict, or none that can be trusted.
    pub(crate) fn new(alerts: &[Alert], is_even: Option<bool>) -> Self {
        match is_even {
            _ if !alerts.is_empty() => Self::AtRisk,
            Some(true) => Self::Ok,
            Some(false) => Self::Uneven,
            None => Self::Unknown,
        }
    }

    /// Its word, as in the JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Uneven => "uneven",
            Self::AtRisk => "at-risk",
            Self::Unknown => "unknown",
        }
    }

    /// Returns the sentence that follows the word. `unevenness` is the one for an uneven load.
    pub(crate) fn headline(self, alerts: &[Alert], unevenness: &str) -> String {
        match self {
            Self::Ok => "the load is even, and the input shows no danger.".to_owned(),
            Self::Uneven => unevenness.to_owned(),
            Self::AtRisk => format!("{}.", and_list(&dangers(alerts))),
            Self::Unknown => "this input allows no verdict.".to_owned(),
        }
    }
}

impl Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Returns a clause for each kind of alert. They must be sorted by kind.
fn dangers(alerts: &[Alert]) -> Vec<String> {
    let mut clauses = Vec::new();
    for alike in alerts.chunk_by(|a, b| a.kind == b.kind) {
        let (state, without_node) = match alike[0].kind {
            AlertKind::Down => ("down", "some keys have no live owner"),
            AlertKind::Full => ("nearly full", ""),
            AlertKind::OutOfSync => ("out of sync", "some copies are missing"),
            _ => ("empty", ""),
        };
        let nodes = alike.iter().filter(|alert| alert.node.is_some()).count() as u64;
        clauses.push(match nodes {
            0 => without_node.to_owned(),
            1 => format!("1 node is {state}"),
            _ => format!("{} are {state}", counted(nodes, "node")),
        });
    }
    clauses
}
