//! `shardlab replay`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args};
use shardlab_core::error::Result;
use shardlab_diagnose::ask::{self, WindowSize};

use super::flags::{ClusterFlags, CopyFlags, KeyFlags};
use super::front::Front;
use super::output::FormatFlag;
use super::{answer, values};

/// Send requests in order through routes and caches, and show what each remedy for hot keys buys and costs
#[derive(Args)]
#[command(group = ArgGroup::new("key_source").required(true))]
#[command(
    after_help = "Each combination of --route, --cache and --front is one run. `shardlab list routes` and
`shardlab list caches` show the specs.

Examples:
  shardlab replay --scheme ring --nodes 32 --workload zipf --route choices --cache lru:items=1000
  shardlab replay --config haproxy.cfg --keys access.log --route bounded:factor=1.25,in_flight=200
  shardlab replay --config nodes.txt --keys monitor.log --front lru:items=100 --html replay.html
  shardlab replay --config nutcracker.yml --keys trace.csv --cache lru:bytes=1GB --at 10m=add:1"
)]
pub(super) struct Replay {
    /// Which node gets a request: owner, round-robin, choices, bounded, spread or rebalance; may be repeated [default: the config's own, or owner]
    #[arg(long = "route", value_name = "SPEC")]
    routes: Vec<String>,
    /// Each node's cache, times its weight: lru, fifo or sieve, as in lru:items=10000 or lru:bytes=1GB; or unlimited; may be repeated
    #[arg(long = "cache", value_name = "SPEC")]
    caches: Vec<String>,
    /// One such cache before the route, or none; may be repeated
    #[arg(long = "front", value_name = "SPEC")]
    fronts: Vec<String>,
    /// Make a change after so many requests, or so much time, as in 50000=add:1 or 10m=fail:NAME; may be repeated
    #[arg(long, value_name = "N=CHANGE")]
    at: Vec<String>,
    /// The first N requests fill the caches, and count in no figure
    #[arg(long, value_name = "N", default_value = "0", value_parser = values::count)]
    warmup: u64,
    /// Give figures for each stretch: a time, such as 60s, or a count; spread and rebalance act on it
    #[arg(long, value_name = "TIME|COUNT")]
    window: Option<WindowSize>,
    /// Exit with status 1 if any run's busiest node carries more than this many times its fair load
    #[arg(long, value_name = "X", value_parser = values::max_mean)]
    max_mean: Option<f64>,
    /// Exit with status 1 if more than this share of any run's requests miss, such as 5%
    #[arg(long, value_name = "X", value_parser = values::share)]
    max_miss: Option<f64>,
    /// Exit with status 1 if more than this share has no live node [default: 0 beside another limit]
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

impl Replay {
    pub fn execute(self, front: &Front) -> Result<ExitCode> {
        let Self { routes, caches, fronts, at, warmup, window, max_mean, max_miss, max_unserved, .. } = self;
        let page = self.html.as_deref();
        answer::check_page(page)?;
        let work = front.work("preparing");
        let request = ask::Replay {
            subject: self.copies.of(self.cluster),
            keys: self.keys.keys(&work)?,
            routes,
            caches,
            fronts,
            at,
            warmup,
            window,
            max_mean,
            max_miss,
            max_unserved,
            on_progress: Some(work.of_step("replaying")),
        };
        front.give(&work.run(|| request.answer())?, self.output, page)
    }
}
