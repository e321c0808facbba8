//! The reports of tools, which are easily given in place of keys.

use super::dialect::Dialect;
use super::format::{Head, is_number};
use crate::error::{Result, bail};
use crate::input::tool_output::Tool;
use crate::input::tool_output::is_node_id;

/// A `Report` is an output whose first lines cannot be mistaken for keys.
struct Report {
    name: &'static str,
    is_seen: fn(&Top) -> bool,
    instead: &'static str,
}

const FROM_REDIS: &str = "collect the keys with `redis-cli --scan` or the requests with `redis-cli monitor`, \
                          on every master";
const FROM_MEMCACHED: &str =
    "list the `key=` fields of `lru_crawler metadump all`, URL-decoded and one a line";

const REPORTS: &[Report] = &[
    Report {
        name: "the report of redis-cli --hotkeys, which names only the hottest few keys",
        is_seen: |top| {
            top.has_start("# Scanning the entire keyspace to find hot keys")
                || top.has_start("hot key found with counter: ")
                || top.has_line_with(&["%] Hot key ", " found so far "])
        },
        instead: "collect the requests with `redis-cli monitor` on every master",
    },
    Report {
        name: "the report of redis-cli --bigkeys, --memkeys or --keystats, which names only the biggest few keys",
        is_seen: |top| {
            top.has_start("# Scanning the entire keyspace")
                || top.has_start("-------- summary -------")
                || top.has_line_with(&["Biggest ", " found so far ", " with "])
                || top.has_line_with(&["Biggest ", " found ", "\"", " has "])
                || top.has_line_with(&["--- Top ", " key sizes ---"])
        },
        instead: "collect every key with `redis-cli --scan` on every master, or with its size by \
                  `shardlab redis collect`",
    },
    Report {
        name: "the output of INFO",
        is_seen: |top| {
            top.has_line_with(&["db", ":keys=", ",expires="])
                || top.has_line_with(&["cmdstat_", ":calls="])
                || (top.has_start("redis_version:") && top.has_start("redis_git_sha1:"))
                || top.has_info_section()
        },
        instead: FROM_REDIS,
    },
    Report {
        name: "the output of CLUSTER NODES, which is a config",
        is_seen: |top| {
            top.lines.iter().any(|line| line.split(|&byte| byte == b' ').next().is_some_and(is_node_id))
                && top.has_line_with(&["master", "connected"])
        },
        instead: FROM_REDIS,
    },
    Report {
        name: "the output of CLUSTER INFO",
        is_seen: |top| top.has_start("cluster_state:") && top.has_start("cluster_slots_assigned:"),
        instead: FROM_REDIS,
    },
    Report {
        name: "the output of CLUSTER SLOTS or CLUSTER SHARDS",
        is_seen: |top| match top.lines {
            [b"slots", ..] => top.has_start("replication-offset"),
            [first, last, host, port, id, ..] => {
                [first, last, port].iter().all(|line| is_number(line)) && !is_number(host) && is_node_id(id)
            }
            _ => false,
        },
        instead: FROM_REDIS,
    },
    Report {
        name: "the report of redis-cli --cluster",
        is_seen: |top| top.has_start(">>> Performing ") || top.has_start(">>> Calling "),
        instead: FROM_REDIS,
    },
    Report {
        name: "the output of CLIENT LIST",
        is_seen: |top| top.has_line_with(&["id=", " addr=", " fd=", " age="]),
        instead: FROM_REDIS,
    },
    Report {
        name: "the output of CONFIG GET, or a redis.conf",
        is_seen: |top| {
            let settings =
                ["maxmemory-policy", "appendfsync", "tcp-backlog", "tcp-keepalive", "protected-mode"];
            let is_setting = |line: &[u8]| {
                let name = line.split(|&byte| byte == b' ').next().unwrap_or(line);
                settings.iter().any(|setting| setting.as_bytes() == name)
            };
            top.all_lines.len() < 3000 && top.all_lines.iter().filter(|line| is_setting(line)).count() > 2
        },
        instead: FROM_REDIS,
    },
    Report {
        name: "an empty reply",
        is_seen: |top| matches!(top.lines, [b"(empty array)" | b"(empty list or set)" | b"(nil)"]),
        instead: FROM_REDIS,
    },
    Report {
        name: "the output of MEMORY STATS",
        is_seen: |top| top.has_line_with(&["peak.allocated"]) && top.has_line_with(&["startup.allocated"]),
        instead: FROM_REDIS,
    },
    Report {
        name: "the output of SLOWLOG GET, which has only the slowest commands",
        is_seen: |top| match top.lines {
            [id, time, duration, command, rest @ ..] => {
                [id, time, duration].iter().all(|line| is_number(line))
                    && time.len() == 10
                    && command.iter().all(u8::is_ascii_alphabetic)
                    && rest.iter().any(|line| is_address(line))
            }
            _ => false,
        },
        instead: FROM_REDIS,
    },
    Report {
        name: "a nested reply, such as that of SLOWLOG GET or CLUSTER SLOTS",
        is_seen: |top| top.has_line_with(&["1) 1) (integer) "]),
        instead: FROM_REDIS,
    },
    Report {
        name: "the report of redis-cli --stat or --latency",
        is_seen: |top| {
            top.has_start("------- data ------") || top.has_line_with(&["min: ", ", max: ", " samples)"])
        },
        instead: FROM_REDIS,
    },
    Report {
        name: "the report of redis-benchmark",
        is_seen: |top| {
            top.has_line_with(&[" requests completed in "])
                || top.has_line_with(&[" requests per second, p50="])
        },
        instead: FROM_REDIS,
    },
    Report {
        name: "an error message from redis-cli",
        is_seen: |top| {
            let starts =
                ["NOAUTH ", "NOPERM ", "AUTH failed: ", "(error) ", "SCAN error: ", "Could not connect to "];
            top.lines.len() <= 4 && starts.iter().any(|start| top.has_start(start))
        },
        instead: "mend what it says, and collect the keys again",
    },
    Report {
        name: "a binary RDB dump",
        is_seen: |top| {
            let has_magic = |line: &&[u8]| line.starts_with(b"REDIS00") || line.starts_with(b"VALKEY0");
            top.lines.first().is_some_and(|line| has_magic(line) && !line.is_ascii())
        },
        instead: "collect the keys and their sizes with `shardlab redis collect`, or the keys with `redis-cli --scan`",
    },
    Report {
        name: "Redis's own protocol, as in an append-only file",
        is_seen: |top| match top.lines {
            [[b'*', arguments @ ..], [b'$', length @ ..], ..] => is_number(arguments) && is_number(length),
            _ => false,
        },
        instead: FROM_REDIS,
    },
    Report {
        name: "the output of memcached's stats",
        is_seen: |top| top.lines.iter().filter(|line| line.starts_with(b"STAT ")).count() > 2,
        instead: FROM_MEMCACHED,
    },
    Report {
        name: "a dump from memcached, which has more than the key on each line",
        is_seen: |top| {
            top.has_line_with(&["key=", " exp=", " la="]) || top.has_line_with(&["ITEM ", " b; ", " s]"])
        },
        instead: FROM_MEMCACHED,
    },
    Report {
        name: "a page of Prometheus metrics",
        is_seen: |top| top.has_start("# HELP ") && top.has_start("# TYPE "),
        instead: "list the keys themselves, one a line",
    },
    Report {
        name: "a web page",
        is_seen: |top| {
            ["<!DOCTYPE html", "<!doctype html", "<html>", "<html "].iter().any(|start| top.has_start(start))
        },
        instead: "check that the download worked",
    },
];

