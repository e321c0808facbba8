//! Tables for the eye, on a terminal or a page.

use maud::{Markup, html};

use crate::text::printable;

/// A text table holds entries that are already formatted, so a terminal and a page show the same.
pub(crate) struct TextTable {
    pub caption: String,
    /// Each heading has two lines.
    pub headings: Vec<[String; 2]>,
    pub rows: Vec<Vec<String>>,
    /// This many columns at the left are text; the others are figures.
    pub text_columns: usize,
    /// A figure is marked with `*` if its row of the summary has a note, which the reader must be told of.
    pub has_starred_figures: bool,
}

impl TextTable {
    pub fn new(
        caption: impl Into<String>,
        headings: &[&str],
        text_columns: usize,
        rows: Vec<Vec<String>>,
    ) -> Self {
        let headings = headings.iter().map(|&heading| [String::new(), heading.to_owned()]).collect();
        Self { caption: caption.into(), headings, rows, text_columns, has_starred_figures: false }
    }

    #[cfg(feature = "cli")]
    pub fn one_line_headings(&self) -> Vec<String> {
        self.headings.iter().map(|lines| lines.join(" ").trim().to_owned()).collect()
    }

    pub(super) fn markup(&self) -> Markup {
        let class = |column| (1..self.text_columns).contains(&column).then_some("text");
        html! {
            p { strong { (printable(&self.caption)) } }
            div .wide { table {
                thead { tr {
                    @for (column, [top, bottom]) in self.headings.iter().enumerate() {
                        th class=[class(column)] { (printable(top)) br; (printable(bottom)) }
                    }
                } }
                tbody { @for row in &self.rows { tr {
                    @for (column, entry) in row.iter().enumerate() {
                        td class=[class(column)] { (printable(entry)) }
                    }
                } } }
            } }
        }
    }
}
