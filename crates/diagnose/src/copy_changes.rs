//! What a change does to copies and partitions: the copies to make, the leaders that change, and what a failure takes.

use std::collections::HashSet;

use serde::Serialize;
use shardlab_core::cluster::{Racks, Transition};
use shardlab_core::error::Result;
use shardlab_core::measure::{Copies, HashedKeys, MeasureId, PlacedKeys, Survivors};
use shardlab_core::placement::Shape;
use shardlab_core::scheme::Deployment;

use super::by_measure::{ByMeasure, by_measure, with_implied_requests};
use super::quantity::{Quantity, Scale};

/// Copy changes compare all the copies before a change with those after it.
#[derive(Clone, Debug, Serialize)]
pub struct CopyChanges {
    /// The share of all copies that must be made, on a node that did not hold them.
    pub moved: ByMeasure<f64>,
    /// How much that is. A share here is of the keys, each counted once, so it can pass 1.
    pub amount: ByMeasure<Quantity>,
    /// How many nodes hand a copy over.
    pub donors: usize,
    /// The largest load over fair load afterwards, when every copy counts.
    pub max_mean: ByMeasure<f64>,
    /// The share of which no more than half the copies are up afterwards.
    pub without_quorum: ByMeasure<f64>,
    /// The share for which that is so within some data centre, where there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub without_local_quorum: Option<ByMeasure<f64>>,
    /// The share of which no copy is up.
    pub lost: ByMeasure<f64>,
    #[serde(skip)]
    pub has_failures: bool,
    #[serde(skip)]
    pub needs_quorum: bool,
    #[serde(skip)]
    pub is_one_of_two_enough: bool,
    #[serde(skip)]
    pub has_leaders: bool,
}

impl CopyChanges {
    /// Returns `None` where neither side has copies.
    pub(super) fn new(
        before: &PlacedKeys,
        after: &Deployment,
        transition: &Transition,
    ) -> Result<Option<Self>> {
        if !before.deployment.has_copies() && !after.has_copies() {
            return Ok(None);
        }
        if [before.deployment, after]
            .iter()
            .any(|side| matches!(side.placement().shape(), Shape::OpaqueOnKeys(_) | Shape::Assigned(_)))
        {
            return Ok(None);
        }
        let keys = before.hashed.keys;
        let old = Copies::new(before.hashed, before.deployment)?;
        let made = old.made_by(after, transition)?;
        let hashed = HashedKeys::unstored(keys, after.placement().key_hash());
        let max_mean = by_measure(&Copies::max_means_under(&hashed, after)?, keys);
        let totals = old.totals();
        let quantity = |id: MeasureId, made| {
            let total = *totals.get(id)?;
            Some((
                id.measure(keys),
                Scale { measure: id.measure(keys), are_shares: id.is_shares(keys), total }.quantity(made),
            ))
        };
        let amounts = made.amounts.measured_on(keys).filter_map(|(id, amount)| quantity(id, amount.made));

        // A scheme without copies of its own places them anew round a failure, so the loss is that of the old ones.
        let exposed = if after.replication().is_some() {
            after.before_failures().unwrap_or(before.deployment)
        } else {
            after
        };
        let hashed = HashedKeys::unstored(keys, exposed.placement().key_hash());
        let at_risk = Copies::in_sync(&hashed, exposed)?;
        let is_down = down_afterwards(exposed, after);
        let lacking = |survivors: Survivors| {
            by_measure(&at_risk.share_where(|nodes| survivors.are_lacking(nodes, &is_down)), keys)
        };
        let (_, racks) = exposed.rule_for_copies();
        let lacking_locally =
            || by_measure(&at_risk.share_where(|nodes| lacks_local_quorum(nodes, &racks, &is_down)), keys);
        Ok(Some(Self {
            moved: by_measure(&made.amounts.map(|amount| amount.share()), keys),
            amount: with_implied_requests(amounts, keys),
            donors: made.donors,
            max_mean,
            without_quorum: lacking(Survivors::quorum_in(after)),
            without_local_quorum: (racks.datacenter_count() > 1).then(lacking_locally),
            lost: lacking(Survivors::One),
            is_one_of_two_enough: Survivors::quorum_in(after) == Survivors::QuorumOrOneOfTwo,
            needs_quorum: after.needs_quorum(),
            has_failures: is_down.contains(&true),
            has_leaders: after.has_leaders(),
        }))
    }
}

/// Returns whether each node of `exposed` is down in `after`. One that has left has handed its copies over.
fn down_afterwards(exposed: &Deployment, after: &Deployment) -> Vec<bool> {
    let down: HashSet<&String> =
        after.cluster().nodes().iter().filter(|node| !node.up).map(|node| &node.name).collect();
    exposed.cluster().nodes().iter().map(|node| down.contains(&node.name)).collect()
}

fn lacks_local_quorum(nodes: &[u32], racks: &Racks, is_down: &[bool]) -> bool {
    let datacenter_of = |node: u32| racks.datacenter_of[node as usize];
    nodes.iter().filter(|&&node| is_down[node as usize]).any(|&failed| {
        let local: Vec<_> =
            nodes.iter().copied().filter(|&node| datacenter_of(node) == datacenter_of(failed)).collect();
        Survivors::Quorum.are_lacking(&local, is_down)
    })
}

/// Partition changes compare two placements of one system, whose partitions are numbered.
#[derive(Clone, Debug, Serialize)]
pub struct PartitionChanges {
    /// What the system calls one.
    pub kind: &'static str,
    pub count: usize,
    pub to_count: usize,
    /// The share whose partition has another number afterwards.
    pub moved: ByMeasure<f64>,
    /// How many copies of the old partitions are made on another node.
    pub copies_made: u64,
    /// How many of the old partitions have another leader.
    pub leaders_changed: u64,
}

impl PartitionChanges {
    pub(super) fn new(before: &PlacedKeys, after: &PlacedKeys, transition: &Transition) -> Option<Self> {
        let old = before.deployment.placement();
        let new = after.deployment.placement();
        let kind_of = |placed: &PlacedKeys| Some(placed.deployment.scheme().properties().partitions?.noun);
        let is_table = matches!(old.shape(), Shape::Table(_));
        let kind = kind_of(before).filter(|&kind| is_table && Some(kind) == kind_of(after))?;
        let successor = |node: u32| transition.successors.get(node as usize).copied().flatten();
        let mut copies_made = 0;
        for (old_holders, new_holders) in old.all_holders().zip(new.all_holders()) {
            let is_new = |&&node: &&u32| old_holders.iter().all(|&other| successor(other) != Some(node));
            copies_made += new_holders.iter().filter(is_new).count() as u64;
        }
        let has_changed =
            |&(from, to): &(u32, u32)| after.deployment.name_of(to) != before.deployment.name_of(from);
        Some(Self {
            kind,
            count: old.partition_count(),
            to_count: new.partition_count(),
            moved: by_measure(&before.share_changing_partition(after), before.hashed.keys),
            copies_made,
            leaders_changed: old.leaders().into_iter().zip(new.leaders()).filter(has_changed).count() as u64,
        })
    }
}
