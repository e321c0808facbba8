//! What each partition holds.

use super::per_measure::{Amount, Amounts, PerMeasure};
use super::pieces::Pieces;
use super::placed_keys::PlacedKeys;
use crate::cluster::NO_OWNER;
use crate::placement::Shape;

impl PlacedKeys<'_> {
    /// Returns what each partition holds, in every measure. It is `None` if the placement has no partitions.
    pub fn partition_loads(&self) -> Option<Amounts> {
        let placement = self.placement();
        if placement.partition_count() == 0 || placement.key_hash() != self.hashed.key_hash {
            return None;
        }
        let by_partition = |cells: &Vec<Amount>| {
            let mut amounts = vec![0; placement.partition_count()];
            for (cell, amount) in cells.iter().enumerate() {
                amounts[placement.partition_of_cell(cell)] += amount;
            }
            amounts
        };
        match placement.shape() {
            Shape::Arcs(arcs) => Some(self.hashed.sum_into_arcs(arcs.index()).map(by_partition)),
            Shape::Table(table) => Some(self.hashed.sum_into_buckets(table).map(by_partition)),
            _ => None,
        }
    }

    /// Returns the index of the heaviest key of each partition, given every key's weight.
    pub fn heaviest_in_partitions(&self, weights: &[u64]) -> Vec<Option<usize>> {
        let placement = self.placement();
        let mut heaviest: Vec<Option<usize>> = vec![None; placement.partition_count()];
        for (key, &hash) in self.hashed.hashes().iter().enumerate() {
            if let Some(partition) = placement.partition_of_hash(hash)
                && heaviest[partition].is_none_or(|other| weights[key] > weights[other])
            {
                heaviest[partition] = Some(key);
            }
        }
        heaviest
    }

    /// Returns the share that no live node serves, in a system where any copy can stand in for one that is down.
    /// It is `None` where the loads by owner tell that already.
    pub fn unserved_despite_copies(&self) -> Option<PerMeasure<f64>> {
        let placement = self.placement();
        let cluster = self.deployment.cluster();
        self.deployment.scheme().properties().own_copies.filter(|_| !cluster.is_whole())?;
        let is_served = |(partition, leader): (usize, u32)| {
            let can_serve =
                |&node: &u32| cluster.nodes()[node as usize].up && placement.is_in_sync(partition, node);
            leader != NO_OWNER && placement.holders_of(partition).iter().any(can_serve)
        };
        let served: Vec<_> = placement.leaders().into_iter().enumerate().map(is_served).collect();
        Some(self.partition_loads()?.map(|amounts| {
            let unserved = amounts.iter().zip(&served).filter(|(_, is_served)| !**is_served);
            unserved.map(|(amount, _)| amount).sum::<Amount>() as f64 / amounts.iter().sum::<Amount>() as f64
        }))
    }

    /// Returns the share whose partition has another number under `after`.
    pub fn share_changing_partition(&self, after: &PlacedKeys) -> PerMeasure<f64> {
        let pieces = Pieces::listed(self, after);
        let (old_hashes, new_hashes) = pieces.hashes_on_both_sides();
        let changes = |(&old, &new): (&u64, &u64)| {
            u32::from(self.placement().partition_of_hash(old) != after.placement().partition_of_hash(new))
        };
        let class_of: Vec<_> = old_hashes.iter().zip(new_hashes.iter()).map(changes).collect();
        pieces.sum_by_class(2, &class_of).map(|amounts| amounts[1] as f64 / (amounts[0] + amounts[1]) as f64)
    }
}
