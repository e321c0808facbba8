//! A cluster before and after one change.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::node_list::NodeList;
use super::past::Past;
use super::template::{Naming, fresh_names};
use super::{Change, Cluster, NO_OWNER, Node, Step, check_count};
use crate::error::{Result, bail, unknown};
use crate::trial::Trial;

/// A transition is a cluster before and after one step, and how their nodes correspond.
/// It knows nothing of schemes or keys.
#[derive(Clone, Debug)]
pub struct Transition {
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
        Self::of_step(before, change.resolve(before, busiest, trial)?, trial)
    }

    /// As [`Transition::of_change`] before any key is counted: the heaviest node stands for the busiest.
    pub fn likely(before: &Cluster, change: &Change, trial: Trial) -> Result<Self> {
        Self::of_change(before, change, Some(before.heaviest()), trial)
    }

    /// Takes `step`. Newcomers get the next names that `trial` draws.
    pub fn of_step(before: &Cluster, step: Step, trial: Trial) -> Result<Self> {
        Self::of_step_in_chain(&mut before.clone(), step, trial)
    }

    /// As [`Transition::of_step`]. It leaves `before` as it is, but adds nodes without copying the others
    /// if `before` has no clones.
    pub fn of_step_in_chain(before: &mut Cluster, step: Step, trial: Trial) -> Result<Self> {
        let successors = successors_in(&step, before.len());
        let mut past = Past::clone(&before.past);
        let nodes = match step {
            Step::Add { count, weight } => with_newcomers(before, count, weight, trial, &mut past)?,
            _ => nodes_after(before, &step, &successors, trial, &mut past)?.into(),
        };
        let naming = if before.is_named_by_number() { before.naming.clone() } else { Naming::Given };
        let after = Cluster { nodes, naming, ..before.clone() };
        if after.live().next().is_none() {
            bail!("it would leave no live node; use a larger cluster, or drop the change");
        }
        Ok(Self::new(before, step, after, successors, past))
    }

    /// Goes from one cluster to any other. Nodes are the same if their names are, unless they were matched otherwise.
    pub fn between(before: &Cluster, after: &Cluster) -> Self {
        let by_name: HashMap<&str, u32> =
            after.numbered().map(|(index, node)| (node.identity(), index)).collect();
        let successors = before.nodes.iter().map(|node| by_name.get(node.identity()).copied()).collect();
        let past = Past { addresses_drawn: None, has_had_gap: false, ..Past::clone(&before.past) };
        Self::new(before, Step::Relist, after.clone(), successors, past)
    }

    pub(super) fn new(
        before: &Cluster,
        step: Step,
        after: Cluster,
        successors: Vec<Option<u32>>,
        past: Past,
    ) -> Self {
        let (old_nodes, new_nodes) = (before.nodes(), after.nodes());
        let only_adds = matches!(step, Step::Add { .. });
        let mut untouched = vec![false; after.len()];
        let mut gains = after.fair_shares();
        for ((old, share), successor) in
            old_nodes.iter().zip(&before.nodes.summary().fair_shares).zip(&successors)
        {
            let Some(index) = successor.map(|index| index as usize) else { continue };
            untouched[index] =
                only_adds || old.weight == new_nodes[index].weight && old.up == new_nodes[index].up;
            gains[index] -= share;
        }
        // Gains and losses balance, so the gains alone are half the summed change.
        let ideal = gains.iter().map(|gain| gain.max(0.0)).sum::<f64>().min(1.0);
        let mut transition = Self { step, before: before.clone(), after, successors, untouched, ideal };
        transition.after.past = transition.remembered_in(past).into();
        transition
    }

    /// Returns the past of the cluster after the step.
    fn remembered_in(&self, mut past: Past) -> Past {
        let leavers =
            self.before.nodes.iter().zip(&self.successors).filter(|(_, successor)| successor.is_none());
        past.departed.add(leavers.map(|(node, _)| node.name.as_str().into()).collect());
        if let Step::Fail(nodes) = &self.step {
            past.failures
                .extend(nodes.iter().filter(|&&node| self.before.nodes[node].up).map(|&node| node as u32));
        }
        let still_there = past.failures.iter().filter_map(|&node| self.successors[node as usize]);
        past.failures = still_there.filter(|&node| !self.after.nodes[node as usize].up).collect();
        past.nodes_picked += self.step.nodes().len() as u64;
        match self.step {
            Step::Relist => {}
            Step::Add { .. } => past.has_had_gap = !self.before.has_never_had_gap(),
            _ => past.has_had_gap = !self.before.has_never_had_gap() || !self.only_the_last_go(),
        }
        past
    }

    /// Whether every node that leaves the list or goes down comes after all that stay live, and goes in its turn.
    pub fn only_the_last_go(&self) -> bool {
        let is_last_first = match &self.step {
            Step::Remove(nodes) | Step::Fail(nodes) => nodes.is_sorted_by(|a, b| a > b),
            _ => true,
        };
        is_last_first && (0..self.before.len() as u32).is_sorted_by_key(|node| !self.stays_live(node))
    }

    /// Whether the place of `node` is held by a live node afterwards.
    pub fn stays_live(&self, node: u32) -> bool {
        self.taker_of(node).is_some_and(|taker| self.after.nodes[taker as usize].is_live())
    }

    /// Returns the node afterwards that takes the place of `node`: itself, or its replacement.
    pub fn taker_of(&self, node: u32) -> Option<u32> {
        let successor = self.successors.get(node as usize)?;
        if matches!(self.step, Step::Replace(_)) { Some(node) } else { *successor }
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

/// Returns the index that each of `nodes` has after `step`, if it is still there.
fn successors_in(step: &Step, nodes: usize) -> Vec<Option<u32>> {
    let mut successors: Vec<_> = (0..nodes as u32).map(Some).collect();
    if let Step::Remove(leavers) | Step::Replace(leavers) = step {
        for &leaver in leavers.iter() {
            successors[leaver] = None;
        }
    }
    if matches!(step, Step::Remove(_)) {
        for (index, successor) in (0..).zip(successors.iter_mut().flatten()) {
            *successor = index;
        }
    }
    successors
}

fn with_newcomers(
    before: &mut Cluster,
    count: usize,
    weight: f64,
    trial: Trial,
    past: &mut Past,
) -> Result<NodeList> {
    check_count(before.len() + count)?;
    let names = fresh_names(before, &(before.len()..before.len() + count).collect::<Vec<_>>(), trial, past);
    let newcomers = newcomers(before, names, weight);
    if before.has_holdings() {
        return Ok(NodeList::from(before.nodes.iter().map(Node::without_map).collect::<Vec<_>>())
            .followed_by(newcomers));
    }
    Ok(before.nodes.followed_by(newcomers))
}

/// Returns the nodes after any step that adds none.
fn nodes_after(
    before: &Cluster,
    step: &Step,
    successors: &[Option<u32>],
    trial: Trial,
    past: &mut Past,
) -> Result<Vec<Node>> {
    let mut nodes = Vec::with_capacity(before.len());
    for (node, successor) in before.nodes.iter().zip(successors) {
        if successor.is_some() || !matches!(step, Step::Remove(_)) {
            nodes.push(node.without_map());
        }
    }
    match step {
        Step::Replace(places) => {
            for (&place, name) in places.iter().zip(fresh_names(before, places, trial, past)) {
                nodes[place].name = name;
                nodes[place].same_as = None;
                nodes[place].up = true;
            }
        }
        Step::Reweight(index, weight) => nodes[*index].weight = *weight,
        Step::Fail(indices) | Step::Recover(indices) => {
            for &index in indices.iter() {
                nodes[index].up = !step.is_failure();
            }
        }
        Step::FailZone(zone) => fail_zone(&mut nodes, zone)?,
        Step::Add { .. } | Step::Remove(_) | Step::Set { .. } | Step::Relist => {}
    }
    Ok(nodes)
}

/// Each newcomer joins the zone that is smallest by then, and has an alias if all the others do.
fn newcomers(before: &Cluster, names: Vec<String>, weight: f64) -> Vec<Node> {
    let all_have_aliases = before.nodes.iter().all(|node| node.alias.is_some());
    let mut zone_sizes = BTreeMap::new();
    if before.nodes.summary().has_zones {
        for node in before.nodes.iter().filter(|node| node.has_zone_or_datacenter()) {
            *zone_sizes.entry((&node.zone, &node.datacenter)).or_insert(0) += 1;
        }
    }
    let mut newcomers = Vec::new();
    for name in names {
        let mut node = Node { weight, alias: all_have_aliases.then(|| name.clone()), ..Node::new(name) };
        if let Some((&(zone, datacenter), size)) = zone_sizes.iter_mut().min_by_key(|(_, size)| **size) {
            (node.zone, node.datacenter) = (zone.clone(), datacenter.clone());
            *size += 1;
        }
        newcomers.push(node);
    }
    newcomers
}

/// `zone` is a zone's name, a data centre's, or `DATACENTER/ZONE`.
fn fail_zone(nodes: &mut [Node], zone: &str) -> Result<()> {
    let zones: BTreeSet<&str> = nodes.iter().filter_map(|node| node.zone.as_deref()).collect();
    let is_zone = zones.contains(zone);
    let fails = |node: &Node| match (node.zone.as_deref(), node.datacenter.as_deref()) {
        (own, _) if is_zone => own == Some(zone),
        (_, Some(datacenter)) if datacenter == zone => true,
        (Some(own), Some(datacenter)) => zone.split_once('/') == Some((datacenter, own)),
        _ => false,
    };
    if !nodes.iter().any(fails) {
        if zones.is_empty() {
            bail!("the nodes have no zones; give a nodes file with a `zone` column");
        }
        return Err(unknown("zone", zone, zones));
    }
    for node in nodes.iter_mut().filter(|node| fails(node)) {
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
