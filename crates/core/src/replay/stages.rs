//! The cluster from one change to the next.

use super::layout::Layout;
use crate::cluster::{Change, NO_OWNER, Transition};
use crate::error::{Context, Result};
use crate::measure::Loads;
use crate::scheme::Deployment;
use crate::text::grouped;
use crate::trial::Trial;
use crate::workload::Stream;

pub(super) struct Stages {
    /// The start, and then one for each change.
    pub all: Vec<Stage>,
    /// The name of every node that is ever there. A node's id is its index here.
    pub names: Vec<String>,
}

pub(super) struct Stage {
    pub deployment: Deployment,
    /// The id of each node, which stays the same while its index in the cluster changes.
    pub ids: Vec<u32>,
    /// The change that led here. The start has none.
    pub arrival: Option<Arrival>,
}

pub(super) struct Arrival {
    pub transition: Transition,
    pub trial: Trial,
}

impl Stages {
    pub fn new(start: &Deployment, changes: &[(u64, Change)], stream: &Stream, trial: Trial) -> Result<Self> {
        let names: Vec<String> = start.cluster().nodes().iter().map(|node| node.name.clone()).collect();
        let first =
            Stage { deployment: start.clone(), ids: (0..names.len() as u32).collect(), arrival: None };
        let mut stages = Self { all: vec![first], names };
        for (position, change) in changes {
            stages
                .add(change, stream, trial)
                .at(format_args!("`{change}` at request {}", grouped(*position)))?;
        }
        Ok(stages)
    }

    fn add(&mut self, change: &Change, stream: &Stream, trial: Trial) -> Result<()> {
        let before = &self.all[self.all.len() - 1];
        let cluster = before.deployment.cluster();
        let mut busiest = None;
        if change.names_the_busiest(cluster) {
            let owners = Layout::new(&before.deployment, stream)?.owners;
            busiest = Some(Loads::sum(cluster.len(), &owners, std::iter::repeat(1)).busiest());
        }
        let changed = before.deployment.change(change, busiest, trial)?;
        let arrival = Arrival { transition: changed.transition, trial };
        let mut ids = arrival.carry_over(&before.ids, NO_OWNER);
        for (id, node) in ids.iter_mut().zip(changed.after.cluster().nodes()) {
            if *id == NO_OWNER {
                *id = self.names.len() as u32;
                self.names.push(node.name.clone());
            }
        }
        self.all.push(Stage { deployment: changed.after, ids, arrival: Some(arrival) });
        Ok(())
    }
}

impl Arrival {
    /// Returns each node's value under its new index. A newcomer gets `fresh`.
    pub fn carry_over<T: Copy>(&self, values: &[T], fresh: T) -> Vec<T> {
        let mut carried = vec![fresh; self.transition.after.len()];
        for (&value, successor) in values.iter().zip(&self.transition.successors) {
            if let Some(index) = successor {
                carried[*index as usize] = value;
            }
        }
        carried
    }

    /// Returns the new indices of the nodes that were down and are up again.
    pub fn recovered_nodes(&self) -> impl Iterator<Item = usize> {
        let Transition { before, after, successors, .. } = &self.transition;
        let were_down = before.nodes().iter().zip(successors).filter(|(node, _)| !node.up);
        were_down
            .filter_map(|(_, index)| index.map(|index| index as usize))
            .filter(|&index| after.nodes()[index].up)
    }
}
