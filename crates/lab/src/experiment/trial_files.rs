//! The per-trial files as they are written, and the summary that follows from them.

use std::fs::File;
use std::io::{BufWriter, Write};

use rayon::prelude::*;
use shardlab_core::error::{Context, Result};

use super::samples::Samples;
use super::trial_rows::{Outline, RowKey, StudyOutline, TrialResults};
use crate::results::{
    COMPARISON, ComparisonRow, Folder, Manifest, REPLAY_SUMMARY, REPLAY_WINDOWS, ReplayRow, Results,
    STEPS_SUMMARY, SUMMARY, StepRow, SummaryRow, SweptColumns,
};

/// A formatted trial is one trial's results, with their text for each file. Making it needs no lock.
pub(super) struct FormattedTrial {
    results: TrialResults,
    text_by_study: Vec<Vec<u8>>,
}

impl FormattedTrial {
    pub fn new(results: TrialResults, outline: &Outline, manifest: &Manifest) -> Self {
        let mut text_by_study = vec![Vec::new(); outline.studies.len()];
        let is_replay: Vec<bool> = outline.studies.iter().map(StudyOutline::is_replay).collect();
        for row in &results.rows {
            let RowKey { study, event, .. } = row.key;
            let replay = is_replay[study].then(|| outline.studies[study].replay_event(event)).flatten();
            let swept = SweptColumns::new(manifest, is_replay[study]);
            row.write(&mut text_by_study[study], results.trial, outline, replay.as_ref(), swept);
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
    pub fn create(folder: &Folder, outline: &Outline, manifest: &Manifest, trials: u64) -> Result<Self> {
        folder.check_free(outline.studies.iter().map(|study| study.file.as_str()).chain([SUMMARY]))?;
        if outline.studies.iter().any(|study| !study.steps.is_empty()) {
            folder.check_free([STEPS_SUMMARY])?;
        }
        if outline.studies.iter().any(StudyOutline::is_replay) {
            folder.check_free([REPLAY_SUMMARY, REPLAY_WINDOWS, COMPARISON])?;
        }
        let mut files = Vec::new();
        for study in &outline.studies {
            let mut writer = BufWriter::new(folder.create(&study.file)?);
            writer
                .write_all(&SweptColumns::new(manifest, study.is_replay()).header(study.header()))
                .at(&study.file)?;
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

pub(super) fn write_summaries(folder: &Folder, manifest: &Manifest, results: &Results) -> Result<()> {
    let swept = SweptColumns::new(manifest, false);
    write_rows(folder, SUMMARY, &swept.header(SummaryRow::header()), &results.summary, |row, out| {
        row.write(out);
        swept.append(out, &row.cell, None);
    })?;
    write_rows(folder, STEPS_SUMMARY, &swept.header(StepRow::header()), &results.steps, |row, out| {
        row.write(out);
        swept.append(out, &row.summary.cell, None);
    })?;
    let has_runs = !results.replays.is_empty();
    let swept = SweptColumns::new(manifest, has_runs);
    for (name, rows) in [(REPLAY_SUMMARY, &results.replays), (REPLAY_WINDOWS, &results.windows)] {
        write_rows(
            folder,
            name,
            &swept.header(ReplayRow::header(name == REPLAY_WINDOWS)),
            rows,
            |row, out| {
                row.write(out);
                swept.append(out, &row.summary.cell, Some(&row.run));
            },
        )?;
    }
    write_rows(
        folder,
        COMPARISON,
        &swept.header(ComparisonRow::header(has_runs)),
        &results.comparisons,
        |row, out| {
            row.write(out, has_runs);
            swept.append(out, &row.cell, row.run.as_ref());
        },
    )
}

/// Rows are formatted in parallel, a few at a time, so that the text is never held whole. With no rows there is no file.
fn write_rows<Row: Sync>(
    folder: &Folder,
    name: &str,
    header: &[u8],
    rows: &[Row],
    write: impl Fn(&Row, &mut Vec<u8>) + Sync,
) -> Result<()> {
    const ROWS_PER_TASK: usize = 256;
    const USUAL_ROW_BYTES: usize = 200;
    if rows.is_empty() {
        return Ok(());
    }
    let format_rows = |rows: &[Row]| {
        let mut text = Vec::with_capacity(rows.len() * USUAL_ROW_BYTES);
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
