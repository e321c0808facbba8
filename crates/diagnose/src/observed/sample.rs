//! The nodes that can be compared in one quantity, each beside its fair load.

use std::ops::Range;

use shardlab_core::group;
use shardlab_core::measure::Balance;
use shardlab_import::loads::Observed;

/// An index or topic with less than this share of the largest one's load is too small to matter.
const LEAST_GROUP: f64 = 0.01;

/// A member is a node that is compared.
#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    /// Its index among the observed nodes.
    pub node: usize,
    pub load: f64,
    /// Its part, by weight, of its group's load.
    pub fair: f64,
}

impl Member {
    pub fn over_fair(&self) -> f64 {
        self.load / self.fair
    }
}

/// A sample is one quantity on the nodes that are up, have weight and have a number.
pub(super) struct Sample {
    pub members: Vec<Member>,
    /// The members of each data centre, index or topic. Each has two or more, and some load.
    pub groups: Vec<Range<usize>>,
    /// How many indices or topics were too small to be judged.
    pub small_groups: usize,
}

impl Sample {
    /// Returns `None` if no two nodes can be compared.
    pub fn new(observed: &Observed, quantity: &str) -> Option<Self> {
        let mut members = Vec::new();
        for (index, node) in observed.nodes.iter().enumerate() {
            if let Some(load) =
                node.value(quantity).filter(|_| node.left_out_as.is_none() && node.weight > 0.0)
            {
                members.push(Member { node: index, load, fair: 0.0 });
            }
        }
        let total = |group: &[Member]| group.iter().map(|member| member.load).sum::<f64>();
        let groups = group::by_key(members, |member| &observed.nodes[member.node].group);
        let mut groups: Vec<_> = groups.into_iter().map(|(_, group)| group).collect();
        groups.retain(|group| group.len() > 1 && total(group) > 0.0);
        let all_groups = groups.len();
        if observed.unit.is_a_part() {
            let largest = groups.iter().map(|group| total(group)).fold(0.0, f64::max);
            groups.retain(|group| total(group) >= LEAST_GROUP * largest);
        }

        let mut sample =
            Self { members: Vec::new(), groups: Vec::new(), small_groups: all_groups - groups.len() };
        for group in groups {
            sample.groups.push(sample.members.len()..sample.members.len() + group.len());
            sample.members.extend(group);
        }
        let fair = sample.share_out(|node| observed.nodes[node].weight);
        for (member, fair) in sample.members.iter_mut().zip(fair) {
            member.fair = fair;
        }
        (!sample.members.is_empty()).then_some(sample)
    }

    /// Returns each member's part of its group's load, if the parts go by what `share_of` gives each node.
    pub fn share_out(&self, share_of: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut parts = Vec::with_capacity(self.members.len());
        for group in &self.groups {
            let members = &self.members[group.clone()];
            let shares: f64 = members.iter().map(|member| share_of(member.node)).sum();
            let load_per_share = if shares > 0.0 { self.total_of(group) / shares } else { 0.0 };
            parts.extend(members.iter().map(|member| share_of(member.node) * load_per_share));
        }
        parts
    }

    pub fn total_of(&self, group: &Range<usize>) -> f64 {
        self.members[group.clone()].iter().map(|member| member.load).sum()
    }

    pub fn total(&self) -> f64 {
        self.total_of(&(0..self.members.len()))
    }

    pub fn group_of(&self, member: usize) -> &Range<usize> {
        &self.groups[self.groups.partition_point(|group| group.end <= member)]
    }

    pub fn fair_loads(&self) -> Vec<f64> {
        self.members.iter().map(|member| member.fair).collect()
    }

    pub fn degrees_of_freedom(&self) -> usize {
        self.members.len() - self.groups.len()
    }

    pub fn balance(&self) -> Balance {
        Balance::of_pairs(self.members.iter().map(|member| (member.load, member.fair)))
    }

    /// Returns the member that is furthest over its fair load.
    pub fn busiest(&self) -> usize {
        self.first_with_most(|member| self.members[member].over_fair())
    }

    pub fn idlest(&self) -> usize {
        self.first_with_most(|member| -self.members[member].over_fair())
    }

    /// Returns the member that is furthest from its `expected` load, and how far, as a share of that load.
    pub fn furthest_from(&self, expected: &[f64]) -> (usize, f64) {
        let distance = |member: usize| {
            let gap = (self.members[member].load - expected[member]).abs();
            if gap == 0.0 { 0.0 } else { gap / expected[member] }
        };
        let furthest = self.first_with_most(distance);
        (furthest, distance(furthest))
    }

    fn first_with_most(&self, score: impl Fn(usize) -> f64) -> usize {
        (0..self.members.len()).rev().max_by(|&a, &b| score(a).total_cmp(&score(b))).unwrap_or(0)
    }
}
