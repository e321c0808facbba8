//! The per-trial files as they are written, and the summary that follows from them.

use std::fs::File;
use std::io::{BufWriter, Write};

use rayon::prelude::*;
use shardlab_core::error::{Context, Result};

use super::samples::Samples;
use super::trial_rows::{Outline, TrialResults};
use crate::results::{
    COMPARISON, ComparisonRow, Folder, Results, STEPS_SUMMARY, SUMMARY, StepRow, SummaryRow,
};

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
        if outline.studies.iter().any(|study| !study.steps.is_empty()) {
            folder.check_free([STEPS_SUMMARY])?;
        }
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
        self.samples.add(trial.results);
        Ok(())
    }

    pub fn close(mut self) -> Result<Samples> {
        for file in &mut self.files {
            file.writer.flush().at(&file.name)?;
        }
        Ok(self.samples)
    }
}

pub(super) fn write_summaries(folder: &Folder, results: &Results) -> Result<()> {
    write_rows(folder, SUMMARY, &SummaryRow::header(), &results.summary, SummaryRow::write)?;
    if !results.steps.is_empty() {
        write_rows(folder, STEPS_SUMMARY, &StepRow::header(), &results.steps, StepRow::write)?;
    }
    if !results.comparisons.is_empty() {
        write_rows(folder, COMPARISON, &ComparisonRow::header(), &results.comparisons, ComparisonRow::write)?;
    }
    Ok(())
}

/// Rows are formatted in parallel, a few at a time, so that the text is never held whole.
fn write_rows<Row: Sync>(
    folder: &Folder,
    name: &str,
    header: &[u8],
    rows: &[Row],
    write: fn(&Row, &mut Vec<u8>),
) -> Result<()> {
    const ROWS_PER_TASK: usize = 256;
    let format_rows = |rows: &[Row]| {
        let mut text = Vec::new();
        for row in rows {
            write(row, &mut text);
        }
        text
    };
    let mut file = folder.create(name)?;
    file.write_all(header).at(name)?;
    for rows in rows.chunks(2 * ROWS_PER_TASK * rayon::current_num_threads()) {
        let texts: Vec<Vec<u8>> = rows.par_chunks(ROWS_PER_TASK).map(format_rows).collect();
        for text in texts {
            file.write_all(&text).at(name)?;
        }
    }
    Ok(())
}
