//! The per-trial files as they are written, and the summary that follows from them.

use std::fs::File;
use std::io::{BufWriter, Write};

use rayon::prelude::*;

use super::observation::{Findings, Outline, Sheet};
use super::summarise::Samples;
use crate::error::{Context, Result};
use crate::results::{Folder, SUMMARY, SummaryRow};

const USUAL_ROW_BYTES: usize = 200;

/// One trial's findings, and its rows for each sheet. Making them needs no lock.
pub(super) struct Rendered {
    findings: Findings,
    text: [Vec<u8>; Sheet::ALL.len()],
}

impl Rendered {
    pub fn new(findings: Findings, outline: &Outline) -> Self {
        let rows = |sheet| findings.observations.iter().filter(|each| each.subject.sheet == sheet).count();
        let mut text = Sheet::ALL.map(|sheet| Vec::with_capacity(rows(sheet) * USUAL_ROW_BYTES));
        for observation in &findings.observations {
            observation.write(&mut text[observation.subject.sheet as usize], findings.trial, outline);
        }
        Self { findings, text }
    }
}

pub(super) struct Sheets {
    files: Vec<(Sheet, BufWriter<File>)>,
    samples: Samples,
}

impl Sheets {
    /// For rows of at most `trials` trials.
    pub fn create(folder: &Folder, outline: &Outline, trials: u64) -> Result<Self> {
        folder.check_free(outline.metrics.keys().map(|sheet| sheet.file()).chain([SUMMARY]))?;
        let mut files = Vec::new();
        for (&sheet, metrics) in &outline.metrics {
            let mut file = BufWriter::new(folder.create(sheet.file())?);
            file.write_all(&sheet.header(metrics)).at(sheet.file())?;
            files.push((sheet, file));
        }
        Ok(Self { files, samples: Samples::new(trials) })
    }

    /// Trials must come in order.
    pub fn add(&mut self, trial: Rendered) -> Result<()> {
        for (sheet, file) in &mut self.files {
            file.write_all(&trial.text[*sheet as usize]).at(sheet.file())?;
        }
        self.samples.add(trial.findings.observations);
        Ok(())
    }

    pub fn close(mut self) -> Result<Samples> {
        self.files.iter_mut().try_for_each(|(sheet, file)| file.flush().at(sheet.file()))?;
        Ok(self.samples)
    }
}

pub(super) fn write_summary(folder: &Folder, rows: &[SummaryRow]) -> Result<()> {
    let mut file = folder.create(SUMMARY)?;
    file.write_all(&SummaryRow::header()).at(SUMMARY)?;
    let format = |rows: &[SummaryRow]| {
        let mut text = Vec::with_capacity(rows.len() * USUAL_ROW_BYTES);
        rows.iter().for_each(|row| row.write(&mut text));
        text
    };
    for rows in rows.chunks(512 * rayon::current_num_threads()) {
        let parts: Vec<Vec<u8>> = rows.par_chunks(256).map(format).collect();
        parts.iter().try_for_each(|part| file.write_all(part)).at(SUMMARY)?;
    }
    Ok(())
}
