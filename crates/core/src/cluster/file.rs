//! The nodes file: a table with a `name` column, or just names, one a line.

use super::{Holdings, Node, check_count, parse_slot_range, parse_token, without_password};
use crate::error::{Context, Result, bail, error, unknown};
use crate::input::delimited::{self, Row, SEPARATORS, find_header, is_total_label};
use crate::input::{could_be_thousands, pasted};
use crate::spec::{choose, whole_number};
use crate::text::excerpt;

const COLUMNS: [&str; 7] = ["name", "weight", "zone", "state", "slots", "id", "alias"];
/// These are read too. A heading that is only like one of them is taken for a column of notes.
const STORE_COLUMNS: [&str; 4] = ["token", "rack", "datacenter", "dc"];
/// In a plain list these are taken for a heading, which must not become a node unnoticed.
const OTHER_HEADINGS: [&str; 5] = ["host", "hostname", "node", "server", "address"];

pub(super) fn parse(text: &str) -> Result<Vec<Node>> {
    // Inside a quoted cell too, every line break becomes a line feed.
    let text = &pasted::cleaned(text);
    let mut nodes = Vec::new();
    let Some(header) = find_header(|separator| rows(text, separator), known_columns) else {
        for row in rows(text, b',') {
            check_count(nodes.len() + 1)?;
            add(node_of_list(&row).at_line(row.line)?, &mut nodes)?;
        }
        return Ok(nodes);
    };
    let columns = column_names(&header.row).at_line(header.row.line)?;
    if let Some(column) = header.row.column("weight") {
        let body = rows(text, header.separator).skip(header.titles + 1);
        check_decimal_marks(body, column, header.separator)?;
    }
    for row in rows(text, header.separator).skip(header.titles + 1) {
        check_count(nodes.len() + 1)?;
        add(node_of_table(&row, &columns).at_line(row.line)?, &mut nodes)?;
    }
    Ok(nodes)
}

/// Returns the rows that are neither blank nor comments.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    delimited::rows(text.as_bytes(), separator).filter(|row| !is_comment(row))
}

fn is_comment(row: &Row) -> bool {
    let first = trimmed(row.cell(0).unwrap_or_default());
    first == "#" || first.starts_with("# ")
}

fn trimmed(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).trim().to_owned()
}

/// Scores a row as the header: it must have `name`, and the more known columns it has, the better.
fn known_columns(row: &Row) -> Option<usize> {
    row.column("name")?;
    Some(COLUMNS.iter().filter(|column| row.column(column).is_some()).count())
}

/// Adds a node to the list, unless it is a spreadsheet's row of totals.
fn add(node: Node, nodes: &mut Vec<Node>) -> Result<()> {
    if is_total_label(node.name.as_bytes()) && nodes.len() > 1 {
        let weight_above: f64 = nodes.iter().map(|above| above.weight).sum();
        if (weight_above / node.weight - 1.0).abs() < 1e-9 {
            return Err(node.blame(error!("this is the total of the rows above, not a node; remove the row")));
        }
    }
    nodes.push(node);
    Ok(())
}

/// Reads a row of a file that has no header.
fn node_of_list(row: &Row) -> Result<Node> {
    let cells: Vec<String> = row.cells().map(trimmed).collect();
    let name = &cells[0];
    let is_separator = |c: char| c.is_whitespace() || SEPARATORS.map(char::from).contains(&c);
    if cells[1..].iter().any(|cell| !cell.is_empty()) || name.contains(is_separator) {
        // Only the first word is shown, since a file given by mistake may have a password after it.
        let text = cells.join(",");
        let shown =
            text.split_once(char::is_whitespace).map_or(text.clone(), |(word, _)| format!("{word} …"));
        bail!(
            "`{}` is not a single name, and no header has a `name` column; \
             start the file with a header such as `name,weight`, or list only names, one a line. \
             If these are measured loads, give the file to `shardlab check --loads`",
            excerpt(&without_password(&shown))
        );
    }
    if OTHER_HEADINGS.iter().any(|heading| name.eq_ignore_ascii_case(heading)) {
        bail!("`{name}` seems to be a heading; write `name` in its place, or above it if it is a node");
    }
    Ok(Node { line: Some(row.line), ..Node::new(name) })
}

