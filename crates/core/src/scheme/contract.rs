//! The contract suite: what every scheme must do, and which of the claims hold for it.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Claims, Deployment, Scheme};
use crate::cluster::{Change, Cluster, Node};
use crate::error::{Context, Result, bail};
use crate::text::counted;
use crate::trial::Trial;

const KEYS: usize = 5000;
const SINGLE_CHANGES: [&str; 6] =
    ["add:1", "add:3", "remove:first", "remove:last", "replace:middle", "fail:middle"];
const CHAINED_CHANGES: [&str; 8] = [
    "add:1",
    "add:2",
    "remove:first",
    "remove:middle",
    "remove:last",
    "replace:first",
    "replace:last",
    "fail:middle",
];

/// Tests a scheme as the built-in ones are tested, and returns the [`Claims`] that hold for it.
///
/// The error names the first rule that the scheme breaks, on clusters of 1 to 300 nodes and through seeded chains of changes:
///
/// - While all nodes are up, every key has an owner. On a small fresh cluster, every node gets keys.
/// - A node of weight 0 gets none.
/// - The same cluster and the same change always give the same owners, key by key and in batches.
/// - A change leaves the placement before it as it was.
///
/// A scheme may decline a cluster or a change with [`Error::unsupported`](crate::Error::unsupported), but not all of them.
///
/// ```
/// # use shardlab_core as shardlab;
/// let claims = shardlab::check_contract(&"memento".parse()?)?;
/// assert!(claims.minimal && !claims.weighted);
/// # Ok::<(), shardlab::Error>(())
/// ```
pub fn check_contract(scheme: &Scheme) -> Result<Claims> {
    // The keys are random, since some real systems clump sequential ones.
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    let keys = (0..KEYS).map(|_| format!("{:x}", rng.random::<u128>())).collect();
    Suite { scheme, keys }.run().at(format_args!("`{scheme}` breaks the contract"))
}

pub(super) fn cluster_of(weights: &[f64]) -> Result<Cluster> {
    let nodes = Cluster::generated(weights.len(), Trial::default())?.nodes().to_vec();
    Cluster::new(nodes.into_iter().zip(weights).map(|(node, &weight)| node.with_weight(weight)).collect())
}

fn if_supported<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.is_unsupported() => Ok(None),
        outcome => outcome.map(Some),
    }
}

struct Suite<'a> {
    scheme: &'a Scheme,
    keys: Vec<String>,
}

/// A deployment, and the owner of each of the suite's keys under it.
struct Placed {
    deployment: Deployment,
    owners: Vec<Option<usize>>,
}

impl Placed {
    fn nodes(&self) -> &[Node] {
        self.deployment.cluster().nodes()
    }

    fn owning_nodes(&self) -> impl Iterator<Item = Option<&Node>> {
        self.owners.iter().map(|owner| owner.map(|index| &self.nodes()[index]))
    }

    /// Whether a key goes from one node to another, though the change that led to `after` touched neither.
    fn moves_needlessly_to(&self, after: &Self) -> bool {
        let untouched = |nodes: &[Node], others: &[Node]| {
            nodes.iter().map(|node| others.contains(node)).collect::<Vec<_>>()
        };
        let old = untouched(self.nodes(), after.nodes());
        let new = untouched(after.nodes(), self.nodes());
        let mut moves = self.owners.iter().zip(&after.owners).filter_map(|(from, to)| from.zip(*to));
        moves.any(|(from, to)| old[from] && new[to] && self.nodes()[from] != after.nodes()[to])
    }
}

