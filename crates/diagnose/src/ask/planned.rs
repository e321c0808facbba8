//! Makes the moves of a saved plan on the model of a cluster.

use std::collections::HashMap;
use std::path::Path;

use shardlab_core::cluster::{Cluster, HeldCopy, Holdings, NO_OWNER};
use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::input::read_file;
use shardlab_core::notice::Notices;
use shardlab_core::scheme::Deployment;
use shardlab_core::text::excerpt;
use shardlab_import::plan::{NewReplicas, SavedMove, SavedPlan};

/// Returns the deployment as the plan at `path` leaves it. `topic` is that of the listing, if it has one.
pub(super) fn apply(
    path: &Path,
    deployment: &Deployment,
    topic: Option<&str>,
    notices: &mut Notices,
) -> Result<Deployment> {
    let plan = SavedPlan::from_text(&read_file(path)?).in_file(path)?;
    let mut layout = PlannedLayout::of(deployment, topic)?;
    layout.follow(&plan, notices).in_file(path)?;
    deployment.after_plan(layout.into_cluster()).in_file(path)
}

/// A planned layout is the holders of each slot or partition, while the moves are made.
struct PlannedLayout<'a> {
    deployment: &'a Deployment,
    topic: Option<&'a str>,
    noun: &'static str,
    index_by_name: HashMap<&'a str, u32>,
    holders: Vec<Vec<u32>>,
}

impl<'a> PlannedLayout<'a> {
    fn of(deployment: &'a Deployment, topic: Option<&'a str>) -> Result<Self> {
        let scheme = deployment.scheme();
        let properties = deployment.scheme().properties();
        if !scheme.has_movable_slots() && !properties.own_copies.is_some_and(|own| own.can_be_reassigned) {
            bail!("`{scheme}` has no slots or replicas for a plan to move; leave --plan out");
        }
        Ok(Self {
            deployment,
            topic,
            noun: properties.partitions.map_or("slot", |kind| kind.noun),
            index_by_name: deployment
                .cluster()
                .numbered()
                .map(|(index, node)| (&*node.name, index))
                .collect(),
            holders: deployment.placement().all_holders().map(<[u32]>::to_vec).collect(),
        })
    }

    fn follow(&mut self, plan: &SavedPlan, notices: &mut Notices) -> Result<()> {
        for each in &plan.moves {
            each.blame(self.make_move(each))?;
        }
        // A reassignment may cover several topics, and is about this one if it names it at all.
        let is_own = |each: &&NewReplicas| self.topic.is_none_or(|topic| topic == each.topic);
        let own: Vec<&NewReplicas> = plan.reassignment.iter().filter(is_own).collect();
        if let Some(foreign) = plan.reassignment.first().filter(|_| own.is_empty()) {
            return self.check_topic(Some(&foreign.topic));
        }
        own.into_iter().try_for_each(|each| self.set_replicas(each, notices))
    }

    fn check_topic(&self, planned: Option<&str>) -> Result<()> {
        if let Some((planned, listed)) = planned.zip(self.topic).filter(|(planned, listed)| planned != listed)
        {
            bail!(
                "the plan is for the topic `{}`, not `{}`; pick that with --pool",
                excerpt(planned),
                excerpt(listed)
            );
        }
        Ok(())
    }

    fn node(&self, name: &str) -> Result<u32> {
        let found = self.index_by_name.get(name).copied();
        found.ok_or_else(|| {
            error!("there is no node `{}`; give the cluster that the plan was made for", excerpt(name))
        })
    }

    fn holders_of(&mut self, partition: usize) -> Result<&mut Vec<u32>> {
        let noun = self.noun;
        let found = self.holders.get_mut(partition);
        found.ok_or_else(|| {
            error!("there is no {noun} {partition}; give the cluster that the plan was made for")
        })
    }

    /// A move that has been made already changes nothing, so a plan can be judged while it runs.
    fn make_move(&mut self, each: &SavedMove) -> Result<()> {
        self.check_topic(each.topic.as_deref())?;
        let from = self.node(&each.from)?;
        let to = self.node(&each.to)?;
        let noun = self.noun;
        let is_of_leader = each.kind.as_deref().is_some_and(|kind| kind.eq_ignore_ascii_case("leader"));
        let holders = self.holders_of(each.partition)?;
        match (holders.iter().position(|&node| node == from), holders.contains(&to)) {
            (_, true) if is_of_leader => holders.sort_by_key(|&node| node != to),
            (Some(place), false) if !is_of_leader => holders[place] = to,
            (None, true) => {}
            _ => bail!(
                "{noun} {} cannot go from `{}` to `{}` as the cluster stands; make a new plan",
                each.partition,
                excerpt(&each.from),
                excerpt(&each.to)
            ),
        }
        Ok(())
    }

    fn set_replicas(&mut self, new: &NewReplicas, notices: &mut Notices) -> Result<()> {
        if self.deployment.scheme().has_movable_slots() {
            bail!(
                "this is a reassignment for Kafka, and the cluster has slots; give the topic's listing as --config"
            );
        }
        let nodes: Vec<u32> =
            new.replicas.iter().map(|id| self.node(&id.to_string())).collect::<Result<_>>()?;
        if nodes.is_empty() || (1..nodes.len()).any(|place| nodes[..place].contains(&nodes[place])) {
            bail!(
                "partition {} must have at least one replica, and each broker once; mend its list",
                new.partition
            );
        }
        let count = nodes.len();
        if std::mem::replace(self.holders_of(new.partition)?, nodes).len() != count {
            notices.warn(
                "the plan changes the replication factor of some partitions; the figures count the replicas that it gives",
            );
        }
        Ok(())
    }

    /// Every first replica becomes the leader, as it does at the preferred election that follows a reassignment.
    fn into_cluster(self) -> Cluster {
        let cluster = self.deployment.cluster();
        let leaders = self.deployment.placement().leaders();
        let mut holdings = vec![Holdings::default(); cluster.len()];
        let partition_count = self.holders.len() as u32;
        for (partition, nodes) in (0..).zip(&self.holders) {
            for (rank, &node) in (0..).zip(nodes) {
                let own = &mut holdings[node as usize];
                if self.deployment.scheme().has_movable_slots() {
                    own.slots.push(partition..=partition);
                } else {
                    let is_leader = rank == 0 && leaders[partition as usize] != NO_OWNER;
                    own.copies.push(HeldCopy {
                        partition,
                        partition_count,
                        rank,
                        is_leader,
                        is_in_sync: true,
                    });
                }
            }
        }
        let planned = cluster.with_holdings(holdings);
        if cluster.has_unassigned_slots() { planned.with_unassigned_slots() } else { planned }
    }
}
