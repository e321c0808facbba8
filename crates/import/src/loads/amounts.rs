//! Numbers as tools print them and people type them: `1,828,000`, `1,47 GiB`, `35k`, `1.52K req/s`.

use shardlab_core::error::{Result, bail};
use shardlab_core::input::could_be_thousands;
use shardlab_core::text::excerpt;

/// Larger numbers are refused, so that sums and squares stay finite.
const LARGEST: f64 = 1e30;
/// Tools print these where they have no number.
const UNKNOWN: [&str; 12] = ["", "?", "-", "–", "—", "nan", "n/a", "#n/a", "na", "null", "nil", "none"];
const PREFIXES: &str = "kmgtpe";
const SECONDS: [(&str, f64); 9] = [
    ("ns", 1e-9),
    ("us", 1e-6),
    ("µs", 1e-6),
    ("ms", 1e-3),
    ("s", 1.0),
    ("min", 60.0),
    ("mins", 60.0),
    ("hour", 3600.0),
    ("hours", 3600.0),
];
/// Grafana writes these for large numbers.
const WORDS: [(&str, f64); 3] = [("Mil", 1e6), ("Bil", 1e9), ("Tri", 1e12)];

/// A `Style` says how to read what could mean two things.
#[derive(Clone, Copy)]
pub(super) struct Style {
    pub decimal_mark: char,
    /// A `kB` has this many bytes. A `KiB` always has 1,024.
    pub kilobyte: f64,
}

impl Style {
    /// Cassandra, OpenSearch and Ceph never group thousands, and count all sizes in powers of 1,024.
    pub fn of_tool(cell: &str) -> Self {
        Self { decimal_mark: if cell.contains(',') { ',' } else { '.' }, kilobyte: 1024.0 }
    }

    /// Tells the decimal mark from a whole column. It is `None` where no cell shows it.
    pub fn decimal_mark_of<'a>(cells: impl Iterator<Item = &'a str>) -> Option<char> {
        for digits in cells.filter_map(|cell| Some(split(cell)?.0)) {
            let Some(mark) = digits.chars().rfind(|c| matches!(c, '.' | ',')) else { continue };
            if digits.matches(mark).count() > 1 {
                return Some(if mark == '.' { ',' } else { '.' });
            }
            if !could_be_thousands(digits, mark) {
                return Some(mark);
            }
        }
        None
    }
}

/// An `Amount` is a number in its base unit.
#[derive(Debug, PartialEq)]
pub(super) struct Amount {
    pub value: f64,
    /// This is `B` for any size, `s` for any time, and otherwise what followed the number and its prefix.
    pub unit: String,
    /// Whether it is a plain whole number, with every digit given.
    pub is_exact: bool,
}

pub(super) fn is_unknown(cell: &str) -> bool {
    let cell = cell.trim();
    UNKNOWN.iter().any(|mark| mark.eq_ignore_ascii_case(cell))
}

/// Whether a cell is a number, with or without a unit.
pub(super) fn is_amount(cell: &str) -> bool {
    unit_of(cell).is_some()
}

/// Returns the unit of a cell that is a number under either decimal mark. A plain number's is empty.
pub(super) fn unit_of(cell: &str) -> Option<String> {
    // Most cells are plain digits or names, and a name is spared the wording of an error.
    if is_short_whole_number(cell) {
        return Some(String::new());
    }
    split(cell)?;
    let under = |decimal_mark| read(cell, Style { decimal_mark, kilobyte: 1000.0 }).ok().flatten();
    under('.').or_else(|| under(',')).map(|amount| amount.unit)
}

/// Whether a cell is only digits, and so few that a float holds them exactly.
fn is_short_whole_number(cell: &str) -> bool {
    (1..=15).contains(&cell.len()) && cell.bytes().all(|byte| byte.is_ascii_digit())
}

/// Returns how many of its base unit a unit is, such as 1,000 for `kB`.
pub(super) fn scale_of(unit: &str) -> f64 {
    scale_and_unit(unit, 1000.0).0
}

/// Whether a word that follows a number belongs to it.
pub(super) fn is_unit(word: &str) -> bool {
    let (scale, unit) = scale_and_unit(word, 1000.0);
    word.ends_with("/s") || ["B", "s", "%"].contains(&unit) || scale != 1.0 && unit.is_empty()
}

