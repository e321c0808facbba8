//! `shardlab plot`

use std::path::PathBuf;

use clap::Args;

use super::output;
use crate::error::Result;

/// Redraw the charts and the report of results folders, without running anything
#[derive(Args)]
#[command(after_help = "Example:\n  shardlab plot results/vnodes --png")]
pub(super) struct Plot {
    /// Folders that hold a manifest.toml and a summary.csv
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,

    /// Write each chart as PNG as well as SVG
    #[arg(long)]
    png: bool,
}

impl Plot {
    pub fn execute(self) -> Result<()> {
        let pages =
            self.folders.iter().map(|folder| crate::plot(folder, self.png)).collect::<Result<Vec<_>>>()?;
        pages.iter().try_for_each(|page| output::say(format_args!("Report: {}", page.display())))
    }
}
