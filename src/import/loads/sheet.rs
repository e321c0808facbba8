//! Cuts a table that a person typed or exported into its header and its rows.

use super::amounts::{self, Amount, Style, is_amount};
use super::columns;
use crate::error::{Context, Result, bail, error};
use crate::input::could_be_thousands;
use crate::input::delimited::{HEADER_WITHIN_ROWS, Row, is_blank_line};
use crate::text::excerpt;

/// A column with one of these headings names the nodes.
pub(super) const NAME_HEADINGS: [&str; 14] = [
    "node",
    "name",
    "host",
    "hostname",
    "server",
    "instance",
    "address",
    "broker",
    "master",
    "pod",
    "osd",
    "shard",
    "partition",
    "id",
];
pub(super) const TIME_HEADINGS: [&str; 3] = ["time", "timestamp", "date"];

pub(super) struct Line {
    pub number: usize,
    pub cells: Vec<String>,
}

impl Line {
    /// A row may leave off cells at its end.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    fn has_number(&self) -> bool {
        self.cells.iter().any(|cell| is_amount(cell))
    }

    fn has_heading(&self, known: &[&str]) -> bool {
        self.cells.iter().any(|cell| known.contains(&cell.to_lowercase().as_str()))
    }
}

/// A `Sheet` is a table whose cells are still text.
pub(super) struct Sheet {
    pub header: Option<Line>,
    pub rows: Vec<Line>,
    /// These lines above the table were passed over, though they have digits.
    pub doubtful_titles: Vec<usize>,
    /// This is `None` where spaces part the cells.
    separator: Option<u8>,
}

impl Sheet {
    pub fn new(text: &str) -> Result<Self> {
        let lines = Vec::from_iter((1..).zip(text.lines()).filter(|(_, line)| !is_decoration(line)));
        let texts = Vec::from_iter(lines.iter().map(|(_, line)| *line));
        let separator = separator_of(&texts)?;
        let has_wide_gaps = separator.is_none() && is_parted_by_wide_gaps(&texts);
        let mut rows = Vec::new();
        for (number, line) in lines {
            let mut cells = match separator {
                Some(separator) => delimited_cells(line, separator),
                None if has_wide_gaps => cells_between_wide_gaps(line),
                None => columns::cells(line),
            };
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            rows.push(Line { number, cells });
        }

        let Some(first_row) = first_row(&rows) else {
            bail!("no line has a number; give a table of node and number, or a tool's whole output");
        };
        let mut titles = Vec::from_iter(rows.drain(..first_row));
        let width = rows.iter().map(|row| row.cells.len()).min().unwrap_or(0);
        let has_digit = |cell: &String| cell.contains(|c: char| c.is_ascii_digit());
        let header = titles.pop_if(|line| {
            let is_known = line.has_heading(&NAME_HEADINGS) || line.has_heading(&TIME_HEADINGS);
            is_known && line.cells.len() >= width
                || line.cells.len() == rows[0].cells.len() && !line.cells.first().is_some_and(has_digit)
        });
        let doubtful = titles.iter().filter(|line| line.cells.iter().any(has_digit));
        Ok(Self { doubtful_titles: doubtful.map(|line| line.number).collect(), header, rows, separator })
    }

    pub fn heading(&self, column: usize) -> String {
        self.header.as_ref().map_or(String::new(), |header| header.cell(column).to_lowercase())
    }

    /// Reads some cells, each with its line. They must agree in their decimal mark and in their unit.
    pub fn amounts(&self, cells: &[(usize, &str)]) -> Result<Vec<Option<Amount>>> {
        let style = Style { decimal_mark: self.decimal_mark(cells)?, kilobyte: 1000.0 };
        let (mut amounts, mut first): (_, Option<(String, &str)>) = (Vec::new(), None);
        for &(line, cell) in cells {
            let amount = amounts::read(cell, style).at_line(line)?;
            if let Some(amount) = amount.as_ref().filter(|amount| amount.value > 0.0) {
                let (unit, first_cell) = first.get_or_insert_with(|| (amount.unit.clone(), cell));
                if *unit != amount.unit {
                    let (cell, first_cell) = (excerpt(cell), excerpt(first_cell));
                    bail!(
                        "line {line}: `{cell}` cannot be compared with `{first_cell}`; give all in one kind of unit"
                    );
                }
            }
            amounts.push(amount);
        }
        Ok(amounts)
    }

    /// Where no cell shows the mark, a guess is harmless only if all cells are written alike.
    fn decimal_mark(&self, cells: &[(usize, &str)]) -> Result<char> {
        if let Some(mark) = Style::decimal_mark_of(cells.iter().map(|&(_, cell)| cell)) {
            return Ok(mark);
        }
        let has_plain_number =
            cells.iter().any(|(_, cell)| cell.parse::<u64>().is_ok_and(|number| number > 0));
        let is_doubtful = |cell: &str| match self.separator {
            Some(b',') => false,
            Some(b';') => could_be_thousands(cell, '.') || could_be_thousands(cell, ','),
            _ => could_be_thousands(cell, '.'),
        };
        match cells.iter().find(|(_, cell)| has_plain_number && is_doubtful(cell)) {
            Some((line, cell)) => {
                let plain = cell.replace(['.', ','], "");
                Err(error!("`{cell}` could be thousands or a fraction; write {plain} or {cell}0")
                    .at_line(line))
            }
            None => Ok('.'),
        }
    }
}

