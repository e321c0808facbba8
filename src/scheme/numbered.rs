//! Schemes that map a hash to a bucket number, and so know nothing of names or weights.
//!
//! Nodes are numbered from 0 in list order. A node that is down or has weight 0 is removed
//! at once, the last first, and a replacement takes over the old number.

use std::any::Any;
use std::sync::Arc;

use super::{
    Algorithm, ChangeFacts, Claims, Facts, History, MovementLaw, Properties, ShareLaw, Size, Tuning,
    check_equal_weights,
};
use crate::cluster::{Cluster, Node, Step, Transition};
use crate::error::{Result, bail};
use crate::hash::{HashFunction, KeyHash};
use crate::placement::{Lookup, NO_OWNER, Placement, Shape};
use crate::spec::Options;

/// A set of live buckets. It starts empty.
pub(super) trait Buckets: Clone + Send + Sync + 'static {
    fn bucket(&self, hash: u64) -> u32;

    fn buckets(&self, hashes: &[u64], buckets: &mut [u32]) {
        for (bucket, &hash) in buckets.iter_mut().zip(hashes) {
            *bucket = self.bucket(hash);
        }
    }

    /// Adds a bucket, and returns its number.
    fn add(&mut self) -> Result<u32>;

    /// Removes a bucket. `nodes` gives each bucket's node, for a scheme that must renumber them.
    fn remove(&mut self, bucket: u32, nodes: &mut Vec<u32>);

    fn bytes(&self) -> usize;

    /// If only the last bucket can go, returns a note on how the loss of any other is modelled.
    fn renumbering(&self) -> Option<&'static str> {
        None
    }
}

pub(super) fn scheme(options: &mut Options, empty: impl Buckets) -> Result<Arc<dyn Algorithm>> {
    Ok(Arc::new(Numbered { key_hash: KeyHash::new(HashFunction::from_options(options)?), empty }))
}

/// The algorithm of any scheme that is a set of [`Buckets`].
struct Numbered<B> {
    key_hash: KeyHash,
    empty: B,
}

/// A numbering is a set of buckets, and the node that each stands for.
#[derive(Clone)]
struct Numbering<B> {
    buckets: B,
    /// The node of each bucket, or `NO_OWNER` for a bucket that was removed.
    nodes: Vec<u32>,
}

impl<B: Buckets> Numbering<B> {
    fn of(placement: &Placement) -> Result<&Self> {
        if let Shape::Opaque(lookup) = placement.shape()
            && let Some(numbering) = (&**lookup as &dyn Any).downcast_ref()
        {
            return Ok(numbering);
        }
        bail!("the placement was made by another scheme; give one of this scheme's")
    }

    fn add(&mut self, node: u32) -> Result<()> {
        let bucket = self.buckets.add()? as usize;
        self.nodes.resize(self.nodes.len().max(bucket + 1), NO_OWNER);
        self.nodes[bucket] = node;
        Ok(())
    }

    fn remove_where(&mut self, must_go: impl Fn(u32) -> bool) {
        for bucket in (0..self.nodes.len()).rev() {
            if self.nodes[bucket] != NO_OWNER && must_go(self.nodes[bucket]) {
                self.nodes[bucket] = NO_OWNER;
                self.buckets.remove(bucket as u32, &mut self.nodes);
            }
        }
    }
}

impl<B: Buckets> Lookup<u64> for Numbering<B> {
    #[inline]
    fn owner(&self, hash: &u64) -> u32 {
        self.nodes[self.buckets.bucket(*hash) as usize]
    }

    fn owners(&self, hashes: &[u64], owners: &mut [u32]) {
        self.buckets.buckets(hashes, owners);
        for owner in owners.iter_mut() {
            *owner = self.nodes[*owner as usize];
        }
    }

    fn bytes(&self) -> usize {
        self.buckets.bytes()
    }
}