const INFO_SECTIONS: &str = "Server Clients Memory Persistence Stats Replication CPU Modules Errorstats Cluster \
                             Keyspace Commandstats Latencystats Keysizes Threads";

/// Refuses a file that is a tool's report.
pub(super) fn check_not_a_report(head: &Head, dialect: &Dialect) -> Result<()> {
    let given_as = dialect.settings.given_as;
    let top = Top { lines: &head.lines[..head.lines.len().min(Top::LINES)], all_lines: &head.lines };
    let text = String::from_utf8_lossy(&head.lines.join(&b'\n')).into_owned();
    if let Err(cause) = (dialect.refuse_other_kinds)(&text) {
        bail!("{cause}. It is not a list of keys; if each line really is one, {}", given_as.naming("lines"));
    }
    let Some(Report { name, instead, .. }) = REPORTS.iter().find(|report| (report.is_seen)(&top)) else {
        return Ok(());
    };
    bail!(
        "this is {name}; it is not a list of keys, so {instead}. If each line really is a key, {}",
        given_as.naming("lines")
    )
}

/// Refuses the other kinds of file that are known without the readers of configs.
pub(super) fn refuse_loads(text: &str) -> Result<()> {
    let Some(tool) = Tool::that_wrote(text) else { return Ok(()) };
    bail!(
        "this is the output of {}, which has numbers for each node; give it to `shardlab check --loads`",
        tool.name()
    )
}

/// The `Top` of a file is the few lines by which a report is known.
struct Top<'a> {
    lines: &'a [&'a [u8]],
    /// These are all the lines of the first block, for a report whose lines come in no fixed order.
    all_lines: &'a [&'a [u8]],
}

impl Top<'_> {
    const LINES: usize = 30;

    fn has_start(&self, start: &str) -> bool {
        self.lines.iter().any(|line| line.starts_with(start.as_bytes()))
    }

    /// Returns whether one line has all these parts.
    fn has_line_with(&self, parts: &[&str]) -> bool {
        let has = |line: &[u8], part: &str| memchr::memmem::find(line, part.as_bytes()).is_some();
        self.lines.iter().any(|line| parts.iter().all(|part| has(line, part)))
    }

    /// Returns whether a heading of INFO has a field under it, whose name has an underscore or is `role`.
    fn has_info_section(&self) -> bool {
        self.lines.windows(2).any(|pair| {
            let Some(heading) = pair[0].strip_prefix(b"# ") else { return false };
            let Some(colon) = memchr::memchr(b':', pair[1]) else { return false };
            let field = &pair[1][..colon];
            INFO_SECTIONS.split(' ').any(|section| section.as_bytes() == heading)
                && (field.contains(&b'_') || field == b"role")
        })
    }
}

fn is_address(line: &[u8]) -> bool {
    str::from_utf8(line).is_ok_and(|text| text.parse::<std::net::SocketAddr>().is_ok())
}