/// Returns the headings in lower case. An unknown one is taken for a column of notes.
fn column_names(header: &Row) -> Result<Vec<String>> {
    let mut columns = Vec::new();
    for cell in header.cells() {
        let column = trimmed(cell).to_lowercase();
        if is_misspelt(&column) {
            return Err(unknown("column", &column, COLUMNS));
        }
        if !column.is_empty() && columns.contains(&column) {
            bail!("column `{column}` appears twice; keep one");
        }
        columns.push(column);
    }
    Ok(columns)
}

/// Returns whether a heading is unknown, but so like a known one that it was probably meant as that.
fn is_misspelt(column: &str) -> bool {
    if column.is_empty() || COLUMNS.contains(&column) || STORE_COLUMNS.contains(&column) {
        return false;
    }
    COLUMNS.iter().any(|known| {
        let is_near = strsim::damerau_levenshtein(column, known) <= known.len().div_ceil(4);
        // `id` is part of too many other words.
        let is_part = known.len() > 2 && column.contains(known);
        is_near || is_part
    })
}

fn node_of_table(row: &Row, columns: &[String]) -> Result<Node> {
    let has_weights = columns.iter().any(|column| column == "weight");
    let has_zones = columns.iter().any(|column| column == "zone");
    let mut node = Node { line: Some(row.line), ..Node::new("") };
    let mut holdings = Holdings::default();
    for (index, cell) in row.cells().map(trimmed).enumerate() {
        if cell.is_empty() {
            continue;
        }
        if cell.contains('\n') {
            bail!("a quoted value runs past the end of the line; close the quote");
        }
        match columns.get(index).map_or("", String::as_str) {
            "name" => node.name = cell,
            "weight" => node.weight = weight(&cell)?,
            "zone" => node.zone = Some(cell),
            "rack" if !has_zones => node.zone = Some(cell),
            "datacenter" | "dc" => node.datacenter = Some(cell.into()),
            "token" => match items(&cell).map(parse_token).collect() {
                Ok(tokens) if !is_grouped_number(&cell) => holdings.tokens = tokens,
                _ => holdings.unreadable_tokens = Some(cell),
            },
            "state" => (node.up, _) = choose(&cell, &[("up", true), ("down", false)]).at("state")?,
            "slots" => holdings.slots = items(&cell).map(parse_slot_range).collect::<Result<_>>()?,
            "id" => node.id = Some(id(&cell)?),
            "alias" => node.alias = Some(cell),
            "" => bail!(
                "`{}` is in a column with no heading; name the column, or quote a value that holds the separator",
                excerpt(&cell)
            ),
            other if !has_weights && weight(&cell).is_ok() => bail!(
                "the column `{}` holds numbers, but is not read; if they are measured loads, give the file to \
                 `shardlab check --loads`; if they are capacities, call it `weight`; or else remove it",
                excerpt(other)
            ),
            _ => {}
        }
    }
    Ok(node.with_holdings(holdings))
}

/// Refuses a weight such as `1.500`, unless the file shows that its point is a decimal mark.
///
/// Commas between the cells show that, and so does a weight such as `2.5`. A weight such as `2,5`
/// overrules both.
fn check_decimal_marks(rows: impl Iterator<Item = Row>, weight_column: usize, separator: u8) -> Result<()> {
    let mut has_decimal_point = separator == b',';
    let mut has_decimal_comma = false;
    let mut first_ambiguous = None;
    for row in rows {
        let cell = trimmed(row.cell(weight_column).unwrap_or_default());
        if could_be_thousands(&cell, '.') {
            first_ambiguous.get_or_insert((cell, row.line));
        } else if weight(&cell).is_ok() {
            has_decimal_point |= cell.contains('.');
            has_decimal_comma |= cell.contains(',');
        }
    }
    if let Some((cell, line)) = first_ambiguous
        && (has_decimal_comma || !has_decimal_point)
    {
        let fix = format!("write {} or {cell}0", cell.replace('.', ""));
        return Err(error!("weight `{cell}` could be thousands or a fraction; {fix}").at_line(line));
    }
    Ok(())
}

