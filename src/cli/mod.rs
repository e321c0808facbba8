//! Arguments and printing; one file for each subcommand.

mod inputs;
mod list;
mod locate;
mod output;
mod plot;
mod run;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Measure how evenly sharding schemes spread keys, and how much a resize moves.
#[derive(Parser)]
#[command(name = "shardlab", version, max_term_width = 100, after_help = "Start with:\n  shardlab run quick")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Plot(plot::Plot),
    List(list::List),
    Locate(locate::Locate),
}

/// Runs the program on the process's arguments.
pub fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Run(command) => command.execute(),
        Command::Plot(command) => command.execute(),
        Command::List(command) => command.execute(),
        Command::Locate(command) => command.execute(),
    };
    match outcome {
        // A reader such as `head` has all it wants.
        Err(error) if !error.is_closed_pipe() => {
            output::tell("error", error);
            ExitCode::from(2)
        }
        _ => ExitCode::SUCCESS,
    }
}
