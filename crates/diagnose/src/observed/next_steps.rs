//! What to do about a verdict on observed loads, and what to collect where it leaves the cause open.

use serde::Serialize;
use shardlab_core::text::ratio;
use shardlab_import::loads::{Due, Kind, Observed, System};

use super::known::Known;
use super::layout::{KnownLayout, Origin};
use super::verdict::{Reason, Verdict};
use super::wording::{called, looks_even};
use crate::{Cause, Fix};

/// An observed fix has the fields of a [`Fix`], but its effect is known only if it was tried on a config.
#[derive(Clone, Debug, Serialize)]
pub struct ObservedFix {
    pub action: String,
    scheme: Option<String>,
    measure: String,
    max_mean: Option<f64>,
    moved: Option<f64>,
    cost: String,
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
            cost: fix.cost.clone(),
            sentence: fix.to_string(),
        }
    }

    fn untried((action, cost): Advice, verdict: &Verdict) -> Self {
        let measure = verdict.quantity.name.clone();
        let gain = verdict.with_even_layout().map_or(String::new(), |best| {
            format!("max/mean by {} could fall to {}, and ", called(&measure), ratio(best))
        });
        let sentence = format!("{action}: {gain}{cost}.");
        Self {
            action: action.into(),
            scheme: None,
            measure,
            max_mean: None,
            moved: None,
            cost: cost.into(),
            sentence,
        }
    }
}

/// Advice is an imperative clause, and a clause on what it costs.
type Advice = (&'static str, &'static str);

pub(super) fn fixes(observed: &Observed, known: &Known, verdict: &Verdict) -> Vec<ObservedFix> {
    let tried = match &verdict.reason {
        _ if looks_even(verdict) => return Vec::new(),
        Reason::Keys(diagnosis) => &diagnosis.fixes,
        Reason::Shares(Origin::Config(_)) => &known.fixes,
        Reason::Unexplained if known.has_weak_hash => &known.fixes,
        _ => {
            let advice = advice(observed, verdict);
            return advice.into_iter().map(|advice| ObservedFix::untried(advice, verdict)).collect();
        }
    };
    tried.iter().map(ObservedFix::tried).collect()
}

fn advice(observed: &Observed, verdict: &Verdict) -> Vec<Advice> {
    let quantity = verdict.quantity.name.as_str();
    let advice = match (&verdict.reason, observed.system) {
        (Reason::Dealt { least }, _) if verdict.balance.max_mean <= least * (1.0 + 1e-9) => {
            return Vec::new();
        }
        (Reason::Chance, System::Ceph) => return of_placement_groups(verdict),
        (Reason::Dealt { .. } | Reason::Shares(_), System::Kafka) => return of_brokers(observed, verdict),
        // redis-cli moves nothing while a slot has no live master.
        (Reason::Shares(Origin::File(Due::Slots)), _) if observed.unserved > 0.0 => return Vec::new(),
        (Reason::Shares(Origin::File(Due::Slots)), _) if verdict.expected.contains(&0.0) => (
            "Even out the slots with `redis-cli --cluster rebalance --cluster-use-empty-masters`",
            "their keys would move",
        ),
        (Reason::Shares(Origin::File(Due::Slots)), _) => {
            ("Even out the slots with `redis-cli --cluster rebalance`", "their keys would move")
        }
        (Reason::Shares(Origin::File(Due::Reweights)), _) => (
            "Set the reweights back to 1, unless they are meant, and let the balancer even out the OSDs",
            "placement groups would be backfilled",
        ),
        (Reason::Dealt { .. }, System::OpenSearch) if quantity == "primaries" => (
            "Spread the primaries, with cluster.routing.allocation.balance.prefer_primary in OpenSearch, or by \
             cancelling some with `_cluster/reroute` so that their replicas are promoted",
            "those shards would recover once",
        ),
        (Reason::Dealt { .. } | Reason::Shares(_), System::OpenSearch) => (
            "Look at the allocator's settings, such as awareness attributes, allocation filters, data tiers, disk \
             watermarks and cluster.routing.rebalance.enable",
            "shards would be copied",
        ),
        (Reason::UnequalPoints, _) => (
            "Give nodes of one size the same number of tokens, and racks the same number of nodes",
            "the nodes that change would stream their data anew",
        ),
        (Reason::Ring(_) | Reason::Shares(_) | Reason::Tokens, System::Cassandra) => (
            "Allocate the tokens of new nodes with allocate_tokens_for_local_replication_factor, or give them more tokens",
            "only the nodes that join would stream data",
        ),
        (Reason::Ring(_), _) => (
            "Give each node four times as many points, which halves the spread",
            "about three quarters of the keys would move",
        ),
        _ => return Vec::new(),
    };
    vec![advice]
}

fn of_placement_groups(verdict: &Verdict) -> Vec<Advice> {
    /// Ceph's monitors refuse more than 250 placement groups on an OSD.
    const MOST_BEFORE_DOUBLING: f64 = 125.0;
    let mut advice = vec![(
        "Turn on the balancer in upmap mode, which evens out the placement groups",
        "only the few in excess would move",
    )];
    if verdict.sample.total() <= MOST_BEFORE_DOUBLING * verdict.sample.members.len() as f64 {
        advice.push((
            "Double the pools' pg_num, which takes about 30% off the spread",
            "about half their data would move",
        ));
    }
    advice
}

fn of_brokers(observed: &Observed, verdict: &Verdict) -> Vec<Advice> {
    let has_stand_ins = verdict.quantity.name == "leaders"
        && observed.nodes.iter().any(|node| node.value("leaders") != node.value("preferred"));
    let advice = match (observed.alerts.is_empty(), has_stand_ins) {
        (false, true) => (
            "Bring the brokers back into sync, and then hold a preferred election with `kafka-leader-election`",
            "no replica would move",
        ),
        (true, true) => ("Hold a preferred election with `kafka-leader-election`", "no replica would move"),
        // No replica can be moved to a broker that is away, or from it.
        (false, false) => return Vec::new(),
        (true, false) => (
            "Reassign partitions, as `shardlab rebalance --config FILE` plans from `kafka-topics --describe`",
            "the replicas that move would be copied",
        ),
    };
    vec![advice]
}

pub(super) fn to_collect(observed: &Observed, known: &Known, verdict: &Verdict) -> Vec<&'static str> {
    let mut steps = Vec::new();
    if looks_even(verdict)
        || matches!(
            verdict.reason,
            Reason::Mispredicted | Reason::FollowsShards | Reason::Tokens | Reason::EmptyNodes
        )
    {
        return steps;
    }
    let is_open = verdict.cause.is_none_or(|cause| cause == Cause::Unexplained);
    let is_shard = observed.unit.is_a_part();
    match (&verdict.layout, observed.system) {
        _ if verdict.quantity.kind == Kind::Ownership => {}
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
