//! Text and figures as they are shown.

use std::borrow::Cow;

/// Spells out control characters, so that text cannot steer a terminal or break an SVG file.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || reorders_text || matches!(c, '\u{fffe}' | '\u{ffff}') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Returns a key as text to show. Bytes that are not UTF-8 appear as `\xHH`.
pub fn key_text(key: &[u8]) -> String {
    key.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

/// Returns enough of a text to recognise it in a message.
pub fn excerpt(text: &str) -> String {
    shortened(text, 60)
}

pub fn shortened(text: &str, most_chars: usize) -> String {
    if text.chars().nth(most_chars).is_none() {
        return text.to_owned();
    }
    text.chars().take(most_chars - 1).chain(['…']).collect()
}

/// Adds the apostrophe that keeps a spreadsheet from running a cell as a formula.
#[inline]
pub fn guarded(cell: &[u8]) -> Cow<'_, [u8]> {
    match cell.first() {
        Some(b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r' | b'\'') => [b"'", cell].concat().into(),
        _ => cell.into(),
    }
}

/// Undoes [`guarded`]. Any other apostrophe is the text's own.
pub fn unguarded(cell: &[u8]) -> &[u8] {
    cell.strip_prefix(b"'").filter(|rest| guarded(rest).len() > rest.len()).unwrap_or(cell)
}

/// Writes `1234567` as `1,234,567`.
pub fn grouped(count: impl Into<u128>) -> String {
    let digits = count.into().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Writes a count with its noun, as in `1 node` or `1,000 nodes`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// Joins names as prose does, and counts the rest of a long list.
pub fn listed(names: &[&str]) -> String {
    match names {
        [] => String::new(),
        [only] => (*only).to_owned(),
        [first @ .., last] if first.len() < 5 => format!("{} and {last}", first.join(", ")),
        _ => format!("{} and {} others", names[..4].join(", "), names.len() - 4),
    }
}

/// Writes a number of bytes with its unit, as in `1.50 MB`.
pub fn size(bytes: u64) -> String {
    const UNITS: [&str; 7] = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
    if bytes < 1000 {
        return format!("{bytes} B");
    }
    let unit = bytes.ilog10() / 3;
    let amount = bytes as f64 / 1000f64.powi(unit as i32);
    format!("{} {}", figure(amount), UNITS[unit as usize])
}

/// Writes a number at three significant digits.
pub fn figure(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".to_owned(),
        size if !(1e-4..1e9).contains(&size) => format!("{value:.2e}"),
        size if size >= 1000.0 => {
            format!("{}{}", if value < 0.0 { "-" } else { "" }, grouped(value.abs().round() as u64))
        }
        size => format!("{value:.*}", (2 - size.log10().floor() as i32) as usize),
    }
}

/// Writes a share of 1 as a percentage, at three significant digits.
pub fn percent(share: f64) -> String {
    format!("{}%", figure(share * 100.0))
}

/// Writes a load over its fair load. These crowd just above 1, so they get three decimals there.
pub fn ratio(value: f64) -> String {
    if value < 9.9995 { format!("{value:.3}") } else { figure(value) }
}

/// Joins words as `a`, `a and b`, or `a, b and c`.
pub fn and_list(words: &[String]) -> String {
    match words {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => words.concat(),
    }
}

/// Makes an imperative clause fit to follow another.
pub fn lower_first(action: &str) -> String {
    let mut letters = action.chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}

/// Rounds to `digits` significant digits, so that the value in memory is the value printed.
pub fn rounded(value: f64, digits: i32) -> f64 {
    if value == 0.0 {
        return 0.0;
    }
    let decimals = digits - 1 - decimal_exponent(value.abs());
    match POWERS.get(decimals.unsigned_abs() as usize) {
        Some(power) if decimals >= 0 => nearest_whole(value * power) / power,
        Some(power) => nearest_whole(value / power) * power,
        None => format!("{value:.*e}", digits as usize - 1).parse().unwrap_or(value),
    }
}

/// Every power of ten that an `f64` holds exactly.
const POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
    1e19, 1e20, 1e21, 1e22,
];

/// Returns the whole part of a logarithm. Every figure of a run is rounded, so the usual sizes are spared the
/// maths library. A size within a bit of a power of ten may get either exponent, and rounds alike under both.
fn decimal_exponent(size: f64) -> i32 {
    if !(1e-21..1e21).contains(&size) {
        return libm::log10(size).floor() as i32;
    }
    let binary_exponent = (size.to_bits() >> 52) as i32 - 1023;
    // The fraction 1233 / 4096 is the logarithm of 2, so the answer is this or one less.
    let upper = ((binary_exponent * 1233) >> 12) + 1;
    let power = POWERS[upper.unsigned_abs() as usize];
    let is_below = if upper >= 0 { size < power } else { size * power < 1.0 };
    upper - i32::from(is_below)
}

/// Does what `round` does for a size of at least 1, without a call to the maths library.
fn nearest_whole(value: f64) -> f64 {
    if value.abs() < 1e15 { (value + 0.5f64.copysign(value)) as i64 as f64 } else { value.round() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_is_right_beside_every_power_of_ten_and_of_two() {
        let of_ten = (-25..25).map(|exponent| format!("1e{exponent}").parse::<f64>().unwrap());
        for power in of_ten.chain((-80..80).map(|exponent| 2f64.powi(exponent) * 1.000_000_1)) {
            for value in [power.next_down(), power, power.next_up(), -power * 0.999_876_543] {
                assert_eq!(Ok(rounded(value, 6)), format!("{value:.5e}").parse(), "{value:e}");
            }
        }
    }

    #[test]
    fn figures_keep_three_digits() {
        let cases =
            [(0.0, "0"), (0.07291, "0.0729"), (9.996, "10.0"), (123456.0, "123,456"), (1.2e-7, "1.20e-7")];
        for (value, text) in cases {
            assert_eq!(figure(value), text);
        }
        assert_eq!(percent(10.0 / 11.0), "90.9%");
    }

    #[test]
    fn control_characters_and_stray_bytes_are_spelt_out() {
        assert_eq!(printable("a\u{1b}[31m\né"), "a\\u{1b}[31m\\né");
        assert_eq!(key_text(b"caf\xc3\xa9\xff"), "café\\xff");
    }

    #[test]
    fn formulas_gain_one_apostrophe() {
        assert_eq!(&*guarded(b"=1+1"), b"'=1+1");
        assert_eq!(&*guarded(b"'a"), b"''a");
        assert_eq!(&*guarded(b"a=1"), b"a=1");
        assert_eq!([unguarded(b"''a"), unguarded(b"'a")], [b"'a", b"'a"]);
    }
}
