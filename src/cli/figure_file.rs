//! The file that `plot --to` names. Its extension says what it holds.

use std::path::Path;

use super::{latex, markdown, own_file};
use crate::error::{Context, Result, bail};
use crate::report::{PNG_SOFTWARE, PageLayout, Report, Request, TextTable};

/// Each text file starts with its line, by which the program knows a file as its own to overwrite.
const XML_MARK: &str = "<!-- Made by shardlab plot. -->";
const LATEX_MARK: &str = "% Made by shardlab plot.";

#[derive(Clone, Copy)]
enum Format {
    Svg,
    Png,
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
            "md" => Format::Markdown,
            "tex" => Format::Latex,
            _ => bail!(
                "{}: --to must end in .svg or .png for a chart, or .md or .tex for a table. \
                 For a PDF, write an SVG and run: rsvg-convert -f pdf -o FILE.pdf FILE.svg",
                path.display()
            ),
        };
        let is_own = |start: &str| match format {
            Format::Svg | Format::Markdown => start.starts_with(XML_MARK),
            Format::Latex => start.starts_with(LATEX_MARK),
            Format::Png => start.contains(&format!("Software\0{PNG_SOFTWARE}")),
        };
        own_file::check_replaceable(path, "figure", "--to", is_own).in_file(path)?;
        Ok(Self { path, format })
    }

    /// Writes the figure, and returns its caption.
    pub fn write(&self, report: &Report, request: &Request, is_bare: bool) -> Result<String> {
        let layout = if is_bare { &PageLayout::COLUMN } else { &PageLayout::PAGE };
        let (contents, caption) = match self.format {
            Format::Svg | Format::Png => {
                let figure = report.asked_chart(request)?;
                let contents = match self.format {
                    Format::Png => figure.png_in(layout)?,
                    _ => format!("{XML_MARK}\n{}", figure.svg_in(layout)?).into_bytes(),
                };
                (contents, format!("{}. {}", figure.title, figure.subtitle))
            }
            Format::Markdown | Format::Latex => {
                let table = report.asked_table(request)?;
                let (mark, lines) = match self.format {
                    Format::Latex if is_bare => (LATEX_MARK, latex::tabular(&table)),
                    Format::Latex => (LATEX_MARK, latex::captioned(&table)),
                    _ => (XML_MARK, markdown_lines(&table, is_bare)),
                };
                (format!("{mark}\n{}\n", lines.join("\n")).into_bytes(), table.caption)
            }
        };
        own_file::replace(self.path, &contents).in_file(self.path)?;
        Ok(caption)
    }
}

fn markdown_lines(table: &TextTable, is_bare: bool) -> Vec<String> {
    let mut lines = vec![String::new()];
    if !is_bare {
        lines.extend([markdown::escaped(&table.caption), String::new()]);
    }
    lines.push(markdown::row(&table.one_line_headings()));
    lines.push(markdown::rule(table.headings.len(), table.text_columns));
    lines.extend(table.rows.iter().map(|cells| markdown::row(cells)));
    lines
}
