//! What each scheme's file implements.

use super::LabelledPoints;
use crate::cluster::{Cluster, Transition};
use crate::error::{Result, bail, unsupported};
use crate::hash::KeyHash;
use crate::limits;
use crate::placement::Placement;
use crate::spec::{OptionInfo, option};
use crate::text::grouped;

/// The option that most schemes share.
pub(super) const HASH: OptionInfo = option("hash", "xxh3", "hashes keys, and names where they matter");

pub(super) fn check_equal_weights(cluster: &Cluster) -> Result<()> {
    if !cluster.has_equal_weights() {
        unsupported!("this scheme has no weights; give every live node the same");
    }
    Ok(())
}

pub(crate) trait Algorithm: Send + Sync {
    /// Schemes with equal key hashes share one pass over a trial's keys.
    fn key_hash(&self) -> KeyHash;

    fn claims(&self) -> Claims;

    /// Refuses a cluster that cannot be placed. It is cheap, as it runs before any work starts.
    fn check(&self, _cluster: &Cluster) -> Result<()> {
        Ok(())
    }

    fn check_after(&self, transition: &Transition) -> Result<()> {
        self.check(&transition.after)
    }

    /// Called only on a cluster that passed [`Algorithm::check`].
    fn place(&self, cluster: &Cluster) -> Result<Placement>;

    /// A scheme with history derives the new placement from the one before.
    fn place_after(&self, _before: &Placement, transition: &Transition) -> Result<Placement> {
        self.place(&transition.after)
    }

    /// What readers must know of how this change was modelled.
    fn caveat(&self, _transition: &Transition) -> Option<&'static str> {
        None
    }

    /// Points per node of weight 1, where that is a setting.
    fn vnodes(&self) -> Option<u64> {
        None
    }

    /// Set if the placement is just the ring of each live node's first
    /// [`points_for`](super::points_for) points. The engine then sweeps all counts together.
    fn nested_points(&self) -> Option<&LabelledPoints> {
        None
    }

    /// Whether [`Placement::ranking`] is the scheme's rule for further copies.
    fn has_replicas(&self) -> bool {
        false
    }

    /// Set, to the fix, if a key without an owner means bad input rather than an unserved key.
    fn unowned_is_an_error(&self) -> Option<&'static str> {
        None
    }

    /// Whether the placement is a table whose entries an operator can move one by one.
    fn has_movable_slots(&self) -> bool {
        false
    }

    /// Options that would give the scheme a sound hash, best first. Those that it does not take are passed over.
    fn sound_hashes(&self) -> &'static [(&'static str, &'static str)] {
        &[("hash", "xxh3"), ("hash", "murmur3_32"), ("hash", "md5"), ("hash", "murmur")]
    }

    /// How a user can make the layout finer.
    fn dial(&self) -> Option<Dial> {
        self.vnodes().map(|vnodes| Dial::Option("vnodes", vnodes))
    }

    /// What catches out users of the real system, as whole sentences.
    fn traps(&self, _cluster: &Cluster) -> Vec<&'static str> {
        Vec::new()
    }

    /// How large its placement is, for estimates of memory.
    fn size(&self, cluster: &Cluster) -> Size {
        match self.model(cluster) {
            Some(ShareLaw::Points(points)) => Size::Points(points.iter().sum()),
            _ => Size::Entries(cluster.len() as u64),
        }
    }

    fn model(&self, _cluster: &Cluster) -> Option<ShareLaw> {
        None
    }

    fn motion(&self, _transition: &Transition) -> Option<MovementLaw> {
        None
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Size {
    Points(u64),
    /// Of a table, or of nodes.
    Entries(u64),
    /// Points, and also every key.
    PointsAndKeys(u64),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Dial {
    /// Raise this option from its present value.
    Option(&'static str, u64),
    /// Multiply every weight, as far as the system allows.
    Weights,
}

/// The sentences whose conditions hold.
pub(super) fn those_that_hold<const N: usize>(traps: [(bool, &'static str); N]) -> Vec<&'static str> {
    traps.into_iter().filter_map(|(holds, text)| holds.then_some(text)).collect()
}

/// What a scheme promises. The contract suite holds it to each promise.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Claims {
    /// Among equal nodes, no change moves a key between two nodes that it did not touch.
    pub minimal: bool,
    /// Shares follow the weights.
    pub weighted: bool,
    /// The order in which nodes are listed does not matter.
    pub order_free: bool,
}

/// The law of the nodes' shares of the hash space, given a sound hash.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ShareLaw {
    /// Each node has this many independent, uniform points.
    Points(Vec<u64>),
    /// This many equal buckets, dealt as evenly as they go. It says nothing of unequal weights.
    Buckets(u128),
    /// Exactly the fair shares.
    Fair,
}

impl ShareLaw {
    /// Set if a hash gives `count` buckets the same share each, to within a part in a million.
    pub fn buckets_under(hash: KeyHash, count: u64) -> Option<Self> {
        let (space, count) = (hash.space(), u128::from(count));
        (space % count == 0 || space / count > 1_000_000).then_some(Self::Buckets(count))
    }
}

/// The law of what a change moves, given a sound hash.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum MovementLaw {
    /// Exactly what fair shares demand.
    Ideal,
    /// The hash modulo the count of equal live nodes, in list order.
    Modulo,
    /// Nodes compete for each key, and win in proportion to their points or weights.
    Contest,
}

/// Refuses a ring or table whose nodes would have more than the limit of points or entries in all.
pub(super) fn check_size(per_node: impl IntoIterator<Item = u64>) -> Result<()> {
    let size: u128 = per_node.into_iter().map(u128::from).sum();
    if size > limits::POINTS.into() {
        let (size, most) = (grouped(size), grouped(limits::POINTS));
        bail!(
            "that needs {size} points or entries, over the limit of {most}; use fewer points or smaller weights"
        );
    }
    Ok(())
}