impl<B: Buckets> Algorithm for Numbered<B> {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: self.empty.renumbering().is_none(), ..Claims::default() },
            history: History::Buckets,
            tuning: Tuning::TEXTBOOK,
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        check_equal_weights(cluster)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let mut numbering = Numbering { buckets: self.empty.clone(), nodes: Vec::new() };
        for (node, _) in cluster.numbered() {
            numbering.add(node)?;
        }
        numbering.remove_where(|node| !cluster.nodes()[node as usize].is_live());
        Ok(Placement::new(self.key_hash, Shape::Opaque(Box::new(numbering))))
    }

    fn place_after(&self, before: &Placement, transition: &Transition) -> Result<Placement> {
        // Jump keeps no state, so a new list is numbered as it stands.
        if transition.step == Step::Relist && self.empty.renumbering().is_some() {
            return self.place(&transition.after);
        }
        let mut numbering = Numbering::<B>::of(before)?.clone();
        let after = transition.after.nodes();
        numbering.remove_where(|node| {
            !transition.taker_of(node).is_some_and(|taker| after[taker as usize].is_live())
        });
        numbering.nodes = transition.carry_over(&numbering.nodes);

        let mut has_bucket = vec![false; after.len()];
        for &node in numbering.nodes.iter().filter(|&&node| node != NO_OWNER) {
            has_bucket[node as usize] = true;
        }
        for (node, _) in transition.after.live() {
            if !has_bucket[node as usize] {
                numbering.add(node)?;
            }
        }
        Ok(Placement::new(self.key_hash, Shape::Opaque(Box::new(numbering))))
    }

    fn facts(&self, _cluster: &Cluster) -> Facts {
        Facts {
            size: Size::Lookup(self.empty.bytes() as u64),
            share_law: Some(ShareLaw::Fair),
            pitfalls: Vec::new(),
        }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        match self.empty.renumbering() {
            Some(_) if transition.step == Step::Relist && shifts_a_node(transition) => {
                Ok(ChangeFacts { movement_law: None, caveat: Some(RENUMBERED_BY_LIST) })
            }
            Some(caveat) if loses_an_inner_node(transition) => {
                Ok(ChangeFacts { movement_law: None, caveat: Some(caveat) })
            }
            _ => Ok(ChangeFacts::following(MovementLaw::Ideal)),
        }
    }
}

const RENUMBERED_BY_LIST: &str = "buckets follow the new list, so nodes whose place in it changed are renumbered; \
    to move less, put the last node in the place of one that leaves";

/// Whether a node that stays has another place in the list afterwards.
fn shifts_a_node(transition: &Transition) -> bool {
    (0..)
        .zip(&transition.successors)
        .any(|(place, successor)| successor.is_some_and(|new_place| new_place != place))
}

/// Whether a node goes whose bucket may not be among the last.
fn loses_an_inner_node(transition: &Transition) -> bool {
    if transition.step == Step::Relist {
        return false;
    }
    let mut is_lost = Vec::new();
    for (node, _) in transition.before.live() {
        let taker = transition.taker_of(node).map(|taker| &transition.after.nodes()[taker as usize]);
        is_lost.push(!taker.is_some_and(Node::is_live));
    }
    // Buckets follow the list only while every node is live.
    let only_the_last_go = is_lost.len() == transition.before.len() && is_lost.is_sorted();
    is_lost.contains(&true) && !only_the_last_go
}

/// Checks rows of `key_u64`, `buckets` and the answer, and perhaps `capacity` and `ops`.
#[cfg(test)]
pub(super) fn assert_vectors<B: Buckets>(csv: &str, answer: &str, empty: impl Fn(u32) -> B) {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let rows: Vec<std::collections::HashMap<String, String>> =
        reader.deserialize().map(Result::unwrap).collect();
    assert!(rows.len() > 5);
    for row in rows {
        let mut buckets = empty(row.get("capacity").map_or(0, |capacity| capacity.parse().unwrap()));
        (0..row["buckets"].parse().unwrap()).for_each(|_| drop(buckets.add()));
        for operation in row.get("ops").into_iter().flat_map(|ops| ops.split_whitespace()) {
            match operation.strip_prefix('r') {
                Some(bucket) => buckets.remove(bucket.parse().unwrap(), &mut Vec::new()),
                None => drop(buckets.add()),
            }
        }
        assert_eq!(buckets.bucket(row["key_u64"].parse().unwrap()).to_string(), row[answer], "{row:?}");
    }
}
