//! `shardlab check`

use std::path::PathBuf;

use clap::Args;

use super::copy_flags::CopyFlags;
use super::gate::Gates;
use super::inputs::{ClusterFlags, after_changes};
use super::key_flags::{self, KeyFlags, WithInput};
use super::output::{self, Csv, Format, FormatFlag};
use super::progress::while_working;
use super::{gate, json, own_file, plan_file};
use crate::diagnose::{Cause, Diagnosis};
use crate::error::{Context, Result, bail};
use crate::report::diagnosis as shown;
use crate::report::diagnosis::is_own_page;
use crate::report::load_tables::{self, LoadView};
use crate::text::ratio;
use crate::workload::Measure;

/// Show the load on each node, why it is uneven, and what would help
#[derive(Args)]
#[command(after_help = "Examples:
  shardlab check --config nodes.txt --keys keys.txt
  shardlab check --config nutcracker.yml --workload zipf --html check.html
  shardlab check --scheme ring:vnodes=100 --nodes 12 --max-mean 1.25
  shardlab check --config ring.txt --scheme cassandra:rf=3")]
pub(super) struct Check {
    /// Make a change first, such as add:1 or fail:NAME; may be repeated
    #[arg(long = "change", value_name = "CHANGE")]
    changes: Vec<String>,
    /// Judge the cluster as this plan from `shardlab rebalance` would leave it
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Judge and gate only these measures: space, keys, requests or bytes
    #[arg(long, value_name = "M[,M]", value_delimiter = ',', value_parser = gate::measure)]
    by: Vec<Measure>,
    /// Exit with status 1 if max/mean is above this in any measure of the keys; without keys, of the space
    #[arg(long, value_name = "X", value_parser = gate::max_mean)]
    max_mean: Option<f64>,
    /// Exit with status 1 if more than this share has no live owner, such as 0 or 1%
    #[arg(long, value_name = "X", value_parser = gate::share)]
    max_unserved: Option<f64>,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    copies: CopyFlags,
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
        let source = self.cluster.source()?;
        let (assumptions, topic) = (source.assumptions.clone(), source.pool());
        let mut deployment = self.copies.apply(source.deployment()?)?;
        if let Some(path) = &self.plan {
            deployment = plan_file::apply(path, &deployment, topic.as_deref())?;
        }
        if let Some(path) = &self.html {
            own_file::check_replaceable(path, "page", "--html", is_own_page).in_file(path)?;
        }
        let keys = self.keys.load()?;
        let probe = key_flags::probe(keys.as_ref(), self.cluster.trial());
        let deployment = after_changes(deployment, &self.changes, &probe)?;
        let mut by = self.by.clone();
        if by.is_empty() && self.plan.is_some() && keys.is_some() {
            // A plan makes the shares of the space uneven on purpose.
            by = gate::usual_measures(probe.loads(&deployment)?.distinct_measures(), true);
        }
        let mut diagnosis = while_working("checking", || probe.check_by(&deployment, &by))?;
        let gates = self.gates(&diagnosis, keys.is_some())?;

        for caveat in deployment.caveats() {
            output::tell("note", caveat);
        }
        for warning in &diagnosis.warnings {
            output::warn_once(warning);
        }
        let (mut title, inputs) = (deployment.to_string(), key_flags::describe(keys.as_ref()));
        if let Some(path) = &self.plan {
            title += &format!(", after the plan {}", path.display());
        }
        if let Some(assumptions) = &assumptions {
            let sentence = format!("For this answer, {assumptions}.");
            diagnosis.verdicts.push(sentence.clone());
            diagnosis.findings.push(sentence);
        }
        if let Some(path) = &self.html {
            own_file::replace(path, shown::page(&title, &inputs, &diagnosis)?.as_bytes()).in_file(path)?;
        }
        let printed = match self.output.choose() {
            Format::Table => print(&title, &inputs, &diagnosis),
            Format::Csv => {
                if let Some(assumptions) = &assumptions {
                    output::tell("note", assumptions);
                }
                print_csv(&diagnosis)
            }
            Format::Json => json::print(&WithInput::new(keys.as_ref(), &diagnosis)),
        };
        gates.conclude(printed)
    }

    fn gates(&self, diagnosis: &Diagnosis, has_keys: bool) -> Result<Gates> {
        let (mut gates, loads) = (Gates::default(), &diagnosis.loads);
        if self.max_mean.or(self.max_unserved).is_none() {
            return Ok(gates);
        }
        let measures = if self.by.is_empty() {
            gate::usual_measures(loads.distinct_measures(), has_keys)
        } else {
            self.by.clone()
        };
        let max_means = match diagnosis.copies {
            Some(_) => diagnosis.max_mean.clone(),
            None => loads.balance.map(|balance| balance.max_mean),
        };
        let Some((measure, found)) = gate::highest(&max_means, &measures) else {
            bail!(
                "the limit has nothing to judge, as this scheme has no shares of the space; give --keys or --workload"
            );
        };
        if let Some(limit) = self.max_mean.filter(|&limit| gate::exceeds(found, limit)) {
            gates
                .breaches
                .push(format!("max/mean by {measure} is {}, above --max-mean {limit}", ratio(found)));
        }
        gates.breaches.extend(gate::unserved_breach(&loads.unserved, &measures, self.max_unserved));
        if diagnosis.cause == Some(Cause::Input) {
            gates.blind_spot =
                Some("the limit cannot be judged on this input; mend it as the verdict says".into());
        }
        Ok(gates)
    }
}

