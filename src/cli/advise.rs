//! `shardlab advise`

use clap::Args;
use serde::Serialize;

use super::copy_flags::CopyFlags;
use super::inputs::{ClusterFlags, Source};
use super::key_flags::{self, KeyFlags, WithInput};
use super::output::{self, Csv, Format, FormatFlag};
use super::progress::while_working;
use super::{gate, json};
use crate::diagnose::{Advice, Choice, Floor, Goal};
use crate::error::{Context, Result, bail};
use crate::hash::Tag;
use crate::limits;
use crate::report::TextTable;
use crate::results::rounded;
use crate::scheme::{Deployment, Scheme};
use crate::text::{counted, grouped, percent, ratio, size};

/// Find the fewest virtual nodes that meet a target, and the other schemes that would
#[derive(Args)]
#[command(after_help = "Examples:
  shardlab advise --nodes 12 --max-mean 1.1
  shardlab advise --nodes 12 --max-mean 1.1 --replicas 3
  shardlab advise --nodes 12 --max-mean 1.25 --confidence 99% --workload zipf:exponent=0.8")]
pub(super) struct Advise {
    /// The busiest node may carry this many times its fair load; find what keeps it there
    #[arg(long, value_name = "X", value_parser = gate::max_mean, default_value_t = 1.1)]
    max_mean: f64,
    /// The share of clusters that must meet it, such as 0.95 or 95%
    #[arg(long, value_name = "P", value_parser = confidence, default_value_t = 0.95)]
    confidence: f64,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    copies: CopyFlags,
    #[command(flatten)]
    keys: KeyFlags,
    #[command(flatten)]
    output: FormatFlag,
}

fn confidence(text: &str) -> Result<f64> {
    match gate::share(text)? {
        share @ 0.01..=0.9999 => Ok(share),
        _ => bail!("use a confidence from 1% to 99.99%; a random ring is never certain"),
    }
}

/// The JSON of `advise`.
#[derive(Serialize)]
struct Answer<'a> {
    max_mean: f64,
    confidence: f64,
    replicas: usize,
    vnodes: Option<u64>,
    floor: Option<f64>,
    even_layout: f64,
    options: &'a [Choice],
    findings: Vec<String>,
}

impl Advise {
    pub fn execute(self) -> Result<()> {
        let source = self.cluster.source()?.telling_assumptions();
        let with_copies = self.deployment_with_copies(&source)?;
        let keys = self.keys.load(self.cluster.proxy())?;
        let probe = key_flags::probe(keys.as_ref(), self.cluster.trial());
        let tag = source.scheme.as_ref().map_or(Tag::None, |scheme| scheme.key_hash().tag());
        let goal = Goal { max_mean: self.max_mean, confidence: self.confidence };
        let advice = while_working("simulating", || match &with_copies {
            Some(deployment) => {
                Advice::with_copies(deployment, source.scheme.is_some(), probe.keys_in_memory()?, goal)
            }
            None => Advice::new(&source.cluster, source.scheme.as_ref(), probe.keys_in_memory()?, goal),
        })?;
        let mut verdict = self.verdict(&advice);
        let has_fixed_partitions = |scheme: &Scheme| {
            scheme.properties().partitions.is_some_and(|kind| kind.count.is_some())
                && !scheme.has_movable_slots()
        };
        if source.scheme.as_ref().is_some_and(has_fixed_partitions) {
            verdict = format!(
                "Your system has partitions and no virtual nodes, so the rest is only for comparison. {verdict}"
            );
        }
        if tag != Tag::None && keys.is_some() {
            verdict += " Keys that share a hash tag are kept together.";
        }
        if with_copies.is_none()
            && !self.copies.is_given()
            && source.scheme.is_none()
            && advice.vnodes.is_some()
        {
            verdict += " That is for one copy of each key; for more, add --replicas.";
        }
        match self.output.choose() {
            Format::Table => {
                let nodes = counted(source.cluster.live_count() as u64, "node");
                let (target, often) = (self.max_mean, rounded(self.confidence * 100.0, 6));
                output::paragraph(
                    "",
                    format_args!("Target: max/mean at most {target} on {nodes}, in {often}% of clusters"),
                )?;
                for line in key_flags::describe(keys.as_ref()) {
                    output::paragraph("", line)?;
                }
                output::say("")?;
                if !advice.own_system.is_empty() {
                    output::paragraph("", advice.own_system.join(" "))?;
                    output::say("")?;
                }
                output::paragraph("", verdict)?;
                print_options(&advice)
            }
            Format::Csv => {
                if advice.vnodes.is_none() {
                    output::tell("warning", verdict);
                }
                print_csv(&advice)
            }
            Format::Json => {
                let answer = Answer {
                    max_mean: self.max_mean,
                    confidence: self.confidence,
                    replicas: advice.copies,
                    vnodes: advice.vnodes,
                    floor: advice.floor.map(|floor| floor.max_mean),
                    even_layout: advice.even_layout,
                    options: &advice.options,
                    findings: [vec![verdict], advice.own_system.clone()].concat(),
                };
                json::print(&WithInput::new(keys.as_ref(), &answer))
            }
        }
    }

