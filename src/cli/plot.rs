//! `shardlab plot`

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;

use super::output;
use crate::error::{Context, Result};
use crate::report::{Report, timings};
use crate::results::{Manifest, Timing};
use crate::run::{CHARTS, redraw};

/// Redraw the charts and the report of results folders, without running anything
#[derive(Args)]
#[command(after_help = "Example:\n  shardlab plot results/vnodes --png")]
pub(super) struct Plot {
    /// Folders that hold a manifest.toml and a summary.csv, or the lookup benchmark's timings.csv
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,

    /// Write each chart as PNG as well as SVG
    #[arg(long)]
    png: bool,
}

impl Plot {
    pub fn execute(self) -> Result<()> {
        // Nothing is printed until all is drawn, so that a closed pipe cannot leave a folder undrawn.
        let mut lines = Vec::new();
        for folder in &self.folders {
            lines.push(self.draw(folder)?);
        }
        lines.iter().try_for_each(output::say)
    }

    /// Returns a line that says where to look.
    fn draw(&self, folder: &Path) -> Result<String> {
        if folder.join(Timing::FILE).is_file() && !folder.join(Manifest::FILE).exists() {
            return draw_timings(folder, self.png).map(|charts| format!("Charts: {}", charts.display()));
        }
        for file in redraw(folder, self.png)? {
            output::tell(
                "warning",
                format_args!("{} is missing, so its charts are left out", folder.join(file).display()),
            );
        }
        Ok(format!("Report: {}", folder.join(Report::PAGE).display()))
    }
}

/// Draws the results of the lookup benchmark, and returns the folder of the charts.
fn draw_timings(folder: &Path, png: bool) -> Result<PathBuf> {
    let charts = folder.join(CHARTS);
    for (name, bytes) in timings::draw(&Timing::read(&folder.join(Timing::FILE))?, png)? {
        fs::create_dir_all(&charts).and_then(|()| fs::write(folder.join(name), bytes)).in_file(&charts)?;
    }
    Ok(charts)
}
