//! `NAME[:option=value[,option=value]]`: how schemes and workloads are written.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::path::Path;
use std::str::FromStr;

use crate::error::{Error, Result, bail, error, unknown};
use crate::files::Files;
use crate::text::{excerpt, grouped};

/// A `Spec` is a scheme or workload as the user wrote it, such as `ring:vnodes=100`. Its kind and
/// options have not yet been checked.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Spec {
    pub kind: String,
    pub options: BTreeMap<String, String>,
}

impl Spec {
    pub fn with(&self, option: &str, value: &str) -> Self {
        let mut spec = self.clone();
        spec.options.insert(option.to_owned(), value.to_owned());
        spec
    }

    pub fn without(&self, option: &str) -> Self {
        let mut spec = self.clone();
        spec.options.remove(option);
        spec
    }
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (kind, list) = text.split_once(':').unwrap_or((text, ""));
        let mut options = BTreeMap::new();
        for item in split_at_commas(list).iter().filter(|item| !item.is_empty()) {
            let Some((name, value)) = item.split_once('=') else {
                bail!(
                    "`{}` has no value; write option=value, and a comma inside a value as \\,",
                    excerpt(item)
                );
            };
            if options.insert(name.trim().to_owned(), value.to_owned()).is_some() {
                bail!("option `{}` is given twice; keep one", excerpt(name));
            }
        }
        Ok(Self { kind: kind.trim().to_owned(), options })
    }
}

/// Splits at each comma that has no backslash before it.
fn split_at_commas(list: &str) -> Vec<String> {
    let (mut items, mut item) = (Vec::new(), String::new());
    let mut chars = list.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            ',' => items.push(std::mem::take(&mut item)),
            '\\' => item.push(chars.next_if(|next| matches!(next, ',' | '\\')).unwrap_or('\\')),
            _ => item.push(c),
        }
    }
    items.push(item);
    items
}

impl Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind)?;
        for (index, (name, value)) in self.options.iter().enumerate() {
            let separator = if index == 0 { ':' } else { ',' };
            write!(f, "{separator}{name}={}", escaped(value))?;
        }
        Ok(())
    }
}

fn escaped(value: &str) -> String {
    value.replace('\\', "\\\\").replace(',', "\\,")
}

/// An `OptionInfo` describes one option of a scheme or workload.
#[derive(Clone, Copy, Debug)]
pub struct OptionInfo {
    pub name: &'static str,
    /// The default is in canonical form. It is empty where there is none, or where it depends on another option.
    pub default: &'static str,
    pub help: &'static str,
    /// Returns the values that real clusters often have, which `identify` and `diff` try beside the default.
    pub usual_values: fn() -> Vec<&'static str>,
}

impl OptionInfo {
    pub const fn varying(self, usual_values: fn() -> Vec<&'static str>) -> Self {
        Self { usual_values, ..self }
    }
}

pub const fn option(name: &'static str, default: &'static str, help: &'static str) -> OptionInfo {
    OptionInfo { name, default, help, usual_values: Vec::new }
}

/// `Options` hands out a spec's options one by one. Each read also puts the value in canonical form,
/// so that two spellings of one scheme end as the same spec.
pub struct Options<'a> {
    spec: Spec,
    known: &'a [OptionInfo],
    files: &'a Files<'a>,
}

impl<'a> Options<'a> {
    pub fn new(spec: &Spec, known: &'a [OptionInfo], files: &'a Files<'a>) -> Result<Self> {
        for given in spec.options.keys() {
            if !known.iter().any(|option| option.name == given) {
                let names = known.iter().map(|option| option.name);
                return Err(unknown(&format!("{} option", spec.kind), given, names).about_option(given));
            }
        }
        Ok(Self { spec: spec.clone(), known, files })
    }

    pub fn kind(&self) -> &str {
        &self.spec.kind
    }

    pub fn is_given(&self, name: &str) -> bool {
        self.spec.options.contains_key(name)
    }

    /// The spec as it stands. The options that have been read are in canonical form.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The spec without the options that are at their defaults.
    pub fn into_canonical(self) -> Spec {
        self.spec
    }

    /// The spec with every option that has a value, in the order in which they are known.
    pub fn in_full(&self) -> String {
        let mut text = self.spec.kind.clone();
        for known in self.known {
            let value = self.spec.options.get(known.name).map_or(known.default, String::as_str);
            if !value.is_empty() {
                let separator = if text == self.spec.kind { ':' } else { ',' };
                text += &format!("{separator}{}={}", known.name, escaped(value));
            }
        }
        text
    }

    /// Reads one option. `parse` gives its meaning and its canonical spelling.
    pub fn read<T>(&mut self, name: &str, parse: impl FnOnce(&str) -> Result<(T, String)>) -> Result<T> {
        let default =
            self.known.iter().find(|option| option.name == name).map_or("", |option| option.default);
        self.read_or(name, default, parse)
    }

    /// Does what [`Options::read`] does, for an option whose default depends on other options.
    pub fn read_or<T>(
        &mut self,
        name: &str,
        default: &str,
        parse: impl FnOnce(&str) -> Result<(T, String)>,
    ) -> Result<T> {
        let given = self.spec.options.remove(name);
        let (value, canonical) = parse(given.as_deref().unwrap_or(default))
            .map_err(|error| error.at(format_args!("option `{name}`")).about_option(name))?;
        if canonical != default {
            self.spec.options.insert(name.to_owned(), canonical);
        }
        Ok(value)
    }

    /// Reads an option whose text is its own canonical form.
    pub fn text<T>(&mut self, name: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        self.read(name, |text| Ok((parse(text)?, text.to_owned())))
    }

