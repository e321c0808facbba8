//! A scheme laid out on a cluster. Every change to a placement is made here.

use std::fmt::{self, Display};
use std::sync::Arc;

use super::steps_taken::StepsTaken;
use super::{ChangeFacts, History, Replication, Scheme, Size, slot_copies};
use crate::cluster::{Change, Cluster, Step, Transition};
use crate::error::{Result, error};
use crate::memory;
use crate::placement::{Holders, Placement};
use crate::text::counted;
use crate::trial::Trial;

const TOO_FEW_FOR_COPIES: &str =
    "too few nodes or zones are left for all the copies, so each of them keeps one";

/// A deployment is a scheme laid out on a cluster, with whatever history the scheme keeps.
/// It is cheap to clone.
///
/// ```
/// # use shardlab_core as shardlab;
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
    steps: StepsTaken,
    /// The copies that the user asked for, of a scheme that keeps none by itself.
    replication: Option<Replication>,
    /// The holders of each slot, where those copies are dealt.
    dealt_copies: Option<Arc<Holders>>,
    /// Where those copies were before the failures that the changes end with.
    before_failures: Option<Arc<Deployment>>,
    /// The deployment before a plan moved its partitions.
    before_plan: Option<Arc<Deployment>>,
}

/// A deployment just after one change, and what is known of that change.
pub struct Changed {
    pub after: Deployment,
    pub transition: Transition,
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
            steps: StepsTaken::default(),
            replication: None,
            dealt_copies: None,
            before_failures: None,
            before_plan: None,
        })
    }

    /// Keeps copies by `rule`, unless the scheme has a rule of its own.
    #[doc(hidden)]
    pub fn with_replication(self, rule: Replication) -> Result<Self> {
        if self.scheme.properties().own_copies.is_some() {
            return Ok(self);
        }
        Self { replication: Some(rule.as_followed_by(&self)?), ..self }.with_copies_dealt()
    }

    fn with_copies_dealt(self) -> Result<Self> {
        let Some(rule) = self.replication.filter(|_| self.scheme.properties().deals_copies) else {
            return Ok(self);
        };
        let dealt = slot_copies::deal(self.placement.bucket_owners(), &self.cluster, rule)?;
        Ok(Self { dealt_copies: Some(Arc::new(dealt)), ..self })
    }

    pub(super) fn dealt_copies(&self) -> Option<&Holders> {
        self.dealt_copies.as_deref()
    }

    #[doc(hidden)]
    pub fn replication(&self) -> Option<Replication> {
        self.replication
    }

    #[doc(hidden)]
    pub fn before_failures(&self) -> Option<&Self> {
        self.before_failures.as_deref()
    }

    /// Lays any scheme out afresh on any nodes, with the copies that were asked of this deployment.
    #[doc(hidden)]
    pub fn afresh(&self, scheme: Scheme, cluster: Cluster) -> Result<Self> {
        let replication = self.replication.filter(|_| scheme.properties().own_copies.is_none());
        Self { replication, ..Self::new(scheme, cluster)? }.with_copies_dealt()
    }

    /// Returns the deployment after a plan, given the nodes with the slots or partitions that it leaves them.
    #[doc(hidden)]
    pub fn after_plan(&self, planned: Cluster) -> Result<Self> {
        Ok(Self { before_plan: Some(Arc::new(self.clone())), ..self.afresh(self.scheme.clone(), planned)? })
    }

    #[doc(hidden)]
    pub fn before_plan(&self) -> Option<&Self> {
        self.before_plan.as_deref()
    }

    /// Returns the deployment after `change`, made as the scheme would make it. Nodes that join get
    /// their names from `trial`, and never the name of a node that has left.
    ///
    /// A change that names `busiest` needs keys: use `Probe::after` for that.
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
    #[doc(hidden)]
    pub fn change(&self, change: &Change, busiest: Option<usize>, trial: Trial) -> Result<Changed> {
        self.take_step(change.resolve(&self.cluster, busiest, trial)?, trial)
    }

    /// Makes a change whose node is known by its index.
    #[doc(hidden)]
    pub fn take_step(&self, step: Step, trial: Trial) -> Result<Changed> {
        let transition = Transition::of_step(&self.cluster, step.clone(), trial)?;
        let mut changed = self.follow(transition.with_failovers(self.placement.bucket_owners()), trial)?;
        changed.after.steps.push(step, trial);
        Ok(changed)
    }

    /// Returns the deployment before its first change, if it has had any.
    #[doc(hidden)]
    pub fn before_changes(&self) -> Option<Self> {
        if let Some(original) = self.before_plan() {
            return Some(original.clone());
        }
        self.steps.iter().next()?;
        Self::new(self.scheme_at_start.clone(), self.start.clone()).ok()
    }

    fn has_had_option_set(&self) -> bool {
        self.steps.iter().any(|(step, _)| matches!(step, Step::Set { .. }))
    }

    /// Returns what there would be if `scheme` had been used from the start, and through the same changes.
    #[doc(hidden)]
    pub fn as_if_under(&self, scheme: Scheme) -> Result<Self> {
        if scheme.properties().history == History::None || self.has_had_option_set() {
            return self.afresh(scheme, self.cluster.clone());
        }
        let is_same_kind = scheme.spec().kind == self.scheme.spec().kind;
        let mut deployment = self
            .afresh(scheme, if is_same_kind { self.start.clone() } else { self.start.without_holdings() })?;
        for (step, trial) in self.steps.iter() {
            deployment = deployment.take_step(step.clone(), *trial)?.after;
        }
        Ok(deployment)
    }

    fn follow(&self, transition: Transition, trial: Trial) -> Result<Changed> {
        let facts = self.scheme.change_facts(&transition)?;
        let scheme = self.scheme.after(&transition.step)?;
        let placement = next_placement(&self.scheme, &self.placement, &transition, trial)?;
        let dealt_copies = match self.dealt_copies.as_ref().zip(self.replication) {
            Some((dealt, _)) if transition.step.only_changes_health() => Some(dealt.clone()),
            Some((dealt, rule)) => {
                Some(Arc::new(slot_copies::after(dealt, placement.bucket_owners(), &transition, rule)?))
            }
            None => None,
        };
        let lacks_room = !scheme.properties().leaves_copies_on_down_nodes()
            && self.replication.is_some_and(|rule| !rule.has_room_on(&transition.after));
        let caveats = facts.caveat.into_iter().chain(lacks_room.then_some(TOO_FEW_FOR_COPIES));
        let new_caveats = caveats.filter(|caveat| !self.caveats.contains(caveat));
        let loses_copies = self.replication.is_some() && transition.step.is_failure();
        let after = Self {
            scheme,
            cluster: transition.after.clone(),
            placement: Arc::new(placement),
            caveats: self.caveats.iter().copied().chain(new_caveats).collect(),
            scheme_at_start: self.scheme_at_start.clone(),
            start: self.start.clone(),
            steps: self.steps.clone(),
            replication: self.replication,
            dealt_copies,
            before_failures: loses_copies
                .then(|| self.before_failures.clone().unwrap_or_else(|| Arc::new(self.clone()))),
            before_plan: self.before_plan.clone(),
        };
        Ok(Changed { after, transition, facts })
    }

    /// Moves to any other scheme and nodes. The same scheme keeps its history, unless the new nodes
    /// bring slots, tokens or partitions of their own.
    #[doc(hidden)]
    pub fn turned_into(&self, scheme: Scheme, cluster: &Cluster) -> Result<Self> {
        let transition = Transition::between(&self.cluster, cluster);
        let has_own_map = match scheme.properties().history {
            History::Partitions => cluster.has_holdings(),
            _ => cluster.has_slot_map() || cluster.has_unassigned_slots(),
        };
        if scheme.spec() != self.scheme.spec() || has_own_map {
            return self.afresh(scheme, transition.after);
        }
        Ok(self.follow(transition, Trial::default())?.after)
    }

    /// Returns the name of an owner, or `None` if it stands for nobody.
    #[doc(hidden)]
    pub fn name_of(&self, owner: u32) -> Option<&str> {
        self.cluster.nodes().get(owner as usize).map(|node| node.name.as_str())
    }

    /// Returns the placement if no clone shares it, so that a test can weigh it alone.
    #[doc(hidden)]
    pub fn into_placement(self) -> Option<Placement> {
        Arc::into_inner(self.placement)
    }

    /// Pairs a cluster with a placement that was not made for it, to plant a fault in a test.
    #[doc(hidden)]
    pub fn with_placement(self, placement: Placement) -> Self {
        Self { placement: Arc::new(placement), ..self }
    }
}

