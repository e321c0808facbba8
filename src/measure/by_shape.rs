//! Loads and flows of any placement, by the quickest path that its shape allows.

use std::sync::OnceLock;

use super::gauge::Amounts;
use super::{Columns, Flows, Gauge, Loads, residues, space};
use crate::cluster::Transition;
use crate::scheme::{Arcs, Placement, Shape};

/// A placement under one trial's keys.
pub(crate) struct Weighed<'a> {
    gauge: &'a Gauge<'a>,
    placement: &'a Placement,
    /// Kept for the paths that go key by key, as each change needs it again.
    key_owners: OnceLock<Vec<u32>>,
}

impl<'a> Weighed<'a> {
    pub fn new(gauge: &'a Gauge<'a>, placement: &'a Placement) -> Self {
        debug_assert_eq!(gauge.key_hash, placement.key_hash());
        Self { gauge, placement, key_owners: OnceLock::new() }
    }

    fn key_owners(&self) -> &[u32] {
        self.key_owners.get_or_init(|| self.gauge.owners(self.placement))
    }

    pub fn loads(&self, nodes: usize) -> Columns<Loads> {
        let tally =
            |owners, amounts: &Amounts| amounts.map(|each| Loads::tally(nodes, owners, each.iter().copied()));
        let by_key = || Columns {
            space: space::loads(self.placement, nodes),
            ..self.gauge.by_key(|amounts| Loads::tally(nodes, self.key_owners(), amounts))
        };
        match self.placement.shape() {
            Shape::Arcs(arcs) => tally(arcs.owners(), &self.gauge.weigh_arcs(arcs.index())),
            Shape::Table(table) => tally(table.owners(), &self.gauge.weigh_buckets(table)),
            Shape::Opaque(_) | Shape::OpaqueOnKeys(_) | Shape::Assigned(_) => by_key(),
        }
    }

    pub fn flows(&self, after: &Placement, transition: &Transition) -> Columns<Flows> {
        let tally = |old: &[u32], new: &[u32], amounts: &Amounts| {
            amounts.map(|each| Flows::tally(transition, old, new, each.iter().copied()))
        };
        let by_key = |space| {
            let new = self.gauge.owners(after);
            Columns {
                space,
                ..self.gauge.by_key(|amounts| Flows::tally(transition, self.key_owners(), &new, amounts))
            }
        };
        match (self.placement.shape(), after.shape()) {
            (Shape::Arcs(old), Shape::Arcs(new)) => {
                let cuts = space::cuts_of_both(old, new);
                let owners =
                    |arcs: &Arcs| -> Vec<u32> { cuts.points().iter().map(|&cut| arcs.owner(cut)).collect() };
                tally(&owners(old), &owners(new), &self.gauge.weigh_arcs(&cuts))
            }
            (Shape::Table(old), Shape::Table(new)) if old.owners().len() == new.owners().len() => {
                tally(old.owners(), new.owners(), &self.gauge.weigh_buckets(old))
            }
            (Shape::Table(old), Shape::Table(new)) => by_key(Some(residues::space_flows(
                old.owners(),
                new.owners(),
                self.gauge.space(),
                transition,
            ))),
            _ => by_key(None),
        }
    }
}
