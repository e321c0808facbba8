//! The partitions of a placement: how even they are, and whether there are enough for the nodes.

use serde::Serialize;
use shardlab_core::measure::{Balance, Loads};
use shardlab_core::scheme::{Deployment, PartitionKind};
use shardlab_core::text::{counted, grouped};

use super::by_measure::{ByMeasure, with_implied_requests};
use super::evidence::{EVEN, Evidence};
use super::variants::Variant;

/// A level is the step of a placement at which an imbalance arises.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// The keys fall unevenly on the partitions.
    Keys,
    /// The partitions are too few to be dealt evenly.
    TooFewPartitions,
    /// They could be dealt more evenly than they are.
    Dealing,
    /// Racks of unequal size force more copies on the nodes of the small ones.
    Racks,
    /// Random points cut the ring into ranges of unequal size.
    Tokens,
}

/// Partition loads say how even the partitions are, and how many each node has.
#[derive(Clone, Debug, Serialize)]
pub struct PartitionLoads {
    /// What the system calls one.
    pub kind: &'static str,
    pub count: usize,
    /// Whether they are equal parts of the hash space, as a ring's ranges are not.
    #[serde(skip)]
    pub are_equal: bool,
    /// How even each measure is over the partitions, as if they were equal nodes.
    pub balance: ByMeasure<Balance>,
    pub nodes: Vec<PartitionsOfNode>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PartitionsOfNode {
    pub name: String,
    /// How many partitions it leads.
    pub leaders: u64,
    /// How many it holds, those included.
    pub copies: u64,
}

impl PartitionLoads {
    /// Returns `None` for a placement that has no partitions.
    pub(super) fn new(evidence: &Evidence) -> Option<Self> {
        let (deployment, keys) = (evidence.deployment, evidence.keys);
        let kind = deployment.scheme().properties().partitions?;
        let amounts = evidence.placed.partition_loads()?;
        let count = deployment.placement().partition_count();
        let equal_shares = vec![1.0 / count as f64; count];
        let balance = amounts.measured_on(keys).map(|(id, amounts)| {
            let loads = Loads { by_owner: amounts.iter().copied().chain([0]).collect() };
            (id.measure(keys), Balance::new(&loads, &equal_shares, id.is_shares(keys)))
        });
        let leaders = leaders_on_nodes(deployment);
        let copies = copies_on_nodes(deployment);
        let mut nodes = Vec::new();
        for (index, node) in evidence.cluster.nodes().iter().enumerate() {
            nodes.push(PartitionsOfNode {
                name: node.name.clone(),
                leaders: leaders[index],
                copies: copies[index],
            });
        }
        Some(Self {
            kind: kind.noun,
            count,
            are_equal: !evidence.is_ring(),
            balance: with_implied_requests(balance, keys),
            nodes,
        })
    }
}

fn count_on_nodes(deployment: &Deployment, nodes: impl Iterator<Item = u32>) -> Vec<u64> {
    let mut counts = Loads::empty(deployment.cluster().len());
    for node in nodes {
        counts.add(node, 1);
    }
    counts.of_nodes().iter().map(|&count| count as u64).collect()
}

pub(super) fn leaders_on_nodes(deployment: &Deployment) -> Vec<u64> {
    count_on_nodes(deployment, deployment.placement().leaders().into_iter())
}

pub(super) fn copies_on_nodes(deployment: &Deployment) -> Vec<u64> {
    count_on_nodes(deployment, deployment.placement().all_holders().flatten().copied())
}

/// Returns the lowest max/mean that `count` equal items can have, when they are dealt to nodes with these shares.
pub(super) fn least_max_mean(count: usize, fair: &[f64]) -> f64 {
    let fair_counts: Vec<_> =
        fair.iter().filter(|&&fair| fair > 0.0).map(|fair| fair * count as f64).collect();
    let held_at = |limit: f64, fair_count: f64| (fair_count * limit * (1.0 + 1e-12)).floor();
    let fit_within = |limit: f64| {
        fair_counts.iter().map(|&fair_count| held_at(limit, fair_count)).sum::<f64>() >= count as f64
    };
    // At the higher limit the largest node alone holds them all.
    let mut too_low = 1.0;
    let mut enough = 1.0 / fair.iter().copied().fold(0.0, f64::max);
    if count == 0 || fit_within(too_low) {
        return 1.0;
    }
    while enough - too_low > 1e-13 * enough {
        let limit = too_low.midpoint(enough);
        if fit_within(limit) {
            enough = limit;
        } else {
            too_low = limit;
        }
    }
    fair_counts.iter().map(|&fair_count| held_at(enough, fair_count) / fair_count).fold(1.0, f64::max)
}

/// Enough partitions are the counts at which whole partitions can be dealt evenly.
pub(super) struct EnoughPartitions {
    kind: PartitionKind,
    present: u64,
    nodes: u64,
    /// The next multiple of the nodes, if they are equal.
    multiple: Option<u64>,
    /// From this count on, one partition more is within the bound for an even load.
    any_from: u64,
}

impl EnoughPartitions {
    pub fn new(deployment: &Deployment, fair: &[f64]) -> Option<Self> {
        let present = deployment.placement().partition_count() as u64;
        let live: Vec<_> = fair.iter().copied().filter(|&fair| fair > 0.0).collect();
        let nodes = live.len() as u64;
        let smallest = live.iter().copied().fold(1.0, f64::min);
        Some(Self {
            kind: deployment.scheme().properties().partitions?,
            present,
            nodes,
            multiple: live
                .iter()
                .all(|&fair| fair == smallest)
                .then(|| (present + 1).next_multiple_of(nodes)),
            any_from: (1.0 / (smallest * (EVEN - 1.0)) * (1.0 - 1e-12)).ceil() as u64,
        })
    }

