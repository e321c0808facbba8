//! Schemes that map a hash to a bucket number, and so know nothing of names or weights.
//!
//! Nodes are numbered from 0 in list order. A node that is down or has weight 0 is removed
//! at once, the last first, and a replacement takes over the old number.

use std::sync::Arc;

use super::numbering::Numbering;
use super::renumbering::Renumbering;
use super::{
    Algorithm, Buckets, ChangeFacts, Claims, Facts, History, MovementLaw, Properties, ShareLaw, Size, Tuning,
    check_equal_weights,
};
use crate::cluster::{Cluster, Transition};
use crate::error::Result;
use crate::hash::{HashFunction, KeyHash};
use crate::placement::Placement;
use crate::spec::Options;

/// What a built-in set of buckets says of itself. Before it has a bucket, its `bytes` are those that it will hold then.
pub(super) trait BuiltInBuckets: Buckets {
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

pub(super) fn scheme(options: &mut Options, empty: impl BuiltInBuckets) -> Result<Arc<dyn Algorithm>> {
    Ok(Arc::new(Numbered { key_hash: KeyHash::new(HashFunction::from_options(options)?), empty }))
}

/// The algorithm of a built-in scheme that is a set of [`Buckets`].
struct Numbered<B> {
    key_hash: KeyHash,
    empty: B,
}

impl<B: BuiltInBuckets> Algorithm for Numbered<B> {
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
        let empty = self.empty.sized_for(cluster.nodes_at_start())?;
        Ok(Numbering::new(empty, self.empty.renumbering(), cluster)?
            .trusting_its_buckets()
            .into_placement(self.key_hash))
    }

    fn place_after(&self, before: &Placement, transition: &Transition) -> Result<Placement> {
        let renumbering = self.empty.renumbering();
        if Renumbering::starts_afresh(renumbering, transition) {
            return self.place(&transition.after);
        }
        let mut numbering = Numbering::<B>::after(before, renumbering, transition)?;
        numbering.buckets.take_options_of(&self.empty);
        Ok(numbering.trusting_its_buckets().into_placement(self.key_hash))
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
        let caveat = self.empty.renumbering().and_then(|renumbering| renumbering.caveat(transition));
        Ok(if caveat.is_some() {
            ChangeFacts { movement_law: None, caveat }
        } else if is_even(&transition.before) && is_even(&transition.after) {
            ChangeFacts::following(MovementLaw::Ideal)
        } else {
            ChangeFacts::following(MovementLaw::LastBuckets)
        })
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
                Some(bucket) => buckets.remove(bucket.parse().unwrap()).unwrap(),
                None => drop(buckets.add()),
            }
        }
        assert_eq!(buckets.bucket(row["key_u64"].parse().unwrap()).to_string(), row[answer], "{row:?}");
    }
}
