//! A scheme laid out on a cluster. Every change to a placement is made here.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::Arc;

use super::{ChangeFacts, History, Scheme, Size};
use crate::cluster::{Change, Cluster, Step, Transition};
use crate::error::{Result, bail, error};
use crate::memory;
use crate::placement::Placement;
use crate::text::counted;
use crate::trial::Trial;

/// A deployment is a scheme laid out on a cluster, with whatever history the scheme keeps.
/// It is cheap to clone.
///
/// ```
/// use shardlab::{Cluster, Deployment, Trial};
///
/// let trial = Trial::default();
/// let before = Deployment::new("memento".parse()?, Cluster::generated(10, trial)?)?;
/// let after = before.after(&"remove:middle".parse()?, trial)?.after(&"add:2".parse()?, trial)?;
/// assert_eq!(after.cluster().nodes().len(), 11);
/// assert!(after.placement().locate("user:1").is_some());
/// # Ok::<(), shardlab::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Deployment {
    scheme: Scheme,
    cluster: Cluster,
    placement: Arc<Placement>,
    caveats: Vec<&'static str>,
    /// The scheme and the cluster as they were first laid out, and the changes that were made since.
    scheme_at_start: Scheme,
    start: Cluster,
    steps: Vec<(Step, Trial)>,
}

/// A deployment just after one change, and what is known of that change.
pub(crate) struct Changed {
    pub after: Deployment,
    pub transition: Transition,
    #[cfg_attr(not(feature = "experiments"), expect(dead_code))]
    pub facts: ChangeFacts,
}

impl Deployment {
    /// Lays `scheme` out on `cluster`. Under `kafka`, generated nodes are named by their partition numbers.
    pub fn new(scheme: Scheme, cluster: Cluster) -> Result<Self> {
        let cluster = scheme.with_own_names(cluster);
        check_memory(&scheme, &cluster)?;
        let placement = Arc::new(scheme.place(&cluster)?);
        Ok(Self {
            scheme_at_start: scheme.clone(),
            scheme,
            start: cluster.clone(),
            cluster,
            placement,
            caveats: Vec::new(),
            steps: Vec::new(),
        })
    }

    /// Returns the deployment after `change`, made as the scheme would make it. Nodes that join get
    /// their names from `trial`, and never the name of a node that has left.
    ///
    /// A change that names `busiest` needs keys: use [`Probe::after`](crate::Probe::after) for that.
    pub fn after(&self, change: &Change, trial: Trial) -> Result<Self> {
        Ok(self.change(change, None, trial)?.after)
    }

    /// The scheme, with its options.
    pub fn scheme(&self) -> &Scheme {
        &self.scheme
    }

    /// The nodes as they are now.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// The placement, which names the owner of any key.
    pub fn placement(&self) -> &Placement {
        &self.placement
    }

    /// What a reader must know of how the changes that led here were modelled.
    pub fn caveats(&self) -> &[&'static str] {
        &self.caveats
    }

    /// Makes `change`. `busiest` is the node with most keys, if that is known.
    pub(crate) fn change(&self, change: &Change, busiest: Option<usize>, trial: Trial) -> Result<Changed> {
        self.take_step(change.resolve(&self.cluster, busiest, trial)?, trial)
    }

    /// Makes a change whose node is known by its index.
    pub(crate) fn take_step(&self, step: Step, trial: Trial) -> Result<Changed> {
        let mut changed = self.follow(Transition::of_step(&self.cluster, step.clone(), trial)?, trial)?;
        changed.after.steps.push((step, trial));
        Ok(changed)
    }

    /// Returns the deployment before its first change, if it has had any.
    pub(crate) fn before_changes(&self) -> Option<Self> {
        self.steps.first()?;
        Self::new(self.scheme_at_start.clone(), self.start.clone()).ok()
    }

    fn has_had_option_set(&self) -> bool {
        self.steps.iter().any(|(step, _)| matches!(step, Step::Set { .. }))
    }

    /// Returns what there would be if `scheme` had been used from the start, and through the same changes.
    pub(crate) fn as_if_under(&self, scheme: Scheme) -> Result<Self> {
        if scheme.properties().history == History::None || self.has_had_option_set() {
            return Self::new(scheme, self.cluster.clone());
        }
        let is_same_kind = scheme.spec().kind == self.scheme.spec().kind;
        let mut deployment =
            Self::new(scheme, if is_same_kind { self.start.clone() } else { self.start.without_slot_map() })?;
        for (step, trial) in &self.steps {
            deployment = deployment.take_step(step.clone(), *trial)?.after;
        }
        Ok(deployment)
    }

    fn follow(&self, transition: Transition, trial: Trial) -> Result<Changed> {
        let facts = self.scheme.change_facts(&transition)?;
        let scheme = self.scheme.after(&transition.step)?;
        let placement = next_placement(&self.scheme, &self.placement, &transition, trial)?;
        let new_caveat = facts.caveat.filter(|caveat| !self.caveats.contains(caveat));
        let after = Self {
            scheme,
            cluster: transition.after.clone(),
            placement: Arc::new(placement),
            caveats: self.caveats.iter().copied().chain(new_caveat).collect(),
            scheme_at_start: self.scheme_at_start.clone(),
            start: self.start.clone(),
            steps: self.steps.clone(),
        };
        Ok(Changed { after, transition, facts })
    }

