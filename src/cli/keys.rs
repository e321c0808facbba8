//! `shardlab keys`

use std::io::{self, IsTerminal, Write};

use clap::Args;
use serde::{Serialize, Serializer};
use shardlab_core::error::{Context, Result};
use shardlab_core::text::{key_text, printable};
use shardlab_core::trial::Trial;
use shardlab_core::workload::{TrialKeys, Weights, Workload};
use shardlab_diagnose::{KeyText, Quantity, Scale};

use super::json;
use super::output::{self, Format, FormatFlag};

/// Print a generated workload, one key a line; CSV and JSON add each key's share, or its sampled requests
#[derive(Args)]
#[command(after_help = "Examples:
  shardlab keys --workload 'uniform:keys=1000,key=session:{uuid}'
  shardlab keys --workload zipf:keys=1000,requests=50000 --format csv")]
pub(super) struct Keys {
    /// The keys; where they differ in popularity, the likeliest come first
    #[arg(long, value_name = "SPEC", default_value = "uniform")]
    workload: String,
    /// Seeds the keys and their requests
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    output: FormatFlag,
}

/// One key, with its weights by the names of their columns.
#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    key: KeyText<'a>,
    #[serde(flatten, serialize_with = "serialize_weights")]
    weights: Vec<(&'static str, Quantity)>,
}

fn serialize_weights<S: Serializer>(weights: &[(&str, Quantity)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(weights.iter().copied())
}

impl Keys {
    pub fn execute(self) -> Result<()> {
        let workload: Workload = self.workload.parse().at("--workload")?;
        if !workload.weightings().is_empty() {
            workload.keys().check_fits_in_memory().at("--workload")?;
        }
        let keys = workload.trial_keys(Trial::new(self.seed, 0));
        match self.output.format {
            Format::Markdown => output::listing(Format::Markdown, &["key"], |listing| {
                for_each_row(&keys, |Row { key: KeyText(key), .. }| {
                    listing.row(vec![self.output.cell_of(key)])
                })
            }),
            Format::Table => output::buffered(|out| print_lines(&keys, out)),
            Format::Csv => output::csv(|csv| {
                let mut header = vec!["key"];
                header.extend(keys.weightings.iter().map(column_name));
                csv.row(&header)?;
                for_each_row(&keys, |Row { key: KeyText(key), weights }| {
                    let mut cells = vec![key.to_vec()];
                    cells.extend(weights.iter().map(|(_, weight)| weight.exact().into_bytes()));
                    csv.row(&cells)
                })
            }),
            Format::Json => {
                let mut rows = json::Rows::new();
                for_each_row(&keys, |row| rows.push(&row))?;
                rows.finish()
            }
        }
    }
}

fn column_name(weights: &Weights) -> &'static str {
    if weights.are_shares { "share" } else { weights.measure.name() }
}

fn for_each_row(keys: &TrialKeys, mut visit: impl FnMut(Row) -> Result<()>) -> Result<()> {
    // Keys without weights need not be held.
    if keys.weightings.is_empty() {
        return keys.try_for_each(|key| visit(Row { key: KeyText(key), weights: Vec::new() }));
    }
    let scales: Vec<Scale> = keys.weightings.iter().map(Scale::of_weights).collect();
    for (index, key) in keys.listing().iter().enumerate() {
        let mut weights = Vec::new();
        for (of_measure, scale) in keys.weightings.iter().zip(&scales) {
            weights.push((column_name(of_measure), scale.quantity(of_measure.amounts[index].into())));
        }
        visit(Row { key: KeyText(key), weights })?;
    }
    Ok(())
}

fn print_lines(keys: &TrialKeys, out: &mut dyn Write) -> Result<()> {
    let is_terminal = io::stdout().is_terminal();
    for_each_row(keys, |Row { key: KeyText(key), .. }| {
        if is_terminal {
            out.write_all(printable(&key_text(key)).as_bytes())?;
        } else {
            out.write_all(key)?;
        }
        Ok(out.write_all(b"\n")?)
    })
}
