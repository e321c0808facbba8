//! Cassandra's token ring. Each token ends a range, and a walk round the ring names the range's replicas.

mod allocator;
mod linked_tokens;
mod replicated;
mod tokens;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::allocator::Allocator;
use self::tokens::Partitioner;
use crate::cluster::{Cluster, Racks, Step, Transition};
use crate::error::{Result, unsupported};
use crate::hash::KeyHash;
use crate::hash::cassandra::MURMUR3_TOKEN;
use crate::limits;
use crate::placement::{Arcs, Placement, RingWalk, Shape};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, History, Kind, OwnCopies, PartitionKind, Properties, Setting,
    Size, Spread, Tuning, check_size, setting,
};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "cassandra",
    summary: "Cassandra's token ring and replicas; uses token, zone as the rack, and datacenter",
    options: &[
        option("rf", "3", "the replication factor, in each data centre"),
        option("strategy", "network", "network (NetworkTopologyStrategy) or simple"),
        option(
            "vnodes",
            "",
            "num_tokens of a node that has none yet; 16, or as many as its data centre's nodes have",
        ),
        option("allocator", "random", "how such a node gets tokens: random, or replication as from 4.0"),
    ],
    build: |options| {
        let strategies = [("network", Spread::RacksOfEachDatacenter), ("simple", Spread::Nodes)];
        let count = options.integer("rf", 1..=limits::COPIES)? as usize;
        let spread = options.choice("strategy", &strategies)?;
        Ok(Arc::new(Cassandra {
            copies: OwnCopies {
                count,
                spread,
                has_working_leaders: false,
                needs_quorum: true,
                can_be_reassigned: false,
            },
            vnodes: options.optional_integer("vnodes", 1..=limits::POINTS)?,
            allocates: options.choice("allocator", &[("random", false), ("replication", true)])?,
        }))
    },
};

const USUAL_VNODES: u64 = 16;

const EVEN_SHARES: &[Setting] = &[
    setting(
        "allocator",
        "replication",
        "Move to a new data centre whose nodes join with `allocate_tokens_for_local_replication_factor`",
    ),
    setting("vnodes", "256", "Move to a new data centre with `num_tokens: 256`"),
];

const TOKENS_ARE_DRAWN: &str = "Nodes whose tokens were not given got new ones here. For a real cluster's own, \
    give its `nodetool ring` as the config.";

const TOO_FEW_NODES: &str = "A data centre has fewer nodes than `rf`, so it holds fewer copies than that. Cassandra \
    still reckons its quorum from `rf`, and so loses it sooner than is shown here.";

struct Cassandra {
    copies: OwnCopies,
    vnodes: Option<u64>,
    allocates: bool,
}

impl Cassandra {
    /// Returns how many tokens each node takes if it joins, given how many each has.
    fn tokens_due(&self, cluster: &Cluster, held: impl Fn(usize) -> usize) -> Vec<u64> {
        let racks = Racks::of(cluster);
        let mut nodes_by_count = vec![BTreeMap::new(); racks.datacenter_count()];
        for (index, node) in cluster.nodes().iter().enumerate() {
            if held(index) > 0 && node.weight > 0.0 {
                let per_weight = (held(index) as f64 / node.weight).round() as u64;
                *nodes_by_count[racks.datacenter_of[index] as usize].entry(per_weight).or_insert(0) += 1;
            }
        }
        let commonest = |nodes: &BTreeMap<u64, u32>| Some(*nodes.iter().max_by_key(|(_, nodes)| **nodes)?.0);
        let usual: Vec<_> = nodes_by_count.iter().map(commonest).collect();
        let mut due = Vec::new();
        for (node, &datacenter) in cluster.nodes().iter().zip(&racks.datacenter_of) {
            let vnodes = self.vnodes.or(usual[datacenter as usize]).unwrap_or(USUAL_VNODES);
            due.push(if node.weight > 0.0 {
                ((vnodes as f64 * node.weight).round() as u64).max(1)
            } else {
                0
            });
        }
        due
    }

    /// Returns how many tokens each node has on a fresh ring.
    fn token_counts(&self, cluster: &Cluster) -> Vec<u64> {
        let listed = |index: usize| cluster.nodes()[index].holdings().tokens.len();
        let mut counts = self.tokens_due(cluster, listed);
        for (index, count) in counts.iter_mut().enumerate().filter(|(_, count)| **count > 0) {
            if listed(index) > 0 {
                *count = listed(index) as u64;
            }
        }
        counts
    }