/// The answer comes first, and what was read comes last.
fn print(title: &str, inputs: &[String], diagnosis: &Diagnosis) -> Result<()> {
    output::paragraph("", title)?;
    for verdict in &diagnosis.verdicts {
        output::say("")?;
        output::paragraph("", verdict)?;
    }
    if let Some(measure) = diagnosis.worst {
        for view in load_tables::views(diagnosis) {
            print_loads(&view, measure)?;
        }
    }
    for table in load_tables::partitions(diagnosis).into_iter().chain(shown::heavy_keys(diagnosis)) {
        output::captioned(&table)?;
    }
    print_list("What would help", &shown::fix_sentences(diagnosis, &diagnosis.fixes))?;
    print_list("In another scheme", &shown::fix_sentences(diagnosis, &diagnosis.migrations))?;
    print_list("Worth knowing", &diagnosis.notes)?;
    print_list("What was read", inputs)
}

fn print_list(heading: &str, items: &[String]) -> Result<()> {
    if !items.is_empty() {
        output::say("")?;
        output::say(heading)?;
    }
    items.iter().try_for_each(|item| output::paragraph("- ", item))
}

/// Bars show the measure that the answer leads with, in what room the figures leave.
fn print_loads(view: &LoadView, measure: Measure) -> Result<()> {
    const LONGEST_BAR: usize = 24;
    let mut table = view.table();
    let mut used = 0;
    for (column, heading) in table.headings.iter().enumerate() {
        let cells = table.rows.iter().map(|row| &row[column]).chain(heading);
        used += 2 + cells.map(|cell| cell.chars().count()).max().unwrap_or(0);
    }
    let room = output::width().map_or(LONGEST_BAR, |width| width.saturating_sub(used).min(LONGEST_BAR));
    if room >= measure.name().len() && !output::is_markdown() {
        let nodes = view.shown_nodes();
        let ratios: Vec<f64> =
            nodes.iter().map(|&node| view.loads.load_over_fair(node, measure).unwrap_or(0.0)).collect();
        let longest = ratios.iter().copied().fold(1.0, f64::max);
        table.headings.push([String::new(), format!("{:room$}", measure.name())]);
        for (row, ratio) in table.rows.iter_mut().zip(ratios) {
            let bar = "█".repeat((ratio / longest * room as f64).round() as usize);
            row.push(format!("{bar:room$}"));
        }
    }
    output::captioned(&table)
}

/// With copies, each measure has a second column, in which every copy counts.
fn print_csv(diagnosis: &Diagnosis) -> Result<()> {
    let (loads, copies) = (&diagnosis.loads, diagnosis.copies.as_ref().map(|copies| &copies.loads));
    let mut header = vec!["name".to_owned(), "weight".to_owned()];
    header.extend(loads.total.iter().map(|(measure, _)| measure.to_string()));
    header.extend(
        copies.iter().flat_map(|copies| copies.total.iter()).map(|(measure, _)| format!("copies_{measure}")),
    );
    let mut csv = Csv::new(&Vec::from_iter(header.iter().map(String::as_str)))?;
    for (index, node) in loads.nodes.iter().enumerate() {
        let mut row = vec![node.name.clone(), node.weight.to_string()];
        for loads in [loads].into_iter().chain(copies) {
            row.extend(loads.nodes[index].load.iter().map(|(_, load)| load.exact()));
        }
        csv.row(&row)?;
    }
    csv.finish()
}
