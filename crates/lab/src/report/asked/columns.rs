//! What `--x` and `--where` can name: a column of the results, or an option of a scheme or a workload.

use shardlab_core::error::{Result, bail, unknown};
use shardlab_core::group;
use shardlab_core::spec::{Spec, byte_size};

use super::records::Record;
use crate::report::data::Data;
use crate::report::sweep::{Defaults, option_value};
use crate::results::{Part, Swept};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Column<'a> {
    Scheme,
    Kind,
    Cluster,
    Nodes,
    Workload,
    Change,
    Measure,
    Scenario,
    Step,
    LiveNodes,
    Operation,
    SchemeOption(&'a str),
    WorkloadOption(&'a str),
    /// The spec of a replay's route, cache or front cache.
    Run(Part),
    RunOption(Part, &'a str),
    Start,
    /// Only x can be this.
    Metric(&'a str),
}

const OF_RESULTS: [(&str, Column); 15] = [
    ("scheme", Column::Scheme),
    ("kind", Column::Kind),
    ("cluster", Column::Cluster),
    ("nodes", Column::Nodes),
    ("workload", Column::Workload),
    ("change", Column::Change),
    ("measure", Column::Measure),
    ("scenario", Column::Scenario),
    ("step", Column::Step),
    ("live_nodes", Column::LiveNodes),
    ("operation", Column::Operation),
    ("route", Column::Run(Part::Route)),
    ("cache", Column::Run(Part::Cache)),
    ("front", Column::Run(Part::Front)),
    ("start", Column::Start),
];

impl<'a> Column<'a> {
    /// Finds a column that some record has, and that `is_allowed` here. `what` names its use in an error.
    pub fn named(
        data: &Data<'a>,
        records: &[Record],
        name: &str,
        what: &str,
        is_allowed: fn(Self) -> bool,
    ) -> Result<Self> {
        let defaults = &data.report.manifest.defaults;
        let mut columns = OF_RESULTS.to_vec();
        for Swept { column, of, option } in &data.report.manifest.swept {
            columns.push(match of {
                Part::Scheme => (column, Self::SchemeOption(option)),
                Part::Workload => (column, Self::WorkloadOption(option)),
                _ => (column, Self::RunOption(*of, option)),
            });
        }
        columns.extend(
            options_of(&data.schemes.specs, defaults).map(|option| (option, Self::SchemeOption(option))),
        );
        columns.extend(
            options_of(&data.workloads.specs, defaults).map(|option| (option, Self::WorkloadOption(option))),
        );
        columns.retain(|&(_, column)| is_allowed(column));
        let exists = columns.iter().any(|&(known, _)| known == name);
        columns.retain(|(_, column)| records.iter().any(|record| column.of(data, record).is_some()));
        if let Some(&(_, column)) = columns.iter().find(|&&(known, _)| known == name) {
            return Ok(column);
        }
        let names = group::distinct(columns.iter().map(|&(known, _)| known));
        if !exists {
            return Err(unknown(what, name, names));
        }
        let rows = match records.first() {
            Some(record) if record.operation.is_some() => "times",
            Some(record) if record.step.is_some() => "the steps of a scenario",
            _ => "the rows of this metric",
        };
        bail!("{rows} are not picked by `{name}`; leave it out, or use one of: {}", names.join(", "))
    }

    pub fn name(self) -> &'a str {
        match self {
            Self::SchemeOption(name)
            | Self::WorkloadOption(name)
            | Self::RunOption(_, name)
            | Self::Metric(name) => name,
            _ => OF_RESULTS.iter().find(|(_, column)| *column == self).map_or("", |(name, _)| name),
        }
    }

    pub fn is_of_scheme(self) -> bool {
        matches!(self, Self::Scheme | Self::Kind | Self::SchemeOption(_))
    }

    /// Whether a record without it is still shown, as a level line.
    pub fn is_of_curve(self) -> bool {
        self.is_of_scheme() || matches!(self, Self::RunOption(..))
    }

    /// Returns a scheme's value, for a column that is about the scheme alone.
    pub fn of_scheme(self, data: &Data, scheme: &Spec) -> Option<String> {
        match self {
            Self::Scheme => Some(scheme.to_string()),
            Self::Kind => Some(scheme.kind.clone()),
            Self::SchemeOption(option) => {
                Some(option_value(scheme, option, &data.report.manifest.defaults)?.to_owned())
            }
            _ => None,
        }
    }

    /// Returns a record's value as the CSV files have it, with the default for an option that is not set.
    pub fn of(self, data: &Data, record: &Record) -> Option<String> {
        let cell = record.cell;
        Some(match self {
            Self::Scheme | Self::Kind | Self::SchemeOption(_) => self.of_scheme(data, &cell.scheme)?,
            Self::Cluster => cell.cluster.clone(),
            Self::Nodes => cell.nodes.to_string(),
            Self::Workload => cell.workload.to_string(),
            Self::Change if record.step.is_some() || record.operation.is_some() && record.other.is_none() => {
                return None;
            }
            Self::Change => record.change.to_owned(),
            Self::Measure => record.measure?.name().to_owned(),
            Self::Scenario => record.step?.scenario.to_owned(),
            Self::Step => record.step?.number.to_string(),
            Self::LiveNodes => record.step?.live_nodes.to_string(),
            Self::Operation => record.operation?.name().to_owned(),
            Self::Run(part) => {
                record.run?.specs()[Part::OF_RUN.iter().position(|&other| other == part)?].to_owned()
            }
            Self::RunOption(part, option) => part.of_run(record.run?)?.options.remove(option)?,
            Self::Start => record.start?.to_string(),
            Self::Metric(_) => record.other?.0.to_string(),
            Self::WorkloadOption(option) => {
                option_value(&cell.workload, option, &data.report.manifest.defaults)?.to_owned()
            }
        })
    }

    /// Whether the user's text means `value`. A number may be written in any way, and a spec may spell out defaults.
    pub fn means(self, data: &Data, typed: &str, value: &str) -> bool {
        match self {
            _ if typed == value => true,
            Self::Scheme | Self::Workload => {
                let (Ok(typed), Ok(value)) = (typed.parse::<Spec>(), value.parse::<Spec>()) else {
                    return false;
                };
                let defaults = &data.report.manifest.defaults;
                let agrees = |option: &String| {
                    let both =
                        option_value(&typed, option, defaults).zip(option_value(&value, option, defaults));
                    both.is_some_and(|(typed, value)| is_same_value(typed, value))
                };
                // A workload is often named by its kind alone.
                let is_only_a_kind = self == Self::Workload
                    && typed.options.is_empty()
                    && !data.workloads.specs.contains(&&typed);
                typed.kind == value.kind
                    && (is_only_a_kind || typed.options.keys().chain(value.options.keys()).all(agrees))
            }
            Self::Run(_) if value.is_empty() => typed == "none",
            // The options that are not typed may have any value.
            Self::Run(_) => {
                typed.parse::<Spec>().ok().zip(value.parse::<Spec>().ok()).is_some_and(|(typed, value)| {
                    let agrees = |(option, own): (&String, &String)| {
                        value.options.get(option).is_some_and(|other| is_same_value(own, other))
                    };
                    typed.kind == value.kind && typed.options.iter().all(agrees)
                })
            }
            _ => is_same_value(typed, value),
        }
    }
}

pub(super) fn is_same_value(typed: &str, value: &str) -> bool {
    let number =
        |text: &str| text.replace('_', "").parse::<f64>().ok().or_else(|| Some(byte_size(text).ok()? as f64));
    typed == value || number(typed).is_some_and(|typed| Some(typed) == number(value))
}

fn options_of<'a>(specs: &[&'a Spec], defaults: &'a Defaults) -> impl Iterator<Item = &'a str> {
    let of_spec = |spec: &&'a Spec| {
        let with_default = defaults.get(&spec.kind).into_iter().flat_map(|options| options.keys());
        spec.options.keys().chain(with_default).map(String::as_str)
    };
    group::distinct(specs.iter().flat_map(of_spec)).into_iter()
}
