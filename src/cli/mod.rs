//! The program: a file for each command, which turns its flags into a request and prints the answer.

mod advise;
mod answer;
mod check;
mod completions;
mod diff;
pub mod embedded;
mod figure_file;
mod flags;
mod front;
mod help;
mod identify;
mod json;
mod keys;
mod list;
mod locate;
mod man;
mod merge;
mod output;
mod own_file;
mod plot;
mod progress;
mod rebalance;
mod redis;
mod replay;
mod run;
mod values;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use front::Front;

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
    Replay(replay::Replay),
    Identify(identify::Identify),
    Advise(advise::Advise),
    Rebalance(rebalance::Rebalance),
    Redis(redis::Redis),
    Keys(keys::Keys),
    Completions(completions::Completions),
    /// Print the manual page
    #[command(hide = true)]
    Man,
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
    run_with(std::env::args_os().collect())
}

/// The first argument is the program's name.
#[doc(hidden)]
pub fn run_with(arguments: Vec<OsString>) -> ExitCode {
    shardlab_core::memory::limit_thread_heaps();
    let matches = help::with_grouped_commands(Arguments::command()).get_matches_from(arguments);
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let success = |()| ExitCode::SUCCESS;
    let outcome = match arguments.command {
        Command::Check(command) => command.execute(&Front::Terminal),
        Command::Diff(command) => command.execute(&Front::Terminal),
        Command::Replay(command) => command.execute(&Front::Terminal),
        Command::Identify(command) => command.execute(&Front::Terminal),
        Command::Advise(command) => command.execute(&Front::Terminal),
        Command::Rebalance(command) => command.execute(&Front::Terminal),
        Command::Redis(command) => command.execute(),
        Command::Run(command) => command.execute().map(success),
        Command::Merge(command) => command.execute().map(success),
        Command::Plot(command) => command.execute().map(success),
        Command::List(command) => command.execute().map(success),
        Command::Locate(command) => command.execute().map(success),
        Command::Keys(command) => command.execute().map(success),
        Command::Completions(command) => command.execute(Arguments::command()).map(success),
        Command::Man => man::print(Arguments::command()).map(success),
    };
    match outcome {
        Ok(status) => status,
        // A reader such as `head` has all it wants.
        Err(error) if error.is_closed_pipe() => ExitCode::SUCCESS,
        Err(error) => {
            output::tell("error", error);
            ExitCode::from(2)
        }
    }
}
