//! `shardlab rebalance`

use clap::{Args, ValueEnum};
use serde_json::json;

use super::inputs::ClusterFlags;
use super::key_flags::{self, KeyFlags, Keys, WithInput};
use super::output::{self, Csv, Format, FormatName};
use super::progress::while_working;
use super::{gate, json};
use crate::cluster::{Change, Cluster, Transition};
use crate::diagnose::{Diagnosis, EVEN, Move, MoveKind, Moved, Plan, PlanRequest};
use crate::error::{Context, Result, bail, error};
use crate::report::plan as shown;
use crate::scheme::Deployment;
use crate::spec::number;
use crate::text::{counted, excerpt};
use crate::workload::{Measure, TrialKeys};

/// Plan the moves of slots, or of Kafka's replicas, that even out the measured load; it only prints
#[derive(Args)]
#[command(after_help = "Examples:
  shardlab rebalance --config nodes.txt --keys keys.txt
  shardlab rebalance --config nodes.txt --keys keys.csv --by bytes,requests --format csv > plan.csv
  shardlab rebalance --config describe.txt --pool orders --nodes racks.csv --format reassignment

For a Redis Cluster, `shardlab redis collect` writes nodes.txt and keys.csv, and `shardlab redis apply`
carries out the plan.")]
pub(super) struct Rebalance {
    /// What to even out, all at once: keys, requests, bytes or space [default: all that the keys have; without keys, space]
    #[arg(long, value_name = "M[,M]", value_delimiter = ',', value_parser = gate::measure)]
    by: Vec<Measure>,
    /// The busiest node may carry this many times its fair load; move no more than that takes
    #[arg(long, value_name = "X", value_parser = gate::max_mean, default_value_t = EVEN)]
    max_mean: f64,
    /// Give the best plan found that moves at most this many slots or replicas
    #[arg(long, value_name = "N")]
    max_slots: Option<usize>,
    /// Leave alone every slot that has a bigger key than this, such as 500000, 10MB or 1GiB
    #[arg(long, value_name = "X", value_parser = bytes)]
    max_key_bytes: Option<u64>,
    /// Give a node another weight; 0 drains it; may be repeated
    #[arg(long = "weight", value_name = "NAME=W")]
    weights: Vec<String>,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    keys: KeyFlags,
    /// How to print the result; a reassignment is what kafka-reassign-partitions takes
    #[arg(long, value_enum, default_value = "table", help_heading = "Output")]
    format: PlanFormat,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum PlanFormat {
    Table,
    Markdown,
    Csv,
    Json,
    Reassignment,
}

/// Reads a size. As in the output, a kB is 1,000 bytes, and a KiB is 1,024.
fn bytes(text: &str) -> Result<u64> {
    let text = text.trim().to_lowercase();
    let text = text.strip_suffix('b').unwrap_or(&text);
    let (text, base) = text.strip_suffix('i').map_or((text, 1000f64), |text| (text, 1024.0));
    let power =
        ['k', 'm', 'g', 't'].iter().position(|&prefix| text.ends_with(prefix)).map_or(0, |place| place + 1);
    let amount = number(&text[..text.len() - power.min(1)], 0.0..=1e18);
    amount
        .map(|amount| (amount * base.powi(power as i32)) as u64)
        .map_err(|_| error!("write a size such as 500000, 10MB or 1GiB"))
}

impl Rebalance {
    pub fn execute(self) -> Result<()> {
        let source = self.cluster.source()?.telling_assumptions();
        let topic = source.pool();
        let deployment = source.deployment()?;
        if self.format == PlanFormat::Reassignment && (topic.is_none() || !has_replicas(&deployment)) {
            bail!(
                "--format reassignment is for a Kafka topic; give the output of `kafka-topics --describe` as --config"
            );
        }
        let mut wanted = deployment.cluster().clone();
        for text in &self.weights {
            wanted = self.reweighed(&wanted, text).at(format_args!("--weight {text}"))?;
        }
        let keys = self.keys.load(self.cluster.proxy())?;
        let probe = key_flags::probe(keys.as_ref(), self.cluster.trial());
        let by = self.measures(probe.keys_in_memory()?)?;
        let request = PlanRequest {
            most_slots: self.max_slots,
            most_key_bytes: self.max_key_bytes,
            topic: topic.as_deref(),
            ..PlanRequest::unlimited(&wanted, &by, self.max_mean)
        };
        let (plan, mut warnings) = while_working("planning", || {
            probe.with_placed_keys(&deployment, |placed| {
                let plan = Plan::new(placed, &request)?;
                Ok((plan, Diagnosis::refuse_doubtful_input(placed, &by)?))
            })
        })?;
        self.refuse_unsafe_format(&plan)?;
        // A table says this itself.
        if !matches!(self.format, PlanFormat::Table | PlanFormat::Markdown) {
            warnings.extend(shown::side_effects(&plan, &by));
        }
        for warning in warnings.iter().chain(&plan.shortfalls) {
            output::warn_once(warning);
        }
        if has_replicas(&deployment) && !self.cluster.has_nodes_file() {
            output::tell(
                "note",
                "no racks are known, so the plan may put replicas in one rack; give them with --nodes FILE",
            );
        }
        if plan.in_too_few_racks > 0 {
            let partitions = counted(plan.in_too_few_racks as u64, "partition");
            output::tell(
                "warning",
                format_args!(
                    "replicas of {partitions} still share a rack; a plan keeps the spread, and does not widen it"
                ),
            );
        }
        self.print(&plan, &request, &deployment, keys.as_ref())
    }

