//! `shardlab check`

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::copy_flags::CopyFlags;
use super::gate::Gates;
use super::inputs::{ClusterFlags, after_changes};
use super::key_flags::{self, KeyFlags, WithInput};
use super::output::{self, Csv, Format, FormatFlag};
use super::progress::while_working;
use super::{check_windows, gate, json, own_file, plan_file};
use crate::diagnose::{Cause, Diagnosis, JudgedWindow, Timeline};
use crate::error::{Context, Result, bail};
use crate::measure::WindowSize;
use crate::report::diagnosis as shown;
use crate::report::diagnosis::is_own_page;
use crate::report::{load_tables, timeline};
use crate::text::ratio;
use crate::workload::Measure;

/// Show the load on each node, why it is uneven, and what would help
#[derive(Args)]
#[command(mut_arg("nodes", |nodes| nodes.required_unless_present("loads")))]
#[command(after_help = "Examples:
  redis-cli --cluster info 10.0.0.1:6379 | shardlab check --loads -
  shardlab check --config nodes.txt --keys keys.txt
  shardlab check --config nutcracker.yml --workload zipf --html check.html
  shardlab check --config nginx.conf --keys access.log --window 60s
  shardlab check --scheme ring:vnodes=100 --nodes 12 --max-mean 1.25
  shardlab check --config ring.txt --scheme cassandra:rf=3")]
pub(super) struct Check {
    /// Judge the loads that were measured on each node: a table, or a tool's output; - is standard input
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["changes", "plan", "max_unserved"])]
    pub loads: Vec<PathBuf>,
    /// The column of --loads that names the nodes, by its heading or its number, where the file leaves that open
    #[arg(long, value_name = "C", requires = "loads")]
    pub name_column: Option<String>,
    /// Also judge each stretch of a log of requests: a time, such as 60s, or a count, such as 10000
    #[arg(long, value_name = "TIME|COUNT", requires = "keys", conflicts_with_all = ["loads", "workload"])]
    window: Option<WindowSize>,
    /// Make a change first, such as add:1 or fail:NAME; may be repeated
    #[arg(long = "change", value_name = "CHANGE")]
    pub changes: Vec<String>,
    /// Judge the cluster as this plan from `shardlab rebalance` would leave it
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Judge and gate only these measures: space, keys, requests or bytes; with --loads, any that the file has
    #[arg(long, value_name = "M[,M]", value_delimiter = ',')]
    pub by: Vec<String>,
    /// The busiest node may carry this many times its fair load; exit with status 1 if it carries more
    #[arg(long, value_name = "X", value_parser = gate::max_mean)]
    pub max_mean: Option<f64>,
    /// Exit with status 1 if more than this share has no live owner, such as 0 or 1%
    #[arg(long, value_name = "X", value_parser = gate::share)]
    max_unserved: Option<f64>,
    #[command(flatten)]
    pub cluster: ClusterFlags,
    #[command(flatten)]
    pub copies: CopyFlags,
    #[command(flatten)]
    pub keys: KeyFlags,
    #[command(flatten)]
    pub output: FormatFlag,
    /// Also write a page with charts
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}

#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    diagnosis: &'a Diagnosis,
    #[serde(skip_serializing_if = "Option::is_none")]
    windows: Option<&'a [JudgedWindow]>,
}

