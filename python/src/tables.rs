//! Python's values as the cells of a CSV file, which the program's own readers then take.

use std::borrow::Cow;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyString};
use shardlab_core::text::guarded;

use crate::Error;

/// A key is text, bytes, or a whole number in decimal.
pub fn key_bytes<'a>(key: &'a Bound<PyAny>) -> PyResult<Cow<'a, [u8]>> {
    if let Ok(text) = key.cast::<PyString>() {
        return Ok(text.to_str()?.as_bytes().into());
    }
    if let Ok(bytes) = key.cast::<PyBytes>() {
        return Ok(bytes.as_bytes().into());
    }
    match key.extract::<i128>() {
        Ok(number) if !key.is_instance_of::<PyBool>() => Ok(number.to_string().into_bytes().into()),
        _ => Err(Error::new_err(format!(
            "{} is no key; give each as text, bytes or a whole number",
            key.repr()?
        ))),
    }
}

/// Writes `rows` under `headings`. `None` is an empty cell, except in the column of the keys.
#[pyfunction]
pub fn write_table(
    path: PathBuf,
    headings: Vec<String>,
    key_column: Option<usize>,
    rows: Bound<PyAny>,
) -> PyResult<()> {
    let failed = |cause: csv::Error| Error::new_err(format!("cannot write {}: {cause}", path.display()));
    let quoting = if key_column.is_some() { csv::QuoteStyle::NonNumeric } else { csv::QuoteStyle::Necessary };
    let mut file = csv::WriterBuilder::new().quote_style(quoting).from_path(&path).map_err(failed)?;
    if !headings.is_empty() {
        file.write_record(&headings).map_err(failed)?;
    }
    for row in rows.try_iter()? {
        rows.py().check_signals()?;
        for (column, cell) in row?.try_iter()?.enumerate() {
            let cell = cell?;
            match cell {
                _ if key_column == Some(column) => file.write_field(guarded(&key_bytes(&cell)?)),
                _ if cell.is_none() => file.write_field(""),
                _ => file.write_field(cell.str()?.to_str()?),
            }
            .map_err(failed)?;
        }
        file.write_record(None::<&[u8]>).map_err(failed)?;
    }
    Ok(file.flush()?)
}
