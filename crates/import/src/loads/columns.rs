//! The tables that tools print: headings, and cells with spaces between them.

use std::collections::BTreeMap;

use shardlab_core::error::{Context, Result, bail};

use super::amounts::{self, is_amount, is_unit};
use super::observed::ObservedNode;

/// These headings have two words.
const PHRASES: [&str; 4] = ["RAW USE", "TYPE NAME", "Host ID", "Owns (effective)"];

/// Cuts a line at its spaces, but leaves a unit with its number.
pub(super) fn cells(line: &str) -> Vec<String> {
    let mut cells: Vec<String> = Vec::new();
    for word in line.split_whitespace() {
        match cells.last_mut() {
            Some(last) if PHRASES.contains(&format!("{last} {word}").as_str()) || takes_unit(last, word) => {
                *last += &format!(" {word}");
            }
            _ => cells.push(word.to_owned()),
        }
    }
    cells
}

/// Only a rate may follow a prefix, as in `1.5K req/s`.
fn takes_unit(cell: &str, word: &str) -> bool {
    let is_bare = cell.ends_with(|c: char| c.is_ascii_digit());
    is_unit(word)
        && !word.starts_with(|c: char| c.is_ascii_digit())
        && (is_bare || word.ends_with("/s"))
        && is_amount(cell)
}

/// A `Record` is one row, with each cell under its heading.
#[derive(Default)]
pub(super) struct Record(pub BTreeMap<String, String>);

impl Record {
    /// The column headed `wide` may hold spaces, and so takes any cells that are left over.
    pub fn new(headings: &[String], mut cells: Vec<String>, wide: &str) -> Result<Self> {
        let surplus = cells.len().checked_sub(headings.len());
        match (surplus, headings.iter().position(|heading| heading == wide)) {
            (Some(0), _) => {}
            (Some(surplus), Some(at)) => {
                let joined = cells.drain(at..=at + surplus).collect::<Vec<_>>().join(" ");
                cells.insert(at, joined);
            }
            _ => bail!(
                "this row has {} cells under {} headings; save the output again, unedited",
                cells.len(),
                headings.len()
            ),
        }
        Ok(Self(headings.iter().cloned().zip(cells).collect()))
    }

    /// A column that is absent is read as blank.
    pub fn text(&self, heading: &str) -> &str {
        self.0.get(heading).map_or("", String::as_str)
    }

    pub fn number(&self, heading: &str) -> Result<Option<f64>> {
        amounts::of_tool(self.text(heading)).at(heading)
    }

    /// Gives the node the number under each heading, as the quantity that is named beside it.
    pub fn copy_to(&self, node: &mut ObservedNode, quantities: &[(&str, &str)]) -> Result<()> {
        for (heading, quantity) in quantities {
            node.set(quantity, self.number(heading)?);
        }
        Ok(())
    }
}
