//! Experiments, with those of `experiments/` built in.

use std::path::{Path, PathBuf};

use shardlab_core::error::{Context, Result, unknown};
use shardlab_core::files::Files;
use shardlab_core::spec::whole_number;
use shardlab_core::{input, limits};
use shardlab_lab::experiment::{Plan, Trials, parse};
use shardlab_lab::report::Report;
use shardlab_lab::run::{Job, RunOptions, redraw};

macro_rules! embed {
    ($suffix:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!("../experiments/", $name, $suffix)))),*]
    };
}

/// Each experiment's name and text.
pub(crate) const BUILT_IN: &[(&str, &str)] = embed!(".toml": "quick", "vnodes", "scaling", "skew", "weights", "systems", "algorithms", "growth", "removals", "disruption", "failure", "tokens", "hashes", "hot-keys", "resize", "claims", "published", "dynamo", "copysets", "random-jumps", "small-cache", "load-imbalance", "two-choices");

/// The files that they read.
const INPUTS: &[(&str, &str)] = embed!("": "nodes/mixed.csv", "nodes/zones.csv", "nodes/racks-12.csv", "nodes/racks-48.csv", "nodes/adjacent-ports.txt");

/// An experiment is a file that has been read and checked, and is ready to [`run`].
pub struct Experiment {
    pub(crate) plan: Plan,
}

impl Experiment {
    /// Reads an experiment file. Paths in it are relative to it.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_file_for(path.as_ref(), Trials::Open)
    }

    pub(crate) fn from_file_for(path: &Path, trials: Trials) -> Result<Self> {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let files = Files::in_folder(path.parent().unwrap_or(path));
        Ok(Self { plan: parse(&input::read_file(path)?, &stem, files, trials).in_file(path)? })
    }

    /// Reads the text of an experiment file. Paths in it are relative to the working folder.
    pub fn from_toml(text: &str) -> Result<Self> {
        Ok(Self { plan: parse(text, "experiment", Files::default(), Trials::Open)? })
    }

    /// One of the experiments that come with the program, such as `vnodes`.
    pub fn built_in(name: &str) -> Result<Self> {
        let Some((_, text)) = BUILT_IN.iter().find(|(known, _)| *known == name) else {
            return Err(unknown("experiment", name, BUILT_IN.iter().map(|(known, _)| *known)));
        };
        Ok(Self { plan: parse(text, name, Files::embedded(INPUTS), Trials::Open)? })
    }

    /// The name, which is also that of its results folder.
    pub fn name(&self) -> &str {
        &self.plan.recipe.name
    }

    /// The same experiment with other node names and keys.
    pub fn with_seed(mut self, seed: u64) -> Result<Self> {
        self.plan.recipe.seed = whole_number(&seed.to_string(), limits::SEEDS).at("seed")?;
        Ok(self)
    }

    /// The same experiment with more or fewer trials.
    pub fn with_trials(mut self, trials: u64) -> Result<Self> {
        self.plan.recipe.trials = whole_number(&trials.to_string(), limits::TRIALS).at("trials")?;
        Ok(self)
    }
}

/// Runs `experiment` and returns its results folder. Earlier results there are replaced whole,
/// and only once the new ones are complete.
///
/// ```
/// use shardlab::{Experiment, RunOptions};
///
/// let experiment = Experiment::from_toml(
///     r#"
///     trials = 2
///     nodes = [10]
///     scheme = [{ kind = "ring", vnodes = [1, 160] }]
///     workload = [{ kind = "uniform", keys = 1000 }]
///     "#,
/// )?;
/// let mut options = RunOptions::default();
/// # let scratch = tempfile::tempdir().unwrap();
/// # options.out = scratch.path().into();
/// options.charts = false;
/// let folder = shardlab::run(&experiment, &options)?;
/// assert!(folder.join("summary.csv").exists());
/// # Ok::<(), shardlab::Error>(())
/// ```
pub fn run(experiment: &Experiment, options: &RunOptions) -> Result<PathBuf> {
    let job = Job { plan: &experiment.plan, options, shard: None, resumes: false };
    job.run(job.concurrency()?, &|_| {}).map(|_| job.path())
}

/// Redraws the charts and `report.html` of a results folder from its summary, and returns the
/// report's path. PNG files are drawn too if `png` is set or the folder has them already.
pub fn plot(folder: impl AsRef<Path>, png: bool) -> Result<PathBuf> {
    redraw(folder.as_ref(), png).map(|_| folder.as_ref().join(Report::PAGE))
}
