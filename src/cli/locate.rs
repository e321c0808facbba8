//! `shardlab locate`

use std::ffi::OsString;

use clap::{ArgGroup, Args};
use serde_json::json;

use super::inputs::LayoutFlags;
use super::key_flags::KeyFlags;
use super::output::{self, Csv, Format, FormatFlag};
use crate::diagnose::Layout;
use crate::error::Result;
use crate::memory;
use crate::text::{counted, key_text};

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
    layout: LayoutFlags,

    #[command(flatten)]
    keys: KeyFlags,

    #[command(flatten)]
    output: FormatFlag,
}

/// Takes a key and the name of its owner.
type Visit<'a> = &'a mut dyn FnMut(&[u8], Option<&str>) -> Result<()>;

impl Locate {
    fn each_key(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.listed.iter().try_for_each(|key| visit(key.as_encoded_bytes()))?;
        self.keys.for_each(self.layout.trial(), visit)
    }

    /// Refused as soon as they are known not to fit.
    fn all_keys(&self) -> Result<Vec<Vec<u8>>> {
        /// To hold a key beyond its text, and to place it.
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

    pub fn execute(self) -> Result<()> {
        let layout = self.layout.layout()?;
        let Layout { cluster, placement, .. } =
            self.layout.changed(&layout, &self.changes, None)?.unwrap_or(layout);
        let mut unserved = 0;
        let mut for_each = |visit: Visit| {
            let mut report = |key: &[u8], owner: Option<usize>| {
                let node = owner.map(|index| &cluster.nodes()[index]);
                unserved += u64::from(node.is_none_or(|node| !node.up));
                visit(key, node.map(|node| node.name.as_str()))
            };
            if !placement.needs_all_keys() {
                return self.each_key(|key| report(key, placement.locate(key)));
            }
            let keys = self.all_keys()?;
            output::tell("note", "this scheme's answer holds only if these are all the keys there are");
            keys.iter().zip(placement.locate_all(&keys)).try_for_each(|(key, owner)| report(key, owner))
        };
        match self.output.format {
            Format::Csv => {
                let mut csv = Csv::new(&["key", "node"])?;
                for_each(&mut |key, node| csv.row(&[key, node.unwrap_or_default().as_bytes()]))?;
                csv.finish()?;
            }
            Format::Table => {
                let mut listing = output::Listing::new(&["key", "node"]);
                for_each(&mut |key, node| {
                    listing.row(vec![key_text(key), node.unwrap_or("(none)").to_owned()])
                })?;
                listing.finish()?;
            }
            Format::Json => {
                let mut rows = output::JsonRows::new();
                for_each(&mut |key, node| rows.push(&output::with_key(key, json!({ "node": node }))))?;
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
