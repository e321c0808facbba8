//! A table of node and number, bare numbers, or Grafana's export with a column for each node.

use super::amounts::{Amount, is_amount, is_unknown};
use super::observed::{Due, Kind, Observed, System};
use super::series;
use super::sheet::{Line, NAME_HEADINGS, Sheet, TIME_HEADINGS};
use crate::error::{Context, Result, bail};
use crate::input::delimited::is_total_label;
use crate::spec::choose;
use crate::text::excerpt;

/// Numbers with no heading have this name.
const UNNAMED: &str = "load";
/// These count things that are placed independently.
const ITEMS: [&str; 10] =
    ["keys", "dbsize", "docs", "documents", "items", "curr_items", "objects", "rows", "entries", "pgs"];
const DEALT: [&str; 5] = ["shards", "partitions", "replicas", "leaders", "primaries"];
/// These describe the layout, or a limit.
const DETAILS: [&str; 4] = ["slots", "owns", "tokens", "maxmemory"];
/// These may hold numbers, which are no loads.
/// This is the format of numbers that come without names.
pub(crate) const BARE_NUMBERS: &str = "bare numbers";
const LABELS: [&str; 10] =
    ["dc", "datacenter", "group", "rack", "zone", "state", "port", "up", "#", "predicted"];

pub(super) fn read(text: &str) -> Result<Observed> {
    let mut sheet = Sheet::new(text)?;
    let mut warnings = Vec::from_iter(
        sheet.doubtful_titles.iter().map(|line| format!("line {line} is taken for a title, and is not read")),
    );
    if let Some(total) = sheet.rows.pop_if(|row| row.cells.iter().take(2).any(|cell| is_summary_label(cell)))
    {
        warnings.push(format!("line {} is taken for a total or a mean, and is not read", total.number));
    }
    if sheet.header.is_none()
        && let [Line { number, cells }] = &sheet.rows[..]
        && cells.iter().all(|cell| is_amount(cell))
    {
        sheet.rows = cells.iter().map(|cell| Line { number: *number, cells: vec![cell.clone()] }).collect();
    }
    let width = sheet.header.iter().chain(&sheet.rows).next().map_or(0, |line| line.cells.len());
    if let Some(row) = sheet.rows.iter().find(|row| row.cells.len() > width) {
        bail!(
            "line {}: this row has {} cells, not {width}; quote a value that holds the separator",
            row.number,
            row.cells.len()
        );
    }
    let is_over_time = TIME_HEADINGS.contains(&sheet.heading(0).as_str())
        && !(1..width).any(|column| NAME_HEADINGS.contains(&sheet.heading(column).as_str()));
    let mut observed = if is_over_time { over_time(&sheet, width)? } else { by_node(&sheet, width)? };
    observed.warnings.extend(warnings);
    Ok(observed)
}

fn is_summary_label(cell: &str) -> bool {
    let label = cell.trim_end_matches(':').to_lowercase();
    is_total_label(label.as_bytes()) || ["mean", "average", "avg"].contains(&label.as_str())
}

fn cells_of(sheet: &Sheet, column: usize) -> impl Iterator<Item = (usize, &str)> {
    sheet.rows.iter().map(move |row| (row.number, row.cell(column)))
}

fn is_of_bytes(amounts: &[Option<Amount>]) -> bool {
    amounts.iter().flatten().any(|amount| amount.unit == "B")
}

fn over_time(sheet: &Sheet, width: usize) -> Result<Observed> {
    let amounts = sheet.amounts(&Vec::from_iter((1..width).flat_map(|column| cells_of(sheet, column))))?;
    let kind = if is_of_bytes(&amounts) { Kind::Bytes } else { Kind::Amount };
    let mut observed = series::with_quantities(Observed::new("Grafana's CSV", System::Unknown, "node"), kind);
    let Some(header) = &sheet.header else { return Ok(observed) };
    for (name, amounts) in header.cells.iter().skip(1).zip(amounts.chunks(sheet.rows.len().max(1))) {
        if is_summary_label(name) {
            observed
                .warnings
                .push(format!("the series `{name}` is taken for a total or a mean, and is not read"));
            continue;
        }
        let samples = Vec::from_iter(amounts.iter().map(|amount| Some(amount.as_ref()?.value)));
        series::summarise(observed.new_node(name).at_line(header.number)?, &samples);
    }
    Ok(observed)
}

fn has_numbers(sheet: &Sheet, column: usize) -> bool {
    let known = Vec::from_iter(cells_of(sheet, column).filter(|(_, cell)| !is_unknown(cell)));
    let is_number = |cell: &str| is_amount(cell.trim_start_matches('-'));
    !known.is_empty() && 2 * known.iter().filter(|(_, cell)| is_number(cell)).count() >= known.len()
}

