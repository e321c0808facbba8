//! `shardlab run`

use std::path::{Path, PathBuf};

use clap::{Args, value_parser};
use indicatif::{ProgressBar, ProgressStyle};

use super::output;
use crate::error::{Context, Result, bail, error};
use crate::report::Report;
use crate::run::run_with_progress;
use crate::text::counted;
use crate::{Experiment, RunOptions};

/// Run experiments, and write their CSV files, charts and report
#[derive(Args)]
#[command(after_help = "Examples:
  shardlab run quick
  shardlab run my-experiment.toml --trials 100 --out my-results")]
pub(super) struct Run {
    /// Experiment files, or names of built-in experiments from `shardlab list`
    #[arg(value_name = "EXPERIMENT", default_value = "vnodes")]
    experiments: Vec<PathBuf>,

    /// Each experiment's results go to DIR/NAME
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,

    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,

    /// Use this seed in place of the experiment's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// Run this many trials in place of the experiment's
    #[arg(long, value_name = "N")]
    trials: Option<u64>,

    /// Write only the CSV files and the manifest
    #[arg(long)]
    no_charts: bool,

    /// Check the experiments and print their sizes, but run nothing
    #[arg(long)]
    dry_run: bool,
}

impl Run {
    pub fn execute(self) -> Result<()> {
        let mut experiments: Vec<Experiment> = Vec::new();
        for source in &self.experiments {
            let experiment = self.load(source)?;
            experiment.plan.warnings.iter().for_each(|warning| output::tell("warning", warning));
            experiment.plan.row_count().in_file(source)?;
            if experiments.iter().any(|other| other.name() == experiment.name()) {
                bail!(
                    "two experiments are named `{}` and would share a folder; rename one",
                    experiment.name()
                );
            }
            experiments.push(experiment);
        }
        // A reader that stops listening must not cancel the experiments still to come.
        experiments.iter().try_for_each(|experiment| match self.run(experiment) {
            Err(error) if error.is_closed_pipe() => Ok(()),
            outcome => outcome,
        })
    }

    fn load(&self, source: &Path) -> Result<Experiment> {
        let is_bare_name = source.extension().is_none() && source.components().count() == 1;
        let mut experiment = if is_bare_name && !source.is_file() {
            Experiment::built_in(&source.to_string_lossy())
                .map_err(|cause| error!("{cause}; or give the path of a file"))?
        } else {
            Experiment::from_file(source)?
        };
        if let Some(seed) = self.seed {
            experiment = experiment.with_seed(seed)?;
        }
        if let Some(trials) = self.trials {
            experiment = experiment.with_trials(trials)?;
        }
        Ok(experiment)
    }

    fn run(&self, experiment: &Experiment) -> Result<()> {
        let (name, plan) = (experiment.name(), &experiment.plan);
        let (cells, trials) = (plan.cell_count() as u64, plan.recipe.trials);
        if self.dry_run {
            let [cells, trials, rows] = [(cells, "cell"), (trials, "trial"), (plan.row_count()?, "row")]
                .map(|(n, noun)| counted(n, noun));
            return output::say(format_args!("{name}: {cells}, {trials}, up to {rows}"));
        }
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left")
            .map_err(|cause| error!("{cause}"))?;
        let bar = ProgressBar::new(cells * trials).with_style(style).with_message(name.to_owned());
        let options = RunOptions {
            out: self.out.clone(),
            threads: self.threads.unwrap_or(0).into(),
            charts: !self.no_charts,
        };
        let outcome = run_with_progress(experiment, &options, &|cells| bar.inc(cells));
        bar.finish_and_clear();
        let (folder, report) = outcome?;
        self.print(name, &folder, &report)
    }

    fn print(&self, name: &str, folder: &Path, report: &Report) -> Result<()> {
        if report.unsupported() > 0 {
            let cells = counted(report.unsupported() as u64, "cell");
            output::tell(
                "warning",
                format_args!("{cells} marked unsupported; the `note` column of summary.csv says why"),
            );
        }
        let mut table = report.headline();
        table.caption = format!("{name}: {}", table.caption);
        output::captioned(&table)?;
        if table.rows.iter().flatten().any(|entry| entry.starts_with('*')) {
            output::say("* see the `note` column of summary.csv")?;
        }
        output::say("")?;
        if self.no_charts {
            output::say(format_args!("Results: {}", folder.display()))
        } else {
            output::say(format_args!("Report: {}", folder.join(Report::PAGE).display()))
        }
    }
}
