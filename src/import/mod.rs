//! A real system's own file, read as a scheme and a cluster.
//!
//! A setting that changes placement and is not modelled is refused by name.

mod config;
mod haproxy;
mod nginx;
mod redis;
mod registry;
#[cfg(test)]
mod tests;
mod twemproxy;

use std::path::Path;

pub use config::Config;

use crate::error::{Context, Result};
use crate::input::read_file;

impl Config {
    /// Reads the output of `CLUSTER NODES`, a `nodes.conf`, a `nutcracker.yml`, an nginx config or
    /// an `haproxy.cfg`, whatever the file is called. `pool` picks a pool, upstream or backend.
    pub fn from_file(path: impl AsRef<Path>, pool: Option<&str>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&read_file(path)?, pool).in_file(path)
    }

    /// Reads a config that is already in memory, as [`Config::from_file`] reads a file. The text may
    /// start with a byte order mark, and have any kind of line end.
    ///
    /// ```
    /// let text = "upstream cache { hash $uri consistent; server 10.0.0.1:80; server 10.0.0.2:80; }";
    /// let config = shardlab::Config::from_text(text, Some("cache"))?;
    /// assert_eq!(config.cluster.nodes()[1].name, "10.0.0.2:80");
    /// # Ok::<(), shardlab::Error>(())
    /// ```
    pub fn from_text(text: &str, pool: Option<&str>) -> Result<Self> {
        Self::parse(text.strip_prefix('\u{feff}').unwrap_or(text), pool)
    }

    /// Reads text that has no byte order mark.
    pub(crate) fn parse(text: &str, pool: Option<&str>) -> Result<Self> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let reader = registry::reader_for(&text)?;
        (reader.read)(&text, pool)
    }
}