    /// Returns the user's system, or else a ring, with its rule for copies. It is `None` if keys have only one.
    fn deployment_with_copies(&self, source: &Source) -> Result<Option<Deployment>> {
        let has_own_copies =
            source.scheme.as_ref().is_some_and(|scheme| scheme.properties().own_copies.is_some());
        if !has_own_copies && !self.copies.is_given() {
            return Ok(None);
        }
        let scheme = source.scheme.clone().map_or_else(|| "ring:vnodes=1".parse(), Ok)?;
        let deployment =
            self.copies.apply(Deployment::new(scheme, source.cluster.clone()).at(&source.origin)?)?;
        Ok((has_own_copies || self.copies.asks_for_several()).then_some(deployment))
    }

    fn verdict(&self, advice: &Advice) -> String {
        let even = format!("up to {} at that confidence", ratio(advice.even_layout));
        match (advice.vnodes, advice.floor) {
            (Some(vnodes), _) if advice.copies > 1 => format!(
                "With {} copies of each key, a ring needs {} for each unit of weight.",
                advice.copies,
                counted(vnodes, "random token")
            ),
            (Some(vnodes), _) => format!(
                "A ring with a sound hash needs {} for each unit of weight.",
                counted(vnodes, "virtual node")
            ),
            (None, Some(Floor { measure, max_mean: floor })) if floor > self.max_mean => format!(
                "The target is unreachable: the hottest key or tag alone sets a floor of {} by {measure}, and a perfectly \
                 even layout gives {even}. Split or replicate it; `shardlab check` names it.",
                ratio(floor)
            ),
            _ if advice.even_layout > self.max_mean => format!(
                "No count of virtual nodes is enough: these keys are so few or so skewed that a perfectly even layout gives {even}. \
                 `shardlab check` names the heaviest, and what would help."
            ),
            _ if let Some(least) = advice.least_on_a_ring.filter(|&least| least > self.max_mean) => format!(
                "No count of virtual nodes is enough: with {} copies, racks or weights of unequal size give {} on any ring.",
                advice.copies,
                ratio(least)
            ),
            _ => format!("No ring of up to {} points is enough.", grouped(limits::POINTS)),
        }
    }
}

fn print_options(advice: &Advice) -> Result<()> {
    let share = |moved: Option<f64>| moved.map_or("n/a".to_owned(), percent);
    let mut rows = Vec::new();
    for choice in &advice.options {
        let memory = size(choice.memory_bytes as u64);
        rows.push(vec![
            if choice.splits_tags {
                format!("{} (splits tags)", choice.scheme)
            } else {
                choice.scheme.clone()
            },
            ratio(choice.max_mean),
            memory,
            share(choice.moved_add),
            share(choice.moved_remove),
        ]);
    }
    if !rows.is_empty() {
        let mut table = TextTable::new(
            if advice.own_system.is_empty() { "Schemes that meet it" } else { "Other schemes that meet it" },
            &["scheme", "max/mean", "memory"],
            1,
            rows,
        );
        table
            .headings
            .extend([Advice::ADD, Advice::REMOVE].map(|change| ["moved by".to_owned(), change.to_owned()]));
        output::captioned(&table)?;
    }
    if advice.draws > 0 {
        output::paragraph(
            "",
            format_args!(
                "Figures that depend on the nodes' names are from {}; the others are exact.",
                counted(advice.draws, "simulated cluster")
            ),
        )?;
    }
    Ok(())
}

fn print_csv(advice: &Advice) -> Result<()> {
    let share = |moved: Option<f64>| moved.map(|moved| moved.to_string()).unwrap_or_default();
    let mut csv = Csv::new(&["scheme", "max_mean", "memory_bytes", "moved_add", "moved_remove"])?;
    for choice in &advice.options {
        csv.row(&[
            choice.scheme.clone(),
            choice.max_mean.to_string(),
            choice.memory_bytes.to_string(),
            share(choice.moved_add),
            share(choice.moved_remove),
        ])?;
    }
    csv.finish()
}
