//! `shardlab diff`

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use serde_json::{Value, json};

use super::gate;
use super::inputs::{LayoutFlags, Source, warn_of_dropped_options};
use super::key_flags::{KeyFlags, Keys};
use super::output::{self, Csv, Format, FormatFlag};
use crate::diagnose::{Difference, Layout, Moved, Sample};
use crate::error::{Context, Result, bail};
use crate::report::TextTable;
use crate::text::{counted, excerpt, key_text, percent, ratio};
use crate::workload::Measure;

/// Flows in the table; CSV and JSON have all.
const MOST_FLOWS: usize = 30;

/// Show what a change moves: how many keys, requests and bytes, and between which nodes
#[derive(Args)]
#[command(group = ArgGroup::new("after").required(true).multiple(true), group = ArgGroup::new("key_source"))]
#[command(after_help = "Examples:
  shardlab diff --config nodes.txt --keys keys.txt --change add:1
  shardlab diff --config nutcracker.yml --to-scheme redis-cluster --keys keys.txt --list
  shardlab diff --scheme ring --nodes 12 --to-nodes 13 --max-moved 10%")]
pub(super) struct Diff {
    /// A change such as add:1, remove:NAME or fail:NAME; may be repeated
    #[arg(long = "change", value_name = "CHANGE", group = "after")]
    changes: Vec<String>,
    /// The scheme afterwards
    #[arg(long, value_name = "SPEC", group = "after")]
    to_scheme: Option<String>,
    /// The nodes afterwards; nodes are the same if their names are
    #[arg(long, value_name = "COUNT|FILE", group = "after", allow_negative_numbers = true)]
    to_nodes: Option<String>,
    /// The config afterwards
    #[arg(long, value_name = "FILE", group = "after", conflicts_with = "to_nodes")]
    to_config: Option<PathBuf>,
    /// Which pool of --to-config [default: that of --pool]
    #[arg(long, value_name = "NAME", requires = "to_config")]
    to_pool: Option<String>,
    /// Exit with status 1 if more than this share of any measure moves, such as 0.1 or 10%
    #[arg(long, value_name = "X", value_parser = gate::share)]
    max_moved: Option<f64>,
    #[command(flatten)]
    layout: LayoutFlags,
    #[command(flatten)]
    keys: KeyFlags,
    #[command(flatten)]
    output: FormatFlag,
    /// Print the keys that move
    #[arg(long, requires = "key_source")]
    list: bool,
}

impl Diff {
    pub fn execute(self) -> Result<()> {
        let (before, trial) = (self.layout.layout()?, self.layout.trial());
        let target = self.target(&before)?;
        let mut keys = self.keys.load(trial)?;
        let changed = self.layout.changed(
            target.as_ref().unwrap_or(&before),
            &self.changes,
            keys.as_ref().map(|keys| &keys.sample),
        )?;
        let Some(after) = changed.or(target) else {
            bail!("give --change, --to-scheme, --to-nodes or --to-config")
        };

        let mut difference = Difference::new(&before, &after, keys.as_ref().map(|keys| &keys.sample))?;
        if difference.movements.is_empty() {
            output::tell(
                "note",
                "these layouts can be compared only key by key, so generated keys stand in; give --keys for your own",
            );
            let stand_in = keys.insert(Keys::generated(&"uniform".parse()?, trial)?);
            difference = Difference::new(&before, &after, Some(&stand_in.sample))?;
        }
        after.caveats.iter().for_each(|caveat| output::tell("note", caveat));
        if !difference.shares_a_name() {
            output::tell("warning", "no node has the same name before and after, so everything moves");
        }

        if self.max_moved.is_some() {
            gate::warn_of_unserved(difference.movements.iter().map(|moved| moved.movement.unserved));
        }
        let breach = self
            .max_moved
            .zip(difference.highest_moved())
            .filter(|(limit, found)| gate::exceeds(found.1, *limit));
        let breach = breach.map(|(limit, (measure, moved))| {
            format!("{} of the {measure} would move, above --max-moved {}", percent(moved), percent(limit))
        });
        gate::conclude(self.print(&difference, keys.as_ref()), breach)
    }

