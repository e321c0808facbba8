//! Text and tables as Markdown, in which the user's own text stays text.

use shardlab_core::text::printable;

/// Puts a backslash before each character that could start markup, a link or a mention.
pub(super) fn escaped(text: &str) -> String {
    let characters: Vec<_> = printable(text).chars().collect();
    let is_in_word = |index: Option<usize>| {
        index.and_then(|index| characters.get(index)).is_some_and(|c| c.is_alphanumeric())
    };
    let mut safe = String::new();
    for (index, &character) in characters.iter().enumerate() {
        let needs_backslash = match character {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '$' => true,
            // Within a word these mean nothing, and names are full of them.
            '_' | '@' => !(is_in_word(index.checked_sub(1)) && is_in_word(Some(index + 1))),
            '#' | '-' | '+' | '=' => index == 0,
            _ => false,
        };
        if needs_backslash {
            safe.push('\\');
        }
        safe.push(character);
    }
    safe
}

pub(super) fn row(cells: &[String]) -> String {
    format!("| {} |", cells.iter().map(|cell| escaped(cell.trim())).collect::<Vec<_>>().join(" | "))
}

/// Returns the line under the headings. The first `text_columns` go to the left, and the rest to the right.
pub(super) fn rule(columns: usize, text_columns: usize) -> String {
    let marks: Vec<_> =
        (0..columns).map(|column| if column < text_columns { "---" } else { "--:" }).collect();
    format!("|{}|", marks.join("|"))
}

#[test]
fn a_name_cannot_end_a_cell_or_start_markup() {
    let cells = ["a|b", "<img src=x>", "[x](y)", "*_a_*", "cache_1", "# no", "@all"].map(str::to_owned);
    assert_eq!(row(&cells), r"| a\|b | \<img src=x\> | \[x\](y) | \*\_a\_\* | cache_1 | \# no | \@all |");
}
