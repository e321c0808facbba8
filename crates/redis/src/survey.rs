//! What every master says of the cluster, at one moment.

use std::collections::HashMap;

use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::scheme::REDIS_SLOTS;
use shardlab_import::cluster_nodes::{ListedNode, SlotMark, listed_nodes};

use super::link::{Link, command};
use super::login::{Address, Login};

/// A survey has a connection to each master that is up. Elsewhere a master is its index in `masters`.
pub(super) struct Survey {
    /// The `CLUSTER NODES` of the node that was asked first.
    pub listing_text: String,
    pub listing: Vec<ListedNode>,
    pub masters: Vec<Master>,
}

pub(super) struct Master {
    pub id: String,
    /// Its address as the listing has it, which is also its name in files and plans.
    pub name: String,
    pub link: Link,
    pub marks: Vec<SlotMark>,
    /// The master that this one takes to own each slot.
    owners: Vec<Option<u32>>,
    /// Whether this one knows of each master.
    knows: Vec<bool>,
}

impl Master {
    pub fn owner_of(&self, slot: u32) -> Option<usize> {
        self.owners[slot as usize].map(|owner| owner as usize)
    }

    pub fn knows(&self, master: usize) -> bool {
        self.knows[master]
    }
}

impl Survey {
    /// `entry` is any node of the cluster.
    pub fn take(entry: &mut Link, login: &Login) -> Result<Self> {
        let (listing_text, listing) = listing_of(entry)?;
        let is_lost =
            |node: &&ListedNode| node.is_master() && !node.is_reachable() && has_slots(node, &listing);
        if let Some(lost) = listing.iter().find(is_lost) {
            bail!("the master {} is down; wait for a failover, or restart it", lost.address);
        }
        let listed: Vec<&ListedNode> =
            listing.iter().filter(|node| node.is_master() && node.is_reachable()).collect();
        let index_by_id: HashMap<&str, usize> =
            listed.iter().enumerate().map(|(index, node)| (node.id.as_str(), index)).collect();
        let mut masters = Vec::new();
        for node in &listed {
            // A node that has met no other does not know its own address.
            let is_alone = node.is_myself() && node.address.starts_with(':');
            let address: Address = if is_alone { entry.address.clone() } else { node.address.parse()? };
            masters.push(ask_master(node, Link::open(&address, login)?, &index_by_id)?);
        }
        if masters.is_empty() {
            bail!("{} knows no master; give a node of a cluster that has been created", entry.address);
        }
        Ok(Self { listing_text, listing, masters })
    }

    pub fn master_with_id(&self, id: &str) -> Option<usize> {
        self.masters.iter().position(|master| master.id == id)
    }

    pub fn replicas_of<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a ListedNode> {
        self.listing.iter().filter(move |node| node.master.as_deref() == Some(id))
    }

    /// Whether the master says that it owns the slot.
    pub fn claims(&self, master: usize, slot: u32) -> bool {
        self.masters[master].owner_of(slot) == Some(master)
    }

    pub fn claimant_of(&self, slot: u32) -> Option<usize> {
        (0..self.masters.len()).find(|&master| self.claims(master, slot))
    }

    pub fn slot_count(&self, master: usize) -> usize {
        (0..REDIS_SLOTS).filter(|&slot| self.claims(master, slot)).count()
    }

    /// Returns each mark, with the master that has it.
    pub fn marks(&self) -> impl Iterator<Item = (usize, &SlotMark)> {
        let marks_of = |index: usize| self.masters[index].marks.iter().map(move |mark| (index, mark));
        (0..self.masters.len()).flat_map(marks_of)
    }

    /// Whether the slot is half-way through a move.
    pub fn is_open(&self, slot: u32) -> bool {
        self.marks().any(|(_, mark)| mark.slot == slot)
    }

    /// Refuses masters that name different owners for a slot, unless it is half-way through a move.
    pub fn check_agreement(&self) -> Result<()> {
        let first = &self.masters[0];
        for other in &self.masters[1..] {
            let is_disputed =
                |&slot: &u32| other.owner_of(slot) != first.owner_of(slot) && !self.is_open(slot);
            if let Some(slot) = (0..REDIS_SLOTS).find(is_disputed) {
                bail!(
                    "{} and {} name different owners for slot {slot}; wait until they agree, or run `redis-cli --cluster check`",
                    first.name,
                    other.name
                );
            }
        }
        Ok(())
    }
}

pub(super) fn listing_of(link: &mut Link) -> Result<(String, Vec<ListedNode>)> {
    let text: String = link.ask(&command("CLUSTER NODES"))?;
    let listing = listed_nodes(&text).at(format_args!("CLUSTER NODES of {}", link.address))?;
    Ok((text, listing))
}

/// A master ignores all news of a slot that it imports, so it may still list that under an owner that has failed.
fn has_slots(node: &ListedNode, view: &[ListedNode]) -> bool {
    let is_imported = |slot: u32| view.iter().flat_map(|node| &node.marks).any(|mark| mark.slot == slot);
    !node.slots.iter().cloned().flatten().all(is_imported)
}

fn ask_master(listed: &ListedNode, mut link: Link, index_by_id: &HashMap<&str, usize>) -> Result<Master> {
    let (_, view) = listing_of(&mut link)?;
    let name = listed.address.clone();
    let own = view.iter().find(|node| node.is_myself() && node.id == listed.id).ok_or_else(|| {
        error!("another node answers at {name} than the cluster lists there; check `cluster-announce-ip`")
    })?;
    if !own.is_master() {
        bail!("{name} has just become a replica; wait until the other nodes know of that");
    }
    let mut owners = vec![None; REDIS_SLOTS as usize];
    let mut knows = vec![false; index_by_id.len()];
    for node in &view {
        let Some(&index) = index_by_id.get(node.id.as_str()) else {
            if !has_slots(node, &view) {
                continue;
            }
            bail!(
                "{name} takes {} for a master, and another node does not; wait until they agree",
                node.address
            );
        };
        knows[index] = true;
        for slot in node.slots.iter().cloned().flatten().take_while(|&slot| slot < REDIS_SLOTS) {
            owners[slot as usize] = Some(index as u32);
        }
    }
    Ok(Master { id: own.id.clone(), name, link, marks: own.marks.clone(), owners, knows })
}
