//! `shardlab diff`

use std::collections::HashSet;
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use serde::{Serialize, Serializer};

use super::gate::Gates;
use super::inputs::{ClusterFlags, Source, after_changes, warn_of_dropped_options};
use super::key_flags::{self, KeyFlags, Keys, WithInput};
use super::output::{self, Csv, Format, FormatFlag};
use super::progress::{while_printing, while_working};
use super::{gate, json};
use crate::cluster::Cluster;
use crate::diagnose::{Difference, Flow, Quantity};
use crate::error::{Context, Result};
use crate::probe::Probe;
use crate::report::TextTable;
use crate::scheme::{Deployment, Scheme};
use crate::text::{counted, excerpt, key_text, percent, ratio};
use crate::workload::Measure;

/// The table shows at most this many flows. CSV and JSON have them all.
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
    /// The scheme afterwards [default: a --scheme beside --config, or else that of --to-config]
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
    /// Exit with status 1 if more than this share has no live owner, such as 0 or 1%
    #[arg(long, value_name = "X", value_parser = gate::share)]
    max_unserved: Option<f64>,
    #[command(flatten)]
    cluster: ClusterFlags,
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
        let (before, trial) = (self.start()?, self.cluster.trial());
        let target = self.target(&before)?;
        let mut keys = self.keys.load()?;
        let has_own_keys = keys.is_some();
        let probe = key_flags::probe(keys.as_ref(), trial);
        let after = after_changes(target, &self.changes, &probe)?;

        let unseen_change = unseen_change(&before, &after, &probe)?;
        let mut difference = while_working("comparing", || probe.diff(&before, &after))?;
        if difference.flows.measures().is_empty() {
            let why = match difference.moved.get(Measure::Space) {
                Some(_) => "the hash space has too many flows to list",
                None => "these layouts can be compared only key by key",
            };
            output::tell("note", format_args!("{why}, so generated keys stand in; give --keys for your own"));
            keys = Some(Keys::of_workload("uniform".parse()?)?);
            difference =
                while_working("comparing", || key_flags::probe(keys.as_ref(), trial).diff(&before, &after))?;
        }
        for caveat in after.caveats() {
            output::tell("note", caveat);
        }
        if !share_a_name(before.cluster(), after.cluster()) {
            output::tell("warning", "no node has the same name before and after, so everything moves");
        }

        let mut gates = self.gates(&difference, has_own_keys);
        match unseen_change {
            Some(why) if self.max_moved.is_some() => {
                gates.blind_spot = Some(format!("--max-moved cannot judge this: {why}"))
            }
            Some(why) => output::tell("warning", why),
            None => {}
        }
        let by = if self.changes.is_empty() {
            String::new()
        } else {
            format!(", by {}", self.changes.join(", then "))
        };
        let title = format!("From {before} to {after}{by}");
        gates.conclude(while_printing(|| self.print(&title, &difference, keys.as_ref())))
    }

    fn to_scheme(&self) -> Result<Option<Scheme>> {
        self.to_scheme.as_deref().map(str::parse).transpose().at("--to-scheme")
    }

    /// Returns the deployment before the change. If either side numbers its nodes, both do, so that they match.
    fn start(&self) -> Result<Deployment> {
        let mut source = self.cluster.source()?;
        if let Some(scheme) = self.to_scheme()? {
            source.cluster = scheme.with_own_names(source.cluster);
        }
        source.deployment()
    }

    /// Returns the deployment that the `--to-…` flags name. Without them it is the one before.
    fn target(&self, before: &Deployment) -> Result<Deployment> {
        let scheme = self.to_scheme()?;
        let mut source = match (&self.to_config, &self.to_nodes) {
            (Some(path), _) => {
                Source::from_config(path, "--to-pool", self.to_pool.as_deref(), self.cluster.pool.as_deref())?
            }
            (None, Some(nodes)) => Source::from_nodes("--to-nodes", nodes, self.cluster.trial())?,
            (None, None) if scheme.is_none() => return Ok(before.clone()),
            (None, None) => {
                Source { scheme: None, cluster: before.cluster().clone(), origin: "--to-scheme".into() }
            }
        };
        if before.cluster().is_named_by_number() {
            source.cluster = source.cluster.named_by_number();
        }
        if scheme.is_none() && self.cluster.overrides_config() {
            source.scheme = None;
        }
        let configured = source.scheme.as_ref().or(self.cluster.has_config().then_some(before.scheme()));
        warn_of_dropped_options("--to-scheme", scheme.as_ref(), configured);
        let scheme = scheme.or(source.scheme).unwrap_or_else(|| before.scheme().clone());
        before.turned_into(scheme, &source.cluster).at(source.origin)
    }

    fn gates(&self, difference: &Difference, has_own_keys: bool) -> Gates {
        let mut gates = Gates::default();
        let measures = gate::usual_measures(difference.distinct_measures(), has_own_keys);
        if let Some(limit) = self.max_moved
            && let Some((measure, moved)) = gate::highest(&difference.moved, &measures)
            && gate::exceeds(moved, limit)
        {
            gates.breaches.push(format!(
                "{} of the {measure} would move, above --max-moved {}",
                percent(moved),
                percent(limit)
            ));
        }
        if self.max_moved.or(self.max_unserved).is_some() {
            gates.breaches.extend(gate::unserved_breach(&difference.unserved, &measures, self.max_unserved));
        }
        gates
    }

    fn print(&self, title: &str, difference: &Difference, keys: Option<&Keys>) -> Result<()> {
        match self.output.format {
            Format::Table if self.list => print_keys(difference),
            Format::Table => {
                output::paragraph("", title)?;
                for line in key_flags::describe(keys) {
                    output::paragraph("", line)?;
                }
                print_totals(difference)?;
                print_flows(difference)
            }
            Format::Csv if self.list => print_keys_as_csv(difference),
            Format::Csv => print_flows_as_csv(difference),
            Format::Json if self.list => {
                json::print(&WithInput::new(keys, &WithKeys { difference, keys: difference }))
            }
            Format::Json => json::print(&WithInput::new(keys, difference)),
        }
    }
}

