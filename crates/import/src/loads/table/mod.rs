//! A table that a person typed, or that a spreadsheet, a database or a shell printed.
//!
//! `lines.rs` cuts it into cells, and `sheet.rs` finds its header. `roles.rs` then decides from whole columns
//! which one names the nodes and which are loads, and `totals.rs` takes out the rows that sum up the others.

mod fullness;
mod headings;
mod lines;
mod roles;
mod sheet;
mod totals;

use shardlab_core::error::{Context, Result, bail};
use shardlab_core::spec::choose;
use shardlab_core::text::excerpt;

use self::headings::Heading;
use self::roles::Roles;
use self::sheet::Sheet;
use super::Choices;
use super::amounts::{Amount, is_unknown};
use super::observed::{Absence, Due, Kind, Observed, ObservedNode, System, Unit, is_masked};
use super::series::{self, Series};

/// Numbers with no heading have this name.
const UNNAMED: &str = "load";
/// These count things that are placed independently.
const ITEMS: [&str; 10] =
    ["keys", "dbsize", "docs", "documents", "items", "curr_items", "objects", "rows", "entries", "pgs"];
const DEALT: [&str; 5] = ["shards", "partitions", "replicas", "leaders", "primaries"];
/// `shardlab redis collect` writes this header.
const COLLECTED: [&str; 7] = ["node", "keys", "memory", "maxmemory", "policy", "requests", "cpu_seconds"];

pub(super) fn read(text: &str, choices: Choices) -> Result<Observed> {
    let mut sheet = Sheet::new(text)?;
    let is_over_time = choices.name_column.is_none()
        && Heading::of(&sheet.heading(0)) == Heading::Time
        && !(1..sheet.width).any(|column| headings::is_only_a_name(&sheet.heading(column)));
    let mut observed = if is_over_time { over_time(&sheet, choices)? } else { by_node(&mut sheet, choices)? };
    observed.warnings.append(&mut sheet.warnings);
    Ok(observed)
}

/// Reads Grafana's export, which has a column for each node.
fn over_time(sheet: &Sheet, choices: Choices) -> Result<Observed> {
    let mut observed = Observed::new("Grafana's CSV", System::Unknown, Unit::Node);
    let cells: Vec<(usize, &str)> = (1..sheet.width).flat_map(|column| sheet.cells_of(column)).collect();
    let amounts = sheet.amounts(&cells)?;
    let mut all = Vec::new();
    for (column, amounts) in (1..sheet.width).zip(amounts.chunks(sheet.rows.len().max(1))) {
        let name = sheet.written_heading(column);
        if totals::is_plain_label(name) {
            observed
                .warnings
                .push(format!("the series `{name}` is taken for a total or a mean, and is not read"));
            continue;
        }
        let sample = |(row, amount): (usize, &Option<Amount>)| Some((row as f64, amount.as_ref()?.value));
        all.push(Series {
            name: name.to_owned(),
            samples: amounts.iter().enumerate().filter_map(sample).collect(),
        });
    }
    // Without a legend of its own, a series is named as its query's result is.
    let metric = all.first().and_then(|series| series.name.split_once('{')).map(|(metric, _)| metric);
    let metric = metric.filter(|name| !name.is_empty()).or(is_of_bytes(&amounts).then_some("_bytes"));
    series::add(observed, &all, metric, choices).map(|observed| observed.named_by("the headings"))
}

fn by_node(sheet: &mut Sheet, choices: Choices) -> Result<Observed> {
    totals::take_out(sheet);
    sheet.make_rows_whole()?;
    let roles = Roles::of(sheet, choices)?;
    let format = if roles.names.is_empty() { "bare numbers" } else { "a table" };
    let mut observed = Observed::new(format, System::Unknown, Unit::Node);
    observed.is_unnamed = roles.names.is_empty();
    let nodes = add_nodes(&mut observed, sheet, &roles)?;
    for &column in &roles.numbers {
        let name = match sheet.heading(column) {
            heading if !heading.is_empty() => heading,
            _ if roles.numbers.len() == 1 => UNNAMED.to_owned(),
            _ => format!("column{}", column + 1),
        };
        // Prometheus's own table names each row after its metric.
        if !choices.picks(&name) {
            series::refuse_one_reading(nodes.first().and_then(|node| Some(node.split_once('{')?.0)), &name)?;
        }
        observed = add_column(observed, sheet, column, &name, &nodes)?;
    }
    if !observed.quantities.iter().any(|quantity| quantity.is_judged) && sheet.column("weight").is_some() {
        bail!(
            "a `weight` is a node's capacity, and there is no other number; if it is the load, head it `load` or `keys`"
        );
    }
    take_layout_from_columns(&mut observed);
    fullness::read(&mut observed, sheet, &nodes);
    if (0..sheet.width).map(|column| sheet.heading(column)).eq(COLLECTED) {
        take_as_collected(&mut observed);
    }
    observed.reading = roles.describe(sheet);
    Ok(observed)
}