impl Suite<'_> {
    fn run(&self) -> Result<Claims> {
        self.check_small_clusters()?;
        self.check_idle_nodes()?;
        let is_minimal_at_first = self.make_single_changes()?;
        let is_minimal_in_chains = self.make_chains_of_changes()?;
        Ok(Claims {
            minimal: is_minimal_at_first && is_minimal_in_chains,
            weighted: self.follows_weights()?,
            order_free: self.ignores_order()?,
        })
    }

    /// Lays the scheme out, unless it declines the cluster.
    fn place(&self, cluster: Cluster) -> Result<Option<Placed>> {
        let nodes = counted(cluster.len() as u64, "node");
        self.checked(|| Deployment::new(self.scheme.clone(), cluster.clone())).at(format_args!("on {nodes}"))
    }

    /// Makes a change, unless the scheme declines it.
    fn change(&self, before: &Placed, change: &str) -> Result<Option<Placed>> {
        let place = format!("after `{change}` on {}", counted(before.nodes().len() as u64, "node"));
        let change: Change = change.parse()?;
        let after = self.checked(|| before.deployment.after(&change, Trial::default()));
        if before.deployment.placement().locate_all(&self.keys) != before.owners {
            bail!("{place}: the earlier placement has changed too; a clone must share nothing that changes");
        }
        after.at(place)
    }

    /// Checks the rules that hold for any one placement.
    fn checked(&self, deploy: impl Fn() -> Result<Deployment>) -> Result<Option<Placed>> {
        let Some(deployment) = if_supported(deploy())? else { return Ok(None) };
        let placement = deployment.placement();
        let owners = placement.locate_all(&self.keys);
        if deploy()?.placement().locate_all(&self.keys) != owners {
            bail!(
                "a second try gives other owners; draw nothing at random, and do not go by a hash table's order"
            );
        }
        let odd_keys = ["", "{tag}:1", "user:{1}:profile", &"long".repeat(40)];
        let keys: Vec<_> = self.keys[..500].iter().map(String::as_str).chain(odd_keys).collect();
        if !placement.needs_all_keys()
            && !keys.iter().map(|key| placement.locate(key)).eq(placement.locate_all(&keys))
        {
            bail!("a batch gives other owners than single lookups do");
        }
        let unowned = owners.iter().filter(|owner| owner.is_none()).count() as u64;
        self.scheme.check_unowned(unowned)?;
        if unowned > 0 && deployment.cluster().is_whole() {
            bail!("there is no node for {}, though all nodes are up", counted(unowned, "key"));
        }
        Ok(Some(Placed { deployment, owners }))
    }

    fn check_small_clusters(&self) -> Result<()> {
        for count in [1, 2, 7] {
            let Some(placed) = self.place(cluster_of(&vec![1.0; count])?)? else { continue };
            if let Some(idle) = (0..count).find(|&node| !placed.owners.contains(&Some(node))) {
                bail!("on {count} equal nodes, node {idle} gets none of {}", counted(KEYS as u64, "key"));
            }
        }
        Ok(())
    }

    fn check_idle_nodes(&self) -> Result<()> {
        if let Some(placed) = self.place(cluster_of(&[0.0, 1.0, 0.0, 1.0, 0.0])?)?
            && placed.owning_nodes().any(|node| node.is_none_or(|node| node.weight == 0.0))
        {
            bail!("a node of weight 0 gets keys; place them only on the live nodes");
        }
        let mut nodes = cluster_of(&[1.0; 7])?.nodes().to_vec();
        nodes[2].up = false;
        self.place(Cluster::new(nodes)?).map(drop)
    }

    /// Returns whether nothing moved needlessly.
    fn make_single_changes(&self) -> Result<bool> {
        let mut is_minimal = true;
        // Float rounding in the ketama family shows at 25 nodes, and redis-cli's in the hundreds.
        for count in [3, 24, 300] {
            let Some(before) = self.place(cluster_of(&vec![1.0; count])?)? else { continue };
            for change in SINGLE_CHANGES {
                if let Some(after) = self.change(&before, change)? {
                    is_minimal &= !before.moves_needlessly_to(&after);
                }
            }
        }
        Ok(is_minimal)
    }

    /// Returns whether nothing moved needlessly while all nodes were up.
    fn make_chains_of_changes(&self) -> Result<bool> {
        let (mut is_minimal, mut has_changed) = (true, false);
        for seed in 0..4 {
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            let Some(mut before) = self.place(cluster_of(&[1.0; 9])?)? else { break };
            let mut made = Vec::new();
            for _ in 0..8 {
                let change = CHAINED_CHANGES.choose(&mut rng).unwrap_or(&"add:1");
                let place = format!("in a chain of changes that began with [{}]", made.join(", "));
                let Some(after) = self.change(&before, change).at(place)? else { continue };
                let is_whole =
                    before.deployment.cluster().is_whole() && after.deployment.cluster().is_whole();
                is_minimal &= !(is_whole && before.moves_needlessly_to(&after));
                made.push(*change);
                (before, has_changed) = (after, true);
            }
        }
        if !has_changed {
            bail!(
                "it declines 9 equal nodes, or every change to them, so it cannot be tested; give it options that allow them"
            );
        }
        Ok(is_minimal)
    }

    fn follows_weights(&self) -> Result<bool> {
        let Some(placed) = self.place(cluster_of(&[4.0, 12.0, 4.0])?)? else { return Ok(false) };
        let on_heaviest = placed.owners.iter().filter(|&&owner| owner == Some(1)).count();
        Ok((on_heaviest as f64 / KEYS as f64 - 0.6).abs() < 0.1)
    }

    fn ignores_order(&self) -> Result<bool> {
        // Envoy's rounding gives one of 75 hosts an extra point, by its place in the list.
        let forward = Cluster::new(cluster_of(&[1.0; 75])?.nodes().to_vec())?;
        let backward = Cluster::new(forward.nodes().iter().rev().cloned().collect())?;
        let (Some(forward), Some(backward)) = (self.place(forward)?, self.place(backward)?) else {
            return Ok(false);
        };
        Ok(forward.owning_nodes().eq(backward.owning_nodes()))
    }
}
