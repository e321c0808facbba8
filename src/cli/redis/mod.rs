//! `shardlab redis`

mod apply;
mod collect;
mod login_flags;
mod signals;

use std::process::ExitCode;

use clap::{Args, Subcommand};
use shardlab_core::error::Result;

/// Collect the keys and loads of a live Redis or Valkey Cluster, or carry out a plan on it
#[derive(Args)]
#[command(after_help = "Example, from start to end:
  shardlab redis collect 10.0.0.1:6379 --out cluster
  shardlab check --config cluster/nodes.txt --keys cluster/keys.csv
  shardlab rebalance --config cluster/nodes.txt --keys cluster/keys.csv --format csv > plan.csv
  shardlab redis apply plan.csv")]
pub(super) struct Redis {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Collect(collect::Collect),
    Apply(apply::Apply),
}

impl Redis {
    pub fn execute(self) -> Result<ExitCode> {
        allow_many_connections();
        match self.command {
            Command::Collect(command) => command.execute(),
            Command::Apply(command) => command.execute(),
        }
    }
}

/// Each master takes a few files, of which a process may at first have only 256.
fn allow_many_connections() {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::process::{Resource, getrlimit, setrlimit};
        let mut limit = getrlimit(Resource::Nofile);
        let wanted = limit.maximum.unwrap_or(u64::MAX).min(10_240);
        limit.current = limit.current.map(|current| current.max(wanted));
        // If this fails, only a large cluster is refused, with the system's own reason.
        let _ = setrlimit(Resource::Nofile, limit);
    }
}