    /// Reads the file that an option must name.
    pub fn file<T>(&mut self, name: &str, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let files = self.files;
        self.text(name, |path| {
            if path.is_empty() { bail!("it is needed; name a file") } else { read(&files.path(path)?) }
        })
    }

    pub fn integer(&mut self, name: &str, range: RangeInclusive<u64>) -> Result<u64> {
        self.read(name, |text| whole_number(text, range).map(|value| (value, value.to_string())))
    }

    /// Reads an option whose default depends on the cluster, and so is left open.
    pub fn optional_integer(&mut self, name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>> {
        self.is_given(name).then(|| self.integer(name, range)).transpose()
    }

    pub fn number(&mut self, name: &str, range: RangeInclusive<f64>) -> Result<f64> {
        self.read(name, |text| number(text, range).map(|value| (value, value.to_string())))
    }

    pub fn flag(&mut self, name: &str) -> Result<bool> {
        self.choice(name, &[("true", true), ("false", false)])
    }

    pub fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        self.read(name, |text| choose(text, choices))
    }
}

/// Returns the choice that `text` names, in any letter case, and its proper spelling.
pub fn choose<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<(T, String)> {
    match choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim())) {
        Some(&(name, value)) => Ok((value, name.to_owned())),
        None => Err(unknown("value", text, choices.iter().map(|choice| choice.0))),
    }
}

/// Refuses a name that a program wants to register, if a spec could not hold it.
pub(crate) fn check_word(word: &str) -> Result<()> {
    if word.is_empty() || !word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        bail!("`{word}` cannot stand in a spec; use letters, digits, `-` and `_`");
    }
    Ok(())
}

/// Reads the value of an option that a program has registered.
pub(crate) fn parse_registered<T: FromStr>(values: &HashMap<&'static str, String>, name: &str) -> Result<T> {
    let text = values.get(name).ok_or_else(|| error!("the option `{name}` was not registered"))?;
    text.parse().map_err(|_| error!("option `{name}`: `{text}` is not a {}", std::any::type_name::<T>()))
}

pub(crate) fn names_of<T>(choices: &[(&'static str, T)]) -> Vec<&'static str> {
    choices.iter().map(|choice| choice.0).collect()
}

pub fn number(text: &str, range: RangeInclusive<f64>) -> Result<f64> {
    match text.trim().parse::<f64>() {
        // Adding zero turns -0 into 0.
        Ok(value) if range.contains(&value) => Ok(value + 0.0),
        _ => bail!(
            "`{}` is not allowed; use a number from {} to {}",
            excerpt(text),
            range.start(),
            range.end()
        ),
    }
}

/// Reads `1000000`, `1_000_000` or `1e6`.
pub fn whole_number(text: &str, range: RangeInclusive<u64>) -> Result<u64> {
    let digits = text.trim().replace('_', "");
    let mut value = digits.parse::<u64>().ok();
    // A float holds every whole number exactly only up to 2^53, which is just over 9e15.
    if value.is_none()
        && let Ok(float) = digits.parse::<f64>()
        && float.fract() == 0.0
        && (0.0..9e15).contains(&float)
    {
        value = Some(float as u64);
    }
    match value {
        Some(value) if range.contains(&value) => Ok(value),
        _ => {
            let low = grouped(*range.start());
            let high = grouped(*range.end());
            bail!("`{}` is not allowed; use a whole number from {low} to {high}", excerpt(text))
        }
    }
}

/// Reads a size. As in the output, a kB is 1,000 bytes, and a KiB is 1,024.
pub fn byte_size(text: &str) -> Result<u64> {
    let text = text.trim().to_lowercase();
    let text = text.strip_suffix('b').unwrap_or(&text);
    let (text, base) = text.strip_suffix('i').map_or((text, 1000f64), |text| (text, 1024.0));
    let power =
        ['k', 'm', 'g', 't'].iter().position(|&prefix| text.ends_with(prefix)).map_or(0, |place| place + 1);
    let amount = number(&text[..text.len() - power.min(1)], 0.0..=1e18);
    amount
        .map(|amount| (amount * base.powi(power as i32)) as u64)
        .map_err(|_| error!("write a size such as 500000, 10MB or 1GiB"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_with_their_units() {
        let sizes =
            ["500", "2e3", "10MB", "10 mb", "1.5k", "1GiB", "7B"].map(|text| byte_size(text).unwrap());
        assert_eq!(sizes, [500, 2000, 10_000_000, 10_000_000, 1500, 1 << 30, 7]);
        assert!(["", "MB", "-1", "10 xB"].iter().all(|text| byte_size(text).is_err()));
    }

    #[test]
    fn commas_and_backslashes_in_values_read_back() {
        let spec: Spec = r"ring:label={node}\,{i}\\,first=0".parse().unwrap();
        assert_eq!(spec.options["label"], r"{node},{i}\");
        assert_eq!(spec.to_string(), r"ring:first=0,label={node}\,{i}\\");
    }

    #[test]
    fn the_canonical_form_drops_defaults_however_they_are_spelt() {
        let known = [option("keys", "1000000", ""), option("exponent", "0.99", "")];
        let files = Files::default();
        let mut options =
            Options::new(&"zipf:keys=1e6,exponent=1.50".parse().unwrap(), &known, &files).unwrap();
        assert_eq!(options.integer("keys", 1..=1 << 30), Ok(1_000_000));
        assert_eq!(options.number("exponent", 0.0..=10.0), Ok(1.5));
        assert_eq!(options.into_canonical().to_string(), "zipf:exponent=1.5");
    }
}
