//! Keys with several copies: how even the copies are, how many move, and what failures lose.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use rand::seq::IndexedRandom;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::hashed_keys::HashedKeys;
use super::loads::Loads;
use super::per_measure::{Amount, PerMeasure};
use super::pieces::Pieces;
use super::placed_keys::PlacedKeys;
use crate::cluster::{Cluster, Step};
use crate::error::{Result, unsupported};
use crate::placement::{NO_OWNER, Shape};
use crate::scheme::{Changed, Deployment};
use crate::theory::movement::all_copies_lost;
use crate::trial::Purpose;

/// This many sets of failing nodes are tried, where the chance of loss is not counted exactly.
const SAMPLED_FAILURES: usize = 1000;

/// Replication is the rule for copies. They go to the owner and the next distinct nodes, or
/// zones, in the key's order of preference.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Replication {
    pub copies: usize,
    pub by_zone: bool,
}

/// Loss is what happens when some number of live nodes, chosen at random, fail together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Loss {
    /// The chance that anything loses every copy.
    pub chance: f64,
    /// The mean share that does.
    pub share: f64,
}

/// Nodes that hold copies of the same keys, and how much they hold together.
struct ReplicaSet {
    /// The nodes, in ascending order.
    nodes: Vec<u32>,
    amount: Amount,
}

/// Copies are one trial's keys under a deployment that keeps several copies of each.
pub(crate) struct Copies<'a> {
    placed: PlacedKeys<'a>,
    rule: Replication,
    /// The sets that hold anything.
    sets: PerMeasure<Vec<ReplicaSet>>,
    /// Under a scheme that is known only by its lookups, the holders of each key in turn.
    holders_by_key: Option<Vec<u32>>,
}

