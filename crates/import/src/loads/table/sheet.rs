//! A table's header and its rows, while the cells are still text.

use std::ops::Range;

use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::input::could_be_thousands;
use shardlab_core::input::delimited::HEADER_WITHIN_ROWS;
use shardlab_core::text::excerpt;

use super::headings::{Heading, is_only_a_name};
use super::lines::{Line, Lines, Separator};
use super::totals;
use crate::loads::amounts::{self, Amount, Style, is_amount};

pub(super) struct Sheet {
    header: Option<Line>,
    pub rows: Vec<Line>,
    pub width: usize,
    pub separator: Separator,
    pub warnings: Vec<String>,
}

impl Sheet {
    pub fn new(text: &str) -> Result<Self> {
        let Lines { lines: mut rows, separator, mut warnings } = Lines::of(text)?;
        let Some(width) = usual_width(&rows) else {
            bail!("no line has a number; give a table of node and number, or a tool's whole output");
        };
        let mut titles: Vec<Line> = rows.drain(..first_row(&rows, width)).collect();
        let header = titles.pop_if(|line| could_be_header(line, width));
        for title in titles.iter().filter(|title| title.text.contains(|c: char| c.is_ascii_digit())) {
            warnings.push(format!("line {} is taken for a title, and is not read", title.number));
        }
        // One line of numbers is a list of them.
        if let ([only], None) = (&rows[..], &header)
            && only.cells.iter().all(|cell| is_amount(cell))
        {
            rows = only.cells.iter().map(|cell| Line { cells: vec![cell.clone()], ..only.clone() }).collect();
            return Ok(Self { header, rows, width: 1, separator, warnings });
        }
        let width = header.as_ref().map_or(width, |header| header.cells.len());
        Ok(Self { header, rows, width, separator, warnings })
    }

    pub fn has_header(&self) -> bool {
        self.header.is_some()
    }

    pub fn written_heading(&self, column: usize) -> &str {
        self.header.as_ref().map_or("", |header| header.cell(column))
    }

    /// Returns the heading in lower case. It is empty if there is none.
    pub fn heading(&self, column: usize) -> String {
        self.written_heading(column).to_lowercase()
    }

    pub fn column(&self, heading: &str) -> Option<usize> {
        (0..self.width).find(|&column| self.heading(column) == heading.trim().to_lowercase())
    }

    /// Returns each cell of a column, with its line.
    pub fn cells_of(&self, column: usize) -> impl Iterator<Item = (usize, &str)> {
        self.rows.iter().map(move |row| (row.number, row.cell(column)))
    }

    /// Refuses a row with too many cells. Where spaces part them, a short row's are put under the columns that
    /// they stand in, since nothing else shows which one is blank.
    pub fn make_rows_whole(&mut self) -> Result<()> {
        if let Some(row) = self.rows.iter().find(|row| row.cells.len() > self.width) {
            let cells = row.cells.len();
            let width = self.width;
            bail!(
                "line {}: this row has {cells} cells, not {width}; quote a value that holds the separator",
                row.number
            );
        }
        let is_short = |row: &Line| row.cells.len() < self.width && (row.cells.len() > 1 || row.has_number());
        if self.separator != Separator::Spaces || !self.rows.iter().any(is_short) {
            return Ok(());
        }
        let mut columns: Vec<Option<Range<usize>>> = vec![None; self.width];
        for line in self.header.iter().chain(&self.rows).filter(|line| line.cells.len() == self.width) {
            for (column, place) in columns.iter_mut().zip(places_of_cells(line)) {
                let known = column.clone().unwrap_or(place.clone());
                *column = Some(known.start.min(place.start)..known.end.max(place.end));
            }
        }
        let columns: Vec<Range<usize>> = columns.into_iter().flatten().collect();
        for row in self.rows.iter_mut().filter(|row| is_short(row)) {
            row.cells = lined_up(row, &columns).ok_or_else(|| {
                error!(
                    "line {}: a cell is missing, and it is not clear which; write - in its place",
                    row.number
                )
            })?;
        }
        Ok(())
    }

    /// Reads some cells, each with its line. They must agree in their decimal mark and in their unit.
    pub fn amounts(&self, cells: &[(usize, &str)]) -> Result<Vec<Option<Amount>>> {
        let style = Style { decimal_mark: self.decimal_mark(cells)?, kilobyte: 1000.0 };
        let mut amounts = Vec::new();
        let mut first: Option<(String, &str)> = None;
        for &(line, cell) in cells {
            let amount = amounts::read(cell, style).at_line(line)?;
            if let Some(amount) = amount.as_ref().filter(|amount| amount.value > 0.0) {
                let (unit, first_cell) = first.get_or_insert_with(|| (amount.unit.clone(), cell));
                if *unit != amount.unit {
                    let cell = excerpt(cell);
                    let first_cell = excerpt(first_cell);
                    bail!(
                        "line {line}: `{cell}` cannot be compared with `{first_cell}`; give all in one kind of unit"
                    );
                }
            }
            amounts.push(amount);
        }
        Ok(amounts)
    }

