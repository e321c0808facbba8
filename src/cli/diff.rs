//! `shardlab diff`

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use serde::{Serialize, Serializer};

use super::copy_flags::CopyFlags;
use super::gate::Gates;
use super::inputs::{ClusterFlags, Source, after_changes, warn_of_dropped_options};
use super::key_flags::{self, KeyFlags, Keys, WithInput};
use super::output::{self, Csv, Format, FormatFlag};
use super::progress::{while_printing, while_working};
use super::{diff_steps, gate, json, own_file};
use crate::cluster::{Cluster, Match, Step, Transition};
use crate::diagnose::{ByMeasure, Difference, Steps};
use crate::error::{Context, Result, bail};
use crate::probe::Probe;
use crate::report::diagnosis::is_own_page;
use crate::report::difference::{self as shown, Block, flow_headings, owner_name};
use crate::scheme::{Deployment, History, Scheme};
use crate::spec::Spec;
use crate::text::{key_text, percent};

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
    #[arg(long = "match", value_name = "name|position|alias", value_enum, ignore_case = true)]
    #[arg(default_value = "name", hide_possible_values = true)]
    match_by: Match,
    /// Exit with status 1 if more than this share of any measure moves, such as 0.1 or 10%
    #[arg(long, value_name = "X", value_parser = gate::share)]
    max_moved: Option<f64>,
    /// Exit with status 1 if more than this share has no live owner, such as 0 or 1%
    #[arg(long, value_name = "X", value_parser = gate::share)]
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
    pub fn execute(self) -> Result<()> {
        let (before, trial) = (self.start()?, self.cluster.trial());
        let mut target = self.target(&before)?;
        if !target.has_copies() {
            target = self.copies.apply(target)?;
        }
        if let Some(path) = &self.html {
            own_file::check_replaceable(path, "page", "--html", is_own_page).in_file(path)?;
        }
        let mut keys = self.keys.load(self.cluster.proxy())?;
        let has_own_keys = keys.is_some();
        let probe = key_flags::probe(keys.as_ref(), trial);
        let after = after_changes(target.clone(), &self.changes, &probe)?;

        let unseen_change = unseen_change(&before, &after, &probe)?;
        let compare = |probe: &Probe| -> Result<(Difference, Option<Steps>)> {
            let steps = self.steps.then(|| {
                diff_steps::take(probe, &before, self.has_target().then_some(&target), &self.changes)
            });
            Ok((probe.diff(&before, &after)?, steps.transpose()?))
        };
        let (mut difference, mut steps) = while_working("comparing", || compare(&probe))?;
        if let Some(why) = why_keys_are_needed(&difference, steps.as_ref()) {
            output::tell("note", format_args!("{why}, so generated keys stand in; give --keys for your own"));
            keys = Some(Keys::of_workload("uniform".parse()?)?);
            (difference, steps) =
                while_working("comparing", || compare(&key_flags::probe(keys.as_ref(), trial)))?;
        }
        for caveat in after.caveats().iter().copied().chain(notes_on_changes(&target, &after)) {
            output::tell("note", caveat);
        }
        if !before.cluster().shares_a_node_with(after.cluster()) {
            output::tell("warning", self.when_no_node_stays(before.cluster(), after.cluster()));
        }

        let mut gates = self.gates(&difference, steps.as_ref(), has_own_keys);
        if self.max_moved.or(self.max_unserved).is_some() {
            gates.blind_spot = key_flags::blind_spot(keys.as_ref());
        }
        match unseen_change {
            Some(why) if self.max_moved.is_some() => {
                gates.blind_spot = Some(format!("--max-moved cannot judge this: {why}"))
            }
            Some(why) => output::tell("warning", why),
            None => {}
        }
        let by = if self.changes.is_empty() || self.steps {
            String::new()
        } else {
            format!(", by {}", self.changes.join(", then "))
        };
        let title = format!("From {before} to {after}{by}");
        let answer = Answer { title, difference, steps, keys };
        if let Some(path) = &self.html {
            let page =
                shown::page(&answer.title, &key_flags::describe(answer.keys.as_ref()), &answer.blocks());
            own_file::replace(path, page.as_bytes()).in_file(path)?;
        }
        gates.conclude(while_printing(|| self.print(&answer)))
    }

    fn when_no_node_stays(&self, before: &Cluster, after: &Cluster) -> String {
        let shared = if self.match_by == Match::Alias { "name or alias" } else { "name" };
        let warning = format!("no node has the same {shared} before and after, so everything moves");
        if !self.has_other_nodes() {
            return warning;
        }
        let has_aliases = before.shares_a_node_with(&after.matched_to(before, Match::Alias));
        let by = if has_aliases { "alias" } else { "position" };
        format!(
            "{warning}; if these are the same nodes, or copies of them, under new names, add --match {by}"
        )
    }

    fn has_other_nodes(&self) -> bool {
        self.to_nodes.is_some() || self.to_config.is_some()
    }

    /// Returns the column of a nodes file that the command uses, whatever the scheme does.
    fn column_used(&self) -> Option<&'static str> {
        (self.match_by == Match::Alias).then_some("alias")
    }

    fn has_target(&self) -> bool {
        self.to_scheme.is_some() || self.has_other_nodes()
    }

    fn to_scheme(&self) -> Result<Option<Scheme>> {
        self.to_scheme.as_deref().map(str::parse).transpose().at("--to-scheme")
    }

    /// Returns the deployment before the change. If either side numbers its nodes, both do, so that they match.
    fn start(&self) -> Result<Deployment> {
        if self.match_by != Match::Name && !self.has_other_nodes() {
            bail!("--match pairs the nodes of two lists; add --to-nodes or --to-config, or leave it out");
        }
        // A column that only the second scheme uses is not there in vain.
        let to_scheme = self.to_scheme()?;
        let uses_alias = to_scheme.as_ref().is_some_and(|scheme| scheme.properties().uses_alias);
        let column = self.column_used().or(uses_alias.then_some("alias"));
        let mut source = self.cluster.source_using(column)?.telling_assumptions();
        if let Some(scheme) = to_scheme {
            source.cluster = scheme.with_own_names(source.cluster);
        }
        self.copies.apply(source.deployment()?)
    }

    /// Returns the deployment that the `--to-…` flags name. Without them it is the one before.
    fn target(&self, before: &Deployment) -> Result<Deployment> {
        let (scheme, spec) =
            (self.to_scheme()?, self.to_scheme.as_deref().map(str::parse::<Spec>).transpose()?);
        let mut source = match (&self.to_config, &self.to_nodes) {
            (Some(path), _) => {
                Source::from_config(path, "--to-pool", self.to_pool.as_deref(), self.cluster.pool.as_deref())?
            }
            (None, Some(nodes)) => Source::from_nodes("--to-nodes", nodes, self.cluster.trial())?,
            (None, None) if scheme.is_none() => return Ok(before.clone()),
            (None, None) => Source::of_nodes(before.cluster().clone(), "--to-scheme".into()),
        };
        if source.listing.is_some() {
            let flag = if spec.is_some() { "--to-scheme" } else { "--scheme" };
            let source = self
                .cluster
                .with_details(source)?
                .under(flag, spec.or(self.cluster.spec_beside_config()?).as_ref())?;
            let scheme = source.scheme.unwrap_or_else(|| before.scheme().clone());
            return before
                .turned_into(scheme, &source.cluster.matched_to(before.cluster(), self.match_by))
                .at(source.origin);
        }
        if before.cluster().is_named_by_number() {
            source.cluster = source.cluster.named_by_number();
        }
        source.cluster = source.cluster.matched_to(before.cluster(), self.match_by);
        let is_listed =
            before.scheme().properties().history == History::Partitions && before.cluster().has_holdings();
        if let Some(spec) = spec.filter(|spec| is_listed && spec.kind == before.scheme().spec().kind) {
            let moved = before.turned_into(before.scheme().clone(), &source.cluster).at(source.origin)?;
            return self.with_options_set(moved, spec).at("--to-scheme");
        }
        if is_listed && scheme.is_some() && self.to_nodes.is_none() {
            source.cluster = source.cluster.without_holdings();
        }
        if scheme.is_none() && self.cluster.spec_beside_config()?.is_some() {
            source.scheme = None;
        }
        let configured = source.scheme.as_ref().or(self.cluster.has_config().then_some(before.scheme()));
        warn_of_dropped_options("--to-scheme", scheme.as_ref(), configured);
        let scheme = scheme.or(source.scheme.take()).unwrap_or_else(|| before.scheme().clone());
        source.warn_of_ignored_columns(&scheme, self.column_used());
        source.warn_of_names(&scheme);
        before.turned_into(scheme, &source.cluster).at(source.origin)
    }

    /// A listed cluster keeps its partitions and its other options, as under `--change set:…`.
    fn with_options_set(&self, mut deployment: Deployment, spec: Spec) -> Result<Deployment> {
        for (option, value) in spec.options {
            if deployment.scheme().with_option(&option, &value)?.spec() != deployment.scheme().spec() {
                deployment = deployment.take_step(Step::Set { option, value }, self.cluster.trial())?.after;
            }
        }
        Ok(deployment)
    }

    /// With copies, the limits judge the copies to make and the share that loses them all.
    /// With steps, the limits hold for what all of them move, and for what each leaves unserved.
    fn gates(&self, difference: &Difference, steps: Option<&Steps>, has_own_keys: bool) -> Gates {
        let mut gates = Gates::default();
        let measures = gate::usual_measures(difference.distinct_measures(), has_own_keys);
        let moved = match steps {
            Some(steps) => steps.copies_moved_total().unwrap_or_else(|| steps.moved_total.clone()),
            None => difference.copies.as_ref().map_or(&difference.moved, |copies| &copies.moved).clone(),
        };
        if let Some(limit) = self.max_moved
            && let Some((measure, moved)) = gate::highest(&moved, &measures)
            && gate::exceeds(moved, limit)
        {
            gates.breaches.push(format!(
                "{} of the {measure} would move, above --max-moved {}",
                percent(moved),
                percent(limit)
            ));
        }
        if self.max_moved.or(self.max_unserved).is_some() {
            let of_steps = steps.into_iter().flat_map(|steps| &steps.steps).map(|step| &step.unserved);
            let lost = difference.copies.iter().map(|copies| &copies.lost);
            let mut unserved = [&difference.unserved].into_iter().chain(of_steps).chain(lost);
            gates.breaches.extend(
                unserved.find_map(|shares| gate::unserved_breach(shares, &measures, self.max_unserved)),
            );
        }
        gates
    }

    fn print(&self, answer: &Answer) -> Result<()> {
        let (difference, steps, keys) = (&answer.difference, answer.steps.as_ref(), answer.keys.as_ref());
        match (self.output.choose(), steps) {
            (Format::Table, _) if self.list => print_keys(difference),
            (Format::Table, _) => answer.print(),
            (Format::Csv, _) if self.list => print_keys_as_csv(difference),
            (Format::Csv, Some(steps)) => diff_steps::print_csv(steps),
            (Format::Csv, None) => print_flows_as_csv(difference),
            (Format::Json, _) if self.list => {
                json::print(&WithInput::new(keys, &WithKeys { difference, keys: difference }))
            }
            (Format::Json, _) => json::print(&WithInput::new(keys, &WithSteps { difference, steps })),
        }
    }
}

