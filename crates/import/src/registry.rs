//! The one list of config readers. A new reader is a file with a `READER`, and a line here.

use shardlab_core::error::{Result, error};

use super::config::Reader;
use super::sniff::{self, Flag};
use super::{cat_shards, envoy, haproxy, kafka_topics, nginx, nodetool, redis, thanos, twemproxy};

/// The first reader that recognises a file reads it.
const READERS: &[Reader] = &[
    redis::READER,
    envoy::READER,
    thanos::READER,
    nginx::READER,
    twemproxy::READER,
    haproxy::READER,
    nodetool::READER,
    kafka_topics::READER,
    cat_shards::READER,
];

pub(super) fn recognising(text: &str) -> Option<&'static Reader> {
    let text = text.lines().map(without_comment).collect::<Vec<_>>().join("\n");
    READERS.iter().find(|reader| (reader.recognises)(&text))
}

pub(super) fn reader_for(text: &str) -> Result<&'static Reader> {
    if let Some(reader) = recognising(text) {
        return Ok(reader);
    }
    sniff::refuse_other_kinds(text, Flag::Config)?;
    let kinds: Vec<&str> = READERS.iter().map(|reader| reader.what).collect();
    let cause = error!("this is none of these: {}; give the file that lists the servers", kinds.join(", "));
    Err(sniff::explain(cause, text, Flag::Config))
}

fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim()
}
