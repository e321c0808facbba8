//! The whole jobs: run an experiment into a results folder, join shards into one, and redraw one.

use std::path::{Path, PathBuf};

use shardlab_core::error::{Result, bail, error};
use shardlab_core::memory;
use shardlab_core::notice::Notices;

use crate::experiment::{Concurrency, Footprint, PartWork, Plan, Progress, Runner, Shards};
use crate::report::Report;
use crate::results::{Folder, Manifest, RunPart, check_name, is_intact, read_results};

/// The charts are in this subfolder of the results.
const CHARTS: &str = "charts";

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

/// A run, with the options that only the command line has.
pub struct Job<'a> {
    pub plan: &'a Plan,
    pub options: &'a RunOptions,
    pub shard: Option<RunPart>,
    pub resumes: bool,
}

pub enum Outcome {
    Whole(Box<Report>),
    RunPart(RunPart),
    /// A resumed run found its results finished.
    NothingLeft,
}

impl Job<'_> {
    pub fn path(&self) -> PathBuf {
        self.options.out.join(&self.plan.recipe.name)
    }

    pub fn work(&self) -> PartWork {
        PartWork::new(self.plan, self.shard)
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
        Footprint::of(self.plan, trials)?.concurrency(self.threads(), trials, memory::available())
    }

    pub fn run(&self, concurrency: Concurrency, progress: Progress) -> Result<Outcome> {
        let plan = self.plan;
        let path = self.path();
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
fn publish(folder: Folder, report: Report, charts: bool) -> Result<Report> {
    if charts {
        report.draw(false)?.iter().try_for_each(|(name, bytes)| folder.write(name, bytes))?;
    }
    folder.publish(report.manifest.clone()).map(|()| report)
}

/// Joins the results folders of shards into `out/NAME`, and returns that with its report.
pub fn merge(shards: &[PathBuf], out: &Path, charts: bool) -> Result<(PathBuf, Report)> {
    let shards = Shards::gather(shards)?;
    let manifest = shards.manifest();
    check_name(&manifest.experiment.name)?;
    let path = out.join(&manifest.experiment.name);
    let folder = Folder::claim(&path)?;
    if charts {
        folder.check_not_linked(CHARTS)?;
    }
    let results = shards.join(&folder)?;
    Ok((path, publish(folder, Report::new(manifest, results), charts)?))
}

fn check_has_manifest(path: &Path) -> Result<()> {
    if !path.join(Manifest::FILE).is_file() {
        bail!("{} has no {}; name a results folder, such as results/vnodes", path.display(), Manifest::FILE);
    }
    Ok(())
}

/// Reads a results folder without changing it.
pub fn open_report(path: &Path, notices: &mut Notices) -> Result<Report> {
    check_has_manifest(path)?;
    let manifest = Manifest::read(path)?;
    if let Some(shard) = manifest.shard {
        bail!("{} holds only shard {shard}; join the shards with `shardlab merge` first", path.display());
    }
    let results = read_results(path, &manifest)?;
    for file in &results.missing {
        notices.warn(format_args!("{} is missing, so its charts are left out", path.join(file).display()));
    }
    if manifest.digests.is_empty() {
        notices.note(format_args!(
            "{} is from shardlab 0.1 and has no digests, so it cannot be verified: rows that were lost would not show",
            path.display()
        ));
    }
    Ok(Report::new(manifest, results))
}

pub fn redraw(path: &Path, png: bool) -> Result<Notices> {
    check_has_manifest(path)?;
    let folder = Folder::claim(path)?;
    let mut notices = Notices::default();
    let report = open_report(path, &mut notices)?;
    let png =
        png || report.manifest.files.iter().any(|name| name.ends_with(".png") && path.join(name).exists());
    let drawn = report.draw(png)?;
    folder.revise(report.manifest, &drawn, Report::is_drawn)?;
    Ok(notices)
}
