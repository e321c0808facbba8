//! What to do about a verdict on observed loads, and what to collect where it leaves the cause open.

use serde::Serialize;
use shardlab_import::loads::{Due, Observed, System};

use super::known::Known;
use super::layout::{KnownLayout, Origin};
use super::verdict::{Reason, Verdict};
use super::wording::looks_even;
use crate::{Cause, Fix};

/// An observed fix has the fields of a [`Fix`], but its effect is known only if it was tried on a config.
#[derive(Clone, Debug, Serialize)]
pub struct ObservedFix {
    action: String,
    scheme: Option<String>,
    measure: String,
    max_mean: Option<f64>,
    moved: Option<f64>,
    #[serde(skip)]
    pub sentence: String,
}

impl ObservedFix {
    fn tried(fix: &Fix) -> Self {
        Self {
            action: fix.action.clone(),
            scheme: fix.scheme.clone(),
            measure: fix.measure.to_string(),
            max_mean: Some(fix.max_mean),
            moved: fix.moved,
            sentence: fix.to_string(),
        }
    }

    fn untried(action: &str, verdict: &Verdict) -> Self {
        let measure = verdict.quantity.name.clone();
        let sentence = format!("{action}.");
        Self { action: action.into(), scheme: None, measure, max_mean: None, moved: None, sentence }
    }
}

pub(super) fn fixes(observed: &Observed, known: &Known, verdict: &Verdict) -> Vec<ObservedFix> {
    let action = match (&verdict.reason, observed.system) {
        _ if looks_even(verdict) => return Vec::new(),
        (Reason::Keys(diagnosis), _) => return diagnosis.fixes.iter().map(ObservedFix::tried).collect(),
        (Reason::Shares(Origin::Config(_)), _) => {
            return known.fixes.iter().map(ObservedFix::tried).collect();
        }
        (Reason::Dealt { least }, _) if verdict.balance.max_mean <= least * (1.0 + 1e-9) => {
            return Vec::new();
        }
        (Reason::Chance, System::Ceph) => {
            "Raise the pools' pg_num, to about 100 placement groups on each OSD, and turn on the balancer in upmap mode"
        }
        (Reason::Shares(Origin::File(Due::Slots)), _) => {
            "Even out the slots with `redis-cli --cluster rebalance`"
        }
        (Reason::Shares(Origin::File(Due::Reweights)), _) => {
            "Set the reweights back to 1, unless they are meant, and let the balancer even out the OSDs"
        }
        (Reason::Dealt { .. } | Reason::Shares(_), System::OpenSearch) => {
            "Look at the allocator's settings: awareness attributes, allocation filters, data tiers, disk watermarks \
             and cluster.routing.rebalance.enable"
        }
        (Reason::Dealt { .. } | Reason::Shares(_), System::Kafka) => {
            "Reassign partitions; `shardlab rebalance --config FILE` plans that from `kafka-topics --describe`"
        }
        (Reason::UnequalPoints, _) => {
            "Give nodes of one size the same number of tokens, and racks the same number of nodes"
        }
        (Reason::Ring(_) | Reason::Shares(_), System::Cassandra) => {
            "Allocate the tokens of new nodes with allocate_tokens_for_local_replication_factor, or give them more tokens"
        }
        (Reason::Ring(_), _) => "Give each node more points: four times as many halve the spread",
        _ => return Vec::new(),
    };
    vec![ObservedFix::untried(action, verdict)]
}

pub(super) fn to_collect(observed: &Observed, known: &Known, verdict: &Verdict) -> Vec<&'static str> {
    let mut steps = Vec::new();
    if looks_even(verdict) || matches!(verdict.reason, Reason::Mispredicted | Reason::FollowsShards) {
        return steps;
    }
    let is_open = verdict.cause.is_none_or(|cause| cause == Cause::Unexplained);
    let is_shard = observed.unit.is_a_part();
    match (&verdict.layout, observed.system) {
        (KnownLayout::Ring(_), System::Cassandra) => steps.push(
            "The real ownership: `nodetool status KEYSPACE` prints it, and can be given to --loads in the same way.",
        ),
        (KnownLayout::Ring(_), _) => steps.push("The real ring: give the config, or the nodes' real names, with --config or --nodes."),
        (KnownLayout::Unknown, System::Unknown) if is_open => {
            steps.push("The layout: give the config with --config, or name the scheme with --scheme.");
        }
        (KnownLayout::Untold, _) => steps.push("The layout: this scheme's shares cannot be told from its name, so give --config."),
        _ => {}
    }
    if !verdict.is_unexplained() || known.predictor.is_some() {
        return steps;
    }
    steps.push(match observed.system {
        System::Redis => {
            "The keys, to find hash tags and big or hot keys: `shardlab redis collect` writes the files for --config and --keys."
        }
        System::Cassandra => {
            "On the nodes that are furthest above what they are due: `nodetool tablestats` for big partitions, and `nodetool compactionstats`. \
             Load also holds data that awaits compaction or cleanup, and lacks what awaits repair."
        }
        System::OpenSearch if is_shard => "The routing values of the largest shard's documents, as --keys.",
        System::OpenSearch => "The size of every shard: give `_cat/shards?v&bytes=b` to --loads.",
        System::Kafka if is_shard => "The topic's keys, as from `kcat -C -e -f '%k\\n'`, for `check --scheme kafka --keys`.",
        System::Kafka => "The size of every partition: give `kafka-log-dirs --describe` to --loads.",
        System::Ceph => "The size of each pool's placement groups, from `ceph pg ls`, and the CRUSH rules, which are not known here.",
        System::Unknown => "The keys or a log of requests, for --keys with --config: they show hot keys, big keys and hash tags. For a Redis Cluster, `shardlab redis collect` collects both.",
    });
    steps
}
