//! The load on each node, by the quickest path that a placement's shape allows.

use std::borrow::Cow;

use super::hashed_keys::{Block, HashedKeys};
use super::loads::{Loads, MeasuredLoads};
use super::per_measure::{Amounts, PerMeasure};
use super::space;
use crate::cluster::Change;
use crate::error::{Result, unsupported};
use crate::placement::{Placement, Shape};
use crate::scheme::Deployment;
use crate::workload::TrialKeys;

/// Placed keys are one trial's keys under one deployment.
pub struct PlacedKeys<'a> {
    pub hashed: &'a HashedKeys<'a>,
    pub deployment: &'a Deployment,
    /// Whether a key's hash in `hashed` is too little to find its owner.
    needs_text: bool,
    /// Each key's owner, where a pass could not find it, or slow lookups would be repeated.
    listed_owners: Option<Vec<u32>>,
}

/// Makes a change that may name `busiest`: the node with most of these keys.
pub fn after_change(keys: &TrialKeys, before: &Deployment, change: &Change) -> Result<Deployment> {
    let needs_loads = change.names_the_busiest(before.cluster()) && !keys.is_empty();
    let hashed = HashedKeys::unstored(keys, before.placement().key_hash());
    let busiest = needs_loads.then(|| PlacedKeys::new(&hashed, before).loads().keys.busiest());
    Ok(before.change(change, busiest, keys.trial())?.after)
}

impl<'a> PlacedKeys<'a> {
    /// The deployment may hash keys in another way than `hashed` does, but is then counted key by key.
    pub fn new(hashed: &'a HashedKeys<'a>, deployment: &'a Deployment) -> Self {
        let placed = Self::lazy(hashed, deployment);
        let can_look_up_in_a_pass = hashed.has_text_in_blocks() && !deployment.placement().needs_all_keys();
        if can_look_up_in_a_pass { placed } else { placed.for_many_passes() }
    }

    /// As [`PlacedKeys::new`], but spares the lookups if the owners under this deployment are given.
    pub(super) fn with_listed_owners(
        hashed: &'a HashedKeys<'a>,
        deployment: &'a Deployment,
        listed_owners: Option<Vec<u32>>,
    ) -> Self {
        match listed_owners {
            Some(_) => Self { listed_owners, ..Self::lazy(hashed, deployment) },
            None => Self::new(hashed, deployment),
        }
    }

    pub(super) fn into_listed_owners(self) -> Option<Vec<u32>> {
        self.listed_owners
    }

    /// Looks nothing up yet. It serves a caller that will ask for the order of copies, not for owners.
    pub(super) fn lazy(hashed: &'a HashedKeys<'a>, deployment: &'a Deployment) -> Self {
        let placement = deployment.placement();
        let needs_text = placement.key_hash() != hashed.key_hash
            || matches!(placement.shape(), Shape::OpaqueOnKeys(_) | Shape::Assigned(_))
            || has_ownerless_empty_key(hashed, placement);
        Self { hashed, deployment, needs_text, listed_owners: None }
    }

    /// Looks every key up now, unless the shape lets the keys be counted without that.
    pub fn for_many_passes(mut self) -> Self {
        if self.listed_owners.is_none() && !self.is_counted_by_shape() {
            self.listed_owners = Some(self.owners().into_owned());
        }
        self
    }

