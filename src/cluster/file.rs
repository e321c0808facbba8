//! The nodes file: a table with a `name` column, or just names, one a line.

use super::{Node, check_count, parse_slot_range};
use crate::error::{Context, Result, bail, error, unknown};
use crate::spec::{choose, whole_number};
use crate::text::excerpt;

const COLUMNS: [&str; 7] = ["name", "weight", "zone", "state", "slots", "id", "alias"];
const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// Title rows may stand above the header, but not without end.
const HEADER_WITHIN_ROWS: usize = 10;

struct Row {
    line: usize,
    cells: Vec<String>,
}

pub(super) fn parse(text: &str) -> Result<Vec<Node>> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // The true separator is the one that shows the most known columns in a row with `name`.
    let headers = SEPARATORS.iter().flat_map(|&separator| {
        let top = rows(&text, separator).take(HEADER_WITHIN_ROWS).enumerate();
        top.filter(|(_, row)| row.has("name")).map(move |(index, row)| (separator, index, row))
    });
    let unknown_columns = |row: &Row| COLUMNS.iter().filter(|column| !row.has(column)).count();
    let Some((separator, index, header)) = headers.min_by_key(|(.., row)| unknown_columns(row)) else {
        return name_list(&text);
    };
    let columns = header.columns().at_line(header.line)?;
    collect(rows(&text, separator).skip(index + 1).map(|row| row.node(&columns).at_line(row.line)))
}

fn collect(nodes: impl Iterator<Item = Result<Node>>) -> Result<Vec<Node>> {
    let mut listed: Vec<Node> = Vec::new();
    for node in nodes {
        let node = check_count(listed.len() + 1).and(node)?;
        let is_total = ["total", "sum"].iter().any(|word| node.name.eq_ignore_ascii_case(word));
        if is_total
            && listed.len() > 1
            && (listed.iter().map(|above| above.weight).sum::<f64>() / node.weight - 1.0).abs() < 1e-9
        {
            return Err(node.blame(error!("this is the total of the rows above, not a node; remove the row")));
        }
        listed.push(node);
    }
    Ok(listed)
}

/// The rows that hold anything, comments aside, with their cells trimmed.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(text.as_bytes());
    // A flexible reader of valid UTF-8 in memory has no way to fail.
    let rows = reader.into_records().flatten().map(|record| {
        let (line, start) = record.position().map_or((1, 0), |at| (at.line() as usize, at.byte() as usize));
        let blank_lines = text.bytes().skip(start).take_while(|&byte| byte == b'\n').count();
        Row { line: line + blank_lines, cells: record.iter().map(|cell| cell.trim().to_owned()).collect() }
    });
    rows.filter(|row| row.cells.iter().any(|cell| !cell.is_empty()) && !is_comment(&row.cells[0]))
}

/// A code fence comes along when a list is copied from a page.
fn is_comment(text: &str) -> bool {
    text == "#" || text.starts_with("# ") || text.starts_with("```")
}

fn name_list(text: &str) -> Result<Vec<Node>> {
    collect(rows(text, b',').map(|row| {
        let is_separator = |c: char| c.is_whitespace() || SEPARATORS.map(char::from).contains(&c);
        let name = &row.cells[0];
        if row.cells[1..].iter().any(|cell| !cell.is_empty()) || name.contains(is_separator) {
            let found = excerpt(&row.cells.join(","));
            let cause = error!(
                "`{found}` is not a single name, and no header has a `name` column; \
                 start the file with a header such as `name,weight`, or list only names, one a line"
            );
            return Err(cause.at_line(row.line));
        }
        if ["host", "hostname", "node", "server", "address"]
            .iter()
            .any(|word| name.eq_ignore_ascii_case(word))
        {
            return Err(error!(
                "`{name}` seems to be a heading; write `name` in its place, or above it if it is a node"
            )
            .at_line(row.line));
        }
        Ok(Node { line: Some(row.line), ..Node::new(name) })
    }))
}

impl Row {
    fn has(&self, column: &str) -> bool {
        self.cells.iter().any(|cell| cell.eq_ignore_ascii_case(column))
    }

    fn columns(&self) -> Result<Vec<String>> {
        let columns: Vec<String> = self.cells.iter().map(|cell| cell.to_lowercase()).collect();
        for (index, column) in columns.iter().enumerate().filter(|(_, column)| !column.is_empty()) {
            // A column of notes is passed over; one that is probably a slip is not.
            if !COLUMNS.contains(&column.as_str())
                && COLUMNS.iter().any(|known| {
                    strsim::damerau_levenshtein(column, known) <= known.len().div_ceil(4)
                        || column.contains(known) && known.len() > 2
                })
            {
                return Err(unknown("column", column, COLUMNS));
            }
            if columns[..index].contains(column) {
                bail!("column `{column}` appears twice; keep one");
            }
        }
        Ok(columns)
    }

    fn node(&self, columns: &[String]) -> Result<Node> {
        let mut node = Node { line: Some(self.line), ..Node::new("") };
        for (index, cell) in self.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            if cell.contains('\n') {
                bail!("a quoted value runs past the end of the line; close the quote");
            }
            match columns.get(index).map_or("", String::as_str) {
                "name" => node.name = cell.clone(),
                "weight" => node.weight = weight(cell)?,
                "zone" => node.zone = Some(cell.clone()),
                "state" => node.up = choose(cell, &[("up", true), ("down", false)]).at("state")?.0,
                "slots" => node.slots = slots(cell)?,
                "id" => node.id = Some(whole_number(cell, 0..=u32::MAX.into()).at("id")? as u32),
                "alias" => node.alias = Some(cell.clone()),
                "" => bail!(
                    "`{}` is in a column with no heading; name the column, or quote a value that holds the separator",
                    excerpt(cell)
                ),
                other if !columns.iter().any(|column| column == "weight") && weight(cell).is_ok() => bail!(
                    "the column `{}` holds numbers, but is not read; call it `weight` if that is what it is, or remove it",
                    excerpt(other)
                ),
                _ => {}
            }
        }
        Ok(node)
    }
}

fn weight(cell: &str) -> Result<f64> {
    if cell.split_once(',').is_some_and(|(whole, rest)| rest.len() == 3 && whole != "0") {
        bail!("weight `{}` could be thousands or a fraction; write it without the comma", excerpt(cell));
    }
    let number = cell.replace(',', ".").parse();
    number.map_err(|_| error!("weight `{}` is not a number; write one such as 1 or 2.5", excerpt(cell)))
}

fn slots(cell: &str) -> Result<Vec<std::ops::RangeInclusive<u32>>> {
    cell.split([' ', ',', ';']).filter(|range| !range.is_empty()).map(parse_slot_range).collect()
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
    fn doubtful_rows_are_refused_at_their_line() {
        for (text, message) in [
            ("a,1\nb,2\n", "line 1: `a,1` is not a single name"),
            ("Host\na\n", "line 1: `Host` seems to be a heading"),
            ("name,wieght\na,1\n", "line 1: unknown column `wieght`; did you mean `weight`?"),
            ("name;weight\n\n\na;1,500\n", "line 4: weight `1,500` could be thousands"),
            ("name,weight\na,1,5\n", "line 2: `5` is in a column with no heading"),
            ("name,weight\n\"a,1\nb,1\n", "line 2: a quoted value runs past"),
            ("name,slots\r\n\r\na,9-3\r\n", "line 3: the slot range 9-3 runs backwards"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.starts_with(message), "{error}");
        }
    }
}
