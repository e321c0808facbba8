//! The one list of config readers. A new reader is a file with a `READER`, and a line here.

use super::config::Reader;
use super::{cat_shards, envoy, haproxy, kafka_topics, nginx, nodetool, redis, thanos, twemproxy};

/// The first reader that recognises a file reads it.
pub(super) const READERS: &[Reader] = &[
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

fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim()
}
