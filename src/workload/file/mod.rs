//! Real keys, read from lists, tables, logs and traces. `docs/keys.md` describes them for users.

mod batch;
mod counter;
mod format;
mod records;
#[cfg(test)]
mod tests;
mod warnings;

mod lines;
mod monitor;
mod oracle;
mod quoted;
mod table;
mod twitter;
mod uniq;

use std::io::Read;

pub(crate) use batch::Batch;
pub(crate) use counter::{KeyCounter, KeySet};
pub(crate) use format::{Dialect, FORMATS, OPTIONS};

use crate::error::{Error, Result};
use crate::text::counted;
use format::{Head, Outcome};
use records::Records;

/// What one file turned out to hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct FileSummary {
    pub format: &'static str,
    /// Without titles, headers and blank rows.
    pub rows: u64,
    /// Commands that name no key.
    pub keyless: u64,
    pub skipped: u64,
    pub warnings: Vec<String>,
}

/// Streams the keys of a file to `visit`, in order and with their repeats.
pub(crate) fn scan(
    input: impl Read,
    dialect: &Dialect,
    mut visit: impl FnMut(&mut Batch) -> Result<()>,
) -> Result<FileSummary> {
    let mut records = Records::open(input, dialect.format.and_then(|format| format.record_bytes))?;
    warnings::check_unpacked(records.head())?;
    let head = Head::new(records.head(), records.terminator());
    let format = dialect.format.map_or_else(|| format::detect(&head), Ok)?;
    let mut parser = (format.parser)(&head, dialect)?;
    let mut summary = FileSummary { format: format.name, ..FileSummary::default() };
    summary.warnings = warnings::warnings(&head, format, dialect.format.is_none());
    summary.warnings.extend(parser.warning());
    let (mut batch, mut first_fault) = (Batch::default(), None::<Error>);
    let noun = if format.record_bytes.is_some() { "record" } else { "line" };
    let mut account = |outcome: Result<Outcome>, number: u64| {
        match outcome {
            Ok(Outcome::Row) => summary.rows += 1,
            Ok(Outcome::Keyless) => (summary.rows, summary.keyless) = (summary.rows + 1, summary.keyless + 1),
            Ok(Outcome::Nothing) => {}
            Err(fault) if dialect.skips_bad_rows => {
                summary.skipped += 1;
                first_fault.get_or_insert_with(|| fault.at(format_args!("{noun} {number}")));
            }
            Err(fault) => {
                let fix = "mend the row, name another format with --keys-format, or pass --skip-bad-rows";
                return Err(Error::new(format!(
                    "{noun} {number}, read as `{}`: {fault}; {fix}",
                    format.name
                )));
            }
        }
        Ok(())
    };
    let last = records.for_each(|record, number| {
        account(parser.parse(record, &mut batch), number)?;
        if batch.is_full() {
            visit(&mut batch)?;
            batch.clear();
        }
        Ok(())
    })?;
    account(parser.finish(), last)?;
    visit(&mut batch)?;
    let skipped = counted(summary.skipped, "broken row");
    summary.warnings.extend(first_fault.map(|fault| format!("skipped {skipped}; the first is {fault}")));
    Ok(summary)
}