    fn measures(&self, keys: &TrialKeys) -> Result<Vec<Measure>> {
        if let Some(place) = (1..self.by.len()).find(|&place| self.by[..place].contains(&self.by[place])) {
            bail!("--by names {} twice; keep one", self.by[place]);
        }
        Ok(if self.by.is_empty() { PlanRequest::usual_measures(keys) } else { self.by.clone() })
    }

    /// Refuses the formats that a tool carries out, for a plan that could harm a real cluster.
    fn refuse_unsafe_format(&self, plan: &Plan) -> Result<()> {
        if plan.made_up_keys && matches!(self.format, PlanFormat::Csv | PlanFormat::Reassignment) {
            bail!(
                "--workload makes the keys up, so this plan is only an illustration and must not be carried out; \
                 give the real keys with --keys, or leave both out to even out the space"
            );
        }
        let copies_data = plan.moves.iter().any(Move::copies_data);
        if self.format == PlanFormat::Reassignment && copies_data && !self.cluster.has_nodes_file() {
            bail!(
                "the listing shows no racks, so this plan could put all of a partition's replicas in one; give --nodes \
                 a file of `name,rack`, or one of only the brokers' ids if they have no racks"
            );
        }
        Ok(())
    }

    /// `text` is the value of one `--weight`.
    fn reweighed(&self, cluster: &Cluster, text: &str) -> Result<Cluster> {
        let change: Change = format!("reweight:{text}").parse()?;
        Ok(Transition::of_change(cluster, &change, None, self.cluster.trial())?.after)
    }

    fn print(
        &self,
        plan: &Plan,
        request: &PlanRequest,
        deployment: &Deployment,
        keys: Option<&Keys>,
    ) -> Result<()> {
        let name = match self.format {
            PlanFormat::Table => FormatName::Table,
            PlanFormat::Markdown => FormatName::Markdown,
            PlanFormat::Csv => FormatName::Csv,
            PlanFormat::Json => FormatName::Json,
            PlanFormat::Reassignment => return print_reassignment(plan, request.topic.unwrap_or_default()),
        };
        match name.choose() {
            Format::Table => {
                output::paragraph("", deployment)?;
                for line in key_flags::describe(keys) {
                    output::paragraph("", line)?;
                }
                output::blocks(&shown::blocks(plan, request.by))?;
                output::list("What to do next", &next_steps(plan, deployment))
            }
            Format::Csv => print_csv(plan, has_replicas(deployment)),
            Format::Json => json::print(&WithInput::new(keys, plan)),
        }
    }
}

fn next_steps(plan: &Plan, deployment: &Deployment) -> Vec<String> {
    if plan.moves.is_empty() || deployment.scheme().spec().kind != "redis-cluster" {
        return Vec::new();
    }
    let step = if plan.made_up_keys {
        "For a plan that can be carried out, give --keys the real keys, which `shardlab redis collect` gathers."
    } else {
        "To carry the plan out, save it with `--format csv` and give it to `shardlab redis apply`."
    };
    vec![step.to_owned()]
}

fn has_replicas(deployment: &Deployment) -> bool {
    deployment.scheme().properties().own_copies.is_some_and(|own| own.can_be_reassigned)
}

fn print_csv(plan: &Plan, has_replicas: bool) -> Result<()> {
    let header: &[&str] =
        if has_replicas { &["topic", "partition", "kind", "from", "to"] } else { &["slot", "from", "to"] };
    let mut csv = Csv::new(header)?;
    for each in &plan.moves {
        let mut row = match &each.what {
            Moved::Slot { slot } => vec![slot.to_string()],
            Moved::Partition { topic, partition, kind } => {
                let kind = if *kind == MoveKind::Copy { "copy" } else { "leader" };
                vec![topic.clone().unwrap_or_default(), partition.to_string(), kind.to_owned()]
            }
        };
        row.extend([each.from.clone(), each.to.clone()]);
        csv.row(&row)?;
    }
    csv.finish()
}

fn print_reassignment(plan: &Plan, topic: &str) -> Result<()> {
    let mut partitions = Vec::new();
    for (partition, names) in &plan.replicas {
        let id = |name: &String| {
            name.parse::<u32>()
                .map_err(|_| error!("`{}` is not a broker's id; name each broker by its id", excerpt(name)))
        };
        let replicas: Vec<u32> = names.iter().map(id).collect::<Result<_>>()?;
        partitions.push(json!({ "topic": topic, "partition": partition, "replicas": replicas }));
    }
    if partitions.is_empty() {
        output::tell(
            "note",
            "no partition needs to change, so there is nothing to give to kafka-reassign-partitions",
        );
    } else {
        output::tell(
            "note",
            "once the reassignment is done, run `kafka-leader-election --election-type preferred`",
        );
    }
    json::print(&json!({ "version": 1, "partitions": partitions }))
}

#[test]
fn sizes_are_read_with_their_units() {
    let sizes = ["500", "2e3", "10MB", "10 mb", "1.5k", "1GiB", "7B"].map(|text| bytes(text).unwrap());
    assert_eq!(sizes, [500, 2000, 10_000_000, 10_000_000, 1500, 1 << 30, 7]);
    assert!(["", "MB", "-1", "10 xB"].iter().all(|text| bytes(text).is_err()));
}