impl Display for Deployment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.scheme, counted(self.cluster.len() as u64, "node"))
    }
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
    let has_listed_copies = scheme.properties().own_copies.is_some() && !before.bucket_owners().is_empty();
    let is_dealt = scheme.has_movable_slots() || has_listed_copies || scheme.properties().deals_node_by_node;
    match &transition.step {
        Step::Set { .. } if !scheme.hands_history_to(&next) => next.algorithm.place(&transition.after),
        Step::Remove(nodes) | Step::Replace(nodes) if nodes.len() > 1 && is_dealt => {
            place_node_by_node(scheme, before, transition, trial)
        }
        _ => next.algorithm.place_after(before, transition),
    }
}

/// Slots and copies are dealt anew after each node that goes, so several nodes cannot go at once.
fn place_node_by_node(
    scheme: &Scheme,
    before: &Placement,
    whole: &Transition,
    trial: Trial,
) -> Result<Placement> {
    let mut cluster = whole.before.clone();
    let mut placement = None;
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

/// Refuses a placement that is too large to build and count keys on.
fn check_memory(scheme: &Scheme, cluster: &Cluster) -> Result<()> {
    let needed = match scheme.facts(cluster)?.size {
        Size::Points(points) | Size::PointsAndKeys(points) => 64 * points,
        Size::Entries(entries) => 24 * entries,
        Size::Lookup(bytes) => bytes,
    };
    memory::check_if_large(needed, "use fewer points or slots")
}
