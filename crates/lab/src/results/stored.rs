//! Opens a finished results folder, and refuses one that is not as its run left it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};
use shardlab_core::error::{Context, Result, error};
use shardlab_core::files::digest_of_file;
use shardlab_core::input::decoded;

use super::reader::damaged;
use super::{
    COMPARISON, ComparisonRow, Manifest, REPLAY_SUMMARY, REPLAY_WINDOWS, ReplayRow, STEPS_SUMMARY, SUMMARY,
    Snapshot, StepRow, SummaryRow, TIMES, TimeRow, read_summary,
};

/// Results are all the rows that charts and pages are drawn from.
#[derive(Default)]
pub struct Results {
    pub summary: Vec<SummaryRow>,
    pub steps: Vec<StepRow>,
    pub replays: Vec<ReplayRow>,
    pub windows: Vec<ReplayRow>,
    pub comparisons: Vec<ComparisonRow>,
    pub times: Vec<TimeRow>,
    pub snapshot: Snapshot,
    /// The manifest lists these files, but they are not there to draw from.
    pub missing: Vec<&'static str>,
}

/// Reads the results of a whole run. Files other than the summary may be absent.
pub(crate) fn read_results(folder: &Path, manifest: &Manifest) -> Result<Results> {
    // The files are parsed first, since that can name the line that is damaged.
    let snapshot = Snapshot::read(folder, manifest)?;
    let rows = read_summary(&folder.join(SUMMARY))?;
    let drawn_from =
        Snapshot::FILES.into_iter().chain([STEPS_SUMMARY, REPLAY_SUMMARY, REPLAY_WINDOWS, COMPARISON, TIMES]);
    let listed = drawn_from.filter(|&name| manifest.files.contains(name));
    let (present, missing): (Vec<_>, Vec<_>) = listed.partition(|name| folder.join(name).exists());
    let (mut steps, mut comparisons, mut times) = (Vec::new(), Vec::new(), Vec::new());
    if present.contains(&STEPS_SUMMARY) {
        steps = StepRow::read_all(&folder.join(STEPS_SUMMARY))?;
    }
    if present.contains(&COMPARISON) {
        comparisons = ComparisonRow::read_all(&folder.join(COMPARISON))?;
    }
    if present.contains(&TIMES) {
        times = TimeRow::read_all(&folder.join(TIMES))?;
    }
    let replay_rows =
        |name| if present.contains(&name) { ReplayRow::read_all(&folder.join(name)) } else { Ok(Vec::new()) };
    let (replays, windows) = (replay_rows(REPLAY_SUMMARY)?, replay_rows(REPLAY_WINDOWS)?);
    manifest.check_whole(folder)?;
    for (name, digest) in &manifest.digests {
        let path = folder.join(name);
        if path.is_file() && digest_of_file(&path)? != *digest && digest_as_written(&path)? != *digest {
            let cause = error!("the file was cut or changed, as its SHA-256 is not the one in the manifest");
            return Err(damaged(cause)).in_file(&path);
        }
    }
    Ok(Results { summary: rows, steps, replays, windows, comparisons, times, snapshot, missing })
}

/// Says whether a folder, of a whole run or of a shard, still has all its files as they were written.
pub(crate) fn is_intact(folder: &Path, manifest: &Manifest) -> bool {
    if !manifest.files.iter().all(|name| folder.join(name).exists()) {
        return false;
    }
    if manifest.shard.is_some() {
        return matches!(manifest.first_damaged(folder), Ok(None));
    }
    read_results(folder, manifest).is_ok()
}

/// Returns the SHA-256 of a text without the byte order mark and carriage returns that Windows may add.
fn digest_as_written(path: &Path) -> Result<String> {
    let mut reader = BufReader::new(decoded(File::open(path).in_file(path)?));
    let mut digest = Sha256::new();
    let mut follows_return = false;
    loop {
        let block = reader.fill_buf().in_file(path)?;
        if block.is_empty() {
            return Ok(hex::encode(digest.finalize()));
        }
        let mut text = Vec::with_capacity(block.len() + 1);
        for &byte in block {
            if follows_return && byte != b'\n' {
                text.push(b'\r');
            }
            follows_return = byte == b'\r';
            if !follows_return {
                text.push(byte);
            }
        }
        digest.update(&text);
        let length = block.len();
        reader.consume(length);
    }
}
