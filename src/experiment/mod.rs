//! From an experiment file to rows of results.

mod built_in;
mod checkpoint;
mod compare;
mod engine;
mod expectations;
mod file;
#[cfg(feature = "cli")]
mod first_shards;
mod footprint;
mod journal;
#[cfg(feature = "cli")]
mod merge;
mod part_work;
mod plan;
mod runner;
mod samples;
mod snapshot;
mod specs;
mod stopwatch;
mod summarise;
mod timing;
mod trial_files;
mod trial_rows;

use std::path::Path;

pub(crate) use built_in::BUILT_IN;
pub(crate) use file::Trials;
pub(crate) use footprint::{Concurrency, Footprint};
#[cfg(feature = "cli")]
pub(crate) use merge::Shards;
pub(crate) use part_work::PartWork;
pub(crate) use plan::Plan;
#[cfg(feature = "cli")]
pub(crate) use runner::ProgressEvent;
pub(crate) use runner::{Progress, Runner};

use crate::error::{Context, Result, unknown};
use crate::files::Files;
use crate::spec::whole_number;
use crate::{input, limits};

/// An experiment is a file that has been read and checked, and is ready to [`run`](crate::run).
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
        Ok(Self { plan: file::parse(&input::read_file(path)?, &stem, files, trials).in_file(path)? })
    }

    /// Reads the text of an experiment file. Paths in it are relative to the working folder.
    pub fn from_toml(text: &str) -> Result<Self> {
        Ok(Self { plan: file::parse(text, "experiment", Files::default(), Trials::Open)? })
    }

    /// One of the experiments that come with the program, such as `vnodes`.
    pub fn built_in(name: &str) -> Result<Self> {
        let Some((_, text)) = BUILT_IN.iter().find(|(known, _)| *known == name) else {
            return Err(unknown("experiment", name, BUILT_IN.iter().map(|(known, _)| *known)));
        };
        Ok(Self { plan: file::parse(text, name, Files::embedded(built_in::INPUTS), Trials::Open)? })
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
