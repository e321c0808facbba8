//! The file that `plot --to` names. Its extension says what it holds.

use std::path::Path;

use shardlab_core::error::{Context, Result, bail};
use shardlab_lab::report::{Report, Request};
use shardlab_render::chart::{PDF_MARK, PNG_SOFTWARE, PageLayout};
use shardlab_render::{Block, Document, Layout, TextWriter};

use super::own_file;

/// Each text file starts with its line, by which the program knows a file as its own to overwrite.
const XML_MARK: &str = "<!-- Made by shardlab plot. -->";
const LATEX_MARK: &str = "% Made by shardlab plot.";

#[derive(Clone, Copy)]
enum Format {
    Svg,
    Png,
    Pdf,
    Markdown,
    Latex,
}

pub(super) struct FigureFile<'a> {
    path: &'a Path,
    format: Format,
}

impl<'a> FigureFile<'a> {
    /// Refuses an unknown extension, and a file that the program did not write.
    pub fn new(path: &'a Path) -> Result<Self> {
        let format = match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
            "svg" => Format::Svg,
            "png" => Format::Png,
            "pdf" => Format::Pdf,
            "md" => Format::Markdown,
            "tex" => Format::Latex,
            _ => bail!(
                "{}: --to must end in .pdf, .svg or .png for a chart, or .md or .tex for a table",
                path.display()
            ),
        };
        let is_own = |start: &str| match format {
            Format::Svg | Format::Markdown => start.starts_with(XML_MARK),
            Format::Latex => start.starts_with(LATEX_MARK),
            Format::Pdf => start.lines().nth(1) == Some(PDF_MARK),
            Format::Png => start.contains(&format!("Software\0{PNG_SOFTWARE}")),
        };
        own_file::check_replaceable(path, "figure", "--to", is_own).in_file(path)?;
        Ok(Self { path, format })
    }

    /// Writes the figure, and returns its caption.
    pub fn write(&self, report: &Report, request: &Request, is_bare: bool) -> Result<String> {
        let layout = if is_bare { &PageLayout::COLUMN } else { &PageLayout::PAGE };
        let (contents, caption) = match self.format {
            Format::Svg | Format::Png | Format::Pdf => {
                let figure = report.asked_chart(request)?;
                let contents = match self.format {
                    Format::Png => figure.png_in(layout)?,
                    Format::Pdf => figure.pdf_in(layout)?,
                    _ => format!("{XML_MARK}\n{}", figure.svg_in(layout)?).into_bytes(),
                };
                (contents, format!("{}. {}", figure.title, figure.subtitle))
            }
            Format::Markdown | Format::Latex => {
                let mut table = report.asked_table(request)?;
                let caption =
                    if is_bare { std::mem::take(&mut table.caption) } else { table.caption.clone() };
                (
                    self.text_of(&Document { title: String::new(), blocks: vec![Block::Table(table)] })?,
                    caption,
                )
            }
        };
        own_file::replace(self.path, &contents).in_file(self.path)?;
        Ok(caption)
    }

    fn text_of(&self, document: &Document) -> Result<Vec<u8>> {
        if matches!(self.format, Format::Latex) {
            return Ok(format!("{LATEX_MARK}\n{}", document.latex()).into_bytes());
        }
        let mut text = format!("{XML_MARK}\n").into_bytes();
        TextWriter::new(&mut text, Layout::Markdown).document(document)?;
        Ok(text)
    }
}