impl<'a> Copies<'a> {
    pub fn new(hashed: &'a HashedKeys<'a>, deployment: &'a Deployment, rule: Replication) -> Result<Self> {
        check_has_order(deployment)?;
        let placed = PlacedKeys::lazy(hashed, deployment);
        let pieces = Pieces::new(&placed, &placed);
        let holders = holders(deployment, rule, &pieces.hashes())?;

        let mut classes: FxHashMap<&[u32], u32> = FxHashMap::default();
        let mut class_of = Vec::new();
        for nodes in holders.chunks(rule.copies) {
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
        Ok(Self { placed, rule, sets, holders_by_key })
    }

    fn cluster(&self) -> &Cluster {
        self.placed.deployment.cluster()
    }

    /// Returns the loads when every copy counts in full.
    pub fn loads(&self) -> PerMeasure<Loads> {
        self.sets.map(|sets| {
            let mut loads = Loads::empty(self.cluster().len());
            for set in sets {
                for &node in &set.nodes {
                    loads.add(node, set.amount);
                }
            }
            loads
        })
    }

    /// Returns the share of all copies that must be made on a node which did not hold them before.
    pub fn moved(&self, changed: &Changed) -> Result<PerMeasure<f64>> {
        if changed.after.placement().key_hash() != self.placed.hashed.key_hash {
            unsupported!("copies are not followed from one hash to another");
        }
        check_has_order(&changed.after)?;
        let after = PlacedKeys::lazy(self.placed.hashed, &changed.after);
        let pieces = Pieces::new(&self.placed, &after);
        let (hashes, copies) = (pieces.hashes(), self.rule.copies);
        let found_again;
        let old_holders = match &self.holders_by_key {
            Some(holders) => holders,
            None => {
                found_again = holders(self.placed.deployment, self.rule, &hashes)?;
                &found_again
            }
        };
        let (successors, untouched) = (&changed.transition.successors, &changed.transition.untouched);
        let step = &changed.transition.step;
        // If nodes only go, a key that loses no holder keeps them all. A registered scheme has not promised that.
        let keeps_order = !changed.after.placement().has_own_copy_order();
        let only_loses = keeps_order
            && self.holders_by_key.is_some()
            && (step.is_failure() || matches!(step, Step::Remove(_)));
        let stays = |&node: &u32| successors[node as usize].is_some_and(|node| untouched[node as usize]);
        let old_of = |piece: usize| &old_holders[piece * copies..][..copies];
        let affected = Vec::from_iter(
            (0..hashes.len()).filter(|&piece| !(only_loses && old_of(piece).iter().all(stays))),
        );
        let new_holders =
            holders(&changed.after, self.rule, &Vec::from_iter(affected.iter().map(|&piece| hashes[piece])))?;

        let mut copies_made = vec![0; hashes.len()];
        for (&piece, new) in affected.iter().zip(new_holders.chunks(copies)) {
            let still_there = old_of(piece).iter().filter_map(|&node| successors[node as usize]);
            copies_made[piece] = (copies - still_there.filter(|node| new.contains(node)).count()) as u32;
        }
        Ok(pieces.sum_by_class(copies + 1, &copies_made).map(|by_copies_made| {
            let made: Amount = (0..).zip(by_copies_made).map(|(count, amount)| count * amount).sum();
            made as f64 / (by_copies_made.iter().sum::<Amount>() as f64 * copies as f64)
        }))
    }

    /// The loss is exact for up to as many failures as copies. Beyond that it is a seeded sample.
    pub fn loss(&self, failures: usize) -> Result<PerMeasure<Loss>> {
        let live: Vec<u32> = self.cluster().live().map(|(node, _)| node).collect();
        if failures > live.len() {
            unsupported!("{failures} nodes cannot fail, as fewer are live");
        }
        if failures > self.rule.copies {
            return Ok(self.sets.map(|sets| self.sampled_loss(sets, &live, failures)));
        }
        // Any nodes are as likely to fail together as any others, and take at most one set with them.
        let one_set = all_copies_lost(live.len(), failures, self.rule.copies);
        Ok(self.sets.map(|sets| Loss { chance: one_set * sets.len() as f64, share: one_set }))
    }

    fn sampled_loss(&self, sets: &[ReplicaSet], live: &[u32], failures: usize) -> Loss {
        let mut rng = self.placed.hashed.keys.trial().rng(Purpose::Failures);
        let mut by_first_node = vec![Vec::new(); self.cluster().len()];
        for set in sets {
            by_first_node[set.nodes[0] as usize].push(set);
        }
        let mut is_down = vec![false; self.cluster().len()];
        let (mut samples_with_loss, mut lost_in_all) = (0, 0);
        for _ in 0..SAMPLED_FAILURES {
            let failed: Vec<usize> = live.sample(&mut rng, failures).map(|&node| node as usize).collect();
            for &node in &failed {
                is_down[node] = true;
            }
            let at_risk = failed.iter().flat_map(|&node| &by_first_node[node]);
            let lost_sets = at_risk.filter(|set| set.nodes[1..].iter().all(|&node| is_down[node as usize]));
            let lost: Amount = lost_sets.map(|set| set.amount).sum();
            samples_with_loss += u32::from(lost > 0);
            lost_in_all += lost;
            for &node in &failed {
                is_down[node] = false;
            }
        }
        let (samples, total) =
            (SAMPLED_FAILURES as f64, sets.iter().map(|set| set.amount).sum::<Amount>() as f64);
        Loss { chance: f64::from(samples_with_loss) / samples, share: lost_in_all as f64 / total / samples }
    }
}

fn check_has_order(deployment: &Deployment) -> Result<()> {
    if !deployment.scheme().properties().has_replica_order && !deployment.placement().has_own_copy_order() {
        unsupported!("this scheme does not say where further copies go");
    }
    Ok(())
}

/// Returns, for each hash in turn, the nodes that hold its copies in ascending order.
fn holders(deployment: &Deployment, rule: Replication, hashes: &[u64]) -> Result<Vec<u32>> {
    let domain_of = failure_domains(deployment.cluster(), rule)?;
    let mut holders = vec![0; hashes.len() * rule.copies];
    let pieces = holders.par_chunks_mut(rule.copies).zip(hashes).with_min_len(4096);
    pieces.try_for_each_init(Vec::new, |scratch, (chosen, &hash)| {
        let mut found = 0;
        deployment.placement().rank(hash, scratch, |node| {
            let domain = domain_of.get(node as usize).copied().unwrap_or(NO_OWNER);
            if domain != NO_OWNER && chosen[..found].iter().all(|&other| domain_of[other as usize] != domain)
            {
                chosen[found] = node;
                found += 1;
            }
            if found == chosen.len() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        if found < chosen.len() {
            unsupported!(
                "the scheme's order for copies finds no place for {} copies of some key",
                chosen.len()
            );
        }
        chosen.sort_unstable();
        Ok(())
    })?;
    Ok(holders)
}

/// Returns a number for each node that is equal for nodes which may not hold the same key.
/// A node without a zone is a zone of its own, and one that is not live has `NO_OWNER`.
fn failure_domains(cluster: &Cluster, rule: Replication) -> Result<Vec<u32>> {
    let mut first_in_zone = BTreeMap::new();
    let (mut domain_of, mut domains) = (vec![NO_OWNER; cluster.len()], 0);
    for (index, node) in cluster.live() {
        let domain = match &node.zone {
            Some(zone) if rule.by_zone => *first_in_zone.entry(zone).or_insert(index),
            _ => index,
        };
        domain_of[index as usize] = domain;
        domains += usize::from(domain == index);
    }
    if domains < rule.copies {
        unsupported!(
            "{} copies need as many live {}",
            rule.copies,
            if rule.by_zone { "zones" } else { "nodes" }
        );
    }
    Ok(domain_of)
}
