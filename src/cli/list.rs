//! `shardlab list`

use clap::Args;
use serde_json::{Value, json};
use shardlab_core::error::{Result, unknown};
use shardlab_core::hash::HashFunction;
use shardlab_core::scheme::Scheme;
use shardlab_core::spec::OptionInfo;
use shardlab_core::{replay, scheme, workload};
use shardlab_lab::experiment::description_in;
use shardlab_lab::study;
use shardlab_render::{CsvWriter, TextWriter};

use super::output::{self, Format, FormatFlag};
use crate::experiment::BUILT_IN;

/// List the schemes, hashes, workloads, key formats, routes, caches, metrics and built-in experiments, or the options of one
#[derive(Args)]
#[command(after_help = "Examples:\n  shardlab list\n  shardlab list ring\n  shardlab list --format json")]
#[command(mut_arg("show_keys", |flag| flag.hide(true)))]
pub(super) struct List {
    /// A scheme, workload, route or cache, to show its options; or a section, such as metrics
    name: Option<String>,
    #[command(flatten)]
    output: FormatFlag,
}

/// A section that is asked for by name shows its options too, if it has no more entries than this.
const MOST_WITH_OPTIONS: usize = 10;

/// A section lists the things of one sort, such as the schemes.
struct Section {
    name: &'static str,
    entries: Vec<Entry>,
}

struct Entry {
    name: &'static str,
    summary: String,
    options: &'static [OptionInfo],
}

impl Entry {
    fn new(name: &'static str, summary: &str, options: &'static [OptionInfo]) -> Self {
        Self { name, summary: summary.to_owned(), options }
    }
}

impl List {
    pub fn execute(self) -> Result<()> {
        let mut sections = sections()?;
        if let Some(name) = &self.name {
            keep_only(&mut sections, name)?;
        }
        let format = self.output.format;
        match format {
            Format::Table | Format::Markdown => output::text(format, |out| {
                for section in &sections {
                    print_section(
                        section,
                        self.name.is_some() && section.entries.len() <= MOST_WITH_OPTIONS,
                        format,
                        out,
                    )?;
                }
                if self.name.is_none() {
                    out.paragraph(
                        "",
                        "`shardlab list NAME` shows the options of a scheme, workload, route or cache.",
                    )?;
                }
                Ok(())
            }),
            Format::Csv => output::csv(|csv| write_csv(&sections, csv)),
            Format::Json => print_json(&sections),
        }
    }
}

fn sections() -> Result<Vec<Section>> {
    let kinds = scheme::kinds();
    let schemes = kinds.iter().map(|kind| Entry::new(kind.name, &describe(kind), kind.options));
    let hashes =
        HashFunction::all().iter().map(|hash| Entry::new(hash.name(), &format!("{} bits", hash.bits()), &[]));
    let workloads = workload::KINDS.iter().map(|kind| Entry::new(kind.name, kind.summary, kind.options));
    let key_formats =
        workload::file::FORMATS.iter().map(|format| Entry::new(format.name, format.summary, &[]));
    let routes =
        replay::route_kinds().into_iter().map(|kind| Entry::new(kind.name, kind.summary, kind.options));
    let caches = replay::CACHE_KINDS.iter().map(|kind| Entry::new(kind.name, kind.summary, kind.options));
    let metrics = study::metrics().into_iter().map(|metric| Entry::new(metric.name, metric.meaning, &[]));
    let mut experiments = Vec::new();
    for &(name, text) in BUILT_IN {
        experiments.push(Entry::new(name, &description_in(text)?, &[]));
    }
    Ok(vec![
        Section { name: "schemes", entries: schemes.collect() },
        Section { name: "hashes", entries: hashes.collect() },
        Section { name: "workloads", entries: workloads.collect() },
        Section { name: "key_formats", entries: key_formats.collect() },
        Section { name: "routes", entries: routes.collect() },
        Section { name: "caches", entries: caches.collect() },
        Section { name: "metrics", entries: metrics.collect() },
        Section { name: "experiments", entries: experiments },
    ])
}

/// Keeps the section of this name, or the entries.
fn keep_only(sections: &mut Vec<Section>, name: &str) -> Result<()> {
    let is_wanted =
        |known: &str| known.replace('_', "-").eq_ignore_ascii_case(&name.trim().replace('_', "-"));
    let with_options =
        sections.iter().flat_map(|section| &section.entries).filter(|entry| !entry.options.is_empty());
    let names: Vec<_> =
        with_options.map(|entry| entry.name).chain(sections.iter().map(|section| section.name)).collect();
    for section in sections.iter_mut().filter(|section| !is_wanted(section.name)) {
        section.entries.retain(|entry| is_wanted(entry.name));
    }
    sections.retain(|section| !section.entries.is_empty());
    if sections.is_empty() { Err(unknown("name", name, names)) } else { Ok(()) }
}

/// Returns the summary, and what the scheme promises at its defaults.
fn describe(kind: &scheme::Kind) -> String {
    let claims = kind.name.parse::<Scheme>().map(|scheme| scheme.properties().claims).unwrap_or_default();
    let all = [(claims.minimal, "minimal"), (claims.weighted, "weighted"), (claims.order_free, "any order")];
    let held: Vec<&str> = all.into_iter().filter_map(|(holds, word)| holds.then_some(word)).collect();
    if held.is_empty() { kind.summary.to_owned() } else { format!("{} [{}]", kind.summary, held.join(", ")) }
}

fn print_section(section: &Section, shows_options: bool, format: Format, out: &mut TextWriter) -> Result<()> {
    let mut rows = Vec::new();
    for entry in &section.entries {
        rows.push((format!("  {}", entry.name), entry.summary.as_str()));
        for option in entry.options.iter().filter(|_| shows_options) {
            rows.push((format!("    {}={}", option.name, option.default), option.help));
        }
    }
    out.line(format_args!("{}:", section.name.replace('_', " ")))?;
    if format == Format::Markdown {
        let mut table = vec![vec!["name".to_owned(), "description".to_owned()]];
        table.extend(rows.into_iter().map(|(name, text)| vec![name, text.to_owned()]));
        return out.columns(&table, 2).and_then(|()| out.line(""));
    }
    let name_width = rows.iter().map(|(name, _)| name.len() + 2).max().unwrap_or(0);
    for (name, text) in rows {
        out.paragraph(&format!("{name:name_width$}"), text)?;
    }
    out.line("")
}

fn write_csv(sections: &[Section], csv: &mut CsvWriter) -> Result<()> {
    csv.row(&["section", "name", "option", "default", "description"])?;
    for section in sections {
        for entry in &section.entries {
            csv.row(&[section.name, entry.name, "", "", &entry.summary])?;
            for option in entry.options {
                csv.row(&[section.name, entry.name, option.name, option.default, option.help])?;
            }
        }
    }
    Ok(())
}

fn print_json(sections: &[Section]) -> Result<()> {
    let mut object = json!({});
    for section in sections {
        object[section.name] = section.entries.iter().map(entry_json).collect();
    }
    super::json::print(&object)
}

fn entry_json(entry: &Entry) -> Value {
    let mut options = Vec::new();
    for option in entry.options {
        options.push(json!({ "name": option.name, "default": option.default, "description": option.help }));
    }
    json!({ "name": entry.name, "description": entry.summary, "options": options })
}
