//! Node names that are drawn afresh in each trial.

use std::sync::Arc;

use rand::Rng;
use rustc_hash::FxHashSet;

use super::past::Past;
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
    /// As `Numbers`, but a name is an id and tells nothing of its place. A newcomer takes the next free id.
    Ids,
}

impl Cluster {
    /// Returns the same nodes with a number in place of each drawn address. Newcomers get numbers too.
    #[doc(hidden)]
    pub fn named_by_number(&self) -> Self {
        let mut nodes = self.nodes.to_vec();
        if let Naming::Drawn(indices) = &self.naming {
            for (&index, name) in indices.iter().zip(number_names(self, indices)) {
                nodes[index].name = name;
            }
        }
        Self { nodes: nodes.into(), naming: Naming::Numbers, ..self.clone() }
    }

    /// Whether some names were left blank, and drawn.
    #[doc(hidden)]
    pub fn has_drawn_names(&self) -> bool {
        matches!(&self.naming, Naming::Drawn(indices) if !indices.is_empty())
    }

    pub(crate) fn named_by_id(&self) -> Self {
        Self { naming: Naming::Ids, ..self.named_by_number() }
    }

    #[doc(hidden)]
    pub fn is_named_by_number(&self) -> bool {
        matches!(self.naming, Naming::Numbers | Naming::Ids)
    }
}

/// A template is a cluster in which some names may be blank, to be drawn in each trial.
#[derive(Clone, Debug)]
pub struct ClusterTemplate(Cluster);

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
        let blanks: Vec<usize> = (0..nodes.len()).filter(|&index| nodes[index].name.is_empty()).collect();
        let mut past = Past::clone(&self.0.past);
        for (&index, name) in blanks.iter().zip(fresh_addresses(&self.0, blanks.len(), trial, &mut past)) {
            nodes[index].name = name;
        }
        Cluster {
            nodes: nodes.into(),
            naming: Naming::Drawn(blanks.into()),
            past: past.into(),
            ..self.0.clone()
        }
    }
}

/// Returns names for the new nodes that will stand at `places` in the list, and notes in `past` what was drawn.
pub(super) fn fresh_names(cluster: &Cluster, places: &[usize], trial: Trial, past: &mut Past) -> Vec<String> {
    match cluster.naming {
        Naming::Numbers => number_names(cluster, places),
        Naming::Ids => {
            let ids = cluster.nodes.iter().filter_map(|node| node.name.parse::<u32>().ok());
            let highest = ids.max().max(cluster.past.departed.highest_id);
            (highest.map_or(0, |id| u64::from(id) + 1)..)
                .take(places.len())
                .map(|id| id.to_string())
                .collect()
        }
        Naming::Given | Naming::Drawn(_) => fresh_addresses(cluster, places.len(), trial, past),
    }
}

/// Returns a test of whether `cluster` has a name, or once had it. It will be asked about `newcomers` times.
fn is_in_use(cluster: &Cluster, newcomers: usize) -> impl Fn(&str) -> bool {
    let names = || cluster.nodes.iter().map(|node| node.name.as_str()).filter(|name| !name.is_empty());
    // For one name, a search is quicker than making a set.
    let present: Option<FxHashSet<&str>> = (newcomers > 1).then(|| names().collect());
    move |name| {
        cluster.past.departed.contains(name)
            || match &present {
                Some(present) => present.contains(name),
                None => names().any(|other| other == name),
            }
    }
}

/// Nodes are the same if their names are, so a number that is in use gets a mark, as in `3-new`.
fn number_names(cluster: &Cluster, places: &[usize]) -> Vec<String> {
    let is_used = is_in_use(cluster, places.len());
    let name_at = |place: &usize| {
        let with_marks = |marks: usize| format!("{place}{}", "-new".repeat(marks));
        // Each newcomer at this place took one mark more than the last, so the first free count is found by halving.
        let mut free = 0;
        while is_used(&with_marks(free)) {
            free = 2 * free + 1;
        }
        let mut first_unknown = free.div_ceil(2);
        while first_unknown < free {
            let middle = first_unknown.midpoint(free);
            if is_used(&with_marks(middle)) { first_unknown = middle + 1 } else { free = middle }
        }
        with_marks(free)
    };
    places.iter().map(name_at).collect()
}

/// Returns the trial's next `count` distinct addresses that are not in use. All clusters of a trial draw
/// from the same sequence, so 10 nodes and a newcomer are the trial's cluster of 11.
fn fresh_addresses(cluster: &Cluster, count: usize, trial: Trial, past: &mut Past) -> Vec<String> {
    let is_used = is_in_use(cluster, count);
    let mut draws = match past.addresses_drawn {
        Some((earlier, draws)) if earlier == trial => draws,
        _ => 0,
    };
    let mut rng = trial.rng(Purpose::NodeNames);
    rng.set_word_pos(draws.into());
    let mut names = Vec::with_capacity(count);
    let mut seen = FxHashSet::default();
    while names.len() < count {
        let [a, b, c, _] = rng.next_u32().to_le_bytes();
        draws += 1;
        let name = format!("10.{a}.{b}.{c}:6379");
        if seen.insert([a, b, c]) && !is_used(&name) {
            names.push(name);
        }
    }
    past.addresses_drawn = Some((trial, draws));
    names
}

#[test]
fn each_replacement_of_a_numbered_node_takes_one_more_mark() {
    let trial = Trial::default();
    let mut cluster = Cluster::generated(2, trial).unwrap().named_by_number();
    for marks in 1..20 {
        cluster =
            super::Transition::of_step(&cluster, super::Step::Replace([1].into()), trial).unwrap().after;
        assert_eq!(cluster.nodes()[1].name, format!("1{}", "-new".repeat(marks)));
    }
}