    pub(super) fn placement(&self) -> &'a Placement {
        self.deployment.placement()
    }

    /// Whether all the keys in one arc or bucket are sure to have the same owner.
    pub(super) fn is_counted_by_shape(&self) -> bool {
        !self.needs_text && matches!(self.placement().shape(), Shape::Arcs(_) | Shape::Table(_))
    }

    /// Returns every key's owner, in the order of the weights.
    pub fn owners(&self) -> Cow<'_, [u32]> {
        let placement = self.placement();
        if let Some(listed) = &self.listed_owners {
            return listed.into();
        }
        if let Shape::Assigned(assign) = placement.shape() {
            if self.deployment.scheme().properties().weighs_keys {
                let own_hashes =
                    || self.hashed.keys.map(|keys, hashes| placement.key_hash().of_all(keys, hashes)).into();
                let hashes = if placement.key_hash() == self.hashed.key_hash {
                    self.hashed.hashes()
                } else {
                    own_hashes()
                };
                return assign
                    .owners_by_load(&self.hashed.keys.with_hashes(&hashes))
                    .unwrap_or_default()
                    .into();
            }
            let keys: Vec<_> = self.hashed.listing().iter().collect();
            if placement.key_hash() == self.hashed.key_hash {
                return assign.owners(&keys, &self.hashed.hashes()).into();
            }
            let mut owners = vec![0; keys.len()];
            placement.owners_of_keys(&keys, &mut owners);
            return owners.into();
        }
        if self.needs_text || self.hashed.has_text_in_blocks() {
            return self.hashed.keys.map(|keys, owners| placement.owners_of_keys(keys, owners)).into();
        }
        placement.owners_in_parallel(&self.hashed.hashes()).into()
    }

    /// Returns the owner of the key at `index`.
    pub fn owner_of(&self, index: usize) -> u32 {
        match &self.listed_owners {
            Some(listed) => listed[index],
            None => self.placement().owner_of_key(self.hashed.listing().key(index)),
        }
    }

    /// Fills `owners` with the owner of each key of `block`.
    pub(super) fn owners_in(&self, block: &Block, owners: &mut [u32]) {
        if let Some(listed) = &self.listed_owners {
            owners.copy_from_slice(&listed[block.start..][..owners.len()]);
        } else if self.needs_text {
            self.placement().owners_of_keys(block.keys, owners);
        } else {
            self.placement().owners_of_hashes(block.hashes, owners);
        }
    }

    /// Returns each node's part of a deployment's hash space, which needs no keys.
    pub fn space_of(deployment: &Deployment) -> Option<Loads> {
        space::loads(deployment.placement(), deployment.cluster().len())
    }

    /// Returns the load on each node, in every measure.
    pub fn loads(&self) -> PerMeasure<Loads> {
        let nodes = self.deployment.cluster().len();
        let sum_by_owner = |owners: &[u32], amounts: &Amounts| {
            amounts.map(|amounts| Loads::sum(nodes, owners, amounts.iter().copied()))
        };
        match self.placement().shape() {
            Shape::Arcs(arcs) if !self.needs_text => {
                sum_by_owner(arcs.owners(), &self.hashed.sum_into_arcs(arcs.index()))
            }
            Shape::Table(table) if !self.needs_text => {
                sum_by_owner(table.owners(), &self.hashed.sum_into_buckets(table))
            }
            _ => self.loads_key_by_key(nodes),
        }
    }

    fn loads_key_by_key(&self, nodes: usize) -> PerMeasure<Loads> {
        let amounts = self.hashed.sum_by_block(nodes + 1, |block, cells| {
            self.owners_in(block, cells);
            // The last cell is for keys that have no owner.
            for cell in cells {
                *cell = (nodes as u32).min(*cell);
            }
        });
        let loads = amounts.map(|amounts| Loads { by_owner: amounts.clone() });
        PerMeasure { space: space::loads(self.placement(), nodes), ..loads }
    }

    /// As [`PlacedKeys::loads`], but refuses keys without an owner where that means bad input.
    pub fn checked_loads(&self) -> Result<PerMeasure<Loads>> {
        self.refuse_unplaceable_keys()?;
        let loads = self.loads();
        self.deployment.scheme().check_unowned(loads.keys.unowned() as u64)?;
        Ok(loads)
    }

    /// Refuses what [`PlacedKeys::checked_loads`] would, and counts the keys only if it must.
    pub fn refuse_unowned_keys(&self) -> Result<()> {
        if self.deployment.scheme().properties().advice_for_unowned_keys.is_some() {
            self.checked_loads()?;
        }
        self.refuse_unplaceable_keys()
    }

    fn refuse_unplaceable_keys(&self) -> Result<()> {
        if self.hashed.keys.is_empty() {
            return Ok(());
        }
        let key_hash = self.placement().key_hash();
        if key_hash.needs_numbers() {
            self.hashed.keys.try_for_each(|key| key_hash.check_key(key))?;
        }
        self.placement().check_places_keys()
    }

    /// Returns the loads of each measure that there is, the space first.
    pub fn measured_loads(&self) -> Result<Vec<MeasuredLoads>> {
        let keys = self.hashed.keys;
        let loads = self.checked_loads()?;
        Ok(loads.measured_on(keys).map(|(id, loads)| MeasuredLoads::new(id, keys, loads.clone())).collect())
    }

    /// Returns how many of a ring's arcs hold any key. It is `None` for other shapes.
    pub fn count_occupied_arcs(&self) -> Option<usize> {
        let Shape::Arcs(arcs) = self.placement().shape() else { return None };
        Some(self.hashed.sum_into_arcs(arcs.index()).keys.iter().filter(|&&keys| keys > 0).count())
    }

    /// Refuses the empty key under a system that sends it anywhere, as figures of balance would be off.
    pub fn refuse_ownerless_empty_key(&self) -> Result<()> {
        if has_ownerless_empty_key(self.hashed, self.placement()) {
            unsupported!("this system sends the empty key to any node; take it out of the workload");
        }
        Ok(())
    }
}

fn has_ownerless_empty_key(hashed: &HashedKeys, placement: &Placement) -> bool {
    hashed.keys.has_empty_key() && !placement.owns_the_empty_key()
}
