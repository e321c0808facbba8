//! Cuts the lines of a table into cells, whatever parts them, and drops what only frames the table.

use std::net::IpAddr;

use shardlab_core::error::{Result, bail};
use shardlab_core::input::delimited::{Row, is_blank_line};
use shardlab_core::text::excerpt;

use crate::loads::amounts::{is_amount, is_unknown};
use crate::loads::columns;

/// These start what MySQL, psql, Spark, Hive and SQL Server print under a table, once its numbers are taken out.
const FOOTERS: [&str; 10] = [
    "row in set",
    "rows in set",
    "(row)",
    "(rows)",
    "(rows affected)",
    "rows selected",
    "query ok",
    "time: ms",
    "time taken:",
    "fetched row",
];
const CUT_SHORT: &str = "only showing top";

#[derive(Clone)]
pub(super) struct Line {
    pub number: usize,
    pub cells: Vec<String>,
    /// The line as it was written, for a table whose columns are lined up.
    pub text: String,
    pub is_above_rule: bool,
}

impl Line {
    /// A row may leave off cells at its end.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub fn has_number(&self) -> bool {
        self.cells.iter().any(|cell| is_amount(cell))
    }
}

/// A separator is what parts the cells of a line.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separator {
    Byte(u8),
    /// A name and its number have this between them, as in `shard 0: 5120`.
    Pair(&'static str),
    /// Two spaces or more. Names and headings may then hold single ones.
    WideGaps,
    Spaces,
}

pub(super) struct Lines {
    pub lines: Vec<Line>,
    pub separator: Separator,
    pub warnings: Vec<String>,
}

impl Lines {
    pub fn of(text: &str) -> Result<Self> {
        let mut lines: Vec<Line> = Vec::new();
        let mut warnings = Vec::new();
        for (number, text) in (1..).zip(text.lines().map(with_plain_frame)) {
            if is_rule(&text) {
                lines.last_mut().into_iter().for_each(|line| line.is_above_rule = true);
            } else if text.trim_start().starts_with(CUT_SHORT) {
                warnings.push(format!(
                    "line {number} says that rows were left out, so only those above are judged"
                ));
            } else if !is_blank_line(text.as_bytes()) && !is_comment_or_footer(&text) {
                lines.push(Line { number, cells: Vec::new(), text, is_above_rule: false });
            }
        }
        let texts: Vec<&str> = lines.iter().map(|line| line.text.as_str()).collect();
        let separator = separator_of(&texts)?;
        let has_edges =
            texts.iter().filter(|text| text.contains('|')).all(|text| text.trim_start().starts_with('|'));
        for line in &mut lines {
            line.cells = cells_of(&line.text, separator, has_edges);
            while line.cells.pop_if(|cell| cell.is_empty()).is_some() {}
        }
        Ok(Self { lines, separator, warnings })
    }
}

/// Redraws a frame of box-drawing characters with bars and dashes. ClickHouse puts its headings into the top rule.
fn with_plain_frame(line: &str) -> String {
    let has_words = line.contains(char::is_alphanumeric);
    let plain = |c: char| match c {
        '─' | '━' | '═' if has_words => ' ',
        '─' | '━' | '═' => '-',
        '\u{2500}'..='\u{257f}' => '|',
        '\u{a0}' => ' ',
        _ => c,
    };
    line.chars().map(plain).collect()
}

fn is_rule(line: &str) -> bool {
    let line = line.trim();
    line.len() > 2 && line.contains(['-', '=']) && line.chars().all(|c| "-=+|: ".contains(c))
}

fn is_comment_or_footer(line: &str) -> bool {
    let words = line.to_lowercase().replace(|c: char| c.is_ascii_digit() || c == '.', "").replace("( ", "(");
    let words = words.split_whitespace().collect::<Vec<_>>().join(" ");
    let is_comment = words == "#" || words.starts_with("# ") && line.trim_start()[1..].starts_with(' ');
    is_comment || line.starts_with("sep=") || FOOTERS.iter().any(|footer| words.starts_with(footer))
}

fn cells_of(line: &str, separator: Separator, has_edges: bool) -> Vec<String> {
    let delimited = |line: &str, byte| {
        Row::of_line(line.as_bytes(), byte)
            .cells()
            .map(|cell| String::from_utf8_lossy(cell).trim().to_owned())
            .collect()
    };
    match separator {
        Separator::Byte(b'|') if has_edges => delimited(line.trim().strip_prefix('|').unwrap_or(line), b'|'),
        Separator::Byte(byte) => delimited(line, byte),
        Separator::Pair(mark) => match pair(line, mark) {
            Some((name, value)) => vec![name.to_owned(), value.to_owned()],
            None => vec![line.trim().to_owned()],
        },
        Separator::WideGaps => between_wide_gaps(line),
        Separator::Spaces => columns::cells(line),
    }
}

