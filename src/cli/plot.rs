//! `shardlab plot`

use std::path::{Path, PathBuf};

use clap::Args;
use shardlab_core::error::{Result, bail};
use shardlab_core::notice::Notices;
use shardlab_lab::report::{AxisRequest, Condition, Rename, Report, Request};
use shardlab_lab::run::{open_report, redraw};

use super::figure_file::FigureFile;
use super::output;

/// Redraw the charts and the report of results folders, or draw one figure, without running anything
#[derive(Args)]
#[command(after_help = "Examples:
  shardlab plot results/vnodes --png
  shardlab plot results/vnodes --metric max_mean --x vnodes --where nodes=10 --bare --to balance.pdf
  shardlab plot results/hot-keys --metric max_mean --x miss_ratio --where nodes=32 --to trade-off.svg
  shardlab plot results/growth --metric moved_total --x live_nodes --measure space --to moved.tex")]
pub(super) struct Plot {
    /// Folders that hold a manifest.toml and a summary.csv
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

    /// What it is drawn against: any option or other metric; or nodes, step, live_nodes, scheme, cluster, workload, change, route, cache, front or start
    #[arg(long, value_name = "X", requires = "metric")]
    x: Option<String>,

    /// What is counted: space, keys, requests or bytes [default: keys]
    #[arg(long, requires = "metric")]
    measure: Option<String>,

    /// Keep the rows with this value in a column or an option. Repeat it for more values or columns
    #[arg(long = "where", value_name = "COLUMN=VALUE", value_parser = parse_condition, requires = "metric")]
    conditions: Vec<Condition>,

    /// Show TEXT in place of this scheme, route or cache; may be repeated
    #[arg(long = "rename", value_name = "SPEC=TEXT", requires = "metric")]
    renames: Vec<Rename>,

    /// The label of the horizontal axis
    #[arg(long, value_name = "TEXT", requires = "metric")]
    x_label: Option<String>,

    /// The label of the vertical axis
    #[arg(long, value_name = "TEXT", requires = "metric")]
    y_label: Option<String>,

    /// Make an axis logarithmic; may be repeated
    #[arg(long, value_name = "x|y", value_parser = ["x", "y"], value_delimiter = ',', hide_possible_values = true, requires = "metric")]
    log: Vec<String>,

    /// Leave out the title and the notes, and fit a paper's column of 3.33 inches
    #[arg(long, requires = "metric")]
    bare: bool,

    /// A chart (.pdf, .svg, .png), or a table of the same numbers (.md, .tex)
    #[arg(long, value_name = "FILE", requires = "metric")]
    to: Option<PathBuf>,
}

fn parse_condition(text: &str) -> Result<Condition> {
    let Some((column, value)) = text.split_once('=') else { bail!("write COLUMN=VALUE, as in nodes=10") };
    Ok(Condition { column: column.trim().to_owned(), value: value.to_owned() })
}

impl OneFigure {
    fn write(self, folders: &[PathBuf], path: &Path, notices: &mut Notices) -> Result<String> {
        let [folder] = folders else { bail!("one figure is drawn from one results folder; name only one") };
        let file = FigureFile::new(path)?;
        let of_measure = self.measure.map(|value| Condition { column: "measure".to_owned(), value });
        let request = Request {
            metric: self.metric.unwrap_or_default(),
            x: self.x.unwrap_or_default(),
            conditions: of_measure.into_iter().chain(self.conditions).collect(),
            renames: self.renames,
            x_axis: AxisRequest { label: self.x_label, is_log: self.log.iter().any(|axis| axis == "x") },
            y_axis: AxisRequest { label: self.y_label, is_log: self.log.iter().any(|axis| axis == "y") },
        };
        file.write(&open_report(folder, notices)?, &request, self.bare)
    }
}

impl Plot {
    /// Writes the one figure that is asked for, and returns its caption.
    pub fn write_figure(self, notices: &mut Notices) -> Result<String> {
        let path = self.figure.to.clone().unwrap_or_default();
        self.figure.write(&self.folders, &path, notices)
    }

    pub fn execute(self) -> Result<()> {
        if let Some(path) = self.figure.to.clone() {
            let (is_bare, mut notices) = (self.figure.bare, Notices::default());
            let caption = self.write_figure(&mut notices);
            output::tell_all(&notices.0);
            // A bare figure has no room for its caption, which its author still needs.
            Some(caption?).filter(|_| is_bare).map_or(Ok(()), output::paragraph)?;
            return output::say(format_args!("Figure: {}", path.display()));
        }
        // Nothing is printed until all is drawn, so that a closed pipe cannot leave a folder undrawn.
        let mut lines = Vec::new();
        for folder in &self.folders {
            output::tell_all(&redraw(folder, self.png)?.0);
            lines.push(format!("Report: {}", folder.join(Report::PAGE).display()));
        }
        lines.iter().try_for_each(output::say)
    }
}
