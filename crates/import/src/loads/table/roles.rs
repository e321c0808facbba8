//! Which column names the nodes, and which have their numbers. Each is decided from its heading and all its cells.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use shardlab_core::error::{Result, bail};
use shardlab_core::text::{excerpt, listed};

use super::headings::Heading;
use super::lines::Separator;
use super::sheet::Sheet;
use crate::loads::Choices;
use crate::loads::amounts::{is_unknown, unit_of};

/// Whole numbers in rising order are taken for ids if the mean step between them is at most this.
const WIDEST_STEP: u64 = 10;

pub(super) struct Roles {
    /// A host may need its port, so there can be two. With none, the rows are numbered.
    pub names: Vec<usize>,
    /// The loads, and any weights and details of the layout.
    pub numbers: Vec<usize>,
    /// Whether a node has several rows, which are added up.
    pub sums_rows: bool,
}

/// A profile is what one column is like.
struct Profile {
    column: usize,
    heading: Heading,
    is_empty: bool,
    is_numeric: bool,
    is_distinct: bool,
    is_constant: bool,
    /// The cells, if all are different and written as plain digits, as ids and ports are.
    ids: Option<Vec<u64>>,
}

impl Profile {
    fn of(sheet: &Sheet, column: usize) -> Self {
        let cells: Vec<&str> = sheet.cells_of(column).map(|(_, cell)| cell).collect();
        let known: Vec<&str> = cells.iter().copied().filter(|cell| !is_unknown(cell)).collect();
        // Names such as `1a` and `2b` start like numbers, but have no unit in common.
        let mut cells_by_unit: HashMap<String, usize> = HashMap::new();
        for unit in known.iter().filter_map(|cell| unit_of(cell.trim_start_matches('-'))) {
            *cells_by_unit.entry(unit).or_default() += 1;
        }
        let numbers = cells_by_unit.remove("").unwrap_or(0) + cells_by_unit.into_values().max().unwrap_or(0);
        let are_addresses = known.iter().all(|cell| cell.trim_end_matches(':').parse::<IpAddr>().is_ok());
        let distinct = cells.iter().collect::<HashSet<_>>().len();
        let ids: Option<Vec<u64>> =
            cells.iter().map(|cell| cell.trim_end_matches(':').parse().ok()).collect();
        Self {
            column,
            heading: Heading::of(&sheet.heading(column)),
            is_empty: known.is_empty(),
            is_numeric: !are_addresses && 2 * numbers > known.len(),
            is_distinct: distinct == cells.len(),
            is_constant: distinct == 1 && cells.len() > 1,
            ids: ids.filter(|_| distinct == cells.len()),
        }
    }

    fn span(&self) -> Option<(u64, u64)> {
        let ids = self.ids.as_ref()?;
        Some((*ids.iter().min()?, *ids.iter().max()?))
    }

    /// Whether the cells are consecutive numbers, in any order.
    fn is_a_numbering(&self) -> bool {
        let count = self.ids.as_ref().map_or(0, Vec::len) as u64;
        self.span().is_some_and(|(least, most)| most - least == count - 1 && (count > 2 || least <= 1))
    }

    /// Whether the cells could be a numbering with gaps.
    fn is_like_ids(&self) -> bool {
        let rises_slowly =
            |ids: &Vec<u64>| ids.is_sorted() && ids[ids.len() - 1] - ids[0] <= WIDEST_STEP * ids.len() as u64;
        self.is_a_numbering() || self.ids.as_ref().is_some_and(rises_slowly)
    }

    fn could_be_a_load(&self) -> bool {
        self.is_numeric && matches!(self.heading, Heading::Load | Heading::Detail | Heading::Unknown)
    }

    /// Whether its heading or its text says that it names something.
    fn is_of_names(&self) -> bool {
        !self.is_empty && (self.heading.is_a_name() || !self.is_numeric && self.heading == Heading::Unknown)
    }
}

