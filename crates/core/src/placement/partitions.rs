//! Placements in two levels: a key goes to a partition, and a partition has copies on nodes.
//!
//! Slots, token ranges, shards and key groups are all partitions. The placement's shape still names the
//! leader, so a lookup is one step, and all that counts by owner works unchanged.

use std::collections::BTreeSet;

use super::{Arcs, Holders, NO_OWNER, Placement, Shape, Table};
use crate::hash::KeyHash;

/// Partitions add to a shape of arcs or buckets. The default makes each of those a partition with one copy.
#[derive(Default)]
pub(super) struct Partitions {
    /// The partition of each bucket, where several buckets make one.
    of_bucket: Option<Vec<u32>>,
    /// Each partition's nodes, in the system's own order. The leader need not be the first.
    holders: Option<Holders>,
    /// The copies that lag or are still being made, each as its partition and its node.
    out_of_sync: BTreeSet<(u32, u32)>,
}

impl Partitions {
    pub fn bytes(&self) -> usize {
        self.of_bucket.as_deref().map_or(0, size_of_val) + self.holders.as_ref().map_or(0, Holders::bytes)
    }
}

impl Placement {
    /// Makes each bucket a partition whose only copy is on its owner.
    pub(crate) fn of_slots(key_hash: KeyHash, owners: Vec<u32>) -> Self {
        Self {
            partitions: Some(Partitions::default()),
            ..Self::new(key_hash, Shape::Table(Table::new(owners)))
        }
    }

    /// Makes each arc a partition. Its owner must be one of its holders.
    pub(crate) fn of_ranges(key_hash: KeyHash, arcs: Arcs, holders: Holders) -> Self {
        let partitions = Partitions { holders: Some(holders), ..Partitions::default() };
        Self { partitions: Some(partitions), ..Self::new(key_hash, Shape::Arcs(arcs)) }
    }

    /// Makes a table of partitions with these leaders and holders. Without `of_bucket`, each bucket is one.
    #[doc(hidden)]
    pub fn of_partitions(
        key_hash: KeyHash,
        of_bucket: Option<Vec<u32>>,
        leaders: Vec<u32>,
        holders: Holders,
    ) -> Self {
        let owners = match &of_bucket {
            Some(partitions) => partitions.iter().map(|&partition| leaders[partition as usize]).collect(),
            None => leaders,
        };
        Self {
            partitions: Some(Partitions { of_bucket, holders: Some(holders), ..Partitions::default() }),
            ..Self::of_slots(key_hash, owners)
        }
    }

    pub(crate) fn with_copies_out_of_sync(mut self, copies: BTreeSet<(u32, u32)>) -> Self {
        if let Some(partitions) = &mut self.partitions {
            partitions.out_of_sync = copies;
        }
        self
    }

    /// Whether a holder's copy is whole, so that it could take over.
    #[doc(hidden)]
    pub fn is_in_sync(&self, partition: usize, node: u32) -> bool {
        self.partitions
            .as_ref()
            .is_none_or(|partitions| !partitions.out_of_sync.contains(&(partition as u32, node)))
    }

    /// Returns the owner of each arc or bucket. It is empty for other shapes.
    fn cell_owners(&self) -> &[u32] {
        match &self.shape {
            Shape::Arcs(arcs) => arcs.owners(),
            _ => self.bucket_owners(),
        }
    }

    /// It is 0 if the placement has no partitions.
    #[doc(hidden)]
    pub fn partition_count(&self) -> usize {
        match &self.partitions {
            Some(Partitions { holders: Some(holders), .. }) => holders.iter().len(),
            Some(_) => self.cell_owners().len(),
            None => 0,
        }
    }

    /// Returns the partition that an arc or a bucket belongs to.
    pub(crate) fn partition_of_cell(&self, cell: usize) -> usize {
        match &self.partitions {
            Some(Partitions { of_bucket: Some(partitions), .. }) => partitions[cell] as usize,
            _ => cell,
        }
    }

    #[doc(hidden)]
    pub fn partition_of_hash(&self, hash: u64) -> Option<usize> {
        self.partitions.as_ref()?;
        match &self.shape {
            Shape::Arcs(arcs) => Some(arcs.index().arc(hash)),
            Shape::Table(table) => Some(self.partition_of_cell(table.bucket(hash))),
            _ => None,
        }
    }

    /// Returns the nodes that hold a partition, in the system's own order.
    #[doc(hidden)]
    pub fn holders_of(&self, partition: usize) -> &[u32] {
        if let Some(Partitions { holders: Some(holders), .. }) = &self.partitions {
            return holders.get(partition);
        }
        match &self.cell_owners()[partition] {
            &NO_OWNER => &[],
            owner => std::slice::from_ref(owner),
        }
    }

    /// Returns the holders of each partition in turn.
    #[doc(hidden)]
    pub fn all_holders(&self) -> impl Iterator<Item = &[u32]> {
        (0..self.partition_count()).map(|partition| self.holders_of(partition))
    }

    /// Returns each partition's leader, which is `NO_OWNER` if it has none.
    #[doc(hidden)]
    pub fn leaders(&self) -> Vec<u32> {
        let mut leaders = vec![NO_OWNER; self.partition_count()];
        if self.partitions.is_some() {
            for (cell, &owner) in self.cell_owners().iter().enumerate() {
                leaders[self.partition_of_cell(cell)] = owner;
            }
        }
        leaders
    }
}
