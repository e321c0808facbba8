//! Runs the trials in parallel and streams their rows to disk in order.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::engine::Engine;
use super::observation::{Event, Labels, Observation, Sheet};
use super::summarise::Samples;
use super::{Plan, snapshot};
use crate::error::{Context, Result};
use crate::results::{Folder, SUMMARY, Snapshot, SummaryRow};

/// Hears how many more cells are done; a run has the plan's cells times its trials.
pub(crate) type Progress<'a> = &'a (dyn Fn(u64) + Sync);

/// Writes the CSV files into `folder`, and returns those that charts are drawn from.
pub(crate) fn execute(
    plan: &Plan,
    folder: &Folder,
    progress: Progress,
) -> Result<(Vec<SummaryRow>, Snapshot)> {
    plan.row_count()?;
    let sheets: Vec<Sheet> = Sheet::ALL.into_iter().filter(|sheet| sheet.is_used(&plan.studies)).collect();
    folder.check_free(sheets.iter().map(|sheet| sheet.file()).chain([SUMMARY]))?;
    let cells = plan.cells();
    let snapshot = snapshot::take(plan, &cells)?;
    snapshot.write(folder)?;
    let labels: Labels = plan
        .events()
        .into_iter()
        .chain([Event::None])
        .map(|event| (event, plan.label(event).into()))
        .collect();
    let engine = Engine::new(plan);
    let sink = Mutex::new(Sink::new(folder, plan, sheets)?);

    // The bridge hands out trials in order, so few finished ones ever wait for their turn.
    (0..plan.recipe.trials).par_bridge().try_for_each(|index| {
        let observations = engine.run(index, progress)?;
        let mut text = Sheet::ALL.map(|_| Vec::new());
        for observation in &observations {
            let subject = observation.subject;
            observation.write(&mut text[subject.sheet as usize], &cells[subject.cell], index, &labels);
        }
        sink.lock().unwrap_or_else(PoisonError::into_inner).accept(index, Finished { observations, text })
    })?;

    let samples = sink.into_inner().unwrap_or_else(PoisonError::into_inner).samples;
    let rows = samples.summarise(plan, &cells, &labels);
    let mut file = folder.create(SUMMARY)?;
    let format = |rows: &[SummaryRow]| {
        let mut text = Vec::new();
        rows.iter().for_each(|row| row.write(&mut text));
        text
    };
    let parts: Vec<Vec<u8>> = rows.par_chunks(512).map(format).collect();
    [SummaryRow::header()].iter().chain(&parts).try_for_each(|part| file.write_all(part)).at(SUMMARY)?;
    Ok((rows, snapshot))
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
    fn new(folder: &Folder, plan: &Plan, sheets: Vec<Sheet>) -> Result<Self> {
        let start = |sheet: Sheet| {
            let mut file = folder.create(sheet.file())?;
            file.write_all(&sheet.header(&plan.studies)).at(sheet.file())?;
            Ok((sheet, file))
        };
        let files = sheets.into_iter().map(start).collect::<Result<_>>()?;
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
