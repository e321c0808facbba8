//! The log of `redis-cli monitor`: `SECONDS.MICROS [DB CLIENT] "command" "argument"...`.
//!
//! Each key argument is one request. The positions of the keys are those of Redis 7.0.

use std::iter::StepBy;
use std::ops::Range;

use super::batch::{Batch, KeyRecord};
use super::format::{Evidence, Format, Outcome, Parser, amount, is_number};
use super::quoted::unquote;
use crate::error::{Result, bail, error};

pub(super) const FORMAT: Format = Format {
    name: "monitor",
    summary: "the log of redis-cli monitor",
    record_bytes: None,
    evidence: |head| {
        Evidence::sure_if(head.top().any(|line| command(line).is_some()) || head.lines == [b"OK"])
    },
    parser: |head, _| {
        let titles = head.titles(|line| line == b"OK" || line[0].is_ascii_digit() && line.contains(&b'['));
        Ok(Box::new(Monitor { titles, ..Monitor::default() }))
    },
};

/// A `Monitor` parses the log, and keeps its buffers from one command to the next.
#[derive(Default)]
struct Monitor {
    /// This many more lines are to be skipped as titles.
    titles: usize,
    /// The arguments of one command, unquoted, and where each lies.
    text: Vec<u8>,
    spans: Vec<Range<usize>>,
}

/// Returns what follows the time and the client.
fn command(line: &[u8]) -> Option<&[u8]> {
    let line = line.strip_prefix(b"+").unwrap_or(line);
    let (time, rest) = line.split_at(memchr::memchr(b' ', line)?);
    let is_time = time.contains(&b'.') && time.split(|&byte| byte == b'.').all(is_number);
    let start = rest.windows(3).position(|three| three == b"] \"")? + 2;
    (is_time && rest.starts_with(b" [")).then(|| &rest[start..])
}

impl Parser for Monitor {
    fn parse(&mut self, line: &[u8], batch: &mut Batch) -> Result<Outcome> {
        let mut rest = match line.trim_ascii() {
            [] => return Ok(Outcome::Nothing),
            _ if self.titles > 0 => {
                self.titles -= 1;
                return Ok(Outcome::Nothing);
            }
            b"OK" | b"+OK" => return Ok(Outcome::Nothing),
            line => {
                command(line).ok_or_else(|| error!("this is not a time, a client and a quoted command"))?
            }
        };
        self.text.clear();
        self.spans.clear();
        while !rest.is_empty() {
            let start = self.text.len();
            let after = unquote(rest, &mut self.text)
                .ok_or_else(|| error!("an argument is cut short or badly quoted"))?;
            self.spans.push(start..self.text.len());
            rest = after.trim_ascii_start();
        }
        self.text[self.spans[0].clone()].make_ascii_lowercase();

        let argument = |index: usize| self.spans.get(index).map_or(&[][..], |span| &self.text[span.clone()]);
        let KeyPositions { run, extra } = key_positions(&argument, self.spans.len())?;
        let mut outcome = Outcome::Keyless;
        for index in run.chain(extra).filter(|&index| index < self.spans.len()) {
            batch.push(argument(index), KeyRecord::ONE_REQUEST);
            outcome = Outcome::Row;
        }
        Ok(outcome)
    }
}

/// `KeyPositions` says which arguments of a command are keys.
struct KeyPositions {
    run: StepBy<Range<usize>>,
    /// Some commands have one more key apart from the run, such as where a result is stored.
    extra: Option<usize>,
}

/// Finds the keys among `count` arguments. The command is argument 0, in lower case.
fn key_positions<'a>(argument: &impl Fn(usize) -> &'a [u8], count: usize) -> Result<KeyPositions> {
    let is = |index: usize, word: &str| argument(index).eq_ignore_ascii_case(word.as_bytes());
    let after = |from: usize, word: &str| (from..count).find(|&index| is(index, word)).map(|index| index + 1);
    // Some commands say how many keys follow. Redis logs a command before it checks that number,
    // so a wrong one names no keys.
    let counted_at = |index: usize| match amount("", argument(index)) {
        Ok(keys) if keys < (count.saturating_sub(index)) as u64 => index + 1..index + 1 + keys as usize,
        _ => 0..0,
    };
    let Ok(name) = str::from_utf8(argument(0)) else { bail!("the command's name is not text") };
    let mut extra = None;
    let run = match name {
        "mset" | "msetnx" => return Ok(KeyPositions { run: (1..count).step_by(2), extra: None }),
        "del" | "exists" | "mget" | "pfcount" | "pfmerge" | "sdiff" | "sdiffstore" | "sinter"
        | "sinterstore" | "sunion" | "sunionstore" | "touch" | "unlink" | "watch" => 1..count,
        "blpop" | "brpop" | "bzpopmax" | "bzpopmin" => 1..count - 1,
        "blmove" | "brpoplpush" | "copy" | "geosearchstore" | "lcs" | "lmove" | "rename" | "renamenx"
        | "rpoplpush" | "smove" | "zrangestore" => 1..3,
        "bitop" => 2..count,
        "object" | "xgroup" | "xinfo" => 2..3,
        "memory" if is(1, "usage") => 2..3,
        "lmpop" | "sintercard" | "zdiff" | "zinter" | "zintercard" | "zmpop" | "zunion" => counted_at(1),
        "blmpop" | "bzmpop" | "eval" | "evalsha" | "eval_ro" | "evalsha_ro" | "fcall" | "fcall_ro" => {
            counted_at(2)
        }
        "zdiffstore" | "zinterstore" | "zunionstore" => {
            extra = Some(1);
            counted_at(2)
        }
        "xread" | "xreadgroup" => {
            // A group or a consumer may itself be called `streams`.
            let from = if is(1, "group") { 4 } else { 1 };
            after(from, "streams").map_or(0..0, |first| first..first + (count - first) / 2)
        }
        "sort" | "georadius" | "georadiusbymember" => {
            let from = if name == "sort" { 2 } else { 5 };
            extra = after(from, "store").or_else(|| after(from, "storedist"));
            1..2
        }
        "migrate" if argument(3).is_empty() => after(6, "keys").map_or(0..0, |first| first..count),
        "migrate" => 3..4,
        _ if name.ends_with("subscribe") || KEYLESS.contains(&name) => 0..0,
        _ => 1..2,
    };
    Ok(KeyPositions { run: run.step_by(1), extra })
}

const KEYLESS: &[&str] = &[
    "acl",
    "asking",
    "auth",
    "client",
    "cluster",
    "command",
    "config",
    "dbsize",
    "discard",
    "echo",
    "exec",
    "flushall",
    "flushdb",
    "function",
    "hello",
    "info",
    "keys",
    "lastsave",
    "latency",
    "lolwut",
    "memory",
    "module",
    "multi",
    "ping",
    "publish",
    "pubsub",
    "quit",
    "randomkey",
    "readonly",
    "readwrite",
    "reset",
    "role",
    "scan",
    "script",
    "select",
    "slowlog",
    "spublish",
    "swapdb",
    "time",
    "unwatch",
    "wait",
    "waitaof",
];
