//! `shardlab keys`

use std::io::{self, IsTerminal, Write};

use clap::Args;
use serde_json::json;

use super::output::{self, Csv, Format, FormatFlag};
use crate::diagnose::{Quantity, Sample};
use crate::error::{Context, Result};
use crate::text::{key_text, printable};
use crate::trial::Trial;
use crate::workload::Workload;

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

/// Takes a key and its weights.
type Visit<'a> = &'a mut dyn FnMut(&[u8], Vec<Quantity>) -> Result<()>;

impl Keys {
    pub fn execute(self) -> Result<()> {
        let workload: Workload = self.workload.parse().at("--workload")?;
        let trial = Trial::new(self.seed, 0);
        // Keys without weights need not be held.
        let sample = (!workload.weightings().is_empty())
            .then(|| Sample::new(&workload, trial))
            .transpose()
            .at("--workload")?;
        let measures = sample.iter().flat_map(|sample| sample.measures().into_iter().skip(1));
        let columns: Vec<&str> =
            measures.map(|(measure, are_shares)| if are_shares { "share" } else { measure.name() }).collect();
        let for_each = |visit: Visit| match &sample {
            Some(sample) => {
                sample.keys.iter().zip(sample.weights()).try_for_each(|(key, weights)| visit(key, weights))
            }
            None => workload.keys().try_for_each(trial, |key| visit(key, Vec::new())),
        };
        match self.output.format {
            Format::Table => {
                let (is_terminal, mut out) =
                    (io::stdout().is_terminal(), io::BufWriter::new(io::stdout().lock()));
                for_each(&mut |key, _| {
                    if is_terminal {
                        out.write_all(printable(&key_text(key)).as_bytes())
                    } else {
                        out.write_all(key)
                    }?;
                    Ok(out.write_all(b"\n")?)
                })?;
                Ok(out.flush()?)
            }
            Format::Csv => {
                let mut csv = Csv::new(&[&["key"], &columns[..]].concat())?;
                for_each(&mut |key, weights| {
                    csv.row(&Vec::from_iter(
                        [key.to_vec()].into_iter().chain(weights.iter().map(|weight| weight.exact().into())),
                    ))
                })?;
                csv.finish()
            }
            Format::Json => {
                let mut rows = output::JsonRows::new();
                for_each(&mut |key, weights| {
                    rows.push(&output::with_key(
                        key,
                        columns
                            .iter()
                            .zip(weights)
                            .map(|(&column, weight)| (column, json!(weight)))
                            .collect(),
                    ))
                })?;
                rows.finish()
            }
        }
    }
}
