//! The one list of config readers. A new reader is a file with a `READER`, and a line here.

use super::config::Reader;
use super::{cat_shards, haproxy, kafka_topics, nginx, nodetool, redis, twemproxy};
use crate::error::{Result, bail};
use crate::input::tool_output::Tool;

/// The first reader that recognises a file reads it.
const READERS: &[Reader] = &[
    redis::READER,
    nginx::READER,
    twemproxy::READER,
    haproxy::READER,
    nodetool::READER,
    kafka_topics::READER,
    cat_shards::READER,
];

pub(super) fn reader_for(text: &str) -> Result<&'static Reader> {
    let lines: Vec<&str> = text.lines().map(without_comment).collect();
    let text = lines.join("\n");
    if let Some(reader) = READERS.iter().find(|reader| (reader.recognises)(&text)) {
        return Ok(reader);
    }
    if text.contains("lb_policy") {
        bail!(
            "Envoy's config is not read; list its hosts in a nodes file and use the scheme envoy-ring or \
             envoy-maglev, with filter=redis_proxy if the keys pass through that filter"
        );
    }
    if let Some(tool) = Tool::that_wrote(&text) {
        let config = match tool {
            Tool::NodetoolStatus => ". The config is the output of `nodetool ring`",
            Tool::CatShards | Tool::CatAllocation => ". The config is `_cat/shards?v`, without format=json",
            Tool::RedisCluster => ". The config is the output of CLUSTER NODES",
            _ => "",
        };
        bail!("{}{config}", tool.belongs_in_loads());
    }
    bail!(
        "this is not CLUSTER NODES output, a nutcracker.yml with `servers`, an nginx config with an \
         `upstream`, an haproxy.cfg with a `backend`, or the output of `nodetool ring`, \
         `kafka-topics --describe` or `_cat/shards`; give the file that lists the servers, \
         or give a number for each node to `shardlab check --loads`"
    )
}

fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim()
}
