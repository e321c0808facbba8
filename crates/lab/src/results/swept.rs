//! The columns that end each row: one for each option that the experiment sweeps, so that nobody has to parse a spec.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use shardlab_core::spec::Spec;

use super::{Cell, Line, Manifest, RunLabel};

/// For each kind of scheme or workload, this holds the values of the options that canonical specs leave out.
pub type Defaults = BTreeMap<String, BTreeMap<String, String>>;

/// Returns the value that `spec` gives the option, or else its default.
pub fn option_value<'a>(spec: &'a Spec, option: &str, defaults: &'a Defaults) -> Option<&'a str> {
    spec.options.get(option).or_else(|| defaults.get(&spec.kind)?.get(option)).map(String::as_str)
}

/// A part is one of the specs that a row has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Scheme,
    Workload,
    Route,
    Cache,
    Front,
}

impl Part {
    pub const OF_RUN: [Self; 3] = [Self::Route, Self::Cache, Self::Front];

    pub fn name(self) -> &'static str {
        ["scheme", "workload", "route", "cache", "front"][self as usize]
    }

    /// Returns `None` for a cache that the run lacks, and for a part that is not of a run.
    pub fn of_run(self, run: &RunLabel) -> Option<Spec> {
        let (_, text) = Self::OF_RUN
            .into_iter()
            .zip(run.specs())
            .find(|&(part, text)| part == self && !text.is_empty())?;
        text.parse().ok()
    }
}

/// A swept option has several values among the specs of one kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Swept {
    pub column: String,
    pub of: Part,
    pub option: String,
}

impl Swept {
    /// A column is named after its option. Where that name is `taken`, or could mean two, its part goes first.
    pub fn find(specs: &[(Part, Spec)], defaults: &Defaults, taken: &BTreeSet<String>) -> Vec<Self> {
        let mut values: BTreeMap<(usize, &String, &String), BTreeSet<Option<&str>>> = BTreeMap::new();
        let options: BTreeSet<_> = specs
            .iter()
            .flat_map(|(part, spec)| spec.options.keys().map(|option| (*part as usize, option, &spec.kind)))
            .collect();
        let mut found: Vec<Self> = Vec::new();
        for (part, spec) in specs {
            for &key in options.iter().filter(|&&(of, _, kind)| of == *part as usize && *kind == spec.kind) {
                let seen = values.entry(key).or_default();
                seen.insert(option_value(spec, key.1, defaults));
                // The column `vnodes` is there already.
                let is_new = (*part, key.1.as_str()) != (Part::Scheme, "vnodes")
                    && !found.iter().any(|swept| swept.of == *part && swept.option == *key.1);
                if seen.len() > 1 && is_new {
                    found.push(Self { column: key.1.clone(), of: *part, option: key.1.clone() });
                }
            }
        }
        found.sort_by_key(|swept| (swept.of as usize, swept.option.clone()));
        let names: Vec<String> = found.iter().map(|swept| swept.option.clone()).collect();
        for swept in &mut found {
            let is_shared = names.iter().filter(|name| **name == swept.option).nth(1).is_some();
            if is_shared || swept.of == Part::Front || taken.contains(&swept.option) {
                swept.column = format!("{}_{}", swept.of.name(), swept.option);
            }
        }
        found
    }
}

/// These add the swept columns to the lines of one file.
#[derive(Clone, Copy)]
pub struct SweptColumns<'a> {
    manifest: &'a Manifest,
    has_runs: bool,
}

impl<'a> SweptColumns<'a> {
    /// Only a file that `has_runs` gets the options of routes and caches.
    pub fn new(manifest: &'a Manifest, has_runs: bool) -> Self {
        Self { manifest, has_runs }
    }

    fn all(self) -> impl Iterator<Item = &'a Swept> {
        self.manifest.swept.iter().filter(move |swept| self.has_runs || !Part::OF_RUN.contains(&swept.of))
    }

    pub fn header(self, mut header: Vec<u8>) -> Vec<u8> {
        self.all().fold(Line::reopen(&mut header), |line, swept| line.text(&swept.column)).end();
        header
    }

    /// Adds to the row that `out` ends with.
    pub fn append(self, out: &mut Vec<u8>, cell: &Cell, run: Option<&RunLabel>) {
        let mut line = Line::reopen(out);
        for Swept { of, option, .. } in self.all() {
            let of_run = run.and_then(|run| of.of_run(run));
            let value = match of {
                Part::Scheme => option_value(&cell.scheme, option, &self.manifest.defaults),
                Part::Workload => option_value(&cell.workload, option, &self.manifest.defaults),
                _ => of_run.as_ref().and_then(|spec| spec.options.get(option)).map(String::as_str),
            };
            line = line.text(value.unwrap_or_default());
        }
        line.end();
    }
}
