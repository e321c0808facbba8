//! Flags that commands share.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use clap::Args;

use super::output;
use crate::error::{Context, Result, bail};
use crate::spec::whole_number;
use crate::workload::for_each_listed_key;
use crate::{Cluster, Config, Placement, Scheme, Trial, Workload, limits};

/// A scheme on a cluster.
#[derive(Args)]
pub(super) struct LayoutFlags {
    /// The scheme, such as ring:vnodes=100; with --config, it takes the place of the file's own
    #[arg(long, value_name = "SPEC", required_unless_present = "config")]
    scheme: Option<String>,

    /// How many nodes, or a nodes file
    #[arg(long, value_name = "COUNT|FILE", allow_negative_numbers = true)]
    #[arg(required_unless_present = "config", conflicts_with = "config")]
    nodes: Option<String>,

    /// CLUSTER NODES output, nodes.conf, nutcracker.yml, an nginx config or haproxy.cfg
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Which pool, upstream or backend of the config
    #[arg(long, value_name = "NAME", conflicts_with = "nodes")]
    pool: Option<String>,

    /// Make a change first, such as add:1 or fail:NAME; may be repeated
    #[arg(long = "change", value_name = "CHANGE")]
    changes: Vec<String>,

    /// Settles generated node names and keys
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl LayoutFlags {
    pub fn trial(&self) -> Trial {
        Trial::new(self.seed, 0)
    }

    /// The cluster and its placement, after the changes.
    pub fn place(&self) -> Result<(Cluster, Placement)> {
        let (scheme, mut cluster, source) = self.read()?;
        let mut placement = scheme.place(&cluster).at(source)?;
        for text in &self.changes {
            let changed =
                text.parse().and_then(|change| scheme.apply(&change, &cluster, &placement, self.trial()));
            (cluster, placement) = changed.at(format_args!("--change {text}"))?;
        }
        Ok((cluster, placement))
    }

    /// Also gives where the nodes came from, for messages.
    fn read(&self) -> Result<(Scheme, Cluster, String)> {
        let scheme = self.scheme.as_deref().map(str::parse).transpose().at("--scheme")?;
        match (scheme, &self.nodes, &self.config) {
            (scheme, _, Some(path)) => {
                let config = Config::from_file(path, self.pool.as_deref())?;
                config.warnings.iter().for_each(|warning| {
                    output::tell("warning", format_args!("{}: {warning}", path.display()))
                });
                Ok((scheme.unwrap_or(config.scheme), config.cluster, path.display().to_string()))
            }
            (Some(scheme), Some(count), None) if count.parse::<f64>().is_ok() => {
                let count = whole_number(count, 1..=limits::NODES as u64).at("--nodes")?;
                Ok((scheme, Cluster::generated(count as usize, self.trial())?, format!("--nodes {count}")))
            }
            (Some(scheme), Some(path), None) => {
                Ok((scheme, Cluster::from_file(path, self.trial())?, path.clone()))
            }
            _ => bail!("give --scheme with --nodes, or --config"),
        }
    }
}

/// Keys from a file, or generated.
#[derive(Args)]
pub(super) struct KeyFlags {
    /// A file with one key a line, or - for standard input
    #[arg(long, value_name = "FILE|-", group = "key_source")]
    keys: Option<PathBuf>,

    /// Generated keys, such as uniform:keys=1000
    #[arg(long, value_name = "SPEC", group = "key_source")]
    workload: Option<String>,
}

impl KeyFlags {
    pub fn for_each(&self, trial: Trial, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        match (&self.keys, &self.workload) {
            (Some(path), _) if path.as_os_str() == "-" => {
                for_each_listed_key(io::stdin(), visit).at("standard input")
            }
            (Some(path), _) => for_each_listed_key(File::open(path).in_file(path)?, visit).in_file(path),
            (None, Some(spec)) => {
                let mut outcome = Ok(());
                spec.parse::<Workload>().at("--workload")?.keys().for_each(trial, |key| {
                    if outcome.is_ok() {
                        outcome = visit(key);
                    }
                });
                outcome
            }
            (None, None) => Ok(()),
        }
    }
}
