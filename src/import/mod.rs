//! A real system's own file, read as a scheme and a cluster.
//!
//! A setting that changes placement and is not modelled is refused by name.

mod cat_shards;
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub(crate) mod cluster_nodes;
mod config;
mod envoy;
mod haproxy;
mod kafka_topics;
#[cfg(feature = "cli")]
pub(crate) mod loads;
mod nginx;
mod nodetool;
mod partition_list;
#[cfg(feature = "cli")]
pub(crate) mod plan;
mod redis;
mod registry;
pub(crate) mod sniff;
#[cfg(test)]
mod tests;
mod thanos;
mod twemproxy;

use std::path::Path;

pub use config::Config;
#[cfg(feature = "cli")]
pub(crate) use config::Listing;

use config::{Folder, Input};

use crate::error::{Context, Result, bail};
use crate::files::Files;
use crate::input::{pasted, read_config};

impl Config {
    /// Reads the output of `CLUSTER NODES`, a `nodes.conf`, a `nutcracker.yml`, an nginx config,
    /// an `haproxy.cfg`, Envoy's config, Thanos' hashrings, or the output of `nodetool ring`, `kafka-topics --describe` or `_cat/shards`,
    /// whatever the file is called. `pool` picks a pool, upstream, backend, cluster, hashring, topic or index.
    /// The files that an nginx config includes are read too.
    pub fn from_file(path: impl AsRef<Path>, pool: Option<&str>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_text_of(path, &read_config(path)?, pool, &Files::default()).in_file(path)
    }

    /// Reads a config that is already in memory, as [`Config::from_file`] reads a file. The text may
    /// start with a byte order mark, have any kind of line end, and have prompts round it. No other file is opened.
    ///
    /// ```
    /// let text = "upstream cache { hash $uri consistent; server 10.0.0.1:80; server 10.0.0.2:80; }";
    /// let config = shardlab::Config::from_text(text, Some("cache"))?;
    /// assert_eq!(config.cluster.nodes()[1].name, "10.0.0.2:80");
    /// # Ok::<(), shardlab::Error>(())
    /// ```
    pub fn from_text(text: &str, pool: Option<&str>) -> Result<Self> {
        let text = pasted::cleaned(text);
        read(&Input { text: &text, pool, folder: None })
    }

    /// Reads `text`, which came from `path`. The files that it includes are found through `files`.
    pub(crate) fn from_text_of(path: &Path, text: &str, pool: Option<&str>, files: &Files) -> Result<Self> {
        let folder = Folder { files, path: path.parent().unwrap_or(path) };
        read(&Input { text: &pasted::cleaned(text), pool, folder: Some(folder) })
    }
}

fn read(input: &Input) -> Result<Config> {
    let reader = registry::reader_for(input.text)?;
    let config = (reader.read)(input)?;
    if input.pool.is_some() && !reader.has_pools {
        let system = if config.listing.is_some() { "a token ring" } else { "a Redis Cluster" };
        bail!("{system} has no pools; leave the pool out");
    }
    Ok(config)
}

/// Returns whether `text` is of a kind of config that can hold several pools.
#[cfg(feature = "cli")]
pub(crate) fn has_pools(text: &str) -> bool {
    registry::recognising(&pasted::cleaned(text)).is_some_and(|reader| reader.has_pools)
}
