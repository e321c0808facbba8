//! The flags that name a scheme and its nodes.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use clap::Args;

use super::{listing, output};
use crate::cluster::{Cluster, Node};
use crate::error::{Context, Result, bail, error};
use crate::files::Files;
use crate::import::{self, Config, Listing};
use crate::input::{could_be_thousands, read_config};
use crate::limits;
use crate::probe::Probe;
use crate::scheme::{Deployment, Scheme};
use crate::spec::{Spec, whole_number};
use crate::trial::Trial;
use crate::workload::file::Proxy;

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub(super) struct ClusterFlags {
    /// The scheme, such as ring:vnodes=100; it takes the place of a config's own, or gives the options that a listing lacks
    #[arg(long, value_name = "SPEC")]
    scheme: Option<String>,
    /// How many nodes, or a nodes file; beside a listing, a file of racks, weights and further nodes
    #[arg(long, value_name = "COUNT|FILE", allow_negative_numbers = true)]
    #[arg(required_unless_present = "config")]
    nodes: Option<String>,
    /// CLUSTER NODES output, nodes.conf, nutcracker.yml, haproxy.cfg, a config of nginx or Envoy, or Thanos' hashrings; or a listing from nodetool ring, kafka-topics --describe or _cat/shards?v
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Which pool, upstream, backend, cluster, hashring, topic or index of the config
    #[arg(long, value_name = "NAME", requires = "config")]
    pub pool: Option<String>,
    /// Seeds generated node names and keys
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// This is known once the config has been read.
    #[arg(skip)]
    proxy: OnceLock<Arc<Proxy>>,
}

/// A source is the nodes that a flag names, and the scheme that came with them.
pub(super) struct Source {
    pub scheme: Option<Scheme>,
    pub cluster: Cluster,
    /// Where they came from, for messages.
    pub origin: String,
    pub listing: Option<Listing>,
    proxy: Option<Arc<Proxy>>,
    /// Which options of a listing's scheme were assumed, as a clause.
    pub assumptions: Option<String>,
    is_nodes_file: bool,
}

impl Source {
    pub fn of_nodes(cluster: Cluster, origin: String) -> Self {
        Self {
            scheme: None,
            cluster,
            origin,
            listing: None,
            proxy: None,
            assumptions: None,
            is_nodes_file: false,
        }
    }

    /// `pool_flag` is the flag that picks a pool of this config. Without it the pool is `inherited`,
    /// if this kind of config has pools.
    pub fn from_config(
        path: &Path,
        pool_flag: &str,
        pool: Option<&str>,
        inherited: Option<&str>,
    ) -> Result<Self> {
        let text = read_config(path)?;
        let pool = pool.or(inherited.filter(|_| import::has_pools(&text)));
        let config = Config::from_text_of(path, &text, pool, &Files::default()).in_file(path);
        let config = config.map_err(|cause| match cause.option() {
            Some("pool") => error!("{cause}; pass it with {pool_flag}"),
            _ => cause,
        })?;
        let origin = path.display().to_string();
        for warning in &config.warnings {
            output::tell("warning", format_args!("{origin}: {warning}"));
        }
        Ok(Self {
            scheme: Some(config.scheme),
            listing: config.listing,
            proxy: config.proxy,
            ..Self::of_nodes(config.cluster, origin)
        })
    }

    /// `text` is the value of `flag`: a count or a path.
    pub fn from_nodes(flag: &str, text: &str, trial: Trial) -> Result<Self> {
        if could_be_thousands(text, '.') {
            bail!("{flag}: `{text}` could be thousands or a fraction; write it without the point");
        }
        if text.parse::<f64>().is_ok() {
            let count = whole_number(text, 1..=limits::NODES as u64).at(flag)?;
            let cluster = Cluster::generated(count as usize, trial)?;
            return Ok(Self::of_nodes(cluster, format!("{flag} {count}")));
        }
        match Cluster::from_file(text, trial) {
            Ok(cluster) => {
                if could_be_loads(&cluster) {
                    let advice = "these numbers are read as names or capacities; if they are measured loads, give the file to `shardlab check --loads`";
                    output::tell("warning", format_args!("{text}: {advice}"));
                }
                Ok(Self { is_nodes_file: true, ..Self::of_nodes(cluster, text.to_owned()) })
            }
            // The message names the flags of the first cluster.
            Err(cause) if flag == "--to-nodes" => {
                Err(error!("{}", cause.to_string().replace("--config", "--to-config")))
            }
            Err(cause) => Err(cause),
        }
    }

