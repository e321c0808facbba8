//! Node names that are drawn afresh in each trial.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use rand::Rng;

use super::{Cluster, Node, check_count, file};
use crate::error::Result;
use crate::trial::{Purpose, Trial};

/// A cluster's naming says where its names came from, and so what a newcomer is called.
#[derive(Clone, Debug)]
pub(super) enum Naming {
    /// The names are to be kept. Newcomers get drawn addresses.
    Given,
    /// The nodes at these indices have drawn addresses, which a scheme may exchange for numbers.
    Drawn(Arc<[usize]>),
    /// A node that the user did not name is called by its place in the list, from 0.
    Numbers,
}

impl Cluster {
    /// Returns the same nodes with a number in place of each drawn address. Newcomers get numbers too.
    pub(crate) fn named_by_number(&self) -> Self {
        let mut nodes = self.nodes.to_vec();
        if let Naming::Drawn(indices) = &self.naming {
            let mut used = names_in_use(self);
            for &index in indices.iter() {
                nodes[index].name = number_name(index, &mut used);
            }
        }
        Self { nodes: nodes.into(), naming: Naming::Numbers, ..self.clone() }
    }

    pub(crate) fn is_named_by_number(&self) -> bool {
        matches!(self.naming, Naming::Numbers)
    }
}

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

    #[cfg(feature = "experiments")]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns the cluster of one trial.
    pub fn draw(&self, trial: Trial) -> Cluster {
        let mut nodes = self.0.nodes.to_vec();
        let blanks: Vec<usize> = (0..nodes.len()).filter(|&index| nodes[index].name.is_empty()).collect();
        for (&index, name) in blanks.iter().zip(fresh_addresses(&self.0, trial)) {
            nodes[index].name = name;
        }
        Cluster { nodes: nodes.into(), naming: Naming::Drawn(blanks.into()), ..self.0.clone() }
    }
}

/// Returns names for the new nodes that will stand at `places` in the list.
pub(super) fn fresh_names(cluster: &Cluster, places: Range<usize>, trial: Trial) -> Vec<String> {
    if !cluster.is_named_by_number() {
        return fresh_addresses(cluster, trial).take(places.len()).collect();
    }
    let mut used = names_in_use(cluster);
    places.map(|place| number_name(place, &mut used)).collect()
}

/// Returns the names that `cluster` has or once had.
fn names_in_use(cluster: &Cluster) -> HashSet<String> {
    let present = cluster.nodes.iter().map(|node| &node.name);
    present.chain(cluster.departed.iter()).cloned().collect()
}

/// Nodes are the same if their names are, so a number that is in use gets a mark, as in `3-new`.
fn number_name(place: usize, used: &mut HashSet<String>) -> String {
    let mut name = place.to_string();
    while !used.insert(name.clone()) {
        name += "-new";
    }
    name
}

/// Returns the trial's distinct addresses, less those in use. All clusters of a trial draw from the
/// same sequence, so 10 nodes and a newcomer are the trial's cluster of 11.
fn fresh_addresses(cluster: &Cluster, trial: Trial) -> impl Iterator<Item = String> {
    let mut used = names_in_use(cluster);
    let mut rng = trial.rng(Purpose::NodeNames);
    let draw = move || {
        let [a, b, c, _] = rng.next_u32().to_le_bytes();
        format!("10.{a}.{b}.{c}:6379")
    };
    std::iter::repeat_with(draw).filter(move |name| used.insert(name.clone()))
}
