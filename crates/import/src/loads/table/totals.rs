//! The rows that sum up the others. Such a row is labelled so, and its number is that of the others together.

use super::headings::{is_among, words_of};
use super::lines::Line;
use super::sheet::Sheet;
use crate::loads::amounts::{self, Style, is_amount};

/// A label of only these words is never a node's name.
const PLAIN_WORDS: &str = "total totals subtotal sum average avg mean median min max minimum maximum σ summe gesamt gesamtergebnis mittelwert \
     somme moyenne totale totaal suma soma promedio итого всего 合计 总计 合計 総計 平均 합계";
const FILLERS: &str = "grand général general geral overall of all per the node nodes shard shards keys rows";
/// These are a node's name unless its number says otherwise. `NULL` is that of SQL's `ROLLUP`, and `.` that of `du`.
const WEAK_LABELS: [&str; 8] = ["", "null", "all", "overall", "cluster", "everything", "*", "."];
/// A total is often made of figures that were rounded afterwards.
const ROUNDING: f64 = 0.01;

pub(super) fn is_plain_label(cell: &str) -> bool {
    let cell = cell.to_lowercase();
    let words = words_of(&cell);
    words.iter().any(|word| is_among(word, PLAIN_WORDS))
        && words.iter().all(|word| is_among(word, PLAIN_WORDS) || is_among(word, FILLERS))
}

pub(super) fn has_label(line: &Line) -> bool {
    line.cells.iter().any(|cell| is_plain_label(cell))
}

fn could_be_label(cell: &str, column: usize) -> bool {
    let is_weak = WEAK_LABELS.contains(&cell.to_lowercase().as_str())
        && (column == 0 || cell == "." || cell.eq_ignore_ascii_case("null"));
    is_weak
        || !is_amount(cell) && words_of(&cell.to_lowercase()).iter().any(|word| is_among(word, PLAIN_WORDS))
}

/// Takes those rows out, with a warning for each.
pub(super) fn take_out(sheet: &mut Sheet) {
    let is_labelled =
        |row: &Line| row.cells.iter().enumerate().any(|(column, cell)| could_be_label(cell, column));
    let others: Vec<&Line> = sheet.rows.iter().filter(|row| !is_labelled(row)).collect();
    // A label that most rows have is part of their names.
    if others.len() < 2 || others.len() == sheet.rows.len() {
        return;
    }
    let columns: Vec<Summary> = (0..sheet.width).filter_map(|column| Summary::of(&others, column)).collect();
    let mut warnings = Vec::new();
    sheet.rows.retain(|row| {
        let is_plain = has_label(row);
        let sums_up = |cell: &String| columns.iter().any(|column| column.has(cell, is_plain));
        if is_labelled(row) && row.cells.iter().any(sums_up) {
            warnings.push(format!("line {} is a total or a mean of the others, and is not read", row.number));
        } else if is_plain {
            warnings.push(format!(
                "line {} is labelled as a total or a mean, and is not read; it is not that of the other rows, so some may be missing",
                row.number
            ));
        } else {
            return true;
        }
        false
    });
    sheet.warnings.append(&mut warnings);
}

/// A summary is the figures that could stand under one column.
struct Summary {
    style: Style,
    sum: f64,
    /// These are the mean, the median, the least and the most.
    others: [f64; 4],
}

impl Summary {
    fn of(rows: &[&Line], column: usize) -> Option<Self> {
        let cells = || rows.iter().map(|row| row.cell(column));
        let style = Style { decimal_mark: Style::decimal_mark_of(cells()).unwrap_or('.'), kilobyte: 1000.0 };
        let mut values: Vec<f64> =
            cells().filter_map(|cell| Some(amounts::read(cell, style).ok()??.value)).collect();
        values.sort_by(f64::total_cmp);
        let (&least, &most) = values.first().zip(values.last()).filter(|(_, most)| **most > 0.0)?;
        let sum: f64 = values.iter().sum();
        let median = (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0;
        Some(Self { style, sum, others: [sum / values.len() as f64, median, least, most] })
    }

    /// In an even cluster every node is near the mean, so only a plain label makes a row of that.
    fn has(&self, cell: &str, is_plainly_labelled: bool) -> bool {
        let Ok(Some(amount)) = amounts::read(cell, self.style) else { return false };
        // Sizes may be in powers of 1,024, and are then a few percent off.
        let rounding = if amount.unit == "B" { 8.0 * ROUNDING } else { ROUNDING };
        let is_near = |figure: f64| (amount.value - figure).abs() <= rounding * figure;
        is_near(self.sum) || is_plainly_labelled && self.others.into_iter().any(is_near)
    }
}