    /// Takes `given`, the value of `flag`, as the scheme. Beside a listing of its kind it only adds options.
    pub fn under(mut self, flag: &str, given: Option<&Spec>) -> Result<Self> {
        if let Some((listed, listing)) = self.scheme.as_ref().zip(self.listing.as_ref())
            && given.is_none_or(|given| given.kind == listed.spec().kind)
        {
            let scheme = listing::with_options(listed, listing, given.unwrap_or(listed.spec())).at(flag)?;
            self.assumptions = listing::assumptions(&scheme, listing, given)?;
            return Ok(Self { scheme: Some(scheme), ..self });
        }
        let Some(given) = given else { return Ok(self) };
        let scheme = Scheme::from_spec(given).at(flag)?;
        warn_of_dropped_options(flag, Some(&scheme), self.scheme.as_ref());
        if self.listing.take().is_some() {
            self.cluster = self.cluster.without_holdings();
        }
        Ok(Self { scheme: Some(scheme), ..self })
    }

    /// Warns of each column of a nodes file that `scheme` ignores, unless the command itself uses it.
    pub fn warn_of_ignored_columns(&self, scheme: &Scheme, used: Option<&str>) {
        if !self.is_nodes_file {
            return;
        }
        for column in scheme.ignored_columns(&self.cluster).iter().filter(|column| Some(column.name) != used)
        {
            let (origin, name, advice) = (&self.origin, column.name, column.advice);
            output::warn_once(&format!("{origin}: `{scheme}` ignores the `{name}` column; {advice}"));
        }
    }

    pub fn warn_of_names(&self, scheme: &Scheme) {
        if let Some(doubt) = scheme.doubt_about_names(&self.cluster) {
            output::warn_once(doubt);
        }
    }

    pub fn telling_assumptions(self) -> Self {
        if let Some(assumptions) = &self.assumptions {
            output::tell("note", assumptions);
        }
        self
    }

    /// Returns the topic or index of a listing.
    pub fn pool(&self) -> Option<String> {
        self.listing.as_ref()?.pool.clone()
    }

    pub fn deployment(self) -> Result<Deployment> {
        let Some(scheme) = self.scheme else {
            bail!("--nodes needs a --scheme, such as ring:vnodes=100; `shardlab list` names them all");
        };
        Deployment::new(scheme, self.cluster).at(self.origin)
    }
}

/// Large ids tend to be consecutive, and large capacities to be multiples of one another.
fn could_be_loads(cluster: &Cluster) -> bool {
    let are_loads = |mut numbers: Vec<f64>| {
        numbers.sort_by(f64::total_cmp);
        numbers.len() > 1
            && numbers[0] >= 1000.0
            && numbers.windows(2).all(|pair| pair[1] - pair[0] > 1.0 && pair[1] % pair[0] != 0.0)
    };
    let names: Option<Vec<f64>> = cluster.nodes().iter().map(|node| node.name.parse().ok()).collect();
    names.is_some_and(are_loads) || are_loads(cluster.nodes().iter().map(|node| node.weight).collect())
}

impl ClusterFlags {
    pub fn trial(&self) -> Trial {
        Trial::new(self.seed, 0)
    }

    /// Returns the config's proxy, if it is one of web requests. Call it after [`Self::source`].
    pub fn proxy(&self) -> Option<&Arc<Proxy>> {
        self.proxy.get()
    }

    pub fn has_nodes(&self) -> bool {
        self.has_config() || self.nodes.is_some()
    }

    pub fn has_nodes_file(&self) -> bool {
        self.nodes.is_some() && self.node_count().is_none()
    }

    /// Returns the count of nodes, if `--nodes` is one.
    pub fn node_count(&self) -> Option<usize> {
        self.nodes.as_ref()?.parse::<f64>().ok().map(|count| count as usize)
    }

    pub fn scheme(&self) -> Result<Option<Scheme>> {
        self.spec()?.map(|spec| Scheme::from_spec(&spec)).transpose().at("--scheme")
    }

