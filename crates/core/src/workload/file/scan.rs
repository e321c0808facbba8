//! Streams the keys of one file through the parser of its format.

use std::io::Read;

use super::batch::Batch;
use super::contents::{Assumed, Contents};
use super::dialect::Dialect;
use super::format::{Format, GivenAs, Head, Outcome};
use super::records::Records;
use super::web::Routing;
use super::{doubts, lines, registry, reports, warnings};
use crate::error::{Error, Result, bail};
use crate::text::{counted, excerpt, key_text};

/// A `FileSummary` says what one file turned out to hold.
#[derive(Clone, Debug, Default)]
pub struct FileSummary {
    pub name: String,
    pub format: &'static str,
    /// This field was taken as the key, where the format has several.
    pub field: Option<String>,
    pub(super) contents: Contents,
    /// Titles, headers and blank rows are not counted.
    pub rows: u64,
    /// This many of the rows name no key.
    pub keyless: u64,
    /// This many broken rows were passed over.
    pub skipped: u64,
    pub warnings: Vec<String>,
    /// The lines that were not hashed count as `keyless` too.
    pub routing: Routing,
    /// This ends a sentence about the lines of a plain list, if they do not read like keys.
    pub(super) doubt_of_lines: Option<String>,

    // The fields from here on are filled in when the keys are counted.
    /// The file has this many distinct keys.
    pub keys: u64,
    /// These are its first few distinct keys.
    pub(super) first_keys: Vec<Vec<u8>>,
    /// Its rows would make this many requests, if they were all taken as such.
    pub(super) mentions: u64,
    /// This many requests were taken from it.
    pub requests: Option<u64>,
    pub assumed: Option<Assumed>,
}

impl FileSummary {
    pub fn has_sizes(&self) -> bool {
        self.contents.has_sizes
    }

    /// Returns a few of the keys, as they were read.
    pub fn sample(&self) -> &[Vec<u8>] {
        &self.first_keys[..self.first_keys.len().min(3)]
    }

    /// Whether the file has only a few rows, and each is a bare number, or has a count far above theirs.
    pub fn could_be_loads(&self) -> bool {
        let has_few_rows =
            self.rows > 1 && self.rows == self.keys && self.keys <= self.first_keys.len() as u64;
        let ends_in_number = |key: &Vec<u8>| {
            let last_cell = key.rsplit(|byte| b" \t,;".contains(byte)).next().unwrap_or_default();
            super::format::is_number(last_cell)
        };
        let has_bare_counts =
            ["key-count", "uniq-c"].contains(&self.format) && self.mentions > 100 * self.rows;
        has_few_rows && (has_bare_counts || self.first_keys.iter().all(ends_in_number))
    }

    /// Returns the sample as a part of a sentence.
    pub fn examples(&self) -> String {
        let shown: Vec<String> =
            self.sample().iter().map(|key| format!("`{}`", excerpt(&key_text(key)))).collect();
        shown.join(", ")
    }

    /// Counts the rows of a list whose key an earlier row of it has.
    pub fn repeats(&self) -> u64 {
        (self.rows - self.keyless).saturating_sub(self.keys)
    }
}

/// Streams the keys of a file to `visit`, in order and with their repeats.
pub fn scan(
    input: impl Read,
    dialect: &Dialect,
    mut visit: impl FnMut(&mut Batch) -> Result<()>,
) -> Result<FileSummary> {
    let mut records = Records::open(input, dialect.format.and_then(|format| format.record_bytes))?;
    warnings::check_unpacked(records.head())?;
    let head = Head::new(records.head(), records.terminator());
    let given_as = dialect.settings.given_as;
    let format = match dialect.format {
        Some(format) => format,
        None => {
            reports::check_not_a_report(&head, dialect)?;
            registry::detect(&head, given_as)?
        }
    };
    // A user who named the format has already said what the file is.
    let is_taken_for_list = dialect.format.is_none() && format.name == lines::FORMAT.name;
    let doubt_of_lines = if is_taken_for_list { doubts::of_lines(&head, given_as) } else { None };
    let mut parser = (format.parser)(&head, &dialect.settings)?;
    let contents = format.contents.unwrap_or_else(|| parser.contents());
    let mut warnings = warnings::warnings(&head, format, dialect);

    let mut counts = RowCounts { format, dialect, rows: 0, keyless: 0, skipped: 0, first_skipped: None };
    let mut batch = Batch::default();
    batch.wants_times = dialect.reads_times;
    let mut pass_on = |batch: &mut Batch| {
        batch.contents = contents;
        if !dialect.keeps_ids {
            batch.spell_out_ids();
        }
        if let Some(proxy) = &dialect.settings.proxy {
            proxy.key.drop_unhashed_hosts(batch);
        }
        visit(batch)?;
        // The visitor may have left another batch in its place.
        batch.wants_times = dialect.reads_times;
        batch.clear();
        Ok::<_, Error>(())
    };
    let last_number = records.for_each(|record, number, had_carriage_return| {
        if had_carriage_return {
            parser.note_carriage_return();
        }
        batch.line = number;
        counts.add(parser.parse(record, &mut batch), number)?;
        if batch.is_full() {
            pass_on(&mut batch)?;
        }
        Ok(())
    })?;
    counts.add(parser.finish(), last_number)?;
    pass_on(&mut batch)?;

    let RowCounts { rows, keyless, skipped, first_skipped, .. } = counts;
    warnings.extend(parser.warnings());
    if let Some(first) = first_skipped {
        warnings.push(format!("skipped {}; the first is {first}", counted(skipped, "broken row")));
    }
    Ok(FileSummary {
        format: format.name,
        field: parser.field(),
        contents,
        rows,
        keyless,
        skipped,
        warnings,
        routing: parser.routing(),
        doubt_of_lines,
        ..FileSummary::default()
    })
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
