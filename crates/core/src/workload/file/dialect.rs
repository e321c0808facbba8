//! The options that say how a key file is to be read.

use super::format::{Format, GivenAs, Settings};
use super::web::{access_log, haproxy_log, jsonl};
use super::{registry, reports, table};
use crate::error::{Result, bail};
use crate::spec::{OptionInfo, Options, option};

/// The options of the `file` workload.
pub(crate) const OPTIONS: &[OptionInfo] = &[
    option("path", "", "the file, plain, gzip or zstd"),
    option("salt", "", "true gives the keys other names in each trial, and keeps their weights and tags"),
    option("format", "auto", "one of the key formats"),
    option("skip_bad_rows", "false", "count broken rows and go on"),
    option("column", "1", "for `columns`: the key's, from 1"),
    option("separator", "comma", "for `columns`: comma, semicolon, tab, bar or space"),
    option("header", "false", "for `columns`: whether the first row is one"),
    option("field", "", "for the logs of requests: the key's; by default what the config hashes, or the URI"),
    option("size", "", "for `columns`: the column of each request's bytes"),
    option("time", "", "for `columns`: the column of its time; for `jsonl`: the field"),
];

const COLUMN_NUMBERS: std::ops::RangeInclusive<u64> = 1..=1000;

pub(super) const SEPARATORS: [(&str, u8); 5] =
    [("comma", b','), ("semicolon", b';'), ("tab", b'\t'), ("bar", b'|'), ("space", b' ')];

/// These options mean something only under the formats beside them.
const OPTIONS_OF_FORMATS: [(&str, &[&str]); 6] = [
    ("column", &[table::COLUMNS.name]),
    ("separator", &[table::COLUMNS.name]),
    ("header", &[table::COLUMNS.name]),
    ("field", &[access_log::FORMAT.name, haproxy_log::FORMAT.name, jsonl::FORMAT.name]),
    ("size", &[table::COLUMNS.name]),
    ("time", &[table::COLUMNS.name, jsonl::FORMAT.name]),
];

/// A `Dialect` is all that the user said about how to read a key file.
#[derive(Clone)]
pub struct Dialect {
    /// This is `None` if the format is to be told from the file.
    pub(super) format: Option<&'static Format>,
    pub(super) skips_bad_rows: bool,
    /// Times are read only when they are needed, since that is slow and may fail.
    pub(super) reads_times: bool,
    /// Whether the keys that a trace gives as numbers may be handed on without their text.
    pub(super) keeps_ids: bool,
    pub(super) settings: Settings,
    /// This is given the start of a file whose format was not named.
    pub refuse_other_kinds: fn(&str) -> Result<()>,
}

impl Dialect {
    /// Reads all of `OPTIONS` but the path and the salt.
    pub fn from_options(options: &mut Options) -> Result<Self> {
        let format = options.read("format", |name| {
            let name = name.trim().to_lowercase();
            let format = if name == "auto" { None } else { Some(registry::named(&name)?) };
            Ok((format, name))
        })?;
        for (name, formats) in OPTIONS_OF_FORMATS {
            if options.is_given(name) && format.is_none_or(|format| !formats.contains(&format.name)) {
                let formats = formats.join("` or `");
                bail!("option `{name}` is only for the format `{formats}`; remove it, or use that format");
            }
        }
        let skips_bad_rows = options.flag("skip_bad_rows")?;
        let column = options.integer("column", COLUMN_NUMBERS)? as usize - 1;
        let has_columns = format.is_some_and(|format| format.name == table::COLUMNS.name);
        let settings = Settings {
            column,
            size_column: other_column(options, "size", column)?,
            time_column: if has_columns { other_column(options, "time", column)? } else { None },
            separator: options.choice("separator", &SEPARATORS)?,
            has_header: options.flag("header")?,
            field: options.text("field", field_name)?,
            time_field: options.text("time", field_name)?,
            proxy: None,
            given_as: GivenAs::SpecOptions,
        };
        Ok(Self {
            format,
            skips_bad_rows,
            reads_times: false,
            keeps_ids: false,
            settings,
            refuse_other_kinds: reports::refuse_loads,
        })
    }

    /// Reads the command line's flags. `format` is written `FORMAT[:option=value,...]`.
    pub fn from_flags(format: &str, skips_bad_rows: bool) -> Result<Self> {
        let given: crate::spec::Spec = format.parse()?;
        let spec = given.with("format", &given.kind);
        let of_formats = &OPTIONS[2..];
        let mut dialect = Self::from_options(&mut Options::new(&spec, of_formats, &Default::default())?)?;
        dialect.skips_bad_rows |= skips_bad_rows;
        dialect.settings.given_as = GivenAs::Flags;
        Ok(dialect)
    }

    pub fn under_proxy(mut self, proxy: Option<&std::sync::Arc<super::Proxy>>) -> Self {
        self.settings.proxy = proxy.cloned();
        self
    }

    pub fn reading_times(self, reads_times: bool) -> Self {
        Self { reads_times, ..self }
    }
}

/// Reads the option that names a column beside the key's. Both are counted from 0 here.
fn other_column(options: &mut Options, name: &str, key_column: usize) -> Result<Option<usize>> {
    let column = options.optional_integer(name, COLUMN_NUMBERS)?.map(|number| number as usize - 1);
    if column == Some(key_column) {
        bail!("option `{name}` names the key's own column; set `column` to that of the key");
    }
    Ok(column)
}

fn field_name(text: &str) -> Result<Option<String>> {
    Ok((!text.is_empty()).then(|| text.to_owned()))
}
