//! `shardlab check`

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};

use super::gate;
use super::inputs::LayoutFlags;
use super::key_flags::{KeyFlags, Keys};
use super::output::{self, Csv, Format, FormatFlag};
use crate::diagnose::{Diagnosis, Hotspot, Spot, Tally, Verdict};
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
    layout: LayoutFlags,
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
        let layout = self.layout.layout()?;
        self.html.iter().try_for_each(|path| check_replaceable(path).in_file(path))?;
        let keys = self.keys.load(self.layout.trial())?;
        let sample = keys.as_ref().map(|keys| &keys.sample);
        let layout = self.layout.changed(&layout, &self.changes, sample)?.unwrap_or(layout);
        let diagnosis = Diagnosis::new(&layout, sample)?;
        let breach = self.breach(&diagnosis)?;

        layout.caveats.iter().for_each(|caveat| output::tell("note", caveat));
        diagnosis.warnings.iter().for_each(|warning| output::tell("warning", warning));
        let inputs = keys.as_ref().map(Keys::describe).unwrap_or_default();
        if let Some(path) = &self.html {
            replace(path, &shown::page(&diagnosis, &inputs)?).in_file(path)?;
        }
        let columns =
            Keys::columns(keys.as_ref(), diagnosis.tallies.iter().map(|tally| (tally.measure, tally)));
        let printed = match self.output.format {
            Format::Table => print(&diagnosis, &inputs),
            Format::Csv => print_csv(&diagnosis, &columns),
            Format::Json => output::json(&as_json(&diagnosis, &columns, keys.as_ref())),
        };
        gate::conclude(printed, breach)
    }

    fn breach(&self, diagnosis: &Diagnosis) -> Result<Option<String>> {
        let Some(limit) = self.max_mean else { return Ok(None) };
        let Some((measure, found)) = diagnosis.highest_max_mean() else {
            bail!(
                "--max-mean has nothing to judge, as this scheme has no shares of the space; give --keys or --workload"
            );
        };
        gate::warn_of_unserved(
            diagnosis.tallies.iter().map(|tally| tally.loads.unserved(&diagnosis.layout.cluster)),
        );
        Ok(gate::exceeds(found, limit)
            .then(|| format!("max/mean by {measure} is {}, above --max-mean {limit}", ratio(found))))
    }
}

fn check_replaceable(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok() {
        let mut start = Vec::new();
        let is_own = path.is_file()
            && File::open(path)?
                .take(1 << 16)
                .read_to_end(&mut start)
                .map(|length| length == 0 || shown::is_own_page(&String::from_utf8_lossy(&start)))?;
        if !is_own {
            bail!(
                "it exists, and is not a page that shardlab wrote; move it away, or give --html another name"
            );
        }
    }
    Ok(())
}

/// Leaves the old file or the new, whole.
fn replace(path: &Path, text: &str) -> Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut draft =
        tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |draft| File::create_new(draft))?;
    draft.write_all(text.as_bytes())?;
    draft.persist(&path).map(drop).map_err(|failure| failure.error.into())
}

fn print(diagnosis: &Diagnosis, inputs: &[String]) -> Result<()> {
    [diagnosis.layout.to_string()].iter().chain(inputs).try_for_each(|line| output::paragraph("", line))?;
    diagnosis.tallies.iter().try_for_each(|tally| print_loads(diagnosis, tally))?;
    output::say("")?;
    output::paragraph(
        "",
        format_args!("Cause: {}. {}", diagnosis.verdict.cause.name(), diagnosis.explanation),
    )?;
    shown::sources(diagnosis).iter().try_for_each(|sources| output::paragraph("", sources))?;
    shown::hotspots(diagnosis).iter().try_for_each(output::captioned)?;
    let fixes = diagnosis.fixes.iter().map(|fix| fix.sentence()).collect();
    for (heading, items) in [("Worth knowing", &diagnosis.notes), ("What would help", &fixes)] {
        if !items.is_empty() {
            output::say("")?;
            output::say(heading)?;
            items.iter().try_for_each(|item| output::paragraph("- ", item))?;
        }
    }
    Ok(())
}

