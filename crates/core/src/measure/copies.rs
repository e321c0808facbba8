//! Keys with several copies: which sets of nodes hold how much, and how many copies a change makes.

use std::borrow::Cow;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::hashed_keys::HashedKeys;
use super::loads::Loads;
use super::per_measure::{Amount, PerMeasure};
use super::pieces::Pieces;
use super::placed_keys::PlacedKeys;
use crate::cluster::{Step, Transition};
use crate::error::Result;
use crate::memory;
use crate::placement::{Holders, NO_OWNER, Placement, Shape};
use crate::scheme::Deployment;

/// Nodes that hold copies of the same keys, and how much they hold together.
pub(super) struct ReplicaSet {
    /// The nodes, in ascending order.
    pub nodes: Vec<u32>,
    pub amount: Amount,
}

/// Copies are one trial's keys under a deployment that keeps several copies of each.
pub struct Copies<'a> {
    pub(super) placed: PlacedKeys<'a>,
    /// The sets that hold anything.
    pub(super) sets: PerMeasure<Vec<ReplicaSet>>,
    /// Under a scheme that is known only by its lookups, the holders of each key in turn.
    holders_by_key: Option<Holders>,
}

/// Copies made are those that a change puts on a node which did not hold them before.
pub struct CopiesMade {
    pub amounts: PerMeasure<MadeAmount>,
    /// How many nodes hand a copy over, and so no longer hold it.
    pub donors: usize,
}

#[derive(Clone, Copy, Default)]
pub struct MadeAmount {
    pub made: Amount,
    /// All the copies that there are after the change.
    pub all: Amount,
}

impl MadeAmount {
    pub fn share(self) -> f64 {
        self.made as f64 / self.all as f64
    }
}

impl<'a> Copies<'a> {
    /// `hashed` must hash keys as the deployment does.
    pub fn new(hashed: &'a HashedKeys<'a>, deployment: &'a Deployment) -> Result<Self> {
        Self::with_holders(hashed, deployment, |hashes| deployment.holders_of_hashes(hashes))
    }

    /// As [`Copies::new`], for the question of what survives. A copy that is out of sync is on `NO_OWNER`,
    /// which counts as down.
    pub fn in_sync(hashed: &'a HashedKeys<'a>, deployment: &'a Deployment) -> Result<Self> {
        let placement = deployment.placement();
        let if_in_sync = |(nodes, &hash): (&[u32], &u64)| {
            let is_in_sync = |node| {
                placement
                    .partition_of_hash(hash)
                    .is_none_or(|partition| placement.is_in_sync(partition, node))
            };
            nodes.iter().map(|&node| if is_in_sync(node) { node } else { NO_OWNER }).collect::<Vec<_>>()
        };
        Self::with_holders(hashed, deployment, |hashes| {
            Ok(deployment.holders_of_hashes(hashes)?.iter().zip(hashes).map(if_in_sync).collect())
        })
    }

    fn with_holders(
        hashed: &'a HashedKeys<'a>,
        deployment: &'a Deployment,
        holders_of: impl Fn(&[u64]) -> Result<Holders>,
    ) -> Result<Self> {
        check_memory(hashed, deployment)?;
        let placed = PlacedKeys::lazy(hashed, deployment);
        let pieces = Pieces::new(&placed, &placed);
        let holders = holders_of(&pieces.hashes())?.sorted();

        let mut classes: FxHashMap<&[u32], u32> = FxHashMap::default();
        let mut class_of = Vec::new();
        for nodes in holders.iter() {
            let next_class = classes.len() as u32;
            class_of.push(*classes.entry(nodes).or_insert(next_class));
        }
        let sets = pieces.sum_by_class(classes.len(), &class_of).map(|amounts| {
            let all = classes
                .iter()
                .map(|(nodes, &class)| ReplicaSet { nodes: nodes.to_vec(), amount: amounts[class as usize] });
            all.filter(|set| set.amount > 0).collect()
        });
        let holders_by_key = matches!(deployment.placement().shape(), Shape::Opaque(_)).then_some(holders);
        Ok(Self { placed, sets, holders_by_key })
    }

    /// Returns the loads when every copy counts in full.
    pub fn loads(&self) -> PerMeasure<Loads> {
        self.sets.map(|sets| {
            let mut loads = Loads::empty(self.placed.deployment.cluster().len());
            for set in sets {
                for &node in &set.nodes {
                    loads.add(node, set.amount);
                }
            }
            loads
        })
    }

