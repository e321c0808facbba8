//! The load on each node, as an answer.

use serde::Serialize;
use shardlab_core::measure::{Amount, Balance, MeasuredLoads, PerMeasure, PlacedKeys};
use shardlab_core::scheme::Deployment;
use shardlab_core::workload::{Measure, TrialKeys};

use super::by_measure::{ByMeasure, by_measure, with_implied_requests};
use super::quantity::{Quantity, Scale};

/// Node loads are what each node of a deployment holds, in every measure that could be counted.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeLoads {
    /// The scheme's spec.
    pub scheme: String,
    /// The whole of each measure, with what is unserved.
    pub total: ByMeasure<Quantity>,
    /// The share that has no live owner.
    pub unserved: ByMeasure<f64>,
    /// The nodes, in the cluster's order.
    pub nodes: Vec<NodeLoad>,
    /// How even each measure is.
    pub balance: ByMeasure<Balance>,
    #[serde(skip)]
    distinct_measures: Vec<Measure>,
}

/// A node load is one node, and what it holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeLoad {
    /// The node's name.
    pub name: String,
    /// The node's weight.
    pub weight: f64,
    /// False if the node is down.
    pub up: bool,
    /// What the node holds. Each measure serialises as a field of its own.
    #[serde(flatten)]
    pub load: ByMeasure<Quantity>,
    #[serde(skip)]
    fair_share: f64,
}

impl NodeLoads {
    #[doc(hidden)]
    pub fn new(placed: &PlacedKeys, measured: &[MeasuredLoads]) -> Self {
        let (deployment, keys) = (placed.deployment, placed.hashed.keys);
        let mut loads =
            Self::on_scales(deployment, keys, measured, &deployment.cluster().fair_shares(), Scale::of);
        if let Some(shares) = placed.unserved_despite_copies() {
            loads.unserved = by_measure(&shares, keys);
        }
        loads
    }

    /// Makes the loads of all copies. Shares are of `totals`, in which each key counts once.
    pub(super) fn of_copies(
        deployment: &Deployment,
        keys: &TrialKeys,
        measured: &[MeasuredLoads],
        fair: &[f64],
        totals: &PerMeasure<Amount>,
    ) -> Self {
        let scale_of = |each: &MeasuredLoads| Scale {
            total: totals.get(each.id).copied().unwrap_or(1),
            ..Scale::of(each)
        };
        Self::on_scales(deployment, keys, measured, fair, scale_of)
    }

    fn on_scales(
        deployment: &Deployment,
        keys: &TrialKeys,
        measured: &[MeasuredLoads],
        fair: &[f64],
        scale_of: impl Fn(&MeasuredLoads) -> Scale,
    ) -> Self {
        let cluster = deployment.cluster();
        let listed =
            with_implied_requests(measured.iter().map(|each| (each.measure, (each, scale_of(each)))), keys);
        let mut nodes = Vec::new();
        for (index, (node, &fair_share)) in cluster.nodes().iter().zip(fair).enumerate() {
            let load = listed.map(|(measured, scale)| scale.quantity(measured.loads.by_owner[index]));
            nodes.push(NodeLoad {
                name: node.name.clone(),
                weight: node.weight,
                up: node.up,
                load,
                fair_share,
            });
        }
        Self {
            scheme: deployment.scheme().to_string(),
            total: listed.map(|(measured, scale)| scale.quantity(measured.loads.total())),
            unserved: listed.map(|(measured, _)| measured.loads.unserved(cluster)),
            nodes,
            balance: listed.map(|(measured, _)| Balance::new(&measured.loads, fair, measured.are_shares)),
            distinct_measures: measured.iter().map(|each| each.measure).collect(),
        }
    }

    /// The measures that were counted, less any that only repeats another: where each key has one
    /// request, `requests` equals `keys`.
    pub fn distinct_measures(&self) -> &[Measure] {
        &self.distinct_measures
    }

    /// Returns the share that no live node serves: of the space where that is known, since a key that a
    /// system sends to any node has no owner either.
    pub(crate) fn unserved_by_layout(&self) -> Option<(Measure, f64)> {
        self.unserved.iter().next().map(|(measure, &share)| (measure, share))
    }

    /// The load of the node at `index` over its fair load. It is `None` for a node that is not live.
    pub fn load_over_fair(&self, index: usize, measure: Measure) -> Option<f64> {
        let node = self.nodes.get(index).filter(|node| node.fair_share > 0.0)?;
        Some(node.load.get(measure)?.value() / self.total[measure].value() / node.fair_share)
    }
}
