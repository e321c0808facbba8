//! Observed loads: the numbers for each node that tools print and that people type. `docs/inputs.md` lists the formats.

mod amounts;
mod cat;
mod ceph;
mod columns;
mod haproxy;
mod kafka;
mod nodetool;
mod observed;
mod prometheus;
mod redis;
mod series;
mod shards;
mod table;

use std::collections::BTreeMap;

pub use observed::{Absence, Due, Kind, Observed, ObservedNode, Quantity, System, Unit};

use shardlab_core::error::{Result, bail};
use shardlab_core::input::pasted;
use shardlab_core::input::tool_output::{Tool, is_node_id};

use super::sniff::{self, Flag};

/// These outputs are not read. Each is known by a line that starts so, and has a command to run in its place.
const UNREAD: [(&str, &str, &str); 7] = [
    (">>> Calling", "redis-cli --cluster call, which may list replicas unmarked", REDIS_INFO),
    ("Metadata for ", "kcat -L", KAFKA_TOPICS),
    ("{\"originating_broker\"", "kcat -L", KAFKA_TOPICS),
    ("1) 1) \"slots\"", "CLUSTER SHARDS", REDIS_INFO),
    ("replication-offset", "CLUSTER SHARDS", REDIS_INFO),
    ("1) 1) (integer)", "CLUSTER SLOTS or CLUSTER SLOT-STATS", REDIS_INFO),
    ("key-count", "CLUSTER SLOT-STATS", REDIS_INFO),
];
const REDIS_INFO: &str = "redis-cli --cluster info HOST:PORT";
const KAFKA_TOPICS: &str = "kafka-topics --describe";

/// Choices are what the user has said of a file that could be read in several ways.
#[derive(Clone, Copy, Default)]
pub struct Choices<'a> {
    /// The heading or the number of the column that names the nodes.
    pub name_column: Option<&'a str>,
    /// The quantities that are to be judged.
    pub by: &'a [String],
}

impl Choices<'_> {
    fn picks(self, quantity: &str) -> bool {
        self.by.iter().any(|name| name.eq_ignore_ascii_case(quantity))
    }
}

impl Observed {
    pub fn from_text(text: &str, choices: Choices) -> Result<Self> {
        let text = pasted::cleaned(text);
        let text = lines_of_json_object(&text).unwrap_or(text);
        let mut observed = match Tool::that_wrote(&text) {
            Some(Tool::RedisCluster) => redis::read(&text)?,
            Some(Tool::NodetoolStatus) => nodetool::read_status(&text)?,
            Some(Tool::NodetoolRing) => nodetool::read_ring(&text)?,
            Some(Tool::CatShards) => cat::read_shards(&text)?,
            Some(Tool::CatAllocation) => cat::read_allocation(&text)?,
            Some(Tool::KafkaTopics) => kafka::read_topics(&text)?,
            Some(Tool::KafkaLogDirs) => kafka::read_log_dirs(&text)?,
            Some(Tool::CephOsdDf) => ceph::read(&text)?,
            Some(Tool::Prometheus) => prometheus::read(&text, choices)?,
            Some(Tool::KafkaConsumerGroups) => kafka::read_consumer_groups(&text)?,
            Some(Tool::HaproxyStat) => haproxy::read(&text)?,
            None if kafka::has_offsets(&text) => kafka::read_offsets(&text)?,
            None | Some(Tool::Grafana) => {
                refuse_unread(&text)?;
                // Whoever names the column of nodes has said that this is a table of them.
                if choices.name_column.is_none() {
                    sniff::refuse_other_kinds(&text, Flag::Loads)?;
                }
                table::read(&text, choices).map_err(|cause| sniff::explain(cause, &text, Flag::Loads))?
            }
        };
        observed.finish()?;
        Ok(observed)
    }
}

/// Returns a table for one JSON object that has a number under each name.
fn lines_of_json_object(text: &str) -> Option<String> {
    let numbers: BTreeMap<String, serde_json::Number> = serde_json::from_str(text).ok()?;
    let mut table = csv::Writer::from_writer(b"node,load\n".to_vec());
    numbers.iter().try_for_each(|(name, number)| table.write_record([name, &number.to_string()])).ok()?;
    String::from_utf8(table.into_inner().ok()?).ok()
}

fn refuse_unread(text: &str) -> Result<()> {
    for line in text.lines().map(str::trim).take(40) {
        if let Some((_, what, instead)) = UNREAD.iter().find(|(start, ..)| line.starts_with(start)) {
            bail!("this is the output of {what}; run `{instead}` and give its output instead");
        }
        if line.starts_with("redis_version:") || line.starts_with("used_memory:") {
            bail!(
                "this is the output of INFO, which covers one node; write each master's used_memory in a table of `node,bytes`, \
                 or run `{REDIS_INFO}` for the counts of keys"
            );
        }
        let first_word = line.split(' ').next().unwrap_or_default();
        if is_node_id(first_word) && !line.contains(',') && (line == first_word || line.contains("connected"))
        {
            bail!(
                "this is a Redis Cluster's layout, which has no loads; give it as --config, or run `{REDIS_INFO}` and give its output here"
            );
        }
    }
    if text.trim_start().starts_with(['[', '{'])
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
        && sniff::refuse_other_kinds(text, Flag::Loads).is_ok()
    {
        bail!(
            "this JSON is not a result from Prometheus, `_cat` or kafka-log-dirs; give a table of node and number"
        );
    }
    Ok(())
}

/// Reads the JSON that starts on the first line with a bracket, so that a pasted command above it does no harm.
fn json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    let is_json = |line: &str| {
        let mut marks = line.chars().filter(|c| !c.is_whitespace());
        matches!((marks.next(), marks.next()), (Some('[' | '{'), None | Some('"' | '{' | ']')))
    };
    // Blank lines take the place of those above it, so that errors name the right line.
    let above = text.lines().take_while(|line| !is_json(line)).count();
    let json = "\n".repeat(above) + &text.lines().skip(above).collect::<Vec<_>>().join("\n");
    match serde_json::Deserializer::from_str(&json).into_iter().next() {
        Some(Ok(value)) => Ok(value),
        Some(Err(cause)) => bail!("{cause}; save the whole output again, unedited"),
        None => bail!("the start of the JSON is missing; save the whole output again, unedited"),
    }
}
