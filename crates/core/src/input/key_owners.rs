//! A table of keys, each with the name of the node that has it.

use std::collections::HashMap;
use std::io::Read;

use super::decoded;
use super::delimited::{self, Row, find_header};
use crate::error::{Context, Result, bail, error};
use crate::limits;
use crate::text::{excerpt, key_text, unguarded};

/// The node's column has the first of these headings that is there.
const NODE_HEADINGS: [&str; 6] = ["node", "server", "shard", "owner", "host", "partition"];

/// Key owners are what such a table says: the nodes that it names, and the node of each key.
#[derive(Default)]
pub struct KeyOwners {
    pub nodes: Vec<NamedNode>,
    /// Each key's node is given as an index into `nodes`.
    pub owners: HashMap<Box<[u8]>, u32>,
}

pub struct NamedNode {
    pub name: String,
    /// An error about the node points to the first line that names it.
    pub first_line: usize,
}

impl KeyOwners {
    /// The table needs no header if its rows are a key and a name that `is_node` knows.
    pub fn read(input: impl Read, is_node: impl Fn(&str) -> bool) -> Result<Self> {
        // The header is sought before the rest is read, so that a huge wrong file is refused at once.
        let mut input = decoded(input);
        let mut text = Vec::new();
        input.by_ref().take(limits::LINE_BYTES).read_to_end(&mut text)?;
        let is_data =
            |row: &Row| row.width() == 2 && row.cell(1).is_some_and(|cell| is_node(&node_name(cell)));
        let score = |row: &Row| if key_and_node(row).is_some() { Some(2) } else { is_data(row).then_some(1) };
        let Some(top) = find_header(|separator| delimited::rows(&text, separator), score) else {
            bail!(
                "there is no header `key,node`; add one, and part the columns with commas, semicolons, tabs or bars"
            );
        };
        let (key_column, node_column, rows_above) = match key_and_node(&top.row) {
            Some((key, node)) => (key, node, top.titles + 1),
            // Without a header, a row of two cells above the first good one is bad data and no title.
            None => (0, 1, delimited::rows(&text, top.separator).take_while(|row| row.width() < 2).count()),
        };
        input.read_to_end(&mut text)?;

        let mut table = Self::default();
        let mut node_indices = HashMap::new();
        for row in delimited::rows(&text, top.separator).skip(rows_above) {
            let (key, node) = match (row.cell(key_column), row.cell(node_column)) {
                (Some(key), Some(node)) if !node.is_empty() && row.width() <= top.row.width() => (key, node),
                _ => {
                    let fix = "part them as in the header, and quote a key that holds the separator";
                    return Err(error!("the row must give one key and its node; {fix}").at_line(row.line));
                }
            };
            let index = *node_indices
                .entry(node_name(node))
                .or_insert_with_key(|name| table.add_node(name, row.line));
            table.add_key(unguarded(key), index).at_line(row.line)?;
        }
        Ok(table)
    }

    /// Returns the new node's index.
    fn add_node(&mut self, name: &str, first_line: usize) -> u32 {
        self.nodes.push(NamedNode { name: name.to_owned(), first_line });
        self.nodes.len() as u32 - 1
    }

    fn add_key(&mut self, key: &[u8], node: u32) -> Result<()> {
        let earlier = self.owners.insert(key.into(), node);
        if earlier.is_some_and(|earlier| earlier != node) {
            bail!("`{}` was given another node above; keep one row", excerpt(&key_text(key)));
        }
        Ok(())
    }
}

fn node_name(cell: &[u8]) -> String {
    key_text(unguarded(cell.trim_ascii()))
}

/// Returns the columns of the key and of the node, if `row` is the header.
fn key_and_node(row: &Row) -> Option<(usize, usize)> {
    let node = NODE_HEADINGS.iter().find_map(|heading| row.column(heading))?;
    let names_a_key = |cell: &[u8]| cell.trim_ascii().to_ascii_lowercase().ends_with(b" key");
    Some((row.column("key").or_else(|| row.cells().position(names_a_key))?, node))
}
