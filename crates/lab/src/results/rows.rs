//! What every CSV row starts with, and how a row is written.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shardlab_core::spec::Spec;
use shardlab_core::template::push_number;
use shardlab_core::text::guarded;

use super::number::push_decimal;

/// The per-trial files keep this many significant digits.
pub(crate) const TRIAL_DIGITS: i32 = 10;

/// A cell is one scheme on one cluster under one workload.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub scheme: Spec,
    pub vnodes: Option<u64>,
    /// This is the path of the nodes file as it was written, or else the count of nodes.
    pub cluster: String,
    pub nodes: u64,
    pub workload: Spec,
    /// The fields above are turned into CSV once, since millions of rows repeat them.
    prefix: Vec<u8>,
}

impl Cell {
    pub const COLUMNS: [&str; 6] = ["scheme", "kind", "vnodes", "cluster", "nodes", "workload"];

    pub fn new(scheme: Spec, vnodes: Option<u64>, cluster: String, nodes: u64, workload: Spec) -> Arc<Self> {
        let mut prefix = Vec::new();
        let vnodes_text = vnodes.map(|vnodes| vnodes.to_string()).unwrap_or_default();
        Line(&mut prefix).text(&scheme.to_string()).text(&scheme.kind).text(&vnodes_text).text(&cluster);
        Line(&mut prefix).integer(nodes).text(&workload.to_string());
        Arc::new(Self { scheme, vnodes, cluster, nodes, workload, prefix })
    }
}

/// A line is a CSV row that is being appended to a buffer. The `csv` writer checks every byte of every
/// field for quoting, which would cost more than measuring does; here only text is checked.
pub struct Line<'a>(&'a mut Vec<u8>);

impl<'a> Line<'a> {
    pub fn start(out: &'a mut Vec<u8>, cell: &Cell) -> Self {
        out.extend_from_slice(&cell.prefix);
        Self(out)
    }

    /// Carries on the row that `out` ends with.
    pub fn reopen(out: &'a mut Vec<u8>) -> Self {
        out.pop();
        Self(out).next_field()
    }

    /// Returns the header of a file whose rows start with a cell.
    pub fn header<'c>(further_columns: impl IntoIterator<Item = &'c str>) -> Vec<u8> {
        let columns: Vec<&str> = Cell::COLUMNS.into_iter().chain(further_columns).collect();
        format!("{}\n", columns.join(",")).into_bytes()
    }

    pub fn text(self, text: &str) -> Self {
        let text = guarded(text.as_bytes());
        if text.iter().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r')) {
            self.0.push(b'"');
            for &byte in text.iter() {
                if byte == b'"' {
                    self.0.push(b'"');
                }
                self.0.push(byte);
            }
            self.0.push(b'"');
        } else {
            self.0.extend_from_slice(&text);
        }
        self.next_field()
    }

    pub fn integer(self, value: u64) -> Self {
        push_number(self.0, value);
        self.next_field()
    }

    /// An unknown value is left empty.
    pub fn numbers(self, values: impl IntoIterator<Item = Option<f64>>) -> Self {
        for value in values {
            if let Some(value) = value {
                push_decimal(self.0, value);
            }
            self.0.push(b',');
        }
        self
    }

    /// Ends the row, in place of the comma after its last field.
    pub fn end(self) {
        self.0.pop();
        self.0.push(b'\n');
    }

    fn next_field(self) -> Self {
        self.0.push(b',');
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_is_what_the_csv_crate_writes() {
        let scheme = "ring:first=0,label=\"{node}\"\n";
        let workload = "zipf";
        let cell = Cell::new(scheme.parse().unwrap(), None, "=a.csv".into(), 3, workload.parse().unwrap());
        let mut ours = Vec::new();
        Line::start(&mut ours, &cell).integer(7).numbers([Some(1.0), None, Some(0.25)]).text("").end();

        let mut theirs = csv::Writer::from_writer(Vec::new());
        theirs
            .write_record([scheme, "ring", "", "'=a.csv", "3", workload, "7", "1", "", "0.25", ""])
            .unwrap();
        assert_eq!(ours, theirs.into_inner().unwrap());
    }
}
