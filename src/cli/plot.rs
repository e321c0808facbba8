//! `shardlab plot`

use std::path::PathBuf;

use clap::Args;

use super::output;
use crate::error::Result;
use crate::report::Report;
use crate::run::redraw;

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
        for folder in &self.folders {
            for file in redraw(folder, self.png)? {
                output::tell(
                    "warning",
                    format_args!("{} is missing, so its charts are left out", folder.join(file).display()),
                );
            }
        }
        self.folders.iter().try_for_each(|folder| {
            output::say(format_args!("Report: {}", folder.join(Report::PAGE).display()))
        })
    }
}