fn id(cell: &str) -> Result<u32> {
    if could_be_thousands(cell, '.') {
        bail!("id `{cell}` could be thousands or a fraction; write it without the point");
    }
    Ok(whole_number(cell, 0..=u32::MAX.into()).at("id")? as u32)
}

/// Reads a weight with a decimal point or a decimal comma.
fn weight(cell: &str) -> Result<f64> {
    if could_be_thousands(cell, ',') {
        bail!("weight `{}` could be thousands or a fraction; write it without the comma", excerpt(cell));
    }
    let number = cell.replace(',', ".").parse();
    number.map_err(|_| error!("weight `{}` is not a number; write one such as 1 or 2.5", excerpt(cell)))
}

/// Whether a cell that seems to list several numbers is one, with its thousands set apart.
fn is_grouped_number(cell: &str) -> bool {
    items(cell).count() > 1 && items(cell).skip(1).all(|item| item.len() == 3)
}

/// Returns the items of a cell that lists several.
fn items(cell: &str) -> impl Iterator<Item = &str> {
    cell.split([' ', ',', ';']).filter(|item| !item.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Vec<(String, f64)> {
        parse(text).unwrap().into_iter().map(|node| (node.name, node.weight)).collect()
    }

    #[test]
    fn files_as_people_save_them_read_like_the_clean_one() {
        for text in [
            "name,weight\na,1\nb,2.5\n",
            "Name;WEIGHT\r\na;1\r\n;\r\nb;2,5",
            "Our cluster, in March\n\nweight\tname\t\n1\t a \t\n2.5\tb\t\n",
            "name,weight\r# the old one\r\"a\",\rb,\"2.5\"\r",
        ] {
            assert_eq!(read(text), [("a".to_owned(), 1.0), ("b".to_owned(), 2.5)], "{text:?}");
        }
        assert_eq!(read("a\n\nb\n"), [("a".to_owned(), 1.0), ("b".to_owned(), 1.0)]);
    }

    #[test]
    fn a_point_is_a_decimal_mark_where_the_file_shows_it() {
        for (text, weight) in [
            ("name,weight\na,1.500\nb,750\n", 1.5),
            ("name;weight\na;1.500\nb;2.5\n", 1.5),
            ("name;weight\na;1.500\nb;0.125\n", 1.5),
            ("name;weight\na;1234.500\nb;1\n", 1234.5),
        ] {
            assert_eq!(read(text)[0].1, weight, "{text:?}");
        }
    }

    #[test]
    fn doubtful_rows_are_refused_at_their_line() {
        for (text, message) in [
            ("a,1\nb,2\n", "line 1: `a,1` is not a single name"),
            ("Host\na\n", "line 1: `Host` seems to be a heading"),
            ("name,wieght\na,1\n", "line 1: unknown column `wieght`; did you mean `weight`?"),
            ("name;weight\n\n\na;1,500\n", "line 4: weight `1,500` could be thousands"),
            ("name;weight\na;1.500\nb;2,5\n", "line 2: weight `1.500` could be thousands"),
            ("name;weight\na;750\nb;1.500\n", "line 3: weight `1.500` could be thousands"),
            ("name\tweight\na\t750\nb\t12.000\n", "line 3: weight `12.000` could be thousands"),
            ("name,weight\na,1.500\nb,\"2,5\"\n", "line 2: weight `1.500` could be thousands"),
            ("name;id\na;1.000\n", "line 2: id `1.000` could be thousands"),
            ("name,weight\na,1,5\n", "line 2: `5` is in a column with no heading"),
            ("name,weight\n\"a,1\nb,1\n", "line 2: a quoted value runs past"),
            ("name,slots\r\n\r\na,9-3\r\n", "line 3: the slot range 9-3 runs backwards"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.starts_with(message), "{error}");
        }
    }
}