/// Returns the column that names the nodes. Without one they are numbered.
fn name_column(sheet: &Sheet, width: usize) -> Option<usize> {
    let by_heading =
        NAME_HEADINGS.iter().find_map(|name| (0..width).find(|&column| sheet.heading(column) == *name));
    let of_text = (0..width)
        .find(|&column| !has_numbers(sheet, column) && !LABELS.contains(&sheet.heading(column).as_str()));
    by_heading.or(of_text).or((sheet.header.is_none() && width > 1).then_some(0))
}

fn by_node(sheet: &Sheet, width: usize) -> Result<Observed> {
    let names = name_column(sheet, width);
    let mut observed =
        Observed::new(if names.is_some() { "a table" } else { BARE_NUMBERS }, System::Unknown, "node");
    for (position, row) in (1..).zip(&sheet.rows) {
        let name =
            names.map_or(format!("#{position}"), |column| row.cell(column).trim_end_matches(':').to_owned());
        if name.is_empty() {
            bail!("line {}: this row names no node; name it, or remove it", row.number);
        }
        add_labels(&mut observed, &name, sheet, row).at_line(row.number)?;
    }

    let is_label =
        |column: usize| LABELS.iter().chain(&NAME_HEADINGS).any(|label| *label == sheet.heading(column));
    let columns = Vec::from_iter(
        (0..width).filter(|&column| Some(column) != names && !is_label(column) && has_numbers(sheet, column)),
    );
    if sheet.header.is_none() && columns.len() > 1 {
        bail!(
            "line {}: there are several numbers in a row; add a header that names each column, such as `node,keys,bytes`",
            sheet.rows[0].number
        );
    }
    for column in columns {
        let heading =
            Some(sheet.heading(column)).filter(|heading| !heading.is_empty()).unwrap_or(UNNAMED.to_owned());
        if observed.quantity(&heading).is_some() {
            bail!("the column `{}` appears twice; keep one", excerpt(&heading));
        }
        let amounts = sheet.amounts(&Vec::from_iter(cells_of(sheet, column)))?;
        for ((node, amount), row) in observed.nodes.iter_mut().zip(&amounts).zip(&sheet.rows) {
            match amount {
                Some(amount) if heading == "weight" => node.weight = amount.value,
                None if heading == "weight" => {
                    bail!("line {}: the weight is missing; give every node one", row.number)
                }
                Some(amount) if heading == "owns" && amount.unit == "%" => {
                    node.set(&heading, amount.value / 100.0)
                }
                _ => node.set(&heading, amount.as_ref().map(|amount| amount.value)),
            }
        }
        observed = match kind_of(&heading, &amounts) {
            _ if heading == "weight" => observed,
            Kind::Detail => observed.listing(&[&heading], Kind::Detail),
            kind => observed.judging(&heading, kind, None),
        };
    }
    if !observed.quantities.iter().any(|quantity| quantity.is_judged)
        && (0..width).any(|column| sheet.heading(column) == "weight")
    {
        bail!(
            "a `weight` is a node's capacity, and there is no other number; if it is the load, head it `load` or `keys`"
        );
    }
    take_layout_from_columns(&mut observed);
    Ok(observed)
}

fn add_labels(observed: &mut Observed, name: &str, sheet: &Sheet, row: &Line) -> Result<()> {
    let node = observed.new_node(name)?;
    for (column, cell) in row.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        match sheet.heading(column).as_str() {
            "dc" | "datacenter" | "group" => node.group = Some(cell.clone()),
            "rack" | "zone" => node.rack = Some(cell.clone()),
            "state" => {
                (node.left_out_as, _) = choose(cell, &[("up", None), ("down", Some("down"))]).at("state")?
            }
            _ => {}
        }
    }
    Ok(())
}

fn kind_of(heading: &str, amounts: &[Option<Amount>]) -> Kind {
    let is_exact = amounts.iter().flatten().all(|amount| amount.is_exact);
    match heading {
        _ if DETAILS.contains(&heading) => Kind::Detail,
        _ if is_of_bytes(amounts)
            || heading.ends_with("bytes")
            || ["memory", "used_memory"].contains(&heading) =>
        {
            Kind::Bytes
        }
        _ if is_exact && ITEMS.contains(&heading) => Kind::Items,
        _ if is_exact && DEALT.contains(&heading) => Kind::Dealt,
        UNNAMED | "count" if is_exact => Kind::PresumedItems,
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
}