impl Roles {
    pub fn of(sheet: &Sheet, choices: Choices) -> Result<Self> {
        let profiles: Vec<Profile> = (0..sheet.width).map(|column| Profile::of(sheet, column)).collect();
        let is_chosen = |each: &Profile| {
            let names = [sheet.heading(each.column), format!("column{}", each.column + 1)];
            choices.by.iter().any(|by| names.contains(&by.to_lowercase()))
        };
        let not_chosen: Vec<&Profile> = profiles.iter().filter(|each| !is_chosen(each)).collect();
        let names = match choices.name_column {
            Some(given) => vec![given_column(sheet, given)?],
            None if matches!(sheet.separator, Separator::Pair(_)) && sheet.width == 2 => vec![0],
            None => name_columns(sheet, &not_chosen, not_chosen.len() < profiles.len())?,
        };

        let mut numbers: Vec<&Profile> =
            profiles.iter().filter(|each| !names.contains(&each.column)).collect();
        // A column that is headed as a load is read as one, so that a cell that is no number is refused.
        let has_no_numbers = !profiles.iter().any(Profile::could_be_a_load);
        let is_due = |each: &Profile| has_no_numbers && each.heading == Heading::Load;
        numbers.retain(|each| is_chosen(each) || each.could_be_a_load() || is_due(each));
        // A second numbering, such as that of the rows, is no load either.
        let is_numbering =
            |each: &Profile| each.heading == Heading::Unknown && each.is_a_numbering() && !is_chosen(each);
        if !numbers.iter().all(|each| is_numbering(each)) {
            numbers.retain(|each| !is_numbering(each));
        }
        if !sheet.has_header() && numbers.len() > 1 && !numbers.iter().any(|each| is_chosen(each)) {
            bail!(
                "line {}: there are several numbers in a row; add a header that names each column, such as \
                 `node,keys,bytes`, or pick the load with --by column{}",
                sheet.rows[0].number,
                numbers[numbers.len() - 1].column + 1
            );
        }
        // Rows over time are no parts of a whole.
        let has_parts = profiles.iter().any(|each| each.is_of_names() && !names.contains(&each.column))
            && profiles.iter().all(|each| each.heading != Heading::Time);
        let sums_rows = choices.name_column.is_some() && !profiles[names[0]].is_distinct && has_parts;
        Ok(Self { names, numbers: numbers.iter().map(|each| each.column).collect(), sums_rows })
    }

    /// Says which column was taken for what.
    pub fn describe(&self, sheet: &Sheet) -> String {
        let labels = |columns: &[usize]| labels_of(sheet, columns.iter().copied());
        let mut text = match &self.names[..] {
            [] => "The rows have no names, and are numbered".to_owned(),
            names if self.sums_rows => {
                format!("The names are from {}, and the rows of each are added up", labels(names))
            }
            names => format!("The names are from {}", labels(names)),
        };
        text += &format!("; the numbers are from {}", labels(&self.numbers));
        let is_left = |column: &usize| !self.names.contains(column) && !self.numbers.contains(column);
        let others: Vec<usize> = (0..sheet.width).filter(is_left).collect();
        if !others.is_empty() {
            text +=
                &format!("; {} {} no load", labels(&others), if others.len() == 1 { "is" } else { "are" });
        }
        text + "."
    }
}

fn labels_of(sheet: &Sheet, columns: impl Iterator<Item = usize>) -> String {
    let label = |column: usize| match sheet.written_heading(column) {
        "" => format!("column {}", column + 1),
        heading => format!("`{}`", excerpt(heading)),
    };
    let labels: Vec<String> = columns.map(label).collect();
    listed(&labels.iter().map(String::as_str).collect::<Vec<_>>())
}

fn given_column(sheet: &Sheet, given: &str) -> Result<usize> {
    let by_number = given.parse::<usize>().ok().filter(|number| (1..=sheet.width).contains(number));
    match sheet.column(given).or(by_number.map(|number| number - 1)) {
        Some(column) => Ok(column),
        None => bail!(
            "--name-column: there is no column `{}`; give a heading or a number from 1, out of {}",
            excerpt(given),
            labels_of(sheet, 0..sheet.width)
        ),
    }
}

