//! Schemes that map a hash to a bucket number, and so know nothing of names or weights.
//!
//! Nodes are numbered from 0 in list order. A node that is down or has weight 0 is removed
//! at once, the last first, and a replacement takes over the old number.

use std::any::Any;
use std::sync::Arc;

use super::textbook::slots::carried_over;
use super::{Algorithm, Claims, MovementLaw, ShareLaw, check_equal_weights};
use crate::cluster::{Cluster, Step, Transition};
use crate::error::{Result, error};
use crate::hash::{HashFunction, KeyHash};
use crate::placement::{Lookup, NO_OWNER, Placement, Shape};
use crate::spec::Options;

/// A set of live buckets. It starts empty.
pub(super) trait Buckets: Clone + Send + Sync + 'static {
    fn bucket(&self, hash: u64) -> u32;

    fn buckets(&self, hashes: &[u64], buckets: &mut [u32]) {
        buckets.iter_mut().zip(hashes).for_each(|(bucket, &hash)| *bucket = self.bucket(hash));
    }

    /// Returns the number of the new bucket.
    fn add(&mut self) -> Result<u32>;

    /// `nodes` gives each bucket's node, for a scheme that must renumber them.
    fn remove(&mut self, bucket: u32, nodes: &mut Vec<u32>);

    fn bytes(&self) -> usize;

    /// Set if only the last bucket can go: how the loss of any other is modelled.
    fn renumbering(&self) -> Option<&'static str> {
        None
    }
}

pub(super) fn scheme(options: &mut Options, empty: impl Buckets) -> Result<Arc<dyn Algorithm>> {
    Ok(Arc::new(Numbered { key_hash: KeyHash::new(HashFunction::from_options(options)?), empty }))
}

struct Numbered<B> {
    key_hash: KeyHash,
    empty: B,
}

struct State<B> {
    buckets: B,
    nodes: Vec<u32>,
}

impl<B: Buckets> State<B> {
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

impl<B: Buckets> Lookup<u64> for State<B> {
    #[inline]
    fn owner(&self, hash: &u64) -> u32 {
        self.nodes[self.buckets.bucket(*hash) as usize]
    }

    fn owners(&self, hashes: &[u64], owners: &mut [u32]) {
        self.buckets.buckets(hashes, owners);
        owners.iter_mut().for_each(|owner| *owner = self.nodes[*owner as usize]);
    }

    fn bytes(&self) -> usize {
        self.buckets.bytes()
    }
}

impl<B: Buckets> Algorithm for Numbered<B> {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn claims(&self) -> Claims {
        Claims { minimal: self.empty.renumbering().is_none(), ..Claims::default() }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        check_equal_weights(cluster)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let mut state = State { buckets: self.empty.clone(), nodes: Vec::new() };
        (0..cluster.len() as u32).try_for_each(|node| state.add(node))?;
        state.remove_where(|node| !cluster.nodes()[node as usize].is_live());
        Ok(Placement::new(self.key_hash, Shape::Opaque(Box::new(state))))
    }

    fn place_after(&self, before: &Placement, transition: &Transition) -> Result<Placement> {
        // Jump keeps no state, so a new list is numbered as it stands.
        if transition.step == Step::Relist && self.empty.renumbering().is_some() {
            return self.place(&transition.after);
        }
        let old = match before.shape() {
            Shape::Opaque(lookup) => (&**lookup as &dyn Any).downcast_ref::<State<B>>(),
            _ => None,
        };
        let old =
            old.ok_or_else(|| error!("the placement was made by another scheme; give one of this scheme's"))?;
        let mut state = State { buckets: old.buckets.clone(), nodes: old.nodes.clone() };
        let heirs = carried_over(&Vec::from_iter(0..transition.before.len() as u32), transition);
        let stays = |node: u32| {
            transition.after.nodes().get(heirs[node as usize] as usize).is_some_and(|node| node.is_live())
        };
        state.remove_where(|node| !stays(node));
        state.nodes = carried_over(&state.nodes, transition);

        let mut has_bucket = vec![false; transition.after.len()];
        state
            .nodes
            .iter()
            .filter(|&&node| node != NO_OWNER)
            .for_each(|&node| has_bucket[node as usize] = true);
        transition
            .after
            .live()
            .filter(|(node, _)| !has_bucket[*node as usize])
            .try_for_each(|(node, _)| state.add(node))?;
        Ok(Placement::new(self.key_hash, Shape::Opaque(Box::new(state))))
    }

    fn caveat(&self, transition: &Transition) -> Option<&'static str> {
        let is_lost = |(node, _): (u32, _)| match transition.successors[node as usize] {
            Some(successor) => !transition.after.nodes()[successor as usize].is_live(),
            None => !matches!(transition.step, Step::Replace(_)),
        };
        let lost: Vec<bool> = transition.before.live().map(is_lost).collect();
        let is_plain = transition.before.live().count() == transition.before.len() && lost.is_sorted();
        self.empty
            .renumbering()
            .filter(|_| lost.contains(&true) && !is_plain && transition.step != Step::Relist)
    }

    fn model(&self, _cluster: &Cluster) -> Option<ShareLaw> {
        Some(ShareLaw::Fair)
    }

    fn motion(&self, transition: &Transition) -> Option<MovementLaw> {
        self.caveat(transition).is_none().then_some(MovementLaw::Ideal)
    }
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
