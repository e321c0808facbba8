//! `table:path=FILE`: a placement that another program made, as rows of key and node.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::cluster::{Cluster, Transition};
use crate::error::{Context, Result, bail, error, unsupported};
use crate::hash::{KeyHash, standard};
use crate::input::decoded;
use crate::input::delimited::{self, Row, find_header};
use crate::limits;
use crate::memory::hash_table_bytes;
use crate::placement::{Lookup, NO_OWNER, Placement, Shape};
use crate::scheme::{Algorithm, ChangeFacts, Claims, Facts, Kind, Properties, Size};
use crate::spec::option;
use crate::text::{excerpt, key_text, unguarded};

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "table",
    summary: "a placement made by another program",
    options: &[option("path", "", "a CSV file with columns key and node, as `locate` writes it")],
    build: |options| {
        Ok(Arc::new(Listed(Arc::new(options.file("path", |path| Rows::read(path).in_file(path))?))))
    },
};

/// `Rows` holds what the file says: the nodes that it names, and the node of each key.
#[derive(Default)]
struct Rows {
    nodes: Vec<ListedNode>,
    /// Each key's node is given as an index into `nodes`.
    owners: HashMap<Box<[u8]>, u32>,
}

struct ListedNode {
    name: String,
    /// An error about the node points to the first line that names it.
    first_line: usize,
}

impl Rows {
    fn read(path: &Path) -> Result<Self> {
        // The header is sought before the rest is read, so that a huge wrong file is refused at once.
        let mut input = decoded(File::open(path)?);
        let mut text = Vec::new();
        input.by_ref().take(limits::LINE_BYTES).read_to_end(&mut text)?;
        let no_header = || error!("there is no header `key,node`; add one");
        let score = |row: &Row| key_and_node(row).map(|_| 1);
        let header =
            find_header(|separator| delimited::rows(&text, separator), score).ok_or_else(no_header)?;
        let (key_column, node_column) = key_and_node(&header.row).ok_or_else(no_header)?;
        input.read_to_end(&mut text)?;

        let mut rows = Self::default();
        let mut node_indices = HashMap::new();
        for row in delimited::rows(&text, header.separator).skip(header.titles + 1) {
            let (key, node) = match (row.cell(key_column), row.cell(node_column)) {
                (Some(key), Some(node)) if !node.is_empty() && row.width() <= header.row.width() => {
                    (key, node)
                }
                _ => {
                    let fix = "quote a key that holds the separator";
                    return Err(error!("the row must give one key and its node; {fix}").at_line(row.line));
                }
            };
            let name = key_text(unguarded(node.trim_ascii()));
            let index = *node_indices.entry(name).or_insert_with_key(|name| rows.add_node(name, row.line));
            rows.add_key(unguarded(key), index).at_line(row.line)?;
        }
        Ok(rows)
    }

    /// Returns the new node's index.
    fn add_node(&mut self, name: &str, first_line: usize) -> u32 {
        self.nodes.push(ListedNode { name: name.to_owned(), first_line });
        self.nodes.len() as u32 - 1
    }

    fn add_key(&mut self, key: &[u8], node: u32) -> Result<()> {
        let earlier = self.owners.insert(key.into(), node);
        if earlier.is_some_and(|earlier| earlier != node) {
            bail!("`{}` was given another node above; keep one row", excerpt(&key_text(key)));
        }
        Ok(())
    }

    /// Returns the cluster's index of each of the table's nodes.
    fn indices(&self, cluster: &Cluster) -> Result<Vec<u32>> {
        let by_name: HashMap<&str, u32> = cluster.live().map(|(index, node)| (&*node.name, index)).collect();
        let mut indices = Vec::new();
        for ListedNode { name, first_line } in &self.nodes {
            let Some(&index) = by_name.get(name.as_str()) else {
                let fix = "give a nodes file that lists it, up and with weight";
                bail!("line {first_line} of the table names the node `{}`; {fix}", excerpt(name));
            };
            indices.push(index);
        }
        Ok(indices)
    }
}

/// Returns the columns of the key and of the node, if `row` is the header.
fn key_and_node(row: &Row) -> Option<(usize, usize)> {
    Some((row.column("key")?, row.column("node")?))
}

struct Listed(Arc<Rows>);

impl Algorithm for Listed {
    /// It hashes nothing; the default hash at least shares its pass with other schemes.
    fn key_hash(&self) -> KeyHash {
        KeyHash::new(standard::XXH3)
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: false, weighted: false, order_free: true },
            advice_for_unowned_keys: Some(MUST_LIST_EVERY_KEY),
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        self.0.indices(cluster).map(drop)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let lookup = OnCluster { rows: self.0.clone(), indices: self.0.indices(cluster)? };
        Ok(Placement::new(self.key_hash(), Shape::OpaqueOnKeys(Box::new(lookup))))
    }

    fn facts(&self, _cluster: &Cluster) -> Facts {
        // The rows were read with the spec, and every placement shares them.
        Facts { size: Size::Lookup(0), share_law: None, pitfalls: Vec::new() }
    }

    fn change_facts(&self, _transition: &Transition) -> Result<ChangeFacts> {
        unsupported!("a table holds one placement, and says nothing of a change")
    }
}

const MUST_LIST_EVERY_KEY: &str =
    "the table must list every key of every trial; in trial t, {i} counts from t times `keys`";

struct OnCluster {
    rows: Arc<Rows>,
    indices: Vec<u32>,
}

impl Lookup<[u8]> for OnCluster {
    fn owner(&self, key: &[u8]) -> u32 {
        self.rows.owners.get(key).map_or(NO_OWNER, |&node| self.indices[node as usize])
    }

    /// This is our table of the file's rows, which says nothing of the program that made the file.
    fn bytes(&self) -> usize {
        let keys: usize = self.rows.owners.keys().map(|key| key.len()).sum();
        keys + hash_table_bytes::<(Box<[u8]>, u32)>(self.rows.owners.capacity()) + size_of_val(&*self.indices)
    }
}