    /// The layout that the `--to-…` flags name.
    fn target(&self, before: &Layout) -> Result<Option<Layout>> {
        let scheme = self.to_scheme.as_deref().map(str::parse).transpose().at("--to-scheme")?;
        let source = match (&self.to_config, &self.to_nodes) {
            (Some(path), _) => {
                Source::from_config(path, self.to_pool.as_deref().or(self.layout.pool.as_deref()))?
            }
            (None, Some(nodes)) => Source::from_nodes("--to-nodes", nodes, self.layout.trial())?,
            (None, None) if scheme.is_none() => return Ok(None),
            (None, None) => {
                Source { scheme: None, cluster: before.cluster.clone(), origin: "--to-scheme".into() }
            }
        };
        let configured = source.scheme.as_ref().or(self.layout.has_config().then_some(&before.scheme));
        warn_of_dropped_options("--to-scheme", scheme.as_ref(), configured);
        let scheme = scheme.or(source.scheme).unwrap_or_else(|| before.scheme.clone());
        before.turned_into(scheme, source.cluster).map(Some).at(source.origin)
    }

    fn print(&self, difference: &Difference, keys: Option<&Keys>) -> Result<()> {
        let columns = Keys::columns(
            keys,
            difference.movements.iter().enumerate().map(|(at, moved)| (moved.measure, (at, moved))),
        );
        let listed = keys.filter(|_| self.list).map(|keys| moving_keys(difference, &keys.sample));
        match (self.output.format, listed) {
            (Format::Table, None) => print_tables(difference, &self.changes, keys),
            (Format::Table, Some(mut listed)) => {
                let mut listing = output::Listing::new(&["key", "from", "to"]);
                listed.try_for_each(|(key, [from, to])| {
                    listing.row(vec![key_text(key), shown(from), shown(to)])
                })?;
                listing.finish()
            }
            (Format::Csv, None) => print_csv(difference, &columns),
            (Format::Csv, Some(mut listed)) => {
                let mut csv = Csv::new(&["key", "from", "to"])?;
                listed.try_for_each(|(key, [from, to])| {
                    csv.row(&[key, from.unwrap_or("").as_bytes(), to.unwrap_or("").as_bytes()])
                })?;
                csv.finish()
            }
            (Format::Json, listed) => {
                let row =
                    |(key, [from, to]): (_, Owners)| output::with_key(key, json!({ "from": from, "to": to }));
                let listed = listed.map(|listed| json!({ "keys": Value::from_iter(listed.map(row)) }));
                output::json(&output::joined(as_json(difference, &columns, keys), listed.unwrap_or_default()))
            }
        }
    }
}

/// The names of the owner before and the owner after.
type Owners<'a> = [Option<&'a str>; 2];
/// A measure, its place in each flow, and its totals.
type Column<'a> = (Measure, (usize, &'a Moved));

fn owners<'a>(difference: &Difference<'a>, (from, to): (u32, u32)) -> Owners<'a> {
    [difference.before.name_of(from), difference.after.name_of(to)]
}

fn shown(owner: Option<&str>) -> String {
    excerpt(owner.unwrap_or("(none)"))
}

fn moving_keys<'a>(
    difference: &'a Difference,
    sample: &'a Sample,
) -> impl Iterator<Item = (&'a [u8], Owners<'a>)> {
    difference.moving_keys().map(|(key, from, to)| (sample.keys.key(key), owners(difference, (from, to))))
}

