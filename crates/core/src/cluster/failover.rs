//! The promotion of a Redis master's replica, when that master fails.

use std::collections::BTreeSet;

use super::past::Past;
use super::{Cluster, Step, Transition};

impl Transition {
    /// Lets a standby take the place of each node that fails, if Redis would promote one.
    ///
    /// That takes the votes of more than half the masters that have slots, the failed ones counted.
    /// The standby has the data already, so it counts as the same node under another name.
    pub(crate) fn with_failovers(self, slot_owners: &[u32]) -> Self {
        let Step::Fail(failed) = &self.step else { return self };
        let mut nodes = self.after.nodes().to_vec();
        if failed.iter().all(|&node| nodes[node].standbys.is_empty()) {
            return self;
        }
        let voters: BTreeSet<usize> =
            slot_owners.iter().map(|&owner| owner as usize).filter(|&owner| owner < nodes.len()).collect();
        let votes = voters.iter().filter(|&&voter| nodes[voter].up).count();
        if 2 * votes <= voters.len() {
            return self;
        }
        for &index in failed.iter().filter(|node| voters.contains(node)) {
            let node = &mut nodes[index];
            // A master that was down already has had its chance of a failover.
            if self.before.nodes()[index].up && !node.standbys.is_empty() {
                node.same_as = Some(node.identity().into());
                node.name = node.standbys.remove(0);
                node.up = true;
            }
        }
        let after = Cluster { nodes: nodes.into(), ..self.before.clone() };
        Self::new(&self.before, self.step, after, self.successors, Past::clone(&self.before.past))
    }
}
