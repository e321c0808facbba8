//! `shardlab merge`

use std::path::{Path, PathBuf};

use clap::Args;

use crate::error::Result;
use crate::experiment::Shards;
use crate::report::Report;
use crate::results::{Folder, check_name};
use crate::run::{CHARTS, publish};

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

/// Joins the results folders of shards into `out/NAME`, and returns that with its report.
fn merge(shards: &[PathBuf], out: &Path, charts: bool) -> Result<(PathBuf, Report)> {
    let shards = Shards::gather(shards)?;
    let manifest = shards.manifest();
    check_name(&manifest.experiment.name)?;
    let path = out.join(&manifest.experiment.name);
    let folder = Folder::claim(&path)?;
    if charts {
        folder.check_not_linked(CHARTS)?;
    }
    let results = shards.join(&folder)?;
    Ok((path, publish(folder, Report::new(manifest, results), charts)?))
}
