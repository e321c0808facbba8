//! `shardlab diff`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args};
use shardlab_core::error::Result;
use shardlab_diagnose::Difference;
use shardlab_diagnose::ask::{self, Match};
use shardlab_diagnose::show::owner_name;

use super::flags::{ClusterFlags, CopyFlags, KeyFlags};
use super::front::Front;
use super::output::{self, Format, FormatFlag};
use super::{answer, values};

/// Show what a change moves, between which nodes, and why if that is more than it must
#[derive(Args)]
#[command(group = ArgGroup::new("after").required(true).multiple(true), group = ArgGroup::new("key_source"))]
#[command(after_help = "Examples:
  shardlab diff --config nodes.txt --keys keys.txt --change add:1
  shardlab diff --config nutcracker.yml --to-scheme redis-cluster --keys keys.txt --list
  shardlab diff --config nodes.txt --change add:2 --change remove:first --steps --format markdown
  shardlab diff --config old.yml --to-config new.yml --match position
  shardlab diff --scheme pymemcache --to-scheme dalli --nodes servers.txt
  shardlab diff --scheme ring --nodes 12 --to-nodes 13 --max-moved 10%
  shardlab diff --config ring.txt --scheme cassandra:rf=3 --change fail-zone:rack1")]
pub(super) struct Diff {
    /// A change such as add:1, remove:NAME or fail:NAME; may be repeated
    #[arg(long = "change", value_name = "CHANGE", group = "after")]
    changes: Vec<String>,
    /// The scheme afterwards [default: a --scheme beside --config, or else that of --to-config]
    #[arg(long, value_name = "SPEC", group = "after")]
    to_scheme: Option<String>,
    /// The nodes afterwards
    #[arg(long, value_name = "COUNT|FILE", group = "after", allow_negative_numbers = true)]
    to_nodes: Option<String>,
    /// The config afterwards
    #[arg(long, value_name = "FILE", group = "after", conflicts_with = "to_nodes")]
    to_config: Option<PathBuf>,
    /// Which pool of --to-config [default: that of --pool]
    #[arg(long, value_name = "NAME", requires = "to_config")]
    to_pool: Option<String>,
    /// Which nodes of --to-nodes or --to-config are the same as those before, and so have their data
    #[arg(long = "match", value_name = "name|position|alias", ignore_case = true)]
    #[arg(value_parser = values::one_of(&[("name", Match::Name), ("position", Match::Position), ("alias", Match::Alias)]))]
    #[arg(default_value = "name", hide_possible_values = true)]
    match_by: Match,
    /// Exit with status 1 if more than this share of any measure moves, such as 0.1 or 10%
    #[arg(long, value_name = "X", value_parser = values::share)]
    max_moved: Option<f64>,
    /// Exit with status 1 if more than this share has no live owner or no quorum, such as 1% [default: 0 beside another limit]
    #[arg(long, value_name = "X", value_parser = values::share)]
    max_unserved: Option<f64>,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    copies: CopyFlags,
    #[command(flatten)]
    keys: KeyFlags,
    #[command(flatten)]
    output: FormatFlag,
    /// Print the keys that move
    #[arg(long, requires = "key_source")]
    list: bool,
    /// Print a row for each --change, with the total moved and the worst step; a --to-… flag is the first step
    #[arg(long, conflicts_with = "list")]
    steps: bool,
    /// Also write the answer as a page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Diff {
    pub fn execute(self, front: &Front) -> Result<ExitCode> {
        let page = self.html.as_deref();
        answer::check_page(page)?;
        let work = front.work("comparing");
        let request = ask::Diff {
            subject: self.copies.of(self.cluster),
            keys: self.keys.keys(&work)?,
            to_scheme: self.to_scheme,
            to_nodes: self.to_nodes,
            to_config: self.to_config,
            to_pool: self.to_pool,
            match_by: self.match_by,
            changes: self.changes,
            steps: self.steps,
            list: self.list,
            max_moved: self.max_moved,
            max_unserved: self.max_unserved,
        };
        let compared = work.run(|| request.answer())?;
        if self.list && matches!(self.output.format, Format::Table | Format::Markdown) {
            return answer::print_with(&compared, self.output, page, || {
                print_keys(&compared.body.difference, self.output)
            });
        }
        front.give(&compared, self.output, page)
    }
}

fn print_keys(difference: &Difference, flags: FormatFlag) -> Result<()> {
    output::listing(flags.format, &["key", "from", "to"], |listing| {
        difference.moved_keys().try_for_each(|moved| {
            listing.row(vec![flags.cell_of(moved.key), owner_name(moved.from), owner_name(moved.to)])
        })
    })
}
