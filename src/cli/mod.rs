//! Arguments and printing; one file for each subcommand.

mod advise;
mod check;
mod check_loads;
mod check_windows;
mod completions;
mod copy_flags;
mod diff;
mod diff_steps;
mod figure_file;
mod gate;
mod help;
mod identify;
mod inputs;
mod json;
mod key_flags;
mod keys;
mod latex;
mod list;
mod listing;
mod locate;
mod markdown;
mod merge;
mod observed_json;
mod output;
mod own_file;
mod plan_file;
mod plot;
mod progress;
mod rebalance;
mod redis;
mod run;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

/// Measure how evenly sharding schemes spread keys, and how much a resize moves.
#[derive(Parser)]
#[command(
    name = "shardlab",
    version,
    max_term_width = 100,
    after_help = "Examples:
  nodetool status | shardlab check --loads -
  shardlab check --config nodes.txt --keys keys.txt
  shardlab diff --scheme ring --nodes 12 --change add:8
  shardlab run quick

`shardlab COMMAND --help` lists a command's flags."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Merge(merge::Merge),
    Plot(plot::Plot),
    List(list::List),
    Locate(locate::Locate),
    Check(check::Check),
    Diff(diff::Diff),
    Identify(identify::Identify),
    Advise(advise::Advise),
    Rebalance(rebalance::Rebalance),
    Redis(redis::Redis),
    Keys(keys::Keys),
    Completions(completions::Completions),
}

/// Runs the whole `shardlab` command line on the process's arguments, with any schemes that were registered.
///
/// ```no_run
/// fn main() -> shardlab::Result<std::process::ExitCode> {
///     shardlab::register("first", &[], |setup| setup.table([0]))?;
///     Ok(shardlab::command_line())
/// }
/// ```
pub fn command_line() -> ExitCode {
    crate::memory::limit_thread_heaps();
    let matches = help::with_grouped_commands(Arguments::command()).get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let outcome = match arguments.command {
        Command::Run(command) => command.execute(),
        Command::Merge(command) => command.execute(),
        Command::Plot(command) => command.execute(),
        Command::List(command) => command.execute(),
        Command::Locate(command) => command.execute(),
        Command::Check(command) => command.execute(),
        Command::Diff(command) => command.execute(),
        Command::Identify(command) => command.execute(),
        Command::Advise(command) => command.execute(),
        Command::Rebalance(command) => command.execute(),
        Command::Redis(command) => match command.execute() {
            Ok(status) => return status,
            Err(error) => Err(error),
        },
        Command::Keys(command) => command.execute(),
        Command::Completions(command) => command.execute(Arguments::command()),
    };
    match outcome {
        Err(error) if error.is_over_limit() => {
            output::tell("failed", error);
            ExitCode::from(1)
        }
        // A reader such as `head` has all it wants.
        Err(error) if !error.is_closed_pipe() => {
            output::tell("error", error);
            ExitCode::from(2)
        }
        _ => ExitCode::SUCCESS,
    }
}