    /// Where no cell shows the mark, a guess is harmless only if it scales all the cells alike.
    fn decimal_mark(&self, cells: &[(usize, &str)]) -> Result<char> {
        if let Some(mark) = Style::decimal_mark_of(cells.iter().map(|&(_, cell)| cell)) {
            return Ok(mark);
        }
        let parts = || cells.iter().filter_map(|&(line, cell)| Some((line, cell, amounts::split(cell)?)));
        let is_plain = |digits: &str| digits.parse::<u64>().is_ok_and(|number| number > 0);
        let plain_scales: Vec<f64> = parts()
            .filter(|(.., (digits, _))| is_plain(digits))
            .map(|(.., (_, unit))| amounts::scale_of(unit))
            .collect();
        let smallest_plain_scale = plain_scales.iter().copied().reduce(f64::min);
        for (line, cell, (digits, unit)) in parts() {
            let Some(plain_scale) = smallest_plain_scale else { break };
            // Whatever picks a unit for each number writes `1.234 GB` beside `987 MB`, and never thousands.
            let has_larger_unit = amounts::scale_of(unit) > plain_scale;
            let has_doubtful_point = could_be_thousands(digits, '.')
                && self.separator != Separator::Byte(b',')
                && !has_larger_unit;
            let has_doubtful_comma = could_be_thousands(digits, ',')
                && (self.separator == Separator::Byte(b';') || has_larger_unit);
            if has_doubtful_point || has_doubtful_comma {
                let [whole, fraction] = [digits.replace(['.', ','], ""), format!("{digits}0")]
                    .map(|other| cell.replacen(digits, &other, 1));
                bail!("line {line}: `{cell}` could be thousands or a fraction; write {whole} or {fraction}");
            }
        }
        Ok('.')
    }
}

/// Returns how many cells most rows have, and of equally common counts the highest.
fn usual_width(lines: &[Line]) -> Option<usize> {
    let mut frequencies = std::collections::BTreeMap::new();
    for line in lines.iter().filter(|line| line.has_number()) {
        *frequencies.entry(line.cells.len()).or_insert(0) += 1;
    }
    frequencies.into_iter().max_by_key(|&(_, frequency)| frequency).map(|(width, _)| width)
}

fn has_known_heading(line: &Line) -> bool {
    let starts_with_time = Heading::of(&line.cell(0).to_lowercase()) == Heading::Time;
    starts_with_time
        || line.cells.iter().any(|cell| is_only_a_name(&cell.to_lowercase())) && !line.has_number()
}

fn could_be_header(line: &Line, width: usize) -> bool {
    let has_digit = line.cell(0).contains(|c: char| c.is_ascii_digit());
    let is_known = line.cells.iter().any(|cell| Heading::of(&cell.to_lowercase()) != Heading::Unknown);
    let is_marked = has_known_heading(line) || line.is_above_rule;
    is_marked && line.cells.len() >= width
        || line.cells.len() == width && (!has_digit || is_known && width > 1)
}

/// Returns where the rows start: under a header that is known as one, or else at the first line like the rest.
fn first_row(lines: &[Line], width: usize) -> usize {
    let top = &lines[..lines.len().min(HEADER_WITHIN_ROWS)];
    let is_row = |line: &Line| line.has_number() && (line.cells.len() == width || totals::has_label(line));
    let mut first = top.iter().position(is_row).unwrap_or(0);
    let is_header = |(index, line): (usize, &Line)| {
        let is_marked = has_known_heading(line) || line.is_above_rule && !line.has_number();
        is_marked && line.cells.len() >= width && lines[index + 1..].iter().any(Line::has_number)
    };
    // A title may end in a number, but several such lines are rows.
    if let Some(header) = top.iter().enumerate().take(first + 2).rposition(is_header) {
        return header + 1;
    }
    // The first rows may have no figure, under a header of their own.
    let lacks_figure = |line: &Line| {
        line.cells.len() < width && !line.cell(0).contains(' ')
            || line.cells[1..].iter().any(|cell| amounts::is_unknown(cell))
    };
    let start = first;
    while first > 0 && !top[first - 1].cells.is_empty() && lacks_figure(&top[first - 1]) {
        first -= 1;
    }
    if first > 0 && could_be_header(&top[first - 1], width) { first } else { start }
}

/// Returns where each cell stands in its line, in characters.
fn places_of_cells(line: &Line) -> Vec<Range<usize>> {
    let mut places = Vec::new();
    let mut end = 0;
    for cell in &line.cells {
        let mut start = None;
        for word in cell.split(' ') {
            let at = end + line.text[end..].find(word).unwrap_or(0);
            start.get_or_insert(at);
            end = at + word.len();
        }
        let characters = |bytes: usize| line.text[..bytes].chars().count();
        places.push(characters(start.unwrap_or(end))..characters(end));
    }
    places
}

/// Returns the row's cells with blanks between them, if each stands in one column and in no other.
fn lined_up(row: &Line, columns: &[Range<usize>]) -> Option<Vec<String>> {
    let mut cells = vec![String::new(); columns.len()];
    for (cell, place) in row.cells.iter().zip(places_of_cells(row)) {
        let mut overlapping =
            (0..columns.len()).filter(|&at| columns[at].start < place.end && place.start < columns[at].end);
        let column = overlapping.next().filter(|&column| cells[column].is_empty())?;
        if overlapping.next().is_some() {
            return None;
        }
        cells[column].clone_from(cell);
    }
    // Cells that single spaces part line up only by chance.
    row.text.contains("  ").then_some(cells)
}
