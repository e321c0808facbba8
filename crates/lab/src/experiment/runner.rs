//! Runs the trials in parallel and streams their rows to disk in order.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use shardlab_core::error::{Context, Result};
use shardlab_core::lock::locked;
use shardlab_core::workload::Workload;

use super::checkpoint::Checkpoint;
use super::engine::Engine;
use super::expectations::expectations;
use super::journal::Record;
use super::part_work::PartWork;
use super::plan::Plan;
use super::summarise::summarise;
use super::trial_files::{FormattedTrial, TrialFiles, write_summaries};
use super::trial_rows::{Outline, SHARD_FILE, TrialResults};
use super::{snapshot, timing};
use crate::results::{COMPARISON, Folder, Manifest, Results, Snapshot, TIMES, TimeRow};

/// A progress event is what a run tells of itself as it goes.
pub enum ProgressEvent {
    /// This many more cells are done.
    Cells(u64),
    /// It carries on after this many trials that an earlier run finished.
    Resumed(u64),
    /// The trials are over, and this many of all the schemes on all the clusters have been timed.
    Timed { done: u64, of: u64 },
}

pub type Progress<'a> = &'a (dyn Fn(ProgressEvent) + Sync);

/// A runner runs a plan, or the shard that its manifest names, on the current thread pool.
pub struct Runner<'a> {
    pub plan: &'a Plan,
    pub manifest: &'a Manifest,
    pub folder: &'a Folder,
    pub trials_at_once: usize,
    pub resumes: bool,
    pub progress: Progress<'a>,
}

