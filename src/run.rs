//! The whole jobs: run an experiment into a results folder, and redraw one.

use std::path::{Path, PathBuf};

use crate::error::{Result, bail, error};
use crate::experiment::{Concurrency, Experiment, Footprint, PartWork, Progress, Runner};
use crate::memory;
use crate::report::Report;
use crate::results::{Folder, Manifest, RunPart, is_intact, read_results};

/// The charts are in this subfolder of the results.
pub(crate) const CHARTS: &str = "charts";

/// How to run an experiment. None of this changes its numbers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOptions {
    /// The results go to the folder `out/NAME`.
    pub out: PathBuf,
    /// How many threads to use; 0 means one for each core.
    pub threads: usize,
    /// Whether to draw the charts and `report.html`.
    pub charts: bool,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self { out: "results".into(), threads: 0, charts: true }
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
    let job = Job { experiment, options, shard: None, resumes: false };
    job.run(job.concurrency()?, &|_| {}).map(|_| job.path())
}

/// A run, with the options that only the command line has.
pub(crate) struct Job<'a> {
    pub experiment: &'a Experiment,
    pub options: &'a RunOptions,
    pub shard: Option<RunPart>,
    pub resumes: bool,
}

pub(crate) enum Outcome {
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    Whole(Box<Report>),
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    RunPart(RunPart),
    /// A resumed run found its results finished.
    NothingLeft,
}

impl Job<'_> {
    pub fn path(&self) -> PathBuf {
        self.options.out.join(self.experiment.name())
    }

    pub fn work(&self) -> PartWork {
        PartWork::new(&self.experiment.plan, self.shard)
    }

    /// The threads that were asked for.
    pub fn threads(&self) -> usize {
        match self.options.threads {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            threads => threads,
        }
    }

    /// Refuses a run that is past the limit of rows, or that the machine's memory cannot hold.
    pub fn concurrency(&self) -> Result<Concurrency> {
        let trials = self.work().trial_count();
        Footprint::of(&self.experiment.plan, trials)?.concurrency(self.threads(), trials, memory::available())
    }

    pub fn run(&self, concurrency: Concurrency, progress: Progress) -> Result<Outcome> {
        let (plan, path) = (&self.experiment.plan, self.path());
        let Concurrency { threads, trials_at_once, .. } = concurrency;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|cause| error!("cannot start {threads} threads ({cause}); ask for fewer"))?;
        let manifest = plan.manifest(self.shard)?;
        let charts = self.options.charts && self.shard.is_none();

        let folder = Folder::claim(&path)?;
        folder.check_free(charts.then_some(Report::PAGE))?;
        if charts {
            folder.check_not_linked(CHARTS)?;
        }
        let present = Manifest::read(&path).ok();
        if self.shard.is_some() && present.as_ref().is_some_and(|present| present.shard.is_none()) {
            bail!(
                "{} holds a whole run, which one shard would replace; give each shard its own --out",
                path.display()
            );
        }
        let present = present.filter(|present| present.difference(&manifest).is_none());
        if let Some(present) = present {
            self.check_no_sibling(present.shard)?;
            let has_finished = present.shard == self.shard && !folder.checkpoint().exists();
            if self.resumes && has_finished && is_intact(&path, &present) {
                drop(folder);
                if charts && !present.files.contains(Report::PAGE) {
                    pool.install(|| redraw(&path, false))?;
                }
                return Ok(Outcome::NothingLeft);
            }
        }
        pool.install(|| {
            let runner = Runner {
                plan,
                manifest: &manifest,
                folder: &folder,
                trials_at_once,
                resumes: self.resumes,
                progress,
            };
            let results = runner.execute()?;
            match self.shard {
                Some(shard) => folder.publish(manifest).map(|()| Outcome::RunPart(shard)),
                None => {
                    publish(folder, Report::new(manifest, results), charts).map(Box::new).map(Outcome::Whole)
                }
            }
        })
    }

    /// Refuses to replace another shard of the same split.
    fn check_no_sibling(&self, present: Option<RunPart>) -> Result<()> {
        match present.zip(self.shard) {
            Some((present, own)) if present.count == own.count && present != own => {
                bail!(
                    "{} holds shard {present}, which would be lost; give each shard its own --out",
                    self.path().display()
                )
            }
            _ => Ok(()),
        }
    }
}

/// Draws the charts if they are wanted, and replaces the old results with the new.
pub(crate) fn publish(folder: Folder, report: Report, charts: bool) -> Result<Report> {
    if charts {
        report.draw(false)?.iter().try_for_each(|(name, bytes)| folder.write(name, bytes))?;
    }
    folder.publish(report.manifest.clone()).map(|()| report)
}

/// Redraws the charts and `report.html` of a results folder from its summary, and returns the
/// report's path. PNG files are drawn too if `png` is set or the folder has them already.
pub fn plot(folder: impl AsRef<Path>, png: bool) -> Result<PathBuf> {
    redraw(folder.as_ref(), png).map(|_| folder.as_ref().join(Report::PAGE))
}

fn check_has_manifest(path: &Path) -> Result<()> {
    if !path.join(Manifest::FILE).is_file() {
        bail!("{} has no {}; name a results folder, such as results/vnodes", path.display(), Manifest::FILE);
    }
    Ok(())
}

/// Reads a results folder without changing it. Also returns the files that some charts need, but that are missing.
pub(crate) fn open_report(path: &Path) -> Result<(Report, Vec<&'static str>)> {
    check_has_manifest(path)?;
    let manifest = Manifest::read(path)?;
    if let Some(shard) = manifest.shard {
        bail!("{} holds only shard {shard}; join the shards with `shardlab merge` first", path.display());
    }
    let results = read_results(path, &manifest)?;
    let missing = results.missing.clone();
    Ok((Report::new(manifest, results), missing))
}

/// Returns the files that some charts needed, but that were missing.
pub(crate) fn redraw(path: &Path, png: bool) -> Result<Vec<&'static str>> {
    check_has_manifest(path)?;
    let folder = Folder::claim(path)?;
    let (report, missing) = open_report(path)?;
    let png =
        png || report.manifest.files.iter().any(|name| name.ends_with(".png") && path.join(name).exists());
    let drawn = report.draw(png)?;
    folder.revise(report.manifest, &drawn, Report::is_drawn)?;
    Ok(missing)
}
