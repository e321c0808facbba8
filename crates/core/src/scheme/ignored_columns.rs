//! The columns of a nodes file that a scheme takes no notice of.

use super::{History, Scheme};
use crate::cluster::Cluster;

/// An ignored column has a value for some node, which plays no part in placing keys.
#[derive(Clone, Copy, PartialEq)]
pub struct IgnoredColumn {
    pub name: &'static str,
    pub advice: &'static str,
}

impl Scheme {
    /// The columns `state` and `zone` are never among them, since the measures use those.
    #[doc(hidden)]
    pub fn ignored_columns(&self, cluster: &Cluster) -> Vec<IgnoredColumn> {
        let properties = self.properties();
        let nodes = cluster.nodes();
        let reads_ids = properties.reads_any_column || self.ids(nodes).is_some();
        let reads_aliases = properties.reads_any_column || properties.uses_alias;
        let columns = [
            (
                !reads_aliases && nodes.iter().any(|node| node.alias.is_some()),
                "alias",
                "put any text that is hashed in `name`",
            ),
            (!reads_ids && nodes.iter().any(|node| node.id.is_some()), "id", "only `haproxy` uses it"),
            (
                properties.ignores_weights && !cluster.has_equal_weights(),
                "weight",
                "the loads are still judged against it",
            ),
            (
                !matches!(properties.history, History::Slots(_)) && cluster.has_slot_map(),
                "slots",
                "only `slots` and `redis-cluster` use it",
            ),
            (self.spec.kind != "cassandra" && cluster.has_tokens(), "token", "only `cassandra` uses it"),
        ];
        let ignored = columns.into_iter().filter(|&(is_ignored, ..)| is_ignored);
        ignored.map(|(_, name, advice)| IgnoredColumn { name, advice }).collect()
    }
}
