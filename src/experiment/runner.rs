//! Runs the trials in parallel and streams their rows to disk in order.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::Plan;
use super::engine::Engine;
use super::observation::{Observation, Sheet};
use super::summarise::Samples;
use crate::error::{Context, Result};
use crate::results::{Folder, SUMMARY, SummaryRow};

/// Hears how many more cells are done; a run has the plan's cells times its trials.
pub(crate) type Progress<'a> = &'a (dyn Fn(u64) + Sync);

/// Writes the per-trial files and the summary into `folder`, and returns the summary.
pub(crate) fn execute(plan: &Plan, folder: &Folder, progress: Progress) -> Result<Vec<SummaryRow>> {
    plan.row_count()?;
    folder.check_free(Sheet::ALL.map(Sheet::file).into_iter().chain([SUMMARY]))?;
    let cells = plan.cells();
    let changes: Vec<Arc<str>> = plan.changes.iter().map(|change| change.to_string().into()).collect();
    let engine = Engine::new(plan);
    let sink = Mutex::new(Sink::new(folder)?);

    // The bridge hands out trials in order, so few finished ones ever wait for their turn.
    (0..plan.recipe.trials).par_bridge().try_for_each(|index| {
        let observations = engine.run(index, progress)?;
        let mut text = Sheet::ALL.map(|_| Vec::new());
        for observation in &observations {
            let subject = observation.subject;
            observation.write(&mut text[subject.sheet as usize], &cells[subject.cell], index, &changes);
        }
        sink.lock().unwrap_or_else(PoisonError::into_inner).accept(index, Finished { observations, text })
    })?;

    let samples = sink.into_inner().unwrap_or_else(PoisonError::into_inner).samples;
    let rows = samples.summarise(plan, &cells, &changes);
    let mut file = folder.create(SUMMARY)?;
    let format = |rows: &[SummaryRow]| {
        let mut text = Vec::new();
        rows.iter().for_each(|row| row.write(&mut text));
        text
    };
    let parts: Vec<Vec<u8>> = rows.par_chunks(512).map(format).collect();
    [SummaryRow::header()].iter().chain(&parts).try_for_each(|part| file.write_all(part)).at(SUMMARY)?;
    Ok(rows)
}

struct Finished {
    observations: Vec<Observation>,
    /// The rows of each sheet.
    text: [Vec<u8>; Sheet::ALL.len()],
}

/// Takes finished trials in any order, and passes them on in trial order.
struct Sink {
    files: Vec<(Sheet, File)>,
    samples: Samples,
    next: u64,
    waiting: BTreeMap<u64, Finished>,
}

impl Sink {
    fn new(folder: &Folder) -> Result<Self> {
        let start = |sheet: Sheet| {
            let mut file = folder.create(sheet.file())?;
            file.write_all(&sheet.header()).at(sheet.file())?;
            Ok((sheet, file))
        };
        let files = Sheet::ALL.into_iter().map(start).collect::<Result<_>>()?;
        Ok(Self { files, samples: Samples::default(), next: 0, waiting: BTreeMap::new() })
    }

    fn accept(&mut self, index: u64, trial: Finished) -> Result<()> {
        self.waiting.insert(index, trial);
        while let Some(trial) = self.waiting.remove(&self.next) {
            for (sheet, file) in &mut self.files {
                file.write_all(&trial.text[*sheet as usize]).at(sheet.file())?;
            }
            trial.observations.into_iter().for_each(|observation| self.samples.add(observation));
            self.next += 1;
        }
        Ok(())
    }
}
