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
use crate::limits;
use crate::placement::{Lookup, NO_OWNER, Placement, Shape};
use crate::scheme::{Algorithm, Claims, Kind};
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

/// Title rows may stand above the header, but not without end.
const HEADER_WITHIN_ROWS: usize = 10;

#[derive(Default)]
struct Rows {
    /// Each node's name, and the line that first gives it.
    nodes: Vec<(String, u64)>,
    /// An index into `nodes`.
    owners: HashMap<Box<[u8]>, u32>,
}

fn records(input: impl Read, separator: u8) -> impl Iterator<Item = Result<csv::ByteRecord>> {
    let reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(input);
    reader.into_byte_records().map(|record| record.map_err(|cause| error!("{cause}")))
}

impl Rows {
    fn read(path: &Path) -> Result<Self> {
        let mut input = decoded(File::open(path)?);
        let mut top = Vec::new();
        input.by_ref().take(limits::LINE_BYTES).read_to_end(&mut top)?;
        let Some((separator, titles, [key, node, width])) = b",;\t|".iter().find_map(|&separator| {
            records(&top[..], separator).take(HEADER_WITHIN_ROWS).flatten().enumerate().find_map(
                |(titles, record)| {
                    let column = |name: &str| {
                        record.iter().position(|cell| cell.trim_ascii().eq_ignore_ascii_case(name.as_bytes()))
                    };
                    Some((separator, titles, [column("key")?, column("node")?, record.len()]))
                },
            )
        }) else {
            bail!("there is no header `key,node`; add one");
        };
        let records = records(top.as_slice().chain(input), separator).skip(titles + 1);

        let (mut rows, mut numbers) = (Self::default(), HashMap::new());
        for record in records {
            let record = record?;
            let line = record.position().map_or(0, csv::Position::line);
            match (record.get(key), record.get(node).filter(|node| !node.is_empty() && record.len() <= width))
            {
                (Some(key), Some(node)) => {
                    rows.add(unguarded(key), key_text(unguarded(node.trim_ascii())), line, &mut numbers)?
                }
                _ if record.iter().all(|cell| cell.trim_ascii().is_empty()) => {}
                _ => {
                    return Err(error!(
                        "the row must give one key and its node; quote a key that holds the separator"
                    )
                    .at_line(line));
                }
            }
        }
        Ok(rows)
    }

    fn add(&mut self, key: &[u8], node: String, line: u64, numbers: &mut HashMap<String, u32>) -> Result<()> {
        let number = *numbers.entry(node).or_insert_with_key(|name| {
            self.nodes.push((name.clone(), line));
            self.nodes.len() as u32 - 1
        });
        match self.owners.insert(key.into(), number) {
            Some(earlier) if earlier != number => {
                Err(error!("`{}` was given another node above; keep one row", excerpt(&key_text(key)))
                    .at_line(line))
            }
            _ => Ok(()),
        }
    }

    /// The cluster's index of each of the table's nodes.
    fn indices(&self, cluster: &Cluster) -> Result<Vec<u32>> {
        let by_name: HashMap<&str, u32> = cluster.live().map(|(index, node)| (&*node.name, index)).collect();
        let index = |(name, line): &(String, u64)| {
            let fix = "give a nodes file that lists it, up and with weight";
            by_name
                .get(&**name)
                .copied()
                .ok_or_else(|| error!("line {line} of the table names the node `{}`; {fix}", excerpt(name)))
        };
        self.nodes.iter().map(index).collect()
    }
}

struct Listed(Arc<Rows>);

impl Algorithm for Listed {
    /// It hashes nothing; the default hash at least shares its pass with other schemes.
    fn key_hash(&self) -> KeyHash {
        KeyHash::new(standard::XXH3)
    }

    fn claims(&self) -> Claims {
        Claims { order_free: true, ..Claims::default() }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        self.0.indices(cluster).map(drop)
    }

    fn check_after(&self, _transition: &Transition) -> Result<()> {
        unsupported!("a table holds one placement, and says nothing of a change")
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let lookup = OnCluster { rows: self.0.clone(), indices: self.0.indices(cluster)? };
        Ok(Placement::new(self.key_hash(), Shape::OpaqueOnKeys(Box::new(lookup))))
    }

    fn unowned_is_an_error(&self) -> Option<&'static str> {
        Some("the table must list every key of every trial; in trial t, {i} counts from t times `keys`")
    }
}

struct OnCluster {
    rows: Arc<Rows>,
    indices: Vec<u32>,
}

impl Lookup<[u8]> for OnCluster {
    fn owner(&self, key: &[u8]) -> u32 {
        self.rows.owners.get(key).map_or(NO_OWNER, |&node| self.indices[node as usize])
    }

    /// The table's own content, which says nothing of the program that made it.
    fn bytes(&self) -> usize {
        self.rows.owners.keys().map(|key| key.len() + size_of::<u32>()).sum()
    }
}