/// Says so if the two sides hash different parts of a key, and no key that was given would show it.
fn unseen_change(before: &Deployment, after: &Deployment, probe: &Probe) -> Result<Option<&'static str>> {
    let (old, new) = (before.placement().key_hash().tag(), after.placement().key_hash().tag());
    let keys = probe.keys_in_memory()?;
    // The user's own keys give the true answer, even if that is that none is affected.
    let has_own_keys = keys.are_collected;
    if old == new
        || has_own_keys
        || keys.listing().iter().any(|key| old.hashed_part(key) != new.hashed_part(key))
    {
        return Ok(None);
    }
    Ok(Some(
        "the two sides hash different parts of a key, as under another hash tag, and generated keys do not show that; give --keys with your own",
    ))
}

/// The JSON of `--list`.
#[derive(Serialize)]
struct WithKeys<'a> {
    #[serde(flatten)]
    difference: &'a Difference,
    #[serde(serialize_with = "serialize_moved_keys")]
    keys: &'a Difference,
}

fn serialize_moved_keys<S: Serializer>(difference: &Difference, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(difference.moved_keys())
}

fn share_a_name(before: &Cluster, after: &Cluster) -> bool {
    let names: HashSet<&String> = before.nodes().iter().map(|node| &node.name).collect();
    after.nodes().iter().any(|node| names.contains(&node.name))
}

fn shown(owner: Option<&str>) -> String {
    excerpt(owner.unwrap_or("(none)"))
}

fn print_keys(difference: &Difference) -> Result<()> {
    let mut listing = output::Listing::new(&["key", "from", "to"]);
    for moved in difference.moved_keys() {
        listing.row(vec![key_text(moved.key), shown(moved.from), shown(moved.to)])?;
    }
    listing.finish()
}

fn print_keys_as_csv(difference: &Difference) -> Result<()> {
    let mut csv = Csv::new(&["key", "from", "to"])?;
    for moved in difference.moved_keys() {
        csv.row(&[moved.key, moved.from.unwrap_or("").as_bytes(), moved.to.unwrap_or("").as_bytes()])?;
    }
    csv.finish()
}

fn print_totals(difference: &Difference) -> Result<()> {
    let has_unserved = difference.unserved.iter().any(|(_, &share)| share > 0.0);
    let mut headings = vec!["measure", "moved", "share", "ideal", "needless", "max/mean after"];
    headings.extend(has_unserved.then_some("unserved"));
    let mut rows = Vec::new();
    for &measure in difference.distinct_measures() {
        let amount = match difference.moved_amount[measure] {
            Quantity::Share(_) => String::new(),
            amount => amount.to_string(),
        };
        let mut row = vec![
            measure.to_string(),
            amount,
            percent(difference.moved[measure]),
            percent(difference.ideal),
            percent(difference.needless[measure]),
            ratio(difference.max_mean[measure]),
        ];
        row.extend(has_unserved.then(|| percent(difference.unserved[measure])));
        rows.push(row);
    }
    output::captioned(&TextTable::new("What moves", &headings, 1, rows))?;
    if difference.distinct_measures().contains(&Measure::Requests) {
        output::paragraph("", "In a cache, the requests that move miss until their keys are fetched again.")?;
    }
    Ok(())
}

fn print_flows(difference: &Difference) -> Result<()> {
    let mut measures = difference.flows.measures();
    measures.retain(|measure| difference.distinct_measures().contains(measure));
    let mut flows: Vec<Flow> = difference.flows.iter().take(MOST_FLOWS + 1).collect();
    let Some(&last_measure) = measures.last().filter(|_| !flows.is_empty()) else { return Ok(()) };
    let mut caption = "Flows".to_owned();
    if flows.len() > MOST_FLOWS {
        let (largest, count) = difference.flows.largest(MOST_FLOWS, last_measure);
        caption =
            format!("The {MOST_FLOWS} largest of {}; --format csv lists all", counted(count as u64, "flow"));
        flows = largest;
    }
    let mut rows = Vec::new();
    for flow in flows {
        let mut row = vec![shown(flow.from), shown(flow.to)];
        row.extend(measures.iter().map(|&measure| flow.amount[measure].to_string()));
        rows.push(row);
    }
    output::captioned(&TextTable::new(caption, &flow_headings(&measures), 2, rows))
}

fn flow_headings(measures: &[Measure]) -> Vec<&'static str> {
    ["from", "to"].into_iter().chain(measures.iter().map(|measure| measure.name())).collect()
}

fn print_flows_as_csv(difference: &Difference) -> Result<()> {
    let mut csv = Csv::new(&flow_headings(&difference.flows.measures()))?;
    for flow in difference.flows.iter() {
        let mut row = vec![flow.from.unwrap_or("").to_owned(), flow.to.unwrap_or("").to_owned()];
        row.extend(flow.amount.iter().map(|(_, amount)| amount.exact()));
        csv.row(&row)?;
    }
    csv.finish()
}
