//! The nodes that a user names, by a count, a nodes file or a config, and the scheme that goes with them.

use std::path::Path;
use std::sync::Arc;

use shardlab_core::alert::Alert;
use shardlab_core::cluster::Cluster;
use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::files::Files;
use shardlab_core::input::{could_be_thousands, read_config, read_file};
use shardlab_core::limits;
use shardlab_core::notice::Notices;
use shardlab_core::scheme::{Deployment, Scheme};
use shardlab_core::spec::{Spec, whole_number};
use shardlab_core::trial::Trial;
use shardlab_core::workload::file::Proxy;

use crate::config::{Config, Listing};
use crate::{listing, sniff};

/// A source is the nodes that a flag names, and the scheme that came with them.
pub struct Source {
    pub scheme: Option<Scheme>,
    pub cluster: Cluster,
    /// Where they came from, for messages.
    pub origin: String,
    pub balance_factor: Option<u64>,
    pub alerts: Vec<Alert>,
    pub listing: Option<Listing>,
    pub proxy: Option<Arc<Proxy>>,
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
            balance_factor: None,
            alerts: Vec::new(),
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
        notices: &mut Notices,
    ) -> Result<Self> {
        let text = read_config(path)?;
        let pool = pool.or(inherited.filter(|_| crate::has_pools(&text)));
        let config = Config::from_text_of(path, &text, pool, &Files::default()).in_file(path);
        let config = config.map_err(|cause| match cause.option() {
            Some("pool") => error!("{cause}; pass it with {pool_flag}"),
            _ => cause,
        })?;
        let origin = path.display().to_string();
        for warning in &config.warnings {
            notices.warn(format_args!("{origin}: {warning}"));
        }
        Ok(Self {
            scheme: Some(config.scheme),
            balance_factor: config.balance_factor,
            alerts: config.alerts,
            listing: config.listing,
            proxy: config.proxy,
            ..Self::of_nodes(config.cluster, origin)
        })
    }

    /// `text` is the value of `flag`: a count or a path.
    pub fn from_nodes(flag: &str, text: &str, trial: Trial, notices: &mut Notices) -> Result<Self> {
        if could_be_thousands(text, '.') {
            bail!("{flag}: `{text}` could be thousands or a fraction; write it without the point");
        }
        if text.parse::<f64>().is_ok() {
            let count = whole_number(text, 1..=limits::NODES as u64).at(flag)?;
            let cluster = Cluster::generated(count as usize, trial)?;
            return Ok(Self::of_nodes(cluster, format!("{flag} {count}")));
        }
        match read_nodes(text, trial) {
            Ok(cluster) => {
                if could_be_loads(&cluster) {
                    let advice = "these numbers are read as names or capacities; if they are measured loads, give the file to `shardlab check --loads`";
                    notices.warn(format_args!("{text}: {advice}"));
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
    pub fn under(mut self, flag: &str, given: Option<&Spec>, notices: &mut Notices) -> Result<Self> {
        if let Some((listed, listing)) = self.scheme.as_ref().zip(self.listing.as_ref())
            && given.is_none_or(|given| given.kind == listed.spec().kind)
        {
            let scheme = listing::with_options(listed, listing, given.unwrap_or(listed.spec())).at(flag)?;
            self.assumptions = listing::assumptions(&scheme, listing, given)?;
            return Ok(Self { scheme: Some(scheme), ..self });
        }
        let Some(given) = given else { return Ok(self) };
        let scheme = Scheme::from_spec(given).at(flag)?;
        warn_of_dropped_options(flag, Some(&scheme), self.scheme.as_ref(), notices);
        if self
            .scheme
            .as_ref()
            .is_some_and(|own| own.properties().load_bound != scheme.properties().load_bound)
        {
            self.balance_factor = None;
        }
        if self.listing.take().is_some() {
            self.cluster = self.cluster.without_holdings();
        }
        Ok(Self { scheme: Some(scheme), ..self })
    }

    /// Adds what the nodes file at `path` says to the nodes of a listing.
    pub fn with_details(self, path: &str, trial: Trial) -> Result<Self> {
        if self.listing.is_none() {
            bail!(
                "--nodes cannot be used with --config {}, which names all the nodes; leave one out",
                self.origin
            );
        }
        if path.parse::<f64>().is_ok() {
            bail!(
                "beside a listing, --nodes takes a file of racks or weights, not a count; to add nodes, use --change"
            );
        }
        Ok(Self {
            cluster: listing::with_details(&self.cluster, &read_nodes(path, trial)?).at(path)?,
            ..self
        })
    }

    /// Warns of names that `scheme` may hash in another way, and of each column of a nodes file that it
    /// ignores, unless that is `used` for something else.
    pub fn warn_of_misfits(&self, scheme: &Scheme, used: Option<&str>, notices: &mut Notices) {
        let ignored = if self.is_nodes_file {
            scheme.ignored_columns(&self.cluster).into_iter().collect()
        } else {
            Vec::new()
        };
        for column in ignored.iter().filter(|column| Some(column.name) != used) {
            notices.warn(format_args!(
                "{}: `{scheme}` ignores the `{}` column; {}",
                self.origin, column.name, column.advice
            ));
        }
        if let Some(doubt) = scheme.doubt_about_names(&self.cluster) {
            notices.warn(doubt);
        }
    }

    /// Returns the topic or index of a listing.
    pub fn pool(&self) -> Option<String> {
        self.listing.as_ref()?.pool.clone()
    }

    pub fn deployment(&self) -> Result<Deployment> {
        let Some(scheme) = &self.scheme else {
            bail!("--nodes needs a --scheme, such as ring:vnodes=100; `shardlab list` names them all");
        };
        Deployment::new(scheme.clone(), self.cluster.clone()).at(&self.origin)
    }
}

fn read_nodes(path: &str, trial: Trial) -> Result<Cluster> {
    Ok(sniff::nodes_in(&read_file(Path::new(path))?).at(path)?.draw(trial))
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

/// A spec is whole, but beside a config it is easily meant as a change to one option.
pub fn warn_of_dropped_options(
    flag: &str,
    given: Option<&Scheme>,
    configured: Option<&Scheme>,
    notices: &mut Notices,
) {
    let Some((given, configured)) = given.map(Scheme::spec).zip(configured.map(Scheme::spec)) else { return };
    let mut both = configured.clone();
    both.options.extend(given.options.clone());
    if given.kind == configured.kind && both != *given {
        notices.warn(format_args!(
            "{flag} puts the config's other options back to their defaults; to keep them, write '{both}'"
        ));
    }
}
