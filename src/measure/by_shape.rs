//! Loads and flows of any placement, by the quickest path that its shape allows.

use super::hashed_keys::{Amounts, Block};
use super::metrics::Routes;
use super::{Flows, HashedKeys, Loads, PerMeasure, residues, space};
use crate::cluster::Transition;
use crate::placement::{Arcs, Placement, Shape};

/// A placement under one trial's keys.
pub(crate) struct Weighed<'a> {
    gauge: &'a HashedKeys<'a>,
    placement: &'a Placement,
    /// Each key's owner, where a pass could not find it, or slow lookups would be repeated.
    listed: Option<Vec<u32>>,
}

impl<'a> Weighed<'a> {
    pub fn new(gauge: &'a HashedKeys<'a>, placement: &'a Placement) -> Self {
        debug_assert_eq!(gauge.key_hash, placement.key_hash());
        let listed = match placement.shape() {
            Shape::Assigned(assign) => {
                Some(assign.owners(&Vec::from_iter(gauge.keys().iter()), &gauge.hashes()))
            }
            Shape::OpaqueOnKeys(_) if !gauge.has_keys_in_blocks() => {
                Some(gauge.trial_keys.map(|keys, owners| placement.owners_of_keys(keys, owners)))
            }
            Shape::Opaque(_) if !gauge.has_keys_in_blocks() => {
                Some(placement.owners_in_parallel(&gauge.hashes()))
            }
            _ => None,
        };
        Self { gauge, placement, listed }
    }

    fn owners(&self, block: &Block, owners: &mut [u32]) {
        match (&self.listed, self.placement.shape()) {
            (Some(listed), _) => owners.copy_from_slice(&listed[block.start..][..owners.len()]),
            (None, Shape::OpaqueOnKeys(_)) => self.placement.owners_of_keys(block.keys, owners),
            (None, _) => self.placement.owners_of_hashes(block.hashes, owners),
        }
    }

    pub fn loads(&self, nodes: usize) -> PerMeasure<Loads> {
        let tally =
            |owners, amounts: &Amounts| amounts.map(|each| Loads::tally(nodes, owners, each.iter().copied()));
        match self.placement.shape() {
            Shape::Arcs(arcs) => tally(arcs.owners(), &self.gauge.weigh_arcs(arcs.index())),
            Shape::Table(table) => tally(table.owners(), &self.gauge.weigh_buckets(table)),
            Shape::Opaque(_) | Shape::OpaqueOnKeys(_) | Shape::Assigned(_) => {
                let amounts = self.gauge.count(nodes + 1, |block, cells| {
                    self.owners(block, cells);
                    cells.iter_mut().for_each(|cell| *cell = (nodes as u32).min(*cell));
                });
                PerMeasure {
                    space: space::loads(self.placement, nodes),
                    ..amounts.map(|each| Loads(each.clone()))
                }
            }
        }
    }

    pub fn flows(&self, after: &Placement, transition: &Transition) -> PerMeasure<Flows> {
        let routes = Routes::new(transition);
        let tally = |old: &[u32], new: &[u32], amounts: &Amounts| {
            amounts.map(|each| {
                routes.tally(old.iter().copied().zip(new.iter().copied()).zip(each.iter().copied()))
            })
        };
        match (self.placement.shape(), after.shape()) {
            (Shape::Arcs(old), Shape::Arcs(new)) => {
                let cuts = space::cuts_of_both(old, new);
                let owners = |arcs: &Arcs| Vec::from_iter(cuts.points().iter().map(|&cut| arcs.owner(cut)));
                tally(&owners(old), &owners(new), &self.gauge.weigh_arcs(&cuts))
            }
            (Shape::Table(old), Shape::Table(new)) if old.owners().len() == new.owners().len() => {
                tally(old.owners(), new.owners(), &self.gauge.weigh_buckets(old))
            }
            (Shape::Table(old), Shape::Table(new)) => {
                let space = residues::space_flows(old.owners(), new.owners(), self.gauge.space(), transition);
                PerMeasure { space: Some(space), ..self.flows_by_key(after, &routes) }
            }
            _ => self.flows_by_key(after, &routes),
        }
    }

    fn flows_by_key(&self, after: &Placement, routes: &Routes) -> PerMeasure<Flows> {
        let after = Weighed::new(self.gauge, after);
        let amounts = self.gauge.count(routes.count(), |block, cells| {
            let mut new = vec![0; cells.len()];
            self.owners(block, cells);
            after.owners(block, &mut new);
            cells.iter_mut().zip(new).for_each(|(cell, to)| *cell = routes.between(*cell, to));
        });
        amounts.map(|each| routes.flows(each))
    }
}