    /// Gives tokens to the nodes that have none in `points`, and makes the ring.
    /// A node that is down keeps its ranges, and one of weight 0 has none.
    fn ring(&self, cluster: &Cluster, mut points: Vec<(u64, u32)>, places_keys: bool) -> Result<Placement> {
        let mut held = vec![0; cluster.len()];
        for &(_, node) in &points {
            held[node as usize] += 1;
        }
        let due = self.tokens_due(cluster, |node| held[node]);
        points.retain(|&(_, node)| due[node as usize] > 0);
        let joining =
            cluster.numbered().filter(|&(index, _)| held[index as usize] == 0 && due[index as usize] > 0);

        let racks = self.copies.racks_on(cluster);
        if self.allocates {
            let mut allocator = Allocator::new(points, &racks, self.copies.count);
            for (index, node) in joining {
                allocator.join(index, due[index as usize] as usize, tokens::random(node, 0))?;
            }
            points = allocator.into_points();
        } else {
            for (index, node) in joining {
                points.extend((0..due[index as usize]).map(|number| (tokens::random(node, number), index)));
            }
        }
        let arcs = Arcs::new(points);
        let holders = RingWalk::new(&racks, self.copies.count, arcs.owners()).holders(arcs.owners());
        let placement = Placement::of_ranges(self.key_hash(), arcs, holders);
        Ok(if places_keys { placement } else { placement.without_owner_for_any_key() })
    }
}

impl Algorithm for Cassandra {
    fn key_hash(&self) -> KeyHash {
        KeyHash::new(MURMUR3_TOKEN)
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: true, weighted: !self.allocates, order_free: !self.allocates },
            history: History::Partitions,
            tuning: Tuning { even_shares: EVEN_SHARES, ..Tuning::default() },
            vnodes: self.vnodes,
            partitions: Some(PartitionKind { noun: "token range", count: None }),
            own_copies: Some(self.copies),
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        tokens::listed(cluster)?;
        let counts = self.token_counts(cluster);
        let copies_of_a_range = (self.copies.count * self.copies.racks_on(cluster).datacenter_count()) as u64;
        check_size(counts.iter().map(|count| count.saturating_mul(copies_of_a_range)))?;
        if self.allocates && !cluster.has_tokens() {
            allocator::check_work(counts.iter().sum())?;
        }
        Ok(())
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let (partitioner, points) = tokens::listed(cluster)?;
        self.ring(cluster, points, partitioner == Partitioner::Murmur3)
    }

    fn place_after(&self, before: &Placement, transition: &Transition) -> Result<Placement> {
        let Shape::Arcs(arcs) = before.shape() else { return self.place(&transition.after) };
        let mut has_points = vec![false; transition.after.len()];
        let mut points = Vec::new();
        for (&position, &owner) in arcs.points().iter().zip(arcs.owners()) {
            if let Some(node) = transition.taker_of(owner) {
                has_points[node as usize] = true;
                points.push((position, node));
            }
        }
        // A node that was still joining has tokens that were not on the ring.
        let (_, listed) = tokens::listed(&transition.after)?;
        points.extend(listed.into_iter().filter(|&(_, node)| !has_points[node as usize]));
        self.ring(&transition.after, points, before.places_keys())
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let lacks_tokens =
            cluster.nodes().iter().any(|node| node.weight > 0.0 && node.holdings().tokens.is_empty());
        let racks = self.copies.racks_on(cluster);
        let mut nodes_in = vec![0; racks.datacenter_count()];
        for (node, &datacenter) in cluster.nodes().iter().zip(&racks.datacenter_of) {
            nodes_in[datacenter as usize] += usize::from(node.weight > 0.0);
        }
        let lacks_nodes = nodes_in.iter().any(|&nodes| nodes < self.copies.count);
        Facts {
            size: Size::Points(self.token_counts(cluster).iter().sum()),
            share_law: None,
            pitfalls: [lacks_tokens.then_some(TOKENS_ARE_DRAWN), lacks_nodes.then_some(TOO_FEW_NODES)]
                .into_iter()
                .flatten()
                .collect(),
        }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        let caveat = match &transition.step {
            &Step::Reweight(node, weight) if weight > 0.0 && transition.before.nodes()[node].weight > 0.0 => {
                unsupported!("a running node's tokens are fixed; remove it, and add one of the new weight")
            }
            Step::Set { option, .. } if option == "vnodes" || option == "allocator" => {
                Some("a running node's tokens are fixed, so this holds only for nodes that join later")
            }
            Step::Fail(_) | Step::FailZone(_) => Some(
                "a node that is down keeps its ranges, and their other replicas serve them until it is removed",
            ),
            _ => None,
        };
        Ok(ChangeFacts { movement_law: None, caveat })
    }
}
