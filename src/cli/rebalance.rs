//! `shardlab rebalance`

use clap::Args;
use serde_json::{Value, json};

use super::gate;
use super::inputs::LayoutFlags;
use super::key_flags::{KeyFlags, Keys};
use super::output::{self, Csv, Format, FormatFlag};
use crate::cluster::{Change, Cluster, Node, Transition};
use crate::diagnose::{self, EVEN, Layout, Tally};
use crate::error::{Context, Result, bail};
use crate::report::TextTable;
use crate::spec::choose;
use crate::text::{counted, excerpt, grouped, percent, ratio};
use crate::workload::Measure;

/// Plan slot moves that even out the measured load; it only prints
#[derive(Args)]
#[command(after_help = "Examples:
  shardlab rebalance --config nodes.txt --keys keys.txt
  shardlab rebalance --config nodes.txt --keys monitor.log --by requests --format csv > plan.csv")]
pub(super) struct Rebalance {
    /// What to even out: keys, requests, bytes or space
    #[arg(long, value_name = "MEASURE", value_parser = measure, default_value = "keys")]
    by: Measure,
    /// Move no more than it takes to bring max/mean down to this
    #[arg(long, value_name = "X", value_parser = gate::max_mean, default_value_t = EVEN)]
    max_mean: f64,
    /// Give a node another weight; 0 drains it; may be repeated
    #[arg(long = "weight", value_name = "NAME=W")]
    weights: Vec<String>,
    #[command(flatten)]
    layout: LayoutFlags,
    #[command(flatten)]
    keys: KeyFlags,
    #[command(flatten)]
    output: FormatFlag,
}

fn measure(text: &str) -> Result<Measure> {
    choose(text, &Measure::ALL.map(|measure| (measure.name(), measure))).map(|found| found.0)
}

impl Rebalance {
    pub fn execute(self) -> Result<()> {
        let layout = self.layout.layout()?;
        let reweigh = |cluster, text: &String| self.reweighed(&cluster, text).at(format!("--weight {text}"));
        let wanted = self.weights.iter().try_fold(layout.cluster.clone(), reweigh)?;
        let keys = self.keys.load(self.layout.trial())?;
        let sample = keys.as_ref().map(|keys| &keys.sample);
        let plan = diagnose::Rebalance::new(&layout, &wanted, sample, self.by, self.max_mean)?;

        diagnose::Diagnosis::doubt(&layout, sample)?.iter().for_each(|doubt| output::tell("warning", doubt));
        if !plan.is_reached {
            let (best, least) = (ratio(plan.after.balance(&wanted).max_mean), ratio(plan.least_max_mean));
            let message = format!(
                "the best plan found reaches {best}, not {}; a slot cannot be split, and no plan goes below {least}",
                self.max_mean
            );
            output::tell("warning", message);
        }
        let name = |node: u32| layout.name_of(node).unwrap_or_default();
        match self.output.format {
            Format::Table => {
                output::paragraph("", &layout)?;
                keys.iter().flat_map(Keys::describe).try_for_each(|line| output::paragraph("", line))?;
                self.print(&plan, &layout, &wanted)
            }
            Format::Csv => {
                let mut csv = Csv::new(&["slot", "from", "to"])?;
                plan.moves
                    .iter()
                    .try_for_each(|&(slot, from, to)| csv.row(&[&slot.to_string(), name(from), name(to)]))?;
                csv.finish()
            }
            Format::Json => output::json(&json!({
                "by": self.by.name(),
                "input": keys.as_ref().map(Keys::as_json),
                "before": as_json(&plan.before, &wanted),
                "after": as_json(&plan.after, &wanted),
                "reached": plan.is_reached,
                "moved": plan.moved,
                "lower_bound": { "max_mean": plan.least_max_mean, "moved": plan.least_moved },
                "moves": Value::from_iter(plan.moves.iter().map(|&(slot, from, to)| json!({ "slot": slot, "from": name(from), "to": name(to) }))),
            })),
        }
    }

    fn reweighed(&self, cluster: &Cluster, text: &str) -> Result<Cluster> {
        match format!("reweight:{text}").parse::<Change>()?.fixed_step(cluster)? {
            Some(step) => Ok(Transition::new(cluster, step, self.layout.trial())?.after),
            None => bail!("name the node"),
        }
    }

    fn print(&self, plan: &diagnose::Rebalance, layout: &Layout, wanted: &Cluster) -> Result<()> {
        let row = |(index, node): (usize, &Node)| {
            let [before, after] =
                [&plan.before, &plan.after].map(|tally| tally.quantity(tally.loads.0[index]).to_string());
            vec![excerpt(&node.name), node.weight.to_string(), before, after]
        };
        let rows = wanted.nodes().iter().enumerate().map(row).collect();
        output::captioned(&TextTable::new(
            format!("Load by {}", self.by),
            &["node", "weight", "before", "after"],
            1,
            rows,
        ))?;

        let [before, after] = [&plan.before, &plan.after].map(|tally| ratio(tally.balance(wanted).max_mean));
        output::say("")?;
        output::paragraph(
            "",
            format_args!(
                "max/mean goes from {before} to {after}; the lower bound for any plan is {}.",
                ratio(plan.least_max_mean)
            ),
        )?;
        if plan.moves.is_empty() {
            return output::say("No slot needs to move.");
        }
        let (slots, moved, least) =
            (counted(plan.moves.len() as u64, "slot"), percent(plan.moved), percent(plan.least_moved));
        output::paragraph(
            "",
            format_args!("It moves {slots} with {moved} of the {}; the lower bound is {least}.", self.by),
        )?;

        let mut moves = plan.moves.clone();
        moves.sort_by_key(|&(_, from, to)| (from, to));
        let row = |slots: &[(usize, u32, u32)]| {
            let [from, to] =
                [slots[0].1, slots[0].2].map(|node| excerpt(layout.name_of(node).unwrap_or_default()));
            vec![from, to, grouped(slots.len() as u64)]
        };
        let rows = moves.chunk_by(|a, b| (a.1, a.2) == (b.1, b.2)).map(row).collect();
        output::captioned(&TextTable::new(
            "Moves; --format csv lists each slot",
            &["from", "to", "slots"],
            2,
            rows,
        ))
    }
}

fn as_json(tally: &Tally, cluster: &Cluster) -> Value {
    let node = |(node, &load): (&Node, _)| json!({ "name": node.name, "weight": node.weight, tally.measure.name(): tally.quantity(load) });
    json!({ "max_mean": tally.balance(cluster).max_mean, "nodes": Value::from_iter(cluster.nodes().iter().zip(&tally.loads.0).map(node)) })
}
