//! What a scheme says about itself, as plain data: on any cluster, on one cluster, and of one change.

use super::labels::LabelledPoints;
use super::{Deployment, RingRule};
use crate::cluster::{Cluster, Racks};
use crate::error::Result;
use crate::hash::KeyHash;
use crate::placement::Holders;

/// Properties are what is true of a scheme whatever the cluster. The default promises nothing.
#[derive(Clone, Debug, Default)]
pub struct Properties {
    pub claims: Claims,
    pub history: History,
    /// The scheme deals its partitions anew after each node that goes, as slots do.
    pub deals_node_by_node: bool,
    pub tuning: Tuning,
    /// The points of a node of weight 1, where that is one of the scheme's options.
    pub vnodes: Option<u64>,
    /// Set if the placement is just the ring of each live node's first
    /// [`points_for`](super::points_for) points. All counts of virtual nodes are then measured together.
    pub nested_points: Option<LabelledPoints>,
    /// Set if the placement is a ring of labelled points, of which `vnodes` sets the count.
    pub ring_rule: Option<RingRule>,
    /// Whether a node's alias is hashed in place of its name.
    pub uses_alias: bool,
    /// Whether it is a program's own, which is given the whole of each node.
    pub reads_any_column: bool,
    /// Whether it goes by the keys' requests and sizes, so that each workload has a placement of its own.
    pub weighs_keys: bool,
    /// Whether unequal weights are accepted, but play no part.
    pub ignores_weights: bool,
    /// How the real system's user sets each option, or a node's `alias`, as an imperative clause in which `{value}` stands for the value.
    pub how_to_set: &'static [(&'static str, &'static str)],
    /// Set if the system says where further copies go, but leaves their count to the user.
    pub copy_rule: Option<CopyRule>,
    /// Whether the further copies of each slot are dealt evenly, and then stay where they are.
    pub deals_copies: bool,
    /// Whether `Placement::rank` says where further copies of a key go.
    pub has_replica_order: bool,
    /// Set if keys go to partitions, and those to nodes.
    pub partitions: Option<PartitionKind>,
    /// Set if the system keeps copies of each partition by a rule of its own.
    pub own_copies: Option<OwnCopies>,
    /// Set if the system bounds its nodes' open requests by a rule of its own.
    pub load_bound: Option<LoadBound>,
    /// Whether it is a list of keys with their owners, so that no other key has one.
    pub knows_only_listed_keys: bool,
    /// The advice to print if a key has no owner, where that can only mean bad input.
    pub advice_for_unowned_keys: Option<&'static str>,
}

impl Properties {
    /// Whether a node that is down keeps its copies. Otherwise the next nodes in a key's order take them.
    pub fn leaves_copies_on_down_nodes(&self) -> bool {
        self.own_copies.is_some() || self.copy_rule.is_some() || self.deals_copies
    }
}

/// A load bound names the program whose caps and order the route `bounded` follows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoadBound {
    Haproxy,
    Envoy,
}

/// A copy rule is a system's own way to place copies. A node that is down keeps its own.
#[derive(Clone, Copy, Debug)]
pub struct CopyRule {
    pub spreads_over_zones: bool,
    /// Whether one of two copies makes a quorum. With more copies it takes more than half, as anywhere.
    pub is_one_of_two_enough: bool,
    /// Returns the nodes that hold so many copies of each hash.
    pub holders: fn(&Deployment, usize, &[u64]) -> Result<Holders>,
}

/// A partition kind says what a system calls its partitions, and how its user gets more of them.
#[derive(Clone, Copy, Debug)]
pub struct PartitionKind {
    pub noun: &'static str,
    /// It is `None` where the count cannot be set.
    pub count: Option<PartitionCount>,
}

#[derive(Clone, Copy, Debug)]
pub struct PartitionCount {
    pub option: &'static str,
    pub most: u64,
    /// An imperative clause, in which `{count}` stands for the new count.
    pub action: &'static str,
    /// The same for a count that is the present one doubled, where the system has a cheaper way to that.
    pub doubling_action: Option<&'static str>,
}

/// Own copies are those that a system keeps by itself.
#[derive(Clone, Copy, Debug)]
pub struct OwnCopies {
    /// How many there are of each partition, the leader included.
    pub count: usize,
    pub spread: Spread,
    /// Whether the leader does work that the other copies do not, so that leaders must be even too.
    pub has_working_leaders: bool,
    /// Whether it stops serving once half the copies are down. Otherwise one copy is enough.
    pub needs_quorum: bool,
    /// Whether `rebalance` can plan where the copies go.
    pub can_be_reassigned: bool,
}

/// A spread is what a system keeps its copies apart by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spread {
    Nodes,
    Racks,
    /// Each data centre has the full count, spread over its own racks.
    RacksOfEachDatacenter,
}

impl OwnCopies {
    /// Returns the racks and data centres that the rule takes notice of.
    pub fn racks_on(self, cluster: &Cluster) -> Racks {
        match self.spread {
            Spread::Nodes => Racks::single(cluster.len()),
            Spread::Racks => Racks { datacenter_of: vec![0; cluster.len()], ..Racks::of(cluster) },
            Spread::RacksOfEachDatacenter => Racks::of(cluster),
        }
    }
}

