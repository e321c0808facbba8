//! What every reader of a config returns, and the steps that the readers share.

use std::collections::HashMap;

use crate::cluster::{Cluster, Node};
use crate::error::{Error, Result, bail, error, unknown};
use crate::scheme::Scheme;
use crate::text::excerpt;

/// A `Config` is what a real system's file says about placement.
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

/// A `Reader` reads one system's kind of file.
pub(super) struct Reader {
    /// Returns whether a line, without its indentation and comment, could only be from this kind of file.
    pub recognises: fn(&str) -> bool,
    /// Reads the whole text. The second argument names the pool that is wanted.
    pub read: fn(&str, Option<&str>) -> Result<Config>,
}

/// Returns the pool that was asked for, or the only one. `noun` is the system's own word for a pool.
pub(super) fn pick<T>(pools: Vec<(String, T)>, wanted: Option<&str>, noun: &str) -> Result<T> {
    if pools.is_empty() {
        bail!("there is no {noun} with servers; give the file that lists them");
    }
    let mut names = Vec::new();
    let mut matches = Vec::new();
    for (name, pool) in pools {
        if wanted.is_none_or(|wanted| name == wanted) {
            matches.push(pool);
        }
        names.push(name);
    }
    if matches.len() == 1 {
        return Ok(matches.remove(0));
    }
    let Some(wanted) = wanted else {
        let cause = error!("there is more than one {noun}; name one as the `pool`: {}", names.join(", "));
        return Err(cause.about_option("pool"));
    };
    if matches.is_empty() {
        return Err(unknown(noun, wanted, names.iter().map(String::as_str)));
    }
    bail!("more than one {noun} is named `{}`; copy one into a file of its own", excerpt(wanted))
}

/// Returns the error for a setting that moves keys in a way that no scheme here follows.
pub(super) fn not_modelled(setting: &str, line: usize) -> Error {
    let fix = "to see the placement without it, remove it from a copy of the file";
    error!("`{}` changes where keys go and is not modelled; {fix}", excerpt(setting)).at_line(line)
}

/// Makes a cluster of the servers of a proxy, which must each have their own address.
pub(super) fn servers(nodes: Vec<Node>) -> Result<Cluster> {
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
