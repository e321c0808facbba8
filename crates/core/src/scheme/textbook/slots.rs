//! Hash slots: the hash picks one of a fixed number of slots, and a map names each slot's owner.
//!
//! A lookup is one table read. A node that is down keeps its slots, whose keys go unserved.

use std::sync::Arc;

use crate::cluster::{Cluster, Step, Transition, slot_owners};
use crate::error::{Result, bail, error};
use crate::hash::{HashFunction, KeyHash, Tag};
use crate::limits;
use crate::placement::{NO_OWNER, Placement};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, History, Kind, MovementLaw, PartitionCount, PartitionKind,
    Properties, ShareLaw, Size, Tuning,
};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "slots",
    summary: "fixed hash slots in ranges by weight; a change moves the fewest slots",
    options: &[
        option("slots", "16384", "how many slots").varying(|| vec!["1024"]),
        option("hash", "crc16", "hashes keys").varying(HashFunction::names),
        option("tags", "true", "hash only a key's {tag}, as Redis does").varying(|| vec!["false"]),
    ],
    build: |options| {
        let tag = if options.flag("tags")? { Tag::REDIS } else { Tag::None };
        let key_hash = KeyHash::new(HashFunction::from_options(options)?).with_tag(tag);
        Ok(Arc::new(Slots { count: options.integer("slots", 1..=limits::POINTS)? as u32, key_hash }))
    },
};

const COUNT: PartitionCount = PartitionCount {
    option: "slots",
    most: limits::POINTS,
    action: "Use {count} slots",
    doubling_action: None,
};

struct Slots {
    count: u32,
    key_hash: KeyHash,
}

impl Slots {
    fn placement(&self, owners: Vec<u32>) -> Placement {
        Placement::of_slots(self.key_hash, owners)
    }

    /// No law covers slots that were assigned by hand, or that a down node holds.
    fn share_law(&self, cluster: &Cluster) -> Option<ShareLaw> {
        if cluster.has_slot_map() || !cluster.is_whole() {
            return None;
        }
        ShareLaw::buckets_under(self.key_hash, self.count.into())
    }
}

impl Algorithm for Slots {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: true, weighted: true, order_free: false },
            history: History::Slots(self.count),
            deals_copies: true,
            partitions: Some(PartitionKind { noun: "slot", count: Some(COUNT) }),
            tuning: Tuning { could_move_to_slots: false, ..Tuning::TEXTBOOK },
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        if cluster.has_slot_map() || cluster.has_unassigned_slots() {
            complete_map(cluster, self.count)?;
        }
        Ok(())
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        if cluster.has_slot_map() {
            return Ok(self.placement(complete_map(cluster, self.count)?));
        }
        Ok(self.placement(ranges(cluster, self.count)))
    }

    fn place_after(&self, before: &Placement, transition: &Transition) -> Result<Placement> {
        let mut owners = transition.carry_over(before.bucket_owners());
        let moves_slots = match transition.step {
            Step::Add { .. } | Step::Remove(_) | Step::Replace(_) | Step::Reweight(..) => true,
            Step::Fail(_) | Step::FailZone(_) | Step::Recover(_) | Step::Set { .. } => false,
            Step::Relist => !transition.keeps_weights(),
        };
        if moves_slots {
            restore_fair_shares(&mut owners, transition);
        }
        Ok(self.placement(owners))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        Facts {
            size: Size::Entries(self.count.into()),
            share_law: self.share_law(cluster),
            pitfalls: Vec::new(),
        }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        let is_even = self.share_law(&transition.before).is_some() && transition.is_whole();
        Ok(ChangeFacts::following_if(is_even, MovementLaw::Ideal))
    }
}

/// Returns the cluster's own slot map, which must leave no slot out.
pub(in crate::scheme) fn complete_map(cluster: &Cluster, count: u32) -> Result<Vec<u32>> {
    if let Some(node) =
        cluster.nodes().iter().find(|node| node.weight == 0.0 && !node.holdings().slots.is_empty())
    {
        return Err(node.blame(error!("it has slots but weight 0; give it weight, or its slots to others")));
    }
    let owners = slot_owners(cluster, count)?;
    if let Some(first) = owners.iter().position(Option::is_none) {
        let last = first + owners[first..].iter().take_while(|owner| owner.is_none()).count() - 1;
        let gap =
            if first == last { format!("slot {first} is") } else { format!("slots {first}-{last} are") };
        bail!("{gap} missing from the `slots` column; assign each slot from 0 to {} to a node", count - 1);
    }
    Ok(owners.into_iter().flatten().collect())
}

/// Gives each node one range, cut at the slot nearest to each running total of weight.
pub(super) fn ranges(cluster: &Cluster, count: u32) -> Vec<u32> {
    let total: f64 = cluster.nodes().iter().map(|node| node.weight).sum();
    let mut owners = Vec::with_capacity(count as usize);
    let mut running = 0.0;
    for (index, node) in (0..).zip(cluster.nodes()) {
        running += node.weight;
        owners.resize((running * f64::from(count) / total).round() as usize, index);
    }
    owners
}

