//! Copyset replication (Cidon et al., USENIX ATC 2013).
//!
//! With R copies and a scatter width S, ⌈S / (R − 1)⌉ random orders of the nodes are each cut into groups of R. A key's
//! first copy goes to any node, and its others to one of that node's groups. Few groups make a loss rare.

use std::sync::Arc;

use rand::seq::SliceRandom;

use crate::cluster::{Cluster, Transition};
use crate::error::{Result, error, unsupported};
use crate::hash::splitmix::draw;
use crate::hash::{HashFunction, KeyHash};
use crate::placement::{Holders, Lookup, Placement, Shape};
use crate::scheme::{
    Algorithm, ChangeFacts, CopyRule, Deployment, Facts, HASH, Kind, Properties, Size, Tuning, check_size,
    rng_of_names,
};
use crate::spec::option;
use crate::{limits, memory};

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "copyset",
    summary: "a key's copies go to one of a few fixed groups of nodes, which makes a loss rare; it needs `replicas`",
    options: &[
        option("scatter", "4", "how many other nodes share keys with each node"),
        option(
            "groups",
            "copysets",
            "copysets; or random, the paper's baseline: any of the `scatter` nodes after the first",
        ),
        HASH,
    ],
    build: |options| {
        let scatter = options.integer("scatter", 1..=limits::NODES as u64)? as usize;
        let is_random = options.choice("groups", &[("copysets", false), ("random", true)])?;
        Ok(Arc::new(Copyset {
            scatter,
            is_random,
            key_hash: KeyHash::new(HashFunction::from_options(options)?),
        }))
    },
};

#[derive(Clone, Copy)]
struct Copyset {
    scatter: usize,
    is_random: bool,
    key_hash: KeyHash,
}

impl Algorithm for Copyset {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        let copy_rule = CopyRule { spreads_over_zones: false, is_one_of_two_enough: false, holders };
        Properties { copy_rule: Some(copy_rule), tuning: Tuning::TEXTBOOK, ..Properties::default() }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        if cluster.nodes().iter().any(|node| node.weight != cluster.nodes()[0].weight) {
            unsupported!("this scheme has no weights; give every node the same");
        }
        Ok(())
    }

    /// A node that is down keeps its keys.
    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        Ok(Placement::new(self.key_hash, Shape::Opaque(Box::new(AnyNode(cluster.len())))).with_state(*self))
    }

    fn facts(&self, _cluster: &Cluster) -> Facts {
        Facts { size: Size::Lookup(0), share_law: None, pitfalls: Vec::new() }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        if !transition.step.only_changes_health() {
            unsupported!(
                "how the groups follow nodes that join or leave is not modelled; only `fail` and `recover` are"
            );
        }
        Ok(ChangeFacts::default())
    }
}

/// Returns the number below `count` that is a key's pick at one `turn`.
fn pick(hash: u64, turn: usize, count: usize) -> usize {
    ((u128::from(draw(hash, turn as u64)) * count as u128) >> 64) as usize
}

struct AnyNode(usize);

impl Lookup<u64> for AnyNode {
    fn owner(&self, &hash: &u64) -> u32 {
        pick(hash, 0, self.0) as u32
    }

    fn bytes(&self) -> usize {
        0
    }
}

fn holders(deployment: &Deployment, copies: usize, hashes: &[u64]) -> Result<Holders> {
    let scheme: &Copyset =
        deployment.placement().state().ok_or_else(|| error!("this is no placement of copysets"))?;
    let nodes = deployment.cluster().len();
    let scatter = scheme.scatter.min(nodes - 1);
    if scatter + 1 < copies {
        unsupported!("{copies} copies need a scatter of {} or more; raise it", copies - 1);
    }
    let mut all = Vec::with_capacity(hashes.len() * copies);
    if scheme.is_random || copies == 1 {
        for &hash in hashes {
            let (start, first) = (all.len(), pick(hash, 0, nodes));
            all.push(first as u32);
            let mut others = (1..).map(|turn| ((first + 1 + pick(hash, turn, scatter)) % nodes) as u32);
            while all.len() < start + copies {
                all.extend(others.find(|node| !all[start..].contains(node)));
            }
        }
    } else {
        let orders = Order::several(deployment.cluster(), scatter.div_ceil(copies - 1))?;
        for &hash in hashes {
            let first = pick(hash, 0, nodes) as u32;
            all.push(first);
            all.extend(
                orders[pick(hash, 1, orders.len())].group_of(first, copies).filter(|&node| node != first),
            );
        }
    }
    Ok(Holders::of_equal_lists(all, copies))
}

/// An order is one random permutation of the nodes.
struct Order {
    nodes: Vec<u32>,
    place_of: Vec<u32>,
}

impl Order {
    fn several(cluster: &Cluster, count: usize) -> Result<Vec<Self>> {
        let entries = (count * cluster.len()) as u64;
        check_size([entries])?;
        memory::check_if_large(8 * entries, "use a smaller scatter")?;
        let mut rng = rng_of_names(cluster);
        let mut orders = Vec::new();
        for _ in 0..count {
            let mut nodes: Vec<u32> = (0..cluster.len() as u32).collect();
            nodes.shuffle(&mut rng);
            let mut place_of = vec![0; nodes.len()];
            nodes.iter().zip(0..).for_each(|(&node, place)| place_of[node as usize] = place);
            orders.push(Self { nodes, place_of });
        }
        Ok(orders)
    }

    /// The paper does not say what becomes of nodes that are left over. Here the first nodes fill their group up.
    fn group_of(&self, node: u32, size: usize) -> impl Iterator<Item = u32> {
        let start = self.place_of[node as usize] as usize / size * size;
        (start..start + size).map(|place| self.nodes[place % self.nodes.len()])
    }
}
