//! Tables for the eye, on a terminal or a page.

/// A text table holds entries that are already formatted, so a terminal and a page show the same.
pub struct TextTable {
    pub caption: String,
    /// Each heading has two lines.
    pub headings: Vec<[String; 2]>,
    pub rows: Vec<Vec<String>>,
    /// This many columns at the left are text; the others are figures.
    pub text_columns: usize,
    /// A figure is marked with `*` if its row of the summary has a note, which the reader must be told of.
    pub has_starred_figures: bool,
    /// A heading, and a length for each of the first rows, which a terminal draws as bars.
    pub bars: Option<(String, Vec<f64>)>,
}

impl TextTable {
    pub fn new(
        caption: impl Into<String>,
        headings: &[&str],
        text_columns: usize,
        rows: Vec<Vec<String>>,
    ) -> Self {
        let headings = headings.iter().map(|&heading| [String::new(), heading.to_owned()]).collect();
        Self { caption: caption.into(), headings, rows, text_columns, has_starred_figures: false, bars: None }
    }

    pub fn one_line_headings(&self) -> Vec<String> {
        self.headings.iter().map(|lines| lines.join(" ").trim().to_owned()).collect()
    }
}
