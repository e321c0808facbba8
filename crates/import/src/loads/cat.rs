//! `_cat/shards` and `_cat/allocation` from OpenSearch or Elasticsearch, as text or JSON.

use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;

use shardlab_core::error::{Context, Result, bail};
use shardlab_core::text::{counted, excerpt};

use super::columns::Record;
use super::observed::{Due, Kind, Observed, ObservedNode, System, Unit};
use super::shards::{ShardCopy, add_copies};
use crate::cat_shards::{FIRST_COLUMNS, ROLES, STATES, node_of};
use crate::shard_health::{self, ShardHealth};

/// A record with where it stands, such as `line 3`.
type Placed = (String, Record);

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

/// Returns the records of the JSON form, or else what `of_line` makes of each line under the last header.
fn records(
    text: &str,
    heading: &str,
    of_line: fn(&[String], Vec<String>) -> Result<Option<Record>>,
) -> Result<Vec<Placed>> {
    let mut records = Vec::new();
    if text.contains(&format!("\"{heading}\"")) {
        let rows: Vec<BTreeMap<String, Option<String>>> = super::json(text)?;
        for (number, row) in (1..).zip(rows) {
            let cells = row.into_iter().filter_map(|(heading, cell)| Some((heading, cell?)));
            records.push((format!("object {number}"), Record(cells.collect())));
        }
        return Ok(records);
    }
    let mut headings = Vec::new();
    for (line, text) in (1..).zip(text.lines()) {
        let words = words(text);
        if words.iter().any(|word| word == heading) {
            headings = words;
        } else if let Some(record) = of_line(&headings, words).at_line(line)? {
            records.push((format!("line {line}"), record));
        }
    }
    Ok(records)
}

/// Returns `None` for a line that is no row, such as a pasted command.
fn shard_record(headings: &[String], cells: Vec<String>) -> Result<Option<Record>> {
    let is_row = cells.iter().any(|cell| ROLES.contains(&cell.as_str()) || STATES.contains(&cell.as_str()));
    if !is_row {
        return Ok(None);
    }
    let usual = if headings.is_empty() {
        words("index shard prirep state docs store dataset")
    } else {
        headings.to_vec()
    };
    if !usual.iter().take(FIRST_COLUMNS.len()).eq(FIRST_COLUMNS)
        || headings.last().is_some_and(|last| last != "node")
    {
        return Record::new(headings, cells, "node").map(Some);
    }
    if cells.get(3).is_none_or(|state| !STATES.contains(&state.as_str())) {
        bail!("this row is not whole; save the output again, unedited");
    }
    // The numbers of a shard that has not started are blank, so the node is found by its address.
    let node = node_of(&cells.iter().map(String::as_str).collect::<Vec<_>>(), headings.len().checked_sub(1))?;
    let name_words = node.as_ref().map_or(0, |name| name.split(' ').count());
    let before_name = cells.iter().position(|cell| cell == "->").unwrap_or(cells.len()) - name_words;
    let numbers = cells.into_iter().take(before_name).take_while(|cell| cell.parse::<IpAddr>().is_err());
    let mut record = Record(usual.into_iter().zip(numbers).collect());
    record.0.insert("node".to_owned(), node.unwrap_or_default());
    Ok(Some(record))
}

pub(super) fn read_shards(text: &str) -> Result<Observed> {
    let mut nodes = Observed::new("_cat/shards", System::OpenSearch, Unit::Node)
        .named_by("`node`, the docs from `docs`, and the bytes from `store`")
        .judging("shards", Kind::Dealt, None)
        .judging("primaries", Kind::Dealt, None)
        .judging("docs", Kind::Items, Some(Due::Shards))
        .judging("bytes", Kind::Bytes, Some(Due::Shards));
    let shards = Observed::new("", System::OpenSearch, Unit::Shard)
        .judging("docs", Kind::Items, None)
        .judging("bytes", Kind::Bytes, None);
    let mut copies = Vec::new();
    let mut unassigned = 0;
    let mut health = ShardHealth::default();
    let mut seen = HashSet::new();
    for (place, record) in records(text, "prirep", shard_record)? {
        // A shard that relocates counts at its source.
        let name = record.text("node").split(" -> ").next().unwrap_or_default();
        let is_primary = record.text("prirep") == "p";
        health.add(is_primary, record.text("state"), Some(name).filter(|name| !name.is_empty()));
        if name.is_empty() {
            unassigned += 1;
            continue;
        }
        let shard = format!("{}[{}]", record.text("index"), record.text("shard"));
        if !seen.insert((shard.clone(), name.to_owned())) {
            bail!(
                "{place}: `{}` is on this node above already; keep one listing, with its `index` column",
                excerpt(&shard)
            );
        }
        let node = nodes.node(name);
        node.add("shards", 1.0);
        node.add("primaries", f64::from(is_primary));
        let mut values = Vec::new();
        for (heading, quantity) in [("docs", "docs"), ("store", "bytes")] {
            values.extend(record.number(heading).at(&place)?.map(|value| (quantity, value)));
        }
        copies.push(ShardCopy {
            node: name.to_owned(),
            group: record.text("index").to_owned(),
            shard,
            values,
        });
    }
    add_copies(&mut nodes, shards, &copies);
    warn_of_unassigned(&mut nodes, unassigned);
    nodes.alerts = health.alerts();
    nodes.unserved = health.unserved();
    if !are_primaries_bunched(&nodes.nodes) {
        nodes.leave_unjudged("primaries");
    }
    Ok(nodes)
}

