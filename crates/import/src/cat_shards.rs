//! The output of `_cat/shards`, from OpenSearch or Elasticsearch, with or without its header.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::text::counted;

use super::config::{Config, Input, Listing, Reader, pick};
use super::partition_list::{self, ListedPartition, PartitionList, partition_number};
use super::shard_health::ShardHealth;

pub(super) const READER: Reader =
    Reader { what: "the output of `_cat/shards`", recognises, has_pools: true, read };

pub(super) const STATES: [&str; 4] = ["STARTED", "RELOCATING", "INITIALIZING", "UNASSIGNED"];
/// These are a primary, a replica, and OpenSearch's search replica, which never takes over.
pub(super) const ROLES: [&str; 3] = ["p", "r", "s"];
/// Every listing must start with these columns, as it does unless `h=` picks others.
pub(super) const FIRST_COLUMNS: [&str; 4] = ["index", "shard", "prirep", "state"];

fn recognises(text: &str) -> bool {
    text.lines().any(|line| {
        let words: Vec<&str> = line.split_whitespace().take(16).collect();
        words.contains(&"prirep")
            || matches!(words[..], [_, _, "p" | "r", state, ..] if STATES.contains(&state))
    })
}

#[derive(Default)]
struct Index {
    name: String,
    shards: PartitionList,
    /// How many rows each shard has, assigned or not.
    rows_by_shard: BTreeMap<u32, usize>,
    unassigned: u64,
    on_the_move: u64,
    health: ShardHealth,
}

fn read(input: &Input) -> Result<Config> {
    let mut indices = BTreeMap::new();
    let mut nodes = BTreeSet::new();
    let mut node_column = None;
    for (line, text) in (1..).zip(input.text.lines()) {
        let words: Vec<&str> = text.split_whitespace().collect();
        match words[..] {
            [name, shard, role, state, ..] if ROLES.contains(&role) && STATES.contains(&state) => {
                let node = node_of(&words, node_column).at_line(line)?;
                nodes.extend(node.clone());
                let index = indices
                    .entry(name.to_owned())
                    .or_insert_with(|| Index { name: name.into(), ..Index::default() });
                index
                    .add(Row {
                        line,
                        shard,
                        is_primary: role == "p",
                        only_searches: role == "s",
                        state,
                        node,
                    })
                    .at_line(line)?;
            }
            _ if words.contains(&"prirep") => node_column = Some(node_column_of(&words).at_line(line)?),
            // A pasted command or prompt is passed over, but not a row that was cut.
            _ if words.iter().any(|word| STATES.contains(word))
                || words.first().is_some_and(|name| indices.contains_key(*name)) =>
            {
                return Err(error!("this row is not whole; save the output again, unedited").at_line(line));
            }
            _ => {}
        }
    }
    let index = pick(indices.into_iter().collect::<Vec<_>>(), input.pool, "index")?;
    let shards = index.shards.keys().last().map_or(1, |&last| last as usize + 1);
    partition_list::check_complete(&index.shards, shards, "shard")?;
    let rf = index.rows_by_shard.values().copied().max().unwrap_or(1);
    if let Some((shard, rows)) = index.rows_by_shard.iter().find(|(_, rows)| **rows < rf) {
        bail!(
            "shard {shard} has {} where others have {rf}; save the whole output again",
            counted(*rows as u64, "row")
        );
    }
    Ok(Config {
        balance_factor: None,
        proxy: None,
        cluster: partition_list::cluster_of(nodes, &index.shards, &BTreeSet::new())?,
        scheme: format!("opensearch:shards={shards},rf={rf}").parse()?,
        warnings: index.warnings(),
        alerts: index.health.alerts(),
        listing: Some(Listing {
            pool: Some(index.name),
            held: &["shards", "rf"],
            assumed: &["routing_shards"],
        }),
    })
}

fn node_column_of(header: &[&str]) -> Result<usize> {
    if !header.starts_with(&FIRST_COLUMNS) || header.last() != Some(&"node") {
        bail!(
            "the columns must start with index, shard, prirep and state, and end with node; ask for `_cat/shards?v`"
        );
    }
    Ok(header.len() - 1)
}

/// Returns the node's name, which may hold spaces. Cells before it may be blank, so it is found by the address.
pub(super) fn node_of(words: &[&str], node_column: Option<usize>) -> Result<Option<String>> {
    if words[3] == "UNASSIGNED" {
        return Ok(None);
    }
    // A shard that relocates is counted at its source.
    let words = words.split(|&word| word == "->").next().unwrap_or_default();
    let after_address =
        (FIRST_COLUMNS.len()..words.len()).find(|&at| words[at - 1].parse::<IpAddr>().is_ok());
    let ends_with_address = words.last().is_some_and(|word| word.parse::<IpAddr>().is_ok());
    // Without an address, the name follows the figures, which a closed index does not have.
    let is_figure = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    let after_figures = (FIRST_COLUMNS.len()..words.len()).find(|&at| !is_figure(words[at]));
    let by_header = node_column.and_then(|column| {
        let is_whole = column < words.len()
            && words[FIRST_COLUMNS.len()..column].first().is_none_or(|word| is_figure(word));
        if is_whole { Some(column) } else { after_figures }
    });
    match after_address.or(by_header.filter(|_| !ends_with_address)) {
        Some(start) => Ok(Some(words[start..].join(" "))),
        None => bail!("this row names no node; save the output of `_cat/shards?v` again, unedited"),
    }
}

struct Row<'a> {
    line: usize,
    shard: &'a str,
    is_primary: bool,
    only_searches: bool,
    state: &'a str,
    node: Option<String>,
}

impl Index {
    fn add(&mut self, row: Row) -> Result<()> {
        let number = partition_number(row.shard, "shard")?;
        *self.rows_by_shard.entry(number).or_default() += 1;
        self.on_the_move += u64::from(row.state == "RELOCATING" || row.state == "INITIALIZING");
        self.health.add(row.is_primary, row.state, row.node.as_deref());
        let shard = self
            .shards
            .entry(number)
            .or_insert(ListedPartition { line: row.line, ..ListedPartition::default() });
        shard
            .out_of_sync
            .extend(row.node.clone().filter(|_| row.state == "INITIALIZING" || row.only_searches));
        match row.node {
            None => self.unassigned += 1,
            Some(_) if row.is_primary && shard.leader.is_some() => {
                bail!("shard {number} has a primary above already; keep one listing in the file")
            }
            Some(node) if row.is_primary => {
                shard.holders.insert(0, node.clone());
                shard.leader = Some(node);
            }
            Some(node) => shard.holders.push(node),
        }
        Ok(())
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.unassigned > 0 {
            warnings
                .push(format!("{} unassigned, and counted on no node", counted(self.unassigned, "shard")));
        }
        if self.on_the_move > 0 {
            let shards = counted(self.on_the_move, "shard");
            warnings.push(format!(
                "{shards} relocating or initializing; each is counted on the first node that its row names"
            ));
        }
        warnings
    }
}
