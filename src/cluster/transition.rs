//! A cluster before and after one change.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::template::{Naming, fresh_names};
use super::{Change, Cluster, NO_OWNER, Node, Step, check_count};
use crate::error::{Result, bail, unknown};
use crate::trial::Trial;

/// A transition is a cluster before and after one step, and how their nodes correspond.
/// It knows nothing of schemes or keys.
#[derive(Clone, Debug)]
pub(crate) struct Transition {
    pub step: Step,
    pub before: Cluster,
    pub after: Cluster,
    /// For each node before, the index of the node of that name after.
    pub successors: Vec<Option<u32>>,
    /// For each node after, whether the step left it alone.
    pub untouched: Vec<bool>,
    /// What a perfectly even scheme must move: half the summed change in fair shares.
    pub ideal: f64,
}

impl Transition {
    /// Makes `change` to the nodes. `busiest` is the node with most keys, if that is known.
    pub fn of_change(
        before: &Cluster,
        change: &Change,
        busiest: Option<usize>,
        trial: Trial,
    ) -> Result<Self> {
        Self::of_step(before, change.resolve(before, busiest)?, trial)
    }

    /// As [`Transition::of_change`] before any key is counted: the heaviest node stands for the busiest.
    #[cfg(feature = "experiments")]
    pub fn likely(before: &Cluster, change: &Change, trial: Trial) -> Result<Self> {
        Self::of_change(before, change, Some(before.heaviest()), trial)
    }

    /// Takes `step`. Newcomers get the next names that `trial` draws.
    pub fn of_step(before: &Cluster, step: Step, trial: Trial) -> Result<Self> {
        let nodes = nodes_after(before, &step, trial)?;
        let naming = if before.is_named_by_number() { Naming::Numbers } else { Naming::Given };
        let after = Cluster { nodes: nodes.into(), naming, ..before.clone() };
        if after.live().next().is_none() {
            bail!("it would leave no live node; use a larger cluster, or drop the change");
        }
        Ok(Self::matching_names(before, step, after))
    }

    /// Goes from one cluster to any other. Nodes are the same if their names are.
    pub fn between(before: &Cluster, after: &Cluster) -> Self {
        Self::matching_names(before, Step::Relist, after.clone())
    }

    fn matching_names(before: &Cluster, step: Step, mut after: Cluster) -> Self {
        let by_name: HashMap<&str, u32> =
            after.numbered().map(|(index, node)| (&*node.name, index)).collect();
        let successors: Vec<Option<u32>> =
            before.nodes.iter().map(|node| by_name.get(node.name.as_str()).copied()).collect();

        let mut untouched = vec![false; after.len()];
        let mut gains = after.fair_shares();
        let mut departed = before.departed.to_vec();
        for ((node, share), successor) in before.nodes.iter().zip(before.fair_shares()).zip(&successors) {
            let Some(index) = successor.map(|index| index as usize) else {
                departed.push(node.name.clone());
                continue;
            };
            untouched[index] = node.weight == after.nodes[index].weight && node.up == after.nodes[index].up;
            gains[index] -= share;
        }
        after.departed = departed.into();
        // Gains and losses balance, so the gains alone are half the summed change.
        let ideal = gains.iter().map(|gain| gain.max(0.0)).sum::<f64>().min(1.0);
        Self { step, before: before.clone(), after, successors, untouched, ideal }
    }

    /// Returns the node afterwards that takes the place of `node`: itself, or its replacement.
    pub fn taker_of(&self, node: u32) -> Option<u32> {
        if self.step == Step::Replace(node as usize) {
            return Some(node);
        }
        self.successors.get(node as usize).copied().flatten()
    }

    /// Returns a list of owners in the new cluster's indices. What a removed node had has no owner.
    pub fn carry_over(&self, owners: &[u32]) -> Vec<u32> {
        owners.iter().map(|&owner| self.taker_of(owner).unwrap_or(NO_OWNER)).collect()
    }