/// Cuts a cell into its digits, with their marks, and its unit.
pub(super) fn split(cell: &str) -> Option<(&str, &str)> {
    let cell = cell.trim();
    let is_of_number = |c: char| c.is_ascii_digit() || c.is_whitespace() || ".,'’".contains(c);
    let mut end = cell.find(|c| !is_of_number(c)).unwrap_or(cell.len());
    if cell.parse::<f64>().is_ok() && !cell.starts_with(['-', '+']) {
        end = cell.len();
    }
    let digits = cell[..end].trim();
    let unit = &cell[end..];
    let is_word = unit.is_empty() || unit.starts_with(|c: char| c.is_alphabetic() || c == '%');
    let is_sound = digits.starts_with(|c: char| c.is_ascii_digit())
        && is_word
        && !unit.contains(|c: char| c.is_ascii_digit());
    is_sound.then_some((digits, unit))
}

fn plain_number(digits: &str, decimal_mark: char) -> Option<f64> {
    let (whole, fraction) = digits.split_once(decimal_mark).unwrap_or((digits, ""));
    let groups: Vec<_> = whole.split(|c: char| c.is_whitespace() || ".,'’".contains(c)).collect();
    if groups.len() > 1
        && (groups[0].len() > 3
            || groups[0].starts_with('0')
            || groups[1..].iter().any(|group| group.len() != 3))
    {
        return None;
    }
    let point = if fraction.is_empty() { "" } else { "." };
    format!("{}{point}{fraction}", groups.concat()).parse().ok()
}

fn scale_and_unit(text: &str, kilobyte: f64) -> (f64, &str) {
    let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
    let (size, per_second) = word.strip_suffix("/s").map_or((word, "B"), |size| (size, "B/s"));
    let lower = size.to_lowercase();
    let power = lower.chars().next().and_then(|first| PREFIXES.find(first)).map(|index| index as i32 + 1);
    match (power, lower.get(1..)) {
        // Before another word, Grafana's `B` is a billion.
        _ if word == "B" && !rest.is_empty() => (1e9, rest),
        _ if ["b", "byte", "bytes"].contains(&lower.as_str()) => (1.0, per_second),
        (Some(power), Some("ib" | "i")) => (1024f64.powi(power), per_second),
        (Some(power), Some("b")) => (kilobyte.powi(power), per_second),
        // A small `m` could be a million or a thousandth, so it is a unit of its own.
        (Some(power), Some("")) if ["k", "K", "M", "G", "T"].contains(&word) => (1000f64.powi(power), rest),
        _ => match (
            SECONDS.iter().find(|(name, _)| *name == text),
            WORDS.iter().find(|(name, _)| *name == word),
        ) {
            (Some(&(_, scale)), _) => (scale, "s"),
            (_, Some(&(_, scale))) => (scale, rest),
            _ => (1.0, text),
        },
    }
}

/// Returns `None` for a cell that says that the number is not known.
pub(super) fn read(cell: &str, style: Style) -> Result<Option<Amount>> {
    if is_unknown(cell) {
        return Ok(None);
    }
    let parts =
        split(cell).and_then(|(digits, unit)| Some((plain_number(digits, style.decimal_mark)?, unit)));
    let Some((number, suffix)) = parts else {
        bail!("`{}` is not a load; write a number from 0, such as 1500, 35k or 1.2 GiB", excerpt(cell));
    };
    let (scale, unit) = scale_and_unit(suffix, style.kilobyte);
    let value = if unit == "B" { (number * scale).round() } else { number * scale };
    if value > LARGEST {
        bail!("`{}` is over the limit of 10^30; scale the numbers down", excerpt(cell));
    }
    let is_exact = suffix.is_empty() && value.fract() == 0.0 && value <= 1e15 && !cell.contains(['e', 'E']);
    Ok(Some(Amount { value, unit: unit.to_owned(), is_exact }))
}

/// Reads a cell of a tool's output. A percentage becomes a share of 1.
pub(super) fn of_tool(cell: &str) -> Result<Option<f64>> {
    match read(cell, Style::of_tool(cell))? {
        None => Ok(None),
        // Rounding takes off the error of the division, so that 69.3% is 0.693.
        Some(Amount { value, unit, .. }) if unit == "%" => Ok(Some((value * 1e7).round() / 1e9)),
        Some(Amount { value, unit, .. }) if unit.is_empty() || unit == "B" => Ok(Some(value)),
        Some(_) => bail!("`{}` has an unknown unit; save the output again, unedited", excerpt(cell)),
    }
}
