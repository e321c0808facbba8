//! `shardlab advise`

use std::process::ExitCode;

use clap::Args;
use shardlab_core::error::Result;
use shardlab_diagnose::ask;

use super::flags::{ClusterFlags, CopyFlags, KeyFlags};
use super::front::Front;
use super::output::FormatFlag;
use super::values;

/// Find the fewest virtual nodes that meet a target, and the other schemes that would
#[derive(Args)]
#[command(after_help = "Examples:
  shardlab advise --nodes 12 --max-mean 1.1
  shardlab advise --nodes 12 --max-mean 1.1 --replicas 3
  shardlab advise --nodes 12 --max-mean 1.25 --confidence 99% --workload zipf:exponent=0.8")]
pub(super) struct Advise {
    /// The busiest node may carry this many times its fair load; find what keeps it there
    #[arg(long, value_name = "X", value_parser = values::max_mean, default_value_t = ask::Advise::default().max_mean)]
    max_mean: f64,
    /// The share of clusters that must meet it, such as 0.95 or 95%
    #[arg(long, value_name = "P", value_parser = values::share, default_value_t = ask::Advise::default().confidence)]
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

impl Advise {
    pub fn execute(self, front: &Front) -> Result<ExitCode> {
        let work = front.work("simulating");
        let request = ask::Advise {
            subject: self.copies.of(self.cluster),
            keys: self.keys.keys(&work)?,
            max_mean: self.max_mean,
            confidence: self.confidence,
        };
        front.give(&work.run(|| request.answer())?, self.output, None)
    }
}
