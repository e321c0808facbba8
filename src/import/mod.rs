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

    pub(crate) fn parse(text: &str, pool: Option<&str>) -> Result<Self> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let reader = registry::reader_for(&text)?;
        (reader.read)(&text, pool)
    }
}