    /// Returns the largest load over fair load, when every copy counts.
    pub fn max_means(&self) -> PerMeasure<f64> {
        let fair = self.placed.deployment.fair_shares_of_copies();
        self.loads().map(|loads| loads.ratios(&fair).fold(0.0, f64::max))
    }

    /// Gives what [`Copies::max_means`] would. A ring that lists its holders is spared grouping them into sets.
    pub fn max_means_under(hashed: &HashedKeys, deployment: &Deployment) -> Result<PerMeasure<f64>> {
        let placement = deployment.placement();
        let has_listed_holders = deployment.replication().is_none() && placement.partition_count() > 0;
        let is_counted_by_shape = PlacedKeys::lazy(hashed, deployment).is_counted_by_shape();
        let (Shape::Arcs(arcs), true) = (placement.shape(), has_listed_holders && is_counted_by_shape) else {
            return Ok(Copies::new(hashed, deployment)?.max_means());
        };
        let fair = deployment.fair_shares_of_copies();
        Ok(hashed.sum_into_arcs(arcs.index()).map(|amounts| {
            let mut loads = Loads::empty(deployment.cluster().len());
            for (holders, &amount) in placement.all_holders().zip(amounts) {
                for &node in holders {
                    loads.add(node, amount);
                }
            }
            loads.ratios(&fair).fold(0.0, f64::max)
        }))
    }

    /// Returns the whole of each measure, with each key counted once.
    pub fn totals(&self) -> PerMeasure<Amount> {
        self.sets.map(|sets| sets.iter().map(|set| set.amount).sum())
    }

    /// Returns the share of each measure whose holders pass `test`.
    pub fn share_where(&self, test: impl Fn(&[u32]) -> bool) -> PerMeasure<f64> {
        self.sets.zip(&self.totals(), |sets, &total| {
            sets.iter().filter(|set| test(&set.nodes)).map(|set| set.amount).sum::<Amount>() as f64
                / total as f64
        })
    }

    /// Compares the holders of every key with those under `after`.
    pub fn made_by(&self, after: &Deployment, transition: &Transition) -> Result<CopiesMade> {
        if let Some(made) = self.made_by_repartitioning(after, transition) {
            return Ok(made);
        }
        check_memory(self.placed.hashed, after)?;
        let placed_after = PlacedKeys::lazy(self.placed.hashed, after);
        let pieces = Pieces::listed(&self.placed, &placed_after);
        let (old_hashes, new_hashes) = pieces.hashes_on_both_sides();
        let old_holders = match &self.holders_by_key {
            Some(holders) => Cow::Borrowed(holders),
            None => Cow::Owned(self.placed.deployment.holders_of_hashes(&old_hashes)?),
        };
        let Transition { successors, untouched, step, .. } = transition;
        // If nodes only go, a key that loses no holder keeps them all. A registered scheme has not promised that.
        let only_loses = !after.placement().has_own_copy_order()
            && self.holders_by_key.is_some()
            && (step.is_failure() || matches!(step, Step::Remove(_)));
        let stays = |&node: &u32| successors[node as usize].is_some_and(|node| untouched[node as usize]);
        let is_affected = |&piece: &usize| !(only_loses && old_holders.get(piece).iter().all(stays));
        let affected: Vec<_> = (0..old_hashes.len()).filter(is_affected).collect();
        let new_holders =
            after.holders_of_hashes(&affected.iter().map(|&piece| new_hashes[piece]).collect::<Vec<_>>())?;

        let mut made = vec![0; old_hashes.len()];
        let mut held: Vec<_> = old_holders.iter().map(|nodes| nodes.len() as u32).collect();
        let mut donors = BTreeSet::new();
        for (&piece, new) in affected.iter().zip(new_holders.iter()) {
            (made[piece], held[piece]) = (new.len() as u32, new.len() as u32);
            for &node in old_holders.get(piece) {
                if successors[node as usize].is_some_and(|successor| new.contains(&successor)) {
                    made[piece] -= 1;
                } else {
                    donors.insert(node);
                }
            }
        }
        let amounts = sum_of_copies(&pieces, &made)
            .zip(&sum_of_copies(&pieces, &held), |&made, &all| MadeAmount { made, all });
        Ok(CopiesMade { amounts, donors: donors.len() })
    }

