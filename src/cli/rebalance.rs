//! `shardlab rebalance`

use std::collections::BTreeMap;

use clap::Args;

use super::inputs::ClusterFlags;
use super::key_flags::{self, KeyFlags, WithInput};
use super::output::{self, Csv, Format, FormatFlag};
use super::progress::while_working;
use super::{gate, json};
use crate::cluster::{Change, Cluster, Transition};
use crate::diagnose::{Diagnosis, EVEN, SlotPlan};
use crate::error::{Context, Result};
use crate::report::TextTable;
use crate::text::{counted, excerpt, grouped, percent, ratio};
use crate::workload::Measure;

/// Plan slot moves that even out the measured load; it only prints
#[derive(Args)]
#[command(after_help = "Examples:
  shardlab rebalance --config nodes.txt --keys keys.txt
  shardlab rebalance --config nodes.txt --keys monitor.log --by requests --format csv > plan.csv")]
pub(super) struct Rebalance {
    /// What to even out: keys, requests, bytes or space
    #[arg(long, value_name = "MEASURE", value_parser = gate::measure, default_value = "keys")]
    by: Measure,
    /// Move no more than it takes to bring max/mean down to this
    #[arg(long, value_name = "X", value_parser = gate::max_mean, default_value_t = EVEN)]
    max_mean: f64,
    /// Give a node another weight; 0 drains it; may be repeated
    #[arg(long = "weight", value_name = "NAME=W")]
    weights: Vec<String>,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    keys: KeyFlags,
    #[command(flatten)]
    output: FormatFlag,
}

impl Rebalance {
    pub fn execute(self) -> Result<()> {
        let deployment = self.cluster.deployment()?;
        let mut wanted = deployment.cluster().clone();
        for text in &self.weights {
            wanted = self.reweighed(&wanted, text).at(format_args!("--weight {text}"))?;
        }
        let keys = self.keys.load()?;
        let probe = key_flags::probe(keys.as_ref(), self.cluster.trial());
        let (plan, warnings) = while_working("planning", || {
            probe.with_placed_keys(&deployment, |placed| {
                Ok((
                    SlotPlan::new(placed, &wanted, self.by, self.max_mean)?,
                    Diagnosis::warnings_about(placed, self.by)?,
                ))
            })
        })?;
        for warning in warnings {
            output::warn_once(&warning);
        }
        if !plan.reached {
            let (best, least, target) =
                (ratio(plan.after.max_mean), ratio(plan.lower_bound.max_mean), self.max_mean);
            let message = format!(
                "the best plan found reaches {best}, not {target}; a slot cannot be split, and no plan goes below {least}"
            );
            output::tell("warning", message);
        }
        match self.output.choose() {
            Format::Table => {
                output::paragraph("", &deployment)?;
                for line in key_flags::describe(keys.as_ref()) {
                    output::paragraph("", line)?;
                }
                print_loads(&plan)?;
                print_moves(&plan)
            }
            Format::Csv => {
                let mut csv = Csv::new(&["slot", "from", "to"])?;
                for each in &plan.moves {
                    csv.row(&[&each.slot.to_string(), &each.from, &each.to])?;
                }
                csv.finish()
            }
            Format::Json => json::print(&WithInput::new(keys.as_ref(), &plan)),
        }
    }

    /// `text` is the value of one `--weight`.
    fn reweighed(&self, cluster: &Cluster, text: &str) -> Result<Cluster> {
        let change: Change = format!("reweight:{text}").parse()?;
        Ok(Transition::of_change(cluster, &change, None, self.cluster.trial())?.after)
    }
}

fn print_loads(plan: &SlotPlan) -> Result<()> {
    let mut rows = Vec::new();
    for (before, after) in plan.before.nodes.iter().zip(&plan.after.nodes) {
        let (old_load, new_load) = (before.load[plan.by].to_string(), after.load[plan.by].to_string());
        rows.push(vec![excerpt(&after.name), after.weight.to_string(), old_load, new_load]);
    }
    output::captioned(&TextTable::new(
        format!("Load by {}", plan.by),
        &["node", "weight", "before", "after"],
        1,
        rows,
    ))?;
    output::say("")?;
    let [before, after, least] =
        [plan.before.max_mean, plan.after.max_mean, plan.lower_bound.max_mean].map(ratio);
    output::paragraph(
        "",
        format_args!("max/mean goes from {before} to {after}; the lower bound for any plan is {least}."),
    )
}

fn print_moves(plan: &SlotPlan) -> Result<()> {
    if plan.moves.is_empty() {
        return output::say("No slot needs to move.");
    }
    let slots = counted(plan.moves.len() as u64, "slot");
    let (moved, least) = (percent(plan.moved), percent(plan.lower_bound.moved));
    output::paragraph(
        "",
        format_args!("It moves {slots} with {moved} of the {}; the lower bound is {least}.", plan.by),
    )?;

    // The rows follow the order of the nodes.
    let nodes = &plan.after.nodes;
    let index_of: BTreeMap<&String, usize> = nodes.iter().map(|node| &node.name).zip(0..).collect();
    let mut slots_between: BTreeMap<(usize, usize), u64> = BTreeMap::new();
    for each in &plan.moves {
        *slots_between.entry((index_of[&each.from], index_of[&each.to])).or_default() += 1;
    }
    let mut rows = Vec::new();
    for ((from, to), slots) in slots_between {
        rows.push(vec![excerpt(&nodes[from].name), excerpt(&nodes[to].name), grouped(slots)]);
    }
    output::captioned(&TextTable::new(
        "Moves; --format csv lists each slot",
        &["from", "to", "slots"],
        2,
        rows,
    ))
}