struct Answer {
    title: String,
    /// It compares the start with the end, however many steps lie between.
    difference: Difference,
    steps: Option<Steps>,
    keys: Option<Keys>,
}

impl Answer {
    fn blocks(&self) -> Vec<Block> {
        let mut blocks: Vec<Block> =
            key_flags::reservations(self.keys.as_ref()).into_iter().map(Block::Text).collect();
        blocks.extend(match &self.steps {
            Some(steps) => shown::of_steps(steps, &self.difference),
            None => shown::of_whole(&self.difference),
        });
        blocks
    }

    fn print(&self) -> Result<()> {
        output::paragraph("", &self.title)?;
        for line in key_flags::describe(self.keys.as_ref()) {
            output::paragraph("", line)?;
        }
        output::blocks(&self.blocks())
    }
}

/// Returns what a reader must know of how the `--change` flags led from `start` to `end`.
fn notes_on_changes(start: &Deployment, end: &Deployment) -> Vec<&'static str> {
    let (properties, mut notes) = (end.scheme().properties(), Vec::new());
    let transition = Transition::between(start.cluster(), end.cluster());
    let has_newcomers = transition.successors.iter().flatten().count() < end.cluster().len();
    let goes_by_names = properties.claims.order_free || properties.uses_alias;
    if has_newcomers && goes_by_names && !start.cluster().has_drawn_names() {
        notes.push(
            "the new nodes' names are made up, and this scheme places keys by name; for exact figures, give the real ones with --to-nodes or --to-config",
        );
    }
    if properties.ignores_weights && start.cluster().has_equal_weights() && !end.cluster().has_equal_weights()
    {
        notes.push("this scheme ignores weights, so a new weight moves nothing");
    }
    notes
}

