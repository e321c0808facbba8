//! `shardlab locate`

use std::ffi::OsString;

use clap::{ArgGroup, Args};
use serde::Serialize;

use super::inputs::{ClusterFlags, after_changes};
use super::json;
use super::key_flags::KeyFlags;
use super::output::{self, Csv, Format, FormatFlag};
use crate::cluster::Change;
use crate::diagnose::KeyText;
use crate::error::Result;
use crate::memory;
use crate::probe::Probe;
use crate::scheme::Deployment;
use crate::text::{counted, key_text};
use crate::workload::Workload;

/// Name the node that owns each key
#[derive(Args)]
#[command(group = ArgGroup::new("key_source").required(true))]
#[command(after_help = "Examples:
  shardlab locate --scheme ring:vnodes=100 --nodes 5 user:1 user:2
  shardlab locate --scheme slots --nodes nodes.csv --keys keys.txt --format csv
  shardlab locate --config nutcracker.yml --pool sessions --change add:1 user:1")]
pub(super) struct Locate {
    /// The keys to look up
    #[arg(value_name = "KEY", group = "key_source")]
    listed: Vec<OsString>,

    /// Make a change first, such as add:1 or fail:NAME; may be repeated
    #[arg(long = "change", value_name = "CHANGE")]
    changes: Vec<String>,
    #[command(flatten)]
    cluster: ClusterFlags,

    #[command(flatten)]
    keys: KeyFlags,

    #[command(flatten)]
    output: FormatFlag,
}

/// One row of the JSON.
#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    key: KeyText<'a>,
    node: Option<&'a str>,
}

impl Locate {
    fn each_key(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.listed.iter().try_for_each(|key| visit(key.as_encoded_bytes()))?;
        self.keys.for_each(self.cluster.trial(), visit)
    }

    /// Returns all the keys, or refuses them as soon as they are known not to fit in memory.
    fn all_keys(&self) -> Result<Vec<Vec<u8>>> {
        /// It takes this much to hold a key and to place it, beyond its text.
        const BYTES_PER_KEY: u64 = 150;
        let available = memory::available();
        memory::check(self.keys.generated_count() * BYTES_PER_KEY, available, "use fewer keys")?;
        let (mut keys, mut needed) = (Vec::new(), 0);
        self.each_key(|key| {
            keys.push(key.to_vec());
            needed += key.len() as u64 + BYTES_PER_KEY;
            memory::check(needed, available, "use fewer keys")
        })?;
        Ok(keys)
    }

    /// Gives `visit` each key with the name of its owner, and returns how many have no live one.
    /// `held` has the keys if they have been read already.
    fn each_owner(
        &self,
        deployment: &Deployment,
        held: Option<Vec<Vec<u8>>>,
        mut visit: impl FnMut(&[u8], Option<&str>) -> Result<()>,
    ) -> Result<u64> {
        let (placement, mut unserved) = (deployment.placement(), 0);
        let mut report = |key: &[u8], owner: Option<usize>| {
            let node = owner.map(|index| &deployment.cluster().nodes()[index]);
            unserved += u64::from(node.is_none_or(|node| !node.up));
            visit(key, node.map(|node| node.name.as_str()))
        };
        if let Some(keys) = held {
            for (key, owner) in keys.iter().zip(placement.locate_all(&keys)) {
                report(key, owner)?;
            }
        } else {
            self.each_key(|key| report(key, placement.locate(key)))?;
        }
        Ok(unserved)
    }

    pub fn execute(self) -> Result<()> {
        let (start, trial) = (self.cluster.deployment()?, self.cluster.trial());
        let mut changes = self.changes.iter().filter_map(|text| text.parse::<Change>().ok());
        let needs_busiest = changes.any(|change| change.names_the_busiest(start.cluster()));
        let needs_all_keys = start.placement().needs_all_keys();
        let held = (needs_busiest || needs_all_keys).then(|| self.all_keys()).transpose()?;
        if needs_all_keys {
            output::tell("note", "this scheme's answer holds only if these are all the keys there are");
        }
        let deployment = match held.as_ref().filter(|_| needs_busiest) {
            Some(keys) => {
                let workload = Workload::from_counts(keys.iter().map(|key| (key, 1, 0)))?;
                after_changes(start, &self.changes, &Probe::new(&workload, trial))?
            }
            None => after_changes(start, &self.changes, &Probe::without_keys(trial))?,
        };
        let unserved;
        match self.output.choose() {
            Format::Csv => {
                let mut csv = Csv::new(&["key", "node"])?;
                unserved = self.each_owner(&deployment, held, |key, node| {
                    csv.row(&[key, node.unwrap_or("").as_bytes()])
                })?;
                csv.finish()?;
            }
            Format::Table => {
                let mut listing = output::Listing::new(&["key", "node"]);
                unserved = self.each_owner(&deployment, held, |key, node| {
                    listing.row(vec![key_text(key), node.unwrap_or("(none)").to_owned()])
                })?;
                listing.finish()?;
            }
            Format::Json => {
                let mut rows = json::Rows::new();
                unserved = self
                    .each_owner(&deployment, held, |key, node| rows.push(&Row { key: KeyText(key), node }))?;
                rows.finish()?;
            }
        }
        if unserved > 0 {
            output::tell(
                "warning",
                format_args!("no live node is sure to serve {}", counted(unserved, "key")),
            );
        }
        Ok(())
    }
}
