//! Charts and the HTML page, made from stored rows or from a diagnosis.

#[cfg(feature = "cli")]
mod asked;
mod chart;
mod choose;
#[cfg(feature = "cli")]
mod copy_changes;
mod data;
#[cfg(feature = "cli")]
pub(crate) mod diagnosis;
#[cfg(feature = "cli")]
pub(crate) mod difference;
mod events;
mod findings;
mod headline;
mod load_kinds;
#[cfg(feature = "cli")]
pub(crate) mod load_tables;
#[cfg(feature = "cli")]
pub(crate) mod observed;
mod off_theory;
mod page;
#[cfg(feature = "cli")]
pub(crate) mod plan;
mod published;
mod sampling_floor;
mod scenarios;
mod scheme_styles;
mod sweep;
mod table;
#[cfg(feature = "cli")]
pub(crate) mod timeline;
#[cfg(feature = "cli")]
pub(crate) mod timings;
mod verdicts;

use rayon::prelude::*;

#[cfg(feature = "cli")]
pub(crate) use asked::{Condition, Request};
#[cfg(feature = "cli")]
pub(crate) use chart::PNG_SOFTWARE;
pub(crate) use chart::PageLayout;
pub(crate) use table::TextTable;

use crate::error::Result;
use crate::results::{ComparisonRow, Manifest, Results, Snapshot, StepRow, SummaryRow, TimeRow};
use chart::Figure;
use data::Data;

/// A report holds what the charts, tables and sentences of one results folder are made from.
pub(crate) struct Report {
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

    /// Returns the main figures, short enough for a terminal, and a note if they leave anything out.
    #[cfg(feature = "cli")]
    pub fn headline(&self) -> (TextTable, Option<String>) {
        let data = Data::new(self);
        (headline::short(&data), headline::left_out(&data))
    }

    /// Returns the differences of the headline's figures from those of the baseline, if there are any.
    #[cfg(feature = "cli")]
    pub fn differences_table(&self) -> Option<TextTable> {
        headline::short_differences(&Data::new(self))
    }

    /// Says whether there is a baseline, but no scheme has a figure that it has too.
    #[cfg(feature = "cli")]
    pub fn lacks_comparisons(&self) -> bool {
        self.manifest.experiment.baseline.is_some() && self.comparisons.is_empty()
    }

    /// Returns a table for each scenario, on the cluster of the headline.
    #[cfg(feature = "cli")]
    pub fn scenario_tables(&self) -> Vec<TextTable> {
        let data = Data::new(self);
        scenarios::Scenarios::new(&data).tables(&data, data.main_cluster())
    }

    /// Returns a table of the times on the cluster of the headline, if any were taken.
    #[cfg(feature = "cli")]
    pub fn times_table(&self) -> Option<TextTable> {
        let data = Data::new(self);
        headline::times(&data, data.main_cluster())
    }

    /// Says whether any step of a scenario is marked unsupported.
    #[cfg(feature = "cli")]
    pub fn has_unsupported_steps(&self) -> bool {
        self.steps.iter().any(|row| row.summary.statistics.is_none())
    }

    /// Counts the cells and changes that are marked unsupported.
    #[cfg(feature = "cli")]
    pub fn unsupported(&self) -> usize {
        self.rows.iter().filter(|row| row.statistics.is_none()).count()
    }

    /// Returns the name and contents of each chart, and of the page.
    pub fn draw(&self, png: bool) -> Result<Vec<(String, Vec<u8>)>> {
        let data = Data::new(self);
        let (figures, places) = choose::figures(&data);
        let svgs = svgs(&figures)?;
        let mut files =
            vec![(Self::PAGE.to_owned(), page::render(&data, &figures, &places, &svgs).into_bytes())];
        files.extend(chart_files(&figures, svgs, png)?);
        Ok(files)
    }
}

fn svgs(figures: &[Figure]) -> Result<Vec<String>> {
    figures.par_iter().map(Figure::svg).collect()
}

/// Returns the name and contents of each figure's SVG file, and of its PNG file if `png` is set.
fn chart_files(figures: &[Figure], svgs: Vec<String>, png: bool) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for (figure, svg) in figures.iter().zip(svgs) {
        files.push((format!("charts/{}.svg", figure.name), svg.into_bytes()));
    }
    if png {
        let images: Vec<Vec<u8>> =
            figures.par_iter().map(|figure| figure.png_in(&PageLayout::PAGE)).collect::<Result<_>>()?;
        for (figure, image) in figures.iter().zip(images) {
            files.push((format!("charts/{}.png", figure.name), image));
        }
    }
    Ok(files)
}
