//! Changes to a cluster.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};
use std::str::FromStr;

use super::template::fresh_names;
use super::{Cluster, Node, check_count, check_weight};
use crate::error::{Error, Result, bail, error, unknown};
use crate::limits;
use crate::spec::whole_number;
use crate::text::excerpt;
use crate::trial::Trial;

const FORMS: &str = "add:K, add:K=W, remove:WHO, replace:WHO, reweight:WHO=W, fail:WHO or fail-zone:ZONE";

/// A change to a cluster: `add:K`, `add:K=W`, `remove:WHO`, `replace:WHO`, `reweight:WHO=W`,
/// `fail:WHO` or `fail-zone:ZONE`. WHO is a node's name, `first`, `middle`, `last` or `busiest`.
#[derive(Clone, Debug, PartialEq)]
pub struct Change(Action<String>);

/// A change whose nodes are known by their index before it.
pub(crate) type Step = Action<usize>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Action<Who> {
    Add {
        count: usize,
        weight: f64,
    },
    Remove(Who),
    Replace(Who),
    Reweight(Who, f64),
    Fail(Who),
    FailZone(String),
    /// Any other list of nodes takes the place of this one. No [`Change`] spells it.
    Relist,
}

impl<Who> Action<Who> {
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Fail(_) | Self::FailZone(_))
    }
}

impl FromStr for Change {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((verb, target)) = text.split_once(':').filter(|(_, target)| !target.trim().is_empty())
        else {
            bail!("`{}` is not a change; write {FORMS}", excerpt(text));
        };
        let target = target.trim();
        let weighted = target.rsplit_once('=');
        let weight = |text: &str| match text.trim().parse() {
            Ok(weight) => check_weight(weight),
            Err(_) => Err(error!("weight `{}` is not a number; write one such as 2", excerpt(text))),
        };
        Ok(Self(match verb.trim() {
            "add" => {
                let (count, given) = weighted.unwrap_or((target, "1"));
                Action::Add {
                    count: whole_number(count, 1..=limits::NODES as u64).map_err(|cause| {
                        error!("{cause}. To name a new node, give `diff` an edited copy of the file")
                    })? as usize,
                    weight: weight(given)?,
                }
            }
            "remove" => Action::Remove(target.to_owned()),
            "replace" => Action::Replace(target.to_owned()),
            "reweight" => match weighted {
                Some((who, given)) => Action::Reweight(who.trim().to_owned(), weight(given)?),
                None => bail!("`{}` has no new weight; write it like reweight:first=2", excerpt(text)),
            },
            "fail" => Action::Fail(target.to_owned()),
            "fail-zone" => Action::FailZone(target.to_owned()),
            verb => {
                return Err(unknown(
                    "change",
                    verb,
                    ["add", "remove", "replace", "reweight", "fail", "fail-zone"],
                ));
            }
        }))
    }
}

impl Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Action::Add { count, weight: 1.0 } => write!(f, "add:{count}"),
            Action::Add { count, weight } => write!(f, "add:{count}={weight}"),
            Action::Remove(who) => write!(f, "remove:{who}"),
            Action::Replace(who) => write!(f, "replace:{who}"),
            Action::Reweight(who, weight) => write!(f, "reweight:{who}={weight}"),
            Action::Fail(who) => write!(f, "fail:{who}"),
            Action::FailZone(zone) => write!(f, "fail-zone:{zone}"),
            Action::Relist => f.write_str("another list"),
        }
    }
}

impl Change {
    /// Finds the node that the change names. `busiest` is asked only if that is who it names.
    pub(crate) fn resolve(&self, cluster: &Cluster, busiest: impl FnOnce() -> usize) -> Result<Step> {
        let named = |who: &str| cluster.nodes.iter().position(|node| node.name == who);
        let aliased = |who: &str| cluster.nodes.iter().position(|node| node.alias.as_deref() == Some(who));
        let find = |who: &str| match (named(who), who) {
            (Some(index), _) => Ok(index),
            (None, "first") => Ok(0),
            (None, "middle") => Ok(cluster.len() / 2),
            (None, "last") => Ok(cluster.len() - 1),
            (None, "busiest") => Ok(busiest()),
            (None, _) => aliased(who).ok_or_else(|| {
                error!(
                    "no node is named `{}`; use a name such as `{}`, or first, middle, last or busiest",
                    excerpt(who),
                    excerpt(&cluster.nodes[0].name)
                )
            }),
        };
        Ok(match &self.0 {
            &Action::Add { count, weight } => Step::Add { count, weight },
            Action::Remove(who) => Step::Remove(find(who)?),
            Action::Replace(who) => Step::Replace(find(who)?),
            Action::Reweight(who, weight) => Step::Reweight(find(who)?, *weight),
            Action::Fail(who) => Step::Fail(find(who)?),
            Action::FailZone(zone) => Step::FailZone(zone.clone()),
            Action::Relist => Step::Relist,
        })
    }

    pub(crate) fn is_failure(&self) -> bool {
        self.0.is_failure()
    }

    pub(crate) fn is_addition(&self) -> bool {
        matches!(self.0, Action::Add { .. })
    }

    /// The step, unless it depends on which node is busiest.
    pub(crate) fn fixed_step(&self, cluster: &Cluster) -> Result<Option<Step>> {
        let asked = std::cell::Cell::new(false);
        let step = self.resolve(cluster, || usize::from(asked.replace(true)))?;
        Ok((!asked.get()).then_some(step))
    }

