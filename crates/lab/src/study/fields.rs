//! Reads the fields of an experiment file. Every error names its line.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::ops::RangeInclusive;

use shardlab_core::error::{Result, bail, error};
use shardlab_core::input::line_at;
use shardlab_core::spec::whole_number;
use shardlab_core::text::excerpt;
use toml::{Spanned, Value};

use super::values::expand;

/// The values of one TOML table by name, each with its place in the text.
pub type FieldValues = BTreeMap<String, Spanned<Value>>;

/// Fields are one table of an experiment file: its top level, a `[[scheme]]` or a `[[workload]]`.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    /// The whole file, in which lines are counted.
    pub text: &'a str,
    pub values: &'a FieldValues,
}

impl Fields<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// Returns the line of a field, or 1 if it is absent.
    pub fn line(&self, name: &str) -> usize {
        self.values.get(name).map_or(1, |value| self.line_of(value))
    }

    pub fn line_of<T>(&self, value: &Spanned<T>) -> usize {
        line_at(self.text.as_bytes(), value.span().start)
    }

    /// Refuses the field `name` if `other` is absent.
    pub fn require(&self, name: &str, other: &str) -> Result<()> {
        if self.has(name) && !self.has(other) {
            return Err(error!("`{name}` does nothing without `{other}`; add that").at_line(self.line(name)));
        }
        Ok(())
    }

    pub fn integer(&self, name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>> {
        let Some(value) = self.values.get(name) else { return Ok(None) };
        self.blame(name, whole_number(&value.get_ref().to_string(), range).map(Some))
    }

    /// Reads each value of a list or range. An absent field has none.
    pub fn each<T: Display>(&self, name: &str, mut read: impl FnMut(&str) -> Result<T>) -> Result<Vec<T>> {
        let Some(value) = self.values.get(name).map(Spanned::get_ref) else { return Ok(Vec::new()) };
        if value.as_array().is_some_and(Vec::is_empty) {
            return Ok(Vec::new());
        }
        let mut items = Vec::new();
        let mut seen = HashSet::new();
        for text in self.blame(name, expand(value))? {
            let item = read(&text).and_then(|item| first_mention(item, &mut seen));
            items.push(self.blame(name, item)?);
        }
        Ok(items)
    }

    /// Reads a field that takes a single value.
    pub fn one<T: Display>(&self, name: &str, read: impl FnMut(&str) -> Result<T>) -> Result<Option<T>> {
        let mut values = self.each(name, read)?;
        if values.len() > 1 {
            return Err(error!("`{name}` takes one value; keep one").at_line(self.line(name)));
        }
        Ok(values.pop())
    }

    /// Puts the field's line and name in front of an error.
    pub fn blame<T>(&self, name: &str, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| error.at(format_args!("`{name}`")).at_line(self.line(name)))
    }
}

/// Refuses an item that prints as one already `seen`.
pub(crate) fn first_mention<T: Display>(item: T, seen: &mut HashSet<String>) -> Result<T> {
    if !seen.insert(item.to_string()) {
        bail!("`{}` is listed twice; keep one", excerpt(&item.to_string()));
    }
    Ok(item)
}
