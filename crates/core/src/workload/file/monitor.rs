//! The log of `redis-cli monitor`: `SECONDS.MICROS [DB CLIENT] "command" "argument"...`.
//!
//! Each key argument is one request. A script, with all the commands that it runs, is one request for
//! each key that it declares or touches.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::batch::{Batch, KeyRecord};
use super::clock::Clock;
use super::commands::{self, Arguments, KeyPositions, Rule};
use super::contents::Contents;
use super::format::{Evidence, Format, Outcome, Parser, is_number};
use super::quoted::unquote;
use crate::error::{Result, bail, error};
use crate::text::{counted, excerpt};

pub(super) const FORMAT: Format = Format {
    name: "monitor",
    summary: "the log of redis-cli monitor",
    record_bytes: None,
    contents: Some(Contents::REQUESTS),
    evidence: |head| {
        Evidence::sure_if(head.top().any(|line| Entry::of(line).is_some()) || head.lines == [b"OK"])
    },
    parser: |head, _| {
        let titles = head.titles(|line| line == b"OK" || line[0].is_ascii_digit() && line.contains(&b'['));
        Ok(Box::new(Monitor { titles, rules: commands::rules(), ..Monitor::default() }))
    },
};

/// A warning names at most this many unknown commands.
const MOST_NAMED: usize = 100;

/// A `Monitor` parses the log, and keeps its buffers from one command to the next.
#[derive(Default)]
struct Monitor {
    /// This many more lines are to be skipped as titles.
    titles: usize,
    rules: FxHashMap<&'static [u8], Rule>,
    arguments: Arguments,
    clock: Clock,
    script: ScriptRun,
    /// These commands are not known, so their keys were guessed, in this many rows.
    guessed_commands: BTreeSet<String>,
    guessed_rows: u64,
}

/// A script run keeps each key of one script from being counted twice.
#[derive(Default)]
pub struct ScriptRun {
    /// Whether the last command from a client started a script.
    is_running: bool,
    /// These are the hashes of the keys that the script has been counted for.
    keys: FxHashSet<u64>,
}

impl ScriptRun {
    /// A script runs alone, so its commands follow it with none from a client in between.
    pub fn see_client_command(&mut self, starts_script: bool) {
        if self.is_running {
            self.keys.clear();
            // One large script must not make every later one slow to clear.
            self.keys.shrink_to(64);
        }
        self.is_running = starts_script;
    }

    /// Returns whether this mention of the key is a request.
    pub fn counts(&mut self, key: &[u8]) -> bool {
        !self.is_running || self.keys.insert(xxh3_64(key))
    }
}

/// An `Entry` is one line of the log.
pub struct Entry<'a> {
    time: &'a [u8],
    pub is_from_script: bool,
    /// This is all that follows the time and the client.
    command: &'a [u8],
}

impl<'a> Entry<'a> {
    pub fn of(line: &'a [u8]) -> Option<Self> {
        let line = line.strip_prefix(b"+").unwrap_or(line);
        let (time, rest) = line.split_at(memchr::memchr(b' ', line)?);
        let is_time = time.contains(&b'.') && time.split(|&byte| byte == b'.').all(is_number);
        let (client, command) = rest.split_at(rest.windows(3).position(|three| three == b"] \"")? + 2);
        (is_time && client.starts_with(b" [")).then(|| Self {
            time,
            is_from_script: client.ends_with(b" lua] "),
            command,
        })
    }

    /// Unquotes the arguments, and puts the command's name in lower case.
    pub fn read_arguments(&self, arguments: &mut Arguments) -> Result<()> {
        let mut rest = self.command;
        let Arguments { text, spans } = arguments;
        text.clear();
        spans.clear();
        while !rest.is_empty() {
            let start = text.len();
            let after =
                unquote(rest, text).ok_or_else(|| error!("an argument is cut short or badly quoted"))?;
            spans.push(start..text.len());
            rest = after.trim_ascii_start();
        }
        text[spans[0].clone()].make_ascii_lowercase();
        Ok(())
    }
}

impl Monitor {
    /// An unknown command is taken to have its key first, as most do.
    fn rule(&mut self) -> Result<Rule> {
        let name = self.arguments.get(0);
        if let Some(&rule) = self.rules.get(name) {
            return Ok(rule);
        }
        let Ok(name) = str::from_utf8(name) else { bail!("the command's name is not text") };
        if self.arguments.count() > 1 {
            self.guessed_rows += 1;
            if !self.guessed_commands.contains(name) && self.guessed_commands.len() < MOST_NAMED {
                self.guessed_commands.insert(name.to_owned());
            }
        }
        Ok(Rule::At(1))
    }
}

impl Parser for Monitor {
    fn parse(&mut self, line: &[u8], batch: &mut Batch) -> Result<Outcome> {
        let entry = match line.trim_ascii() {
            [] => return Ok(Outcome::Nothing),
            _ if self.titles > 0 => {
                self.titles -= 1;
                return Ok(Outcome::Nothing);
            }
            b"OK" | b"+OK" => return Ok(Outcome::Nothing),
            line => {
                Entry::of(line).ok_or_else(|| error!("this is not a time, a client and a quoted command"))?
            }
        };
        batch.set_time(|| self.clock.seconds(entry.time))?;
        entry.read_arguments(&mut self.arguments)?;
        let rule = self.rule()?;
        if !entry.is_from_script {
            self.script.see_client_command(rule == Rule::Script);
        }

        let KeyPositions { run, extra } = self.arguments.key_positions(rule);
        let mut outcome = Outcome::Keyless;
        for index in run.chain(extra).filter(|&index| index < self.arguments.count()) {
            let key = self.arguments.get(index);
            if self.script.counts(key) {
                batch.push(key, KeyRecord::ONE_REQUEST);
            }
            outcome = Outcome::Row;
        }
        Ok(outcome)
    }

    fn warnings(&self) -> Vec<String> {
        if self.guessed_rows == 0 {
            return Vec::new();
        }
        let names: Vec<String> = self.guessed_commands.iter().map(|name| excerpt(name)).collect();
        vec![format!(
            "the key of `{}` is not known, so in {} it is guessed to be the first argument; \
             if it is not, leave those rows out",
            names.join("`, `"),
            counted(self.guessed_rows, "row")
        )]
    }
}
