//! Flags that commands share.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use clap::Args;

use crate::error::{Context, Result};
use crate::spec::whole_number;
use crate::workload::for_each_listed_key;
use crate::{Cluster, Placement, Scheme, Trial, Workload, limits};

/// A scheme on a cluster.
#[derive(Args)]
pub(super) struct LayoutFlags {
    /// The scheme, such as ring:vnodes=100; `shardlab list` shows them all
    #[arg(long, value_name = "SPEC")]
    scheme: String,

    /// How many nodes, or a nodes file
    #[arg(long, value_name = "COUNT|FILE", allow_negative_numbers = true)]
    nodes: String,

    /// Settles generated node names and keys
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl LayoutFlags {
    pub fn trial(&self) -> Trial {
        Trial::new(self.seed, 0)
    }

    pub fn place(&self) -> Result<(Cluster, Placement)> {
        let scheme: Scheme = self.scheme.parse().at("--scheme")?;
        let cluster = if self.nodes.parse::<f64>().is_ok() {
            let count = whole_number(&self.nodes, 1..=limits::NODES as u64).at("--nodes")?;
            Cluster::generated(count as usize, self.trial())?
        } else {
            Cluster::from_file(&self.nodes, self.trial())?
        };
        let placement = scheme.place(&cluster).at(&self.nodes)?;
        Ok((cluster, placement))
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
