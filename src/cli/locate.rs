//! `shardlab locate`

use std::ffi::OsString;

use clap::{ArgGroup, Args};
use serde::Serialize;

use super::copy_flags::CopyFlags;
use super::inputs::{ClusterFlags, after_changes};
use super::json;
use super::key_flags::KeyFlags;
use super::output::{self, Csv, Format, FormatFlag};
use crate::cluster::Change;
use crate::diagnose::KeyText;
use crate::error::Result;
use crate::memory;
use crate::placement::Shape;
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
  shardlab locate --config nutcracker.yml --pool sessions --change add:1 user:1
  shardlab locate --config ring.txt --scheme cassandra:rf=3 --all user:1")]
pub(super) struct Locate {
    /// The keys to look up
    #[arg(value_name = "KEY", group = "key_source")]
    listed: Vec<OsString>,

    /// Make a change first, such as add:1 or fail:NAME; may be repeated
    #[arg(long = "change", value_name = "CHANGE")]
    changes: Vec<String>,
    /// Also name each key's partition and all its replicas, the leader first
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    copies: CopyFlags,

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
    #[serde(flatten)]
    location: Location<'a>,
}

#[derive(Serialize)]
struct Location<'a> {
    node: Option<&'a str>,
    #[serde(flatten)]
    copies: Option<Copies<'a>>,
}

/// What `--all` adds.
#[derive(Serialize)]
struct Copies<'a> {
    /// A ring's ranges have no numbers.
    partition: Option<usize>,
    replicas: Vec<&'a str>,
}

impl<'a> Copies<'a> {
    fn new(deployment: &'a Deployment, key: &[u8], owner: Option<usize>, holders: &[u32]) -> Self {
        let placement = deployment.placement();
        if key.is_empty() && !placement.owns_the_empty_key() {
            return Self { partition: None, replicas: Vec::new() };
        }
        let is_numbered = matches!(placement.shape(), Shape::Table(_));
        let leader = owner.map(|owner| owner as u32);
        let nodes = leader.into_iter().chain(holders.iter().copied().filter(|&node| Some(node) != leader));
        Self {
            partition: placement.partition_of_hash(placement.hash_key(key)).filter(|_| is_numbered),
            replicas: nodes.filter_map(|node| deployment.name_of(node)).collect(),
        }
    }

    /// Spaces part the replicas, so a space in a name has a backslash before it.
    fn cells(&self) -> [String; 2] {
        let names =
            Vec::from_iter(self.replicas.iter().map(|name| name.replace('\\', "\\\\").replace(' ', "\\ ")));
        [self.partition.map(|number| number.to_string()).unwrap_or_default(), names.join(" ")]
    }
}

impl Locate {
    fn each_key(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.listed.iter().try_for_each(|key| visit(key.as_encoded_bytes()))?;
        self.keys.for_each(self.cluster.trial(), self.cluster.proxy(), visit)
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

    /// Gives `visit` each key with where it is, and returns how many keys no live node serves.
    /// `held` has the keys if they have been read already.
    fn each_location(
        &self,
        deployment: &Deployment,
        held: Option<Vec<Vec<u8>>>,
        mut visit: impl FnMut(&[u8], Location) -> Result<()>,
    ) -> Result<u64> {
        /// The copies of this many keys are found together.
        const BATCH: usize = 4096;
        let (placement, nodes, mut unserved) = (deployment.placement(), deployment.cluster().nodes(), 0);
        let mut report = |key: &[u8], owner: Option<usize>, holders: &[u32]| {
            placement.key_hash().check_key(key)?;
            let is_served = owner
                .is_some_and(|owner| nodes[owner].up || holders.iter().any(|&node| nodes[node as usize].up));
            unserved += u64::from(!is_served);
            let copies = self.shows_copies().then(|| Copies::new(deployment, key, owner, holders));
            visit(key, Location { node: owner.map(|owner| nodes[owner].name.as_str()), copies })
        };
        let mut report_all = |keys: &[Vec<u8>]| {
            let owners = placement.locate_all(keys);
            if !deployment.has_copies() {
                return keys.iter().zip(owners).try_for_each(|(key, owner)| report(key, owner, &[]));
            }
            let holders = deployment
                .holders_of_hashes(&Vec::from_iter(keys.iter().map(|key| placement.hash_key(key))))?;
            keys.iter()
                .zip(owners)
                .zip(holders.iter())
                .try_for_each(|((key, owner), nodes)| report(key, owner, nodes))
        };
        if let Some(keys) = held {
            report_all(&keys)?;
        } else if deployment.has_copies() {
            let mut batch = Vec::new();
            self.each_key(|key| {
                batch.push(key.to_vec());
                if batch.len() < BATCH { Ok(()) } else { report_all(&std::mem::take(&mut batch)) }
            })?;
            report_all(&batch)?;
        } else {
            self.each_key(|key| report(key, placement.locate(key), &[]))?;
        }
        Ok(unserved)
    }

    fn shows_copies(&self) -> bool {
        self.all || self.copies.is_given()
    }

    /// Prints every key, and returns how many no live node serves.
    fn print(&self, deployment: &Deployment, held: Option<Vec<Vec<u8>>>) -> Result<u64> {
        let header = &["key", "node", "partition", "replicas"][..if self.shows_copies() { 4 } else { 2 }];
        let unserved;
        match self.output.choose() {
            Format::Csv => {
                let mut csv = Csv::new(header)?;
                unserved = self.each_location(deployment, held, |key, Location { node, copies }| {
                    let node = node.unwrap_or("").as_bytes();
                    match copies.map(|copies| copies.cells()) {
                        Some([partition, replicas]) => {
                            csv.row(&[key, node, partition.as_bytes(), replicas.as_bytes()])
                        }
                        None => csv.row(&[key, node]),
                    }
                })?;
                csv.finish()?;
            }
            Format::Table => {
                let mut listing = output::Listing::new(header);
                unserved = self.each_location(deployment, held, |key, Location { node, copies }| {
                    let mut row = vec![key_text(key), node.unwrap_or("(none)").to_owned()];
                    row.extend(copies.into_iter().flat_map(|copies| copies.cells()));
                    listing.row(row)
                })?;
                listing.finish()?;
            }
            Format::Json => {
                let mut rows = json::Rows::new();
                unserved = self.each_location(deployment, held, |key, location| {
                    rows.push(&Row { key: KeyText(key), location })
                })?;
                rows.finish()?;
            }
        }
        Ok(unserved)
    }

    pub fn execute(self) -> Result<()> {
        let (start, trial) = (self.copies.apply(self.cluster.deployment()?)?, self.cluster.trial());
        start.placement().check_places_keys()?;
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
        let unserved = self.print(&deployment, held)?;
        if unserved > 0 {
            output::tell(
                "warning",
                format_args!("no live node is sure to serve {}", counted(unserved, "key")),
            );
        }
        Ok(())
    }
}