/// Returns the name of each row's node.
fn add_nodes(observed: &mut Observed, sheet: &Sheet, roles: &Roles) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for (position, row) in (1..).zip(&sheet.rows) {
        let parts: Vec<&str> =
            roles.names.iter().map(|&column| row.cell(column).trim_end_matches(':')).collect();
        let name = match parts.join(":") {
            _ if parts.is_empty() => format!("#{position}"),
            name if name.is_empty() => {
                bail!("line {}: this row names no node; name it, or remove it", row.number)
            }
            name if is_masked(&name) && observed.has_node(&name) => format!("{name} #{position}"),
            name => name,
        };
        let node = if roles.sums_rows {
            observed.node(&name)
        } else {
            observed.new_node(&name).at_line(row.number)?
        };
        for column in (0..sheet.width).filter(|column| !roles.names.contains(column)) {
            let cell = row.cell(column);
            match sheet.heading(column).as_str() {
                _ if is_unknown(cell) => {}
                "dc" | "datacenter" | "group" => node.group = Some(cell.to_owned()),
                "rack" | "zone" => node.rack = Some(cell.to_owned()),
                "state" => {
                    let states = [("up", None), ("down", Some(Absence::Down))];
                    (node.left_out_as, _) = choose(cell, &states).at("state").at_line(row.number)?;
                }
                _ => {}
            }
        }
        names.push(name);
    }
    Ok(names)
}

fn add_column(
    mut observed: Observed,
    sheet: &Sheet,
    column: usize,
    name: &str,
    nodes: &[String],
) -> Result<Observed> {
    if observed.quantity(name).is_some() {
        bail!("the column `{}` appears twice; keep one", excerpt(name));
    }
    let amounts = sheet.amounts(&sheet.cells_of(column).collect::<Vec<_>>())?;
    for ((node, amount), row) in nodes.iter().zip(&amounts).zip(&sheet.rows) {
        let node = observed.node(node);
        match amount {
            Some(amount) if name == "weight" => node.weight = amount.value,
            None if name == "weight" => {
                bail!("line {}: the weight is missing; give every node one", row.number)
            }
            Some(amount) if name == "owns" && amount.unit == "%" => node.add(name, amount.value / 100.0),
            Some(amount) => node.add(name, amount.value),
            None => {}
        }
    }
    Ok(match kind_of(name, &amounts) {
        _ if name == "weight" => observed,
        Kind::Detail => observed.listing(&[name], Kind::Detail),
        kind => observed.judging(name, kind, None),
    })
}

fn is_of_bytes(amounts: &[Option<Amount>]) -> bool {
    amounts.iter().flatten().any(|amount| amount.unit == "B")
}

fn kind_of(name: &str, amounts: &[Option<Amount>]) -> Kind {
    let is_exact = amounts.iter().flatten().all(|amount| amount.is_exact);
    match name {
        _ if Heading::of(name) == Heading::Detail => Kind::Detail,
        _ if is_of_bytes(amounts) || name.ends_with("bytes") || ["memory", "used_memory"].contains(&name) => {
            Kind::Bytes
        }
        _ if is_exact && ITEMS.contains(&name) => Kind::Items,
        _ if is_exact && DEALT.contains(&name) => Kind::Dealt,
        UNNAMED | "count" | "count(*)" | "count(1)" | "count()" | "cnt" | "n" if is_exact => {
            Kind::PresumedItems
        }
        _ => Kind::Amount,
    }
}

fn take_layout_from_columns(observed: &mut Observed) {
    let layouts = [("slots", Due::Slots), ("owns", Due::Ownership)];
    let Some((column, due)) = layouts.into_iter().find(|(column, _)| observed.quantity(column).is_some())
    else {
        return;
    };
    for quantity in
        observed.quantities.iter_mut().filter(|quantity| quantity.is_judged && quantity.kind != Kind::Dealt)
    {
        quantity.due = Some(due);
        for node in &mut observed.nodes {
            node.due.extend(node.value(column).map(|share| (quantity.name.clone(), share)));
        }
    }
    observed.judge_ownership();
    let slots_of = |node: &ObservedNode| node.value("slots").unwrap_or(0.0);
    let down = observed.nodes.iter().filter(|node| node.left_out_as == Some(Absence::Down));
    observed.unserved =
        down.map(slots_of).sum::<f64>() / observed.nodes.iter().map(slots_of).sum::<f64>().max(1.0);
}

/// The CPU time of an idle master is only that of its timers, and says nothing of how the load falls.
fn take_as_collected(observed: &mut Observed) {
    const BUSY_SECONDS: f64 = 0.1;
    (observed.system, observed.unit) = (System::Redis, Unit::Master);
    if observed
        .nodes
        .iter()
        .all(|node| node.value("cpu_seconds").is_none_or(|seconds| seconds < BUSY_SECONDS))
    {
        observed.leave_unjudged("cpu_seconds");
    }
}