    pub fn has_config(&self) -> bool {
        self.config.is_some()
    }

    /// Returns the `--scheme` that stands beside a config.
    pub fn spec_beside_config(&self) -> Result<Option<Spec>> {
        Ok(self.spec()?.filter(|_| self.has_config()))
    }

    fn spec(&self) -> Result<Option<Spec>> {
        self.scheme.as_deref().map(str::parse).transpose().at("--scheme")
    }

    pub fn source(&self) -> Result<Source> {
        self.source_using(None)
    }

    /// `column` is one of a nodes file that the command itself uses, whatever the scheme does.
    pub fn source_using(&self, column: Option<&str>) -> Result<Source> {
        let source = match &self.config {
            Some(path) => {
                self.with_details(Source::from_config(path, "--pool", self.pool.as_deref(), None)?)?
            }
            None => Source::from_nodes("--nodes", self.nodes.as_deref().unwrap_or_default(), self.trial())?,
        };
        if let Some(proxy) = &source.proxy {
            self.proxy.get_or_init(|| proxy.clone());
        }
        let mut source = source.under("--scheme", self.spec()?.as_ref())?;
        if let Some(scheme) = &source.scheme {
            source.warn_of_ignored_columns(scheme, column);
            source.warn_of_names(scheme);
            source.cluster = scheme.with_own_names(source.cluster);
        }
        Ok(source)
    }

    /// Adds what a `--nodes` beside the config says to the nodes of a listing.
    pub fn with_details(&self, source: Source) -> Result<Source> {
        let Some(path) = self.nodes.as_ref().filter(|_| self.has_config()) else { return Ok(source) };
        if source.listing.is_none() {
            bail!(
                "--nodes cannot be used with --config {}, which names all the nodes; leave one out",
                source.origin
            );
        }
        if path.parse::<f64>().is_ok() {
            bail!(
                "beside a listing, --nodes takes a file of racks or weights, not a count; to add nodes, use --change"
            );
        }
        let cluster =
            listing::with_details(&source.cluster, &Cluster::from_file(path, self.trial())?).at(path)?;
        Ok(Source { cluster, ..source })
    }

    pub fn deployment(&self) -> Result<Deployment> {
        self.source()?.telling_assumptions().deployment()
    }
}

/// Makes the change of each `--change` flag in turn.
pub(super) fn after_changes(
    mut deployment: Deployment,
    changes: &[String],
    probe: &Probe,
) -> Result<Deployment> {
    for (number, text) in (1..).zip(changes) {
        let next = text.parse().and_then(|change| probe.after(&deployment, &change));
        let is_repeated = changes.iter().filter(|other| *other == text).nth(1).is_some();
        let which = if is_repeated { format!(" (change {number})") } else { String::new() };
        deployment = next.at(format_args!("--change {text}{which}"))?;
    }
    if !changes.is_empty() && !deployment.has_copies() && has_gap_in_numbers(deployment.cluster()) {
        let (nodes, system) = match deployment.scheme().spec().kind.as_str() {
            "flink" => ("subtasks", "Flink"),
            "kafka" => ("partitions", "Kafka"),
            _ => ("nodes", "the real system"),
        };
        let note = format!(
            "the {nodes} keep their old names here, though {system} would number them from 0 in list order"
        );
        output::tell("note", note);
    }
    Ok(deployment)
}

fn has_gap_in_numbers(cluster: &Cluster) -> bool {
    let is_misplaced =
        |(place, node): (u32, &Node)| node.name.parse().is_ok_and(|number: u32| number != place);
    cluster.is_named_by_number() && cluster.numbered().any(is_misplaced)
}

/// A spec is whole, but beside a config it is easily meant as a change to one option.
pub(super) fn warn_of_dropped_options(flag: &str, given: Option<&Scheme>, configured: Option<&Scheme>) {
    let Some((given, configured)) = given.map(Scheme::spec).zip(configured.map(Scheme::spec)) else { return };
    let mut both = configured.clone();
    both.options.extend(given.options.clone());
    if given.kind == configured.kind && both != *given {
        output::tell(
            "warning",
            format_args!(
                "{flag} puts the config's other options back to their defaults; to keep them, write '{both}'"
            ),
        );
    }
}
