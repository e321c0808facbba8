//! `shardlab advise`

use clap::Args;
use serde_json::{Value, json};

use super::gate;
use super::inputs::LayoutFlags;
use super::key_flags::{KeyFlags, Keys};
use super::output::{self, Csv, Format, FormatFlag};
use crate::diagnose::{Advice, Choice, Goal};
use crate::error::{Result, bail};
use crate::hash::Tag;
use crate::limits;
use crate::report::TextTable;
use crate::text::{counted, grouped, percent, ratio, size};

/// Find the fewest virtual nodes that meet a target, and the other schemes that would
#[derive(Args)]
#[command(after_help = "Examples:
  shardlab advise --nodes 12 --max-mean 1.1
  shardlab advise --nodes 12 --max-mean 1.25 --confidence 99% --workload zipf:exponent=0.8")]
pub(super) struct Advise {
    /// The busiest node may carry this many times its fair load
    #[arg(long, value_name = "X", value_parser = gate::max_mean, default_value_t = 1.1)]
    max_mean: f64,
    /// The share of clusters that must meet it, such as 0.95 or 95%
    #[arg(long, value_name = "P", value_parser = confidence, default_value_t = 0.95)]
    confidence: f64,
    #[command(flatten)]
    layout: LayoutFlags,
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

impl Advise {
    pub fn execute(self) -> Result<()> {
        let (source, trial) = (self.layout.source()?, self.layout.trial());
        let keys = self.keys.load(trial)?;
        let tag = source.scheme.map_or(Tag::None, |scheme| scheme.algorithm().key_hash().tag());
        let goal = Goal { max_mean: self.max_mean, confidence: self.confidence };
        let advice = Advice::new(&source.cluster, tag, keys.as_ref().map(|keys| &keys.sample), goal, trial)?;
        let tags = if tag != Tag::None && keys.is_some() {
            " Keys that share a hash tag are kept together."
        } else {
            ""
        };
        let verdict = self.verdict(&advice) + tags;
        match self.output.format {
            Format::Table => {
                let nodes = counted(source.cluster.live().count() as u64, "node");
                let often = self.confidence * 100.0;
                output::paragraph(
                    "",
                    format_args!(
                        "Target: max/mean at most {} on {nodes}, in {}% of clusters",
                        self.max_mean,
                        crate::results::rounded(often, 6)
                    ),
                )?;
                keys.iter().flat_map(Keys::describe).try_for_each(|line| output::paragraph("", line))?;
                output::say("")?;
                output::paragraph("", verdict)?;
                print_options(&advice)
            }
            Format::Csv => {
                advice.vnodes.is_none().then(|| output::tell("warning", verdict));
                print_csv(&advice)
            }
            Format::Json => output::json(&json!({
                "max_mean": self.max_mean,
                "confidence": self.confidence,
                "input": keys.as_ref().map(Keys::as_json),
                "vnodes": advice.vnodes,
                "floor": advice.floor.map(|floor| floor.1),
                "even_layout": advice.even_layout,
                "options": Value::from_iter(advice.options.iter().map(as_json)),
                "findings": [verdict],
            })),
        }
    }

    fn verdict(&self, advice: &Advice) -> String {
        let even = format!("up to {} at that confidence", ratio(advice.even_layout));
        match (advice.vnodes, advice.floor) {
            (Some(vnodes), _) => format!(
                "A ring with a sound hash needs {} for each unit of weight.",
                counted(vnodes, "virtual node")
            ),
            (None, Some((measure, floor))) if floor > self.max_mean => format!(
                "The target is unreachable: the hottest key or tag alone sets a floor of {} by {measure}, and a perfectly \
                 even layout gives {even}. Split or replicate it; `shardlab check` names it.",
                ratio(floor)
            ),
            _ if advice.even_layout > self.max_mean => format!(
                "No count of virtual nodes is enough: these keys are so few or so skewed that a perfectly even layout gives {even}. \
                 `shardlab check` names the heaviest, and what would help."
            ),
            _ => format!("No ring of up to {} points is enough.", grouped(limits::POINTS)),
        }
    }
}

fn print_options(advice: &Advice) -> Result<()> {
    let row = |choice: &Choice| {
        let moved = choice.moved.map(|moved| moved.map_or("n/a".to_owned(), percent));
        [choice.scheme.clone(), ratio(choice.max_mean), size(choice.bytes as u64)]
            .into_iter()
            .chain(moved)
            .collect()
    };
    let mut table = TextTable::new(
        "Schemes that meet it",
        &["scheme", "max/mean", "memory"],
        1,
        advice.options.iter().map(row).collect(),
    );
    table.headings.extend(Advice::CHANGES.map(|change| ["moved by".to_owned(), change.to_owned()]));
    if !advice.options.is_empty() {
        output::captioned(&table)?;
    }
    match advice.draws {
        0 => Ok(()),
        draws => output::paragraph(
            "",
            format_args!("Each max/mean is from {}.", counted(draws, "simulated cluster")),
        ),
    }
}

fn print_csv(advice: &Advice) -> Result<()> {
    let mut csv = Csv::new(&["scheme", "max_mean", "memory_bytes", "moved_add", "moved_remove"])?;
    for choice in &advice.options {
        let [add, remove] =
            choice.moved.map(|moved| moved.map(|moved| moved.to_string()).unwrap_or_default());
        csv.row(&[
            choice.scheme.clone(),
            choice.max_mean.to_string(),
            choice.bytes.to_string(),
            add,
            remove,
        ])?;
    }
    csv.finish()
}

fn as_json(choice: &Choice) -> Value {
    let [add, remove] = choice.moved;
    json!({ "scheme": choice.scheme, "max_mean": choice.max_mean, "memory_bytes": choice.bytes, "moved_add": add, "moved_remove": remove })
}
