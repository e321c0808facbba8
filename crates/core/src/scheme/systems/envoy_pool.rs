//! What Envoy's two hashing balancers share: how a key is hashed, and the hosts that they build from.

use super::{USUAL_WEIGHTS, check_distinct, check_whole_weights};
use crate::cluster::{Cluster, Node};
use crate::error::{Result, error};
use crate::hash::standard::XXH64;
use crate::hash::{HashFunction, KeyHash, Tag};
use crate::spec::{OptionInfo, Options, option};

/// libstdc++'s `std::hash` of a string.
pub(super) const MURMUR: HashFunction =
    HashFunction::new("envoy murmur", 64, |key| murmur2::murmur64a(key, 0xc70f_6907));

pub(super) const FILTER: OptionInfo =
    option("filter", "http", "http or redis_proxy, which hash keys differently")
        .varying(|| vec!["redis_proxy"]);
pub(super) const HASHTAGGING: OptionInfo =
    option("enable_hashtagging", "false", "under filter=redis_proxy, hash only a key's {tag}")
        .varying(|| vec!["true"]);

pub(super) const HOW_TO_SET_ALIAS: (&str, &str) = (
    "alias",
    "Give each host its old address as the `hash_key` in its `envoy.lb` metadata, such as `{value}`",
);

/// The filter hashes the key, and the balancer sees only the number.
pub(super) fn key_hash(options: &mut Options) -> Result<KeyHash> {
    let function = options.choice(FILTER.name, &[("http", XXH64), ("redis_proxy", MURMUR)])?;
    if !options.flag(HASHTAGGING.name)? {
        return Ok(KeyHash::new(function));
    }
    if function != MURMUR {
        let cause = error!("only Envoy's Redis proxy has `enable_hashtagging`; add filter=redis_proxy");
        return Err(cause.about_option(HASHTAGGING.name));
    }
    Ok(KeyHash::new(function).with_tag(Tag::REDIS))
}

pub(super) struct Host<'a> {
    pub index: u32,
    pub label: &'a str,
    /// The host's part of the total weight.
    pub share: f64,
}

pub(super) fn label(node: &Node) -> &str {
    node.alias.as_deref().unwrap_or(&node.name)
}

pub(super) fn check(cluster: &Cluster) -> Result<()> {
    check_distinct(cluster, "label", cluster.nodes().iter().map(|node| Some(label(node))))?;
    check_whole_weights(cluster, USUAL_WEIGHTS)
}

/// Returns the healthy hosts. With fewer than half healthy, Envoy's panic mode uses them all.
pub(super) fn hosts(cluster: &Cluster) -> Vec<Host<'_>> {
    let panics = 2 * cluster.live_count() < cluster.len();
    let used = || cluster.numbered().filter(|(_, node)| node.up || panics);
    let total: f64 = used().map(|(_, node)| node.weight).sum();
    used().map(|(index, node)| Host { index, label: label(node), share: node.weight / total }).collect()
}

/// Returns the index and the share of each of those hosts.
pub(crate) fn shares(cluster: &Cluster) -> impl Iterator<Item = (usize, f64)> {
    hosts(cluster).into_iter().map(|host| (host.index as usize, host.share))
}