/// Says why the hash space alone gives no answer, if it does not.
fn why_keys_are_needed(difference: &Difference, steps: Option<&Steps>) -> Option<&'static str> {
    let compares_nothing = |moved: &ByMeasure<f64>| moved.iter().next().is_none();
    let copies_moved = difference.copies.as_ref().map(|copies| &copies.moved);
    if compares_nothing(&difference.moved)
        || copies_moved.is_some_and(compares_nothing)
        || steps.is_some_and(|steps| compares_nothing(&steps.moved_total))
    {
        return Some("these layouts can be compared only key by key");
    }
    (steps.is_none() && difference.flows.measures().is_empty())
        .then_some("the hash space has too many flows to list")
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

#[derive(Serialize)]
struct WithSteps<'a> {
    #[serde(flatten)]
    difference: &'a Difference,
    #[serde(flatten)]
    steps: Option<&'a Steps>,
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

fn print_keys(difference: &Difference) -> Result<()> {
    let mut listing = output::Listing::new(&["key", "from", "to"]);
    for moved in difference.moved_keys() {
        listing.row(vec![key_text(moved.key), owner_name(moved.from), owner_name(moved.to)])?;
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

fn print_flows_as_csv(difference: &Difference) -> Result<()> {
    let mut csv = Csv::new(&flow_headings(&difference.flows.measures()))?;
    for flow in difference.flows.iter() {
        let mut row = vec![flow.from.unwrap_or("").to_owned(), flow.to.unwrap_or("").to_owned()];
        row.extend(flow.amount.iter().map(|(_, amount)| amount.exact()));
        csv.row(&row)?;
    }
    csv.finish()
}
