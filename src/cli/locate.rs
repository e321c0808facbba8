//! `shardlab locate`

use std::ffi::OsString;
use std::io::{self, IsTerminal};

use clap::{ArgGroup, Args};
use shardlab_core::error::Result;
use shardlab_diagnose::ask::{self, Locations, Notice, Replicas};

use super::flags::{ClusterFlags, CopyFlags, KeyFlags};
use super::json;
use super::output::{self, Format, FormatFlag};
use super::progress::Work;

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

impl Locate {
    pub fn request(self, work: &Work) -> Result<ask::Locate> {
        Ok(ask::Locate {
            subject: self.copies.of(self.cluster),
            listed: self.listed.into_iter().map(OsString::into_encoded_bytes).collect(),
            keys: self.keys.keys(work)?,
            changes: self.changes,
            all: self.all,
        })
    }

    pub fn execute(self) -> Result<()> {
        let work = Work::new("locating");
        if io::stdout().is_terminal() {
            work.hide();
        }
        let flags = self.output;
        let request = self.request(&work)?;
        let answer = request.answer()?;
        output::tell_all(&answer.notices);
        output::tell_all(&work.run(|| print(&answer.body, flags))?);
        Ok(())
    }
}

fn print(locations: &Locations, flags: FormatFlag) -> Result<Vec<Notice>> {
    let header = &["key", "node", "partition", "replicas"][..if locations.have_replicas() { 4 } else { 2 }];
    match flags.format {
        Format::Csv => output::csv(|csv| {
            csv.row(header)?;
            locations.for_each(|location| {
                let node = location.node.unwrap_or("").as_bytes();
                match location.replicas.as_ref().map(cells_of) {
                    Some([partition, replicas]) => {
                        csv.row(&[location.key(), node, partition.as_bytes(), replicas.as_bytes()])
                    }
                    None => csv.row(&[location.key(), node]),
                }
            })
        }),
        Format::Table | Format::Markdown => output::listing(flags.format, header, |listing| {
            locations.for_each(|location| {
                let mut row =
                    vec![flags.cell_of(location.key()), location.node.unwrap_or("(none)").to_owned()];
                row.extend(location.replicas.as_ref().map(cells_of).into_iter().flatten());
                listing.row(row)
            })
        }),
        Format::Json => {
            let mut rows = json::Rows::new();
            let notices = locations.for_each(|location| rows.push(&location))?;
            rows.finish().map(|()| notices)
        }
    }
}

/// Spaces part the replicas, so a space in a name has a backslash before it.
fn cells_of(replicas: &Replicas) -> [String; 2] {
    let names: Vec<String> =
        replicas.nodes.iter().map(|name| name.replace('\\', "\\\\").replace(' ', "\\ ")).collect();
    [replicas.partition.map(|number| number.to_string()).unwrap_or_default(), names.join(" ")]
}