impl Check {
    pub fn execute(self) -> Result<()> {
        if let Some(path) = &self.html {
            own_file::check_replaceable(path, "page", "--html", is_own_page).in_file(path)?;
        }
        if !self.loads.is_empty() {
            return self.judge_loads();
        }
        let chosen = self.measures()?;
        let source = self.cluster.source()?;
        let (assumptions, topic) = (source.assumptions.clone(), source.pool());
        let mut deployment = self.copies.apply(source.deployment()?)?;
        if let Some(path) = &self.plan {
            deployment = plan_file::apply(path, &deployment, topic.as_deref())?;
        }
        let trial = self.cluster.trial();
        let (keys, windows) = if let Some(size) = self.window {
            self.refuse_changes_that_need_keys(&deployment)?;
            deployment = after_changes(deployment, &self.changes, &key_flags::probe(None, trial))?;
            let (keys, windows) = self.read_windows(size, &deployment)?;
            (keys, Some(windows))
        } else {
            let keys = self.keys.load(self.cluster.proxy())?;
            deployment = after_changes(deployment, &self.changes, &key_flags::probe(keys.as_ref(), trial))?;
            (keys, None)
        };
        let probe = key_flags::probe(keys.as_ref(), trial);
        let mut by = chosen.clone();
        if by.is_empty() && self.plan.is_some() && keys.is_some() {
            // A plan makes the shares of the space uneven on purpose.
            by = gate::usual_measures(probe.loads(&deployment)?.distinct_measures(), true);
        }
        let mut diagnosis = while_working("checking", || probe.check_by(&deployment, &by))?;
        let mut gates = self.gates(&diagnosis, &chosen, keys.is_some())?;
        let timeline = windows.map(|windows| Timeline::new(&windows, &deployment, &diagnosis));
        if let Some(timeline) = &timeline {
            timeline.add_to(&mut diagnosis);
            self.gate_windows(timeline, &mut gates);
        }
        let timeline = timeline.as_ref();
        if self.max_mean.or(self.max_unserved).is_some() {
            gates.blind_spot = key_flags::blind_spot(keys.as_ref()).or(gates.blind_spot);
        }
        let reservations = key_flags::reservations(keys.as_ref());
        diagnosis.verdicts.splice(..0, reservations.clone());
        diagnosis.findings.splice(..0, reservations);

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
            own_file::replace(path, shown::page(&title, &inputs, &diagnosis, timeline)?.as_bytes())
                .in_file(path)?;
        }
        let printed = match self.output.choose() {
            Format::Table => print(&title, &inputs, &diagnosis, timeline),
            Format::Csv => {
                if let Some(assumptions) = &assumptions {
                    output::tell("note", assumptions);
                }
                timeline.map_or_else(|| print_csv(&diagnosis), check_windows::print_csv)
            }
            Format::Json => {
                let windows = timeline.map(|timeline| &timeline.windows[..]);
                json::print(&WithInput::new(keys.as_ref(), &Answer { diagnosis: &diagnosis, windows }))
            }
        };
        gates.conclude(printed)
    }

    fn measures(&self) -> Result<Vec<Measure>> {
        self.by.iter().map(|name| gate::measure(name).at("--by")).collect()
    }

    fn gates(&self, diagnosis: &Diagnosis, chosen: &[Measure], has_keys: bool) -> Result<Gates> {
        let (mut gates, loads) = (Gates::default(), &diagnosis.loads);
        if self.max_mean.or(self.max_unserved).is_none() {
            return Ok(gates);
        }
        let measures = if chosen.is_empty() {
            gate::usual_measures(loads.distinct_measures(), has_keys)
        } else {
            chosen.to_vec()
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
fn print(title: &str, inputs: &[String], diagnosis: &Diagnosis, timeline: Option<&Timeline>) -> Result<()> {
    output::answer(title, &diagnosis.verdicts)?;
    if let Some(table) = timeline.and_then(timeline::table) {
        output::captioned(&table)?;
    }
    if let Some(measure) = diagnosis.worst {
        for view in load_tables::views(diagnosis) {
            let over_fair = |node| view.loads.load_over_fair(node, measure).unwrap_or(0.0);
            let mut table = view.table();
            output::add_bars(
                &mut table,
                measure.name(),
                &Vec::from_iter(view.shown_nodes().into_iter().map(over_fair)),
            );
            output::captioned(&table)?;
        }
    }
    for table in load_tables::partitions(diagnosis).into_iter().chain(shown::heavy_keys(diagnosis)) {
        output::captioned(&table)?;
    }
    output::list("What would help", &shown::fix_sentences(diagnosis, &diagnosis.fixes))?;
    output::list("In another scheme", &shown::fix_sentences(diagnosis, &diagnosis.migrations))?;
    output::list("Worth knowing", &diagnosis.notes)?;
    output::list("What was read", inputs)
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