    /// Where keys change partition within one system, what is copied does not follow from where they go.
    /// Kafka leaves old records in their partitions, and OpenSearch builds a whole new index.
    fn made_by_repartitioning(&self, after: &Deployment, transition: &Transition) -> Option<CopiesMade> {
        let before = self.placed.deployment;
        let old = self.placed.placement();
        let new = after.placement();
        let routing = |placement: &Placement| {
            (placement.key_hash(), placement.bucket_owners().len(), placement.partition_count())
        };
        if !before.has_leaders()
            || before.scheme().spec().kind != after.scheme().spec().kind
            || routing(old) == routing(new)
        {
            return None;
        }
        let keeps_partitions = after.scheme().properties().own_copies?.can_be_reassigned
            && new.partition_count() >= old.partition_count();
        let successors = |partition: usize| {
            old.holders_of(partition).iter().filter_map(|&node| transition.successors[node as usize])
        };
        let amounts = self.placed.partition_loads()?.map(|amounts| {
            let mut sum = MadeAmount::default();
            for (partition, amount) in amounts.iter().enumerate() {
                let holders = new.holders_of(partition % new.partition_count());
                let kept = if keeps_partitions {
                    successors(partition).filter(|node| holders.contains(node)).count()
                } else {
                    0
                };
                sum.made += amount * (holders.len() - kept) as Amount;
                sum.all += amount * holders.len() as Amount;
            }
            sum
        });
        let hands_over = |partition: usize, node: u32| {
            !keeps_partitions
                || transition.successors[node as usize]
                    .is_none_or(|node| !new.holders_of(partition).contains(&node))
        };
        let mut donors: BTreeSet<u32> = BTreeSet::new();
        for (partition, holders) in old.all_holders().enumerate() {
            donors.extend(holders.iter().filter(|&&node| hands_over(partition, node)));
        }
        Some(CopiesMade { amounts, donors: donors.len() })
    }
}

/// Refuses to list the holders of more pieces than there is room for.
fn check_memory(hashed: &HashedKeys, deployment: &Deployment) -> Result<()> {
    let pieces = match deployment.placement().shape() {
        Shape::Arcs(arcs) => arcs.points().len(),
        Shape::Table(_) => deployment.placement().bucket_owners().len(),
        _ => hashed.keys.len(),
    } as u64;
    let (copies, racks) = deployment.rule_for_copies();
    let copies = (copies * racks.datacenter_count()) as u64;
    let sets = (deployment.cluster().len() as u64).saturating_pow(copies as u32).min(pieces);
    let measures = 2 + hashed.keys.weightings.len() as u64;
    let needed = pieces * (80 + 16 * copies + 16 * measures) + sets * measures * (64 + 4 * copies);
    memory::check_if_large(needed, "use fewer points, keys or copies")
}

/// Sums the pieces, each as many times as it has `copies`.
fn sum_of_copies(pieces: &Pieces, copies: &[u32]) -> PerMeasure<Amount> {
    let most = copies.iter().max().map_or(0, |&most| most as usize);
    pieces
        .sum_by_class(most + 1, copies)
        .map(|by_count| (0..).zip(by_count).map(|(count, amount)| count * amount).sum())
}

/// Survivors are how many of its copies a key needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Survivors {
    One,
    /// More than half of them.
    Quorum,
    /// The same, except that one of two is enough, as in Thanos.
    QuorumOrOneOfTwo,
}

impl Survivors {
    /// Returns what the deployment's system takes for a quorum.
    pub fn quorum_in(deployment: &Deployment) -> Self {
        let is_lenient =
            deployment.scheme().properties().copy_rule.is_some_and(|rule| rule.is_one_of_two_enough);
        if is_lenient { Self::QuorumOrOneOfTwo } else { Self::Quorum }
    }

    pub fn needed_of(self, copies: usize) -> usize {
        match self {
            Self::One => 1,
            Self::QuorumOrOneOfTwo if copies == 2 => 1,
            Self::Quorum | Self::QuorumOrOneOfTwo => copies / 2 + 1,
        }
    }

    pub fn are_lacking(self, nodes: &[u32], is_down: &[bool]) -> bool {
        nodes.iter().filter(|&&node| is_down.get(node as usize) == Some(&false)).count()
            < self.needed_of(nodes.len())
    }
}
