//! The charts, tables and page of a results folder, made from its rows alone.

mod asked;
mod choose;
mod data;
mod events;
mod findings;
mod headline;
mod legends;
mod load_kinds;
mod off_theory;
mod page;
mod published;
mod replays;
mod sampling_floor;
mod scenarios;
mod scheme_styles;
mod sweep;
mod verdicts;

use rayon::prelude::*;
use shardlab_core::error::Result;
use shardlab_core::notice::Notices;
use shardlab_core::text::counted;
use shardlab_render::chart::{Figure, PageLayout};
use shardlab_render::{Block, Document};

pub use self::asked::{AxisRequest, Condition, Rename, Request};
use self::data::Data;
use crate::results::{ComparisonRow, Manifest, ReplayRow, Results, Snapshot, StepRow, SummaryRow, TimeRow};

const MOST_RUNS_ON_A_TERMINAL: usize = 24;

/// A report holds what the charts, tables and sentences of one results folder are made from.
pub struct Report {
    pub manifest: Manifest,
    rows: Vec<SummaryRow>,
    steps: Vec<StepRow>,
    replays: Vec<ReplayRow>,
    windows: Vec<ReplayRow>,
    comparisons: Vec<ComparisonRow>,
    times: Vec<TimeRow>,
    snapshot: Snapshot,
}

impl Report {
    pub const PAGE: &str = "report.html";

    /// The summary must not be empty.
    pub fn new(manifest: Manifest, results: Results) -> Self {
        let Results { summary, steps, replays, windows, comparisons, times, snapshot, .. } = results;
        Self { manifest, rows: summary, steps, replays, windows, comparisons, times, snapshot }
    }

    /// Says whether a file of a results folder is one that [`Report::draw`] makes.
    pub fn is_drawn(name: &str) -> bool {
        name == Self::PAGE || name.starts_with("charts/")
    }

    /// Returns the main figures, short enough for a terminal.
    pub fn headline(&self) -> Document {
        let data = Data::new(self);
        let mut table = headline::short(&data);
        table.caption = format!("{}: {}", self.manifest.experiment.name, table.caption);
        let has_notes = table.has_starred_figures || table.rows.iter().flatten().any(|entry| entry == "n/a");
        let mut document = Document::default();
        document.push(Block::Table(table));
        if has_notes {
            document.push(Block::List("Marked with * or n/a", page::notes(&data)));
        }
        document.push_each(Block::Table, headline::short_differences(&data));
        document.push_each(Block::Table, scenarios::Scenarios::new(&data).tables(&data, data.main_cluster()));
        document.push_each(Block::Table, headline::times(&data, data.main_cluster()));
        document.push_each(Block::Line, headline::left_out(&data));
        if let Some(replays) = replays::Replays::new(&data) {
            document.push(Block::Table(replays.main_table(MOST_RUNS_ON_A_TERMINAL)));
            document.push(Block::List("", replays.sentences()));
        }
        document.push_each(Block::Table, published::table(&data));
        document.push(Block::List("", published::notes(&data)));
        document.push(Block::List("Far from theory", off_theory::sentences(&data)));
        document
    }

    /// Warns of what the run could not measure.
    pub fn notices(&self) -> Notices {
        let mut notices = Notices::default();
        let unsupported = self.rows.iter().filter(|row| row.statistics.is_none()).count();
        if unsupported > 0 {
            let cells = counted(unsupported as u64, "cell");
            notices
                .warn(format_args!("{cells} marked unsupported; the `note` column of summary.csv says why"));
        }
        let unsupported = self.replays.iter().filter(|row| row.summary.statistics.is_none()).count();
        if unsupported > 0 {
            let runs = counted(unsupported as u64, "run");
            notices.warn(format_args!(
                "{runs} marked unsupported; the `note` column of replay-summary.csv says why"
            ));
        }
        if self.steps.iter().any(|row| row.summary.statistics.is_none()) {
            notices.warn(
                "some scheme could not finish a scenario; the `note` column of steps-summary.csv says why",
            );
        }
        if self.manifest.experiment.baseline.is_some() && self.comparisons.is_empty() {
            notices
                .warn("there is no comparison.csv, as the baseline or all the other schemes are unsupported");
        }
        notices
    }

    /// Returns the name and contents of each chart, and of the page.
    pub fn draw(&self, png: bool) -> Result<Vec<(String, Vec<u8>)>> {
        let data = Data::new(self);
        let (figures, places) = choose::figures(&data);
        let svgs: Vec<String> = figures.par_iter().map(Figure::svg).collect::<Result<_>>()?;
        let page = page::document(&data, &figures, &places, &svgs).html()?;
        let mut files = vec![(Self::PAGE.to_owned(), page.into_bytes())];
        for (figure, svg) in figures.iter().zip(svgs) {
            files.push((format!("charts/{}.svg", figure.name), svg.into_bytes()));
        }
        if png {
            let draw = |figure: &Figure| {
                Ok((format!("charts/{}.png", figure.name), figure.png_in(&PageLayout::PAGE)?))
            };
            files.extend(figures.par_iter().map(draw).collect::<Result<Vec<_>>>()?);
        }
        Ok(files)
    }
}
