//! Charts and the HTML page, made from stored rows or from a diagnosis.

mod chart;
mod choose;
mod data;
#[cfg(feature = "cli")]
pub(crate) mod diagnosis;
mod findings;
mod headline;
mod page;
mod published;
mod sweep;
mod table;
pub(crate) mod timings;

use rayon::prelude::*;

pub(crate) use table::TextTable;

use crate::error::Result;
use crate::results::{Manifest, Snapshot, SummaryRow};
use data::Data;

/// All that a results folder tells.
pub(crate) struct Report {
    pub manifest: Manifest,
    rows: Vec<SummaryRow>,
    snapshot: Snapshot,
}

impl Report {
    pub const PAGE: &str = "report.html";

    /// `rows` must not be empty.
    pub fn new(manifest: Manifest, rows: Vec<SummaryRow>, snapshot: Snapshot) -> Self {
        Self { manifest, rows, snapshot }
    }

    /// Whether a file of a results folder is one that [`Report::draw`] makes.
    pub fn is_drawn(name: &str) -> bool {
        name == Self::PAGE || name.starts_with("charts/")
    }

    /// The main figures, short enough for a terminal, and a note if they leave clusters or workloads out.
    pub fn headline(&self) -> (TextTable, Option<String>) {
        let data = Data::new(self);
        (headline::short(&data), headline::left_out(&data))
    }

    /// How many cells or changes are marked unsupported.
    pub fn unsupported(&self) -> usize {
        self.rows.iter().filter(|row| row.statistics.is_none()).count()
    }

    /// The name and contents of each chart, and of the page.
    pub fn draw(&self, png: bool) -> Result<Vec<(String, Vec<u8>)>> {
        let data = Data::new(self);
        let figures = choose::figures(&data);
        let svgs: Vec<String> = figures.par_iter().map(chart::Figure::svg).collect::<Result<_>>()?;
        let page = (Self::PAGE.to_owned(), page::render(&data, &figures, &svgs).into_bytes());
        Ok([page].into_iter().chain(chart_files(&figures, svgs, png)?).collect())
    }
}

fn chart_files(figures: &[chart::Figure], svgs: Vec<String>, png: bool) -> Result<Vec<(String, Vec<u8>)>> {
    let named =
        |figure: &chart::Figure, extension, bytes| (format!("charts/{}.{extension}", figure.name), bytes);
    let mut files =
        Vec::from_iter(figures.iter().zip(svgs).map(|(figure, svg)| named(figure, "svg", svg.into_bytes())));
    if png {
        let pngs = figures.par_iter().map(|figure| Ok(named(figure, "png", figure.png()?)));
        files.extend(pngs.collect::<Result<Vec<_>>>()?);
    }
    Ok(files)
}
