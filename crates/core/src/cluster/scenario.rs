//! Changes that build on each other.

use super::{Change, Cluster, Transition, check_count};
use crate::error::{Context, Result};
use crate::trial::Trial;

/// A scenario is a named chain of changes. Step 0 is the cluster as it starts, and step 1 follows the first change.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: String,
    pub changes: Vec<Change>,
    /// The line of the experiment file that lists the steps.
    pub line: usize,
}

impl Scenario {
    /// Returns the most nodes that the list has at any step, without making the changes.
    pub fn most_nodes(&self, start: &Cluster) -> usize {
        let mut nodes = start.len() as isize;
        let mut most = start.len() as isize;
        for repeats in self.changes.chunk_by(|a, b| a == b) {
            nodes += repeats[0].growth(start) * repeats.len() as isize;
            most = most.max(nodes);
        }
        most as usize
    }

    /// Refuses a scenario that cannot be carried out on the nodes `label`, whatever the scheme.
    pub fn check(&self, start: &Cluster, label: &str, trial: Trial) -> Result<()> {
        let place = format!("scenario `{}` on nodes `{label}`", self.name);
        check_count(self.most_nodes(start)).at(&place).at_line(self.line)?;
        let mut cluster = start.clone();
        // An addition can only pass the limit on nodes, so those at the end need not be made.
        let to_make =
            self.changes.iter().rposition(|change| change.growth(start) <= 0).map_or(0, |last| last + 1);
        for (step, change) in (1..).zip(&self.changes[..to_make]) {
            let transition = Transition::likely(&cluster, change, trial);
            cluster =
                transition.at(format_args!("{place}, step {step}, `{change}`")).at_line(self.line)?.after;
        }
        Ok(())
    }
}
