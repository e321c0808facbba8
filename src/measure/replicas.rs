//! Keys with several copies: how even the copies are, how many move, and what failures lose.

use std::collections::BTreeMap;

use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::hashed_keys::Block;
use super::space::cuts_of_both;
use super::{Amount, HashedKeys, Loads, PerMeasure};
use crate::cluster::{Cluster, Transition};
use crate::error::{Result, unsupported};
use crate::placement::{Placement, Shape};
use crate::scheme::Scheme;
use crate::theory::movement::all_copies_lost;
use crate::trial::Purpose;

/// Sets of failing nodes that are tried, where the chance of loss is not counted exactly.
const SAMPLED_FAILURES: usize = 1000;

/// Copies go to the owner and the next distinct nodes, or zones, in the key's order of preference.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Replication {
    pub copies: usize,
    pub by_zone: bool,
}

/// What is lost when some number of live nodes, chosen at random, fail together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Loss {
    /// The chance that anything loses every copy.
    pub chance: f64,
    /// The mean share that does.
    pub share: f64,
}

/// A replicated placement under one trial's keys.
pub(crate) struct Copies<'a> {
    gauge: &'a HashedKeys<'a>,
    cluster: &'a Cluster,
    placement: Placement,
    rule: Replication,
    /// The amount that each set of nodes holds together. Sets are in ascending order.
    groups: PerMeasure<BTreeMap<Vec<u32>, Amount>>,
}

impl<'a> Copies<'a> {
    pub fn new(
        gauge: &'a HashedKeys<'a>,
        scheme: &Scheme,
        cluster: &'a Cluster,
        rule: Replication,
    ) -> Result<Self> {
        if !scheme.algorithm().has_replicas() {
            unsupported!("this scheme does not say where further copies go");
        }
        let placement = scheme.place(cluster)?;
        let pieces = Pieces::of(gauge, &placement, &placement);
        let sets = holders(&placement, cluster, rule, &pieces.hashes)?;
        let mut distinct: BTreeMap<&[u32], u32> = BTreeMap::new();
        let number = |set| {
            let next = distinct.len() as u32;
            *distinct.entry(set).or_insert(next)
        };
        let numbers: Vec<u32> = sets.chunks(rule.copies).map(number).collect();
        let groups = pieces.tally(distinct.len(), &numbers).map(|amounts| {
            let held = distinct.iter().map(|(set, &number)| (set.to_vec(), amounts.0[number as usize]));
            held.filter(|&(_, amount)| amount > 0).collect()
        });
        Ok(Self { gauge, cluster, placement, rule, groups })
    }

    /// Every copy counts in full.
    pub fn loads(&self) -> PerMeasure<Loads> {
        self.groups.map(|groups| {
            let mut loads = Loads::empty(self.cluster.len());
            groups.iter().for_each(|(set, &amount)| set.iter().for_each(|&node| loads.add(node, amount)));
            loads
        })
    }

    /// The share of all copies that must be made on a node which did not hold them before.
    pub fn moved(&self, scheme: &Scheme, transition: &Transition) -> Result<PerMeasure<f64>> {
        let after = scheme.place_after(&self.placement, transition)?;
        let pieces = Pieces::of(self.gauge, &self.placement, &after);
        let old = holders(&self.placement, self.cluster, self.rule, &pieces.hashes)?;
        let new = holders(&after, &transition.after, self.rule, &pieces.hashes)?;
        let copies = self.rule.copies;
        let new_copies = |(old, new): (&[u32], &[u32])| {
            let kept = old
                .iter()
                .filter_map(|&node| transition.successors[node as usize])
                .filter(|node| new.contains(node));
            (copies - kept.count()) as u32
        };
        let counts: Vec<u32> = old.chunks(copies).zip(new.chunks(copies)).map(new_copies).collect();
        Ok(pieces.tally(copies + 1, &counts).map(|by_count| {
            let made: Amount = (0..).zip(by_count.of_nodes()).map(|(count, amount)| count * amount).sum();
            made as f64 / (by_count.total() as f64 * copies as f64)
        }))
    }

    /// Exact for up to as many failures as copies; beyond that, a seeded sample.
    pub fn loss(&self, failures: usize) -> Result<PerMeasure<Loss>> {
        let live: Vec<u32> = self.cluster.live().map(|(node, _)| node).collect();
        if failures > live.len() {
            unsupported!("{failures} nodes cannot fail, as fewer are live");
        }
        Ok(self.groups.map(|groups| {
            if failures > self.rule.copies {
                return self.sampled_loss(groups, &live, failures);
            }
            // Each set of that many nodes is as likely to fail as any other, and loses its own group alone.
            let one_set = all_copies_lost(live.len(), failures, self.rule.copies);
            Loss { chance: one_set * groups.len() as f64, share: one_set }
        }))
    }

