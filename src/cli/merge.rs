//! `shardlab merge`

use std::path::PathBuf;

use clap::Args;
use shardlab_core::error::Result;
use shardlab_lab::run::merge;

/// Join the results of `run --shard` into those of a whole run
#[derive(Args)]
#[command(after_help = "Example:
  shardlab merge shard-1/vnodes shard-2/vnodes --out results")]
pub(super) struct Merge {
    /// Each shard's results folder, in any order
    #[arg(value_name = "DIR", required = true)]
    shards: Vec<PathBuf>,
    /// The results go to DIR/NAME
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// Write only the CSV files and the manifest
    #[arg(long)]
    no_charts: bool,
}

impl Merge {
    pub fn execute(self) -> Result<()> {
        let (folder, report) = merge(&self.shards, &self.out, !self.no_charts)?;
        super::run::print(&folder, &report, !self.no_charts)
    }
}
