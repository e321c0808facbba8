//! The loads in Cassandra's and ScyllaDB's `nodetool status` and `nodetool ring`.

use shardlab_core::error::{Context, Result, bail};
use shardlab_core::text::excerpt;

use super::amounts;
use super::columns::{Record, cells};
use super::observed::{Absence, Due, Kind, Observed, ObservedNode, System, Unit, is_masked};
use crate::Config;
use crate::nodetool::TokenRow;

fn empty(format: &'static str) -> Observed {
    Observed::new(format, System::Cassandra, Unit::Node)
        .named_by("`Address`, and the bytes from `Load`")
        .judging("bytes", Kind::Bytes, Some(Due::Ownership))
        .listing(&["tokens", "owns"], Kind::Detail)
}

/// Calls `read` with each line and the data centre that it stands under.
fn for_each_line(text: &str, mut read: impl FnMut(&str, Option<&str>) -> Result<()>) -> Result<()> {
    let mut datacenter = None;
    for (line, text) in (1..).zip(text.lines()) {
        match text.trim().strip_prefix("Datacenter:") {
            Some(name) => datacenter = Some(name.trim()),
            None => read(text, datacenter).at_line(line)?,
        }
    }
    Ok(())
}

fn set_ownership(node: &mut ObservedNode, owns: Option<f64>) {
    node.set("owns", owns);
    node.due.extend(owns.map(|share| ("bytes".to_owned(), share)));
}

pub(super) fn read_status(text: &str) -> Result<Observed> {
    let mut observed = empty("nodetool status");
    let mut headings = Vec::new();
    let mut has_primary_ownership = false;
    let mut rows = Vec::new();
    for_each_line(text, |line, datacenter| {
        let cells = cells(line);
        let left_out_as = match cells.first().map(String::as_bytes) {
            Some(b"--") => {
                headings = cells;
                return Ok(());
            }
            Some(b"UN" | b"?N") => None,
            Some([b'D' | b'X', b'N' | b'L' | b'J' | b'M']) => Some(Absence::Down),
            Some([b'U' | b'?', b'J']) => Some(Absence::Joining),
            Some([b'U' | b'?', b'L']) => Some(Absence::Other("leaving")),
            Some([b'U' | b'?', b'M']) => Some(Absence::Other("moving")),
            _ if line.matches('-').count() >= 4 && cells.iter().any(|cell| cell.len() == 36) => {
                bail!("this row has no status, such as UN; save the output again, unedited")
            }
            _ => return Ok(()),
        };
        rows.push((Record::new(&headings, cells, "Rack")?, datacenter.map(str::to_owned), left_out_as));
        Ok(())
    })?;
    for (position, (record, datacenter, left_out_as)) in (1..).zip(&rows) {
        let address = record.text("Address");
        let repeats = |heading| {
            rows.iter().filter(|(other, ..)| other.text(heading) == record.text(heading)).count() > 1
        };
        // People mask the addresses before they share the output.
        let name = match (repeats("Address"), repeats("Host ID")) {
            (true, false) => format!("{address} {}", record.text("Host ID")),
            (true, true) if is_masked(address) => format!("{address} #{position}"),
            _ => address.to_owned(),
        };
        let node = observed.new_node(&name)?;
        node.group.clone_from(datacenter);
        node.rack = Some(record.text("Rack").to_owned());
        node.left_out_as = *left_out_as;
        record.copy_to(node, &[("Load", "bytes"), ("Tokens", "tokens")]).at(excerpt(&name))?;
        if !record.text("Token").is_empty() {
            node.set("tokens", 1.0);
        }
        set_ownership(node, record.number("Owns (effective)").at(excerpt(&name))?);
        // Old versions print the share of first copies under this heading, which says little of the load.
        let primary = record.number("Owns").at(excerpt(&name))?;
        has_primary_ownership |= primary.is_some();
        node.set("owns", primary);
    }
    if has_primary_ownership {
        observed.warnings.push(
            "`Owns` is not the effective ownership, so it is not used; name a keyspace to get that".into(),
        );
    }
    observed.judge_ownership();
    Ok(observed)
}

pub(super) fn read_ring(text: &str) -> Result<Observed> {
    // That reader refuses a ring that was cut short or wrapped.
    Config::from_text(text, None)?;
    let mut observed = empty("nodetool ring");
    for_each_line(text, |line, datacenter| {
        let Some(row) = TokenRow::parse(line) else { return Ok(()) };
        let node = observed.node(row.address);
        node.group = datacenter.map(str::to_owned);
        node.left_out_as = match row.state {
            _ if !row.is_up => Some(Absence::Down),
            "Joining" => Some(Absence::Joining),
            "Leaving" => Some(Absence::Other("leaving")),
            "Moving" => Some(Absence::Other("moving")),
            _ => None,
        };
        node.set("bytes", amounts::of_tool(&row.load)?);
        node.add("tokens", 1.0);
        set_ownership(node, amounts::of_tool(row.owns)?);
        node.rack = Some(row.rack);
        Ok(())
    })?;
    observed.judge_ownership();
    Ok(observed)
}
