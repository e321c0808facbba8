//! `shardlab locate`

use std::ffi::OsString;

use clap::{ArgGroup, Args};
use serde_json::json;

use super::inputs::{KeyFlags, LayoutFlags};
use super::output::{self, Csv, Format};
use crate::error::Result;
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

    #[command(flatten)]
    layout: LayoutFlags,

    #[command(flatten)]
    keys: KeyFlags,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// Takes a key and the name of its owner.
type Visit<'a> = &'a mut dyn FnMut(&[u8], Option<&str>) -> Result<()>;

impl Locate {
    fn each_key(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.listed.iter().try_for_each(|key| visit(key.as_encoded_bytes()))?;
        self.keys.for_each(self.layout.trial(), visit)
    }

    pub fn execute(self) -> Result<()> {
        let (cluster, placement) = self.layout.place()?;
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
            let mut keys = Vec::new();
            self.each_key(|key| {
                keys.push(key.to_vec());
                Ok(())
            })?;
            output::tell("note", "this scheme's answer holds only if these are all the keys there are");
            keys.iter().zip(placement.locate_all(&keys)).try_for_each(|(key, owner)| report(key, owner))
        };
        match self.format {
            Format::Csv => {
                let mut csv = Csv::new(&["key", "node"])?;
                for_each(&mut |key, node| csv.row(&[key, node.unwrap_or_default().as_bytes()]))?;
                csv.finish()?;
            }
            Format::Table => {
                let mut rows = vec![vec!["key".to_owned(), "node".to_owned()]];
                for_each(&mut |key, node| {
                    rows.push(vec![key_text(key), node.unwrap_or("(none)").to_owned()]);
                    Ok(())
                })?;
                output::table(&rows, 2)?;
            }
            Format::Json => {
                let mut rows = Vec::new();
                for_each(&mut |key, node| {
                    rows.push(match str::from_utf8(key) {
                        Ok(key) => json!({ "key": key, "node": node }),
                        Err(_) => json!({ "key_hex": hex::encode(key), "node": node }),
                    });
                    Ok(())
                })?;
                output::json(&rows.into())?;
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
