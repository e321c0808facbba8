//! Other people's figures, which an experiment sets beside its own.

use serde::{Deserialize, Serialize};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A published figure names one row of a summary, and gives someone else's value for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Published {
    pub source: String,
    pub scheme: String,
    pub nodes: u64,
    /// With none it is the first workload, or for a bound the one that comes nearest to breaking it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub workload: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub change: String,
    /// With any of these three, the row is that of a replay.
    #[serde(default, skip_serializing_if = "is_default")]
    pub route: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub front: String,
    pub measure: String,
    pub metric: String,
    pub value: f64,
    /// This is set if the value is the median over trials, rather than the mean.
    #[serde(default)]
    pub median: bool,
    /// This is set if the value is 1 over the metric, as mean/max is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inverse: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub bound: Option<Bound>,
    /// What had to be guessed, as a sentence.
    #[serde(default, skip_serializing_if = "is_default")]
    pub note: String,
}

/// A bound is a value that the metric should stay on one side of.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Bound {
    Upper,
    Lower,
}

impl Published {
    pub fn is_of_replay(&self) -> bool {
        [&self.route, &self.cache, &self.front].iter().any(|spec| !spec.is_empty())
    }
}
