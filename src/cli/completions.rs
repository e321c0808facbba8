//! `shardlab completions`

use std::io::{self, Write};

use clap::Args;
use clap_complete::Shell;
use shardlab_core::error::Result;

/// Print a script that completes shardlab's commands and flags
#[derive(Args)]
#[command(after_help = "Example:\n  shardlab completions bash > shardlab.bash")]
pub(super) struct Completions {
    /// The shell that will load it
    shell: Shell,
}

impl Completions {
    pub fn execute(self, mut program: clap::Command) -> Result<()> {
        // The generator panics if it cannot write, so it gets a buffer.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "shardlab", &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}
