//! The loads before a plan and after it, in every measure.

use serde::Serialize;
use shardlab_core::cluster::Cluster;
use shardlab_core::error::{Result, bail};
use shardlab_core::measure::{Amount, Loads, MeasureId, PlacedKeys};
use shardlab_core::workload::Measure;

use super::PlanRequest;
use crate::by_measure::{ByMeasure, with_implied_requests};
use crate::quantity::{Quantity, Scale};

/// Partition amounts are how much of each measure each slot or partition holds.
pub(super) struct PartitionAmounts(ByMeasure<(Vec<u64>, Scale)>);

impl PartitionAmounts {
    /// Refuses any of the measures `needed` that the keys do not have.
    pub fn new(placed: &PlacedKeys, needed: &[Measure]) -> Result<Self> {
        let (keys, mut measures) = (placed.hashed.keys, Vec::new());
        for (id, amounts) in placed.partition_loads().iter().flat_map(|all| all.measured_on(keys)) {
            // Every slot counts the same, as it does for redis-cli.
            let loads: Vec<_> = amounts
                .iter()
                .map(|&amount| if id == MeasureId::Space { 1 } else { amount as u64 })
                .collect();
            let scale = Scale {
                measure: id.measure(keys),
                are_shares: id.is_shares(keys),
                total: loads.iter().sum::<u64>().into(),
            };
            measures.push((scale.measure, (loads, scale)));
        }
        let amounts = Self(with_implied_requests(measures, keys));
        if let Some(measure) =
            needed.iter().find(|&&measure| amounts.0.get(amounts.standing_for(measure)).is_none())
        {
            bail!("there are no {measure} to go by; give keys that have them, or go by another measure");
        }
        Ok(amounts)
    }

    /// Where no key is asked for more often than another, the keys stand for the requests.
    pub fn standing_for(&self, measure: Measure) -> Measure {
        if measure == Measure::Requests && self.0.get(measure).is_none() { Measure::Keys } else { measure }
    }

    pub fn of(&self, measure: Measure) -> &[u64] {
        &self.0[self.standing_for(measure)].0
    }

    /// Sums the partitions, each as many times as it has `copies`.
    pub fn sum_of(&self, measure: Measure, copies: &[usize]) -> Amount {
        self.of(measure)
            .iter()
            .zip(copies)
            .map(|(&load, &copies)| Amount::from(load) * copies as Amount)
            .sum()
    }

    pub fn quantities_of(&self, copies: &[usize]) -> ByMeasure<Quantity> {
        self.0
            .iter()
            .map(|(measure, (_, scale))| (measure, scale.quantity(self.sum_of(measure, copies))))
            .collect()
    }

    pub fn on_nodes(&self, measure: Measure, holders: &[impl AsRef<[u32]>], nodes: usize) -> Loads {
        let mut loads = Loads::empty(nodes);
        for (holders, &load) in holders.iter().zip(self.of(measure)) {
            for &node in holders.as_ref() {
                loads.add(node, load.into());
            }
        }
        loads
    }
}

/// A side is the cluster before a plan, or after it.
#[derive(Serialize)]
pub struct PlanSide {
    /// The highest max/mean of the measures that the plan evens out, over all copies and over the leaders.
    pub max_mean: f64,
    #[serde(flatten)]
    pub all: PlanLoads,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leaders: Option<PlanLoads>,
}

#[derive(Serialize)]
pub struct PlanLoads {
    /// The max/mean of every measure.
    pub measures: ByMeasure<f64>,
    pub nodes: Vec<PlannedNode>,
}

#[derive(Serialize)]
pub struct PlannedNode {
    pub name: String,
    pub weight: f64,
    #[serde(flatten)]
    pub load: ByMeasure<Quantity>,
}

impl PlanSide {
    /// `present` has the weights that hold on this side of the plan.
    pub(super) fn new(
        amounts: &PartitionAmounts,
        holders: &[Vec<u32>],
        leaders: Option<&[u32]>,
        request: &PlanRequest,
        present: &Cluster,
    ) -> Self {
        let of_leaders =
            |leaders: &[u32]| PlanLoads::new(amounts, leaders.as_chunks::<1>().0, request, present);
        let mut side = Self {
            max_mean: 0.0,
            all: PlanLoads::new(amounts, holders, request, present),
            leaders: leaders.map(of_leaders),
        };
        side.max_mean = request.by.iter().map(|&measure| side.worst_of(measure)).fold(0.0, f64::max);
        side
    }

    /// Returns the higher max/mean of all copies and of the leaders.
    pub fn worst_of(&self, measure: Measure) -> f64 {
        let both = [&self.all].into_iter().chain(&self.leaders);
        both.map(|loads| loads.measures[measure]).fold(0.0, f64::max)
    }
}

impl PlanLoads {
    fn new(
        amounts: &PartitionAmounts,
        holders: &[impl AsRef<[u32]>],
        request: &PlanRequest,
        present: &Cluster,
    ) -> Self {
        let wanted = request.wanted;
        let mut listed: Vec<(Measure, Scale)> =
            amounts.0.iter().map(|(measure, (_, scale))| (measure, *scale)).collect();
        // A measure that was asked for is listed under its own name, even if the keys stand for it.
        listed
            .extend(request.by.iter().map(|&measure| (measure, amounts.0[amounts.standing_for(measure)].1)));
        let with_loads =
            |(measure, scale)| (measure, (amounts.on_nodes(measure, holders, wanted.len()), scale));
        let loads: ByMeasure<(Loads, Scale)> = listed.into_iter().map(with_loads).collect();

        let mut nodes = Vec::new();
        for (index, node) in wanted.nodes().iter().enumerate() {
            let load = loads.map(|(loads, scale)| scale.quantity(loads.by_owner[index]));
            nodes.push(PlannedNode { name: node.name.clone(), weight: node.weight, load });
        }
        // A node that is to be drained has no fair load, and the others would look underloaded without it.
        let is_drained = |node: &u32| wanted.nodes().get(*node as usize).is_some_and(|node| !node.is_live());
        let has_drained = holders.iter().flat_map(AsRef::as_ref).any(is_drained);
        let judged_by = if has_drained { present } else { wanted };
        Self { measures: loads.map(|(loads, _)| loads.max_mean(judged_by)), nodes }
    }
}
