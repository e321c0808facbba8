//! Which master each node of a plan stands for. After a failover that is the present master of its shard.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use redis::{FromRedisValue, Value};
use shardlab_core::error::{Result, bail, error};
use shardlab_import::cluster_nodes::ListedNode;

use super::Apply;
use super::plan::SlotPlan;
use crate::link::{Link, command};
use crate::login::Address;
use crate::survey::{Survey, listing_of};

pub(super) const REPLAN: &str = "collect again, and make a new plan";

/// The shards of a plan's nodes.
pub(super) struct Shards(BTreeMap<Address, Shard>);

struct Shard {
    /// The id of the node that the plan names.
    named_id: String,
    /// It is `None` where the node is down and its successor is not known.
    master: Option<usize>,
    /// Whether the named node is that master itself.
    is_named_master: bool,
    /// Whether the master has ever been promoted from a replica.
    has_failed_over: bool,
}

impl Shards {
    /// `earlier` is a listing from before a disturbance, or is empty.
    pub fn find(apply: &Apply, survey: &mut Survey, earlier: &[ListedNode]) -> Result<Self> {
        let mut shards = Self(BTreeMap::new());
        for address in apply.plan.nodes() {
            let node = listed_node(apply, survey, address)?;
            let own_index = survey.master_with_id(&node.id);
            let mut master = own_index.or_else(|| survey.master_with_id(node.master.as_deref()?));
            if master.is_none() {
                let former_replicas = earlier.iter().filter(|other| other.master.as_ref() == Some(&node.id));
                let mut members = shard_members(survey, &node.id)?;
                members.extend(former_replicas.map(|replica| replica.id.clone()));
                master = members.iter().find_map(|id| survey.master_with_id(id));
            }
            let shard = Shard {
                named_id: node.id,
                master,
                is_named_master: own_index.is_some(),
                has_failed_over: false,
            };
            shards.0.insert(address.clone(), shard);
        }
        for address in apply.plan.nodes() {
            let master =
                shards.0[address].master.or_else(|| shards.heir_of_source(&apply.plan, survey, address));
            let Some((shard, master)) = shards.0.get_mut(address).zip(master) else { continue };
            shard.master = Some(master);
            shard.has_failed_over = !shard.is_named_master && was_promoted(&mut survey.masters[master].link)?;
        }
        Ok(shards)
    }

    /// Redis 7.0 forgets the shard of a master that has crashed. Its heir shows by having the slots that it was to give.
    fn heir_of_source(&self, plan: &SlotPlan, survey: &Survey, source: &Address) -> Option<usize> {
        let slots = plan.moves.iter().filter(|each| each.from == *source).map(|each| each.slot);
        let mut owners: BTreeSet<usize> = slots.filter_map(|slot| survey.claimant_of(slot)).collect();
        owners.retain(|&owner| self.0.values().all(|shard| shard.master != Some(owner)));
        owners.pop_first().filter(|_| owners.is_empty())
    }

    /// Returns the master that `node` stands for, if that is certain.
    ///
    /// A master that gave away its last slot also becomes a replica, and someone may have named a replica by mistake.
    pub fn master_for(&self, node: &Address, survey: &Survey) -> Result<usize> {
        let shard = &self.0[node];
        let Some(master) = shard.master else {
            bail!(
                "{node} is down, and it is not certain which master took its place; \
                 write that one's address in the plan, or restart the node"
            );
        };
        let name = &survey.masters[master].name;
        let rival = self.0.iter().find(|(other, shard)| *other != node && shard.master == Some(master));
        match rival {
            _ if shard.is_named_master => Ok(master),
            Some((other, _)) => {
                bail!("{node} is not a master, and is now in one shard with {other}; {REPLAN}")
            }
            None if shard.has_failed_over => Ok(master),
            None => bail!("{node} is not a master, and no failover put {name} in its place; {REPLAN}"),
        }
    }

    /// Whether the node with this id is in the shard of `node`.
    pub fn has_member(&self, node: &Address, id: &str, survey: &Survey) -> bool {
        let shard = &self.0[node];
        let is_or_follows = |master: usize| {
            let master_id = &survey.masters[master].id;
            master_id == id || survey.replicas_of(master_id).any(|replica| replica.id == id)
        };
        shard.named_id == id || shard.master.is_some_and(is_or_follows)
    }

    /// Returns a sentence for each node that stands for another.
    pub fn stand_ins(&self, survey: &Survey) -> Vec<String> {
        let mut sentences = Vec::new();
        for (node, _) in self.0.iter().filter(|(_, shard)| !shard.is_named_master) {
            if let Ok(master) = self.master_for(node, survey) {
                let name = &survey.masters[master].name;
                sentences.push(format!("After a failover, {name} takes the place of {node}."));
            }
        }
        sentences
    }
}

fn listed_node(apply: &Apply, survey: &Survey, address: &Address) -> Result<ListedNode> {
    // A node that has failed may still be listed under an address that another now has.
    let at_address = survey.listing.iter().filter(|node| node.address == address.to_string());
    if let Some(node) = at_address.min_by_key(|node| !node.is_reachable()) {
        return Ok(node.clone());
    }
    // The plan may name it otherwise than the cluster does.
    let (_, own_listing) = listing_of(&mut Link::open(address, &apply.login)?)?;
    let is_it = |node: &&ListedNode| own_listing.iter().any(|own| own.is_myself() && own.id == node.id);
    let found = survey.listing.iter().find(is_it).cloned();
    found.ok_or_else(|| error!("{address} and {} do not know each other; {REPLAN}", survey.masters[0].name))
}

/// Returns the ids of the nodes that `CLUSTER SHARDS` lists with this one. Without that command there are none.
fn shard_members(survey: &mut Survey, id: &str) -> Result<Vec<String>> {
    type Fields = HashMap<String, Value>;
    let ids_in = |shard: &Fields| {
        let nodes = Vec::<Fields>::from_redis_value_ref(shard.get("nodes")?).ok()?;
        nodes
            .iter()
            .map(|node| String::from_redis_value_ref(node.get("id")?).ok())
            .collect::<Option<Vec<_>>>()
    };
    let reply = survey.masters[0].link.try_ask(&command("CLUSTER SHARDS"))?;
    let shards = reply.ok().and_then(|value| Vec::<Fields>::from_redis_value(value).ok()).unwrap_or_default();
    Ok(shards.iter().filter_map(ids_in).find(|ids| ids.iter().any(|own| own == id)).unwrap_or_default())
}

/// A replica that is promoted keeps the id of its old master's stream as its second one.
fn was_promoted(master: &mut Link) -> Result<bool> {
    Ok(master.info(&["replication"])?.text("master_replid2").contains(|digit| digit != '0'))
}
