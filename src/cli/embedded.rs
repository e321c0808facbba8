//! The commands as another program calls them. It gives the very flags that a person would, so the two cannot
//! disagree. The Python package is built on this, and it is no part of the library's interface.

#![allow(missing_docs)]

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use clap::Parser;
use shardlab_core::error::{Error, Result, bail};
use shardlab_core::notice::{Notice, Notices};
use shardlab_diagnose::ask::Location;
use shardlab_lab::experiment::ProgressEvent;
use shardlab_lab::report::Report;
use shardlab_lab::run::open_report;

pub use super::front::Reply;
pub use super::progress::Watch;
pub use super::run_with as command_line;

use super::front::Front;
use super::progress::Work;
use super::{Arguments, Command};

fn parse(arguments: Vec<OsString>) -> Result<Command> {
    let parsed = Arguments::try_parse_from([OsString::from("shardlab")].into_iter().chain(arguments));
    parsed.map(|arguments| arguments.command).map_err(|refusal| {
        // The usage that follows is that of a shell.
        let message = refusal.render().to_string();
        let lines =
            message.lines().take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
        let words: Vec<&str> = lines.flat_map(str::split_whitespace).skip(1).collect();
        Error::new(words.join(" "))
    })
}

/// Answers any command that has a document and JSON.
pub fn answer(arguments: Vec<OsString>, watch: Watch) -> Result<Reply> {
    let front = Front::Program { watch, reply: Default::default() };
    match parse(arguments)? {
        Command::Check(command) => command.execute(&front),
        Command::Diff(command) => command.execute(&front),
        Command::Replay(command) => command.execute(&front),
        Command::Identify(command) => command.execute(&front),
        Command::Advise(command) => command.execute(&front),
        Command::Rebalance(command) => command.execute(&front),
        _ => bail!("this command has no answer"),
    }?;
    let Front::Program { reply, .. } = front else { return Ok(Reply::default()) };
    Ok(reply.into_inner())
}

/// Gives `visit` the location of each of `keys`, which take the place of those among the arguments.
pub fn locate(
    arguments: Vec<OsString>,
    keys: Option<Vec<Vec<u8>>>,
    watch: Watch,
    visit: impl FnMut(Location) -> Result<()>,
) -> Result<Vec<Notice>> {
    let Command::Locate(command) = parse(arguments)? else { bail!("this command locates nothing") };
    let mut request = command.request(&Work::watched("locating", watch))?;
    request.listed = keys.unwrap_or_default();
    let answer = request.answer()?;
    Ok([answer.body.for_each(visit)?, answer.notices].concat())
}

/// Runs the experiment that the arguments name, or the one in `text`. Returns its folder, and the warnings of its inputs.
pub fn run(arguments: Vec<OsString>, text: Option<&str>, watch: Watch) -> Result<(PathBuf, Vec<String>)> {
    let Command::Run(command) = parse(arguments)? else { bail!("this command runs nothing") };
    let (experiment, options) = (command.only_experiment(text)?, command.options());
    let job = command.job(&experiment, &options);
    let (done, all) = (AtomicU64::new(0), job.work().cell_count(job.plan) as f64);
    job.run(job.concurrency()?, &|event| match event {
        ProgressEvent::Cells(cells) => {
            watch("running", (done.fetch_add(cells, Ordering::Relaxed) + cells) as f64 / all)
        }
        ProgressEvent::Timed { done, of } => watch("timing", done as f64 / of as f64),
        ProgressEvent::Resumed(_) => {}
    })?;
    Ok((job.path(), job.plan.warnings.clone()))
}

/// Checks a folder of results, and returns its headline figures.
pub fn open(folder: &Path) -> Result<Reply> {
    let mut notices = Notices::default();
    let report: Report = open_report(folder, &mut notices)?;
    Reply::of_document(&report.headline(), [notices.0, report.notices().0].concat())
}

/// Writes the one figure that the arguments of `plot` ask for, and returns its caption.
pub fn plot(arguments: Vec<OsString>) -> Result<String> {
    let Command::Plot(command) = parse(arguments)? else { bail!("this command draws nothing") };
    command.write_figure(&mut Notices::default())
}