/// Without replicas the primaries are the shards, and a few primaries are uneven in any deal.
fn are_primaries_bunched(nodes: &[ObservedNode]) -> bool {
    let primaries = || nodes.iter().filter_map(|node| node.value("primaries"));
    let most_in_best_deal = (primaries().sum::<f64>() / nodes.len() as f64).ceil();
    nodes.iter().any(|node| node.value("primaries") != node.value("shards"))
        && primaries().any(|count| count > most_in_best_deal)
}

fn warn_of_unassigned(observed: &mut Observed, count: u64) {
    if count > 0 {
        observed.warnings.push(format!("{} unassigned, and counted on no node", counted(count, "shard")));
    }
}

fn allocation_record(headings: &[String], cells: Vec<String>) -> Result<Option<Record>> {
    if cells.len() == 2 && cells[1] == "UNASSIGNED" {
        return Record::new(&words("shards node"), cells, "node").map(Some);
    }
    // A pasted command has no word that starts with a digit and is a count or a size.
    if !cells.iter().take(2).any(|cell| super::amounts::is_amount(cell)) {
        return Ok(None);
    }
    if !headings.is_empty() {
        return Record::new(headings, cells, "node").map(Some);
    }
    if cells.get(6).is_none_or(|host| super::amounts::is_amount(host)) {
        bail!("these columns cannot be told without their header; ask for `_cat/allocation?v`");
    }
    let usual = words("shards disk.indices disk.used disk.avail disk.total disk.percent host ip node");
    Record::new(&usual, cells, "node").map(Some)
}

pub(super) fn read_allocation(text: &str) -> Result<Observed> {
    const QUANTITIES: [(&str, &str); 5] = [
        ("shards", "shards"),
        ("disk.indices", "bytes"),
        ("disk.used", "disk_used_bytes"),
        ("disk.avail", "disk_available_bytes"),
        ("disk.total", "disk_total_bytes"),
    ];
    let mut observed = Observed::new("_cat/allocation", System::OpenSearch, Unit::Node)
        .named_by("`node`, the shards from `shards`, and the bytes from `disk.indices`")
        .judging("shards", Kind::Dealt, None)
        .judging("bytes", Kind::Bytes, None);
    for (place, record) in records(text, "node", allocation_record)? {
        if record.text("node") == "UNASSIGNED" {
            let count = record.number("shards").at(place)?.unwrap_or(0.0) as u64;
            warn_of_unassigned(&mut observed, count);
            observed.alerts.extend(shard_health::unassigned(count, "shard"));
            continue;
        }
        let node = observed.new_node(record.text("node")).at(&place)?;
        record.copy_to(node, &QUANTITIES).at(&place)?;
        let printed = record.number("disk.percent").at(place)?.map(|percent| percent / 100.0);
        node.disk_use = printed.or(node.share("disk_used_bytes", "disk_total_bytes"));
    }
    // The disks hold more than the indices, so their use is judged only if the size of those is not given.
    observed = if observed.nodes.iter().any(|node| node.value("bytes").is_some()) {
        observed.listing(&["disk_used_bytes"], Kind::Bytes)
    } else {
        observed.judging("disk_used_bytes", Kind::Bytes, None)
    };
    Ok(observed.listing(&["disk_available_bytes", "disk_total_bytes"], Kind::Detail))
}