/// `has_chosen_loads` says that `--by` has picked other columns than these `profiles`.
fn name_columns(sheet: &Sheet, profiles: &[&Profile], has_chosen_loads: bool) -> Result<Vec<usize>> {
    let mut of_names: Vec<&Profile> = profiles.iter().copied().filter(|each| each.is_of_names()).collect();
    of_names.sort_by_key(|each| {
        (!each.is_distinct, each.is_numeric, each.heading != Heading::Server, !each.heading.is_a_name())
    });
    let port = profiles.iter().find(|each| each.heading == Heading::Port && !each.is_constant);
    let shared_server = of_names.iter().find(|each| each.heading == Heading::Server && !each.is_distinct);
    match (of_names.first(), shared_server, port) {
        (Some(best), Some(server), _)
            if best.is_distinct && best.heading != Heading::Server && !server.is_constant =>
        {
            let [parts, servers] = [best, server].map(|each| labels_of(sheet, [each.column].into_iter()));
            bail!(
                "the rows could be judged one by one, as {parts} names them, or added up for each {servers}; \
                 pick one of those with --name-column"
            )
        }
        (Some(best), ..) if best.is_distinct => return Ok(vec![best.column]),
        (Some(best), _, Some(port)) => return Ok(vec![shared_server.unwrap_or(best).column, port.column]),
        (None, _, Some(port)) => return Ok(vec![port.column]),
        (Some(best), ..) if of_names.iter().filter(|each| !each.is_constant).count() > 1 => bail!(
            "no one column names every row; add a column that does, or give --name-column {} to add up the rows of each {}",
            best.column + 1,
            labels_of(sheet, [best.column].into_iter())
        ),
        _ => {}
    }
    let numbered = numbered_by(sheet, profiles, has_chosen_loads)?;
    Ok(numbered.or(of_names.first().map(|repeated| repeated.column)).into_iter().collect())
}

/// Returns the column of numbers that names the nodes, if one does.
fn numbered_by(sheet: &Sheet, profiles: &[&Profile], has_chosen_loads: bool) -> Result<Option<usize>> {
    let numeric: Vec<&Profile> = profiles.iter().copied().filter(|each| each.could_be_a_load()).collect();
    let open: Vec<&Profile> = numeric
        .iter()
        .copied()
        .filter(|each| each.heading == Heading::Unknown && each.ids.is_some())
        .collect();
    if has_chosen_loads {
        return Ok(open.first().map(|each| each.column));
    }
    if numeric.len() < 2 || open.is_empty() {
        return Ok(None);
    }
    if is_from_uniq(sheet) {
        return Ok(Some(1));
    }
    let starts_low =
        |each: &Profile| each.is_a_numbering() && each.span().is_some_and(|(least, _)| least <= 1);
    // Without a header, two columns are a name and a load, and only one of these can be a name.
    let is_only_choice =
        |each: &Profile| !sheet.has_header() && numeric.len() == 2 && open.len() == 1 && each.column == 0;
    let tests: [&dyn Fn(&Profile) -> bool; 4] =
        [&starts_low, &Profile::is_a_numbering, &Profile::is_like_ids, &is_only_choice];
    for test in tests {
        match open.iter().filter(|each| test(each)).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => return Ok(Some(only.column)),
            _ => break,
        }
    }
    let last = numeric[numeric.len() - 1].column;
    let load = Some(sheet.heading(last))
        .filter(|heading| !heading.is_empty())
        .unwrap_or(format!("column{}", last + 1));
    bail!(
        "{} could be the nodes' ids or a load; name the column of nodes, as in --name-column {}, or the load, as in --by {}",
        labels_of(sheet, open.iter().map(|each| each.column)),
        open[0].column + 1,
        excerpt(&load)
    )
}

/// `uniq -c` pads each count on the left to a fixed width, and puts one space after it.
fn is_from_uniq(sheet: &Sheet) -> bool {
    let is_padded_to = |width: usize| {
        sheet.rows.iter().all(|row| row.text.trim_end() == format!("{:>width$} {}", row.cell(0), row.cell(1)))
            && sheet.rows.iter().any(|row| row.text.starts_with(' '))
    };
    // BSD's four places are also those of a table that someone lined up, whose first column would rise.
    let rises = sheet.rows.is_sorted_by_key(|row| row.cell(0).parse::<u64>().ok());
    !sheet.has_header() && sheet.width == 2 && (is_padded_to(7) || is_padded_to(4) && !rises)
}
