//! Schemes that map a hash to a bucket number, and so know nothing of names or weights.
//!
//! Nodes are numbered from 0 in list order. A node that is down or has weight 0 is removed
//! at once, the last first, and a replacement takes over the old number.

use std::sync::Arc;

use super::numbering::Numbering;
use super::{
    Algorithm, ChangeFacts, Claims, Facts, History, MovementLaw, Properties, ShareLaw, Size, Tuning,
    check_equal_weights,
};
use crate::cluster::{Cluster, Step, Transition};
use crate::error::Result;
use crate::hash::{HashFunction, KeyHash};
use crate::placement::{Placement, Shape};
use crate::spec::Options;

/// A set of live buckets. It starts empty, and changes in place.
pub(super) trait Buckets: Clone + Send + Sync + 'static {
    fn bucket(&self, hash: u64) -> u32;

    fn buckets(&self, hashes: &[u64], buckets: &mut [u32]) {
        for (bucket, &hash) in buckets.iter_mut().zip(hashes) {
            *bucket = self.bucket(hash);
        }
    }

    /// Adds a bucket, and returns its number.
    fn add(&mut self) -> Result<u32>;

    fn remove(&mut self, bucket: u32);

    /// Returns the bytes that it holds on the heap, or will once it has a bucket.
    fn bytes(&self) -> usize;

    /// Returns the empty set for a cluster that starts with this many nodes. It must be cheap.
    fn sized_for(&self, _nodes: usize) -> Result<Self> {
        Ok(self.clone())
    }

    /// Keeps its buckets, but from now on follows the options of `other`, which has the same capacity.
    fn take_options_of(&mut self, _other: &Self) {}

    /// If only the last bucket can go, says how the loss of any other is modelled.
    fn renumbering(&self) -> Option<Renumbering> {
        None
    }

    /// Returns the share of each of `live` buckets, if they are not all the same.
    fn unequal_shares(&self, _live: usize) -> Option<Vec<f64>> {
        None
    }
}

/// What happens when an inner node goes, under a scheme that can only lose its last bucket.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Renumbering {
    /// The last node takes the lost one's number.
    Swap,
    /// Every later node moves up.
    Close,
}

impl Renumbering {
    fn caveat(self) -> &'static str {
        match self {
            Self::Swap => "only the last bucket can go, so the last node takes the lost one's number",
            Self::Close => "only the last bucket can go, so every later node is renumbered",
        }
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
        self.empty.sized_for(cluster.nodes_at_start())?;
        check_equal_weights(cluster)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let numbering = Numbering::new(self.empty.sized_for(cluster.nodes_at_start())?, cluster)?;
        Ok(Placement::new(self.key_hash, Shape::Opaque(Box::new(numbering))))
    }

    fn place_after(&self, before: &Placement, transition: &Transition) -> Result<Placement> {
        // Jump keeps no state, so a new list is numbered as it stands.
        if transition.step == Step::Relist && self.empty.renumbering().is_some() {
            return self.place(&transition.after);
        }
        let mut numbering = Numbering::<B>::of(before)?.clone();
        numbering.buckets.take_options_of(&self.empty);
        numbering.follow(transition)?;
        Ok(Placement::new(self.key_hash, Shape::Opaque(Box::new(numbering))))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let bytes = self.empty.sized_for(cluster.nodes_at_start()).map_or(0, |buckets| buckets.bytes());
        let shares = self.empty.unequal_shares(cluster.live_count());
        Facts {
            size: Size::Lookup(bytes as u64),
            share_law: Some(shares.map_or(ShareLaw::Fair, ShareLaw::Unequal)),
            pitfalls: Vec::new(),
        }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        let is_even = |cluster: &Cluster| self.empty.unequal_shares(cluster.live_count()).is_none();
        match self.empty.renumbering() {
            Some(_) if transition.step == Step::Relist && shifts_a_node(transition) => {
                Ok(ChangeFacts { movement_law: None, caveat: Some(RENUMBERED_BY_LIST) })
            }
            Some(renumbering) if loses_an_inner_node(transition) => {
                Ok(ChangeFacts { movement_law: None, caveat: Some(renumbering.caveat()) })
            }
            _ if is_even(&transition.before) && is_even(&transition.after) => {
                Ok(ChangeFacts::following(MovementLaw::Ideal))
            }
            _ => Ok(ChangeFacts::following(MovementLaw::LastBuckets)),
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
    let loses_any = transition.before.live().any(|(node, _)| !transition.stays_live(node));
    // Buckets follow the list only until it has had a gap.
    let only_the_last_go = transition.before.has_never_had_gap() && transition.only_the_last_go();
    transition.step != Step::Relist && loses_any && !only_the_last_go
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
                Some(bucket) => buckets.remove(bucket.parse().unwrap()),
                None => drop(buckets.add()),
            }
        }
        assert_eq!(buckets.bucket(row["key_u64"].parse().unwrap()).to_string(), row[answer], "{row:?}");
    }
}
