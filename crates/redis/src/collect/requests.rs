//! Counts the requests for each key, with `MONITOR` on all masters at once.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use shardlab_core::error::{Context, Result, bail};
use shardlab_core::text::{figure, size};
use shardlab_core::workload::file::{Arguments, MonitorEntry, ScriptRun};

use super::key_finder::KeyFinder;
use super::loads::Load;
use super::{Collect, CollectProgress, Watcher, all_at_once};
use crate::link::Link;
use crate::survey::Survey;

/// Watching ends early on every master once one has sent this much.
const MOST_BYTES: u64 = 256_000_000;
/// A quiet master is waited for this long at a time.
const PATIENCE: Duration = Duration::from_millis(50);
/// The keys of this many commands are found at once.
const BATCH: usize = 500;

pub(super) type RequestsByKey = HashMap<Vec<u8>, u64>;

#[derive(Default)]
pub(super) struct Traffic {
    pub requests: RequestsByKey,
    pub warnings: Vec<String>,
}

/// Also gives each of `loads` the requests and the CPU time that its master gained meanwhile.
pub(super) fn watch(
    collect: &Collect,
    survey: &mut Survey,
    loads: &mut [Load],
    watcher: Watcher,
) -> Result<Traffic> {
    let finder = KeyFinder::new(&mut survey.masters[0].link)?;
    let cpu_before = cpu_seconds(survey)?;
    let started = Instant::now();
    let logs = record_all(collect, survey, watcher)?;
    let watched = started.elapsed();
    // A server may have closed a connection that was idle for so long.
    for master in &mut survey.masters {
        master.link = Link::open(&master.link.address, &collect.login)?;
    }
    for ((load, before), after) in loads.iter_mut().zip(cpu_before).zip(cpu_seconds(survey)?) {
        // The server counts whole microseconds.
        load.cpu_seconds = before.zip(after).map(|(before, after)| ((after - before) * 1e6).round() / 1e6);
    }

    let mut traffic = Traffic::default();
    for (done, (log, load)) in logs.into_iter().zip(loads).enumerate() {
        (watcher.report)(CollectProgress::Counting { share_done: done as f64 / survey.masters.len() as f64 });
        let link = &mut survey.masters[0].link;
        load.requests = Some(count(log, &finder, link, &mut traffic.requests, watcher)?);
    }
    if traffic.requests.is_empty() {
        traffic.warnings.push("no key was requested during MONITOR, so the table has sizes alone".to_owned());
    } else if watched < collect.monitor {
        let seconds = figure(watched.as_secs_f64());
        traffic
            .warnings
            .push(format!("MONITOR ended after {seconds} s, as a master had sent {}", size(MOST_BYTES)));
    }
    Ok(traffic)
}

fn cpu_seconds(survey: &mut Survey) -> Result<Vec<Option<f64>>> {
    survey.masters.iter_mut().map(|master| Ok(master.link.info(&["cpu"])?.cpu_seconds())).collect()
}

/// Only copies the lines to nameless files, since a server holds in memory whatever a slow monitor has not read.
fn record_all(collect: &Collect, survey: &Survey, watcher: Watcher) -> Result<Vec<File>> {
    let mut monitors = Vec::new();
    for master in &survey.masters {
        monitors.push((&master.name, Link::monitor(&master.link.address, &collect.login, PATIENCE)?));
    }
    let started = Instant::now();
    let must_end = AtomicBool::new(false);
    all_at_once(monitors, &must_end, |(name, mut lines)| {
        let mut log = tempfile::tempfile().at("a temporary file")?;
        let mut block = vec![0; 1 << 20];
        let mut bytes = 0;
        while started.elapsed() < collect.monitor && !must_end.load(Ordering::Relaxed) {
            watcher.check_not_stopped()?;
            (watcher.report)(CollectProgress::Watching { elapsed: started.elapsed() });
            let length = match lines.read(&mut block) {
                Ok(length @ 1..) => length,
                Err(cause) if is_a_pause(cause.kind()) => continue,
                _ => bail!("{name} ended MONITOR early; try again, with a shorter --monitor"),
            };
            log.write_all(&block[..length]).at("a temporary file")?;
            bytes += length as u64;
            must_end.fetch_or(bytes > MOST_BYTES, Ordering::Relaxed);
        }
        log.rewind()?;
        Ok(log)
    })
}

fn is_a_pause(kind: ErrorKind) -> bool {
    matches!(kind, ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
}

/// A command is one whole line of a log.
struct Command {
    is_from_script: bool,
    words: Arguments,
}

/// Adds one master's requests to `requests`, and returns how many it had.
fn count(
    log: File,
    finder: &KeyFinder,
    link: &mut Link,
    requests: &mut RequestsByKey,
    watcher: Watcher,
) -> Result<u64> {
    let mut log = BufReader::new(log);
    let mut script = ScriptRun::default();
    let mut total = 0;
    loop {
        watcher.check_not_stopped()?;
        let batch = next_commands(&mut log)?;
        if batch.is_empty() {
            return Ok(total);
        }
        let words: Vec<&Arguments> = batch.iter().map(|command| &command.words).collect();
        for (command, keys) in batch.iter().zip(finder.keys_of(&words, link)?) {
            if !command.is_from_script {
                script.see_client_command(command.words.starts_script());
            }
            for key in keys.into_iter().filter(|key| script.counts(key)) {
                *requests.entry(key).or_default() += 1;
                total += 1;
            }
        }
    }
}

fn next_commands(log: &mut impl BufRead) -> Result<Vec<Command>> {
    let mut batch = Vec::new();
    let mut line = Vec::new();
    // The last line may be cut short.
    while batch.len() < BATCH && log.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        if let Some(entry) = MonitorEntry::of(line.trim_ascii()) {
            let mut words = Arguments::default();
            entry.read_arguments(&mut words).at("MONITOR")?;
            batch.push(Command { is_from_script: entry.is_from_script, words });
        }
        line.clear();
    }
    Ok(batch)
}