    /// Moves to any other scheme and nodes. The same scheme keeps its history, unless the new nodes
    /// bring a slot map of their own.
    #[cfg(feature = "cli")]
    pub(crate) fn turned_into(&self, scheme: Scheme, cluster: &Cluster) -> Result<Self> {
        let transition = Transition::between(&self.cluster, cluster);
        if scheme.spec() != self.scheme.spec() || cluster.has_slot_map() || cluster.has_unassigned_slots() {
            return Self::new(scheme, transition.after);
        }
        Ok(self.follow(transition, Trial::default())?.after)
    }

    /// Returns the name of an owner, or `None` if it stands for nobody.
    pub(crate) fn name_of(&self, owner: u32) -> Option<&str> {
        self.cluster.nodes().get(owner as usize).map(|node| node.name.as_str())
    }

    /// Pairs a cluster with a placement that was not made for it, to plant a fault in a test.
    #[cfg(test)]
    pub(crate) fn with_placement(self, placement: Placement) -> Self {
        Self { placement: Arc::new(placement), ..self }
    }
}

impl Display for Deployment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.scheme, counted(self.cluster.len() as u64, "node"))
    }
}

/// Makes a change for a caller who holds the parts of a deployment, which may not belong together.
pub(super) fn change_parts(
    scheme: &Scheme,
    cluster: &Cluster,
    placement: &Placement,
    change: &Change,
    trial: Trial,
) -> Result<(Cluster, Placement)> {
    check_origin(scheme, cluster, placement)?;
    let transition = Transition::of_change(cluster, change, None, trial)?;
    scheme.change_facts(&transition)?;
    let placement = next_placement(scheme, placement, &transition, trial)?;
    Ok((transition.after, placement))
}

/// `scheme` is the one before the change, and must have accepted it.
fn next_placement(
    scheme: &Scheme,
    before: &Placement,
    transition: &Transition,
    trial: Trial,
) -> Result<Placement> {
    let next = scheme.after(&transition.step)?;
    check_memory(&next, &transition.after)?;
    let placement = match &transition.step {
        Step::Set { .. } if !scheme.hands_history_to(&next) => next.algorithm.place(&transition.after)?,
        Step::Remove(nodes) | Step::Replace(nodes) if nodes.len() > 1 && scheme.has_movable_slots() => {
            place_node_by_node(scheme, before, transition, trial)?
        }
        _ => next.algorithm.place_after(before, transition)?,
    };
    Ok(placement.with_origin(next.origin_on(&transition.after)))
}

/// Slots are dealt anew after each node that goes, so several nodes cannot go at once.
fn place_node_by_node(
    scheme: &Scheme,
    before: &Placement,
    whole: &Transition,
    trial: Trial,
) -> Result<Placement> {
    let (mut cluster, mut placement) = (whole.before.clone(), None);
    let nodes = whole.step.nodes();
    for (done, &node) in nodes.iter().enumerate() {
        let step = if matches!(whole.step, Step::Remove(_)) {
            let gone_from_before_it = nodes[..done].iter().filter(|&&gone| gone < node).count();
            Step::Remove([node - gone_from_before_it].into())
        } else {
            Step::Replace([node].into())
        };
        let single = Transition::of_step(&cluster, step, trial)?;
        placement = Some(scheme.algorithm.place_after(placement.as_ref().unwrap_or(before), &single)?);
        cluster = single.after;
    }
    placement.ok_or_else(|| error!("the change names no node"))
}

/// Refuses a placement whose history would mean nothing to this scheme on this cluster.
fn check_origin(scheme: &Scheme, cluster: &Cluster, placement: &Placement) -> Result<()> {
    let Some(origin) = placement.origin() else {
        bail!("the placement was not made by `{scheme}`; give one of this scheme's");
    };
    let history = scheme.properties().history;
    let options_fit = match history {
        History::None => true,
        History::Slots(count) => {
            placement.key_hash() == scheme.key_hash() && placement.bucket_owners().len() == count as usize
        }
        History::Buckets | History::Registered => *origin.scheme == *scheme.spec(),
    };
    if origin.scheme.kind != scheme.spec().kind || !options_fit {
        bail!("the placement was made by another scheme, `{}`; give one made by `{scheme}`", origin.scheme);
    }

    let (made_for, given) = (names(&origin.cluster), names(cluster));
    // History names nodes by their index, so there the order matters too.
    let names_fit = match history {
        History::None => BTreeSet::from_iter(made_for) == BTreeSet::from_iter(given),
        History::Slots(_) | History::Buckets | History::Registered => made_for == given,
    };
    if !names_fit {
        bail!("the placement was made for another list of nodes; give the cluster that it was made for");
    }
    Ok(())
}

fn names(cluster: &Cluster) -> Vec<&str> {
    cluster.nodes().iter().map(|node| node.name.as_str()).collect()
}

/// Refuses a placement that is too large to build and count keys on.
fn check_memory(scheme: &Scheme, cluster: &Cluster) -> Result<()> {
    /// Asking the system for its free memory takes longer than a placement smaller than this.
    const WORTH_CHECKING: u64 = 32 << 20;
    let needed = match scheme.facts(cluster)?.size {
        Size::Points(points) | Size::PointsAndKeys(points) => 64 * points,
        Size::Entries(entries) => 24 * entries,
        Size::Lookup(bytes) => bytes,
    };
    if needed < WORTH_CHECKING {
        return Ok(());
    }
    memory::check(needed, memory::available(), "use fewer points or slots")
}
