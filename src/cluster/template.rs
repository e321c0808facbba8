//! Node names that are drawn afresh in each trial.

use std::collections::HashSet;

use rand::Rng;

use super::{Cluster, Node, check_count, file};
use crate::error::Result;
use crate::trial::{Purpose, Trial};

/// A template is a cluster in which some names may be blank, to be drawn in each trial.
#[derive(Clone, Debug)]
pub(crate) struct ClusterTemplate(Cluster);

impl From<Cluster> for ClusterTemplate {
    fn from(cluster: Cluster) -> Self {
        Self(cluster)
    }
}

impl ClusterTemplate {
    pub fn unnamed(count: usize) -> Result<Self> {
        check_count(count)?;
        Cluster::allowing_blank_names(vec![Node::new(""); count]).map(Self)
    }

    /// Reads the text of a nodes file.
    pub fn parse(text: &str) -> Result<Self> {
        Cluster::allowing_blank_names(file::parse(text)?).map(Self)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns the cluster of one trial.
    pub fn draw(&self, trial: Trial) -> Cluster {
        let mut nodes = self.0.nodes.to_vec();
        let blanks = nodes.iter_mut().filter(|node| node.name.is_empty());
        for (node, name) in blanks.zip(fresh_names(&self.0, trial)) {
            node.name = name;
        }
        Cluster { nodes: nodes.into(), ..self.0.clone() }
    }
}

/// Returns the trial's distinct names, less those that `cluster` has or once had. All clusters of a
/// trial draw from the same sequence, so 10 nodes and a newcomer are the trial's cluster of 11.
pub(super) fn fresh_names(cluster: &Cluster, trial: Trial) -> impl Iterator<Item = String> {
    let present = cluster.nodes.iter().map(|node| &node.name);
    let mut used: HashSet<String> = present.chain(cluster.departed.iter()).cloned().collect();
    let mut rng = trial.rng(Purpose::NodeNames);
    let draw = move || {
        let [a, b, c, _] = rng.next_u32().to_le_bytes();
        format!("10.{a}.{b}.{c}:6379")
    };
    std::iter::repeat_with(draw).filter(move |name| used.insert(name.clone()))
}