fn separator_of(lines: &[&str]) -> Result<Separator> {
    let has_digit = |line: &str| line.contains(|c: char| c.is_ascii_digit());
    let rows: Vec<&str> = lines.iter().map(|line| line.trim()).filter(|line| has_digit(line)).collect();
    let mostly = |test: &dyn Fn(&str) -> bool| 2 * rows.iter().filter(|line| test(line)).count() > rows.len();
    let splits = |line: &str, byte| Row::of_line(line.as_bytes(), byte).width() > 1;
    if let Some(byte) = [b'\t', b';', b'|'].into_iter().find(|&byte| mostly(&|line| splits(line, byte))) {
        return Ok(Separator::Byte(byte));
    }
    let is_pair = |line: &str, mark| pair(line, mark).is_some_and(|(_, value)| is_amount(value));
    if let Some(mark) = ["=>", "->", "=", ": "].into_iter().find(|mark| mostly(&|line| is_pair(line, mark))) {
        return Ok(Separator::Pair(mark));
    }
    // `a:80,540` and `a:80 540` are an address and its load.
    let is_tight_pair =
        |line: &str| is_pair(line, ":") && !line.contains(',') && columns::cells(line).len() == 1;
    if mostly(&is_tight_pair) {
        refuse_addresses(&rows)?;
        return Ok(Separator::Pair(":"));
    }
    let spaces = if is_parted_by_wide_gaps(lines) { Separator::WideGaps } else { Separator::Spaces };
    if !mostly(&|line| splits(line, b',') || line.starts_with('"')) {
        return Ok(spaces);
    }
    // The commas may be inside numbers, which spaces part from their names.
    let has_header = lines.iter().any(|line| line.contains(',') && !has_digit(line));
    let is_spaced = |line: &str| {
        let cells = columns::cells(line);
        let is_plain = |cell: &String| !cell.contains(',') || is_amount(cell) && !cell.ends_with(',');
        cells.len() > 1 && cells.iter().all(is_plain) && !cells[0].contains(',')
    };
    let first_word = |line: &str| line.split_whitespace().next().map(str::to_owned);
    let names_differ = rows.windows(2).all(|pair| first_word(pair[0]) != first_word(pair[1]));
    let has_three_cells = |line: &str| columns::cells(line).len() > 2;
    if !has_header && mostly(&is_spaced) && (names_differ || mostly(&has_three_cells)) {
        return Ok(spaces);
    }
    if has_header || rows.len() < 2 || !rows.iter().all(|line| is_amount(line)) {
        return Ok(Separator::Byte(b','));
    }
    // Each line is one number, unless all have one comma and so could be a node and its number too.
    if rows.iter().all(|line| line.matches(',').count() == 1) {
        bail!(
            "`{}` could be one number, or a node and its number; remove the commas, or add the header `node,load`",
            excerpt(rows[0])
        );
    }
    Ok(spaces)
}

/// Cuts a line at its last `mark`. A line of JSON or of a dictionary has quotes and a comma too.
fn pair<'a>(line: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    let line = line.trim().trim_end_matches(',');
    let (name, value) = line.rsplit_once(mark).or_else(|| Some((line.strip_suffix(mark.trim_end())?, "")))?;
    let has_more_pairs = name.contains(mark) && mark != ":" && !name.contains('{');
    let name = name.trim().trim_start_matches("- ").trim_matches(['"', '\'']);
    (!name.is_empty() && !has_more_pairs && (is_unknown(value) || !value.contains('=')))
        .then_some((name, value.trim()))
}

/// A list of `host:port` has the shape of `name:load`.
fn refuse_addresses(rows: &[&str]) -> Result<()> {
    let pairs: Vec<(&str, &str)> = rows.iter().filter_map(|line| pair(line, ":")).collect();
    let ports: Option<Vec<u16>> = pairs.iter().map(|(_, value)| value.parse().ok()).collect();
    let Some(ports) = ports else { return Ok(()) };
    let is_host =
        |name: &str| name.parse::<IpAddr>().is_ok() || name == "localhost" || name.matches('.').count() > 1;
    let span =
        ports.iter().max().zip(ports.iter().min()).map_or(0, |(most, least)| usize::from(most - least));
    if pairs.iter().all(|(name, _)| is_host(name) && !name.contains(':')) || span < ports.len() {
        bail!(
            "`{}` looks like an address, not a node and its load; give a list of nodes as --nodes, or put a space \
             after the colon if these are loads",
            excerpt(rows[0])
        );
    }
    Ok(())
}

fn between_wide_gaps(line: &str) -> Vec<String> {
    line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).map(str::to_owned).collect()
}

/// Whether every row has as many gaps of two spaces or more.
fn is_parted_by_wide_gaps(lines: &[&str]) -> bool {
    let rows: Vec<Vec<String>> =
        lines.iter().map(|line| between_wide_gaps(line)).skip_while(|cells| cells.len() < 2).collect();
    let has_two_numbers = |cell: &String| {
        columns::cells(cell).iter().filter(|word| is_amount(word)).count() > 1 && !is_amount(cell)
    };
    rows.len() + 1 >= lines.len().max(3)
        && rows.iter().all(|cells| cells.len() == rows[0].len() && !cells.iter().any(has_two_numbers))
}
