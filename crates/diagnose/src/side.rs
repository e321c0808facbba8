//! What is judged: the one owner of each key, all its copies, or its leader. One rule judges them all.

use shardlab_core::measure::{Amount, MeasureId, MeasuredLoads};
use shardlab_core::placement::Holders;
use shardlab_core::theory::tails::count_at_least;

use super::evidence::Evidence;
use super::luck::chance_of_any;
use super::partitions::{Level, leaders_on_nodes};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Each key has one copy.
    Owners,
    Copies,
    Leaders,
}

/// This splits what the layout gives a node, beyond its fair share, among the levels that it comes from.
type SplitLayout = fn(&Evidence, &Side, usize, f64) -> Vec<(Level, f64)>;

/// A side is the loads on the nodes in one role. Its shares are of all that the nodes hold in that role.
pub(super) struct Side {
    pub role: Role,
    pub measured: Vec<MeasuredLoads>,
    /// How many nodes have each key in this role, on average, in each measure where that is not one.
    pub copies: Vec<(MeasureId, f64)>,
    pub fair: Vec<f64>,
    /// What each node would get of very many keys.
    pub layout: Vec<f64>,
    /// What it has of the groups of keys that fall together.
    pub of_groups: Vec<f64>,
    /// How many partitions each node has.
    pub partitions: Vec<u64>,
    /// Only where keys have copies can racks and weights bend the layout.
    pub split_layout: Option<SplitLayout>,
}

impl Side {
    pub fn of_owners(evidence: &Evidence) -> Self {
        Self {
            role: Role::Owners,
            measured: evidence.measured.clone(),
            copies: Vec::new(),
            fair: evidence.fair.clone(),
            layout: evidence.layout.by_owner.clone(),
            of_groups: evidence.groups_on_nodes.shares(),
            partitions: leaders_on_nodes(evidence.deployment),
            split_layout: None,
        }
    }

    pub fn live(&self) -> impl Iterator<Item = usize> {
        (0..self.fair.len()).filter(|&node| self.fair[node] > 0.0)
    }

    pub fn of(&self, id: MeasureId) -> Option<&MeasuredLoads> {
        self.measured.iter().find(|each| each.id == id)
    }

    pub fn copies_in(&self, id: MeasureId) -> f64 {
        self.copies.iter().find(|(own, _)| *own == id).map_or(1.0, |(_, copies)| *copies)
    }

    /// Returns an amount as a part of the whole measure, in which each key counts once.
    pub fn part_of_whole(&self, measured: &MeasuredLoads, amount: Amount) -> f64 {
        amount as f64 / measured.loads.total() as f64 * self.copies_in(measured.id)
    }

    /// Returns the first of the live nodes that are furthest over their fair load.
    pub fn busiest(&self, evidence: &Evidence, measured: &MeasuredLoads) -> usize {
        if self.role == Role::Owners {
            return measured.loads.most_overloaded(evidence.cluster);
        }
        let ratio = |node: usize| measured.loads.by_owner[node] as f64 / self.fair[node];
        self.live().reduce(|most, node| if ratio(node) > ratio(most) { node } else { most }).unwrap_or(0)
    }

    /// Returns how often as many equal, untagged keys give some node `max_mean` times its fair share on this layout.
    ///
    /// A node that its layout takes half the way there says nothing of the luck of the `busiest`, and is left out.
    pub fn chance_from_keys(&self, evidence: &Evidence, busiest: usize, max_mean: f64) -> f64 {
        let keys = evidence.keys.len() as u64;
        let copies = self.copies_in(MeasureId::Keys);
        let chance_of = |node: usize| {
            // Rounding must not ask for one key more than the busiest node has.
            let needed = (max_mean * self.fair[node] * keys as f64 * copies * (1.0 - 1e-12)).ceil() as u64;
            if needed > keys {
                0.0
            } else {
                count_at_least(needed, keys, (self.layout[node] * copies).min(1.0))
            }
        };
        let is_favoured = |node: usize| {
            self.layout[node] / self.fair[node]
                > self.layout[busiest] / self.fair[busiest] + (max_mean - 1.0) / 2.0
        };
        chance_of_any(self.live().filter(|&node| !is_favoured(node)).map(chance_of))
    }
}

/// Returns the nodes that have each of `keys` in a role. The keys are given by their indices.
pub(super) fn holders_of(evidence: &Evidence, role: Role, keys: impl Iterator<Item = usize>) -> Holders {
    if role != Role::Copies {
        return Holders::of_equal_lists(keys.map(|key| evidence.owners[key]).collect(), 1);
    }
    let listing = evidence.placed.hashed.listing();
    let hashes: Vec<u64> =
        keys.map(|key| evidence.deployment.placement().hash_key(listing.key(key))).collect();
    // The copies of these very keys have been counted already, so this cannot fail.
    evidence.deployment.holders_of_hashes(&hashes).unwrap_or_else(|_| hashes.iter().map(|_| [0; 0]).collect())
}