    /// Every node that may join or take a new weight, whichever node turns out busiest.
    pub(crate) fn possible_arrivals(&self, cluster: &Cluster, trial: Trial) -> Result<Vec<Node>> {
        let fixed = self.fixed_step(cluster)?;
        if let (None, Action::Reweight(_, weight)) = (&fixed, &self.0) {
            return Ok(cluster.nodes.iter().map(|node| node.clone().with_weight(*weight)).collect());
        }
        let transition = Transition::new(cluster, self.resolve(cluster, || cluster.heaviest())?, trial)?;
        let nodes = transition.after.nodes.into_iter().zip(transition.untouched);
        Ok(nodes.filter(|(_, untouched)| !untouched).map(|(node, _)| node).collect())
    }
}

/// A cluster before and after one step, and how their nodes correspond.
#[derive(Clone, Debug)]
pub(crate) struct Transition<'a> {
    pub step: Step,
    pub before: &'a Cluster,
    pub after: Cluster,
    /// For each node before, the index of the node of that name after.
    pub successors: Vec<Option<u32>>,
    /// For each node after, whether the step left it alone.
    pub untouched: Vec<bool>,
    /// What a perfectly even scheme must move: half the summed change in fair shares.
    pub ideal: f64,
}

impl<'a> Transition<'a> {
    /// Applies `step`; newcomers get the next names that `trial` draws.
    pub fn new(before: &'a Cluster, step: Step, trial: Trial) -> Result<Self> {
        let after = Cluster { nodes: apply(before, &step, trial)?, ..*before };
        if after.live().next().is_none() {
            bail!("it would leave no live node; use a larger cluster, or drop the change");
        }
        Ok(Self::of(before, step, after))
    }

    /// From one cluster to any other. Nodes are the same if their names are.
    pub fn between(before: &'a Cluster, after: Cluster) -> Self {
        Self::of(before, Step::Relist, after)
    }

    fn of(before: &'a Cluster, step: Step, after: Cluster) -> Self {
        let by_name: HashMap<&str, u32> =
            after.nodes.iter().map(|node| node.name.as_str()).zip(0..).collect();
        let successors: Vec<_> =
            before.nodes.iter().map(|node| by_name.get(node.name.as_str()).copied()).collect();

        let mut untouched = vec![false; after.len()];
        let mut gains = after.fair_shares();
        for ((node, share), successor) in before.nodes.iter().zip(before.fair_shares()).zip(&successors) {
            if let Some(index) = successor.map(|index| index as usize) {
                untouched[index] =
                    node.weight == after.nodes[index].weight && node.up == after.nodes[index].up;
                gains[index] -= share;
            }
        }
        // Gains and losses balance, so the gains alone are half the summed change.
        let ideal = gains.iter().map(|gain| gain.max(0.0)).sum::<f64>().min(1.0);
        Self { step, before, after, successors, untouched, ideal }
    }

    /// Whether the same nodes have the same weights after it, up or not.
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

fn apply(before: &Cluster, step: &Step, trial: Trial) -> Result<Vec<Node>> {
    // Where the slots go is the scheme's business, so the old map must not linger.
    let mut nodes = before.without_slot_map().nodes;
    match *step {
        Step::Add { count, weight } => {
            check_count(nodes.len() + count)?;
            let all_aliased = nodes.iter().all(|node| node.alias.is_some());
            let mut zone_sizes = BTreeMap::new();
            for zone in before.nodes.iter().filter_map(|node| node.zone.as_ref()) {
                *zone_sizes.entry(zone).or_insert(0) += 1;
            }
            for name in fresh_names(&before.nodes, trial).take(count) {
                let smallest_zone =
                    zone_sizes.iter_mut().min_by_key(|(_, size)| **size).map(|(&zone, size)| {
                        *size += 1;
                        zone.clone()
                    });
                let alias = all_aliased.then(|| name.clone());
                nodes.push(Node { weight, alias, zone: smallest_zone, ..Node::new(name) });
            }
        }
        Step::Remove(index) => drop(nodes.remove(index)),
        Step::Replace(index) => {
            nodes[index].name = fresh_names(&before.nodes, trial).take(1).collect();
            nodes[index].up = true;
        }
        Step::Reweight(index, weight) => nodes[index].weight = weight,
        Step::Fail(index) => nodes[index].up = false,
        Step::Relist => {}
        Step::FailZone(ref zone) => {
            let mut zones: Vec<&str> = before.nodes.iter().filter_map(|node| node.zone.as_deref()).collect();
            zones.sort_unstable();
            zones.dedup();
            if zones.is_empty() {
                bail!("the nodes have no zones; give a nodes file with a `zone` column");
            } else if !zones.contains(&zone.as_str()) {
                return Err(unknown("zone", zone, zones));
            }
            nodes.iter_mut().filter(|node| node.zone.as_ref() == Some(zone)).for_each(|node| node.up = false);
        }
    }
    Ok(nodes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ideal(nodes: usize, change: &str) -> f64 {
        let cluster = Cluster::generated(nodes, Trial::default()).unwrap();
        let step = change.parse::<Change>().unwrap().resolve(&cluster, || 0).unwrap();
        Transition::new(&cluster, step, Trial::default()).unwrap().ideal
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

    #[test]
    fn middle_rounds_down_and_names_may_hold_colons() {
        let cluster = Cluster::new(["a:1", "b:1", "c:1", "d:1", "e:1"].map(Node::new).to_vec()).unwrap();
        let step = |text: &str| text.parse::<Change>().unwrap().resolve(&cluster, || 0).unwrap();
        assert_eq!(step("remove:middle"), Step::Remove(2));
        assert_eq!(step("reweight:d:1=0.5"), Step::Reweight(3, 0.5));
    }
}
