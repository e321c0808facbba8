//! `shardlab list`

use clap::Args;
use serde_json::{Value, json};

use super::output::{self, Csv, Format, FormatFlag};
use crate::error::Result;
use crate::experiment::{BUILT_IN, Experiment};
use crate::hash::HashFunction;
use crate::scheme::Scheme;
use crate::spec::OptionInfo;
use crate::{scheme, workload};

/// List the schemes with their options, the hashes, the workloads, the key formats and the built-in experiments
#[derive(Args)]
#[command(after_help = "Example:\n  shardlab list --format json")]
pub(super) struct List {
    #[command(flatten)]
    output: FormatFlag,
}

struct Entry {
    name: &'static str,
    summary: String,
    options: &'static [OptionInfo],
}

type Section = (&'static str, Vec<Entry>);

impl List {
    pub fn execute(self) -> Result<()> {
        let sections = sections()?;
        match self.output.format {
            Format::Table => sections.iter().try_for_each(print_section),
            Format::Csv => print_csv(&sections),
            Format::Json => {
                output::json(&sections.iter().map(|(name, entries)| (*name, as_json(entries))).collect())
            }
        }
    }
}

fn sections() -> Result<[Section; 5]> {
    let entry = |name, summary: &str, options| Entry { name, summary: summary.to_owned(), options };
    let hash = |hash: &HashFunction| entry(hash.name(), &format!("{} bits", hash.bits()), &[]);
    let experiment =
        |&(name, _): &_| Ok(entry(name, &Experiment::built_in(name)?.plan.recipe.description, &[]));
    Ok([
        (
            "schemes",
            scheme::kinds().iter().map(|kind| entry(kind.name, &describe(kind), kind.options)).collect(),
        ),
        ("hashes", HashFunction::all().iter().map(hash).collect()),
        (
            "workloads",
            workload::KINDS.iter().map(|kind| entry(kind.name, kind.summary, kind.options)).collect(),
        ),
        (
            "key_formats",
            workload::file::FORMATS.iter().map(|format| entry(format.name, format.summary, &[])).collect(),
        ),
        ("experiments", BUILT_IN.iter().map(experiment).collect::<Result<_>>()?),
    ])
}

/// The summary, and what the scheme promises at its defaults.
fn describe(kind: &scheme::Kind) -> String {
    let claims = kind.name.parse::<Scheme>().map(|scheme| scheme.algorithm().claims()).unwrap_or_default();
    let all = [(claims.minimal, "minimal"), (claims.weighted, "weighted"), (claims.order_free, "any order")];
    let held: Vec<&str> = all.into_iter().filter_map(|(holds, word)| holds.then_some(word)).collect();
    if held.is_empty() { kind.summary.to_owned() } else { format!("{} [{}]", kind.summary, held.join(", ")) }
}

fn print_section((name, entries): &Section) -> Result<()> {
    let mut rows = Vec::new();
    for entry in entries {
        rows.push((format!("  {}", entry.name), &*entry.summary));
        let option = |option: &OptionInfo| (format!("    {}={}", option.name, option.default), option.help);
        rows.extend(entry.options.iter().map(option));
    }
    output::say(format_args!("{}:", name.replace('_', " ")))?;
    let lead = rows.iter().map(|row| row.0.len() + 2).max().unwrap_or(0);
    rows.iter().try_for_each(|(name, text)| output::paragraph(&format!("{name:lead$}"), text))?;
    output::say("")
}

fn print_csv(sections: &[Section]) -> Result<()> {
    let mut csv = Csv::new(&["section", "name", "option", "default", "description"])?;
    for (section, entries) in sections {
        for entry in entries {
            csv.row(&[section, entry.name, "", "", &entry.summary])?;
            entry.options.iter().try_for_each(|option| {
                csv.row(&[section, entry.name, option.name, option.default, option.help])
            })?;
        }
    }
    csv.finish()
}

fn as_json(entries: &[Entry]) -> Value {
    let option = |option: &OptionInfo| json!({ "name": option.name, "default": option.default, "description": option.help });
    let entry = |entry: &Entry| {
        let options: Vec<Value> = entry.options.iter().map(option).collect();
        json!({ "name": entry.name, "description": entry.summary, "options": options })
    };
    entries.iter().map(entry).collect()
}