    /// Says that the partitions are too few, and how many would do.
    pub fn explanation(&self) -> String {
        let noun = self.kind.noun;
        let nodes = grouped(self.nodes);
        let partitions = counted(self.present, noun);
        let fault = format!(
            "There are too few {noun}s for the nodes: {partitions} cannot be dealt evenly among {nodes}."
        );
        let Some(count) = self.kind.count else { return format!("{fault} Their count is fixed.") };
        let any_from = (self.any_from <= count.most).then(|| grouped(self.any_from));
        match (self.multiple.filter(|&multiple| multiple <= count.most).map(grouped), any_from) {
            (Some(multiple), Some(any_from)) => {
                format!(
                    "{fault} A multiple of {nodes} would do, such as {multiple}, and so would any count from {any_from}."
                )
            }
            (Some(multiple), None) => format!("{fault} A multiple of {nodes} would do, such as {multiple}."),
            (None, Some(any_from)) => format!("{fault} Any count from {any_from} would do."),
            (None, None) => fault,
        }
    }

    /// Returns the same nodes with enough partitions, dealt afresh. Where the system can double them, that comes first.
    pub fn variants(&self, deployment: &Deployment) -> Vec<Variant> {
        let Some(setting) = self.kind.count else { return Vec::new() };
        let with = |count: u64, action: &str| {
            let scheme = deployment.scheme().with_option(setting.option, &count.to_string()).ok();
            let scheme = scheme.filter(|_| count <= setting.most)?;
            Some(Variant {
                action: action.replace("{count}", &grouped(count)),
                deployment: deployment.afresh(scheme, deployment.cluster().without_holdings()).ok()?,
                has_new_weights: false,
            })
        };
        let enough = self.multiple.unwrap_or(self.any_from);
        let doubled = setting.doubling_action.and_then(|action| with(2 * self.present, action));
        let is_doubling_enough = doubled.is_some() && enough == 2 * self.present;
        doubled.into_iter().chain(with(enough, setting.action).filter(|_| !is_doubling_enough)).collect()
    }
}

#[test]
fn the_least_max_mean_is_that_of_the_best_deal() {
    assert_eq!(least_max_mean(256, &[1.0 / 170.0; 170]), 2.0 / (256.0 * (1.0 / 170.0)));
    assert_eq!(least_max_mean(12, &[1.0 / 3.0; 3]), 1.0);
    let fair = [0.5, 0.3, 0.2, 0.0];
    for count in 1..30 {
        let mut best = f64::INFINITY;
        for (first, second) in
            (0..=count).flat_map(|first| (0..=count - first).map(move |second| (first, second)))
        {
            let ratios = [first, second, count - first - second].into_iter().zip(fair);
            best = best.min(ratios.map(|(held, fair)| held as f64 / count as f64 / fair).fold(0.0, f64::max));
        }
        assert!((least_max_mean(count, &fair) - best).abs() < 1e-9, "{count}");
    }
}
