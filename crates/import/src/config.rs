//! What every reader of a config returns, and the steps that the readers share.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use shardlab_core::alert::Alert;
use shardlab_core::cluster::{Cluster, Node};
use shardlab_core::error::{Error, Result, bail, error, unknown};
use shardlab_core::files::Files;
use shardlab_core::scheme::Scheme;
use shardlab_core::text::excerpt;
use shardlab_core::workload::file::{Proxy, ProxyKey};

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
    /// HAProxy's or Envoy's bound on open requests, in percent of the mean. Only a replay follows it.
    pub balance_factor: Option<u64>,
    /// The dangers that the file shows and the cluster does not hold, such as replicas that lag.
    #[doc(hidden)]
    pub alerts: Vec<Alert>,
    #[doc(hidden)]
    pub listing: Option<Listing>,
    /// What a web proxy's config says of its logs.
    #[doc(hidden)]
    pub proxy: Option<Arc<Proxy>>,
}

/// A listing is a tool's account of who holds which partitions. Unlike a config, it leaves some options open.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The topic or index that was read.
    pub pool: Option<String>,
    /// The options that the listing settles.
    pub held: &'static [&'static str],
    /// The options that decide where keys go, and that the listing does not hold.
    pub assumed: &'static [&'static str],
}

impl Config {
    /// Makes the config of a file that holds all its scheme's options.
    pub(super) fn new(scheme: Scheme, cluster: Cluster, warnings: Vec<String>) -> Self {
        Self {
            scheme,
            cluster,
            warnings,
            balance_factor: None,
            alerts: Vec::new(),
            listing: None,
            proxy: None,
        }
    }

    /// `setting` is the system's name for its balance factor.
    pub(super) fn with_balance_factor(mut self, setting: &str, percent: Option<u64>) -> Self {
        self.warnings.extend(percent.map(|percent| format!(
            "`{setting} {percent}` lets a request pass an owner that is busy; `shardlab replay` follows that, and \
             the other commands go by the owners"
        )));
        Self { balance_factor: percent, ..self }
    }

    /// Returns the proxy of this config, whose log names each server as the config does and has no other requests.
    pub(super) fn proxy_hashing(&self, key: ProxyKey) -> Proxy {
        let scheme = self.scheme.clone();
        let cluster = self.cluster.clone();
        let names = || self.cluster.nodes().iter().map(|node| &node.name);
        // Under a balance factor any server may take a key, so the one in the log proves nothing.
        let is_fixed = self.balance_factor.is_none();
        let locator = move || {
            let placement = scheme.place(&cluster)?;
            let names: Vec<Arc<str>> = cluster.nodes().iter().map(|node| node.name.as_str().into()).collect();
            Ok(Box::new(move |key: &[u8]| Some(names[placement.locate(key).filter(|_| is_fixed)?].clone()))
                as _)
        };
        Proxy {
            key,
            router: None,
            backend: None,
            nodes_by_logged_name: names().map(|name| (name.clone().into_bytes(), name.clone())).collect(),
            has_host_names: names().any(|name| is_host_name(name)),
            locator: Arc::new(locator),
        }
    }
}

/// The warning for a config that hashes the bytes of an address.
pub(super) const KEYS_ARE_ADDRESSES: &str =
    "this config hashes IP addresses, so give those as the keys; any other key stands for a random address";

/// A `Reader` reads one system's kind of file.
pub(super) struct Reader {
    /// What the file is, for messages.
    pub what: &'static str,
    /// Returns whether a text, which has lost its comments, could only be this kind of file.
    pub recognises: fn(&str) -> bool,
    pub has_pools: bool,
    pub read: fn(&Input) -> Result<Config>,
}

/// An `Input` is a config to read.
pub(super) struct Input<'a> {
    /// Its lines end in line feeds, and its comments are still there.
    pub text: &'a str,
    /// The name of the pool that is wanted.
    pub pool: Option<&'a str>,
    /// This is `None` if the text came from no file.
    pub folder: Option<Folder<'a>>,
}

/// A `Folder` is where a config lies, and so where the files that it includes are looked for.
#[derive(Clone, Copy)]
pub(super) struct Folder<'a> {
    pub files: &'a Files<'a>,
    pub path: &'a Path,
}

/// Whether a server is given by a name that DNS must resolve.
pub(super) fn is_host_name(server: &str) -> bool {
    let host = server.split(':').next().unwrap_or(server);
    !server.starts_with(['[', '/']) && host != "unix" && host.parse::<IpAddr>().is_err()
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
        return Err(unknown(noun, wanted, names.iter().map(String::as_str)).about_option("pool"));
    }
    bail!("more than one {noun} is named `{}`; copy one into a file of its own", excerpt(wanted))
}

/// Does what [`pick`] does, but needs no name where only one pool `may_hash`.
pub(super) fn pick_hashing<T>(
    mut pools: Vec<(String, T)>,
    wanted: Option<&str>,
    noun: &str,
    may_hash: impl Fn(&T) -> bool,
) -> Result<T> {
    if wanted.is_none() && pools.iter().filter(|(_, pool)| may_hash(pool)).count() == 1 {
        pools.retain(|(_, pool)| may_hash(pool));
    }
    pick(pools, wanted, noun)
}

/// Returns the error for a setting that moves keys in a way that no scheme here follows.
pub(super) fn not_modelled(setting: &str) -> Error {
    not_modelled_but(setting, "to see the placement without it, remove it from a copy of the file")
}

/// Does what [`not_modelled`] does, for a setting that cannot simply be removed.
pub(super) fn not_modelled_but(setting: &str, fix: &str) -> Error {
    error!("`{}` changes where keys go and is not modelled; {fix}", excerpt(setting))
}

/// A `ServerLine` is one server as a proxy's config lists it.
pub(super) struct ServerLine {
    /// It is named by its address.
    pub node: Node,
    /// This tells it from other lines with the same address.
    pub label: String,
}

/// Makes a cluster of a proxy's servers. The live lines of one address become one node.
///
/// A line that gets no keys still holds its place in the list. If its address is listed again,
/// as a spare's often is, it is named `ADDRESS/LABEL`.
pub(super) fn servers(lines: Vec<ServerLine>, warnings: &mut Vec<String>) -> Result<Cluster> {
    let mut times_listed: HashMap<String, usize> = HashMap::new();
    for ServerLine { node, .. } in &lines {
        let mut texts = node.alias.iter().chain([&node.name]);
        if texts.any(|text| text.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(node.blame(error!("this is not UTF-8 text; save the file as UTF-8")));
        }
        *times_listed.entry(node.name.clone()).or_default() += 1;
    }
    let mut nodes = Vec::new();
    let mut names = HashSet::new();
    let mut first_repeated = None;
    for ServerLine { mut node, label } in lines {
        if times_listed[&node.name] > 1 && !node.is_live() {
            node.name += &format!("/{label}");
        }
        if !names.insert(node.name.clone()) {
            if !node.is_live() {
                return Err(node.blame(error!("this server is listed twice; keep one line")));
            }
            first_repeated.get_or_insert_with(|| excerpt(&node.name));
        }
        nodes.push(node);
    }
    if let Some(address) = first_repeated {
        warnings.push(format!(
            "an address that is listed more than once, such as `{address}`, is one node with the weight of all its lines"
        ));
    }
    Cluster::from_lines(nodes)
}
