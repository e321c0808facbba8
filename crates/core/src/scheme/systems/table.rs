//! `table:path=FILE`: a placement that another program made, as rows of key and node.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use crate::cluster::{Cluster, Transition};
use crate::error::{Context, Result, bail, unsupported};
use crate::hash::{KeyHash, standard};
use crate::input::key_owners::{KeyOwners, NamedNode};
use crate::memory::hash_table_bytes;
use crate::placement::{Lookup, NO_OWNER, Placement, Shape};
use crate::scheme::{Algorithm, ChangeFacts, Claims, Facts, Kind, Properties, Size};
use crate::spec::option;
use crate::text::excerpt;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "table",
    summary: "a placement made by another program",
    options: &[option("path", "", "a CSV file with columns key and node, as `locate` writes it")],
    build: |options| Ok(Arc::new(Listed(Arc::new(options.file("path", |path| read(path).in_file(path))?)))),
};

fn read(path: &Path) -> Result<KeyOwners> {
    KeyOwners::read(File::open(path)?, |_| false)
}

/// Returns the cluster's index of each of the table's nodes.
fn indices(table: &KeyOwners, cluster: &Cluster) -> Result<Vec<u32>> {
    let by_name: HashMap<&str, u32> = cluster.live().map(|(index, node)| (&*node.name, index)).collect();
    let mut indices = Vec::new();
    for NamedNode { name, first_line } in &table.nodes {
        let Some(&index) = by_name.get(name.as_str()) else {
            let fix = "give a nodes file that lists it, up and with weight";
            bail!("line {first_line} of the table names the node `{}`; {fix}", excerpt(name));
        };
        indices.push(index);
    }
    Ok(indices)
}

struct Listed(Arc<KeyOwners>);

impl Algorithm for Listed {
    /// It hashes nothing; the default hash at least shares its pass with other schemes.
    fn key_hash(&self) -> KeyHash {
        KeyHash::new(standard::XXH3)
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: false, weighted: false, order_free: true },
            knows_only_listed_keys: true,
            advice_for_unowned_keys: Some(MUST_LIST_EVERY_KEY),
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        indices(&self.0, cluster).map(drop)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let lookup = OnCluster { rows: self.0.clone(), indices: indices(&self.0, cluster)? };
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
    rows: Arc<KeyOwners>,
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
