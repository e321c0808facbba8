//! The trait that each scheme's file implements, and the checks that many schemes share.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{ChangeFacts, Facts, Properties};
use crate::cluster::{Cluster, Node, Transition};
use crate::error::{Result, bail, unsupported};
use crate::hash::{HashFunction, KeyHash};
use crate::limits;
use crate::placement::Placement;
use crate::spec::{OptionInfo, option};
use crate::text::grouped;

/// An algorithm is one scheme with its options set. It places keys on nodes, and tells the rest of
/// the program about itself in plain data.
pub trait Algorithm: Send + Sync {
    /// Returns how keys are hashed. Schemes that hash alike share one pass over a trial's keys.
    fn key_hash(&self) -> KeyHash;

    /// Returns what is true of the scheme on any cluster.
    fn properties(&self) -> Properties;

    /// Returns whether the system knows its nodes by their place in the list, and not by address.
    fn numbers_its_nodes(&self) -> bool {
        false
    }

    /// Returns the text that stands for a node, if the system hashes any. It is `None` where only its place counts.
    fn hashed_name<'a>(&self, node: &'a Node) -> Option<&'a str> {
        Some(&node.name)
    }

    /// Returns the number that the system knows each node by, if it goes by the `id` column.
    fn ids(&self, _nodes: &[Node]) -> Option<Vec<u32>> {
        None
    }

    /// Returns a warning if these nodes' names leave it open how the real system hashes them.
    fn doubt_about_names(&self, _cluster: &Cluster) -> Option<&'static str> {
        None
    }

    /// Refuses a cluster that cannot be placed. It must be cheap, as it runs before any work starts.
    /// With `unsupported!` an experiment marks the cell and goes on; with `bail!` it stops.
    fn check(&self, cluster: &Cluster) -> Result<()>;

    /// Lays keys out over a cluster that has passed [`Algorithm::check`].
    fn place(&self, cluster: &Cluster) -> Result<Placement>;

    /// Lays keys out after a change. A scheme with history derives that from the placement before.
    fn place_after(&self, _before: &Placement, transition: &Transition) -> Result<Placement> {
        self.place(&transition.after)
    }

    /// Returns what is true of the scheme on a cluster that has passed [`Algorithm::check`].
    fn facts(&self, cluster: &Cluster) -> Facts;

    /// Returns what is true of a change, or refuses one that the scheme cannot make.
    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts>;
}

/// The `hash` option, which most textbook schemes share.
pub(super) const HASH: OptionInfo =
    option("hash", "xxh3", "hashes keys, and names where they matter").varying(HashFunction::names);

/// A scheme without weights calls this in `check`, so that it refuses unequal ones and does not ignore them.
pub(super) fn check_equal_weights(cluster: &Cluster) -> Result<()> {
    if !cluster.has_equal_weights() {
        unsupported!("this scheme has no weights; give every live node the same");
    }
    Ok(())
}

/// A system that ignores weights is still judged by them, but cannot leave a node out.
pub(super) fn check_no_zero_weight(cluster: &Cluster) -> Result<()> {
    if cluster.nodes().iter().any(|node| node.weight == 0.0) {
        unsupported!("this system ignores weights, so 0 cannot drain a node; remove it instead");
    }
    Ok(())
}

/// Refuses a ring or table whose nodes would have more than the limit of points or entries in all.
pub(super) fn check_size(per_node: impl IntoIterator<Item = u64>) -> Result<()> {
    let size: u128 = per_node.into_iter().map(u128::from).sum();
    if size > limits::POINTS.into() {
        let size = grouped(size);
        let most = grouped(limits::POINTS);
        bail!(
            "that needs {size} points or entries, over the limit of {most}; use fewer points or smaller weights"
        );
    }
    Ok(())
}

/// Returns a generator that follows from the nodes' names, so that each trial has its own.
pub(super) fn rng_of_names(cluster: &Cluster) -> ChaCha8Rng {
    let seed = cluster.nodes().iter().fold(0, |seed, node| xxh3_64_with_seed(node.name.as_bytes(), seed));
    ChaCha8Rng::seed_from_u64(seed)
}
