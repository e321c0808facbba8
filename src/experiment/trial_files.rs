//! The per-trial files as they are written, and the summary that follows from them.

use std::fs::File;
use std::io::{BufWriter, Write};

use rayon::prelude::*;

use super::summarise::Samples;
use super::trial_rows::{Outline, TrialResults};
use crate::error::{Context, Result};
use crate::results::{Folder, SUMMARY, SummaryRow};

/// A formatted trial is one trial's results, with their text for each file. Making it needs no lock.
pub(super) struct FormattedTrial {
    results: TrialResults,
    text_by_study: Vec<Vec<u8>>,
}

impl FormattedTrial {
    pub fn new(results: TrialResults, outline: &Outline) -> Self {
        let mut text_by_study = vec![Vec::new(); outline.studies.len()];
        for row in &results.rows {
            row.write(&mut text_by_study[row.key.study], results.trial, outline);
        }
        Self { results, text_by_study }
    }
}

/// Trial files are the open file of each study, and the values that the summary will need.
pub(super) struct TrialFiles {
    files: Vec<TrialFile>,
    samples: Samples,
}

struct TrialFile {
    name: String,
    writer: BufWriter<File>,
}

impl TrialFiles {
    /// Starts files that will hold at most `trials` trials.
    pub fn create(folder: &Folder, outline: &Outline, trials: u64) -> Result<Self> {
        folder.check_free(outline.studies.iter().map(|study| study.file.as_str()).chain([SUMMARY]))?;
        let mut files = Vec::new();
        for study in &outline.studies {
            let mut writer = BufWriter::new(folder.create(&study.file)?);
            writer.write_all(&study.header()).at(&study.file)?;
            files.push(TrialFile { name: study.file.clone(), writer });
        }
        Ok(Self { files, samples: Samples::new(trials) })
    }

    /// Trials must come in order.
    pub fn add(&mut self, trial: FormattedTrial) -> Result<()> {
        for (file, text) in self.files.iter_mut().zip(&trial.text_by_study) {
            file.writer.write_all(text).at(&file.name)?;
        }
        self.samples.add(trial.results.rows);
        Ok(())
    }

    pub fn close(mut self) -> Result<Samples> {
        for file in &mut self.files {
            file.writer.flush().at(&file.name)?;
        }
        Ok(self.samples)
    }
}

/// Rows are formatted in parallel, a few at a time, so that the text is never held whole.
pub(super) fn write_summary(folder: &Folder, rows: &[SummaryRow]) -> Result<()> {
    const ROWS_PER_TASK: usize = 256;
    let mut file = folder.create(SUMMARY)?;
    file.write_all(&SummaryRow::header()).at(SUMMARY)?;
    for rows in rows.chunks(2 * ROWS_PER_TASK * rayon::current_num_threads()) {
        let texts: Vec<Vec<u8>> = rows.par_chunks(ROWS_PER_TASK).map(format_rows).collect();
        for text in texts {
            file.write_all(&text).at(SUMMARY)?;
        }
    }
    Ok(())
}

fn format_rows(rows: &[SummaryRow]) -> Vec<u8> {
    let mut text = Vec::new();
    for row in rows {
        row.write(&mut text);
    }
    text
}