/// The bars get what room the figures leave.
fn print_loads(diagnosis: &Diagnosis, tally: &Tally) -> Result<()> {
    let (mut table, nodes) = (shown::loads(diagnosis, tally), shown::shown_nodes(diagnosis, tally));
    let widest = |column: usize| {
        table
            .rows
            .iter()
            .map(|row| row[column].chars().count())
            .fold(table.headings[column][1].len(), usize::max)
    };
    let used: usize = (0..table.headings.len()).map(|column| widest(column) + 2).sum();
    let room = output::width().map_or(30, |width| width.saturating_sub(used).min(30));
    let longest = nodes.iter().filter_map(|node| node.2).fold(1.0, f64::max);
    for (row, (.., load)) in table.rows.iter_mut().zip(nodes) {
        let bar = "█".repeat((load.unwrap_or(0.0) / longest * room as f64).round() as usize);
        row.push(format!("{bar:room$}"));
    }
    output::captioned(&table)
}

fn print_csv(diagnosis: &Diagnosis, columns: &[(Measure, &Tally)]) -> Result<()> {
    let mut csv = Csv::new(&Vec::from_iter(
        ["name", "weight"].into_iter().chain(columns.iter().map(|column| column.0.name())),
    ))?;
    for (index, node) in diagnosis.layout.cluster.nodes().iter().enumerate() {
        let loads = columns.iter().map(|(_, tally)| tally.quantity(tally.loads.0[index]).exact());
        csv.row(&Vec::from_iter([node.name.clone(), node.weight.to_string()].into_iter().chain(loads)))?;
    }
    csv.finish()
}

fn as_json(diagnosis: &Diagnosis, columns: &[(Measure, &Tally)], keys: Option<&Keys>) -> Value {
    let (layout, cluster) = (diagnosis.layout, &diagnosis.layout.cluster);
    let by_measure = |value: &dyn Fn(&Tally) -> Value| -> Value {
        columns.iter().map(|(measure, tally)| (measure.name(), value(tally))).collect()
    };
    let node = |(index, node): (usize, &crate::Node)| {
        let loads = by_measure(&|tally| json!(tally.quantity(tally.loads.0[index])));
        output::joined(json!({ "name": node.name, "weight": node.weight, "up": node.up }), loads)
    };
    let balance = |tally: &Tally| {
        let found = tally.balance(cluster);
        json!({ "variance": found.variance, "cv": found.cv, "max_mean": found.max_mean, "min_mean": found.min_mean })
    };
    let hotspot = |hot: &Hotspot| {
        let amount = diagnosis.tally(hot.measure).map(|tally| tally.quantity(hot.amount));
        let rest = json!({ "kind": hot.spot.kind(), "node": layout.name_of(hot.owner), "measure": hot.measure.name(), "amount": amount, "share": hot.share });
        match &hot.spot {
            Spot::Key(text) | Spot::Tag(text) => output::with_key(text, rest),
            Spot::Slot(slot) => output::joined(json!({ "slot": slot }), rest),
        }
    };
    let fixes = diagnosis.fixes.iter().map(|fix| {
        json!({ "action": fix.action, "scheme": fix.scheme, "measure": fix.measure.name(), "max_mean": fix.max_mean, "moved": fix.moved })
    });
    let findings =
        [&diagnosis.explanation].into_iter().chain(&diagnosis.notes).chain(&diagnosis.warnings).cloned();
    json!({
        "scheme": layout.scheme.to_string(),
        "input": keys.map(Keys::as_json),
        "total": by_measure(&|tally| json!(tally.quantity(tally.loads.total()))),
        "unserved": by_measure(&|tally| tally.loads.unserved(cluster).into()),
        "nodes": Value::from_iter(cluster.nodes().iter().enumerate().map(node)),
        "balance": by_measure(&balance),
        "cause": diagnosis.verdict.cause.name(),
        "terms": Value::from_iter(Verdict::TERMS.into_iter().zip(diagnosis.verdict.terms)),
        "hottest": Value::from_iter(diagnosis.hotspots.iter().map(hotspot)),
        "fixes": Value::from_iter(fixes),
        "findings": Value::from_iter(findings.chain(diagnosis.fixes.iter().map(|fix| fix.sentence()))),
    })
}