/// Claims are what a sound scheme may promise, but need not. [`check_contract`](crate::check_contract) finds which hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use = "assert the claims that the scheme is meant to hold"]
#[non_exhaustive]
pub struct Claims {
    /// Among equal nodes, no change moves a key between two nodes that it did not touch.
    pub minimal: bool,
    /// Shares follow the weights.
    pub weighted: bool,
    /// The order in which nodes are listed does not matter, so keys are placed by the nodes' names.
    pub order_free: bool,
}

/// A scheme's history is what it carries over from the placement before a change.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum History {
    /// The placement follows from the cluster alone.
    #[default]
    None,
    /// The scheme keeps the owner of each of this many slots, which an operator can move one by one.
    Slots(u32),
    /// The scheme keeps its partitions or token ranges, and who holds each.
    Partitions,
    /// The scheme keeps its numbering of the nodes.
    Buckets,
    /// A registered scheme keeps state of its own, which was made under its options.
    Registered,
}

/// Tuning is what a user of the scheme can set to even it out. `check` and `advise` try these.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    /// Settings that give the scheme a sound hash, best first.
    pub sound_hashes: &'static [Setting],
    pub more_points: Option<MorePoints>,
    /// Other settings that bring the nodes' shares closer to their weights.
    pub even_shares: &'static [Setting],
    /// Whether its users could move to hash slots. Those of a web proxy or of Kafka could not.
    pub could_move_to_slots: bool,
}

impl Tuning {
    /// The tuning of a textbook scheme that takes the usual `hash` option and has no points.
    pub const TEXTBOOK: Self = Self {
        sound_hashes: &[
            setting("hash", "xxh3", "Change the hash (hash=xxh3)"),
            setting("hash", "murmur3_32", "Change the hash (hash=murmur3_32)"),
        ],
        more_points: None,
        even_shares: &[],
        could_move_to_slots: true,
    };
}

/// A setting is one option of a scheme with a value, and how to tell its user to set that.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub option: &'static str,
    pub value: &'static str,
    /// An imperative clause, in the words of the real system's own configuration.
    pub action: &'static str,
}

pub(super) const fn setting(option: &'static str, value: &'static str, action: &'static str) -> Setting {
    Setting { option, value, action }
}

/// How a user gives each node more points on the ring.
#[derive(Clone, Copy, Debug)]
pub enum MorePoints {
    /// The option has the same name in the real system.
    RaiseOption { option: &'static str, present: u64 },
    /// The system has a fixed number of points for each unit of weight.
    MultiplyWeights,
}

/// Facts are what is true of a scheme on one cluster.
#[derive(Clone, Debug)]
pub struct Facts {
    pub size: Size,
    /// Where this is `None`, the rows of balance have no `theory`.
    pub share_law: Option<ShareLaw>,
    /// What catches out users of the real system, as whole sentences.
    pub pitfalls: Vec<&'static str>,
}

/// How large a placement will be, so that memory can be checked before it is built.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    /// A ring of this many points.
    Points(u64),
    /// A table of this many entries.
    Entries(u64),
    /// A lookup that holds this many bytes, besides a few for each node.
    Lookup(u64),
    /// A ring of this many points that also holds an owner for every key.
    PointsAndKeys(u64),
}

/// A share law says how the hash space is shared among the nodes, given a sound hash.
#[derive(Clone, Debug, PartialEq)]
pub enum ShareLaw {
    /// Each node has this many independent, uniform points.
    Points(Vec<u64>),
    /// This many equal buckets are dealt as evenly as they go. It says nothing of unequal weights.
    Buckets(u128),
    /// Each node has exactly its fair share.
    Fair,
    /// Equal nodes have these shares, in the order of their buckets.
    Unequal(Vec<f64>),
}

impl ShareLaw {
    /// Returns the law of `count` buckets, if the hash gives each the same share to a part in a million.
    pub fn buckets_under(hash: KeyHash, count: u64) -> Option<Self> {
        let space = hash.space();
        let count = u128::from(count);
        (space.is_multiple_of(count) || space / count > 1_000_000).then_some(Self::Buckets(count))
    }
}

/// Change facts are what is true of one change under a scheme. The default says nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChangeFacts {
    /// Where this is `None`, the rows of the change have no `theory`.
    pub movement_law: Option<MovementLaw>,
    /// What readers must know of how the change was modelled.
    pub caveat: Option<&'static str>,
}

impl ChangeFacts {
    /// Returns the facts of a change that follows `law`.
    pub fn following(law: MovementLaw) -> Self {
        Self::following_if(true, law)
    }

    /// Returns the facts of a change that follows `law` only if `holds`.
    pub fn following_if(holds: bool, law: MovementLaw) -> Self {
        Self { movement_law: holds.then_some(law), caveat: None }
    }
}

/// A movement law says how much a change moves, given a sound hash.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MovementLaw {
    /// Exactly what the fair shares demand moves.
    Ideal,
    /// Keys go by their hash, modulo the count of equal live nodes in list order.
    Modulo,
    /// Nodes compete for each key, and win in proportion to their points or weights.
    Contest,
    /// Buckets of unequal shares come or go at the end, and only what they hold moves.
    LastBuckets,
}
