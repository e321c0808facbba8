//! `shardlab identify`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use shardlab_core::error::Result;
use shardlab_diagnose::ask;

use super::flags::make_room_for_typing;
use super::front::Front;
use super::output::FormatFlag;

/// Find the rule that puts some keys on the nodes where they really are
#[derive(Args)]
#[command(after_help = "Examples:
  shardlab identify --nodes servers.txt --observed where.csv
  shardlab identify --nodes 50 --observed partitions.csv --scheme kafka")]
pub(super) struct Identify {
    /// Rows of key,node, of which about 50 are enough; - is standard input
    #[arg(long, value_name = "FILE")]
    observed: PathBuf,
    /// A nodes file, in the client's order if that is known; or how many nodes, if they are numbered from 0
    #[arg(long, value_name = "COUNT|FILE", allow_negative_numbers = true)]
    nodes: String,
    /// The scheme, if that much is known, such as kafka; only its variations are tried; may be repeated
    #[arg(long = "scheme", value_name = "SPEC")]
    schemes: Vec<String>,
    #[command(flatten)]
    output: FormatFlag,
}

impl Identify {
    pub fn execute(self, front: &Front) -> Result<ExitCode> {
        let work = front.work("trying rules");
        make_room_for_typing(std::slice::from_ref(&self.observed), &work);
        let request = ask::Identify {
            observed: self.observed,
            nodes: self.nodes,
            schemes: self.schemes,
            on_progress: Some(work.of_step("trying rules")),
        };
        front.give(&work.run(|| request.answer())?, self.output, None)
    }
}