/// Whether a line is blank, a rule, a comment, a pasted prompt, or a spreadsheet's note of its separator.
fn is_decoration(line: &str) -> bool {
    let line = line.trim();
    let first_word = line.split(' ').next().unwrap_or_default();
    let is_prompt = ["$", "#", ">", "%", "❯"].contains(&first_word)
        || first_word.ends_with(['$', '#', '>']) && first_word.contains(['@', ':'])
        || line.starts_with('[') && line.contains('@') && (line.contains("]$") || line.contains("]#"));
    let is_rule = line.len() > 2 && line.chars().all(|c| "-=+|: ".contains(c));
    is_blank_line(line.as_bytes())
        || is_prompt
        || is_rule
        || line.starts_with("```")
        || line.starts_with("sep=")
}

fn separator_of(lines: &[&str]) -> Result<Option<u8>> {
    let with_digits = Vec::from_iter(
        lines.iter().map(|line| line.trim()).filter(|line| line.contains(|c: char| c.is_ascii_digit())),
    );
    let mostly = |test: &dyn Fn(&str) -> bool| {
        2 * with_digits.iter().filter(|line| test(line)).count() > with_digits.len()
    };
    let splits = |line: &str, separator| Row::of_line(line.as_bytes(), separator).width() > 1;
    if let Some(separator) =
        [b'\t', b';', b'|'].into_iter().find(|&separator| mostly(&|line| splits(line, separator)))
    {
        return Ok(Some(separator));
    }
    if !mostly(&|line| splits(line, b',') || line.starts_with('"')) {
        return Ok(None);
    }
    // The commas may be inside numbers, which spaces part from their names.
    let has_header =
        lines.iter().any(|line| line.contains(',') && !line.contains(|c: char| c.is_ascii_digit()));
    let first_word = |line: &str| line.split_whitespace().next().map(str::to_owned);
    let is_spaced = |line: &str| matches!(&columns::cells(line)[..], [name, rest @ ..] if !name.contains(',') && !rest.is_empty() && rest.iter().all(|cell| is_amount(cell) && !cell.ends_with(',')));
    let names_differ = with_digits.windows(2).all(|pair| first_word(pair[0]) != first_word(pair[1]));
    if !has_header && names_differ && mostly(&is_spaced) {
        return Ok(None);
    }
    if has_header || with_digits.len() < 2 || !with_digits.iter().all(|line| is_amount(line)) {
        return Ok(Some(b','));
    }
    // Each line is one number, unless all have one comma and so could be a node and its number too.
    if with_digits.iter().all(|line| line.matches(',').count() == 1) {
        bail!(
            "`{}` could be one number, or a node and its number; remove the commas, or add the header `node,load`",
            excerpt(with_digits[0])
        );
    }
    Ok(None)
}

fn delimited_cells(line: &str, separator: u8) -> Vec<String> {
    // A table in Markdown has bars at its edges too.
    let line = if separator == b'|' { line.trim().trim_matches('|') } else { line };
    let row = Row::of_line(line.as_bytes(), separator);
    row.cells().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect()
}

fn cells_between_wide_gaps(line: &str) -> Vec<String> {
    line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).map(str::to_owned).collect()
}

/// Whether every row has as many gaps of two spaces or more. Names and headings may then hold single ones.
fn is_parted_by_wide_gaps(lines: &[&str]) -> bool {
    let rows = Vec::from_iter(
        lines.iter().map(|line| cells_between_wide_gaps(line)).skip_while(|cells| cells.len() < 2),
    );
    let has_two_numbers = |cell: &String| {
        columns::cells(cell).iter().filter(|word| is_amount(word)).count() > 1 && !is_amount(cell)
    };
    rows.len() + 1 >= lines.len().max(3)
        && rows.iter().all(|cells| cells.len() == rows[0].len() && !cells.iter().any(has_two_numbers))
}

/// Returns where the rows start: under a header that is known as one, or else at the first line like the last.
fn first_row(lines: &[Line]) -> Option<usize> {
    let last = lines.iter().rfind(|line| line.has_number())?;
    let is_header = |line: &Line| {
        let starts_with_time =
            line.cells.first().is_some_and(|cell| TIME_HEADINGS.contains(&cell.to_lowercase().as_str()));
        let is_of_nodes = line.has_heading(&NAME_HEADINGS) && !line.has_number();
        (starts_with_time || is_of_nodes) && line.cells.len() >= last.cells.len() && line.number < last.number
    };
    let top = &lines[..lines.len().min(HEADER_WITHIN_ROWS)];
    let is_row = |line: &Line| line.has_number() && line.cells.len() == last.cells.len();
    let first = top.iter().position(is_row).unwrap_or(0);
    // A title may end in a number, but several such lines are rows.
    Some(top.iter().take(first + 2).rposition(is_header).map_or(first, |header| header + 1))
}
