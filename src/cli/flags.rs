//! The flags that several commands share.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::Args;
use shardlab_core::error::{Context, Result};
use shardlab_core::input::is_standard_input;
use shardlab_diagnose::ask::{Domain, KeyFiles, Keys, Subject};

use super::progress::Work;
use super::values::one_of;

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub(super) struct ClusterFlags {
    /// The scheme, such as ring:vnodes=100; it takes the place of a config's own, or gives the options that a listing lacks
    #[arg(long, value_name = "SPEC")]
    scheme: Option<String>,
    /// How many nodes, or a nodes file; beside a listing, a file of racks, weights and further nodes
    #[arg(long, value_name = "COUNT|FILE", allow_negative_numbers = true)]
    #[arg(required_unless_present = "config")]
    nodes: Option<String>,
    /// CLUSTER NODES output, nodes.conf, nutcracker.yml, haproxy.cfg, a config of nginx or Envoy, or Thanos' hashrings; or a listing from nodetool ring, kafka-topics --describe or _cat/shards?v
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Which pool, upstream, backend, cluster, hashring, topic or index of the config
    #[arg(long, value_name = "NAME", requires = "config")]
    pool: Option<String>,
    /// Seeds generated node names and keys
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

impl ClusterFlags {
    pub fn subject(self) -> Subject {
        let Self { scheme, nodes, config, pool, seed } = self;
        Subject { scheme, nodes, config, pool, seed, ..Subject::default() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub(super) struct CopyFlags {
    /// Keep this many copies of each key, the first included; a system with copies of its own needs no flag
    #[arg(long, value_name = "R", value_parser = clap::value_parser!(u8).range(1..=16))]
    replicas: Option<u8>,
    /// Whether the copies go to distinct nodes or distinct zones [default: node]
    #[arg(long, value_name = "node|zone", ignore_case = true, hide_possible_values = true)]
    #[arg(value_parser = one_of(&[("node", Domain::Node), ("zone", Domain::Zone)]))]
    replicas_by: Option<Domain>,
}

impl CopyFlags {
    pub fn of(self, cluster: ClusterFlags) -> Subject {
        Subject { replicas: self.replicas, replicas_by: self.replicas_by, ..cluster.subject() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Keys")]
pub(super) struct KeyFlags {
    /// Key lists, tables, logs or traces, plain, gzip or zstd; - is standard input; may be repeated
    #[arg(long, value_name = "FILE|-", num_args = 1.., group = "key_source")]
    keys: Vec<PathBuf>,
    /// One of the key formats in `shardlab list`, where the file does not tell
    #[arg(long, value_name = "FORMAT", requires = "keys")]
    keys_format: Option<String>,
    /// Count broken rows and go on
    #[arg(long, requires = "keys")]
    skip_bad_rows: bool,
    /// Generated keys, such as zipf:keys=100000
    #[arg(long, value_name = "SPEC", group = "key_source")]
    workload: Option<String>,
}

impl KeyFlags {
    /// Files show their progress on `work`.
    pub fn keys(self, work: &Work) -> Result<Keys> {
        if let Some(spec) = self.workload {
            return spec.parse().map(Keys::Workload).at("--workload");
        }
        if self.keys.is_empty() {
            return Ok(Keys::None);
        }
        make_room_for_typing(&self.keys, work);
        let on_progress = Some(work.of_reading());
        Ok(Keys::Files(KeyFiles {
            paths: self.keys,
            format: self.keys_format,
            skip_bad_rows: self.skip_bad_rows,
            on_progress,
        }))
    }
}

/// A spinner would draw over what the user pastes.
pub(super) fn make_room_for_typing(paths: &[PathBuf], work: &Work) {
    if paths.iter().any(|path| is_standard_input(path)) && io::stdin().is_terminal() {
        work.hide();
    }
}
