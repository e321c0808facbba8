//! Reads the CSV files whose rows start with a cell.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use csv::StringRecord;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use shardlab_core::error::{Context, Error, Result, bail, error};
use shardlab_core::input::decoded;
use shardlab_core::text::{key_text, unguarded};

use super::Cell;

#[derive(Deserialize, PartialEq, Eq, Hash)]
struct StoredCell {
    scheme: String,
    vnodes: Option<u64>,
    cluster: String,
    nodes: u64,
    workload: String,
}

/// A parser splits each record into its cell and its other columns. Rows of one cell share it.
struct Parser {
    headers: StringRecord,
    cells: HashMap<StoredCell, Arc<Cell>>,
}

/// Reads a whole file. `convert` makes a row from its cell and its other columns.
pub(super) fn read_rows<Stored: DeserializeOwned, Row>(
    path: &Path,
    mut convert: impl FnMut(Arc<Cell>, Stored) -> Result<Row>,
) -> Result<Vec<Row>> {
    read_rows_in_two_parts(path, |cell, stored, NoColumns {}| convert(cell, stored))
}

#[derive(Deserialize)]
struct NoColumns {}

/// As [`read_rows`], for a file that has the columns of another and some of its own.
pub(super) fn read_rows_in_two_parts<First: DeserializeOwned, Second: DeserializeOwned, Row>(
    path: &Path,
    mut convert: impl FnMut(Arc<Cell>, First, Second) -> Result<Row>,
) -> Result<Vec<Row>> {
    let mut reader = csv::Reader::from_reader(decoded(File::open(path).in_file(path)?));
    let headers = reader.headers().map_err(|error| damaged(describe(&error, None))).in_file(path)?.clone();
    let mut parser = Parser { headers, cells: HashMap::new() };
    let mut rows = Vec::new();
    for record in reader.records() {
        let position = match &record {
            Ok(record) => record.position(),
            Err(error) => error.position(),
        };
        let line = position.map_or(1, csv::Position::line);
        let row = parser.parse(record).and_then(|(cell, first, second)| convert(cell, first, second));
        rows.push(row.map_err(damaged).at_line(line).in_file(path)?);
    }
    if rows.is_empty() {
        return Err(damaged(error!("there are no rows"))).in_file(path);
    }
    Ok(rows)
}

impl Parser {
    fn parse<First: DeserializeOwned, Second: DeserializeOwned>(
        &mut self,
        record: csv::Result<StringRecord>,
    ) -> Result<(Arc<Cell>, First, Second)> {
        let record = record.map_err(|error| describe(&error, None))?;
        let cell = self.shared_cell(self.columns(&record)?)?;
        Ok((cell, self.columns(&record)?, self.columns(&record)?))
    }

    fn columns<T: DeserializeOwned>(&self, record: &StringRecord) -> Result<T> {
        record.deserialize(Some(&self.headers)).map_err(|error| describe(&error, Some(&self.headers)))
    }

    fn shared_cell(&mut self, stored: StoredCell) -> Result<Arc<Cell>> {
        if let Some(cell) = self.cells.get(&stored) {
            return Ok(cell.clone());
        }
        let scheme = stored.scheme.parse()?;
        let workload = stored.workload.parse()?;
        let cell = Cell::new(scheme, stored.vnodes, original_text(&stored.cluster), stored.nodes, workload);
        self.cells.insert(stored, cell.clone());
        Ok(cell)
    }
}

/// Takes off the quote that was put before a name so that no spreadsheet would run it as a formula.
pub(super) fn original_text(field: &str) -> String {
    key_text(unguarded(field.as_bytes()))
}

/// Refuses a figure that no run writes, and that a chart could not scale to.
pub(super) fn check_figures(figures: impl IntoIterator<Item = f64>) -> Result<()> {
    for figure in figures {
        if figure != 0.0 && !(1e-150..1e150).contains(&figure) {
            bail!("{figure:e} is not a possible result");
        }
    }
    Ok(())
}

pub(super) fn damaged(cause: Error) -> Error {
    error!("{cause}; restore the file, or run the experiment again")
}

fn describe(error: &csv::Error, headers: Option<&StringRecord>) -> Error {
    match error.kind() {
        csv::ErrorKind::Deserialize { err, .. } => {
            match err.field().and_then(|field| headers?.get(field as usize)) {
                Some(column) => error!("column `{column}`: {}", err.kind()),
                None => error!("{} in the comma-separated header", err.kind()),
            }
        }
        csv::ErrorKind::UnequalLengths { expected_len, len, .. } => {
            error!("the row has {len} comma-separated fields and the header {expected_len}")
        }
        _ => error!("{error}"),
    }
}
