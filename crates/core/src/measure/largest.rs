//! The largest few of many items.

use super::per_measure::Amount;

/// It keeps the largest few of the items offered, largest first. Of equal ones it keeps the earliest.
pub struct Largest<T> {
    most: usize,
    kept: Vec<(Amount, T)>,
}

impl<T> Largest<T> {
    /// `most` must be at least 1.
    pub fn new(most: usize) -> Self {
        Self { most, kept: Vec::new() }
    }

    #[inline]
    pub fn offer(&mut self, amount: Amount, item: T) {
        if self.kept.get(self.most - 1).is_none_or(|&(smallest, _)| amount > smallest) {
            let place = self.kept.partition_point(|&(kept, _)| kept >= amount);
            self.kept.insert(place, (amount, item));
            self.kept.truncate(self.most);
        }
    }

    pub fn into_items(self) -> Vec<T> {
        self.kept.into_iter().map(|(_, item)| item).collect()
    }
}
