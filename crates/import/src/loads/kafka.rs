//! The output of `kafka-topics --describe`, `kafka-log-dirs`, `kafka-get-offsets` and `kafka-consumer-groups --describe`.

use std::collections::HashSet;

use serde::Deserialize;
use shardlab_core::alert::{Alert, AlertKind};
use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::text::excerpt;

use super::columns::Record;
use super::observed::{Due, Kind, Observed, System, Unit};
use super::shards::{ShardCopy, add_copies};
use crate::kafka_topics::{alerts, topics};

pub(super) fn read_topics(text: &str) -> Result<Observed> {
    let mut observed = Observed::new("kafka-topics --describe", System::Kafka, Unit::Broker)
        .named_by("`Replicas`, and the leaders from `Leader`")
        .judging("replicas", Kind::Dealt, None)
        .judging("leaders", Kind::Dealt, None)
        .listing(&["preferred"], Kind::Dealt);
    let topics = topics(text)?;
    observed.alerts = alerts(&topics.values().collect::<Vec<_>>());
    let partitions = || topics.values().flat_map(|topic| topic.partitions.values());
    let offline = partitions().filter(|partition| partition.leader.is_none()).count();
    observed.unserved = offline as f64 / partitions().count().max(1) as f64;
    for (name, topic) in &topics {
        topic.check_complete().at(format_args!("topic `{}`", excerpt(name)))?;
        for partition in topic.partitions.values() {
            for (rank, broker) in partition.holders.iter().enumerate() {
                let node = observed.node(broker);
                node.add("replicas", 1.0);
                node.add("leaders", f64::from(partition.leader.as_ref() == Some(broker)));
                node.add("preferred", f64::from(rank == 0));
            }
        }
        observed
            .warnings
            .extend(topic.warnings().into_iter().map(|warning| format!("{}: {warning}", excerpt(name))));
    }
    Ok(observed)
}

