//! Node names drawn per trial.

use std::collections::HashSet;

use rand::Rng;

use super::{Cluster, Node, check_count, check_nodes, file};
use crate::error::Result;
use crate::trial::{Purpose, Trial};

/// A cluster in which some names may still be blank, to be drawn afresh in each trial.
#[derive(Clone, Debug)]
pub(crate) struct ClusterTemplate(Cluster);

impl From<Cluster> for ClusterTemplate {
    fn from(cluster: Cluster) -> Self {
        Self(cluster)
    }
}

impl ClusterTemplate {
    fn new(nodes: Vec<Node>) -> Result<Self> {
        check_nodes(&nodes)?;
        Ok(Self(Cluster { nodes, has_unassigned_slots: false }))
    }

    pub fn unnamed(count: usize) -> Result<Self> {
        check_count(count)?;
        Self::new(vec![Node::new(""); count])
    }

    /// Reads the text of a nodes file.
    pub fn parse(text: &str) -> Result<Self> {
        Self::new(file::parse(text)?)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn draw(&self, trial: Trial) -> Cluster {
        let mut cluster = self.0.clone();
        let blanks = cluster.nodes.iter_mut().filter(|node| node.name.is_empty());
        for (node, name) in blanks.zip(fresh_names(&self.0.nodes, trial)) {
            node.name = name;
        }
        cluster
    }
}

/// The trial's distinct names, less those that `taken` has. All clusters of a trial draw from the
/// same sequence, so 10 nodes and a newcomer are the trial's cluster of 11.
pub(super) fn fresh_names(taken: &[Node], trial: Trial) -> impl Iterator<Item = String> {
    let mut used: HashSet<String> = taken.iter().map(|node| node.name.clone()).collect();
    let mut rng = trial.rng(Purpose::NodeNames);
    let draw = move || {
        let [a, b, c, _] = rng.next_u32().to_le_bytes();
        format!("10.{a}.{b}.{c}:6379")
    };
    std::iter::repeat_with(draw).filter(move |name| used.insert(name.clone()))
}
