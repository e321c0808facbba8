//! The diagnosis of a deployment whose keys have copies. The load on a node is then all that it holds, and
//! under Kafka also what it leads.

mod fixes;
mod layout;
mod racks;
mod single_tokens;
mod stand_ins;
mod wording;

use serde::Serialize;
use shardlab_core::error::Result;
use shardlab_core::measure::{Copies, HashedKeys, Loads, MeasureId, MeasuredLoads, PlacedKeys, Survivors};
use shardlab_core::scheme::Deployment;
use shardlab_core::workload::{Measure, TrialKeys};

use super::by_measure::{ByMeasure, by_measure};
use super::cause::Verdict;
use super::evidence::{Evidence, LayoutShares};
use super::fixes::Fixes;
use super::hash_fault::HashFault;
use super::judgement::Judgement;
use super::node_loads::NodeLoads;
use super::notes;
use super::partitions::{copies_on_nodes, leaders_on_nodes};
use super::side::{Role, Side, holders_of};

/// Copy loads are what each node holds when every copy counts.
#[derive(Clone, Debug, Serialize)]
pub struct CopyLoads {
    /// A node's `space` is the part of the hash space that it has a copy of, so these sum to the count of copies.
    #[serde(flatten)]
    pub loads: NodeLoads,
    /// The share of which no more than half the copies are up.
    pub without_quorum: ByMeasure<f64>,
    #[serde(skip)]
    pub needs_quorum: bool,
    /// Whether the system elects one copy of each partition. Otherwise the first is only first on the ring.
    #[serde(skip)]
    pub has_leaders: bool,
    /// Each node's rack, after its data centre if there are several. It is empty where there is only one rack.
    #[serde(skip)]
    pub racks: Vec<String>,
}

/// Copy evidence is all that is counted of the copies, beside the evidence of the first of each.
pub(super) struct CopyEvidence<'a> {
    evidence: &'a Evidence<'a>,
    copies: Copies<'a>,
    /// The same, less the copies that could not take over.
    in_sync: Copies<'a>,
    /// All the copies come first, and then the leaders if they do work of their own.
    pub sides: Vec<Side>,
}

impl<'a> CopyEvidence<'a> {
    pub fn gather(evidence: &'a Evidence<'a>) -> Result<Self> {
        let Evidence { deployment, keys, .. } = *evidence;
        let copies = Copies::new(evidence.placed.hashed, deployment)?;
        let loads = copies.loads();
        let per_key = loads.zip(&copies.totals(), |loads, &whole| loads.total() as f64 / whole as f64);
        let layout = match &loads.space {
            Some(space) => space.shares(),
            None => layout_from_random_keys(deployment, keys)?,
        };
        let mut sides = vec![Side {
            role: Role::Copies,
            measured: loads
                .measured_on(keys)
                .map(|(id, loads)| MeasuredLoads::new(id, keys, loads.clone()))
                .collect(),
            copies: per_key.measured_on(keys).map(|(id, &copies)| (id, copies)).collect(),
            fair: deployment.fair_shares_of_copies(),
            layout,
            of_groups: if evidence.groups.has_shared_tags() {
                copies_of_groups(evidence)
            } else {
                loads.keys.shares()
            },
            split_layout: Some(layout::split),
            partitions: copies_on_nodes(deployment),
        }];
        if are_leaders_judged(deployment) {
            sides.push(Side {
                role: Role::Leaders,
                split_layout: Some(layout::split),
                ..Side::of_owners(evidence)
            });
        }
        Ok(Self { evidence, copies, in_sync: Copies::in_sync(evidence.placed.hashed, deployment)?, sides })
    }

    pub fn loads(&self) -> CopyLoads {
        let evidence = self.evidence;
        let side = &self.sides[0];
        let lacking = |survivors: Survivors| {
            let is_down: Vec<_> = evidence.cluster.nodes().iter().map(|node| !node.up).collect();
            by_measure(
                &self.in_sync.share_where(|nodes| survivors.are_lacking(nodes, &is_down)),
                evidence.keys,
            )
        };
        let mut loads = NodeLoads::of_copies(
            evidence.deployment,
            evidence.keys,
            &side.measured,
            &side.fair,
            &self.copies.totals(),
        );
        loads.unserved = lacking(Survivors::One);
        CopyLoads {
            loads,
            without_quorum: lacking(Survivors::quorum_in(evidence.deployment)),
            needs_quorum: evidence.deployment.needs_quorum(),
            has_leaders: evidence.deployment.has_leaders(),
            racks: racks::names(evidence.cluster),
        }
    }

