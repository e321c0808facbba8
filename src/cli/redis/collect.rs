//! `shardlab redis collect`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, value_parser};
use shardlab_core::error::Result;
use shardlab_core::spec::number;
use shardlab_core::text::{counted, grouped};
use shardlab_redis::{self as live, Address, CollectProgress};

use super::login_flags::LoginFlags;
use super::signals::Signals;
use crate::cli::output;
use crate::cli::progress::Steps;

/// Write a cluster's layout, its keys and the load on each master; it only reads from the cluster
#[derive(Args)]
#[command(after_help = "The folder gets nodes.txt, keys.csv and loads.csv, which only you can read.

An ACL user needs  ~* +cluster|nodes +info +scan +memory|usage  and also  +monitor +command  to count
requests,  +readonly  for --replicas, and  +select  where there are several databases.")]
pub(super) struct Collect {
    /// Any node of the cluster
    #[arg(value_name = "HOST:PORT")]
    node: String,
    /// The folder for the files
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    /// Count requests and CPU time for so long; MONITOR slows a busy server, and 0 leaves it out
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = seconds)]
    monitor: Duration,
    /// The most keys to read in a second on each node
    #[arg(long, value_name = "KEYS", default_value_t = 5000, value_parser = value_parser!(u64).range(1..))]
    rate: u64,
    /// How many elements of a list, set or hash to measure; 0 is all, so that a huge key blocks its server
    #[arg(long, value_name = "N", default_value_t = 5)]
    samples: u64,
    /// Scan a replica of each master; requests are still counted on the masters
    #[arg(long)]
    replicas: bool,
    #[command(flatten)]
    login: LoginFlags,
}

fn seconds(text: &str) -> Result<Duration> {
    number(text.strip_suffix('s').unwrap_or(text), 0.0..=3600.0).map(Duration::from_secs_f64)
}

impl Collect {
    pub fn execute(self) -> Result<ExitCode> {
        let node: Address = self.node.parse()?;
        let request = live::Collect {
            login: self.login.login(Some(&node))?,
            node,
            folder: self.out,
            monitor: self.monitor,
            rate: self.rate,
            samples: self.samples,
            scans_replicas: self.replicas,
        };
        let signals = Signals::catch()?;
        let steps = Steps::new();
        let outcome = request.run(&signals.stop, &|progress| match progress {
            CollectProgress::Watching { elapsed } => {
                steps.show("watching requests", "", elapsed.div_duration_f64(self.monitor));
            }
            CollectProgress::Counting { share_done } => steps.show("counting requests", "", share_done),
            CollectProgress::Scanning { keys, of } => {
                steps.show(
                    "scanning keys",
                    &format!("{} of {}", grouped(keys), grouped(of)),
                    keys as f64 / of as f64,
                );
            }
        });
        drop(steps);
        let collected = match outcome {
            Ok(collected) => collected,
            Err(failure) => return signals.status_of(failure),
        };
        for warning in &collected.warnings {
            output::tell("warning", warning);
        }
        let [keys, requests, masters] = [
            counted(collected.keys, "key"),
            counted(collected.requests, "request"),
            counted(collected.masters as u64, "master"),
        ];
        output::say(format_args!("{keys} and {requests} on {masters}."))?;
        let config = for_shell(&collected.nodes_file);
        output::say("To judge the memory and CPU time that the masters report:")?;
        output::say(format_args!(
            "  shardlab check --config {config} --loads {}",
            for_shell(&collected.loads_file)
        ))?;
        output::say("To find the cause of an uneven load, run next:")?;
        output::say(format_args!(
            "  shardlab check --config {config} --keys {}",
            for_shell(&collected.keys_file)
        ))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn for_shell(path: &Path) -> String {
    // A path must not look like a flag.
    let lead = if path.to_string_lossy().starts_with('-') { "./" } else { "" };
    let text = format!("{lead}{}", path.display());
    shlex::try_quote(&text).map_or_else(|_| text.clone(), Into::into)
}
