//! Users' files: a real system's config, the loads that tools print, and plans. A setting that changes placement
//! and is not modelled is refused by name.
//!
//! This crate is a part of `shardlab`, whose interface is the one to use.

mod cat_shards;
pub mod cluster_nodes;
mod config;
mod envoy;
mod haproxy;
mod kafka_topics;
pub mod key_files;
mod listing;
pub mod loads;
mod nginx;
mod nodetool;
mod partition_list;
pub mod plan;
mod redis;
mod registry;
mod shard_health;
pub mod sniff;
mod source;
#[cfg(test)]
mod tests;
mod thanos;
mod twemproxy;

use std::path::Path;

pub use config::Config;
pub use source::{Source, warn_of_dropped_options};

use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::files::Files;
use shardlab_core::input::{pasted, read_config};

use config::{Folder, Input, Reader};
use sniff::Flag;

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
    /// # use shardlab_import as shardlab;
    /// let text = "upstream cache { hash $uri consistent; server 10.0.0.1:80; server 10.0.0.2:80; }";
    /// let config = shardlab::Config::from_text(text, Some("cache"))?;
    /// assert_eq!(config.cluster.nodes()[1].name, "10.0.0.2:80");
    /// # Ok::<(), shardlab_core::Error>(())
    /// ```
    pub fn from_text(text: &str, pool: Option<&str>) -> Result<Self> {
        let text = pasted::cleaned(text);
        read(&Input { text: &text, pool, folder: None })
    }

    /// Reads `text`, which came from `path`. The files that it includes are found through `files`.
    #[doc(hidden)]
    pub fn from_text_of(path: &Path, text: &str, pool: Option<&str>, files: &Files) -> Result<Self> {
        let folder = Folder { files, path: path.parent().unwrap_or(path) };
        read(&Input { text: &pasted::cleaned(text), pool, folder: Some(folder) })
    }
}

fn read(input: &Input) -> Result<Config> {
    let reader = reader_for(input.text)?;
    let config = (reader.read)(input)?;
    if input.pool.is_some() && !reader.has_pools {
        bail!("this is {}, which has no pools; leave the pool out", reader.what);
    }
    Ok(config)
}

fn reader_for(text: &str) -> Result<&'static Reader> {
    if let Some(reader) = registry::recognising(text) {
        return Ok(reader);
    }
    sniff::refuse_other_kinds(text, Flag::Config)?;
    let kinds: Vec<&str> = registry::READERS.iter().map(|reader| reader.what).collect();
    let cause = error!("this is none of these: {}; give the file that lists the servers", kinds.join(", "));
    Err(sniff::explain(cause, text, Flag::Config))
}

/// Returns whether `text` is of a kind of config that can hold several pools.
fn has_pools(text: &str) -> bool {
    registry::recognising(&pasted::cleaned(text)).is_some_and(|reader| reader.has_pools)
}
