//! The two whole jobs: run an experiment into a results folder, and redraw one.

use std::path::{Path, PathBuf};

use crate::error::{Result, bail, error};
use crate::experiment::{Experiment, Progress, execute};
use crate::report::Report;
use crate::results::{Folder, Manifest, SUMMARY, Snapshot, read_summary};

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
pub fn run(experiment: &Experiment, options: &RunOptions) -> Result<PathBuf> {
    run_with_progress(experiment, options, &|_| {}).map(|(path, _)| path)
}

pub(crate) fn run_with_progress(
    experiment: &Experiment,
    options: &RunOptions,
    progress: Progress,
) -> Result<(PathBuf, Report)> {
    let path = options.out.join(experiment.name());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.threads).build();
    let pool =
        pool.map_err(|cause| error!("cannot start {} threads ({cause}); ask for fewer", options.threads))?;
    let folder = Folder::claim(&path)?;
    folder.check_free(options.charts.then_some(Report::PAGE))?;
    let report = pool.install(|| {
        let (rows, snapshot) = execute(&experiment.plan, &folder, progress)?;
        let report = Report::new(experiment.plan.manifest()?, rows, snapshot);
        if options.charts {
            report.draw(false)?.iter().try_for_each(|(name, bytes)| folder.write(name, bytes))?;
        }
        Ok::<_, crate::Error>(report)
    })?;
    folder.publish(report.manifest.clone())?;
    Ok((path, report))
}

/// Redraws the charts and `report.html` of a results folder from its summary, and returns the
/// report's path. PNG files are drawn too if `png` is set or the folder has them already.
pub fn plot(folder: impl AsRef<Path>, png: bool) -> Result<PathBuf> {
    redraw(folder.as_ref(), png).map(|_| folder.as_ref().join(Report::PAGE))
}

/// Returns the files that some charts needed, but that were missing.
pub(crate) fn redraw(path: &Path, png: bool) -> Result<Vec<&'static str>> {
    if !path.join(Manifest::FILE).is_file() {
        bail!("{} has no {}; name a results folder, such as results/vnodes", path.display(), Manifest::FILE);
    }
    let folder = Folder::claim(path)?;
    let manifest = Manifest::read(path)?;
    let snapshot = Snapshot::read(path, &manifest)?;
    let missing = snapshot.missing.clone();
    let report = Report::new(manifest, read_summary(&path.join(SUMMARY))?, snapshot);
    let png =
        png || report.manifest.files.iter().any(|name| name.ends_with(".png") && path.join(name).exists());
    let drawn = report.draw(png)?;
    folder.revise(report.manifest, &drawn, Report::is_drawn)?;
    Ok(missing)
}
