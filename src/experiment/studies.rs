//! What an experiment may ask for beyond balance and movement.

use crate::cluster::Change;
use crate::measure::Replication;
use crate::scheme::Scheme;

pub(super) struct Studies {
    /// Of load over the nodes, from 0 to 100.
    pub percentiles: Vec<f64>,
    pub replication: Option<Replication>,
    /// Counts of random nodes that fail together, under replication.
    pub failures: Vec<usize>,
    /// One cascade for each.
    pub headrooms: Vec<f64>,
    /// The failure that starts a cascade.
    pub trigger: Change,
    /// The schemes whose first trial is kept node by node.
    pub snapshot: Vec<Scheme>,
}

impl Studies {
    pub fn reads_keys_again(&self) -> bool {
        self.replication.is_some() || !self.headrooms.is_empty()
    }
}
