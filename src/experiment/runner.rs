//! Runs the trials in parallel and streams their rows to disk in order.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::checkpoint::Checkpoint;
use super::engine::Engine;
use super::expected::expectations;
use super::journal::Record;
use super::merge::PAYLOAD;
use super::observation::{Findings, Outline};
use super::sheets::{Rendered, Sheets, write_summary};
use super::{Plan, Share, snapshot};
use crate::error::{Context, Result};
use crate::results::{Folder, Manifest, Snapshot, SummaryRow};
use crate::workload::{Weighting, Workload};

/// What a run tells of itself as it goes.
pub(crate) enum ProgressEvent {
    /// This many more cells are done.
    Cells(u64),
    /// It carries on after this many trials that an earlier run finished.
    Resumed(u64),
}

pub(crate) type Progress<'a> = &'a (dyn Fn(ProgressEvent) + Sync);

/// A run of a plan, or of the shard that its manifest names, on the current thread pool.
pub(crate) struct Runner<'a> {
    pub plan: &'a Plan,
    pub manifest: &'a Manifest,
    pub folder: &'a Folder,
    pub trials_at_once: usize,
    pub resumes: bool,
    pub progress: Progress<'a>,
}

impl Runner<'_> {
    /// Writes the CSV files, and returns those that charts are drawn from. A shard has no summary.
    pub fn execute(&self) -> Result<(Vec<SummaryRow>, Snapshot)> {
        let Self { plan, manifest, folder, .. } = *self;
        let (outline, share) = (plan.outline(), Share::new(plan, manifest.shard));
        let mut sink = Sink {
            sheets: Sheets::create(folder, &outline, share.trial_count())?,
            payload: manifest.shard.map(|_| folder.create(PAYLOAD)).transpose()?,
            next: share.trials().start,
            waiting: BTreeMap::new(),
        };
        sink.store(|| Record::of(&(&outline, share.trial_count())))?;

        let mut replayed = 0;
        let replay = |findings: Findings| {
            (self.progress)(ProgressEvent::Cells(
                (share.layouts_in(findings.trial).len() * plan.workloads.len()) as u64,
            ));
            replayed += 1;
            sink.accept(findings.trial, Record::of(&findings)?, Rendered::new(findings, &outline))
        };
        let checkpoint = if self.resumes {
            Checkpoint::resume(&folder.checkpoint(), manifest, &outline, replay)?
        } else {
            Checkpoint::start(&folder.checkpoint(), manifest, &outline)?
        };
        if replayed > 0 {
            (self.progress)(ProgressEvent::Resumed(replayed));
        }
        let is_first = manifest.shard.is_none_or(|shard| shard.index == 1);
        let snapshot = if is_first { snapshot::take(plan, &outline.cells)? } else { Snapshot::default() };
        snapshot.write(folder)?;

        let Sink { sheets, payload, .. } = self.run_trials(&outline, &share, &checkpoint, sink)?;
        let samples = sheets.close()?;
        let expectations = expectations(plan, &outline, &samples.subjects());
        if let Some(mut payload) = payload {
            Record::of(&expectations)?.append_to(&mut payload).at(PAYLOAD)?;
            return Ok((Vec::new(), snapshot));
        }
        let rows = samples.summarise(&outline, &expectations);
        write_summary(folder, &rows).map(|()| (rows, snapshot))
    }

    /// Some threads take trials in turn, so few finished ones ever wait. The others help them.
    fn run_trials(
        &self,
        outline: &Outline,
        share: &Share,
        checkpoint: &Checkpoint,
        sink: Sink,
    ) -> Result<Sink> {
        let plan = self.plan;
        plan.workloads.iter().flat_map(Workload::weightings).for_each(Weighting::prepare);
        let (all_layouts, replayed) = (0..plan.layouts.len(), Vec::from_iter(sink.waiting.keys().copied()));
        let engine = Engine::new(plan, all_layouts.clone());
        let to_do = Mutex::new(
            (sink.next..share.trials().end).filter(|trial| replayed.binary_search(trial).is_err()),
        );
        let (sink, has_failed) = (Mutex::new(sink), AtomicBool::new(false));

        let done = |cells| (self.progress)(ProgressEvent::Cells(cells));
        let run = |trial: u64| {
            let observations = match share.layouts_in(trial) {
                layouts if layouts == all_layouts => engine.run(trial, &done)?,
                layouts => Engine::new(plan, layouts).run(trial, &done)?,
            };
            let findings = Findings { trial, observations };
            let record = Record::of(&findings)?;
            checkpoint.add(&record)?;
            let rendered = Rendered::new(findings, outline);
            locked(&sink).accept(trial, record, rendered)
        };
        let outcomes = rayon::broadcast(|thread| {
            let goes_on = || thread.index() < self.trials_at_once && !has_failed.load(Ordering::Relaxed);
            let mut trials = std::iter::from_fn(|| goes_on().then(|| locked(&to_do).next()).flatten());
            trials.try_for_each(run).inspect_err(|_| has_failed.store(true, Ordering::Relaxed))
        });
        outcomes.into_iter().collect::<Result<()>>()?;
        Ok(sink.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes finished trials in any order, and passes them on in trial order.
struct Sink {
    sheets: Sheets,
    /// Only a shard has one.
    payload: Option<File>,
    next: u64,
    waiting: BTreeMap<u64, (Record, Rendered)>,
}

impl Sink {
    fn accept(&mut self, trial: u64, record: Record, rendered: Rendered) -> Result<()> {
        self.waiting.insert(trial, (record, rendered));
        while let Some((record, rendered)) = self.waiting.remove(&self.next) {
            self.store(|| Ok(record))?;
            self.sheets.add(rendered)?;
            self.next += 1;
        }
        Ok(())
    }

    fn store(&mut self, record: impl FnOnce() -> Result<Record>) -> Result<()> {
        self.payload.as_mut().map_or(Ok(()), |file| record()?.append_to(file).at(PAYLOAD))
    }
}
