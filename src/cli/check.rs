//! `shardlab check`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use shardlab_core::error::{Context, Result};
use shardlab_diagnose::ask::{self, WindowSize};

use super::flags::{ClusterFlags, CopyFlags, KeyFlags, make_room_for_typing};
use super::front::Front;
use super::output::FormatFlag;
use super::{answer, values};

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
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["changes", "plan"])]
    loads: Vec<PathBuf>,
    /// The column of --loads that names the nodes, by its heading or its number, where the file leaves that open
    #[arg(long, value_name = "C", requires = "loads")]
    name_column: Option<String>,
    /// Also judge each stretch of a log of requests: a time, such as 60s, or a count, such as 10000
    #[arg(long, value_name = "TIME|COUNT", requires = "keys", conflicts_with_all = ["loads", "workload"])]
    window: Option<WindowSize>,
    /// Make a change first, such as add:1 or fail:NAME; may be repeated
    #[arg(long = "change", value_name = "CHANGE")]
    changes: Vec<String>,
    /// Judge the cluster as this plan from `shardlab rebalance` would leave it
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Judge and gate only these measures: space, keys, requests or bytes; with --loads, any that the file has
    #[arg(long, value_name = "M[,M]", value_delimiter = ',')]
    by: Vec<String>,
    /// The busiest node may carry this many times its fair load; exit with status 1 if it carries more
    #[arg(long, value_name = "X", value_parser = values::max_mean)]
    max_mean: Option<f64>,
    /// Exit with status 1 if more than this share has no live owner or no quorum, such as 1% [default: 0 beside another limit]
    #[arg(long, value_name = "X", value_parser = values::share)]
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
    pub fn execute(self, front: &Front) -> Result<ExitCode> {
        let Self { loads, name_column, window, changes, plan, by, max_mean, max_unserved, .. } = self;
        let page = self.html.as_deref();
        answer::check_page(page)?;
        let work = front.work("checking");
        let subject = self.copies.of(self.cluster);
        let keys = self.keys.keys(&work)?;
        if !loads.is_empty() {
            make_room_for_typing(&loads, &work);
            let request = ask::CheckLoads {
                loads,
                texts: Vec::new(),
                name_column,
                by,
                subject,
                keys,
                max_mean,
                max_unserved,
            };
            return front.give(&work.run(|| request.answer())?, self.output, page);
        }
        let by = by.iter().map(|name| values::measure(name).at("--by")).collect::<Result<_>>()?;
        let request = ask::Check { subject, keys, changes, plan, by, window, max_mean, max_unserved };
        front.give(&work.run(|| request.answer())?, self.output, page)
    }
}
