//! A document as LaTeX, in which the user's own text stays text. It needs no package.

use shardlab_core::text::printable;

use crate::document::{Block, Document};
use crate::table::TextTable;

impl Document {
    /// Returns a part of a paper's body. A table with no caption is a bare `tabular`.
    pub fn latex(&self) -> String {
        let mut lines = Vec::new();
        for block in &self.blocks {
            match block {
                Block::Paragraph(text) | Block::Line(text) => lines.extend([escaped(text), String::new()]),
                Block::Table(table) if table.caption.is_empty() => lines.extend(tabular(table)),
                Block::Table(table) => lines.extend(captioned(table)),
                Block::List(heading, items) if !items.is_empty() => {
                    lines.extend([escaped(heading), r"\begin{itemize}".to_owned()]);
                    lines.extend(items.iter().map(|item| format!(r"\item {}", escaped(item))));
                    lines.push(r"\end{itemize}".to_owned());
                }
                _ => {}
            }
        }
        lines.join("\n") + "\n"
    }
}

fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for character in printable(text).chars() {
        match character {
            '#' | '$' | '%' | '&' | '_' | '{' | '}' => safe.extend(['\\', character]),
            // After the end of a row these would be read as its arguments, and two hyphens as a dash.
            '[' | ']' | '*' => safe.extend(['{', character, '}']),
            '-' if safe.ends_with('-') => safe += "{}-",
            '\\' => safe += r"\textbackslash{}",
            '^' => safe += r"\textasciicircum{}",
            '~' => safe += r"\textasciitilde{}",
            '<' => safe += r"\textless{}",
            '>' => safe += r"\textgreater{}",
            '|' => safe += r"\textbar{}",
            '`' => safe += r"\textasciigrave{}",
            '±' => safe += r"$\pm$",
            '²' => safe += "$^2$",
            _ => safe.push(character),
        }
    }
    safe
}

fn row(cells: &[String]) -> String {
    format!(r"{} \\", cells.iter().map(|cell| escaped(cell)).collect::<Vec<_>>().join(" & "))
}

/// Returns the lines of a `tabular`.
fn tabular(table: &TextTable) -> Vec<String> {
    let alignments = "l".repeat(table.text_columns) + &"r".repeat(table.headings.len() - table.text_columns);
    let rule = || r"\hline".to_owned();
    let mut lines =
        vec![format!(r"\begin{{tabular}}{{{alignments}}}"), rule(), row(&table.one_line_headings()), rule()];
    lines.extend(table.rows.iter().map(|cells| row(cells)));
    lines.extend([rule(), r"\end{tabular}".to_owned()]);
    lines
}

/// Returns the lines of a floating table with its caption.
fn captioned(table: &TextTable) -> Vec<String> {
    let mut lines = vec![r"\begin{table}".to_owned(), r"\centering".to_owned()];
    lines.push(format!(r"\caption{{{}}}", escaped(&table.caption)));
    // The standard classes leave no space below a caption.
    lines.push(r"\smallskip".to_owned());
    lines.extend(tabular(table));
    lines.push(r"\end{table}".to_owned());
    lines
}

#[test]
fn a_name_cannot_end_a_cell_or_run_a_command() {
    let cells = ["[a&b]", r"\input{x}", "5% ± 1", "a_b--c\n"].map(str::to_owned);
    assert_eq!(
        row(&cells),
        r"{[}a\&b{]} & \textbackslash{}input\{x\} & 5\% $\pm$ 1 & a\_b-{}-c\textbackslash{}n \\"
    );
}
