//! `shardlab run`

use std::path::{Path, PathBuf};

use clap::{Args, value_parser};
use indicatif::ProgressBar;
use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::limits;
use shardlab_core::text::{counted, size};
use shardlab_lab::experiment::{ProgressEvent, Trials};
use shardlab_lab::report::Report;
use shardlab_lab::results::RunPart;
use shardlab_lab::run::{Job, Outcome, RunOptions};

use super::output::{self, Format};
use super::progress::{self, while_working};
use crate::experiment::Experiment;

/// Run experiments, and write their CSV files, charts and report
#[derive(Args)]
#[command(after_help = "Examples:
  shardlab run quick
  shardlab run my-experiment.toml --trials 100 --out my-results
  shardlab run claims --shard 1/4 --out shard-1 --resume")]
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

    /// Do only part I of N, for `shardlab merge` to join; give each its own --out
    #[arg(long, value_name = "I/N")]
    shard: Option<RunPart>,
    /// Carry on from the trials that an interrupted run finished
    #[arg(long)]
    resume: bool,
    /// Check the experiments and print their cells, rows and memory, but run nothing
    #[arg(long)]
    dry_run: bool,
}

impl Run {
    pub fn options(&self) -> RunOptions {
        let mut options = RunOptions::default();
        options.out.clone_from(&self.out);
        options.threads = self.threads.unwrap_or(0).into();
        options.charts = !self.no_charts;
        options
    }

    /// Returns the experiment in `text`, or else the first that is named.
    pub fn only_experiment(&self, text: Option<&str>) -> Result<Experiment> {
        if self.dry_run {
            bail!("only the command line has --dry-run");
        }
        text.map_or_else(
            || self.load(&self.experiments[0]),
            |text| self.adjusted(Experiment::from_toml(text)?),
        )
    }

    pub fn execute(self) -> Result<()> {
        let options = self.options();
        let mut experiments: Vec<Experiment> = Vec::new();
        for source in &self.experiments {
            let experiment = self.load(source)?;
            for warning in &experiment.plan.warnings {
                output::tell("warning", warning);
            }
            self.job(&experiment, &options).concurrency().in_file(source)?;
            if experiments.iter().any(|other| other.name() == experiment.name()) {
                bail!(
                    "two experiments are named `{}` and would share a folder; rename one",
                    experiment.name()
                );
            }
            experiments.push(experiment);
        }
        // A reader that stops listening must not cancel the experiments still to come.
        experiments.iter().try_for_each(|experiment| match self.run(&self.job(experiment, &options)) {
            Err(error) if error.is_closed_pipe() => Ok(()),
            outcome => outcome,
        })
    }

    fn load(&self, source: &Path) -> Result<Experiment> {
        let is_bare_name = source.extension().is_none() && source.components().count() == 1;
        let experiment = if is_bare_name && !source.is_file() {
            Experiment::built_in(&source.to_string_lossy()).map_err(|cause| {
                match source.with_extension("toml") {
                    file if file.is_file() => error!(
                        "there is no built-in experiment `{}`; did you mean {}?",
                        source.display(),
                        file.display()
                    ),
                    _ => error!("{cause}; or give the path of a file"),
                }
            })?
        } else {
            // A count past the limit is refused below, by name.
            let trials = self.trials.map_or(Trials::AsWritten, |count| {
                if limits::TRIALS.contains(&count) { Trials::Exactly(count) } else { Trials::Open }
            });
            while_working("planning", || Experiment::from_file_for(source, trials))?
        };
        self.adjusted(experiment)
    }

    fn adjusted(&self, mut experiment: Experiment) -> Result<Experiment> {
        if let Some(seed) = self.seed {
            experiment = experiment.with_seed(seed)?;
        }
        if let Some(trials) = self.trials {
            experiment = experiment.with_trials(trials)?;
        }
        Ok(experiment)
    }

    pub fn job<'a>(&self, experiment: &'a Experiment, options: &'a RunOptions) -> Job<'a> {
        Job { plan: &experiment.plan, options, shard: self.shard, resumes: self.resume }
    }

    fn run(&self, job: &Job) -> Result<()> {
        let plan = job.plan;
        let name = &plan.recipe.name;
        let concurrency = job.concurrency()?;
        if self.dry_run {
            let counts = [
                (plan.cell_count() as u64, "cell"),
                (plan.recipe.trials, "trial"),
                (plan.row_count()?, "row"),
            ];
            let [cells, trials, rows] = counts.map(|(count, noun)| counted(count, noun));
            let memory = size(concurrency.bytes);
            let threads = counted(concurrency.threads as u64, "thread");
            return output::say(format_args!(
                "{name}: {cells}, {trials}, up to {rows}, about {memory} of memory on {threads}"
            ));
        } else if concurrency.threads < job.threads() {
            output::tell(
                "note",
                format_args!("memory allows only {}", counted(concurrency.threads as u64, "thread")),
            );
        }
        let style = progress::style("{msg} {wide_bar} {percent}%, {eta} left");
        let bar =
            ProgressBar::new(job.work().cell_count(plan)).with_style(style).with_message(name.to_owned());
        let outcome = job.run(concurrency, &|event| match event {
            ProgressEvent::Cells(cells) => bar.inc(cells),
            ProgressEvent::Timed { done: 0, of } => {
                bar.reset();
                bar.set_length(of);
                bar.set_message(format!("{name}, timing"));
            }
            ProgressEvent::Timed { done, .. } => bar.set_position(done),
            ProgressEvent::Resumed(trials) => bar.suspend(|| {
                output::tell("note", format_args!("carrying on after {}", counted(trials, "finished trial")))
            }),
        });
        bar.finish_and_clear();
        match outcome? {
            Outcome::Whole(report) => print(&job.path(), &report, !self.no_charts),
            Outcome::RunPart(shard) => output::say(format_args!("Shard {shard}: {}", job.path().display())),
            Outcome::NothingLeft => output::say(format_args!("Finished already: {}", job.path().display())),
        }
    }
}

/// The headline figures, and where the rest are.
pub(super) fn print(folder: &Path, report: &Report, has_charts: bool) -> Result<()> {
    output::tell_all(&report.notices().0);
    output::text(Format::Table, |out| out.document(&report.headline()))?;
    output::say("")?;
    if has_charts {
        output::say(format_args!("Report: {}", folder.join(Report::PAGE).display()))
    } else {
        output::say(format_args!("Results: {}", folder.display()))
    }
}