    fn sampled_loss(&self, groups: &BTreeMap<Vec<u32>, Amount>, live: &[u32], failures: usize) -> Loss {
        let mut rng = self.gauge.trial_keys.trial().rng(Purpose::Failures);
        let mut by_first_node = vec![Vec::new(); self.cluster.len()];
        groups.iter().for_each(|(set, &amount)| by_first_node[set[0] as usize].push((&set[1..], amount)));
        let mut is_down = vec![false; self.cluster.len()];
        let (mut losses, mut lost) = (0, 0);
        for _ in 0..SAMPLED_FAILURES {
            let failed: Vec<usize> = live.sample(&mut rng, failures).map(|&node| node as usize).collect();
            failed.iter().for_each(|&node| is_down[node] = true);
            let at_risk = failed.iter().flat_map(|&node| &by_first_node[node]);
            let gone: Amount = at_risk
                .filter(|(rest, _)| rest.iter().all(|&node| is_down[node as usize]))
                .map(|group| group.1)
                .sum();
            (losses, lost) = (losses + u32::from(gone > 0), lost + gone);
            failed.iter().for_each(|&node| is_down[node] = false);
        }
        let (samples, total) = (SAMPLED_FAILURES as f64, groups.values().sum::<Amount>() as f64);
        Loss { chance: f64::from(losses) / samples, share: lost as f64 / total / samples }
    }
}

/// Parts of the key space within which two placements keep their copies alike: arcs, or else single keys.
struct Pieces<'a> {
    gauge: &'a HashedKeys<'a>,
    /// A hash from each.
    hashes: Vec<u64>,
    arcs: Option<PerMeasure<Vec<Amount>>>,
}

impl<'a> Pieces<'a> {
    fn of(gauge: &'a HashedKeys<'a>, before: &Placement, after: &Placement) -> Self {
        let (Shape::Arcs(old), Shape::Arcs(new)) = (before.shape(), after.shape()) else {
            return Self { gauge, hashes: gauge.hashes().into_owned(), arcs: None };
        };
        let cuts = cuts_of_both(old, new);
        Self { gauge, hashes: cuts.points().to_vec(), arcs: Some(gauge.weigh_arcs(&cuts)) }
    }

    /// Sums the pieces by a class, below `classes`, that is given for each.
    fn tally(&self, classes: usize, class_of: &[u32]) -> PerMeasure<Loads> {
        match &self.arcs {
            Some(arcs) => arcs.map(|amounts| Loads::tally(classes, class_of, amounts.iter().copied())),
            None => {
                let listed = |block: &Block, cells: &mut [u32]| {
                    cells.copy_from_slice(&class_of[block.start..][..cells.len()])
                };
                self.gauge.count(classes + 1, listed).map(|amounts| Loads(amounts.clone()))
            }
        }
    }
}

/// For each hash in turn, the nodes that hold its copies, in ascending order.
fn holders(placement: &Placement, cluster: &Cluster, rule: Replication, hashes: &[u64]) -> Result<Vec<u32>> {
    // A node without a zone is a zone of its own.
    let mut domains = BTreeMap::new();
    let mut domain_of = vec![0; cluster.len()];
    for (index, node) in cluster.live() {
        domain_of[index as usize] =
            *domains.entry(node.zone.as_ref().filter(|_| rule.by_zone).ok_or(index)).or_insert(index);
    }
    if domains.len() < rule.copies {
        unsupported!(
            "{} copies need as many live {}",
            rule.copies,
            if rule.by_zone { "zones" } else { "nodes" }
        );
    }
    let choose = |(set, &hash): (&mut [u32], &u64)| {
        let (mut ranking, mut found) = (placement.ranking(hash), 0);
        while let Some(node) = (found < set.len()).then(|| ranking.next()).flatten() {
            if set[..found].iter().all(|&other| domain_of[other as usize] != domain_of[node as usize]) {
                set[found] = node;
                found += 1;
            }
        }
        set.sort_unstable();
    };
    let mut sets = vec![0; hashes.len() * rule.copies];
    sets.par_chunks_mut(rule.copies).zip(hashes).with_min_len(4096).for_each(choose);
    Ok(sets)
}
