//! The CSV of HAProxy's `show stat`, or of its statistics page.

use std::collections::HashSet;

use shardlab_core::error::{Context, Result, bail};
use shardlab_core::input::delimited::Row;
use shardlab_core::text::excerpt;

use super::columns::Record;
use super::observed::{Absence, Kind, Observed, System, Unit};

/// The column `type` has this for a server.
const SERVER: &str = "2";
const LISTED: [&str; 5] = ["scur", "rate", "bin", "bout", "lbtot"];

pub(super) fn read(text: &str) -> Result<Observed> {
    let servers = server_records(text)?;
    let mut observed = Observed::new("HAProxy's show stat", System::Unknown, Unit::Server)
        .judging("stot", Kind::Amount, None)
        .listing(&LISTED[..2], Kind::Amount)
        .listing(&LISTED[2..4], Kind::Bytes)
        .listing(&LISTED[4..], Kind::Amount);
    observed.reading =
        "The names are from `svname`, and the load is `stot`, the sessions since HAProxy started. \
                        The rows of frontends and whole backends are no servers."
            .to_owned();
    let names: HashSet<&str> = servers.iter().map(|(_, record)| record.text("svname")).collect();
    for (line, record) in &servers {
        let backend = record.text("pxname");
        let own_name = record.text("svname");
        let name =
            if names.len() == servers.len() { own_name.to_owned() } else { format!("{backend}/{own_name}") };
        let node = observed.new_node(&name).at_line(line)?;
        node.group = Some(backend.to_owned());
        node.weight = count(record, "weight").at_line(line)?.unwrap_or(1.0);
        node.left_out_as = match record.text("status").split([' ', '(']).next() {
            Some("DOWN" | "MAINT") => Some(Absence::Down),
            Some("DRAIN" | "NOLB") => Some(Absence::Other("draining")),
            _ if record.text("bck") == "1" => Some(Absence::Other("on standby")),
            _ => None,
        };
        for heading in LISTED.into_iter().chain(["stot"]) {
            node.set(heading, count(record, heading).at_line(line)?);
        }
    }
    Ok(observed)
}

/// HAProxy writes only whole numbers, so a mark in one is from a spreadsheet, and could mean anything.
fn count(record: &Record, heading: &str) -> Result<Option<f64>> {
    let text = record.text(heading);
    if text.contains([',', '.']) {
        bail!(
            "`{}` under `{heading}` is not as HAProxy wrote it; save the output again, unedited",
            excerpt(text)
        );
    }
    record.number(heading)
}

/// Returns each server's row, with its line.
fn server_records(text: &str) -> Result<Vec<(usize, Record)>> {
    let mut header: Option<(Vec<String>, u8)> = None;
    let mut servers = Vec::new();
    for (line, text) in (1..).zip(text.lines()) {
        let cells_with = |separator| -> Vec<String> {
            let row = Row::of_line(text.as_bytes(), separator);
            row.cells()
                .map(|cell| String::from_utf8_lossy(cell).trim_matches([' ', '#']).to_owned())
                .collect()
        };
        if text.to_lowercase().contains("pxname") {
            let separator =
                [b';', b'\t'].into_iter().find(|byte| text.as_bytes().contains(byte)).unwrap_or(b',');
            header =
                Some((cells_with(separator).iter().map(|cell| cell.to_lowercase()).collect(), separator));
        } else if let Some((headings, separator)) =
            header.as_ref().filter(|_| text.contains(char::is_alphanumeric))
        {
            let cells = cells_with(*separator);
            if cells.len() < headings.iter().filter(|heading| !heading.is_empty()).count() {
                bail!("line {line}: this row is not whole; save the output again, unedited");
            }
            let record = Record(headings.iter().cloned().zip(cells).collect());
            let is_summary = ["FRONTEND", "BACKEND"].contains(&record.text("svname"));
            if !is_summary && ["", SERVER].contains(&record.text("type")) {
                servers.push((line, record));
            }
        }
    }
    Ok(servers)
}
