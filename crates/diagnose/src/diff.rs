//! What moves from one deployment to another.

use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use shardlab_core::cluster::Transition;
use shardlab_core::error::Result;
use shardlab_core::measure::{self, HashedKeys, Largest, MeasureId, Movement, Pieces, PlacedKeys};
use shardlab_core::scheme::Deployment;
use shardlab_core::workload::file::KeySet;
use shardlab_core::workload::{Measure, TrialKeys};

use super::by_measure::{ByMeasure, by_measure, with_implied_requests};
use super::copy_changes::{CopyChanges, PartitionChanges};
use super::key_text::KeyText;
use super::misses::{MissRate, miss_curve};
use super::quantity::{Quantity, Scale};
use super::reasons::Explanation;

/// A difference is what moves between two deployments. Nodes are the same if their names are.
///
/// The hash space is compared wherever both placements are rings, or both tables, under one hash.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The spec of the scheme before.
    pub scheme: String,
    /// The spec of the scheme after.
    pub to_scheme: String,
    /// The whole of each measure.
    pub total: ByMeasure<Quantity>,
    /// The share that has another owner afterwards.
    pub moved: ByMeasure<f64>,
    /// The share that moves between two nodes which did not change.
    pub needless: ByMeasure<f64>,
    /// The share that a perfectly even scheme must move.
    pub ideal: f64,
    /// The share that has no live owner afterwards.
    pub unserved: ByMeasure<f64>,
    /// The largest load over fair load afterwards.
    pub max_mean: ByMeasure<f64>,
    /// How the miss rate of a cache falls again after the change. It is empty unless the keys have requests.
    pub misses: Vec<MissRate>,
    /// What passes between each pair of nodes.
    pub flows: FlowList,
    /// What happens to all the copies, where keys have them. The fields above are about the leader or first copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub copies: Option<CopyChanges>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub partitions: Option<PartitionChanges>,
    /// Why more moves than must. It serialises as `reasons` and `fixes`.
    #[serde(flatten)]
    pub(crate) explanation: Explanation,
    /// What moves of the keys, or without keys of the hash space, if that is known.
    #[serde(skip)]
    pub(crate) main_movement: Option<(Measure, Movement)>,
    /// The exact amount that has another owner afterwards.
    #[serde(skip)]
    pub moved_amount: ByMeasure<Quantity>,
    #[serde(skip)]
    distinct_measures: Vec<Measure>,
}

/// A flow list holds what passes between each pair of nodes. Under modulo that is nearly every pair,
/// so the flows are made as they are asked for. It serialises as an array.
pub struct FlowList {
    before: Deployment,
    after: Deployment,
    keys: TrialKeys,
    listing: Arc<KeySet>,
    flows: measure::Flows,
    measures: ByMeasure<Reported>,
}

/// How the amounts of one measure are found and reported.
#[derive(Clone, Copy)]
struct Reported {
    id: MeasureId,
    scale: Scale,
}

/// A flow is what passes from one node to another.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Flow<'a> {
    /// The old owner, if there was one.
    pub from: Option<&'a str>,
    /// The new owner, if there is one.
    pub to: Option<&'a str>,
    /// How much passes. Each measure serialises as a field of its own.
    #[serde(flatten)]
    pub amount: ByMeasure<Quantity>,
}

/// A moved key is one that has another owner afterwards.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MovedKey<'a> {
    /// The key. It serialises as `key`, or as `key_hex` if it is not UTF-8.
    #[serde(flatten, serialize_with = "serialize_key")]
    pub key: &'a [u8],
    /// The old owner, if there was one.
    pub from: Option<&'a str>,
    /// The new owner, if there is one.
    pub to: Option<&'a str>,
}

fn serialize_key<S: Serializer>(key: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    KeyText(key).serialize(serializer)
}