impl Runner<'_> {
    /// Writes the CSV files, and returns the rows that charts are drawn from. A shard has no summary.
    pub fn execute(&self) -> Result<Results> {
        let Self { plan, manifest, folder, .. } = *self;
        let outline = plan.outline();
        let work = PartWork::new(plan, manifest.shard);
        let mut writer = OrderedWriter::create(folder, &outline, &work, manifest)?;
        let checkpoint = if self.resumes {
            self.resume(&outline, &work, &mut writer)?
        } else {
            Checkpoint::start(&folder.checkpoint(), manifest, &outline)?
        };
        let is_first_part = manifest.shard.is_none_or(|part| part.index == 1);
        let does_timing = plan.is_timed && is_first_part;
        folder.check_free(does_timing.then_some(TIMES))?;
        folder.check_free(plan.recipe.baseline.as_ref().map(|_| COMPARISON))?;
        let snapshot =
            if is_first_part { snapshot::take(plan, &outline.cells)? } else { Snapshot::default() };
        snapshot.write(folder)?;

        let OrderedWriter { files, shard_file, .. } =
            self.run_trials(&outline, &work, &checkpoint, writer)?;
        let samples = files.close()?;
        let expectations = expectations(plan, &samples.keys());
        let times = if does_timing { timing::take(plan, &outline.cells, self.progress)? } else { Vec::new() };
        if !times.is_empty() {
            folder.write(TIMES, &TimeRow::file_of(&times, manifest))?;
        }
        if let Some(mut shard_file) = shard_file {
            Record::of(&expectations)?.append_to(&mut shard_file).at(SHARD_FILE)?;
            return Ok(Results::default());
        }
        let results =
            Results { times, snapshot, ..summarise(samples, &outline, &expectations, &plan.recipe) };
        write_summaries(folder, manifest, &results)?;
        Ok(results)
    }

    /// Writes out again the trials that an interrupted run finished.
    fn resume(&self, outline: &Outline, work: &PartWork, writer: &mut OrderedWriter) -> Result<Checkpoint> {
        let mut replayed = 0;
        let checkpoint = Checkpoint::resume(&self.folder.checkpoint(), self.manifest, outline, |results| {
            let cells = work.schemes_in(results.trial).len() * self.plan.workloads.len();
            (self.progress)(ProgressEvent::Cells(cells as u64));
            replayed += 1;
            writer.accept(FinishedTrial::new(results, outline, self.manifest)?)
        })?;
        if replayed > 0 {
            (self.progress)(ProgressEvent::Resumed(replayed));
        }
        Ok(checkpoint)
    }

    /// Some threads take trials in turn, so that few finished ones ever wait. The other threads help them.
    fn run_trials(
        &self,
        outline: &Outline,
        work: &PartWork,
        checkpoint: &Checkpoint,
        writer: OrderedWriter,
    ) -> Result<OrderedWriter> {
        let plan = self.plan;
        for weighting in plan.workloads.iter().flat_map(Workload::weightings) {
            weighting.prepare();
        }
        let all_schemes = 0..plan.schemes.len();
        let whole_trial_engine = Engine::new(plan, all_schemes.clone());
        let replayed: Vec<u64> = writer.waiting.keys().copied().collect();
        let to_do =
            (writer.next_trial..work.trials().end).filter(|trial| replayed.binary_search(trial).is_err());
        let to_do = Mutex::new(to_do);
        let writer = Mutex::new(writer);
        let has_failed = AtomicBool::new(false);

        let on_cells_done = |cells| (self.progress)(ProgressEvent::Cells(cells));
        let run_trial = |trial: u64| {
            let rows = match work.schemes_in(trial) {
                schemes if schemes == all_schemes => whole_trial_engine.run(trial, &on_cells_done)?,
                schemes => Engine::new(plan, schemes).run(trial, &on_cells_done)?,
            };
            let finished = FinishedTrial::new(TrialResults { trial, rows }, outline, self.manifest)?;
            checkpoint.add(&finished.record)?;
            locked(&writer).accept(finished)
        };
        let outcomes = rayon::broadcast(|thread| {
            while thread.index() < self.trials_at_once && !has_failed.load(Ordering::Relaxed) {
                let Some(trial) = locked(&to_do).next() else { break };
                run_trial(trial).inspect_err(|_| has_failed.store(true, Ordering::Relaxed))?;
            }
            Ok(())
        });
        outcomes.into_iter().collect::<Result<()>>()?;
        Ok(writer.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

/// A finished trial is in both the forms in which it is written.
struct FinishedTrial {
    trial: u64,
    record: Record,
    formatted: FormattedTrial,
}

impl FinishedTrial {
    fn new(results: TrialResults, outline: &Outline, manifest: &Manifest) -> Result<Self> {
        Ok(Self {
            trial: results.trial,
            record: Record::of(&results)?,
            formatted: FormattedTrial::new(results, outline, manifest),
        })
    }
}

/// An ordered writer takes finished trials in any order, and writes them in the order of their numbers.
struct OrderedWriter {
    files: TrialFiles,
    /// Only a shard has one.
    shard_file: Option<File>,
    next_trial: u64,
    waiting: BTreeMap<u64, FinishedTrial>,
}

impl OrderedWriter {
    fn create(folder: &Folder, outline: &Outline, work: &PartWork, manifest: &Manifest) -> Result<Self> {
        let files = TrialFiles::create(folder, outline, manifest, work.trial_count())?;
        let mut shard_file = None;
        if manifest.shard.is_some() {
            let file = shard_file.insert(folder.create(SHARD_FILE)?);
            Record::of(&(outline, work.trial_count()))?.append_to(file).at(SHARD_FILE)?;
        }
        Ok(Self { files, shard_file, next_trial: work.trials().start, waiting: BTreeMap::new() })
    }

    fn accept(&mut self, finished: FinishedTrial) -> Result<()> {
        self.waiting.insert(finished.trial, finished);
        while let Some(FinishedTrial { record, formatted, .. }) = self.waiting.remove(&self.next_trial) {
            if let Some(file) = &mut self.shard_file {
                record.append_to(file).at(SHARD_FILE)?;
            }
            self.files.add(formatted)?;
            self.next_trial += 1;
        }
        Ok(())
    }
}
