//! The charts, tables and page of a results folder, made from its rows alone.

mod asked;
mod choose;
mod data;
mod events;
mod findings;
mod headline;
mod load_kinds;
mod off_theory;
mod page;
mod published;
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

pub use self::asked::{Condition, Request};
use self::data::Data;
use crate::results::{ComparisonRow, Manifest, Results, Snapshot, StepRow, SummaryRow, TimeRow};

/// A report holds what the charts, tables and sentences of one results folder are made from.
pub struct Report {
    pub manifest: Manifest,
    rows: Vec<SummaryRow>,
    steps: Vec<StepRow>,
    comparisons: Vec<ComparisonRow>,
    times: Vec<TimeRow>,
    snapshot: Snapshot,
}

impl Report {
    pub const PAGE: &str = "report.html";

    /// The summary must not be empty.
    pub fn new(manifest: Manifest, results: Results) -> Self {
        let Results { summary, steps, comparisons, times, snapshot, .. } = results;
        Self { manifest, rows: summary, steps, comparisons, times, snapshot }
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
        let footnote = table.has_starred_figures.then(|| "* see the `note` column of summary.csv".to_owned());
        let mut document = Document::default();
        document.push(Block::Table(table));
        document.push_each(Block::Line, footnote);
        document.push_each(Block::Table, headline::short_differences(&data));
        document.push_each(Block::Table, scenarios::Scenarios::new(&data).tables(&data, data.main_cluster()));
        document.push_each(Block::Table, headline::times(&data, data.main_cluster()));
        document.push_each(Block::Line, headline::left_out(&data));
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