fn print_tables(difference: &Difference, changes: &[String], keys: Option<&Keys>) -> Result<()> {
    let by = if changes.is_empty() { String::new() } else { format!(", by {}", changes.join(", then ")) };
    output::paragraph("", format_args!("From {} to {}{by}", difference.before, difference.after))?;
    keys.iter().flat_map(|keys| keys.describe()).try_for_each(|line| output::paragraph("", line))?;

    let has_unserved = difference.movements.iter().any(|moved| moved.movement.unserved > 0.0);
    let headings = ["measure", "moved", "share", "ideal", "needless", "max/mean after", "unserved"];
    let width = headings.len() - usize::from(!has_unserved);
    let row = |moved: &Moved| {
        let found = moved.movement;
        let [share, ideal, needless, unserved] =
            [found.moved, found.ideal, found.needless, found.unserved].map(percent);
        let amount = if moved.are_shares { String::new() } else { moved.quantity(moved.moved).to_string() };
        [moved.measure.to_string(), amount, share, ideal, needless, ratio(found.max_mean), unserved][..width]
            .to_vec()
    };
    output::captioned(&TextTable::new(
        "What moves",
        &headings[..width],
        1,
        difference.movements.iter().map(row).collect(),
    ))?;
    if difference.movements.iter().any(|moved| moved.measure == Measure::Requests) {
        output::paragraph("", "In a cache, the requests that move miss until their keys are fetched again.")?;
    }

    let mut flows: Vec<_> = difference.flows.iter().collect();
    let mut caption = "Flows".to_owned();
    if flows.len() > MOST_FLOWS {
        caption = format!(
            "The {MOST_FLOWS} largest of {}; --format csv lists all",
            counted(flows.len() as u64, "flow")
        );
        flows.sort_by_key(|flow| std::cmp::Reverse(flow.1.last()));
    }
    let row = |&(&pair, amounts): &(_, &Vec<_>)| {
        let amounts = difference
            .movements
            .iter()
            .zip(amounts)
            .map(|(moved, &amount)| moved.quantity(amount).to_string());
        owners(difference, pair).map(shown).into_iter().chain(amounts).collect()
    };
    let headings = Vec::from_iter(
        ["from", "to"].into_iter().chain(difference.movements.iter().map(|moved| moved.measure.name())),
    );
    let table = TextTable::new(caption, &headings, 2, flows.iter().take(MOST_FLOWS).map(row).collect());
    if flows.is_empty() { Ok(()) } else { output::captioned(&table) }
}

fn print_csv(difference: &Difference, columns: &[Column]) -> Result<()> {
    let mut csv = Csv::new(&Vec::from_iter(
        ["from", "to"].into_iter().chain(columns.iter().map(|column| column.0.name())),
    ))?;
    for (&pair, amounts) in &difference.flows {
        let amounts = columns.iter().map(|&(_, (at, moved))| moved.quantity(amounts[at]).exact());
        csv.row(&Vec::from_iter(
            owners(difference, pair).map(|name| name.unwrap_or("").to_owned()).into_iter().chain(amounts),
        ))?;
    }
    csv.finish()
}

fn as_json(difference: &Difference, columns: &[Column], keys: Option<&Keys>) -> Value {
    let by_measure = |value: &dyn Fn(usize, &Moved) -> Value| -> Value {
        columns.iter().map(|&(measure, (at, moved))| (measure.name(), value(at, moved))).collect()
    };
    let flow = |(&pair, amounts): (_, &Vec<_>)| {
        let [from, to] = owners(difference, pair);
        output::joined(
            json!({ "from": from, "to": to }),
            by_measure(&|at, moved| json!(moved.quantity(amounts[at]))),
        )
    };
    json!({
        "scheme": difference.before.scheme.to_string(),
        "to_scheme": difference.after.scheme.to_string(),
        "input": keys.map(Keys::as_json),
        "total": by_measure(&|_, moved| json!(moved.quantity(moved.total))),
        "moved": by_measure(&|_, moved| moved.movement.moved.into()),
        "needless": by_measure(&|_, moved| moved.movement.needless.into()),
        "ideal": difference.ideal,
        "unserved": by_measure(&|_, moved| moved.movement.unserved.into()),
        "max_mean": by_measure(&|_, moved| moved.movement.max_mean.into()),
        "flows": Value::from_iter(difference.flows.iter().map(flow)),
    })
}