    /// Says all that there is to say of the verdicts, which must have the worst first.
    pub fn explain<'v>(&self, hash: &HashFault, all: &[Verdict<'v>]) -> Judgement<'v> {
        // Each measure is reported by its worse side.
        let mut verdicts: Vec<Verdict> = Vec::new();
        for each in all {
            if verdicts.iter().all(|other| other.measured.id != each.measured.id) {
                verdicts.push(each.clone());
            }
        }
        let shared_racks = racks::shared_racks(self.evidence, &self.copies);
        let mut notes: Vec<String> = shared_racks.note.into_iter().collect();
        notes.extend(wording::leaders_out_of_place(self.evidence));
        notes.extend(notes::of_layout(self.evidence, hash, &verdicts));
        Judgement {
            fixes: Fixes {
                fixes: fixes::try_all(self.evidence, hash, &self.sides, all),
                migrations: Vec::new(),
            },
            paragraphs: wording::paragraphs(self.evidence, hash, all),
            notes,
            warnings: shared_racks.warning.into_iter().collect(),
            verdicts,
        }
    }
}

/// Where no plan can move the leaders, they are judged only if the best deal would give the busiest node fewer.
fn are_leaders_judged(deployment: &Deployment) -> bool {
    let Some(own) = deployment.scheme().properties().own_copies.filter(|own| own.has_working_leaders) else {
        return false;
    };
    let count = deployment.placement().partition_count() as f64;
    let mut pairs = leaders_on_nodes(deployment).into_iter().zip(deployment.cluster().fair_shares());
    own.can_be_reassigned || pairs.any(|(led, fair)| led as f64 > (fair * count).ceil())
}

/// Returns each node's share of the copies, if the keys of a hash tag count as one.
fn copies_of_groups(evidence: &Evidence) -> Vec<f64> {
    let mut first_keys = Vec::new();
    evidence.groups.for_each(MeasureId::Keys, |group| first_keys.push(group.key));
    let mut counts = Loads::empty(evidence.cluster.len());
    for &node in holders_of(evidence, Role::Copies, first_keys.into_iter()).iter().flatten() {
        counts.add(node, 1);
    }
    counts.shares()
}

/// A scheme that is known only by its lookups must show on random keys what it gives each node.
fn layout_from_random_keys(deployment: &Deployment, keys: &TrialKeys) -> Result<Vec<f64>> {
    if keys.is_empty() {
        return Ok(deployment.fair_shares_of_copies());
    }
    let random_keys = LayoutShares::random_keys(keys.len())?;
    let hashed = HashedKeys::unstored(&random_keys, deployment.placement().key_hash());
    Ok(Copies::new(&hashed, deployment)?.loads().keys.shares())
}

/// Returns each measure's max/mean as it is judged: over all the copies, or over the leaders if that is higher.
pub(super) fn max_means(deployment: &Deployment, keys: &TrialKeys) -> Option<ByMeasure<f64>> {
    let hashed = HashedKeys::unstored(keys, deployment.placement().key_hash());
    let mut highest = Copies::max_means_under(&hashed, deployment).ok()?;
    if are_leaders_judged(deployment) {
        let of_leaders = PlacedKeys::new(&hashed, deployment).loads();
        highest =
            highest.zip(&of_leaders, |of_copies, loads| of_copies.max(loads.max_mean(deployment.cluster())));
    }
    Some(by_measure(&highest, keys))
}

/// Returns the measure in which a share of the copies is told: the keys, or without keys the space.
fn usual_measure(keys: &TrialKeys) -> (MeasureId, Measure) {
    if keys.is_empty() { (MeasureId::Space, Measure::Space) } else { (MeasureId::Keys, Measure::Keys) }
}