#[derive(Deserialize)]
struct LogDirs {
    brokers: Vec<Broker>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Broker {
    broker: u32,
    log_dirs: Vec<LogDir>,
}

#[derive(Deserialize)]
struct LogDir {
    error: Option<String>,
    partitions: Vec<Replica>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Replica {
    partition: String,
    size: u64,
    /// A future replica is a second copy on the same broker, while it moves between disks.
    is_future: bool,
}

pub(super) fn read_log_dirs(text: &str) -> Result<Observed> {
    let mut brokers = Observed::new("kafka-log-dirs", System::Kafka, Unit::Broker)
        .named_by("`broker`, and the bytes from `size`")
        .judging("replicas", Kind::Dealt, None)
        .judging("bytes", Kind::Bytes, Some(Due::Shards));
    let mut copies = Vec::new();
    for Broker { broker, log_dirs } in super::json::<LogDirs>(text)?.brokers {
        let name = broker.to_string();
        brokers.new_node(&name)?.set("replicas", 0.0);
        if log_dirs.iter().any(|folder| folder.error.is_some()) {
            brokers.warnings.push(format!(
                "a log directory of broker {broker} has failed, and what it holds is not counted"
            ));
            let text = format!("A log directory of broker {broker} has failed, so its replicas are offline.");
            brokers.alerts.push(Alert::of_node(AlertKind::Down, &name, text));
        }
        for replica in
            log_dirs.into_iter().flat_map(|folder| folder.partitions).filter(|replica| !replica.is_future)
        {
            brokers.node(&name).add("replicas", 1.0);
            let topic = replica.partition.rsplit_once('-').map_or("", |(topic, _)| topic).to_owned();
            let values = vec![("bytes", replica.size as f64)];
            copies.push(ShardCopy { node: name.clone(), group: topic, shard: replica.partition, values });
        }
    }
    let partitions = Observed::new("", System::Kafka, Unit::Partition).judging("bytes", Kind::Bytes, None);
    add_copies(&mut brokers, partitions, &copies);
    Ok(brokers)
}

/// Cuts `TOPIC:PARTITION:OFFSET`. The offset is blank for a partition that has no leader.
fn offset_line(line: &str) -> Option<(&str, u32, Option<u64>)> {
    let [topic, partition, offset] = line.trim().split(':').collect::<Vec<_>>()[..] else { return None };
    let offset = if offset.is_empty() { None } else { Some(offset.parse().ok()?) };
    (!topic.contains(char::is_whitespace)).then_some((topic, partition.parse().ok()?, offset))
}

/// `HOST:PORT:NUMBER` has the same shape, but no port 0.
pub(super) fn has_offsets(text: &str) -> bool {
    text.lines().filter_map(offset_line).any(|(_, partition, _)| partition == 0)
}

pub(super) fn read_offsets(text: &str) -> Result<Observed> {
    // Records that share a key share a partition, so offsets are no counts of independent things.
    let mut observed = Observed::new("kafka-get-offsets", System::Kafka, Unit::Partition)
        .named_by("the first two fields, and the offsets from the third")
        .judging("offset", Kind::Amount, None);
    for (line, text) in (1..).zip(text.lines()) {
        if let Some((topic, partition, offset)) = offset_line(text) {
            let node = observed.new_node(&format!("{topic}-{partition}")).at_line(line)?;
            node.group = Some(topic.to_owned());
            node.set("offset", offset.map(|offset| offset as f64));
        } else if text.contains(':') && !text.trim().contains([' ', '$']) {
            return Err(
                error!("this is not TOPIC:PARTITION:OFFSET; save the output again, unedited").at_line(line)
            );
        }
    }
    Ok(observed)
}

/// A lag of fewer messages than this is only what is in flight, and says nothing of the load.
const LEAST_LAG: f64 = 1000.0;

pub(super) fn read_consumer_groups(text: &str) -> Result<Observed> {
    let mut observed = Observed::new("kafka-consumer-groups --describe", System::Kafka, Unit::Partition)
        .judging("log-end-offset", Kind::Amount, None)
        .judging("lag", Kind::Amount, None);
    observed.reading =
        "The names are from `TOPIC` and `PARTITION`; the numbers are from `LOG-END-OFFSET` and `LAG`."
            .to_owned();
    let rows = consumer_records(text)?;
    let groups: HashSet<&str> = rows.iter().map(|(_, record)| record.text("GROUP")).collect();
    for (line, record) in &rows {
        let topic = match groups.len() {
            1 => record.text("TOPIC").to_owned(),
            _ => format!("{}/{}", record.text("GROUP"), record.text("TOPIC")),
        };
        let node = observed.new_node(&format!("{topic}-{}", record.text("PARTITION"))).at_line(line)?;
        node.group = Some(topic);
        node.set("log-end-offset", record.number("LOG-END-OFFSET").at_line(line)?);
        // The two offsets are read a moment apart, so a consumer may seem to be ahead.
        let is_ahead = record.text("LAG").parse::<i64>().is_ok_and(|lag| lag < 0);
        node.set("lag", if is_ahead { Some(0.0) } else { record.number("LAG").at_line(line)? });
    }
    if observed.nodes.iter().all(|node| node.value("lag").is_none_or(|lag| lag < LEAST_LAG)) {
        observed.leave_unjudged("lag");
    }
    Ok(observed)
}

/// Returns the row of each partition, with its line. The tool's own notes stand between the tables.
fn consumer_records(text: &str) -> Result<Vec<(usize, Record)>> {
    let mut headings: Vec<String> = Vec::new();
    let mut rows = Vec::new();
    for (line, text) in (1..).zip(text.lines()) {
        let words: Vec<String> = text.split_whitespace().map(str::to_owned).collect();
        if words.iter().any(|word| word == "LOG-END-OFFSET") {
            headings = words;
            continue;
        }
        let record = Record(headings.iter().cloned().zip(words).collect());
        if record.text("PARTITION").parse::<u32>().is_ok() {
            if record.text("LAG").is_empty() {
                bail!("line {line}: this row is not whole; save the output again, unedited");
            }
            rows.push((line, record));
        }
    }
    Ok(rows)
}
