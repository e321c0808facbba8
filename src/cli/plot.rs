//! `shardlab plot`

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;

use super::figure_file::FigureFile;
use super::output;
use crate::error::{Context, Result, bail};
use crate::report::{Condition, Report, Request, timings};
use crate::results::{Manifest, Timing};
use crate::run::{CHARTS, open_report, redraw};

/// Redraw the charts and the report of results folders, or draw one figure, without running anything
#[derive(Args)]
#[command(after_help = "Examples:
  shardlab plot results/vnodes --png
  shardlab plot results/vnodes --metric max_mean --x vnodes --where nodes=10 --bare --to balance.svg
  shardlab plot results/growth --metric moved_total --x live_nodes --measure space --to moved.tex")]
pub(super) struct Plot {
    /// Folders that hold a manifest.toml and a summary.csv, or the lookup benchmark's timings.csv
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,

    /// Write each chart as PNG as well as SVG
    #[arg(long, conflicts_with = "to")]
    png: bool,

    #[command(flatten)]
    figure: OneFigure,
}

#[derive(Args)]
#[command(next_help_heading = "One figure")]
struct OneFigure {
    /// A metric, such as max_mean or moved_total; or a time: lookup, lookup_batch, build or update
    #[arg(long, value_name = "M", requires_all = ["x", "to"])]
    metric: Option<String>,

    /// What it is drawn against: any option, nodes, step, live_nodes, scheme, cluster, workload or change
    #[arg(long, value_name = "X", requires = "metric")]
    x: Option<String>,

    /// What is counted: space, keys, requests or bytes [default: keys]
    #[arg(long, requires = "metric")]
    measure: Option<String>,

    /// Keep the rows with this value in a column or an option. Repeat it for more values or columns
    #[arg(long = "where", value_name = "COLUMN=VALUE", value_parser = parse_condition, requires = "metric")]
    conditions: Vec<Condition>,

    /// Leave out the title and the notes, and fit a paper's column of 3.33 inches
    #[arg(long, requires = "metric")]
    bare: bool,

    /// A chart (.svg, .png), or a table of the same numbers (.md, .tex)
    #[arg(long, value_name = "FILE", requires = "metric")]
    to: Option<PathBuf>,
}

fn parse_condition(text: &str) -> Result<Condition> {
    let Some((column, value)) = text.split_once('=') else { bail!("write COLUMN=VALUE, as in nodes=10") };
    Ok(Condition { column: column.trim().to_owned(), value: value.to_owned() })
}

impl OneFigure {
    fn write(self, folders: &[PathBuf], path: &Path) -> Result<()> {
        let [folder] = folders else { bail!("one figure is drawn from one results folder; name only one") };
        let file = FigureFile::new(path)?;
        let of_measure = self.measure.map(|value| Condition { column: "measure".to_owned(), value });
        let request = Request {
            metric: self.metric.unwrap_or_default(),
            x: self.x.unwrap_or_default(),
            conditions: of_measure.into_iter().chain(self.conditions).collect(),
        };
        let (report, missing) = open_report(folder)?;
        warn_of_missing(folder, &missing);
        let caption = file.write(&report, &request, self.bare)?;
        // A bare figure has no room for its caption, which its author still needs.
        if self.bare {
            output::paragraph("", caption)?;
        }
        output::say(format_args!("Figure: {}", path.display()))
    }
}

fn warn_of_missing(folder: &Path, files: &[&str]) {
    for file in files {
        output::tell(
            "warning",
            format_args!("{} is missing, so its charts are left out", folder.join(file).display()),
        );
    }
}

impl Plot {
    pub fn execute(self) -> Result<()> {
        if let Some(path) = self.figure.to.clone() {
            return self.figure.write(&self.folders, &path);
        }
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
        warn_of_missing(folder, &redraw(folder, self.png)?);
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
