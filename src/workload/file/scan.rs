//! Streams the keys of one file through the parser of its format.

use std::io::Read;

use super::batch::Batch;
use super::dialect::Dialect;
use super::format::{Format, GivenAs, Head, Outcome};
use super::records::Records;
use super::{registry, warnings};
use crate::error::{Error, Result, bail};
use crate::text::counted;

/// A `FileSummary` says what one file turned out to hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct FileSummary {
    pub format: &'static str,
    /// Titles, headers and blank rows are not counted.
    pub rows: u64,
    /// This many of the rows name no key.
    pub keyless: u64,
    /// This many broken rows were passed over.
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
    let format = match dialect.format {
        Some(format) => format,
        None => registry::detect(&head, dialect.settings.given_as)?,
    };
    let mut parser = (format.parser)(&head, &dialect.settings)?;
    let mut warnings = warnings::warnings(&head, format, dialect);

    let mut counts = RowCounts { format, dialect, rows: 0, keyless: 0, skipped: 0, first_skipped: None };
    let mut batch = Batch::default();
    let last_number = records.for_each(|record, number| {
        counts.add(parser.parse(record, &mut batch), number)?;
        if batch.is_full() {
            visit(&mut batch)?;
            batch.clear();
        }
        Ok(())
    })?;
    counts.add(parser.finish(), last_number)?;
    visit(&mut batch)?;

    let RowCounts { rows, keyless, skipped, first_skipped, .. } = counts;
    warnings.extend(parser.warnings());
    if let Some(first) = first_skipped {
        warnings.push(format!("skipped {}; the first is {first}", counted(skipped, "broken row")));
    }
    Ok(FileSummary { format: format.name, rows, keyless, skipped, warnings })
}

/// `RowCounts` counts the records of a file by their outcome, and decides what a broken one leads to.
struct RowCounts<'a> {
    format: &'static Format,
    dialect: &'a Dialect,
    rows: u64,
    keyless: u64,
    skipped: u64,
    first_skipped: Option<Error>,
}

impl RowCounts<'_> {
    #[inline]
    fn add(&mut self, outcome: Result<Outcome>, number: u64) -> Result<()> {
        match outcome {
            Ok(Outcome::Row) => self.rows += 1,
            Ok(Outcome::Keyless) => {
                self.rows += 1;
                self.keyless += 1;
            }
            Ok(Outcome::Nothing) => {}
            Err(cause) => return self.add_broken(cause, number),
        }
        Ok(())
    }

    fn add_broken(&mut self, cause: Error, number: u64) -> Result<()> {
        let noun = if self.format.record_bytes.is_some() { "record" } else { "line" };
        if !self.dialect.skips_bad_rows {
            let fix = match self.dialect.settings.given_as {
                GivenAs::SpecOptions => "mend the row, name another `format`, or set `skip_bad_rows=true`",
                GivenAs::Flags => {
                    "mend the row, name another format with --keys-format, or pass --skip-bad-rows"
                }
            };
            bail!("{noun} {number}, read as `{}`: {cause}; {fix}", self.format.name);
        }
        self.skipped += 1;
        if self.first_skipped.is_none() {
            self.first_skipped = Some(cause.at(format_args!("{noun} {number}")));
        }
        Ok(())
    }
}
