//! A real system's own file, read as a scheme and a cluster.
//!
//! A setting that changes placement and is not modelled is refused by name.

mod haproxy;
mod nginx;
mod redis;
#[cfg(test)]
mod tests;
mod twemproxy;

use std::collections::HashMap;
use std::path::Path;

use crate::cluster::{Cluster, Node};
use crate::error::{Context, Error, Result, bail, error, unknown};
use crate::input::read_file;
use crate::scheme::Scheme;
use crate::text::excerpt;

/// What a real system's file says about placement.
#[derive(Debug)]
#[non_exhaustive]
pub struct Config {
    /// The system, with the options that the file sets.
    pub scheme: Scheme,
    /// Its servers, named by address.
    pub cluster: Cluster,
    /// What may make the running system differ from its file.
    pub warnings: Vec<String>,
}

struct Reader {
    /// Whether a line, without its indentation, could only be from this kind of file.
    recognises: fn(&str) -> bool,
    read: fn(&str, Option<&str>) -> Result<Config>,
}

const READERS: [Reader; 4] = [redis::READER, twemproxy::READER, nginx::READER, haproxy::READER];

impl Config {
    /// Reads the output of `CLUSTER NODES`, a `nodes.conf`, a `nutcracker.yml`, an nginx config or
    /// an `haproxy.cfg`, whatever the file is called. `pool` picks a pool, upstream or backend.
    pub fn from_file(path: impl AsRef<Path>, pool: Option<&str>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&read_file(path)?, pool).in_file(path)
    }

    pub(crate) fn parse(text: &str, pool: Option<&str>) -> Result<Self> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let lines = || text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
        let Some(reader) = READERS.iter().find(|reader| lines().any(reader.recognises)) else {
            bail!(
                "this is not CLUSTER NODES output, a nutcracker.yml with `servers`, an nginx config with an \
                 `upstream` or an haproxy.cfg with a `backend`; give the file that lists the servers"
            );
        };
        (reader.read)(&text, pool)
    }
}

/// The pool that was asked for, or the only one.
fn pick<T>(mut pools: Vec<(String, T)>, wanted: Option<&str>, noun: &str) -> Result<T> {
    let names: Vec<&str> = pools.iter().map(|pool| pool.0.as_str()).collect();
    let matches: Vec<usize> =
        (0..names.len()).filter(|&pool| wanted.is_none_or(|wanted| names[pool] == wanted)).collect();
    match (&matches[..], wanted) {
        (&[only], _) => Ok(pools.swap_remove(only).1),
        _ if names.is_empty() => bail!("there is no {noun} with servers; give the file that lists them"),
        ([], Some(wanted)) => Err(unknown(noun, wanted, names)),
        (_, Some(wanted)) => {
            bail!("more than one {noun} is named `{}`; copy one into a file of its own", excerpt(wanted))
        }
        (_, None) => bail!(
            "there is more than one {noun}; pick one with --pool, or `pool` in an experiment: {}",
            names.join(", ")
        ),
    }
}

fn not_modelled(setting: &str, line: usize) -> Error {
    let fix = "to see the placement without it, remove it from a copy of the file";
    error!("`{}` changes where keys go and is not modelled; {fix}", excerpt(setting)).at_line(line)
}

/// The servers of a proxy, which must each have their own address.
fn servers(nodes: Vec<Node>) -> Result<Cluster> {
    let mut seen = HashMap::new();
    for node in &nodes {
        if let Some(Some(line)) = seen.insert(&node.name, node.line) {
            let cause =
                error!("line {line} has this address too, which is not modelled; list each address once");
            return Err(node.blame(cause));
        }
    }
    Cluster::new(nodes)
}
