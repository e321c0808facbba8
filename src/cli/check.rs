//! `shardlab check`

use std::path::PathBuf;

use clap::Args;

use super::inputs::{ClusterFlags, after_changes};
use super::key_flags::{self, KeyFlags, WithInput};
use super::output::{self, Csv, Format, FormatFlag};
use super::{gate, json, page_file};
use crate::diagnose::{Diagnosis, NodeLoads};
use crate::error::{Context, Result, bail};
use crate::report::diagnosis as shown;
use crate::text::ratio;
use crate::workload::Measure;

/// Show the load on each node, why it is uneven, and what would help
#[derive(Args)]
#[command(after_help = "Examples:
  shardlab check --config nodes.txt --keys keys.txt
  shardlab check --config nutcracker.yml --workload zipf --html check.html
  shardlab check --scheme ring:vnodes=100 --nodes 12 --max-mean 1.25")]
pub(super) struct Check {
    /// Make a change first, such as add:1 or fail:NAME; may be repeated
    #[arg(long = "change", value_name = "CHANGE")]
    changes: Vec<String>,
    /// Exit with status 1 if max/mean is above this in any measure of the keys; without keys, of the space
    #[arg(long, value_name = "X", value_parser = gate::max_mean)]
    max_mean: Option<f64>,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    keys: KeyFlags,
    #[command(flatten)]
    output: FormatFlag,
    /// Also write a page with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Check {
    pub fn execute(self) -> Result<()> {
        let deployment = self.cluster.deployment()?;
        if let Some(path) = &self.html {
            page_file::check_replaceable(path).in_file(path)?;
        }
        let keys = self.keys.load()?;
        let probe = key_flags::probe(keys.as_ref(), self.cluster.trial());
        let deployment = after_changes(deployment, &self.changes, &probe)?;
        let diagnosis = probe.check(&deployment)?;
        let breach = self.breach(&diagnosis.loads, keys.is_some())?;

        for caveat in deployment.caveats() {
            output::tell("note", caveat);
        }
        for warning in &diagnosis.warnings {
            output::tell("warning", warning);
        }
        let (title, inputs) = (deployment.to_string(), key_flags::describe(keys.as_ref()));
        if let Some(path) = &self.html {
            page_file::replace(path, &shown::page(&title, &inputs, &diagnosis)?).in_file(path)?;
        }
        let printed = match self.output.format {
            Format::Table => print(&title, &inputs, &diagnosis),
            Format::Csv => print_csv(&diagnosis.loads),
            Format::Json => json::print(&WithInput::new(keys.as_ref(), &diagnosis)),
        };
        gate::conclude(printed, breach)
    }

    /// Returns how the gate is broken, if it is.
    fn breach(&self, loads: &NodeLoads, has_keys: bool) -> Result<Option<String>> {
        let Some(limit) = self.max_mean else { return Ok(None) };
        let max_means = loads.balance.map(|balance| balance.max_mean);
        let Some((measure, found)) = gate::highest(&max_means, loads.distinct_measures(), has_keys) else {
            bail!(
                "--max-mean has nothing to judge, as this scheme has no shares of the space; give --keys or --workload"
            );
        };
        gate::warn_of_unserved(&loads.unserved);
        Ok(gate::exceeds(found, limit)
            .then(|| format!("max/mean by {measure} is {}, above --max-mean {limit}", ratio(found))))
    }
}

fn print(title: &str, inputs: &[String], diagnosis: &Diagnosis) -> Result<()> {
    output::paragraph("", title)?;
    for line in inputs {
        output::paragraph("", line)?;
    }
    for &measure in diagnosis.loads.distinct_measures() {
        print_loads(&diagnosis.loads, measure)?;
    }
    output::say("")?;
    output::paragraph("", format_args!("Cause: {}. {}", diagnosis.cause, diagnosis.explanation))?;
    if let Some(sources) = shown::sources(diagnosis) {
        output::paragraph("", sources)?;
    }
    for table in shown::hotspots(diagnosis) {
        output::captioned(&table)?;
    }
    print_list("Worth knowing", &diagnosis.notes)?;
    print_list("What would help", &diagnosis.fixes)
}

fn print_list(heading: &str, items: &[impl std::fmt::Display]) -> Result<()> {
    if !items.is_empty() {
        output::say("")?;
        output::say(heading)?;
    }
    items.iter().try_for_each(|item| output::paragraph("- ", item))
}

/// The bars get what room the figures leave.
fn print_loads(loads: &NodeLoads, measure: Measure) -> Result<()> {
    let mut table = shown::loads(loads, measure);
    let mut used = 0;
    for (column, [_, heading]) in table.headings.iter().enumerate() {
        used += 2 + table.rows.iter().map(|row| row[column].chars().count()).fold(heading.len(), usize::max);
    }
    let room = output::width().map_or(30, |width| width.saturating_sub(used).min(30));
    let nodes = shown::shown_nodes(loads, measure);
    let ratios: Vec<f64> =
        nodes.iter().map(|&node| loads.load_over_fair(node, measure).unwrap_or(0.0)).collect();
    let longest = ratios.iter().copied().fold(1.0, f64::max);
    for (row, ratio) in table.rows.iter_mut().zip(ratios) {
        let bar = "█".repeat((ratio / longest * room as f64).round() as usize);
        row.push(format!("{bar:room$}"));
    }
    output::captioned(&table)
}

fn print_csv(loads: &NodeLoads) -> Result<()> {
    let mut header = vec!["name", "weight"];
    header.extend(loads.total.iter().map(|(measure, _)| measure.name()));
    let mut csv = Csv::new(&header)?;
    for node in &loads.nodes {
        let mut row = vec![node.name.clone(), node.weight.to_string()];
        row.extend(node.load.iter().map(|(_, load)| load.exact()));
        csv.row(&row)?;
    }
    csv.finish()
}
