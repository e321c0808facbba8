//! What a run gives.

use serde::Serialize;

/// These are the figures of one run. Those of misses are `None` where the nodes have no cache, and those of
/// balance where no request reached a node.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Figures {
    /// How many requests were counted.
    pub requests: u64,
    /// The hits of the front cache, over `requests`.
    pub front_hit_ratio: f64,
    /// The misses at the nodes, over `requests`.
    pub miss_ratio: Option<f64>,
    /// The same in bytes, where sizes are known.
    pub byte_miss_ratio: Option<f64>,
    /// The most that any node got, over what it was due while it was live.
    pub max_mean: Option<f64>,
    /// The spread of that ratio over the nodes.
    pub cv: Option<f64>,
    /// The requests that went to another node than their owner, over those that reached a node.
    pub off_owner: Option<f64>,
    /// The distinct pairs of key and node, over the distinct keys that reached a node.
    pub key_copies: Option<f64>,
    /// The requests that had no live node, over `requests`.
    pub unserved: f64,
    /// Every node that was ever there.
    pub nodes: Vec<NodeFigures>,
    /// The windows that have any counted request.
    pub windows: Vec<WindowFigures>,
    /// The changes, in the order in which they were made.
    pub changes: Vec<ChangeFigures>,
}

/// This gives one figure of a run, if the run has it.
type Getter = fn(&Figures) -> Option<f64>;

impl Figures {
    /// Each figure that is a ratio, under its name.
    #[doc(hidden)]
    pub const RATIOS: [(&str, Getter); 8] = [
        ("front_hit_ratio", |run| Some(run.front_hit_ratio)),
        ("miss_ratio", |run| run.miss_ratio),
        ("byte_miss_ratio", |run| run.byte_miss_ratio),
        ("max_mean", |run| run.max_mean),
        ("cv", |run| run.cv),
        ("off_owner", |run| run.off_owner),
        ("key_copies", |run| run.key_copies),
        ("unserved", |run| Some(run.unserved)),
    ];
}

/// These are the figures of one node in a run.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeFigures {
    /// Its name.
    pub name: String,
    /// The requests that reached it.
    pub requests: u64,
    /// Those of them that its cache missed.
    pub misses: Option<u64>,
}

/// These are the figures of one window of a run.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WindowFigures {
    /// When it starts, in seconds since 1970, or how many requests come before it.
    #[serde(serialize_with = "whole_if_it_is")]
    pub start: f64,
    /// How many requests come before it.
    #[serde(skip)]
    pub position: u64,
    /// The requests that were counted in it.
    pub requests: u64,
    /// The misses among those.
    pub miss_ratio: Option<f64>,
    /// The most that any node got in it, over what it was due.
    pub max_mean: Option<f64>,
}

/// These are the figures of one change in a run.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ChangeFigures {
    /// How many requests came before it.
    pub at: u64,
    /// What was changed.
    pub change: String,
    /// The misses from this change to the next, less those of the same run without this change.
    pub extra_misses: Option<i64>,
    /// The most that they added up to on the way. A cluster that grows wins its burst back later.
    pub peak_extra_misses: Option<i64>,
    /// After this many requests, nine tenths of `extra_misses` had happened. It is `None` if there were none.
    pub recovered_after: Option<u64>,
}

fn whole_if_it_is<S: serde::Serializer>(number: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if number.fract() == 0.0 {
        serializer.serialize_u64(*number as u64)
    } else {
        serializer.serialize_f64(*number)
    }
}
