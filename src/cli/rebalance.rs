//! `shardlab rebalance`

use std::process::ExitCode;

use clap::{Args, ValueEnum};
use shardlab_core::error::Result;
use shardlab_core::workload::Measure;
use shardlab_diagnose::ask;

use super::flags::{ClusterFlags, KeyFlags};
use super::front::Front;
use super::output::{self, Format, FormatFlag};
use super::{answer, json, values};

/// Plan the moves of slots, or of Kafka's replicas, that even out the measured load; it only prints
#[derive(Args)]
#[command(after_help = "Examples:
  shardlab rebalance --config nodes.txt --keys keys.txt
  shardlab rebalance --config nodes.txt --keys keys.csv --by bytes,requests --format csv > plan.csv
  shardlab rebalance --config describe.txt --pool orders --nodes racks.csv --format reassignment

For a Redis Cluster, `shardlab redis collect` writes nodes.txt and keys.csv, and `shardlab redis apply`
carries out the plan.")]
pub(super) struct Rebalance {
    /// What to even out, all at once: keys, requests, bytes or space [default: all that the keys have; without keys, space]
    #[arg(long, value_name = "M[,M]", value_delimiter = ',', value_parser = values::measure)]
    by: Vec<Measure>,
    /// The busiest node may carry this many times its fair load; move no more than that takes
    #[arg(long, value_name = "X", value_parser = values::max_mean, default_value_t = ask::Rebalance::default().max_mean)]
    max_mean: f64,
    /// Give the best plan found that moves at most this many slots or replicas
    #[arg(long, value_name = "N")]
    max_slots: Option<usize>,
    /// Leave alone every slot that has a bigger key than this, such as 500000, 10MB or 1GiB
    #[arg(long, value_name = "X", value_parser = shardlab_core::spec::byte_size)]
    max_key_bytes: Option<u64>,
    /// Give a node another weight; 0 drains it; may be repeated
    #[arg(long = "weight", value_name = "NAME=W")]
    weights: Vec<String>,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    keys: KeyFlags,
    /// How to print the result; a reassignment is what kafka-reassign-partitions takes
    #[arg(long, value_enum, default_value = "table", help_heading = "Output")]
    format: PlanFormat,
    /// Write keys whole in Markdown, which otherwise cuts short what could be a token, an address or an id
    #[arg(long, help_heading = "Output")]
    show_keys: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum PlanFormat {
    Table,
    Markdown,
    Csv,
    Json,
    Reassignment,
}

impl Rebalance {
    pub fn execute(self, front: &Front) -> Result<ExitCode> {
        let Self { by, max_mean, max_slots, max_key_bytes, weights, .. } = self;
        let work = front.work("planning");
        let subject = self.cluster.subject();
        let request = ask::Rebalance {
            subject,
            keys: self.keys.keys(&work)?,
            by,
            max_mean,
            max_slots,
            max_key_bytes,
            weights,
        };
        let planned = work.run(|| request.answer())?;
        let with = |format| FormatFlag { format, show_keys: self.show_keys };
        let format = match self.format {
            PlanFormat::Table => Format::Table,
            PlanFormat::Markdown => Format::Markdown,
            PlanFormat::Csv => Format::Csv,
            PlanFormat::Json => Format::Json,
            PlanFormat::Reassignment => {
                let reassignment = planned.body.reassignment()?;
                return answer::print_with(&planned, with(Format::Json), None, || {
                    output::tell_all(&reassignment.notices);
                    json::print(&reassignment.body)
                });
            }
        };
        front.give(&planned, with(format), None)
    }
}