/// Nodes over their target give up their lowest slots, and nodes under it take them in list order.
pub(super) fn restore_fair_shares(owners: &mut [u32], transition: &Transition) {
    let mut held = vec![0; transition.after.len()];
    for &owner in owners.iter().filter(|&&owner| owner != NO_OWNER) {
        held[owner as usize] += 1;
    }
    let targets = targets(&held, owners.len(), transition);
    let shortfalls: Vec<usize> =
        targets.iter().zip(&held).map(|(target, held)| target.saturating_sub(*held)).collect();
    let mut takers = (0..).zip(shortfalls).flat_map(|(node, slots)| std::iter::repeat_n(node, slots));
    for owner in owners {
        if *owner != NO_OWNER {
            let node = *owner as usize;
            if held[node] <= targets[node] {
                continue;
            }
            held[node] -= 1;
        }
        *owner = takers.next().unwrap_or(NO_OWNER);
    }
}

/// Returns each node's fair count of slots, rounded down or up. Rounding up goes first to nodes that
/// hold the slot already, since that saves a move, and then so as to spare untouched nodes.
fn targets(held: &[usize], slots: usize, transition: &Transition) -> Vec<usize> {
    let nodes = transition.after.nodes();
    let total: f64 = nodes.iter().map(|node| node.weight).sum();
    let fair: Vec<f64> = nodes.iter().map(|node| node.weight * slots as f64 / total).collect();
    let mut targets: Vec<usize> = fair.iter().map(|&fair| fair as usize).collect();
    let mut candidates: Vec<usize> = (0..nodes.len()).filter(|&node| fair[node].fract() > 0.0).collect();
    candidates.sort_by_key(|&node| {
        let saves_a_move = held[node] > targets[node];
        (
            !saves_a_move,
            saves_a_move != transition.untouched[node],
            std::cmp::Reverse(fair[node].fract().to_bits()),
        )
    });
    let spare = slots - targets.iter().sum::<usize>();
    for node in candidates.into_iter().take(spare) {
        targets[node] += 1;
    }
    targets
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::{Deployment, Node, Scheme, Trial};

    /// Tries every way of rounding the fair shares, and counts the slots that each must move.
    fn fewest_moves(held: &[usize], fair: &[f64], slots: usize) -> usize {
        let roundings = (0..1 << fair.len()).map(|ups: usize| -> Vec<usize> {
            let round =
                |(node, fair): (usize, &f64)| if ups >> node & 1 == 1 { fair.ceil() } else { fair.floor() };
            fair.iter().enumerate().map(round).map(|target| target as usize).collect()
        });
        let moves = |targets: Vec<usize>| {
            targets.iter().zip(held).map(|(want, have)| want.saturating_sub(*have)).sum()
        };
        roundings.filter(|targets| targets.iter().sum::<usize>() == slots).map(moves).min().unwrap()
    }

    #[test]
    fn a_change_moves_the_fewest_slots_that_restore_fair_shares() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(2);
        for _ in 0..1000 {
            let slots = rng.random_range(1..200);
            let node =
                |index| Node::new(format!("n{index}")).with_weight(f64::from(rng.random_range(1..8)) / 2.0);
            let cluster = Cluster::new((0..2 + slots % 5).map(node).collect()).unwrap();
            let steps = [
                Step::Add { count: 2, weight: 1.0 },
                Step::Remove([1].into()),
                Step::Replace([0].into()),
                Step::Reweight(1, 3.0),
            ];
            let transition =
                Transition::of_step(&cluster, steps[rng.random_range(0..4)].clone(), Trial::default())
                    .unwrap();
            let scheme: Scheme = format!("slots:slots={slots}").parse().unwrap();
            let before = Deployment::new(scheme, cluster.clone()).unwrap();
            let after = before.take_step(transition.step.clone(), Trial::default()).unwrap().after;
            let before = before.placement();
            let after = after.placement();

            let old: Vec<&str> =
                before.bucket_owners().iter().map(|&i| &*cluster.nodes()[i as usize].name).collect();
            let nodes = transition.after.nodes();
            let new: Vec<&str> = after.bucket_owners().iter().map(|&i| &*nodes[i as usize].name).collect();
            let count = |map: &[&str]| -> Vec<usize> {
                nodes.iter().map(|node| map.iter().filter(|&&name| name == node.name).count()).collect()
            };
            let total: f64 = nodes.iter().map(|node| node.weight).sum();
            let fair: Vec<f64> = nodes.iter().map(|node| node.weight * slots as f64 / total).collect();
            assert!(count(&new).iter().zip(&fair).all(|(&held, fair)| (held as f64 - fair).abs() < 1.0));
            let moved = old.iter().zip(&new).filter(|(old, new)| old != new).count();
            assert_eq!(moved, fewest_moves(&count(&old), &fair, slots), "{transition:?}");
        }
    }
}