    /// Whether the same nodes have the same weights afterwards, up or not.
    pub fn keeps_weights(&self) -> bool {
        let is_kept = |(node, successor): (&Node, &Option<u32>)| {
            successor.is_some_and(|index| self.after.nodes[index as usize].weight == node.weight)
        };
        self.after.len() == self.before.len() && self.before.nodes.iter().zip(&self.successors).all(is_kept)
    }

    /// Whether nothing is down, before or after.
    pub fn is_whole(&self) -> bool {
        self.before.is_whole() && self.after.is_whole()
    }
}

fn nodes_after(before: &Cluster, step: &Step, trial: Trial) -> Result<Vec<Node>> {
    // Where the slots go is the scheme's business, so the old map must not linger.
    let mut nodes: Vec<Node> = before.nodes.iter().map(Node::without_slots).collect();
    match *step {
        Step::Add { count, weight } => {
            check_count(nodes.len() + count)?;
            nodes.extend(newcomers(before, count, weight, trial));
        }
        Step::Remove(index) => {
            nodes.remove(index);
        }
        Step::Replace(index) => {
            nodes[index].name = fresh_names(before, index..index + 1, trial).remove(0);
            nodes[index].up = true;
        }
        Step::Reweight(index, weight) => nodes[index].weight = weight,
        Step::Fail(index) => nodes[index].up = false,
        Step::FailZone(ref zone) => fail_zone(&mut nodes, zone)?,
        Step::Relist => {}
    }
    Ok(nodes)
}

/// Each newcomer joins the zone that is smallest by then, and has an alias if all the others do.
fn newcomers(before: &Cluster, count: usize, weight: f64, trial: Trial) -> Vec<Node> {
    let all_have_aliases = before.nodes.iter().all(|node| node.alias.is_some());
    let mut zone_sizes = BTreeMap::new();
    for zone in before.nodes.iter().filter_map(|node| node.zone.as_ref()) {
        *zone_sizes.entry(zone).or_insert(0) += 1;
    }
    let mut newcomers = Vec::new();
    for name in fresh_names(before, before.len()..before.len() + count, trial) {
        let mut node = Node { weight, alias: all_have_aliases.then(|| name.clone()), ..Node::new(name) };
        if let Some((&zone, size)) = zone_sizes.iter_mut().min_by_key(|(_, size)| **size) {
            node.zone = Some(zone.clone());
            *size += 1;
        }
        newcomers.push(node);
    }
    newcomers
}

fn fail_zone(nodes: &mut [Node], zone: &str) -> Result<()> {
    let zones: BTreeSet<&str> = nodes.iter().filter_map(|node| node.zone.as_deref()).collect();
    if zones.is_empty() {
        bail!("the nodes have no zones; give a nodes file with a `zone` column");
    }
    if !zones.contains(zone) {
        return Err(unknown("zone", zone, zones));
    }
    for node in nodes.iter_mut().filter(|node| node.zone.as_deref() == Some(zone)) {
        node.up = false;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ideal(nodes: usize, change: &str) -> f64 {
        let cluster = Cluster::generated(nodes, Trial::default()).unwrap();
        Transition::of_change(&cluster, &change.parse().unwrap(), Some(0), Trial::default()).unwrap().ideal
    }

    #[test]
    fn ideal_is_half_the_summed_change_in_fair_shares() {
        for (nodes, change, expected) in [
            (10, "add:1", 1.0 / 11.0),
            (10, "add:10", 0.5),
            (4, "add:1=4", 0.5),
            (10, "remove:middle", 0.1),
            (10, "replace:first", 0.1),
            (4, "reweight:last=3", 0.5 - 0.25),
            (5, "fail:busiest", 0.2),
        ] {
            assert!((ideal(nodes, change) - expected).abs() < 1e-12, "{change}");
        }
    }
}
