//! Which records make one curve, and what it is called.

use std::collections::BTreeSet;

use shardlab_core::error::{Result, bail};
use shardlab_core::group;
use shardlab_core::spec::Spec;

use super::columns::Column;
use super::grid::number;
use super::records::Record;
use crate::report::data::Data;
use crate::report::legends::{BETWEEN_SPECS, IN_FRONT};
use crate::results::Part;

/// A curve is one scheme along x, and in a replay one route and front cache. An option along x is left out of its specs.
pub(super) struct Curve<'a> {
    pub spec: Spec,
    pub label: String,
    pub entries: Vec<Entry<'a>>,
}

pub(super) struct Entry<'a> {
    /// It is `None` for a curve that lacks the option along x.
    pub x: Option<String>,
    pub record: Record<'a>,
}

/// This sorts the records of one figure into curves.
pub(super) struct Sorter<'a> {
    data: &'a Data<'a>,
    x: Column<'a>,
    /// The options that change along a curve.
    along: Vec<Column<'a>>,
    /// The specs that differ from curve to curve, and so are in the labels.
    named: Vec<Part>,
    /// The specs of a replay that all its curves share, as phrases.
    pub held_still: Vec<String>,
}

impl<'a> Sorter<'a> {
    pub fn new(data: &'a Data<'a>, x: Column<'a>, records: &[Record]) -> Self {
        let mut sorter = Self { data, x, along: vec![x], named: Vec::new(), held_still: Vec::new() };
        if matches!(x, Column::Metric(_)) {
            let of_routes = data.report.manifest.swept.iter().find(|swept| swept.of == Part::Route);
            sorter.along =
                Vec::from_iter(data.schemes.sweeps.first().map(|sweep| Column::SchemeOption(&sweep.option)));
            sorter.along.extend(of_routes.map(|swept| Column::RunOption(Part::Route, &swept.option)));
        }
        let differs = |part: &Part| {
            records.iter().any(|record| sorter.spec_of(*part, record) != sorter.spec_of(*part, &records[0]))
        };
        let mut named: Vec<Part> =
            [Part::Scheme, Part::Route, Part::Cache, Part::Front].into_iter().filter(differs).collect();
        if named.is_empty() {
            named.push(if sorter.spec_of(Part::Route, &records[0]).is_some() {
                Part::Route
            } else {
                Part::Scheme
            });
        }
        for part in [Part::Scheme, Part::Route, Part::Cache, Part::Front]
            .into_iter()
            .filter(|part| !named.contains(part))
        {
            let spec = sorter.spec_of(part, &records[0]).filter(|_| records[0].run.is_some());
            sorter.held_still.extend(spec.map(|spec| format!("{} {spec}", part.name())));
        }
        sorter.named = named;
        sorter
    }

    /// Returns the option that changes along the record's curve, with the record's value.
    pub fn option_along(&self, record: &Record) -> Option<(&'a str, String)> {
        self.along.iter().find_map(|column| Some((column.name(), column.of(self.data, record)?)))
    }

    /// Returns `None` for a spec that does not tell curves apart. A cache has its own panel, unless its size is along x.
    fn spec_of(&self, part: Part, record: &Record) -> Option<Spec> {
        if self.x == Column::Run(part)
            || part == Part::Cache && !matches!(self.x, Column::RunOption(Part::Cache, _))
        {
            return None;
        }
        let mut spec =
            if part == Part::Scheme { record.cell.scheme.clone() } else { part.of_run(record.run?)? };
        for column in &self.along {
            match *column {
                Column::SchemeOption(option) if part == Part::Scheme => spec = spec.without(option),
                Column::RunOption(of, option) if of == part => spec = spec.without(option),
                _ => {}
            }
        }
        Some(spec)
    }

    fn label_of(&self, record: &Record) -> String {
        let piece_of = |&part: &Part| {
            let spec = self.spec_of(part, record)?;
            let has_option = |column: &Column| {
                matches!(column, Column::SchemeOption(_)) && column.of(self.data, record).is_some()
            };
            Some(match part {
                Part::Scheme if !self.along.iter().any(has_option) => {
                    self.data.schemes.labels[record.index.scheme].clone()
                }
                Part::Front => format!("{IN_FRONT}{spec}"),
                _ => spec.to_string(),
            })
        };
        let pieces: Vec<String> = self.named.iter().filter_map(piece_of).collect();
        if pieces.is_empty() { format!("no {}", self.named[0].name()) } else { pieces.join(BETWEEN_SPECS) }
    }

    pub fn curves(&self, is_numeric: bool, records: Vec<Record<'a>>) -> Result<Vec<Curve<'a>>> {
        let Self { data, x, .. } = *self;
        let specs_of = |record: &Record| {
            [Part::Scheme, Part::Route, Part::Cache, Part::Front].map(|part| self.spec_of(part, record))
        };
        let mut curves = Vec::new();
        for ([scheme, ..], records) in group::by_key(records, specs_of) {
            let label = self.label_of(&records[0]);
            let mut entries: Vec<_> =
                records.into_iter().map(|record| Entry { x: x.of(data, &record), record }).collect();
            if x == Column::Nodes
                && BTreeSet::from_iter(entries.iter().map(|entry| &entry.x)).len() < entries.len()
            {
                bail!(
                    "two clusters have the same count of nodes; pick some with --where cluster=FILE, or use --x cluster"
                );
            }
            // The live nodes may go up and down, and stay in the order of the steps.
            if is_numeric && x != Column::LiveNodes {
                let position = |entry: &Entry| {
                    self.option_along(&entry.record).and_then(|(_, value)| number(&value)).unwrap_or(0.0)
                };
                entries.sort_by(|a, b| position(a).total_cmp(&position(b)));
            }
            curves.extend(scheme.map(|spec| Curve { spec, label, entries }));
        }
        Ok(curves)
    }
}