impl Difference {
    /// `keys` must be in memory.
    #[doc(hidden)]
    pub fn new(keys: &TrialKeys, before: &Deployment, after: &Deployment) -> Result<Self> {
        let hashed = HashedKeys::unstored(keys, before.placement().key_hash());
        let old = PlacedKeys::new(&hashed, before).for_many_passes();
        let new = PlacedKeys::new(&hashed, after).for_many_passes();
        old.refuse_unowned_keys()?;
        new.refuse_unowned_keys()?;
        let transition = Transition::between(before.cluster(), after.cluster());
        let pieces = Pieces::new(&old, &new);
        let moved = pieces.moved(&transition);
        let flows = pieces.into_flows(&transition);

        let mut counted = Vec::new();
        for (id, amounts) in moved.measured_on(keys) {
            let scale = Scale {
                measure: id.measure(keys),
                are_shares: id.is_shares(keys),
                total: amounts.after.total(),
            };
            counted.push((scale.measure, (Reported { id, scale }, amounts)));
        }
        let distinct_measures = counted.iter().map(|(measure, _)| *measure).collect();
        let counted = with_implied_requests(counted, keys);
        let movements = counted.map(|(_, amounts)| Movement::new(amounts, &transition));
        let in_flows = counted.iter().filter(|(measure, _)| *measure != Measure::Space || flows.has_space());
        let measures = in_flows.map(|(measure, (reported, _))| (measure, *reported)).collect();
        let misses = match counted.get(Measure::Requests) {
            Some((reported, _)) => miss_curve(&old, &new, &flows, reported.scale.total),
            None => Vec::new(),
        };
        let main_measure = if keys.is_empty() { Measure::Space } else { Measure::Keys };
        Ok(Self {
            misses,
            explanation: Explanation::default(),
            main_movement: movements.get(main_measure).map(|&movement| (main_measure, movement)),
            copies: CopyChanges::new(&old, after, &transition)?,
            partitions: PartitionChanges::new(&old, &new, &transition),
            scheme: before.scheme().to_string(),
            to_scheme: after.scheme().to_string(),
            total: counted.map(|(reported, _)| reported.scale.quantity(reported.scale.total)),
            moved: movements.map(|movement| movement.moved),
            needless: movements.map(|movement| movement.needless),
            ideal: transition.ideal,
            unserved: match new.unserved_despite_copies() {
                Some(shares) => by_measure(&shares, keys),
                None => movements.map(|movement| movement.unserved),
            },
            max_mean: movements.map(|movement| movement.max_mean),
            moved_amount: counted.map(|(reported, amounts)| reported.scale.quantity(amounts.moved)),
            distinct_measures,
            flows: FlowList {
                before: before.clone(),
                after: after.clone(),
                keys: keys.clone(),
                listing: keys.listing(),
                flows,
                measures,
            },
        })
    }

    /// Finds out why more moves than must, if it does.
    pub(crate) fn explained(mut self) -> Result<Self> {
        if let Some((_, movement)) = self.main_movement {
            let FlowList { keys, before, after, .. } = &self.flows;
            self.explanation = Explanation::new(keys, before, after, movement)?;
        }
        Ok(self)
    }

    /// The measures that were compared, less any that only repeats another: where each key has one
    /// request, `requests` equals `keys`.
    pub fn distinct_measures(&self) -> &[Measure] {
        &self.distinct_measures
    }

    /// Each key that moves, in the order in which the keys were given.
    pub fn moved_keys(&self) -> impl Iterator<Item = MovedKey<'_>> {
        let FlowList { before, after, keys, listing, flows, .. } = &self.flows;
        let hashed = HashedKeys::unstored(keys, before.placement().key_hash());
        let old_owners = PlacedKeys::new(&hashed, before).owners().into_owned();
        let new_owners = PlacedKeys::new(&hashed, after).owners().into_owned();
        let owners = old_owners.into_iter().zip(new_owners);
        let moved = listing.iter().zip(owners).filter(|&(_, (from, to))| flows.is_move(from, to));
        moved.map(|(key, (from, to))| MovedKey { key, from: before.name_of(from), to: after.name_of(to) })
    }
}

impl FlowList {
    /// The measures that each flow has. The space is missing if its flows are too many to list:
    /// between two tables whose pattern does not repeat within 2^24 hashes.
    pub fn measures(&self) -> Vec<Measure> {
        self.measures.iter().map(|(measure, _)| measure).collect()
    }

    /// Every flow, in the order of the nodes that give and then of those that take.
    pub fn iter(&self) -> impl Iterator<Item = Flow<'_>> {
        self.flows.iter().map(|flow| self.named(&flow))
    }

    /// The `most` largest flows by `measure`, largest first, and how many flows there are in all.
    pub fn largest(&self, most: usize, measure: Measure) -> (Vec<Flow<'_>>, usize) {
        let id = self.measures.get(measure).map(|reported| reported.id);
        let mut largest = Largest::new(most.max(1));
        let mut count = 0;
        for flow in self.flows.iter() {
            largest.offer(id.map_or(0, |id| self.flows.amount(&flow, id)), flow);
            count += 1;
        }
        (largest.into_items().iter().take(most).map(|flow| self.named(flow)).collect(), count)
    }

    fn named(&self, flow: &measure::Flow) -> Flow<'_> {
        Flow {
            from: self.before.name_of(flow.from),
            to: self.after.name_of(flow.to),
            amount: self
                .measures
                .map(|reported| reported.scale.quantity(self.flows.amount(flow, reported.id))),
        }
    }
}

impl Serialize for FlowList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl fmt::Debug for FlowList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FlowList").field("measures", &self.measures()).finish_non_exhaustive()
    }
}
